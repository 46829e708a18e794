"""What the properties of an SGF game mean, as servers and editors really write them."""

import functools
import re
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import chardet
from sgfmill import sgf_grammar, sgf_properties

from ..core.errors import UsageError
from .board import BLACK, WHITE
from .handicap import handicap_actions, most_stones
from .replay import Move, Setup, Step
from .rules import MAX_KOMI, MAX_SIZE, MIN_SIZE, GoRules
from .rulesets import ruleset_named
from .sgf_syntax import MainLine, Node

Warn: TypeAlias = Callable[[str], None]

APPLICATION = "planzoo"
COLOURS = "BW"
SETUP = ("AB", "AW", "AE")

_TEXTS = ("PB", "PW", "RE", "RU")
_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)")
_WHOLE_MARGIN = re.compile(r"[BW]\+[0-9]+(\.0+)?|0|draw|jigo", re.IGNORECASE)
_CHINESE_KOMIS = (2.75, 3.25, 3.75)  # counted in stones, each of which is worth two points


class SgfWarning(UserWarning):
    """Something in a record was unclear, and was read by a guess."""


def read_fields(line: MainLine, warn: Warn) -> dict[str, Any]:
    """The keywords of an `SgfGame`."""
    if line.fault is not None:
        whole_moves = sum("B" in node or "W" in node for node in line.nodes)
        raise UsageError(f"after move {whole_moves}: {line.fault}")
    # The facts of a game may stand in any node. The earliest count.
    root = {name: values for node in reversed(line.nodes) for name, values in node.items()}
    try:
        if _text(root, "GM") not in ("", "1"):
            raise UsageError(f"GM[{_text(root, 'GM'):.20}] is another game than Go")
        size = _size(root)
    except UsageError as error:
        raise UsageError(f"before move 1: {error}") from error
    if line.doubt is not None:
        warn(line.doubt)
    steps, handicap = _with_handicap(list(_steps(line.nodes, size)), size, _text(root, "HA"), warn)
    encoding = _encoding(root, warn)
    black, white, result, rules = (_text(root, name, encoding) for name in _TEXTS)
    if handicap and rules == "Chinese" and _text(root, "AP") == APPLICATION:
        rules = "Tromp-Taylor"  # planzoo 0.1 wrote no version, and gave no points for a handicap
    if rules and ruleset_named(rules) is None:
        warn(f"RU[{rules:.40}] names no rules that are known; the game is scored by area")
    return {
        "board_size": size,
        "komi": _komi(root, handicap, rules, warn),
        "handicap": handicap,
        "steps": tuple(steps),
        "player_names": (black, white),
        "result": result,
        "rules": rules,
    }


def _bytes(value: str) -> bytes:
    return value.encode(errors="surrogateescape")


def _text(node: Node, name: str, encoding: str = "utf-8") -> str:
    """A property as one line of text; empty where it is absent."""
    if name not in node:
        return ""
    escaped = _bytes(node[name][0]).decode(encoding, "replace").encode(errors="replace")
    text: str = sgf_grammar.simpletext_value(escaped).decode()
    return re.sub(r"[\x00-\x1f\x7f]", " ", text).strip()


def _encoding(root: Node, warn: Warn) -> str:
    # Unless another encoding is declared, a comment with a broken byte says nothing of the names.
    telling = _TEXTS if _text(root, "CA").upper() in ("", "UTF-8") else root
    if not any(_NOT_UTF8.search(root[name][0]) for name in telling if name in root):
        return "utf-8"
    sample = " ".join(values[0] for values in root.values() if not values[0].isascii())
    # chardet follows a style sheet's declaration where the text fits it, and says so by the type.
    found = chardet.detect(_bytes(f'@charset "{_text(root, "CA")}";{sample}'), prefer_superset=True)
    encoding = found["encoding"] or "utf-8"
    if found["mime_type"] != "text/css":
        warn(f"it doesn't declare its true encoding; its names were read as {encoding}")
    return encoding


def _size(root: Node) -> int:
    text = _text(root, "SZ") or "19"
    square = re.fullmatch(r"([0-9]{1,3})(\s*:\s*\1)?", text)
    if square is None or not MIN_SIZE <= int(square[1]) <= MAX_SIZE:
        raise UsageError(f"SZ[{text:.20}] is no square board of {MIN_SIZE} to {MAX_SIZE} lines")
    return int(square[1])


def _komi(root: Node, handicap: int, rules: str, warn: Warn) -> float:
    written = _text(root, "KM")
    text = written.replace(",", ".")
    if not _NUMBER.fullmatch(text):
        komi = _unstated_komi(root, handicap)
    elif _text(root, "AP").lower().startswith(APPLICATION):
        komi = float(text)
    else:
        komi = _komi_in_points(text, any("foxwq" in each for each in root.get("AP", ())), rules)
    if abs(komi) > MAX_KOMI:
        komi = _unstated_komi(root, handicap)
    if "KM" in root and not (_NUMBER.fullmatch(written) and komi == float(written)):
        warn(f"read KM[{written:.20}] as a komi of {komi:g}")
    return komi


