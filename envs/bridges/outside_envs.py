"""Turns a Gymnasium or PettingZoo env, live or named by its id, into a game; or says why not."""

import contextlib
import dataclasses
import functools
import importlib
import importlib.util
import weakref
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import gymnasium
import pettingzoo

from ..core.errors import UsageError, check_bool, check_int, check_seed, suggest
from ..core.game import NOBODY
from ..core.position import Position
from ..core.traits import Traits
from .apis import EnvApi, GymnasiumApi, PettingZooApi, UnfitEnvError, gym_moves_left
from .bridge import EnvBridge, Origin
from .hidden_draws import HiddenStateError
from .known_envs import (
    hides_cards,
    is_board_game,
    keeping_go_globals,
    layers_of,
    register_family,
    unwrap_transparent,
)
from .simulated import SimulatedGame
from .simulators import Copier, EnvState, Replayer, Simulator
from .tables import has_table, table_game
from .trials import examine

_OWN_SETTINGS = ("seed", "max_moves", "weights", "peek")


class _Tried(NamedTuple):
    simulator: Simulator
    traits: Traits


# Trial games take a moment, so each env has them once.
_by_spec: dict[tuple[str, bool], _Tried] = {}
_by_env: dict[tuple[int, bool], _Tried] = {}


def env_game(library: str, env_id: str, settings: Mapping[str, Any]) -> EnvBridge:
    origin = Origin(f"{library}:{env_id}", dict(settings))
    seed = check_seed(settings.get("seed")) or 0
    peek = check_bool("peek", settings.get("peek", False))
    keywords = {key: value for key, value in settings.items() if key not in _OWN_SETTINGS}
    make = functools.partial(_make_env, library, env_id, keywords)
    key = (Origin(origin.name, keywords).spec(), peek)
    if key not in _by_spec:
        env = make()
        with _refusing(origin.name):
            if has_table(env):
                env.reset(seed=seed)
                return _weighted(table_game(env, origin, _table_limit(settings, env)), settings)
            _by_spec[key] = _try_made(env, make, peek)
    simulator, traits = _by_spec[key]
    traits = dataclasses.replace(traits, max_moves=_max_moves(settings, traits.max_moves))
    start = simulator.begin(seed).copy()
    game = SimulatedGame(origin, traits, simulator.starts_at_random, simulator, start)
    return _weighted(game.as_known_now, settings)


def env_position(env: Any, peek: bool) -> Position:
    origin = Origin(type(env.unwrapped).__name__ if _is_gym(env) else str(env), is_live=True)
    _check_is_ready(env)
    with _refusing(origin.name):
        if has_table(env):
            return Position(table_game(env, origin, gym_moves_left(env)))
        key = (id(env), peek)
        if key not in _by_env:
            _by_env[key] = _try_live(unwrap_transparent(env), peek)
            weakref.finalize(env, _by_env.pop, key, None)
        simulator, traits = _by_env[key]
        assert isinstance(simulator, Copier)
        start = simulator.capture(unwrap_transparent(env)).copy()
    if not _is_gym(env) and start.turn.mover != NOBODY:
        agent = env.agent_selection
        if env.terminations[agent] or env.truncations[agent]:
            raise UsageError(f"the game is over for {agent}; step the env with None first")
    traits = dataclasses.replace(traits, max_moves=max(simulator.api.moves_left(env), 1))
    return Position(SimulatedGame(origin, traits, False, simulator, start).as_known_now)


def _is_gym(env: Any) -> bool:
    return isinstance(env, gymnasium.Env)


def _check_is_ready(env: Any) -> None:
    awaits_reset = any(vars(layer).get("_has_reset") is False for layer in layers_of(env))
    if _is_gym(env):
        awaits_reset |= has_table(env) and not hasattr(env.unwrapped, "s")
    if awaits_reset or not (_is_gym(env) or hasattr(env, "agent_selection")):
        raise UsageError("the env has no game yet; call reset() first")


@contextlib.contextmanager
def _refusing(name: str) -> Iterator[None]:
    try:
        yield
    except UnfitEnvError as error:
        raise UsageError(f"planners can't use {name}: {error}") from error
    except UsageError:
        raise
    except Exception as error:  # the env's own code can raise anything
        raise UsageError(
            f"planners can't use {name}: a trial on a copy raised {_one_line(error)}"
        ) from error


