"""Go: turns, ko, passes and the result, over the board in `board`."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ..core.errors import UsageError, check_int
from ..core.game import (
    NOBODY,
    Actions,
    Game,
    Rewards,
    Scratch,
    State,
    Symmetry,
    square_symmetries,
)
from ..core.randomness import mix, random_below
from ..core.referee import referee_of
from ..core.settings import Setting
from ..core.traits import Traits
from . import board, planes, scoring
from .board import (
    ACTION,
    BLACK,
    COLOUR,
    EMPTY,
    EMPTY_COUNT,
    HASH,
    KO_POINT,
    LAST_POINT,
    MOVER,
    MOVES,
    NO_POINT,
    PASSES,
    PRISONERS,
    WHITE,
)
from .handicap import check_handicap, handicap_actions
from .planes import PLANES

MIN_SIZE, MAX_SIZE = 2, 25
MAX_MOVE_LIMIT = 20_000
MAX_KOMI = 1000
COLUMN_LETTERS = "ABCDEFGHJKLMNOPQRSTUVWXYZ"
KO_RULES = ("positional", "situational", "simple")
SCORING_RULES = ("area", "territory")
_SITUATIONAL, _SIMPLE = 1, 2
_WHITE_TO_MOVE = mix(-1)


@dataclass(frozen=True)
class GoRules(Game):
    """The rules alone. `Go` adds what planners and windows are told."""

    board_size: Annotated[int, Setting("Lines of the board", MIN_SIZE, MAX_SIZE)] = 9
    komi: Annotated[float, Setting("Points added to White's score", -MAX_KOMI, MAX_KOMI)] = 7.5
    ko: Annotated[str, Setting("Which repetitions are illegal", choices=KO_RULES)] = "positional"
    scoring: Annotated[str, Setting("What counts as points", choices=SCORING_RULES)] = "area"
    handicap: Annotated[int, Setting("Black stones placed before White's first move", 0, 9)] = 0
    max_moves: Annotated[
        int | None, Setting("Moves until scoring; by default 3 for each point", 1, MAX_MOVE_LIMIT)
    ] = None

    compiled = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_handicap(self.handicap, self.board_size)
        self._store(max_moves=self.max_moves or 3 * self.board_size**2)

    @cached_property
    def move_limit(self) -> int:
        assert self.max_moves is not None
        return self.max_moves

    @cached_property
    def layout(self) -> board.Layout:
        return board.new_layout(self.board_size, self.move_limit)

    @cached_property
    def points(self) -> NDArray[np.int64]:
        """The point of each action but the pass."""
        lines = range(self.board_size)
        return np.array([board.point_at(self.layout, row, col) for row in lines for col in lines])

    @cached_property
    def coordinates(self) -> NDArray[np.int64]:
        """The row and column of each action but the pass."""
        return np.array(list(np.ndindex(self.board_size, self.board_size)))

    @property
    def pass_action(self) -> int:
        return self.board_size**2

    @property
    def ko_rule(self) -> int:
        return KO_RULES.index(self.ko)

    @property
    def counts_stones(self) -> bool:
        return self.scoring == "area"

    def declare(self) -> Traits:
        size = self.board_size
        return Traits(
            players=2,
            actions=size * size + 1,
            max_moves=self.move_limit,
            observation_space=spaces.Box(0, 1, (size, size, PLANES), np.int8),
            zero_sum=True,
            min_return=-1,
            max_return=1,
            keys="complete" if self.ko == "simple" else "partial",
            player_names=("Black", "White"),
            moves_per_second=4,
        )

    def initial_state(self) -> State:
        stones = handicap_actions(self.board_size, self.handicap)
        return self.set_up(stones, [], WHITE if stones else BLACK)

    def set_up(self, black: Iterable[int], white: Iterable[int], mover: int) -> State:
        """A state with stones at these actions, and no history."""
        state = board.empty_board(self.layout)
        for colour, stones in ((BLACK, black), (WHITE, white)):
            for action in stones:
                point = self.points[check_int("a stone's action", action, 0, self.pass_action - 1)]
                free = state[point + COLOUR] == EMPTY
                if not free or board.probe(self.layout, state, point, colour) != (True, False):
                    problem = "leaves a chain without a liberty" if free else "is given twice"
                    raise UsageError(f"the stone at {self.action_name(action)} {problem}")
                board.play_stone(self.layout, state, point, colour)
        state[MOVER] = check_int("mover", mover, BLACK, WHITE)
        state[board.CHANGE_COUNT] = 0
        board.remember_position(self.layout, state, self.situation(state[HASH], mover))
        return state

    def to_move(self, state: State) -> int:
        is_over = state[PASSES] >= 2 or state[MOVES] >= self.move_limit
        return NOBODY if is_over else int(state[MOVER])

    def situation(self, stones_hash: int, mover: int) -> int:
        """What superko forbids to recur."""
        tells_movers_apart = self.ko_rule == _SITUATIONAL and mover == WHITE
        return stones_hash ^ _WHITE_TO_MOVE if tells_movers_apart else stones_hash

    def allows(self, state: State, point: int) -> bool:
        """Whether the mover may play on this empty point."""
        mover = state[MOVER]
        breathes, captures = board.probe(self.layout, state, point, mover)
        is_legal = (breathes | captures) & (point != state[KO_POINT])
        # A position can come back only by a move where a stone has stood before.
        if not (is_legal & (state[point + board.WAS_TAKEN] != 0) & (self.ko_rule != _SIMPLE)):
            return bool(is_legal)
        stones_hash = state[HASH] ^ board.stone_hash(point, mover)
        if captures:
            stones_hash ^= board.captured_hash(self.layout, state, point, mover)
        return not board.has_seen(self.layout, state, self.situation(stones_hash, 1 - mover))

    def legal_actions(self, state: State, actions: Actions) -> int:
        count = 0
        for slot in range(state[EMPTY_COUNT]):
            point = state[self.layout.empties + slot]
            actions[count] = state[point + ACTION]
            count += self.allows(state, point)
        actions[count] = self.pass_action
        return count + 1

    def mark_legal(self, state: State, actions: Actions, mask: NDArray[np.int8]) -> None:
        """Most points are settled without a branch. `actions` collects the others' slots."""
        mask[:] = 0
        layout, doubtful = self.layout, 0
        for slot in range(state[EMPTY_COUNT]):
            point = state[layout.empties + slot]
            is_plain = board.is_plainly_legal(layout, state, point)
            mask[state[point + ACTION]] = is_plain
            actions[doubtful] = slot
            doubtful += not is_plain
        for index in range(doubtful):
            point = state[layout.empties + actions[index]]
            mask[state[point + ACTION]] = self.allows(state, point)
        mask[self.pass_action] = 1

    def random_action(self, state: State, scratch: Scratch) -> int:
        while True:
            slot = random_below(scratch.rng, state[EMPTY_COUNT] + 1)
            if slot == state[EMPTY_COUNT]:
                return self.pass_action
            point = state[self.layout.empties + slot]
            if self.allows(state, point):
                return int(state[point + ACTION])

    def step(self, state: State, action: int, rewards: Rewards) -> None:
        mover = state[MOVER]
        if action == self.pass_action:
            state[PASSES] += 1
            state[LAST_POINT] = state[KO_POINT] = NO_POINT
        else:
            state[PASSES] = 0
            state[LAST_POINT] = self.points[action]
            board.play_stone(self.layout, state, self.points[action], mover)
        state[MOVER] = 1 - mover
        state[MOVES] += 1
        board.remember_position(self.layout, state, self.situation(state[HASH], 1 - mover))
        if self.to_move(state) == NOBODY:
            outcome = np.sign(self.margin(state))
            rewards[BLACK, 0] += outcome
            rewards[WHITE, 0] -= outcome

    def margin(self, state: State) -> float:
        return self.lead(state, scoring.territory_lead(self.layout, state))

    def lead(self, state: State, territory_lead: int) -> float:
        """Black's score less White's, given the lead in empty points."""
        if self.counts_stones:
            return float(territory_lead + state[board.STONE_LEAD] - self.komi)
        prisoners_lead = state[PRISONERS + BLACK] - state[PRISONERS + WHITE]
        return float(territory_lead + prisoners_lead - self.komi)

    def observe(self, state: State, player: int, observation: Any) -> None:
        planes.fill(self.layout, self.points, state, player, observation)

    def key(self, state: State) -> int:
        key = mix(state[HASH] ^ state[MOVER])
        key = mix(mix(mix(key ^ state[KO_POINT]) ^ state[PASSES]) ^ state[MOVES])
        if self.counts_stones:
            return key
        return mix(key ^ (state[PRISONERS + BLACK] - state[PRISONERS + WHITE]))

    def symmetries(self) -> list[Symmetry]:
        return square_symmetries(self.board_size, PLANES, other_actions=1)

    def stones(self, state: State) -> NDArray[np.int64]:
        """`BLACK`, `WHITE` or `EMPTY` for each (row, column)."""
        return np.reshape(state[self.points + COLOUR], (self.board_size, self.board_size))

    def owners(self, state: State) -> NDArray[np.int64]:
        """Like `stones`, with each region of empty points given to the one colour around it."""
        scored, _ = self._scored(state)
        reach = scored[self.points + scoring.REACH].reshape(self.board_size, self.board_size)
        alone = [reach == scoring.ONLY_BLACK, reach == scoring.ONLY_WHITE]
        stones = self.stones(state)
        return np.where(stones == EMPTY, np.select(alone, [BLACK, WHITE], EMPTY), stones)

    def score(self, state: State) -> float:
        """Black's score less White's, komi included, if the game ended here."""
        return self._scored(state)[1]

    def _scored(self, state: State) -> tuple[State, float]:
        referee = referee_of(self)
        scored = referee.own_copy(state)
        return scored, referee.call(_score, scored)

    def result(self, state: State) -> str:
        """The score as SGF and GTP write it: `B+4.5`, `W+0.5` or `0`."""
        return format_result(self.score(state))

    def prisoners(self, state: State) -> tuple[int, int]:
        """The stones that Black has taken, and that White has."""
        return int(state[PRISONERS + BLACK]), int(state[PRISONERS + WHITE])

    def last_action(self, state: State) -> int | None:
        if state[PASSES]:
            return self.pass_action
        return None if state[LAST_POINT] == NO_POINT else int(state[state[LAST_POINT] + ACTION])

    def action_name(self, action: int) -> str:
        """The GTP vertex."""
        if action == self.pass_action:
            return "pass"
        row, column = divmod(action, self.board_size)
        return f"{COLUMN_LETTERS[column]}{self.board_size - row}"

    def status(self, state: State) -> str:
        mover = self.to_move(state)
        if mover != NOBODY:
            passed = f"{self.traits.player_name(1 - mover)} passed. " if state[PASSES] else ""
            return f"{passed}{self.traits.player_name(mover)} to move"
        score = self.score(state)
        return f"{self.traits.player_name(score < 0)} wins by {abs(score):g}" if score else "Draw"

    def text(self, state: State) -> str:
        size, last = self.board_size, self.last_action(state)
        letters = "   " + " ".join(COLUMN_LETTERS[:size])
        lines = [letters]
        for row, colours in enumerate(self.stones(state)):
            cells = list(" " + " ".join("XO."[colour] for colour in colours) + " ")
            if last is not None and last // size == row:
                cells[2 * (last % size)], cells[2 * (last % size) + 2] = "()"
            lines.append(f"{size - row:2}{''.join(cells)}{size - row}")
        black, white = self.prisoners(state)
        tally = f"Captures: Black (X) {black}, White (O) {white}. Komi {self.komi:g}"
        return "\n".join([*lines, letters, tally, self.status(state)])


def format_result(score: float) -> str:
    return f"{'B' if score > 0 else 'W'}+{abs(score):.12g}" if score else "0"


def _score(game: GoRules, state: State) -> float:
    return game.margin(state)
