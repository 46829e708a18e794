"""OpenSpiel's games that hide nothing, or only the moves that players make at the same moment."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from ..core.errors import UsageError, check_bool, check_choice, check_float, check_int
from ..core.game import CHANCE, NOBODY, Actions, Game, Probabilities, Rewards, Scratch
from ..core.position import Position
from ..core.randomness import random_below, random_unit
from ..core.traits import Traits

try:
    import pyspiel
except ImportError as error:
    raise UsageError("OpenSpiel isn't installed; run: pip install open_spiel") from error

_Type = pyspiel.GameType
_TERMINAL, _ALL = int(pyspiel.PlayerId.TERMINAL), int(pyspiel.PlayerId.SIMULTANEOUS)
assert int(pyspiel.PlayerId.CHANCE) == CHANCE
# Their clones point into the original state, and read freed memory once that is gone.
_COPIED_BY_REPLAY = {"morpion_solitaire"}
_SITS_OUT = 0
"""The action of a player who has none while others move."""


class SpielState:
    __slots__ = ("choices", "inner", "mover")

    def __init__(self, inner: Any, choices: tuple[int, ...] = ()) -> None:
        self.inner = inner
        self.choices = choices  # made at the same moment, and not yet shown to `inner`
        mover = int(inner.current_player())
        self.mover = NOBODY if mover == _TERMINAL else len(choices) if mover == _ALL else mover


@dataclass(frozen=True, eq=False, repr=False)
class OpenSpielGame(Game):
    """A game of OpenSpiel's whose players take turns. `peer` is the `pyspiel.Game`."""

    peer: Any
    start: Any = None
    """A state to begin from where that isn't the usual one, such as a chess problem."""

    planes_first = True

    @property
    def name(self) -> str:
        return f"openspiel:{self.peer.get_type().short_name}"

    @property
    def settings(self) -> dict[str, Any]:
        # Some defaults follow from other settings, so even a value that looks like one is kept.
        return dict(self.peer.get_parameters())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, OpenSpielGame) or self.start or other.start:
            return self is other
        return (self.name, self.settings) == (other.name, other.settings)

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"<openspiel:{self.peer}>"

    def declare(self) -> Traits:
        peer, kind = self.peer, self.peer.get_type()
        shape = peer.observation_tensor_shape() if kind.provides_observation_tensor else [1]
        # A setting may add a random start to a game that calls itself deterministic, as in chess.
        is_stochastic = kind.chance_mode == _Type.ChanceMode.EXPLICIT_STOCHASTIC
        has_chance = is_stochastic or self.initial_state().mover == CHANCE
        # A bound on the whole game's return says nothing of what is left after part is paid.
        is_bounded = not self._pays_on_the_way
        return Traits(
            players=peer.num_players(),
            actions=peer.num_distinct_actions(),
            max_moves=max(peer.max_game_length(), 1),
            observation_space=spaces.Box(-np.inf, np.inf, tuple(shape), np.float32),
            zero_sum=kind.utility == _Type.Utility.ZERO_SUM,
            chance="listed" if has_chance else "none",
            outcomes=max(peer.max_chance_outcomes(), 1) if has_chance else 0,
            min_return=min(peer.min_utility(), 0) if is_bounded else -np.inf,
            max_return=max(peer.max_utility(), 0) if is_bounded else np.inf,
            keys="complete",
        )

    @cached_property
    def _pays_on_the_way(self) -> bool:
        return bool(self.peer.get_type().reward_model == _Type.RewardModel.REWARDS)

    @cached_property
    def _clones_safely(self) -> bool:
        return self.peer.get_type().short_name not in _COPIED_BY_REPLAY

    def initial_state(self) -> SpielState:
        return SpielState(self.start.clone() if self.start else self.peer.new_initial_state())

    def copy_state(self, state: SpielState) -> SpielState:
        if self._clones_safely:
            return SpielState(state.inner.clone(), state.choices)
        return SpielState(self.peer.deserialize_state(state.inner.serialize()))

    def to_move(self, state: SpielState) -> int:
        return state.mover

    def legal_actions(self, state: SpielState, actions: Actions) -> int:
        legal = state.inner.legal_actions()
        actions[: len(legal)] = legal
        return len(legal)

    def random_action(self, state: SpielState, scratch: Scratch) -> int:
        legal: list[int] = state.inner.legal_actions()
        return legal[random_below(scratch.rng, len(legal))]

    def play_out(self, state: SpielState, scratch: Scratch, rewards: Rewards) -> bool:
        """A whole random rollout in C++, which is about three times faster than move by move."""
        seed = random_below(scratch.rng, 2**30)
        players = range(self.player_count)
        bots = [pyspiel.make_uniform_random_bot(player, seed + 1 + player) for player in players]
        before = state.inner.returns() if self._pays_on_the_way else None
        for player, total in enumerate(pyspiel.evaluate_bots(state.inner, bots, seed)):
            rewards[player, 0] += total - before[player] if before else total
        state.mover = NOBODY
        return True

    def chance_outcomes(
        self, state: SpielState, outcomes: Actions, probabilities: Probabilities
    ) -> int:
        listed = [pair for pair in state.inner.chance_outcomes() if pair[1] > 0]
        for index, (outcome, probability) in enumerate(listed):
            outcomes[index], probabilities[index] = outcome, probability
        return len(listed)

    def resolve_chance(self, state: SpielState, scratch: Scratch, rewards: Rewards) -> int:
        outcome = pyspiel.sample_action(state.inner.chance_outcomes(), random_unit(scratch.rng))[0]
        self.step(state, outcome, rewards)
        return int(outcome)

    def step(self, state: SpielState, action: int, rewards: Rewards) -> None:
        inner = state.inner
        before = inner.returns() if self._pays_on_the_way else None
        inner.apply_action(action)
        state.mover = inner.current_player()
        if state.mover == _TERMINAL:
            state.mover = NOBODY
        elif before is None:
            return
        for player, total in enumerate(inner.returns()):
            rewards[player, 0] += total - before[player] if before else total

    def observe(self, state: SpielState, player: int, observation: Any) -> None:
        if self.peer.get_type().provides_observation_tensor:
            observation.flat = state.inner.observation_tensor(player)

    def key(self, state: SpielState) -> int:
        """Of the moves, since OpenSpiel has no promise about what a state's text leaves out."""
        moves = np.array([*state.inner.history(), *state.choices], np.int64).tobytes()
        digest = hashlib.blake2b(self._start_text + moves, digest_size=8).digest()
        return int.from_bytes(digest, signed=True)

    @cached_property
    def _start_text(self) -> bytes:
        """Keeps the same moves in two problems from sharing a key."""
        return f"{self.start.current_player()} {self.start}".encode() if self.start else b""

    def move_name(self, state: SpielState, action: int) -> str:
        """OpenSpiel names a move only in its position, and may put the move's number first."""
        name = " ".join(state.inner.action_to_string(state.mover, action).split())
        name = name.removeprefix(f"{action} - ").removeprefix(f"chance outcome {action} ")
        return name or str(action)

    def text(self, state: SpielState) -> str:
        return str(state.inner).rstrip()


