"""The networks' input planes and the learned rollouts, against slow versions on sgfmill's board."""

import numpy as np
import pytest
from sgfmill.boards import Board

from planzoo.envs import Position, UsageError, make_game
from planzoo.envs.core.game import new_scratch
from planzoo.envs.core.randomness import new_rng
from planzoo.envs.core.referee import referee_of
from planzoo.envs.go import features, learned_playouts
from planzoo.envs.go.learned_playouts import weight_count, weight_indexes

GO = make_game("go")
NAMES = [GO.action_name(action) for action in range(82)]


def play(vertices):
    return Position(GO).after(map(NAMES.index, vertices.split()))


def marked(position, plane):
    planes = features.expand(position.observation[np.newaxis])[0]
    return {NAMES[action] for action in np.flatnonzero(planes[..., plane])}


def random_positions(count, seed=0):
    random = np.random.default_rng(seed)
    for _ in range(count):
        position = Position(GO)
        for _ in range(random.integers(10, 120)):
            position = position.after([random.choice(position.legal_actions[:-1] or [81])])
        if not position.is_over:
            yield position


def peer_board(position):
    board, stones = Board(9), GO.stones(position.state)
    board.apply_setup(*(np.argwhere(stones == colour).tolist() for colour in (0, 1)), [])
    return board


def liberties(board, point):
    chain, found = [point], set()
    for row, column in chain:
        for beside in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
            if min(beside) < 0 or max(beside) > 8 or beside in chain:
                continue
            if board.get(*beside) is None:
                found.add(beside)
            elif board.get(*beside) == board.get(*point):
                chain.append(beside)
    return len(found)


def test_liberties_before_and_after_a_move_are_the_true_ones():
    for position in random_positions(12):
        board, own = peer_board(position), "bw"[position.player]
        planes = features.expand(position.observation[np.newaxis])[0]
        for point in np.ndindex(9, 9):
            cell = planes[point]
            if (colour := board.get(*point)) is not None:
                first = features.LIBERTIES + 3 * (colour != own)
                assert list(cell[first : first + 3]) == [
                    liberties(board, point) == n for n in (1, 2, 3)
                ]
                continue
            after = board.copy()
            after.play(*point, own)
            captures = len(after.list_occupied_points()) <= len(board.list_occupied_points())
            captures &= after.get(*point) is not None
            assert cell[features.CAPTURES] == captures
            if not captures:
                count = min(liberties(after, point), 4) if after.get(*point) else 0
                first = features.LIBERTIES_AFTER
                assert list(cell[first : first + 4]) == [count == n for n in (1, 2, 3, 4)]


def test_recent_moves_passes_and_captures_are_read_off_the_history():
    position = play("A2 A1 E5 pass B1")
    recent = [marked(position, features.RECENT + age) for age in range(4)]
    assert recent == [{"B1"}, set(), {"E5"}, {"A1"}]
    assert marked(position, features.JUST_TAKEN) == {"A1"}
    assert marked(position.after([NAMES.index("J9")]), features.AREA) == {"A1"}
    assert not marked(position, features.PASSED) | marked(Position(GO), features.PASSED)
    assert len(marked(play("E5 pass"), features.PASSED)) == 81


def test_a_ladder_catches_a_stone_unless_a_breaker_waits():
    # Black's atari at E4 drives the stone to the upper right, and that at F5 to the lower left.
    shape = "D5 E5 E6 {} F4 {}"
    open_ = play(shape.format("pass", "pass"))
    assert marked(open_, features.CATCHABLE) == {"E5"}
    assert marked(open_, features.CATCHES) == {"E4", "F5"}
    assert marked(play(shape.format("G7", "pass")), features.CATCHES) == {"F5"}
    assert marked(play(shape.format("G7", "C3")), features.CATCHABLE) == set()
    assert marked(open_.after([NAMES.index("E4")]), features.DOOMED) == {"E5"}
    assert marked(play(shape.format("G7", "pass") + " E4"), features.DOOMED) == set()


def test_planes_turn_with_the_board():
    seen = np.array([each.observation for each in random_positions(30, seed=1)])
    for turn in (lambda each: np.rot90(each, axes=(1, 2)), lambda each: each[:, ::-1]):
        np.testing.assert_array_equal(features.expand(turn(seen)), turn(features.expand(seen)))


def test_nonsense_planes_do_no_harm():
    noise = np.random.default_rng(0).integers(-1, 2, (300, 9, 9, 17))
    assert np.isfinite(features.expand(noise)).all()


def logits_of(position, weights):
    cues, mask = np.zeros((82, learned_playouts.CUES), np.int32), np.zeros(82, np.int8)
    room = np.zeros(82, np.int32)
    referee_of(GO).call(learned_playouts.list_cues, position.state, room, cues, mask)
    return np.where(mask, weights[weight_indexes(cues)].sum(axis=1), -np.inf)


def draw_many(game, state, scratch, counts):
    for _ in range(20_000):
        counts[game.rollout_action(state, scratch)] += 1


@pytest.fixture(scope="module")
def weights():
    weights = np.random.default_rng(0).normal(0, 0.5, weight_count())
    return weights.astype(np.float32)


def test_rollouts_draw_by_the_softmax_that_training_fits(weights):
    tutored = GO.with_rollout_policy(weights)
    scratch = new_scratch(GO, new_rng(np.random.default_rng(0)))
    for position in random_positions(8, seed=2):
        odds, counts = np.exp(logits_of(position, weights)), np.zeros(82)
        odds[81] = not odds.any()
        referee_of(tutored).call(draw_many, position.state, scratch, counts)
        assert not counts[position.action_mask == 0].any()
        np.testing.assert_allclose(counts / counts.sum(), odds / odds.sum(), atol=0.012)


def test_a_move_scores_alike_on_a_turned_board_and_for_either_colour(weights):
    for position in random_positions(5, seed=3):
        logits = logits_of(position, weights)
        for turn in GO.symmetries():
            turned = Position(GO).after([81, *np.argsort(turn.actions)[list(position.history)]])
            np.testing.assert_allclose(logits_of(turned, weights), logits[turn.actions], atol=1e-5)


def test_wrong_rollout_weights_are_refused(weights):
    for wrong in (weights[1:], weights * np.nan):
        with pytest.raises(UsageError, match="finite weights"):
            GO.with_rollout_policy(wrong)
