"""Matches, tournaments and sweeps as tables."""

from collections import Counter

from ..arena import MatchResult, SweepResult, TournamentResult
from .output import print_table, say


def print_match(game: str, result: MatchResult) -> None:
    _print_tables(game, result)
    if result.seats == 1 and not result.tally(0).wins:
        say("A lone player wins by reaching the goal. In a game without one, go by the return.")


def print_tournament(game: str, result: TournamentResult) -> None:
    _print_tables(game, result)
    forfeits = Counter(each["agent"] for each in result.forfeits)
    for agent, count in forfeits.items():
        first = next(each for each in result.forfeits if each["agent"] == agent)
        say(f"{agent} forfeited {count} game(s), the first by {first['reason']}", "yellow")


def print_sweep(result: SweepResult) -> None:
    say(f"{result.heading}: {result.games:,} games", "bold")
    print_table(*result.table())


def _print_tables(game: str, result: MatchResult) -> None:
    games = f"{result.games} game{'s' * (result.games != 1)}"
    say(f"{game}: {games}, {result.distinct_games} distinct", "bold")
    if 2 * result.distinct_games <= result.games:
        say(
            "Many games were repeats, so they show little of the agents; vary them with --openings."
        )
    for index, table in enumerate(result.tables()):
        if index:
            say()
        print_table(*table)
