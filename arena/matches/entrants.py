"""The agents of a match, in a form that can be named, checked and sent to workers."""

import contextlib
import threading
from collections.abc import Sequence

from ...envs import Game, Position, UsageError
from ...envs.core.errors import check_seed
from ...envs.core.specs import parse_settings, split_spec
from ...planners import Agent, GTPAgent, make_agent
from ...planners.human import Human
from ...planners.registry import agent_factory
from .results import numbered
from .sources import AgentSources, agent_sources, is_built_in


class SourceChangedError(UsageError):
    """A file that an agent plays by was replaced in the middle of the work."""


class Entrant:
    """An agent given by its spec, which is made where it plays, or given ready made."""

    def __init__(self, source: str | Agent) -> None:
        self._source = source
        self.sources: AgentSources | None = None
        """What a spec's agent plays by, as it was when it was first made."""
        self.seed = 0
        """The spec's own seed, which is mixed into the seed of each game."""
        if isinstance(source, Agent):
            self.spec, self.is_human = source.name, isinstance(source, Human)
            return
        name, rest = split_spec(source)
        self._factory = agent_factory(name)  # so that one which workers can't get fails at once
        self.spec, self.is_human = source, self._factory is Human
        with contextlib.suppress(UsageError):  # some agents read the rest in their own way
            self.seed = check_seed(parse_settings(rest).get("seed")) or 0

    def open(self, game: Game | None = None) -> Agent:
        """The agent. For a `game` it is checked, also that it plays by the same files as before."""
        agent = self._source if isinstance(self._source, Agent) else make_agent(self._source)
        if game is None:
            return agent
        with contextlib.ExitStack() as stack:
            stack.callback(self.close, agent)
            agent.check(game)
            if agent is not self._source:
                self._check_sources(agent)
            stack.pop_all()
        return agent

    def _check_sources(self, agent: Agent) -> None:
        if self.sources is None:
            self.sources = agent_sources(self.spec, agent)
        elif isinstance(agent, GTPAgent) or not is_built_in(agent):
            return  # an engine, or a user's agent, may write to a file that its spec names
        elif agent_sources(self.spec, agent).files != self.sources.files:
            raise SourceChangedError(
                f"a file of {self.spec} has changed since play began; play a copy of it"
            )

    def close(self, agent: Agent) -> None:
        """Close what `open` made. An agent given ready made stays its owner's."""
        if agent is not self._source:
            agent.close()


def enter(game: Game, sources: Sequence[str | Agent]) -> list[Entrant]:
    """Refuses a wrong spec or an unsuitable agent now, before any play."""
    if isinstance(sources, str | Agent):
        raise UsageError(f"agents must be a list, such as [{sources!r}, 'random']")
    entrants = [Entrant(source) for source in sources]
    for entrant in entrants:
        entrant.close(entrant.open(game))
    return entrants


def warm_up(agent: Agent, position: Position) -> None:
    """Compile off the clock, by a search stopped at once. A user's agent gets no extra call."""
    if is_built_in(agent) and not isinstance(agent, Human | GTPAgent):
        stop = threading.Event()
        stop.set()
        with contextlib.suppress(UsageError):  # a true refusal comes again with the move
            agent.plan(position, stop=stop)


def labels_of(entrants: Sequence[Entrant]) -> list[str]:
    return numbered([entrant.spec for entrant in entrants])
