"""Every seat at once: the batch beside PettingZoo's single envs, and the trainers' libraries."""

import numpy as np
import pettingzoo
import pytest
import supersuit
from pettingzoo.utils.wrappers import BlackDeathParallelV4
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.utils import get_action_masks
from seat_games import SHORT_PLATFORMER, Picks, Purses, PythonPurses, assert_same, legal_actions
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecMonitor

from planzoo.envs import GameEnv, ParallelGameEnv, UsageError
from planzoo.planners import SB3Agent
from planzoo.wrappers import BatchedParallelEnv
from planzoo.wrappers.sb3 import SelfPlayVecEnv

PAIR = SHORT_PLATFORMER | {"players": 2}
BY_PLAYER = {"player_0": {"spent": 1}, "player_1": [0, 2], "player_2": [-1, 1]}
CASES = {
    "tictactoe": ("tictactoe", {}),
    "coin race": ("coin_race", {"max_cycles": 5}),
    "platformer": ("platformer", PAIR | {"observation": "tiles"}),
    "three players": (Purses(), {"weights": BY_PLAYER}),
    "all at once": (Purses(together=True), {"vector_reward": True}),
    "plain Python": (PythonPurses(together=True), {"max_cycles": 3}),
    "masks by player": ("openspiel:oshi_zumo:coins=4", {}),
}


def step_all(env, actions):
    """One step of the batch in an AEC env. Returns each seat's reward."""
    together, rewards = env.game.traits.simultaneous, [0.0] * len(actions)
    for agent in list(env.agents) if together else [env.agent_selection]:
        if not is_over(env):
            env.step(actions[env.possible_agents.index(agent)])
            for each, reward in env.rewards.items():
                rewards[env.possible_agents.index(each)] += reward
    while not is_over(env) and env.last()[2]:
        env.step(None)
    return rewards


def is_over(env):
    return all(env.terminations[agent] or env.truncations[agent] for agent in env.agents)


def assert_same_game(batch, row, env, observations):
    for seat, agent in enumerate(env.possible_agents):
        seen = env.observe(agent)
        if isinstance(seen, dict) and "action_mask" in seen:
            assert np.array_equal(seen["action_mask"], batch.action_masks()[row, seat])
            seen = seen["observation"]
        is_dict = isinstance(observations, dict)
        own = (
            {k: v[row, seat] for k, v in observations.items()}
            if is_dict
            else observations[row, seat]
        )
        assert_same(own, seen)
    assert_same(batch.state()[row], env.state())
    assert env.state() in env.state_space


@pytest.mark.parametrize("case", CASES)
def test_a_batch_gives_the_same_games_as_single_envs(case):
    game, keywords = CASES[case]
    batch, envs = (
        BatchedParallelEnv(game, 3, **keywords),
        [GameEnv(game, **keywords) for _ in range(3)],
    )
    observations, infos = batch.reset(seed=7)
    for seed, env in enumerate(envs, 7):
        env.reset(seed=seed)
    random, ended = np.random.default_rng(0), 0
    for _ in range(50):
        assert observations in batch.observation_space
        strays = random.random((3, 1, 1)) < (0 if batch.game.traits.simultaneous else 0.05)
        actions = legal_actions(infos["action_mask"] | strays, random)
        observations, rewards, terminated, truncated, infos = batch.step(
            np.where(infos["choosing"], actions, -5)
        )
        for row, env in enumerate(envs):
            if is_over(env):
                env.reset()
                assert not rewards[row].any()
            else:
                for own, single in zip(rewards[row], step_all(env, actions[row]), strict=True):
                    assert own == pytest.approx(single)
            assert (terminated[row] | truncated[row]) == is_over(env)
            assert truncated[row] == any(env.truncations.values())
            assert_same_game(batch, row, env, observations)
        ended += (terminated | truncated).sum()
    assert ended >= 3


def test_a_planner_plays_every_seat_under_that_seats_weights():
    batch, planner = BatchedParallelEnv(PythonPurses(together=True), 2, weights=BY_PLAYER), Picks()
    env = ParallelGameEnv(PythonPurses(together=True), weights=list(BY_PLAYER.values()))
    batch.reset(seed=0), env.reset(seed=0)
    batch.step(planner.bind(batch).predict(None)[0])
    _, rewards, *_, infos = env.step(planner.bind(env).predict(None)[0])
    weights = [[1, 0], [0, 2], [-1, 1]]
    assert [(each.player, each.weights.tolist()) for each in planner.asked] == [
        *enumerate(weights)
    ] * 3
    assert list(rewards.values()) == [
        infos[a]["objectives"] @ w for a, w in zip(infos, weights, strict=True)
    ]


