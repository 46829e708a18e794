"""The lines of best play that a depth-first search found."""

import numpy as np

from ...envs import CHANCE, Position
from ...envs.core.randomness import mix
from .records import LONGEST_LINE, NO_ACTION, Stack, Transpositions
from .transpositions import remembered_action


def keep_line(stack: Stack, ply: int) -> None:
    """The frame's line becomes its present child, then that child's line."""
    if ply < LONGEST_LINE:
        stack.lines[ply, ply] = stack.actions[ply, stack.next_child[ply]]
        stack.line_end[ply] = end = max(min(stack.line_end[ply + 1], LONGEST_LINE), ply + 1)
        for later in range(ply + 1, end):
            stack.lines[ply, later] = stack.lines[ply + 1, later]


def keep_root_line(stack: Stack, action: int) -> None:
    """What follows one of the root's moves, whether or not it is the best."""
    for later in range(1, LONGEST_LINE):
        is_known = later < stack.line_end[1]
        stack.root_lines[action, later] = stack.lines[1, later] if is_known else NO_ACTION
    stack.root_lines[action, 0] = action


def players_line(root: Position, found: list[int], depth: int, known: Transpositions) -> list[int]:
    """`found` without chance's outcomes. Where a transposition cut it short, that goes on."""
    steps, position, line = iter(found), root, list[int]()
    while not position.is_over and len(line) < min(depth, LONGEST_LINE):
        step = next(steps, NO_ACTION)
        if position.player == CHANCE:
            odds = position.chance_outcomes
            step = max(odds, key=odds.__getitem__) if step == NO_ACTION else step
        else:
            if step == NO_ACTION and known.cuts:
                step = remembered_action(known, mix(position.key))
            if step not in np.flatnonzero(position.action_mask):
                break
            line.append(step)
        position, _ = position.step(step)
    return line
