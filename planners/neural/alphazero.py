"""AlphaZero as an agent."""

import threading
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from ...envs import Game, Position, UsageError
from ...envs.bridges.python_files import python_object
from ...envs.core.abilities import EndsByAgreement
from ...envs.core.position import is_same_state
from ..agent import Plan, in_turn
from ..budget import Budget
from ..evaluators import Evaluator, NetworkEvaluator
from ..evaluators.arrays import ArrayEvaluator, FunctionNetwork
from ..many import ManyPositions
from ..networks import Checkpoint
from ..networks.inputs import Reader
from ..search.batch import BatchedSearch
from ..search.ending import advised
from ..search.leaves.at_once import model_class
from ..search.leaves.rules_model import RulesModel, unfit_for_rules_search
from ..search.leaves.turned_model import TurnedModel
from ..search.walk import valuation_of
from .agent import NetworkAgent, Searched, follows

_MOST_AT_ONCE, _MOST_NODES_AT_ONCE = 256, 50_000
# Short searches teach a prior that is too sure of itself for a long one.
_GO_SOFTENING = 1.2


class AlphaZero(NetworkAgent):
    """Searches by the rules, with a network's policy as the prior and its value at the leaves.

    With no checkpoint and no network it loads the shipped weights for the game.

    Args:
        checkpoint: A folder that `train` wrote.
        network: A PyTorch module, or any function from a float32 batch of observations to logits
            of shape (batch, actions) and the movers' returns. With a checkpoint, its class.
        simulations, seconds: The budget; 50 simulations by default, and 0 for the network alone.
        root: `gumbel` or `puct`.
        selection, backup: Rules of your own, as in `MCTS`.
        temperature: Above 0, the move is drawn from the search's policy.

    Raises:
        UnsuitableGameError: For sampled chance, and a game that the weights don't fit.
    """

    name = "alphazero"

    def _adopt(self, network: Any, device: str) -> None:
        if device != "cpu":
            raise UsageError("device places a checkpoint; move a network of your own yourself")
        if isinstance(network, str) and network.startswith("python:"):
            network = python_object(network.removeprefix("python:"))
        if not isinstance(network, Evaluator):
            NetworkEvaluator(network=network)  # refuses what is no function
        elif not (network.has_values and network.has_policies):
            raise UsageError(f"{type(network).__name__} must give both values and policies")
        self.network = network

    def _unfit(self, game: Game) -> str | None:
        if isinstance(self.network, Evaluator):
            self.network.check(game)
        return unfit_for_rules_search(game)

    def _think(self, position: Position, stop: threading.Event) -> Plan:
        self._prepare(position)
        game, budget = position.game, self._budget(stop)
        if not (self._knows_go and self._settings.simulations):
            return self._plan(position, budget)
        # The advice is worked out first, so that the move's time includes it.
        ending = cast(EndsByAgreement, game).ending(position.state)
        valuation = valuation_of(game, game.traits.weight_vector())
        plan = advised(game, self._plan(position, budget), position.player, ending, valuation)
        self._last = Searched(position, position.player, plan)
        return plan

    def _search_of(self, checkpoint: Checkpoint) -> dict[str, Any]:
        usual = {"choose_by": "lower_bound"} if checkpoint.design.features == "go" else {}
        return usual | checkpoint.search

    @property
    def _knows_go(self) -> bool:
        """With a network over Go's features, PUCT turns the board and takes advice on passing."""
        features = self.checkpoint.design.features if self.checkpoint else ""
        return features == "go" and self._settings.root == "puct"

    @in_turn
    def act_in_all(self, many: ManyPositions) -> Sequence[int]:
        """The games' leaves go through the network together."""
        self.check(many.game)
        is_plain = type(self)._think is AlphaZero._think and self._moves_held(many.game) <= 1
        if not is_plain or self._knows_go or self._seconds is not None or self._settings.lanes > 1:
            return super().act_in_all(many)
        positions, actions = list(many.positions()), []
        room = min(max(_MOST_NODES_AT_ONCE // (self._settings.simulations + 1), 1), _MOST_AT_ONCE)
        search = self._for_many
        if search is None or cast(RulesModel, search.model).game != many.game:
            model = self._new_model(positions[0])
            search = BatchedSearch(model, self._settings, room, variation=self._variation)
        self._for_many, cast(RulesModel, search.model).random = search, self.random
        for first in range(0, len(positions), room):
            roots = positions[first : first + room]
            actions += self._find(search, roots, len(roots))[1].tolist()
        return actions

    def _new_model(self, position: Position) -> RulesModel:
        game, evaluator = position.game, self.network
        if self._knows_go:
            softening = _GO_SOFTENING if self._settings.simulations else 1.0
            return TurnedModel(game, self.network.for_game(game), softening)
        if self.checkpoint is not None:
            return model_class(game).of_network(game, self.network.for_game(game))
        if not isinstance(evaluator, Evaluator):
            reader = Reader(game.traits.observation_space, raw=True)
            evaluator = ArrayEvaluator(FunctionNetwork(self.network, game), reader)
        return model_class(game)(game, evaluator, position.weights.tolist())

    def _prepare(self, position: Position) -> None:
        """Compiles the search, so it comes before a move's time starts."""
        model = cast(RulesModel, self._search.model) if self._search else None
        if (
            model is None
            or model.game != position.game
            or (self.checkpoint is None and (model.game_weights != position.weights).any())
        ):
            model = self._new_model(position)
            # Gumbel's search shares out its visits from scratch, and draws are no moves to follow.
            reuses = self._settings.root == "puct" and model.names_outcomes
            self._search = self._new_search(model, reuses)
        model.random = self._draws()

    def _draws(self) -> np.random.Generator:
        """Views come in a fixed order, so that a position always gets the same move."""
        return np.random.default_rng(0) if self._knows_go else self.random

    def _plan(self, position: Position, budget: Budget) -> Plan:
        assert self._search is not None
        earlier = self._last.root if self._last and self._search.reuses else None
        moves = _moves_between(earlier, position) if earlier else ()
        weights = cast(RulesModel, self._search.model).game_weights.tolist()
        return self._run([position], position.player, weights, budget, moves)


def _moves_between(earlier: Position, position: Position) -> tuple[int, ...]:
    """From an earlier turn of the same player; none if the positions aren't so related."""
    moves = position.history[len(earlier.history) :]
    if earlier.player != position.player or not follows(position, earlier):
        return ()
    try:
        reached = earlier.after(moves)
    except UsageError:
        return ()
    return moves if is_same_state(reached.state, position) else ()
