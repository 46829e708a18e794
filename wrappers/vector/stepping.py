"""What the two vector envs share: spaces, resets and steps over one compiled batch."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ...envs import Game, Position, UsageError
from ...envs.adapters.batch import Batch
from ...envs.adapters.batch_kernels import FORFEITED, LEARNER_TO_MOVE, TRUNCATED, Flags
from ...envs.adapters.observations import FrameStack, ObservationFormat, map_parts
from ...envs.adapters.options import (
    Keyword,
    check_keeps_weights,
    check_limit,
    check_on_illegal,
    check_options,
    check_sticky_actions,
    with_settings,
)
from ...envs.adapters.rewards import Floats, forfeit_objectives, reward_space_of, rewards_of_forfeit
from ...envs.core.errors import (
    NotResetError,
    check_bool,
    check_choice,
    check_int,
    check_seed,
)
from ...envs.core.position import illegal_action
from ...envs.drawing.renderer import Renderer
from .infos import entry, of_rows, only

MAX_ENVS = 2**20
MAX_THREADS = 256
_RENDER_MODES = ("rgb_array", "ansi")


def _term(name: str, check: Callable[[Any], Any]) -> Any:
    """A keyword that the batch's kernel reads."""

    def set_term(env: "SteppedBatch", value: Any) -> Any:
        env._batch.set_terms(**{name: (value := check(value))})
        return value

    return Keyword(set_term)


