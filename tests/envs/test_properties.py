"""What holds in every game, whatever its settings and moves. The examples are seeded."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some

from planzoo.envs import Episode, Position, make_game
from planzoo.envs.files.records import GameRecord
from planzoo.envs.go.board import BLACK, WHITE

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=30)
SEEDS = some.integers(0, 2**32)


def games(name, **choices):
    return some.builds(make_game, some.just(name), **choices)


GAMES = {
    "tictactoe": games("tictactoe"),
    "coin_race": games(
        "coin_race",
        rounds=some.integers(1, 12),
        max_stride=some.integers(1, 6),
        p_heads=some.floats(0, 1),
    ),
    "go": games(
        "go",
        board_size=some.integers(2, 8),
        komi=some.integers(-20, 20).map(lambda halves: halves / 2),
        ko=some.sampled_from(["positional", "situational", "simple"]),
        scoring=some.sampled_from(["area", "territory"]),
    ),
    "platformer": games(
        "platformer",
        players=some.integers(1, 2),
        difficulty=some.integers(0, 10),
        frame_skip=some.integers(2, 8),
        action_noise=some.sampled_from([0, 0.3]),
        time_limit=some.integers(1, 12),
    ),
}


def play_on(episode, seed, moves=10**6):
    """The rewards of so many random moves, by player and objective."""
    random = np.random.default_rng(seed)
    total = np.zeros((episode.game.player_count, episode.game.objective_count))
    for _ in range(moves):
        if episode.is_over:
            break
        total += episode.play(random.choice(np.flatnonzero(episode.mask)))
    return total


def begin(game, seed):
    return Episode.begin(game, np.random.default_rng(seed))


def scores(game, state):
    """What the final position is worth, read off it with no regard to the rewards."""
    if game.name == "platformer":
        return [list(game.score(state, seat).values()) for seat in range(game.players)]
    if game.name == "coin_race":
        lead = 2 * np.sign(state[0] - state[1])
    elif game.name == "go":
        owners, stones = game.owners(state), game.stones(state)
        counted = owners if game.scoring == "area" else owners[owners != stones]
        prisoners = np.subtract(*game.prisoners(state)) if game.scoring == "territory" else 0
        lead = np.sign(np.sum(counted == BLACK) - np.sum(counted == WHITE) + prisoners - game.komi)
    else:
        marks = Position(game, state).observe(0) @ [1, -1]
        lines = [*marks.sum(axis=0), *marks.sum(axis=1), marks.trace(), marks[::-1].trace()]
        lead = (3 in lines) - (-3 in lines)
    return [[lead], [-lead]]


@pytest.mark.parametrize("name", GAMES)
@seeded
@given(data=some.data(), seed=SEEDS, moves=some.integers(0, 60))
def test_a_copy_has_the_same_future_and_leaves_the_original_alone(name, data, seed, moves):
    episode = begin(data.draw(GAMES[name]), seed)
    play_on(episode, seed, moves)
    before, copies = episode.state.tobytes(), [copy.deepcopy(episode)]
    copies.append(pickle.loads(pickle.dumps(episode)))
    earned = [play_on(each, seed + 1).tolist() for each in copies]
    assert episode.state.tobytes() == before
    assert earned == [play_on(episode, seed + 1).tolist()] * 2
    assert [each.history for each in copies] == [episode.history] * 2


@pytest.mark.parametrize("name", GAMES)
@seeded
@given(data=some.data(), seed=SEEDS)
def test_a_saved_record_replays_to_the_same_end(name, tmp_path_factory, data, seed):
    episode = begin(data.draw(GAMES[name]), seed)
    returns = play_on(episode, seed) @ episode.weights
    file = tmp_path_factory.getbasetemp() / "property.json"
    record = GameRecord.load(GameRecord.of(episode, returns=returns).save(file, overwrite=True))
    *_, last = record.positions()
    assert last.is_over
    assert last.key == episode.position().key
    assert record.replayed_returns() == pytest.approx(returns)


@pytest.mark.parametrize("name", GAMES)
@seeded
@given(data=some.data(), seed=SEEDS)
def test_rewards_add_up_to_the_score(name, data, seed):
    episode = begin(data.draw(GAMES[name]), seed)
    total = play_on(episode, seed)
    np.testing.assert_allclose(total, scores(episode.game, episode.state), atol=1e-9)


@pytest.mark.parametrize("name", ["tictactoe", "go"])
@seeded
@given(data=some.data(), seed=SEEDS, turn=some.integers(1, 7))
def test_a_turned_game_goes_the_same_way(name, data, seed, turn):
    game = data.draw(GAMES[name])
    (cells, actions), random = game.symmetries()[turn], np.random.default_rng(seed)
    plain, turned = begin(game, seed), begin(game, seed)
    while not plain.is_over:
        action = random.choice(np.flatnonzero(plain.mask))
        assert np.array_equal(plain.play(action), turned.play(np.argsort(actions)[action]))
        assert np.array_equal(turned.mask, plain.mask[actions])
        assert np.array_equal(turned.observe(0).ravel(), plain.observe(0).ravel()[cells])


@seeded
@given(game=GAMES["coin_race"], seed=SEEDS)
def test_heads_and_tails_can_swap_names(game, seed):
    episode = begin(make_game("coin_race", **game.settings | {"p_heads": 0.5}), seed)
    play_on(episode, seed)
    swapped = Position(episode.game).after(each ^ 1 for each in episode.history)
    assert np.array_equal(swapped.observe(0), episode.observe(0))
