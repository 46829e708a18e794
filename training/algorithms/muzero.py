"""MuZero: a model is unrolled along real moves, and taught what the search then found."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...planners.networks import Design
from ...planners.networks.muzero import MuZeroModel, Step, turn_count
from ...planners.networks.network import log_policy
from ...planners.networks.returns import seen_from_earlier_seat
from ...planners.search.batch import BatchedSearch, SearchSettings
from ...planners.search.leaves.learned_model import LearnedModel, Sight
from ..playing.environments import Environment
from ..playing.episodes import PLAYING
from ..selfplay.learner import Actor, Learner, Losses, cross_entropy
from ..selfplay.recipe import Recipe
from ..selfplay.replay import Replay, Rows

# Beside MuZero's own three losses, which weigh 1.
_CONSISTENCY = 1.0
# The pull on the outcomes that didn't fit best, which brings an unused one into play.
_LOSERS_SHARE = 0.02


class Targets:
    """A batch of sequences of moves. Arrays by state are (batch, unroll + 1, ...), and those by
    step (batch, unroll). Past a game's end any action pays 0 and leads to a value of 0."""

    def __init__(
        self,
        learner: Learner,
        design: Design,
        replay: Replay,
        firsts: Rows,
        random: np.random.Generator,
    ) -> None:
        recipe, symmetries = learner.recipe, learner.symmetries
        rows, is_real, is_over = replay.window(firsts, recipe.unroll + 1)
        turns, moves = symmetries.draw(len(rows), random), replay.moves(rows)
        self.is_real = is_real
        self.is_known = is_real | is_over
        self.has_policy = is_real & ~is_over
        self.first = symmetries.observations(replay.observations(firsts, recipe.frames), turns)
        self.later = symmetries.observations(replay.observations(rows[:, 1:], recipe.frames), turns)
        self.masks = symmetries.by_action(replay.masks(rows), turns)
        self.policies = symmetries.by_action(replay.policies(rows), turns)
        self.values = replay.returns(rows, recipe.n_steps, recipe.discount)
        self.values[~self.has_policy] = 0

        was_played = (is_real & (moves["status"] == PLAYING))[:, :-1]
        filler = random.integers(self.masks.shape[-1], size=was_played.shape)
        self.actions = np.where(
            was_played, symmetries.actions(moves["action"][:, :-1], turns), filler
        )
        self.rewards = replay.rewards(rows[:, :-1])
        self.rewards[~was_played] = 0
        movers = np.array(moves["player"], np.int64)
        seats_on = (movers[:, 1:] - movers[:, :-1]) % design.players
        self.turns = np.where(is_over[:, 1:], turn_count(design) - 1, seats_on)
        onward = seen_from_earlier_seat(self.values[:, 1:], seats_on)
        self.action_values = self.rewards + recipe.discount * onward


class MuZeroLearner(Learner):
    name = "muzero"
    needs_rules = False

    @classmethod
    def unfit(cls, environment: Environment, recipe: Recipe) -> str | None:
        if recipe.any_weights and len(environment.traits.objectives) == 1:
            return "it has one objective, so leave any_weights out"
        return None

    def actor(self, network: Any, search: SearchSettings, capacity: int) -> Actor:
        searches = BatchedSearch(LearnedModel(network), search, capacity)
        return lambda roots, random: searches.run(Sight(*roots[:2]), len(roots.masks), random)

    def losses(
        self, network: MuZeroModel, replay: Replay, rows: Rows, random: np.random.Generator
    ) -> Losses:
        targets, tensor, bins = (
            Targets(self, network.design, replay, rows, random),
            network.tensor,
            network.bins,
        )
        with torch.no_grad():
            seen = network.encode([part.reshape(-1, *part.shape[2:]) for part in targets.later])
        seen = seen.unflatten(0, targets.actions.shape)
        latents, by_step = _unroll(network, targets, seen)
        policy, legal, value = (
            each.unflatten(0, latents.shape[:2]) for each in network.predict(latents.flatten(0, 1))
        )
        masks, values = tensor(targets.masks), tensor(targets.values)
        has_policy, is_known = tensor(targets.has_policy), tensor(targets.is_known)
        illegality = functional.binary_cross_entropy_with_logits(
            legal, masks.float(), reduction="none"
        )
        by_state = {
            "policy": cross_entropy(network, log_policy(policy, masks), targets.policies)
            * has_policy,
            "value": _table_loss(network, value, values) * is_known,
            "legality": illegality.mean(dim=-1) * has_policy,
        }
        by_step["consistency"] = (
            _CONSISTENCY * _distance(latents[:, 1:], seen) * tensor(targets.is_real[:, 1:])
        )
        terms = {name: each[:, 0] + each[:, 1:].mean(dim=1) for name, each in by_state.items()}
        terms |= {name: (each * is_known[:, 1:]).mean(dim=1) for name, each in by_step.items()}
        predicted, wanted = bins.mean(value[:, 0].detach()), values[:, 0]
        heads = {
            "policy": (policy[:, 0], tensor(targets.policies[:, 0])),
            "value": (predicted, wanted),
        }
        return Losses(
            terms, (predicted - wanted).abs().mean(dim=(1, 2)).cpu().numpy(), targets.first, heads
        )


