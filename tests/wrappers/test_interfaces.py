"""The libraries' interfaces, member by member: all that a user passes is heeded or refused."""

from functools import partial

import fresh_process
import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import FrameStackObservation
from seat_games import SHORT_PLATFORMER, Picks, assert_same, legal_actions
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv

from planzoo.envs import GameEnv, ParallelGameEnv, UsageError, position_of
from planzoo.wrappers import BatchedEnv, BatchedParallelEnv, SeatEnv
from planzoo.wrappers.sb3 import BatchedVecEnv

PLATFORMER = "planzoo/Platformer-v0"


def drive(envs, steps):
    random = np.random.default_rng(0)
    masks = (np.array(envs.unwrapped.call("action_masks")) for _ in range(steps))
    return [envs.step(legal_actions(each, random)) for each in masks]


def both(name, autoreset_mode="NextStep", **keywords):
    mode = {"autoreset_mode": AutoresetMode(autoreset_mode)}
    return [
        gymnasium.make_vec(name, 3, **mode, **keywords),
        gymnasium.make_vec(name, 3, "sync", vector_kwargs=mode, **keywords),
    ]


@pytest.mark.parametrize(
    "make",
    [
        partial(gymnasium.make, PLATFORMER),
        partial(pettingzoo.make, "aec", "planzoo/platformer-v0", players=1),
        partial(pettingzoo.make, "parallel", "planzoo/platformer-v0", players=1),
    ],
)
def test_a_reset_option_is_a_setting_for_one_episode(make):
    env = make(**SHORT_PLATFORMER)
    env.reset(seed=0, options={"level_seed": 7, "weights": {"coins": 1}})
    assert (position_of(env).game.level_seed, position_of(env).weights.sum()) == (7, 1)
    env.reset()
    assert position_of(env).game.level_seed != 7
    for options, message in [
        ({"levelseed": 7}, "did you mean 'level_seed'"),
        ({"observation": "pixels"}, "spaces"),
        ({"difficulty": -1}, "difficulty"),
        ({"position": position_of(env), "level_seed": 1}, "its own settings"),
        (7, "options is a dict"),
    ]:
        with pytest.raises(UsageError, match=message):
            env.reset(options=options)


def test_a_batch_heeds_options_and_attributes_as_single_envs_do():
    stories = []
    for envs in both(PLATFORMER, **SHORT_PLATFORMER):
        options = {"level_seed": 7, "weights": "progress", "time_limit": 1}
        story = [envs.reset(seed=0, options=options), envs.get_attr("difficulty")]
        assert [each.game.level_seed for each in envs.call("position")] == [7] * 3
        envs.set_attr("difficulty", [0, 5, 9])
        envs.set_attr("max_cycles", 20)
        story += [*drive(envs, 45), envs.get_attr("difficulty"), envs.get_attr("max_cycles")]
        assert [each.game.difficulty for each in envs.call("position")] == [0, 5, 9]
        envs.set_attr("np_random", [np.random.default_rng(seed) for seed in (4, 5, 6)])
        story += [
            envs.reset(),
            list(envs.call("reset", seed=3))[2][0],
            envs.get_attr("action_space"),
        ]
        stories.append(story)
    assert_same(*stories)


def test_seats_and_opponents_can_be_set_and_the_rest_is_refused():
    for envs in both("planzoo/TicTacToe-v0"):
        envs.set_attr("seat", 1)
        envs.set_attr("opponent", Picks(-1))
        envs.reset(seed=0)
        assert [each.history for each in envs.call("position")] == [(8,)] * 3
        for name, value in [("seat", 2), ("vector_reward", True), ("on_illegal", "win")]:
            with pytest.raises(UsageError, match=name):
                envs.set_attr(name, value)
    batch = BatchedEnv("tictactoe", 2)
    for mistake, message in [
        (lambda: batch.set_attr("seat", [0, 1]), "whole batch"),
        (lambda: batch.set_attr("seet", 0), "did you mean 'seat'"),
        (lambda: batch.set_attr("seat", [0]), "one value, or 2"),
        (lambda: batch.reset(options={"level_seed": 1}), "no setting 'level_seed'"),
        (lambda: BatchedEnv("tictactoe", disable_env_checker=False), "sync"),
    ]:
        with pytest.raises(UsageError, match=message):
            mistake()
    with pytest.raises(AttributeError, match="step"):
        batch.call("step", 0)


def test_a_generator_given_to_a_batch_decides_its_games():
    firsts = []
    for _ in range(2):
        envs = BatchedEnv("tictactoe", 16, seat=1)
        envs.np_random = np.random.default_rng(5)
        firsts.append(envs.reset())
    assert_same(*firsts)


def test_sb3s_members_answer_as_they_do_for_single_envs():
    stories = []
    for envs in (
        BatchedVecEnv("platformer", 3, **SHORT_PLATFORMER),
        DummyVecEnv([partial(SeatEnv, "platformer", **SHORT_PLATFORMER)] * 3),
    ):
        envs.seed(0)
        envs.set_options([{"level_seed": 4}, {}, {"level_seed": 6}])
        envs.set_attr("difficulty", 8, indices=[-1])
        story = [envs.reset(), envs.reset_infos, envs.get_attr("difficulty")]
        story.append(
            [(each.game.level_seed, each.game.difficulty) for each in envs.env_method("position")]
        )
        story.append([answer[0] for answer in envs.env_method("reset", seed=9, indices=[0, 2])])
        story.append([envs.has_attr(name) for name in ("action_masks", "difficulty", "nothing")])
        story.append(envs.get_attr("action_masks", 1)[0]())
        stories.append(story)
    assert_same(*stories)
    assert stories[0][3][::2] == [(4, 3), (6, 8)]