def _unstated_komi(root: Node, handicap: int) -> float:
    """Handicap games have none. Nor had old even games, which a whole margin gives away."""
    has_none = handicap or _text(root, "HA") == "1" or _WHOLE_MARGIN.fullmatch(_text(root, "RE"))
    return 0.0 if has_none else GoRules.komi


def _komi_in_points(text: str, is_fox: bool, rules: str) -> float:
    """Fox and others write hundredths, and Chinese records often count stones."""
    komi = float(text)
    is_in_hundredths = "." not in text and komi % 25 == 0 and abs(komi) >= (25 if is_fox else 200)
    if is_in_hundredths:
        komi /= 100
    is_chinese = ruleset_named(rules) == ruleset_named("Chinese")
    is_in_stones = komi in _CHINESE_KOMIS or (
        komi == 3.5 and is_in_hundredths and (is_fox or is_chinese)
    )
    return 2 * komi if is_in_stones else komi


def _steps(nodes: list[Node], size: int) -> Iterator[Step]:
    moves = 0
    try:
        for node in nodes:
            if not node.keys().isdisjoint((*SETUP, "PL")):
                black, white, empty = (_actions(node.get(name, []), size) for name in SETUP)
                named = _text(node, "PL")[:1].upper()
                mover = {"B": BLACK, "1": BLACK, "W": WHITE, "2": WHITE}.get(named)
                yield Setup(black, white, empty, mover)
            for name, values in node.items():
                for value in values if name in ("B", "W") else ():
                    yield _move(name, value, size)
                    moves += 1
    except UsageError as error:
        raise UsageError(f"move {moves + 1}: {error}") from error


def _with_handicap(steps: list[Step], size: int, stated: str, warn: Warn) -> tuple[list[Step], int]:
    """The steps, with White to move after any handicap stones, and the number of those.

    Records set the stones up, play them as Black's moves, or only say how many there are.
    """
    claimed = int(stated) if re.fullmatch("[0-9]{1,3}", stated) else 0
    opening = next((at for at, step in enumerate(steps) if isinstance(step, Move)), len(steps))
    setups = [step for step in steps[:opening] if isinstance(step, Setup)]
    moves = [step for step in steps if isinstance(step, Move)]
    stones = len({action for setup in setups for action in setup.black})
    has_white_stones = any(setup.white for setup in setups)
    starts_with_white = bool(moves) and moves[0].colour == WHITE
    if claimed < 2 and stones >= 2 and starts_with_white and not has_white_stones:
        claimed = stones
    if claimed and stones:
        steps[:opening] = [
            each._replace(mover=WHITE) if each.black and each.mover is None else each
            for each in setups
        ]
    if claimed < 2:
        return steps, 0
    for colour, action in moves:
        if colour == WHITE and action != size * size:
            break
        stones += colour == BLACK and action != size * size
    if stones >= 2:
        return steps, min(stones, claimed)
    if not stones and not has_white_stones and claimed <= most_stones(size):
        warn(f"HA[{claimed}] comes without its stones; they were put on the star points")
        placed = Setup(black=tuple(sorted(handicap_actions(size, claimed))), mover=WHITE)
        return [placed, *steps], claimed
    warn(f"HA[{claimed}] comes without its stones; it was read as an even game")
    return steps, 0


@functools.lru_cache(maxsize=4096)
def _move(colour: str, point: str, size: int) -> Move:
    """Cached, so that the games of a collection share their moves' memory."""
    return Move(COLOURS.index(colour), _action(point, size))


def _action(value: str, size: int) -> int:
    written = b"".join(_bytes(value).split())
    try:
        point = sgf_properties.interpret_go_point(written, size)
    except ValueError:
        shown = written.decode(errors="replace")
        raise UsageError(f"[{shown:.20}] is no point of a {size}x{size} board") from None
    return size * size if point is None else int((size - 1 - point[0]) * size + point[1])


def _actions(values: list[str], size: int) -> tuple[int, ...]:
    """A list of points, in which `aa:bc` is a rectangle."""
    actions: set[int] = set()
    for value in dict.fromkeys(values):
        corners = [_action(corner, size) for corner in value.split(":", 1)]
        if size * size not in corners:  # an empty list is written like a pass
            rows, columns = zip(*(divmod(corner, size) for corner in corners), strict=True)
            for row in range(min(rows), max(rows) + 1):
                actions.update(range(row * size + min(columns), row * size + max(columns) + 1))
    return tuple(sorted(actions))
