"""Small levels to play in tests, and a search that proves a level can be finished."""

import heapq
import itertools

import numpy as np

from planzoo.envs import Episode, Position
from planzoo.envs.core.referee import referee_of
from planzoo.envs.platformer import Platformer, pieces
from planzoo.envs.platformer.actions import JUMP, LEFT, RIGHT, RUN
from planzoo.envs.platformer.objectives import OBJECTIVES

WAIT = 0
SPRINT = RIGHT + RUN


def game_on(*rows, floor=True, width=60, kind=Platformer, **settings):
    """A game on these rows, by default above a floor."""
    return kind(level=[*rows, "X" * width] if floor else rows, **settings)


class Run:
    """An episode that adds up its rewards."""

    def __init__(self, *rows, mode=0, **settings):
        self.game = game_on(*rows, **settings)
        self.episode = Episode(Position(self.game), np.random.default_rng(0))
        self.world = self.episode.state[0]
        self.world.players["mode"] = mode
        self.player = self.world.players[0]
        self.total = np.zeros((self.game.players, len(OBJECTIVES)))

    def hold(self, action, ticks=1):
        """All players hold `action`, or each their own of a tuple."""
        end = self.world.tick + ticks
        while self.world.tick < end and not self.episode.is_over:
            own = action[self.episode.player] if isinstance(action, tuple) else action
            self.total += self.episode.play(own)
        return self

    def until(self, action, condition, limit=600):
        for _ in range(limit):
            if condition():
                return self
            self.hold(action)
        raise AssertionError(f"it never happened:\n{self.episode.position()}")

    def drop_on(self, thing, seat=0):
        """Put the player just above a thing, falling, and play the tick."""
        player = self.world.players[seat]
        player.x, player.y = thing.x, thing.y - pieces.height_of(thing.kind) - 1
        player.vx, player.vy, player.on_ground = 0, 8, False
        return self.hold(WAIT)

    def things(self, kind):
        return [each for each in self.world.things[: self.world.thing_count] if each.kind == kind]

    def earned(self, seat=0):
        """What isn't zero, apart from distance and time."""
        pairs = zip(OBJECTIVES, self.total[seat].tolist(), strict=True)
        return {
            name: gain for name, gain in pairs if gain and name not in ("distance", "time_left")
        }


def solve(game, limit=60_000):
    """Actions that finish a one-player level, by best-first search; None if it finds none."""
    referee, order = referee_of(game), itertools.count()
    rewards, seen = referee.new_rewards(), set()
    depth = game.layout.tiles.shape[1] * pieces.TILE
    frontier = [(0.0, next(order), game.initial_state(), ())]
    while frontier and len(seen) < limit:
        _, _, parent, line = heapq.heappop(frontier)
        for action in (SPRINT, SPRINT + JUMP, WAIT, JUMP, LEFT + RUN, LEFT + RUN + JUMP):
            state, longer = game.copy_state(parent), line
            while len(longer) < len(line) + 3 and referee.is_playing(state, 0):
                referee.step(state, action, rewards)
                longer += (action,)
            if referee.has_won(state, 0):
                return longer
            x, y, vx, vy, *others = state["players"][0, 0].item()
            cell = (x // 6, y // 8, vx // 3, vy // 6, len(line) // 45, *others[-5:])
            if referee.is_playing(state, 0) and cell not in seen and y < depth:
                seen.add(cell)
                heapq.heappush(frontier, (len(line) - x, next(order), state, longer))
    return None
