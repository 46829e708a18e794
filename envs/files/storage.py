"""Reading and writing stored files, so that a failure is one clear line and loses nothing."""

import contextlib
import json
import os
import secrets
import stat
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from filelock import FileLock, Timeout

from ..core.errors import UsageError

PathLike: TypeAlias = str | os.PathLike[str]

MAX_DOCUMENT_BYTES = 64 * 2**20
_TRIAL_BYTES = 2**16


def as_path(given: PathLike) -> Path:
    """With `~` expanded, which a shell doesn't do inside a spec."""
    try:
        return Path(given).expanduser()
    except (RuntimeError, ValueError):  # there is no such user
        return Path(given)


def prepare_folder(folder: PathLike) -> Path:
    """Make the folder and try a file in it, to fail before long work instead of after."""
    path = as_path(folder)
    try:
        path.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=path) as trial:
            trial.write(bytes(_TRIAL_BYTES))  # a full disk still takes an empty file
    except (OSError, ValueError) as error:
        reason = "a file has that name" if isinstance(error, FileExistsError) else reason_of(error)
        raise UsageError(f"can't write in the folder {path}: {reason}; pick another") from error
    return path


def prepare_file(file: PathLike) -> Path:
    """Like `prepare_folder`, for the folder that a file is to be written in."""
    path = as_path(file)
    prepare_folder(path.parent)
    if os.path.isdir(path):  # noqa: PTH112 - unlike Path.is_dir, it raises for no name
        raise UsageError(f"{path} is a folder; name a file")
    _check_writable(path)
    return path


def prepare_new_file(file: PathLike, overwrite: bool) -> Path:
    """`prepare_file` for a command that has `--overwrite`."""
    path = prepare_file(file)
    if not overwrite and os.path.lexists(path):
        raise UsageError(f"{path} already exists; pick another name, or add --overwrite")
    return path


def write_file(file: PathLike, content: bytes, *, overwrite: bool = False) -> Path:
    """Write all of `content` or none. A file with other content stays, unless `overwrite`.

    A file that is replaced keeps its links, owner and mode.
    """
    path = as_path(file)
    with _writing(path):
        target = Path(os.path.realpath(path))
        if path.exists() and not path.is_file():  # a pipe or a device, such as /dev/stdout
            path.write_bytes(content)
        elif not target.exists() and _create(target, content):
            pass
        elif overwrite:
            _replace(target, content)
        elif target.read_bytes() != content:
            raise UsageError(f"{path} already holds something else; remove it or pick another name")
    return path


def write_first_free(files: Iterable[Path], content: bytes) -> Path:
    """Write to the first of `files` that doesn't exist. No two writers get the same one."""
    for path in files:
        with _writing(path):
            if not os.path.lexists(path) and _create(path, content):
                return path
    raise UsageError("every name for the file is taken; pick another folder")


@contextlib.contextmanager
def locked(file_or_folder: PathLike, *, busy: str | None = None) -> Iterator[None]:
    """Keep other threads and processes out, from reading a file to writing it again.

    It waits its turn, or with `busy` raises that message. A process that dies lets go.
    """
    target = Path(os.path.realpath(as_path(file_or_folder)))
    lock = FileLock(
        target / ".lock" if target.is_dir() else target.with_name(f".{target.name}.lock")
    )
    with _writing(target):
        try:
            lock.acquire(blocking=busy is None)
        except Timeout:
            raise UsageError(busy) from None
    try:
        yield
    finally:
        lock.release()


def _create(path: Path, content: bytes) -> bool:
    """False if somebody else took the name first."""
    with _draft(path, content, 0o666) as draft:
        try:
            os.link(draft, path)  # unlike a rename, it fails if the name is taken
        except FileExistsError:
            return False
        except OSError:  # FAT and some network drives have no hard links
            try:
                path.touch(exist_ok=False)
            except FileExistsError:
                return False
            draft.replace(path)
    return True


