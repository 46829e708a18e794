"""A training run: kept in a folder, evaluated as it goes, and resumed where it stopped."""

import contextlib
import dataclasses
import json
import math
import os
import shlex
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ...arena.workers.pool import Pool, as_pool
from ...envs import Game, UsageError
from ...envs.core.errors import check_choice, check_float, check_int
from ...envs.core.specs import format_spec, parse_settings, split_spec
from ...envs.files.identity import Identity, defaults_of
from ...envs.files.storage import PathLike, as_path, locked, prepare_folder, remove_drafts, to_json
from ...planners.networks.checkpoints import (
    INDEX,
    TENSOR_FILE,
    UNFINISHED,
    WEIGHTS,
    Checkpoint,
    damaged,
    read_checkpoint,
)
from ...planners.networks.factories import NETWORKS
from ...planners.networks.runtime import (
    check_device,
    keep_freed_memory,
    require_learn_extra,
    torch_threads,
)
from .schedule import Schedule, deferred_interrupts, own_cores

if TYPE_CHECKING:
    from ..learning.trainer import Trainer

STATE = "state"

_EVALUATIONS = 10


class Progress(NamedTuple):
    iteration: int
    share: float
    """Of this call's work, from 0 to 1."""
    figures: dict[str, float]
    """The latest losses, and where it has just been evaluated the figures of `Run.curve`."""


