"""HTML and PNG for IPython's display protocol. Every name and cell is escaped, so it stays text."""

import base64
import html
import io
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_TALLEST = 320


class Bar(NamedTuple):
    """A cell with a bar behind its text, over this share of its width."""

    text: str
    share: float


def png(pixels: NDArray[np.uint8] | Image.Image) -> bytes:
    content = io.BytesIO()
    Image.fromarray(np.asarray(pixels)).save(content, "PNG")
    return content.getvalue()


def small_png(pixels: NDArray[np.uint8]) -> tuple[bytes, dict[str, Any]]:
    """For `_repr_png_`: all the pixels, shown at a size that leaves room for the cell's code."""
    height, width, _ = pixels.shape
    return png(pixels), {"width": round(width * min(1, _TALLEST / height))}


def html_image(content: bytes, kind: str, description: str) -> str:
    source = f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
    style = f"max-height:{_TALLEST}px;max-width:100%"
    return f'<img src="{source}" alt="{html.escape(description)}" style="{style}">'


def html_text(text: str) -> str:
    return f"<p>{_escaped(text)}</p>"


def html_table(caption: str, headings: Sequence[str], rows: Iterable[Sequence[str | Bar]]) -> str:
    """The first column holds names, and the others figures."""
    lines = [_row("th", headings), *(_row("td", row) for row in rows)]
    return (
        f'<p style="overflow-wrap:anywhere"><b>{_escaped(caption)}</b></p>'
        f'<table style="margin-left:0"><thead>{lines[0]}</thead>'
        f"<tbody>{''.join(lines[1:])}</tbody></table>"
    )


def _row(tag: str, cells: Sequence[str | Bar]) -> str:
    parts = []
    for column, cell in enumerate(cells):
        style = f"text-align:{'right' if column else 'left'};white-space:pre"
        if isinstance(cell, Bar):
            end = f"{min(max(cell.share, 0), 1):.1%}"
            style += f";min-width:7em;background:linear-gradient(90deg,#5496ff66 {end},#0000 {end})"
        text = cell.text if isinstance(cell, Bar) else cell
        parts.append(f'<{tag} style="{style}">{_escaped(text)}</{tag}>')
    return f"<tr>{''.join(parts)}</tr>"


def _escaped(text: str) -> str:
    # Notebooks would typeset `$...$` as mathematics, but not across the edge of an element.
    return html.escape(text).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")
