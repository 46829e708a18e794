import base64
import copy
import json
import os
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
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor, VecNormalize

from planzoo.envs import Position, UsageError, make_game
from planzoo.planners import RandomAgent, UnsuitableGameError, make_agent
from planzoo.planners.sb3 import SB3Agent
from planzoo.wrappers import BatchedEnv, SeatEnv
from planzoo.wrappers.sb3 import BatchedVecEnv, GridExtractor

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


def test_a_deterministic_model_says_what_it_plays():
    plan = SB3Agent(new_model()).plan(START)
    assert plan.policy[plan.action] == 1


def test_a_compiled_policy_plays_as_it_did():
    model = new_model()
    expected = SB3Agent(model).plan(START).value
    model.policy = torch.compile(model.policy, backend="eager")
    assert SB3Agent(model).plan(START).value == expected


@pytest.mark.parametrize("algorithm", [PPO, DQN])
@pytest.mark.parametrize("game", ["tictactoe", "coin_race", "platformer:time_limit=1"])
def test_a_model_behind_vec_normalize_sees_what_it_was_trained_on(algorithm, game, tmp_path):
    file, statistics = tmp_path / "model.zip", tmp_path / "statistics.pkl"
    start = Position(make_game(game))
    policy = "MultiInputPolicy" if isinstance(start.observation, dict) else "MlpPolicy"
    small = {"buffer_size": 100} if algorithm is DQN else {"n_steps": 16, "batch_size": 32}
    for norm_obs in (False, True):
        env = VecNormalize(BatchedVecEnv(game, 2), norm_obs=norm_obs)
        model = algorithm(policy, env, seed=0, **small).learn(32)
        model.save(file), env.save(statistics)
        inputs = model.policy.obs_to_tensor(env.normalize_obs(start.observation))[0]
        values = model.q_net(inputs) if algorithm is DQN else model.policy.predict_values(inputs)
        saved = SB3Agent(file, normalize=statistics if norm_obs else None)
        for agent in (SB3Agent(model), saved, pickle.loads(pickle.dumps(saved))):
            assert agent.plan(start).value == pytest.approx(values.max().item(), abs=1e-5)
    for without_statistics in (file, algorithm.load(file)):
        with pytest.raises(UsageError, match="normalize="):
            SB3Agent(without_statistics)


def test_normalised_boards_reach_the_learner_whole():
    for env in (BatchedVecEnv("tictactoe", 2), DummyVecEnv([lambda: SeatEnv("tictactoe")] * 2)):
        model = PPO("MlpPolicy", VecNormalize(env), n_steps=8, batch_size=16, n_epochs=1).learn(16)
        assert (model.rollout_buffer.observations % 1).any()


def test_a_model_behind_other_observations_is_refused():
    model = PPO("MlpPolicy", gymnasium.wrappers.NormalizeObservation(SeatEnv("tictactoe")))
    with pytest.raises(UnsuitableGameError, match="NormalizeObservation"):
        SB3Agent(model).plan(START)


@pytest.mark.parametrize("game", ["tictactoe", "openspiel:go:board_size=5"])
def test_a_model_of_the_first_releases_spaces_and_extractor_plays(game, tmp_path):
    env = BatchedVecEnv(game, 2, compact_observations=True)
    network = {"features_extractor_class": GridExtractor, "activation_fn": torch.nn.ReLU}
    model = PPO(
        "MlpPolicy", env, policy_kwargs=network | {"features_extractor_kwargs": {"planes": "last"}}
    )
    model.policy_kwargs = network | {"optimizer_class": torch.optim.AdamW}
    model.save(tmp_path / "model.zip")
    start = Position(make_game(game)).after([1])
    expected = model.policy.predict_values(model.policy.obs_to_tensor(start.observation)[0])
    assert SB3Agent(tmp_path / "model.zip").plan(start).value == pytest.approx(expected.item())


class Calls:
    def __init__(self, *call):
        self.call = call

    def __reduce__(self):
        return self.call


@pytest.mark.parametrize(
    "entry", ["policy_class", "policy_kwargs", "_last_obs", "lr_schedule", "weights", "statistics"]
)
def test_no_part_of_a_file_runs_code_unless_it_is_trusted(entry, tmp_path):
    marker, file, statistics = tmp_path / "marker", tmp_path / "model.zip", tmp_path / "stats.pkl"
    content = pickle.dumps(Calls(os.mkdir, (str(marker),)))
    new_model().save(tmp_path / "sound.zip")
    statistics.write_bytes(content)
    with zipfile.ZipFile(tmp_path / "sound.zip") as sound, zipfile.ZipFile(file, "w") as archive:
        data = json.loads(sound.read("data"))
        data[entry] = {":serialized:": base64.b64encode(content).decode()}
        archive.writestr("data", json.dumps(data))
        archive.writestr("policy.pth", content if entry == "weights" else sound.read("policy.pth"))
    if entry == "lr_schedule":  # which playing doesn't need
        SB3Agent(file)
    else:
        with pytest.raises(
            UsageError, match="can't read" if entry == "weights" else "trusted=true"
        ):
            SB3Agent(file, normalize=statistics if entry == "statistics" else None)
    assert not marker.exists()


def test_a_class_of_ones_own_loads_once_it_is_trusted(tmp_path):
    class Mine(torch.nn.ReLU):
        pass

    model = PPO("MlpPolicy", BatchedVecEnv("tictactoe"), policy_kwargs={"activation_fn": Mine})
    model.save(file := tmp_path / "model.zip")
    with pytest.raises(UsageError, match="trusted=true"):
        make_agent(f"sb3:checkpoint='{file}'")
    agent = make_agent(f"sb3:checkpoint='{file}',trusted=true")
    assert agent.plan(START).value == SB3Agent(model).plan(START).value