class SimultaneousSpielGame(OpenSpielGame):
    """Takes the players' choices one by one, and hands them to OpenSpiel once all are made."""

    def declare(self) -> Traits:
        traits = super().declare()
        return replace(traits, simultaneous=True, max_moves=traits.max_moves * traits.players)

    def legal_actions_of(self, state: SpielState, player: int, actions: Actions) -> int:
        legal = state.inner.legal_actions(player) or [_SITS_OUT]
        actions[: len(legal)] = legal
        return len(legal)

    def legal_actions(self, state: SpielState, actions: Actions) -> int:
        return self.legal_actions_of(state, state.mover, actions)

    def random_action(self, state: SpielState, scratch: Scratch) -> int:
        return Game.random_action(self, state, scratch)

    def play_out(self, state: SpielState, scratch: Scratch, rewards: Rewards) -> bool:
        return not state.choices and super().play_out(state, scratch, rewards)

    def step(self, state: SpielState, action: int, rewards: Rewards) -> None:
        inner = state.inner
        if not inner.is_simultaneous_node():
            if state.mover != CHANCE:
                raise UsageError(f"{self.name} mixes turns with moves made at once")
            super().step(state, action, rewards)
            state.mover = SpielState(inner).mover
        elif len(choices := (*state.choices, int(action))) < self.player_count:
            state.choices, state.mover = choices, len(choices)
        else:
            before = inner.returns()
            inner.apply_actions(choices)
            state.choices, state.mover = (), SpielState(inner).mover
            if self._pays_on_the_way:
                rewards[:, 0] += np.subtract(inner.returns(), before)
            elif state.mover == NOBODY:
                rewards[:, 0] += inner.returns()


