"""AlphaGo and AlphaZero on 9x9 Go, with the weights that ship."""

import pickle

import numpy as np
import pytest

from planzoo.arena import play_match
from planzoo.envs import Position, UsageError, make_game
from planzoo.envs.go.replay import Move, Replay, Setup
from planzoo.planners import AlphaGo, UnsuitableGameError, make_agent
from planzoo.planners.networks import read_checkpoint
from planzoo.planners.networks.checkpoints import SHIPPED
from planzoo.planners.search.leaves.turned_model import TurnedNetwork
from planzoo.planners.search.tree.storage import NODES, NONE, edges_of
from planzoo.training.algorithms.alphago.losses import figures_on
from planzoo.training.algorithms.alphago.records import read_records

GO = make_game("go")
NAMES = [GO.action_name(action) for action in range(82)]


def play(vertices):
    return Position(GO).after(map(NAMES.index, vertices.split()))


def walled(black_column, mover):
    """Black owns the left of the board, and White the right, in strips too thin to invade."""
    stones = [each for each in range(81) if each // 9 % 2 or each % 9 - black_column in (0, 1)]
    black = [each for each in stones if each % 9 <= black_column]
    white = [each for each in stones if each % 9 > black_column]
    return Position(GO, GO.set_up(black, white, mover))


@pytest.mark.parametrize(
    "spec",
    [
        "alphago:simulations=0",
        "alphago:simulations=24,mix=0",
        "alphago:simulations=24,mix=1",
        "alphazero:simulations=8",
    ],
)
def test_it_beats_mcts(spec):
    assert play_match(GO, [spec, "mcts:simulations=100"], games=4, openings=2).tally(0).wins >= 3


def test_the_policy_predicts_records_that_it_never_saw(go_records):
    checkpoint = read_checkpoint(SHIPPED / "alphago-go")
    share = checkpoint.run["recipe"]["held_out"]
    held_out = read_records(GO, [go_records / "professional-9x9.sgf.gz"], share).held_out
    figures = figures_on(checkpoint.network(), GO, held_out)
    assert figures["accuracy"] > 0.45
    assert figures["rollout_accuracy"] > 0.25


@pytest.mark.parametrize("mix", [0, 0.5, 1])
@pytest.mark.parametrize("mover", [0, 1])
def test_values_are_the_movers(mix, mover):
    agent = AlphaGo(simulations=100, mix=mix, seed=0)
    for black_column, winner in ((5, 0), (2, 1)):
        value = agent.plan(walled(black_column, mover)).value
        assert value * (1 if mover == winner else -1) > 0.5


def eager_to_pass():
    agent = AlphaGo(simulations=0, seed=0)
    agent.check(GO)
    agent.network.reinforced.head.output.bias.detach()[0] += 25
    return agent


def test_a_policy_alone_captures_dead_stones_where_a_pass_would_lose():
    black = [each for each in range(81) if each % 9 == 5 or each in (9, 10, 11, 12, 13)]
    white = [each for each in range(81) if each % 9 == 6 or each in (25, 26, 61, 62)]
    black += [54, 55, 56, 57, 58, 27, 28, 29, 30, 31]
    dead = [36, 72]  # each takes one of Black's areas out of the count
    position = Position(GO, GO.set_up(black, white + dead, 0))
    assert GO.margin(position.after([81, 81]).state) < 0
    agent = eager_to_pass()
    assert agent.act(Position(GO, GO.set_up(black, white, 0))) == 81
    while not position.is_over:
        position = position.after([81 if position.player else agent.act(position)])
    assert GO.margin(position.state) > 0


def test_a_policy_alone_may_pass_in_a_game_that_is_settled_and_lost():
    assert eager_to_pass().act(walled(2, 0)) == 81


@pytest.mark.parametrize("black_column", [2, 5])
def test_alphazeros_puct_passes_in_a_settled_game(black_column):
    assert make_agent("alphazero:simulations=64,root=puct").act(walled(black_column, 0)) == 81


def test_alphazeros_puct_sees_every_view_of_the_root_and_draws_no_move():
    def plan(vertices, simulations, seed=0):
        agent = make_agent("alphazero:root=puct", simulations=simulations, seed=seed)
        return agent.plan(play(vertices))

    left, right = (plan(each, 0).policy[:81].reshape(9, 9) for each in ("C4 E6", "G4 E6"))
    np.testing.assert_allclose(left, right[:, ::-1], atol=1e-5)
    np.testing.assert_array_equal(*(plan("C4 E6", 60, seed).visits for seed in (1, 2)))


def test_it_resigns_only_if_asked_to():
    lost = walled(6, mover=1)
    assert not AlphaGo(simulations=600, seed=0).plan(lost).resigns
    assert AlphaGo(simulations=600, resign=0.1, seed=0).plan(lost).resigns
    assert not AlphaGo(simulations=600, resign=0.1, seed=0).plan(walled(6, mover=0)).resigns


def test_every_view_of_the_board_is_turned_back():
    position, network = play("C3 D6 G4"), read_checkpoint(SHIPPED / "alphago-go").network()
    seen = [position.observation[np.newaxis]], position.action_mask[np.newaxis]
    guide = TurnedNetwork(GO, network, np.random.default_rng(0))
    views = {each.tobytes(): each for each in (guide.evaluate(*seen)[0] for _ in range(60))}
    assert len(views) == 8
    guide.averages = True
    (mean,), _ = guide.evaluate(*seen)
    np.testing.assert_allclose(mean, np.mean(list(views.values()), axis=0)[0], atol=1e-5)
    assert np.array_equal(mean > 0, position.action_mask > 0)
    assert all(np.abs(each - mean).sum() < 0.6 for each in views.values())


@pytest.mark.parametrize("spec", ["alphago:simulations=300", "alphazero:simulations=300"])
def test_the_tree_below_the_moves_played_is_kept(spec):
    agent, start = make_agent(spec, seed=0), play("E5 C4")
    agent.plan(start)
    reached = start.after(agent.lines(1)[0][:2])
    plan = agent.plan(reached)
    assert plan.visits.sum() > plan.simulations == 300
    tree = agent._search.tree
    for node in range(tree.counters[NODES]):
        edges = [edge for edge in edges_of(tree, node) if tree.child[edge] != NONE]
        assert not edges or tree.visits[tree.child[edges]].sum() + 1 == tree.visits[node]


def test_a_history_that_hides_set_up_stones_keeps_no_tree():
    agent, replay = AlphaGo(simulations=200, seed=0), Replay(GO, [Move(0, 40), Move(1, 47)])
    agent.plan(replay.position())
    own, reply = agent.lines(1)[0][:2]
    for step in (Move(0, own), Setup(white=(0,)), Move(1, reply)):
        replay.take(step)
    assert agent.plan(replay.position()).visits.sum() == 200


def test_a_seed_fixes_the_plan():
    used, position = AlphaGo(simulations=60, seed=5), play("E5")
    used.plan(Position(GO))
    used.reset(seed=1)
    agents = used, pickle.loads(pickle.dumps(used)), AlphaGo(simulations=60, seed=1)
    assert len({each.plan(position).action_values.tobytes() for each in agents}) == 1


def test_each_size_gets_its_best_weights_whatever_was_played_before():
    agent, chosen = AlphaGo(simulations=0, seed=0), []
    for size in (19, 9, 13, 9):
        start = Position(make_game("go", board_size=size))
        assert min(divmod(action := agent.act(start), size)) >= 2
        assert max(divmod(action, size)) <= size - 3  # it opens on the third line or higher
        chosen.append(agent.checkpoint.settings["board_size"])
    assert chosen == [19, 9, 19, 9]


def test_it_refuses_with_the_reason():
    with pytest.raises(UnsuitableGameError, match="plays only Go"):
        AlphaGo().check(make_game("tictactoe"))
    with pytest.raises(UsageError, match="mix must be"):
        AlphaGo(mix=2)


@pytest.mark.parametrize("setting", ["mix=1", "learned_rollouts=false"])
def test_a_policy_alone_refuses_settings_of_rollouts(setting):
    with pytest.raises(UsageError, match="plays no rollouts"):
        make_agent(f"alphago:simulations=0,{setting}")
