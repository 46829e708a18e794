"""Turns states into an animated GIF, a frame at a time, storing only what changes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image

from ..core.game import Game, State
from .view import View

MAX_FRAMES = 600
"""A longer game is shown faster, by leaving frames out."""
MAX_FRAME_RATE = 15
_MAX_REAL_TIME_WIDTH = 480  # a scrolling picture changes everywhere, so it pays for each pixel
_LAST_FRAME_MILLISECONDS = 2500
_PALETTE_SAMPLES = 6
_UNCHANGED = 255


def encode_gif(view: View[Game], states: Sequence[State]) -> bytes:
    rate = view.game.traits.moves_per_second
    natural_stride = math.ceil(rate / MAX_FRAME_RATE)
    stride = max(natural_stride, math.ceil(len(states) / MAX_FRAMES))
    shown = [*states[:-1:stride], states[-1]]
    palette = _palette(view, shown)
    chunks: list[bytes] = []
    previous = None
    for index, state in enumerate(shown):
        frame = _image(view, state).quantize(palette=palette, dither=Image.Dither.NONE)
        # GIFs count in hundredths of a second; rounding the running time keeps the pace true.
        start, end = (round(100 * each * natural_stride / rate) for each in (index, index + 1))
        duration = _LAST_FRAME_MILLISECONDS if index == len(shown) - 1 else 10 * (end - start)
        pixels = np.asarray(frame)
        if previous is None:
            # The table must reach the see-through index, however few colours there are.
            frame.putpalette(bytes(palette.getpalette() or []).ljust(3 * 256, b"\0"))
            chunks += GifImagePlugin.getheader(frame, info={"loop": 0})[0]
        chunks.append(_encode_frame(pixels, previous, min(duration, 60_000)))
        previous = pixels
    return b"".join([*chunks, b";"])


def _image(view: View[Game], state: State) -> Image.Image:
    pixels = view.picture(state)
    step = math.ceil(view.size[0] / _MAX_REAL_TIME_WIDTH) if view.real_time else 1
    return Image.fromarray(pixels[::step, ::step])


def _palette(view: View[Game], states: Sequence[State]) -> Image.Image:
    """One palette for all frames, so that what stands still keeps its colours."""
    picks = np.unique(np.linspace(0, len(states) - 1, _PALETTE_SAMPLES).astype(int))
    sheet = Image.fromarray(np.concatenate([_image(view, states[pick]) for pick in picks]))
    return sheet.quantize(_UNCHANGED, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)


def _encode_frame(
    pixels: NDArray[np.uint8], previous: NDArray[np.uint8] | None, duration: int
) -> bytes:
    changed = np.ones(pixels.shape, bool) if previous is None else pixels != previous
    left, top, right, bottom = Image.fromarray(changed).getbbox() or (0, 0, 1, 1)
    box = np.s_[top:bottom, left:right]
    options: dict[str, Any] = {"duration": duration, "disposal": 1, "transparency": _UNCHANGED}
    # See-through pixels suit a board, and can cost more than they save on a scrolling scene.
    patches = (pixels[box], np.where(changed[box], pixels[box], np.uint8(_UNCHANGED)))
    encoded = (
        b"".join(GifImagePlugin.getdata(Image.fromarray(patch), (left, top), **options))
        for patch in patches
    )
    return min(encoded, key=len)
