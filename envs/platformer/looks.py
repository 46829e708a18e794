"""A look for `pixels` that follows from the level, so that a learner can't rely on colours."""

import colorsys
import random

import numpy as np

from . import pieces
from .art import Image
from .pixels import ATLAS, BACKDROP_PERIOD, PIXELS

# Players, enemies, items, coins, prize blocks and switches keep their colours.
_MATERIALS = (
    (pieces.GROUND,),
    (pieces.STONE,),
    (pieces.PIPE,),
    (pieces.PLATFORM,),
    (pieces.BRICK, pieces.COIN_BRICK, pieces.POWER_BRICK, pieces.GREEN_BRICK),
)


def draw_look(seed: int) -> tuple[Image, Image]:
    """An atlas with the terrain in other hues, and a sky with two ranges of hills."""
    unit = random.Random(seed).random
    atlas = ATLAS.copy()
    for tiles in map(list, _MATERIALS):
        turned = ATLAS[tiles, ..., :3] @ _hue_turn(unit()) * (0.7 + 0.5 * unit())
        atlas[tiles, ..., :3] = np.clip(turned, 0, ATLAS[tiles, ..., 3:])

    # A very light or very dark backdrop leaves the terrain and the creatures easy to see.
    hue, lightness = unit(), 0.82 if unit() < 0.7 else 0.2

    def colour(shade: float) -> list[float]:
        near_hue, saturation = (hue + 0.25 * unit()) % 1, 0.2 + 0.5 * unit()
        return [255 * each for each in colorsys.hls_to_rgb(near_hue, lightness + shade, saturation)]

    sky = np.linspace(colour(-0.03), colour(0.08), PIXELS).astype(np.uint8)
    backdrop = np.repeat(sky[:, None], BACKDROP_PERIOD + PIXELS, axis=1)
    angles = np.arange(backdrop.shape[1]) * 2 * np.pi / BACKDROP_PERIOD
    for base, shade in ((36, -0.04), (54, -0.1)):
        ridge = base + sum(
            height * unit() * np.sin((1 + int(waves * unit())) * angles + 7 * unit())
            for height, waves in ((14, 3), (6, 9))
        )
        backdrop[np.arange(PIXELS)[:, None] > ridge] = colour(shade)
    return atlas, backdrop


def _hue_turn(turns: float) -> np.ndarray:
    """The rotation of colours about the grey axis."""
    cosine, sine = np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)
    cross = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / np.sqrt(3)
    matrix: np.ndarray = cosine * np.eye(3) + (1 - cosine) / 3 + sine * cross
    return matrix
