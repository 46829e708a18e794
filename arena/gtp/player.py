"""An agent that keeps to a clock."""

import dataclasses
import inspect
import threading
import time
from collections.abc import Callable

from ...envs import Game, Position, UsageError
from ...envs.go import Go
from ...envs.go.rules import MAX_SIZE, MIN_SIZE
from ...planners import Agent, GTPAgent, Plan, UnsuitableGameError, make_agent
from ...planners.budget import MAX_SECONDS
from ...planners.human import Human
from ...planners.registry import read_spec
from ..matches.entrants import warm_up

_BUDGETS = frozenset(("simulations", "seconds", "depth", "nodes"))


class TimedPlayer:
    """Under a clock, an agent whose spec has no budget takes all the time allowed. One that has a
    budget stops at that or at the deadline, whichever comes first."""

    def __init__(self, source: str | Agent, game: Go) -> None:
        self._is_ours = not isinstance(source, Agent)
        agent = source if isinstance(source, Agent) else make_agent(source)
        self._untimed = self._timed = self.last_agent = agent
        self._is_warm = False
        try:
            if isinstance(agent, Human):
                raise UsageError(
                    "human reads standard input, which carries GTP; pick another agent"
                )
            self.first_game = self._first_that_suits(game)
            if isinstance(source, str) and _lacks_budget(source):
                self._timed = make_agent(source, seconds=MAX_SECONDS)
        except BaseException:
            self.close()
            raise

    def check(self, game: Game) -> None:
        self._untimed.check(game)

    def _first_that_suits(self, game: Go) -> Go:
        """A network plays one board size, which needn't be the usual one."""
        refusals = []
        for size in (game.board_size, *range(MIN_SIZE, MAX_SIZE + 1)):
            sized = dataclasses.replace(game, board_size=size, max_moves=None)
            try:
                self.check(sized)
            except UnsuitableGameError as refusal:
                refusals.append(refusal)
            else:
                return sized
        raise refusals[0]

    def get_ready(self, start: Callable[[], Position]) -> None:
        """Compile before the clock runs."""
        if not self._is_warm:
            warm_up(self._timed, start())
            self._is_warm = True

    def plan(
        self, position: Position, deadline: float | None, stop: threading.Event | None = None
    ) -> Plan:
        """`deadline` is a time of `time.monotonic`, at which `stop` is set."""
        self.last_agent = self._untimed if deadline is None else self._timed
        if deadline is None:
            return self._untimed.plan(position)
        stop = stop or threading.Event()
        timer = threading.Timer(min(deadline - time.monotonic(), MAX_SECONDS), stop.set)
        timer.start()
        try:
            return self._timed.plan(position, stop=stop)
        finally:
            timer.cancel()
            timer.join()

    def reset(self, seed: int | None = None) -> None:
        self._untimed.reset(seed)
        self._timed.reset(seed)

    def close(self) -> None:
        if self._is_ours:
            self._untimed.close()
        if self._timed is not self._untimed:
            self._timed.close()


def _lacks_budget(spec: str) -> bool:
    _, factory, settings = read_spec(spec)
    # An outside engine can't be stopped, so it keeps to its own clock.
    takes_seconds = factory is not GTPAgent and "seconds" in inspect.signature(factory).parameters
    # Gumbel's search can't start without a number of simulations.
    return takes_seconds and _BUDGETS.isdisjoint(settings) and settings.get("root") != "gumbel"
