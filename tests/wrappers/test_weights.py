import copy
import pickle

import gymnasium
import numpy as np
import pytest
from seat_games import (
    SHORT_PLATFORMER,
    Picks,
    PythonPurses,
    assert_same,
    legal_actions,
    play_episode,
)

from planzoo.envs import UsageError, position_of
from planzoo.planners import MCTS
from planzoo.wrappers import BatchedEnv, ObjectiveWeights, SeatEnv, VectorObjectiveWeights


@pytest.mark.parametrize("env_id", ["planzoo/Platformer-v0", "planzoo/MOPlatformer-v0"])
def test_it_pays_what_the_games_own_setting_would(env_id):
    wrapped = ObjectiveWeights(gymnasium.make(env_id, **SHORT_PLATFORMER), "progress")
    native = gymnasium.make("planzoo/Platformer-v0", weights="progress", **SHORT_PLATFORMER)
    copies = (copy.deepcopy(wrapped), pickle.loads(pickle.dumps(wrapped)), wrapped.spec.make())
    expected = play_episode(native, np.random.default_rng(0), seed=0)
    for env in (wrapped, *copies):
        assert_same(play_episode(env, np.random.default_rng(0), seed=0), expected)


def test_planners_follow_the_outermost_weights():
    inner = ObjectiveWeights(SeatEnv(PythonPurses(), seat=0), {"gifts": 9})
    env = gymnasium.wrappers.TimeLimit(ObjectiveWeights(inner, {"spent": 2}), 50)
    env.reset(seed=0)
    assert position_of(env).weights.tolist() == [2, 0]
    assert MCTS(simulations=30, seed=0).plan(env).value == pytest.approx(14)
    env.get_wrapper_attr("set_weights")([-1, 0])
    assert MCTS(simulations=30, seed=0).plan(env).value == pytest.approx(-7)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_vector_wrapper_equals_wrapped_single_envs_illegal_moves_included(mode):
    game, weights = PythonPurses(), {"spent": 3, "gifts": -2}
    batch = VectorObjectiveWeights(BatchedEnv(game, 4, autoreset_mode=mode), weights)
    singles = gymnasium.vector.SyncVectorEnv(
        [lambda: ObjectiveWeights(SeatEnv(game), weights)] * 4, autoreset_mode=mode
    )
    assert_same(batch.reset(seed=0), singles.reset(seed=0))
    for envs in (batch, singles):
        planner = Picks()
        planner.bind(envs).predict(None)
        assert [each.weights.tolist() for each in planner.asked] == [[3, -2]] * 4
    random, worst = np.random.default_rng(0), 0
    for _ in range(40):
        actions = legal_actions(np.ones((4, 3)), random)
        result = batch.step(actions)
        assert_same(result, singles.step(actions))
        worst = min(worst, result[1].min())
    assert worst == -80


def test_mistakes_are_named():
    with pytest.raises(UsageError, match="several objectives"):
        ObjectiveWeights(gymnasium.make("planzoo/Go-v0"), [1])
    with pytest.raises(UsageError, match="several objectives"):
        VectorObjectiveWeights(gymnasium.make_vec("CartPole-v1", 2, "sync"), [1])
    env = ObjectiveWeights(SeatEnv(PythonPurses()), {"gifts": 1})
    with pytest.raises(UsageError, match="did you mean 'gifts'"):
        env.set_weights({"gift": 2})
    assert env.weights == {"spent": 0, "gifts": 1}


class Repeats(gymnasium.Wrapper):
    """Passes on only the last of its steps' infos."""

    def step(self, action):
        total = 0.0
        for _ in range(3):
            observation, reward, terminated, truncated, info = self.env.step(action)
            total += reward
            if terminated or truncated:
                break
        return observation, total, terminated, truncated, info


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_every_step_below_is_paid_in_any_order_of_wrappers(mode):
    def make(**settings):
        return gymnasium.make("planzoo/Platformer-v0", **SHORT_PLATFORMER, **settings)

    def vector(make_one):
        return gymnasium.vector.SyncVectorEnv([make_one] * 2, autoreset_mode=mode)

    listed = gymnasium.wrappers.vector.DictInfoToList(vector(lambda: Repeats(make())))
    rewards = []
    for envs in (
        vector(lambda: Repeats(make(weights="progress"))),
        vector(lambda: Repeats(ObjectiveWeights(make(), "progress"))),
        vector(lambda: ObjectiveWeights(Repeats(ObjectiveWeights(make(), "default")), "progress")),
        VectorObjectiveWeights(listed, "progress"),
    ):
        envs.reset(seed=0)
        rewards.append(np.array([envs.step(np.array([6, 7]))[1] for _ in range(30)]))
        assert_same(rewards[-1], rewards[0])
    assert rewards[0].max() > 0
