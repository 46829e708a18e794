"""The agents of a match, in a form that can be named, checked and sent to workers."""

import contextlib
import threading
from collections.abc import Sequence

from ...envs import Game, Position, UsageError
from ...envs.core.errors import check_seed
from ...envs.core.specs import parse_settings, split_spec
from ...planners import Agent, GTPAgent, agent_names, make_agent, register_agent
from ...planners.human import Human
from ...planners.registry import agent_factory

_OWN_AGENTS = "planzoo.planners."


class Entrant:
    """An agent given by its spec, which is made where it plays, or given ready made."""

    def __init__(self, source: str | Agent) -> None:
        self._source = source
        self.seed = 0
        """The spec's own seed, which is mixed into the seed of each game."""
        if isinstance(source, Agent):
            self.spec, self.is_human = source.name, isinstance(source, Human)
            return
        self._name, rest = split_spec(source)
        self._factory = agent_factory(self._name)
        self.spec, self.is_human = source, self._factory is Human
        with contextlib.suppress(UsageError):  # some agents read the rest in their own way
            self.seed = check_seed(parse_settings(rest).get("seed")) or 0

    def open(self) -> Agent:
        if isinstance(self._source, Agent):
            return self._source
        if self._name not in agent_names():  # a user's name, in a worker that hasn't seen it
            register_agent(self._name, self._factory)
        return make_agent(self._source)

    def close(self, agent: Agent) -> None:
        """Close what `open` made. An agent given ready made stays its owner's."""
        if agent is not self._source:
            agent.close()

    def check(self, game: Game) -> None:
        agent = self.open()
        try:
            agent.check(game)
        finally:
            self.close(agent)


def enter(game: Game, sources: Sequence[str | Agent]) -> list[Entrant]:
    """Refuses a wrong spec or an unsuitable agent now, before any play."""
    if isinstance(sources, str | Agent):
        raise UsageError(f"agents must be a list, such as [{sources!r}, 'random']")
    entrants = [Entrant(source) for source in sources]
    for entrant in entrants:
        entrant.check(game)
    return entrants


def warm_up(agent: Agent, position: Position) -> None:
    """Compile off the clock, by a search stopped at once. A user's agent gets no extra call."""
    if type(agent).__module__.startswith(_OWN_AGENTS) and not isinstance(agent, Human | GTPAgent):
        stop = threading.Event()
        stop.set()
        with contextlib.suppress(UsageError):  # a true refusal comes again with the move
            agent.plan(position, stop=stop)


def labels_of(entrants: Sequence[Entrant]) -> list[str]:
    """The specs, with a number after each repeat."""
    specs = [entrant.spec for entrant in entrants]
    repeats = [specs[:index].count(spec) for index, spec in enumerate(specs)]
    return [f"{spec} #{n + 1}" if n else spec for spec, n in zip(specs, repeats, strict=True)]
