"""For games that the players end by agreement, as Go's do by passing."""

from typing import NamedTuple, Protocol, runtime_checkable

from .game import Rewards, State


class Ending(NamedTuple):
    action: int
    """The legal action by which the mover offers to stop."""
    gains: Rewards | None
    """In a settled game, what each player can expect; None while there is more to play for."""


@runtime_checkable
class EndsByAgreement(Protocol):
    def ending(self, state: State) -> Ending:
        """Plain Python. `mcts` asks once a move, and stops when the game is settled."""
        ...
