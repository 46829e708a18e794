"""Runs that start from AlphaGo's weights."""

import numpy as np
import pytest
from tiny_alphago import GAME, TINY, first_losses

from planzoo.envs import Position, UsageError, make_game
from planzoo.planners import make_agent
from planzoo.training import Run, train
from planzoo.training.playing.episodes import PLAYING


def _carrying_on(tiny, folder, **settings):
    """Its trainer, after one iteration in which several games end."""
    brief = {"games": 3, "moves": 120, "steps": 1, "batch": 8, "simulations": 4, "trials": 0}
    run = Run("alphazero", GAME, folder, start=tiny.folder, **brief | settings)
    run.train(until=1)
    return run.trainer


def test_alphazero_goes_on_learning_who_owns_each_point_at_the_end(tiny, tmp_path):
    trainer = _carrying_on(tiny, tmp_path)
    replay, game, random = trainer.replay, make_game(GAME), np.random.default_rng(0)
    rows = np.arange(1, replay.end, replay.games)
    episodes = np.split(rows, np.flatnonzero(replay.moves(rows)["status"] != PLAYING) + 1)
    assert len(episodes) > 1
    for episode in filter(len, episodes):
        moves, turns = replay.moves(episode), trainer.learner.symmetries.draw(len(episode), random)
        areas, is_known = trainer.learner._final_areas(replay, episode, turns)
        if moves["status"][-1] == PLAYING:
            assert not is_known.any()
            continue
        owners = game.owners(Position(game).after(moves["action"][:-1].tolist()).state).ravel()
        movers = moves["player"][:, np.newaxis]
        wanted = np.pad((owners == movers) * 1 - (owners == 1 - movers), ((0, 0), (0, 1)))
        assert is_known.all()
        assert (
            areas.tolist() == trainer.learner.symmetries.by_action(wanted, turns)[:, :-1].tolist()
        )
    assert trainer.learner.losses(trainer.network, replay, rows[:4], random).terms["area"].all()


def test_where_a_game_is_decided_the_network_plays_alone(tiny, tmp_path):
    replay = _carrying_on(tiny, tmp_path, decided=0.05, wander=0).replay
    rows = np.arange(replay.end)
    moves = replay.moves(rows)
    rows = rows[(moves["status"] == PLAYING) & ~moves["is_random"]]
    priors, values = tiny.network().evaluate(replay.observations(rows, 1), replay.masks(rows))
    is_own = np.isclose(replay.policies(rows), priors, atol=1e-5).all(axis=1)
    is_sure, has_choice = np.abs(values) > 0.051, replay.masks(rows).sum(axis=1) > 1
    assert 0 < is_sure.sum() < len(rows)
    assert is_own[is_sure].all()
    assert not is_own[(np.abs(values) < 0.049) & has_choice].any()
    assert (replay.moves(rows)["action"] == replay.policies(rows).argmax(axis=1))[is_sure].all()


def test_alphazero_carries_on_from_its_weights(tiny, tmp_path):
    brief = {"games": 4, "moves": 5, "steps": 2, "batch": 8, "simulations": 4, "trials": 0}
    position = Position(make_game(GAME)).after([12, 7])
    seen = [position.observation[np.newaxis]], position.action_mask[np.newaxis]
    begun = train("alphazero", GAME, tmp_path, start=tiny.folder, until=0, **brief)
    np.testing.assert_equal(begun.network().evaluate(*seen), tiny.network().evaluate(*seen))
    further = train("alphazero", GAME, tmp_path, until=1)
    assert further.files != begun.files
    assert further.run["sources"] == {"start": tiny.files["weights"]}
    assert make_agent("alphazero", checkpoint=tmp_path).plan(position).simulations == 50
    with pytest.raises(UsageError, match="have width=8; leave that"):
        Run("alphazero:width=16", GAME, tmp_path / "wider", start=tiny.folder)
    with pytest.raises(UsageError, match="can't start from those weights"):
        Run("alphazero", "tictactoe", tmp_path / "other", start=tiny.folder)


def test_it_carries_on_from_its_own_weights(tiny, records, tmp_path):
    brief = {name: each for name, each in TINY.items() if name not in ("width", "blocks")}
    begun = train("alphago", GAME, tmp_path, records=records, start=tiny.folder, until=0, **brief)
    np.testing.assert_equal(begun.network().arrays(), tiny.network().arrays())
    further = train("alphago", GAME, tmp_path, records=records, until=1)
    assert further.files != begun.files
    assert further.run["sources"] == tiny.run["sources"] | {"start": tiny.files["weights"]}


