"""The platformer as a game: its settings, whose turn it is, and what a move earns."""

import copy
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..compiling import outlined
from ..core.errors import UsageError, check_choice, check_float, check_int
from ..core.game import CHANCE, NOBODY, Actions, Game, Probabilities, Rewards, Scratch, State
from ..core.randomness import mix, random_below
from ..core.traits import Traits, Weights, weight_vector
from . import presets, search_hints
from .actions import ACTION_COUNT, name_of
from .generator import MAX_DIFFICULTY, MAX_LENGTH, generate_level
from .level import Level
from .level_files import ALPHABETS, Rows, level_names, load_level, rows_of_version_1
from .objectives import OBJECTIVE_COUNT, OBJECTIVES, PRESETS
from .observations import SPACES, observe_tiles, observe_vector
from .pieces import TILE
from .pixels import observe_pixels
from .route import NO_ROUTE, Route, map_route
from .state import PLAYING, TICKS_PER_SECOND, WON, World, world_type
from .text import describe
from .tick import tick

if TYPE_CHECKING:
    from ..drawing.view import View

PLAYER_NAMES = ("Pip", "Juno", "Moss", "Wren")
FRAMES_PER_SECOND = 30
MAX_FRAME_SKIP, MAX_TIME_LIMIT = 30, 100_000


