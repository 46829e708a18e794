"""`check_game` passes every registered game, and names each kind of fault."""

import dataclasses
import random
from dataclasses import dataclass

import numpy as np
import pytest
from gymnasium import spaces

from planzoo.arena import play_match
from planzoo.envs import (
    CHANCE,
    NOBODY,
    BrokenGameError,
    Game,
    GameEnv,
    Position,
    Traits,
    UsageError,
    check_game,
    game_names,
    make_game,
)
from planzoo.envs.compiling import is_compiled
from planzoo.envs.core.game import Symmetry
from planzoo.envs.core.randomness import random_below
from planzoo.planners import RandomAgent
from planzoo.wrappers import BatchedEnv, SeatEnv

SMALL_SETTINGS = {
    "go": [
        "board_size=5",
        "board_size=4,ko=simple,scoring=territory",
        "board_size=7,handicap=2,max_moves=20",
    ],
    "coin_race": ["", "rounds=2,p_heads=1"],
    "platformer": ["players=2,time_limit=1,action_noise=0.2"],
}
SPECS = [f"{name}:{each}" for name in game_names() for each in SMALL_SETTINGS.get(name, [""])]


@pytest.mark.parametrize("spec", SPECS)
def test_every_registered_game_keeps_the_rules_of_the_interface(spec):
    assert check_game(spec, moves=150).finished_games > 0


STONES, MOVER = range(2)


@dataclass(frozen=True)
class Nim(Game):
    """Take one to three of ten stones; whoever takes the last one wins."""

    def declare(self):
        return Traits(
            players=2,
            actions=3,
            max_moves=10,
            observation_space=spaces.Box(0, 10, (2,), np.int8),
            zero_sum=True,
            min_return=-1,
            max_return=1,
            keys="complete",
        )

    def initial_state(self):
        return np.array([10, 0])

    def to_move(self, state):
        return state[MOVER] if state[STONES] > 0 else NOBODY

    def legal_actions(self, state, actions):
        count = min(3, state[STONES])
        for action in range(count):
            actions[action] = action
        return count

    def step(self, state, action, rewards):
        state[STONES] -= action + 1
        if state[STONES] <= 0:
            rewards[state[MOVER], 0] += 1
            rewards[1 - state[MOVER], 0] -= 1
        state[MOVER] = 1 - state[MOVER]

    def observe(self, state, player, observation):
        observation[0] = max(state[STONES], 0)
        observation[1] = state[MOVER] == player

    def key(self, state):
        return 3 * state[STONES] + state[MOVER]


@dataclass(frozen=True)
class DiceNim(Nim):
    """Chance picks who starts."""

    def declare(self):
        return dataclasses.replace(super().declare(), chance="listed", outcomes=2)

    def initial_state(self):
        return np.array([10, CHANCE])

    def chance_outcomes(self, state, outcomes, probabilities):
        outcomes[:2], probabilities[:2] = (0, 1), (0.25, 0.75)
        return 2

    def step(self, state, action, rewards):
        if state[MOVER] == CHANCE:
            state[MOVER] = action
        else:
            super().step(state, action, rewards)


def variant(base=Nim, traits=None, **members):
    if traits:
        members["declare"] = lambda self: dataclasses.replace(base.declare(self), **traits)
    return type("Broken", (base,), members)


def listing(*legal, count=None):
    def legal_actions(self, state, actions):
        for index, action in enumerate(legal):
            actions[index] = action
        return len(legal) if count is None else count

    return variant(legal_actions=legal_actions)


def after_step(change):
    def step(self, state, action, rewards):
        Nim.step(self, state, action, rewards)
        change(self, state, rewards)

    return step


def with_odds(*odds):
    def chance_outcomes(self, state, outcomes, probabilities):
        outcomes[:2], probabilities[:2] = (0, 1), odds
        return 2

    return variant(DiceNim, chance_outcomes=chance_outcomes)


def overwrite_rewards(self, state, action, rewards):
    rewards[:] = 0
    Nim.step(self, state, action, rewards)


def drop_stones(generator):
    def change(self, state, rewards):
        state[STONES] -= state[STONES] > 1 and generator.random() < 0.5

    return variant(step=after_step(change))


@dataclass(frozen=True)
class Counting(Nim):
    seen: list = dataclasses.field(default_factory=list)
    step = after_step(lambda self, state, rewards: self.seen.append(1))


class Shallow(Nim):
    def initial_state(self):
        return {STONES: 10, MOVER: 0, "taken": []}

    def copy_state(self, state):
        return dict(state)

    def observe(self, state, player, observation):
        observation[0] = min(len(state["taken"]), 10)

    step = after_step(lambda self, state, rewards: state["taken"].append(1))


def shared_start():
    start = np.array([10, 0])
    return variant(initial_state=lambda self: start)


