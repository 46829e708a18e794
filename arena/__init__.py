"""Matches, tournaments and ratings. The windows, in `play` and `replay`, import pygame."""

from .analysis import Analysis, Candidate, analyze
from .crew import WorkerLostError
from .fixtures import Fixture, Forfeit, GameResult
from .jobs import Job, Workers
from .match import Match, MatchResult, play_match
from .pool import LocalPool, Pool
from .ratings import Rating, elo_ratings
from .ray_pool import RayPool
from .tally import Tally
from .tournament import Tournament, TournamentResult, play_tournament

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
