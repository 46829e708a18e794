"""AlphaGo as an agent."""

import dataclasses
import threading
from typing import TYPE_CHECKING, Any, cast

from ...envs import Game, Position, UsageError
from ...envs.core.errors import check_bool, check_float
from ...envs.files.storage import PathLike
from ...envs.go import Go
from ...envs.go.learned_playouts import TutoredGo
from ..agent import Plan
from ..mcts.ending import FEWEST_VISITS_TO_RESIGN, advised, is_hopeless
from ..tree.backup import Valuation
from .alphazero import AlphaZero
from .mixed_model import MixedModel, TurningGuide
from .search import SearchSettings

if TYPE_CHECKING:
    from ..networks.alphago import AlphaGoNetwork

_SEARCH: dict[str, Any] = {"simulations": 400, "root": "puct", "exploration": 0.8}
_MIX = 0.5
# More leaves at once make the network faster, and each of them less well chosen.
_SIMULATIONS_A_LANE, _MOST_LANES = 50, 16


class AlphaGo(AlphaZero):
    """Plays Go with a policy learned from records as the prior, and leaves valued by a network
    and a fast rollout.

    `mix` is the rollout's share. With `simulations=0` a policy plays alone: the `reinforced` one,
    or else the supervised.
    """

    name = "alphago"

    def __init__(
        self,
        *,
        checkpoint: PathLike | None = None,
        simulations: int | None = None,
        seconds: float | None = None,
        mix: float = _MIX,
        learned_rollouts: bool = True,
        reinforced: bool = True,
        exploration: float | None = None,
        lanes: int | None = None,
        temperature: float = 0,
        resign: float = 0,
        memory_mb: float = 750,
        device: str = "cpu",
        seed: int | None = None,
    ) -> None:
        self._mix = check_float("mix", mix, 0, 1)
        self._learned_rollouts = check_bool("learned_rollouts", learned_rollouts)
        self._reinforced = check_bool("reinforced", reinforced)
        self._resign = check_float("resign", resign, 0, 0.5)
        super().__init__(
            checkpoint=checkpoint,
            simulations=simulations,
            seconds=seconds,
            exploration=exploration,
            lanes=lanes,
            temperature=temperature,
            memory_mb=memory_mb,
            device=device,
            seed=seed,
        )
        budget = self._settings_with({}).simulations
        if resign and budget < FEWEST_VISITS_TO_RESIGN:
            raise UsageError(f"resign needs seconds, or {FEWEST_VISITS_TO_RESIGN} simulations")
        if budget and not reinforced:
            raise UsageError("reinforced picks the policy that plays alone; add simulations=0")
        if not budget and (self._mix not in (0, _MIX) or not learned_rollouts):
            raise UsageError("simulations=0 plays no rollouts; leave out mix and learned_rollouts")

    def _unfit(self, game: Game) -> str | None:
        return None if isinstance(game, Go) else "it plays only Go; alphazero learns other games"

    def _settings_with(self, trained: dict[str, Any]) -> SearchSettings:
        settings = SearchSettings(**_SEARCH | trained | self._given)
        lanes = min(max(settings.simulations // _SIMULATIONS_A_LANE, 1), _MOST_LANES)
        return settings if "lanes" in self._given else dataclasses.replace(settings, lanes=lanes)

    def _new_model(self, game: Game) -> MixedModel:
        network, searches = cast("AlphaGoNetwork", self.network), self._settings.simulations > 0
        alone = network.reinforced if self._reinforced else network.supervised
        guide = network if searches else alone
        mix, roller = self._mix * searches, game
        if mix and self._learned_rollouts:
            roller = TutoredGo(cast(Go, game), network.rollout.numpy(force=True))
        return MixedModel(game, TurningGuide(game, guide, self.random), roller, mix)

    def _think(self, position: Position, stop: threading.Event) -> Plan:
        game = cast(Go, position.game)
        cast(MixedModel, self._search_for(game).model).guide.random = self.random
        if not self._settings.simulations:
            return super()._think(position, stop)
        # The advice is worked out first, so that the move's time includes it.
        budget, ending = self._budget(stop), game.ending(position.state)
        valuation = Valuation(game.traits.weight_vector(), 1.0, False, -1.0, 1.0, -1.0, 1.0)
        plan = advised(game, self._plan(position, budget), position.player, ending, valuation)
        if self._resign and is_hopeless(plan, valuation, self._resign):
            plan = dataclasses.replace(plan, resigns=True)
        self._last = position, position.player, plan
        return plan