def _try_live(env: Any, peek: bool) -> _Tried:
    api = _api_of(env, peek)
    try:
        copier = Copier(api, env)
    except Exception as error:
        raise UnfitEnvError(
            f"it can't be copied ({_one_line(error)}), and its moves so far are unknown; play it "
            "by a gym:ID or pettingzoo:ID spec, which replays the moves instead"
        ) from error
    return _try(copier, env, copier.capture(env), peek)


def _try_made(env: Any, make: Any, peek: bool) -> _Tried:
    api = _api_of(env, peek)
    replayer = Replayer(api, env, make)
    with contextlib.suppress(Exception), replayer.shared.restoring():
        replayer.reset(env, 0)  # some of what the env is made of appears only now
        return _try(Copier(api, env), env, None, peek)
    return _try(replayer, make(), None, peek)


def _api_of(env: Any, peek: bool) -> EnvApi:
    if hides_cards(env) and not peek:
        raise HiddenStateError("players don't see each other's cards")
    return GymnasiumApi(env) if _is_gym(env) else PettingZooApi(env)


def _try(simulator: Simulator, env: Any, start: EnvState | None, peek: bool) -> _Tried:
    findings = examine(simulator, start, peek=peek)
    api = simulator.api
    vector = tuple(f"objective_{index}" for index in range(findings.objectives))
    traits = Traits(
        players=api.players,
        actions=api.actions,
        max_moves=max(api.moves_left(env), 1),
        observation_space=api.observation_space,
        zero_sum=findings.zero_sum,
        chance="sampled" if simulator.is_random else "none",
        objectives=vector if len(vector) > 1 else ("reward",),
        player_names=tuple(map(str, api.agents)) if isinstance(api, PettingZooApi) else (),
        search_defaults={"novelty": api.players == 1 and not simulator.is_random},
    )
    if is_board_game(env):
        traits = dataclasses.replace(traits, zero_sum=True, min_return=-1, max_return=1)
    return _Tried(simulator, traits)


def _max_moves(settings: Mapping[str, Any], own_limit: int) -> int:
    return check_int("max_moves", settings.get("max_moves", own_limit), 1)


def _table_limit(settings: Mapping[str, Any], env: Any) -> int:
    """A copy's TimeLimit ends the game by itself; a table has to be told."""
    return gym_moves_left(env, _max_moves(settings, gym_moves_left(env)))


def _weighted(game: EnvBridge, settings: Mapping[str, Any]) -> EnvBridge:
    weights = tuple(game.declared.weight_vector(settings.get("weights")).tolist())
    return dataclasses.replace(game, declared=dataclasses.replace(game.declared, weights=weights))


def _make_env(library: str, env_id: str, keywords: Mapping[str, Any]) -> Any:
    try:
        if library == "gym":
            register_family(env_id)
            return unwrap_transparent(
                gymnasium.make(env_id, **{"disable_env_checker": True, **keywords})
            )
        module, _, env_id = env_id.rpartition(":")
        if module:
            importlib.import_module(module)
        with keeping_go_globals():
            return unwrap_transparent(
                pettingzoo.make("aec", _full_pettingzoo_id(env_id), **keywords)
            )
    except UsageError:
        raise
    except Exception as error:  # the env's own code can raise anything
        raise UsageError(f"can't make {library}:{env_id}: {_one_line(error)}") from error


def _full_pettingzoo_id(env_id: str) -> str:
    """`connect_four_v3`, as the module is called, also means `classic/connect_four-v3`."""
    for known in pettingzoo.aec_registry:
        short = known.removeprefix("classic/")
        forms = (known, short, known.rpartition("-v")[0], short.rpartition("-v")[0])
        if env_id.replace("-", "_") in (form.replace("-", "_") for form in forms):
            return str(known)
    raise UsageError(
        f"unknown PettingZoo env {env_id!r}; {suggest(env_id, pettingzoo.aec_registry)}"
    )


def _one_line(error: Exception) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())
