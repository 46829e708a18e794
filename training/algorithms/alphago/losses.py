"""The losses of AlphaGo's stages, and how well a network does on records."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ....envs.go import Go
from ....envs.go.learned_playouts import weight_indexes
from ....planners.networks.alphago import AlphaGoNetwork
from ....planners.networks.layers import log_policy
from ....planners.networks.policy_value import PolicyValueNetwork
from ...selfplay.replay import Rows
from ...selfplay.symmetries import Turner
from .games import Games, Scenes, cues_of, scenes_of
from .policy_games import evaluate

_MOST_TESTED, _TEST_BATCH = 20_000, 500


class Errors(NamedTuple):
    """One for each scene."""

    move: Tensor
    """Minus the log-probability of the move that was made."""
    tempered_move: Tensor
    """The same at a temperature."""
    value: Tensor
    area: Tensor


def turned(scenes: Scenes, turner: Turner, random: np.random.Generator) -> Scenes:
    turns = turner.draw(len(scenes.actions), random)
    with_pass = np.pad(scenes.areas, ((0, 0), (0, 1)))
    return Scenes(
        observations=turner.observations([scenes.observations], turns)[0],
        masks=turner.by_action(scenes.masks, turns),
        actions=turner.actions(scenes.actions, turns),
        results=scenes.results,
        areas=turner.by_action(with_pass, turns)[:, :-1],
    )


def errors_of(network: PolicyValueNetwork, scenes: Scenes, temperature: float) -> Errors:
    logits, values, areas = network.opinion([scenes.observations])
    assert areas is not None
    masks, actions = network.tensor(scenes.masks), network.tensor(scenes.actions)
    return Errors(
        move=_surprise(logits, masks, actions),
        tempered_move=_surprise(logits / temperature, masks, actions),
        value=(values - network.tensor(scenes.results)).square(),
        area=(areas - network.tensor(scenes.areas)).square().mean(dim=1),
    )


def _surprise(logits: Tensor, masks: Tensor, actions: Tensor) -> Tensor:
    return -log_policy(logits, masks).gather(1, actions[:, None])[:, 0]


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
    made = network.tensor(games.actions[rows])[:, None]
    chances = rollout_logits(network, game, games, rows).gather(1, made)
    return -chances[chances.isfinite()].sum() / len(rows)


def figures_on(network: AlphaGoNetwork, game: Go, games: Games) -> dict[str, float]:
    """The shares of moves that each policy ranks first, passes included, and the value's error."""
    stride = -(-len(games.actions) // _MOST_TESTED)
    tested = np.arange(0, len(games.actions), stride)
    found: list[NDArray[Any]] = []
    for rows in np.array_split(tested, -(-len(tested) // _TEST_BATCH)):
        scenes = scenes_of(game, games, rows)
        policies, values = evaluate(network, scenes.observations, scenes.masks)
        with torch.no_grad():
            best, quick = (
                each.cpu().numpy() for each in rollout_logits(network, game, games, rows).max(dim=1)
            )
        guesses = policies.argmax(axis=1), np.where(np.isfinite(best), quick, game.pass_action)
        hits = [guess == scenes.actions for guess in guesses]
        found.append(np.array([*hits, (values - scenes.results) ** 2]))
    means = np.concatenate(found, axis=1).mean(axis=1).tolist()
    return dict(zip(("accuracy", "rollout_accuracy", "value_error"), means, strict=True))
