"""An outside program that speaks the Go Text Protocol on its standard input and output."""

import contextlib
import os
import queue
import shlex
import signal
import subprocess
import sys
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from typing import IO

from ..envs import UsageError
from ..envs.files.storage import reason_of

_LONGEST_LINE = 2**16
_MOST_LINES = 1000  # in one reply, or before it
_SECONDS_TO_QUIT = 1.0


class EngineError(UsageError):
    """An outside engine didn't start, died, fell silent, or answered nonsense."""


class EngineRefusalError(EngineError):
    """It answered a command with an error, and is still running."""


class EngineProcess:
    """Ends with `close`, with a fault, once it is garbage, or when Python exits."""

    def __init__(self, words: Sequence[str], timeout: float) -> None:
        self.name = f"the engine `{shlex.join(words)}`"
        self._timeout, self._owner = timeout, os.getpid()
        pipe = subprocess.PIPE
        try:
            # A session of its own lets us end whatever a launcher script starts, too.
            self._process = subprocess.Popen(
                words, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0, start_new_session=True
            )
        except (OSError, ValueError) as error:
            raise EngineError(
                f"can't start {self.name}: {reason_of(error)}; give the full path of a program"
            ) from error
        self._end = weakref.finalize(self, _end, self._process, self._owner)
        self._lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._complaints: deque[str] = deque(maxlen=3)
        _start(_read_replies, self._process.stdout, self._lines)
        self._listener = _start(_read_complaints, self._process.stderr, self._complaints)

    @property
    def is_usable(self) -> bool:
        """False once it has been ended, and in a forked copy of the process that started it."""
        return self._end.alive and self._owner == os.getpid()

    def ask(self, command: str, thinking: float = 0) -> str:
        """The reply, which may take `thinking` seconds on top of the timeout."""
        try:
            assert self._process.stdin is not None
            with contextlib.suppress(OSError, ValueError):  # its death is noticed as it is read
                self._process.stdin.write(f"{command}\n".encode())
            reply = self._read_reply(command, self._timeout + thinking)
        except BaseException:  # Ctrl-C too: the late reply would be taken for the next one
            self._kill()
            raise
        text = reply[1:].strip()
        if reply.startswith("?"):
            raise EngineRefusalError(f"{self.name} refused `{command}`: {text:.200}")
        return text

    def try_to_ask(self, command: str, thinking: float = 0) -> str | None:
        """For a command that engines needn't know: None if this one refuses it."""
        try:
            return self.ask(command, thinking)
        except EngineRefusalError:
            return None

    def close(self) -> None:
        self._end()

    def _kill(self) -> None:
        if self._end.detach():
            _end(self._process, self._owner, patience=0)

    def _read_reply(self, command: str, timeout: float) -> str:
        """Skips what comes before the reply, such as a greeting."""
        deadline, reply = time.monotonic() + timeout, list[str]()
        for _ in range(_MOST_LINES):
            try:
                line = self._lines.get(timeout=max(deadline - time.monotonic(), 0))
            except queue.Empty:
                raise EngineError(
                    f"{self.name} didn't answer `{command}` within {timeout:g} s; check that "
                    "it is in GTP mode, or allow more with gtp:timeout=SECONDS COMMAND"
                ) from None
            if line is None:
                raise EngineError(f"{self.name} {self._last_words(command)}")
            if reply and not line:
                return "\n".join(reply)
            if reply or line.startswith(("=", "?")):
                reply.append(line)
        raise EngineError(f"{self.name} prints text that is no GTP; check that it is in GTP mode")

    def _last_words(self, command: str) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_SECONDS_TO_QUIT)
        status = self._process.returncode
        self._kill()
        self._listener.join(_SECONDS_TO_QUIT)
        how = "stopped replying" if status is None else f"died with status {status}"
        said = " ".join(self._complaints.copy())[-300:]
        return f"{how} at `{command}`" + (f"; it last said: {said}" if said else "")


def _start(reader: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=reader, args=arguments, daemon=True)
    thread.start()
    return thread


def _read_replies(stream: IO[bytes], lines: "queue.SimpleQueue[str | None]") -> None:
    with stream:
        while lines.qsize() <= _MOST_LINES and (line := stream.readline(_LONGEST_LINE)):
            lines.put(line.decode("utf-8-sig", "replace").strip())
    lines.put(None)


def _read_complaints(stream: IO[bytes], complaints: deque[str]) -> None:
    """Always reads on, or a talkative engine would block on a full pipe."""
    with stream:
        while chunk := stream.read(_LONGEST_LINE):
            complaints.append(" ".join(chunk.decode(errors="replace").split()))


def _end(
    process: "subprocess.Popen[bytes]", owner: int, patience: float = _SECONDS_TO_QUIT
) -> None:
    if owner != os.getpid():
        return
    assert process.stdin is not None
    try:
        with contextlib.suppress(OSError, ValueError, subprocess.TimeoutExpired), process.stdin:
            if patience:
                process.stdin.write(b"quit\n")
                process.stdin.close()
                process.wait(patience)
    finally:
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.wait()
