"""The compiler and its disk cache, on a small game in files of its own."""

import importlib.util
import math
import textwrap
from dataclasses import dataclass
from typing import NamedTuple

import fresh_process
import numba
import numba.experimental
import numpy as np
import pytest

from planzoo.envs import Position, UsageError, make_game
from planzoo.envs.compiling import address_of, game_at, specialise, specialise_plain
from planzoo.envs.compiling.linker import Linker
from planzoo.envs.core.randomness import mix, new_rng, random_below, random_unit
from planzoo.envs.tictactoe import TicTacToe
from planzoo.planners import MCTS

RULES = """
from dataclasses import dataclass
import numpy as np
from gymnasium import spaces
from planzoo.envs import NOBODY, Game, Traits
import prizes

def prize(action):
    return prizes.payout(action)

@dataclass(frozen=True)
class Pick(Game):
    compiled = trusted = True

    def declare(self):
        return Traits(players=1, actions=3, max_moves=1, observation_space=spaces.Box(0, 1))
    def initial_state(self):
        return np.zeros(1, np.int8)
    def to_move(self, state):
        return NOBODY if state[0] else 0
    def legal_actions(self, state, actions):
        actions[:3] = np.arange(3)
        return 3
    def step(self, state, action, rewards):
        state[0] = 1
        rewards[0, 0] += prize(action)
    def observe(self, state, player, observation):
        observation[player + 5] = 1
"""
PRIZES = "BEST = {}\ndef payout(action):\n    return 1.0 if action == BEST else 0.0\n"
STEP = """
    import rules
    from planzoo.envs.core.referee import referee_of
    game = rules.Pick()
    rewards = referee_of(game).new_rewards()
    referee_of(game).step(game.initial_state(), 1, rewards)
    print(rewards[0, 0])
"""


@pytest.fixture
def options(tmp_path):
    (tmp_path / "rules.py").write_text(RULES)
    (tmp_path / "prizes.py").write_text(PRIZES.format(1))
    return {"cwd": tmp_path, "NUMBA_CACHE_DIR": tmp_path / "cache", "PYTHONDONTWRITEBYTECODE": 1}


def cache_files(options):
    files = options["NUMBA_CACHE_DIR"].rglob("*.nb?")
    return {path: path.stat().st_mtime_ns for path in files}


def test_a_search_obeys_a_rule_changed_in_another_file(options):
    source = """
        import rules
        from planzoo.envs import Position
        from planzoo.planners import AlphaBeta
        print(AlphaBeta().act(Position(rules.Pick())))
    """
    assert fresh_process.run(source, **options)[0] == "1\n"
    warm = cache_files(options)
    assert fresh_process.run(source, **options) == ("1\n", "")
    assert cache_files(options) == warm
    (options["cwd"] / "prizes.py").write_text(PRIZES.format(2))
    output, errors = fresh_process.run(source, **options)
    assert output == "2\n"
    assert errors.count("compiling for Pick") == 1


HELPERS = {
    "ufunc": "@numba.vectorize\ndef helper(x): return x * {}",
    "typed_ufunc": "SCALE = {}\n@numba.vectorize(['f8(f8)'])\ndef helper(x): return x * SCALE",
    "overload": """
def helper(x): raise NotImplementedError
@numba.extending.overload(helper)
def _(x): return lambda x: x * {}""",
    "method": """
@numba.extending.overload_method(numba.types.Float, "scaled")
def _(x): return lambda x: x * {}
def helper(x): return x.scaled()""",
    "intrinsic": """
SCALE = {}
@numba.extending.intrinsic
def helper(context, x):
    return x(x), lambda _, builder, __, values: builder.fmul(values[0], values[0].type(SCALE))""",
    "jitclass": """
@numba.experimental.jitclass
class Scale:
    def __init__(self): pass
    def of(self, x): return x * {}
def helper(x): return Scale().of(x)""",
    "slice": "PART = slice(0, {})\nONES = np.ones(9)\ndef helper(x): return x * len(ONES[PART])",
    "numba_type": """
KIND = (numba.int8, numba.int16)[{} - 2]
def helper(x): return x * (2 + (KIND(int(x) * 200) > 0))""",
}


@pytest.mark.parametrize("kind", HELPERS)
def test_an_edit_to_anything_that_a_kernel_reaches_gives_other_code(kind):
    def kernel(factor):
        namespace = {"numba": numba, "np": np, "__name__": "users_helpers"}
        exec(HELPERS[kind].format(factor) + "\ndef kernel(x): return helper(x)", namespace)
        return namespace["kernel"]

    first = kernel(2)
    digest = Linker().link(first).digest
    assert Linker().link(first).digest == digest
    edited = kernel(3)
    assert Linker().link(edited).digest != digest


