"""Bayesian search as a selection and a backup, over beliefs that are kept beside the tree."""

import math
import sys
from dataclasses import dataclass

from ...envs import Game
from ...envs.compiling.parts import NO_PART, Part, Pinned, part
from ...envs.core.abilities import HasMargin
from ..search.backup.path import Backup
from ..search.leaves.rollouts import first_move, policy_for
from ..search.leaves.rules import Rules
from ..search.selection.interface import Selection, Selector
from ..search.tree.storage import Tree
from ..search.walk import Valuation
from .beliefs import BY_NODE, SHORTEST, STEP, Model, new_beliefs
from .scores import DIFFUSE
from .simulation import Inference, back_up, mover_after, note_margin, select


@dataclass(frozen=True, kw_only=True)
class Settings:
    observe: str
    descent: str
    exploration: float
    guided: bool
    step: float | None
    prior_mean: float
    prior_deviation: float | None


class BayesianParts(Selection):
    """It serves one walk at a time."""

    node_columns = len(BY_NODE)
    reads_log, reads_extremes = True, False

    def __init__(self, settings: Settings) -> None:
        self._settings, self.backup = settings, BayesianBackup()

    def attach(self, walk: Pinned, rules: Rules | None) -> Selector:
        assert rules is not None
        self.beliefs = new_beliefs(rules.walk)
        self.model = self._model(rules.game, rules.walk.valuation)
        self._games_parts = (
            rules.part(first_move(policy_for(rules.game, self._settings.guided))),
            rules.part(mover_after),
            rules.part(note_margin) if self.model.sees_margin else None,
        )
        handles = (each.handle if each else NO_PART for each in self._games_parts)
        self.backup.inference = Inference(self.beliefs, self.model, *handles)
        return Selector(select, self.backup.inference)

    def start(self, tree: Tree) -> None:
        beliefs, model = self.beliefs, self.model
        beliefs.tallies[:] = 0
        beliefs.tallies[[STEP, SHORTEST]] = self._settings.step or 1, math.inf
        beliefs.outside_precision[0] = model.prior_precision
        beliefs.outside_shift[0] = model.prior_precision * model.prior_mean

    def _model(self, game: Game, valuation: Valuation) -> Model:
        settings, loss, win = self._settings, valuation.loss, valuation.win
        sees_margin = isinstance(game, HasMargin) and game.objective_count == 1
        sees_sign = settings.observe == "sign"
        # Signs have no scale, so their prior can't be diffuse: it is as wide as a game is long.
        usual_precision = 1 / game.traits.max_moves if sees_sign else DIFFUSE
        deviation, least = settings.prior_deviation, sys.float_info.min
        return Model(
            weights=valuation.weights,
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
        )


class BayesianBackup(Backup):
    inference: Inference

    def attach(self, walk: Pinned, notes_gains: bool) -> Part:
        return part(back_up, self.inference, walk)
