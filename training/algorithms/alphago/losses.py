"""The losses of AlphaGo's stages, and how well a network does on records."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ....envs.go import Go
from ....envs.go.learned_playouts import weight_indexes
from ....planners.networks.alphago import AlphaGoNetwork
from ....planners.networks.network import log_policy
from ....planners.networks.policy_value import PolicyValueNetwork
from ...playing.symmetries import Symmetries
from ...selfplay.replay import Rows
from .games import Games, Samples, cues_of, samples_of
from .policy_games import evaluate, sensible_moves

_MOST_TESTED, _TEST_BATCH = 20_000, 500


class Errors(NamedTuple):
    """One for each sample."""

    move: Tensor
    """Minus the log-probability of the move that was made."""
    tempered_move: Tensor
    """The same at a temperature."""
    value: Tensor
    area: Tensor
    logs: Tensor
    """The log-probability of every move."""
    latents: Tensor
    heads: dict[str, tuple[Tensor, Tensor]]
    """Outputs and their targets, by which a dead head is noticed."""


def turned(samples: Samples, symmetries: Symmetries, random: np.random.Generator) -> Samples:
    turns = symmetries.draw(len(samples.actions), random)
    with_pass = np.pad(samples.areas, ((0, 0), (0, 1)))
    return Samples(
        observations=symmetries.observations([samples.observations], turns)[0],
        masks=symmetries.by_action(samples.masks, turns),
        actions=symmetries.actions(samples.actions, turns),
        replies=symmetries.actions(samples.replies, turns),
        komi=samples.komi,
        results=samples.results,
        areas=symmetries.by_action(with_pass, turns)[:, :-1],
    )


def errors_of(network: PolicyValueNetwork, samples: Samples, temperature: float) -> Errors:
    logits, values, areas, latents = network.outputs([samples.observations], samples.komi)
    assert areas is not None
    masks, actions = network.tensor(samples.masks), network.tensor(samples.actions)
    results = network.tensor(samples.results)
    logs, tempered = log_policy(logits, masks), log_policy(logits / temperature, masks)
    return Errors(
        move=-logs.gather(1, actions[:, None])[:, 0],
        tempered_move=-tempered.gather(1, actions[:, None])[:, 0],
        logs=logs,
        latents=latents,
        value=(values - results).square(),
        area=(areas - network.tensor(samples.areas)).square().mean(dim=1),
        heads={"policy": (logits, actions / logits.shape[1]), "value": (values, results)},
    )


def reply_loss(head: nn.Module, latents: Tensor, replies: Tensor) -> Tensor:
    """`head` gives each cell a logit for each of the following moves. Passes are left out."""
    logits = head(latents.relu()).flatten(1, 2)
    errors = nn.functional.cross_entropy(
        logits, replies, ignore_index=logits.shape[1], reduction="none"
    )
    return errors.mean()


def eye_loss(network: PolicyValueNetwork, samples: Samples, logs: Tensor) -> Tensor:
    """For the first samples, one for each row of `logs`: it teaches passing before filling eyes."""
    sensible = sensible_moves(samples.observations[: len(logs)], samples.masks[: len(logs)])
    return -logs.masked_fill(network.tensor(sensible) == 0, -1e30).logsumexp(dim=1).mean()


def rollout_logits(network: AlphaGoNetwork, game: Go, games: Games, rows: Rows) -> Tensor:
    """Log-probabilities by row and action."""
    cues, masks = cues_of(game, games, rows)
    considered, mask = np.flatnonzero(masks), network.tensor(masks)
    indexes = network.tensor(weight_indexes(cues.reshape(masks.size, -1)[considered]))
    sums = network.rollout.index_select(0, indexes.flatten()).view(indexes.shape).sum(dim=1)
    logits = sums.new_zeros(masks.size).index_copy(0, network.tensor(considered), sums)
    return log_policy(logits.view(masks.shape), mask).masked_fill(mask == 0, -torch.inf)


def rollout_loss(network: AlphaGoNetwork, game: Go, games: Games, rows: Rows) -> Tensor:
    """Passes, and other moves that a rollout never considers, are left out."""
    made = network.tensor(games.actions[rows]).long()[:, None]
    chances = rollout_logits(network, game, games, rows).gather(1, made)
    return -chances[chances.isfinite()].sum() / len(rows)


def figures_on(network: AlphaGoNetwork, game: Go, games: Games) -> dict[str, float]:
    """The shares of moves that each policy ranks first, passes included, and the value's error."""
    found: list[NDArray[Any]] = []
    for rows in _tested_rows(games):
        samples = samples_of(game, games, rows)
        policies, values = evaluate(network, samples.observations, samples.masks, samples.komi)
        with torch.no_grad():
            best, quick = (
                each.cpu().numpy() for each in rollout_logits(network, game, games, rows).max(dim=1)
            )
        guesses = policies.argmax(axis=1), np.where(np.isfinite(best), quick, game.pass_action)
        hits = [guess == samples.actions for guess in guesses]
        found.append(np.array([*hits, (values - samples.results) ** 2]))
    means = np.concatenate(found, axis=1).mean(axis=1).tolist()
    return dict(zip(("accuracy", "rollout_accuracy", "value_error"), means, strict=True))


def accuracy_on(policy: PolicyValueNetwork, game: Go, games: Games) -> float:
    hits = []
    for rows in _tested_rows(games):
        samples = samples_of(game, games, rows)
        priors, _ = evaluate(policy, samples.observations, samples.masks, samples.komi)
        hits.append(priors.argmax(axis=1) == samples.actions)
    return float(np.concatenate(hits).mean())


def _tested_rows(games: Games) -> list[Rows]:
    """An even sample of the moves, in batches."""
    tested = np.arange(0, len(games.actions), -(-len(games.actions) // _MOST_TESTED))
    return np.array_split(tested, -(-len(tested) // _TEST_BATCH))
