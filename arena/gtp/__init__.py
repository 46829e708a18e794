"""Any agent as a Go engine."""

from .engine import GTPEngine

__all__ = ["GTPEngine"]
