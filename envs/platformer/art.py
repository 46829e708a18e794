"""The pixel art, as arrays: the window and the `pixels` observation both draw from these."""

import functools
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import pieces
from .pieces import TILE

Image: TypeAlias = NDArray[np.uint8]
"""(height, width, 4), with each pixel opaque or clear."""
Letters: TypeAlias = NDArray[np.uint8]

CANVAS = 32
"""Players and things stand at the bottom middle of a square this wide."""
STANDING, STRIDING, PASSING, JUMPING, DUCKING, BEATEN = range(6)
FURS = ("f08a3c b85c28", "6cb4f4 3c74c0", "a8d05c 68943c", "f490c0 bc5890")
"""Each seat's light and dark colour."""

_PALETTE = {
    "kwedcCp": "241c34 ffffff b8c0d4 4c5068 ffecd0 d4b898 f4889c",
    "YyorR": "fff4a0 ffcc38 d8841c f04c40 a82c38",
    "HGg": "a8e868 5cc050 2c844c",
    "uVvMm": "d8a8f8 9c60d8 64389c f058a0 a83074",
    "TtFNn": "50a0ff 2c60c8 e8b878 b07844 70482c",
    "AaBbSs": f"{FURS[0]} 3c6c8c 284864 ffe060 d8a030",
    "123": "c08858 a06c48 845438",  # earth
    "456": "d0d4e0 9ca4b8 687088",  # stone
    "789": "f09878 cc6450 843c40",  # brick
    "IJL": "98e8e0 40a8b0 246878",  # pipe
}
_FIRE_SUIT = {"BbSs": "ffffff c8c8dc f04c40 a82c38"}
_RED = {"Gg": "f06858 a82c38"}
_GREEN = {"Tt": "5cd860 2c844c"}
_CLEAR = ord(".")


@functools.cache
def _sprites() -> dict[str, Letters]:
    text = Path(__file__).with_name("sprites.txt").read_text(encoding="ascii")
    entries = [entry.split() for entry in text.split("\n> ")[1:]]
    return {
        name: np.array([list(row.encode()) for row in rows], np.uint8) for name, *rows in entries
    }


def _colour(letters: Letters, *changes: dict[str, str]) -> Image:
    table = np.zeros((128, 4), np.uint8)
    for palette in (_PALETTE, *changes):
        for names, colours in palette.items():
            table[list(names.encode()), :3] = np.reshape(list(bytes.fromhex(colours)), (-1, 3))
            table[list(names.encode()), 3] = 255
    return table[letters]


def _blank(height: int, width: int, letter: str = ".") -> Letters:
    return np.full((height, width), ord(letter), np.uint8)


def _paste(canvas: Letters, letters: Letters, left: int, top: int) -> Letters:
    area = canvas[top : top + letters.shape[0], left : left + letters.shape[1]]
    np.copyto(area, letters, where=letters != _CLEAR)
    return canvas


def _outlined(letters: Letters) -> Letters:
    """One pixel larger on every side."""
    result = _paste(_blank(letters.shape[0] + 2, letters.shape[1] + 2), letters, 1, 1)
    filled = result != _CLEAR
    near = np.zeros_like(filled)
    near[1:] |= filled[:-1]
    near[:-1] |= filled[1:]
    near[:, 1:] |= filled[:, :-1]
    near[:, :-1] |= filled[:, 1:]
    result[near & ~filled] = ord("k")
    return result


def _stack(*names: str) -> Letters:
    return np.concatenate([_sprites()[name] for name in names])


