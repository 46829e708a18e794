"""What a planner makes of one position, as figures and as pictures."""

from .analyzer import analyze
from .report import Analysis, Candidate

__all__ = ["Analysis", "Candidate", "analyze"]
