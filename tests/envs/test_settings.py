"""One declaration checks a setting and describes it; optional abilities; advice on extras."""

import shlex
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import numpy as np
import pytest

from planzoo.envs import Setting, UsageError, make_game
from planzoo.envs.core import abilities, extras
from planzoo.envs.core.settings import check_settings, describe_settings
from planzoo.envs.tictactoe import TicTacToe


@dataclass(frozen=True)
class Declared(TicTacToe):
    size: Annotated[int, Setting("Cells a side", 3, 9)] = 3
    noise: Annotated[float | None, Setting("How often a move slips", 0, 1)] = None
    ko: Annotated[str, Setting("The rule", choices=("simple", "strict"))] = "simple"
    wraps: Annotated[bool, Setting("Whether edges meet")] = False
    free: object = ()


def test_values_come_back_as_plain_python_ones():
    game = Declared(np.int8(4), 1, "strict", np.True_, [1])
    assert [repr(each) for each in game.settings.values()] == [
        "4",
        "1.0",
        "'strict'",
        "True",
        "[1]",
    ]
    assert replace(game, noise=None).noise is None


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"size": 10}, "size must be a whole number from 3 to 9"),
        ({"size": None}, "size must be a whole number"),
        ({"noise": float("nan")}, "noise must be a number from 0 to 1"),
        ({"ko": "simpel"}, "did you mean 'simple'"),
        ({"wraps": 1}, "wraps must be true or false"),
    ],
)
def test_a_bad_value_is_named(settings, message):
    with pytest.raises(UsageError, match=message):
        Declared(**settings)


def test_the_same_declaration_describes_a_setting():
    rows = {row.name: row[1:] for row in describe_settings(Declared)}
    assert rows["size"] == (3, False, "3 to 9", "Cells a side")
    assert rows["ko"] == ("simple", False, "simple, strict", "The rule")
    assert rows["free"] == ((), False, "", "")


def test_a_functions_parameters_are_declared_in_the_same_way():
    def search(depth: Annotated[int, Setting("Moves ahead", 1)]):
        pass

    assert describe_settings(search)[0][1:] == (None, True, "1 or more", "Moves ahead")
    with pytest.raises(UsageError, match="depth must be"):
        check_settings(search, {"depth": 0})


def test_a_declaration_may_be_postponed_and_a_setting_may_be_named_like_an_ability():
    @dataclass(frozen=True)
    class Postponed(TicTacToe):
        margin: "Annotated[float, Setting('Around the board', 0, 9)]" = 1

    assert make_game(Postponed()).margin == 1
    with pytest.raises(UsageError, match="margin must be"):
        Postponed(10)


def test_a_game_has_the_abilities_whose_methods_it_defines():
    plain, go = make_game("random_tree"), make_game("go")
    for ability in (abilities.Evaluates, abilities.HasMargin, abilities.EndsByAgreement):
        assert (isinstance(plain, ability), isinstance(go, ability)) == (False, True)
    state = plain.initial_state()
    assert abilities.table_key(plain, state) == plain.key(state)
    assert abilities.for_search(plain) is plain


@pytest.mark.parametrize("extra", ["learn", "cluster"])
def test_advice_on_an_extra_names_its_packages_and_never_asks_an_index_for_planzoo(extra):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    with pytest.raises(UsageError, match="a feature needs no_such_module; run pip") as caught:
        extras.require(extra, "a feature", "numpy", "no_such_module")
    named = shlex.split(str(caught.value).partition("pip install ")[2])
    assert set(project["optional-dependencies"][extra]) <= set(named)
    assert not any("planzoo" in each for each in named)
