"""Feeds damaged input to each of our parsers, and uses whatever they accept.

The tests run a few hundred cases. For a long run, with overruns in compiled code reported too:

    NUMBA_BOUNDSCHECK=1 python tests/support/fuzzing.py --seconds 180
"""

import argparse
import contextlib
import copy
import gzip
import itertools
import json
import logging
import random
import re
import shutil
import tempfile
import threading
import time
import traceback
import warnings
from pathlib import Path

import numpy as np

from planzoo.arena import Sweep, Tournament
from planzoo.arena.catalogue import list_agents, list_games
from planzoo.arena.gtp.engine import COMMANDS, GTPEngine
from planzoo.envs import Episode, Position, UsageError, make_game
from planzoo.envs.files.records import GameRecord
from planzoo.envs.go.sgf import load_sgf
from planzoo.envs.platformer import level_files
from planzoo.planners import make_agent
from planzoo.training import Run

TESTS = Path(__file__).parents[1]
NUMBERS = [0, 1, 2, 3, 5, 25, 26, 81, 100, 255, 4096, 10**6, 2**31 - 1, 2**31, 2**63, 10**400]
NUMBERS += [-1, -(2**31), 0.5, -0.0, 0.999, 1e-320, 1e9, 1e308, float("inf"), float("nan")]
ODD_TEXT = [
    "",
    " ",
    "\0",
    "\r\n",
    "\t",
    "\ufeff",
    "é",
    "²",
    "٣",
    "ß",
    "\U0001f600",
    "\\",
    "x" * 300,
]
ODD_VALUES = [None, True, False, [], {}, [[]], [1, 2], {"a": 1}, "go", *NUMBERS, *ODD_TEXT]

SGF = """(;FF[4]GM[1]CA[UTF-8]SZ[9]KM[6.5]HA[2]RU[Japanese]PB[黒 \\] x]PW[White]RE[W+R]
AB[cc][gg]AW[aa:ab]PL[W];W[ee]C[a (comment)];B[ed];W[de];B[];W[dd]
(;B[ba]AE[ee];W[tt];B[bb];W[fd];B[ac])(;B[ff]))
(;SZ[5];B[ab];W[aa];B[ba];W[cc])"""
SGF_WORDS = [*"()[];:\\", "B[", "W[", "SZ[25]", "SZ[2]", "SZ[9:13]", "AB[aa:ii]", "AE[aa:zz]"]
SGF_WORDS += ["KM[", "HA[9]", "PL[", "CA[GB2312]", "CA[utf-16]", "CA[hex]", "CA[idna]", ";B[aa]"]


def damaged_text(text, dice, words):
    for _ in range(dice.choice([1, 1, 2, 4, 12])):
        start = dice.randrange(len(text) + 1)
        end = start + dice.choice([0, 0, 1, 1, 2, 8, 100])
        elsewhere = text[dice.randrange(len(text) + 1) :][: dice.choice([3, 30, 300])]
        pool = dice.choice([words, words, words, ODD_TEXT, NUMBERS, [elsewhere]])
        text = f"{text[:start]}{dice.choice(pool)}{text[end:]}"
    return text


def saved_somehow(text, dice):
    content = text.encode(dice.choice(["utf-8"] * 8 + ["utf-16", "gbk", "shift_jis"]), "replace")
    if content and dice.random() < 0.1:
        at = dice.randrange(len(content))
        content = content[:at] + dice.randbytes(2) + content[at + dice.choice([1, 10**6]) :]
    return content


def damaged_json(document, dice):
    """Mostly valid JSON with a few values replaced or dropped, which gets past the first check."""
    if dice.random() < 0.05:
        return saved_somehow(damaged_text(json.dumps(document), dice, '{}[]",:'), dice)
    document = copy.deepcopy(document)
    for _ in range(dice.choice([1, 1, 1, 2, 3])):
        holder, key = dice.choice(list(places_in(document)))
        if dice.random() < 0.15:
            del holder[key]
        else:
            holder[key] = copy.deepcopy(dice.choice(dice.choice([NUMBERS, ODD_VALUES])))
    return json.dumps(document).encode()


