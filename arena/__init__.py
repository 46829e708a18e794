"""Matches, tournaments, sweeps, grades and analyses. The windows are in `play` and `replay`."""

from .analysis import Analysis, Candidate, analyze
from .fronts.front import Front, pareto_front
from .grades.grade import exploitability, grade
from .grades.report import Grade, Mistake
from .matches.match import Match, play_match
from .matches.ratings import Rating, elo_ratings
from .matches.results import Fixture, Forfeit, GameResult
from .matches.summary import MatchResult, TournamentResult
from .matches.tally import Tally
from .matches.tournament import Tournament, play_tournament
from .sweeps.summary import Combination, SweepResult
from .sweeps.sweep import Sweep, play_sweep
from .workers.dispatcher import WorkerLostError
from .workers.jobs import Job, Workers
from .workers.pool import LocalPool, Pool
from .workers.ray_pool import RayPool

__all__ = [
    "Analysis",
    "Candidate",
    "Combination",
    "Fixture",
    "Forfeit",
    "Front",
    "GameResult",
    "Grade",
    "Job",
    "LocalPool",
    "Match",
    "MatchResult",
    "Mistake",
    "Pool",
    "Rating",
    "RayPool",
    "Sweep",
    "SweepResult",
    "Tally",
    "Tournament",
    "TournamentResult",
    "WorkerLostError",
    "Workers",
    "analyze",
    "elo_ratings",
    "exploitability",
    "grade",
    "pareto_front",
    "play_match",
    "play_sweep",
    "play_tournament",
]
