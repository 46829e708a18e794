"""Moves as people read and type them."""

from .abilities import NamesByState
from .game import CHANCE
from .position import Position

_MOST_LISTED = 12


def move_names(position: Position) -> dict[int, str]:
    """Of the legal actions, or of chance's outcomes."""
    game, is_chance = position.game, position.player == CHANCE
    choices = position.chance_outcomes if is_chance else position.legal_actions
    if isinstance(game, NamesByState):
        state = position.state
        return {action: game.move_name(state, action) for action in choices}
    name = game.outcome_name if is_chance else game.action_name
    return {action: name(action) for action in choices}


def find_move(typed: str, names: dict[int, str]) -> int | None:
    """By its name, its name in another case, its number, or its name without spaces, in turn."""
    words = _words_of(typed.removeprefix("\ufeff"))
    spelled = {action: _words_of(name) for action, name in names.items()}
    folded, sought = {action: name.casefold() for action, name in spelled.items()}, words.casefold()
    matches = (
        [action for action, name in spelled.items() if name == words]
        or [action for action, name in folded.items() if name == sought]
        or [action for action in spelled if str(action) == words]
        or [action for action, name in folded.items() if name.replace(" ", "") == sought]
    )
    return matches[0] if matches else None


def _words_of(name: str) -> str:
    return " ".join(name.replace(",", " ").split())


def first_few(names: list[str]) -> str:
    return ", ".join(names[:_MOST_LISTED]) + ", ..." * (len(names) > _MOST_LISTED)
