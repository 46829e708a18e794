"""An endgame table: the value of each position, and its distance to the end."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...envs import Game, Position, UsageError, position_of
from ...envs.core import abilities
from ...envs.core.referee import referee_of
from ...envs.files.identity import HasContent, Identity, defaults_of
from ...envs.files.storage import PathLike
from ..agent import Plan, UnsuitableGameError
from .explorer import MOST_MEMORY_MB, Explorer, TooLargeError
from .graph import END
from .identity import identify
from .lookup import MISSING, Lookup, look_up
from .retrograde import ENDLESS, Retrograde
from .runner import Runner
from .storage import read_table, write_table


class Entry(NamedTuple):
    value: float
    """What the mover has yet to gain under best play; before chance, the first player."""
    distance: int | None
    """Players' moves to the end under best play, or None if that never ends."""


class Step(NamedTuple):
    """An action or a chance outcome, with all that follows from it, as the first player sees it."""

    value: float
    gains: NDArray[np.float64]
    distance: int  # from the position that it leads to


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EndgameTable:
    """Each array has a row for each position that isn't over. Get one from `solve` or `load`."""

    game: Identity
    weights: NDArray[np.float64]
    tolerance: float
    """Moves whose values are this close count as equally good."""
    keys: NDArray[np.int64]
    values: NDArray[np.float64]
    """The first player's."""
    distances: NDArray[np.int32]
    gains: NDArray[np.float64] | None
    """The values by objective, unless they follow from the only weight."""

    @classmethod
    def load(cls, file: PathLike) -> Self:
        return cls(**read_table(file))

    def save(self, file: PathLike, *, overwrite: bool = False) -> Path:
        return write_table(file, vars(self), overwrite)

    @classmethod
    def join(cls, tables: Sequence["EndgameTable"]) -> Self:
        """One table from several of the same game, such as its different endgames."""
        first = tables[0]
        for table in tables:
            if not (
                table.game.agrees_with(first.game) and np.array_equal(table.weights, first.weights)
            ):
                raise UsageError(f"can't join {first} and {table}: their games or weights differ")
        keys, rows = np.unique(np.concatenate([each.keys for each in tables]), return_index=True)

        def joined(name: str) -> Any:
            return np.concatenate([getattr(table, name) for table in tables])[rows]

        return cls(
            game=next((each.game for each in tables if each.game.content is None), first.game),
            weights=first.weights,
            tolerance=max(table.tolerance for table in tables),
            keys=keys,
            values=joined("values"),
            distances=joined("distances"),
            gains=None if first.gains is None else joined("gains"),
        )

    def __len__(self) -> int:
        return len(self.keys)

    def __repr__(self) -> str:
        return f"<table of {len(self):,} positions of {self.game}>"

    def probe(self, env: Any) -> Entry | None:
        """What the table says of a `Position` or an env, or None if it doesn't cover it."""
        position = position_of(env)
        self.check(position.game)
        if position.is_over:
            return Entry(0.0, 0)
        row = self._row_of(position)
        if row == MISSING:
            return None
        value, distance = float(self.values[row]), int(self.distances[row])
        value = (-value if position.player == 1 else value) + 0.0
        return Entry(value, distance if distance < ENDLESS else None)

    def summary(self) -> dict[str, Any]:
        """Counts by the first player's value, and the longest distance of a position off level."""
        signs = np.sign(self.values) * (np.abs(self.values) > self.tolerance)
        longest = self.distances.max(where=(signs != 0) & (self.distances < ENDLESS), initial=0)
        return {
            "positions": len(self),
            "ahead": int(np.count_nonzero(signs > 0)),
            "level": int(np.count_nonzero(signs == 0)),
            "behind": int(np.count_nonzero(signs < 0)),
            "endless": int(np.count_nonzero(self.distances >= ENDLESS)),
            "longest": int(longest),
        }

    def check(self, game: Game) -> None:
        """Refuse a game with other settings, levels or rules than the table was made for."""
        now = identify(game)
        difference = self.game.difference(now, defaults_of(game))
        if difference is None and self.game.content is None and not self._fits_level(game, now):
            difference = "its level has changed"
        if difference is not None:
            problem = f"is for {self.game}, not {now}"
            if difference.endswith("has changed"):
                problem = f"disagrees with the rules of {now}, as {difference}"
            raise UnsuitableGameError(f"that table {problem}; make another with planzoo solve")

    def _fits_level(self, game: Game, now: Identity) -> bool:
        """A file of version 1 has only its level's path, so the game is solved again to compare."""
        if not isinstance(game, HasContent) or game.portable_settings == game.settings:
            return True
        fitting = vars(self).setdefault("_fitting", [])
        if now not in fitting:
            runner = Runner()
            try:
                explorer = Explorer(game, len(self), MOST_MEMORY_MB)
                graph, keys = explorer.explore(abilities.starts(game), runner)
            except TooLargeError:
                return False
            rewards, order = graph.rewards @ self.weights, np.argsort(keys[END + 1 :]) + END + 1
            values = Retrograde(graph, rewards, game.traits.max_moves, runner).solve().values[order]
            if np.array_equal(keys[order], self.keys) and np.allclose(values, self.values):
                fitting.append(now)
        return now in fitting

    def lookup(self, game: Game, weights: NDArray[np.float64]) -> Lookup:
        """The table as a search reads it, once it is known to answer that search's question."""
        self.check(game)
        if not np.array_equal(weights, self.weights):
            raise UnsuitableGameError(
                f"that table is for the weights {self.weights.tolist()}, not {weights.tolist()}; "
                "make another with planzoo solve --weights"
            )
        return self._lookup

    def plan(
        self, position: Position, random: np.random.Generator, weights: NDArray[np.float64]
    ) -> Plan | None:
        """A best move that brings a win nearer or puts a loss off; None outside the table."""
        self.lookup(position.game, weights)
        row = self._row_of(position)
        if row == MISSING:
            return None
        traits, sign = position.game.traits, 1 - 2 * position.player
        steps = self.steps(position)
        values = np.full(traits.actions, math.nan)
        values[list(steps)] = [sign * step.value + 0.0 for step in steps.values()]
        if abs(np.nanmax(values) - sign * self.values[row]) > 2 * self.tolerance:
            raise self._outdated()
        best = self.best_of(steps, position.player)
        action = best[random.integers(len(best))]
        policy = np.zeros(traits.actions)
        policy[best] = 1 / len(best)
        gains = sign * steps[action].gains + 0.0
        return Plan(
            action=action,
            value=float(values[action]),
            policy=policy,
            action_values=values,
            objectives=dict(zip(traits.objectives, gains.tolist(), strict=True)),
            exact=True,
            depth=int(self.distances[row]) if self.distances[row] < ENDLESS else 0,
        )

    def steps(self, position: Position) -> dict[int, Step]:
        """Each legal action or chance outcome of a position that the table covers."""
        outcomes = [each for each, odds in position.chance_outcomes.items() if odds > 0]
        return {each: self._step(position, each) for each in outcomes or position.legal_actions}

    def best_of(self, steps: dict[int, Step], player: int) -> list[int]:
        values = {action: (1 - 2 * player) * step.value for action, step in steps.items()}
        top = max(values.values())
        equals = [action for action in steps if values[action] >= top - self.tolerance]
        distance = (max if top < -self.tolerance else min)(steps[each].distance for each in equals)
        return [action for action in equals if steps[action].distance == distance]

    def _step(self, position: Position, action: int) -> Step:
        following, rewards = position.step(action)
        reward = float(rewards[0] @ self.weights)
        if following.is_over:
            return Step(reward, rewards[0], 0)
        row = self._row_of(following)
        if row == MISSING:
            raise self._outdated()
        value, gains = float(self.values[row]), self._lookup.gains[row]
        return Step(reward + value, rewards[0] + gains, int(self.distances[row]))

    def _row_of(self, position: Position) -> int:
        return int(referee_of(position.game).call(look_up, self._lookup, position.state))

    @cached_property
    def _lookup(self) -> Lookup:
        gains = self.values[:, np.newaxis] / self.weights if self.gains is None else self.gains
        # Compiled code is typed by these flags, and a copy from another process may lack them.
        columns = (np.require(each, None, ["C", "W"]) for each in (self.keys, self.values, gains))
        return Lookup(len(self), *columns)

    def _outdated(self) -> UsageError:
        return UsageError(
            f"that table disagrees with the rules of {self.game}: they have changed since it was "
            "made, or equal keys don't mean equal futures; solve the game again, or run check_game"
        )
