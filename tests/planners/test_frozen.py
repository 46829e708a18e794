"""The pass that plays without torch, against the network that it copies."""

import copy
import pickle

import numpy as np
import pytest
import torch
from threadpoolctl import ThreadpoolController
from torch import nn

from planzoo.envs import Position, make_game
from planzoo.planners import make_agent
from planzoo.planners.networks.frozen import FrozenNetwork, priors_of
from planzoo.planners.networks.network import legal_priors
from planzoo.planners.networks.policy_value import PolicyValue, PolicyValueNetwork
from planzoo.planners.networks.runtime import torch_threads
from planzoo.training.algorithms.alphago.stages import Stages

GAME = make_game("go")


@pytest.fixture(autouse=True)
def one_thread():
    with torch_threads(1):
        yield


def network_for(game=GAME, kind=PolicyValueNetwork, any_size=True, **changes):
    torch.manual_seed(0)
    design = Stages(width=16, blocks=3, any_size=any_size).design(game)
    network = kind(type(design)(**vars(design) | changes))
    for weight in network.parameters():
        nn.init.normal_(weight, std=0.1)
    return network


def inputs_of(game, count=3):
    positions = [Position(game).after(range(0, 7 * moves, 7)) for moves in range(2, 2 + count)]
    observations = np.array([each.observation for each in positions])
    return [observations], np.array([each.action_mask for each in positions])


def assert_agrees(network, game=GAME, count=3):
    inputs = inputs_of(game, count)
    results = network.evaluate(*inputs)
    for ours, torchs in zip(results, PolicyValue.evaluate(network, *inputs), strict=True):
        np.testing.assert_allclose(ours, torchs, atol=2e-5, strict=True)
    return results[1]


@pytest.mark.parametrize("count", [1, 5])
@pytest.mark.parametrize(
    "changes",
    [{}, {"any_size": False}, {"any_size": False, "normalised_heads": False, "value_limit": 2.0}],
)
def test_priors_and_values_are_torchs(changes, count):
    network = network_for(**changes)
    assert_agrees(network, count=count)
    assert network._frozen is not None


def test_it_follows_the_board_and_komi():
    network = network_for()
    assert_agrees(network)
    for game in (make_game("go:board_size=13"), make_game("go:komi=-4")):
        assert_agrees(network.for_game(game), game)


def add_in_place(network):
    with torch.no_grad():
        network.head.output.bias.add_(0.5)


def set_data(network):
    network.head.output.bias.data = network.head.output.bias.data + 0.5


def replace_weight(network):
    network.head.output.bias = nn.Parameter(network.head.output.bias + 0.5)


def replace_layer(network):
    network.head.output = nn.Sequential(network.head.output, nn.Softplus())


def add_hook(network):
    network.head.output.register_forward_hook(lambda module, inputs, output: output + 0.5)


@pytest.mark.parametrize(
    "change", [add_in_place, set_data, replace_weight, replace_layer, add_hook]
)
def test_a_change_to_the_network_is_heeded(change):
    network = network_for()
    before = assert_agrees(network)
    change(network)
    assert np.abs(assert_agrees(network) - before).max() > 1e-3


def test_a_subclass_keeps_its_own_pass():
    class Gloomy(PolicyValueNetwork):
        def forward(self, observations):
            logits, values = super().forward(observations)
            return logits, values - 5

    assert assert_agrees(network_for(kind=Gloomy)).max() < -3


def test_copies_have_weights_of_their_own():
    network = network_for()
    before = assert_agrees(network)
    for twin in (copy.deepcopy(network), pickle.loads(pickle.dumps(network))):
        add_in_place(twin)
        assert np.abs(assert_agrees(twin) - before).max() > 1e-3
    assert np.array_equal(assert_agrees(network), before)


def test_priors_are_legal_whatever_the_logits():
    logits = np.array([[np.nan, np.inf, -np.inf, 3], [0, 1e30, -1e30, 2], [1, 2, 3, 4]], np.float32)
    masks = np.array([[1, 0, 1, 1], [1, 0, 1, 0], [0, 0, 0, 0]], np.int8)
    expected = legal_priors(torch.tensor(logits), torch.tensor(masks)).numpy()
    np.testing.assert_allclose(priors_of(logits, masks), expected, rtol=1e-5, strict=True)


def test_a_search_multiplies_on_one_thread_and_leaves_the_users_count(monkeypatch):
    libraries = ThreadpoolController().lib_controllers
    numpys = next((each for each in libraries if "numpy" in each.filepath), None)
    if numpys is None:
        pytest.skip("this NumPy brings no BLAS of its own")
    outputs, seen = FrozenNetwork.outputs, set()

    def watched(*arguments):
        seen.add(numpys.num_threads)
        return outputs(*arguments)

    monkeypatch.setattr(FrozenNetwork, "outputs", watched)
    numpys.set_num_threads(2)
    make_agent("alphago:simulations=4").plan(Position(GAME))
    assert seen == {1}
    assert numpys.num_threads == 2
