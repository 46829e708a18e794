"""Finds the odds with which an agent really plays each move.

A plan's `policy` is often something else: a search gives its visits there, and plays the best move.
So the agent is asked several times. If its policy is the same each time, and the moves are as if
drawn from it, then the policy is the exact answer. Otherwise the answer is how often each came.
"""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...envs import Position, UsageError
from ...planners import Agent, Plan

RESIGNS = -1
_FEW_SAMPLES = 3
_TRIAL_POSITIONS = 100
"""After so many positions with no surprise, a few samples serve until there is one."""
_DEVIATIONS = 6
"""Evidence this strong arises by chance about once in 10^8 times."""


class PolicyRefutedError(Exception):
    """The agent's moves don't follow its policy, so the odds given so far were wrong."""


class _Answers(NamedTuple):
    counts: Counter[int]
    policy: dict[int, float] | None
    """If it was the same in every plan, and could have given those moves."""


class ObservedPolicy:
    def __init__(self, agent: Agent, samples: int, seed: int) -> None:
        self._agent, self._samples = agent, samples
        self._random = np.random.default_rng(seed)
        self._answers: dict[int, _Answers] = {}
        self._believes_policies = True
        self._is_predictable = True
        self._repeats = 0.0  # the surprise, in nats, that no position has had two different moves
        self._excess = self._variance = 0.0  # of the odds that the policies gave the moves made

    @property
    def is_exact(self) -> bool:
        """Whether no odds rest on counting: it follows its policy, or never varied its move."""
        return all(
            (each.policy is not None and self._believes_policies) or len(each.counts) == 1
            for each in self._answers.values()
        )

    @property
    def is_mixed(self) -> bool:
        """Whether some odds are those of a policy with more than one move."""
        policies = (each.policy for each in self._answers.values() if self._believes_policies)
        return any(policy is not None and len(policy) > 1 for policy in policies)

    def odds(self, position: Position) -> dict[int, float]:
        """By action. After `PolicyRefutedError`, ask again about every position."""
        if position.key not in self._answers:
            self._answers[position.key] = answers = self._ask(position)
            if self._believes_policies and answers.policy is not None:
                is_varied = len(answers.counts) > 1
                self._repeats += (
                    -math.inf if is_varied else _divergence(answers.counts, answers.policy)
                )
                self._weigh_evidence(answers.counts, answers.counts, answers.policy)
        counts, policy = self._answers[position.key]
        if self._believes_policies and policy is not None:
            return policy
        return {action: count / counts.total() for action, count in counts.items()}

    def ask_again(self, position: Position) -> int:
        """One more move in a position that `odds` was asked about, which counts towards them."""
        counts, policy = self._answers[position.key]
        _, move = self._plan(position)
        counts[move] += 1
        if policy is not None and move not in policy:
            self._answers[position.key] = _Answers(counts, None)
        elif policy is not None and self._believes_policies:
            self._weigh_evidence(Counter([move]), counts, policy)
        return move

    def _plan(self, position: Position) -> tuple[Plan, int]:
        self._agent.reset(int(self._random.integers(2**63)))
        plan = self._agent.plan(position)
        if plan.action not in position.legal_actions:
            raise UsageError(f"the agent played the illegal {plan.action!r} in\n{position}")
        return plan, RESIGNS if plan.resigns else int(plan.action)

    def _ask(self, position: Position) -> _Answers:
        counts: Counter[int] = Counter()
        first: NDArray[np.float64] | None = None
        is_steady, legal = True, position.legal_actions
        for _ in range(self._samples):
            plan, move = self._plan(position)
            counts[move] += 1
            first = np.array(plan.policy) if first is None else first
            is_steady &= np.array_equal(first, plan.policy) and first[plan.action] > 0
            is_steady &= not plan.resigns
            if not is_steady or (len(counts) > 1 and not self._believes_policies):
                self._is_predictable = False
            is_known = self._is_predictable and len(self._answers) >= _TRIAL_POSITIONS
            if (is_known or len(legal) == 1) and counts.total() >= _FEW_SAMPLES:
                break
        assert first is not None
        if not is_steady or not math.isclose(first[legal].sum(), 1, abs_tol=1e-5):
            return _Answers(counts, None)
        policy = {
            each: float(first[each] / first[legal].sum()) for each in legal if first[each] > 0
        }
        return _Answers(counts, policy)

    def _weigh_evidence(
        self, new: Counter[int], counts: Counter[int], policy: dict[int, float]
    ) -> None:
        """Test this position's counts, and all moves so far for greed and for never varying."""
        mean = sum(odds**2 for odds in policy.values())
        self._excess += sum(n * (policy[each] - mean) for each, n in new.items())
        self._variance += new.total() * sum(odds * (odds - mean) ** 2 for odds in policy.values())
        surprise = max(_divergence(counts, policy) - len(policy), self._repeats)
        is_off = surprise > _DEVIATIONS**2 / 2
        if is_off or abs(self._excess) > _DEVIATIONS * math.sqrt(self._variance) + _DEVIATIONS:
            self._believes_policies = False
            # Where it was asked only a few times, and varied, that was too few to count.
            self._answers = {
                key: each
                for key, each in self._answers.items()
                if len(each.counts) == 1 or each.counts.total() >= self._samples
            }
            self._is_predictable &= all(len(each.counts) == 1 for each in self._answers.values())
            raise PolicyRefutedError


def _divergence(counts: Counter[int], policy: dict[int, float]) -> float:
    """The log of how much likelier the counts are under their own shares than under the policy."""
    return sum(n * math.log(n / counts.total() / policy[each]) for each, n in counts.items())
