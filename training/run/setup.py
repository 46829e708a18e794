"""From what a user asks for to the trainer that does it."""

import contextlib
import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ...envs import Game, UsageError
from ...envs.core.errors import check_choice
from ...envs.files.storage import PathLike
from ...envs.files.trust import check_stored_settings
from ...planners import make_agent
from ...planners.networks import Design
from ...planners.networks.checkpoints import WEIGHTS, Checkpoint, damaged, read_checkpoint
from ...planners.networks.factories import as_factory
from ...planners.networks.fitting import misfit, shipped_for, warn_of_other_settings
from ..algorithms.actor_critic import ActorCriticLearner
from ..algorithms.alphago.stages import Stages
from ..algorithms.alphago.trainer import AlphaGoTrainer
from ..algorithms.alphazero import AlphaZeroLearner
from ..algorithms.muzero import MuZeroLearner
from ..learning.trainer import Trainer
from ..playing.environments import Environment, open_environment
from ..selfplay.learner import Learner
from ..selfplay.recipe import Recipe
from ..selfplay.trainer import ReplayTrainer
from .presets import LAYERS, for_carrying_on, preset_for, with_training_settings

Settings = TypeVar("Settings", Recipe, Stages)

LEARNERS: dict[str, type[Learner]] = {
    kind.name: kind for kind in (ActorCriticLearner, AlphaZeroLearner, MuZeroLearner)
}
_SHAPE = (*LAYERS, "value_limit", "areas")
_OWNERS = dict.fromkeys(
    ("unroll", "frames", "outcomes", "reanalysis", "any_weights", "bins"), "muzero"
)
_OWNERS["entropy"] = "actor_critic"
_OWNERS |= dict.fromkeys(("decided", "rescale"), "alphazero")
_ROOT_OF = {"temperature": "puct", "sharpness": "gumbel", "considered": "gumbel"}
_STARTS_FROM = {"alphago": ("alphago",), "alphazero": ("alphago", "alphazero")}
# For runs that were saved before these settings came.
_OLDER_STAGES = {"any_size": False, "reply_weight": 0.0}


class Request(NamedTuple):
    algorithm: str
    game: str | Game
    changes: dict[str, Any]
    network: Any
    records: Sequence[PathLike]
    start: PathLike | None
    saved: Checkpoint | None
    """What the run's folder holds. A saved run keeps its recipe, whatever the preset has become."""
    trusted: bool
    seed: int
    device: str

    def resumed(self, environment: Environment) -> Checkpoint | None:
        """The saved run, unless it is plainly another's."""
        saved = self.saved
        is_same = saved is not None and saved.game == environment.name
        return saved if saved is not None and is_same and not misfit(saved, environment) else None


def new_trainer(request: Request) -> Trainer:
    name = request.algorithm
    if request.records and name != "alphago":
        raise UsageError(f"only alphago learns from records; {name} learns from its own play")
    if request.start is not None and name not in _STARTS_FROM:
        raise UsageError(
            f"only alphago and alphazero can start from other weights; {name} starts afresh"
        )
    return _alphago_trainer(request) if name == "alphago" else _replay_trainer(request)


def _alphago_trainer(request: Request) -> Trainer:
    if request.network is not None:
        raise UsageError("alphago takes no network of your own; alphazero does")
    environment = open_environment(request.game, needs_rules=True)
    saved = request.resumed(environment)
    start = _read_start(request, environment)
    shape = _shape_of(start, ("width", "any_size"), request.changes)
    shape |= {"blocks": start.design.blocks} if start else {}
    stages = _changed(recipe_of(saved, Stages) if saved else Stages(**shape), request.changes)
    design = saved.design if saved else None
    if start is not None and saved is None:
        design = _deepened(start.design.for_game(environment), stages.blocks)
    if design is None and not stages.policy_iterations:
        raise UsageError("policy_iterations must be 1 or more, unless --start gives a policy")
    trainer = AlphaGoTrainer(
        environment, stages, design, request.records, request.seed, request.device
    )
    _take_up(trainer, request, saved, start)
    return trainer


def _deepened(design: Design, blocks: int) -> Design:
    """New blocks start silent, so the deeper network begins by playing as the old one did."""
    deeper = dataclasses.replace(design, blocks=blocks)
    if blocks < design.blocks:
        raise UsageError(
            f"the weights to start from have blocks={design.blocks}; give that many or more"
        )
    return deeper


