"""Stable-Baselines3's side of the batched envs, and a network that suits their observations."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from ..envs import Game, UsageError
from ..envs.core.errors import check_int, check_seed
from ..planners.networks.runtime import require_learn_extra
from .vector import BatchedEnv

require_learn_extra(__name__, "stable_baselines3")

import torch  # noqa: E402
from stable_baselines3.common.preprocessing import is_image_space  # noqa: E402
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor  # noqa: E402
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices  # noqa: E402
from torch import nn  # noqa: E402

_MOST_CELLS = 9 * 9


class BatchedVecEnv(VecEnv):
    """A `VecEnv` over one compiled batch. It takes a game's spec and the keywords of its env."""

    def __init__(
        self, game: str | Game, num_envs: int = 1, *, seed: int | None = None, **settings: Any
    ) -> None:
        for name in settings.keys() & {"vector_reward", "autoreset_mode"}:
            raise UsageError(f"Stable-Baselines3 leaves no choice of {name}; drop the keyword")
        self.batch = BatchedEnv(game, num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **settings)
        batch = self.batch
        super().__init__(batch.num_envs, batch.single_observation_space, batch.single_action_space)
        self.metadata["render_fps"] = batch.metadata["render_fps"]
        if seed is not None:
            self.seed(check_seed(seed))

    def reset(self) -> Any:
        options = {name: value for each in self._options for name, value in each.items()}
        observations, infos = self.batch.reset(seed=self._seeds, options=options)
        self._reset_seeds()
        self._reset_options()
        self.reset_infos = [{"action_mask": mask} for mask in infos["action_mask"]]
        return observations

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, Any, Any, list[dict[str, Any]]]:
        observations, rewards, terminated, truncated, columns = self.batch.step(self._actions)
        dones = terminated | truncated
        infos = [{"TimeLimit.truncated": each} for each in truncated.tolist()]
        _spread(columns, infos)
        for row in np.flatnonzero(dones).tolist():
            self.reset_infos[row] = {"action_mask": infos[row]["action_mask"]}
            infos[row]["terminal_observation"] = columns["final_obs"][row]
        _spread(columns.get("final_info", {}), infos)
        return observations, rewards.astype(np.float32), dones, infos

    def action_masks(self) -> Any:
        return self.batch.action_masks()

    def set_opponent(self, opponent: Any) -> None:
        self.batch.set_opponent(opponent)

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        return self.batch.call_at(self._get_indices(indices), method_name, *arguments, **keywords)

    def has_attr(self, attr_name: str) -> bool:
        return attr_name in ("position", "seat") or hasattr(self.batch, attr_name)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        value = getattr(self.batch, attr_name, None)
        if callable(value):
            return [value for _ in self._get_indices(indices)]
        return self.env_method(attr_name, indices=indices)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise UsageError(
            f"a batch's {attr_name} can't be set; make another batch, or call set_opponent()"
        )

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Any]:
        return self.env_method("render")

    def close(self) -> None:
        self.batch.close()


def _spread(columns: dict[str, Any], infos: list[dict[str, Any]]) -> None:
    """Write a vector env's info, which has an array a key, into one dict an env."""
    for name, values in columns.items():
        if not name.startswith(("_", "final_")):
            listed = values.tolist() if values.ndim == 1 else values
            for row in np.flatnonzero(columns[f"_{name}"]).tolist():
                infos[row][name] = listed[row]


class GridExtractor(BaseFeaturesExtractor):
    """A CNN for boards and tile grids, which are too small for SB3's own, down to 1x1.

    It takes a (rows, columns, planes) Box, or a Dict of such grids and anything flat. Each entry
    of `channels` is a 3x3 convolution, which halves the grid while that is larger than 9x9.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        features_dim: int = 128,
        channels: Sequence[int] = (32, 32),
    ) -> None:
        super().__init__(observation_space, check_int("features_dim", features_dim, 1))
        widths = [check_int("channels", each, 1) for each in channels]
        is_dict = isinstance(observation_space, spaces.Dict)
        parts: dict[str, Any] = observation_space.spaces if is_dict else {"": observation_space}  # type: ignore[attr-defined]
        self._names = list(parts) if is_dict else None
        branches = [_branch(part, widths) for part in parts.values()]
        self.branches = nn.ModuleList(branch for branch, _ in branches)
        inputs = sum(size for _, size in branches)
        self.head = nn.Sequential(nn.Linear(inputs, features_dim), nn.ReLU())

    def forward(self, observations: Any) -> Any:
        names = self._names
        parts = [observations] if names is None else [observations[name] for name in names]
        features = [branch(part) for branch, part in zip(self.branches, parts, strict=True)]
        return self.head(torch.cat(features, dim=1))


class _PlanesFirst(nn.Module):
    def forward(self, grids: torch.Tensor) -> torch.Tensor:
        return grids.permute(0, 3, 1, 2)


def _branch(space: spaces.Space[Any], widths: list[int]) -> tuple[nn.Module, int]:
    """The layers for one part of an observation, and how many features they give."""
    if space.shape is None or len(space.shape) != 3:
        return nn.Flatten(), spaces.flatdim(space)
    layers: list[nn.Module] = []
    if is_image_space(space):  # SB3 has put its channels first
        planes, rows, columns = space.shape
    else:
        rows, columns, planes = space.shape
        layers.append(_PlanesFirst())
    for width in widths:
        stride = 2 if rows * columns > _MOST_CELLS else 1
        layers += [nn.Conv2d(planes, width, 3, stride, padding=1), nn.ReLU()]
        rows, columns, planes = math.ceil(rows / stride), math.ceil(columns / stride), width
    return nn.Sequential(*layers, nn.Flatten()), rows * columns * planes