class Run:
    """Checks everything as it is made, and takes up the run that `out` holds, if any.

    `algorithm` is a spec, such as `muzero:simulations=32`; its settings may also be keywords.
    `alphago` learns from the SGF files or folders in `records`.
    It and `alphazero` can `start` from a checkpoint's weights, or from those shipped for `alphago`.

    `network` is a class of your own, made as `MyNet(observation_space, action_count)`, or its
    `python:FILE:NAME`. Give it again to resume. A saved run's `opponent` may start a program or
    import code only if it is given again, or the run is `trusted`.
    """

    def __init__(
        self,
        algorithm: str,
        game: str | Game,
        out: PathLike,
        *,
        network: Any = None,
        seed: int = 0,
        device: str = "auto",
        records: PathLike | Sequence[PathLike] = (),
        start: PathLike | None = None,
        trusted: bool = False,
        **settings: Any,
    ) -> None:
        name, written = split_spec(algorithm)
        check_choice("algorithm", name, NETWORKS)
        require_learn_extra(f"training {name}", "matplotlib", "tensorboard")
        from .setup import Request, new_trainer

        changes = parse_settings(written) | settings
        network = changes.pop("network", network)
        self._asked_device = device
        out = as_path(out)
        saved = _run_in(out, name)
        seed = check_int("seed", seed, 0, 2**63 - 1)
        files = [records] if isinstance(records, str | os.PathLike) else list(records)
        self.trainer = trainer = new_trainer(
            Request(
                name,
                game,
                changes,
                network,
                files,
                start,
                saved,
                trusted,
                seed,
                check_device(device),
            )
        )
        self.checkpoint = Checkpoint(
            folder=prepare_folder(out),
            algorithm=name,
            game=trainer.environment.name,
            settings=_as_stored(trainer.environment.settings),
            ticks_per_move=trainer.environment.traits.ticks_per_move,
            design=trainer.network.design,
            search=trainer.search,
            run={"seed": seed, "recipe": dataclasses.asdict(trainer.recipe)},
        )
        # Only the files' names are kept: a checkpoint that is passed on shouldn't show one's disk.
        if module := trainer.network.design.module:
            changes["network"] = f"python:FILE:{module}"
        words = [
            format_spec(name, changes),
            _game_in_command(self.checkpoint, trainer.environment.game),
        ]
        for flag, paths in (("--records", files), ("--start", [start] if start else [])):
            words += [word for path in paths for word in (flag, Path(path).name)]
        command = f"planzoo train {shlex.join(words)} --seed {seed} --out DIR"
        identity = trainer.environment.identity()
        self.checkpoint.run.update(
            command=command,
            sources=trainer.sources,
            content=_as_stored(identity.content or {}),
            code=identity.code,
        )
        self.seconds = 0.0
        self.curve: list[dict[str, float]] = []
        """One entry for each evaluation."""
        with self._locked():
            self._take_up()

    @property
    def iteration(self) -> int:
        return self.trainer.iteration

    def train(
        self,
        *,
        minutes: float | None = None,
        until: int | None = None,
        workers: int | Pool = 1,
        on_iteration: Callable[[Progress], object] | None = None,
    ) -> Checkpoint:
        """For `minutes` more, or `until` that iteration; given neither, to the recipe's last.

        Ctrl-C ends the iteration, saves, and then raises `KeyboardInterrupt`.
        """
        from .logs import Logs

        trainer, pool = self.trainer, as_pool(workers)
        seconds = math.inf if minutes is None else 60 * check_float("minutes", minutes, 0, 1e7)
        iterations = trainer.recipe.iterations
        if until is None:
            until = iterations if minutes is None else 2**31 - 1
        check_int("until", until, 0)
        keep_freed_memory()
        with (
            self._as_the_latest(),
            deferred_interrupts() as interrupted,
            torch_threads(min(pool.workers, own_cores())),
            contextlib.closing(Logs(self.checkpoint, self.iteration, trainer.curves)) as logs,
            pool.open(trainer.job(self._asked_device, pool.workers)) as players,
        ):
            remove_drafts(self.checkpoint.folder)
            schedule, earlier = Schedule(seconds, self.iteration, until), self.seconds
            with schedule.evaluation.timed():
                logs.write(self.iteration, self._evaluate(interrupted))
            while schedule.has_time_for(self.iteration) and not interrupted.is_set():
                if schedule.saving.is_due():
                    with schedule.saving.timed():
                        logs.draw(self._save())
                with schedule.iteration.timed():
                    figures = trainer.iterate(players, pool.workers)
                self.seconds = earlier + schedule.elapsed
                is_milestone = self.iteration % max(iterations // _EVALUATIONS, 1) == 0
                is_due = trainer.ends_stage or (is_milestone and schedule.evaluation.is_due())
                if is_due and self.iteration < until:
                    with schedule.evaluation.timed():
                        figures |= self._evaluate(interrupted)
                logs.write(self.iteration, figures)
                if on_iteration is not None:
                    on_iteration(Progress(self.iteration, schedule.share(self.iteration), figures))
            logs.draw(self._save())
            if figures := self._evaluate(interrupted):
                logs.write(self.iteration, figures)
                logs.draw(self._save())
        if interrupted.is_set():
            raise KeyboardInterrupt
        return self.checkpoint

    def _evaluate(self, stop: threading.Event) -> dict[str, float]:
        if stop.is_set() or (self.curve and self.curve[-1]["iteration"] == self.iteration):
            return {}
        figures = self.trainer.evaluate(stop)
        if stop.is_set() or not figures:
            return {}
        self.curve.append({**self._counters(), **figures})
        return figures

    def _counters(self) -> dict[str, float]:
        moves = self.trainer.moves
        return {"iteration": self.iteration, "moves": moves, "seconds": round(self.seconds, 1)}

    def _checked(self, point: dict[str, float]) -> dict[str, float]:
        for name in self._counters() | point:
            check_float(f"{name} in the checkpoint's curve", point[name])
        return point

    def _save(self) -> Checkpoint:
        checkpoint, design = self.checkpoint, self.trainer.network.design
        run = checkpoint.run | self._counters() | {"curve": list(self.curve)}
        tensors = {WEIGHTS: self.trainer.network.arrays(), STATE: self.trainer.state()}
        self.checkpoint = dataclasses.replace(checkpoint, run=run, design=design).save(tensors)
        return self.checkpoint

    def _take_up(self) -> None:
        from .logs import CURVE

        ours, folder = self.checkpoint, self.checkpoint.folder
        if not (folder / INDEX).exists():
            if (folder / UNFINISHED).exists():
                return
            if (folder / CURVE).exists():
                raise UsageError(f"{folder} holds a {CURVE} but no {INDEX}; pick another folder")
            if any(TENSOR_FILE.fullmatch(path.name) for path in folder.iterdir()):
                raise UsageError(f"{folder} holds weights but no {INDEX}; pick another folder")
            return
        saved = read_checkpoint(folder)
        if difference := _difference(saved, ours, self.trainer):
            raise _another_run(folder, difference)
        if STATE not in saved.files:
            raise UsageError(f"{folder} holds weights for playing only; pick another folder")
        try:
            iteration = check_int("iteration", saved.run["iteration"], 0)
            self.trainer.restore(iteration, saved.tensors(WEIGHTS), saved.tensors(STATE))
            self.seconds = check_float("seconds", saved.run["seconds"], 0)
            self.curve = [self._checked(dict(point)) for point in saved.run["curve"]]
        except UsageError:
            raise
        except (KeyError, TypeError, ValueError, RuntimeError) as error:
            raise damaged(folder, f"its run can't be taken up ({error!r})") from error
        tied = {name: ours.run[name] for name in ("content", "code")}
        self.checkpoint = dataclasses.replace(saved, settings=ours.settings, run=saved.run | tied)

    @contextlib.contextmanager
    def _as_the_latest(self) -> Iterator[None]:
        folder = self.checkpoint.folder
        with self._locked():
            if (folder / INDEX).exists() and read_checkpoint(folder).files != self.checkpoint.files:
                raise UsageError(f"another run has written to {folder}; make this one again")
            yield

    def _locked(self) -> contextlib.AbstractContextManager[None]:
        folder = self.checkpoint.folder
        return locked(folder, busy=f"another process is training in {folder}")


def train(
    algorithm: str,
    game: str | Game,
    out: PathLike,
    *,
    minutes: float | None = None,
    until: int | None = None,
    workers: int | Pool = 1,
    **settings: Any,
) -> Checkpoint:
    """Train, or resume, in the folder `out`, and return the last checkpoint.

    Args:
        algorithm: `alphazero`, `muzero`, `actor_critic` or `alphago`, with any settings of a spec.
        game: A game, its spec, or for `muzero` any Gymnasium id with discrete actions.
        minutes, until: Train for so much longer, or to that iteration; else to the preset's end.
        workers: Processes for self-play, or a pool of them.
        settings: The keywords of `Run`, such as `network`, and the recipe's, such as `width`.

    Raises:
        UsageError: For a bad setting, and a folder that holds another run.
    """
    return Run(algorithm, game, out, **settings).train(
        minutes=minutes, until=until, workers=workers
    )


def _game_in_command(checkpoint: Checkpoint, game: Game | None) -> str:
    if game is None or game.name == checkpoint.game:
        return checkpoint.game_spec
    file, _, game_class = game.name.removeprefix("python:").rpartition(":")
    return dataclasses.replace(checkpoint, game=f"python:{Path(file).name}:{game_class}").game_spec


def _run_in(folder: Path, algorithm: str) -> Checkpoint | None:
    """Refuses a hopeless folder now, as records can take minutes to read, and makes none yet."""
    prepare_folder(next(filter(os.path.lexists, [folder, *folder.absolute().parents])))
    if not os.path.lexists(folder / INDEX):
        return None
    saved = read_checkpoint(folder)
    if saved.algorithm != algorithm:
        raise _another_run(folder, f"algorithm {saved.algorithm} instead of {algorithm}")
    return saved


def _another_run(folder: Path, difference: str) -> UsageError:
    return UsageError(f"{folder} holds another run, with {difference}; pick another folder")


def _difference(saved: Checkpoint, ours: Checkpoint, trainer: "Trainer") -> str | None:
    from .setup import recipe_of, sources_of

    if saved.game != ours.game:
        return f"game {saved.game} instead of {ours.game}"
    game = trainer.environment.game
    try:
        theirs, asked = (
            Identity.from_fields(each.run | {"game": each.game, "settings": each.settings})
            for each in (saved, ours)
        )
    except (TypeError, ValueError) as error:
        raise damaged(saved.folder, f"its game can't be read ({error})") from error
    if problem := theirs.difference(asked, {} if game is None else defaults_of(game)):
        return f"the game {saved.game_spec}, and here {problem}"
    before, now = (
        {
            "seed": each.run.get("seed"),
            **vars(recipe_of(each, type(trainer.recipe))),
            **sources_of(each),
        }
        for each in (saved, ours)
    )
    for name in before | now:
        if before.get(name) != now.get(name):
            return f"{name} {before.get(name)} instead of {now.get(name)}"
    return None


def _as_stored(settings: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return dict(json.loads(to_json(settings)))
    except (TypeError, ValueError) as error:
        raise UsageError(f"a checkpoint can't name this game's settings: {error}") from error
