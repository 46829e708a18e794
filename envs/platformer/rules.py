"""The platformer as a game: its settings, whose turn it is, and what a move earns."""

import copy
import math
import os
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray

from ..compiling import outlined
from ..core.errors import UsageError, check_choice, check_int
from ..core.game import CHANCE, NOBODY, Actions, Game, Probabilities, Rewards, Scratch, State
from ..core.randomness import mix, random_below
from ..core.settings import Setting
from ..core.traits import Traits, Weights, weight_vector
from . import pieces, presets, search_hints
from .actions import ACTION_COUNT, name_of
from .art import Image
from .contacts import IMMUNE_TICKS, PAID_BOUNCES
from .generator import MAX_ENEMIES, MAX_LENGTH, MAX_PRIZES, generate_level
from .itinerary import NO_ITINERARY, Itinerary, plan_itinerary
from .level import Level
from .level_files import ALPHABETS, Rows, load_level, rows_of_version_1
from .looks import draw_look
from .objectives import OBJECTIVE_COUNT, OBJECTIVES, TIME_LEFT, weight_presets
from .observations import SPACES, observe_tiles, observe_vector
from .observations_together import TEAM_SPACES, add_to_pixels, add_to_tiles, add_to_vector
from .pixels import ATLAS, NO_BACKDROP, observe_pixels
from .settings import check_difficulty, check_level, check_objectives, check_weights
from .state import DEAD, TICKS_PER_SECOND, WON, World, is_in_game, world_type
from .text import describe
from .tick import tick
from .together import key_together, line_up, tick_together

PLAYER_NAMES = ("Pip", "Juno", "Moss", "Wren")
FRAMES_PER_SECOND = 30
_LEVEL_SEEDS = 2**31
_MOST_KEPT_LEVELS = 1000  # of a fixed set, since making a level takes as long as thousands of ticks

# These are numbers in some games, and None or pairs in others.
_HIDDEN_FROM_COMPILER = ("level_seed", "levels", "first_level", "difficulty")


