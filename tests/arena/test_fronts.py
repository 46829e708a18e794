import dataclasses
import itertools
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from arena_games import Bids
from PIL import Image

from planzoo.arena import pareto_front
from planzoo.cli import main
from planzoo.envs import GameRecord, UsageError, register_game
from planzoo.planners import Agent, Plan, register_agent


@dataclasses.dataclass(frozen=True)
class Budget(Bids):
    """Each move adds 1 to one objective, so every split of `rounds` is on the front."""

    players: int = 1

    name = "budget"

    def declare(self):
        names = tuple(f"${'abcde'[each]}$" for each in range(self.choices))
        return dataclasses.replace(super().declare(), objectives=names, min_return=0)

    def step(self, state, action, rewards):
        rewards[0, action] += 1
        state.append(action)


class Splits(Agent):
    def choose(self, position, stop):
        choices, rounds = position.game.choices, position.game.rounds
        self.found = list(itertools.combinations_with_replacement(range(choices), rounds))
        plan = Plan.certain(0, choices)
        vars(plan)["front"] = np.array([np.bincount(each, None, choices) for each in self.found])
        return plan

    def lines(self, count):
        return self.found[:count]


@pytest.fixture(autouse=True)
def registered(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    register_agent("splits", Splits)


def test_the_command_gives_the_hypervolume_and_a_record_of_each_point(capsys):
    register_game("budget", Budget)
    line = "front budget:choices=2,rounds=3 splits --json --csv a.csv --picture a.png --record a"
    assert main(line.split()) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["front"] == [[0, 3], [1, 2], [2, 1], [3, 0]]
    assert (printed["reference"], printed["hypervolume"]) == ([-1, -1], 4 + 3 + 2 + 1)
    for number, point in enumerate(printed["front"]):
        record = GameRecord.load(f"a/point-{number:04}.json")
        assert np.bincount(record.history, None, 2).tolist() == point
        assert Image.open(f"a/point-{number:04}.gif").n_frames > 1
    assert len(Path("a.csv").read_text().splitlines()) == 5
    assert main(line.split()) == 2
    assert main(["front", "budget:choices=2,rounds=3", "splits", "--reference", "0,0"]) == 0
    assert "hypervolume 3 from (0, 0)" in capsys.readouterr().out


@pytest.mark.parametrize("objectives", [2, 3, 5])
def test_any_number_of_objectives_is_drawn(objectives):
    front = pareto_front(Budget(choices=objectives, rounds=2), "splits")
    assert front.save_picture("front.svg").read_text().count("$") >= 2 * objectives


@pytest.mark.parametrize(
    "game, agent, options, message",
    [
        ("tictactoe", "splits", {}, "one player and several objectives"),
        (Budget(), "random", {}, "finds no front"),
        (Budget(), "splits", {"reference": [0]}, "one number for each"),
    ],
)
def test_mistakes_are_named(game, agent, options, message):
    with pytest.raises(UsageError, match=message):
        pareto_front(game, agent, **options)


def test_the_deep_sea_treasure_has_its_published_hypervolume():
    pytest.importorskip("mo_gymnasium")
    front = pareto_front("gym:deep-sea-treasure-concave-v0", reference=[0, -25])
    assert (len(front.points), front.hypervolume) == (10, 1155)
    assert len(front.record(9).history) == -front.points[9, 1] == 19


def test_the_figure_names_its_level():
    game = "platformer:level=meadow,objectives=[time_left,coins],time_limit=1"
    figure = pareto_front(game, "pareto:simulations=10").figure()
    assert figure.get_suptitle().startswith("platformer, level meadow")


def test_a_pickled_front_keeps_its_points_when_it_is_measured():
    front = pareto_front(Budget(), "pareto:simulations=200")
    twin = pickle.loads(pickle.dumps(front))
    assert twin.hypervolume == front.hypervolume > 0
    assert twin.points.tolist() == front.points.tolist()
