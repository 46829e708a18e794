"""Behind other people's wrappers a planner answers for the env as it is wrapped, or refuses."""

from functools import partial

import gymnasium
import numpy as np
import pettingzoo
import pytest
import supersuit
from gymnasium import spaces, wrappers
from gymnasium.wrappers import vector
from mo_gymnasium.wrappers import LinearReward, MONormalizeReward, MORecordEpisodeStatistics
from pettingzoo.utils import conversions
from pettingzoo.utils import wrappers as zoo
from seat_games import SHORT_PLATFORMER, Picks
from stable_baselines3.common import atari_wrappers, vec_env
from stable_baselines3.common.monitor import Monitor

from planzoo.envs import Position, UsageError, make_game
from planzoo.planners import MCTS, AlphaBeta, RandomAgent
from planzoo.wrappers import ObjectiveWeights, VectorObjectiveWeights
from planzoo.wrappers.sb3 import BatchedVecEnv

BACKWARDS = -np.eye(15)[0]
TWO_IN_A_ROW = {"position": Position(make_game("tictactoe")).after([0, 3, 1, 4])}


def about_to_win(wrap):
    env = wrap(gymnasium.make("planzoo/TicTacToe-v0", seat=0))
    env.reset(seed=0, options=TWO_IN_A_ROW)
    return env


class Logs(gymnasium.Wrapper):
    lines = ()

    def step(self, action):
        result = super().step(int(action))
        Logs.lines += (action,)
        if result[2]:
            result[4]["length"] = len(self.lines)
        return result


class ShiftsObservations(gymnasium.Wrapper):
    def step(self, action):
        observation, *rest = self.env.step(action)
        return observation + 1, *rest


class Scales(gymnasium.Wrapper):
    factor = 0.1

    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        reward *= self.factor
        return observation, float(reward), terminated, truncated or "late" in info, info


class Misere(Scales):
    factor = -1