@dataclass(frozen=True)
class Platformer(Game):
    """A side-scrolling run to the goal for one to four players, scored on 15 objectives."""

    players: Annotated[int | None, Setting("1 by default, and 2 in a race or a team", 1, 4)] = None
    level: Annotated[
        str | os.PathLike[str] | Sequence[str] | None,
        Setting("A designed level's name, a file's path, or a list of rows"),
    ] = None
    difficulty: Annotated[
        int | Sequence[int], Setting("Of generated levels; [2, 6] mixes a range", 0, 10)
    ] = 3
    observation: Annotated[str, Setting("What a player sees", choices=SPACES)] = "tiles"
    weights: Annotated[Weights, Setting("default, progress, or a weight by objective")] = field(
        default="default", hash=False
    )
    frame_skip: Annotated[int, Setting("Ticks that an action is held", 1, 30)] = 1
    action_noise: Annotated[float, Setting("How often chance replaces an action", 0, 1)] = 0.0
    time_limit: Annotated[int, Setting("Seconds on the game's clock", 1, 100_000)] = 200
    level_seed: Annotated[int | None, Setting("Fixes the generated level", 0, 2**64 - 1)] = None
    alphabet: Annotated[str, Setting("The characters that a file may use", choices=ALPHABETS)] = (
        "auto"
    )
    play: Annotated[str, Setting("How players meet", choices=("apart", "race", "team"))] = "apart"
    objectives: Annotated[
        Sequence[str] | None, Setting("Those in the reward vector; all 15 by default")
    ] = None
    levels: Annotated[int | None, Setting("How many levels a reset draws from", 1)] = None
    first_level: Annotated[int, Setting("The seed of the first of those levels", 0)] = 0
    look: Annotated[str, Setting("Of pixels, by level", choices=("plain", "varied"))] = "plain"

    rows: Rows = field(init=False, repr=False, default=())
    """What `level` held when the game was made."""
    layout: Level = field(init=False, repr=False, compare=False)
    itinerary: Itinerary = field(init=False, repr=False, compare=False)
    atlas: Image = field(init=False, repr=False, compare=False)
    backdrop: Image = field(init=False, repr=False, compare=False)
    solid: NDArray[np.bool_] = field(init=False, repr=False, compare=False)
    """Its `ndim` is 1 where players are solid, else 0. Numba drops a branch on an argument's `ndim`
    before it compiles what the branch calls, so a game pays only for its own kind of play."""
    is_team: bool = field(init=False, repr=False, compare=False)
    picks_objectives: bool = field(init=False, repr=False, compare=False)
    reward_columns: NDArray[np.int64] = field(init=False, repr=False, compare=False)
    """Where each of the 15 objectives is in the reward vector, or -1."""

    name = "platformer"
    compiled = True
    training_presets = presets.PRESETS
    view_class = f"{__package__}.view:PlatformerView"

    def __post_init__(self) -> None:
        super().__post_init__()
        is_apart = self.play == "apart"
        if self.players == 1 and not is_apart:
            raise UsageError(f"play={self.play} takes at least two players")
        if self.look == "varied" and self.observation != "pixels":
            raise UsageError("look changes the pixels, so give observation=pixels too")
        objectives = check_objectives(self.objectives)
        names = objectives or OBJECTIVES
        self._store(
            players=self.players or (1 if is_apart else 2),
            difficulty=check_difficulty(self.difficulty),
            objectives=objectives,
            weights=check_weights(self.weights, names, weight_presets(names, self.play == "race")),
            itinerary=NO_ITINERARY,
            solid=np.array(False if is_apart else [True]),
            is_team=self.play == "team",
            picks_objectives=objectives is not None,
            reward_columns=np.array([names.index(n) if n in names else -1 for n in OBJECTIVES]),
        )
        if self.level is not None:
            self._load_level()
        elif self.alphabet != "auto":
            raise UsageError("alphabet says how to read a level's file, so give level too")
        else:
            self._generate_level(self.first_level if self.level_seed is None else self.level_seed)

    def _load_level(self) -> None:
        for name in ("level_seed", "difficulty", "levels", "first_level"):
            if getattr(self, name) != getattr(Platformer, name):
                raise UsageError(f"{name} is for generated levels, so give it or level, not both")
        source = check_level(self.level)
        rows, layout = load_level(source, self.alphabet)
        if len(layout.gates) and not self.is_team:
            raise UsageError("this level has gates, which take a team; give play=team")
        self._store(level=source, rows=rows)
        self._set_layout(layout, zlib.crc32("".join(rows).encode()))

    def _generate_level(self, seed: int) -> None:
        # The seed alone picks from a range, so that it always stands for the same level.
        least, most = (
            (self.difficulty,) * 2 if isinstance(self.difficulty, int) else self.difficulty
        )
        difficulty = least + seed % (most - least + 1)
        self._set_layout(generate_level(seed, difficulty, self.is_team), seed)

    def _set_layout(self, layout: Level, seed: int) -> None:
        atlas, backdrop = draw_look(seed) if self.look == "varied" else (ATLAS, NO_BACKDROP)
        self._store(layout=layout, atlas=atlas, backdrop=backdrop)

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
        # Compiled code is handed every numeric attribute that `dir` lists, and each mix of their
        # types would be compiled by itself.
        return [name for name in super().__dir__() if name not in _HIDDEN_FROM_COMPILER]

    def for_episode(self, random: np.random.Generator) -> Self:
        if self.level is not None or self.level_seed is not None:
            return self
        seed = self.first_level + int(random.integers(self.levels or _LEVEL_SEEDS))
        kept: dict[int, Self] = vars(self).setdefault("_kept_levels", {})
        if seed in kept:
            return kept[seed]
        game = copy.copy(self)
        game._store(level_seed=seed, traits=self.traits)
        game._generate_level(seed)
        if self.levels is not None and len(kept) < _MOST_KEPT_LEVELS:
            kept[seed] = game
        return game

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: each for name, each in super().__getstate__().items() if name != "_kept_levels"
        }

    def episode_info(self) -> dict[str, int]:
        """What envs add to each `info`."""
        return {} if self.level_seed is None else {"level_seed": self.level_seed}

    def for_search(self) -> Self:
        return self.for_weights(self.traits.weight_vector())

    def for_weights(self, weights: NDArray[np.float64]) -> Self:
        """A copy whose search hints lead to the prizes that these weights pay for."""
        of_all = np.where(self.reward_columns >= 0, weights[self.reward_columns], 0.0)
        game = copy.copy(self)
        game._store(itinerary=plan_itinerary(self.layout, of_all, self.last_tick))
        return game

    def declare(self) -> Traits:
        players, names = self.players or 1, tuple(self.objectives or OBJECTIVES)
        named_weights = weight_presets(names, self.play == "race")
        weights = weight_vector(self.weights, names, named_weights).tolist()
        weighted = [name for name, weight in zip(names, weights, strict=True) if weight]
        bounds = self._bounds(players)
        return Traits(
            players=players,
            actions=ACTION_COUNT,
            max_moves=players * math.ceil(self.last_tick / self.frame_skip),
            observation_space=copy.deepcopy(
                (TEAM_SPACES if self.is_team else SPACES)[self.observation]
            ),
            zero_sum=self.play == "race" and players == 2 and weighted == ["status"],
            simultaneous=True,
            cooperative=self.is_team,
            chance="listed" if self.action_noise else "none",
            outcomes=ACTION_COUNT if self.action_noise else 0,
            objectives=names,
            weights=tuple(weights),
            weight_presets=named_weights,
            min_return=tuple(bounds[name][0] for name in names),
            max_return=tuple(bounds[name][1] for name in names),
            keys="complete",
            player_names=PLAYER_NAMES[:players],
            moves_per_second=FRAMES_PER_SECOND / self.frame_skip,
            ticks_per_move=self.frame_skip,
            search_defaults=search_hints.search_defaults(self.frame_skip, self.is_team),
        )

    def _bounds(self, players: int) -> dict[str, tuple[float, float]]:
        """Of what can still be gained. Counts have an upper one only under `objectives`."""
        columns, enemies, prizes = MAX_LENGTH, MAX_ENEMIES, MAX_PRIZES
        if self.level is not None:
            columns, enemies = len(self.layout.tiles), len(self.layout.spawns)
            prizes = self.layout.mark_count - enemies
        pooled = players if self.is_team else 1
        # Each hurt is followed by immunity or by time away, unless a fall comes next.
        hurts = pooled * 2 * (self.last_tick // IMMUNE_TICKS + 1)
        counts = {name: enemies if name.startswith("kills") else prizes for name in OBJECTIVES}
        counts |= {"stomps": PAID_BOUNCES * enemies, "hurts": hurts}
        return {
            name: (0.0, max(most, 1) if self.picks_objectives else math.inf)
            for name, most in counts.items()
        } | {
            "distance": (-pieces.TILE * columns, pieces.TILE * columns),
            "status": (-1, 1),
            "time_left": (-self.time_limit, 0),
            "mode": (-2 * pooled, 2 * pooled),
        }

    @property
    def last_tick(self) -> int:
        return self.time_limit * TICKS_PER_SECOND

    def initial_state(self) -> State:
        state = np.zeros(1, world_type(self.player_count, self.play != "apart"))
        players = state["players"]
        players["x"], players["y"] = self.layout.start_x, self.layout.start_y
        players["facing"], players["may_shoot"] = 1, True
        players["on_ground"] = players["may_jump"] = self.layout.starts_on_ground
        if self.play != "apart":
            line_up(self.layout, state[0])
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
        self._add_scores(world, rewards, -1.0)
        for _ in range(self.frame_skip):
            _tick(self, self.solid, world)
            world.mover, world.noisy_seat = _next_playing(world, 0), 0
            if world.mover == NOBODY:
                break
        if self.picks_objectives:
            # `status` may be left out, so an early death must not save time.
            for seat in range(self.player_count):
                if world.players[seat].status == DEAD:
                    world.players[seat].score[TIME_LEFT] = -self.time_limit
        self._add_scores(world, rewards, 1.0)

    def _add_scores(self, world: World, rewards: Rewards, sign: float) -> None:
        for seat in range(self.player_count):
            score = world.players[seat].score
            if not self.picks_objectives:
                for objective in range(rewards.shape[1]):  # not a constant, so it gets vector code
                    rewards[seat, objective] += sign * score[objective]
                continue
            for objective in range(OBJECTIVE_COUNT):
                if self.reward_columns[objective] >= 0:
                    rewards[seat, self.reward_columns[objective]] += sign * score[objective]

    def is_playing(self, state: State, player: int) -> bool:
        return is_in_game(state[0].players[player])

    def has_won(self, state: State, player: int) -> bool:
        return bool(state[0].players[player].status == WON)

    def observe(self, state: State, player: int, observation: Any) -> None:
        first, last = _parts(observation)
        _observe(self, state[0], player, first, last)
        _observe_others(self, self.solid, state[0], player, first, last)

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
        return _finish_key(self.solid, world, key)

    def evaluate(self, state: State, rewards: Rewards) -> None:
        search_hints.evaluate(self, self.solid, state[0], rewards)

    def rollout_action(self, state: State, scratch: Scratch) -> int:
        return search_hints.rollout_action(self, state[0], self.to_move(state), scratch.rng)

    def predicted_action(self, state: State) -> int:
        return search_hints.predicted_action(self, state[0], self.to_move(state))

    def rate_actions(self, state: State, actions: Actions, ratings: Probabilities) -> None:
        search_hints.rate_actions(self, state[0], self.to_move(state), actions, ratings)

    def score(self, state: State, player: int) -> dict[str, float]:
        """What the player has gained in each of the 15 objectives since the start."""
        player = check_int("player", player, 0, self.player_count - 1)
        return dict(zip(OBJECTIVES, state[0].players[player].score.tolist(), strict=True))

    def action_name(self, action: int) -> str:
        return name_of(action)

    def outcome_name(self, outcome: int) -> str:
        return name_of(outcome)

    def text(self, state: State) -> str:
        return describe(self, state)


def _next_playing(world: World, first: int) -> int:
    for seat in range(first, len(world.players)):
        if is_in_game(world.players[seat]):
            return seat
    return NOBODY


def _tick(game: Platformer, solid: Any, world: World) -> None:
    if solid.ndim == 0:
        tick(game.layout, world, game.last_tick)
    else:
        tick_together(game.layout, world, game.last_tick, game.is_team)


def _finish_key(solid: Any, world: World, key: int) -> int:
    if solid.ndim == 0:
        return key
    return key_together(world, key)


# Numba drops the branches that an argument's type rules out. It still types what they call where
# `isinstance` decides, though not where `ndim` does; hence two steps.
def _parts(observation: Any) -> tuple[Any, Any]:
    if isinstance(observation, tuple):
        return observation[0], observation[1]
    return observation, observation


def _observe(game: Platformer, world: World, seat: int, first: Any, last: Any) -> None:
    if first.ndim == 1:
        observe_vector(game.layout, world, seat, game.last_tick, first)
    elif last.ndim == 1:
        observe_tiles(game.layout, world, seat, game.last_tick, first, last)
    else:
        observe_pixels(game.layout, world, seat, game.last_tick, game.atlas, game.backdrop, first)


def _observe_others(
    game: Platformer, solid: Any, world: World, seat: int, first: Any, last: Any
) -> None:
    if solid.ndim == 0:
        return
    if first.ndim == 1:
        add_to_vector(game.layout, world, seat, game.is_team, first)
    elif last.ndim == 1:
        add_to_tiles(game.layout, world, seat, game.is_team, first, last)
    else:
        add_to_pixels(game.layout, world, seat, first)
