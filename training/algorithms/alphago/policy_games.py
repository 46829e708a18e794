"""Whole games between two policies with no search, side by side, in whichever process is asked."""

from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from ....envs import NOBODY
from ....envs.core.game import Actions, Rewards
from ....envs.core.referee import referee_of
from ....envs.go import Go
from ....envs.go.board import BLACK
from ....planners.guided.search import at_temperature
from ....planners.networks import Design
from ....planners.networks.checkpoints import Tensors, new_network
from ....planners.networks.policy_value import PolicyValueNetwork
from ....planners.networks.runtime import check_device, torch_threads
from .games import Played, blank_scenes, final_standing

_CPU_BATCH = 64  # more would overflow the cache
_LATEST_DETOUR = 0.6  # in moves, as a share of the board's points


class Bout(NamedTuple):
    group: int
    seed: int
    games: int
    temperature: float
    learner: Tensors
    rival: Tensors | None
    """The learner is Black in even games. With no rival it plays both sides, and takes a detour:
    loose play up to a random moment, and there one move at random, to meet odd positions."""


class Annotated(NamedTuple):
    """A game, with numbers for each of its moves."""

    played: Played
    values: NDArray[np.float32]
    """Black's, before the move, in the opinion of the network that made it."""
    is_learners: NDArray[np.bool_]
    is_random: NDArray[np.bool_]


class Bouts:
    """The job of a pool's workers."""

    def __init__(self, game: Go, design: Design, device: str) -> None:
        self._game, self._design, self._device = game, design, device
        self._networks: list[PolicyValueNetwork] = []

    def __call__(self, bout: Bout) -> tuple[int, list[Annotated]]:
        while len(self._networks) < 2:
            network = new_network("alphazero", self._design, 0).to(check_device(self._device))
            self._networks.append(cast(PolicyValueNetwork, network))
        for network, weights in zip(self._networks, (bout.learner, bout.rival), strict=True):
            if weights is not None:
                network.load_arrays(weights)
        with torch_threads(1):
            return bout.group, self._play(bout, np.random.default_rng(bout.seed))

    def close(self) -> None:
        self._networks.clear()

    def _play(self, bout: Bout, random: np.random.Generator) -> list[Annotated]:
        game, start, has_rival = self._game, self._game.initial_state(), bout.rival is not None
        states, live = np.tile(start, (bout.games, 1)), np.arange(bout.games, dtype=np.int64)
        detours = random.integers(1 + int(_LATEST_DETOUR * game.pass_action), size=bout.games)
        detours[:] = -1 if has_rival else detours
        shape = bout.games, game.move_limit
        actions, values = np.full(shape, -1, np.int64), np.zeros(shape, np.float32)
        is_learners, chosen = np.zeros(shape, np.bool_), np.full(bout.games, -1, np.int64)
        for move in range(game.move_limit + 1):
            live, observations, masks = self._advance(states, live, chosen)
            if not len(live):
                break
            mover = (game.to_move(start) + move) % 2
            is_learners[live, move] = ours = (live % 2 == mover) | (not has_rival)
            policies = np.zeros(masks.shape, np.float32)
            for network, rows in zip(self._networks, (ours, ~ours), strict=True):
                if rows.any():
                    policies[rows], found = evaluate(network, observations[rows], masks[rows])
                    values[live[rows], move] = found if mover == BLACK else -found
            chosen = at_temperature(policies, bout.temperature, random)
            for rows, odds in ((detours[live] > move, policies), (detours[live] == move, masks)):
                chosen[rows] = at_temperature(odds[rows].astype(np.float32), 1, random)
            actions[live, move] = chosen
        games = []
        for index, state in enumerate(states):
            made = actions[index] >= 0
            played = Played(start, actions[index, made], *final_standing(game, state))
            is_random = np.flatnonzero(made) == detours[index]
            games.append(
                Annotated(played, values[index, made], is_learners[index, made], is_random)
            )
        return games

    def _advance(self, states: Any, live: Any, chosen: Any) -> tuple[Any, Any, Any]:
        """Make the chosen moves. Returns the games that go on, and what their movers see."""
        game, referee = self._game, referee_of(self._game)
        observations, masks = blank_scenes(game, len(live))
        room = referee.new_rewards(), np.empty(game.traits.actions, np.int32)
        referee.call(_step_all, states, live, chosen.astype(np.int64), *room, observations, masks)
        goes_on = masks.any(axis=1)
        return live[goes_on], observations[goes_on], masks[goes_on]


def _step_all(
    game: Go,
    states: Any,
    live: Any,
    chosen: Any,
    rewards: Rewards,
    actions: Actions,
    observations: Any,
    masks: Any,
) -> None:
    for row in range(len(live)):
        state = states[live[row]]
        if chosen[row] >= 0:
            game.step(state, chosen[row], rewards)
        if game.to_move(state) != NOBODY:
            game.observe(state, game.to_move(state), observations[row])
            game.mark_legal(state, actions, masks[row])


def evaluate(
    network: PolicyValueNetwork, observations: NDArray[Any], masks: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    size = _CPU_BATCH if network.device.type == "cpu" else 16 * _CPU_BATCH
    parts = [
        network.evaluate([observations[first : first + size]], masks[first : first + size])
        for first in range(0, len(masks), size)
    ]
    policies, values = map(np.concatenate, zip(*parts, strict=True))
    return policies, values


def lambda_returns(game: Annotated, trace: float) -> NDArray[np.float32]:
    """Black's, for each move. What follows a random move says nothing of the position before."""
    returns, later = np.zeros_like(game.values), float(game.played.result)
    moves = list(enumerate(zip(game.values.tolist(), game.is_random.tolist(), strict=True)))
    for move, (value, is_random) in reversed(moves):
        returns[move] = later = value if is_random else later
        later = trace * later + (1 - trace) * value
    return returns
