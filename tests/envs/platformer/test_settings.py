"""Sets of levels, looks, protocols and picked objectives."""

import dataclasses
import json
import pickle

import numpy as np
import pytest
from platformer_play import SPRINT, WAIT, game_on

from planzoo.envs import Episode, Position, UsageError, make_game
from planzoo.envs.compiling.game_type import pack
from planzoo.envs.platformer import PROTOCOLS, Platformer, generator
from planzoo.envs.platformer.objectives import OBJECTIVES

THREE = ["time_left", "coins", "kills"]


def draws(game, count):
    random = np.random.default_rng(0)
    return [game.for_episode(random) for _ in range(count)]


def tiles_of(game):
    return game.layout.tiles.tobytes()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"levels": 0}, "levels"),
        ({"first_level": -1}, "first_level"),
        ({"levels": 5, "level": "meadow"}, "levels is for generated levels"),
        ({"first_level": 5, "level": "meadow"}, "first_level is for generated levels"),
        ({"difficulty": [6, 2]}, "least and its most"),
        ({"difficulty": [1, 2, 3]}, "least and its most"),
        ({"difficulty": [2, 11]}, "difficulty"),
        ({"look": "varied"}, "observation=pixels"),
        ({"objectives": []}, "a list"),
        ({"objectives": ["coin"]}, "coins"),
        ({"objectives": ["coins", "coins"]}, "coins twice"),
        ({"objectives": THREE, "weights": {"status": 1}}, "status"),
        ({"objectives": THREE, "weights": "progress"}, "weights of your own"),
    ],
)
def test_a_bad_setting_is_refused_with_the_cause(settings, message):
    with pytest.raises(UsageError, match=message):
        Platformer(**settings)


def test_each_reset_draws_from_a_fixed_set_and_says_which():
    games = draws(make_game("platformer:levels=5,first_level=100,difficulty=[2,6]"), 60)
    levels = {(game.episode_info()["level_seed"], tiles_of(game)) for game in games}
    expected = [Platformer(level_seed=100 + step, difficulty=2 + step) for step in range(5)]
    assert levels == {(game.level_seed, tiles_of(game)) for game in expected}
    again = make_game("platformer", **json.loads(json.dumps(games[0].settings)))
    assert (again, tiles_of(again)) == (games[0], tiles_of(games[0]))
    assert Platformer(level="meadow").episode_info() == {}


def test_a_fixed_set_makes_each_level_once_and_pickles_without_them():
    game = Platformer(levels=5)
    games = draws(game, 60)
    assert len(set(map(id, games))) == 5
    assert len(pickle.dumps(game)) < 1.5 * len(pickle.dumps(games[0]))
    assert draws(pickle.loads(pickle.dumps(game)), 60) == games


def test_a_level_seed_wins_over_the_set():
    (game,) = draws(dataclasses.replace(Platformer(levels=5), level_seed=77), 1)
    assert tiles_of(game) == tiles_of(Platformer(level_seed=77))


def test_sets_and_looks_need_no_compiled_code_of_their_own():
    varied = Platformer(levels=3, difficulty=[0, 4], observation="pixels", look="varied")
    games = [Platformer(), varied, *draws(varied, 1), varied.for_search()]
    assert len({pack(game).numba_type for game in games}) == 1


def test_a_varied_look_follows_the_level_and_changes_only_the_pixels():
    def start(seed, look):
        return Position(Platformer(level_seed=seed, observation="pixels", look=look))

    skies = {
        look: {start(s, look).observation[10, 10].tobytes() for s in range(10)}
        for look in ("plain", "varied")
    }
    assert (len(skies["plain"]), len(skies["varied"])) == (1, 10)
    assert (start(3, "varied").observation == start(3, "varied").observation).all()
    assert len({start(3, look).after([SPRINT] * 30).key for look in skies}) == 1


@pytest.mark.parametrize("name", PROTOCOLS)
def test_a_protocol_tests_on_levels_that_it_never_trains_on(name):
    train, test = (Platformer(**settings) for settings in PROTOCOLS[name][:2])
    assert train.first_level + train.levels <= test.first_level
    assert dataclasses.replace(test, levels=train.levels, first_level=0) == train


def test_picked_objectives_are_those_columns_of_the_whole_vector():
    whole, picked = (
        Position(game_on("M-o-o----o--F", objectives=names)) for names in (None, THREE)
    )
    assert picked.game.traits.objectives == tuple(THREE)
    assert picked.game.traits.weights == (2, 16, 42)
    while not whole.is_over:
        (whole, every), (picked, some) = whole.step(SPRINT), picked.step(SPRINT)
        assert some.tolist() == every[:, [OBJECTIVES.index(name) for name in THREE]].tolist()
    assert picked.has_won(0)


def test_under_picked_objectives_dying_costs_the_whole_clock():
    def time_left(action):
        game = game_on("M-------F", "XXX----XX", floor=False, objectives=THREE, time_limit=20)
        episode, total = Episode(Position(game), None), 0
        while not episode.is_over:
            total += episode.play(action)[0, 0]
        return total, episode.moves

    (fallen, moves), (waited, _) = time_left(SPRINT), time_left(WAIT)
    assert fallen == waited == -20
    assert moves < 30


def test_picked_objectives_have_finite_bounds_that_every_generated_level_keeps():
    traits = Platformer(objectives=list(OBJECTIVES)).traits
    assert np.isfinite([traits.min_return, traits.max_return]).all()
    for seed in range(200):
        level = generator.generate_level(seed, 10, for_team=seed % 2)
        assert len(level.tiles) <= generator.MAX_LENGTH
        assert len(level.spawns) <= generator.MAX_ENEMIES
        assert level.mark_count - len(level.spawns) <= generator.MAX_PRIZES
    assert game_on("M-oo-g-Q", objectives=THREE).traits.max_return == (0, 3, 1)
