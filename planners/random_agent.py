"""The weakest baseline."""

import math
import threading

import numpy as np

from ..envs import Position
from .agent import Agent, Plan


class RandomAgent(Agent):
    """Picks uniformly among the legal actions."""

    name = "random"
    searches = False

    def choose(self, position: Position, stop: threading.Event) -> Plan:
        legal, mask = position.legal_actions, position.action_mask
        return Plan(
            action=legal[self.random.integers(len(legal))],
            policy=mask / len(legal),
            action_values=np.full(len(mask), math.nan),
        )
