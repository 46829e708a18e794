"""Matches, tournaments and ratings. The windows, in `play` and `replay`, import pygame."""

from .analysis import Analysis, Candidate, analyze
from .matches.fixtures import Fixture, Forfeit, GameResult
from .matches.match import Match, MatchResult, play_match
from .matches.ratings import Rating, elo_ratings
from .matches.tally import Tally
from .matches.tournament import Tournament, TournamentResult, play_tournament
from .workers.dispatcher import WorkerLostError
from .workers.jobs import Job, Workers
from .workers.pool import LocalPool, Pool
from .workers.ray_pool import RayPool

__all__ = [
    "Analysis",
    "Candidate",
    "Fixture",
    "Forfeit",
    "GameResult",
    "Job",
    "LocalPool",
    "Match",
    "MatchResult",
    "Pool",
    "Rating",
    "RayPool",
    "Tally",
    "Tournament",
    "TournamentResult",
    "WorkerLostError",
    "Workers",
    "analyze",
    "elo_ratings",
    "play_match",
    "play_tournament",
]
