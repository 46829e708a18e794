"""`AlphaZero(network=f)`, and its searches beside mctx's with the same network."""

import functools

import fresh_process
import numpy as np
import pytest
import torch
from toy_games import PythonGraph, graph, move

from planzoo.envs import Position, UsageError, make_game
from planzoo.planners import MCTS, AlphaZero, Evaluator, MuZero, NetworkEvaluator, make_agent

TICTACTOE = Position(make_game("tictactoe"))
WEIGHTS = np.random.default_rng(0).normal(0, 0.5, (19, 10)).astype(np.float32)


def linear(observations, xp=np):
    outputs = observations.reshape(len(observations), 18) @ WEIGHTS[:18] + WEIGHTS[18]
    return outputs[:, :9], xp.tanh(outputs[:, 9] / 2)


class Linear(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weights = torch.nn.Parameter(torch.tensor(WEIGHTS))
        self.dropout = torch.nn.Dropout()

    def forward(self, observations):
        outputs = self.dropout(observations.flatten(1)) @ self.weights[:18] + self.weights[18]
        return outputs[:, :9], (outputs[:, 9:] / 2).tanh()


class ByPosition(Evaluator):
    def values(self, positions, random):
        return linear(np.array([each.observation for each in positions]))[1]

    def policies(self, positions):
        return np.exp(linear(np.array([each.observation for each in positions]))[0])


@pytest.mark.parametrize("simulations", [50, 300])
def test_a_function_a_module_and_an_evaluator_search_alike(simulations):
    module = Linear()
    plain, *others = (
        AlphaZero(network=each, simulations=simulations).plan(TICTACTOE.after([4]))
        for each in (linear, module, ByPosition())
    )
    assert [each.visits.tolist() for each in others] == [plain.visits.tolist()] * 2
    assert module.training and module.dropout.training


def test_a_function_gets_float32_batches_and_needs_no_torch(tmp_path):
    (tmp_path / "net.py").write_text(
        "import numpy as np\n"
        "seen = set()\n"
        "def f(x):\n"
        "    seen.add((x.dtype.name, len(x) > 1))\n"
        "    return np.zeros((len(x), 9)), np.zeros(len(x))\n"
    )
    source = """
        import sys
        from planzoo.envs import Position, make_game
        from planzoo.planners import make_agent
        agent = make_agent("alphazero:network=python:net.py:f,simulations=400")
        print(agent.act(Position(make_game("tictactoe")).after([0, 4, 1])), "torch" in sys.modules)
        print(sorted(agent.network.__globals__["seen"]))
    """
    output = fresh_process.run(source, cwd=tmp_path)[0]
    assert output == "2 False\n[('float32', False), ('float32', True)]\n"


def test_the_same_function_guides_mcts():
    plan = MCTS(depth=1, simulations=30, evaluator=NetworkEvaluator(network=linear)).plan(TICTACTOE)
    after = np.array([TICTACTOE.after([cell]).observation for cell in range(9)])
    assert plan.action_values == pytest.approx(-linear(after)[1], abs=1e-5)


def test_a_subclass_can_change_a_networks_values():
    class Half(NetworkEvaluator):
        def values(self, positions, random):
            return super().values(positions, random) / 2

    whole, half = (
        MCTS(depth=1, simulations=30, evaluator=kind(network=linear)).plan(TICTACTOE)
        for kind in (NetworkEvaluator, Half)
    )
    assert half.action_values == pytest.approx(whole.action_values / 2, abs=1e-5)


def test_with_a_value_for_each_player_three_serve_themselves():
    last = move(2, [1, 0, 0], [0, 0.8, 0.5])
    root = move(0, [0.3, 0, 0], ([0, 0, 0], move(1, [0.6, 0.5, 0], ([0, 0, 0], last))))
    start = Position(graph(root, players=3, kind=PythonGraph))

    def clueless(observations, columns=3):
        return np.zeros((len(observations), 4)), np.zeros((len(observations), columns))

    agent = AlphaZero(network=clueless, simulations=400, lanes=1)
    assert (agent.act(start), agent.act(start.after([1]))) == (0, 1)
    assert [each.mover for each in agent.search_tree(1, 1).children] == [2]
    with pytest.raises(UsageError, match="a value for each player"):
        AlphaZero(network=functools.partial(clueless, columns=1)).plan(start)


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (lambda x: linear(x)[0], r"gives \(logits, values\)"),
        (lambda x: linear(x)[::-1], r"this one gave \[\(1,\), \(1, 9\)\]"),
        (lambda x: (linear(x)[0], np.full(len(x), np.nan)), "isn't finite"),
        (Linear, "a class needs the checkpoint"),
    ],
)
def test_a_bad_network_is_named(network, message):
    with pytest.raises(UsageError, match=message):
        AlphaZero(network=network).plan(TICTACTOE)


