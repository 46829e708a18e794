"""The result of an analysis. It imports pygame only when it draws."""

from pathlib import Path

from PIL.Image import Image

from ...envs.core.display import png
from ...envs.files.storage import PathLike
from .findings import Findings


class Analysis(Findings):
    """What `analyze` finds. Values are the expected return of the player to move.

    In a notebook it shows its `picture`.
    """

    def heat_map(self) -> Image:
        """The position, with each move coloured by its value."""
        from . import heat_map, sheet

        return sheet.image_of(heat_map.draw(self))

    def tree_picture(self) -> Image:
        from . import sheet, tree_picture

        return sheet.image_of(tree_picture.draw(self))

    def picture(self) -> Image:
        """The heat map, the candidates and the tree on one sheet."""
        from . import sheet

        return sheet.image_of(sheet.draw(self))

    def save_picture(self, file: PathLike) -> Path:
        """Write `picture` as a PNG. It replaces an earlier analysis, and no other file."""
        from . import sheet

        return sheet.save(self.picture(), file)

    def _repr_png_(self) -> bytes:
        return png(self.picture())

    def __repr__(self) -> str:
        return f"<Analysis by {self.agent}: {self.verdict}>"
