"""Puts the parts of a search together, for one thread or one lane of a batch."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...envs import CHANCE, NOBODY, Game
from ...envs.compiling import is_compiled
from ...envs.compiling.parts import NO_PART, Part, Pinned, part
from ...envs.core import abilities
from ...envs.core.game import State
from ...envs.core.randomness import mix
from ..tables.lookup import Lookup
from .backup.path import Backup, Nothing
from .descent import take
from .leaves import rollouts
from .leaves.evaluators import Adviser
from .leaves.lookahead import Lookahead, looking_ahead
from .leaves.rules import START, Options, Rules, draw_chance, list_moves, play_path, width_of
from .leaves.stages import in_stages
from .leaves.table import table_part
from .scales import note_extremes
from .selection.chance import spread_outcome
from .selection.interface import Selection
from .simulate import Parts, simulate
from .tree.storage import LOCK, NONE, ROOT, Tree, add_child, edge_by_action, expand
from .user_rules import NotANumberError, compiling
from .walk import (
    AFTER,
    DEEPEST,
    HOLDS_LOCK,
    IS_FINISHED,
    IS_WAITING,
    LOGGED,
    PLAYED,
    PLAYER,
    SALT,
    Shape,
    Valuation,
    logged_moves,
    new_walk,
)


@dataclass(frozen=True, kw_only=True)
class Method:
    """How a simulation uses the rules."""

    depth: int | None = None
    guided: bool = False  # whether the game steers the rollouts, and guesses at what follows them
    ordered: bool = False  # whether the game rates the moves of a new node
    predicts_others: bool = False  # whether hidden others play the game's `predicted_action`
    determinises: bool = False  # whether chance always takes its likeliest outcome
    solves: bool = False
    rollout_depth: int = 2**31 - 1
    tries: int = 1  # rollouts at each stage, of which the best is kept
    stage_depth: int = 2**31 - 1
    lookahead: Lookahead | None = None  # needs the game's guess


class Simulator:
    """`game` is the one to search, as `for_search` gives it. Everything is compiled here, so that
    none of it falls inside a move's time."""

    def __init__(
        self,
        game: Game,
        tree: Tree,
        valuation: Valuation,
        selection: Selection,
        backup: Backup,
        method: Method,
        *,
        table: Lookup | None = None,
        adviser: Adviser | None = None,
    ) -> None:
        self._selection, self._backup, self._solves = selection, backup, method.solves
        # A first child can't replay a rollout that chose among several.
        self._keeps_rollouts = backup.keeps_rollouts and not method.lookahead
        moves = method.depth or game.traits.max_moves
        steps_a_move = game.player_count if valuation.by_turns else 1
        shape = Shape(game.player_count, game.objective_count)
        self.walk = new_walk(tree, valuation, shape, width_of(game), moves * steps_a_move)
        hides_others = game.hides_choices and not valuation.by_turns
        logs = selection.reads_log or adviser is not None
        options = Options(method.ordered, method.determinises, hides_others, logs)
        self.rules = Rules(game, self.walk, options)
        self.pinned = walk = Pinned(self.walk)
        self._parts = self._games_parts(walk, method, table, adviser)
        with compiling(selection.rule):
            selector = selection.attach(walk, self.rules)
            self._parts["descend"] = selector.descent(
                walk, spread_outcome if game.has_chance else None
            )
        self._parts |= {
            "arrive": selector.arrive,
            "back_up": backup.attach(walk, bool(selector.learners)),
        }
        learners = list(selector.learners)
        if selection.reads_extremes and valuation.win - valuation.loss == math.inf:
            learners.append(part(note_extremes, Nothing(), walk))
        parts = Parts(
            **{name: each.handle if each else NO_PART for name, each in self._parts.items()},
            learners=np.array([each.handle for each in learners], np.int64),
            rollout_depth=method.rollout_depth,
            steps_a_move=steps_a_move,
            is_stepwise=hides_others or game.samples_chance or selector.arrive is not None,
            hides_others=hides_others,
            keeps_rollouts=self._keeps_rollouts,
            determinises=method.determinises,
            recalls_ends=not (selection.reads_log or tree.shared),
            solves=method.solves,
            waits=adviser is not None and adviser.lanes > 1,
        )
        self.simulations = part(simulate, parts, walk, self._parts, learners)
        # Python parts would only take the GIL back at every call.
        self._is_native = is_compiled(game) and adviser is None
        self.work(0)

    def _games_parts(
        self, walk: Pinned, method: Method, table: Lookup | None, adviser: Adviser | None
    ) -> dict[str, Part | None]:
        rules, game, keeps_rollouts = self.rules, self.rules.game, self._keeps_rollouts
        policy = rollouts.policy_for(game, method.guided)
        if method.predicts_others:
            policy = rollouts.move_among_predicted
        self._games_policy = policy
        moves, guess = rules.part(list_moves), None
        if method.guided and isinstance(game, abilities.Evaluates):
            guess = rules.part(rollouts.add_guess)
        if adviser is not None:
            moves, guess = adviser.list_moves(rules, moves), adviser.guess(rules) or guess
            policy = adviser.steer_rollouts(rules) or policy
        roll = roll_out = rules.part(rollouts.rollout(policy))
        if method.tries > 1:
            roll_out = in_stages(walk, rules, roll, guess, method.tries, method.stage_depth)
        if method.lookahead and guess:
            roll_out = looking_ahead(walk, rules, roll, guess, method.lookahead)
        is_whole = method.depth is None and method.rollout_depth >= game.traits.max_moves
        is_plain = policy is rollouts.uniform_move and roll_out is roll and not keeps_rollouts
        is_watched = rules.options.logs or method.determinises or self.walk.valuation.discount != 1
        plays_out = is_whole and is_plain and not is_watched
        return {
            "play": rules.part(play_path),
            "list_moves": moves,
            "draw_chance": rules.part(draw_chance) if game.samples_chance else None,
            "draw_move": rules.part(rollouts.first_move(policy)) if keeps_rollouts else None,
            "look_up": None if table is None else table_part(rules, table),
            "play_out": rules.part(rollouts.play_out)
            if plays_out and isinstance(game, abilities.PlaysOut)
            else None,
            "roll": roll,
            "roll_out": roll_out,
            "guess": guess,
        }

    def start(self, state: State, player: int, salt: int, seed: int) -> None:
        """Before a search from this state, which it uses up."""
        counts, rng = self.walk.counts, self.walk.rng
        self.rules.states[START] = state
        counts[PLAYER], counts[SALT], counts[IS_WAITING] = player, salt, False
        rng[0] = rng[1] = seed

    def work(self, count: int) -> tuple[int, bool]:
        """Returns how many simulations ended, and whether more would be no use."""
        done = self.run(self.simulations, count)
        return done, bool(done and self.walk.counts[IS_FINISHED])

    def run(self, simulations: Part, count: int) -> int:
        """Call a part that simulates, and name a user's rule that fails in it."""
        try:
            return simulations.without_gil(count) if self._is_native else simulations(count)
        except NotANumberError as error:
            raise self._selection.failure() or self._backup.failure() or error from None
        finally:
            if self.walk.counts[HOLDS_LOCK]:  # or the other threads would wait for ever
                self.walk.counts[HOLDS_LOCK] = self.walk.tree.counters[LOCK] = 0

    def follow(self, line: Sequence[int]) -> None:
        """Put a puzzle's known line into an empty tree, so that the search can only do better.

        It is played and valued anew as far as it is legal, so a stale one does no harm.
        """
        walk, tree, depth = self.walk, self.walk.tree, 0
        walk.counts[PLAYED], walk.nodes[0] = -1, ROOT
        mover = self._run("play", 0)
        for action in line[: min(DEEPEST, walk.horizon)]:
            node, count = (
                walk.nodes[depth],
                0 if mover == NOBODY else self._run("list_moves", mover),
            )
            if action not in walk.actions[:count]:
                break
            if not expand(tree, node, walk.actions, walk.odds, count):
                break
            depth = take(walk, depth, edge_by_action(tree, node, action))
            mover = self._run("play", depth)
            node = walk.nodes[depth] = add_child(tree, walk.edges[depth], mover)
            tree.seed[node] = mix(walk.counts[SALT] ^ node)
        if depth:
            walk.onward[0] = 1
            if mover != NOBODY:
                self._run("guess")
            self._run("back_up", depth, mover == NOBODY and self._solves)

    def rollout_after(self, path: Sequence[int], moves: int) -> list[int]:
        """The players' moves in the rollout that the path's last node was given, played again
        from its seed. Hidden choices on the path are drawn anew."""
        walk, counts = self.walk, self.walk.counts
        rules, play, roll = self._replayer
        rules.states[START] = rules.game.copy_state(self.rules.states[START])
        counts[PLAYED], walk.edges[1 : len(path) + 1] = -1, path
        for depth in range(len(path) + 1):
            mover = play(depth)
            if rules.options.hides_others:
                mover = roll(0, AFTER)
            if mover == NOBODY:
                return []
        counts[LOGGED] = 0
        walk.rng[0] = walk.tree.seed[walk.tree.child[path[-1]]]
        roll(moves, AFTER)
        actions, movers = logged_moves(walk).T
        is_shown = movers == counts[PLAYER] if rules.options.hides_others else movers != CHANCE
        return [*actions[is_shown].tolist()]

    @functools.cached_property
    def _replayer(self) -> tuple[Rules, Part, Part]:
        rules = Rules(self.rules.game, self.walk, self.rules.options._replace(logs=True))
        return rules, rules.part(play_path), rules.part(rollouts.rollout(self._games_policy))

    def _run(self, name: str, *numbers: int) -> int:
        known = self._parts[name]
        return NONE if known is None else known(*map(int, numbers))