def test_a_stage_that_is_left_out_keeps_the_network_of_the_start(tiny, records, tmp_path):
    left_out = {"policy_iterations": 0, "rollout_iterations": 0, "value_iterations": 0}
    given = TINY | left_out | {"records": records, "start": tiny.folder}
    whole = train("alphago", GAME, tmp_path / "whole", **given)
    before, after = tiny.network().arrays(), whole.network().arrays()
    changed = {name.split(".")[0] for name in before if (before[name] != after[name]).any()}
    assert changed == {"reinforced"}
    for stop in (0, 1, None):
        resumed = train("alphago", GAME, tmp_path / "resumed", until=stop, **given)
    assert resumed.files == whole.files
    with pytest.raises(UsageError, match="every stage has 0 iterations"):
        Run("alphago", GAME, tmp_path / "none", **given | {"reinforcement_iterations": 0})


def test_record_share_splits_a_batch_and_leaves_each_positions_weight(tiny, records, tmp_path):
    def losses_at(share):
        still = {"policy_iterations": 0, "rollout_iterations": 0, "reinforcement_rate": 0}
        given = TINY | still | {"batch": 256, "record_share": share, "records": records}
        run = Run("alphago", GAME, tmp_path / str(share), start=tiny.folder, **given)
        return first_losses(run)

    few, many = losses_at(0.25), losses_at(0.75)
    assert many["policy"] == pytest.approx(3 * few["policy"], rel=0.15)
    assert few["area"] == pytest.approx(3 * many["area"], rel=0.15)


def test_a_deeper_network_starts_by_playing_as_the_shallower_did(tiny, records, tmp_path):
    given = TINY | {"records": records, "start": tiny.folder}
    deeper = train("alphago", GAME, tmp_path / "deeper", until=0, **given | {"blocks": 5})
    position = Position(make_game(GAME)).after([12, 7, 6])
    seen = [position.observation[np.newaxis]], position.action_mask[np.newaxis]
    before, after = (each.network().evaluate(*seen) for each in (tiny, deeper))
    assert deeper.design.blocks == 5
    np.testing.assert_allclose(np.append(*after), np.append(*before), atol=1e-5)
    trained = train("alphago", GAME, tmp_path / "deeper", records=records, until=1).network()
    assert trained.encoder.tower.stretches[0][0].second.weight.any()
    with pytest.raises(UsageError, match="have blocks=1; give that many or more"):
        Run("alphago", GAME, tmp_path / "shallower", **given | {"blocks": 0})


def test_self_play_by_muon_resumes_bit_for_bit(tiny, tmp_path):
    brief = {"games": 4, "moves": 5, "steps": 2, "batch": 8, "simulations": 4, "trials": 0}
    brief |= {"muon": True, "start": tiny.folder}
    unbroken = train("alphazero", GAME, tmp_path / "unbroken", until=2, **brief)
    train("alphazero", GAME, tmp_path / "resumed", until=1, **brief)
    assert train("alphazero", GAME, tmp_path / "resumed", until=2).files == unbroken.files
    assert any(name.startswith("muon.") for name in unbroken.tensors("state"))


def test_on_the_games_own_scale_small_differences_of_value_move_the_policy_less(tiny, tmp_path):
    def distance_from_priors(rescale):
        replay = _carrying_on(tiny, tmp_path / rescale, moves=10, rescale=rescale).replay
        rows = np.arange(replay.end)
        priors, _ = tiny.network().evaluate(replay.observations(rows, 1), replay.masks(rows))
        return np.abs(replay.policies(rows) - priors).sum()

    assert 0 < distance_from_priors("bounds") < distance_from_priors("search")


def test_value_weight_scales_the_losses_of_the_value_and_the_areas_alone(tiny, tmp_path):
    brief = {"games": 3, "moves": 120, "steps": 1, "batch": 8, "simulations": 4, "trials": 0}
    usual, tripled = (
        first_losses(
            Run(
                "alphazero",
                GAME,
                tmp_path / str(each),
                start=tiny.folder,
                value_weight=each,
                **brief,
            )
        )
        for each in (1, 3)
    )
    assert usual["value"] > 0 < usual["area"]
    assert tripled == pytest.approx(usual | {name: 3 * usual[name] for name in ("value", "area")})
