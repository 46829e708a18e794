import numpy as np
import pytest
from tictactoe_oracle import open_positions
from toy_games import PythonGraph, graph, move

from planzoo.envs import Position, UsageError, make_game
from planzoo.planners import MCTS, AlphaBeta, UnsuitableGameError, make_agent
from planzoo.planners.evaluators import NetworkEvaluator
from planzoo.training import Run, train

pytest.importorskip("torch")

TICTACTOE = Position(make_game("tictactoe"))
TINY = {"games": 16, "moves": 4, "steps": 2, "trials": 0, "width": 16}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    return train("actor_critic:iterations=15,trials=0", "tictactoe", folder).folder


def optimal_share(folder):
    positions = [TICTACTOE.after(moves) for moves in open_positions()]
    actions = NetworkEvaluator(folder).policies(positions).argmax(axis=1)
    solved = zip(open_positions().values(), actions, strict=True)
    return np.mean([values[action] == max(values.values()) for values, action in solved])


def test_a_short_run_learns_to_play(trained, tmp_path):
    untrained = train("actor_critic:trials=0", "tictactoe", tmp_path, until=0).folder
    assert optimal_share(untrained) < 0.65
    assert optimal_share(trained) > 0.9


def test_the_value_is_the_sum_of_policy_times_q(trained):
    position = TICTACTOE.after([0, 3, 1, 4])
    plan = make_agent("actor_critic", checkpoint=trained).plan(position)
    assert (plan.action, plan.simulations) == (2, 0)
    assert plan.action_values[2] > 0.8
    assert np.isnan(plan.action_values).tolist() == (position.action_mask == 0).tolist()
    assert plan.value == pytest.approx(np.nansum(plan.policy * plan.action_values))
    assert NetworkEvaluator(trained).values([position], None) == [pytest.approx(plan.value, 1e-5)]
    searched = make_agent("actor_critic:simulations=20", checkpoint=trained).plan(position)
    assert (searched.action, searched.simulations) == (2, 20)


def test_its_policy_halves_the_nodes_of_alphabeta(trained):
    settings = {"depth": 9, "ordering": False, "transpositions": False}
    plain, ordered = (AlphaBeta(policy=one, **settings).plan(TICTACTOE) for one in (None, trained))
    assert (ordered.value, ordered.exact) == (plain.value, True)
    assert ordered.nodes <= plain.nodes / 2


@pytest.mark.parametrize("name", ["minimax", "alphabeta", "expectiminimax", "mcts"])
def test_its_checkpoint_guides_every_search(trained, name):
    agent = make_agent(f"{name}:depth=1,top_k=3,evaluator='{trained}'", seed=0)
    plan = agent.plan(TICTACTOE.after([0, 4, 1]))
    assert (plan.action, np.count_nonzero(~np.isnan(plan.action_values)) <= 3) == (2, True)
    with pytest.raises(UnsuitableGameError, match="is for tictactoe"):
        agent.plan(Position(make_game("go", board_size=3)))
    with pytest.raises(UnsuitableGameError, match="for the weights"):
        agent.plan(TICTACTOE.with_weights([2]))


@pytest.mark.parametrize("algorithm", ["alphazero", "muzero"])
def test_other_learners_checkpoints_are_evaluators_too(algorithm, tmp_path):
    checkpoint = train(algorithm, "tictactoe", tmp_path, until=0, **TINY)
    agent = MCTS(simulations=100, evaluator=checkpoint, rollout_policy=checkpoint, seed=0)
    assert agent.act(TICTACTOE.after([0, 4, 1])) == 2
    assert AlphaBeta(depth=2, evaluator=checkpoint).act(TICTACTOE.after([0, 4, 1])) == 2


@pytest.mark.parametrize("settings", [{"simulations": 0}, {"simulations": 0, "n_steps": 5}, {}])
def test_targets_change_sign_with_the_mover(settings, tmp_path):
    """A moves, B moves and wins."""
    game = graph(move(0, (0, move(1, -1))), with_chance=False, kind=Nameless)
    settings = TINY | {"discount": 0.9, "steps": 40, "batch": 16, "learning_rate": 0.01} | settings
    run = Run("actor_critic", game, tmp_path, iterations=4, wander=0, openings=0, **settings)
    run.train()
    trainer = run.trainer
    latest = 16 * np.array([12, 13])  # an episode takes three turns of the 16 games
    targets = trainer.learner.targets(trainer.network, trainer.replay, latest)
    assert targets[1, 0] == 1
    assert targets[0, 0] == pytest.approx(-0.9, abs=0.1)


class Nameless(PythonGraph):
    @property
    def settings(self):
        return {}


def test_a_search_gives_targets_for_moves_that_were_not_played(tmp_path):
    run = Run("actor_critic:simulations=9", "tictactoe", tmp_path, **TINY)
    run.train(until=1)
    trainer = run.trainer
    assert np.isfinite(
        trainer.learner.targets(trainer.network, trainer.replay, np.arange(16))
    ).all()


def test_a_resumed_run_is_the_same_run(tmp_path):
    straight = train("actor_critic", "coin_race", tmp_path / "straight", until=2, **TINY)
    for until in (1, 2):
        resumed = train("actor_critic", "coin_race", tmp_path / "resumed", until=until, **TINY)
    assert resumed.files == straight.files


def test_settings_of_other_learners_are_refused(tmp_path):
    for spec in ("actor_critic:root=puct", "actor_critic:frames=2"):
        with pytest.raises(UsageError, match=r"actor_critic can't learn|not of actor_critic"):
            Run(spec, "tictactoe", tmp_path)
