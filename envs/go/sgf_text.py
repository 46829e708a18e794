"""The text of an SGF file: unzipped, and decoded whatever it claims its encoding to be."""

import codecs
import contextlib
import gzip
import io
import json
import re
import zlib
from collections.abc import Callable
from statistics import fmean

from ..core.errors import UsageError
from ..files.storage import PathLike, read_up_to

MAX_BYTES = 16 * 2**20

_GZIP_START = b"\x1f\x8b"
_GAME_START = re.compile(rb"(?=\(\s{0,9};[^;(]{0,300}?(?:GM|FF|SZ|CA)\[)")
_DECLARATION = re.compile(rb"(?<![A-Z])CA\s*\[\s*([\w -]{1,30}?)\s*\]")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_AFTER_VALUE = re.compile(r"\s*(?:[;()]|[A-Z]{1,2}\[)")
_SAMPLE_BYTES = 4000
_CREDIT_FOR_DECLARING = 0.25
# Files that name a standard often use Windows's additions to it.
_SUPERSETS = {
    "shift_jis": "cp932",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "euc_kr": "cp949",
    "big5": "cp950",
    "iso8859-1": "cp1252",
    "ascii": "cp1252",
}
# Korean bytes are all valid Chinese too, so only syllables usual in names and Go tell them apart.
_USUAL_HANGUL = (
    "김이박최정강조윤장임한오서신권황안송류전홍고문양손배백허유남심노하곽성차주우구민진지"
    "엄채원천방공현변염여세돌창호훈철영수동준석승희재태상용기혁연은미경종광형근목환범규봉"
    "흑단급초바둑대국불계집반덤패착점선후의는을를에가다니요로도사자시아어인일회제결왕"
)


def read_text(file: PathLike) -> tuple[str, list[str]]:
    """The text, and the encodings that had to be guessed."""
    content = read_up_to(file, MAX_BYTES + 1)
    is_unzipped = content.startswith(_GZIP_START) and len(content) <= MAX_BYTES
    if is_unzipped:
        try:
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise UsageError(f"{file} is cut off or damaged: it can't be unzipped") from error
    if len(content) > MAX_BYTES:
        raise UsageError(
            f"{file} is too big for an SGF file: over {MAX_BYTES >> 20} MiB"
            f"{' once unzipped' * is_unzipped}; split the collection"
        )
    return decode(content)


def decode(content: bytes) -> tuple[str, list[str]]:
    unicode = json.detect_encoding(content)  # by a byte order mark, or by where the zeros fall
    if not unicode.startswith("utf-8"):
        return content.decode(unicode, "replace"), []
    with contextlib.suppress(UnicodeDecodeError):
        return content.decode(unicode), []
    # A collection may have been joined from files of different encodings.
    parts = [_decode_game(part) for part in _GAME_START.split(content)]
    return "".join(text for text, _ in parts), sorted({guess for _, guess in parts if guess})


def _decode_game(content: bytes) -> tuple[str, str | None]:
    with contextlib.suppress(UnicodeDecodeError):
        return content.decode(), None
    declared = _declared_encoding(content)
    if declared is not None and declared not in _JUDGES:
        with contextlib.suppress(UnicodeError):
            return content.decode(declared), None
    first = next(index for index, byte in enumerate(content) if byte > 0x7F)
    sample = content[max(first - 1, 0) : first + _SAMPLE_BYTES]
    encoding = max(
        _JUDGES,
        key=lambda each: _plausibility(sample, each) + _CREDIT_FOR_DECLARING * (each == declared),
    )
    text = _without_bytewise_escapes(content.decode(encoding, "replace"), encoding)
    return text, None if encoding == declared else encoding


def _declared_encoding(content: bytes) -> str | None:
    """What `CA` names, if that is an encoding in which SGF's marks are what they are in ASCII."""
    declaration, marks = _DECLARATION.search(content), r"(;C[\\])"
    if declaration is not None:
        with contextlib.suppress(LookupError, ValueError):
            name = codecs.lookup(declaration[1].decode()).name
            if marks.encode().decode(name) == marks:
                return _SUPERSETS.get(name, name)
    return None


def _without_bytewise_escapes(text: str, encoding: str) -> str:
    """Some writers double a character's last byte when it equals a backslash's."""
    wide = set(_NOT_ASCII.findall(text))
    risky = [each for each in wide if each.encode(encoding, "replace").endswith(b"\\")]
    if all(text.count(each) == text.count(each + "\\") for each in risky):
        for each in risky:
            text = text.replace(each + "\\", each)
    return text


def _plausibility(sample: bytes, encoding: str) -> float:
    """How usual the characters beyond ASCII are in this reading: about 1 at best."""
    text = sample.decode(encoding, "replace")
    marks = [_mark(text, found.start(), encoding) for found in _NOT_ASCII.finditer(text)]
    return fmean(marks or [-1.0])


def _mark(text: str, at: int, encoding: str) -> float:
    character, around = text[at], text[max(at - 1, 0) : at + 2]
    written = character.encode(encoding, "replace")
    has_eaten_bracket = written.endswith(b"]") and _AFTER_VALUE.match(text, at + 1)
    if character == "\ufffd" or has_eaten_bracket:
        return -1.0
    if len(written) > 1 and encoding != "utf-8" and "a" <= around[0] <= "z":
        return 0.4  # more likely an accent or an apostrophe, and the letter after it
    return _JUDGES[encoding](character, around)


def _code(character: str, encoding: str) -> int:
    return int.from_bytes(character.encode(encoding, "replace"))


# The East Asian standards put their punctuation and frequent characters first, the rare ones after.


def _japanese(character: str, _: str) -> float:
    code = _code(character, "cp932")
    return 1.0 if 0x8140 <= code <= 0x9872 else 0.5 if 0x989F <= code <= 0xEAA4 else 0.1


def _simplified_chinese(character: str, _: str) -> float:
    code = _code(character, "gb2312")
    if 0xA1A1 <= code <= 0xA3FE or 0xB0A1 <= code <= 0xD7F9:
        return 1.0
    return 0.6 if code >= 0xD8A1 else 0.1


def _traditional_chinese(character: str, _: str) -> float:
    return 0.8 if 0xA140 <= _code(character, "cp950") <= 0xC67E else 0.3


def _korean(character: str, _: str) -> float:
    if character in _USUAL_HANGUL:
        return 1.3
    return 0.7 if 0xB0A1 <= _code(character, "euc_kr") <= 0xC8FE else 0.1


def _western(character: str, around: str) -> float:
    is_in_word = any(each.isascii() and each.isalpha() for each in around)
    return 0.9 if is_in_word and character >= "À" else 0.2


_JUDGES: dict[str, Callable[[str, str], float]] = {
    "utf-8": lambda character, around: 1.4,  # with a few broken bytes, as where text was cut short
    "cp1252": _western,
    "gb18030": _simplified_chinese,
    "cp932": _japanese,
    "cp949": _korean,
    "cp950": _traditional_chinese,
}
