"""Level files, the designed levels and the generator."""

import hashlib
import json
import os
from pathlib import Path

import numpy as np
import pytest
from platformer_play import solve

from planzoo.envs import Position, UsageError, make_game
from planzoo.envs.platformer import Platformer, pieces
from planzoo.envs.platformer.generator import MAX_LENGTH, generate_level
from planzoo.envs.platformer.level import TILE_CHARACTERS
from planzoo.envs.platformer.level_files import level_names, load_level

SOLO_LEVELS = ("bowling", "cavern", "fortress", "meadow", "pipeworks", "summit", "treetops")
CLEAN = "--------\n--Q?S---\n--------\nM--g--F-\nXXX-XXXX\n"


def parse_level(text, alphabet="auto"):
    return load_level([text], alphabet)[1]


def same(first, second):
    return all(np.array_equal(*pair) for pair in zip(first, second, strict=True))


def assert_can_be_finished(game):
    line = solve(game)
    assert line is not None, game
    assert Position(game).after(line).has_won(0)


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        CLEAN.encode("utf-32"),
        CLEAN.replace("\n", " \t \n").encode(),
        f"\n  \n{CLEAN}\n \n".encode(),
        CLEAN.strip().encode(),
        "\n".join(row.rstrip("-") for row in CLEAN.split()).encode(),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, data):
    path = tmp_path / "my level.txt"
    path.write_bytes(data)
    assert same(Platformer(level=path).layout, parse_level(CLEAN))
    assert Platformer(level=path).portable_settings == Platformer(level=[CLEAN]).portable_settings


@pytest.mark.parametrize("middle", ["--E-", "xxx-", "M-g-"])
def test_q_holds_a_coin_whatever_else_the_level_has(middle):
    assert parse_level(f"-Q--\n{middle}\nXXXX").tiles[1, -3] == pieces.COIN_BLOCK


@pytest.mark.parametrize(
    ("middle", "alphabet", "block"),
    [
        ("--E-", "auto", pieces.USED),
        ("xxx-", "vglc", pieces.USED),
        ("--E-", "framework", pieces.COIN_BLOCK),
        ("M-E-", "auto", pieces.COIN_BLOCK),
    ],
)
def test_version_1_settings_give_the_level_as_it_was_played(tmp_path, middle, alphabet, block):
    path = tmp_path / "level.txt"
    path.write_text(f"-Q--\n{middle}\nXXXX")
    settings = Platformer.upgrade_settings({"level": str(path), "alphabet": alphabet})
    assert Platformer(**settings).layout.tiles[1, -3] == block


@pytest.mark.parametrize("level", ["level.txt", "summit", None])
def test_portable_settings_make_the_game_again_with_no_file(tmp_path, monkeypatch, level):
    monkeypatch.chdir(tmp_path)
    Path("level.txt").write_text(CLEAN)
    game = Platformer(level=level, players=2).for_episode(np.random.default_rng(0))
    stored = json.dumps(game.portable_settings)
    Path("level.txt").unlink()
    again = make_game("platformer", **json.loads(stored))
    assert same(again.layout, game.layout)
    assert json.dumps(again.portable_settings) == stored


def test_a_name_that_is_both_a_designed_level_and_a_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cavern").write_text(CLEAN)
    Path("meadow").mkdir()
    with pytest.raises(UsageError, match=r"write \./cavern for the file"):
        Platformer(level="cavern")
    for level in ("./cavern", Path("cavern")):
        assert same(Platformer(**Platformer(level=level).settings).layout, parse_level(CLEAN))
    assert Platformer(level="meadow").layout.goal_column > 100
    assert Platformer(**Platformer.upgrade_settings({"level": "cavern"})).layout.goal_column > 100


def test_the_levels_that_records_name_never_change():
    """Records hold generated levels by seed, and those of version 1 designed levels by name."""
    levels = [Platformer(level=name).layout for name in SOLO_LEVELS]
    levels += [generate_level(seed, seed % 11) for seed in range(110)]
    letters = np.array([TILE_CHARACTERS.get(kind, " ")[0] for kind in range(pieces.TILE_KINDS)])
    parts = [(letters[each.tiles].tolist(), each.spawns.tolist(), each.start_x) for each in levels]
    assert hashlib.sha256(repr(parts).encode()).hexdigest()[:16] == "9f1b1322275b2886"


