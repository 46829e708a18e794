"""Races and teams: solid players, coming back, gates, rewards, and what players see."""

import collections
import hashlib
import itertools

import numpy as np
import pygame
import pytest
from platformer_play import SPRINT, WAIT, Run, game_on

from planzoo.envs import Episode, Position, UsageError, check_game
from planzoo.envs.platformer import Platformer, bodies, gates, observations, pieces, terrain
from planzoo.envs.platformer import observations_together as together
from planzoo.envs.platformer.actions import DUCK, JUMP, LEFT, RIGHT, RUN
from planzoo.envs.platformer.generator import generate_level
from planzoo.envs.platformer.route import BOUNCE_STEPS, SKY, map_steps
from planzoo.envs.platformer.state import AWAY, FIRE, PLAYING, SMALL
from planzoo.envs.platformer.together import AWAY_TICKS

FLOOR = 15 * 16 - 1
WALL = ("------###", "------###", "------###", "------H--", "--M---H----/--------F")
GATE = (*["--------#"] * 10, "--------H", "--M-----H-----------F", "XXXX^XXXXXX^" + "X" * 12)


class Interpreted(Platformer):
    compiled = False


def placed(*rows, at, play="team", **settings):
    """Each player is put at an x, or at an (x, y) in the air."""
    run = Run(*rows, play=play, players=len(at), **settings)
    for player, place in zip(run.world.players, at, strict=True):
        if isinstance(place, tuple):
            player.x, player.y, player.on_ground = *place, False
        else:
            player.x = place
    return run, *run.world.players


def play_at_random(game, seed):
    random = np.random.default_rng(seed)
    episode = Episode.begin(game, random)
    while not episode.is_over:
        yield episode, episode.play(int(random.choice([*range(13), *[5, 6, 7, 7] * 4])))


@pytest.mark.parametrize("play", ["race", "team"])
def test_the_game_keeps_the_interface(play):
    check_game(Platformer(play=play, time_limit=2, frame_skip=2), games=2)


def test_a_race_or_a_team_has_two_players_or_more():
    assert Platformer(play="race").players == Platformer(play="team").players == 2
    with pytest.raises(UsageError, match="at least two"):
        Platformer(play="team", players=1)


@pytest.mark.parametrize("play", ["race", "team"])
def test_a_player_blocks_another_and_is_not_pushed(play):
    run, runner, post = placed("M", at=(40, 200), play=play)
    run.hold((SPRINT, WAIT), 40)
    assert (runner.x, post.x) == (pytest.approx(200 - bodies.BODY_WIDTH), 200)


def test_a_player_stands_on_another_who_then_cannot_jump():
    run, rider, carrier = placed("M", at=((103, FLOOR - 40), 100))
    run.hold(WAIT, 10).hold((WAIT, JUMP), 5)
    assert (rider.y, rider.on_ground, carrier.y) == (FLOOR - 16, True, FLOOR)
    run.hold((WAIT, SPRINT), 15)
    assert rider.y == FLOOR


def test_a_bounce_off_a_head_goes_higher_than_a_jump_from_it():
    def peak(ticks_before_jumping):
        run, rider, _ = placed("M", at=((100, FLOOR - 30), 100))
        run.hold(WAIT, ticks_before_jumping)
        return FLOOR - min(float(rider.y) for _ in range(14) if run.hold((JUMP, WAIT)))

    assert peak(0) > peak(10) > 5 * 16


@pytest.mark.parametrize(("players", "kind"), [(2, Platformer), (4, Interpreted)])
def test_bodies_never_overlap_each_other_or_a_wall(players, kind):
    rows = ("----S-S---%%", "", "-------------#---##", "----M--#-----#---##-----#")
    game = game_on(*rows, width=30, play="team", players=players, time_limit=15, kind=kind)
    for seed in range(20 if players == 2 else 2):
        for episode, _ in play_at_random(game, seed):
            world = episode.state[0]
            solid = [each for each in world.players if each.x <= 29 * 16]
            for first, second in itertools.combinations(solid, 2):
                assert not (
                    bodies.share_columns(first, second) and bodies.share_rows(first, second)
                )
            assert all(terrain.fits(game.layout, world, each.x, each.y, 12) for each in solid)