def test_only_alphazero_takes_a_network_without_a_checkpoint():
    with pytest.raises(UsageError, match="class of a checkpoint"):
        MuZero(network=linear)
    with pytest.raises(UsageError, match="needs root=puct"):
        make_agent("alphazero:root=gumbel,selection=ucb1")


# Beside mctx

STARTS = [[], [4], [0, 4], [1, 3, 8], [0, 4, 8, 2], [4, 0, 2, 6, 3]]
SIMULATIONS = 100


def by_mctx(policy, **settings):
    """Its visits at each start. A state is an observation; a finished game pays nothing more."""
    jax, mctx = pytest.importorskip("jax"), pytest.importorskip("mctx")
    jnp, cells = jax.numpy, np.arange(9).reshape(3, 3)
    rows = np.array([*cells, *cells.T, cells.diagonal(), cells[::-1].diagonal()])

    def has_row(stones):
        return stones[:, rows].all(axis=2).any(axis=1)

    def judge(boards):
        logits, values = linear(boards, jnp)
        is_taken = boards.any(axis=2)
        is_over = has_row(boards[..., 1]) | is_taken.all(axis=1)
        return jnp.where(is_taken & ~is_over[:, None], -1e9, logits), values * ~is_over, is_over

    def step(_, key, actions, boards):
        was_over = judge(boards)[2]
        placed = boards.at[jnp.arange(len(boards)), actions, 0].set(1)[..., ::-1]
        boards = jnp.where(was_over[:, None, None], boards, placed)
        logits, values, is_over = judge(boards)
        rewards = 1.0 * (has_row(boards[..., 1]) & ~was_over)
        output = {"discount": is_over - 1.0, "prior_logits": logits, "value": values}
        return mctx.RecurrentFnOutput(reward=rewards, **output), boards

    boards = jnp.array([TICTACTOE.after(each).observation.reshape(9, 2) for each in STARTS], float)
    logits, values, _ = judge(boards)
    root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=boards)
    search = getattr(mctx, policy)
    found = search((), jax.random.key(0), root, step, SIMULATIONS, boards.any(axis=2), **settings)
    return np.asarray(found.search_tree.summary().visit_counts).tolist()


def by_planzoo(**settings):
    agents = (AlphaZero(network=linear, simulations=SIMULATIONS, **settings) for _ in STARTS)
    plans = (agent.plan(TICTACTOE.after(each)) for agent, each in zip(agents, STARTS, strict=True))
    return [plan.visits.tolist() for plan in plans]


@pytest.mark.parametrize("considered", [16, 3])
def test_gumbels_search_has_mctxs_visits(considered):
    theirs = by_mctx(
        "gumbel_muzero_policy", gumbel_scale=0.0, max_num_considered_actions=considered
    )
    ours = by_planzoo(root="gumbel", rescale="siblings", sharpness=0.1, considered=considered)
    assert ours == theirs


def test_puct_has_mctxs_visits_once_untried_moves_are_valued_alike():
    """mctx values an untried move as a loss, and we as its position less 0.1."""
    mctx = pytest.importorskip("mctx")

    def as_ours(tree, node):
        visits = tree.children_visits[node]
        unit = {"value_scale": 1.0, "maxvisit_init": 1.0, "rescale_values": False}
        values = mctx.qtransform_completed_by_mix_value(tree, node, **unit) / (1 + visits.max())
        return (values + 1) / 2 - 0.1 * (visits == 0)

    theirs = by_mctx("muzero_policy", dirichlet_fraction=0.0, qtransform=as_ours)
    assert by_planzoo(root="puct", rescale="bounds") == theirs
