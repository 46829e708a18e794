import copy
import pickle
import zipfile

import fresh_process
import gymnasium
import numpy as np
import pettingzoo
import pytest
import torch
from sb3_contrib import QRDQN, MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable import evaluation as masked
from seat_games import SHORT_PLATFORMER, Picks, PythonPurses, legal_actions
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor

from planzoo.envs import Position, UsageError, make_game
from planzoo.planners import RandomAgent, UnsuitableGameError, make_agent
from planzoo.planners.sb3 import SB3Agent
from planzoo.wrappers import BatchedEnv, SeatEnv
from planzoo.wrappers.sb3 import BatchedVecEnv

START = Position(make_game("tictactoe"))


def new_model(algorithm=MaskablePPO, game="tictactoe", policy="MlpPolicy"):
    small = {"buffer_size": 100} if algorithm in (DQN, QRDQN) else {"n_steps": 32}
    return algorithm(policy, BatchedVecEnv(game, 2), seed=0, **small)


@pytest.mark.parametrize("algorithm", [PPO, MaskablePPO, A2C, DQN, QRDQN])
def test_a_saved_model_plays_its_own_move_whenever_that_is_legal(algorithm, tmp_path):
    model = new_model(algorithm).learn(64)
    model.save(tmp_path / "model")
    agent = make_agent(f"sb3:checkpoint='{tmp_path / 'model'}'")
    agreed = overruled = 0
    for seed in range(20):
        position, walker = START, RandomAgent(seed=seed)
        while not position.is_over:
            plan, mask = agent.plan(position), position.action_mask
            assert mask[plan.action] and plan.policy @ mask == pytest.approx(1)
            assert np.isfinite(plan.value)
            own = model.predict(position.observation, deterministic=True)[0]
            assert plan.action == own or not mask[own]
            agreed, overruled = agreed + int(mask[own]), overruled + 1 - int(mask[own])
            position = position.after([walker.act(position)])
    assert agreed and overruled


def test_its_policy_and_values_are_the_models():
    position = START.after([4, 0])
    model = new_model()
    inputs = model.policy.obs_to_tensor(position.observation)[0]
    masked_policy = model.policy.get_distribution(inputs, position.action_mask).distribution.probs
    plan = SB3Agent(model, deterministic=False).plan(position)
    assert plan.policy == pytest.approx(masked_policy.detach().numpy()[0], abs=1e-6)
    assert plan.value == pytest.approx(model.policy.predict_values(inputs).item())
    model = new_model(DQN)
    expected = np.where(position.action_mask, model.q_net(inputs).detach().numpy()[0], np.nan)
    assert SB3Agent(model).plan(position).action_values == pytest.approx(expected, nan_ok=True)


def test_sampled_moves_follow_the_policy_and_are_legal_however_it_leans():
    model = new_model()
    with torch.no_grad():
        model.policy.action_net.bias[:3] = torch.tensor([5000.0, 2.0, 1.0])
    position = START.after([0])
    agent = SB3Agent(model, deterministic=False, seed=0)
    batch = [np.stack([each] * 4000) for each in (position.observation, position.action_mask)]
    shares = np.bincount(agent.act_on(*batch), minlength=9) / 4000
    assert shares[0] == 0 and shares[1] > 0.4
    assert shares == pytest.approx(agent.plan(position).policy, abs=0.03)


def test_an_agent_is_a_frozen_copy_that_disturbs_no_generator():
    model = new_model().learn(64)
    generator = torch.get_rng_state()
    agent = SB3Agent(model, deterministic=False)
    assert torch.equal(generator, torch.get_rng_state())
    before = agent.plan(START).policy.tolist()
    model.learn(64)
    for each in (agent, copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))):
        assert each.plan(START).policy.tolist() == before
    assert SB3Agent(model, deterministic=False).plan(START).policy.tolist() != before


@pytest.mark.parametrize(
    ("game", "policy"), [("tictactoe", "MlpPolicy"), (PythonPurses(), "MultiInputPolicy")]
)
def test_a_batch_asks_a_network_for_all_its_games_at_once(game, policy, monkeypatch):
    agent = SB3Agent(new_model(game=game, policy=policy))
    singles = gymnasium.vector.SyncVectorEnv([lambda: SeatEnv(game, opponent=agent, seat=0)] * 8)
    batch = BatchedEnv(game, 8, opponent=agent, seat=0)
    actions = legal_actions(batch.reset(seed=0)[1]["action_mask"], np.random.default_rng(0))
    singles.reset(seed=0)
    singles.step(actions)
    sizes, act_on = [], agent.act_on
    monkeypatch.setattr(agent, "act_on", lambda *each: sizes.append(len(each[1])) or act_on(*each))
    batch.step(actions)
    assert sizes == [8] * (batch.game.player_count - 1)
    histories = [[each.history for each in envs.call("position")] for envs in (batch, singles)]
    assert histories[0] == histories[1]


