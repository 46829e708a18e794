"""A search's evaluators and endgame table, with every answer checked."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...envs import Game, Position, UsageError
from ...envs.core.errors import check_float, check_int
from ..tables import EndgameTable, TableAgent, TableSetting, open_table
from ..tables.lookup import Lookup
from .interface import Evaluator
from .settings import EvaluatorSetting, open_policy, open_values

Ranking: TypeAlias = tuple[NDArray[np.intp], NDArray[np.float64]]
"""Legal actions and their probabilities, the likeliest first."""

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

    def judge(
        self,
        positions: Sequence[Position],
        random: np.random.Generator,
        loss: float,
        win: float,
        *,
        with_policies: bool = False,
    ) -> tuple[list[float], list[Ranking]]:
        """The evaluator's values, and if asked its `best_moves` from the same call."""
        assert self.evaluator is not None
        if not with_policies:
            answers = self.evaluator.values(positions, random)
            return checked_values(answers, len(positions), loss, win), []
        policies, answers = self.evaluator.policies_and_values(positions, random)
        pairs = zip(checked_policies(policies, positions), positions, strict=True)
        rankings = [_ranking(row, position, self.top_k) for row, position in pairs]
        return checked_values(answers, len(positions), loss, win), rankings

    def best_moves(self, position: Position) -> Ranking:
        """The `top_k` legal actions."""
        assert self.policy is not None
        return ranked(self.policy, position, self.top_k)


def checked_values(answers: Any, count: int, loss: float, win: float) -> list[float]:
    if not _has_length(answers, count):
        raise UsageError(f"an evaluator gives one value for each position, not {answers!r}")
    try:
        values = [check_float("an evaluator's answer", each, loss, win) for each in answers]
    except UsageError as error:
        raise UsageError(f"{error}: it is an expected return, so squash it, say by tanh") from None
    doubt = _DOUBT * (win - loss if win - loss < math.inf else 1)
    return [min(max(value, loss + doubt), win - doubt) for value in values]


def checked_policies(answer: Any, positions: Sequence[Position]) -> NDArray[np.float64]:
    """As probabilities. Weight on illegal actions is dropped; with none left, all are alike."""
    game = positions[0].game
    try:
        rows = np.asarray(answer, np.float64)
        is_sound = rows.shape == (len(positions), game.traits.actions)
        is_sound = is_sound and rows.min() >= 0 and math.isfinite(rows.sum())
    except (TypeError, ValueError):
        is_sound = False
    if not is_sound:
        raise UsageError(
            f"a policy gives {game.traits.actions} finite numbers of at least 0, one for each "
            f"action of {game.name}; take a softmax of logits"
        )
    masks = np.array([each.action_mask for each in positions])
    rows = rows * masks
    rows = np.where(rows.any(axis=1, keepdims=True), rows, masks)
    return np.asarray(rows / rows.sum(axis=1, keepdims=True))


def ranked(policy: Evaluator, position: Position, count: int | None = None) -> Ranking:
    return _ranking(checked_policies(policy.policies([position]), [position])[0], position, count)


def _ranking(probabilities: NDArray[np.float64], position: Position, count: int | None) -> Ranking:
    legal = np.flatnonzero(position.action_mask)
    best = legal[np.argsort(-probabilities[legal], kind="stable")[:count]]
    return best, probabilities[best]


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