def test_no_seat_starts_in_front_more_often():
    starts = [Platformer(play="race", level_seed=seed).initial_state() for seed in range(100)]
    leads = [float(np.diff(state["players"]["x"])[0, 0]) for state in starts]
    assert set(leads) == {-12, 12}
    assert 35 < leads.count(12) < 65


def test_one_who_dies_comes_back_small_on_the_last_safe_ground():
    rows = "M", "X" * 10 + "-" * 14 + "X" * 10
    run, faller, _ = placed(*rows, at=(60, 8), play="race", floor=False, mode=FIRE)
    run.until((RIGHT, WAIT), lambda: faller.status == AWAY)
    assert run.earned(0) == {"hurts": 1, "mode": -2}
    assert (faller.x, faller.y, faller.mode) == (8.5 * 16, FLOOR, SMALL)
    assert run.total[0, 0] == pytest.approx(faller.x - 60)
    run.hold((SPRINT, WAIT), AWAY_TICKS - 1)
    assert (faller.status, faller.x) == (AWAY, 8.5 * 16)
    assert run.episode.is_playing(0)
    assert run.hold(WAIT).player.status == PLAYING


def test_one_who_comes_back_lands_on_whoever_is_there():
    run, victim, other = placed("--M----y", at=(60, 8), play="race")
    run.until(WAIT, lambda: victim.status == AWAY)
    other.x, other.immune_ticks = victim.x, 100
    run.hold(WAIT, AWAY_TICKS + 1)
    assert (victim.status, victim.y) == (PLAYING, other.y - 16)


def test_the_first_to_the_goal_ends_the_race_for_all():
    run, *_ = placed("M---------F", at=(8, 40, 24), play="race", kind=Interpreted)
    run.hold((WAIT, SPRINT, RIGHT), 100)
    assert run.episode.is_over
    assert [run.earned(seat)["status"] for seat in range(3)] == [-1, 1, -1]
    assert [run.episode.position().has_won(seat) for seat in range(3)] == [False, True, False]


def test_a_dead_heat_or_the_clock_draws_a_race():
    heat, *_ = placed("M---------F", at=(100, (100, FLOOR - 16)), play="race")
    late, *_ = placed("M---------F", at=(8, 40), play="race", time_limit=1)
    for run in (heat.hold(SPRINT, 100), late.hold(WAIT, 100)):
        assert run.episode.is_over
        assert run.earned(0) == run.earned(1) == {}


def test_a_race_of_two_is_zero_sum_and_a_team_has_one_reward():
    race, team = (
        Platformer(play=play, difficulty=0, frame_skip=3, time_limit=60)
        for play in ("race", "team")
    )
    assert race.traits.zero_sum
    assert not Platformer(play="race", weights="progress").traits.zero_sum
    for seed in range(4):
        paid = np.array(
            [each @ race.traits.weight_vector() for _, each in play_at_random(race, seed)]
        )
        assert not paid.sum(axis=1).any()
        assert sorted(paid.sum(axis=0)) == [-1, 1]
        assert all((each[0] == each[1]).all() for _, each in play_at_random(team, seed))


def test_a_team_wins_only_once_all_have_arrived_and_pools_its_score():
    run, last, first = placed("M-o--o---F--", at=(8, 60), width=12)
    run.hold((WAIT, RIGHT), 60)
    assert first.x > 9 * 16
    assert run.episode.is_playing(1)
    run.hold((RIGHT, WAIT), 60)
    assert run.earned(0) == run.earned(1) == {"coins": 2, "status": 1}
    assert run.total[0, 0] == pytest.approx((last.x - 8 + first.x - 60) / 2)