def _stand(letters: Letters) -> Letters:
    letters = _outlined(letters)
    height, width = letters.shape
    return _paste(_blank(CANVAS, CANVAS), letters, (CANVAS - width) // 2, CANVAS - height)


def icon(name: str) -> Image:
    return _colour(_outlined(_stack(name)))


def hero(seat: int, is_large: bool, has_fire: bool, pose: int) -> Image:
    body = "chest" if is_large and pose != DUCKING else "collar"
    legs = {STRIDING: "legs_apart", PASSING: "legs_together", JUMPING: "legs_jumping"}
    parts = [
        "head_hurt" if pose == BEATEN else "head",
        f"{body}_flying" if pose in (JUMPING, STRIDING) else body,
        legs.get(pose, "legs"),
    ]
    letters = _stand(_stack(*(parts[:2] if pose == DUCKING else parts)))
    return _colour(letters, {"Aa": FURS[seat]}, _FIRE_SUIT if has_fire else {})


def bubble() -> Image:
    """Around a player who is coming back."""
    down, across = np.indices((CANVAS, CANVAS)) - (CANVAS - 1) / 2
    distance = np.hypot(across, down)
    is_gleam = (abs(distance - 9) < 0.7) & (across < -3) & (down < -3)
    is_drawn = (abs(distance - 12) < 0.7) | is_gleam
    return _colour(np.where(is_drawn, ord("w"), _CLEAR).astype(np.uint8))


def thing(kind: int, winged: bool, frame: int) -> Image:
    """`frame` counts from 0 to 3."""
    letters = _stand(_body(kind, frame))
    if winged:
        wing = _outlined(_stack("wing"))
        letters = _paste(letters, wing[::-1] if frame % 2 else wing, 3, 13 + 4 * (frame % 2))
    return _colour(letters, {pieces.RED_SHELLED: _RED, pieces.GREEN_ITEM: _GREEN}.get(kind, {}))


def _body(kind: int, frame: int) -> Letters:
    is_odd = frame % 2
    if kind in (pieces.WALKER, pieces.SPIKED):
        top = "walker" if kind == pieces.WALKER else "spiked"
        return _stack(top, "feet_together" if is_odd else "feet")
    if pieces.is_shelled(kind):
        snail = _stack("neck", "sole_rippling" if is_odd else "sole")
        return _paste(snail, _stack("shell"), 0, 9 + is_odd)
    if kind in (pieces.SHELL, pieces.FIREBALL):
        return np.rot90(_stack("shell" if kind == pieces.SHELL else "fireball"), -frame)
    if kind == pieces.PLANT:
        return _stack("plant_biting" if is_odd else "plant")
    if kind == pieces.SHOT:
        return _stack("shot")[:, is_odd:]
    return (
        _stack("flower")[:, :: -1 if is_odd else 1] if kind == pieces.FLOWER else _stack("mushroom")
    )


def tile(
    kind: int, frame: int = 0, *, top: bool = False, left: bool = False, right: bool = False
) -> Image:
    """The flags say on which sides the tile has no neighbour of its own kind.

    A gate, a plate or a lever is at rest in frame 0, and open, held or thrown in frame 1.
    """
    letters = _blank(TILE, TILE)
    if kind == pieces.GROUND:
        letters = _earth(top, left, right)
    elif kind == pieces.PLATE:
        letters = _paste(_box("456"), _stack("plate_down" if frame else "plate"), 0, 0)
    elif kind == pieces.GATE:
        letters = _stack("gate_open") if frame else _stack("gate", "gate")
    elif kind == pieces.LEVER:
        _paste(letters, _outlined(_stack("lever")[:, :: -1 if frame else 1]), 0, 1)
    elif kind == pieces.PIPE:
        letters = _pipe(top, left, right)
    elif pieces.BRICK <= kind <= pieces.GREEN_BRICK:
        letters = _bricks()
    elif kind in (pieces.COIN_BLOCK, pieces.POWER_BLOCK):
        letters = _paste(_box("Yok"), _stack("star"), 3 + frame // 2 % 2, 3)
    elif kind in (pieces.USED, pieces.STONE, pieces.CANNON_BASE):
        letters = _box({pieces.USED: "Nnk", pieces.STONE: "456", pieces.CANNON_BASE: "edk"}[kind])
        letters[3::9, 3::9] = letters[-1, -1]
    elif kind == pieces.COIN:
        coin = _outlined(
            _stack("coin")[:, ([*range(10)], [0, 1, 3, 6, 8, 9], [3, 9])[min(frame, 4 - frame)]]
        )
        _paste(letters, coin, (TILE - coin.shape[1]) // 2, 2)
    elif kind == pieces.SCENERY:
        across = np.arange(TILE)
        letters[across, across] = letters[across, TILE - 1 - across] = ord("n")
        letters[:, : 2 * left] = letters[:, TILE - 2 * right :] = ord("n")
    elif kind in (pieces.PLATFORM, pieces.CANNON):
        _paste(letters, _stack("platform" if kind == pieces.PLATFORM else "cannon"), 0, 0)
    return _colour(letters)


def _box(shades: str) -> Letters:
    """`shades` are the lit edge, the face and the shaded edge."""
    letters = _blank(TILE, TILE, shades[1])
    letters[0] = letters[:, 0] = ord(shades[0])
    letters[-1] = letters[:, -1] = ord(shades[2])
    return letters


def _bricks() -> Letters:
    letters = _blank(TILE, TILE, "8")
    letters[::8] = ord("7")
    letters[7::8] = letters[:8, 11] = letters[8:, 3] = ord("9")
    letters[:7, 12] = letters[8:15, 4] = ord("7")
    return letters


def _earth(top: bool, left: bool, right: bool) -> Letters:
    letters = _blank(TILE, TILE, "2")
    for row, column in ((2, 3), (8, 10), (12, 2)):
        letters[row, column : column + 3], letters[row + 1, column : column + 3] = b"13"
    letters[4, 13] = letters[14, 8] = letters[8, 5] = ord("3")
    if top:
        _paste(letters, _stack("grass"), 0, 0)
    letters[:, : int(left)] = letters[:, TILE - right :] = ord("k")
    return letters


def _pipe(top: bool, left: bool, right: bool) -> Letters:
    stripes = (b"kJIIJIJJ" if left else b"JJJJJJJJ") + (b"JJLJLLLk" if right else b"JJJJJJJJ")
    letters = np.tile(np.frombuffer(stripes, np.uint8), (TILE, 1))
    if top:
        letters[:6] = np.frombuffer(b"kYyyok", np.uint8)[:, None]
        letters[2, 3::5] = ord("n")
        letters[:, : int(left)] = letters[:, TILE - right :] = ord("k")
    return letters
