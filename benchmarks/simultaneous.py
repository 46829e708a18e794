"""How near `mcts` comes to an equilibrium where players move at once."""

import argparse

import numpy as np

from planzoo.envs import Position, make_game
from planzoo.planners import MCTS

METHODS = ("regret_matching", "exp3", "decoupled", "rollout")
EQUILIBRIUM = np.array([1, 10, 5]) / 16


def seat(position, player):
    return Position(position.game, position.state, history=position.history, player=player)


def played_policy(agent, method, position):
    if len(position.legal_actions) == 1:
        return position.action_mask
    plan = agent.plan(position)
    return plan.policy if method in METHODS[:2] else np.eye(len(plan.policy))[plan.action]


def best_response_gain(agent, method, start):
    """What player 1 can expect against the agent's strategies, in a game that is worth 0."""
    known = {}

    def after(position, actions):
        gain = 0.0
        for action in actions:
            position, rewards = position.step(action)
            gain += rewards[1, 0]
        return gain + value(position)

    def value(position):
        if position.is_over:
            return 0.0
        if position.key not in known:
            if odds := position.chance_outcomes:
                known[position.key] = sum(odds[each] * after(position, [each]) for each in odds)
            else:
                policy = played_policy(agent, method, position)
                known[position.key] = max(
                    sum(policy[own] * after(position, [own, reply]) for own in policy.nonzero()[0])
                    for reply in seat(position, 1).legal_actions
                )
        return known[position.key]

    return value(start)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=METHODS)
    parser.add_argument("--goofspiel", default="goofspiel(num_cards=4,points_order=descending)")
    parser.add_argument("--simulations", type=int, default=10_000, help="a move of Goofspiel")
    arguments = parser.parse_args()
    biased = Position(make_game("openspiel:matrix_brps"))
    goofspiel = Position(make_game(f"openspiel:{arguments.goofspiel}"))
    for method in arguments.methods:
        agents = (MCTS(simulations=100_000, simultaneous=method, seed=seed) for seed in range(3))
        error = max(abs(played_policy(each, method, biased) - EQUILIBRIUM).max() for each in agents)
        agent = MCTS(simulations=arguments.simulations, simultaneous=method, reuse=False, seed=0)
        gain = best_response_gain(agent, method, goofspiel)
        print(f"{method}: off by {error:.3f}, and a best response gains {gain:.3f}", flush=True)


if __name__ == "__main__":
    main()
