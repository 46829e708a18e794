"""Planners on Gymnasium envs that we didn't write, and on envs built to trip a copier."""

import copy
import importlib.util
import pickle
import random
import threading
import time
from typing import ClassVar

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils import EzPickle

from planzoo.envs import Episode, Position, UsageError, check_game, make_game, position_of
from planzoo.envs.bridges import outside_position
from planzoo.envs.bridges.known_envs import register_family
from planzoo.envs.bridges.simulators import Replayer
from planzoo.planners import MCTS, make_agent

pytestmark = pytest.mark.filterwarnings("ignore:.*precision lowered")


def started(env, seed=0):
    env = gymnasium.make(env) if isinstance(env, str) else env
    env.reset(seed=seed)
    return env


def copied_lake():
    """A wrapper that we know nothing of rules out the table, so this one is copied."""
    return gymnasium.Wrapper(gymnasium.make("FrozenLake-v1"))


def outline(plan):
    return plan.action, plan.visits.tolist(), np.nan_to_num(plan.action_values).tolist()


class Corridor(gymnasium.Env):
    """Walk right four times for a reward of 1; walking left ends the episode."""

    def __init__(self):
        self.action_space, self.observation_space = spaces.Discrete(2), spaces.Discrete(99)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return 0, {}

    def step(self, action):
        self.place += self.stride() * action
        return int(self.place), float(self.place >= 4), self.place >= 4 or action == 0, False, {}

    def stride(self):
        return 1


@pytest.mark.parametrize(
    "spec",
    [
        "gym:CartPole-v1",
        "gym:Acrobot-v1:max_episode_steps=20",
        "gym:Blackjack-v1",
        "gym:FrozenLake-v1",
        "gym:Taxi-v4:is_rainy=true,max_moves=30",
        "gym:CliffWalking-v1:max_moves=40",
        "gym:deep-sea-treasure-v0",
        "gym:resource-gathering-v0",
    ],
)
def test_bridged_envs_keep_the_rules_of_the_interface(spec):
    assert check_game(spec, moves=100).finished_games > 0


@pytest.mark.parametrize("env_id", ["CartPole-v1", "MountainCar-v0", "Taxi-v4", "CliffWalking-v1"])
def test_a_position_foretells_a_deterministic_env(env_id):
    env, moves = started(env_id, seed=3), np.random.default_rng(0)
    assert np.array_equal(
        Position(make_game(f"gym:{env_id}:seed=3")).observation, position_of(env).observation
    )
    for _ in range(30):
        action = int(moves.integers(env.action_space.n))
        position, rewards = position_of(env).step(action)
        observation, reward, terminated, truncated, _ = env.step(action)
        assert np.array_equal(position.observe(0), observation)
        assert (rewards.item(), position.is_over) == (reward, terminated or truncated)
        if position.is_over:
            break


@pytest.mark.parametrize("make", [lambda: gymnasium.make("FrozenLake-v1"), copied_lake])
def test_the_plan_is_the_same_whatever_the_envs_seed(make):
    env, plans = make(), []
    for seed in range(100):
        env.reset(seed=seed)
        env.unwrapped.s = 14  # next to the goal, where knowing the next slip would pay most
        plans.append(outline(MCTS(simulations=20, seed=0).plan(env)))
    assert all(plan == plans[0] for plan in plans)


def test_the_dealers_hidden_card_stays_hidden():
    env, plans = started("Blackjack-v1"), []
    for hidden_card in range(1, 11):
        env.unwrapped.player, env.unwrapped.dealer = [10, 7], [10, hidden_card]
        plans.append(outline(MCTS(simulations=50, seed=0).plan(env)))
    assert all(plan == plans[0] for plan in plans)


@pytest.mark.parametrize("env_id", ["FrozenLake-v1", "Blackjack-v1", "Acrobot-v1"])
def test_planning_leaves_the_env_and_its_generator_alone(env_id):
    env = started(wrappers.RecordEpisodeStatistics(gymnasium.Wrapper(gymnasium.make(env_id))))
    before = pickle.dumps(env)
    MCTS(simulations=30, depth=5, seed=0).plan(env)
    assert pickle.dumps(env) == before


@pytest.mark.parametrize("make", [lambda: gymnasium.make("FrozenLake-v1"), copied_lake])
def test_slips_have_their_true_odds(make):
    env = started(make())
    env.unwrapped.s = 14
    plan = MCTS(simulations=2000, depth=1, exploration=100, guided=False, seed=0).plan(env)
    assert plan.action_values == pytest.approx([0, 1 / 3, 1 / 3, 1 / 3], abs=0.07)