@pytest.mark.parametrize(
    ("text", "alphabet", "message"),
    [
        ("\n----\n-M-Z\nXXXX", "auto", "'Z' at line 3, column 4"),
        ("-- -\nXXXX", "auto", "' ' at line 1, column 3"),
        ("-Pp-e\n#####", "auto", "'P' at line 1, column 2 .* nor are 'e', 'p'"),
        ("M-x-\nXXXX", "framework", "'x' at line 1, column 3"),
        ("M---\nXXXX", "vglc", "'M' at line 1, column 1 is no tile of the vglc alphabet"),
        (" \n\n", "auto", "empty"),
        ("--xx--", "auto", "no ground"),
        ("F--M\nXXXX", "auto", "right of the start"),
        ("X" * 4097, "auto", "4,097 columns .* at most 4,096 and 64"),
        ("X\n" * 65, "auto", "65 rows"),
        (("S" * 2100 + "\n") * 2, "auto", "4,096 at most"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_level_is_refused_with_the_cause(text, alphabet, message):
    with pytest.raises(UsageError, match=message):
        parse_level(text, alphabet)


def test_a_bad_path_is_refused_with_the_cause(tmp_path):
    huge = tmp_path / "huge.txt"
    huge.write_bytes(b"-" * 3_000_000)
    for level, message in ((huge, "over 2 MiB"), (tmp_path, "can't read"), ("medow", "'meadow'")):
        with pytest.raises(UsageError, match=message):
            Platformer(level=level)


def test_without_marks_a_level_runs_from_its_first_ground_to_its_last_column():
    level = parse_level("------\n--XXXX\n--XXXX")
    assert (level.start_x, level.start_y, level.goal_column) == (40, 14 * 16 - 1, 5)


def test_pipes_hold_one_plant_and_a_column_of_stars_is_one_cannon():
    level = parse_level("--TT-T-TTTT-*-\nM-TT-T-TTTT-*-\n" + "X" * 14)
    plants = [[column, 13, pieces.PLANT, 0] for column in (2, 7, 9)]
    assert level.spawns.tolist() == [*plants, [12, 13, pieces.SHOT, 0]]


def test_there_are_seven_designed_levels_and_two_for_teams():
    assert level_names() == sorted([*SOLO_LEVELS, "gatehouse", "ramparts"])


@pytest.mark.parametrize("name", SOLO_LEVELS)
def test_a_designed_level_can_be_finished(name):
    assert_can_be_finished(Platformer(level=name))


@pytest.mark.parametrize("difficulty", range(11))
def test_generated_levels_can_be_finished(difficulty):
    for seed in range(int(os.environ.get("PLANZOO_LEVELS_TO_SOLVE", 3))):
        assert_can_be_finished(Platformer(difficulty=difficulty, level_seed=seed))


def test_generated_levels_keep_inside_the_physics():
    for seed in range(550):
        level = generate_level(seed, seed % 11)
        floors = (level.tiles >= pieces.GROUND) | (level.tiles == pieces.PLATFORM)
        walls = (level.tiles >= pieces.GROUND).sum(axis=1)
        heights = np.where(walls, walls, 16 - floors.argmax(axis=1))
        footholds = np.flatnonzero(floors.any(axis=1))
        gaps, rises = np.diff(footholds) - 1, np.diff(heights[footholds])
        assert len(level.tiles) <= MAX_LENGTH
        assert rises.max() <= 4
        assert gaps.max() <= 7
        assert (rises[gaps > 0] <= 1).all()
        for edge in footholds[:-1][gaps > 4]:
            assert len(set(walls[edge - 3 : edge + 1])) == 1


def test_a_seed_fixes_the_level_and_difficulty_makes_it_longer_and_busier():
    assert same(generate_level(5, 4), generate_level(5, 4))
    easy, hard = ([generate_level(seed, each) for seed in range(30)] for each in (1, 10))
    assert len({level.tiles.tobytes() for level in easy}) == 30
    assert max(len(each.tiles) for each in easy) < min(len(each.tiles) for each in hard)
    assert 2 * sum(len(each.spawns) for each in easy) < sum(len(each.spawns) for each in hard)


def outside_files(variable, pattern):
    if variable not in os.environ:
        pytest.skip(f"{variable} names no folder of levels")
    paths = sorted(Path(os.environ[variable]).glob(pattern))
    assert paths
    return map(str, paths)


def test_the_frameworks_levels_load():
    for path in outside_files("PLANZOO_FRAMEWORK_LEVELS", "*/lvl-*.txt"):
        assert load_level(path)[1].goal_column > 100


def test_vglcs_levels_load_and_its_clashing_sets_are_refused():
    for pattern in ("Super Mario */Paths/*.txt", "Super Mario [BL]*[sd)]/Processed/*.txt"):
        for path in outside_files("PLANZOO_VGLC", pattern):
            assert load_level(path)[0] == load_level(path, "vglc")[0]
    for pattern in ("Super Mario Bros 2/**/*.txt", "*/Multi-layer/[SH]*/*.txt"):
        for path in outside_files("PLANZOO_VGLC", pattern):
            with pytest.raises(UsageError, match=r"'.' at line"):
                load_level(path)
