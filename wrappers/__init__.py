"""Gymnasium envs against opponents, and wrappers. The `sb3` module, which needs torch, is apart."""

from .recording import RecordAECEpisodes, RecordEpisodes, RecordParallelEpisodes
from .single import SeatEnv
from .vector import BatchedEnv, BatchedParallelEnv
from .weights import ObjectiveWeights, VectorObjectiveWeights

__all__ = [
    "BatchedEnv",
    "BatchedParallelEnv",
    "ObjectiveWeights",
    "RecordAECEpisodes",
    "RecordEpisodes",
    "RecordParallelEpisodes",
    "SeatEnv",
    "VectorObjectiveWeights",
]
