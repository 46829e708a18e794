"""The search of AlphaZero and MuZero, under guides whose answers are known."""

import numpy as np
import pytest
import torch
from tictactoe_oracle import open_positions
from toy_games import Graph, PythonGraph, chance, graph, move

from planzoo.envs import Position, make_game
from planzoo.planners.networks import Design
from planzoo.planners.networks.factories import new_network
from planzoo.planners.networks.inputs import Reader
from planzoo.planners.networks.scalars import Bins, squash, unsquash
from planzoo.planners.search.batch import BatchedSearch, SearchSettings, at_temperature
from planzoo.planners.search.leaves.rules_model import RulesModel

ROOTS = ["gumbel", "puct"]


def design_for(game, **changes):
    parts = Reader(game.traits.observation_space).parts
    return Design(parts=parts, actions=game.traits.actions, players=game.player_count, **changes)


class Clueless:
    """A uniform policy, and a value of 0 unless told."""

    def __init__(self, game, value=lambda seen: np.zeros(len(seen)), **changes):
        self.design, self.value, self.batches = design_for(game, **changes), value, []

    def evaluate(self, observations, masks):
        self.batches.append(len(masks))
        return masks / masks.sum(axis=1, keepdims=True), self.value(observations[0])


def search(positions, guide=None, random=None, **settings):
    model = RulesModel.of_network(positions[0].game, guide or Clueless(positions[0].game))
    batch = BatchedSearch(model, SearchSettings(**settings), len(positions))
    return batch.run(positions, len(positions), random)


@pytest.mark.parametrize("kind", [Graph, PythonGraph])
@pytest.mark.parametrize("player", [0, 1])
@pytest.mark.parametrize("root", ROOTS)
def test_moving_again_after_chance_keeps_the_sign(root, player, kind):
    win = 1 - 2 * player
    again = move(player, -win, win)
    game = graph(move(player, 0, (0, chance((0.5, (0, again)), (0.5, (0, again))))), kind=kind)
    found = search([Position(game)], root=root, simulations=400)
    assert found.actions[0] == 1
    assert found.action_values[0, 1] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("simulations", [2, 3, 50])
def test_a_gamble_is_worth_its_mean_from_its_first_visit(simulations):
    game = graph(move(0, 0.4, (0, chance((0.75, 1), (0.25, -1)))))
    found = search([Position(game)], simulations=simulations)
    assert found.action_values[0, :2] == pytest.approx([0.4, 0.5])
    assert found.actions[0] == 1


def test_discounting_counts_moves_and_not_chance():
    game = graph(move(0, (0, chance((1.0, (0, move(1, (0, move(0, 1)))))))))
    found = search([Position(game)], Clueless(game, discount=0.9), simulations=2000)
    assert found.values[0] == pytest.approx(0.81, abs=0.005)


@pytest.mark.parametrize(("root", "lanes"), [("gumbel", 1), ("puct", 1), ("puct", 8)])
def test_search_alone_solves_late_tictactoe(root, lanes):
    solved = {moves: values for moves, values in open_positions().items() if len(moves) == 5}
    positions = [Position(make_game("tictactoe")).after(moves) for moves in solved]
    found = search(positions, root=root, lanes=lanes, simulations=200)
    for action, values in zip(found.actions, solved.values(), strict=True):
        assert values[action] == max(values.values())


def test_games_in_one_batch_are_searched_as_if_alone():
    game = make_game("coin_race")
    guide = Clueless(game, lambda seen: np.tanh(seen[:, 0] - seen[:, 1]))
    positions = [Position(game).after(moves) for moves in ([], [4, 0], [1, 0, 2, 1])]
    together = search(positions, guide, simulations=30)
    assert len(guide.batches) <= 31
    for row, position in enumerate(positions):
        alone = search([position], guide, simulations=30)
        np.testing.assert_array_equal(alone.action_values[0], together.action_values[row])


def test_halving_shares_out_the_simulations():
    found = search([Position(make_game("go", board_size=5))], simulations=64)
    assert sorted(found.visits[0])[-16:] == [1] * 8 + [3] * 4 + [7] * 2 + [15] * 2


def test_gumbel_noise_draws_from_the_prior():
    game, prior = make_game("coin_race"), np.array([0.5, 0.2, 0.1, 0.1, 0.1, 1e-9])
    guide = Clueless(game)
    guide.evaluate = lambda seen, masks: (np.tile(prior, (len(masks), 1)), np.zeros(len(masks)))
    found = search([Position(game)] * 4000, guide, np.random.default_rng(0), simulations=2)
    assert np.bincount(found.actions, minlength=6) / 4000 == pytest.approx(prior, abs=0.03)


def test_root_noise_and_temperature_vary_puct():
    positions, random = [Position(make_game("tictactoe"))] * 50, np.random.default_rng(0)
    assert len(set(search(positions, root="puct", simulations=20).actions)) == 1
    assert len(set(search(positions, None, random, root="puct", simulations=20).actions)) > 5
    policies = np.tile([0.75, 0.25, 0], (4000, 1))
    for temperature, share in ((0, 0), (0.5, 0.1), (1, 0.25)):
        actions = at_temperature(policies, temperature, random)
        assert actions.mean() == pytest.approx(share, abs=0.02)


@pytest.mark.parametrize("root", ROOTS)
@pytest.mark.parametrize("simulations", [0, 1, 2, 200])
@pytest.mark.parametrize("logit", [1e4, np.inf, np.nan])
def test_all_the_weight_on_a_taken_cell(root, simulations, logit):
    game = make_game("tictactoe")
    network = new_network("alphazero", design_for(game), 0)
    with torch.no_grad():
        network.head.output.bias[4] = logit
    found = search([Position(game).after([4])], network, root=root, simulations=simulations)
    assert found.actions[0] != 4
    assert found.policies[0, 4] == 0
    assert found.policies.sum() == pytest.approx(1)


def test_a_full_tree_ends_the_search():
    found = search([Position(make_game("go", board_size=5))], simulations=10**6, memory_mb=0.1)
    assert 20 < found.visits.sum() < 200


def test_the_scaling_is_invertible_and_bins_keep_a_gambles_mean():
    numbers = torch.tensor([-5000.0, -1, 0, 0.01, 3, 300], dtype=torch.float64)
    assert unsquash(squash(numbers)).tolist() == pytest.approx(numbers.tolist(), abs=1e-6)
    assert squash(numbers)[4] == pytest.approx(1.003)
    bins, targets = Bins(100), torch.tensor([-3.0, 0.2, 70])
    logits = torch.zeros(bins.count, requires_grad=True)
    optimiser = torch.optim.Adam([logits], lr=0.5)
    for _ in range(300):
        optimiser.zero_grad()
        bins.loss(logits.expand(3, -1), targets).mean().backward()
        optimiser.step()
    assert bins.mean(logits).item() == pytest.approx(targets.mean().item(), abs=0.1)
