"""AlphaGo's records and weights, made once."""

import pytest
from tiny_alphago import GAME, TINY

from planzoo.envs import Position, make_game
from planzoo.envs.go.replay import Move
from planzoo.envs.go.sgf import SgfGame
from planzoo.planners import make_agent
from planzoo.training import train


@pytest.fixture(scope="session")
def records(tmp_path_factory):
    """Games of `mcts` against itself."""
    agent, texts = make_agent("mcts:simulations=150", seed=0), []
    for _ in range(120):
        position = Position(make_game(GAME))
        while not position.is_over:
            position = position.after([agent.act(position)])
        moves = tuple(Move(index % 2, action) for index, action in enumerate(position.history))
        texts.append(SgfGame(board_size=5, komi=0.5, steps=moves).encode())
    file = tmp_path_factory.mktemp("records") / "games.sgf"
    file.write_bytes(b"".join(texts))
    return file


@pytest.fixture(scope="session")
def tiny(records, tmp_path_factory):
    return train("alphago", GAME, tmp_path_factory.mktemp("run"), records=records, **TINY)
