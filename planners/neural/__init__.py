"""Agents with networks: AlphaGo and AlphaZero search by the rules, and MuZero in a model."""

from .actor_critic import ActorCritic
from .alphago import AlphaGo
from .alphazero import AlphaZero
from .muzero import MuZero

__all__ = ["ActorCritic", "AlphaGo", "AlphaZero", "MuZero"]
