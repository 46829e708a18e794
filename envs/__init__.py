"""Games, and the envs that host them. Importing this registers every env id."""

from .aec import GameEnv
from .check import BrokenGameError, CheckSummary, check_game
from .ending import Ending
from .episode import Episode
from .errors import UsageError
from .game import CHANCE, MUST_TRY, NOBODY, Game, Scratch, Symmetry, square_symmetries
from .parallel import ParallelGameEnv
from .position import Position, position_of
from .randomness import mix, random_below, random_unit
from .records import GameRecord
from .registry import game_names, make_game, register_game
from .traits import Traits

__all__ = [
    "CHANCE",
    "MUST_TRY",
    "NOBODY",
    "BrokenGameError",
    "CheckSummary",
    "Ending",
    "Episode",
    "Game",
    "GameEnv",
    "GameRecord",
    "ParallelGameEnv",
    "Position",
    "Scratch",
    "Symmetry",
    "Traits",
    "UsageError",
    "check_game",
    "game_names",
    "make_game",
    "mix",
    "position_of",
    "random_below",
    "random_unit",
    "register_game",
    "square_symmetries",
]