def test_a_cached_rule_follows_an_edited_ufunc(options):
    for factor in (2.0, 3.0):
        source = f"import numba\n@numba.vectorize\ndef payout(action): return action * {factor}\n"
        (options["cwd"] / "prizes.py").write_text(source)
        assert fresh_process.run(STEP, **options)[0] == f"{factor}\n"


def test_a_later_process_builds_on_cached_rules_even_ones_that_print_or_allocate(options):
    source = "import numpy\ndef payout(action):\n    print(action)\n    return numpy.ones(4).sum()"
    (options["cwd"] / "prizes.py").write_text(source)
    survey = "    print(referee_of(game).survey(game.initial_state())[1])\n"
    assert fresh_process.run(STEP + survey, **options)[0] == "1\n4.0\n[1 1 1]\n"
    helpers = {path: time for path, time in cache_files(options).items() if path.suffix == ".nbh"}
    advance = "    print(referee_of(game).advance(game.initial_state(), 2, rewards)[0])\n"
    assert fresh_process.run(STEP + advance, **options)[0] == "1\n4.0\n2\n-2\n"
    assert helpers
    assert helpers.items() <= cache_files(options).items()


def index_every_way(array, cube, flags, row, column):
    cube[row, column, -1] += array[column] // 2 + array[-1] ** 2
    cube[-1, row, 0] = array[row] * 1.5 - flags[row, column]
    flags[column, row] = array[0] < cube[0, 0, 0]
    return array[row] % 3, array[row] >> 1, cube[row][column][1], flags[-1, -2]


@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, np.flip])
def test_indexing_and_arithmetic_agree_with_python(layout):
    def arrays():
        cube = np.arange(36, dtype=np.float32).reshape(3, 4, 3)
        made = np.array([-7, 5, 9, -2], np.int16), cube, np.eye(3, dtype=bool)
        return [layout(each) for each in made]

    for places in ((0, 2), (-1, 1), (2, -3)):
        ours, theirs, indexes = arrays(), arrays(), (np.int8(places[0]), places[1])
        compiled = specialise_plain(index_every_way, *ours, *indexes)
        assert compiled(*ours, *indexes) == index_every_way(*theirs, *indexes)
        assert all(map(np.array_equal, ours, theirs))


class Pair(NamedTuple):
    low: int
    high: int


def spread(first, second, third, scale=1):
    numbers = int(first), second, third
    return Pair(min(*numbers) * scale, max(numbers) * scale)


def countdown(start):
    while start > 0:
        yield start
        start -= 1


def use_much_of_python(array, number):
    squares = [each * each for each in array if each in (1, 2, 5)]
    seen = {index: each for index, each in enumerate(squares)}  # noqa: C416
    try:
        if number > 1:
            raise ValueError
    except Exception:
        seen[9] = int(number)
    pair, added = spread(array[0], 4, -2, scale=3), (array + 2 * array).sum()
    rounded = int(-number) + int(True) + max(array[1], number) + min(number, math.nan)
    return seen[9], seen[2], pair.low, pair.high, added, rounded, max(countdown(4))


def test_a_users_code_may_use_all_that_numba_supports():
    array = np.array([5, 1, 3, 2], np.int8)
    compiled = specialise_plain(use_much_of_python, array, 2.5)
    assert compiled(array, 2.5) == use_much_of_python(array, 2.5)


def test_a_kernel_that_closes_over_functions_is_compiled_once(options):
    source = """
        from planzoo.envs.compiling import specialise_plain
        from planzoo.envs.core.randomness import mix, unit_of

        def chain(first, second):
            return lambda number: second(first(number))

        print(specialise_plain(chain(mix, lambda bits: unit_of(mix(bits))), 1)(1))
    """
    (options["cwd"] / "chained.py").write_text(textwrap.dedent(source))
    output, errors = fresh_process.run("import chained", **options, PYTHONHASHSEED=1)
    assert "compiling" in errors
    assert fresh_process.run("import chained", **options, PYTHONHASHSEED=2) == (output, "")


def test_each_pause_for_compiling_says_so(options):
    errors = fresh_process.run(
        STEP + "    referee_of(game).survey(game.initial_state())\n", **options
    )[1]
    assert errors.count("compiling for Pick") == errors.count("compiling more for Pick") == 1


def test_eight_processes_share_a_cold_cache_and_a_damaged_one_is_rebuilt(options):
    processes = [fresh_process.start(STEP, **options) for _ in range(8)]
    assert [fresh_process.finish(process)[0] for process in processes] == ["1.0\n"] * 8
    for suffixes in ((".nbc",), (".nbi", ".nbh")):
        damaged = [path for path in cache_files(options) if path.suffix in suffixes]
        assert {path.suffix for path in damaged} == set(suffixes)
        for path in damaged:
            path.write_bytes(path.read_bytes()[:40])
        assert fresh_process.run(STEP, **options)[0] == "1.0\n"
    assert fresh_process.run(STEP, **options) == ("1.0\n", "")


