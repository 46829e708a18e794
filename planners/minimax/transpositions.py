"""Looks frames up in the transposition table, and files them there."""

from .records import AT_LEAST, AT_MOST, EXACT, NO_ACTION, Stack, Transpositions


def remembered_action(known: Transpositions, key: int) -> int:
    slot = key & known.mask
    is_there = known.check[slot] == key ^ known.salt[0]
    return int(known.best_action[slot]) if is_there else NO_ACTION


def recall(objectives: int, stack: Stack, known: Transpositions, ply: int) -> bool:
    """Close the frame from the table if its entry answers the frame's question.

    A deeper entry would be better informed, but then the result would depend on the order of the
    moves, and differ from plain minimax at this depth.
    """
    slot = stack.key[ply] & known.mask
    if not known.cuts or known.check[slot] != stack.key[ply] ^ known.salt[0]:
        return False
    depth, value, kind = known.depth[slot], known.value[slot], known.kind[slot]
    fits = depth == stack.depth[ply] or (known.proven[slot] and depth < stack.depth[ply])
    answers = (
        kind == EXACT
        or (kind == AT_MOST and value <= stack.alpha[ply])
        or (kind == AT_LEAST and value >= stack.beta[ply])
    )
    if not (fits and answers):
        return False
    stack.value[ply], stack.kind[ply], stack.proven[ply] = value, kind, known.proven[slot]
    for objective in range(objectives):
        stack.value_parts[ply, objective] = known.value_parts[slot, objective]
    return True


def remember(objectives: int, stack: Stack, known: Transpositions, ply: int) -> None:
    slot = stack.key[ply] & known.mask
    known.check[slot] = stack.key[ply] ^ known.salt[0]
    known.depth[slot], known.value[slot] = stack.depth[ply], stack.value[ply]
    known.kind[slot], known.proven[slot] = stack.kind[ply], stack.proven[ply]
    known.best_action[slot] = stack.best_action[ply]
    for objective in range(objectives):
        known.value_parts[slot, objective] = stack.value_parts[ply, objective]
