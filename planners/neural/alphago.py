"""AlphaGo as an agent."""

import dataclasses
import threading
from typing import Any, Protocol, cast, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from ...envs import Game, Position, UsageError
from ...envs.core.abilities import EndsByAgreement
from ...envs.core.errors import check_bool, check_float
from ...envs.files.storage import PathLike
from ..agent import Plan
from ..networks import Checkpoint
from ..search.batch import SearchSettings
from ..search.ending import FEWEST_VISITS_TO_RESIGN, is_hopeless, playing_on
from ..search.leaves.mixed_model import MixedModel
from ..search.user_rules import RuleSetting
from ..search.walk import valuation_of
from .agent import Searched
from .alphazero import AlphaZero


@runtime_checkable
class LearnsRollouts(EndsByAgreement, Protocol):
    pass_action: int

    def with_rollout_policy(self, weights: NDArray[Any]) -> Game:
        """The same game, whose rollouts follow a linear policy with these weights."""


_SEARCH: dict[str, Any] = {"simulations": 400, "root": "puct", "exploration": 0.8}
_PAPERS_MIX = 0.5
# More leaves at once make the network faster, and each of them less well chosen.
_SIMULATIONS_A_LANE, _MOST_LANES = 50, 16


class AlphaGo(AlphaZero):
    """Plays Go with a policy learned from records as the prior, and leaves valued by a network.

    `mix` is a fast rollout's share of that value: 0.5 in the paper, and by default none, which
    plays best. With `simulations=0` a policy plays alone: the `reinforced` one,
    or else the supervised.
    """

    name = "alphago"

    def __init__(
        self,
        *,
        checkpoint: PathLike | None = None,
        simulations: int | None = None,
        seconds: float | None = None,
        mix: float | None = None,
        learned_rollouts: bool = True,
        reinforced: bool = True,
        selection: RuleSetting | None = None,
        try_all: bool | None = None,
        backup: RuleSetting | None = None,
        rescale: str | None = None,
        exploration: float | None = None,
        choose_by: str | None = None,
        lanes: int | None = None,
        temperature: float = 0,
        resign: float = 0,
        memory_mb: float = 750,
        device: str = "cpu",
        seed: int | None = None,
    ) -> None:
        self._mix = check_float("mix", _usual_mix(learned_rollouts) if mix is None else mix, 0, 1)
        self._learned_rollouts = check_bool("learned_rollouts", learned_rollouts)
        self._reinforced = check_bool("reinforced", reinforced)
        self._resign = check_float("resign", resign, 0, 0.5)
        super().__init__(
            checkpoint=checkpoint,
            simulations=simulations,
            seconds=seconds,
            selection=selection,
            try_all=try_all,
            backup=backup,
            rescale=rescale,
            exploration=exploration,
            choose_by=choose_by,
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
        if not budget and (mix not in (None, 0, _PAPERS_MIX) or not learned_rollouts):
            raise UsageError("simulations=0 plays no rollouts; leave out mix and learned_rollouts")

    def _unfit(self, game: Game) -> str | None:
        is_fit = isinstance(game, LearnsRollouts)
        return None if is_fit else "it plays only Go; alphazero learns other games"

    def _search_of(self, checkpoint: Checkpoint) -> dict[str, Any]:
        return checkpoint.search

    def _settings_with(self, trained: dict[str, Any]) -> SearchSettings:
        settings = SearchSettings(**_SEARCH | trained | self._given)
        lanes = min(max(settings.simulations // _SIMULATIONS_A_LANE, 1), _MOST_LANES)
        return settings if "lanes" in self._given else dataclasses.replace(settings, lanes=lanes)

    def _new_model(self, position: Position) -> MixedModel:
        game, searches = position.game, self._settings.simulations > 0
        network = self.network.for_game(game)
        alone = network.reinforced if self._reinforced else network.supervised
        mix, roller = self._mix * searches, game
        if mix and self._learned_rollouts:
            roller = cast(LearnsRollouts, game).with_rollout_policy(
                network.rollout.numpy(force=True)
            )
        return MixedModel(game, network if searches else alone, roller, mix)

    def _draws(self) -> np.random.Generator:
        return self.random

    def _think(self, position: Position, stop: threading.Event) -> Plan:
        if not self._settings.simulations:
            return self._by_policy(position, stop)
        plan, game = super()._think(position, stop), position.game
        valuation = valuation_of(game, game.traits.weight_vector())
        if self._resign and is_hopeless(plan, valuation, self._resign):
            plan = dataclasses.replace(plan, resigns=True)
        self._last = Searched(position, position.player, plan)
        return plan

    def _by_policy(self, position: Position, stop: threading.Event) -> Plan:
        plan, game = super()._think(position, stop), cast(LearnsRollouts, position.game)
        if plan.action == game.pass_action:  # the advice takes playouts, so only now
            plan = playing_on(plan, position, game.ending(position.state))
            self._last = Searched(position, position.player, plan)
        return plan


def _usual_mix(learned_rollouts: bool) -> float:
    """Who asks for the game's own rollouts wants some."""
    return 0.0 if learned_rollouts else _PAPERS_MIX
