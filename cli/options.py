"""The arguments and options that several commands share."""

from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

if TYPE_CHECKING:
    from ..arena import Pool

GameSpec = Annotated[
    str, typer.Argument(metavar="GAME", help="A game's spec, such as go:board_size=13.")
]
AgentSpec = Annotated[
    str, typer.Argument(metavar="AGENT", help="An agent's spec, such as mcts:simulations=2000.")
]
AgentSpecs = Annotated[
    list[str],
    typer.Argument(metavar="AGENT...", help="Agents' specs, such as mcts:simulations=2000."),
]
Seed = Annotated[int, typer.Option(help="Decides every level, opening, coin and agent's draw.")]
Openings = Annotated[int, typer.Option(help="Start each game with this many random moves.")]
Workers = Annotated[
    int | None,
    typer.Option(help="Processes that play side by side. By default 1; on Ray, one for each CPU."),
]
RayAddress = Annotated[
    str | None,
    typer.Option("--ray", metavar="ADDRESS", help="Play on this Ray cluster: HOST:PORT, or auto."),
]
GameNumber = Annotated[
    int | None,
    typer.Option("--game", metavar="N", help="Which game of an SGF collection, from 1."),
]
Trust = Annotated[bool, typer.Option("--trust", help="Let the file run the code that it names.")]
Moves = Annotated[
    list[str] | None,
    typer.Option(
        metavar="MOVE...", help="Moves and chance outcomes to make first, by name or number."
    ),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace a file of that name.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object instead.")]


class TakesMoves(TyperCommand):
    """A command whose `--moves` takes every word up to the next option."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        option = ""
        for word in args:
            if word.startswith("--") or word == "-h":
                option = word.partition("=")[0]
            elif option == "--moves" and spread[-1] != option:
                spread.append(option)
            spread.append(word)
        return super().parse_args(ctx, spread)


def make_pool(workers: int | None, ray: str | None) -> "Pool":
    """The pool that `--workers` and `--ray` ask for."""
    from ..arena import LocalPool, RayPool

    if ray is not None:
        return RayPool(ray, workers)
    return LocalPool(1 if workers is None else workers)
