"""The batch that training plays, against single episodes."""

import itertools

import numpy as np
import pytest

from planzoo.envs import Episode, make_game
from planzoo.planners.networks.inputs import Frames, Reader
from planzoo.training.playing.environments import GameEnvironment
from planzoo.training.playing.episodes import ENDED, PLAYING, new_games, play
from planzoo.training.selfplay.recipe import Recipe


def begun(game, seeds, frames=1):
    environment = GameEnvironment(game)
    design = Recipe(frames=frames).design(environment)
    return environment, design, environment.episodes(design, new_games(game.traits, seeds))


def at_random(turn):
    random = np.random.default_rng(turn.masks.sum() + turn.observations[0].size)
    return (random.random(turn.masks.shape) + turn.masks).argmax(axis=1)


@pytest.mark.parametrize("spec", ["tictactoe", "coin_race", "platformer:time_limit=1,frame_skip=4"])
def test_each_row_is_the_episode_of_its_seed(spec):
    game, seeds = make_game(spec), [5, 6, 7]
    _, _, episodes = begun(game, seeds, frames=3)
    reader, stacks = Reader(game.traits.observation_space), [Frames(3) for _ in seeds]
    singles = [Episode.begin(game, np.random.default_rng(seed)) for seed in seeds]
    for turn, rewards in play(episodes, at_random):
        for place, row in enumerate(turn.rows):
            single = singles[row]
            seen = stacks[row].add(single.player, reader.read(single.observe(single.player)))
            np.testing.assert_equal([part[place] for part in turn.frames], seen)
            np.testing.assert_equal(turn.masks[place], single.mask)
            paid = single.play(int(episodes.actions(row)[-1]))
            np.testing.assert_allclose(rewards[place], paid)
    assert all(single.is_over for single in singles)
    assert (episodes.status == ENDED).all()


@pytest.mark.parametrize("spec", ["coin_race", "platformer:time_limit=1,frame_skip=4,players=2"])
def test_open_games_are_taken_up_where_they_were(spec):
    environment, design, episodes = begun(make_game(spec), [1, 2, 3], frames=2)
    seeds = itertools.count(10)
    played = play(episodes, at_random, lambda rows: [next(seeds) for _ in rows])
    ends = sum((turn.status != PLAYING).sum() for turn, _ in itertools.islice(played, 40))
    assert ends >= episodes.count
    again, rows = environment.episodes(design, episodes.open_games()), np.arange(episodes.count)
    np.testing.assert_equal(again.look(rows), episodes.look(rows))
    np.testing.assert_equal(again.returns, episodes.returns)