def openspiel_game(name: str, settings: Mapping[str, Any]) -> OpenSpielGame:
    """`name` may carry settings in OpenSpiel's own way: `go(board_size=9)`."""
    kinds = {kind.short_name: kind for kind in pyspiel.registered_games()}
    short_name = check_choice("OpenSpiel game", name.partition("(")[0], kinds)
    defaults = kinds[short_name].parameter_specification
    try:
        written = pyspiel.game_parameters_from_string(name)
        written.pop("name", None)
        parameters = {**written, **settings}
        checked = {key: _check_setting(key, each, defaults) for key, each in parameters.items()}
        game = _game_of(pyspiel.load_game(short_name, checked))
        game.initial_state()  # some games look at their settings only now
    except UsageError:
        raise
    except (RuntimeError, TypeError, ValueError, IndexError) as error:
        raise UsageError(f"can't make openspiel:{name}: {' '.join(str(error).split())}") from error
    return game


def openspiel_position(state: Any, player: int | None = None) -> Position:
    game, history = _game_of(state.get_game()), tuple(state.history())
    if _leads_to(game, history, state):
        return Position(game, SpielState(state), history=history, player=player)
    return Position(replace(game, start=state.clone()), player=player)


def _leads_to(game: OpenSpielGame, history: tuple[int, ...], state: Any) -> bool:
    replayed, rewards = game.initial_state(), np.zeros((game.player_count, 1))
    for action in history:
        if replayed.mover == NOBODY or action not in replayed.inner.legal_actions(replayed.mover):
            return False
        game.step(replayed, action, rewards)
    return str(replayed.inner) == str(state)


def _check_setting(key: str, value: Any, defaults: Mapping[str, Any]) -> Any:
    default = defaults[check_choice("setting", key, defaults)]
    if isinstance(default, bool):
        return check_bool(key, value)
    if isinstance(default, int):
        return check_int(key, value, -(2**31))
    if isinstance(default, float):
        return check_float(key, value)
    return str(value) if isinstance(default, str) else value


def _game_of(peer: Any) -> OpenSpielGame:
    kind = peer.get_type()
    if kind.dynamics == _Type.Dynamics.MEAN_FIELD:
        reason = "it is a mean-field game, with no single opponent"
    elif kind.information == _Type.Information.IMPERFECT_INFORMATION:
        reason = "its players don't see everything, and a copy of the state would give it away"
    elif kind.chance_mode == _Type.ChanceMode.SAMPLED_STOCHASTIC:
        reason = "it draws from a generator that can't be reseeded, so a copy would know the future"
    elif kind.dynamics == _Type.Dynamics.SIMULTANEOUS:
        return SimultaneousSpielGame(peer)
    elif kind.information == _Type.Information.ONE_SHOT:
        reason = "its players take turns without seeing the moves before theirs"
    else:
        return OpenSpielGame(peer)
    raise UsageError(f"planners can't use openspiel:{kind.short_name}: {reason}")
