"""Training runs, and help with training elsewhere. Only starting a run imports torch; the `sb3`
module needs it, and is imported by its own name."""

from .imagination import Imagination, imagine
from .imitation import PlannerGames, planner_games
from .run.run import Progress, Run, train

__all__ = [
    "Imagination",
    "PlannerGames",
    "Progress",
    "Run",
    "imagine",
    "planner_games",
    "train",
]
