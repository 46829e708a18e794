"""A person at the terminal. In the play window the mouse and keys stand in for this."""

import sys
import threading

from ..envs import Position, UsageError
from ..envs.core.move_names import find_move, first_few, move_names
from .agent import Agent, Plan


class Human(Agent):
    """You: by mouse or keys in the play window, and elsewhere by typing a move's name or number."""

    name = "human"
    searches = False

    def choose(self, position: Position, stop: threading.Event) -> Plan:
        game = position.game
        names = move_names(position)
        # Standard output may be carrying JSON.
        self.show(position)
        while True:
            prompt = f"{game.traits.player_name(position.player)}, your move (? lists them): "
            print(prompt, end="", file=sys.stderr, flush=True)
            line = sys.stdin.readline()
            if not line:
                print(file=sys.stderr)
                raise UsageError("the input ended while human was to move; type one move a line")
            action = find_move(line, names)
            if action is not None:
                return Plan.certain(action, game.traits.actions)
            print(_advice(line.strip(), names), file=sys.stderr)

    def show(self, position: Position) -> None:
        print(f"\n{position}", file=sys.stderr)


def _advice(typed: str, names: dict[int, str]) -> str:
    listed = [name if name == str(each) else f"{name} ({each})" for each, name in names.items()]
    if typed in ("?", ""):
        return f"Legal moves: {', '.join(listed)}"
    return f"{typed!r} is no legal move here. Choose from: {first_few(listed)}"
