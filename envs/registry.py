"""Games by name: for specs, and under their PettingZoo and Gymnasium ids."""

import pkgutil
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium

from .adapters.ids import register_ids
from .checking.first_use import checked
from .core.errors import UsageError, check_choice, check_keywords, check_registration
from .core.game import Game
from .core.specs import parse_settings, split_spec, with_tuples

OUTSIDE = ("gym", "pettingzoo", "openspiel", "python")
"""Specs that start with one of these name a game from elsewhere."""

_OUTSIDE_MAKER = f"{__package__}.bridges:outside_game"

_games: dict[str, Callable[..., Game] | str] = {}


def register_game(
    name: str,
    factory: Callable[..., Game] | str,
    *,
    parallel: bool = False,
    pettingzoo_defaults: Mapping[str, Any] | None = None,
    title: str | None = None,
    vector_reward_id: bool = False,
) -> None:
    """Name a game class, or a `module:Class` string, and register its env ids.

    `parallel` adds a PettingZoo parallel id. `pettingzoo_defaults` are settings of its ids alone.
    The Gymnasium id is `planzoo/TITLE-v0`, by default with the name in CamelCase, and
    `vector_reward_id` adds `planzoo/MOTITLE-v0`, whose reward is the vector of objectives.
    """
    check_registration("a game", name, factory, _games | dict.fromkeys(OUTSIDE))
    if name not in _games:
        register_ids(
            name,
            parallel,
            pettingzoo_defaults or {},
            factory=factory,
            title=title,
            vector_reward_id=vector_reward_id,
        )
    _games[name] = factory


def game_names() -> list[str]:
    """The names that `make_game` takes, without those of outside games."""
    return list(_games)


def registered_games() -> dict[str, Callable[..., Game] | str]:
    """Each name's factory, for a worker process to register too."""
    return dict(_games)


def game_factory(name: str) -> Callable[..., Game]:
    factory = _games[check_choice("game", name, _games)]
    return pkgutil.resolve_name(factory) if isinstance(factory, str) else factory


def make_game(spec: str | Game, /, **settings: Any) -> Game:
    """The game that a spec such as `go:board_size=13` names. Keywords override the spec's own."""
    if isinstance(spec, Game):
        if settings:
            raise UsageError(f"{spec.name} is already made, so it can't take {sorted(settings)}")
        return checked(spec)
    name, rest = split_spec(spec)
    if name in OUTSIDE:
        game: Game = pkgutil.resolve_name(_OUTSIDE_MAKER)(name, rest, settings)
        return checked(game)
    if name not in _games and name in gymnasium.registry and not name.startswith("planzoo/"):
        raise UsageError(f"{name} is a Gymnasium id, so write gym:{spec.strip()}")
    check_choice("game", name, [*_games, *(f"{library}:..." for library in OUTSIDE)])
    factory = game_factory(name)
    settings = parse_settings(rest) | settings
    check_keywords(name, factory, settings)
    return checked(factory(**with_tuples(factory, settings)))


register_game("tictactoe", f"{__package__}.tictactoe:TicTacToe", title="TicTacToe")
register_game("coin_race", f"{__package__}.coin_race:CoinRace")
register_game("go", f"{__package__}.go:Go")
register_game(
    "platformer",
    f"{__package__}.platformer:Platformer",
    parallel=True,
    pettingzoo_defaults={"players": 2},
    vector_reward_id=True,
)
register_game("random_tree", f"{__package__}.random_tree:RandomTree")
