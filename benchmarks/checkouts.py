"""Times one script's work under two versions of planzoo, each in a process of its own."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parents[1]


class Timer:
    """Runs `script --serve`, which answers each line of words with a number of CPU seconds."""

    def __init__(self, script, checkout=HERE):
        self._folder = tempfile.TemporaryDirectory()
        Path(self._folder.name, "planzoo").symlink_to(checkout.resolve())
        paths = os.pathsep.join([self._folder.name, *filter(None, [os.environ.get("PYTHONPATH")])])
        self._process = subprocess.Popen(
            [sys.executable, script, "--serve"],
            env=os.environ | {"PYTHONPATH": paths, "OMP_NUM_THREADS": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def seconds(self, *words):
        print(*words, file=self._process.stdin, flush=True)
        return float(self._process.stdout.readline())

    def close(self):
        self._process.communicate()
        self._folder.cleanup()


def by_turns(first, second, rounds):
    """Each side is a timer and its words. Gives medians: the first's seconds, and its speed-up."""
    pairs = [[timer.seconds(*words) for timer, *words in (first, second)] for _ in range(rounds)]
    speed_up = statistics.median(theirs / ours for ours, theirs in pairs)
    return statistics.median(ours for ours, _ in pairs), speed_up
