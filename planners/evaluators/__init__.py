"""What guides a search from outside the game: values for positions, and policies over moves."""

from .guidance import Guidance, new_guidance
from .interface import Evaluator
from .networks import NetworkEvaluator
from .random_games import RandomGames
from .settings import EvaluatorSetting

__all__ = [
    "Evaluator",
    "EvaluatorSetting",
    "Guidance",
    "NetworkEvaluator",
    "RandomGames",
    "new_guidance",
]
