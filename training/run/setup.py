"""From what a user asks for to the trainer that does it."""

import contextlib
import dataclasses
import pkgutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ...envs import Game, UsageError
from ...envs.core.errors import check_choice
from ...envs.files.storage import PathLike
from ...planners import make_agent
from ...planners.networks.checkpoints import WEIGHTS, Checkpoint, damaged, read_checkpoint
from ...planners.networks.fitting import misfit, shipped_for, warn_of_other_settings
from ..algorithms.alphago.stages import Stages
from ..selfplay.domains import Domain, open_domain
from ..selfplay.learner import Learner
from ..selfplay.trainer import ReplayTrainer
from .presets import CARRYING_ON, preset_for, with_training_settings
from .recipe import Recipe
from .trainer import Trainer

Settings = TypeVar("Settings", Recipe, Stages)

LEARNERS = {
    "actor_critic": "planzoo.training.algorithms.actor_critic:ActorCriticLearner",
    "alphazero": "planzoo.training.algorithms.alphazero:AlphaZeroLearner",
    "muzero": "planzoo.training.algorithms.muzero:MuZeroLearner",
}
_SHAPE = ("width", "blocks", "convolutional", "value_limit", "features", "areas")
_OWNERS = dict.fromkeys(("unroll", "frames", "outcomes", "reanalysis"), "muzero")
_OWNERS["entropy"] = "actor_critic"
_ROOT_OF = {"temperature": "puct", "sharpness": "gumbel"}


class Request(NamedTuple):
    algorithm: str
    game: str | Game
    changes: dict[str, Any]
    records: Sequence[PathLike]
    start: PathLike | None
    saved: Checkpoint | None
    """What the run's folder holds. A saved run keeps its recipe, whatever the preset has become."""
    seed: int
    device: str

    def resumed(self, domain: Domain) -> Checkpoint | None:
        saved = self.saved
        is_same = saved is not None and (saved.algorithm, saved.game) == (
            self.algorithm,
            domain.name,
        )
        return saved if is_same else None


def new_trainer(request: Request) -> Trainer:
    name = request.algorithm
    if request.records and name != "alphago":
        raise UsageError(f"only alphago learns from records; {name} learns from its own play")
    if request.start is not None and name != "alphazero":
        raise UsageError(f"only alphazero can start from other weights; {name} starts afresh")
    return _alphago_trainer(request) if name == "alphago" else _replay_trainer(request)


def _alphago_trainer(request: Request) -> Trainer:
    from ..algorithms.alphago.trainer import AlphaGoTrainer

    domain = open_domain(request.game, needs_rules=True)
    saved = request.resumed(domain)
    stages = _changed(recipe_of(saved, Stages) if saved else Stages(), request.changes)
    return AlphaGoTrainer(domain, stages, request.records, request.seed, request.device)


def _replay_trainer(request: Request) -> Trainer:
    name = request.algorithm
    kind: type[Learner] = pkgutil.resolve_name(LEARNERS[name])
    domain = open_domain(with_training_settings(request.game), needs_rules=kind.needs_rules)
    saved = request.resumed(domain)
    start = None if request.start is None else _read_start(request.start, domain)
    recipe = recipe_of(saved, Recipe) if saved else preset_for(name, domain)
    if start is not None and saved is None:
        recipe = _changed(recipe, CARRYING_ON | {each: vars(start.design)[each] for each in _SHAPE})
    if "areas" in request.changes:
        raise UsageError("areas comes only with the weights that a run starts from; leave it out")
    for setting, owner in _OWNERS.items():
        if setting in request.changes and owner != name:
            raise UsageError(f"{setting} is a setting of {owner}, not of {name}")
    recipe = _changed(recipe, request.changes)
    for setting, root in _ROOT_OF.items():
        if setting in request.changes and recipe.root != root:
            raise UsageError(f"{setting} acts only under root={root}; leave it out")
    _check(kind, domain, recipe)
    trainer = ReplayTrainer(kind(domain, recipe), request.seed, request.device)
    if start is not None:
        _start_from(start, trainer)
    elif saved is not None:
        trainer.sources = sources_of(saved)
    return trainer


def _changed(recipe: Settings, changes: dict[str, Any]) -> Settings:
    for name in changes:
        check_choice("training setting", name, vars(recipe))
    return dataclasses.replace(recipe, **changes)


def _check(kind: type[Learner], domain: Domain, recipe: Recipe) -> None:
    name = kind.name
    if reason := kind.unfit(domain, recipe):
        raise UsageError(f"{name} can't learn {domain.name}: {reason}")
    if domain.game is not None and domain.traits.players > 1:
        with contextlib.closing(make_agent(recipe.opponent)) as opponent:
            opponent.check(domain.game)


def _read_start(source: PathLike, domain: Domain) -> Checkpoint:
    is_shipped = str(source) == "alphago" and not Path(source).exists()
    start = shipped_for("alphago", domain) if is_shipped else read_checkpoint(source)
    if start is None:
        raise UsageError(f"no shipped alphago fits this {domain.name}; give a run's folder")
    if start.algorithm not in ("alphago", "alphazero"):
        raise UsageError(f"alphazero can't start from {start.algorithm}'s network in {source}")
    if reason := misfit(start, domain):
        raise UsageError(f"alphazero can't start from those weights: {reason}")
    warn_of_other_settings(start, domain)
    return start


def _start_from(start: Checkpoint, trainer: ReplayTrainer) -> None:
    for name in _SHAPE:
        if (theirs := vars(start.design)[name]) != vars(trainer.recipe)[name]:
            raise UsageError(f"the weights to start from have {name}={theirs}; leave that as it is")
    weights = start.network().arrays()
    trainer.network.load_arrays({name: weights[name] for name in trainer.network.state_dict()})
    trainer.sources = {"start": start.files[WEIGHTS]}


def recipe_of(checkpoint: Checkpoint, kind: type[Settings]) -> Settings:
    try:
        return kind(**checkpoint.run["recipe"])
    except (KeyError, TypeError, UsageError) as error:
        raise damaged(checkpoint.folder, f"its recipe can't be read ({error})") from error


def sources_of(checkpoint: Checkpoint) -> dict[str, Any]:
    if not isinstance(sources := checkpoint.run.get("sources", {}), dict):
        raise damaged(checkpoint.folder, "its sources can't be read")
    return sources