def test_no_writable_cache_folder_costs_one_warning(options):
    output, errors = fresh_process.run(
        STEP + "    referee_of(game).survey(game.initial_state())\n",
        **options | {"NUMBA_CACHE_DIR": options["cwd"] / "rules.py" / "cache"},
        NUMBA_CACHE_LOCATOR_CLASSES="UserProvidedCacheLocator",
    )
    assert output == "1.0\n"
    assert errors.count("Warning") == 1
    assert "NUMBA_CACHE_DIR" in errors


def test_bounds_checks_catch_overruns_even_with_a_warm_cache(options):
    source = """
        import numpy as np, rules
        from planzoo.envs.compiling import specialise, specialise_plain
        from planzoo.envs.core.randomness import index_at

        def look(game, state, observation):
            game.observe(state, 0, observation)

        def draw(odds):
            return index_at(odds, 5, 1.0)

        roomy, state = np.zeros(100)[:1], np.zeros(1, np.int8)
        users = lambda: specialise(look, rules.Pick(), state, roomy)(state, roomy)
        ours = lambda: specialise_plain(draw, roomy)(roomy)
        for overrun in (users, ours):
            try:
                overrun()
            except IndexError:
                print("caught")
    """
    (options["cwd"] / "overruns.py").write_text(source.replace("\n        ", "\n"))
    assert fresh_process.run("import overruns", **options, NUMBA_BOUNDSCHECK=0)[0] == ""
    assert fresh_process.run("import overruns", **options, NUMBA_BOUNDSCHECK=1)[0] == "caught\n" * 2


def test_a_game_in_main_and_same_named_games_keep_their_own_rules(options):
    inline = RULES.replace("prizes.payout(action)", "{}") + STEP.replace("\n    ", "\n")
    for value in (3.0, 4.0, 3.0):
        source = inline.format(value).replace("rules.Pick", "Pick")
        output, errors = fresh_process.run(source, **options)
        assert (output, "Warning" in errors) == (f"{value}\n", False)


def test_a_subclass_runs_its_own_rules():
    class Misere(TicTacToe):
        def to_move(self, state):
            return 1

    assert Position(make_game("tictactoe")).player == 0
    assert Position(Misere()).player == 1
    assert Position(make_game("tictactoe")).player == 0


def test_rules_that_numba_cannot_compile_name_the_way_out():
    class Fancy(TicTacToe):
        def to_move(self, state):
            return len(importlib.util.find_spec("os").name) - 2

    with pytest.raises(UsageError, match="compiled = False"):
        _ = Position(Fancy()).player


def test_a_search_names_a_hint_that_cannot_be_compiled():
    class Fancy(TicTacToe):
        def rollout_action(self, state, scratch):
            return self.random_action(state, scratch) + len(self.name[:0])

    with pytest.raises(UsageError, match=r"rules of Fancy.*compiled = False"):
        MCTS(simulations=2).plan(Position(Fancy()))


def test_other_named_tuples_are_untouched():
    class Pair(NamedTuple):
        step: int
        key: int

    Position(make_game("tictactoe")).after([0])
    assert numba.njit(lambda pair: pair.step + pair.key)(Pair(1, 2)) == 3


@dataclass(frozen=True, eq=False)
class Assorted(TicTacToe):
    flag: bool
    table: np.ndarray
    mixed: tuple

    CONSTANT = 7


def read_settings(game, address):
    other = game_at(game, address)
    return other.flag, other.table[1, 2], other.mixed[0], other.mixed[1][1], other.CONSTANT


def test_settings_of_every_kind_reach_compiled_code():
    first, second = (
        Assorted(flag, np.arange(12.0).reshape(3, 4)[:, ::-1] * scale, (np.int8(-scale), (1, 0.5)))
        for flag, scale in ((False, 1), (True, 2))
    )
    read = specialise(read_settings, first, 0)
    assert read(address_of(first)) == (False, 5.0, -1, 0.5, 7)
    assert read(address_of(second)) == (True, 10.0, -2, 0.5, 7)


def draw_some(game, rng):
    return random_below(rng, 1000), random_unit(rng), mix(rng[0])


def test_the_generator_is_splitmix64_compiled_and_interpreted():
    assert mix(0) % 2**64 == 0xE220A8397B1DCDAF  # the published first output for seed 0
    game, rng = make_game("tictactoe"), new_rng(np.random.default_rng(0))
    twin, compiled = rng.copy(), specialise(draw_some, game, rng)
    assert [compiled(rng) for _ in range(50)] == [draw_some(game, twin) for _ in range(50)]
