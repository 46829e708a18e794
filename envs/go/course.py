from .replay import Move, Setup
from .replay import Replay as Course

__all__ = ["Course", "Move", "Setup"]