def test_the_time_limit_is_seen():
    env = started(wrappers.TimeLimit(Corridor(), 4))
    assert make_agent("minimax:depth=9").plan(env).value == 1
    env = started(wrappers.TimeLimit(Corridor(), 3))
    assert make_agent("minimax:depth=9").plan(env).value == 0
    for _ in range(3):
        env.step(1)
    with pytest.raises(UsageError, match="the game is over"):
        MCTS().plan(env)


def test_a_wrapper_that_closes_over_the_env_follows_the_copy():
    inner = Corridor()
    env = started(wrappers.TransformReward(inner, lambda reward: reward + 10 * inner.place))
    assert position_of(env).after([1]).step(1)[1].item() == 20
    assert inner.place == 0


class Forgetful(Corridor, EzPickle):
    def __init__(self):
        EzPickle.__init__(self)
        super().__init__()
        self.lock = threading.Lock()
        self.cells = np.zeros(4, int)
        self.last_cell = self.cells[3:]

    def stride(self):
        self.cells += 1
        return int(self.last_cell[0] > 0)


def test_an_env_that_deepcopy_resets_is_copied_mid_game_with_its_views():
    env = started(Forgetful())
    env.step(1)
    assert not hasattr(copy.deepcopy(env), "place")
    env.cells[:] = 0
    assert position_of(env).after([1, 1]).observation == 3


MODULE_GENERATOR = np.random.default_rng(0)


class PythonGlobal(Corridor):
    def reset(self, *, seed=None, options=None):
        np.random.seed(seed)  # noqa: NPY002
        return super().reset(seed=seed)

    def stride(self):
        return random.randint(1, 2)


class NumpyGlobal(Corridor):
    def stride(self):
        return np.random.randint(1, 3)  # noqa: NPY002


class ModuleGlobal(Corridor):
    def stride(self):
        return int(MODULE_GENERATOR.integers(1, 3))


class OwnGenerator(Corridor):
    def __init__(self):
        super().__init__()
        self.die = random.Random()

    def stride(self):
        return self.die.choice([1, 2])


class FromItsSpace(Corridor):
    def stride(self):
        return 1 + int(self.action_space.sample())


@pytest.mark.parametrize(
    "kind", [PythonGlobal, NumpyGlobal, ModuleGlobal, OwnGenerator, FromItsSpace]
)
def test_every_source_of_randomness_is_reseeded_and_left_alone(kind):
    def generators():
        legacy = np.random.get_state()  # noqa: NPY002
        return pickle.dumps((random.getstate(), legacy, MODULE_GENERATOR, env))

    plans = []
    for _ in range(3):
        env = started(kind())
        env.stride()
        env.place = 2
        before = generators()
        plans.append(outline(MCTS(simulations=300, depth=1, seed=0).plan(env)))
        assert generators() == before
    assert plans[0] == plans[1] == plans[2]
    assert plans[0][2][1] == pytest.approx(0.5, abs=0.1)


class RarelyRandom(Corridor):
    """The last stride is a gamble, on a path that trials don't find."""

    def step(self, action):
        self.place += 1
        if action == 1 and self.place < 15:
            return self.place, 0.0, False, False, {}
        return self.place, self.gamble() if action == 1 else 0.0, True, False, {}

    def gamble(self):
        return float(self.np_random.random() < 0.5)


class RarelyGlobal(RarelyRandom):
    def gamble(self):
        return float(random.random() < 0.5)


@pytest.mark.parametrize("kind", [RarelyRandom, RarelyGlobal])
def test_a_draw_that_no_trial_reaches_is_noticed_in_the_search(kind):
    env = started(kind())
    assert position_of(env).game.traits.chance == "none"
    env.place = 14
    plan = MCTS(simulations=600, seed=0).plan(env)
    assert plan.action_values[1] == pytest.approx(0.5, abs=0.1)
    assert position_of(env).game.traits.chance == "sampled"


def test_a_game_of_a_spec_goes_on_past_such_a_draw(monkeypatch):
    monkeypatch.setitem(gymnasium.registry, "Rare-v0", EnvSpec("Rare-v0", RarelyRandom))
    game, source = make_game("gym:Rare-v0"), np.random.default_rng(0)
    late = Position(game).after([1] * 14)
    assert MCTS(simulations=600, seed=0).plan(late).value == pytest.approx(0.5, abs=0.1)
    assert late.step(1)[0].is_over
    episodes = [Episode.begin(game, source) for _ in range(20)]
    assert {sum(each.play(1).item() for _ in range(15)) for each in episodes} == {0, 1}