def test_sb3s_set_attr_reaches_the_env_behind_its_monitor():
    envs = make_vec_env(partial(SeatEnv, "platformer", **SHORT_PLATFORMER), 2)
    envs.set_attr("difficulty", 8, indices=1)
    envs.reset()
    assert [each.game.difficulty for each in envs.env_method("position")] == [3, 8]
    assert envs.get_attr("difficulty") == [3, 8]


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("limit", ["max_episode_steps", "max_cycles"])
@pytest.mark.parametrize(
    ("name", "settings"), [("TicTacToe", {}), ("Platformer", SHORT_PLATFORMER)]
)
def test_single_and_batched_envs_agree_at_a_truncation(name, settings, limit, mode):
    stories = []
    for envs in both(f"planzoo/{name}-v0", mode, **{limit: 3}, **settings):
        stories.append([envs.reset(seed=0), *drive(envs, 40)])
    assert_same(*stories)
    *_, terminated, truncated, infos = stories[0][3]
    last, cut_off = infos.get("final_info", infos), truncated & ~terminated
    assert cut_off.any() and last["action_mask"][cut_off].any(axis=1).all()
    assert name != "Platformer" or (last["_is_success"].all() and not last["is_success"].any())


def test_an_outside_time_limit_is_a_truncation_in_every_env():
    game = "gym:CartPole-v1:max_episode_steps=2"
    single, batch, seats = SeatEnv(game), BatchedEnv(game, 1), BatchedParallelEnv(game, 1)
    aec, parallel = (pettingzoo_env(game) for pettingzoo_env in (GameEnv, ParallelGameEnv))
    for env, action in [(single, 0), (batch, [0]), (seats, [[0]]), (parallel, {"player_0": 0})]:
        env.reset(seed=0)
        ends = [env.step(action) for _ in range(2)][-1][2:4]
        assert [any(each.values()) if env is parallel else bool(each) for each in ends] == [
            False,
            True,
        ]
    aec.reset(seed=0)
    aec.step(0), aec.step(0)
    assert aec.last()[2:4] == (False, True)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("TicTacToe", {}),
        ("Platformer", SHORT_PLATFORMER | {"observation": "tiles", "max_cycles": 7}),
    ],
)
def test_stacked_frames_are_gymnasiums_and_sticky_actions_agree(name, settings, mode):
    name, settings = f"planzoo/{name}-v0", settings | {"sticky_actions": 0.4}
    stacked = [partial(FrameStackObservation, stack_size=3)]
    keywords = {"vector_kwargs": {"autoreset_mode": AutoresetMode(mode)}, "wrappers": stacked}
    theirs, stories = gymnasium.make_vec(name, 3, "sync", **keywords, **settings), []
    for envs in (theirs, *both(name, mode, frame_stack=3, **settings)):
        assert envs.observation_space == theirs.observation_space
        story = [envs.reset(seed=0), *drive(envs, 20)]
        story.append(envs.reset(options={"reset_mask": np.array([True, False, False])})[0])
        stories.append(story + drive(envs, 5))
        assert_same(stories[-1], stories[0])


def test_actions_stick_as_often_as_asked():
    envs = BatchedEnv("coin_race", 4000, seat=0, sticky_actions=0.25)
    envs.reset(seed=0)
    envs.step(np.full(4000, 1)), envs.step(np.full(4000, 2))
    played = np.array([each.history[::4] for each in envs.call("position")])
    assert (played[:, 0] == 1).all() and (played[:, 1] == 1).mean() == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize(
    ("game", "keywords"), [("coin_race", {}), ("platformer", SHORT_PLATFORMER)]
)
def test_threads_play_the_same_games(game, keywords):
    stories = []
    for threads in (1, 3):
        envs = BatchedEnv(game, 7, autoreset_mode="SameStep", threads=threads, **keywords)
        stories.append([envs.reset(seed=0), *drive(envs, 50)])
        envs.close()
    assert_same(*stories)


def test_boards_are_floats_unless_compact_and_images_stay_bytes():
    for keywords, dtype in [({}, np.float32), ({"compact_observations": True}, np.int8)]:
        for env in (SeatEnv("tictactoe", **keywords), BatchedEnv("tictactoe", 2, **keywords)):
            assert env.reset()[0].dtype == env.observation_space.dtype == dtype
    assert SeatEnv("platformer", observation="pixels").observation_space.dtype == np.uint8


def test_a_game_registered_at_run_time_reaches_spawned_workers():
    source = """
import gymnasium
from planzoo.envs import register_game
register_game("mine", "planzoo.envs.tictactoe:TicTacToe")
envs = gymnasium.make_vec("planzoo/Mine-v0", 1, "async", vector_kwargs={"context": "spawn"})
print(envs.reset(seed=0)[0].shape)
envs.close()
"""
    assert fresh_process.run(source)[0].strip() == "(1, 3, 3, 2)"
