"""A user's own network in each learner."""

import json

import numpy as np
import pytest
import torch
from gymnasium import spaces
from torch import nn

from planzoo.cli import main
from planzoo.envs import Position, UsageError, make_game
from planzoo.planners import make_agent
from planzoo.training import Run, imagine, train

TINY = {"games": 4, "moves": 5, "steps": 2, "batch": 8, "simulations": 4, "trials": 0, "replay": 60}
START = Position(make_game("tictactoe"))


class Net(nn.Module):
    """With dropout and batch statistics, which must rest in play."""

    value_count = 1

    def __init__(self, observation_space, action_count):
        super().__init__()
        size = spaces.flatdim(observation_space)
        layers = nn.Flatten(), nn.Linear(size, 32), nn.BatchNorm1d(32), nn.ReLU(), nn.Dropout(0.1)
        self.body = nn.Sequential(*layers)
        self.policy, self.value = nn.Linear(32, action_count), nn.Linear(32, self.value_count)

    def forward(self, observations):
        features = self.body(observations)
        return self.policy(features), self.value(features)


class Critic(Net):
    value_count = 9


class Representation(nn.Sequential):
    def __init__(self, observation_space, action_count):
        super().__init__(nn.Flatten(), nn.LazyLinear(16), nn.Tanh())


class Dynamics(nn.Module):
    def __init__(self, observation_space, action_count):
        super().__init__()
        self.actions, self.layer = nn.Embedding(action_count, 16), nn.Linear(16, 17)

    def forward(self, latents, actions):
        output = self.layer((latents + self.actions(actions)).relu())
        return output[:, 1:].tanh(), output[:, 0]


class Prediction(Net):
    def __init__(self, observation_space, action_count):
        super().__init__(spaces.Box(-1, 1, (16,)), action_count)


THREE = Representation, Dynamics, Prediction


class Model(nn.Module):
    def __init__(self, *arguments):
        super().__init__()
        self.representation, self.dynamics, self.prediction = (each(*arguments) for each in THREE)


@pytest.mark.parametrize(
    ("algorithm", "game", "network"),
    [
        ("alphazero", "tictactoe", Net),
        ("actor_critic", "tictactoe", Critic),
        ("muzero:frames=2", "tictactoe", Model),
        ("muzero", "coin_race", THREE),
    ],
)
def test_it_trains_resumes_and_plays(tmp_path, algorithm, game, network):
    first = train(algorithm, game, tmp_path / "parts", network=network, until=1, **TINY)
    resumed = train(algorithm, game, tmp_path / "parts", network=network, until=3)
    whole = train(algorithm, game, tmp_path / "whole", network=network, until=3, **TINY)
    assert first.files != resumed.files == whole.files
    agent = make_agent(whole.algorithm, checkpoint=whole.folder, network=network)
    plans = [agent.plan(Position(make_game(game))) for _ in range(2)]
    assert plans[0].value == plans[1].value != 0
    if whole.algorithm == "muzero":
        assert len(imagine(game, whole.folder, steps=2, network=network).imagined_rewards) == 2


def test_the_checkpoint_plays_by_the_modules_own_outputs(tmp_path):
    trained = train("alphazero", "tictactoe", tmp_path, network=Net, until=2, **TINY)
    module = Net(START.game.traits.observation_space, 9).eval()
    weights = trained.tensors("weights")
    module.load_state_dict(
        {name: torch.tensor(weights[f"module.{name}"]) for name in module.state_dict()}
    )
    logits, value = module(torch.tensor(START.observation[np.newaxis], dtype=torch.float32))
    plan = make_agent("alphazero", checkpoint=tmp_path, network=Net, simulations=0).plan(START)
    assert plan.policy == pytest.approx(logits[0].softmax(0).tolist(), abs=1e-5)
    assert plan.value == pytest.approx(value.item(), abs=1e-5)


def test_a_dict_observation_comes_as_a_dict_of_its_spaces_shapes(tmp_path):
    class Both(Net):
        def __init__(self, observation_space, action_count):
            super().__init__(observation_space, action_count)
            assert {key: each.shape for key, each in observation_space.items()} == shapes

        def forward(self, observations):
            assert {key: each.shape[1:] for key, each in observations.items()} == shapes
            return super().forward(
                torch.cat([each.flatten(1) for each in observations.values()], 1)
            )

    game = make_game("platformer:time_limit=2")
    shapes = {key: each.shape for key, each in game.traits.observation_space.items()}
    assert train("alphazero", game, tmp_path, network=Both, until=1, **TINY).run["moves"] == 20


def test_a_class_in_a_file_serves_workers_and_specs_and_is_never_imported_unasked(tmp_path, capsys):
    file, marker, run = tmp_path / "net.py", tmp_path / "marker", tmp_path / "run"
    file.write_text(
        f"import torch\nopen({str(marker)!r}, 'w').close()\n"
        "class Mine(torch.nn.Linear):\n"
        "    def __init__(self, space, actions): super().__init__(18, actions + 1)\n"
        "    def forward(self, x): return super().forward(x.flatten(1)).split([9, 1], dim=1)\n"
    )
    spec = "alphazero:" + ",".join(f"{name}={value}" for name, value in TINY.items())
    options = "--network", f"python:{file}:Mine", "--until", "2", "--workers", "2"
    assert main(["train", spec, "tictactoe", "--out", str(run), *options]) == 0
    agent = f"alphazero:checkpoint='{run}',network='python:{file}:Mine'"
    assert make_agent(agent).plan(START).simulations == 50
    assert str(tmp_path) not in (run / "checkpoint.json").read_text()
    marker.unlink()
    file.write_text(file.read_text() + "\n")  # so that any import would run it again
    assert main(["match", "tictactoe", f"alphazero:checkpoint='{run}'", "random"]) == 2
    assert "network=python:FILE:Mine" in capsys.readouterr().err
    assert not marker.exists()


def test_another_class_is_refused_though_its_weights_fit(tmp_path):
    class Edited(Net):
        def forward(self, observations):
            return super().forward(1 - observations)

    class Wider(Net):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.spare = nn.Linear(2, 2)

    train("alphazero", "tictactoe", tmp_path, network=Net, until=1, **TINY)
    for network, message in [
        (None, "give that class as network=Net"),
        (Edited, "it gives other outputs"),
        (Wider, "Missing key"),
    ]:
        with pytest.raises(UsageError, match=message):
            Run("alphazero", "tictactoe", tmp_path, network=network)
        with pytest.raises(UsageError, match=message):
            make_agent("alphazero", checkpoint=tmp_path, network=network)
    assert json.loads((tmp_path / "checkpoint.json").read_text())["run"]["iteration"] == 1


@pytest.mark.parametrize(
    ("algorithm", "network", "message"),
    [
        ("alphazero", Critic, r"\(logits, values\), tensors of the shapes \(3, 9\) and \(3,\)"),
        ("actor_critic", Net, r"\(logits, action_values\)"),
        ("muzero", Net, "Net has no representation"),
        ("alphazero", THREE, "only muzero takes three"),
        ("alphazero", nn.Linear(2, 2), "already made"),
        ("alphazero", lambda: None, "too many positional arguments"),
        ("alphazero", lambda space, actions: None, "must give a torch.nn.Module"),
        ("alphazero:width=8", Net, "width shapes planzoo's network"),
        ("alphago", Net, "alphago takes no network"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_folder(tmp_path, algorithm, network, message):
    with pytest.raises(UsageError, match=message):
        Run(algorithm, "tictactoe", tmp_path / "run", network=network)
    assert not (tmp_path / "run").exists()
