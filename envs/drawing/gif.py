"""Turns states into an animated GIF."""

import io
import math
from collections.abc import Sequence

import numpy as np
from PIL import Image

from ..core.game import Game, State
from .view import View

MAX_FRAMES = 600
"""A longer game is shown faster, by leaving frames out."""
MAX_FRAME_RATE = 15
_MAX_REAL_TIME_WIDTH = 480  # a scrolling picture changes everywhere, so it pays for each pixel
_LAST_FRAME_MILLISECONDS = 2500
_PALETTE_SAMPLES = 6
_COLOURS = 255  # one more marks the pixels that a frame leaves as they are


def encode_gif(view: View[Game], states: Sequence[State]) -> bytes:
    rate = view.game.traits.moves_per_second
    natural_stride = math.ceil(rate / MAX_FRAME_RATE)
    stride = max(natural_stride, math.ceil(len(states) / MAX_FRAMES))
    shown = [*range(0, len(states) - 1, stride), len(states) - 1]
    samples = np.unique(np.linspace(0, len(states) - 1, _PALETTE_SAMPLES).astype(int)).tolist()
    palette = _palette(view, [states[index] for index in samples])
    frames = (
        _image(view, states[index]).quantize(palette=palette, dither=Image.Dither.NONE)
        for index in shown
    )
    # GIFs count in hundredths of a second; rounding the running time keeps the pace true.
    times = np.round(100 * np.arange(len(shown)) * natural_stride / rate).astype(int)
    durations = [*np.minimum(10 * np.diff(times), 60_000).tolist(), _LAST_FRAME_MILLISECONDS]
    file = io.BytesIO()
    next(frames).save(
        file, "GIF", save_all=True, append_images=frames, duration=durations, loop=0, disposal=1
    )
    return file.getvalue()


def _image(view: View[Game], state: State) -> Image.Image:
    pixels = view.picture(state)
    step = math.ceil(view.size[0] / _MAX_REAL_TIME_WIDTH) if view.real_time else 1
    return Image.fromarray(pixels[::step, ::step])


def _palette(view: View[Game], states: Sequence[State]) -> Image.Image:
    """One palette for all frames, so that what stands still keeps its colours."""
    sheet = Image.fromarray(np.concatenate([_image(view, state) for state in states]))
    return sheet.quantize(_COLOURS, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
