"""PUCT's choice of a move by a lower bound on its value."""

import numpy as np
import pytest

from planzoo.envs import Position, UsageError, make_game
from planzoo.planners import make_agent
from planzoo.planners.search.lower_bound import best_by_lower_bound


@pytest.mark.parametrize(
    ("values", "visits", "spread", "best"),
    [
        ([0.2, 0.31], [100, 25], 2, 1),  # bounds of 0.1 and 0.11
        ([0.2, 0.29], [100, 25], 2, 0),
        ([0.2, 0.31], [100, 25], 20, 0),
        ([0.2, 1.0], [100, 14], 2, 0),
        ([np.nan, -1.0], [0, 1], 2, 1),
    ],
)
def test_a_better_value_must_outweigh_its_fewer_visits(values, visits, spread, best):
    found = best_by_lower_bound(np.array([values]), np.array([visits]), np.array([spread]))
    assert found.tolist() == [best]


def test_on_go_it_is_alphazeros_usual_choice_and_changes_nothing_else():
    usual = make_agent("alphazero:simulations=210")
    by_visits = make_agent("alphazero:simulations=210,choose_by=visits")
    position, changed = Position(make_game("go")), 0
    for _ in range(30):
        plan, other = usual.plan(position), by_visits.plan(position)
        assert np.array_equal(plan.visits, other.visits)
        assert other.visits[other.action] == other.visits.max()
        assert usual.lines(1)[0][0] == plan.action
        assert plan.value >= other.value
        changed += plan.action != other.action
        position = position.after([plan.action])
    assert changed


@pytest.mark.parametrize("name", ["alphazero", "muzero"])
@pytest.mark.parametrize("budget", ["simulations=0", "simulations=100", "seconds=0.02"])
def test_it_takes_a_win_with_or_without_bounds_on_the_returns(name, budget):
    position = Position(make_game("tictactoe")).after([0, 3, 1, 4])
    assert make_agent(f"{name}:{budget},choose_by=lower_bound").plan(position).action == 2


@pytest.mark.parametrize(
    ("settings", "cause"),
    [("choose_by=luck", "choose_by"), ("choose_by=visits,root=gumbel", "needs root=puct")],
)
def test_a_bad_choice_is_refused(settings, cause):
    with pytest.raises(UsageError, match=cause):
        make_agent(f"alphazero:{settings}")


def test_on_go_the_priors_of_a_search_are_softened():
    position = Position(make_game("go")).after([40])
    own = make_agent("alphazero:simulations=0,root=puct").plan(position).policy
    agent = make_agent("alphazero:simulations=210")
    agent.plan(position)
    softened = own ** (1 / 1.2) / (own ** (1 / 1.2)).sum()
    children = agent.search_tree(1, 3).children
    assert [each.probability for each in children] == pytest.approx(
        [softened[each.action] for each in children], rel=1e-3
    )
