"""The random moves that vary how games start."""

import numpy as np

from .abilities import EndsByAgreement
from .episode import Episode


def opening_move(episode: Episode, random: np.random.Generator) -> int:
    """Any legal move but an offer to stop, which the next player could take up and win by."""
    game, legal = episode.game, np.flatnonzero(episode.mask)
    action = int(random.choice(legal))
    if isinstance(game, EndsByAgreement) and action == game.ending(episode.state).action:
        return int(random.choice(legal[legal != action])) if len(legal) > 1 else action
    return action
