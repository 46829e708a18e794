"""Draws a level from a seed, as a row of scenes that each start and end on open ground.

Every level can be finished by a small player, because each scene keeps well inside the physics.
A jump clears a wall of 4 tiles and a gap of 5 at a walk or 11 at a run. Here no wall is over 4,
no gap is over 4 without 4 tiles of run-up nor over 7 with it, no far side is more than 1 higher,
and no block hangs over a pit or its run-up. Nothing needs a power-up, and nothing is a dead end.
A team's levels add walls and gates that take two players.
"""

import random
from collections.abc import Callable

import numpy as np

from .level import Level, build_level
from .pieces import VIEW_TILES

MAX_DIFFICULTY = 10
MAX_LENGTH, MAX_ENEMIES, MAX_PRIZES = 256, 128, 256
ROWS = VIEW_TILES
LOWEST, HIGHEST = 2, 6
"""The ground's depth in tiles."""

_ENEMIES = (  # character, least difficulty, share
    ("g", 0, 6),
    ("k", 1, 2),
    ("r", 2, 2),
    ("G", 4, 1),
    ("y", 4, 2),
    ("K", 5, 1),
    ("R", 6, 1),
    ("Y", 8, 1),
)


class _Builder:
    """Lays columns from left to right. Heights count up from the ground at the cursor."""

    def __init__(self, seed: int, difficulty: int) -> None:
        # Of Python's draws, only `random()` is promised to stay the same in later versions.
        self.unit = random.Random(seed * (MAX_DIFFICULTY + 1) + difficulty).random
        self.difficulty = difficulty
        self.cells = bytearray()
        self.depth = LOWEST
        self._enemies = "".join(
            character * share for character, least, share in _ENEMIES if least <= difficulty
        )

    @property
    def length(self) -> int:
        return len(self.cells) // ROWS

    def between(self, low: int, high: int) -> int:
        return low + int(self.unit() * (high - low + 1))

    def pick(self, characters: str) -> str:
        return characters[self.between(0, len(characters) - 1)]

    def scaled(self, easiest: float, hardest: float) -> int:
        """A whole number whose mean moves with the difficulty."""
        return int(easiest + (hardest - easiest) * self.difficulty / MAX_DIFFICULTY + self.unit())

    def ground(self, width: int, stack: str = "") -> int:
        """Add columns with `stack`, top first, standing on each. Returns the first one."""
        return self._columns(stack + "X" * self.depth, width)

    def pit(self, width: int, stack: str = "") -> int:
        return self._columns(stack, width)

    def plates(self, width: int) -> int:
        return self._columns("^" + "X" * (self.depth - 1), width)

    def _columns(self, characters: str, width: int) -> int:
        first = self.length
        self.cells += characters.rjust(ROWS, "-").encode() * width
        return first

    def put(self, column: int, height: int, characters: str) -> None:
        """Write rightward into empty cells. Height 1 stands on the ground."""
        row = max(ROWS - self.depth - height, 0)
        for offset, character in enumerate(characters):
            index = (column + offset) * ROWS + row
            if self.cells[index] in b"-|":
                self.cells[index] = ord(character)

    def climb(self, low: int, high: int) -> None:
        self.depth = self.between(max(self.depth + low, LOWEST), min(self.depth + high, HIGHEST))

    def enemies(self, first: int, width: int, count: int) -> None:
        """Spread up to `count` of them over a stretch, two tiles apart at least."""
        count = min(count, width // 2)
        for index in range(count):
            share = width // count
            self.put(
                first + index * share + self.between(0, share - 2), 1, self.pick(self._enemies)
            )


def _meadow(level: _Builder) -> None:
    width = level.between(8, 11)
    first = level.ground(width)
    level.enemies(first + 3, width - 3, level.scaled(1, 3))
    if level.unit() < 0.6:
        level.put(first + level.between(1, 4), level.between(3, 5), "o" * level.between(2, 4))
    elif level.unit() < 0.7:
        level.put(first + level.between(3, width - 4), 4, level.pick("2221"))


def _blocks(level: _Builder, prize: str = "") -> None:
    count = level.between(3, 5)
    first = level.ground(count + 5) + 2
    level.put(first + level.between(0, count - 1), 4, prize or level.pick("QQC?U"))
    level.put(first, 4, "".join(level.pick("SSSQQC") for _ in range(count)))
    if level.unit() < 0.6:
        level.put(first, level.between(5, 7), "o" * count)
    if not prize:
        level.enemies(first + 1, count + 1, level.scaled(0.8, 2))


def _gap(level: _Builder) -> None:
    width = level.between(level.scaled(2, 4), level.scaled(3, 7))
    level.ground(4 if width > 4 else 3)
    first = level.pit(width)
    if level.unit() < 0.4:
        level.put(first + (width - 1) // 2, level.between(4, 5), "oo")
    level.climb(-2, 1 if level.difficulty > 1 else 0)
    level.ground(4)


def _hills(level: _Builder) -> None:
    step = level.scaled(2, 3)
    for _ in range(2):
        level.climb(-step, step)
        width = level.between(4, 6)
        first = level.ground(width)
        if level.unit() < 0.3:
            level.put(first + 1, level.between(1, 4), "oo")
    level.enemies(first + 1, width - 1, level.scaled(0.5, 1.5))


def _pipes(level: _Builder) -> None:
    level.ground(2)
    for index in range(level.between(1, 2)):
        if index:
            level.enemies(level.ground(3) - 2, 5, level.scaled(0.6, 1.4))
        has_plant = level.difficulty > 1 and level.scaled(0.2, 0.9)
        height = level.between(2, level.scaled(2, 3 if has_plant else 4))
        first = level.ground(2, ("T" if has_plant else "t") * height)
        if level.unit() < 0.3:
            level.put(first, height + 4, "oo")
        level.ground(3)


def _terraces(level: _Builder) -> None:
    """A high road of coins above a low road of enemies."""
    first = level.ground(13)
    for start, width, height in ((2, level.between(4, 5), 3), (7, level.between(3, 5), 6)):
        level.put(first + start, height, "%" * width)
        for below in range(1, height):
            level.put(first + start + 1, below, "|" * (width - 2))
        level.put(first + start, height + 1, "o" * width)
    level.enemies(first + 4, 8, level.scaled(0.8, 3))


def _shell_alley(level: _Builder) -> None:
    """A shell kicked from the head of the queue fells the rest."""
    count = level.scaled(1.5, 4)
    first = level.ground(8 + 2 * count)
    level.put(first + 3, 1, level.pick("kr"))
    for index in range(count):
        level.put(first + 7 + 2 * index, 1, level.pick("gggy" if level.difficulty > 3 else "g"))
    level.put(first + 5, 5, "o" * count)


def _stairs(level: _Builder) -> None:
    steps = level.between(2, level.scaled(3, 4))
    level.ground(2)
    for height in (*range(1, steps + 1), steps):
        level.ground(1, "#" * height)
    first = level.pit(level.between(2, level.scaled(2, 4)))
    level.put(first, steps + 4, "oo")
    for height in (steps, *range(steps, 0, -1)):
        level.ground(1, "#" * height)
    level.ground(3)


def _cannons(level: _Builder) -> None:
    for _ in range(level.scaled(1, 1.7)):
        first = level.ground(level.between(4, 5))
        level.ground(1, "B" + "b" * level.between(0, 2))
    level.put(first + 1, 5, "oo")
    level.enemies(level.ground(4) + 1, 3, level.scaled(0, 1))


def _islands(level: _Builder) -> None:
    """Platforms or pillars across a long pit."""
    level.ground(3)
    are_pillars = level.unit() < 0.4
    for _ in range(level.between(1, level.scaled(1.5, 3))):
        level.pit(level.between(2, level.scaled(3, 4)))
        level.climb(-1, 1)
        width = level.between(level.scaled(4, 2), 5)
        first = level.pit(
            width, "#" * level.depth if are_pillars else "%" + "-" * (level.depth - 1)
        )
        if width == 5 and level.scaled(0, 0.8):
            level.put(first + 3, 1, "r")
        if level.unit() < 0.6:
            level.put(first + 1, level.between(1, 4), "o" * (width - 1))
    level.pit(level.between(2, level.scaled(3, 4)))
    level.ground(4)


def _gallery(level: _Builder) -> None:
    """A brick roof with coins on top, and company beneath."""
    width = level.between(7, 9)
    first = level.ground(width + 6) + 3
    level.put(first, 4, "".join(level.pick("SSSSSSCCQU") for _ in range(width)))
    level.put(first + 2, 5, "o" * (width - 3))
    level.put(first + width // 2, 8, level.pick("QQ?L"))
    level.enemies(first + 2, width - 1, level.scaled(1, 3))


_Scene = Callable[[_Builder], None]
_PITS: tuple[tuple[_Scene, int, int], ...] = (  # scene, least difficulty, share
    (_gap, 1, 4),
    (_stairs, 2, 1),
    (_islands, 3, 3),
)
_LAND: tuple[tuple[_Scene, int, int], ...] = (
    (_meadow, 0, 3),
    (_blocks, 0, 2),
    (_hills, 0, 2),
    (_pipes, 0, 3),
    (_terraces, 0, 2),
    (_shell_alley, 1, 1),
    (_gallery, 2, 1),
    (_cannons, 3, 2),
)


def _wall(level: _Builder) -> None:
    """Five tiles high, which takes a partner's back. The climber then opens the door in it."""
    level.ground(level.between(3, 6))
    level.ground(1, "###HH")
    level.ground(level.between(1, 2), "###--")
    _far_switch(level)


def _gate(level: _Builder) -> None:
    """It reaches the sky, and shuts before whoever left its plate can get there."""
    level.ground(4)
    level.plates(2)
    level.ground(level.between(3, level.scaled(3, 6)))
    tower = "#" * (ROWS - level.depth - 2)
    level.ground(1, tower + "HH")
    level.ground(1, tower + "--")
    _far_switch(level)


def _far_switch(level: _Builder) -> None:
    """The helper's way to follow: a lever, or in harder levels a plate that must be held."""
    level.ground(2)
    if level.difficulty > 2 and level.scaled(0, 1):
        level.plates(2)
    else:
        level.ground(1, "/")
    level.ground(4)


def _team_obstacles(level: _Builder, length: int) -> list[tuple[int, list[_Scene]]]:
    """Scenes that take two, each after the column at which it is due, the last one first.

    A wall stands at the start or just behind a gate, where no enemy or ledge offers a way up.
    """
    starts_with_wall = level.unit() < 0.5
    obstacles: list[tuple[int, list[_Scene]]] = [(0, [_wall])] if starts_with_wall else []
    gates = int(not starts_with_wall) if level.difficulty < 2 else 1 + level.difficulty // 5
    for index in range(gates):
        column = (index + 1) * length // (gates + 1) - level.between(5, 25)
        has_wall = level.difficulty >= 2 and (not obstacles or level.unit() < 0.25)
        obstacles.append((column, [_gate, _wall] if has_wall else [_gate]))
    return obstacles[::-1]


def generate_level(seed: int, difficulty: int, for_team: bool = False) -> Level:
    level, length = _Builder(seed, difficulty), 80 + 10 * difficulty
    obstacles = _team_obstacles(level, length) if for_team else []

    def lay_due_obstacles() -> None:
        while obstacles and obstacles[-1][0] <= level.length:
            for scene in obstacles.pop()[1]:
                scene(level)

    level.put(level.ground(5) + 2, 1, "M")
    lay_due_obstacles()
    _blocks(level, prize="?")
    pits, land = (
        [scene for scene, least, share in table if least <= difficulty for _ in range(share)]
        for table in (_PITS, _LAND)
    )
    previous: _Scene | None = None
    dry_scenes = 0
    while level.length < length:
        # Pits come at a steady rate, so that levels of one difficulty are about equally hard.
        wants_pit = pits and level.unit() < (0.15, 0.7, 1)[min(dry_scenes, 2)]
        choices = pits if wants_pit else [scene for scene in land if scene is not previous]
        previous = choices[level.between(0, len(choices) - 1)]
        previous(level)
        dry_scenes = 0 if wants_pit else dry_scenes + 1
        lay_due_obstacles()
    level.put(level.ground(10) + 5, 1, "F")
    return build_level(np.frombuffer(level.cells, np.uint8).reshape(-1, ROWS))
