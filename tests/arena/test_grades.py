import functools
import json

import numpy as np
import pytest
from pig import Pig

from planzoo.arena import exploitability, grade
from planzoo.cli import main
from planzoo.envs import Position, UsageError, make_game
from planzoo.planners import Agent, Plan, TableAgent, solve

RACE = "coin_race:rounds=2"


class Fixed(Agent):
    """Draws its move by the odds `plays`, and reports the odds `claims`, both by a move's rank."""

    def __init__(self, plays, claims=None):
        super().__init__()
        self.plays, self.claims = plays, claims or plays

    def odds(self, position, weight):
        odds = np.zeros(position.game.traits.actions)
        odds[position.legal_actions] = [weight(rank) for rank in range(len(position.legal_actions))]
        return odds / odds.sum()

    def choose(self, position, stop):
        odds = self.odds(position, self.plays)
        action = int(np.searchsorted(odds.cumsum(), self.random.random() * 0.999999, "right"))
        return Plan(action=action, policy=self.odds(position, self.claims), action_values=odds)


def even(rank):
    return 1


def leaning(rank):
    return 0.5**rank


def first(rank):
    return rank == 0


@functools.cache
def openspiels(weight):
    pyspiel = pytest.importorskip("pyspiel")
    game = pyspiel.load_game("tic_tac_toe")
    policy = (
        pyspiel.UniformRandomPolicy(game)
        if weight is even
        else pyspiel.PreferredActionPolicy(range(9))
    )
    return pyspiel.exploitability(game, policy)


@pytest.mark.parametrize("game", ["tictactoe", RACE])
def test_perfect_play_is_not_exploitable(game):
    found = grade(game, "table", samples=4)
    assert (found.by_seat, found.optimal_share, found.mistakes) == ((0, 0), 1, ())


@pytest.mark.parametrize(
    "agent, weight",
    [("random", even), (Fixed(first, claims=even), first), (Fixed(first, claims=leaning), first)],
    ids=["random", "claims to mix", "greedy"],
)
def test_it_is_openspiels_figure_for_what_the_agent_really_plays(agent, weight):
    found = grade("tictactoe", agent)
    assert found.is_exact
    assert found.exploitability == pytest.approx(openspiels(weight), abs=1e-9)


def by_recursion(position, seat, agent):
    """The first player's value when the other seat plays its best against the agent."""
    if position.is_over:
        return 0
    odds = position.chance_outcomes
    if position.player == seat:
        odds = {move: p for move, p in enumerate(agent.odds(position, agent.plays)) if p}
    values = {}
    for move in odds or position.legal_actions:
        following, rewards = position.step(move)
        values[move] = rewards[0, 0] + by_recursion(following, seat, agent)
    best = max if position.player == 0 else min
    return sum(odds[move] * values[move] for move in odds) if odds else best(values.values())


def test_a_mixed_agent_in_a_game_of_chance_whether_it_tells_its_odds_or_not():
    game, honest = make_game("coin_race:rounds=1"), Fixed(leaning)
    value = solve(game).probe(Position(game)).value
    losses = [(value - by_recursion(Position(game), s, honest)) * (1 - 2 * s) for s in (0, 1)]
    assert grade(game, honest).by_seat == pytest.approx(losses)
    for claims in (first, even):
        counted = grade(game, Fixed(leaning, claims), samples=12)
        assert not counted.is_exact
        assert counted.by_seat == pytest.approx(losses, rel=0.2)


def test_the_costliest_mistake_is_found_and_exploited():
    class Slips(TableAgent):
        def choose(self, position, stop):
            is_centre = position.history == (4,)
            return Plan.certain(1, 9) if is_centre else super().choose(position, stop)

    found = grade("tictactoe", Slips(), samples=4)
    (mistake,) = found.mistakes
    assert (found.by_seat, found.exploitability) == ((0, 1), 0.5)
    assert (mistake.position.history, mistake.cost, len(mistake.best)) == ((4,), 1, 4)
    assert found.optimal_share == pytest.approx(1 - 1 / found.positions)
    assert found._repr_html_().count("<img") == 1


def test_cycles_and_lone_players():
    game = Pig(goal=6)
    assert exploitability(game, "table", samples=4) == 0 < exploitability(game, "random")
    lake = "gym:FrozenLake-v1:is_slippery=false"
    assert exploitability(lake, "table") == 0
    assert exploitability(lake, Fixed(first)) == 1  # it walks into the wall for ever


def test_the_command(capsys):
    assert main(["grade", RACE, "random", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["exploitability"] == pytest.approx(np.mean(printed["by_seat"]))
    assert main(["grade", RACE, "random"]) == 0
    assert f"plays {printed['mistakes'][0]['move']}" in capsys.readouterr().out
    with pytest.raises(UsageError, match="max_positions"):
        grade("tictactoe", "random", max_positions=100)
