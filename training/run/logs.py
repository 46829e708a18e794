"""A run's logs for people: TensorBoard's events, and a picture of the learning curve."""

import contextlib
import io
from collections.abc import Iterator

from matplotlib.figure import Figure
from torch.utils.tensorboard import SummaryWriter

from ...envs import UsageError
from ...envs.files.storage import reason_of, write_file
from ...planners.networks import Checkpoint

CURVE = "curve.png"


class Logs:
    def __init__(self, checkpoint: Checkpoint, iteration: int, curves: dict[str, str]) -> None:
        self._curves, self._folder = curves, checkpoint.folder / "tensorboard"
        with self._writing():
            # The purge hides what a killed run logged after its last save.
            self._writer = SummaryWriter(str(self._folder), purge_step=iteration + 1)

    def write(self, iteration: int, figures: dict[str, float]) -> None:
        for name, value in figures.items():
            tag = name if "/" in name else f"evaluation/{name}"
            with self._writing():
                self._writer.add_scalar(tag, value, iteration)

    def draw(self, checkpoint: Checkpoint) -> None:
        curve = checkpoint.run["curve"]
        if not curve:
            return
        # A single curve is of self-play alone. Several are of stages, some with no self-play.
        across, unit = ("moves", 1000) if len(self._curves) == 1 else ("iteration", 1)
        figure = Figure(figsize=(6.4, 1.8 + 1.8 * len(self._curves)), layout="constrained")
        figure.suptitle(f"{checkpoint.algorithm} on {checkpoint.game}", parse_math=False)
        panels = figure.subplots(len(self._curves), sharex=True, squeeze=False)[:, 0]
        for axes, (name, label) in zip(panels, self._curves.items(), strict=True):
            points = [each for each in curve if name in each]
            axes.plot(
                [each[across] / unit for each in points], [each[name] for each in points], "o-"
            )
            axes.set_title(label, parse_math=False, fontsize=9, loc="left")
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(alpha=0.3)
        panels[-1].set_xlabel("thousand moves of self-play" if across == "moves" else across)
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=110)
        write_file(checkpoint.folder / CURVE, picture.getvalue(), overwrite=True)

    def close(self) -> None:
        with self._writing():
            self._writer.close()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UsageError(f"can't write in {self._folder}: {reason_of(error)}") from error