def _replace(path: Path, content: bytes) -> None:
    old = path.stat()
    _check_writable(path)
    with _draft(path, content, 0o600) as draft:
        with contextlib.suppress(OSError, AttributeError):  # not allowed, or Windows
            os.chown(draft, old.st_uid, old.st_gid)
        new = draft.stat()
        if old.st_nlink == 1 and (new.st_uid, new.st_gid) == (old.st_uid, old.st_gid):
            with contextlib.suppress(OSError):  # some drives have no modes
                draft.chmod(stat.S_IMODE(old.st_mode))
            draft.replace(path)
            return
    # A new file would lose the old one's other names or its owner. The draft showed there is room.
    with path.open("r+b") as stream:
        stream.write(content)
        stream.truncate()
        os.fsync(stream.fileno())


@contextlib.contextmanager
def _draft(path: Path, content: bytes, mode: int) -> Iterator[Path]:
    """A hidden file beside `path`, with all of `content` on the disk."""
    draft = path.parent / f".{secrets.token_hex(8)}.part"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        draft.touch(mode, exist_ok=False)
        with draft.open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        yield draft
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"can't write {path}: {reason_of(error)}") from error


def _check_writable(path: Path) -> None:
    """A rename needs only the folder's permission, so the file's own is checked here."""
    with contextlib.suppress(OSError):
        if not path.stat().st_mode & stat.S_IWUSR or not os.access(path, os.W_OK):
            raise UsageError(f"{path} is read-only; pick another file")


def remove_drafts(folder: Path) -> None:
    """Those that a killed `write_file` left. No other process may be writing in the folder."""
    for draft in folder.glob(f".{'[0-9a-f]' * 16}.part"):
        draft.unlink(missing_ok=True)


def encode_document(kind: str, version: int, fields: Mapping[str, Any]) -> bytes:
    """A JSON object that names its format and version, with one field on each line."""
    document = {"format": f"planzoo {kind}", "version": version, **fields}
    try:
        lines = [f" {json.dumps(key)}: {to_json(value)}" for key, value in document.items()]
    except (TypeError, ValueError) as error:
        raise UsageError(f"can't store this {kind} as JSON: {error}") from error
    content = ("{\n" + ",\n".join(lines) + "\n}\n").encode()
    if len(content) > MAX_DOCUMENT_BYTES:  # it couldn't be read again
        raise UsageError(f"can't store this {kind}: it takes over {MAX_DOCUMENT_BYTES >> 20} MiB")
    return content


def to_json(value: Any) -> str:
    return json.dumps(value, allow_nan=False, default=_plain)


def read_up_to(file: PathLike, size: int) -> bytes:
    try:
        with as_path(file).open("rb") as stream:
            return stream.read(size)
    except (OSError, ValueError) as error:
        raise UsageError(f"can't read {file}: {reason_of(error)}") from error


def read_document(file: PathLike, kind: str, version: int) -> dict[str, Any]:
    """The fields that `encode_document` stored, in any of the encodings that editors save."""
    path = as_path(file)
    content = read_up_to(path, MAX_DOCUMENT_BYTES + 1)
    if len(content) > MAX_DOCUMENT_BYTES:
        raise UsageError(f"{path} is too big for a {kind}: over {MAX_DOCUMENT_BYTES >> 20} MiB")
    try:
        document = json.loads(content)  # detects UTF-8, -16 and -32, with or without a BOM
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is no planzoo {kind}: it isn't whole JSON ({error})") from error
    if not isinstance(document, dict) or document.pop("format", None) != f"planzoo {kind}":
        raise UsageError(f'{path} is no planzoo {kind}: it lacks "format": "planzoo {kind}"')
    found = document.pop("version", None)
    if type(found) is not int or not 1 <= found <= version:
        raise UsageError(
            f"{path} is a {kind} of version {found!r}, and this planzoo reads up to version "
            f"{version}; upgrade planzoo"
        )
    return document


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a {type(value).__name__} is no number, text, list or mapping")


def reason_of(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error).lower()
