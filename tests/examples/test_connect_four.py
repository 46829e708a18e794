"""The connect-four example is right, and gets everything that a built-in game gets."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test

from planzoo.envs import Position, check_game, make_game
from planzoo.envs.adapters.aec import GameEnv
from planzoo.planners import make_agent
from planzoo.wrappers import BatchedEnv, SeatEnv

FILE = Path(__file__).parents[2] / "examples" / "connect_four.py"
SPEC = f"python:{FILE}:ConnectFour"


def test_it_passes_the_check():
    summary = check_game(SPEC, games=10)
    assert summary.finished_games == 10


def test_it_agrees_with_openspiel_move_by_move():
    pyspiel = pytest.importorskip("pyspiel")
    peer, game, moves = pyspiel.load_game("connect_four"), make_game(SPEC), np.random.default_rng(0)
    results, boards = set(), {}
    for _ in range(300):
        state, position = peer.new_initial_state(), Position(game)
        while not state.is_terminal():
            assert position.player == state.current_player()
            assert position.legal_actions == state.legal_actions()
            # Putting wins off makes for full boards and draws.
            quiet = [each for each in state.legal_actions() if not state.child(each).is_terminal()]
            action = int(moves.choice(quiet or state.legal_actions()))
            state.apply_action(action)
            position, rewards = position.step(action)
            assert rewards.ravel().tolist() == state.returns()
            assert str(position).replace(" ", "").lower() == str(state).strip()
            assert boards.setdefault(position.key, str(state)) == str(state)
        assert position.is_over
        cells = np.array([list(row) for row in str(state).split()])
        assert np.array_equal(position.observe(1), np.dstack([cells == "o", cells == "x"]))
        results.add(state.returns()[0])
    assert results == {-1, 0, 1}


@pytest.mark.parametrize(
    "agent", ["minimax:depth=2", "alphabeta:depth=4", "expectiminimax:depth=2", "uct", "mcts"]
)
def test_every_planner_blocks_three_in_a_row(agent):
    position = Position(make_game(SPEC)).after([3, 0, 3, 0, 3])
    assert make_agent(agent, seed=0).act(position) == 3


@pytest.mark.filterwarnings("ignore")
def test_it_is_a_pettingzoo_env():
    api_test(GameEnv(SPEC), num_cycles=50)


@pytest.mark.filterwarnings("ignore")
def test_it_is_a_gymnasium_env_and_a_batch():
    check_env(SeatEnv(SPEC, opponent="random"), skip_render_check=True)
    batch = BatchedEnv(SPEC, 8)
    _, info = batch.reset(seed=0)
    finished = np.zeros(8, bool)
    for _ in range(21):
        observations, _, terminated, _, info = batch.step(info["action_mask"].argmax(axis=1))
        finished |= terminated
    assert observations.shape == (8, 6, 7, 2)
    assert finished.all()


def test_the_command_line_plays_it_in_workers():
    command = ["match", SPEC, "mcts:simulations=200", "random", "--games", "4", "--workers", "2"]
    done = subprocess.run(
        [sys.executable, "-m", "planzoo.cli", *command, "--json"], capture_output=True, check=True
    )
    assert json.loads(done.stdout)["agents"][0]["wins"] == 4
