"""Agents by name."""

import inspect
import pkgutil
from collections.abc import Callable
from typing import Any

from ..envs.core.errors import check_choice, check_keywords, check_registration
from ..envs.core.specs import parse_settings, split_spec
from .agent import Agent

_agents: dict[str, Callable[..., Agent] | str] = {}


def register_agent(name: str, factory: Callable[..., Agent] | str) -> None:
    """Name an agent class, or a `module:Class` string, for use in specs."""
    check_registration("an agent", name, factory, _agents)
    _agents[name] = factory


def agent_names() -> list[str]:
    """The names that an agent's spec can start with."""
    return list(_agents)


def registered_agents() -> dict[str, Callable[..., Agent] | str]:
    return dict(_agents)


def agent_factory(name: str) -> Callable[..., Agent]:
    factory = _agents[check_choice("agent", name, _agents)]
    return pkgutil.resolve_name(factory) if isinstance(factory, str) else factory


def read_spec(spec: str) -> tuple[str, Callable[..., Agent], dict[str, Any]]:
    """The name, factory and settings. A factory's own `read_settings` may read the latter."""
    name, rest = split_spec(spec)
    factory = agent_factory(name)
    return name, factory, getattr(factory, "read_settings", parse_settings)(rest)


def make_agent(spec: str, /, *, seed: int | None = None, **settings: Any) -> Agent:
    """The agent that a spec such as `mcts:simulations=2000` names.

    Keywords override the spec's own, except that a seed in the spec wins.
    """
    name, factory, written = read_spec(spec)
    settings = written | settings
    if seed is not None and "seed" in inspect.signature(factory).parameters:
        settings.setdefault("seed", seed)
    check_keywords(name, factory, settings)
    return factory(**settings)


register_agent("random", f"{__package__}.random_agent:RandomAgent")
register_agent("human", f"{__package__}.human:Human")
register_agent("minimax", f"{__package__}.minimax:Minimax")
register_agent("alphabeta", f"{__package__}.minimax:AlphaBeta")
register_agent("expectiminimax", f"{__package__}.minimax:Expectiminimax")
register_agent("uct", f"{__package__}.mcts:UCT")
register_agent("mcts", f"{__package__}.mcts:MCTS")
register_agent("bayes", f"{__package__}.bayes:Bayes")
register_agent("pareto", f"{__package__}.pareto:ParetoMCTS")
register_agent("actor_critic", f"{__package__}.neural:ActorCritic")
register_agent("alphago", f"{__package__}.neural:AlphaGo")
register_agent("alphazero", f"{__package__}.neural:AlphaZero")
register_agent("muzero", f"{__package__}.neural:MuZero")
register_agent("table", f"{__package__}.tables:TableAgent")
register_agent("gtp", f"{__package__}.gtp:GTPAgent")
register_agent("sb3", f"{__package__}.sb3:SB3Agent")