class FewerActions(gymnasium.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.action_space = spaces.Discrete(5)


class RareBonus(gymnasium.Wrapper):
    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        if observation.sum() == 9:
            reward += 5
        return observation, reward, terminated, truncated, info


class EndsEarly(Logs):
    def step(self, action):
        observation, reward, terminated, *rest = super().step(action)
        return observation, reward, terminated or action == 4, *rest


class Mirrors(gymnasium.Wrapper):
    def step(self, action):
        return self.env.step(8 - action)


class InheritsMirroring(Mirrors):
    def step(self, action):
        return super().step(action)


class MovesAgain(gymnasium.Wrapper):
    def step(self, action):
        result = self.env.step(action)
        self.wait()
        return result

    def wait(self):
        self.env.step(0)


class LooksAtTheGame(gymnasium.RewardWrapper):
    def reward(self, reward):
        return reward * len(self.unwrapped.episode.history)


@pytest.mark.parametrize(
    "wrap",
    [
        *(Logs, ShiftsObservations, Scales, Monitor, wrappers.Autoreset, wrappers.NormalizeReward),
        *(wrappers.RecordEpisodeStatistics, wrappers.FlattenObservation, wrappers.OrderEnforcing),
        *(wrappers.NormalizeObservation, wrappers.PassiveEnvChecker),
        partial(wrappers.FrameStackObservation, stack_size=2),
        partial(wrappers.TimeLimit, max_episode_steps=9),
        partial(wrappers.TransformReward, func=lambda reward: 10 * reward),
        partial(wrappers.ClipReward, min_reward=-1, max_reward=1),  # which is all that it pays
        partial(supersuit.frame_stack_v1, stack_size=2),
    ],
)
def test_wrappers_that_keep_best_play_are_planned_through_and_never_run(wrap):
    assert AlphaBeta().act(about_to_win(wrap)) == 2
    assert Logs.lines == ()


@pytest.mark.parametrize(
    "wrap",
    [
        *(Misere, FewerActions, RareBonus, EndsEarly, Mirrors, InheritsMirroring, MovesAgain),
        *(LooksAtTheGame, atari_wrappers.MaxAndSkipEnv, wrappers.MaxAndSkipObservation),
        partial(wrappers.StickyAction, repeat_action_probability=0.2),
        partial(wrappers.TransformAction, func=lambda action: 8 - action, action_space=None),
        partial(wrappers.TransformReward, func=lambda reward: reward + 1),
        partial(wrappers.ClipReward, min_reward=0, max_reward=1),
        partial(supersuit.sticky_actions_v0, repeat_action_probability=0.2),
    ],
)
def test_all_others_are_refused_by_name(wrap):
    env = about_to_win(lambda env: wrappers.TimeLimit(wrap(env), 10))
    with pytest.raises(UsageError, match=type(env.env).__name__):
        AlphaBeta().plan(env)
    env.env.keeps_best_play = True
    assert AlphaBeta().act(env) == 2


def test_sticky_actions_as_a_keyword_are_refused_too():
    env = gymnasium.make("planzoo/CoinRace-v0", sticky_actions=0.25)
    envs = gymnasium.make_vec("planzoo/CoinRace-v0", 2, sticky_actions=0.25)
    env.reset(), envs.reset()
    for plan in (lambda: Picks().act(env), lambda: Picks().bind(envs).predict(None)):
        with pytest.raises(UsageError, match="sticky_actions"):
            plan()


def test_an_agent_that_does_not_look_ahead_minds_only_what_actions_mean():
    for wrap in (
        RareBonus,
        MovesAgain,
        partial(wrappers.StickyAction, repeat_action_probability=0.2),
    ):
        assert RandomAgent().act(about_to_win(wrap)) in (2, 5, 6, 7, 8)
    with pytest.raises(UsageError, match="Mirrors"):
        RandomAgent().act(about_to_win(Mirrors))


def earned_by_planning(env):
    env.reset(seed=0)
    agent = MCTS(simulations=50, seed=0)
    return sum(env.step(agent.act(env))[1] for _ in range(10))


def meadow():
    return gymnasium.make("planzoo/MOPlatformer-v0", level="meadow")


def test_a_linear_reward_is_planned_for():
    halved = wrappers.TransformReward(MORecordEpisodeStatistics(meadow()), lambda gain: gain / 2)
    assert earned_by_planning(LinearReward(halved, BACKWARDS)) > 0
    with pytest.raises(UsageError, match="MONormalizeReward"):
        earned_by_planning(LinearReward(MONormalizeReward(meadow(), idx=0), BACKWARDS))


def test_the_outermost_weights_count_whatever_is_paid_below_them():
    inner = Misere(LinearReward(meadow(), BACKWARDS))
    assert earned_by_planning(ObjectiveWeights(inner, {"distance": 1})) > 0


def single(wrap):
    return lambda: wrap(gymnasium.make("planzoo.envs:planzoo/TicTacToe-v0"))


def batch():
    return gymnasium.make_vec("planzoo/TicTacToe-v0", 2)


class NegatesAll(vec_env.VecEnvWrapper):
    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        observations, rewards, dones, infos = self.venv.step_wait()
        rewards[dones] *= -1
        return observations, rewards, dones, infos


VECTORS = {
    "sync": lambda wrap: gymnasium.vector.SyncVectorEnv([single(wrap)] * 2),
    "async": lambda wrap: gymnasium.vector.AsyncVectorEnv([single(wrap)], context="fork"),
    "dummy": lambda wrap: vec_env.VecMonitor(vec_env.DummyVecEnv([single(wrap)] * 2)),
    "subprocess": lambda wrap: vec_env.SubprocVecEnv([single(wrap)], "fork"),
}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("kind", VECTORS)
def test_a_bound_planner_sees_the_wrappers_of_each_env_in_a_vector(kind):
    AlphaBeta().act(about_to_win(Scales))  # compiled before any fork
    for wrap in (Scales, Misere):
        envs = VECTORS[kind](lambda env, wrap=wrap: wrappers.TimeLimit(wrap(env), 9))
        try:
            envs.reset()
            if wrap is Scales:
                assert Picks().bind(envs).predict(None)[0].shape == (envs.num_envs,)
            else:
                with pytest.raises(UsageError, match="Misere"):
                    Picks().bind(envs).predict(None)
                envs.reset()  # the workers live on
        finally:
            envs.close()


@pytest.mark.parametrize(
    ("make", "refused"),
    [
        (lambda: vector.NormalizeReward(vector.RecordEpisodeStatistics(batch())), None),
        (lambda: vector.DictInfoToList(vector.FlattenObservation(batch())), None),
        (lambda: vector.TransformReward(batch(), lambda rewards: rewards / 3), None),
        (
            lambda: vec_env.VecFrameStack(vec_env.VecNormalize(BatchedVecEnv("tictactoe", 2)), 2),
            None,
        ),
        (lambda: vector.TransformReward(batch(), lambda rewards: -rewards), "TransformReward"),
        (lambda: vector.TransformAction(batch(), lambda actions: 8 - actions), "TransformAction"),
        (lambda: vec_env.VecMonitor(NegatesAll(BatchedVecEnv("tictactoe", 2))), "NegatesAll"),
    ],
)
def test_a_bound_planner_sees_the_wrappers_of_a_whole_vector(make, refused):
    envs = make()
    envs.reset()
    if refused is None:
        assert Picks().bind(envs).predict(None)[0].shape == (2,)
    else:
        with pytest.raises(UsageError, match=refused):
            Picks().bind(envs).predict(None)


def test_the_weights_of_a_vector_reach_the_planner_through_other_wrappers():
    inner = gymnasium.make_vec("planzoo/MOPlatformer-v0", 2, **SHORT_PLATFORMER)
    envs, planner = vector.NormalizeReward(VectorObjectiveWeights(inner, BACKWARDS)), Picks()
    envs.reset(seed=0)
    planner.bind(envs).predict(None)
    assert [each.weights.tolist() for each in planner.asked] == [BACKWARDS.tolist()] * 2


class PaysTheLoser(zoo.BaseWrapper):
    def step(self, action):
        super().step(action)
        for agent in self.agents:
            self.env.rewards[agent] *= -1


@pytest.mark.parametrize(
    ("wrap", "refused"),
    [
        (lambda env: zoo.OrderEnforcingWrapper(zoo.AssertOutOfBoundsWrapper(env)), None),
        (lambda env: zoo.TerminateIllegalWrapper(env, -1), None),
        (conversions.turn_based_aec_to_parallel, None),
        (lambda env: supersuit.reward_lambda_v0(env, lambda reward: 2 * reward), None),
        (lambda env: supersuit.reward_lambda_v0(env, lambda reward: -reward), "reward_lambda"),
        (lambda env: supersuit.sticky_actions_v0(env, 0.5), "shared_wrapper"),
        (lambda env: conversions.turn_based_aec_to_parallel(PaysTheLoser(env)), "PaysTheLoser"),
    ],
)
def test_pettingzoos_wrappers_are_heeded(wrap, refused):
    env = wrap(pettingzoo.make("aec", "planzoo/tictactoe-v0"))
    env.reset(seed=0, options=TWO_IN_A_ROW)
    if refused is None:
        assert AlphaBeta().act(env) == 2
    else:
        with pytest.raises(UsageError, match=refused):
            AlphaBeta().plan(env)


def test_a_parallel_env_is_planned_for_agent_by_agent():
    def make():
        return pettingzoo.make("parallel", "planzoo/platformer-v0", **SHORT_PLATFORMER)

    env, planner = conversions.parallel_to_aec(make()), Picks()
    env.reset(seed=0)
    for _ in range(2):
        env.step(planner.act(env))
    env = supersuit.flatten_v0(make())
    env.reset(seed=0)
    assert planner.bind(env).predict(None)[0] == {"player_0": 0, "player_1": 0}
    assert [each.player for each in planner.asked] == [0, 1, 0, 1]
    env = supersuit.frame_skip_v0(make(), 4)
    env.reset(seed=0)
    with pytest.raises(UsageError, match="frame_skip_par"):
        planner.bind(env).predict(None)
