"""Gymnasium `VectorEnv`s whose games are all stepped in one compiled call."""

from .all_seats import BatchedParallelEnv
from .one_seat import BatchedEnv

__all__ = ["BatchedEnv", "BatchedParallelEnv"]
