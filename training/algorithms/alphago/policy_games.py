"""Whole games between two policies with no search, side by side, in whichever process is asked."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from ....envs.go import Go, features
from ....envs.go.board import BLACK
from ....planners.networks import Design
from ....planners.networks.checkpoints import Tensors
from ....planners.networks.factories import new_network
from ....planners.networks.network import legal_priors
from ....planners.networks.policy_value import PolicyValueNetwork
from ....planners.networks.runtime import torch_threads, worker_device
from ....planners.search.batch import at_temperature
from ...playing.environments import GameEnvironment
from ...playing.episodes import Numbers, OpenGame, Turn, play
from .games import Played, final_standing

_CELLS_IN_CACHE = 64 * 81
_LATEST_RANDOM_MOVE = 0.6  # as a share of the board's points
_KOMI_DEVIATION = 0.5  # in points, for each line of the board


class GamesTask(NamedTuple):
    group: int
    game: Go
    seed: int
    games: int
    temperature: float
    learner: Tensors
    rival: Tensors | None
    """The learner is Black in even games. With no rival it plays both sides, and to meet odd
    positions it samples at temperature 1 up to a random move, and plays that one at random."""
    varies_komi: bool = False


class Annotated(NamedTuple):
    """A game, with numbers for each of its moves."""

    played: Played
    values: NDArray[np.float32]
    """Black's, before the move, by the network that made it."""
    is_learners: NDArray[np.bool_]
    is_random: NDArray[np.bool_]


class PolicyGames:
    """The job of a pool's workers."""

    def __init__(self, design: Design, device: str, workers: int) -> None:
        self._design, self._device, self._workers = design, device, workers
        self._networks: list[PolicyValueNetwork] = []

    def __call__(self, task: GamesTask) -> tuple[int, list[Annotated]]:
        while len(self._networks) < 2:
            device = worker_device(self._device, task.group, self._workers)
            self._networks.append(new_network("alphazero", self._design, 0).to(device))
        for network, weights in zip(self._networks, (task.learner, task.rival), strict=True):
            if weights is not None:
                network.load_arrays(weights)
        with torch_threads(1):
            return task.group, self._play(task, np.random.default_rng(task.seed))

    def close(self) -> None:
        self._networks.clear()

    def _play(self, task: GamesTask, random: np.random.Generator) -> list[Annotated]:
        game, count, is_alone = task.game, task.games, task.rival is None
        networks = [each.for_game(game) for each in self._networks]
        episodes = GameEnvironment(game).episodes(networks[0].design, [OpenGame(0)] * count)
        latest = int(_LATEST_RANDOM_MOVE * game.pass_action)
        random_moves = random.integers(1 + latest, size=count) if is_alone else np.full(count, -1)
        deviation = _KOMI_DEVIATION * game.board_size * task.varies_komi
        komi = game.komi + random.normal(0, deviation, count).round()
        values = np.zeros((count, game.move_limit), np.float32)
        is_learners = np.zeros(values.shape, np.bool_)

        def choose(turn: Turn) -> Numbers:
            turn = turn._replace(masks=sensible_moves(turn.observations[0], turn.masks))
            rows, masks, move = turn.rows, turn.masks, episodes.lengths[turn.rows[0]]
            is_learners[rows, move] = ours = (rows % 2 == turn.players) | is_alone
            policies = np.zeros(masks.shape, np.float32)
            for network, chosen in zip(networks, (ours, ~ours), strict=True):
                if chosen.any():
                    some = turn.only(chosen)
                    policies[chosen], found = evaluate(
                        network, some.observations[0], some.masks, komi[some.rows]
                    )
                    values[some.rows, move] = np.where(some.players == BLACK, found, -found)
            actions, when = at_temperature(policies, task.temperature, random), random_moves[rows]
            for chosen, odds in ((when > move, policies), (when == move, masks)):
                actions[chosen] = at_temperature(odds[chosen].astype(np.float32), 1, random)
            return actions

        for _ in play(episodes, choose):
            pass
        games, start = [], game.initial_state()
        for row, length in enumerate(episodes.lengths.tolist()):
            ending = final_standing(game, episodes.position(row).state, komi[row])
            played = Played(start, episodes.actions(row), komi[row], *ending)
            is_random = np.arange(length) == random_moves[row]
            games.append(
                Annotated(played, values[row, :length], is_learners[row, :length], is_random)
            )
        return games


def sensible_moves(observations: NDArray[Any], masks: NDArray[Any]) -> NDArray[np.int8]:
    """The legal moves that fill none of the mover's eyes. Records that end by resignation never
    show a pass, and a policy learned from them would play on until it had killed itself."""
    sensible = masks.astype(np.int8)
    sensible[:, :-1] &= (
        features.expand(observations)[..., features.EYE].reshape(len(masks), -1) == 0
    )
    return sensible


@torch.inference_mode()
def evaluate(
    network: PolicyValueNetwork, observations: NDArray[Any], masks: NDArray[Any], komi: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Like the network's own, with a komi for each row, in batches that fit a CPU's cache."""
    size = _CELLS_IN_CACHE // masks.shape[1] + 1 if network.device.type == "cpu" else 1024
    batches = (slice(first, first + size) for first in range(0, len(masks), size))
    outputs = [network.outputs([observations[rows]], komi[rows])[:2] for rows in batches]
    logits, values = map(torch.cat, zip(*outputs, strict=True))
    return legal_priors(logits, network.tensor(masks)).cpu().numpy(), values.cpu().numpy()
