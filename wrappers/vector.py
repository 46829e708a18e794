"""Any game as a Gymnasium `VectorEnv` whose games are all stepped in one compiled call."""

from collections.abc import Iterable, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from ..envs import Game, Position, UsageError, make_game
from ..envs.adapters import seats as seating
from ..envs.adapters.batch import Batch
from ..envs.adapters.batch_kernels import (
    FORFEITED,
    LEARNER_TO_MOVE,
    RESTART,
    SKIP,
    TRUNCATED,
    Numbers,
)
from ..envs.core.episode import forfeit_reward
from ..envs.core.errors import NotResetError, check_bool, check_choice, check_int, check_seed
from ..envs.core.position import illegal_action
from ..envs.drawing.renderer import Renderer
from .opponents import Opponent, Opponents

Flags = NDArray[np.bool_]

MAX_ENVS = 2**20
_BATCH_RENDER_MODES = ("rgb_array", "ansi")


class BatchedEnv(VectorEnv[Any, Any, Any]):
    """Game k of a batch seeded with s plays as a single env seeded with s + k does."""

    def __init__(
        self,
        game: str | Game,
        num_envs: int = 1,
        *,
        opponent: Opponent = None,
        seat: int | str = "random",
        vector_reward: bool = False,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        on_illegal: str = "lose",
        max_cycles: int | None = None,
        max_episode_steps: int | None = None,
        **settings: Any,
    ) -> None:
        self.game = make_game(game, **settings)
        self.num_envs = check_int("num_envs", num_envs, 1, MAX_ENVS)
        self.vector_reward = check_bool("vector_reward", vector_reward)
        self.autoreset_mode = _check_autoreset_mode(autoreset_mode)
        self.on_illegal = check_choice("on_illegal", on_illegal, ("lose", "raise"))
        if render_mode is not None:
            self.render_mode = check_choice(
                "render_mode of a batch", render_mode, _BATCH_RENDER_MODES
            )
        self.metadata = {
            "autoreset_mode": self.autoreset_mode,
            "render_modes": list(_BATCH_RENDER_MODES),
            "render_fps": self.game.traits.moves_per_second,
        }
        self.single_observation_space = seating.observation_space_of(self.game)
        self.single_action_space = spaces.Discrete(self.game.traits.actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        if self.vector_reward:
            self.reward_space = seating.reward_space_of(self.game)
            self.reward_dim = self.game.objective_count
        limits = {"max_cycles": max_cycles, "max_episode_steps": max_episode_steps}
        turns = [check_int(name, limit, 1) for name, limit in limits.items() if limit is not None]
        wanted_seat = seating.check_seat(self.game, seat)
        self._opponents = Opponents(self.game, opponent)
        self._batch = Batch(
            self.game,
            self.num_envs,
            seat=wanted_seat,
            max_turns=min(turns, default=None),
            others=self._opponents,
        )
        self._weights = self.game.traits.weight_vector()
        self._forfeit = forfeit_reward(self.game, self._weights)
        self._forfeit_objectives = seating.forfeit_objectives(self.game)
        self._renderers: dict[int, Renderer] = {}
        self._is_ready = False

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        seeds, chosen = self._check_seeds(seed), self._check_options(options or {})
        batch = self._batch
        for row in np.flatnonzero(chosen).tolist():
            if seeds[row] is not None or batch.generators[row] is None:
                batch.seed(row, np.random.default_rng(seeds[row]))
                if row == 0:
                    super().reset(seed=seeds[0])
                    self._opponents.seed(batch.seed_for_others())
        self._advance(np.where(chosen, RESTART, SKIP))
        return batch.observe(batch.all_rows), _entry("action_mask", self._masks(), chosen)

    def step(self, actions: Any) -> tuple[Any, Any, Flags, Flags, dict[str, Any]]:
        batch = self._ready_batch()
        is_open = batch.columns.stops == LEARNER_TO_MOVE
        orders = self._check_actions(actions, is_open)
        self._advance(orders)
        stops = batch.columns.stops
        ended, truncated = stops != LEARNER_TO_MOVE, stops == TRUNCATED
        rewards, infos = self._outcome(orders, is_open, ended)
        if self.autoreset_mode is AutoresetMode.SAME_STEP and ended.any():
            infos = self._restart_ended(infos, ended)
        infos |= {"action_mask": self._masks(), "_action_mask": is_open | True}
        return batch.observe(batch.all_rows), rewards, ended ^ truncated, truncated, infos

    def action_masks(self) -> Flags:
        """Shape (envs, actions): the learners' legal actions."""
        return self._ready_batch().columns.masks.astype(np.bool_)

    @property
    def seats(self) -> Numbers:
        """The learner's seat in each game."""
        return self._ready_batch().columns.slots["seat"].astype(np.int64)

    def position_at(self, index: int) -> Position:
        """A frozen copy of one game as it stands, for a planner."""
        batch = self._ready_batch()
        row = check_int("index", index, 0, self.num_envs - 1)
        position, stop = batch.position(row), batch.columns.stops[row]
        if stop != LEARNER_TO_MOVE and not position.is_over:
            raise UsageError(f"the episode of env {row} is over, so it has no position to plan in")
        return position

    def set_opponent(self, opponent: Opponent) -> None:
        """Face another opponent or pool in every game, from the next move on."""
        former, self._opponents = self._opponents, Opponents(self.game, opponent)
        former.close()
        self._opponents.seed(self._batch.seed_for_others())
        self._batch.face(self._opponents)

    def render(self) -> Any:
        if self.render_mode is None:
            gymnasium.logger.warn("render() draws nothing unless the env is made with render_mode")
            return None
        return tuple(map(self._render_at, range(self.num_envs)))

    def call(self, name: str, *arguments: Any, **keywords: Any) -> tuple[Any, ...]:
        """What a method or attribute of the single env gives in each game, as `SyncVectorEnv`."""
        return tuple(self.call_at(range(self.num_envs), name, *arguments, **keywords))

    def call_at(
        self, rows: Iterable[int], name: str, *arguments: Any, **keywords: Any
    ) -> list[Any]:
        chosen = list(rows)
        if name in ("action_masks", "seat"):
            return list((self.seats if name == "seat" else self.action_masks())[chosen])
        per_game = {
            "position": self.position_at,
            "open_position": self._open_position_at,
            "render": self._render_at,
        }
        if name in per_game:
            return [per_game[name](row) for row in chosen]
        if name in ("observation_space", "action_space"):
            name = f"single_{name}"
        value = getattr(self, name)
        if callable(value):
            if len(set(chosen)) != self.num_envs:
                raise UsageError(f"{name}() acts on the whole batch; call it without indices")
            value = value(*arguments, **keywords)
        return [value] * len(chosen)

    def close_extras(self, **keywords: Any) -> None:
        self._opponents.close()

    def _advance(self, orders: Numbers) -> None:
        # An opponent that fails leaves games halfway through a step.
        self._is_ready = False
        self._batch.advance(orders)
        self._is_ready = True

    def _outcome(self, orders: Numbers, stepped: Flags, ended: Flags) -> tuple[Any, dict[str, Any]]:
        table = self._batch.columns
        objectives = table.earned.copy()
        is_scalar = len(self._weights) == 1
        rewards = objectives[:, 0] * self._weights[0] if is_scalar else objectives @ self._weights
        infos: dict[str, Any] = {}
        forfeited = table.stops == FORFEITED
        if np.count_nonzero(forfeited):
            rewards[forfeited], objectives[forfeited] = self._forfeit, self._forfeit_objectives
            infos |= _entry("illegal_action", orders * forfeited, forfeited)
        if not is_scalar:
            infos |= _entry("objectives", objectives, stepped)
        if self.game.player_count == 1:
            infos |= _entry("is_success", table.won & ended, ended)
        return objectives.astype(np.float32) if self.vector_reward else rewards, infos

    def _restart_ended(self, infos: dict[str, Any], ended: Flags) -> dict[str, Any]:
        """Start the ended games anew, and move what was said of them under `final_info`."""
        rows = np.flatnonzero(ended)
        last = self._batch.observe(rows)
        if isinstance(last, dict):
            last = [{name: part[k] for name, part in last.items()} for k in range(len(rows))]
        final_observations = np.full(self.num_envs, None, object)
        final_observations[rows] = np.fromiter(last, object, len(rows))
        final = _entry("action_mask", np.zeros_like(self._batch.columns.masks), ended)
        kept: dict[str, Any] = {}
        for name, values in infos.items():
            if not name.startswith("_"):
                for part, present in ((final, ended), (kept, ~ended)):
                    own = values.copy()
                    own[~present] = 0
                    part |= _entry(name, own, infos[f"_{name}"] & present)
        self._advance(np.where(ended, RESTART, SKIP))
        finals = _entry("final_obs", final_observations, ended) | _entry("final_info", final, ended)
        return kept | finals

    def _masks(self) -> NDArray[np.int8]:
        return self._batch.columns.masks.copy()

    def _open_position_at(self, row: int) -> Position | None:
        is_open = self._ready_batch().columns.stops[row] == LEARNER_TO_MOVE
        return self.position_at(row) if is_open else None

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

    def _check_actions(self, actions: Any, is_open: Flags) -> Numbers:
        given, count = np.asarray(actions), self.game.traits.actions
        if given.shape != (self.num_envs,) or given.dtype.kind not in "iu":
            raise UsageError(
                f"step() takes {self.num_envs} whole numbers, one an env, "
                f"not {given.dtype} of shape {given.shape}"
            )
        orders = given.astype(np.int64)
        if orders.view(np.uint64).max() >= count:  # negative numbers are huge when unsigned
            row = int(orders.view(np.uint64).argmax())
            raise UsageError(
                f"an action of {self.game.name} is a whole number from 0 to {count - 1}, "
                f"not {given[row]} (env {row})"
            )
        if self.autoreset_mode is AutoresetMode.DISABLED and not is_open.all():
            raise UsageError(
                f"the episode of env {is_open.argmin()} is over; first call "
                "reset(options={'reset_mask': terminated | truncated})"
            )
        if self.on_illegal == "raise":
            masks = self._batch.columns.masks
            is_illegal = is_open & (masks[self._batch.all_rows, orders] == 0)
            if is_illegal.any():
                row = int(is_illegal.argmax())
                raise UsageError(f"env {row}: {illegal_action(self.game, orders[row], masks[row])}")
        return orders

    def _check_seeds(self, seed: Any) -> Sequence[int | None]:
        if not isinstance(seed, list | tuple | np.ndarray):
            first = check_seed(seed)
            return [None] * self.num_envs if first is None else range(first, first + self.num_envs)
        if len(seed) != self.num_envs:
            raise UsageError(f"give one seed, or {self.num_envs}, one an env; not {len(seed)}")
        return [check_seed(each) for each in seed]

    def _check_options(self, options: dict[str, Any]) -> Flags:
        """Which games to reset."""
        if options.get("position") is not None:
            raise UsageError(
                "a batch can't start from options['position']; use vectorization_mode='sync'"
            )
        chosen = np.asarray(options.get("reset_mask", np.ones(self.num_envs, np.bool_)))
        if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_:
            raise UsageError(f"options['reset_mask'] must be {self.num_envs} booleans, one an env")
        if not chosen.all():
            self._ready_batch()
        return chosen


def _entry(name: str, values: Any, present: Flags) -> dict[str, Any]:
    """One key of a vector env's info, beside the flags of the envs that have it."""
    return {name: values, f"_{name}": present.copy()} if present.any() else {}


def _check_autoreset_mode(mode: object) -> AutoresetMode:
    known = {name: each for each in AutoresetMode for name in (each.value, each.name.lower())}
    if isinstance(mode, AutoresetMode):
        return mode
    return known[check_choice("autoreset_mode", mode, known)]
