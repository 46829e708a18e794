"""Values are right at any scale of rewards, through time limits, and under masks."""

import numpy as np
import pytest
import torch
from gymnasium import spaces
from small_envs import Picky, Prizes, Wage, register

from planzoo.planners.networks import Design
from planzoo.planners.networks.factories import new_network
from planzoo.planners.networks.inputs import Reader
from planzoo.training import Run, train

SMALL = {"games": 8, "moves": 4, "steps": 12, "batch": 32, "width": 64, "trials": 0}
QUICK = SMALL | {"iterations": 14, "simulations": 2, "learning_rate": 0.02, "replay": 100}
LEARNERS = ["alphazero", "muzero", "actor_critic"]


def start_value(checkpoint):
    seen = [np.zeros((1, 1), np.float32)], np.ones((1, 2), np.int8)
    return checkpoint.network().evaluate(*seen)[1][0]


@pytest.mark.parametrize("algorithm", LEARNERS)
@pytest.mark.parametrize(("unit", "limit"), [(1e-6, {}), (1e9, {"value_limit": 1})])
def test_no_scale_of_returns_saturates(tmp_path, monkeypatch, algorithm, unit, limit):
    env = f"{register(monkeypatch, Prizes)}:unit={unit},length=3"
    trained = train(algorithm, env, tmp_path, discount=1, **QUICK | limit)
    assert start_value(trained) / unit == pytest.approx(12, rel=0.05)


def test_the_platformers_limit_follows_its_weights(tmp_path):
    limits = [
        train("muzero", f"platformer:weights=[distance={weight}]", tmp_path / str(weight), until=1,
              **SMALL | {"steps": 1, "moves": 8}).design.value_limit
        for weight in (1, 1024)
    ]  # fmt: skip
    assert limits[1] == pytest.approx(1024 * limits[0], rel=0.01)


@pytest.mark.parametrize(
    ("algorithm", "outcomes"), [("alphazero", 1), ("actor_critic", 1), ("muzero", 1), ("muzero", 2)]
)
def test_raising_the_limit_keeps_the_predictions(algorithm, outcomes):
    parts = Reader(spaces.Box(0, 1, (4,))).parts
    design = Design(parts=parts, actions=2, players=1, value_limit=50, bins=61, outcomes=outcomes)
    network, random = new_network(algorithm, design, 0), np.random.default_rng(0)
    seen = [random.random((32, 4), np.float32)], np.ones((32, 2), np.int8)
    with torch.no_grad():
        for name, weights in network.named_parameters():
            if name.endswith("output.weight"):  # smooth over bins, as trained rows are
                slope = torch.linspace(-1, 1, len(weights))[:, None] if len(weights) > 60 else 0.2
                weights += slope * network.tensor(random.normal(0, 0.2, weights.shape[1]))
    before = network.evaluate(*seen)[1]
    network.raise_value_limit(150)
    assert network.design.value_limit == 150
    assert before.std() > 2
    assert network.evaluate(*seen)[1] == pytest.approx(before, abs=4)


def test_a_run_resumes_with_the_limit_that_it_had_reached(tmp_path, monkeypatch):
    env = register(monkeypatch, Prizes, kwargs={"unit": 100, "length": 30})
    settings = SMALL | {"steps": 4, "simulations": 2, "moves": 2, "n_steps": 30}
    limits = [
        train("muzero", env, tmp_path / "parts", until=until, **settings).design.value_limit
        for until in (1, 8)
    ]
    assert limits[1] > limits[0]
    whole = train("muzero", env, tmp_path / "whole", until=8, **settings)
    assert Run("muzero", env, tmp_path / "parts").checkpoint.files == whole.files


@pytest.mark.parametrize("algorithm", LEARNERS)
def test_a_time_limit_is_bootstrapped_through(tmp_path, monkeypatch, algorithm):
    env = register(monkeypatch, Wage, max_episode_steps=2)
    trained = train(algorithm, env, tmp_path, discount=0.7, **QUICK)
    assert start_value(trained) == pytest.approx(1 / 0.3, rel=0.1)  # were it an end, under 1.7


@pytest.mark.parametrize(
    ("by", "start"), [("method", 0), ("info", 0), ("observation", 0), ("method", -1), ("info", 2)]
)
def test_muzero_takes_only_the_actions_that_an_env_allows(tmp_path, monkeypatch, by, start):
    env = register(monkeypatch, Picky, kwargs={"by": by, "start": start}, max_episode_steps=5)
    settings = SMALL | {"steps": 1, "trials": 2, "wander": 0.5}
    assert train("muzero", env, tmp_path, until=1, **settings).run["curve"][-1]["return"] == 5
