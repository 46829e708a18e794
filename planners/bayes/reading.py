"""Reads a plan, and beliefs about any node, off a finished search."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...envs import Position
from ..agent import Plan
from ..search.summary import Summary
from ..search.tree.storage import NODES, NONE, ROOT, Tree, child_by_action, edge_by_action, edges_of
from .beliefs import ODD_RETURNS, STEP, Beliefs, Model
from .gaussians import Gaussian, one_step_away
from .sampling import DRAWS, draw_values, shortest_interval
from .scores import score_at
from .values import given_parent, is_won, leaf_gain, side_of

_POLICY_DRAWS = 200


@dataclass(frozen=True, kw_only=True)
class Belief:
    """About one node, for the player who planned, in the units of what rollouts observe."""

    score: Gaussian
    """Its worth under random play."""
    value: Gaussian
    """Its worth under best play."""
    visits: int
    """The rollouts that passed through it."""


class _Score(NamedTuple):
    mean: float
    variance: float  # in squared steps

    def of_child(self, precision: float, shift: float) -> "_Score":
        """`precision` and `shift` are the share of this score's evidence that the child sent."""
        kept = max(1 - precision, 0.0)
        return _Score(kept * self.mean + shift, kept * kept * self.variance + kept)


class _Move(NamedTuple):
    """Moves compare as their chooser ranks them."""

    merit: float
    mean: float  # for the chooser
    action: int
    edge: int
    child: int
    score: _Score
    value: Gaussian