@dataclass(frozen=True)
class Platformer(Game):
    """A side-scrolling run to the goal for one to four players, scored on 15 objectives."""

    players: int = 1
    level: str | os.PathLike[str] | Sequence[str] | None = None
    difficulty: int = 3
    observation: str = "tiles"
    weights: Weights = field(default="default", hash=False)
    frame_skip: int = 1
    action_noise: float = 0.0
    time_limit: int = 200
    level_seed: int | None = None
    alphabet: str = "auto"
    layout: Level = field(init=False, repr=False, compare=False)
    rows: Rows = field(init=False, repr=False, default=())
    """What `level` held when the game was made."""
    route: Route = field(init=False, repr=False, compare=False, default_factory=lambda: NO_ROUTE)

    name = "platformer"
    compiled = True
    training_presets = presets.PRESETS

    def __post_init__(self) -> None:
        self._store(
            players=check_int("players", self.players, 1, len(PLAYER_NAMES)),
            difficulty=check_int("difficulty", self.difficulty, 0, MAX_DIFFICULTY),
            observation=check_choice("observation", self.observation, SPACES),
            weights=_check_weights(self.weights),
            frame_skip=check_int("frame_skip", self.frame_skip, 1, MAX_FRAME_SKIP),
            action_noise=check_float("action_noise", self.action_noise, 0, 1),
            time_limit=check_int("time_limit", self.time_limit, 1, MAX_TIME_LIMIT),
            alphabet=check_choice("alphabet", self.alphabet, ALPHABETS),
        )
        if self.level is None:
            if self.alphabet != "auto":
                raise UsageError("alphabet says how to read a level's file, so give level too")
            if self.level_seed is not None:
                self._store(level_seed=check_int("level_seed", self.level_seed, 0, 2**64 - 1))
            self._store(layout=generate_level(self.level_seed or 0, self.difficulty))
        elif self.level_seed is not None:
            raise UsageError("level_seed picks a generated level, so give it or level, not both")
        elif self.difficulty != Platformer.difficulty:
            raise UsageError("difficulty shapes generated levels, so give it or level, not both")
        else:
            source = _check_level(self.level)
            rows, layout = load_level(source, self.alphabet)
            self._store(level=source, rows=rows, layout=layout)

    @property
    def portable_settings(self) -> dict[str, Any]:
        """The keywords that make this game again with no file: `level` is a list of its rows."""
        return self.settings | {"level": list(self.rows) or None, "alphabet": "auto"}

    @staticmethod
    def upgrade_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
        """The settings that replay a version 1 record as it was played."""
        level, alphabet = settings.get("level"), settings.get("alphabet", "auto")
        if not isinstance(level, str):
            return dict(settings)
        rows = rows_of_version_1(level, check_choice("alphabet", alphabet, ALPHABETS))
        return {**settings, "level": list(rows), "alphabet": "auto"}

    def __dir__(self) -> Iterable[str]:
        # Compiled code is handed every numeric attribute that `dir` lists. This one is a number
        # in some games and None in others, which would make two types, each compiled by itself.
        return [name for name in super().__dir__() if name != "level_seed"]

    def for_episode(self, random: np.random.Generator) -> Self:
        if self.level is not None or self.level_seed is not None:
            return self
        seed = int(random.integers(2**31))
        game = copy.copy(self)
        game._store(
            level_seed=seed, layout=generate_level(seed, self.difficulty), traits=self.traits
        )
        return game

    def for_search(self) -> Self:
        game = copy.copy(self)
        game._store(route=map_route(self.layout))
        return game

    def declare(self) -> Traits:
        length = TILE * (MAX_LENGTH if self.level is None else len(self.layout.tiles))
        bounds = dict.fromkeys(OBJECTIVES, (0.0, math.inf)) | {
            "distance": (-length, length),
            "status": (-1, 1),
            "time_left": (-self.time_limit, 0),
            "mode": (-2, 2),
        }
        return Traits(
            players=self.players,
            actions=ACTION_COUNT,
            max_moves=self.players * math.ceil(self.last_tick / self.frame_skip),
            observation_space=copy.deepcopy(SPACES[self.observation]),
            simultaneous=True,
            chance="listed" if self.action_noise else "none",
            outcomes=ACTION_COUNT if self.action_noise else 0,
            objectives=OBJECTIVES,
            weights=tuple(weight_vector(self.weights, OBJECTIVES, PRESETS).tolist()),
            weight_presets=PRESETS,
            min_return=tuple(low for low, _ in bounds.values()),
            max_return=tuple(high for _, high in bounds.values()),
            keys="complete",
            player_names=PLAYER_NAMES[: self.players],
            moves_per_second=FRAMES_PER_SECOND / self.frame_skip,
            search_defaults=search_hints.SEARCH_DEFAULTS,
        )

    @property
    def last_tick(self) -> int:
        return self.time_limit * TICKS_PER_SECOND

    def initial_state(self) -> State:
        state = np.zeros(1, world_type(self.players))
        players = state["players"]
        players["x"], players["y"] = self.layout.start_x, self.layout.start_y
        players["facing"], players["may_shoot"] = 1, True
        players["on_ground"] = players["may_jump"] = self.layout.starts_on_ground
        return state

    def copy_state(self, state: State) -> State:
        # NumPy's own copy goes field by field, and takes over ten times as long.
        return np.frombuffer(bytearray(state.tobytes()), state.dtype)

    def to_move(self, state: State) -> int:
        return int(state[0].mover)

    def legal_actions(self, state: State, actions: Actions) -> int:
        for action in range(ACTION_COUNT):
            actions[action] = action
        return ACTION_COUNT

    def random_action(self, state: State, scratch: Scratch) -> int:
        return random_below(scratch.rng, ACTION_COUNT)

    def chance_outcomes(self, state: State, outcomes: Actions, probabilities: Probabilities) -> int:
        """The action that a player's choice turns into."""
        world = state[0]
        for action in range(ACTION_COUNT):
            outcomes[action], probabilities[action] = action, self.action_noise / ACTION_COUNT
        probabilities[world.players[world.noisy_seat].choice] += 1 - self.action_noise
        return ACTION_COUNT

    def step(self, state: State, action: int, rewards: Rewards) -> None:
        """Players choose in seat order, then chance has its say on each, then time passes."""
        world = state[0]
        is_noise = world.mover == CHANCE
        seat = int(world.noisy_seat if is_noise else world.mover)
        world.players[seat].choice = action
        following = _next_playing(world, seat + 1)
        if following != NOBODY and is_noise:
            world.noisy_seat = following
        elif following != NOBODY:
            world.mover = following
        elif self.action_noise > 0 and not is_noise:
            world.mover, world.noisy_seat = CHANCE, _next_playing(world, 0)
        else:
            self._pass_time(world, rewards)

    @outlined
    def _pass_time(self, world: World, rewards: Rewards) -> None:
        for seat in range(self.player_count):
            player = world.players[seat]
            player.action, player.choice = player.choice, 0
        _add_scores(world, rewards, -1.0)
        for _ in range(self.frame_skip):
            tick(self.layout, world, self.last_tick)
            world.mover, world.noisy_seat = _next_playing(world, 0), 0
            if world.mover == NOBODY:
                break
        _add_scores(world, rewards, 1.0)

    def is_playing(self, state: State, player: int) -> bool:
        return bool(state[0].players[player].status == PLAYING)

    def has_won(self, state: State, player: int) -> bool:
        return bool(state[0].players[player].status == WON)

    def observe(self, state: State, player: int, observation: Any) -> None:
        first, last = _parts(observation)
        _observe(self.layout, state[0], player, self.last_tick, first, last)

    def key(self, state: State) -> int:
        world = state[0]
        key = mix(int(world.tick) << 16 ^ int(world.noisy_seat) << 8 ^ int(world.mover) & 255)
        for seat in range(self.player_count):
            player = world.players[seat]
            for length in (player.x, player.y, player.vx, player.vy):
                key = mix(key ^ int(length * 2.0**32))
            for small in (player.status, player.mode, player.facing, player.choice):
                key = mix(key ^ int(small))
            key = mix(key ^ int(player.jump_ticks) << 8 ^ int(player.immune_ticks))
            for flag in (player.on_ground, player.ducking, player.may_jump, player.may_shoot):
                key = mix(key ^ (1 if flag else 0))
        for index in range(world.thing_count):
            thing = world.things[index]
            for length in (thing.x, thing.y, thing.vy):
                key = mix(key ^ int(length * 2.0**32))
            packed = int(thing.home) << 1 | (1 if thing.winged else 0)
            for small in (thing.kind, thing.facing, thing.timer, thing.owner, thing.bounces):
                packed = packed << 8 | int(small) & 255
            key = mix(key ^ packed)
        for index in range((self.layout.mark_count + 7) // 8):
            key = mix(key ^ int(world.spent[index]))
        return key

    def evaluate(self, state: State, rewards: Rewards) -> None:
        search_hints.evaluate(self.layout, self.route, state[0], rewards)

    def rollout_action(self, state: State, scratch: Scratch) -> int:
        return search_hints.rollout_action(
            self.layout, self.route, state[0], self.to_move(state), scratch.rng
        )

    def rate_actions(self, state: State, actions: Actions, ratings: Probabilities) -> None:
        search_hints.rate_actions(
            self.layout, self.route, state[0], self.to_move(state), actions, ratings
        )

    def score(self, state: State, player: int) -> dict[str, float]:
        """What the player has gained in each objective since the start."""
        player = check_int("player", player, 0, self.players - 1)
        return dict(zip(OBJECTIVES, state[0].players[player].score.tolist(), strict=True))

    def action_name(self, action: int) -> str:
        return name_of(action)

    def outcome_name(self, outcome: int) -> str:
        return name_of(outcome)

    def text(self, state: State) -> str:
        return describe(self, state)

    def view(self) -> "View[Game]":
        from .view import PlatformerView

        return PlatformerView(self)


def _check_level(level: object) -> str | Rows:
    if isinstance(level, os.PathLike):  # always a file, and pathlib drops a leading ./
        path = os.fsdecode(level)
        return f"./{path}" if path in level_names() else path
    if isinstance(level, str):
        return level
    if isinstance(level, list | tuple) and all(isinstance(row, str) for row in level):
        return tuple(level)
    raise UsageError(
        f"level is a name, a path or a list of rows, not {level!r:.60}; level_seed picks a "
        "generated level"
    )


def _check_weights(weights: Weights) -> str | dict[str, float]:
    """A preset's name, or a mapping of our own that JSON can hold."""
    vector = weight_vector(weights, OBJECTIVES, PRESETS).tolist()
    if isinstance(weights, str):
        return weights
    named = {name: weight for name, weight in zip(OBJECTIVES, vector, strict=True) if weight}
    return named or {OBJECTIVES[0]: 0.0}


def _next_playing(world: World, first: int) -> int:
    for seat in range(first, len(world.players)):
        if world.players[seat].status == PLAYING:
            return seat
    return NOBODY


def _add_scores(world: World, rewards: Rewards, sign: float) -> None:
    for seat in range(len(world.players)):
        score = world.players[seat].score
        for objective in range(OBJECTIVE_COUNT):
            rewards[seat, objective] += sign * score[objective]


# Numba drops the branches that an argument's type rules out. It still types what they call where
# `isinstance` decides, though not where `ndim` does; hence two steps.
def _parts(observation: Any) -> tuple[Any, Any]:
    if isinstance(observation, tuple):
        return observation[0], observation[1]
    return observation, observation


def _observe(level: Level, world: World, seat: int, last_tick: int, first: Any, last: Any) -> None:
    if first.ndim == 1:
        observe_vector(level, world, seat, last_tick, first)
    elif last.ndim == 1:
        observe_tiles(level, world, seat, last_tick, first, last)
    else:
        observe_pixels(level, world, seat, last_tick, first)
