"""What a planner makes of one position, as figures and as pictures."""

from .analyzer import analyze
from .findings import Candidate
from .report import Analysis

__all__ = ["Analysis", "Candidate", "analyze"]