class SteppedBatch(VectorEnv[Any, Any, Any]):
    """Game k of a batch seeded with s plays as a single env seeded with s + k does."""

    _learner_axis: Any
    """Indexes the batch's columns, to keep their learners' axis or to drop it."""
    _reports_success: bool

    game: Any = Keyword()
    vector_reward: Any = Keyword()
    frame_stack: Any = Keyword()
    autoreset_mode: Any = Keyword()
    on_illegal: Any = Keyword(lambda _, value: check_on_illegal(value))
    sticky_actions = _term("sticky_actions", check_sticky_actions)
    max_cycles = _term("max_turns", functools.partial(check_limit, "max_cycles"))
    max_episode_steps = _term("max_steps", functools.partial(check_limit, "max_episode_steps"))

    def __init__(
        self,
        game: Game,
        num_envs: int,
        new_batch: Callable[..., Batch],
        players: int | None,
        player_weights: Floats | None = None,
        *,
        vector_reward: bool = False,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        on_illegal: str = "lose",
        max_cycles: int | None = None,
        max_episode_steps: int | None = None,
        sticky_actions: float = 0.0,
        frame_stack: int | None = None,
        compact_observations: bool = False,
        threads: int = 1,
        disable_env_checker: bool | None = None,
    ) -> None:
        """`players` is the length of the players' axis, if arrays have one."""
        if disable_env_checker is False:
            raise UsageError("Gymnasium's checker takes single envs; use vectorization_mode='sync'")
        self.game = game
        self.num_envs = check_int("num_envs", num_envs, 1, MAX_ENVS)
        self.vector_reward = check_bool("vector_reward", vector_reward)
        self.autoreset_mode = _check_autoreset_mode(autoreset_mode)
        if render_mode is not None:
            self.render_mode = check_choice("render_mode of a batch", render_mode, _RENDER_MODES)
        self.metadata = {
            "autoreset_mode": self.autoreset_mode,
            "render_modes": list(_RENDER_MODES),
            "render_fps": game.traits.moves_per_second,
        }
        self._learner_axis = (slice(None), slice(None) if players else 0)
        self._shape = (self.num_envs, players) if players else (self.num_envs,)
        self._format = ObservationFormat(game, compact_observations)
        self._frames = None
        if frame_stack is not None:
            self._frames = FrameStack(self._format, frame_stack, len(self._shape))
        self.frame_stack = frame_stack
        self.seat_spaces = (
            (self._frames or self._format).space,
            spaces.Discrete(game.traits.actions),
        )
        self.single_observation_space, self.single_action_space = (
            batch_space(space, players) if players else space for space in self.seat_spaces
        )
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        if self.vector_reward:
            self.reward_space = reward_space_of(game)
            self.reward_dim = game.objective_count
        self._player_weights = player_weights
        self._batch = new_batch(
            game,
            self.num_envs,
            player_weights=player_weights,
            threads=check_int("threads", threads, 1, MAX_THREADS),
        )
        self._renderers: dict[int, Renderer] = {}
        self._is_ready = False
        self.on_illegal, self.max_cycles = on_illegal, max_cycles
        self.sticky_actions = sticky_actions
        self._everywhere = np.ones(self.num_envs, np.bool_)
        self.max_episode_steps = None if max_episode_steps == -1 else max_episode_steps

    @property
    def np_random(self) -> np.random.Generator:
        return super().np_random

    @np_random.setter
    def np_random(self, value: np.random.Generator) -> None:
        self._np_random, self._np_random_seed = value, -1
        self._seed_rows(dict(enumerate(value.spawn(self.num_envs))))

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        """`options` hold a `reset_mask`, and the game's settings for these episodes alone."""
        options = check_options(options)
        chosen = np.asarray(options.pop("reset_mask", np.ones(self.num_envs, np.bool_)))
        if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_:
            raise UsageError(f"options['reset_mask'] must be {self.num_envs} booleans, one an env")
        return self.reset_rows(chosen, self._check_seeds(seed), [options] * self.num_envs)

    def reset_rows(
        self, chosen: Flags, seeds: Sequence[int | None], options: Sequence[Mapping[str, Any]]
    ) -> tuple[Any, dict[str, Any]]:
        """`reset`, with a seed and options for each env."""
        batch = self._batch if chosen.all() else self._ready_batch()
        rows = np.flatnonzero(chosen).tolist()
        if any(options[row].get("position") is not None for row in rows):
            raise UsageError(
                "a batch can't start from options['position']; use vectorization_mode='sync'"
            )
        self._change_settings({row: options[row] for row in rows if options[row]}, once=True)
        if chosen[0] and seeds[0] is not None:
            super().reset(seed=seeds[0])
        fresh = [row for row in rows if seeds[row] is not None or batch.generators[row] is None]
        self._seed_rows({row: np.random.default_rng(seeds[row]) for row in fresh})
        self._restart(chosen)
        infos: dict[str, Any] = {}
        self._describe(infos, chosen)
        return self._observe(None if chosen.all() else chosen, is_step=False), infos

    def step(self, actions: Any) -> tuple[Any, Any, Flags, Flags, dict[str, Any]]:
        batch = self._ready_batch()
        was_open = batch.columns.stops == LEARNER_TO_MOVE
        actions = self._check_actions(actions, was_open)
        infos = self._play(actions)
        stops = batch.columns.stops
        ended, truncated = stops != LEARNER_TO_MOVE, stops == TRUNCATED
        terminated = ended ^ truncated
        if self.max_episode_steps is not None:  # as `TimeLimit`, also on a game's own last step
            truncated |= batch.columns.slots["steps"] == self.max_episode_steps
        rewards = self._outcome(infos, was_open, ended)
        if self.autoreset_mode is AutoresetMode.SAME_STEP and np.count_nonzero(ended):
            infos = self._restart_ended(infos, ended)
            observations = self._observe(ended, is_step=self._frames is None)
        else:
            observations = self._observe(None if self._frames is None else ~was_open, is_step=True)
        self._describe(infos, self._everywhere)
        return observations, rewards, terminated, truncated, infos

    def action_masks(self) -> Flags:
        """True for each legal action, with the axes of the actions first."""
        masks: Flags = self._ready_batch().columns.masks[self._learner_axis].astype(np.bool_)
        return masks

    def position_at(self, index: int, player: int | None = None) -> Position:
        """A frozen copy of one game, for a planner. Where all move at once, say whose."""
        batch = self._ready_batch()
        row = check_int("index", index, 0, self.num_envs - 1)
        position, stop = batch.position(row, player), batch.columns.stops[row]
        if stop != LEARNER_TO_MOVE and not position.is_over:
            raise UsageError(f"the episode of env {row} is over, so it has no position to plan in")
        return position

    def render(self) -> Any:
        if self.render_mode is None:
            gymnasium.logger.warn("render() draws nothing unless the env is made with render_mode")
            return None
        return tuple(map(self._render_at, range(self.num_envs)))

    def close_extras(self, **keywords: Any) -> None:
        self._batch.close()

    def _change_settings(self, changes: Mapping[int, Mapping[str, Any]], *, once: bool) -> None:
        """All are checked before any is made."""
        made: dict[tuple[int, str], Game] = {}
        games = {}
        for row, own in changes.items():
            check_keeps_weights(self._player_weights, own)
            source = self._batch.sources[row]
            key = (id(source), repr(own))
            if key not in made:
                made[key] = with_settings(source, {k: v for k, v in own.items() if k != "position"})
            games[row] = made[key]
        for row, game in games.items():
            self._batch.set_source(row, game, once=once)

    def _seed_rows(self, generators: Mapping[int, np.random.Generator]) -> None:
        for row, generator in generators.items():
            self._batch.seed(row, generator)

    def _play(self, actions: Any) -> dict[str, Any]:
        """Returns the infos of illegal moves, which it also pays for."""
        self._is_ready = False  # an opponent that fails leaves games halfway through a step
        self._batch.play(actions)
        self._is_ready = True
        columns = self._batch.columns
        forfeited = columns.stops == FORFEITED
        if not np.count_nonzero(forfeited):
            return {}
        illegal = np.zeros(self.num_envs, np.int64)
        for row in np.flatnonzero(forfeited).tolist():
            game = self._batch.games[row]
            loser = int(columns.slots["chooser"][row]) if self._batch.learners > 1 else 0
            illegal[row] = actions[row, loser]
            columns.rewards[row] = rewards_of_forfeit(game, columns.weights[row], loser)
            columns.earned[row] = forfeit_objectives(game, loser)[: self._batch.learners]
        return entry("illegal_action", illegal, forfeited)

    def _restart(self, chosen: Flags) -> None:
        self._is_ready = False
        self._batch.restart(chosen)
        self._is_ready = True

    def _observe(self, restarted: Flags | None, *, is_step: bool) -> Any:
        """Only stacked frames need to know which rows restarted; after a full reset, None."""
        batch, frames = self._batch, self._frames
        if frames is None:
            return batch.observe(batch.all_rows, dtypes=self._format.part_dtypes)
        observations = batch.observe(batch.all_rows)
        if is_step:
            frames.push(observations)
        if restarted is None:
            frames.restart(observations)
        elif restarted.any():
            frames.restart(map_parts(lambda part: part[restarted], observations), restarted)
        return frames.read()

    def _outcome(self, infos: dict[str, Any], stepped: Flags, ended: Flags) -> Any:
        """Returns the rewards, and adds to `infos` what else came of the step."""
        columns, learners = self._batch.columns, self._learner_axis
        if self.game.objective_count > 1:
            infos |= entry("objectives", columns.earned[learners].copy(), stepped)
        if self._reports_success:
            infos |= entry("is_success", columns.won[learners].copy(), ended)
        if self.vector_reward:
            return columns.earned[learners].astype(np.float32)
        return columns.rewards[learners].copy()

    def _describe(self, infos: dict[str, Any], present: Flags) -> None:
        """Add to `infos` what is said of a game as it stands, in the rows that are `present`."""
        masks = self._batch.columns.masks[self._learner_axis]
        infos |= entry("action_mask", masks.copy(), present)
        for name, values in self._batch.episode_infos.items():
            if not name.startswith("_"):
                own = present & self._batch.episode_infos[f"_{name}"]
                infos |= entry(name, only(values, own), own)

    def _restart_ended(self, infos: dict[str, Any], ended: Flags) -> dict[str, Any]:
        """Start the ended games anew, and move what was said of them under `final_info`."""
        rows = np.flatnonzero(ended)
        if self._frames is None:
            last = self._batch.observe(rows, dtypes=self._format.part_dtypes)
        else:
            self._frames.push(self._batch.observe(self._batch.all_rows))
            last = self._frames.read(rows)
        if isinstance(last, dict):
            last = [{name: part[k] for name, part in last.items()} for k in range(len(rows))]
        final_observations = np.full(self.num_envs, None, object)
        final_observations[rows] = np.fromiter(last, object, len(rows))
        kept = of_rows(infos, ~ended)
        self._describe(infos, ended)
        final = of_rows(infos, ended)
        self._restart(ended)
        finals = entry("final_obs", final_observations, ended) | entry("final_info", final, ended)
        return kept | finals

    def _render_at(self, row: int) -> Any:
        batch = self._ready_batch()
        if self.render_mode is None:
            return None
        renderer = self._renderers.setdefault(row, Renderer(self.render_mode))
        return renderer.render(batch.games[row], batch.columns.states[row])

    def _ready_batch(self) -> Batch:
        if not self._is_ready:
            raise NotResetError("the batch has no games under way; call reset() first")
        return self._batch

    def _check_actions(self, actions: Any, is_open: Flags) -> Any:
        """The actions with axes [env, learner]. Those of players who don't choose may be any."""
        given, count, columns = np.asarray(actions), self.game.traits.actions, self._batch.columns
        if given.shape != self._shape or given.dtype.kind not in "iu":
            each = "an env" if len(self._shape) == 1 else "for each player of each env"
            raise UsageError(
                f"step() takes {' x '.join(map(str, self._shape))} whole numbers, one {each}, "
                f"not {given.dtype} of shape {given.shape}"
            )
        given = given.reshape(self.num_envs, -1)
        plain = given.astype(np.int64)
        if len(self._shape) > 1:
            plain *= columns.choosing
        if np.count_nonzero(plain.view(np.uint64) >= count):  # unsigned, negatives are huge
            row, place = np.unravel_index(plain.view(np.uint64).argmax(), plain.shape)
            raise UsageError(
                f"an action of {self.game.name} is a whole number from 0 to {count - 1}, "
                f"not {given[row, place]} (env {row})"
            )
        if self.autoreset_mode is AutoresetMode.DISABLED and not is_open.all():
            raise UsageError(
                f"the episode of env {is_open.argmin()} is over; first call "
                "reset(options={'reset_mask': terminated | truncated})"
            )
        if self.on_illegal == "raise":
            is_legal = np.take_along_axis(columns.masks, plain[..., np.newaxis], 2)[..., 0]
            counts = columns.choosing if len(self._shape) > 1 else is_open[:, np.newaxis]
            for row, place in np.argwhere(counts & (is_legal == 0))[:1].tolist():
                cause = illegal_action(self.game, plain[row, place], columns.masks[row, place])
                raise UsageError(f"env {row}: {cause}")
        return plain

    def _check_seeds(self, seed: Any) -> Sequence[int | None]:
        if not isinstance(seed, list | tuple | np.ndarray):
            first = check_seed(seed)
            return [None] * self.num_envs if first is None else range(first, first + self.num_envs)
        if len(seed) != self.num_envs:
            raise UsageError(f"give one seed, or {self.num_envs}, one an env; not {len(seed)}")
        return [check_seed(each) for each in seed]


def split_keywords(keywords: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those that `SteppedBatch` takes, and the rest, which are the game's settings."""
    own = SteppedBatch.__init__.__kwdefaults__ or {}
    taken = {name: value for name, value in keywords.items() if name in own}
    return taken, {name: value for name, value in keywords.items() if name not in own}


def _check_autoreset_mode(mode: object) -> AutoresetMode:
    known = {name: each for each in AutoresetMode for name in (each.value, each.name.lower())}
    if isinstance(mode, AutoresetMode):
        return mode
    return known[check_choice("autoreset_mode", mode, known)]
