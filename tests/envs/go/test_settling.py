"""When Go's MCTS passes, and resigns."""

import numpy as np
import pytest

from planzoo.envs import Position, make_game
from planzoo.envs.go.dead_stones import judge
from planzoo.planners import MCTS, UnsuitableGameError


def position(rows, mover, komi=0.5, **settings):
    go = make_game("go", board_size=len(rows), komi=komi, **settings)
    cells = np.array(list("".join(rows)))
    return Position(go, go.set_up(*(np.flatnonzero(cells == mark) for mark in "XO"), mover))


SETTLED = [".X.XO.O", "XXXXOOO", ".X.XO.O", "XXXXOOO", ".X.XO.O", "XXXXOOO", ".X.XO.O"]
NEUTRAL_POINT = [*SETTLED[:3], "XXX.OOO", *SETTLED[4:]]
DEAD_STONE = ["O..XO.O", *SETTLED[1:]]


@pytest.mark.parametrize("mover", [0, 1])
def test_winner_and_loser_both_pass_a_settled_game(mover):
    for seed in range(5):
        plan = MCTS(simulations=200, seed=seed).plan(position(SETTLED, mover))
        assert (plan.action, plan.policy.argmax(), plan.resigns) == (49, 49, False)
        assert plan.value == plan.action_values[49] == pytest.approx(1 - 2 * mover, abs=0.2)


@pytest.mark.parametrize("rows", [NEUTRAL_POINT, DEAD_STONE, ["." * 7] * 7])
def test_a_sure_winner_does_not_pass_while_a_point_is_open(rows):
    start = position(rows, 0, komi=-100)
    assert start.game.ending(start.state).gains is None
    assert 49 not in {MCTS(simulations=200, seed=seed).act(start) for seed in range(10)}


def test_the_owner_of_a_dead_stone_has_nothing_to_play_for():
    start = position(DEAD_STONE, 1)
    assert start.game.ending(start.state).gains.tolist() == [[1], [-1]]


def test_self_play_ends_by_passes_with_the_right_result():
    for seed in range(4):
        agent, now = MCTS(simulations=300, seed=seed), position(["." * 7] * 7, 0, komi=8.5)
        while not now.is_over:
            now = now.after([agent.act(now)])
        assert now.history[-2:] == (49, 49)
        assert (judge(now.game, now.state).score > 0) == (now.game.score(now.state) > 0)


def test_it_resigns_only_on_request_and_only_when_surely_lost():
    lost, even = position(NEUTRAL_POINT, 1), position(["." * 7] * 7, 0, komi=8.5)
    plan = MCTS(resign=0.05, seed=0).plan(lost)
    assert plan.resigns
    assert plan.action in lost.legal_actions
    assert not MCTS(seed=0).plan(lost).resigns
    assert not MCTS(resign=0.05, seed=0).plan(even).resigns
    assert not any(MCTS(resign=0.05, simulations=2, seed=n).plan(even).resigns for n in range(20))
    with pytest.raises(UnsuitableGameError, match="resign needs an opponent"):
        MCTS(resign=0.05).plan(Position(make_game("gym:FrozenLake-v1")))


def test_playouts_keep_a_narrow_lead_under_territory_scoring():
    """Only Black has room to fill, and that must cost it nothing."""
    rows = ["...XO.O", "XXXXOOO", "..XXO.O", "XXXXOOO", "..XXO.O", "XXXXOOO", "..XXO.O"]
    start = position(rows, 0, komi=4.5, scoring="territory")
    assert start.game.result(start.state) == "B+0.5"
    assert start.game.ending(start.state).gains.tolist() == [[1], [-1]]
