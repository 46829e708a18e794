import collections
import contextlib
import time

import pygame
import pytest
from arena_games import Always, Bids, Crasher, Ponderer

from planzoo.arena import Match
from planzoo.arena.play import PlayWindow, fill_seats
from planzoo.arena.replay import ReplayWindow
from planzoo.envs import UsageError


@pytest.fixture
def open_window(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    with contextlib.ExitStack() as stack:

        def opened(*arguments, **options):
            window = stack.enter_context(contextlib.closing(PlayWindow(*arguments, **options)))
            window.update()
            return window

        yield opened


def press(window, key):
    pygame.event.post(pygame.Event(pygame.KEYDOWN, key=key))
    window.update()


def click(window, point):
    scale = window.layout.window._canvas_area().width / window.layout.width
    pygame.event.post(
        pygame.Event(pygame.MOUSEBUTTONDOWN, button=1, pos=pygame.Vector2(point) * scale)
    )
    window.update()


def click_action(window, action):
    area = window.session.episode.game.view().action_area(action)
    click(window, area.move(window.layout.picture_area.topleft).center)


def click_button(window, label):
    click(window, next(area for area, each in window.layout._buttons if each.label == label).center)


def run_until(window, condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        window.update()
        time.sleep(0.002)


@pytest.mark.parametrize(
    "given, seats, filled",
    [
        ([], 1, ["human"]),
        ([], 2, ["human", "mcts"]),
        (["uct"], 1, ["uct"]),
        (["uct"], 2, ["human", "uct"]),
        (["uct", "human"], 3, ["uct", "human", "mcts"]),
    ],
)
def test_empty_seats_are_filled(given, seats, filled):
    assert fill_seats(given, seats) == filled


def test_clicks_play_and_undo_takes_back_the_reply_too(open_window):
    window = open_window("tictactoe", ["human", Always(8)])
    session = window.session
    click_action(window, 5)
    run_until(window, lambda: session.is_humans_turn)
    click_action(window, 8)
    assert session.episode.history == [5, 8]
    click_button(window, "Undo (U)")
    assert session.episode.history == []
    assert not session.can_undo


def test_the_pass_has_a_button_and_a_new_game_follows_the_end(open_window):
    window = open_window("go:board_size=5", ["human", "human"])
    click_button(window, "pass")
    click_button(window, "pass")
    assert window._status() == "Game over: Black -1, White +1"
    press(window, pygame.K_n)
    assert window._status() == "Your move, Black"


def test_a_hint_finds_the_win_and_plays_nothing(open_window):
    window = open_window("tictactoe", ["human", "human"])
    for action in (0, 3, 1, 4):
        click_action(window, action)
    press(window, pygame.K_h)
    run_until(window, lambda: window.session.hint)
    assert window._status() == "Hint: 2, worth +1.00"
    assert len(window.session.episode.history) == 4


def test_an_adviser_that_refuses_the_game_says_so(open_window):
    window = open_window("coin_race", ["human", "human"], hint="alphabeta")
    press(window, pygame.K_h)
    run_until(window, lambda: "No hint: alphabeta can't play" in window._status())
    click_action(window, 3)
    assert window._status() == "Your move, Blue"


def test_the_window_answers_while_a_planner_thinks_and_drops_its_stale_move(open_window):
    ponderer = Ponderer()
    window = open_window("tictactoe", ["human", ponderer])
    click_action(window, 4)
    run_until(window, ponderer.began.is_set)
    click_action(window, 5)
    assert window.session.episode.history == [4]
    press(window, pygame.K_u)
    run_until(window, lambda: window.session._planning is None)
    assert ponderer.ended.is_set()
    assert window.session.episode.history == []


def test_planners_play_each_other_and_can_be_stepped_back(open_window):
    window = open_window(Bids(2, rounds=3), [Always(1), Always(2)])
    run_until(window, lambda: window.session.is_over)
    press(window, pygame.K_u)
    assert window.session.is_paused
    assert window.session.returns.tolist() == [3, 4]
    press(window, pygame.K_ESCAPE)
    assert not window.layout.window.is_open


def test_a_planners_crash_is_not_swallowed(open_window):
    with pytest.raises(ZeroDivisionError):
        run_until(open_window("tictactoe", [Crasher(), "human"]), lambda: False)


def test_many_actions_come_in_pages(open_window):
    window = open_window(Bids(1, choices=50))
    click_button(window, "More…")
    click_button(window, "More…")
    click_button(window, "49")
    assert window.session.episode.history == [49]


def test_real_time_waits_for_a_key_and_then_for_nobody(open_window):
    window = open_window(Bids(2, rounds=3, at_once=True), ["human", Ponderer()])
    assert window.session.is_paused
    press(window, pygame.K_x)
    run_until(window, lambda: window.session.is_over)
    assert window.session.episode.history == [1, 0] * 3
    with pytest.raises(UsageError, match="1 human"):
        open_window(Bids(2, at_once=True), ["human", "human"])


def test_two_people_share_the_keyboard(open_window, monkeypatch):
    window = open_window("platformer:players=2", ["human", "human"])
    held = collections.defaultdict(bool, {pygame.K_d: True, pygame.K_LEFT: True})
    monkeypatch.setattr(pygame.key, "get_pressed", lambda: held)
    press(window, pygame.K_d)
    run_until(window, lambda: len(window.session.episode.history) >= 4)
    episode = window.session.episode
    assert [*map(episode.game.action_name, episode.history[:4])] == ["right", "left"] * 2


def test_the_overlay_toggles(open_window):
    window = open_window(Bids(1, rounds=9999, at_once=True), [Always(1)])

    def is_shown():
        return window.layout.picture.get_at((955, 5)) == pygame.Color("red")

    press(window, pygame.K_o)
    run_until(window, is_shown)
    press(window, pygame.K_o)
    assert not is_shown()


def test_a_replay_steps_both_ways(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    match = Match("tictactoe", ["random", "random"], games=1)
    match.play()
    window = ReplayWindow(match.first_record, match.game)
    frames = []
    for key in (pygame.K_HOME, pygame.K_LEFT, pygame.K_RIGHT, pygame.K_END, pygame.K_LEFT):
        press(window, key)
        frames.append(window.frame)
    window.layout.window.close()
    last = len(match.first_record.history)
    assert frames == [0, 0, 1, last, last - 1]
