"""A user's variant of a built-in game is a game of its own."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env

from planzoo.envs import Position, Traits, UsageError, check_game, make_game, register_game
from planzoo.envs.tictactoe import TicTacToe
from planzoo.planners import AlphaBeta, AlphaZero, UnsuitableGameError, make_agent, solve
from planzoo.training import train
from planzoo.wrappers import SeatEnv

EXAMPLES = Path(__file__).parents[2] / "examples"


@dataclass(frozen=True)
class Misere(TicTacToe):
    """Three in a row loses, and costs each seat its own stake."""

    stakes: tuple[int, int] = (1, 1)

    def declare(self):
        most = max(self.stakes)
        return replace(super().declare(), min_return=-most, max_return=most)

    def step(self, state, action, rewards):
        mover, before = state[2], rewards[0, 0]
        TicTacToe.step(self, state, action, rewards)
        gain = (before - rewards[0, 0]) * self.stakes[mover]
        rewards[1, 0] += rewards[0, 0] - before - gain
        rewards[0, 0] = before + gain


def test_compiled_rules_can_call_their_parents():
    assert check_game(Misere, games=5).compiled
    _, rewards = Position(Misere()).after([0, 3, 1, 4]).step(2)
    assert rewards.ravel().tolist() == [-1, 1]


def test_it_takes_neither_the_table_nor_the_weights_of_its_parent():
    assert Misere().name == "Misere"
    with pytest.raises(UsageError, match="tictactoe"):
        AlphaBeta(table=solve("tictactoe")).plan(Position(Misere()))
    with pytest.raises(UnsuitableGameError, match="no shipped weights"):
        AlphaZero().check(Misere())


def test_a_list_in_a_spec_fills_a_tuple_and_the_class_can_be_registered_again():
    register_game("misere", Misere)
    register_game("misere", Misere)
    assert make_game("misere:stakes=[2,3]") == Misere(stakes=(2, 3))
    assert make_game(f"python:{__name__}:Misere:stakes=[2,3]").stakes == (2, 3)
    with pytest.raises(UsageError, match="already registered"):
        register_game("misere", TicTacToe)
    with pytest.raises(UsageError, match="not an instance"):
        register_game("other", Misere())


class CallsSuper(TicTacToe):
    def step(self, state, action, rewards):
        super().step(state, action, rewards)


class ReadsTraits(TicTacToe):
    def step(self, state, action, rewards):
        rewards[0, 0] += self.traits.actions


@pytest.mark.parametrize(
    ("variant", "cause"), [(CallsSuper, r"no super\(\)"), (ReadsTraits, "not 'traits'")]
)
def test_what_cannot_compile_is_one_line_with_the_place(variant, cause):
    line = variant.step.__code__.co_firstlineno + 1
    with pytest.raises(UsageError, match=rf"test_variants\.py, line {line}: .*{cause}") as caught:
        Position(variant()).after([0])
    assert "\n" not in str(caught.value)


class Numbered(TicTacToe):
    def declare(self):
        return Traits(players=2, actions=9, max_moves=9, observation_space=spaces.Discrete(512))

    def observe(self, state, player, observation):
        observation[()] = state[player]


@pytest.mark.filterwarnings("error:.*np.int64")
def test_a_discrete_observation_is_a_number_that_can_index_a_dict():
    env = SeatEnv(Numbered(), seat=0)
    check_env(env, skip_render_check=True)
    env.reset(seed=0)
    assert {16: "the centre"}[env.step(4)[0]] == "the centre"


def test_a_checkpoint_follows_its_game_to_another_folder(tmp_path):
    first, second = (tmp_path / name for name in ("first", "second"))
    first.mkdir()
    shutil.copy(EXAMPLES / "connect_four.py", first)
    tiny = {"games": 2, "moves": 2, "steps": 1, "batch": 4, "simulations": 2, "trials": 0}
    train(
        "muzero", f"python:{first}/connect_four.py:ConnectFour", tmp_path / "run", until=1, **tiny
    )
    assert str(first) not in (tmp_path / "run" / "checkpoint.json").read_text()
    first.rename(second)
    moved = f"python:{second}/connect_four.py:ConnectFour"
    checkpoint = train("muzero", moved, tmp_path / "run", until=2, **tiny)
    assert checkpoint.run["iteration"] == 2
    assert "python:connect_four.py:ConnectFour" in checkpoint.run["command"]
    agent = make_agent("muzero", checkpoint=checkpoint.folder, simulations=0)
    assert agent.act(Position(make_game(moved))) in range(7)