def test_a_wall_takes_a_back_and_its_lever_opens_the_door_for_good():
    run, climber, helper = placed(*WALL, at=(8, 40))
    for _ in range(4):
        run.hold((WAIT, SPRINT + JUMP), 12).hold((WAIT, SPRINT), 6)
    assert helper.x < 6 * 16
    for _ in range(6):
        run.hold((RIGHT + JUMP, RIGHT), 12).hold(RIGHT, 6)
    assert gates.is_latched(run.game.layout, run.world, 0)
    assert climber.x > 12 * 16
    assert run.hold(SPRINT, 60).earned(1) == {"status": 1}


def test_a_gate_is_open_only_while_its_plate_is_held_and_never_shuts_on_anybody():
    run, helper, passer = placed(*GATE, at=(40, 100), floor=False)
    level = run.game.layout
    assert run.hold((WAIT, SPRINT), 30).world.players[1].x < 8 * 16
    helper.x = 4.5 * 16
    run.until((WAIT, RIGHT), lambda: passer.x > 8 * 16)
    helper.x, passer.vx = 40, 0
    assert gates.is_open(level, run.hold(WAIT, 5).world, 0)
    passer.x = 10 * 16
    assert run.hold((SPRINT, WAIT), 40).player.x < 8 * 16
    passer.x = 11.5 * 16
    assert run.hold((RIGHT, WAIT), 20).player.x > 9 * 16


@pytest.mark.parametrize(
    ("rows", "play", "message"),
    [
        (WALL, "apart", "play=team"),
        (WALL, "race", "play=team"),
        (["M--/"], "team", "no gate"),
        (["M-H/---H"], "team", "nothing opens the gate in column 8"),
        (["M-H//"], "team", "more than one lever"),
    ],
)
def test_gates_that_cannot_work_are_refused(rows, play, message):
    with pytest.raises(UsageError, match=message):
        game_on(*rows, play=play)


def test_the_team_levels_that_records_name_by_seed_never_change():
    levels = [generate_level(seed, seed % 11, for_team=True) for seed in range(110)]
    parts = [(each.tiles.tolist(), each.spawns.tolist()) for each in levels]
    assert hashlib.sha256(repr(parts).encode()).hexdigest()[:16] == "6118d5b8455cd6ae"


