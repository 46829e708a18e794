import dataclasses
import multiprocessing

import pytest
from arena_games import Always, Bids, Crasher, Quitter
from pool_jobs import QUICK_START

from planzoo.arena import LocalPool, Match, Tally, Tournament, WorkerLostError, play_match
from planzoo.envs import UsageError
from planzoo.envs.files.records import GameRecord
from planzoo.planners import RandomAgent, UnsuitableGameError, register_agent

SEARCHERS = ["mcts:simulations=30", "uct:simulations=30"]


def untimed(match):
    return [dataclasses.replace(result, seconds=()) for result in match.results]


@pytest.mark.parametrize(
    ("partner", "result"), [("mcts:simulations=50", "win"), (Always(0), "loss")]
)
def test_a_team_wins_or_loses_together(partner, result):
    game, agents = (
        "platformer:play=team,level_seed=0,time_limit=40",
        ["mcts:simulations=50", partner],
    )
    assert [row["result"] for row in play_match(game, agents, games=1).rows()] == [result] * 2
    with pytest.raises(UsageError, match="has a team"):
        Tournament(game, ["random", "uct"])


def test_rows_have_each_agent_in_each_game():
    match = play_match(Bids(2, rounds=3), [Always(1), Always(2)], games=2, openings=0)
    assert [(row["number"], row["seat"], row["return"], row["result"]) for row in match.rows()] == [
        (0, 0, 3, "loss"),
        (0, 1, 6, "win"),
        (1, 0, 6, "win"),
        (1, 1, 3, "loss"),
    ]
    assert {(row["length"], row["moves"], row["level"]) for row in match.rows()} == {(6, 3, None)}


def test_a_row_names_its_level_and_its_objectives_add_up_to_its_return():
    match = Match("platformer:time_limit=1", ["random"], games=3)
    rows, traits = match.play().rows(), match.game.traits
    assert len({row["level"] for row in rows}) == 3
    assert rows[0]["level"] == match.first_record.settings["level_seed"]
    assert rows[0]["length"] == len(match.first_record.history)
    for row in rows:
        totals = [row[name] for name in traits.objectives]
        assert totals @ traits.weight_vector() == pytest.approx(row["return"])


def test_printed_results_show_their_tables():
    match = play_match("tictactoe", ["alphabeta", "alphabeta"], games=2, openings=0)
    assert str(match).splitlines()[-1].split()[:3] == ["alphabeta", "0-2-0", "50.0%"]
    tournament = Tournament("tictactoe", ["alphabeta", "random"], games=2).play()
    assert "Elo" in str(tournament)


def test_random_play_matches_the_exact_odds():
    match = play_match("tictactoe", ["random", "random"], games=2000)
    first = match.tally(0, seat=0)
    assert first.games == 1000
    low, high = first.interval
    assert low < 0.584921 + 0.126984 / 2 < high
    assert match.tally(0).wins == match.tally(1).losses


@pytest.mark.parametrize("players", [2, 3, 4])
def test_everyone_gets_every_seat_and_only_the_best_return_wins(players):
    agents = [Always(bid) for bid in range(players)]
    match = play_match(Bids(players, choices=4), agents, games=2 * players)
    for bid in range(players):
        assert match.tally(bid).mean_return == bid
        assert match.tally(bid).score == (bid == players - 1)
        assert [match.tally(bid, seat).games for seat in range(players)] == [2] * players
    assert match.distinct_games == players


def test_those_who_share_the_lead_draw():
    match = play_match(Bids(at_once=True), [Always(2), Always(2), Always(0)], games=3)
    assert [match.tally(agent).draws for agent in range(3)] == [3, 3, 0]


def test_alone_a_win_is_reaching_the_goal():
    scores = [play_match(Bids(1), [Always(bid)]).tally(0).score for bid in (1, 2)]
    assert scores == [0, 1]


def test_both_seatings_get_the_same_opening(tmp_path):
    match = play_match(
        "tictactoe", ["random", "random:seed=1"], games=4, openings=4, record=tmp_path
    )
    records = [GameRecord.load(file) for file in sorted(tmp_path.glob("*.json"))]
    openings = [record.history[:4] for record in records]
    assert openings[0] == openings[1] != openings[2] == openings[3]
    assert records[0].agents == records[1].agents[::-1] == ("random", "random:seed=1")
    assert [record.returns for record in records] == [each.returns for each in match.results]
    assert len(list(tmp_path.glob("*.gif"))) == 4
    with pytest.raises(UsageError, match="already exists"):
        Match("tictactoe", ["random", "random"], record=tmp_path)


def test_an_opening_never_ends_the_game():
    match = play_match("tictactoe", ["random", "random"], games=30, openings=8)
    assert all(sum(result.moves) == 1 for result in match.results)


def test_an_opening_of_go_has_no_pass_for_the_next_player_to_win_by():
    match = Match("go:board_size=3", ["random", "random"], games=200, openings=2)
    assert min(sum(result.moves) for result in match.play().results) > 1


def test_a_game_replays_alone_and_seeds_matter():
    whole = untimed(play_match("tictactoe", SEARCHERS, games=8, seed=5))
    assert untimed(play_match("tictactoe", SEARCHERS, games=1, seed=5, first_game=7)) == whole[7:]
    assert untimed(play_match("tictactoe", SEARCHERS, games=8, seed=6)) != whole
    reseeded = [f"{spec},seed=1" for spec in SEARCHERS]
    assert untimed(play_match("tictactoe", reseeded, games=8, seed=5)) != whole


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_results_do_not_depend_on_the_workers(method):
    class Local(RandomAgent):
        pass

    register_agent("local", Local)
    terms = {"game": "tictactoe", "agents": [SEARCHERS[0], "local"], "games": 12, "openings": 1}
    assert untimed(play_match(**terms)) == untimed(
        play_match(**terms, workers=LocalPool(2, method))
    )
    assert not multiprocessing.active_children()


@pytest.mark.parametrize("agent, error", [(Crasher, ZeroDivisionError), (Quitter, WorkerLostError)])
def test_a_failure_in_a_worker_comes_back(agent, error):
    with pytest.raises(error):
        play_match("tictactoe", [agent(), "random"], workers=LocalPool(2, QUICK_START))
    assert not multiprocessing.active_children()


def test_an_interrupted_match_keeps_its_games_and_carries_on():
    def interrupt(result):
        if result.fixture.number == 2:
            raise KeyboardInterrupt

    match = Match("tictactoe", ["random", "random"], games=6)
    with pytest.raises(KeyboardInterrupt):
        match.play(on_game=interrupt)
    assert match.result.games == 3
    assert untimed(match.play()) == untimed(play_match("tictactoe", ["random"] * 2, games=6))


def test_mistakes_are_refused_before_play(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UsageError, match="can't write in the folder"):
        Match("tictactoe", [Crasher(), "random"], record=tmp_path / "file" / "games")
    with pytest.raises(UnsuitableGameError):
        Match("coin_race", ["alphabeta", "random"])
    with pytest.raises(UsageError, match="must be a list"):
        Match("tictactoe", "random")


@pytest.mark.parametrize("wins, losses", [(0, 10), (7, 3), (81, 182), (1, 0)])
def test_the_interval_is_wilsons(wins, losses):
    stats = pytest.importorskip("scipy.stats")
    tally = Tally(wins=wins, draws=0, losses=losses, mean_return=0, seconds_per_move=0)
    expected = stats.binomtest(wins, wins + losses).proportion_ci(method="wilson")
    assert tally.interval == pytest.approx(tuple(expected))
