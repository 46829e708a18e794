import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from planzoo.envs import UsageError, make_game
from planzoo.envs.core.specs import format_spec, parse_settings, split_spec


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", {}),
        ("a=1, b = -2.5e1 ,c=true,d=None,", {"a": 1, "b": -25.0, "c": True, "d": None}),
        ("weights=[coins=50,kills=-10]", {"weights": {"coins": 50, "kills": -10}}),
        ("weights=[1,0.5]", {"weights": [1, 0.5]}),
        (r"path=C:\runs\a b", {"path": r"C:\runs\a b"}),
        ("""a='1,]',b="it's",c='it''s',d='7'""", {"a": "1,]", "b": "it's", "c": "it's", "d": "7"}),
    ],
)
def test_settings_parse(text, expected):
    assert parse_settings(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("100", "key=value"),
        ("a=", "value is missing"),
        ("a=1,a=2", "twice"),
        ("a=[1", "closing ]"),
        ("a=1]", "comma"),
        ("a='x", "never closed"),
        ("a=1,2", "quote any comma"),
        ("a=" + "[" * 5000, "too deeply"),
    ],
)
def test_broken_settings_are_named(text, message):
    with pytest.raises(UsageError, match=message):
        parse_settings(text)


keys = st.from_regex(r"[a-z_]{1,5}", fullmatch=True)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: (
        st.lists(inner, min_size=1, max_size=3) | st.dictionaries(keys, inner, max_size=3)
    ),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(keys, values, max_size=3))
def test_any_settings_survive_a_round_trip(original):
    name, rest = split_spec(format_spec("name", original))
    assert (name, parse_settings(rest)) == ("name", original)


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.text("ab1=,[]'\" .e-:"))
def test_any_text_parses_or_gets_a_clear_error(text):
    with contextlib.suppress(UsageError):
        assert isinstance(parse_settings(text), dict)


def test_game_specs():
    assert make_game("go:board_size=5,komi=0", komi=2) == make_game("go", board_size=5, komi=2.0)
    with pytest.raises(UsageError, match="did you mean 'tictactoe'"):
        make_game("tic-tac-toe")


def test_a_power_of_ten_is_whole_and_spaces_inside_a_word_need_no_quotes():
    settings = parse_settings("a=2e3,b=2e-3,c=run 1,d='2e3'")
    assert [(type(each), each) for each in settings.values()] == [
        (int, 2000),
        (float, 0.002),
        (str, "run 1"),
        (str, "2e3"),
    ]
    assert format_spec("x", settings) == "x:a=2000,b=0.002,c=run 1,d='2e3'"
