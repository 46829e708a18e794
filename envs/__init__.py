"""Games, and the envs that host them. Importing this registers every env id."""

from .adapters.aec import GameEnv
from .adapters.parallel import ParallelGameEnv
from .checking.check import CheckSummary, check_game
from .checking.checker import BrokenGameError
from .core.abilities import Ending
from .core.episode import Episode
from .core.errors import UsageError
from .core.game import CHANCE, MUST_TRY, NOBODY, Game, Scratch, Symmetry, square_symmetries
from .core.position import Position
from .core.randomness import mix, random_below, random_unit
from .core.settings import Setting
from .core.traits import Traits
from .files.records import GameRecord
from .positions import position_of
from .registry import game_names, make_game, register_game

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
    "Setting",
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
