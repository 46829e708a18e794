"""Actor-critic by self-play: a critic learns Q(s, a), and an actor climbs U(s) = sum of policy x Q.

Both sum over all actions instead of sampling one, so moves of an older policy can be replayed.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ...planners.guided.actor_critic import unfit_for_actor_critic
from ...planners.guided.rules_model import RulesModel
from ...planners.guided.search import Search, SearchSettings, at_temperature
from ...planners.guided.waves import Findings
from ...planners.networks.actor_critic import ActorCriticNetwork
from ...planners.networks.inputs import Arrays
from ...planners.networks.layers import log_policy
from ..run.recipe import Recipe
from ..selfplay.domains import ENDED, Domain, Play
from ..selfplay.learner import Chooser, Learner, Losses
from ..selfplay.replay import Replay, Rows


class Actor(Chooser):
    """In self-play it samples the policy. A search only supplies the critic's targets, and they
    are remembered where other learners keep their policy's: NaN for an action that has none."""

    def __init__(self, network: ActorCriticNetwork, search: Search | None) -> None:
        self._network, self._search = network, search

    def choose(
        self,
        plays: Sequence[Play],
        observations: Arrays,
        masks: NDArray[np.int8],
        random: np.random.Generator | None,
    ) -> Findings:
        policies, values = self._network.evaluate(observations, masks)
        actions = policies.argmax(axis=1) if random is None else at_temperature(policies, 1, random)
        targets, visits = np.full(masks.shape, np.nan), np.zeros(masks.shape, np.int64)
        if self._search is not None and random is not None:
            found = self._search.run([play.position() for play in plays], len(plays), random)
            values, visits = found.values, found.visits
            targets = np.where(visits > 0, found.action_values, np.nan)
        return Findings(actions, values, policies=targets, action_values=targets, visits=visits)


class ActorCriticLearner(Learner):
    name = "actor_critic"
    needs_rules = True

    @classmethod
    def unfit(cls, domain: Domain, recipe: Recipe) -> str | None:
        assert domain.game is not None
        if recipe.root != "gumbel":
            return "it plays by its policy and not by visits, so leave root as it is"
        return unfit_for_actor_critic(domain.game, searches=recipe.simulations > 0)

    def chooser(self, network: Any, search: SearchSettings, capacity: int) -> Chooser:
        assert self.domain.game is not None
        if not search.simulations:
            return Actor(network, None)
        return Actor(network, Search(RulesModel(self.domain.game, network), search, capacity))

    def losses(
        self, network: ActorCriticNetwork, replay: Replay, rows: Rows, random: np.random.Generator
    ) -> Losses:
        """(target - Q)^2 - U - a bonus for entropy, with returns in units of the limit."""
        recipe, turner = self.recipe, self.turner
        turns = turner.draw(len(rows), random)
        logits, action_values = network(turner.observations(replay.observations(rows, 1), turns))
        targets = network.tensor(turner.by_action(self.targets(network, replay, rows), turns))
        is_known = ~targets.isnan()
        errors = (action_values - targets.nan_to_num()) * is_known
        critic = (errors / recipe.value_limit).square().sum(dim=1) / is_known.sum(dim=1)

        masks = network.tensor(turner.by_action(replay.masks(rows), turns))
        logs = log_policy(logits, masks)
        worth = action_values.detach() / recipe.value_limit - recipe.entropy * logs * masks
        actor = -torch.linalg.vecdot(logs.exp(), worth)
        largest = errors.detach().abs().amax(dim=1)
        return Losses({"actor": actor, "critic": critic}, largest.cpu().numpy())

    def targets(self, network: ActorCriticNetwork, replay: Replay, rows: Rows) -> NDArray[Any]:
        """Of Q, by row and action: the search's, or else for the move played its reward plus the
        worth of what followed, which changes sign with the mover."""
        recipe, after = self.recipe, rows + replay.lanes
        moves, following = replay.moves(rows), replay.moves(after)
        if recipe.n_steps == 1:
            onward = network.evaluate(replay.observations(after, 1), replay.masks(after))[1]
        else:
            onward = replay.returns(after, recipe.n_steps - 1, recipe.discount)
        sign = np.where(following["player"] == moves["player"], 1, -1)
        returns = moves["reward"] + recipe.discount * sign * onward * (following["status"] != ENDED)
        targets, played = replay.policies(rows), (np.arange(len(rows)), moves["action"])
        targets[played] = np.where(np.isnan(targets[played]), returns, targets[played])
        return targets
