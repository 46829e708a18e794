"""Specs of outside games: they parse, they make the same game again, and they cross processes."""

import copy
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from pettingzoo.test import api_test

from planzoo.envs import Episode, Position, UsageError, make_game, register_game
from planzoo.envs.adapters.aec import GameEnv
from planzoo.envs.core.specs import format_spec
from planzoo.planners import MCTS

COUNTDOWN = """
from dataclasses import dataclass
from gymnasium import spaces
from planzoo.envs import NOBODY, Game, Traits

@dataclass
class Pile:
    left: int

@dataclass(frozen=True)
class Countdown(Game):
    start: int = 9

    def declare(self):
        return Traits(players=1, actions=2, max_moves=99, observation_space=spaces.Discrete(99))
    def initial_state(self):
        return Pile(self.start)
    def to_move(self, state):
        return 0 if state.left > 1 else NOBODY
    def legal_actions(self, state, actions):
        actions[:2] = 0, 1
        return 2
    def step(self, state, action, rewards):
        state.left -= 1 + action
        rewards[0, 0] += 1
    def observe(self, state, player, observation):
        observation[...] = state.left
"""


@pytest.fixture
def game_file(tmp_path):
    folder = tmp_path / "my games"
    folder.mkdir()
    # As Windows' Notepad saves it.
    (folder / "countdown.py").write_text(COUNTDOWN, encoding="utf-8-sig", newline="\r\n")
    return folder / "countdown.py"


@pytest.fixture
def specs(game_file):
    return [
        f"python:{game_file}:Countdown:start=12",
        "gym:gymnasium.envs:CartPole-v1:max_episode_steps=30",
        "gym:Blackjack-v1:natural=true,seed=1",
        "gym:deep-sea-treasure-v0:weights=[objective_0=2,objective_1=1]",
        "pettingzoo:classic/go-v6:board_size=3,komi=0.5",
        "openspiel:nim:pile_sizes='2;3;4'",
    ]


@pytest.mark.filterwarnings("ignore:.*precision lowered")
def test_games_and_positions_reach_a_spawned_process(specs):
    agent = MCTS(simulations=20, reuse=False, seed=0)
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn) as pool:
        for spec in specs:
            episode = Episode.begin(make_game(spec), np.random.default_rng(0))
            game, start = episode.game, episode.position()
            assert pool.submit(make_game, format_spec(game.name, game.settings)).result() == game
            there = pool.submit(agent.plan, start).result()
            here = copy.deepcopy(agent).plan(start)
            assert np.array_equal(there.action_values, here.action_values, equal_nan=True), spec


@pytest.mark.filterwarnings("ignore")
def test_outside_games_get_our_envs(specs):
    for spec in specs:
        env = GameEnv(spec, render_mode="ansi")
        api_test(env, num_cycles=20)
        env.reset(seed=0)
        for twin in (copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
            assert twin.position().legal_actions == env.position().legal_actions
        assert env.render()


def test_a_path_may_hold_a_colon_and_be_relative(game_file, monkeypatch):
    folder = game_file.parent / "C:"
    folder.mkdir()
    game_file.rename(folder / "game.py")
    monkeypatch.chdir(game_file.parent)
    game = make_game("python:C:/game.py:Countdown:start=5", start=4)
    monkeypatch.chdir(folder)
    assert make_game(format_spec(game.name, game.settings)) == game
    assert Position(game).observation == 4


def test_an_edited_file_is_read_again(game_file):
    assert make_game(f"python:{game_file}:Countdown").start == 9
    game_file.write_text(COUNTDOWN.replace("= 9", "= 8"))
    assert make_game(f"python:{game_file}:Countdown").start == 8


def test_a_class_with_its_own_constructor_keeps_its_settings(game_file):
    plain = COUNTDOWN.replace("@dataclass(frozen=True)", "")
    game_file.write_text(plain.replace("start: int = 9", "def __init__(self, n=9): self.start = n"))
    game = pickle.loads(pickle.dumps(make_game(f"python:{game_file}:Countdown:n=4")))
    assert make_game(format_spec(game.name, game.settings)).start == 4


def test_a_module_may_stand_for_the_file():
    game = make_game("python:planzoo.envs.coin_race:CoinRace:rounds=2")
    assert game.traits.max_moves == 4


def test_an_error_in_the_file_names_its_line(game_file):
    game_file.write_text("import math\nmath.sqrt(-1)\n")
    with pytest.raises(UsageError, match=r"countdown.py, line 2: ValueError"):
        make_game(f"python:{game_file}:Countdown")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("gym", "as in gym:FrozenLake-v1"),
        ("gym:seed=1", "as in gym:FrozenLake-v1"),
        ("gym:FrozenLak-v1", "Did you mean: `FrozenLake`"),
        ("gym:FrozenLake-v1:slippery=false", "unexpected keyword argument 'slippery'"),
        ("gym:FrozenLake-v1:seed=-1", "seed must be a whole number"),
        ("gym:CartPole-v1:max_moves=0", "max_moves must be a whole number"),
        ("gym:CartPole-v1:weights=[1,2]", "one number for each of reward"),
        ("pettingzoo:classic/conect_four-v3", "did you mean 'classic/connect_four-v3'"),
        ("gymnasium:CartPole-v1", "unknown game 'gymnasium'.*gym:"),
        ("python:FILE", "write python:FILE:CLASS"),
        ("python:missing.py:Countdown", "there is no file missing.py"),
        ("python:FILE:Countdwn", "unknown Game class.*Countdown"),
        ("python:FILE:Pile", "unknown Game class"),
        ("python:FILE:Countdown:begin=3", "has no setting 'begin'"),
    ],
)
def test_a_mistaken_spec_gets_one_helpful_line(spec, message, game_file):
    with pytest.raises(UsageError, match=message) as caught:
        make_game(spec.replace("FILE:", f"{game_file}:"))
    assert "\n" not in str(caught.value)


def test_the_prefixes_cannot_be_registered():
    with pytest.raises(UsageError, match="already registered"):
        register_game("gym", dict)
