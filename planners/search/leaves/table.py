"""Values a leaf exactly, by an endgame table."""

from typing import NamedTuple

from ....envs import Game
from ....envs.compiling import by_reference
from ....envs.compiling.parts import Part
from ...buffers import Column, States, for_kernels
from ...tables.lookup import MISSING, Lookup, gain_for, look_up
from ..walk import AFTER
from .rules import CURRENT, Rules


@by_reference
class Probe(NamedTuple):
    lookup: Lookup
    states: States
    returns: Column


def table_part(rules: Rules, lookup: Lookup) -> Part:
    """It says whether the table has the leaf, and if so has added its returns."""
    probe = Probe(for_kernels(rules.game, lookup), rules.states, rules.walk.rewards[AFTER])
    return rules.part(_add_from_table, probe)


def _add_from_table(game: Game, probe: Probe) -> int:
    entry = look_up(game, probe.lookup, probe.states[CURRENT])
    if entry == MISSING:
        return 0
    for player in range(game.player_count):
        for objective in range(game.objective_count):
            probe.returns[player, objective] += gain_for(probe.lookup, entry, player, objective)
    return 1
