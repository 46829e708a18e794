"""AlphaZero: the search by the rules is the teacher of the network that guides it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...planners.networks.network import log_policy
from ...planners.networks.policy_value import PolicyValue, PolicyValueNetwork
from ...planners.search.batch import BatchedSearch, SearchSettings, Variation
from ...planners.search.findings import Findings
from ...planners.search.leaves.at_once import model_class
from ...planners.search.leaves.rules_model import unfit_for_rules_search
from ..playing.environments import Environment
from ..selfplay.learner import Actor, Learner, Losses, Roots, cross_entropy
from ..selfplay.recipe import Recipe
from ..selfplay.replay import Replay, Rows


class AlphaZeroLearner(Learner):
    name = "alphazero"
    needs_rules = True

    @classmethod
    def unfit(cls, environment: Environment, recipe: Recipe) -> str | None:
        assert environment.game is not None
        return unfit_for_rules_search(environment.game)

    def actor(self, network: Any, search: SearchSettings, capacity: int) -> Actor:
        game = self.environment.game
        assert game is not None
        model = model_class(game).of_network(game, network)
        variation = Variation(rescale=self.recipe.rescale)
        searches = BatchedSearch(model, search, capacity, variation=variation)

        def act(roots: Roots, random: np.random.Generator | None) -> Findings:
            model.random = random or np.random.default_rng(0)
            return searches.run(roots.positions(), len(roots.masks), random)

        return act

    def losses(
        self, network: PolicyValue, replay: Replay, rows: Rows, random: np.random.Generator
    ) -> Losses:
        """(z - v)^2 - pi . log p, with returns in units of the limit. The optimiser decays."""
        recipe, symmetries = self.recipe, self.symmetries
        turns = symmetries.draw(len(rows), random)
        observations = symmetries.observations(replay.observations(rows, 1), turns)
        areas = None
        if isinstance(network, PolicyValueNetwork):
            logits, values, areas, _ = network.outputs(observations)
        else:
            logits, values = network(observations)
        masks = network.tensor(symmetries.by_action(replay.masks(rows), turns))
        policies = symmetries.by_action(replay.policies(rows), turns)
        returns = network.tensor(replay.returns(rows, recipe.n_steps, recipe.discount))
        errors = values.reshape(len(rows), -1) - returns[..., 0]
        terms = {
            "policy": cross_entropy(network, log_policy(logits, masks), policies),
            "value": (errors / network.design.value_limit).square().mean(dim=1),
        }
        if areas is not None:
            owners, is_known = map(network.tensor, self._final_areas(replay, rows, turns))
            terms["area"] = (areas - owners).square().mean(dim=1) * is_known
        heads = {"policy": (logits, network.tensor(policies)), "value": (values, returns)}
        return Losses(terms, errors.detach().abs().mean(dim=1).cpu().numpy(), observations, heads)

    def _final_areas(
        self, replay: Replay, rows: Rows, turns: NDArray[np.int64]
    ) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """Who owned each cell at the end, as each row's mover sees it, and if that is known yet."""
        game: Any = self.environment.game
        last, is_over = replay.last_rows(rows)
        (boards,) = self.symmetries.observations(replay.observations(last, 1), turns)
        areas = game.input_features.areas(boards)
        areas[replay.moves(last)["player"] != replay.moves(rows)["player"]] *= -1
        return areas, is_over
