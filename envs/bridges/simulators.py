"""Steps private stand-ins of an outside env: copies of it, or fresh ones that replay its moves."""

import contextlib
import copy
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

from gymnasium import Env

from .apis import EnvApi, Turn
from .generators import NUMPY_GENERATOR, Generators, LazyGenerators, borrowing, kind_of, states_of
from .known_envs import handling_quirks, has_quirks, is_blackjack, layers_of
from .shared_state import SharedState
from .snapshots import Snapshot, code_in

NO_ACTION = -1
_PER_PROCESS = ("shared", "_generators")


class EnvState:
    """Copying one is free until it is stepped: only then is an env made from `frozen`."""

    __slots__ = ("env", "frozen", "generators", "moves", "pending", "turn")

    def __init__(self, frozen: Any, turn: Turn, moves: int = 0, pending: int = NO_ACTION) -> None:
        self.frozen = frozen  # None while only `env` is up to date
        self.turn = turn
        self.moves = moves
        self.pending = pending  # an action that waits for chance
        self.env: Any = None
        self.generators: Any = None  # those that `env` holds

    def copy(self) -> "EnvState":
        if self.env is not None:
            # The observation may be a buffer that the env's next step overwrites.
            self.turn = self.turn._replace(observation=copy.deepcopy(self.turn.observation))
            if self.frozen is None:
                self.frozen = Snapshot(self.env)
        return EnvState(self.frozen, self.turn, self.moves, self.pending)

    def __deepcopy__(self, memo: dict[int, Any]) -> "EnvState":
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        twin = self.copy()
        return EnvState, (twin.frozen, twin.turn, twin.moves, twin.pending)


class _ThreadsGenerators(threading.local):
    """Each step reseeds them, so all of a thread's copies can hold the same ones."""

    def __init__(self) -> None:
        self.eager, self.lazy = Generators(), LazyGenerators()


class Simulator(ABC):
    def __init__(self, api: EnvApi, env: Any, code: list[Any]) -> None:
        self.api = api
        self._code = code
        self._has_quirks = has_quirks(env)
        self.redeals = is_blackjack(env.unwrapped)
        """Whether what the env hides is drawn anew at each step."""
        self.is_random = False
        """Whether a step has been seen to draw."""
        self.starts_at_random = False
        self.why_not_to_search: str | None = None
        """A hidden draw. Envs, and agents that only observe, can still use the game."""
        self.has_watched_a_plan = False
        self._is_watching = False
        self._borrowed: list[int] = []  # the shared generators that steps draw from

    @cached_property
    def shared(self) -> SharedState:
        return SharedState(self._code)

    @cached_property
    def _generators(self) -> "_ThreadsGenerators":
        return _ThreadsGenerators()

    def __getstate__(self) -> dict[str, Any]:
        return {name: each for name, each in vars(self).items() if name not in _PER_PROCESS}

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """Notice draws from generators outside the env too, which makes steps much slower."""
        self._is_watching = True
        try:
            yield
        finally:
            self._is_watching = False

    @abstractmethod
    def begin(self, seed: int) -> EnvState:
        """The state after `reset(seed=seed)`."""

    @abstractmethod
    def _thaw(self, frozen: Any, generators: Generators) -> Any: ...

    @abstractmethod
    def _frozen_after(self, frozen: Any, action: int, seed: int) -> Any: ...

    def wake(self, state: EnvState, generators: Generators | None = None) -> Any:
        """The state's own env, made from `frozen` if it has none yet."""
        if state.env is None:
            own, is_eager = self._generators, self.is_random or self._is_watching
            state.generators = generators or (own.eager if is_eager else own.lazy)
            state.env = self._thaw(state.frozen, state.generators)
        return state.env

    def advance(self, state: EnvState, action: int, seed: int) -> Turn:
        """Really step the env, with every generator that it draws from set by `seed`."""
        env = self.wake(state)
        state.frozen = self._frozen_after(state.frozen, action, seed)
        state.turn = self._step(env, state.generators, action, seed)
        state.moves += 1
        return state.turn

    def ask(self, state: EnvState, question: Callable[..., Any], *arguments: Any) -> Any:
        """`question(env, *arguments)`, with the same answer every time."""
        env = self.wake(state)
        state.generators.reseed(0)
        with self._borrowing(0):
            return question(env, *arguments)

    def _step(self, env: Any, generators: Generators, action: int, seed: int) -> Turn:
        generators.reseed(seed)
        if self._has_quirks or self._borrowed or self._is_watching:
            with self._borrowing(seed), self._quirks(env):
                turn = self.api.step(env, action)
        else:
            turn = self.api.step(env, action)
        if not self.is_random and generators.has_drawn:
            self.is_random = True
        return turn

    @contextlib.contextmanager
    def _borrowing(self, seed: int) -> Iterator[None]:
        shared = self.shared.generators
        if not self._is_watching:
            with borrowing([shared[index] for index in self._borrowed], seed):
                yield
            return
        with borrowing(shared, seed):
            before = states_of(shared)
            yield
            for index, after in enumerate(states_of(shared)):
                if after != before[index] and index not in self._borrowed:
                    self._borrowed.append(index)
                    self.is_random = True

    def reset(self, env: Any, seed: int, *, tells_seed: bool = True) -> Turn:
        # Many a reset() seeds the global generators, whether or not the env draws from them.
        shared = self.shared.generators
        with borrowing(shared, seed % 2**32), self._quirks(env):
            before = states_of(shared) if self._is_watching else None
            turn = self.api.reset(env, seed if tells_seed else None)
            self.starts_at_random |= before is not None and states_of(shared) != before
            return turn

    def _quirks(self, env: Any) -> contextlib.AbstractContextManager[None]:
        return handling_quirks(env) if self._has_quirks else contextlib.nullcontext()