def test_an_agents_own_draws_do_not_make_an_env_random():
    env = started(Corridor())
    agent = make_agent("minimax:depth=2", evaluator=lambda position: random.random() / 9)
    assert agent.act(env) in (0, 1)
    assert position_of(env).game.traits.chance == "none"


def test_code_that_only_mentions_a_draw_has_no_chance():
    assert position_of(started("Acrobot-v1")).game.traits.chance == "none"


def test_a_wrapper_that_reads_the_original_env_as_a_global_is_refused():
    namespace = {"inner": Corridor(), "__name__": "users_script"}
    reward = eval("lambda reward: inner.place", namespace)
    with pytest.raises(UsageError, match="reads the global `inner`"):
        position_of(started(wrappers.TransformReward(namespace["inner"], reward)))


class KeepsItInTheClass(Corridor):
    steps: ClassVar[list] = []

    def reset(self, **keywords):
        self.steps.clear()
        return super().reset(**keywords)

    def step(self, action):
        self.steps.append(action)
        return len(self.steps), 0.0, len(self.steps) > 9, False, {}


def test_an_env_whose_copies_interfere_is_refused_and_left_as_it_was():
    env = started(KeepsItInTheClass())
    env.step(1)
    with pytest.raises(UsageError, match="outside its own attributes"):
        position_of(env)
    assert env.steps == [1]


class HiddenPrize(Corridor):
    def reset(self, **keywords):
        answer = super().reset(**keywords)
        self.door = self.np_random.integers(2)
        return answer

    def step(self, action):
        return 0, float(action == self.door), True, False, {}


def test_hidden_state_is_refused_unless_planners_may_peek():
    env = started(HiddenPrize())
    with pytest.raises(UsageError, match=r"observation hides.*peek=True"):
        MCTS().plan(env)
    assert MCTS(simulations=10).act(outside_position(env, peek=True)) == env.door


class HiddenBesideNoise(Corridor):
    """No two starts look alike, and one in fifty is cursed."""

    def __init__(self):
        super().__init__()
        self.observation_space = spaces.Box(0, 1, (1,))

    def reset(self, **keywords):
        super().reset(**keywords)
        noise, luck = self.np_random.random(2)
        self.is_cursed = luck < 0.02
        return np.float32([noise]), {}

    def step(self, action):
        self.place += 1
        return np.float32([0]), float(self.place == 90 and self.is_cursed), False, False, {}


class HiddenInMidGame(Corridor):
    def step(self, action):
        self.place += 1
        if self.place == 5:
            self.doors = {"prize": int(self.np_random.integers(2))}
        is_last = self.place == 9
        return self.place, float(is_last and action == self.doors["prize"]), is_last, False, {}


class HiddenByAGlobal(Corridor):
    def reset(self, **keywords):
        self.place, self.door = 0, random.randrange(2)
        return 0, {}


@pytest.mark.parametrize(
    ("make", "attribute"),
    [
        (lambda: gymnasium.make("Taxi-v4", fickle_passenger=True), "fickle_step"),
        (HiddenBesideNoise, "is_cursed"),
        (HiddenInMidGame, "prize"),
        (HiddenByAGlobal, "door"),
    ],
)
def test_a_hidden_draw_is_named(make, attribute):
    with pytest.raises(UsageError, match=f"settles `.*{attribute}.*peek=True"):
        MCTS().plan(started(make()))


def test_a_hidden_draw_stops_searches_but_not_agents_that_only_observe():
    episode = Episode.begin(
        make_game("gym:Taxi-v4:fickle_passenger=true"), np.random.default_rng(0)
    )
    episode.play(make_agent("random").act(episode.position()))
    with pytest.raises(UsageError, match=r"can't look ahead.*fickle_step"):
        MCTS().plan(episode.position())


def test_an_atari_id_is_known_or_names_its_package():
    if importlib.util.find_spec("ale_py"):
        register_family("ALE/Pong-v5")
        assert "ALE/Pong-v5" in gymnasium.registry
    else:
        with pytest.raises(UsageError, match="pip install ale-py"):
            make_game("gym:ALE/Pong-v5")


