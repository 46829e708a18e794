"""Our Winograd kernel against torch's own convolution."""

import pickle

import fresh_process
import pytest
import torch
from torch.nn import functional

from planzoo.planners.networks import Design
from planzoo.planners.networks.inputs import Part
from planzoo.planners.networks.layers import Tower
from planzoo.planners.networks.runtime import torch_threads
from planzoo.planners.networks.winograd import Convolution, convolution
from planzoo.training.learning.descent import Descent, Loss
from planzoo.training.learning.optimisers import new_adam


@pytest.fixture(autouse=True)
def one_thread():
    with torch_threads(1):
        yield


def by_torch(layer, planes, rectify, onto):
    planes = (planes.relu() if rectify else planes).permute(0, 3, 1, 2)
    result = functional.conv2d(planes, layer.weight, layer.bias, padding=1).permute(0, 2, 3, 1)
    return result if onto is None else result + onto


@pytest.mark.parametrize("rectify", [False, True])
@pytest.mark.parametrize("adds", [False, True])
@pytest.mark.parametrize(
    "shape",
    [
        (1, 9, 9, 32, 32),
        (7, 9, 9, 32, 32),
        (2, 19, 19, 16, 48),
        (3, 7, 11, 48, 16),
        (2, 10, 15, 16, 16),
    ],
)
def test_results_and_gradients_are_torchs(shape, adds, rectify):
    torch.manual_seed(0)
    *cells, inputs, outputs = shape
    layer = Convolution(inputs, outputs, 3, padding=1)
    planes = torch.randn(*cells, inputs, requires_grad=True)
    onto = torch.randn(*cells, outputs, requires_grad=True) if adds else None
    ours, theirs = layer(planes, rectify, onto), by_torch(layer, planes, rectify, onto)
    assert "Winograd" in ours.grad_fn.name()
    torch.testing.assert_close(ours, theirs, atol=2e-5, rtol=0)
    with torch.inference_mode():
        assert torch.equal(layer(planes, rectify, onto), ours)
    given, pull = [planes, layer.weight, layer.bias, onto][: 3 + adds], torch.randn_like(ours)
    gradients = (torch.autograd.grad(each, given, pull) for each in (ours, theirs))
    torch.testing.assert_close(*gradients, atol=5e-4, rtol=1e-4)


def test_wide_and_narrow_registers_give_the_same_bits(monkeypatch):
    layer, planes = Convolution(32, 48, 3, padding=1), torch.randn(3, 9, 9, 32, requires_grad=True)
    monkeypatch.setattr(convolution, "_work", convolution._work.__wrapped__)
    found = []
    for is_wide in (False, True):
        monkeypatch.setattr(convolution, "_HAS_WIDE_REGISTERS", is_wide)
        result = layer(planes, True)
        found.append([result, *torch.autograd.grad(result.square().sum(), [planes, layer.weight])])
    torch.testing.assert_close(*found, atol=0, rtol=0)


def test_a_board_gets_the_same_result_in_any_batch_and_after_a_nan():
    layer, planes = Convolution(32, 32, 3, padding=1), torch.randn(5, 9, 9, 32)
    whole = layer(planes)
    assert layer(planes * torch.nan, True).isnan().all()
    assert torch.equal(layer(planes[3:4]), whole[3:4])
    assert layer(planes[:0]).shape == (0, 9, 9, 32)


def test_what_the_kernel_cannot_take_goes_to_torch(monkeypatch):
    monkeypatch.setattr(convolution, "_convolve", None)
    for side, inputs, kind in (
        (5, 32, torch.float32),
        (9, 17, torch.float32),
        (9, 32, torch.double),
    ):
        layer = Convolution(inputs, 32, 3, padding=1).to(kind)
        planes = torch.randn(2, side, side, inputs, dtype=kind)
        torch.testing.assert_close(layer(planes, True), by_torch(layer, planes, True, None))
    with pytest.raises(RuntimeError, match="channels"):
        Convolution(32, 32, 3, padding=1)(torch.randn(2, 9, 9, 16))


def test_it_still_learns_after_a_checkpoint_was_the_first_to_import_it():
    source = """
        from planzoo.envs import make_game
        from planzoo.planners import AlphaZero
        AlphaZero().check(make_game("tictactoe"))

        import torch
        from planzoo.planners.networks.winograd import Convolution
        layer = Convolution(16, 16, 3, padding=1)
        layer(torch.ones(1, 9, 9, 16)).sum().backward()
        print(round(layer.weight.grad[0, 0, 1, 1].item()))
    """
    assert fresh_process.run(source)[0] == "81\n"


def test_a_tower_in_play_follows_its_weights():
    board = (Part("board", (9, 9, 2)),)
    design = Design(parts=board, actions=82, players=2, width=16, convolutional=True)
    tower, planes = Tower(design, 2), torch.randn(3, 9, 9, 16)
    optimiser = new_adam(tower.parameters(), 0)

    def in_play(tower):
        with torch.inference_mode():
            return tower(planes)

    seen = [in_play(tower)]
    tower.load_state_dict({name: each + 0.01 for name, each in tower.state_dict().items()})
    seen.append(in_play(tower))
    torch.testing.assert_close(seen[-1], tower(planes))
    loss = tower(planes).sum()
    in_play(tower)  # as a loss's targets are, after the pass that it traces
    Descent([optimiser], 0.5, 1).run(range(1), lambda: Loss({"sum": loss}, [], {}), seed=0)
    seen.append(in_play(tower))
    torch.testing.assert_close(in_play(pickle.loads(pickle.dumps(tower))), seen[-1])
    torch.testing.assert_close(seen[-1], tower(planes))
    assert len({each.sum().item() for each in seen}) == 3
