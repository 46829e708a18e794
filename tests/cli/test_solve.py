import json
import signal

import fresh_process
import pytest

from planzoo.cli import main


def test_solving_saves_a_table_that_plays(tmp_path, capsys):
    file = tmp_path / "tictactoe.npz"
    assert main(["solve", "tictactoe", "--out", str(file)]) == 0
    said = capsys.readouterr().out
    assert "4,520 positions" in said
    assert "worth 0 to X, and best play ends after 9 moves" in said
    assert main(["match", "tictactoe", f"table:table='{file}'", "table", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["agents"][0]["draws"] == 10


@pytest.mark.parametrize(
    ("moves", "weights"), [("0,1", "[outcome=3]"), ("0 1", "outcome=3"), ("0 1", "3")]
)
def test_moves_and_weights_change_the_question(moves, weights, capsys):
    assert main(f"solve tictactoe --moves {moves} --weights {weights} --json".split()) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["start"] == {"value": 3, "distance": 5}
    assert result["ahead"] + result["level"] + result["behind"] == result["positions"] < 4520


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["go"], "can't solve go"),
        (["tictactoe", "--max-positions", "10"], "more than max_positions=10 "),
        (["tictactoe", "--memory-mb", "0"], "memory_mb must be"),
        (["tictactoe", "--moves", "0,0"], "no legal move"),
        (["tictactoe", "--weights", "fast"], "unknown weights preset"),
        (["tictactoe", "--weights", "default,outcome=2"], "can't read"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_no_file(arguments, message, tmp_path, capsys):
    assert main(["solve", *arguments, "--out", str(tmp_path / "table.npz")]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert not list(tmp_path.iterdir())


def test_an_existing_file_stays_unless_asked(tmp_path, capsys):
    file = tmp_path / "notes.txt"
    file.write_text("mine")
    assert main(["solve", "tictactoe", "--out", str(file)]) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert file.read_text() == "mine"
    assert main(["solve", "tictactoe", "--out", str(file), "--overwrite"]) == 0
    assert file.read_bytes().startswith(b"PK")


def test_ctrl_c_ends_it_and_leaves_no_file(tmp_path):
    process = fresh_process.start(f"""
        import signal, sys
        from planzoo.cli import main, output
        signal.signal(signal.SIGINT, signal.default_int_handler)
        output._SECONDS_BETWEEN_LINES, sys.stderr = 0, sys.stdout
        print(main(["solve", "coin_race:rounds=10000", "--out", {str(tmp_path / "race.npz")!r}]))
    """)
    assert any("positions found" in line for line in iter(process.stdout.readline, ""))
    process.send_signal(signal.SIGINT)
    assert fresh_process.finish(process)[0].endswith("Interrupted, so there is no table.\n130\n")
    assert not list(tmp_path.iterdir())