def test_vector_rewards_follow_momalands_conventions():
    settings = PAIR | {"vector_reward": True, "objectives": ["time_left", "coins", "distance"]}
    env = pettingzoo.make("parallel", "planzoo/platformer-v0", **settings)
    aec = pettingzoo.make("aec", "planzoo/platformer-v0", **settings)
    env.reset(seed=0), aec.reset(seed=0)
    assert aec.last()[1].tolist() == [0] * 3
    for _ in range(5):
        _, rewards, *_, infos = env.step(dict.fromkeys(env.agents, 6))
        aec.step(6), aec.step(6)
        assert_same(aec.last()[1], rewards["player_0"])
        for agent, reward in rewards.items():
            assert reward in env.reward_space(agent) and env.reward_spaces[agent].is_bounded()
            assert reward == pytest.approx(infos[agent]["objectives"])


def test_mistakes_are_named():
    batch = BatchedParallelEnv("tictactoe", 2, on_illegal="raise")
    batch.reset()
    batch.step([[4, 0], [0, 0]])
    for mistake, message in [
        (lambda: batch.step([0, 0]), "2 x 2 whole numbers"),
        (lambda: batch.step([[0, 9], [1, 1]]), r"not 9 \(env 0\)"),
        (lambda: batch.step([[0, 0], [1, 0]]), "env 1: action 0"),
        (lambda: BatchedParallelEnv("tictactoe", opponent="random"), "no setting 'opponent'"),
        (lambda: GameEnv(Purses(), weights={"player_0": [1, 1]}), "an entry for each"),
        (lambda: GameEnv(Purses(), weights=BY_PLAYER).reset(options={"weights": [1, 1]}), "stay"),
    ]:
        with pytest.raises(UsageError, match=message):
            mistake()


@pytest.mark.parametrize("case", ["tictactoe", "coin race", "three players"])
def test_each_seat_of_self_play_is_paid_its_own_return(case):
    game, keywords = CASES[case]
    envs, single = SelfPlayVecEnv(game, 2, seed=3, **keywords), GameEnv(game, **keywords)
    seats, random, ended = single.max_num_agents, np.random.default_rng(0), 0
    assert envs.num_envs == 2 * seats and envs.get_attr("seat") == [*range(seats)] * 2
    envs.reset(), single.reset(seed=4)
    for _ in range(40):
        masks = get_action_masks(envs)
        actions = legal_actions(masks, random)
        waiting = [seat for seat in range(seats) if seat != single.episode.player]
        assert (masks[seats:][waiting].sum(axis=1) == 1).all()
        _, rewards, dones, infos = envs.step(actions)
        assert rewards[seats:] == pytest.approx(step_all(single, actions[seats:]))
        assert dones[seats:].tolist() == [is_over(single)] * seats
        if is_over(single):
            ended += 1
            assert infos[-1]["TimeLimit.truncated"] == ("max_cycles" in keywords)
            assert infos[-1]["terminal_observation"] in envs.observation_space
            single.reset()
    assert ended >= 3


def test_a_model_trains_by_self_play_and_then_plays_the_game():
    envs = VecMonitor(SelfPlayVecEnv("tictactoe", 4))
    model = MaskablePPO("MlpPolicy", envs, n_steps=16, batch_size=64, n_epochs=1, seed=0).learn(128)
    assert model.ep_info_buffer and sum(info["r"] for info in model.ep_info_buffer) == 0
    env = GameEnv("tictactoe")
    env.reset()
    assert SB3Agent(model).act(env) in range(9)


@pytest.mark.filterwarnings("ignore:.*render_mode")
@pytest.mark.parametrize("play", ["race", "apart"])
def test_supersuits_recipe_for_sb3(play):
    env = pettingzoo.make("parallel", "planzoo/platformer-v0", play=play, **PAIR)
    env = BlackDeathParallelV4(env) if play == "apart" else env
    env = supersuit.frame_stack_v1(supersuit.frame_skip_v0(env, 2), 3)
    env = supersuit.pettingzoo_env_to_vec_env_v1(env)
    env = supersuit.concat_vec_envs_v1(env, 2, num_cpus=1, base_class="stable_baselines3")
    ends = []
    model = PPO("MlpPolicy", env, n_steps=64, batch_size=64, n_epochs=1)
    model.learn(256, callback=lambda known, _: ends.append(known["dones"].sum()) or True)
    assert sum(ends) >= 4
    assert env.reset_infos[0]["level_seed"] != env.reset_infos[2]["level_seed"]


@pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL")
@pytest.mark.parametrize(
    ("kind", "name", "settings"),
    [
        ("parallel", "platformer", PAIR),
        ("parallel", "platformer", PAIR | {"observation": "tiles", "play": "race"}),
        ("aec", "tictactoe", {"on_illegal": "raise"}),
    ],
)
def test_torchrls_wrapper(kind, name, settings):
    torchrl = pytest.importorskip("torchrl.envs")  # which needs a newer PyTorch than we do
    inner = pettingzoo.make(kind, f"planzoo/{name}-v0", **settings)
    env = torchrl.PettingZooWrapper(inner, return_state=True, use_mask=True, seed=0)
    torchrl.check_env_specs(env)
    steps = env.rollout(100)
    assert steps["next", "done"][-1] and steps["state"].shape[1:] == inner.state_space.shape
