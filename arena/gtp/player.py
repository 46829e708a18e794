"""An agent that keeps to a clock."""

import dataclasses
import inspect
import threading
import time

from ...envs import Game, Position, UsageError
from ...envs.go.rules import MAX_SIZE, MIN_SIZE, Go
from ...planners import Agent, Plan, UnsuitableGameError, make_agent
from ...planners.budget import MAX_SECONDS
from ...planners.registry import read_spec
from ..matches.entrants import Entrant, warm_up

_BUDGETS = frozenset(("simulations", "seconds", "depth", "nodes"))


class TimedPlayer:
    """A budget in the spec is kept, and a clock only cuts it short. A spec without one has a
    default that is meant for quick experiments, so under a clock it takes all the time allowed.
    """

    def __init__(self, source: str | Agent, game: Go) -> None:
        self._entrant = Entrant(source)
        if self._entrant.is_human:
            raise UsageError("human reads standard input, which carries GTP; pick another agent")
        self._untimed = self._timed = self._entrant.open()
        self._is_warm = False
        try:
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

    def get_ready(self, position: Position) -> None:
        """Compile before the clock runs."""
        if not self._is_warm:
            warm_up(self._timed, position)
            self._is_warm = True

    def plan(self, position: Position, deadline: float | None) -> Plan:
        """`deadline` is a time of `time.monotonic`."""
        if deadline is None:
            return self._untimed.plan(position)
        stop = threading.Event()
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
        self._entrant.close(self._untimed)
        if self._timed is not self._untimed:
            self._timed.close()


def _lacks_budget(spec: str) -> bool:
    _, factory, settings = read_spec(spec)
    takes_seconds = "seconds" in inspect.signature(factory).parameters
    # Gumbel's search can't start without a number of simulations.
    return takes_seconds and _BUDGETS.isdisjoint(settings) and settings.get("root") != "gumbel"