def _replay_trainer(request: Request) -> Trainer:
    kind = LEARNERS[request.algorithm]
    game = with_training_settings(request.game)
    environment = open_environment(game, needs_rules=kind.needs_rules)
    saved = request.resumed(environment)
    start = _read_start(request, environment)
    recipe = _recipe(request, environment, saved, start)
    if reason := kind.unfit(environment, recipe):
        raise UsageError(f"{kind.name} can't learn {environment.name}: {reason}")
    if environment.game is not None and environment.traits.players > 1:
        with contextlib.closing(make_agent(recipe.opponent)) as opponent:
            opponent.check(environment.game)
    if (earlier := saved or start) is None:
        factory = None if request.network is None else as_factory(request.network)
        design = recipe.design(environment, factory)
    else:
        factory, design = earlier.factory(request.network), earlier.design
        if saved is None:
            weights = tuple(environment.traits.weight_vector().tolist())
            design = dataclasses.replace(design, discount=recipe.discount, weights=weights)
            design = design.for_game(environment)
    learner = kind(environment, recipe, design)
    trainer = ReplayTrainer(learner, design, factory, request.seed, request.device)
    _take_up(trainer, request, saved, start)
    return trainer


def _take_up(
    trainer: Trainer, request: Request, saved: Checkpoint | None, start: Checkpoint | None
) -> None:
    """Give a new run the weights that it starts from, and any run their name as a source."""
    if start is not None:
        trainer.sources = trainer.sources | {"start": start.files[WEIGHTS]}
        if saved is None:
            theirs = start.network(network=request.network).arrays()
            ours = trainer.network.arrays()
            trainer.network.load_arrays({name: theirs.get(name, ours[name]) for name in ours})
    elif saved is not None and "start" in (sources := sources_of(saved)):
        trainer.sources = trainer.sources | {"start": sources["start"]}


def _shape_of(
    start: Checkpoint | None, names: Sequence[str], changes: dict[str, Any]
) -> dict[str, Any]:
    shape = {} if start is None else {name: vars(start.design)[name] for name in names}
    for name, value in shape.items():
        if changes.get(name, value) != value:
            raise UsageError(f"the weights to start from have {name}={value}; leave that as it is")
    return shape


def _recipe(
    request: Request, environment: Environment, saved: Checkpoint | None, start: Checkpoint | None
) -> Recipe:
    name, changes = request.algorithm, request.changes
    if saved is not None:
        recipe = recipe_of(saved, Recipe)
        if "opponent" not in changes:
            check_stored_settings(recipe.opponent, f"the run in {saved.folder}", request.trusted)
    else:
        recipe = preset_for(name, environment, request.network is not None)
    shape = _shape_of(start, _SHAPE, changes)
    if start is not None and saved is None:
        recipe = _changed(recipe, for_carrying_on(name, environment) | shape)
    for setting in changes:
        if setting == "areas":
            raise UsageError(
                "areas comes only with the weights that a run starts from; leave it out"
            )
        if _OWNERS.get(setting, name) != name:
            raise UsageError(f"{setting} is a setting of {_OWNERS[setting]}, not of {name}")
        if setting in LAYERS and request.network is not None:
            raise UsageError(f"{setting} shapes planzoo's network, not your own; leave it out")
    recipe = _changed(recipe, changes)
    for setting, root in _ROOT_OF.items():
        if setting in changes and recipe.root != root:
            raise UsageError(f"{setting} acts only under root={root}; leave it out")
    return recipe


def _changed(recipe: Settings, changes: dict[str, Any]) -> Settings:
    for name in changes:
        check_choice("training setting", name, vars(recipe))
    return dataclasses.replace(recipe, **changes)


def _read_start(request: Request, environment: Environment) -> Checkpoint | None:
    if (source := request.start) is None:
        return None
    name = request.algorithm
    is_shipped = str(source) == "alphago" and not Path(source).exists()
    start = shipped_for("alphago", environment) if is_shipped else read_checkpoint(source)
    if start is None:
        raise UsageError(f"no shipped alphago fits this {environment.name}; give a run's folder")
    if start.algorithm not in _STARTS_FROM[name]:
        raise UsageError(f"{name} can't start from {start.algorithm}'s network in {source}")
    if reason := misfit(start, environment):
        raise UsageError(f"{name} can't start from those weights: {reason}")
    warn_of_other_settings(start, environment)
    return start


def recipe_of(checkpoint: Checkpoint, kind: type[Settings]) -> Settings:
    try:
        return kind(**(_OLDER_STAGES if kind is Stages else {}) | checkpoint.run["recipe"])
    except (KeyError, TypeError, UsageError) as error:
        raise damaged(checkpoint.folder, f"its recipe can't be read ({error})") from error


def sources_of(checkpoint: Checkpoint) -> dict[str, Any]:
    if not isinstance(sources := checkpoint.run.get("sources", {}), dict):
        raise damaged(checkpoint.folder, "its sources can't be read")
    return sources
