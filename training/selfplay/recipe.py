"""The settings of a run that learns from self-play."""

from dataclasses import dataclass

import numpy as np

from ...envs import UsageError
from ...envs.core.errors import check_bool, check_float, check_int
from ...planners.networks import Design
from ...planners.networks.design import LEAST_LIMIT, MOST_LIMIT
from ...planners.networks.factories import Factory, bounds_of, name_of
from ...planners.networks.inputs import Reader
from ...planners.search.batch import SearchSettings, Variation
from ..playing.environments import Environment
from .any_weights import AnyWeights, fixed_objectives, largest_weights


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """An iteration plays `moves` moves in each of `games` games, then takes `steps` steps."""

    iterations: int = 200
    """The learning rate falls over these, and a run with no other limit ends after them."""
    games: int = 128
    moves: int = 16
    steps: int = 32
    batch: int = 256
    learning_rate: float = 2e-3
    weight_decay: float = 0.01
    value_weight: float = 1.0
    """Of the value's loss, and of the areas' where the network has them, beside the policy's."""
    muon: bool = False
    """Whether convolutions are trained by Muon. All else is by AdamW."""
    replay: int = 100_000
    """The most moves that are remembered; fewer where they would pass `replay_mb`."""
    replay_mb: float = 1000
    priority: float = 0.0
    """Moves are replayed in proportion to their value's error to this power."""
    reanalysis: float = 0.0
    """Remembered moves searched again by the latest network, for each new one."""
    n_steps: int = 1000
    """Value targets add up so many rewards, then the search's value."""
    unroll: int = 3
    discount: float = 1.0
    any_weights: AnyWeights = False
    """Whether MuZero learns each objective, and to play by any weights of them; or by which."""
    entropy: float = 0.1
    """The actor-critic's bonus for it, in units of `value_limit`."""
    # The search in self-play:
    simulations: int = 16
    root: str = "gumbel"
    considered: int = 16
    sharpness: float = 0.5
    exploration: float = 1.25
    """PUCT's constant. The checkpoint keeps it for play, whichever search trained it."""
    rescale: str = "search"
    """The values that AlphaZero's search counts as -1 and 1, as for the agent."""
    softening: float = 1.0
    temperature: float = 1.0
    """Of the choice by visits, under `root=puct`."""
    decided: float = 1.0
    """Where the value is past this share of its limit, the network plays without a search."""
    openings: int = 0
    """Games start with up to so many random moves."""
    wander: float = 0.0
    """The chance of a random move at any time."""
    # The network:
    width: int = 128
    blocks: int = 1
    convolutional: bool = False
    frames: int = 1
    outcomes: int = 1
    planes_first: bool = False
    value_limit: float | None = None
    """Where the limit starts; it rises with the returns. By default, the game's bound if any."""
    bins: int = 61
    """Of MuZero's values and rewards, where the limit is not the game's own bound."""
    features: str = "none"
    areas: bool = False
    # Evaluation:
    opponent: str = "uct:simulations=100"
    trials: int = 40
    """Games in each evaluation."""

    def __post_init__(self) -> None:
        for name in ("iterations", "replay", "n_steps"):
            check_int(name, getattr(self, name), 1, 10**9)
        for name in ("games", "moves", "steps", "batch"):
            check_int(name, getattr(self, name), 1, 2**16)
        check_int("steps x batch", self.steps * self.batch, 1, 2**24)
        check_int("games x simulations", self.games * self.search().simulations, 0, 2**24)
        check_int("bins", self.bins, 3, 1001)
        check_int("unroll", self.unroll, 1, 64)
        check_int("openings", self.openings, 0)
        check_int("trials", self.trials, 0, 2**16)
        check_float("learning_rate", self.learning_rate, 0, 1)
        check_float("replay_mb", self.replay_mb, 0.001, 1e7)
        check_float("reanalysis", self.reanalysis, 0, 100)
        for name in ("temperature", "entropy", "value_weight"):
            check_float(name, getattr(self, name), 0, 100)
        for name in ("weight_decay", "priority", "wander", "decided"):
            check_float(name, getattr(self, name), 0, 1)
        check_bool("convolutional", self.convolutional)
        check_bool("muon", self.muon)
        Variation(rescale=self.rescale)
        if not isinstance(self.any_weights, bool | dict):
            raise UsageError(
                f"any_weights is true, or a mapping such as [coins=1]; not {self.any_weights!r}"
            )
        if self.value_limit is not None:
            check_float("value_limit", self.value_limit, LEAST_LIMIT, MOST_LIMIT)
        if not isinstance(self.opponent, str):
            raise UsageError(f"opponent is an agent's spec, not {self.opponent!r}")

    def search(self, simulations: int | None = None) -> SearchSettings:
        return SearchSettings(
            simulations=self.simulations if simulations is None else simulations,
            root=self.root,
            considered=self.considered,
            sharpness=self.sharpness,
            exploration=self.exploration,
            softening=self.softening,
            memory_mb=1e6,
        )

    def design(self, environment: Environment, factory: Factory | None = None) -> Design:
        """Of an untrained network: ours, or the one that `factory` makes."""
        traits, bound = environment.traits, self.return_bound(environment)
        players = 1 if traits.simultaneous else traits.players
        limit = self.value_limit or (bound if LEAST_LIMIT <= bound <= MOST_LIMIT else LEAST_LIMIT)
        return Design(
            parts=Reader(traits.observation_space, raw=factory is not None).parts,
            actions=traits.actions,
            players=players,
            by_player=players > 2 or (players == 2 and not traits.zero_sum),
            any_weights=bool(self.any_weights),
            weights=tuple(largest_weights(traits, self.any_weights).tolist()),
            usual_weights=tuple(traits.weight_vector().tolist()) if self.any_weights else (),
            fixed=fixed_objectives(traits, self.any_weights),
            value_limit=limit,
            bins=0 if limit >= bound >= 1 else self.bins,
            discount=self.discount,
            frames=self.frames,
            width=self.width,
            blocks=self.blocks,
            convolutional=self.convolutional,
            planes_first=self.planes_first,
            outcomes=self.outcomes,
            features=self.features,
            module="" if factory is None else name_of(factory),
            bounds=() if factory is None else bounds_of(traits.observation_space),
        )

    def return_bound(self, environment: Environment) -> float:
        """The greatest return to predict, up or down; infinite if the game declares none."""
        weights = largest_weights(environment.traits, self.any_weights)
        predicted = np.diag(weights) if self.any_weights else [weights]
        return max(abs(end) for each in predicted for end in environment.traits.return_bounds(each))
