"""What the agent thinks of a position, in the form of Leela Zero's `lz-analyze`."""

import logging
import threading
import time
from collections.abc import Callable

import numpy as np

from ...envs import Position, UsageError
from ...planners import Agent, Plan
from .player import TimedPlayer

_MOST_CANDIDATES = 20

_log = logging.getLogger("planzoo")


def info_line(agent: Agent, plan: Plan, position: Position) -> str:
    """The candidates of the agent's last plan, its choice first. Chances are in ten-thousandths."""
    visits = np.zeros(len(plan.policy), np.int64) if plan.visits is None else plan.visits
    ranked = np.lexsort((-plan.policy, -visits)).tolist()
    others = [
        each for each in ranked if each != plan.action and (visits[each] or plan.policy[each])
    ]
    lines = {line[0]: line for line in reversed(agent.lines(_MOST_CANDIDATES)) if line}
    values = np.where(np.isnan(plan.action_values), np.nan_to_num(plan.value), plan.action_values)
    tree = agent.search_tree(1, _MOST_CANDIDATES)
    priors = {each.action: each.probability for each in tree.children} if tree else {}
    name = position.game.action_name
    return " ".join(
        f"info move {name(action)} visits {max(visits[action], 1)} "
        f"winrate {round(5000 * (1 + np.clip(values[action], -1, 1)))} "
        f"prior {round(10_000 * np.nan_to_num(priors.get(action, 0)))} order {order} "
        f"pv {' '.join(map(name, lines.get(action, [action])))}"
        for order, action in enumerate([plan.action, *others][:_MOST_CANDIDATES])
    )


class LiveAnalysis:
    """Searches on in a thread, and reports every `interval` seconds, until `stop`."""

    def __init__(
        self,
        player: TimedPlayer,
        position: Position,
        interval: float,
        report: Callable[[str], None],
    ) -> None:
        self._stopped, self._round_over = threading.Event(), threading.Event()
        arguments = (player, position, interval, report)
        self._thread = threading.Thread(target=self._run, args=arguments, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._round_over.set()
        self._thread.join()

    def _run(
        self,
        player: TimedPlayer,
        position: Position,
        interval: float,
        report: Callable[[str], None],
    ) -> None:
        while True:
            deadline = time.monotonic() + interval
            try:
                plan = player.plan(position, deadline, self._round_over)
                report(info_line(player.last_agent, plan, position))
            except UsageError as error:
                _log.warning("planzoo: %s", error)
                return
            except BrokenPipeError:  # the controller has gone, and the input ends too
                return
            self._round_over.clear()
            if self._stopped.wait(max(deadline - time.monotonic(), 0)):
                return
