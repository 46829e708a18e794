"""The Gaussian arithmetic of Bayesian search."""

import math
from statistics import NormalDist
from typing import NamedTuple, TypeAlias

import numpy as np

from ...envs.core.randomness import Rng, random_below

Evidence: TypeAlias = tuple[float, float]
"""A Gaussian factor as its precision, and its precision times its mean. Factors add."""
Line: TypeAlias = tuple[float, float, float]
"""A value, given a score: it is N(offset + slope * score, variance)."""

EXACT = 1e30
"""The precision of a score that was seen. A finite one needs no special cases."""

_QUANTILE_COUNT = 1024
_QUANTILES = np.array(
    [NormalDist().inv_cdf((index + 0.5) / _QUANTILE_COUNT) for index in range(_QUANTILE_COUNT)]
)
# So many deviations apart, the lesser of two values adds under 1e-7 of one to their maximum.
_FAR_APART = 5.0
_FAR_TAIL = -30.0
_KNOTS_PER_DEVIATION = 128
_KNOTS = np.arange(2 * _FAR_APART * _KNOTS_PER_DEVIATION + 1) / _KNOTS_PER_DEVIATION - _FAR_APART
_AT_KNOTS = np.array([(NormalDist().cdf(knot), NormalDist().pdf(knot)) for knot in _KNOTS])


class Gaussian(NamedTuple):
    mean: float
    deviation: float


def density(deviate: float) -> float:
    return math.exp(-deviate * deviate / 2) / math.sqrt(math.tau)


def share_below(deviate: float) -> float:
    return math.erfc(-deviate / math.sqrt(2)) / 2


def _share_and_density(deviate: float) -> tuple[float, float]:
    """Within `_FAR_APART`, to 1e-10, by Taylor's series from the nearest knot of a table.

    `erfc` and `exp` would take a quarter of a search's time.
    """
    index = int((deviate + _FAR_APART) * _KNOTS_PER_DEVIATION + 0.5)
    knot = index / _KNOTS_PER_DEVIATION - _FAR_APART
    step, bend, height = deviate - knot, knot * knot - 1, _AT_KNOTS[index, 1]
    share = _AT_KNOTS[index, 0] + height * step * (1 - step * (knot / 2 - step * bend * (1 / 6)))
    change = step * (knot - step * (bend / 2 - step * knot * (bend - 2) * (1 / 6)))
    return share, height * (1 - change)


def draw(rng: Rng, mean: float, variance: float) -> float:
    """A sample, from a table: it only steers the search, and the search takes many."""
    return mean + math.sqrt(variance) * float(_QUANTILES[random_below(rng, _QUANTILE_COUNT)])


def one_step_away(precision: float, shift: float) -> Evidence:
    """What evidence on a node's score says of its parent's or its child's."""
    kept = 1 / (1 + precision)
    return precision * kept, shift * kept


def evidence_of_score(score: float, steps: float) -> Evidence:
    """What the score so many steps further on says of this one."""
    precision = 1 / steps if steps > 0 else EXACT
    return precision, precision * score


def evidence_of_sign(sign: float, steps: float, mean: float, variance: float) -> Evidence:
    """The same for its sign alone, by expectation propagation.

    It is the factor that gives N(mean, variance) the mean and the variance of the true posterior.
    """
    spread = math.sqrt(variance + steps)
    lead = max(sign * mean / spread, _FAR_TAIL)
    pull = density(lead) / share_below(lead)
    narrowing = pull * (pull + lead)
    left = variance * (1 - narrowing) + steps
    return narrowing / left, (narrowing * mean + sign * pull * spread) / left


def greater(first: Line, second: Line, score_variance: float) -> Line:
    """The maximum of two values that only a score of mean 0 ties together.

    It has the true mean, variance, and covariance with the score (Clark, 1961).
    """
    first_mean, first_slope, first_variance = first
    second_mean, second_slope, second_variance = second
    gap, tilt = first_mean - second_mean, first_slope - second_slope
    spread = math.sqrt(first_variance + second_variance + tilt * tilt * score_variance)
    if not abs(gap) < _FAR_APART * spread:  # or NaN, which must not index the table
        return first if gap >= 0 else second
    share, height = _share_and_density(gap / spread)
    rise = share * gap + spread * height
    variance = (
        share * first_variance
        + (1 - share) * second_variance
        + share * (1 - share) * tilt * tilt * score_variance
        + rise * (gap - rise)
    )
    return second_mean + rise, second_slope + share * tilt, max(variance, 0.0)
