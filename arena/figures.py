"""Stores Matplotlib figures, and keeps names in them as text."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..envs import UsageError
from ..envs.files.storage import PathLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# No dates, so that equal results make equal files.
_METADATA: dict[str, dict[str, Any]] = {
    "png": {},
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
}


def format_of(file: PathLike) -> str:
    kind = Path(file).suffix.lower().removeprefix(".")
    if kind not in _METADATA:
        raise UsageError(f"the picture's name must end in .png, .svg or .pdf, unlike {file}")
    return kind


def encode_figure(figure: "Figure", file: PathLike) -> bytes:
    content, kind = io.BytesIO(), format_of(file)
    figure.savefig(content, format=kind, dpi=200, metadata=_METADATA[kind])
    return content.getvalue()


def as_text(name: str) -> str:
    """Matplotlib typesets text between dollar signs, and hides a label that starts with `_`."""
    return name.replace("$", r"\$") if name[:1] != "_" else as_text(f" {name}")
