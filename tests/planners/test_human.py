import io

import numpy as np
import pytest

from planzoo.arena.analysis.moves import play_moves
from planzoo.envs import Position, UsageError, make_game
from planzoo.planners import make_agent


@pytest.mark.parametrize(
    "game, typed, action",
    [
        ("go", "e5\r\n", 40),
        ("go", " PASS\n", 81),
        ("go", "40\n", 40),
        ("coin_race", "Tails2\n", 3),
        ("tictactoe", "\ufeff8", 8),
        ("openspiel:tic_tac_toe", "X(1, 2)\n", 5),
    ],
)
def test_a_move_is_read_by_name_or_number_as_in_an_analysis(game, typed, action, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    start = Position(make_game(game))
    assert make_agent("human").act(start) == action
    assert play_moves(start, typed, np.random.default_rng(0)).history[0] == action


def test_a_bad_move_is_asked_again_and_the_end_of_input_is_an_error(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("4\n?\n-1\n0\n"))
    position = Position(make_game("tictactoe")).after([4])
    assert make_agent("human").act(position) == 0
    printed = capsys.readouterr()
    assert not printed.out
    assert "'4' is no legal move" in printed.err
    assert "Legal moves: 0, 1, 2, 3, 5, 6, 7, 8" in printed.err
    with pytest.raises(UsageError, match="input ended"):
        make_agent("human").act(position)