def test_every_team_level_has_obstacles_that_no_jump_clears():
    levels = [Platformer(level=name, play="team").layout for name in ("gatehouse", "ramparts")]
    levels += [generate_level(seed, seed % 11, for_team=True) for seed in range(66)]
    for level in levels:
        assert len(level.gates)
        for column in level.gates[:, 0]:
            to_gate = map_steps(np.pad(level.tiles, ((0, 0), (SKY, 0))), np.s_[column + 1 :])
            start = to_gate[int(level.start_x) // 16, SKY + int(level.start_y) // 16, 0]
            assert start > column + BOUNCE_STEPS - 5


@pytest.mark.parametrize("difficulty", [0, 3, 10])
def test_luck_gets_nobody_past_the_first_obstacle_alone(difficulty):
    for seed in range(4):
        game = Platformer(play="team", difficulty=difficulty, level_seed=seed, frame_skip=3)
        random, episode = np.random.default_rng(seed), Episode(Position(game), None)
        player, partner = episode.state[0].players
        partner.status, partner.ended_at = AWAY, 10**6
        if game.layout.gates[0, 0] > 30:
            player.x, player.y = (game.layout.gates[0, 0] - 25) * 16.0, 0
        for _ in range(200):
            episode.play(int(random.choice([SPRINT, SPRINT + JUMP] * 3 + [LEFT + RUN])))
            episode.play(WAIT)
        assert not gates.is_past(game.layout, player, 0)


def test_the_key_tells_apart_where_and_when_a_player_comes_back():
    game, keys = Platformer(play="race", level="meadow"), set()
    for column, ended_at in ((3, 0), (4, 0), (3, -5)):
        state = game.initial_state()
        player = state[0].players[0]
        player.status, player.safe_column, player.ended_at = AWAY, column, ended_at
        keys.add(Position(game, state).key)
    assert len(keys) == 3


def test_compiled_and_interpreted_rules_agree():
    for seed, play in enumerate(["team", "race"]):
        games = [kind(play=play, difficulty=8, time_limit=10) for kind in (Platformer, Interpreted)]
        for (fast, _), (slow, _) in zip(*(play_at_random(g, seed) for g in games), strict=True):
            assert fast.state.tobytes() == slow.state.tobytes()
        np.testing.assert_equal(fast.observe(0), slow.observe(0))


@pytest.mark.parametrize("observation", ["tiles", "vector", "pixels"])
@pytest.mark.parametrize("play", ["race", "team"])
def test_observations_stay_in_their_space(play, observation):
    game = Interpreted(play=play, observation=observation, frame_skip=15, time_limit=20)
    for episode, _ in itertools.islice(play_at_random(game, 1), 0, None, 4):
        assert game.traits.observation_space.contains(episode.observe(1))
    alone = Platformer(observation=observation).traits.observation_space
    assert (game.traits.observation_space == alone) == (play == "race" or observation == "pixels")


@pytest.mark.parametrize("observation", ["tiles", "vector", "pixels"])
def test_each_observation_shows_an_open_gate_a_far_rival_and_ones_own_absence(observation):
    def seen(*rows, at, away=False, **settings):
        run, player, _ = placed(*rows, at=at, observation=observation, kind=Interpreted, **settings)
        if away:
            player.status = AWAY
        view = run.hold(WAIT).episode.observe(0)
        return b"".join(map(bytes, view.values())) if observation == "tiles" else bytes(view)

    # The plate that the partner holds is out of view.
    far = (*GATE[:-1], "XXXX^" + "X" * 13 + "^" + "X" * 10)
    assert seen(*far, at=(100, 296), floor=False) != seen(*far, at=(100, 310), floor=False)
    race = {"play": "race"}
    assert seen("M", at=(400, 40), **race) != seen("M", at=(400, 800), **race)
    assert seen("M", at=(400, 40), **race) != seen("M", at=(400, 40), away=True, **race)


def test_the_grid_marks_gates_and_switches():
    run, *_ = placed(*GATE, at=(100, 72), floor=False)
    grid = run.episode.observe(0)["grid"]
    assert np.argwhere(grid[..., together.GATE] == 1).tolist() == [[7, 10], [8, 10]]
    assert np.argwhere(grid[..., together.SWITCH]).tolist() == [[9, 6], [9, 13]]
    assert grid[8, 10, observations.SOLID]
    grid = run.hold(WAIT).episode.observe(0)["grid"]
    assert (grid[8, 10, together.GATE], grid[8, 10, observations.SOLID]) == (2, 0)


def test_pictures_and_text_show_the_gate_open_and_shut():
    run, *_ = placed(*GATE, at=(100, 72), floor=False)
    view, door = run.game.view(), np.s_[48 + 26 * 16 : 48 + 30 * 16, 16 * 16 : 18 * 16]
    shut, text = view.picture(run.episode.state), str(run.episode.position())
    assert (view.picture(run.hold(WAIT).episode.state)[door] != shut[door]).mean() > 0.5
    assert "H" in text
    assert "H" not in str(run.episode.position())
    assert run.game.layout.tiles[8, 14] == pieces.GATE


def test_two_people_share_a_keyboard():
    view = Platformer(play="team").view()
    keys = collections.Counter([pygame.K_d, pygame.K_LSHIFT, pygame.K_w, pygame.K_DOWN])
    assert [view.action_for_keys(keys, person, 2) for person in (0, 1)] == [SPRINT + JUMP, DUCK]
    assert len(view.key_help_for(2)) == view.most_people == 2
