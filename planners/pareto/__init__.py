from .agent import ParetoMCTS

__all__ = ["ParetoMCTS"]