def test_minatar_is_searched_without_its_sticky_actions_or_with_leave_to_peek():
    pytest.importorskip("minatar")
    spec, agent = "gym:MinAtar/Freeway-v1", MCTS(simulations=60, depth=8, seed=0)
    with pytest.raises(UsageError, match="last_action"):
        agent.plan(Position(make_game(spec)))
    assert agent.act(Position(make_game(spec, peek=True))) in range(3)
    env = started(gymnasium.make("MinAtar/Breakout-v1", sticky_action_prob=0))
    for _ in range(12):  # the ball comes down after six
        observation, _, is_lost, *_ = env.step(agent.act(env))
        assert not is_lost
        assert np.array_equal(position_of(env).observation, observation)


def test_a_draw_that_is_overwritten_unused_and_a_clock_hide_nothing():
    class Untidy(Corridor):
        def reset(self, *, seed=None, options=None):
            self.last_seed, self.begun = seed, time.perf_counter_ns()
            return super().reset(seed=seed)

        def stride(self):
            self.last_draw = self.np_random.random()
            return 1 + int(self.last_draw < 0.5)

    assert position_of(started(Untidy())).game.traits.chance == "sampled"


@pytest.mark.parametrize(
    ("spec", "actions", "truncated"),
    [
        ("gym:MountainCar-v0:max_episode_steps=3", [0] * 3, True),
        ("gym:MountainCar-v0:max_moves=3", [0] * 3, True),
        ("gym:CartPole-v1:seed=0", [0] * 11, False),
        ("gym:CartPole-v1:seed=0,max_episode_steps=11", [0] * 11, False),
        ("gym:FrozenLake-v1:is_slippery=false,max_episode_steps=2", [0, 0], True),
        ("gym:FrozenLake-v1:is_slippery=false,max_episode_steps=2", [1, 2], False),
        ("pettingzoo:connect_four:max_moves=3", [0, 1, 2], True),
        ("pettingzoo:tictactoe:max_moves=5", [0, 3, 1, 4, 2], False),
    ],
)
def test_a_time_limit_is_told_apart_from_an_end_by_the_rules(spec, actions, truncated):
    episode = Episode.begin(make_game(spec), np.random.default_rng(0))
    for action in actions:
        assert not episode.is_truncated(0)
        episode.play(action)
    assert (episode.is_over, episode.is_truncated(0)) == (True, truncated)


@pytest.mark.parametrize("start", [-1, -3, -5])
def test_actions_below_zero_keep_their_numbers(start):
    class Walk(Corridor):
        def step(self, action):
            assert action in self.action_space
            return 0, float(action == start), True, False, {}

    env = started(Walk())
    env.action_space = spaces.Discrete(3, start=start)
    plan = MCTS(simulations=50, seed=0).plan(env)
    assert (plan.action, plan.action_values[plan.action]) == (start, 1)
    assert position_of(env).step(plan.action)[1].item() == 1
    assert len(position_of(env).legal_actions) == 3


class Uncopyable(Corridor):
    def __init__(self, slippery=False):
        super().__init__()
        self.slippery, self.handle = slippery, (each for each in ())

    def stride(self):
        return 1 + int(self.slippery and self.np_random.random() < 0.5)


@pytest.fixture
def uncopyable_id():
    gymnasium.register("Uncopyable-v0", Uncopyable)
    yield "Uncopyable-v0"
    del gymnasium.registry["Uncopyable-v0"]


def test_an_env_that_cannot_be_copied_is_replayed_or_refused(uncopyable_id):
    with pytest.raises(UsageError, match=r"can't be copied.*gym:ID"):
        position_of(started(uncopyable_id))
    game = make_game(f"gym:{uncopyable_id}:slippery=true")
    assert isinstance(game.simulator, Replayer)
    check_game(game, games=10)
    # Two strides of 1 or 2 reach the end once in four.
    plan = MCTS(simulations=400, depth=2, exploration=0.5, seed=0).plan(Position(game))
    assert plan.value == pytest.approx(0.25, abs=0.08)


class Masked(Corridor):
    def action_masks(self):
        return np.array([False, True])


def test_masks_and_the_first_action_of_the_space_are_obeyed():
    assert position_of(started(Masked())).legal_actions == [1]
    env = started(Corridor())
    env.action_space = spaces.Discrete(2, start=1)
    assert position_of(env).legal_actions == [1, 2]


