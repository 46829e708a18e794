"""AlphaZero and MuZero as agents, with the weights that ship."""

import dataclasses
import io
import pickle
import shlex
import signal
import threading

import fresh_process
import gymnasium
import numpy as np
import pytest
from stable_baselines3.common.vec_env import DummyVecEnv
from tictactoe_oracle import open_positions

from planzoo.arena.gtp import GTPEngine
from planzoo.envs import CHANCE, Episode, Position, UsageError, make_game
from planzoo.envs.tictactoe import TicTacToe
from planzoo.planners import MuZero, UnsuitableGameError, make_agent
from planzoo.planners.networks import shipped_checkpoints
from planzoo.planners.networks.checkpoints import SHIPPED
from planzoo.training import train

LEARNERS = ["alphazero", "muzero"]


def play(game, agents, seed):
    episode, total = Episode.begin(game, np.random.default_rng(seed)), 0
    while not episode.is_over:
        total += episode.play(agents[episode.player].act(episode.position()))
    return episode, total


def test_the_shipped_weights_are_small_and_name_their_command():
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*")) < 10e6
    found = {(each.algorithm, each.game): each for each in shipped_checkpoints()}
    assert set(found) >= {
        *((name, game) for name in LEARNERS for game in ("tictactoe", "coin_race")),
        *(("muzero", game) for game in ("platformer", "go")),
        *((name, "go") for name in ("alphago", "alphazero")),
    }
    for (algorithm, _), checkpoint in found.items():
        program, verb, learner, *_ = shlex.split(checkpoint.run["command"])
        assert (program, verb, learner.partition(":")[0]) == ("planzoo", "train", algorithm)


@pytest.mark.parametrize("spec", ["alphazero:simulations=32", "muzero:simulations=50"])
@pytest.mark.parametrize("seat", [0, 1])
def test_no_line_of_tictactoe_beats_it(spec, seat):
    agent, seen, waiting = make_agent(spec), set(), [Position(make_game("tictactoe"))]
    while waiting:
        position = waiting.pop()
        for action in [agent.act(position)] if position.player == seat else position.legal_actions:
            following, rewards = position.step(action)
            assert rewards[seat, 0] >= 0, following.history
            if not following.is_over and following.key not in seen:
                seen.add(following.key)
                waiting.append(following)
    assert len(seen) > 50


def test_the_shipped_muzero_finishes_a_hard_level_and_follows_its_weights(caplog):
    usual, coins = {"distance": 0.01, "status": 3, "hurts": -1}, []
    for added in (0, 1):
        agent, total = make_agent("muzero:simulations=8", weights=usual | {"coins": added}), 0
        for seed in range(3):
            game = make_game("platformer:difficulty=5,frame_skip=4,time_limit=50", level_seed=seed)
            end = play(game, [agent], 0)[0].position()
            assert added or end.has_won(0)
            total += game.score(end.state, 0)["coins"]
        coins.append(total)
    assert coins[1] > 1.2 * coins[0]
    assert "may play worse" not in caplog.text


def test_alphazeros_network_alone_knows_tictactoe():
    agent, start = make_agent("alphazero:simulations=0"), Position(make_game("tictactoe"))
    right = [
        values[agent.act(start.after(moves))] == max(values.values())
        for moves, values in open_positions().items()
    ]
    assert np.mean(right) >= 0.99


@pytest.mark.parametrize("name", LEARNERS)
def test_it_knows_the_coin_races_odds(name):
    agent = make_agent(name)
    plan = agent.plan(Position(make_game("coin_race")))
    assert plan.action % 2 == 0  # heads, the likelier side
    (best, *_) = agent.search_tree(2, 4).children
    assert (best.action, best.mover) == (plan.action, CHANCE)
    # MuZero has found out by itself that there is a coin, and its bias.
    odds = [each.probability for each in best.children if each.value > best.value]
    assert sum(odds) == pytest.approx(0.6, abs=0.06)
    assert agent.lines(3)[0][0] == plan.action


def test_muzero_beats_uct_at_go():
    game, agents = make_game("go:board_size=5,komi=12.5"), [MuZero(), make_agent("uct", seed=0)]
    wins = [play(game, agents[:: 1 - 2 * seat], 0)[1][seat, 0] > 0 for seat in (0, 1) * 4]
    assert sum(wins) >= 5


@pytest.mark.parametrize("frame_skip", [1, 4])
def test_muzero_finishes_levels_at_any_frame_skip(frame_skip):
    game = make_game("platformer", difficulty=1, frame_skip=frame_skip, time_limit=50)
    episodes = [play(game, [MuZero(simulations=8)], seed)[0] for seed in range(8)]
    assert sum(episode.position().has_won(0) for episode in episodes) >= 5


@dataclasses.dataclass(frozen=True)
class Photograph(TicTacToe):
    """It shows a position, and can't be played or copied."""

    name = TicTacToe.name
    compiled = False
    trusted = True

    def step(self, state, action, rewards):
        raise AssertionError("the rules were used")


def test_muzero_never_uses_the_rules_or_a_copy():
    real = Position(make_game("tictactoe")).after([0, 3, 1, 4])
    still = Position(Photograph(), real.state)
    object.__setattr__(still.game, "copy_state", None)
    plan = MuZero().plan(still)
    assert plan.action == 2
    assert plan.value > 0.9
    np.testing.assert_array_equal(plan.visits, MuZero().plan(real).visits)

    agent = MuZero(checkpoint=SHIPPED / "muzero-tictactoe")
    space = real.game.traits.observation_space
    blind = agent.plan_from(real.observation, space, real.action_mask)
    np.testing.assert_array_equal(blind.visits, plan.visits)
    with pytest.raises(AssertionError, match="the rules were used"):
        make_agent("alphazero").plan(Position(Photograph(), real.state))


