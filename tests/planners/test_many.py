"""Planners that answer all of a batch's games at once play as they do one by one."""

import numpy as np
import pytest
from tictactoe_oracle import open_positions

from planzoo.envs import Position, make_game
from planzoo.planners import UCT, AlphaZero, Plan, make_agent
from planzoo.planners.many import ManyPositions
from planzoo.wrappers import BatchedEnv

TICTACTOE, COIN_RACE = Position(make_game("tictactoe")), Position(make_game("coin_race"))
SOLVED = list(open_positions().items())[::15]
BOARDS = [TICTACTOE.after(moves) for moves, _ in SOLVED]
RACES = [COIN_RACE.after([action, coin]) for action in range(6) for coin in range(2)]


def together(positions):
    states, players = (
        np.array([getattr(each, name) for each in positions]) for name in ("state", "player")
    )
    return ManyPositions(positions[0].game, states, players, positions.__getitem__)


@pytest.mark.parametrize(
    ("spec", "positions"),
    [
        ("uct:simulations=20", BOARDS),
        ("mcts:simulations=40,reuse=false", BOARDS),
        ("mcts:simulations=40,reuse=false,backup=max,choose_by=value", RACES),
        ("alphazero:simulations=4", BOARDS),
    ],
)
def test_the_actions_are_those_of_single_plans(spec, positions):
    at_once, singly = (make_agent(spec, seed=0) for _ in range(2))
    assert at_once.act_in_all(together(positions)) == [singly.act(each) for each in positions]


def test_a_network_is_asked_about_all_waiting_games_together():
    def clueless(observations):
        sizes.append(len(observations))
        return np.zeros((len(observations), 9)), np.zeros(len(observations))

    sizes, opponent = [], AlphaZero(network=clueless, simulations=4)
    BatchedEnv("tictactoe", 32, opponent=opponent, seat=1).reset(seed=0)
    assert sizes == [32] * 5


def test_a_table_draws_among_its_best_moves_by_its_seed():
    agent = make_agent("table", seed=0)
    agent.plan(TICTACTOE)
    agent.reset(seed=1)
    actions = agent.act_in_all(together(BOARDS))
    for action, (_, values) in zip(actions, SOLVED, strict=True):
        assert values[action] == max(values.values())
    agent.reset(seed=1)
    assert agent.act_in_all(together(BOARDS)) == actions
    assert set(agent.act_in_all(together([TICTACTOE] * 200))) == set(range(9))


def test_a_subclass_that_chooses_otherwise_is_heeded():
    class Mixin:
        def choose(self, position, stop):
            return Plan.certain(position.legal_actions[-1], 9)

    class Last(Mixin, UCT):
        pass

    envs = BatchedEnv("tictactoe", 4, opponent=Last(), seat=1)
    assert (envs.reset(seed=0)[1]["action_mask"].argmin(axis=1) == 8).all()
