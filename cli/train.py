"""`planzoo train` and `planzoo imagine`."""

import contextlib
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .contests import INTERRUPTED
from .options import GameSpec, Overwrite, RayAddress, Seed, Trust, Workers, make_pool
from .output import note, progress_bar, say

if TYPE_CHECKING:
    from ..training import Progress

OwnNetwork = Annotated[
    str | None,
    typer.Option(metavar="python:FILE:CLASS", help="A network of your own, in place of ours."),
]

_PERCENT = 100
_FIGURES = {
    "return": "mean return {:+.3f}",
    "accuracy": "held-out moves predicted {:.1%}",
    "rollout_accuracy": "by the rollout policy {:.1%}",
    "reinforced_accuracy": "by the reinforced policy {:.1%}",
    "value_error": "value error {:.3f}",
    "score": "score {:.0%}",
}


def train(
    algorithm: Annotated[
        str, typer.Argument(help="A learner, with any changes to its preset: muzero:width=256.")
    ],
    game: GameSpec,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The run's folder; resumed if it has one.")
    ],
    minutes: Annotated[
        float | None, typer.Option(help="Train this much longer, instead of to the preset's end.")
    ] = None,
    until: Annotated[
        int | None, typer.Option(help="Stop after the iteration of this number.")
    ] = None,
    records: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="For alphago: an SGF file or a folder; may be repeated."),
    ] = None,
    start: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A run to carry on from, or the shipped alphago."),
    ] = None,
    network: OwnNetwork = None,
    seed: Seed = 0,
    workers: Workers = None,
    ray: RayAddress = None,
    device: Annotated[
        str, typer.Option(help="cpu, cuda and so on; auto takes a GPU if any.")
    ] = "auto",
    trust: Trust = False,
) -> None:
    """Train a learner, or go on with a run. Ctrl-C saves it."""
    from ..envs.core.specs import format_spec
    from ..training import Run

    status, shown = 0, 0
    with (
        contextlib.redirect_stdout(sys.stderr),
        contextlib.closing(make_pool(workers, ray)) as pool,
    ):
        run = Run(
            algorithm,
            game,
            out,
            seed=seed,
            device=device,
            records=records or (),
            start=start,
            network=network,
            trusted=trust,
        )
        verb = f"Resuming at iteration {run.iteration}:" if run.iteration else "Training"
        note(f"{verb} {run.checkpoint.algorithm} on {run.checkpoint.game_spec}")
        if minutes is until is None and run.iteration >= run.trainer.recipe.iterations:
            note("It has reached its last iteration; --minutes or --until trains it further.")
        with progress_bar("Percent done", _PERCENT) as advance:

            def show(progress: "Progress") -> None:
                nonlocal shown
                while shown < int(progress.share * _PERCENT):
                    advance(shown := shown + 1)
                if run.curve and run.curve[-1]["iteration"] == progress.iteration:
                    note(_describe(run.curve[-1]))

            try:
                run.train(minutes=minutes, until=until, workers=pool, on_iteration=show)
            except KeyboardInterrupt:
                note("Stopped; the same command goes on from the last save.")
                status = INTERRUPTED
    if len(run.curve) > 1:
        say(f"Untrained: {_describe(run.curve[0])}\nTrained:   {_describe(run.curve[-1])}")
    own = (
        {"network": network or f"python:FILE:{name}"}
        if (name := run.checkpoint.design.module)
        else {}
    )
    agent = format_spec(run.checkpoint.algorithm, {"checkpoint": str(out), **own})
    kept = "weights, curve.png" if run.curve else "weights"
    say(f"The {kept} and TensorBoard's logs are in {out}. Play {shlex.quote(agent)}")
    raise typer.Exit(status)


def imagine(
    game: GameSpec,
    checkpoint: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A muzero run; by default the shipped one.")
    ] = None,
    picture: Annotated[Path, typer.Option(help="The PNG file to write.")] = Path("imagination.png"),
    at: Annotated[int | None, typer.Option(help="The first move; by default near the end.")] = None,
    steps: Annotated[int, typer.Option(help="How many moves to imagine.")] = 7,
    seed: Seed = 0,
    network: OwnNetwork = None,
    overwrite: Overwrite = False,
) -> None:
    """Draw the rewards and values that MuZero imagines, beside what then happens."""
    from .. import training
    from ..envs.files.storage import prepare_new_file

    if picture.suffix.lower() != ".png":
        raise typer.BadParameter(f"the picture is a .png file, not {picture}.")
    prepare_new_file(picture, overwrite)
    with contextlib.redirect_stdout(sys.stderr):
        seen = training.imagine(game, checkpoint, at=at, steps=steps, seed=seed, network=network)
    seen.save(picture, overwrite=overwrite)
    say(f"The picture is {picture}")


def _describe(point: dict[str, float]) -> str:
    figures = ", ".join(
        form.format(point[name]) for name, form in _FIGURES.items() if name in point
    )
    counters = f"iteration {point['iteration']}, {point['moves']:,} moves, {point['seconds']:.0f} s"
    return f"{counters}: {figures}"
