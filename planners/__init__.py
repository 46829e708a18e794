"""Agents that play any game of `planzoo.envs`."""

from .agent import Agent, Plan, UnsuitableGameError
from .bayes import Bayes
from .bound import BoundAgent
from .evaluators import Evaluator, NetworkEvaluator, RandomGames
from .gtp import GTPAgent
from .gtp_process import EngineError
from .mcts import MCTS, UCT
from .minimax import AlphaBeta, Expectiminimax, Minimax
from .networks import Checkpoint, read_checkpoint
from .neural import ActorCritic, AlphaGo, AlphaZero, MuZero
from .pareto import ParetoMCTS
from .random_agent import RandomAgent
from .registry import agent_names, make_agent, register_agent
from .sb3 import SB3Agent
from .search_node import SearchNode
from .tables import EndgameTable, Entry, StoppedError, TableAgent, TooLargeError, solve

__all__ = [
    "MCTS",
    "UCT",
    "ActorCritic",
    "Agent",
    "AlphaBeta",
    "AlphaGo",
    "AlphaZero",
    "Bayes",
    "BoundAgent",
    "Checkpoint",
    "EndgameTable",
    "EngineError",
    "Entry",
    "Evaluator",
    "Expectiminimax",
    "GTPAgent",
    "Minimax",
    "MuZero",
    "NetworkEvaluator",
    "ParetoMCTS",
    "Plan",
    "RandomAgent",
    "RandomGames",
    "SB3Agent",
    "SearchNode",
    "StoppedError",
    "TableAgent",
    "TooLargeError",
    "UnsuitableGameError",
    "agent_names",
    "make_agent",
    "read_checkpoint",
    "register_agent",
    "solve",
]
