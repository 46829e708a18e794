"""A search's evaluators and endgame table, with every answer checked."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ...envs import Game, Position, UsageError
from ...envs.core.errors import check_float, check_int
from ..tables import EndgameTable, TableAgent, TableSetting, open_table
from ..tables.lookup import Lookup
from .interface import Evaluator
from .settings import EvaluatorSetting, open_policy, open_values

DEFAULT_EPSILON = 0.1
# A guess stays this far inside the bounds, so that a real win outranks it.
_DOUBT = 1e-6


@dataclass(frozen=True, kw_only=True, eq=False)
class Guidance:
    evaluator: Evaluator | None = None
    policy: Evaluator | None = None
    top_k: int | None = None
    rollout_policy: Evaluator | None = None
    epsilon: float = DEFAULT_EPSILON
    table: EndgameTable | None = None

    @property
    def calls_python(self) -> bool:
        return any(each is not None for each in (self.evaluator, self.policy, self.rollout_policy))

    def check(self, game: Game) -> None:
        for part in (self.evaluator, self.policy, self.rollout_policy, self.table):
            if part is not None:
                part.check(game)

    def lookup(self, game: Game, weights: NDArray[np.float64]) -> Lookup | None:
        return None if self.table is None else self.table.lookup(game, weights)

    def table_agent(
        self, position: Position, random: np.random.Generator, weights: NDArray[np.float64]
    ) -> TableAgent | None:
        """Who plans instead, inside the table: by its values alone, a search could go round a
        cycle for ever."""
        if self.table is None or self.table.probe(position) is None:
            return None
        agent = TableAgent(self.table, weights=weights)
        agent.random = random
        return agent

    def values(
        self, positions: Sequence[Position], random: np.random.Generator, loss: float, win: float
    ) -> list[float]:
        assert self.evaluator is not None
        answers: Any = self.evaluator.values(positions, random)
        if not _has_length(answers, len(positions)):
            raise UsageError(f"an evaluator gives one value for each position, not {answers!r}")
        try:
            values = [check_float("an evaluator's answer", each, loss, win) for each in answers]
        except UsageError as error:
            hint = "it is an expected return, so squash it, say by tanh"
            raise UsageError(f"{error}: {hint}") from None
        doubt = _DOUBT * (win - loss if win - loss < math.inf else 1)
        return [min(max(value, loss + doubt), win - doubt) for value in values]

    def best_moves(self, position: Position) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """The `top_k` legal actions and their probabilities, the likeliest first."""
        assert self.policy is not None
        actions, probabilities = ranked(self.policy, position)
        return actions[: self.top_k], probabilities[: self.top_k]


def ranked(policy: Evaluator, position: Position) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Weight on illegal actions is dropped; with none left, the legal ones are alike."""
    count, answer = position.game.traits.actions, policy.policies([position])
    try:
        (row,) = np.asarray(answer, np.float64)
        is_sound = row.shape == (count,) and row.min() >= 0 and math.isfinite(row.sum())
    except (TypeError, ValueError):
        is_sound = False
    if not is_sound:
        raise UsageError(
            f"a policy gives {count} finite numbers of at least 0, one for each action of "
            f"{position.game.name}; take a softmax of logits"
        )
    legal = np.flatnonzero(position.action_mask)
    shares = row[legal] if row[legal].any() else np.ones(len(legal))
    order = np.argsort(-shares, kind="stable")
    return legal[order], shares[order] / shares.sum()


def _has_length(answers: Any, length: int) -> bool:
    try:
        return len(answers) == length
    except TypeError:
        return False


def new_guidance(
    *,
    evaluator: EvaluatorSetting = None,
    policy: EvaluatorSetting | Literal[False] = None,
    top_k: int | None = None,
    rollout_policy: EvaluatorSetting = None,
    epsilon: float | None = None,
    table: TableSetting = None,
) -> Guidance:
    """From an agent's keywords. An evaluator's own policy serves unless another, or False, does."""
    values = open_values("evaluator", evaluator)
    moves = None if policy is False else open_policy("policy", policy)
    if policy is None and values is not None and values.has_policies:
        moves = values
    if top_k is not None and moves is None:
        raise UsageError("top_k keeps a policy's best moves, so it needs policy=")
    if epsilon is not None and rollout_policy is None:
        raise UsageError("epsilon mixes random moves into a policy's, so it needs rollout_policy=")
    return Guidance(
        evaluator=values,
        policy=moves,
        top_k=None if top_k is None else check_int("top_k", top_k, 1),
        rollout_policy=open_policy("rollout_policy", rollout_policy),
        epsilon=DEFAULT_EPSILON if epsilon is None else check_float("epsilon", epsilon, 0, 1),
        table=open_table(table),
    )
