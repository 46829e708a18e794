"""The settings of MCTS that a game may choose defaults for, and the parts that they name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from ...envs import Game
from ...envs.core.settings import Setting, check_settings
from ..search import scales
from ..search.backup.by_rule import BackupByRule
from ..search.backup.path import Backup
from ..search.backup.values import best_child
from ..search.selection import rules
from ..search.selection.by_rule import ByRule
from ..search.selection.interface import Selection
from ..search.selection.novelty import WithNovelty
from ..search.selection.simultaneous import METHODS, AtOnce
from ..search.simulator import Method
from ..search.user_rules import Rule, RuleSetting, open_rule

_BACKUPS = {"mean": None, "max": best_child}
_RANGES = {"bounds": scales.by_bounds, "siblings": scales.by_siblings(scales.mean_of_moves)}
_ALONE = ("rollout", "predicted")  # the tree holds only the planner's own moves
_TYPES = ("regular", "best_of_n", "multi")


@dataclass(frozen=True, kw_only=True)
class Tuning:
    selection: RuleSetting | None = None
    try_all: Annotated[bool | None, Setting("Try each move once before the rule is asked")] = None
    exploration: Annotated[float, Setting("The selection rule's constant", 0, 1e6)] = 1.0
    rave: Annotated[float, Setting("Visits at which RAVE counts as a move's mean", 0, 1e9)] = 0.0
    bias: Annotated[float, Setting("Weight of the game's ratings beside RAVE", 0, 1e6)] = 0.0
    rescale: Annotated[str, Setting("What counts as -1 and 1", choices=_RANGES)] = "bounds"
    backup: RuleSetting = "mean"
    choose_by: Annotated[str, Setting("The final choice", choices=("visits", "value"))] = "visits"
    discount: Annotated[float, Setting("Per player's move", 1e-6, 1)] = 1.0
    rollout_depth: Annotated[int, Setting("Moves in a rollout", 0)] = 2**31 - 1
    simulation_type: Annotated[str, Setting("How a leaf is rolled out", choices=_TYPES)] = "regular"
    rollouts: Annotated[int, Setting("Of which the best counts", 1, 1000)] = 4
    stage_depth: Annotated[int, Setting("Moves in a stage of a rollout", 1)] = 4
    outcomes: Annotated[str, Setting("Of chance", choices=("all", "likeliest"))] = "all"
    simultaneous: Annotated[str, Setting("For moves at once", choices=(*_ALONE, *METHODS))] = (
        "rollout"
    )
    guided: Annotated[bool, Setting("Use the game's rollout moves and guess")] = True
    ordered: Annotated[bool, Setting("Use the game's ratings of moves")] = True
    solve: Annotated[bool, Setting("Back up proofs")] = True
    reuse: Annotated[bool, Setting("Keep the subtree from move to move")] = True
    novelty: Annotated[bool, Setting("Explore first where nothing has been")] = False
    settle: Annotated[bool, Setting("Heed the game's advice on when to stop")] = True
    resign: Annotated[float, Setting("Share of the range above a loss", 0, 0.5)] = 0.0

    def __post_init__(self) -> None:
        vars(self).update(check_settings(Tuning, vars(self)))

    def selection_rule(self) -> Rule:
        usual: Callable[..., float] = rules.rave if self.rave else rules.ucb1
        return open_rule("selection", self.selection or usual, rules.RULES, ("node", "move"))

    def backup_rule(self) -> Rule | None:
        if isinstance(self.backup, str) and self.backup in _BACKUPS:
            return None
        return open_rule("backup", self.backup, _BACKUPS, ("values", "visits"))

    def is_by_turns(self, game: Game) -> bool:
        return game.hides_choices and self.simultaneous not in _ALONE

    def new_selection(self, game: Game) -> Selection:
        if self.is_by_turns(game):
            return AtOnce(game, self.simultaneous, self.exploration)
        rule = self.selection_rule()
        return ByRule(
            rule=rule,
            value_range=_RANGES[self.rescale],
            tries_all=rules.tries_all_for(rule, self.try_all),
            exploration=self.exploration,
            rave=self.rave,
            bias=self.bias,
        )

    def parts(self, game: Game, depth: int | None, is_batched: bool) -> dict[str, Any]:
        """Those of a `Blueprint`."""
        selection = self.new_selection(game)
        if isinstance(selection, ByRule):
            selection.spreads_out = is_batched
        if rule := self.backup_rule():
            backup: Backup = BackupByRule(rule, scales.by_bounds, game.traits.zero_sum)
        else:
            backup = Backup(_BACKUPS[str(self.backup)])
        determinises = self.outcomes == "likeliest" and game.has_chance
        method = Method(
            depth=depth,
            guided=self.guided,
            ordered=self.ordered,
            predicts_others=game.hides_choices and self.guided and self.simultaneous == "predicted",
            determinises=determinises,
            solves=self.solve and not (game.samples_chance or game.hides_choices or determinises),
            rollout_depth=self.rollout_depth,
            tries=1 if self.simulation_type == "regular" else self.rollouts,
            stage_depth=self.stage_depth if self.simulation_type == "multi" else self.rollout_depth,
        )
        by_turns = self.is_by_turns(game)
        return {
            "selection": WithNovelty(selection) if self.novelty else selection,
            "backup": backup,
            "method": method,
            "discount": self.discount,
            "by_turns": by_turns,
            "nodes_a_simulation": game.player_count if by_turns else 1,
            "reuses": self.reuse and depth is None,
        }