def _unroll(
    network: MuZeroModel, targets: Targets, seen: Tensor
) -> tuple[Tensor, dict[str, Tensor]]:
    """The latent states along each sequence, and the losses of the steps between them."""
    tensor = network.tensor
    latents, steps, chances = [network.encode(targets.first)], [], []
    for index, actions in enumerate(tensor(targets.actions).unbind(dim=1)):
        # Halving the gradient at each step keeps its total the same for any length of unroll.
        latent = latents[-1] if index == 0 else latents[-1].lerp(latents[-1].detach(), 0.5)
        if network.is_stochastic:
            is_real, rewards = (
                tensor(each) for each in (targets.is_real[:, index + 1], targets.rewards[:, index])
            )
            step, chance = _step_by_chance(
                network, latent, actions, seen[:, index], rewards, is_real
            )
            chances.append(chance)
        else:
            step = network.step(latent, actions)
        steps.append(step)
        latents.append(step.latents)
    _, reward, turn = zip(*steps, strict=True)
    losses = {
        "reward": _table_loss(network, torch.stack(reward, dim=1), tensor(targets.rewards)),
        "turn": functional.cross_entropy(
            torch.stack(turn, dim=2), tensor(targets.turns), reduction="none"
        ),
    }
    if chances:
        losses["chance"], value = (torch.stack(each, dim=1) for each in zip(*chances, strict=True))
        losses["afterstate"] = _table_loss(network, value, tensor(targets.action_values))
    return torch.stack(latents, dim=1), losses


def _step_by_chance(
    network: MuZeroModel,
    latents: Tensor,
    actions: Tensor,
    seen: Tensor,
    rewards: Tensor,
    is_real: Tensor,
) -> tuple[Step, tuple[Tensor, Tensor]]:
    """The step by the outcome that best explains what was then seen and paid; with the loss of
    the odds, and the logits of the afterstate's value."""
    afterstates, chance = network.afterstate(latents, actions)
    batch, count = chance.outcomes.shape
    every = torch.arange(count, device=latents.device).repeat(batch)
    tried = network.step(afterstates.repeat_interleave(count, dim=0), every)
    tried = Step(*(each.unflatten(0, (batch, count)) for each in tried))
    distances = _distance(tried.latents, seen[:, None]) * is_real[:, None]
    with torch.no_grad():
        surprise = _table_loss(network, tried.reward, rewards[:, None].expand(-1, count, -1, -1))
        outcomes = (distances + _LOSERS_SHARE * surprise).argmin(dim=1)
    rows = torch.arange(batch, device=latents.device)
    loss = functional.cross_entropy(chance.outcomes, outcomes, reduction="none") * is_real
    loss = loss + _LOSERS_SHARE * distances.mean(dim=1)
    return Step(*(each[rows, outcomes] for each in tried)), (loss, chance.value)


def _table_loss(network: MuZeroModel, logits: Tensor, targets: Tensor) -> Tensor:
    # A mean over the objectives would leave each too little weight beside the policy.
    return network.bins.loss(logits, targets).sum(dim=-1).mean(dim=-1)


def _distance(latents: Tensor, others: Tensor) -> Tensor:
    return (latents - others).square().flatten(2).mean(dim=2)
