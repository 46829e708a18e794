"""How networks read observations, where they run, and that their heads stay alive."""

import dataclasses

import numpy as np
import pytest
import torch
from gymnasium import spaces

from planzoo.envs import Position, make_game
from planzoo.planners import make_agent
from planzoo.planners.networks import Design, runtime
from planzoo.planners.networks.factories import new_network
from planzoo.planners.networks.inputs import BOARD, IMAGE, Part, Reader, has_planes_first
from planzoo.training import Run, train
from planzoo.training.learning.descent import Descent, Loss
from planzoo.training.learning.optimisers import new_adam

TINY = {"games": 4, "moves": 5, "steps": 2, "batch": 8, "simulations": 4, "trials": 0, "replay": 60}


@pytest.mark.parametrize(
    "shape", [(4, 9, 9), (3, 6, 7), (20, 8, 8), (4, 84, 84), (3, 210, 160), (111, 8, 8)]
)
def test_the_planes_axis_is_found_at_either_end(shape):
    assert has_planes_first(shape)
    assert not has_planes_first((*shape[1:], shape[0]))


@pytest.mark.parametrize(
    ("shape", "axes"),
    [((4, 84, 84), (1, 2, 0)), ((3, 120, 90), (1, 2, 0)), ((2, 50, 60, 3), (1, 2, 0, 3))],
)
def test_a_stack_of_frames_reads_like_the_same_image_with_its_planes_last(shape, axes):
    stack = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    image = stack.transpose(axes).reshape(*shape[1:3], -1)
    first, last = (Reader(spaces.Box(0, 255, each.shape, np.uint8)) for each in (stack, image))
    assert first.parts == last.parts
    assert first.parts[0].kind == IMAGE
    np.testing.assert_equal(first.read(stack), last.read(image))
    np.testing.assert_equal(first.read_batch([stack[np.newaxis]])[0], last.read(image))


def test_weights_that_took_a_stack_of_frames_for_a_board_still_get_that():
    parts = (Part(BOARD, (4, 84, 84)),)
    assert Reader(spaces.Box(0, 255, (4, 84, 84), np.uint8), like=parts).parts == parts


def test_a_board_with_its_planes_first_is_convolved_over_its_cells():
    last = Design(parts=(Part(BOARD, (5, 6, 3)),), actions=31, players=2, convolutional=True)
    first = dataclasses.replace(last, parts=(Part(BOARD, (3, 5, 6)),), planes_first=True)
    boards = np.random.default_rng(0).random((2, 5, 6, 3))
    torch.testing.assert_close(
        new_network("alphazero", first, 0).encode([boards.transpose(0, 3, 1, 2)]),
        new_network("alphazero", last, 0).encode([boards]),
    )


@pytest.mark.parametrize(
    ("game", "board"),
    [("go(board_size=9)", (9, 9)), ("connect_four", (6, 7)), ("hex(board_size=9)", (9, 9))],
)
def test_openspiels_boards_keep_their_shape(tmp_path, game, board):
    pytest.importorskip("pyspiel")
    design = Run("alphazero", f"openspiel:{game}", tmp_path, **TINY).checkpoint.design
    assert (design.board, design.planes_first) == (board, True)


@pytest.mark.parametrize(
    ("algorithm", "game"),
    [
        ("alphazero", "go:board_size=7"),
        ("muzero", "go:board_size=7"),
        ("actor_critic", "coin_race"),
    ],
)
def test_torchs_default_dtype_changes_nothing(tmp_path, algorithm, game):
    def outcome(folder):
        files = train(algorithm, game, folder, until=2, width=16, **TINY).files
        agent = make_agent(algorithm, checkpoint=folder, simulations=4)
        return files, agent.plan(Position(make_game(game))).value

    usual = outcome(tmp_path / "usual")
    torch.set_default_dtype(torch.float64)
    try:
        assert outcome(tmp_path / "double") == usual
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


def test_doubles_are_cast_before_they_reach_a_device(monkeypatch):
    design = Design(parts=Reader(spaces.Box(0, 1, (3,), np.float64)).parts, actions=2, players=1)
    network, sent = new_network("alphazero", design, 0), []
    monkeypatch.setattr(torch.Tensor, "to", lambda tensor, _: sent.append(tensor.dtype) or tensor)
    network.evaluate([np.zeros((1, 3))], np.ones((1, 2)))
    assert sent == [torch.float32, torch.float32]


@pytest.mark.parametrize(
    ("asked", "gpus", "devices"),
    [
        ("auto", 0, "cpu cpu cpu"),
        ("auto", 1, "cpu cpu cpu"),
        ("auto", 3, "cuda:1 cuda:2 cpu"),
        ("cuda", 2, "cuda:1 cuda:0 cuda:1"),
        ("cuda:1", 2, "cuda:1 cuda:1 cuda:1"),
    ],
)
def test_workers_do_not_all_open_the_first_gpu(monkeypatch, asked, gpus, devices):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(runtime, "check_device", lambda device: device)
    assert [runtime.worker_device(asked, worker, 3) for worker in range(3)] == devices.split()


@pytest.mark.parametrize("algorithm", ["alphazero", "muzero", "actor_critic"])
def test_a_head_whose_units_are_all_pushed_below_zero_learns_on(algorithm, caplog):
    """The state that noisy targets drove the heads of format version 1 into."""
    random = np.random.default_rng(0)
    boards = random.integers(2, size=(64, 3, 3, 2)).astype(np.float32)
    targets = torch.tensor(boards[:, 0, 0, 0] - 0.5)

    def value(network):
        if algorithm == "muzero":
            return network.bins.mean(network.predict(network.encode([boards])).value).flatten()
        return network([boards])[1].reshape(64, -1)[:, 0]

    def loss(network):
        values = value(network)
        terms = {"value": (values - targets).square().mean()}
        return Loss(terms, [boards], {"value": (values, targets)})

    for is_normalised in (True, False):
        design = Design(
            parts=(Part(BOARD, (3, 3, 2)),),
            actions=9,
            players=2,
            width=16,
            normalised_heads=is_normalised,
        )
        network = new_network(algorithm, design, 0)
        with torch.no_grad():
            (network.critic if algorithm == "actor_critic" else network.head).summary[0].bias -= 20
        descent = Descent([new_adam(network.parameters(), 0)], 0.01, 150)
        for first in range(0, 150, 50):
            figures = descent.run(range(first, first + 50), lambda n=network: loss(n), seed=0)
        assert (figures["loss/value"] < 0.05) == is_normalised
        assert caplog.text.count("value head has stopped depending") == (not is_normalised)


def test_a_run_says_when_a_head_ignores_its_input(tmp_path, caplog):
    class Blind(torch.nn.Linear):
        def __init__(self, observation_space, action_count):
            super().__init__(18, action_count + 1)

        def forward(self, observations):
            outputs = super().forward(observations.flatten(1))
            return outputs[:, 1:], self.bias[0].expand(len(outputs))

    settings = TINY | {"steps": 50, "games": 16, "moves": 10, "replay": 500, "batch": 32}
    train("alphazero", "tictactoe", tmp_path, network=Blind, until=3, **settings)
    assert caplog.text.count("the value head has stopped depending on its input") == 1
    assert "policy head" not in caplog.text
