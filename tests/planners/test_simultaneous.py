"""Search where players move at once, against exact equilibria and best responses."""

import functools

import numpy as np
import pytest
from seat_games import Purses, PythonPurses

from planzoo.envs import CHANCE, Position, UsageError, make_game
from planzoo.planners import MCTS, AlphaZero, Evaluator

BIASED = make_game("openspiel:matrix_brps")


def seat(position, player):
    return Position(position.game, position.state, history=position.history, player=player)


@pytest.mark.parametrize("player", [0, 1])
def test_regret_matching_finds_the_equilibrium_by_default(player):
    plan = MCTS(simulations=30_000, seed=player).plan(seat(Position(BIASED), player))
    assert plan.policy == pytest.approx(np.array([1, 10, 5]) / 16, abs=0.05)
    assert plan.value == pytest.approx(0, abs=1)
    assert plan.visits.sum() == plan.simulations == 30_000


@pytest.mark.parametrize("method", ["regret_matching", "exp3"])
def test_the_action_is_drawn_from_a_mixed_strategy(method):
    start = Position(make_game("openspiel:matrix_rps"))
    agent = MCTS(simulations=2000, simultaneous=method, seed=0)
    agent.plan(start)
    plans = [agent.plan(start) for _ in range(12)]
    assert plans[-1].policy == pytest.approx([1 / 3] * 3, abs=0.08)
    assert {plan.action for plan in plans} == {0, 1, 2}


@pytest.mark.parametrize("method", ["regret_matching", "exp3", "decoupled"])
@pytest.mark.parametrize("player", [0, 1])
def test_each_method_finds_a_dominant_move_and_shows_its_own(method, player):
    agent = MCTS(simulations=3000, simultaneous=method, seed=0)
    plan = agent.plan(seat(Position(make_game("openspiel:matrix_pd")), player))
    assert plan.policy[1] > 0.9
    root = agent.search_tree(2, 2)
    assert (root.mover, root.children[0].action) == (player, plan.action)
    assert agent.lines(1) == [[plan.action]]


def best_response_gain(agent, start, player):
    """What the other seat can expect against the agent's strategies, in a game worth 0."""

    @functools.cache
    def value(history):
        position = start.after(history)
        if position.is_over:
            return 0.0

        def after(*actions):
            there, gain = position, 0.0
            for action in actions:
                there, rewards = there.step(action)
                gain += rewards[1 - player, 0]
            return gain + value(there.history)

        if position.player == CHANCE:
            return sum(odds * after(each) for each, odds in position.chance_outcomes.items())
        policy = agent.plan(seat(position, player)).policy
        return max(
            sum(
                policy[own] * after(*(own, reply)[:: 1 - 2 * player]) for own in policy.nonzero()[0]
            )
            for reply in seat(position, 1 - player).legal_actions
        )

    return value(())


def test_in_goofspiel_a_best_response_gains_little():
    start = Position(make_game("openspiel:goofspiel(num_cards=3,points_order=descending)"))
    gains = {
        method: best_response_gain(MCTS(simulations=2000, simultaneous=method, seed=0), start, 1)
        for method in ("regret_matching", "rollout")
    }
    assert gains["regret_matching"] < 0.1
    assert gains["regret_matching"] <= gains["rollout"]


def test_a_rule_for_one_chooser_needs_the_others_rolled_out():
    assert MCTS(selection="thompson", simulations=50).act(Position(BIASED)) in range(3)
    with pytest.raises(UsageError, match="selection needs simultaneous=rollout"):
        MCTS(selection="thompson", simultaneous="exp3").plan(Position(BIASED))


def network_of(policy):
    return lambda seen: (np.log(np.tile(policy, (len(seen), 1))), np.zeros(len(seen)))


@pytest.mark.parametrize("player", [0, 1])
def test_alphazero_values_each_move_against_the_others_policy(player):
    policy = np.array([1, 5, 2]) / 8
    payoffs = np.array([[0, -25, 50], [25, 0, -5], [-50, 5, 0]])
    agent = AlphaZero(network=network_of(policy), simulations=30, seed=0)
    plan = agent.plan(seat(Position(BIASED), player))
    assert plan.action_values == pytest.approx(payoffs @ policy)
    assert plan.action == 1
    assert agent.lines(1) == [[1]]
    assert agent.search_tree(2, 3).mover == player


def test_alphazeros_draws_miss_no_rare_choice_in_the_long_run():
    agent = AlphaZero(network=network_of(np.array([1, 10, 5]) / 16), simulations=3, seed=0)
    values = [agent.plan(Position(BIASED)).action_values for _ in range(300)]
    assert np.mean(values, axis=0) == pytest.approx([0, 0, 0], abs=0.8)


class SpendsByItsSeat(Evaluator):
    """Player 0 prefers action 0, and so on. Nothing more is expected of any position."""

    def policies(self, positions):
        return [np.eye(3)[each.player] + 1e-9 for each in positions]

    def values(self, positions, random):
        return np.zeros(len(positions))


@pytest.mark.parametrize("game", [Purses(together=True), PythonPurses(together=True)])
def test_alphazero_asks_what_each_other_player_would_choose(game):
    last_turn = Position(game, np.array([0, 1, 1, 1]), player=2)
    plan = AlphaZero(network=SpendsByItsSeat(), simulations=3, seed=0).plan(last_turn)
    # It spends an action's price, and player 1's action costs it one gift at a weight of 0.5.
    assert plan.action_values == pytest.approx([0.5, 1.5, 2.5])
