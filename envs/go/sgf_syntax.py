"""The main line of each game in SGF text, and what its properties' values mean."""

import re
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from sgfmill import sgf_grammar, sgf_properties

from ..core.errors import UsageError
from .rules import MAX_KOMI, MAX_SIZE, MIN_SIZE, Go

Node: TypeAlias = dict[str, list[bytes]]
"""Each property's values, still escaped, in UTF-8."""

APPLICATION = "planzoo"

# Stricter than sgfmill's start, so that prose around a record can hold "(;-)"; and looser, since
# some writers leave out the first semicolon.
_START = re.compile(
    rb"\(\s*+(?:;\s*+(?:[;()]|[A-Za-z]++\s*+\[|[A-Za-z]*+\s*+\Z)|(?P<bare>[A-Z][A-Za-z]*+\[))"
)
_CUT_SHORT = re.compile(rb"\s*+(?:\[|\Z)")
_MOVE = re.compile(rb";\s*+[BW]\[[a-z]{2}\]")
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)")
_CHINESE_KOMIS = (2.75, 3.25, 3.75)  # counted in stones, each of which is worth two points


class MainLine(NamedTuple):
    nodes: list[Node]
    fault: str | None
    """Why the text of the game couldn't be read to its end."""
    has_stray_moves: bool
    """Whether moves follow its end, as when a bracket too many has closed it early."""


def main_lines(text: str) -> Iterator[MainLine]:
    content = bytearray(b" " + text.encode(errors="replace"))
    start = _START.search(content)
    while start:
        at = start.start()
        if start["bare"]:  # the byte before belongs to nothing that is still to be read
            at -= 1
            content[at : at + 2] = b"(;"
        tokens, at = sgf_grammar.tokenise(content, at)
        nodes, fault = _first_branch(tokens)
        if tokens.count(("D", b"(")) > tokens.count(("D", b")")):
            if _CUT_SHORT.match(content, at):
                fault = "the file is cut off"
            else:
                excerpt = content[at : at + 20].decode(errors="ignore")
                fault = f"{excerpt!r} is outside any property; inside one, ] is written \\]"
        start = _START.search(content, at)
        stray = _MOVE.search(content, at, start.start() if start else len(content))
        yield MainLine(nodes, fault, stray is not None)


def _first_branch(tokens: list[tuple[str, bytes]]) -> tuple[list[Node], str | None]:
    """Taking the first variation at every fork means reading up to the first closing bracket."""
    nodes: list[Node] = []
    name = None
    for kind, token in tokens:
        if kind == "V":
            if name is None:
                return nodes, "a value has no property"
            nodes[-1].setdefault(name, []).append(token)
        elif kind == "I":
            name = token.decode()
        elif token == b")":
            break
        else:
            name = None
            if token == b";":
                nodes.append({})
    return nodes, None


def text_of(node: Node, name: str) -> str:
    """A property as one line of text; empty where it is absent."""
    text: str = sgf_grammar.simpletext_value(node.get(name, [b""])[0]).decode()
    return re.sub(r"[\x00-\x1f\x7f]", " ", text).strip()


def size_of(root: Node) -> int:
    text = text_of(root, "SZ") or "19"
    square = re.fullmatch(r"([0-9]{1,3})(\s*:\s*\1)?", text)
    if square is None or not MIN_SIZE <= int(square[1]) <= MAX_SIZE:
        raise UsageError(f"SZ[{text:.20}] is no square board of {MIN_SIZE} to {MAX_SIZE} lines")
    return int(square[1])


def komi_of(root: Node) -> tuple[float, bool]:
    """The komi, and whether it is a guess at what `KM` meant."""
    written, application = text_of(root, "KM"), text_of(root, "AP").lower()
    text = written.replace(",", ".")
    if not _NUMBER.fullmatch(text):
        return Go.komi, "KM" in root
    komi = float(text)
    if not application.startswith(APPLICATION):
        is_fox = any(b"foxwq" in each for each in root.get("AP", ()))
        if "." not in text and komi % 25 == 0 and abs(komi) >= (25 if is_fox else 200):
            komi /= 100
        if komi in _CHINESE_KOMIS:
            komi *= 2
    if abs(komi) > MAX_KOMI:
        return Go.komi, True
    return komi, text != written or komi != float(text)


def action_of(value: bytes, size: int) -> int:
    value = b"".join(value.split())
    try:
        point = sgf_properties.interpret_go_point(value, size)
    except ValueError:
        shown = value.decode(errors="replace")
        raise UsageError(f"[{shown:.20}] is no point of a {size}x{size} board") from None
    return size * size if point is None else int((size - 1 - point[0]) * size + point[1])


def actions_of(values: list[bytes], size: int) -> tuple[int, ...]:
    """A list of points, in which `aa:bc` is a rectangle."""
    actions: set[int] = set()
    for value in dict.fromkeys(values):
        corners = [action_of(corner, size) for corner in value.split(b":", 1)]
        if size * size not in corners:  # an empty list is written like a pass
            rows, columns = zip(*(divmod(corner, size) for corner in corners), strict=True)
            for row in range(min(rows), max(rows) + 1):
                actions.update(range(row * size + min(columns), row * size + max(columns) + 1))
    return tuple(sorted(actions))


def point_of(action: int, size: int) -> bytes:
    if action == size * size:
        return b""
    row, column = divmod(action, size)
    return bytes(sgf_properties.serialise_go_point((size - 1 - row, column), size))


def escaped(text: str) -> bytes:
    return bytes(sgf_grammar.escape_text(text.encode(errors="replace")))


def serialise(nodes: list[Node]) -> bytes:
    tree = sgf_grammar.Coarse_game_tree()
    tree.sequence = nodes
    return bytes(sgf_grammar.serialise_game_tree(tree))
