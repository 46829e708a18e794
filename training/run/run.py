"""A training run: kept in a folder, evaluated as it goes, and resumed where it stopped."""

import contextlib
import dataclasses
import json
import math
import os
import shlex
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ...arena.workers.pool import Pool, as_pool
from ...envs import Game, UsageError
from ...envs.core.errors import check_choice, check_float, check_int
from ...envs.core.specs import format_spec, parse_settings, split_spec
from ...envs.files.storage import PathLike, as_path, prepare_folder, remove_drafts, to_json
from ...planners.networks.checkpoints import (
    INDEX,
    NETWORKS,
    TENSOR_FILE,
    WEIGHTS,
    Checkpoint,
    damaged,
    read_checkpoint,
)
from ...planners.networks.runtime import (
    check_device,
    keep_freed_memory,
    require_learn_extra,
    torch_threads,
)
from .timetable import Timetable, deferred_interrupts, own_cores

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
    `alphazero` can `start` from the weights of a checkpoint, or from those shipped for `alphago`.
    """

    def __init__(
        self,
        algorithm: str,
        game: str | Game,
        out: PathLike,
        *,
        seed: int = 0,
        device: str = "auto",
        records: PathLike | Sequence[PathLike] = (),
        start: PathLike | None = None,
        **settings: Any,
    ) -> None:
        name, written = split_spec(algorithm)
        check_choice("algorithm", name, NETWORKS)
        require_learn_extra(f"training {name}", "filelock", "matplotlib", "tensorboard")
        from .setup import Request, new_trainer

        changes = parse_settings(written) | settings
        self._asked_device = device
        out = as_path(out)
        saved = _run_in(out, name)
        seed = check_int("seed", seed, 0, 2**63 - 1)
        files = [records] if isinstance(records, str | os.PathLike) else list(records)
        self.trainer = trainer = new_trainer(
            Request(name, game, changes, files, start, saved, seed, check_device(device))
        )
        self.checkpoint = Checkpoint(
            folder=prepare_folder(out),
            algorithm=name,
            game=trainer.domain.name,
            settings=_as_stored(trainer.domain.settings),
            moves_per_second=trainer.domain.traits.moves_per_second,
            design=trainer.network.design,
            search=trainer.search,
            run={"seed": seed, "recipe": dataclasses.asdict(trainer.recipe)},
        )
        # Only the files' names are kept: a checkpoint that is passed on shouldn't show one's disk.
        words = [format_spec(name, changes), _game_in_command(self.checkpoint, trainer.domain.game)]
        for flag, paths in (("--records", files), ("--start", [start] if start else [])):
            words += [word for path in paths for word in (flag, Path(path).name)]
        command = f"planzoo train {shlex.join(words)} --seed {seed} --out DIR"
        self.checkpoint.run.update(command=command, sources=trainer.sources)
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
        from .journal import Journal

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
            contextlib.closing(Journal(self.checkpoint, self.iteration, trainer.curves)) as journal,
            pool.open(trainer.job(self._asked_device)) as crew,
        ):
            remove_drafts(self.checkpoint.folder)
            timetable, earlier = Timetable(seconds, self.iteration, until), self.seconds
            with timetable.evaluation.timed():
                journal.write(self.iteration, self._evaluate(interrupted))
            while timetable.has_time_for(self.iteration) and not interrupted.is_set():
                if timetable.saving.is_due():
                    with timetable.saving.timed():
                        journal.draw(self._save())
                with timetable.iteration.timed():
                    figures = trainer.iterate(crew, pool.workers)
                self.seconds = earlier + timetable.elapsed
                is_milestone = self.iteration % max(iterations // _EVALUATIONS, 1) == 0
                is_due = trainer.ends_stage or (is_milestone and timetable.evaluation.is_due())
                if is_due and self.iteration < until:
                    with timetable.evaluation.timed():
                        figures |= self._evaluate(interrupted)
                journal.write(self.iteration, figures)
                if on_iteration is not None:
                    on_iteration(Progress(self.iteration, timetable.share(self.iteration), figures))
            journal.draw(self._save())
            if figures := self._evaluate(interrupted):
                journal.write(self.iteration, figures)
                journal.draw(self._save())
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
        checkpoint = self.checkpoint
        run = checkpoint.run | self._counters() | {"curve": list(self.curve)}
        tensors = {WEIGHTS: self.trainer.network.arrays(), STATE: self.trainer.state()}
        self.checkpoint = dataclasses.replace(checkpoint, run=run).save(tensors)
        return self.checkpoint

    def _take_up(self) -> None:
        from .journal import CURVE

        ours, folder = self.checkpoint, self.checkpoint.folder
        if not (folder / INDEX).exists():
            if (folder / CURVE).exists():
                raise UsageError(f"{folder} holds a {CURVE} but no {INDEX}; pick another folder")
            if any(TENSOR_FILE.fullmatch(path.name) for path in folder.iterdir()):
                raise UsageError(f"{folder} holds weights but no {INDEX}; pick another folder")
            return
        saved = read_checkpoint(folder)
        if difference := _difference(saved, ours, type(self.trainer.recipe)):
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
        self.checkpoint = saved

    @contextlib.contextmanager
    def _as_the_latest(self) -> Iterator[None]:
        folder = self.checkpoint.folder
        with self._locked():
            if (folder / INDEX).exists() and read_checkpoint(folder).files != self.checkpoint.files:
                raise UsageError(f"another run has written to {folder}; make this one again")
            yield

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        lock = FileLock(self.checkpoint.folder / ".lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise UsageError(f"another process is training in {self.checkpoint.folder}") from None
        try:
            yield
        finally:
            lock.release()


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
    """Train, or resume, in the folder `out`. Other keywords are those of `Run`."""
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


def _difference(saved: Checkpoint, ours: Checkpoint, recipe_class: type) -> str | None:
    def facts(checkpoint: Checkpoint) -> dict[str, Any]:
        return {
            "game": checkpoint.game,
            **{f"the game's {name}": value for name, value in checkpoint.settings.items()},
            "seed": checkpoint.run.get("seed"),
            **vars(recipe_of(checkpoint, recipe_class)),
            **sources_of(checkpoint),
        }

    from .setup import recipe_of, sources_of

    theirs, asked = facts(saved), facts(ours)
    for name in theirs | asked:
        if theirs.get(name) != asked.get(name):
            return f"{name} {theirs.get(name)} instead of {asked.get(name)}"
    return None


def _as_stored(settings: dict[str, Any]) -> dict[str, Any]:
    try:
        return dict(json.loads(to_json(settings)))
    except (TypeError, ValueError) as error:
        raise UsageError(f"a checkpoint can't name this game's settings: {error}") from error