def test_an_env_may_have_a_position_method_of_its_own():
    class Mapped(Corridor):
        def position(self, scale):
            return self.place * scale

    assert position_of(started(Mapped())).legal_actions == [0, 1]


def test_a_copy_of_a_watched_env_opens_no_window():
    class Watched(Corridor):
        render_mode = None

        def stride(self):
            assert self.render_mode is None
            return 1

    env = started(Watched())
    env.render_mode = "human"
    assert MCTS(simulations=100, seed=0).act(env) == 1


def test_reward_vectors_are_objectives():
    mo_gymnasium = pytest.importorskip("mo_gymnasium")
    env = started(mo_gymnasium.make("deep-sea-treasure-v0"))
    for weights in ([0.1, 1], {"objective_0": 0.1, "objective_1": 1}):
        plan = make_agent("minimax:depth=3", weights=weights).plan(env)
        assert plan.objectives == pytest.approx({"objective_0": 0.7, "objective_1": -1})
    scalar = started(mo_gymnasium.wrappers.LinearReward(env, np.array([1.0, 0])))
    assert make_agent("minimax:depth=3").plan(scalar).objectives == pytest.approx({"reward": 8.2})


@pytest.mark.parametrize("env_id", ["deep-sea-treasure-concave-v0", "fruit-tree-v0"])
def test_every_point_of_a_known_front_is_reached_through_the_bridge(env_id):
    game = make_game(f"gym:{env_id}")
    front = np.array(gymnasium.make(env_id).unwrapped.pareto_front(gamma=1))
    assert (game.traits.chance, game.objective_count) == ("none", front.shape[1])
    waiting, seen, returns = [(Position(game), 0)], set(), []
    for position, gained in waiting:  # breadth first, so each place by its shortest way
        for action in position.legal_actions:
            following, rewards = position.step(action)
            if (place := following.observe(0).tobytes()) not in seen:
                seen.add(place)
                ended = following.is_over
                (returns if ended else waiting).append((following, gained + rewards[0]))
    found = sorted(gained.tolist() for _, gained in returns)
    assert np.array(found) == pytest.approx(np.array(sorted(front.tolist())), abs=1e-4)


def test_expectiminimax_solves_a_table_as_value_iteration_does():
    env = started(gymnasium.make("FrozenLake-v1", max_episode_steps=12))
    table, values = env.unwrapped.P, np.zeros(16)
    for _ in range(12):
        values = [
            max(sum(p * (r + (not end) * values[to]) for p, to, r, end in row) for row in rows)
            for rows in (table[cell].values() for cell in range(16))
        ]
    assert make_agent("expectiminimax:depth=12").plan(env).value == pytest.approx(values[0])


def test_the_lakes_goal_is_a_win_and_a_hole_is_not():
    start = Position(make_game("gym:FrozenLake-v1:is_slippery=false"))
    goal, hole = start.after([1, 1, 2, 1, 2, 2]), start.after([1, 2])
    assert (goal.is_over, hole.is_over) == (True, True)
    assert [each.has_won(0) for each in (start, goal, hole)] == [False, True, False]


def test_each_episode_of_a_spec_has_its_own_start():
    game, source = make_game("gym:CartPole-v1"), np.random.default_rng(0)
    first, second = (Episode.begin(game, source) for _ in range(2))
    assert not np.array_equal(first.observe(0), second.observe(0))
    again = make_game(first.game.name, **first.game.settings)
    assert np.array_equal(Position(again).observation, first.observe(0))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: started("Pendulum-v1"), "picks from a Discrete space"),
        (lambda: gymnasium.make("CartPole-v1"), r"call reset\(\) first"),
        (lambda: gymnasium.make("FrozenLake-v1").unwrapped, r"call reset\(\) first"),
        (lambda: gymnasium.make_vec("CartPole-v1", 2), "one env, not a batch"),
        (lambda: "CartPole-v1", "expected a Gymnasium or PettingZoo env"),
    ],
)
def test_what_cannot_be_planned_on_is_refused_with_the_reason(make, message):
    with pytest.raises(UsageError, match=message):
        position_of(make())


def test_an_unknown_present_observation_is_an_error_and_not_a_guess():
    env = started(wrappers.FrameStackObservation(gymnasium.make("CartPole-v1"), 2))
    position = position_of(env)
    with pytest.raises(UsageError, match="can't tell its present observation"):
        position.observe(0)
    assert np.array_equal(position.after([0]).observation, env.step(0)[0])
