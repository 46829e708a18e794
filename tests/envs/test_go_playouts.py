import numpy as np
import pytest

from planzoo.envs import Episode, Position, make_game
from planzoo.envs.core.game import new_scratch
from planzoo.envs.core.randomness import new_rng
from planzoo.envs.core.referee import referee_of
from planzoo.envs.go import board
from planzoo.envs.go.patterns import is_urgent_shape
from planzoo.planners import MCTS

GO = make_game("go", board_size=7)
NAMES = [GO.action_name(action) for action in range(50)]


def play(vertices):
    return Position(GO).after(map(NAMES.index, vertices.split()))


def draw(game, state, scratch, is_uniform):
    return game.random_action(state, scratch) if is_uniform else game.rollout_action(state, scratch)


def shares(position, is_uniform=False, draws=2000):
    scratch, state = new_scratch(GO, new_rng(np.random.default_rng(0))), position.state
    actions = [referee_of(GO).call(draw, state, scratch, is_uniform) for _ in range(draws)]
    return dict(zip(NAMES, np.bincount(actions, minlength=50) / draws, strict=True))


def test_the_fast_random_action_is_uniform_over_the_legal_ones():
    position = play("A2 G7 B1")
    expected = position.action_mask / position.action_mask.sum()
    drawn = np.array(list(shares(position, is_uniform=True, draws=40_000).values()))
    assert np.array_equal(drawn > 0, expected > 0)
    np.testing.assert_allclose(drawn, expected, atol=0.004)


def test_rollouts_capture_and_escape():
    assert shares(play("D5 G7 C4 G6 E4 D4"))["D3"] > 0.85
    assert shares(play("D4 D5 G7 C4 G6 E4"))["D3"] > 0.85


def test_a_hane_is_an_urgent_shape_in_every_direction_and_an_open_point_is_not():
    for moves, vertex in (("C5 D5 E5", "D4"), ("C5 C4 C3", "D4"), ("pass C3 D3 E3", "D4")):
        state = play(moves).state
        assert is_urgent_shape(GO.layout, state, GO.points[NAMES.index(vertex)])
        assert not is_urgent_shape(GO.layout, state, GO.points[NAMES.index("F2")] + board.FIELDS)


def test_rollouts_are_legal_keep_their_eyes_and_end_by_passing():
    random = np.random.default_rng(0)
    scratch, passed_out = new_scratch(GO, new_rng(random)), 0
    for _ in range(100):
        episode = Episode.begin(GO, random)
        while not episode.is_over:
            episode.play(referee_of(GO).call(draw, episode.state, scratch, False))
        passed_out += episode.history[-2:] == [49, 49]
        assert (GO.stones(episode.state) != board.EMPTY).sum() > 25
    assert passed_out >= 95


def liberties_and_size(stones, start):
    chain, liberties = [start], set()
    for row, column in chain:
        for near in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
            if min(near) >= 0 and max(near) < len(stones) and near not in chain:
                if stones[near] == stones[start]:
                    chain.append(near)
                elif stones[near] == board.EMPTY:
                    liberties.add(near)
    return len(liberties), len(chain)


def foresee(game, state, action):
    return board.self_atari_size(game.layout, state, game.points[action], state[board.MOVER])


def test_self_atari_is_foreseen_exactly():
    random, position, ataris = np.random.default_rng(0), Position(GO), 0
    while not position.is_over:
        moves = position.legal_actions[:-1]
        for action in moves:
            after = position.after([action]).state
            liberties, size = liberties_and_size(GO.stones(after), divmod(action, 7))
            captures = GO.prisoners(after) != GO.prisoners(position.state)
            expected = size if liberties == 1 and not captures else 0
            assert referee_of(GO).call(foresee, position.state, action) == expected
            ataris += expected > 0
        position = position.after([random.choice(moves or [49])])
    assert ataris > 50


@pytest.mark.parametrize("size", [13, 19])
def test_mcts_opens_a_large_board_in_the_corners_and_along_the_sides(size):
    go, lines = make_game("go", board_size=size), []
    for seed in range(2):
        agent, position = MCTS(seed=seed), Position(go)
        for _ in range(4):
            position = position.after([agent.act(position)])
        places = np.array([divmod(action, size) for action in position.history])
        lines.append(1 + np.minimum(places, size - 1 - places))
    assert all(set(game[0]) <= {3, 4} for game in lines)
    assert np.isin(np.min(lines, axis=2), (3, 4)).sum() >= 7
