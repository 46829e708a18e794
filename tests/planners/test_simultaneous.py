"""Search where players move at once, against exact equilibria and best responses."""

import functools

import numpy as np
import pytest

from planzoo.envs import CHANCE, Position, UsageError, make_game
from planzoo.planners import MCTS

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
