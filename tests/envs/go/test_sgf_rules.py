"""Records keep their rules and their winner, read directly and through GTP."""

import itertools

import pytest

from planzoo.arena.gtp import GTPEngine
from planzoo.envs import GameRecord, UsageError
from planzoo.envs.go import SgfGame, SgfWarning, load_sgf

pytestmark = pytest.mark.filterwarnings("error::planzoo.envs.go.SgfWarning")

# Black walls off five columns and White four: 45 points to 36 by area. With three handicap stones
# inside, 33 to 27 by territory.
WALLS = "".join(f";W[f{row}];B[e{row}]" for row in "abcdefghi") + ";W[];B[]"
STONES = "AB[aa][cc][cg]"


@pytest.fixture
def load(tmp_path):
    def loaded(text):
        (tmp_path / "game.sgf").write_text(text, encoding="utf-8")
        return load_sgf(tmp_path / "game.sgf")[0]

    return loaded


def result_of(record):
    end = record.position()
    return end.game.result(end.state)


@pytest.mark.parametrize(
    ("names", "ko", "result"),
    [
        (
            "Japanese|Japanese rules|JPN|jp|Korean|日本|koSIMPLEscoreTERRITORYtaxSEKIsui0",
            "simple",
            "B+5.5",
        ),
        (
            "Chinese|chinese-ogs|CN|中国规则|koPOSITIONALscoreAREAtaxNONEsui0whbN",
            "positional",
            "B+5.5",
        ),
        ("AGA|aga (territory)|BGA|koSITUATIONALscoreAREAtaxNONEsui0whbN-1", "situational", "B+6.5"),
        ("GOE|Ing", "situational", "B+5.5"),
        ("NZ|New Zealand|new_zealand", "situational", "B+8.5"),
        ("Tromp-Taylor|", "positional", "B+8.5"),
    ],
    ids=lambda value: value.partition("|")[0],
)
def test_a_handicap_game_is_scored_by_its_rules(load, tmp_path, names, ko, result):
    for name, stones in itertools.product(
        names.split("|"), (f"HA[3]{STONES}", STONES, "HA[3];B[aa];B[cc];W[];B[cg]")
    ):
        record = load(f"(;SZ[9]KM[0.5]RU[{name}]{stones}{WALLS})")
        assert (record.komi, record.handicap, record.make_game().ko) == (0.5, 3, ko), name
        assert result_of(record) == result, name
        assert load(record.encode().decode()) == record
    load(f"(;SZ[9]KM[0.5]RU[{names.split('|')[0]}]HA[3]{STONES}{WALLS})")
    engine = GTPEngine("random")
    engine.answer(f"loadsgf {tmp_path / 'game.sgf'}")
    assert engine.answer("final_score") == f"= {result}\n\n"


def test_the_rules_of_a_loaded_record_last_until_the_board_is_cleared(load, tmp_path):
    load(f"(;SZ[9]KM[0.5]RU[Chinese]HA[3]{STONES}{WALLS})")
    engine = GTPEngine("random", scoring="territory")
    for line in (f"loadsgf {tmp_path / 'game.sgf'}", "undo", "komi 1.5"):
        engine.answer(line)
    assert engine.answer("final_score") == "= B+4.5\n\n"
    engine.answer("clear_board")
    engine.answer("play b e5")
    assert engine.answer("final_score") == "= B+78.5\n\n"


@pytest.mark.parametrize(("rules", "score"), [("chinese", 78.5), ("aga", 79.5), ("nz", 80.5)])
def test_the_engine_gives_handicap_points_by_its_rules(rules, score):
    told = GTPEngine("random")
    told.answer(f"kgs-rules {rules}")
    for engine in (told, GTPEngine("random", rules=rules)):
        engine.answer("fixed_handicap 2")
        engine.answer("komi 0.5")
        assert engine.answer("final_score") == f"= B+{score}\n\n"
    with pytest.raises(UsageError, match="did you mean 'chinese'"):
        GTPEngine("random", rules="chinse")


def test_unknown_rules_are_warned_of(load):
    with pytest.warns(SgfWarning, match=r"RU\[House\] names no rules"):
        assert load("(;RU[House])").make_game().scoring == "area"


def test_a_handicap_without_its_stones(load):
    with pytest.warns(SgfWarning, match="put on the star points"):
        assert load("(;SZ[9]HA[2];W[ee])").summary()["black"] == ["G7", "C3"]
    with pytest.warns(SgfWarning, match="read as an even game"):
        assert load("(;SZ[9]HA[2];B[aa];W[ee])").handicap == 0


def test_our_first_files_still_give_no_points_for_a_handicap(load):
    assert result_of(load(f"(;AP[planzoo]SZ[9]KM[0.5]RU[Chinese]HA[3]{STONES}{WALLS})")) == "B+8.5"


@pytest.mark.parametrize("scoring", ["area", "territory"])
@pytest.mark.parametrize("ko", ["positional", "situational", "simple"])
@pytest.mark.parametrize("handicap", [0, 2])
def test_what_we_write_reads_back_under_the_same_rules(load, scoring, ko, handicap):
    settings = {"board_size": 7, "komi": 3.75, "scoring": scoring, "ko": ko, "handicap": handicap}
    played = GameRecord(
        game="go", settings=settings, agents=("a", "b"), returns=(0, 0), history=(0, 1, 49, 49)
    )
    again = load(SgfGame.of(played).encode().decode())
    assert again.make_game() == played.make_game()
    assert result_of(again) == again.result