def test_it_plays_from_pixels_which_sb3_turns_channels_first():
    env = gymnasium.make("planzoo/Platformer-v0", **SHORT_PLATFORMER | {"observation": "pixels"})
    model = A2C("CnnPolicy", env, policy_kwargs={"ortho_init": False})
    observation, _ = env.reset(seed=0)
    assert SB3Agent(model).act(env) == model.predict(observation, deterministic=True)[0]


def test_mistakes_are_named(tmp_path):
    (tmp_path / "text.zip").write_text("no model")
    zipfile.ZipFile(tmp_path / "empty.zip", "w").close()
    for checkpoint, message in [
        (tmp_path / "absent", "there is no file"),
        (tmp_path, "there is no file"),
        (tmp_path / "text.zip", "can't read"),
        (tmp_path / "empty.zip", "holds no policy"),
        (7, "model or its .zip"),
        (PPO("MlpPolicy", "Pendulum-v1"), "discrete actions"),
        (new_model(RecurrentPPO, policy="MlpLstmPolicy"), "no memory"),
    ]:
        with pytest.raises(UsageError, match=message):
            SB3Agent(checkpoint)
    with pytest.raises(UnsuitableGameError, match=r"\(3, 3, 2\) and 9 actions"):
        SB3Agent(new_model()).plan(Position(make_game("go")))


def test_without_the_extra_it_imports_and_gives_the_install_command():
    source = """
import sys
sys.modules["stable_baselines3"] = sys.modules["torch"] = None
import planzoo.planners.sb3, planzoo.training, planzoo.wrappers
for line in ("planzoo.planners.make_agent('sb3:checkpoint=a')", "import planzoo.wrappers.sb3"):
    try:
        exec(line)
    except planzoo.envs.UsageError as error:
        print(error)
"""
    assert fresh_process.run(source)[0].count("pip install") == 2


@pytest.mark.parametrize("evaluate", [evaluate_policy, masked.evaluate_policy])
@pytest.mark.parametrize(
    "make",
    [
        lambda: gymnasium.make("planzoo/TicTacToe-v0"),
        lambda: DummyVecEnv([lambda: gymnasium.make("planzoo/TicTacToe-v0")] * 2),
        lambda: VecMonitor(BatchedVecEnv("tictactoe", 3)),
    ],
)
def test_a_bound_planner_is_scored_by_sb3s_helpers(make, evaluate):
    env = make()
    env.seed(0) if hasattr(env, "env_method") else env.reset(seed=0)
    policy = make_agent("alphabeta", seed=0).bind(env)
    returns, _ = evaluate(policy, env, 30, return_episode_rewards=True, warn=False)
    assert min(returns) >= 0 and np.mean(returns) > 0.6


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_a_bound_agent_plays_a_vector_env_through_its_restarts(mode):
    inner = gymnasium.make_vec("planzoo/TicTacToe-v0", 3, mode, on_illegal="raise", max_cycles=3)
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(inner)
    policy, (observations, _) = RandomAgent(seed=0).bind(envs), envs.reset(seed=0)
    for _ in range(20):
        observations, *_ = envs.step(policy.predict(observations, deterministic=False)[0])
    assert envs.episode_count == 15


def test_a_bound_agent_answers_in_the_shape_it_is_asked():
    env = SeatEnv(PythonPurses())
    observation, _ = env.reset(seed=0)
    policy = Picks().bind(env)
    assert policy.predict(observation)[0].shape == ()
    assert policy.predict({name: part[None] for name, part in observation.items()})[0].shape == (1,)
    with pytest.raises(UsageError, match=r"agent\.act"):
        Picks().bind(pettingzoo.make("aec", "planzoo/go-v0"))


def test_a_bound_planner_plays_another_librarys_env():
    env = DummyVecEnv([lambda: gymnasium.make("CartPole-v1", max_episode_steps=40)])
    env.seed(0)
    policy = make_agent("mcts:simulations=20", seed=0).bind(env)
    assert evaluate_policy(policy, env, 1, warn=False)[0] == 40
    with pytest.raises(UsageError, match="bind to a single env"):
        Picks().bind(gymnasium.make_vec("CartPole-v1", 2)).predict(None)