def secret_bonus(self, state, action, rewards):
    """The first move decides who is paid, and the key leaves that out."""
    if state[STONES] == 10:
        state[2] = action
    Nim.step(self, state, action, rewards)
    rewards *= -1 if state[2] == 1 else 1


def relabel(self, state, scratch, rewards):
    state[MOVER] = random_below(scratch.rng, 2)
    return 0


def meddle(self, state, rewards):
    state[MOVER] = 1 - state[MOVER]


def toss_for_it(self, state, scratch, rewards):
    rewards[:, 0] += np.random.default_rng().permutation([1, -1])
    return True


FAULTS = {
    "repeated action": (listing(0, 0), "action 0 more than once"),
    "action too high": (listing(0, 3), "gave action 3, but actions=3"),
    "negative action": (listing(-1), "negative action"),
    "no action": (listing(), "gave no action"),
    "count too high": (listing(0, count=2), "wrote fewer actions"),
    "returns a list": (listing(count=[0, 1]), "return how many it wrote"),
    "overrun": (listing(0, 1, 2, 0), r"legal_actions\(\) raised IndexError.*test_check.py, line"),
    "unknown mover": (variant(to_move=lambda self, state: 2), "not a player from 0 to 1"),
    "over at once": (variant(to_move=lambda self, state: NOBODY), "over before it begins"),
    "undeclared chance": (variant(DiceNim, {"chance": "none"}), "declares chance='none'"),
    "endless chance": (variant(DiceNim, step=lambda *_: None), "CHANCE for ever"),
    "observation": (
        variant(traits={"observation_space": spaces.Box(0, 9, (2,), np.int8)}),
        "values from 1 to 10, outside the observation space",
    ),
    "space": (
        variant(traits={"observation_space": spaces.Text(3)}),
        "observation_space must be a Box",
    ),
    "zero sum": (
        variant(step=after_step(lambda self, state, rewards: np.abs(rewards, out=rewards))),
        "don't add up to 0",
    ),
    "not a number": (
        variant(step=after_step(lambda self, state, rewards: rewards.fill(np.nan))),
        "aren't finite",
    ),
    "bounds": (variant(traits={"max_return": 0.5}), "gained 1 of outcome.*max_return=0.5"),
    "max_moves": (variant(traits={"max_moves": 3}), "goes on after max_moves=3"),
    "overwritten rewards": (variant(step=overwrite_rewards), "overwrites `rewards`"),
    "key without the mover": (
        variant(key=lambda self, state: state[STONES]),
        "differ in whose turn it is",
    ),
    "key without a hidden part": (
        variant(initial_state=lambda self: np.array([10, 0, 0]), step=secret_bonus),
        "differ in the rewards",
    ),
    "huge key": (variant(key=lambda self, state: 2**63), "doesn't fit a signed 64-bit"),
    "false symmetry": (
        variant(symmetries=lambda self: [Symmetry(np.arange(2), np.array([2, 1, 0]))]),
        r"symmetries\(\)\[0\] is no symmetry",
    ),
    "symmetry of another size": (
        variant(symmetries=lambda self: [Symmetry(np.arange(3), np.arange(3))]),
        "must reorder all 2 cells",
    ),
    "odds too low": (with_odds(0.5, 0.4), "must add up to 1"),
    "negative odds": (with_odds(1.5, -0.5), "none may be negative"),
    "resolve_chance off the list": (
        variant(DiceNim, resolve_chance=lambda *_: 5),
        r"returned 5, which is not one of \[0, 1\]",
    ),
    "resolve_chance unlike step": (variant(DiceNim, resolve_chance=relabel), "disagree"),
    "one label for two outcomes": (
        variant(DiceNim, {"chance": "sampled"}, resolve_chance=relabel),
        "label 0 to outcomes that differ",
    ),
    "global generator": (drop_stones(random), "playing changed Python's `random`"),
    "own generator": (drop_stones(np.random.default_rng(0)), "random numbers of their own"),
    "state in the game": (Counting, "changed the game's attribute `seen`"),
    "one start for all games": (shared_start(), "make a new state in each"),
    "shallow copy": (Shallow, r"copy_state\(\) is too shallow"),
    "illegal random_action": (
        variant(random_action=lambda self, state, scratch: random_below(scratch.rng, 3)),
        r"random_action\(\) returned \d, which legal_actions\(\) doesn't list",
    ),
    "biased random_action": (variant(random_action=lambda *_: 0), "not uniform"),
    "illegal rollout_action": (variant(rollout_action=lambda *_: 2), r"rollout_action\(\) ret"),
    "mask unlike the list": (
        variant(mark_legal=lambda self, state, actions, mask: mask.fill(1)),
        r"mark_legal\(\) disagrees with legal_actions\(\)",
    ),
    "play_out with its own generator": (
        variant(play_out=toss_for_it),
        r"play_out\(\) must draw from scratch.rng",
    ),
    "observe returns": (variant(observe=lambda *_: 1), "must fill in the array"),
    "negative rating": (
        variant(rate_actions=lambda self, state, actions, ratings: ratings.fill(-1)),
        "finite ratings of 0 or more",
    ),
    "evaluate changes the state": (variant(evaluate=meddle), r"only step\(\) may"),
    "mover not playing": (variant(is_playing=lambda *_: False), "though it is their turn"),
    "simultaneous with a mask": (variant(traits={"simultaneous": True}), "always be legal"),
    "bad traits": (variant(traits={"players": 0}), r"in declare\(\), players must be"),
    "method missing": (type("Broken", (Game,), {}), "has yet to define declare, initial_state"),
    "index in a compiled game": (
        variant(compiled=True, key=lambda self, state: state[2]),
        "would corrupt memory",
    ),
    "compiled state not an array": (
        variant(compiled=True, initial_state=lambda self: [10, 0]),
        "must be a 1-D NumPy array",
    ),
}


