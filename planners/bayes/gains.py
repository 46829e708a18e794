"""Delta: what best play gains over random play, before anything is seen."""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from ...envs.core.errors import check_int
from ..buffers import Column
from .gaussians import Gaussian, density, share_below

# Further down only the depth's parity still matters, and further out Delta hardly grows.
_DEEPEST, _WIDEST = 63, 1024


def best_play_gain(depth: int, branching: int) -> Gaussian:
    """Delta in steps, for the player who moves first in a uniform tree."""
    depth, branching = check_int("depth", depth, 0), check_int("branching", branching, 2)
    mean, variance = gain(gain_table(), False, depth, branching)
    return Gaussian(float(mean), math.sqrt(variance))


def gain(table: Column, lengths_vary: bool, depth: int, branching: int) -> tuple[float, float]:
    """Delta's mean and variance."""
    row = depth if depth <= _DEEPEST else _DEEPEST - 1 + depth % 2
    kind, column = int(lengths_vary), min(branching, _WIDEST)
    return table[kind, row, column, 0], table[kind, row, column, 1]


@functools.cache
def gain_table() -> NDArray[np.float64]:
    """By (whether games vary in length, depth, branching, mean or variance)."""
    best_mean, best_variance = _best_of_standard_normals()
    exact = np.zeros((_DEEPEST + 2, _WIDEST + 1, 2))
    for depth in range(1, len(exact)):
        reply, spread = exact[depth - 1, :, 0], 1 + exact[depth - 1, :, 1]
        exact[depth, :, 0] = np.sqrt(spread) * best_mean - reply
        exact[depth, :, 1] = spread * best_variance
    # Having the last move is worth a whole step at any depth. Where games vary in length, a
    # rollout's parity would be mere noise, so each side is given it half of the time.
    blurred = exact.copy()
    blurred[1:-1] = (exact[:-2] + 2 * exact[1:-1] + exact[2:]) / 4
    return np.array([exact[:-1], blurred[:-1]])


def _best_of_standard_normals() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """By count, the mean and the variance of the greatest, integrated on a grid."""
    grid, spacing = np.linspace(-8, 8, 161, retstep=True)
    densities, shares = (np.array(list(map(each, grid))) for each in (density, share_below))
    counts = np.arange(_WIDEST + 1)[:, np.newaxis]
    masses = counts * densities * shares ** (counts - 1) * spacing
    mean = (masses * grid).sum(axis=1)
    return mean, (masses * grid**2).sum(axis=1) - mean**2
