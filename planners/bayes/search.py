"""A tree, the beliefs beside it and their kernel, kept for as long as the game stays the same."""

import functools
import math
import sys
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...envs import Game, Position, UsageError
from ...envs.compiling import is_compiled, specialise
from ...envs.core.game import new_scratch
from ...envs.core.randomness import draw_seed, new_rng
from ..budget import Budget
from ..buffers import for_kernels, new_states
from ..tree.storage import ROOT, add_node, clear_tree, new_tree
from .beliefs import BAD_RESULTS, NODE_BYTES, SHORTEST, STEP, Model, new_beliefs, start_node
from .reading import Reader
from .scores import DIFFUSE
from .simulation import START, Worker, simulate

_DEEPEST = 1000
# A simulation adds a node, and one more for each move that it shares with a leaf's rollout.
_MOST_NODES_A_SIMULATION = 32


@dataclass(frozen=True, kw_only=True)
class Settings:
    simulations: int
    most_bytes: int
    observe: str
    descent: str
    exploration: float
    guided: bool
    step: float | None
    prior_mean: float
    prior_deviation: float | None


class Search:
    def __init__(self, game: Game, settings: Settings) -> None:
        self.game, self._settings = game, settings
        traits = game.traits
        tree = new_tree(
            nodes=1 + settings.simulations * min(traits.max_moves, _MOST_NODES_A_SIMULATION),
            width=traits.actions,
            reward_shape=(0, 0),
            most_bytes=settings.most_bytes,
            shared=False,
        )
        self._tree = tree = tree._replace(node_bytes=tree.node_bytes + NODE_BYTES)
        nodes = min(len(tree.visits), tree.most_bytes // tree.node_bytes)
        self._beliefs = new_beliefs(nodes, min(traits.max_moves, _DEEPEST))
        shape = game.player_count, game.objective_count
        self._worker = Worker(
            states=new_states(game, game.initial_state() if is_compiled(game) else None, 3),
            scratch=new_scratch(game, new_rng(np.random.default_rng(0))),
            returns=np.zeros(shape),
            unread=np.zeros(shape),
        )
        self._searched_game = game.for_search()
        examples = tree, self._beliefs, self._model(0, traits.weight_vector()), self._worker, 0
        self._simulate = specialise(simulate, self._searched_game, *examples, release_gil=True)

    def run(
        self,
        position: Position,
        weights: NDArray[np.float64],
        random: np.random.Generator,
        budget: Budget,
    ) -> Reader:
        """Search afresh. The reader holds until the next run."""
        game, tree, beliefs, worker = self.game, self._tree, self._beliefs, self._worker
        model = self._model(position.player, weights)
        clear_tree(tree)
        start_node(beliefs, add_node(tree, position.player))
        beliefs.tallies[:] = 0
        beliefs.tallies[[STEP, SHORTEST]] = self._settings.step or 1, math.inf
        beliefs.nodes[0] = ROOT
        beliefs.outside_precision[0] = model.prior_precision
        beliefs.outside_shift[0] = model.prior_precision * model.prior_mean
        worker.states[START] = position.state
        worker.scratch.rng[0] = draw_seed(random)
        records = for_kernels(game, tree), for_kernels(game, beliefs), for_kernels(game, model)
        budget.spend(functools.partial(self._simulate, *records, worker))
        if beliefs.tallies[BAD_RESULTS]:
            raise UsageError(f"a result of {game.name} is NaN or infinite; check_game finds where")
        return Reader(self._searched_game, position, tree, beliefs, model)

    def _model(self, player: int, weights: NDArray[np.float64]) -> Model:
        game, settings = self.game, self._settings
        sees_margin = type(game).margin is not Game.margin and game.objective_count == 1
        sees_sign = settings.observe == "sign"
        loss, win = game.traits.return_bounds(weights)
        # Signs have no scale, so their prior can't be diffuse: it is as wide as a game is long.
        usual_precision = 1 / game.traits.max_moves if sees_sign else DIFFUSE
        deviation, least = settings.prior_deviation, sys.float_info.min
        return Model(
            player=player,
            weights=weights,
            prior_precision=usual_precision if deviation is None else deviation**-2,
            prior_mean=settings.prior_mean,
            fits_step=settings.step is None and not sees_sign,
            sees_margin=sees_margin,
            sees_sign=sees_sign,
            pays_by_sign=sees_margin or sees_sign,
            stake=win if win < math.inf else 1.0,
            sure_loss=-least if sees_margin or sees_sign else loss,
            sure_win=least if sees_margin or sees_sign else win,
            samples=settings.descent == "sample",
            exploration=settings.exploration,
            guided=settings.guided,
            max_moves=game.traits.max_moves,
        )
