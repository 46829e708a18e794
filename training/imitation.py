"""Planners' games as arrays, for a network to imitate."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array
from numpy.typing import NDArray

from ..envs import Episode, Game, UsageError, make_game
from ..envs.core.errors import check_float, check_int, check_seed
from ..envs.core.openings import opening_move
from ..planners import Agent, make_agent


class PlannerGames(NamedTuple):
    """One row for each move that a planner chose, game after game."""

    observations: Any
    """What the mover saw: an array, or for a Dict space a dict of arrays."""
    masks: NDArray[np.bool_]
    actions: NDArray[np.int64]
    policies: NDArray[np.float32]
    """The search's probabilities, one an action."""
    returns: NDArray[np.float32]
    """What the mover went on to gain, this move's reward included."""
    players: NDArray[np.int64]
    games: NDArray[np.int64]
    """The number of the row's game."""


def planner_games(
    game: str | Game,
    agent: str | Agent | Sequence[str | Agent],
    *,
    games: int = 10,
    seed: int | None = None,
    openings: int = 0,
    discount: float = 1.0,
) -> PlannerGames:
    """Let one agent play every seat, or one agent each seat.

    The first `openings` moves of a game are random, for variety, and get no rows.
    """
    game = make_game(game)
    count, openings = check_int("games", games, 1), check_int("openings", openings, 0)
    discount = check_float("discount", discount, 0, 1)
    rows: list[tuple[Any, ...]] = []
    with ExitStack() as stack:
        agents = _seat(game, agent, stack)
        for number, sequence in enumerate(np.random.SeedSequence(check_seed(seed)).spawn(count)):
            random = np.random.default_rng(sequence)
            for each in agents:
                each.reset(int(random.integers(2**32)))
            rows += [(*row, number) for row in _play(game, agents, random, openings, discount)]
    if not rows:
        raise UsageError(f"every game ended within its {openings} random moves; lower openings")
    observations, *columns = zip(*rows, strict=True)
    space = game.traits.observation_space
    empty: Any = create_empty_array(space, len(rows))
    stacked = concatenate(space, observations, empty)
    kinds = (np.bool_, np.int64, np.float32, np.float32, np.int64, np.int64)
    arrays: list[Any] = [np.array(each, kind) for each, kind in zip(columns, kinds, strict=True)]
    return PlannerGames(stacked, *arrays)


def _seat(game: Game, given: Any, stack: ExitStack) -> list[Agent]:
    sources = given if isinstance(given, list | tuple) else [given]
    if len(sources) not in (1, game.player_count):
        raise UsageError(f"give one agent, or one for each of {game.player_count} seats")
    agents = []
    for source in sources:
        agent = source if isinstance(source, Agent) else make_agent(source)
        if agent is not source:
            stack.callback(agent.close)
        agent.check(game)
        agents.append(agent)
    return agents


def _play(
    game: Game, agents: list[Agent], random: np.random.Generator, openings: int, discount: float
) -> list[tuple[Any, ...]]:
    episode = Episode.begin(game, random)
    moves = []
    while not (episode.is_over or episode.is_overlong):
        if episode.moves < openings:
            episode.play(opening_move(episode, random))
            continue
        player, mask, played = episode.player, episode.mask, len(episode.history)
        observation = episode.observe(player)
        plan = agents[player % len(agents)].plan(episode.position())
        rewards = episode.play(plan.action) @ episode.weights
        # Choices made at the same moment aren't discounted against each other.
        factor = discount if len(episode.history) > played else 1.0
        moves.append(((observation, mask, plan.action, plan.policy), player, rewards, factor))
    rows, returns = [], np.zeros(game.player_count)
    for seen, player, rewards, factor in reversed(moves):
        returns = rewards + factor * returns
        rows.append((*seen, returns[player], player))
    return rows[::-1]
