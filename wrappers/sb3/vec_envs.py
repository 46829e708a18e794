"""Stable-Baselines3's `VecEnv` over one compiled batch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

from ...envs import Game, UsageError
from ...envs.adapters.observations import map_parts
from ...envs.core.errors import check_seed
from ..vector import BatchedEnv, BatchedParallelEnv
from ..vector.members import BatchWithMembers


class _OverBatch(VecEnv):
    """Each game of `batch` is `seats` of SB3's envs, side by side."""

    batch: Any

    def __init__(self, batch: BatchWithMembers, seats: int, seed: int | None) -> None:
        self.batch, self._seats = batch, seats
        super().__init__(batch.num_envs * seats, *batch.seat_spaces)
        self.metadata["render_fps"] = batch.metadata["render_fps"]
        if seed is not None:
            self.seed(check_seed(seed))

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        if method_name == "action_masks":
            return list(self.action_masks()[self._indices(indices)])
        rows = [index // self._seats for index in self._indices(indices)]
        return self.batch.call_at(rows, method_name, *arguments, **keywords)  # type: ignore[no-any-return]

    def action_masks(self) -> Any:
        return self.batch.action_masks()

    def has_attr(self, attr_name: str) -> bool:
        return bool(self.batch.has_member(attr_name))

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        rows = [index // self._seats for index in self._indices(indices)]
        return [self.batch.member_at(row, attr_name) for row in rows]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Change a keyword of the env, or a setting of the game from its next episode on."""
        rows = [index // self._seats for index in self._indices(indices)]
        self.batch.set_at(dict.fromkeys(rows, value), attr_name)

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._indices(indices)]

    def get_images(self) -> Sequence[Any]:
        return self.batch.call("render")  # type: ignore[no-any-return]

    def close(self) -> None:
        self.batch.close()

    def _indices(self, indices: VecEnvIndices) -> list[int]:
        if indices is None:
            return list(range(self.num_envs))
        listed = [indices] if isinstance(indices, int | np.integer) else indices
        return [range(self.num_envs)[index] for index in listed]

    def _reset_batch(self) -> tuple[Any, dict[str, Any]]:
        if len(self._options) != self.num_envs:
            raise UsageError(f"set_options() takes one dict, or {self.num_envs}, one an env")
        options = self._options[:: self._seats]
        if any(own != options[index // self._seats] for index, own in enumerate(self._options)):
            raise UsageError("the seats of one game must have the same options")
        games = self.batch.num_envs
        seeds = [check_seed(each) for each in self._seeds[:games]]
        first: Any = self.batch.reset_rows(np.ones(games, np.bool_), seeds, options)
        self._reset_seeds()
        self._reset_options()
        return first  # type: ignore[no-any-return]


def _fixed_keywords(keywords: Mapping[str, Any]) -> dict[str, Any]:
    for name in keywords.keys() & {"vector_reward", "autoreset_mode"}:
        raise UsageError(f"Stable-Baselines3 leaves no choice of {name}; drop the keyword")
    return {**keywords, "autoreset_mode": AutoresetMode.SAME_STEP}


class BatchedVecEnv(_OverBatch):
    """A `VecEnv` of `num_envs` games, with the model in one seat, and `BatchedEnv`'s keywords."""

    batch: BatchedEnv

    def __init__(
        self, game: str | Game, num_envs: int = 1, *, seed: int | None = None, **keywords: Any
    ) -> None:
        super().__init__(BatchedEnv(game, num_envs, **_fixed_keywords(keywords)), 1, seed)

    def reset(self) -> Any:
        observations, columns = self._reset_batch()
        self.reset_infos = _spread(columns, [{} for _ in range(self.num_envs)])
        return observations

    def step_wait(self) -> tuple[Any, Any, Any, list[dict[str, Any]]]:
        observations, rewards, terminated, truncated, columns = self.batch.step(self._actions)
        dones = terminated | truncated
        cut_off = (truncated & ~terminated).tolist()
        infos = _spread(columns, [{} for _ in cut_off])
        for row in np.flatnonzero(dones).tolist():
            self.reset_infos[row] = infos[row]
            infos[row] = {"terminal_observation": columns["final_obs"][row]}
        for info, is_cut_off in zip(infos, cut_off, strict=True):
            info["TimeLimit.truncated"] = is_cut_off
        _spread(columns.get("final_info", {}), infos)
        return observations, rewards.astype(np.float32), dones, infos

    def set_opponent(self, opponent: Any) -> None:
        self.batch.set_opponent(opponent)


class SelfPlayVecEnv(_OverBatch):
    """One policy in every seat of `num_envs` games: SB3's env `game * players + seat`.

    Each seat is an env of its own, with its own rewards, so a move is credited with all that its
    seat goes on to gain. A seat that waits for its turn, or has left, has its action ignored and
    one action in its mask. In a turn-based game it also sees its observation inverted within the
    space's bounds, as in a negative. It takes the keywords of `BatchedParallelEnv`.
    """

    batch: BatchedParallelEnv

    def __init__(
        self, game: str | Game, num_envs: int = 1, *, seed: int | None = None, **keywords: Any
    ) -> None:
        batch = BatchedParallelEnv(game, num_envs, **_fixed_keywords(keywords))
        super().__init__(batch, batch.game.player_count, seed)
        space = self.observation_space
        self._bound_sums = map_parts(_sum_of_bounds, getattr(space, "spaces", space))

    def reset(self) -> Any:
        observations, columns = self._reset_batch()
        self.reset_infos = self._by_seat(columns)
        return self._shown(map_parts(self._flat, observations), columns["choosing"].ravel())

    def step_wait(self) -> tuple[Any, Any, Any, list[dict[str, Any]]]:
        actions = np.asarray(self._actions)
        if actions.shape != (self.num_envs,):
            raise UsageError(
                f"step() takes {self.num_envs} actions, one for each seat of each game"
            )
        outcome = self.batch.step(actions.reshape(-1, self._seats))
        observations, rewards, terminated, truncated, columns = outcome
        dones = (terminated | truncated).repeat(self._seats)
        infos = self._by_seat(columns)
        if dones.any():
            final = columns["final_info"]
            last_infos = self._by_seat(final)
            for index in np.flatnonzero(dones).tolist():
                row, seat = divmod(index, self._seats)
                self.reset_infos[index], infos[index] = infos[index], last_infos[index]
                last = map_parts(lambda part, seat=seat: part[seat], columns["final_obs"][row])
                is_on_turn = final["action_mask"][row, seat].any()
                infos[index]["terminal_observation"] = self._shown(last, is_on_turn)
                # A seat that had left has nothing to bootstrap from.
                has_left = final["playing"][row].any() and not final["playing"][row, seat]
                infos[index]["TimeLimit.truncated"] = not (terminated[row] or has_left)
        shown = self._shown(map_parts(self._flat, observations), columns["choosing"].ravel())
        return shown, rewards.ravel().astype(np.float32), dones, infos

    def action_masks(self) -> Any:
        masks = self._flat(self.batch.action_masks())
        masks[:, 0] |= ~masks.any(axis=1)
        return masks

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        if method_name == "reset":
            raise UsageError("a seat can't be reset without the others; call reset()")
        return super().env_method(method_name, *arguments, indices=indices, **keywords)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        if attr_name == "seat":
            return [index % self._seats for index in self._indices(indices)]
        if attr_name in ("observation_space", "action_space"):
            return [getattr(self, attr_name) for _ in self._indices(indices)]
        return super().get_attr(attr_name, indices)

    def has_attr(self, attr_name: str) -> bool:
        return attr_name == "seat" or super().has_attr(attr_name)

    def _shown(self, observations: Any, is_choosing: Any) -> Any:
        """A board alone seldom tells whose turn it is, and its value depends on that."""
        if self.batch.game.traits.simultaneous:
            return observations

        def show(part: Any, total: Any) -> Any:
            is_plain = np.reshape(is_choosing, (*np.shape(is_choosing), *[1] * total.ndim))
            return np.where(is_plain, part, total - part)

        return map_parts(show, observations, self._bound_sums)

    def _flat(self, values: Any) -> Any:
        return values.reshape(self.num_envs, *values.shape[2:])

    def _by_seat(self, columns: Mapping[str, Any]) -> list[dict[str, Any]]:
        flat = {
            name: values.repeat(self._seats) if values.ndim == 1 else self._flat(values)
            for name, values in columns.items()
            if "final_" not in name
        }
        return _spread(flat, [{"TimeLimit.truncated": False} for _ in range(self.num_envs)])


def _sum_of_bounds(space: Any) -> Any:
    """An observation's negative is this less the observation."""
    if isinstance(space, spaces.Discrete):
        return np.array(2 * space.start + space.n - 1, space.dtype)
    if isinstance(space, spaces.Box) and space.is_bounded():
        return space.low + space.high
    return np.asarray(getattr(space, "nvec", np.full(space.shape, 2)) - 1, space.dtype)


def _spread(columns: Mapping[str, Any], infos: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Write a vector env's info, which has an array a key, into one dict an env."""
    for name, values in columns.items():
        if not name.startswith(("_", "final_")):
            listed = values.tolist() if values.ndim == 1 else values
            for row in np.flatnonzero(columns[f"_{name}"]).tolist():
                infos[row][name] = listed[row]
    return infos
