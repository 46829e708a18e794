"""95% intervals of a mean over games. A deal's games share their luck, so it is one sample."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from statistics import NormalDist, fmean

import numpy as np

Z_95 = NormalDist().inv_cdf(0.975)

Deals = Sequence[Sequence[float]]
"""What an agent got in each game, deal by deal."""

_HALVINGS = 32
_ENOUGH_DEALS = 5


def bounded_interval(deals: Deals, low: float = 0, high: float = 1) -> tuple[float, float]:
    """The score interval for values from `low` to `high`: Wilson's, if there are no others.

    It holds each mean that the sample is within 1.96 standard errors of, with the variance taken
    from the likeliest distribution that has this mean.
    """
    if not deals:
        return low, high
    sample = Counter(tuple(sorted((each - low) / (high - low) for each in deal)) for deal in deals)
    mirrored = Counter(
        {tuple(1 - each for each in reversed(deal)): n for deal, n in sample.items()}
    )
    below, above = 1 - _upper_end(mirrored), _upper_end(sample)
    mean = math.fsum(map(math.fsum, deals)) / sum(map(len, deals))
    # Rounding must not leave a mean outside its own interval.
    below, above = (low + round(each, 8) * (high - low) for each in (below, above))
    return min(below, mean), max(above, mean)


def mean_interval(deals: Deals) -> tuple[float, float] | None:
    """Student's interval, reaching further on the side of a long tail. It takes two deals."""
    if len(deals) < 2:
        return None
    means, weights = np.array([(fmean(deal), len(deal)) for deal in deals]).T
    count, mean = len(deals), float(np.average(means, weights=weights))
    errors = (means - mean) * weights / weights.mean()
    deviation = math.sqrt((errors**2).sum() / (count - 1))
    if deviation == 0:
        return mean, mean
    t = _student_95(count - 1)
    # Johnson's correction for skew, to first order.
    shift = float(((errors / deviation) ** 3).mean()) * (2 * t**2 + 1) / (6 * math.sqrt(count))
    error = deviation / math.sqrt(count)
    return mean - (t - min(shift, 0)) * error, mean + (t + max(shift, 0)) * error


def _upper_end(deals: Counter[tuple[float, ...]]) -> float:
    """Each deal is sorted, with values from 0 to 1."""
    games = sum(len(deal) * count for deal, count in deals.items())
    sample = [(fmean(deal), len(deal) * count / games) for deal, count in sorted(deals.items())]
    mean, size = sum(value * share for value, share in sample), games / max(map(len, deals))
    # The best deal allowed for: the best one seen, or the usual one with one more win.
    usual = max(sorted(deals), key=deals.__getitem__)
    top = 1.0
    if size >= _ENOUGH_DEALS and len(usual) > 1:
        top = max(fmean((*usual[1:], 1)), *map(fmean, deals))
        size -= 1  # for the variance, which the mean alone no longer fixes

    def is_inside(other: float) -> bool:
        return other >= top or size * (other - mean) ** 2 <= Z_95**2 * _variance(other, sample, top)

    return _last_where(is_inside, mean, top)


def _variance(mean: float, sample: list[tuple[float, float]], top: float) -> float:
    """Of the likeliest distribution up to `top` with this mean, which is above the sample's."""
    # Each value's share is divided by 1 - tilt * (value - mean). What is left over goes to `top`.
    gaps = [(value - mean, share) for value, share in sample]
    tilt = _last_where(
        lambda tilt: sum(share * gap / (1 - tilt * gap) for gap, share in gaps) < 0,
        0,
        1 / (top - mean),
    )
    tilted = [(gap, share / (1 - tilt * gap)) for gap, share in gaps]
    rest = max(0, 1 - sum(share for _, share in tilted))
    return sum(share * gap**2 for gap, share in tilted) + rest * (top - mean) ** 2


def _last_where(holds: Callable[[float], bool], low: float, high: float) -> float:
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low


def _student_95(freedom: int) -> float:
    """The 97.5% point of Student's t: exact up to 2 degrees of freedom, then Fisher's series."""
    if freedom <= 2:
        return math.tan(0.475 * math.pi) if freedom == 1 else 0.95 / math.sqrt(2 * 0.975 * 0.025)
    z = Z_95
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return math.fsum(term / freedom**power for power, term in enumerate(terms))
