"""AlphaZero: the search by the rules is the teacher of the network that guides it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...planners.guided.rules_model import RulesModel, unfit_for_rules_search
from ...planners.guided.search import Search, SearchSettings
from ...planners.guided.waves import Findings
from ...planners.networks.inputs import Arrays
from ...planners.networks.layers import log_policy
from ...planners.networks.policy_value import PolicyValueNetwork
from ..run.recipe import Recipe
from ..selfplay.domains import Domain, Play
from ..selfplay.learner import Chooser, Learner, Losses, cross_entropy
from ..selfplay.replay import Replay, Rows


class RulesChooser(Chooser):
    def __init__(self, search: Search) -> None:
        self._search = search

    def choose(
        self,
        plays: Sequence[Play],
        observations: Arrays,
        masks: NDArray[np.int8],
        random: np.random.Generator | None,
    ) -> Findings:
        return self._search.run([play.position() for play in plays], len(plays), random)


class AlphaZeroLearner(Learner):
    name = "alphazero"
    needs_rules = True

    @classmethod
    def unfit(cls, domain: Domain, recipe: Recipe) -> str | None:
        assert domain.game is not None
        return unfit_for_rules_search(domain.game)

    def chooser(self, network: Any, search: SearchSettings, capacity: int) -> Chooser:
        assert self.domain.game is not None
        return RulesChooser(Search(RulesModel(self.domain.game, network), search, capacity))

    def losses(
        self, network: PolicyValueNetwork, replay: Replay, rows: Rows, random: np.random.Generator
    ) -> Losses:
        """(z - v)^2 - pi . log p, with returns in units of the limit. The optimiser decays."""
        recipe, turner = self.recipe, self.turner
        turns = turner.draw(len(rows), random)
        logits, values = network(turner.observations(replay.observations(rows, 1), turns))
        masks = network.tensor(turner.by_action(replay.masks(rows), turns))
        targets = turner.by_action(replay.policies(rows), turns)
        errors = values - network.tensor(replay.returns(rows, recipe.n_steps, recipe.discount))
        terms = {
            "policy": cross_entropy(network, log_policy(logits, masks), targets),
            "value": (errors / recipe.value_limit).square(),
        }
        return Losses(terms, errors.detach().abs().cpu().numpy())
