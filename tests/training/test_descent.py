"""A batch that is learned from in parts."""

import functools

import torch

from planzoo.planners.networks.runtime import torch_threads
from planzoo.planners.networks.winograd import Convolution
from planzoo.training.learning.descent import Descent, Loss


def learned(parts, threads):
    """The weights after a few steps on one batch, and the log's loss."""
    torch.manual_seed(0)
    layers = torch.nn.Sequential(*(Convolution(16, 16, 3, padding=1) for _ in range(3)))
    planes, unused = torch.randn(24, 9, 9, 16), torch.nn.Parameter(torch.ones(1))

    def loss_of(some):
        assert torch.get_num_threads() == 1
        return Loss({"error": (layers(some) - some).square().mean()}, [], {})

    descent = Descent([torch.optim.SGD([*layers.parameters(), unused], weight_decay=0.1)], 1, 8)
    with torch_threads(threads):
        losses = [functools.partial(loss_of, each) for each in planes.chunk(parts)]
        figures = descent.run_in_parts(range(8), losses)
        assert torch.get_num_threads() == threads
    assert unused.item() == 1
    return [each.detach() for each in layers.parameters()], figures["loss/error"]


def test_parts_learn_what_the_whole_batch_does():
    torch.testing.assert_close(learned(4, 1), learned(1, 1), atol=1e-5, rtol=0)


def test_threads_change_no_bit():
    torch.testing.assert_close(learned(4, 3), learned(4, 1), atol=0, rtol=0)