class Copier(Simulator):
    def __init__(self, api: EnvApi, env: Any) -> None:
        self._first = Snapshot(env)
        super().__init__(api, env, code_in(self._first))

    def begin(self, seed: int) -> EnvState:
        # The reset makes generators that aren't ours, and copying leaves them behind.
        return self._begin(seed, Generators(), tells_seed=True).copy()

    def begin_rigged(self, seed: int, generators: Generators) -> EnvState:
        """Like `begin`, but the env is given no seed, so that it draws from `generators`."""
        return self._begin(seed, generators, tells_seed=False).copy()

    def _begin(self, seed: int, generators: Generators, tells_seed: bool) -> EnvState:
        generators.reseed(seed)
        env = self._first.thaw(generators)
        state = EnvState(None, self.reset(env, seed, tells_seed=tells_seed))
        state.env = env
        return state

    def capture(self, env: Any) -> EnvState:
        """The state that the user's env stands at. Only its attributes are read."""
        state = EnvState(Snapshot(env), Turn(0, (), None))
        state.turn = self.ask(state, self.api.look)
        return state

    def _thaw(self, frozen: Snapshot, generators: Generators) -> Any:
        return frozen.thaw(generators)

    def _frozen_after(self, frozen: Any, action: int, seed: int) -> None:
        return None


class Replayer(Simulator):
    """A frozen state is the reset's seed, then each action with the seed of its step."""

    def __init__(self, api: EnvApi, env: Any, make: Callable[[], Any]) -> None:
        self._make = make
        layers = layers_of(env)
        parts = [type(part) for layer in layers for part in (layer, *vars(layer).values())]
        super().__init__(api, env, [kind for kind in parts if kind.__module__ != "builtins"])

    def begin(self, seed: int) -> EnvState:
        return EnvState((seed,), self.reset(self._make(), seed))

    def _thaw(self, frozen: tuple[Any, ...], generators: Generators) -> Any:
        env = self._make()
        self.reset(env, frozen[0])
        for layer in layers_of(env):
            kinds = {name: kind_of(value) for name, value in vars(layer).items()}
            if layer is env.unwrapped and isinstance(layer, Env):
                kinds["_np_random"] = NUMPY_GENERATOR
            for name, kind in kinds.items():
                if kind is not None:
                    vars(layer)[name] = generators.members[kind]
        for action, seed in frozen[1:]:
            self._step(env, generators, action, seed)
        return env

    def _frozen_after(self, frozen: tuple[Any, ...], action: int, seed: int) -> tuple[Any, ...]:
        return (*frozen, (action, seed))
