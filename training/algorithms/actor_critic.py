"""Actor-critic by self-play: a critic learns Q(s, a), and an actor climbs U(s) = sum of policy x Q.

Both sum over all actions instead of sampling one, so moves of an older policy can be replayed.
"""

import functools
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ...planners.networks.actor_critic import ActorAndCritic
from ...planners.networks.network import log_policy
from ...planners.neural.actor_critic import unfit_for_actor_critic
from ...planners.search.batch import BatchedSearch, SearchSettings, at_temperature
from ...planners.search.findings import Findings
from ...planners.search.leaves.rules_model import RulesModel
from ..playing.environments import Environment
from ..playing.episodes import ENDED
from ..selfplay.learner import Actor, Learner, Losses, Roots
from ..selfplay.recipe import Recipe
from ..selfplay.replay import Replay, Rows


def _act(
    network: ActorAndCritic,
    search: BatchedSearch | None,
    roots: Roots,
    random: np.random.Generator | None,
) -> Findings:
    """In self-play it samples the policy. A search only supplies the critic's targets, and they
    are remembered where other learners keep their policy's: NaN for an action that has none."""
    policies, values = network.evaluate(roots.observations, roots.masks)
    actions = policies.argmax(axis=1) if random is None else at_temperature(policies, 1, random)
    targets, visits = np.full(policies.shape, np.nan), np.zeros(policies.shape, np.int64)
    if search is not None and random is not None:
        found = search.run(roots.positions(), len(policies), random)
        values, visits = found.values, found.visits
        targets = np.where(visits > 0, found.action_values, np.nan)
    return Findings(actions, values, policies=targets, action_values=targets, visits=visits)


class ActorCriticLearner(Learner):
    name = "actor_critic"
    needs_rules = True

    @classmethod
    def unfit(cls, environment: Environment, recipe: Recipe) -> str | None:
        assert environment.game is not None
        if recipe.root != "gumbel":
            return "it plays by its policy and not by visits, so leave root as it is"
        return unfit_for_actor_critic(environment.game, searches=recipe.simulations > 0)

    def actor(self, network: Any, search: SearchSettings, capacity: int) -> Actor:
        assert self.environment.game is not None
        if not search.simulations:
            return functools.partial(_act, network, None)
        model = RulesModel.of_network(self.environment.game, network)
        return functools.partial(_act, network, BatchedSearch(model, search, capacity))

    def losses(
        self, network: ActorAndCritic, replay: Replay, rows: Rows, random: np.random.Generator
    ) -> Losses:
        """(target - Q)^2 - U - a bonus for entropy, with returns in units of the limit."""
        symmetries, limit = self.symmetries, network.design.value_limit
        turns = symmetries.draw(len(rows), random)
        targets = network.tensor(symmetries.by_action(self.targets(network, replay, rows), turns))
        observations = symmetries.observations(replay.observations(rows, 1), turns)
        logits, action_values = network(observations)
        is_known, targets = ~targets.isnan(), targets.nan_to_num(0, torch.inf, -torch.inf)
        errors = (action_values - targets) * is_known
        critic = (errors / limit).square().sum(dim=1) / is_known.sum(dim=1)

        masks = network.tensor(symmetries.by_action(replay.masks(rows), turns))
        logs = log_policy(logits, masks)
        worth = action_values.detach() / limit - self.recipe.entropy * logs * masks
        actor = -torch.linalg.vecdot(logs.exp(), worth)
        largest = errors.detach().abs().amax(dim=1).cpu().numpy()
        played = targets.sum(dim=1) / is_known.sum(dim=1)
        heads = {"policy": (logits, action_values / limit), "value": (action_values, played)}
        return Losses({"actor": actor, "critic": critic}, largest, observations, heads)

    def targets(self, network: ActorAndCritic, replay: Replay, rows: Rows) -> NDArray[Any]:
        """Of Q, by row and action: the search's, or else for the move played its reward plus the
        worth of what followed, which changes sign with the mover."""
        recipe, after = self.recipe, rows + replay.games
        moves, following = replay.moves(rows), replay.moves(after)
        if recipe.n_steps == 1:
            onward = network.evaluate(replay.observations(after, 1), replay.masks(after))[1]
        else:
            onward = replay.returns(after, recipe.n_steps - 1, recipe.discount).ravel()
        sign = np.where(following["player"] == moves["player"], 1, -1)
        onward = recipe.discount * sign * onward * (following["status"] != ENDED)
        returns = replay.rewards(rows).ravel() + onward
        targets, played = replay.policies(rows), (np.arange(len(rows)), moves["action"])
        targets[played] = np.where(np.isnan(targets[played]), returns, targets[played])
        return targets