@pytest.mark.parametrize("game", [Nim, DiceNim])
def test_a_sound_game_passes(game):
    summary = check_game(game, games=5)
    assert (summary.games, summary.finished_games, summary.compiled) == (5, 5, False)
    assert "No fault found" in str(summary)


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_is_named(fault):
    game, message = FAULTS[fault]
    with pytest.raises(BrokenGameError, match=message):
        check_game(game)


# Harmless to a match, or too slow to look for every time.
LEFT_TO_CHECK_GAME = (
    "observation",
    "state in the game",
    "biased random_action",
    "play_out with its own generator",
    "method missing",
)


@pytest.mark.parametrize("fault", sorted(FAULTS.keys() - LEFT_TO_CHECK_GAME))
def test_each_fault_is_named_before_the_game_is_used(fault):
    with pytest.raises(BrokenGameError):
        make_game(FAULTS[fault][0]())


@pytest.mark.parametrize(
    "use",
    [
        GameEnv,
        SeatEnv,
        lambda game: BatchedEnv(game, 2),
        lambda game: RandomAgent().plan(Position(game)),
        lambda game: play_match(game, ["random", "random"], games=1),
    ],
)
def test_every_way_to_use_a_game_checks_it_first(use):
    with pytest.raises(BrokenGameError, match="would corrupt memory"):
        use(FAULTS["index in a compiled game"][0]())


def test_a_game_is_checked_once_and_a_trusted_one_never():
    calls = []
    counted = variant(has_won=lambda *_: calls.append(1) is not None)
    make_game(counted())
    first = len(calls)
    make_game(counted())
    assert len(calls) == first > 0
    assert make_game(variant(trusted=True, traits={"max_moves": 2})()).traits.max_moves == 2


@pytest.mark.parametrize(
    "game",
    [
        variant(step=lambda *_: None),
        variant(compiled=True, key=lambda self, state: (int(state[STONES]) + 1) * 2**70),
        variant(
            compiled=True,
            initial_state=lambda self: np.array([10, 0], np.int8),
            key=lambda self, state: (state[STONES] << 8) + state[MOVER],
        ),
    ],
    ids=["cycles", "wraps when compiled", "small integers"],
)
def test_the_quick_check_passes_what_envs_and_compiled_code_cope_with(game):
    with pytest.raises(BrokenGameError):
        check_game(game)
    assert isinstance(make_game(game()), game)


def test_the_reported_moves_lead_to_the_fault():
    game = variant(rollout_action=lambda *_: 2)()
    with pytest.raises(BrokenGameError) as caught:
        check_game(game)
    assert 2 not in Position(game).after(caught.value.moves).legal_actions
    assert str(list(caught.value.moves)) in str(caught.value)


class Overflowing(Nim):
    compiled = True

    def observe(self, state, player, observation):
        observation[0] = (int(state[STONES]) << 62) // 2**62 > 5


class Uncompilable(Nim):
    compiled = True

    def to_move(self, state):
        return dict.fromkeys([0], NOBODY).get(int(state[STONES]), state[MOVER])


@pytest.mark.skipif(not is_compiled(Overflowing()), reason="Numba is switched off")
@pytest.mark.parametrize(
    ("game", "message"),
    [(Overflowing, "compiled rules differ.*observations"), (Uncompilable, "Numba can't compile")],
)
def test_faults_that_only_compiling_shows(game, message):
    with pytest.raises(BrokenGameError, match=message):
        check_game(game)


def test_something_that_is_no_game_is_refused():
    with pytest.raises(UsageError, match="takes a Game, its class or its spec"):
        check_game(3)
