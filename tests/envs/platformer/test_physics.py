"""The player's motion, against figures measured in the Mario AI Framework."""

import numpy as np
import pytest
from platformer_play import SPRINT, WAIT, Run, game_on

from planzoo.envs import NOBODY
from planzoo.envs.core.referee import referee_of
from planzoo.envs.platformer import Platformer, pieces
from planzoo.envs.platformer.actions import DUCK, JUMP, LEFT, RIGHT
from planzoo.envs.platformer.state import LARGE


def close(value):
    return pytest.approx(value, rel=0.02)


def strides(run, action, ticks):
    return np.diff([run.player.x, *(run.hold(action).player.x for _ in range(ticks))])


@pytest.mark.parametrize(
    ("action", "first", "top", "jump"),
    [(RIGHT, [0.6, 1.134, 1.609], 5.45, 87.2), (SPRINT, [1.2, 2.268, 3.219], 10.91, 174.5)],
)
def test_speeds_and_jump_length(action, first, top, jump):
    run = Run("M", width=100)
    steps = strides(run, action, 70)
    assert steps[:3] == close(first)
    assert steps[-1] == close(top)
    start = run.player.x
    run.hold(action + JUMP).until(action + JUMP, lambda: run.player.on_ground)
    assert run.player.x - start == close(jump)


@pytest.mark.parametrize(
    ("held", "height", "ticks"), [(1, 26.1, 9), (2, 39.4, 11), (4, 53.9, 13), (8, 66.5, 16)]
)
def test_a_longer_press_jumps_higher(held, height, ticks):
    run = Run("M")
    ground, heights = run.player.y, []
    while not heights or not run.player.on_ground:
        heights.append(ground - run.hold(JUMP if len(heights) < held else WAIT).player.y)
    assert max(heights) == close(height)
    assert len(heights) == ticks


def can_pass(action, rows, edge):
    """Whether some take-off point, to the pixel, gets a player at top speed to the goal."""
    for before in range(-6, 70):
        run = Run(*rows, floor=False)
        run.player.x = edge * 16 - before
        run.player.vx = (10.909 if action == SPRINT else 5.454) * 0.89
        run.player.on_ground = run.player.may_jump = before >= -3
        if before > 4 or "#" not in rows[0]:
            run.hold(action + JUMP, 60)
        if run.game.has_won(run.episode.state, 0):
            return True
    return False


@pytest.mark.parametrize(("action", "widest"), [(RIGHT, 5), (SPRINT, 11)])
def test_widest_gap_and_highest_wall(action, widest):
    for extra in (0, 1):
        gap = ["M", "X" * 6 + "-" * (widest + extra) + "X" * 8]
        wall = ["------#"] * (3 + extra) + ["M-----#", "X" * 14]
        assert can_pass(action, gap, 6) == can_pass(action, wall, 6) == (not extra)


def test_a_jump_needs_the_button_released():
    run = Run("M").hold(JUMP, 30)
    assert run.player.on_ground
    assert not run.hold(WAIT).hold(JUMP).player.on_ground


def test_a_platform_is_passed_from_below_and_holds_from_above():
    run = Run("%%", "|", "M")
    ground = run.player.y
    assert run.hold(JUMP, 30).player.y == ground - 48


def test_only_ducking_gets_a_large_player_into_a_tunnel_and_it_crawls_out():
    rows = ["--------####"] * 6 + ["M"]
    assert Run(*rows, mode=LARGE).hold(SPRINT, 60).player.x == 8 * 16 - 5
    run = Run(*rows, mode=LARGE)
    run.until(SPRINT, lambda: run.player.x > 100).hold(DUCK, 20).hold(WAIT, 3)
    assert run.player.ducking
    assert run.hold(SPRINT, 30).player.x > 13 * 16
    assert not run.player.ducking


def test_a_small_player_does_not_duck_and_the_left_end_is_a_wall():
    run = Run("-M").hold(DUCK)
    assert not run.player.ducking
    assert run.hold(LEFT, 30).player.x == pieces.HALF_WIDTH


def test_positions_past_32767_pixels():
    game = game_on("M" + "-" * 2200 + "o" + "-" * 50 + "F", width=2300, time_limit=300)
    referee, state = referee_of(game), game.initial_state()
    rewards, places = referee.new_rewards(), []
    while game.is_playing(state, 0):
        referee.step(state, SPRINT, rewards)
        places.append(state[0].players[0].x)
    assert np.diff(places[50:]) == close(10.91)
    assert game.has_won(state, 0)
    assert game.score(state, 0)["coins"] == 1
    assert rewards[0, 0] == pytest.approx(places[-1] - 8)
    assert places[-1] > 36_000


def solid_cells(game, world):
    tiles, marks = game.layout.tiles, game.layout.marks
    spent = np.unpackbits(world.spent, bitorder="little")[marks].astype(bool)
    hidden = (tiles == pieces.HIDDEN_COIN) | (tiles == pieces.HIDDEN_GREEN)
    return np.where(hidden, spent, (tiles >= pieces.BRICK) & ~(spent & (tiles == pieces.BRICK)))


def rubble(random, players):
    """A cramped level of every kind of tile, with many power-ups."""
    cells = random.choice(list("-" * 34 + "#S?U?%12Qogk"), (9, 40))
    cells[-1, 0] = "M"
    return game_on(*map("".join, cells), width=40, players=players, time_limit=20)


@pytest.mark.parametrize("players", [1, 2])
def test_random_play_never_enters_a_wall(players):
    random, checked, grown = np.random.default_rng(players), 0, 0
    for seed in range(120):
        generated = Platformer(
            players=players, level_seed=seed, difficulty=seed % 11, time_limit=20
        )
        game = rubble(random, players) if seed % 4 else generated
        referee, state = referee_of(game), game.initial_state()
        world, rewards = state[0], referee.new_rewards()
        seats = list(world.players)
        world.players["mode"], world.players["ducking"] = seed % 3, True
        solid, spent = solid_cells(game, world), world.spent.tobytes()
        while game.to_move(state) != NOBODY:
            action = int(random.choice([*range(13), 5, 6, 7, 7]))
            for _ in range(random.integers(1, 8)):
                if game.to_move(state) != NOBODY:
                    referee.step(state, action, rewards)
                if spent != world.spent.tobytes():
                    solid, spent = solid_cells(game, world), world.spent.tobytes()
                for player in (each for each in seats if each.status == 0):
                    x, y = player.x, player.y
                    head = y - (24 if player.mode and not player.ducking else 12)
                    rows = slice(max(int(head // 16), 0), max(int(y // 16) + 1, 0))
                    assert x >= 4
                    assert not solid[int((x - 4) // 16) : int((x + 4) // 16) + 1, rows].any()
                    checked += 1
        grown += rewards[:, 5:7].sum()
    assert checked > 10_000
    assert grown > 10
