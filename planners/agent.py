"""The interface of every agent, and the plan that it answers with."""

import functools
import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from ..envs import CHANCE, Game, Position, UsageError
from ..envs.adapters.wrapped import position_to_plan
from ..envs.core.errors import check_seed
from ..envs.positions import plan_on
from .bound import BoundAgent
from .display import plan_html
from .many import ManyPositions
from .overriding import reset_shortcut
from .search_node import SearchNode

Method = TypeVar("Method", bound=Callable[..., Any])


class UnsuitableGameError(UsageError):
    """The agent can't play this game. The message says why, and what can."""


def not_a_number(game: Game) -> UsageError:
    return UsageError(f"a reward or guess of {game.name} is NaN; check_game finds where")


@dataclass(frozen=True, kw_only=True, eq=False)
class Plan:
    """An agent's move in one position, and what it found on the way."""

    action: int
    policy: NDArray[np.float64]
    """One probability per action."""
    action_values: NDArray[np.float64]
    """The mover's expected return from here after each action; NaN where it wasn't valued."""
    deviations: NDArray[np.float64] | None = None
    """One standard deviation of each of `action_values`, from a planner that knows its doubt."""
    value: float = math.nan
    """The mover's expected return from here, under the planner's weights."""
    objectives: dict[str, float] = field(default_factory=dict)
    """The expected gain in each objective, unweighted."""
    front: NDArray[np.float64] | None = None
    """From `pareto`: a row of such gains for each return that no other found beats in all."""
    exact: bool = False
    """Whether `value` is proven."""
    resigns: bool = False
    """Whether the agent gives up. `action` is then its move for a caller that plays on."""
    visits: NDArray[np.int64] | None = None
    """Simulations per action, those kept from earlier moves included."""
    simulations: int = 0
    nodes: int = 0
    """Positions that a minimax search visited, or that the MCTS tree holds."""
    leaves: int = 0
    depth: int = 0
    """Players' moves that a minimax search looked ahead."""
    position: Position | None = field(default=None, repr=False)
    """Where it was made. `Agent.plan` fills it in, so that a notebook can show moves by name."""

    @classmethod
    def certain(cls, action: int, actions: int) -> "Plan":
        """The plan of an agent that only names its move."""
        policy = np.zeros(actions)
        policy[action] = 1
        return cls(action=action, policy=policy, action_values=np.full(actions, math.nan))

    def _repr_html_(self) -> str:
        return plan_html(self)


class _Turn:
    """A lock that an agent's copy gets anew."""

    def __init__(self) -> None:
        self.lock = threading.RLock()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Turn, ()


def in_turn(method: Method) -> Method:
    """Threads that share an agent take turns, since a search works in the agent's own arrays."""

    @functools.wraps(method)
    def call(agent: "Agent", *arguments: Any, **keywords: Any) -> Any:
        own = vars(agent)
        with (own.get("_turn") or own.setdefault("_turn", _Turn())).lock:
            return method(agent, *arguments, **keywords)

    return cast(Method, call)


class Agent(ABC):
    """Subclasses write `choose`, and `check` if some games don't suit them."""

    name: ClassVar[str] = "agent"

    @property
    def searches(self) -> bool:
        """Whether it looks ahead, and so minds wrappers that change rewards or repeat actions."""
        return True

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        for name in ("reset", "lines", "search_tree"):
            if isinstance(method := vars(cls).get(name), FunctionType):
                setattr(cls, name, in_turn(method))
        reset_shortcut(cls, Agent, "act_in_all", {"choose", "plan", "act"})

    def __init__(self, *, seed: int | None = None) -> None:
        self.random = np.random.default_rng(check_seed(seed))

    def check(self, game: Game) -> None:
        """Raise `UnsuitableGameError`, with the reason, for a game that the agent can't play."""
        return

    @abstractmethod
    def choose(self, position: Position, stop: threading.Event) -> Plan:
        """Plan for an open position of a game that passed `check`; soon, once `stop` is set."""

    @in_turn
    def plan(self, env: Any, *, stop: threading.Event | None = None) -> Plan:
        """Plan for the player to move in an env or a `Position`, which stays as it is.

        Setting `stop`, from another thread, ends a search early with its best move so far.
        """
        position = position_to_plan(env, searches=self.searches)
        if position.is_over:
            raise UsageError("the game is over, so there is nothing to plan; call reset() first")
        if position.player == CHANCE:
            raise UsageError("chance is to move; step the position by one of its outcomes first")
        return plan_on(position, functools.partial(self._checked_choice, stop or _NEVER))

    def _checked_choice(self, stop: threading.Event, position: Position) -> Plan:
        self.check(position.game)
        plan = self.choose(position, stop)
        if not isinstance(plan, Plan):
            raise UsageError(
                f"{type(self).__name__}.choose() must return a Plan, such as "
                f"Plan.certain(action, position.game.traits.actions), not {plan!r:.40}"
            )
        vars(plan)["position"] = position
        return plan

    def act(self, env: Any) -> int:
        return self.plan(env).action

    def act_in_all(self, many: ManyPositions) -> Sequence[int]:
        """An action in each game. An agent overrides this if it has a quicker way."""
        return [self.act(position) for position in many.positions()]

    def bind(self, env: Any) -> BoundAgent:
        """This agent as a policy for `env`, for Stable-Baselines3's `evaluate_policy`."""
        return BoundAgent(self, env)

    def for_another_env(self) -> Self:
        """Who plays the next env of a vector: a twin, if plans rest on an episode's past."""
        return self

    def lines(self, count: int) -> list[list[int]]:
        """Up to `count` lines of players' actions that the last plan weighed, the best first."""
        return []

    def search_tree(self, depth: int, width: int) -> SearchNode | None:
        """The top of the last plan's search, or None from an agent that has no tree to show.

        It has up to `depth` levels below the root, chance's included, and up to `width` children
        a node, the best among them. Asking changes nothing that a later plan depends on.
        """
        return None

    def reset(self, seed: int | None = None) -> None:
        """Drop what was kept from earlier moves. With a seed, act like a new agent given it."""
        if seed is not None:
            self.random = np.random.default_rng(check_seed(seed))

    def close(self) -> None:
        """Release any process or file that the agent holds."""
        return

    def refuse(self, game: Game, reason: str) -> UnsuitableGameError:
        return UnsuitableGameError(f"{self.name} can't play {game.name}: {reason}")


_NEVER = threading.Event()
