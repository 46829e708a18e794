"""Positions a second through the shipped 9x9 network on one core, beside two runtimes.

All run the whole of `evaluate`, from observations to priors, with the same weights.
"""

import argparse
import contextlib
import functools
import importlib.util
import io
import warnings
from unittest import mock

import numpy as np
import torch
from run import compare, one_core

from planzoo.envs import Position, make_game
from planzoo.envs.go import features
from planzoo.planners import AlphaGo
from planzoo.planners.networks.winograd import Convolution

POSITIONS, BATCHES = 384, (1, 8, 16, 64)


def eager(is_eager):
    refusal = mock.patch.object(Convolution, "suits_winograd", lambda *_: False)
    return refusal if is_eager else contextlib.nullcontext()


class Exported(torch.nn.Module):
    """The network from its input planes on, which is all of it that ONNX can hold."""

    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, planes, komi_input, komi, masks):
        latents = self.network.encoder([planes, komi_input])
        maps, numbers = self.network.head(latents)
        areas, lead = self.network.area_head(latents)
        points = areas.sum(dim=1, keepdim=True) + komi
        values = (numbers + lead + points / latents.shape[1])[:, 0].tanh()
        return maps[:, 0].masked_fill(masks == 0, -1e30).softmax(dim=-1), values


def by_onnx(network, seen, masks):
    """`evaluate` through ONNX Runtime, for batches of the size of this one."""
    import onnxruntime

    def inputs(observations, masks):
        komi = network.movers_komi(observations, None).astype(np.float32)
        planes = features.expand(observations[0])
        return {"planes": planes, "input": network.komi_input(komi), "komi": komi, "masks": masks}

    model, example = io.BytesIO(), inputs([seen], masks)
    tensors = tuple(map(torch.from_numpy, example.values()))
    with eager(True), torch.no_grad(), warnings.catch_warnings(action="ignore"):
        torch.onnx.export(Exported(network), tensors, model, input_names=[*example], dynamo=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.getvalue(), options, ["CPUExecutionProvider"])

    def evaluate(observations, masks):
        return session.run(None, inputs(observations, masks))

    for theirs, ours in zip(evaluate([seen], masks), network.evaluate([seen], masks), strict=True):
        np.testing.assert_allclose(theirs, ours, atol=1e-4)
    return evaluate


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--checkpoint", help="an alphago run with any_size, in place of the shipped one"
    )
    checkpoint = parser.parse_args().checkpoint
    player, positions = AlphaGo(checkpoint=checkpoint, simulations=0, temperature=1, seed=0), []
    while len(positions) < POSITIONS:
        position = Position(make_game("go"))
        while not position.is_over and len(position.history) < 64:
            positions.append(position)
            position = position.after([player.act(position)])
    seen = np.array([each.observation for each in positions[:POSITIONS]])
    masks = np.array([each.action_mask for each in positions[:POSITIONS]])
    torch.set_num_threads(1)

    def evaluate(batch, is_eager, run=player.network.evaluate):
        with eager(is_eager):
            for first in range(0, POSITIONS, batch):
                run([seen[first : first + batch]], masks[first : first + batch])

    def search(is_eager):
        searcher.reset(0)
        with eager(is_eager):
            searcher.plan(positions[20])

    print("Positions a second: ours, eager PyTorch")
    with one_core():
        for size in BATCHES:
            sides = (lambda size=size, flag=flag: evaluate(size, flag) for flag in (False, True))
            compare(f"batch {size}", POSITIONS, *sides, 2)
        searcher = AlphaGo(checkpoint=checkpoint, simulations=1600, mix=0)
        compare("in a search", 1600, lambda: search(False), lambda: search(True), 2)
        if importlib.util.find_spec("onnxruntime") is None:
            print('There is no ONNX Runtime to compare with; run pip install ".[bench]"')
            return
        print("Positions a second: ours, ONNX Runtime")
        for size in BATCHES:
            runs = player.network.evaluate, by_onnx(player.network, seen[:size], masks[:size])
            sides = (functools.partial(evaluate, size, False, run) for run in runs)
            compare(f"batch {size}", POSITIONS, *sides, 1)


if __name__ == "__main__":
    main()
