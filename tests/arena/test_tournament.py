import csv
import io
import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest
from arena_games import Always, Bids, Crasher, Quitter
from pool_jobs import QUICK_START

from planzoo.arena import LocalPool, Tournament, elo_ratings, play_tournament
from planzoo.envs import UsageError
from planzoo.planners import make_agent

VERSION_1 = Path(__file__).parent / "files" / "tournament-version-1.json"
TRIO = ["random"] * 3


def games_of(result):
    return [(each.fixture, each.fingerprint, each.returns) for each in result.results]


def test_three_wins_to_one_is_191_elo():
    first, second = elo_ratings([[0, 75_000], [25_000, 0]])
    assert first.elo == pytest.approx(-second.elo)
    assert first.elo - second.elo == pytest.approx(400 * math.log10(3), abs=0.01)


def test_the_intervals_hold_the_true_ratings_95_times_in_100():
    random, truth = np.random.default_rng(0), np.array([-250, -50, 100, 200])
    odds = 1 / (1 + 10 ** ((truth - truth[:, None]) / 400))
    hits = []
    for _ in range(300):
        wins = np.triu(random.binomial(30, odds), 1)
        ratings = elo_ratings(wins + np.tril(30 - wins.T, -1))
        hits += [each.low < true < each.high for each, true in zip(ratings, truth, strict=True)]
    assert 0.93 < np.mean(hits) < 0.98


@pytest.mark.parametrize("games", [1, 100_000])
def test_a_ladder_of_unbeaten_agents_is_finite_and_in_order(games):
    ratings = elo_ratings(np.triu(np.full((8, 8), games), 1))
    assert np.isfinite(ratings).all()
    assert (np.diff([each.elo for each in ratings]) < 0).all()


def test_the_cross_table_and_ranking_follow_the_games():
    result = play_tournament(Bids(2), [Always(1), Always(0), Always(2)], games=4)
    assert result.ranking == [2, 0, 1]
    assert result.agents == ("always", "always #2", "always #3")
    assert result.to_dict()["cross_table"] == [[None, 1, 0], [0, None, 0], [1, 1, None]]


def test_crashes_and_illegal_moves_forfeit_and_are_reported():
    result = play_tournament("tictactoe", ["random", Crasher(), Always(99)], games=2)
    assert result.tally(0).wins == 4
    assert [agent["forfeits"] for agent in result.to_dict()["agents"]] == [0, 3, 3]
    reasons = {each["agent"]: each["reason"] for each in result.forfeits}
    assert reasons["crasher"] == "ZeroDivisionError: [bold]oops"
    assert "not 99" in reasons["always"]
    repeater = play_tournament("tictactoe", ["random", Always(4)], games=2)
    assert ["is illegal" in each["reason"] for each in repeater.forfeits] == [True, True]


def test_an_agent_that_ends_its_process_forfeits_and_the_tournament_goes_on():
    agents, pool = [Always(0), Quitter(after=3), Always(1)], LocalPool(2, QUICK_START)
    result = play_tournament(Bids(2, rounds=3), agents, games=2, workers=pool)
    assert [result.tally(agent).wins for agent in range(3)] == [2, 0, 4]
    assert [each["agent"] for each in result.forfeits] == ["quitter"] * 4
    assert "its process ended" in result.forfeits[0]["reason"]
    assert {each.moves for each in result.results if each.forfeit} == {(2, 1), (2, 2)}


def test_a_resumed_and_extended_tournament_equals_one_played_at_once(tmp_path):
    def interrupt(result):
        if result.fixture.number == 2:
            raise KeyboardInterrupt

    file, played = tmp_path / "results.json", []
    with pytest.raises(KeyboardInterrupt):
        Tournament("tictactoe", TRIO[:2], games=4, file=file).play(on_game=interrupt)
    resumed = Tournament("tictactoe", TRIO, games=5, file=file).play(on_game=played.append)
    assert len(played) == 15 - 3
    assert games_of(resumed) == games_of(play_tournament("tictactoe", TRIO, games=5))
    assert Tournament("tictactoe", TRIO, games=5, file=file).result == resumed


@pytest.mark.parametrize(
    "change", [{"seed": 1}, {"openings": 1}, {"game": "coin_race"}, {"agents": TRIO[:2]}]
)
def test_another_tournaments_file_is_left_alone(change, tmp_path):
    file = Path(shutil.copy(VERSION_1, tmp_path))
    with pytest.raises(UsageError, match="another tournament"):
        play_tournament(**{"game": "tictactoe", "agents": TRIO} | change, file=file)
    assert file.read_bytes() == VERSION_1.read_bytes()


def test_the_first_format_resumes(tmp_path):
    file = shutil.copy(VERSION_1, tmp_path)
    assert Tournament("tictactoe", TRIO, file=file).result.games == 3


@pytest.mark.parametrize(
    "change",
    [{"fixture": [[0, 9], 0]}, {"outcomes": ["win", "win"]}, {"moves": [1]}, {"forfeit": 3}],
)
def test_a_damaged_file_is_refused(change, tmp_path):
    stored = json.loads(VERSION_1.read_text())
    stored["results"][0] |= change
    (tmp_path / "results.json").write_text(json.dumps(stored))
    with pytest.raises(UsageError, match="damaged"):
        Tournament("tictactoe", TRIO, file=tmp_path / "results.json")


def test_names_stay_text_in_a_spreadsheet():
    agents = [Always(bid) for bid in (3, 2, 1, 0)]
    for agent, name in zip(agents, ['a,"b"\nc', "=1+1", "-2", "@x"], strict=True):
        agent.name = name
    rows = list(csv.reader(io.StringIO(play_tournament(Bids(2, 4), agents).to_csv())))
    assert [row[0] for row in rows] == ["agent", 'a,"b"\nc', "'=1+1", "'-2", "'@x"]
    assert rows[0][-1] == "vs @x"
    assert float(rows[-1][1]) < 0


def test_a_file_takes_no_agent_that_it_could_not_know_again(tmp_path):
    with pytest.raises(UsageError, match="knows agents by their specs"):
        play_tournament("tictactoe", [make_agent("uct"), "random"], file=tmp_path / "games.json")


def test_a_read_only_file_stays_as_it_is(tmp_path):
    file = tmp_path / "games.json"
    play_tournament("tictactoe", ["random", "random"], games=2, file=file)
    file.chmod(0o444)
    before = file.read_bytes()
    with pytest.raises(UsageError, match="read-only"):
        play_tournament("tictactoe", ["random", "random"], games=4, file=file)
    assert file.read_bytes() == before