def places_in(holder):
    for key in holder if isinstance(holder, dict) else range(min(len(holder), 6)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from places_in(holder[key])


def play_a_little(game, dice, moves):
    episode = Episode.begin(game, np.random.default_rng(0))
    # Random presses go nowhere, so a platformer's player mostly runs and jumps to the right.
    liked = [6, 7, 7] * 4 if game.name == "platformer" else []
    for _ in range(moves):
        if not episode.is_over:
            episode.observe(episode.player)
            episode.play(dice.choice([*np.flatnonzero(episode.mask), *liked]))
    game.text(episode.state)


def plan_at_once(agent, game):
    stop = threading.Event()
    stop.set()
    position = Position(make_game(game))
    assert position.action_mask[agent.plan(position, stop=stop).action]


GAMES = list_games()
# A spec of `gtp` is a command to run, and `human` waits for one's input.
AGENTS = [each for each in list_agents() if each.name not in ("gtp", "human")]
SPEC_VALUES = ["true", "none", "[]", "[1,2]", "[outcome=2]", "[coins=1e12]", "'a,b'", "max"]
SPEC_VALUES += ["meadow", "pixels", "vector", "territory", "simple", "multi", "puct", "gumbel"]


def specs(dice, folder):
    entry = dice.choice([*GAMES, *AGENTS])
    names = [*entry.settings, *entry.required] or ["size"]
    chosen = dice.sample(names, min(dice.choice([1, 1, 2, 3]), len(names)))
    pools = [NUMBERS[:8], NUMBERS, NUMBERS, SPEC_VALUES, ODD_TEXT]
    settings = ",".join(f"{name}={dice.choice(dice.choice(pools))}" for name in chosen)
    if dice.random() < 0.2:
        settings = damaged_text(settings, dice, "=,[]'\":")
    yield (spec := f"{entry.name}:{settings}")
    if entry in GAMES:
        play_a_little(make_game(spec), dice, 20)
    else:
        plan_at_once(make_agent(spec), "tictactoe")


def levels(dice, folder):
    designed = Path(level_files.__file__).with_name("levels")
    rows = (designed / f"{dice.choice(level_files.level_names())}.txt").read_text().splitlines()
    left, width = dice.randrange(60), dice.choice([1, 2, 5, 30, 200])
    text = "\n".join(row[left : left + width] for row in rows[-dice.choice([1, 3, 16, 64]) :])
    tiles = sorted(level_files.ALPHABETS[dice.choice(["framework", "vglc"])])
    for _ in range(dice.choice([0, 5, 200])):
        at = dice.randrange(len(text) + 1)
        if text[at : at + 1] != "\n":
            text = text[:at] + dice.choice(tiles) + text[at + 1 :]
    if dice.random() < 0.4:
        text = damaged_text(text, dice, [*tiles, "\n"])
    yield (content := saved_somehow(text, dice))
    (folder / "level.txt").write_bytes(content)
    observation, players = dice.choice(["tiles", "vector", "pixels"]), dice.choice([1, 1, 2])
    settings = {"observation": observation, "players": players, "frame_skip": 4}
    game = make_game("platformer", level=folder / "level.txt", **settings)
    game.for_search()
    play_a_little(game, dice, 60)


def sgf(dice, folder):
    content = saved_somehow(damaged_text(SGF, dice, SGF_WORDS), dice)
    if dice.random() < 0.05:
        content = gzip.compress(content, mtime=0)[: dice.choice([5, 60, 10**6])]
    yield content
    (folder / "game.sgf").write_bytes(content)
    for game in load_sgf(folder / "game.sgf"):
        assert len(list(game.positions())) == len(game.moves) + 1
        (folder / "again.sgf").write_bytes(game.encode())
        assert load_sgf(folder / "again.sgf")[0].final_stones == game.final_stones


def gtp(dice, folder):
    (folder / "game.sgf").write_text(SGF, "utf-8")
    lines = [f"boardsize {dice.choice([2, 3, 5, 9])}"]
    for _ in range(30):
        vertex, colour = f"{dice.choice('ABCDEIZ')}{dice.randrange(6)}", dice.choice("bw")
        pool = [colour, vertex, "pass", "dead", "game.sgf", dice.choice(NUMBERS), *"02349"]
        command = dice.choice(COMMANDS)
        line = " ".join(map(str, [command, *dice.choices(pool, k=dice.choice([0, 1, 1, 2, 3]))]))
        line = dice.choice([line, line, f"play {colour} {vertex}", f"genmove {colour}"])
        lines.append(damaged_text(line, dice, "# -") if dice.random() < 0.1 else line)
    yield lines
    with contextlib.closing(GTPEngine("random", seed=0)) as engine:
        for line in lines:
            reply = engine.answer(line)
            assert re.fullmatch(r"([=?][0-9]* (.|\n(?!\n))*\n\n)?", reply), reply


def records(dice, folder):
    document = json.loads(
        (TESTS / f"envs/files/record-version-{dice.choice('12')}.json").read_text()
    )
    name = dice.choice(["coin_race", "go", "platformer"])
    if name != "coin_race":
        settings = make_game(name, **{"players": 2} if name == "platformer" else {}).settings
        document |= {"game": name, "settings": settings, "history": [1, 0, 9, 7, 4, 6]}
    yield (content := damaged_json(document, dice))
    (folder / "record.json").write_bytes(content)
    record = GameRecord.load(folder / "record.json")
    game = record.make_game()
    record.replayed_returns(game)
    record.credits(game)
    game.text(record.frames(game)[-1])


def checkpoints(dice, folder):
    run = shutil.copytree(
        TESTS / "training/files/run-version-1", folder / "run", dirs_exist_ok=True
    )
    document = json.loads((run / "checkpoint.json").read_text())
    yield (content := damaged_json(document, dice))
    (run / "checkpoint.json").write_bytes(content)
    with contextlib.suppress(UsageError):
        plan_at_once(make_agent("muzero", checkpoint=run), "coin_race")
    Run("muzero", "coin_race", run)


def tournaments(dice, folder):
    document = json.loads(
        (TESTS / f"arena/files/tournament-version-{dice.choice('12')}.json").read_text()
    )
    yield (content := damaged_json(document, dice))
    (folder / "games.json").write_bytes(content)
    Tournament("tictactoe", ["random"] * 3, games=2, file=folder / "games.json").play().rows()


def sweeps(dice, folder):
    document = json.loads((TESTS / "arena/files/sweep-version-1.json").read_text())
    content, game = damaged_json(document, dice), "coin_race:rounds={1,2}"
    if dice.random() < 0.3:
        content, game = json.dumps(document).encode(), damaged_text(game, dice, [*"{}[],.'", ".."])
    yield game, content
    (folder / "sweep.json").write_bytes(content)
    result = Sweep(game, ["random"] * 2, games=2, file=folder / "sweep.json").result
    result.rows(), result.to_csv()


# Each yields its input, so that a fault can be shown with it, and then goes on to use it.
PARSERS = {
    each.__name__: each
    for each in (specs, levels, sgf, gtp, records, checkpoints, tournaments, sweeps)
}


def attempt(name, seed, folder):
    """Whether the input was accepted. Any error but a `UsageError` is a fault, and is raised."""
    case = PARSERS[name](random.Random(seed), folder)
    given = next(case)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.chdir(folder):
            next(case, None)
    except UsageError:
        return False
    except Exception as error:
        error.add_note(f"{name}, seed {seed}: {given!r:.1500}")
        raise
    return True


def fuzz(name, seconds, first_seed, folder):
    """Prints each kind of fault once, and returns their number. A hang shows as a slow case."""
    faults, accepted, times = set(), 0, []
    for seed in itertools.count(first_seed):
        began = time.process_time()
        try:
            accepted += attempt(name, seed, folder)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1][:2]
            if place not in faults:
                traceback.print_exc(limit=-4)
            faults.add(place)
        times.append(time.process_time() - began)
        if (seconds := seconds - times[-1]) < 0:
            break
    slowest = ", ".join(f"{first_seed + at} in {times[at]:.1f} s" for at in np.argsort(times)[-4:])
    print(f"{name}: {len(times):,} cases, {accepted:,} accepted, {len(faults)} kinds of fault")
    print(f"  slowest seeds, compiling included: {slowest}", flush=True)
    return len(faults)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parsers", nargs="*", default=list(PARSERS))
    parser.add_argument("--seconds", type=float, default=60, help="of CPU time, for each parser")
    parser.add_argument("--seed", type=int, default=0, help="of the first case")
    arguments = parser.parse_args()
    logging.disable()
    with tempfile.TemporaryDirectory() as scratch:
        limits = arguments.seconds, arguments.seed, Path(scratch)
        raise SystemExit(any([fuzz(name, *limits) for name in arguments.parsers]))  # noqa: C419
