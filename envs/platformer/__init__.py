from .protocols import PROTOCOLS
from .rules import Platformer

__all__ = ["PROTOCOLS", "Platformer"]
