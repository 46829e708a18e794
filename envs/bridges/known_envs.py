"""What we know of particular envs and wrappers, by name, so that none has to be installed."""

import contextlib
import functools
import importlib
import importlib.util
import sys
from collections.abc import Iterator
from typing import Any

import gymnasium

from ..core.errors import UsageError

# Wrappers that check, draw or record, and change nothing in a legally played episode.
_TRANSPARENT = {
    "gymnasium": (
        *("OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics", "Autoreset"),
        *("RecordVideo", "RenderCollection", "HumanRendering"),
    ),
    "mo_gymnasium": ("MORecordEpisodeStatistics", "MOMonitor"),
    "stable_baselines3": ("Monitor",),
    "pettingzoo": ("OrderEnforcingWrapper", "AssertOutOfBoundsWrapper", "RecordVideo"),
}
_BOARD_GAMES = ("chess", "connect_four", "go", "tictactoe")
_HIDDEN_CARDS = ("hanabi", "rlcard_envs")
_GO = "pettingzoo.classic.go.go_base"
_GO_GLOBALS = ("N", "ALL_COORDS", "EMPTY_BOARD", "NEIGHBORS", "DIAGONALS")


def register_family(env_id: str) -> None:
    """Have Gymnasium know an id of a library that must be asked to register its own."""
    if env_id in gymnasium.registry:
        return
    if env_id.startswith("MinAtar/"):
        if importlib.util.find_spec("minatar") is None:
            raise UsageError(f"{env_id} needs MinAtar; run pip install minatar")
        if "MinAtar/Breakout-v0" not in gymnasium.registry:
            importlib.import_module("minatar.gym").register_envs()
    if env_id.startswith("ALE/") and importlib.util.find_spec("ale_py") is None:
        raise UsageError(f"{env_id} needs Atari's emulator; run pip install ale-py")
    for package in ["ale_py"] if env_id.startswith("ALE/") else ["mo_gymnasium", "ale_py"]:
        if env_id not in gymnasium.registry and importlib.util.find_spec(package):
            importlib.import_module(package)


def is_named(kind: type, package: str, *names: str) -> bool:
    return kind.__name__ in names and kind.__module__.partition(".")[0] == package


def is_transparent(layer: object) -> bool:
    kind: type = type(layer)
    return _is_transparent_class(kind)


@functools.cache
def _is_transparent_class(kind: type) -> bool:
    return any(is_named(kind, package, *names) for package, names in _TRANSPARENT.items())


def unwrap_transparent(env: Any) -> Any:
    """The env without those of its outer wrappers that mean nothing to a player of legal moves."""
    while is_transparent(env) or is_named(type(env), "pettingzoo", "TerminateIllegalWrapper"):
        env = env.env
    return env


def layers_of(env: Any) -> list[Any]:
    """The wrappers from the outside in, then the env itself."""
    layers = [env]
    while layers[-1] is not env.unwrapped and "env" in vars(layers[-1]):
        layers.append(layers[-1].env)
    return layers


def _classic_name(env: object) -> str | None:
    parts = type(env).__module__.split(".")
    return parts[2] if parts[:2] == ["pettingzoo", "classic"] else None


def is_board_game(env: object) -> bool:
    """Whether it is one of PettingZoo's, which pay 1 to the winner and -1 to the loser."""
    return _classic_name(env) in _BOARD_GAMES


def hides_cards(env: Any) -> bool:
    return _classic_name(env.unwrapped) in _HIDDEN_CARDS


def has_quirks(env: Any) -> bool:
    return _classic_name(env.unwrapped) == "go" or is_blackjack(env.unwrapped)


@contextlib.contextmanager
def handling_quirks(env: Any) -> Iterator[None]:
    """Surrounds each step or reset of an env that `has_quirks`."""
    core = env.unwrapped
    with keeping_go_globals():
        if not is_blackjack(core):
            if core._N != sys.modules[_GO].N:
                core._overwrite_go_global_variables(core._N)
        elif hasattr(core, "dealer"):
            # The deck is endless, so the unseen card may as well be dealt now.
            core.dealer[1] = sys.modules[type(core).__module__].draw_card(core.np_random)
        yield


@contextlib.contextmanager
def keeping_go_globals() -> Iterator[None]:
    """PettingZoo's Go keeps its size in globals, which the user's own env still relies on."""
    namespace = vars(sys.modules[_GO]) if _GO in sys.modules else {}
    saved = {name: namespace[name] for name in _GO_GLOBALS if name in namespace}
    try:
        yield
    finally:
        namespace.update(saved)


def is_blackjack(core: object) -> bool:
    return type(core).__module__ == "gymnasium.envs.toy_text.blackjack"
