"""The benchmark repeats the network's forward pass for ONNX, so it must follow the network."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import torch

from planzoo.envs import Position, make_game
from planzoo.envs.go import features
from planzoo.planners import AlphaGo

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def test_what_is_exported_is_the_shipped_network(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    exported = runpy.run_path(str(BENCHMARKS / "network_speed.py"))["Exported"]
    agent, position = AlphaGo(), Position(make_game("go")).after([40, 20, 33])
    agent.check(position.game)
    network, seen, masks = agent.network, position.observation[None], position.action_mask[None]
    komi = network.movers_komi([seen], None).astype(np.float32)
    inputs = features.expand(seen), network.komi_input(komi), komi, masks
    with torch.no_grad():
        found = exported(network)(*map(torch.tensor, inputs))
    for theirs, ours in zip(found, network.evaluate([seen], masks), strict=True):
        assert theirs.numpy() == pytest.approx(ours, abs=1e-4)
