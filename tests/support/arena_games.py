"""Small games and badly behaved agents for the tests of the arena and the command line."""

import os
import threading
from dataclasses import dataclass

import numpy as np
import pygame
from gymnasium import spaces

from planzoo.envs import NOBODY, Game, Traits
from planzoo.envs.drawing.view import View
from planzoo.planners import Agent, Plan


@dataclass(frozen=True)
class Bids(Game):
    """Everyone bids `rounds` times and earns the bids. The state is the list of them."""

    players: int = 3
    choices: int = 3
    rounds: int = 1
    at_once: bool = False

    def declare(self):
        return Traits(
            players=self.players,
            actions=self.choices,
            max_moves=self.players * self.rounds,
            observation_space=spaces.Box(0, 1, (1,), np.int8),
            simultaneous=self.at_once,
            moves_per_second=30 if self.at_once else 1000,
        )

    def initial_state(self):
        return []

    def copy_state(self, state):
        return list(state)

    def to_move(self, state):
        return len(state) % self.players if len(state) < self.traits.max_moves else NOBODY

    def legal_actions(self, state, actions):
        actions[: self.choices] = range(self.choices)
        return self.choices

    def step(self, state, action, rewards):
        rewards[self.to_move(state), 0] += action
        state.append(action)

    def observe(self, state, player, observation):
        pass

    def has_won(self, state, player):
        return self.to_move(state) == NOBODY and state[-1] == self.choices - 1

    def view(self):
        return Ticker(self) if self.at_once else super().view()


class Ticker(View):
    size = (960, 60)
    real_time = True

    def draw(self, surface, state):
        surface.fill("navy")
        surface.fill("white", (len(state) % 900, 0, 10, 60))

    def action_for_keys(self, pressed):
        return 2 if pressed[pygame.K_RIGHT] else 1

    def draw_lines(self, surface, state, player, lines):
        surface.fill("red", (950, 0, 10, 10))


class Always(Agent):
    """Plays one action, legal or not."""

    name = "always"

    def __init__(self, action=0):
        super().__init__()
        self.action = action

    def choose(self, position, stop):
        return Plan.certain(self.action, max(position.game.traits.actions, self.action + 1))

    def lines(self, count):
        return [[self.action]]


class Crasher(Agent):
    name = "crasher"

    def choose(self, position, stop):
        print("about to crash")
        raise ZeroDivisionError("[bold]oops")


class Quitter(Agent):
    """Takes its process down with it, once the game has gone on for `after` moves."""

    name = "quitter"

    def __init__(self, after=0):
        super().__init__()
        self.after = after

    def choose(self, position, stop):
        if len(position.history) >= self.after:
            os._exit(7)
        return Plan.certain(position.legal_actions[0], position.game.traits.actions)


class Ponderer(Agent):
    """Thinks until it is stopped."""

    def __init__(self):
        super().__init__()
        self.began, self.ended = threading.Event(), threading.Event()

    def choose(self, position, stop):
        self.began.set()
        stop.wait(60)
        self.ended.set()
        return Plan.certain(position.legal_actions[0], position.game.traits.actions)