class Reader:
    """`rollout_after` gives the moves of the rollout from the end of a path of edges."""

    def __init__(
        self,
        root: Position,
        tree: Tree,
        beliefs: Beliefs,
        model: Model,
        rollout_after: Callable[[Sequence[int], int], list[int]],
    ) -> None:
        self._game, self._root, self._tree = root.game, root, tree
        self._beliefs, self._model, self._rollout_after = beliefs, model, rollout_after
        self.step = float(beliefs.tallies[STEP])
        self._root_score = _Score(*score_at(beliefs, 0))
        self._chosen = NONE

    def plan(self, random: np.random.Generator, simulations: int) -> Plan:
        traits, moves = self._game.traits, self._moves(ROOT, self._root_score)
        ties = [move for move in moves if move[:2] == moves[0][:2]]
        chosen = ties[random.integers(len(ties))]
        self._chosen = chosen.action
        actions = [move.action for move in moves]
        values, deviations = np.full((2, traits.actions), math.nan)
        returns = [self._return(move.child, move.value) for move in moves]
        values[actions], deviations[actions] = np.transpose(returns)
        policy, visits = np.zeros(traits.actions), np.zeros(traits.actions, np.int64)
        policy[actions] = self._chances_of_being_best(moves, moves.index(chosen), random)
        visits[actions] = [self._visits(move.child) for move in moves]
        value, weights = float(values[chosen.action]), self._model.weights
        # Beliefs are about the weighted sum, which can't be split again.
        is_single = len(weights) == 1 and weights[0] != 0
        return Plan(
            action=chosen.action,
            value=value,
            policy=policy,
            action_values=values,
            deviations=deviations,
            objectives={traits.objectives[0]: value / float(weights[0])} if is_single else {},
            exact=self._is_exact(ROOT),
            visits=visits,
            simulations=simulations,
            nodes=int(self._tree.counters[NODES]),
        )

    def belief(self, actions: Sequence[int]) -> Belief:
        position, node, score = self._root, ROOT, self._root_score
        for index, action in enumerate(actions):
            following, _ = position.step(action)
            child = child_by_action(self._tree, node, action)
            if child == NONE:
                return self._belief_beyond(position, node, score, actions[:index], actions[index:])
            position, node, score = following, child, self._score(child, score)
        return self._belief(score, self._value(node, score), self._visits(node))

    def interval(self, actions: Sequence[int], share: float) -> tuple[float, float]:
        belief, node = self.belief(actions), ROOT
        for action in actions:
            node = NONE if node == NONE else child_by_action(self._tree, node, action)
        random = np.random.default_rng(0)  # not the agent's, so asking changes no later plan
        if node == NONE:
            return shortest_interval(random.normal(*belief.value, DRAWS), share)
        scores = random.normal(*belief.score, DRAWS)
        draws = draw_values(self._tree, self._beliefs, self._model, node, scores, random)
        return shortest_interval(draws, share)

    def merits(self, path: list[int]) -> dict[int, int]:
        """Of the moves at the end of a path of edges, tried or not."""
        node, score = self._follow(path)
        return {move.edge: -rank for rank, move in enumerate(self._moves(node, score))}

    def facts(self, path: list[int]) -> dict[str, Any]:
        """The fields of the `SearchNode` at the end of a path of edges."""
        model, position, gains = self._model, self._root, [0.0]
        for action in self._tree.action[path].tolist():
            position, rewards = position.step(action)
            gains.append(0.0 if model.pays_by_sign else rewards[self._root.player] @ model.weights)
        if path:
            move = next(
                each for each in self._moves(*self._follow(path[:-1])) if each.edge == path[-1]
            )
            node, value = move.child, move.value
        else:
            node, value = ROOT, self._value(ROOT, self._root_score)
        mean, deviation = self._return(node, value)
        return {
            "mover": position.player,
            "value": float(mean - sum(gains[:-1])),
            "deviation": deviation,
            "exact": self._is_exact(node),
            "visits": self._visits(node),
        }

    def _follow(self, path: list[int]) -> tuple[int, _Score]:
        node, score = ROOT, self._root_score
        for node in self._tree.child[path].tolist():
            score = self._score(node, score)
        return node, score

    def _moves(self, node: int, score: _Score) -> list[_Move]:
        """The node's moves, tried or not, the best first."""
        tree, beliefs, model = self._tree, self._beliefs, self._model
        side, edges = side_of(tree, node), edges_of(tree, node)
        untried = score.of_child(0, 0)
        untried_value = self._leaf_value(untried, -side, beliefs.length[node] - 1, len(edges))
        moves = []
        for edge in edges:
            action, child = tree.action.item(edge), tree.child.item(edge)
            own = untried if child == NONE else self._score(child, score)
            value = untried_value if child == NONE else self._value(child, own)
            merit = side * value.mean
            if child != NONE and is_won(beliefs, model, child, side):
                merit = math.inf
            elif child != NONE and is_won(beliefs, model, child, -side):
                merit = -math.inf
            elif model.pays_by_sign and value.deviation > 0:
                merit /= value.deviation
            moves.append(_Move(merit, side * value.mean, action, edge, child, own, value))
        chosen = self._chosen if node == ROOT else NONE
        return sorted(moves, key=lambda move: (*move[:2], move.action == chosen), reverse=True)

    def _score(self, child: int, parents: _Score) -> _Score:
        precision, shift = self._beliefs.precision.item(child), self._beliefs.shift.item(child)
        return parents.of_child(*one_step_away(precision, shift))

    def _value(self, node: int, score: _Score) -> Gaussian:
        beliefs = self._beliefs
        slope = beliefs.slope.item(node)
        variance = beliefs.variance.item(node) + (slope * self.step) ** 2 * score.variance
        return Gaussian(float(beliefs.offset.item(node) + slope * score.mean), math.sqrt(variance))

    def _leaf_value(self, score: _Score, side: float, length: float, branching: int) -> Gaussian:
        mean, variance = leaf_gain(self._beliefs, length, branching)
        variance += self.step**2 * score.variance
        return Gaussian(float(score.mean + side * mean), math.sqrt(variance))

    def _belief_beyond(
        self,
        position: Position,
        node: int,
        score: _Score,
        way_in: Sequence[int],
        actions: Sequence[int],
    ) -> Belief:
        """About the unstored node that `actions` lead to from a stored one."""
        tree, beliefs = self._tree, self._beliefs
        is_leaf = tree.edge_count[node] == 0
        # A leaf's rollout goes on outside the tree, and tells more about the nodes on its way.
        is_on_rollout = bool(is_leaf and tree.visits[node] == 1)
        rollout = self._rollout_after(self._path(way_in), len(actions)) if is_on_rollout else []
        precision, shift = beliefs.precision.item(node), beliefs.shift.item(node)
        for index, action in enumerate(actions):
            is_on_rollout = is_on_rollout and rollout[index : index + 1] == [action]
            position, _ = position.step(action)
            score = score.of_child(precision, shift) if is_on_rollout else score.of_child(0, 0)
            if precision < 1:
                precision, shift = precision / (1 - precision), shift / (1 - precision)
        if is_leaf:  # its parent's branching stands in for its own
            branching = len(self._root.after(way_in[:-1]).legal_actions)
        else:
            branching = int(tree.edge_count[node])
        length = 0 if position.is_over else max(beliefs.length[node] - len(actions), 1)
        side = 1.0 if position.player == self._root.player else -1.0
        value = self._leaf_value(score, side, length, branching)
        return self._belief(score, value, int(is_on_rollout))

    def _path(self, actions: Sequence[int]) -> list[int]:
        node, path = ROOT, []
        for action in actions:
            path.append(edge_by_action(self._tree, node, action))
            node = self._tree.child[path[-1]]
        return path

    def _belief(self, score: _Score, value: Gaussian, visits: int) -> Belief:
        own = Gaussian(float(score.mean), self.step * math.sqrt(score.variance))
        return Belief(score=own, value=value, visits=visits)

    def _return(self, node: int, value: Gaussian) -> Gaussian:
        """The mean and the deviation of what a node of this value pays under best play."""
        model = self._model
        if not model.pays_by_sign:
            return Gaussian(min(max(value.mean, model.sure_loss), model.sure_win), value.deviation)
        if self._is_proven(node):
            return Gaussian(model.stake * float(np.sign(self._beliefs.result[node])), 0.0)
        if value.deviation == 0:
            return Gaussian(model.stake * float(np.sign(value.mean)), 0.0)
        lead = math.erf(value.mean / (math.sqrt(2) * value.deviation))
        return Gaussian(model.stake * lead, model.stake * math.sqrt(1 - lead * lead))

    def _chances_of_being_best(
        self, moves: list[_Move], chosen: int, random: np.random.Generator
    ) -> NDArray[np.float64]:
        """By joint draws of the values, plus one for the chosen move."""
        merits = np.array([move.merit for move in moves])
        if self._is_proven(ROOT):
            return np.asarray((merits == merits[chosen]) / np.sum(merits == merits[chosen]))
        means, deviations = np.transpose([move.value for move in moves])
        # The part of each deviation that comes from the root's score, and so is common to all.
        common = self.step * math.sqrt(self._root_score.variance) * np.ones(len(moves))
        for index, move in enumerate(moves):
            if move.child != NONE:
                common[index] *= given_parent(self._beliefs, move.child)[1]
        own = np.sqrt(np.maximum(deviations**2 - common**2, 0))
        noise = random.standard_normal((_POLICY_DRAWS, len(moves) + 1))
        draws = np.where(merits > -math.inf, means, -math.inf) + own * noise[:, 1:]
        winners = [*np.argmax(draws + common * noise[:, :1], axis=1).tolist(), chosen]
        return np.bincount(winners, minlength=len(moves)) / len(winners)

    def _is_proven(self, node: int) -> bool:
        return node != NONE and bool(self._beliefs.proven[node])

    def _is_exact(self, node: int) -> bool:
        """A proven sign is a proven return only if every win was worth the same."""
        is_enough = not (self._model.pays_by_sign and self._beliefs.tallies[ODD_RETURNS])
        return self._is_proven(node) and is_enough

    def _visits(self, node: int) -> int:
        return 0 if node == NONE else int(self._tree.visits[node])


@dataclass(kw_only=True, eq=False)
class BeliefSummary(Summary):
    reader: Reader

    def merits(self, path: list[int], by_value: bool) -> dict[int, Any]:
        return self.reader.merits(path)

    def facts(self, path: list[int]) -> dict[str, Any]:
        return self.reader.facts(path)
