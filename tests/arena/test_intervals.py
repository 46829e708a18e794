"""The intervals hold the truth about 95 times in 100, in simulated matches."""

import numpy as np
import pytest

from planzoo.arena import Tally, play_match
from planzoo.arena.matches.intervals import _student_95, bounded_interval, mean_interval
from planzoo.arena.matches.ratings import dispersion, fit_ratings

TRIALS = 500


@pytest.fixture
def random():
    return np.random.default_rng(2024)


def points(random, wins, draws, shape):
    luck = random.random(shape)
    return (luck < wins) * 0.5 + (luck < np.add(wins, draws)) * 0.5


@pytest.mark.parametrize(
    "wins, draws, sway",
    [
        ((0.6, 0.6), (0, 0), 0),
        ((0.85, 0.3), (0, 0), 0),
        ((0.58, 0.29), (0.13, 0.13), 0),
        ((0.15, 0.1), (0.8, 0.75), 0),
        ((0.45, 0.4), (0.1, 0.1), 0.35),
    ],
    ids=["no draws", "first seat wins", "some draws", "drawish", "openings decide"],
)
def test_the_interval_of_a_score(random, wins, draws, sway):
    shift = random.choice([-sway, sway], (TRIALS, 50, 1)) * [1, -1]
    matches = points(random, wins + shift, draws, (TRIALS, 50, 2)).tolist()
    low, high = np.transpose([bounded_interval(each) for each in matches])
    truth = np.mean(wins) + np.mean(draws) / 2
    assert 0.93 < np.mean((low <= truth) & (truth <= high)) < 0.98


@pytest.mark.parametrize("shape", ["normal", "skewed", "two heaps"])
def test_the_interval_of_a_mean_return(random, shape):
    size = (TRIALS, 40, 1)
    errors = {
        "normal": random.normal(size=size),
        "skewed": random.exponential(size=size) - 1,
        "two heaps": (random.random(size) < 0.8) - 0.8 + random.normal(0, 0.1, size),
    }[shape]
    low, high = np.transpose([mean_interval(each) for each in errors.tolist()])
    assert 0.93 < np.mean((low <= 0) & (high >= 0)) < 0.98


@pytest.mark.parametrize("draws", [0, 0.7])
def test_the_intervals_of_a_tournaments_ratings(random, draws):
    truth, hits = np.array([-40, -10, 10, 40]), []
    odds = 1 / (1 + 10 ** ((truth - truth[:, None]) / 400))
    for _ in range(300):
        games = points(random, (odds - draws / 2)[..., None, None], draws, (4, 4, 40, 2))
        games = np.where(np.tri(4)[..., None, None], 1 - games.swapaxes(0, 1), games)
        spreads = [[dispersion(pair) for pair in row] for row in games.tolist()]
        ratings = fit_ratings(games.sum(axis=(2, 3)), spreads)
        hits += [each.low < true < each.high for each, true in zip(ratings, truth, strict=True)]
    assert 0.93 < np.mean(hits) < 0.98


def test_students_points_are_scipys():
    stats = pytest.importorskip("scipy.stats")
    for freedom in (1, 2, 3, 5, 30, 1000):
        assert _student_95(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=0.002)


def test_draws_and_pairs_narrow_the_interval():
    drawn = Tally(wins=1, draws=98, losses=1, mean_return=0, seconds_per_move=0)
    assert np.ptp(drawn.interval) < 0.05  # 0.19 for as many wins and losses
    first_seat_wins = bounded_interval([(1, 0)] * 50)
    assert np.ptp(first_seat_wins) < 0.08


def test_a_return_that_is_the_result_has_the_scores_interval():
    tally = play_match("tictactoe", ["random", "random"], games=21).tally(0)
    assert tally.return_interval == pytest.approx([2 * each - 1 for each in tally.interval])
    assert tally.interval[0] < tally.score < tally.interval[1]
