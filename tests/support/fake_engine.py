"""A GTP engine for tests: `fake_engine.py LOG ANSWER...` answers each genmove with the next word.

It logs its process ids, and then each command. Some answers are faults instead of moves.
"""

import os
import subprocess
import sys
import time


def main(log_file, *answers):
    answers = list(answers)
    with open(log_file, "a", buffering=1) as log:  # noqa: PTH123
        print("pid", os.getpid(), file=log)
        print("A greeting that is no GTP", flush=True)
        for line in sys.stdin:
            log.write(line)
            reply = "? unacceptable size" if line == "boardsize 13\n" else "="
            if line.startswith("genmove"):
                reply = f"= {answer(answers.pop(0) if answers else 'pass', log)}"
            if line.startswith("final_status_list"):
                reply = f"= {os.environ.get('FAKE_DEAD_STONES', '')}"
            print(reply, end="\r\n\r\n", flush=True)


def answer(word, log):
    if word == "die":
        sys.exit("out of cheese")
    if word in ("hang", "spawn"):
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        print("pid", child.pid, file=log)
    if word == "hang":
        time.sleep(600)
    if word == "chatter":
        sys.stderr.write("thinking\n" * 100_000)
    while word == "babble":
        print("and so on")
    return "pass" if word in ("spawn", "chatter") else word


if __name__ == "__main__":
    main(*sys.argv[1:])
