"""Trial games that show whether a simulator can be trusted, and what sort of game it plays."""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core.game import NOBODY
from .apis import GymnasiumApi, Turn, UnfitEnvError
from .generators import RiggedGenerators
from .hidden_draws import HiddenStateError, differences, find_hidden_draw
from .simulators import Copier, EnvState, Simulator

GAMES, MOVES_IN_A_GAME, MOVES_IN_ALL = 6, 120, 240
MOVES_BETWEEN_COPIES = 7
DEALS, MOVES_AFTER_A_DEAL = 60, 12


@dataclass(frozen=True)
class Findings:
    objectives: int
    zero_sum: bool


class _Move(NamedTuple):
    action: int
    seed: int
    label: int
    paid: dict[int, np.ndarray]


def examine(simulator: Simulator, start: EnvState | None, *, peek: bool) -> Findings:
    """Raises `UnfitEnvError` with the reason. `start` is a state to try besides fresh games."""
    if simulator.shared.global_envs:
        raise UnfitEnvError(
            f"its code reads the global `{simulator.shared.global_envs[0]}`, so a copy would look "
            "at the original; reach the env through `self` or a closure"
        )
    with simulator.shared.restoring(), warnings.catch_warnings(action="ignore"):
        return _run_trials(simulator, start, peek)


def _run_trials(simulator: Simulator, start: EnvState | None, peek: bool) -> Findings:
    random = np.random.default_rng(0)
    moves: list[_Move] = []
    with simulator.watching():
        for seed in range(GAMES):
            if len(moves) < MOVES_IN_ALL:
                moves += _check_copies(simulator, simulator.begin(seed), random)
        if start is not None:
            _check_copies(simulator, start.copy(), random)
        simulator.starts_at_random |= _reset_draws(simulator)
    if not peek:
        _check_moves_are_seen(simulator)
        hidden = None
        if isinstance(simulator, Copier) and not simulator.redeals:
            hidden = find_hidden_draw(simulator, start)
        hidden = hidden or _find_hidden_deal(simulator, random)
        simulator.why_not_to_search = str(hidden) if hidden else None
    if isinstance(simulator.api, GymnasiumApi):
        simulator.api.reader = _find_reader(simulator, simulator.api, random)
    payments = [list(move.paid.values()) for move in moves if move.paid]
    sums_to_zero = all(np.allclose(sum(paid), 0) for paid in payments)
    return Findings(
        objectives=max((each.size for paid in payments for each in paid), default=1),
        zero_sum=simulator.api.players == 2 and bool(payments) and sums_to_zero,
    )


def _reset_draws(simulator: Simulator) -> bool:
    if not isinstance(simulator, Copier):
        return True  # its generators are out of sight
    simulator.begin_rigged(0, generators := RiggedGenerators())
    # An env may instead make a generator of its own from the seed.
    starts = [simulator.begin(seed) for seed in range(GAMES)]
    return generators.has_drawn or any(differences(simulator, starts[0], each) for each in starts)


def _play(
    simulator: Simulator, state: EnvState, random: np.random.Generator, limit: int
) -> list[_Move]:
    moves: list[_Move] = []
    while state.turn.mover != NOBODY and len(moves) < limit:
        action = state.turn.legal[int(random.integers(len(state.turn.legal)))]
        seed = int(random.integers(2**31))
        turn = simulator.advance(state, action, seed)
        paid = {player: np.array(reward, float) for player, reward in turn.paid}
        moves.append(_Move(action, seed, turn.label(), paid))
    return moves


def _follows(simulator: Simulator, state: EnvState, move: _Move) -> bool:
    return simulator.advance(state, move.action, move.seed).label() == move.label


def _check_copies(
    simulator: Simulator, state: EnvState, random: np.random.Generator
) -> list[_Move]:
    """Play a game straight through, then again by way of copies while others stray from it."""
    again = state.copy()
    moves = _play(simulator, state, random, MOVES_IN_A_GAME)
    for index, move in enumerate(moves):
        branches = [again]
        if index % MOVES_BETWEEN_COPIES == 1:
            branches.append(again.copy())
            _play(simulator, again.copy(), random, 2)
        if not all(_follows(simulator, branch, move) for branch in branches):
            raise UnfitEnvError(
                "a copy, given the same moves and seeds, played differently; it keeps part of the "
                "game outside its own attributes, or draws from a source that can't be reseeded"
            )
        again = branches[-1]
    return moves


def _find_hidden_deal(simulator: Simulator, random: np.random.Generator) -> HiddenStateError | None:
    """Two starts that look alike must play alike, or a copy knows what the player can't."""
    games: dict[int, list[_Move]] = {}
    for seed in range(DEALS if simulator.starts_at_random else 0):
        state = simulator.begin(seed)
        looks = state.turn.label()
        if not all(_follows(simulator, state, move) for move in games.get(looks, ())):
            return HiddenStateError("reset() settles something that the observation hides")
        games[looks] = _play(simulator, simulator.begin(seed), random, MOVES_AFTER_A_DEAL)
    return None


def _check_moves_are_seen(simulator: Simulator) -> None:
    start = simulator.begin(0)
    turns: list[Turn] = [
        simulator.advance(start.copy(), action, 0) for action in start.turn.legal[:8]
    ]
    passes_on = turns[0].mover not in (NOBODY, start.turn.mover)
    if len(turns) > 1 and passes_on and len({turn.label() for turn in turns}) == 1:
        raise HiddenStateError(
            "a player doesn't see the move before theirs, as when all move at once"
        )


def _find_reader(
    simulator: Simulator, api: GymnasiumApi, random: np.random.Generator
) -> str | None:
    readers = list(api.READERS)
    for seed in range(3):
        state = simulator.begin(seed)
        while state.moves < MOVES_AFTER_A_DEAL and state.turn.mover != NOBODY:
            readers = [each for each in readers if _reads_right(simulator, api, state, each)]
            _play(simulator, state, random, 1)
    return next(iter(readers), None)


def _reads_right(simulator: Simulator, api: GymnasiumApi, state: EnvState, reader: str) -> bool:
    try:
        read, shown = simulator.ask(state, api.read, reader), state.turn.observation
        if isinstance(shown, np.ndarray):
            return np.array_equal(np.asarray(read, shown.dtype), shown)
        return state.turn._replace(observation=read).label() == state.turn.label()
    except Exception:  # it is only a guess at the env's private parts
        return False
