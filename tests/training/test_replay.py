import numpy as np
import pytest

from planzoo.envs import Position, UsageError, make_game
from planzoo.training.playing.environments import GameEnvironment
from planzoo.training.playing.episodes import ENDED, PLAYING, TRUNCATED
from planzoo.training.playing.symmetries import Symmetries
from planzoo.training.selfplay.recipe import Recipe
from planzoo.training.selfplay.replay import MOVE, Experience, Replay


def experience(rows, first=0):
    """Each row is a dict of a move's fields. Its observation is its number."""
    moves, shape = np.zeros(len(rows), MOVE), (len(rows), np.size(rows[0].get("reward", 0)), 1)
    tables = {name: np.zeros(shape, np.float32) for name in ("reward", "value")}
    for index, fields in enumerate(rows):
        for name, value in fields.items():
            if name in tables:
                tables[name][index, :, 0] = value
            else:
                moves[index][name] = value
    numbers = np.arange(first, first + len(rows), dtype=np.float32)[:, None]
    masks = np.ones((len(rows), 2), np.int8)
    return Experience(moves, *tables.values(), masks, numbers * [1, 1], [numbers])


def remembered(rows, capacity=100):
    replay = Replay(experience(rows[:1]), games=1, rows=capacity, most_bytes=1e6)
    for number, row in enumerate(rows):
        replay.add(experience([row], number))
    return replay


def returns(rows, n_steps, discount):
    return remembered(rows).returns(np.arange(len(rows)), n_steps, discount).squeeze().tolist()


def test_a_moves_then_b_moves_and_wins():
    rows = [{"player": 0}, {"player": 1, "reward": 1}, {"player": 1, "status": ENDED, "value": 9}]
    assert returns(rows, 5, 0.9) == pytest.approx([-0.9, 1, 0])


def test_a_player_who_moves_twice_keeps_the_sign():
    rows = [{"player": 1}, {"player": 1, "reward": 1}, {"status": ENDED}]
    assert returns(rows, 5, 1) == [1, 1, 0]


def test_each_players_return_is_counted_from_the_movers_seat_on():
    rows = [
        {"player": 2, "reward": [1, 2, 3]},
        {"player": 0, "reward": [10, 20, 30]},
        {"player": 1, "reward": [0, 0, 0], "value": [100, 200, 300]},
    ]
    assert returns(rows, 5, 1) == [[231, 312, 123], [310, 120, 230], [100, 200, 300]]


def test_after_n_steps_the_searchs_value_stands_in():
    rows = [{"reward": 1, "value": 10 * number} for number in range(4)]
    assert returns(rows, 2, 0.5) == [1.5 + 5, 1.5 + 7.5, 1 + 15, 30]


def test_a_time_limit_is_no_end():
    rows = [{"reward": 1}, {"status": TRUNCATED, "value": 8}, {"reward": 100}, {}]
    assert returns(rows, 5, 0.5)[0] == 5
    window = remembered(rows).window(np.array([0]), 3)
    assert window.is_real.tolist() == [[True, True, False]]
    assert not window.is_over.any()


def test_a_random_move_is_not_held_against_the_moves_before():
    rows = [{}, {"is_random": True, "value": 0.7, "reward": -1}, {"status": ENDED}]
    assert returns(rows, 5, 1)[:2] == pytest.approx([0.7, 0.7])


def test_a_window_stays_over_past_the_end():
    window = remembered([{}, {"status": ENDED}, {}, {}]).window(np.array([0, 2]), 4)
    assert window.is_real.tolist() == [[1, 1, 0, 0], [1, 1, 0, 0]]
    assert window.is_over.tolist() == [[0, 1, 1, 1], [0, 0, 0, 0]]


def test_it_forgets_the_oldest_and_never_samples_an_end():
    replay = remembered([{"status": ENDED * (number == 25)} for number in range(30)], capacity=10)
    rows, _ = replay.sample((1, 500), 0, np.random.default_rng(0))
    assert set(replay.observations(rows[0], 1)[0].ravel()) == {20, 21, 22, 23, 24, 26, 27, 28}


def test_frames_stack_a_players_own_observations():
    replay = remembered([{}, {}, {"previous": 2}, {"previous": 2}, {"previous": 2}], capacity=4)
    assert replay.observations(np.array([3, 4]), 3)[0].tolist() == [[3, 1, 1], [4, 2, 2]]


def test_surprising_moves_are_replayed_more_and_weigh_less():
    replay = remembered([{"status": PLAYING}] * 3)
    replay.set_errors(np.arange(2), np.array([1.0, 9.0]))
    rows, weights = replay.sample((1, 4000), 1, np.random.default_rng(0))
    assert rows.mean() == pytest.approx(0.9, abs=0.02)
    assert weights[rows == 0].mean() / weights[rows == 1].mean() == pytest.approx(3, abs=0.1)


def test_priorities_stay_bounded_when_most_moves_are_never_replayed():
    replay = remembered([{}] * 300, capacity=4)
    assert replay.errors.max() == 1


def test_reanalysis_sweeps_everything_and_revises_the_targets():
    replay = remembered([{}] * 6)
    assert [replay.due_for_reanalysis(4).tolist() for _ in range(2)] == [[2, 3, 4, 5], [0, 1]]
    replay.revise(np.array([1]), np.array([[0.25, 0.75]]), np.array([[[3.0]]]))
    assert replay.policies(np.array([1])).tolist() == [[0.25, 0.75]]
    assert replay.returns(np.array([0]), 1, 1).item() == 3


def test_memory_is_bounded_in_bytes():
    assert Replay(experience([{}]), games=1, rows=10**9, most_bytes=1e4).capacity < 300
    with pytest.raises(UsageError, match="raise replay or replay_mb"):
        Replay(experience([{}] * 8), games=4, rows=8, most_bytes=1e6)


@pytest.mark.parametrize("spec", ["tictactoe", "go:board_size=4"])
def test_turned_moves_lead_to_the_turned_position(spec):
    game, turns = make_game(spec), np.arange(8)
    symmetries, moves = (
        Symmetries(game, Recipe().design(GameEnvironment(game))),
        np.tile([1, 6, 0], (8, 1)),
    )
    reached = Position(game).after(moves[0])
    (seen,) = symmetries.observations([np.array([reached.observation] * 8)], turns)
    masks = symmetries.by_action(np.array([reached.action_mask] * 8), turns)
    assert len({each.tobytes() for each in seen}) == 8
    for turned, observation, mask in zip(
        symmetries.actions(moves, turns), seen, masks, strict=True
    ):
        np.testing.assert_array_equal(Position(game).after(turned).observation, observation)
        np.testing.assert_array_equal(Position(game).after(turned).action_mask, mask)
