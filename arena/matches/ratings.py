"""Elo ratings, fitted to all games at once with the Bradley-Terry model."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...envs import UsageError
from .intervals import Z_95, Deals

_ELO_PER_LOGIT = 400 / math.log(10)
_MOST_STEPS = 200
_PRIOR_DEALS = 2


class Rating(NamedTuple):
    """An Elo rating, and the ends of its 95% interval."""

    elo: float
    low: float
    high: float


def elo_ratings(points: ArrayLike) -> list[Rating]:
    """Ratings that average 0, with 95% intervals. `points[i][j]` is what i scored against j.

    Every agent is also credited one drawn game, shared among its opponents, which keeps the
    rating of an unbeaten agent finite. Points alone don't show draws, so the intervals are those
    of games that were all won or lost; a tournament's own ratings allow for draws.
    """
    return fit_ratings(points, 1.0)


def dispersion(deals: Deals) -> float:
    """The variance of a pair's points, as a share of that of independent wins and losses."""
    games = sum(map(len, deals))
    if len(deals) < 2:
        return 1.0
    points = math.fsum(map(math.fsum, deals))
    squares = math.fsum((math.fsum(deal) - len(deal) * points / games) ** 2 for deal in deals)
    share = (points + 0.5) / (games + 1)
    binomial = share * (1 - share) * games / len(deals)
    # A few deals of independent games are added, so that a short run of draws proves little.
    return (squares / binomial + _PRIOR_DEALS) / (len(deals) - 1 + _PRIOR_DEALS)


def fit_ratings(points: ArrayLike, dispersions: ArrayLike) -> list[Rating]:
    """`elo_ratings`, given each pair's `dispersion`."""
    won = np.array(points, np.float64)
    count = len(won) if won.ndim else 0
    if count < 2 or won.shape != (count, count) or not np.all(np.isfinite(won) & (won >= 0)):
        raise UsageError("points must be a square table, at least 2x2, of numbers from 0 up")
    won += 0.5 / (count - 1)
    np.fill_diagonal(won, 0)
    games = won + won.T
    strengths = np.zeros(count)
    for _ in range(_MOST_STEPS):
        expected = (1 + np.tanh((strengths[:, None] - strengths) / 2)) / 2
        weights = games * expected * expected.T
        information = np.diag(weights.sum(axis=1)) - weights
        # Only differences matter. Adding and removing this term inverts on the plane of mean 0.
        covariance = np.linalg.inv(information + 1 / count) - 1 / count
        step = covariance @ (won - games * expected).sum(axis=1)
        longest = np.abs(step).max()
        strengths += step / max(1, longest)  # Newton's method, reined in while far away
        if longest < 1e-10:
            break
    noise = weights * np.asarray(dispersions)
    covariance = covariance @ (np.diag(noise.sum(axis=1)) - noise) @ covariance  # the sandwich
    reaches = Z_95 * _ELO_PER_LOGIT * np.sqrt(np.diag(covariance))
    pairs = zip((_ELO_PER_LOGIT * strengths).tolist(), reaches.tolist(), strict=True)
    return [Rating(elo, elo - reach, elo + reach) for elo, reach in pairs]
