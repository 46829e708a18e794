import re
import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("name", ["selection_rule", "backup_rule", "transformer"])
def test_a_change_to_the_search_takes_under_40_lines(name):
    assert len((EXAMPLES / f"{name}.py").read_text().splitlines()) < 40


def shares_printed(command, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", command.split())
    runpy.run_path(str(EXAMPLES / sys.argv[0]), run_name="__main__")
    return [float(share) for share in re.findall(r"([\d.]+)%", capsys.readouterr().out)]


def test_the_selection_rule_draws_tictactoe(monkeypatch, capsys):
    assert shares_printed("selection_rule.py --game tictactoe --games 4", monkeypatch, capsys) == [
        50
    ]


def test_each_backup_finds_most_best_moves(monkeypatch, capsys):
    shares = shares_printed("backup_rule.py", monkeypatch, capsys)
    assert len(shares) == 3 and min(shares) > 70
