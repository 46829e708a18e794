"""AlphaZero as an agent."""

import threading
from typing import cast

from ...envs import Game, Position, UsageError
from ...envs.core.position import is_same_state
from ..agent import Plan
from ..budget import Budget
from .agent import GuidedAgent, follows
from .rules_model import Guide, RulesModel, unfit_for_rules_search
from .search import Search


class AlphaZero(GuidedAgent):
    """Searches by the rules, with a network's policy as the prior and its value at the leaves.

    With no checkpoint it loads the shipped weights for the game.
    """

    name = "alphazero"

    def _unfit(self, game: Game) -> str | None:
        return unfit_for_rules_search(game)

    def _think(self, position: Position, stop: threading.Event) -> Plan:
        self._search_for(position.game)
        return self._plan(position, self._budget(stop))

    def _new_model(self, game: Game) -> RulesModel:
        return RulesModel(game, cast(Guide, self.network))

    def _search_for(self, game: Game) -> Search:
        if self._search is None or cast(RulesModel, self._search.model).game != game:
            # Gumbel's search shares out its visits from scratch, and chance's edges aren't moves.
            reuses = self._settings.root == "puct" and not game.has_chance
            self._search = Search(self._new_model(game), self._settings, reuses=reuses)
            self._last = None
        return self._search

    def _plan(self, position: Position, budget: Budget) -> Plan:
        search, earlier = self._search_for(position.game), self._last and self._last[0]
        moves = _moves_between(earlier, position) if search.reuses and earlier else ()
        return self._run(search, [position], position.player, budget, moves)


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
