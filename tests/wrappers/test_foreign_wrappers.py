"""A planner behind Gymnasium's and MO-Gymnasium's wrappers answers for the env as it is wrapped."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from mo_gymnasium.wrappers import LinearReward

from planzoo.envs import Position, UsageError, make_game
from planzoo.planners import MCTS, AlphaBeta
from planzoo.wrappers import ObjectiveWeights

BACKWARDS = -np.eye(15)[0]


def about_to_win(wrap):
    env = wrap(gymnasium.make("planzoo/TicTacToe-v0", seat=0))
    env.reset(seed=0, options={"position": Position(make_game("tictactoe")).after([0, 3, 1, 4])})
    return env


class FewerActions(gymnasium.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.action_space = spaces.Discrete(5)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: wrappers.TransformAction(env, lambda action: 8 - action, env.action_space),
        lambda env: wrappers.TimeLimit(FewerActions(env), 10),
    ],
)
def test_changed_actions_are_refused(wrap):
    env = about_to_win(wrap)
    with pytest.raises(UsageError, match="changes the actions"):
        AlphaBeta().plan(env)
    assert AlphaBeta().act(env.unwrapped) == 2


def earned_by_planning(env):
    env.reset(seed=0)
    agent = MCTS(simulations=50, seed=0)
    return sum(env.step(agent.act(env))[1] for _ in range(10))


def test_a_linear_reward_is_planned_for():
    env = LinearReward(gymnasium.make("planzoo/MOPlatformer-v0", level="meadow"), BACKWARDS)
    assert earned_by_planning(env) > 0


def test_the_outermost_weights_count():
    inner = LinearReward(gymnasium.make("planzoo/MOPlatformer-v0", level="meadow"), BACKWARDS)
    assert earned_by_planning(ObjectiveWeights(inner, {"distance": 1})) > 0
