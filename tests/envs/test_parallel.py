"""The PettingZoo envs of a game whose players move at once and leave one by one."""

import copy
import pickle

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test

from planzoo.envs import UsageError
from planzoo.envs.adapters.parallel import ParallelGameEnv

AGENTS = ["player_0", "player_1"]
WAIT, SPRINT = 0, 6


def make(kind="parallel", **settings):
    return pettingzoo.make(kind, "planzoo/platformer-v0", **settings)


def started(kind="parallel", **settings):
    env = make(kind, **settings)
    env.reset(seed=3)
    return env


@pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo.test.api_test")
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"observation": "vector", "frame_skip": 4, "max_cycles": 20},
        {"observation": "pixels", "players": 1, "time_limit": 5},
    ],
)
def test_pettingzoos_checkers(settings):
    parallel_api_test(make(**settings), num_cycles=3000)
    api_test(make("aec", **settings), num_cycles=300)
    parallel_seed_test(lambda: make(**settings))
    seed_test(lambda: make("aec", **settings), num_cycles=50)


def test_aec_and_parallel_give_the_same_steps_as_players_leave():
    for seed in range(6):
        parallel, aec = make(time_limit=20), make("aec", time_limit=20)
        observations, _ = parallel.reset(seed=seed)
        aec.reset(seed=seed)
        random = np.random.default_rng(seed)
        expected = {
            each: [(observations[each], 0.0, False, False, np.zeros(15))] for each in AGENTS
        }
        actions = {agent: [] for agent in AGENTS}
        while parallel.agents:
            chosen = {agent: int(random.choice([0, 5, 6, 7])) for agent in parallel.agents}
            *parts, infos = parallel.step(chosen)
            for agent, action in chosen.items():
                actions[agent].append(action)
                expected[agent].append(
                    (*(part[agent] for part in parts), infos[agent]["objectives"])
                )
                assert type(parts[1][agent]) is float
        for agent in aec.agent_iter():
            *seen, info = aec.last()
            np.testing.assert_equal((*seen, info["objectives"]), expected[agent].pop(0))
            aec.step(actions[agent].pop(0) if actions[agent] else None)
        assert not any(expected.values())


def test_nobody_sees_another_players_choice_for_the_tick():
    sights = []
    for first in range(13):
        env = started("aec", render_mode="ansi")
        env.step(first)
        position = env.unwrapped.position()
        assert position.player == 1
        sights.append((env.last(), env.render(), position.state.tobytes(), position.history))
        np.testing.assert_equal(sights[-1], sights[0])


def test_a_player_who_leaves_is_paid_once_and_the_other_plays_on():
    env = started(level="meadow")
    while len(env.agents) == 2:
        _, rewards, ended, cut, infos = env.step({"player_0": SPRINT, "player_1": WAIT})
    assert (ended, any(cut.values())) == ({"player_0": True, "player_1": False}, False)
    assert rewards["player_0"] == pytest.approx(
        infos["player_0"]["objectives"] @ env.position().weights
    )
    assert rewards["player_0"] < -1000
    assert list(env.step({"player_0": SPRINT, "player_1": WAIT})[0]) == ["player_1"]
    assert env.position().player == 1
    with pytest.raises(UsageError, match="no agent 'player_0' is playing"):
        env.position("player_0")


@pytest.mark.parametrize(
    "actions",
    [
        {"player_0": 1},
        {"player_0": 1, "player_1": 13},
        {"player_0": 1, "player_1": 1, "p": 1},
        [1, 1],
    ],
)
def test_bad_actions_change_nothing(actions):
    env = started()
    with pytest.raises(UsageError):
        env.step(actions)
    assert env.episode.moves == 0


def test_a_planner_must_say_whose_position_it_wants():
    env = started()
    assert env.position("player_1").player == 1
    with pytest.raises(UsageError, match="say for which"):
        env.position()


def test_max_cycles_truncates_and_use_out_of_turn_is_refused():
    with pytest.raises(UsageError, match="reset"):
        make().step({})
    env = started(max_cycles=2)
    assert not any(env.step(dict.fromkeys(AGENTS, WAIT))[3].values())
    assert all(env.step(dict.fromkeys(AGENTS, WAIT))[3].values())
    for use in (env.position, lambda: env.step({})):
        with pytest.raises(UsageError, match="reset"):
            use()


def test_a_turn_based_game_is_refused():
    with pytest.raises(UsageError, match="take turns"):
        ParallelGameEnv("tictactoe")


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_has_the_same_future_even_with_a_choice_pending(duplicate):
    env = started("aec", render_mode="rgb_array")
    for _ in range(21):
        env.step(SPRINT)
    env.render()
    futures = []
    for each in (duplicate(env), env):
        seen = []
        for _ in each.agent_iter(60):
            seen.append(each.last())
            each.step(None if seen[-1][2] else 7)
        seen.append(each.render())
        each.reset()
        futures.append([*seen, each.unwrapped.position().game.level_seed])
    np.testing.assert_equal(*futures)
