"""Stable-Baselines3's side of the batched envs, and a network that suits their observations."""

from ...envs.core.extras import require

require("learn", __name__, "stable_baselines3")

from .extractor import GridExtractor  # noqa: E402
from .vec_envs import BatchedVecEnv, SelfPlayVecEnv  # noqa: E402

__all__ = ["BatchedVecEnv", "GridExtractor", "SelfPlayVecEnv"]