def test_frames_are_stacked_alike_however_muzero_is_shown_them(tmp_path, monkeypatch):
    brief = {"games": 4, "moves": 9, "steps": 60, "batch": 8, "width": 8, "trials": 0}
    train("muzero:frames=3", "CartPole-v1", tmp_path, until=1, **brief)
    by_env, by_sight, by_spec = (MuZero(checkpoint=tmp_path, simulations=4) for _ in range(3))
    env, position = gymnasium.make("CartPole-v1"), Position(make_game("gym:CartPole-v1:seed=3"))
    observation, _ = env.reset(seed=3)
    for _ in range(4):
        plan = by_sight.plan_from(observation, env.observation_space)
        assert by_env.plan(env).value == plan.value
        assert by_spec.plan(position).value == by_spec.plan(position).value == plan.value
        observation, position = env.step(plan.action)[0], position.after([plan.action])
    envs = DummyVecEnv([lambda: gymnasium.make("CartPole-v1")] * 2)
    bound, shown = by_env.bind(envs), []
    monkeypatch.setattr(MuZero, "_plan_on", lambda _, seen, *rest: shown.append(seen[0]) or plan)
    for _ in range(2):
        firsts = envs.reset()
        bound.predict(firsts, episode_start=[True, True])
        np.testing.assert_array_equal(shown[-2:], np.tile(firsts, 3))
    monkeypatch.undo()
    with_history = by_sight.plan_from(observation, env.observation_space).value
    by_sight.reset()
    assert by_sight.plan_from(observation, env.observation_space).value != with_history
    with pytest.raises(UsageError, match=r"of shape \[\(2,\)\] is none of"):
        by_sight.plan_from([0, 1], env.observation_space)


@pytest.mark.parametrize("name", LEARNERS)
def test_a_plan_depends_on_nothing_before_it(name):
    game, used = make_game("coin_race"), make_agent(name)
    play(game, [used, used], 0)
    plans = [each.plan(Position(game)) for each in (used, pickle.loads(pickle.dumps(used)))]
    fresh = make_agent(name).plan(Position(game))
    assert {each.action_values.tobytes() for each in plans} == {fresh.action_values.tobytes()}


@pytest.mark.parametrize("name", LEARNERS)
def test_budgets(name):
    start, stop = Position(make_game("tictactoe")), threading.Event()
    (visits,) = {tuple(make_agent(name, simulations=300).plan(start).visits) for _ in range(4)}
    assert sum(visits) == 300
    assert make_agent(name, seconds=0.05).plan(start).simulations > 0
    stop.set()
    assert make_agent(name, simulations=10**6, lanes=1).plan(start, stop=stop).simulations == 1
    hot = make_agent(name, simulations=0, temperature=1, seed=0)
    assert len({hot.act(start) for _ in range(30)}) > 1


@pytest.mark.parametrize(
    ("spec", "game", "reason"),
    [
        ("muzero", "go:board_size=7", "run `planzoo train muzero go:board_size=7 --out DIR`"),
        ("alphazero", "platformer", "run `planzoo train alphazero platformer --out DIR`"),
        ("actor_critic", "platformer:players=2", "move at once"),
        ("actor_critic", "openspiel:pig:players=3", "one player, or two"),
    ],
)
def test_it_refuses_with_the_reason(spec, game, reason):
    with pytest.raises(UnsuitableGameError, match=reason):
        make_agent(spec).check(make_game(game))


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("muzero:simulations=-1", "simulations must be"),
        ("muzero:root=gumbel,seconds=1", "give a number"),
        ("muzero:root=gumbel,lanes=4", "lanes needs root=puct"),
        ("alphazero:device=abacus", "can't use the device 'abacus'"),
        ("alphazero:checkpoint=3", "checkpoint is the folder"),
    ],
)
def test_a_bad_setting_is_refused_at_once(spec, message):
    with pytest.raises(UsageError, match=message):
        make_agent(spec)


@pytest.mark.parametrize("name", ["alphago", "alphazero", "muzero"])
def test_ctrl_c_ends_a_huge_search_and_the_agent_still_plays(name):
    agent = make_agent(name, seconds=1e5, lanes=2, seed=0)
    start = Position(make_game("go:board_size=5,komi=12.5" if name == "muzero" else "go"))
    stop = threading.Event()
    stop.set()
    agent.plan(start, stop=stop)
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            agent.plan(start)
    finally:
        signal.signal(signal.SIGINT, earlier)
    following = start.after([0])
    assert agent.plan(following, stop=stop).action in following.legal_actions


def test_as_a_go_engine_it_starts_on_the_board_that_it_knows():
    replies = io.StringIO()
    GTPEngine("muzero").serve(io.StringIO("genmove b\nboardsize 9\n"), replies)
    assert replies.getvalue().startswith("= C3\n\n? unacceptable size")


def test_other_settings_than_in_training_get_a_warning(caplog):
    MuZero().check(make_game("coin_race:p_heads=0.123"))
    assert "muzero was trained on coin_race:p_heads=0.6" in caplog.text


def test_without_torch_it_gives_the_install_command():
    _, errors = fresh_process.run("""
        import sys
        from planzoo.cli import main
        import planzoo.planners, planzoo.training
        assert "torch" not in sys.modules
        sys.modules["torch"] = None
        assert main(["match", "tictactoe", "muzero", "random"]) == 2
        assert main(["train", "muzero", "tictactoe", "--out", "unused"]) == 2
    """)
    assert errors.count("needs torch; run pip install ") == 2
