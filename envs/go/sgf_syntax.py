"""SGF's grammar: the main line of each game in a file, which is read as a stream."""

import contextlib
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from typing import NamedTuple, TextIO, TypeAlias

from ..core.errors import UsageError
from ..files.storage import PathLike, as_path, reason_of

Node: TypeAlias = dict[str, list[str]]
"""Each property's values, still escaped. Bytes that aren't UTF-8 are kept as lone surrogates."""

MAX_GAME_LENGTH = 16 * 2**20
"""In characters, with comments and variations."""

_GZIP_START = b"\x1f\x8b"
_CHUNK, _LOOKAHEAD = 2**18, 2**13

# Prose around a record may hold "(;-)", and some writers leave out the first semicolon.
_START = re.compile(r"\(\s*+(?:;\s*+(?:[;()]|[A-Za-z]++\s*+\[|[A-Za-z]*+\s*+\Z)|[A-Z][A-Za-z]*+\[)")
# In Shift-JIS, GBK and Big5 a character's second byte may be that of \ or ]. So in a value that
# isn't UTF-8, a ] right after such a character ends the value only if more SGF follows it.
_MORE_SGF = r"""
    \s*+ (?= [;()\[] | [A-Za-z]++\s*+\[ | \Z )  # a token follows
    [^\[\]]*+                                   # and the next bracket, if any, opens a value,
    (?: \Z | (?<=[A-Z])\[(?![a-z]{0,2}\\)       # which is no move quoted in a comment, ;B[dd\]
           | (?<![A-Z])\[(?![^\[\]]*\\\]) )     # nor other text in brackets, [3d\]
"""
_UTF8_TEXT = r"(?: [^\\\]\udc80-\udcff]++ | \\[^\udc80-\udcff] )*+"
_OTHER_TEXT = rf"(?: [^\0-\x7f]\\*+(?:\](?!{_MORE_SGF}))? | [^\\\]] | \\[\0-\x7f]? )*+"
_TOKEN = re.compile(
    rf"""\s*+ (?: ([;()]) | ([A-Za-z]{{1,64}}+)? \s*+ \[ ({_UTF8_TEXT} {_OTHER_TEXT}) \]
                | ([A-Za-z]{{1,64}}) | )""",
    re.VERBOSE,
)
_ROOT = re.compile(r"\(\s*+;[^;()]{0,500}?(?<![A-Z])(?:GM|FF|SZ)\[")
_MOVE = re.compile(r";\s*+[BW]\[[a-z]{2}\]")
_LOWER_CASE = re.compile("[a-z]")


class MainLine(NamedTuple):
    nodes: list[Node]
    fault: str | None = None
    """Why the game's text couldn't be read to its end."""
    doubt: str | None = None
    """What was odd about it, if it could be read."""


def main_lines(file: PathLike) -> Iterator[MainLine]:
    """Only the text of the game in hand is held in memory."""
    with _opened(file) as stream:
        text, at, has_more = "", 0, True
        while True:
            start = _START.search(text, at)
            line, end = _parse(text, start.start()) if start else (None, len(text))
            if has_more and len(text) - end < _LOOKAHEAD:  # the rest of the file may change it
                text, at = text[start.start() if start else max(at, end - _LOOKAHEAD) :], 0
                if line is not None and len(text) > MAX_GAME_LENGTH:
                    fault = f"its text is longer than {MAX_GAME_LENGTH >> 20} MiB"
                    yield MainLine(line.nodes, fault)
                    text = text[-_LOOKAHEAD:]
                more = stream.read(max(_CHUNK, min(len(text), MAX_GAME_LENGTH + 1 - len(text))))
                text, has_more = text + more, bool(more)
            elif line is None:
                return
            else:
                following, at = _START.search(text, end), end
                if _MOVE.search(text, end, following.start() if following else len(text)):
                    line = line._replace(
                        doubt="moves follow its closing bracket, and were left out"
                    )
                yield line


@contextlib.contextmanager
def _opened(file: PathLike) -> Iterator[TextIO]:
    try:
        with as_path(file).open("rb") as raw:
            stream = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP_START) else raw
            unicode = json.detect_encoding(stream.peek(4))
            errors = "surrogateescape" if unicode.startswith("utf-8") else "replace"
            with io.TextIOWrapper(stream, unicode, errors) as text:
                yield text
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UsageError(f"{file} is cut off or damaged: it can't be unzipped") from error
    except (OSError, ValueError) as error:
        raise UsageError(f"can't read {file}: {reason_of(error)}") from error


def _parse(text: str, start: int) -> tuple[MainLine, int]:
    """The game that opens at `start`, and where its text ends.

    To take the first variation at every fork is to keep the nodes before the first `)`.
    """
    nodes: list[Node] = [{}]
    name = fault = None
    depth, is_main_line = 0, True
    for token in _TOKEN.finditer(text, start):
        mark, written, value, bare_name = token.groups()
        if mark == ";":
            name = None
            if is_main_line and nodes[-1]:
                nodes.append({})
        elif value is not None:
            if written is not None:  # the oldest files write AB as AddBlack
                name = written if written.isupper() else _LOWER_CASE.sub("", written)
            if is_main_line and name is None:
                is_main_line, fault = False, "a value has no property"
            elif is_main_line and name is not None:
                nodes[-1].setdefault(name, []).append(value)
        elif mark == "(":
            if depth == 1 and _starts_another_game(text, token.end() - 1, nodes):
                return MainLine(nodes, fault, "it lacks its closing bracket"), token.start()
            depth, name = depth + 1, None
        elif mark == ")":
            depth, is_main_line = depth - 1, False
            if depth == 0:
                return MainLine(nodes, fault), token.end()
        elif bare_name is None:
            break
    end = token.end()
    rest = text[end : end + 20]
    if rest.strip("\x1a\0") and not rest.startswith("["):
        fault = f"{rest!a} is outside any property; inside one, ] is written \\]"
        return MainLine(nodes, fault), end
    if depth == 1 and text[start:end].rstrip().endswith(("]", ")")) and not rest.startswith("["):
        return MainLine(nodes, fault, "it lacks its closing bracket, so it may be cut short"), end
    return MainLine(nodes, "the file is cut off"), len(text)


def _starts_another_game(text: str, at: int, nodes: list[Node]) -> bool:
    """After moves, a node that has a root's properties is no variation."""
    return bool(_ROOT.match(text, at)) and any("B" in node or "W" in node for node in nodes)
