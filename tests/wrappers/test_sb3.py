import warnings
from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.utils import get_action_masks
from seat_games import SHORT_PLATFORMER, Picks, PythonPurses, assert_same, legal_actions
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor

from planzoo.envs import UsageError, make_game
from planzoo.wrappers import SeatEnv
from planzoo.wrappers.sb3 import BatchedVecEnv, GridExtractor


@pytest.mark.parametrize("name", ["TicTacToe", "CoinRace", "Go", "Platformer"])
def test_sb3s_checker_passes(name):
    with warnings.catch_warnings():
        # It takes any three axes for an image, and advises on SB3's own CNN.
        warnings.filterwarnings("ignore", ".*(image|CnnPolicy|unconventional shape)")
        check_env(
            gymnasium.make(f"planzoo/{name}-v0", render_mode="rgb_array"), skip_render_check=False
        )


@pytest.mark.parametrize(
    ("game", "keywords"),
    [
        ("tictactoe", {"opponent": ["random", Picks()]}),
        ("coin_race", {"max_cycles": 5}),
        ("platformer", SHORT_PLATFORMER),
        (PythonPurses(), {}),
    ],
)
def test_it_equals_sb3s_own_vector_of_single_envs(game, keywords):
    ours = BatchedVecEnv(game, 4, seed=5, **keywords)
    theirs = DummyVecEnv([partial(SeatEnv, game, **keywords)] * 4)
    theirs.seed(5)
    random, ended = np.random.default_rng(0), 0
    assert_same(plain(ours.reset()), plain(theirs.reset()))
    for _ in range(50):
        masks = get_action_masks(ours)
        assert_same(masks, get_action_masks(theirs))
        actions = legal_actions(masks | (random.random((4, 1)) < 0.1), random)
        (observations, *rest), (expected, *expected_rest) = ours.step(actions), theirs.step(actions)
        assert_same([plain(observations), rest], [plain(expected), expected_rest])
        assert_same(ours.reset_infos, theirs.reset_infos)
        ended += rest[1].sum()
    assert ended >= 4
    assert ours.get_attr("seat", [1, 3]) == theirs.get_attr("seat", [1, 3])
    assert ours.get_attr("action_space", 0) == theirs.get_attr("action_space", 0)


def plain(observations):
    return dict(observations) if isinstance(observations, dict) else observations


def learn_without_an_illegal_move(env):
    infos = []
    model = MaskablePPO("MlpPolicy", env, n_steps=32, batch_size=64, n_epochs=1, seed=0)
    model.learn(128, callback=lambda known, _: infos.extend(known["infos"]) or True)
    assert sum("episode" in info for info in infos) > 10
    assert not any("illegal_action" in info for info in infos)


@pytest.mark.parametrize("start_method", ["spawn", "forkserver"])
def test_masks_and_ids_cross_processes(start_method):
    options = {"vec_env_cls": SubprocVecEnv, "vec_env_kwargs": {"start_method": start_method}}
    env = make_vec_env("planzoo.envs:planzoo/TicTacToe-v0", 2, **options)
    try:
        env.env_method("set_opponent", ["random", "random"])
        learn_without_an_illegal_move(env)
        actions, _ = Picks().bind(env).predict(None)
        assert actions.tolist() == get_action_masks(env).argmax(axis=1).tolist()
    finally:
        env.close()


def test_masks_and_swaps_pass_through_sb3s_wrappers():
    env, opponent = VecMonitor(BatchedVecEnv("tictactoe", 2)), Picks()
    env.env_method("set_opponent", opponent)
    learn_without_an_illegal_move(env)
    assert opponent.asked


def test_it_renders_and_names_mistakes():
    env = BatchedVecEnv("tictactoe", 4, render_mode="rgb_array")
    env.reset()
    assert env.render().shape[0] == 2 * env.get_images()[0].shape[0]
    assert not env.has_attr("nothing")
    for mistake, message in [
        (lambda: env.env_method("set_opponent", "random", indices=0), "whole batch"),
        (lambda: env.set_attr("game", 1), "can't be set"),
        (lambda: BatchedVecEnv("platformer", vector_reward=True), "vector_reward"),
    ]:
        with pytest.raises(UsageError, match=message):
            mistake()


@pytest.mark.parametrize(
    "spec", ["go:board_size=2", "go:board_size=19", "coin_race", "platformer:time_limit=1"]
)
def test_the_extractor_trains_on_every_kind_of_observation(spec):
    env = BatchedVecEnv(spec, 2)
    is_dict = isinstance(env.observation_space, spaces.Dict)
    model = PPO(
        "MultiInputPolicy" if is_dict else "CnnPolicy",
        env,
        n_steps=8,
        batch_size=16,
        n_epochs=1,
        policy_kwargs={"features_extractor_class": GridExtractor},
        seed=0,
    )
    before = [each.clone() for each in model.policy.features_extractor.parameters()]
    model.learn(16)
    after = model.policy.features_extractor.parameters()
    assert not any(torch.equal(old, new) for old, new in zip(before, after, strict=True))


def test_the_extractor_convolves_over_rows_and_columns_with_planes_as_channels():
    grid = GridExtractor(spaces.Box(0, 1, (4, 7, 5), np.int8), channels=[8])
    image = GridExtractor(spaces.Box(0, 255, (3, 84, 84), np.uint8), channels=[8] * 4)
    go = GridExtractor(make_game("go:board_size=19").traits.observation_space, channels=[8] * 3)
    assert [each.head[0].in_features for each in (grid, image, go)] == [4 * 7 * 8, 6 * 6 * 8, 200]
    assert image(torch.zeros(2, 3, 84, 84)).shape == (2, 128)
    stone = torch.zeros(2, 4, 7, 5)
    stone[1, 0, 6, 2] = 1
    empty, with_stone = grid.branches[0](stone).reshape(2, 8, 4, 7)
    assert (empty != with_stone).any(dim=0).nonzero().tolist() == [[0, 5], [0, 6], [1, 5], [1, 6]]


@pytest.mark.parametrize(
    ("shape", "planes", "stone", "channels"),
    [
        ((4, 7, 7), None, (2, 0, 6), 4),
        ((3, 6, 7), None, (2, 0, 6), 3),
        ((4, 6, 7), "first", (2, 0, 6), 4),
        ((4, 6, 7, 2), None, (3, 0, 6, 1), 8),
        ((4, 2, 7, 7), None, (3, 1, 0, 6), 8),
    ],
)
def test_the_extractor_finds_the_board_among_planes_and_frames(shape, planes, stone, channels):
    (branch,) = GridExtractor(spaces.Box(0, 1, shape), channels=[8], planes=planes).branches
    boards = torch.zeros(2, *shape)
    boards[(1, *stone)] = 1
    empty, with_stone = branch(boards).reshape(2, 8, -1, 7)
    assert (empty != with_stone).any(dim=0).nonzero().tolist() == [[0, 5], [0, 6], [1, 5], [1, 6]]
    assert next(branch.parameters()).shape[1] == channels
