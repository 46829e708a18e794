"""One network that learns on several sizes of board."""

import numpy as np
import pytest

from planzoo.envs import Position, UsageError, make_game
from planzoo.envs.go.replay import Move
from planzoo.envs.go.sgf import SgfGame
from planzoo.planners import make_agent
from planzoo.training import Run, train
from planzoo.training.algorithms.alphago import losses

GAME = "go:board_size=5,komi=0.5"
BRIEF = {"steps": 8, "batch": 8, "games": 4, "width": 8, "blocks": 1, "trials": 0, "held_out": 0}
STAGES = {
    "policy_iterations": 1,
    "rollout_iterations": 1,
    "reinforcement_iterations": 1,
    "value_iterations": 1,
}
OPENINGS = {5: [12, 7, 11, 13], 4: [1, 14, 7], 6: [14, 21]}


@pytest.fixture
def records(tmp_path):
    games = [
        SgfGame(
            board_size=size,
            komi=0.5,
            steps=tuple(Move(i % 2, move) for i, move in enumerate(moves)),
        )
        for size, moves in OPENINGS.items()
    ]
    (file := tmp_path / "games.sgf").write_bytes(b"".join(each.encode() for each in games))
    return file


def test_it_learns_the_records_of_each_size_that_is_named(records, tmp_path, caplog):
    settings = BRIEF | {"steps": 150, "width": 16, "learning_rate": 0.02, "other_sizes": [4]}
    learned = train("alphago", GAME, tmp_path / "run", records=records, until=1, **settings)
    assert learned.run["sources"]["games_of_size_4"] == 1
    assert "left out 1 games not on 5x5 or 4x4" in caplog.text
    agent = make_agent("alphago:simulations=0", checkpoint=learned.folder)
    for size in (5, 4):
        *before, last = OPENINGS[size]
        assert agent.act(Position(make_game("go", board_size=size)).after(before)) == last


def test_self_play_is_on_every_size_with_about_as_many_cells_in_a_batch(
    records, tmp_path, monkeypatch
):
    settings = BRIEF | STAGES | {"steps": 60, "other_sizes": [3, 4]}
    run, seen = Run("alphago", GAME, tmp_path / "run", records=records, **settings), set()
    run.train(until=3)
    errors_of = losses.errors_of

    def watched(network, samples, temperature):
        assert network.design.actions == samples.masks.shape[1]
        seen.add(samples.observations.shape[:2])
        return errors_of(network, samples, temperature)

    monkeypatch.setattr(losses, "errors_of", watched)
    assert all(np.isfinite(each).all() for each in run.train().network().arrays().values())
    assert seen == {(8, 5), (12, 4), (22, 3)}


@pytest.mark.parametrize("share", [0.1, 0.6])
def test_the_other_boards_get_their_share_of_the_batches(share, records, tmp_path, monkeypatch):
    settings = BRIEF | {"steps": 150, "other_sizes": [4], "other_share": share}
    run, sizes = Run("alphago", GAME, tmp_path / "run", records=records, **settings), []
    errors_of = losses.errors_of

    def watched(network, samples, temperature):
        sizes.append(samples.observations.shape[1])
        return errors_of(network, samples, temperature)

    monkeypatch.setattr(losses, "errors_of", watched)
    run.train(until=1)
    assert sizes.count(4) / len(sizes) == pytest.approx(share, abs=0.1)


def test_such_a_run_resumes_bit_for_bit(records, tmp_path):
    settings = BRIEF | STAGES | {"records": records}
    unbroken = train("alphago:other_sizes=[4,3,5]", GAME, tmp_path / "unbroken", **settings)
    train("alphago:other_sizes=[4,3,5]", GAME, tmp_path / "resumed", until=3, **settings)
    assert train("alphago", GAME, tmp_path / "resumed", records=records).files == unbroken.files


@pytest.mark.parametrize(
    ("spec", "problem"),
    [
        ("other_sizes=9", r"a list such as \[9,13\]"),
        ("other_sizes=[9,99]", "other_sizes .* 25"),
        ("other_sizes=[9],other_share=1", "other_share .* 0.9"),
        ("other_sizes=[9],any_size=false", "needs any_size=true"),
    ],
)
def test_bad_sizes_are_refused(spec, problem, records, tmp_path):
    with pytest.raises(UsageError, match=problem):
        Run(f"alphago:{spec}", GAME, tmp_path / "run", records=records)
