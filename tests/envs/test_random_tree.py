"""The random trees are those of the model that Bayesian search assumes."""

import itertools
import pickle

import gymnasium
import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, seed_test

from planzoo.arena import Match
from planzoo.envs import Position, UsageError, make_game
from planzoo.planners import make_agent


def test_the_root_and_every_step_are_independent_standard_normals():
    rows = []
    for seed in range(2000):
        game = make_game("random_tree", depth=2, tree_seed=seed)
        ways = [], [0], [1], [0, 0], [0, 1], [1, 0]
        root, left, right, *ends = (game.score(Position(game).after(way).state) for way in ways)
        rows.append([root, left - root, right - root, *np.subtract(ends, [left, left, right])])
    np.testing.assert_allclose(np.mean(rows, axis=0), 0, atol=0.08)
    np.testing.assert_allclose(np.cov(rows, rowvar=False), np.eye(6), atol=0.1)
    assert np.mean(np.abs(rows) > 1.96) == pytest.approx(0.05, abs=0.008)


def test_only_the_last_move_pays_and_the_observation_is_the_moves():
    game = make_game("random_tree:branching=4,depth=3,tree_seed=7")
    middle, rewards = Position(game).after([3]).step(1)
    assert not rewards.any()
    assert middle.observation.tolist() == [3, 1, -1]
    end, rewards = middle.step(0)
    assert end.is_over
    assert rewards[:, 0].tolist() == [game.score(end.state), -game.score(end.state)]


def test_each_episode_draws_a_tree_unless_one_is_named():
    def trees(**settings):
        env = pettingzoo.make("aec", "planzoo/random_tree-v0", **settings)
        return {env.reset(seed=seed) or env.position().key for seed in range(5)}

    assert (len(trees()), len(trees(tree_seed=3))) == (5, 1)


def test_a_record_names_the_tree_that_was_drawn():
    match = Match("random_tree", ["random", "random"], games=1)
    match.play()
    record = pickle.loads(pickle.dumps(match.first_record))
    game = make_game(record.game, **record.settings)
    assert game.score(Position(game).after(record.history).state) == record.returns[0]


@pytest.mark.filterwarnings("ignore:Observation numpy array is all zeros")
def test_the_envs():
    api_test(pettingzoo.make("aec", "planzoo/random_tree-v0"), num_cycles=30)
    seed_test(lambda: pettingzoo.make("aec", "planzoo/random_tree-v0"))
    env = gymnasium.make("planzoo/RandomTree-v0", seat=0)
    env.reset(seed=0)
    assert [env.step(1)[2] for _ in range(3)] == [False, False, True]


@pytest.mark.parametrize("setting", ["branching=1", "depth=0", "tree_seed=-1", "tree_seed=0.5"])
def test_bad_settings_are_named(setting):
    with pytest.raises(UsageError, match=setting.partition("=")[0]):
        make_game(f"random_tree:{setting}")


@pytest.mark.parametrize("seed", [None, 0, 1, 2, 3])
def test_a_seed_that_is_also_an_action_leaves_the_keys_apart(seed):
    game = make_game("random_tree", depth=4, tree_seed=seed)
    ways = [way for moves in range(5) for way in itertools.product(range(3), repeat=moves)]
    assert len({game.key(Position(game).after(way).state) for way in ways}) == len(ways)
    scores = np.reshape(
        [game.score(Position(game).after(way).state) for way in ways[-81:]], [3] * 4
    )
    value = scores.min(axis=3).max(axis=2).min(axis=1).max()
    for agent in ("alphabeta", "table"):
        assert make_agent(agent).plan(Position(game)).value == pytest.approx(value)
