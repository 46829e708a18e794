"""One iteration of a `Learner`: self-play, reanalysis, and steps of gradient descent."""

import contextlib
import math
import threading
from typing import Any

import numpy as np

from ...arena import Workers
from ...envs.core.randomness import draw_seed
from ...planners import make_agent
from ...planners.networks import Design
from ...planners.networks.checkpoints import Tensors
from ...planners.networks.design import MOST_LIMIT
from ...planners.networks.factories import Factory, new_network
from ..learning.descent import Descent, Loss
from ..learning.optimisers import (
    adam_and_muon,
    moments_of,
    new_adam,
    restore_moments,
    split_by_prefix,
    with_prefix,
)
from ..learning.trainer import Trainer
from ..playing.episodes import OpenGame, new_games, rows_per_game
from .evaluation import grade
from .learner import Learner, Roots
from .recipe import Recipe
from .replay import Experience, Replay, Rows
from .worker import SelfPlay, SelfPlayResult, SelfPlayTask, blank_experience, draw_seeds

_START, _PLAY, _LEARN = range(3)
_PLAYING_SIMULATIONS = 50
_NEAR_LIMIT = 0.75
_OPTIMISERS = ("adam", "muon")
_VALUE_TERMS = {"value", "area"}


class ReplayTrainer(Trainer):
    recipe: Recipe

    def __init__(
        self, learner: Learner, design: Design, factory: Factory | None, seed: int, device: str
    ) -> None:
        super().__init__(learner.environment, seed)
        self.learner, self.recipe, self._factory = learner, learner.recipe, factory
        recipe, random = learner.recipe, self.random(_START)
        self.network = new_network(learner.name, design, draw_seed(random), factory).to(device)
        weights, decay = self.network.parameters(), recipe.weight_decay
        optimisers = adam_and_muon(weights, decay) if recipe.muon else [new_adam(weights, decay)]
        self._descent = Descent(optimisers, recipe.learning_rate, recipe.iterations * recipe.steps)
        self._games = new_games(self.environment.traits, draw_seeds(recipe.games, random))
        self.replay = self._new_replay()

    @property
    def moves(self) -> int:
        return self.replay.end

    @property
    def search(self) -> dict[str, Any]:
        names = ("sharpness", "considered", "exploration")
        trained = {name: getattr(self.recipe, name) for name in names}
        return {"simulations": _PLAYING_SIMULATIONS} | trained

    @property
    def curves(self) -> dict[str, str]:
        against = f" against {self.recipe.opponent}" if self.environment.traits.players > 1 else ""
        return {"return": f"mean return{against}"}

    def job(self, device: str, workers: int) -> SelfPlay:
        return SelfPlay(self.learner, self._factory, device, workers)

    def iterate(
        self, workers: Workers[SelfPlayTask, SelfPlayResult], groups: int
    ) -> dict[str, float]:
        figures = self._play(workers, min(groups, self.recipe.games))
        if self.iteration == 0 and "start" not in self.sources:  # a trained start has its scales
            rows = np.arange(self.replay.end)
            self.network.standardise_by(self.replay.observations(rows, self.recipe.frames))
        figures |= self._learn()
        self.iteration += 1
        return figures

    def evaluate(self, stop: threading.Event) -> dict[str, float]:
        recipe, environment = self.recipe, self.environment
        if not recipe.trials:
            return {}
        actor = self.learner.actor(self.network, recipe.search(), recipe.trials)
        games = new_games(environment.traits, range(2**31, 2**31 + recipe.trials))
        with contextlib.ExitStack() as stack:
            episodes, opponent = environment.episodes(self.network.design, games), None
            stack.callback(episodes.close)
            if environment.traits.players > 1:
                stack.callback((opponent := make_agent(recipe.opponent, seed=0)).close)
            mean_return, score = grade(actor, episodes, opponent, stop)
        return {"return": mean_return} | ({} if score is None else {"score": score})

    def state(self) -> Tensors:
        state = with_prefix("replay", self.replay.state())
        for name, optimiser in zip(_OPTIMISERS, self._descent.optimisers, strict=False):
            state |= with_prefix(name, moments_of(optimiser))
        seeds, actions = zip(*self._games, strict=True)
        return state | {
            "games.seeds": np.array(seeds, np.int64),
            "games.lengths": np.array([len(each) for each in actions], np.int64),
            "games.actions": np.array([action for each in actions for action in each], np.int64),
        }

    def restore(self, iteration: int, weights: Tensors, state: Tensors) -> None:
        self.iteration = iteration
        self.network.load_arrays(weights)
        parts = split_by_prefix(state)
        self.replay.restore(parts["replay"])
        for name, optimiser in zip(_OPTIMISERS, self._descent.optimisers, strict=False):
            restore_moments(optimiser, parts[name])
        games = parts["games"]
        actions = np.split(games["actions"], games["lengths"].cumsum()[:-1])
        self._games = [
            OpenGame(seed, tuple(each.tolist()))
            for seed, each in zip(games["seeds"].tolist(), actions, strict=True)
        ]

    def _new_replay(self) -> Replay:
        recipe, design = self.recipe, self.network.design
        one_game, games = new_games(self.environment.traits, [0]), len(self._games)
        with contextlib.closing(self.environment.episodes(design, one_game)) as episodes:
            turn = episodes.look(np.arange(1))
        row = [each[:1] for each in blank_experience(design, turn).columns()]
        rows = games * recipe.moves
        example = Experience.of([np.broadcast_to(each, (rows, *each.shape[1:])) for each in row])
        return Replay(example, games=games, rows=recipe.replay, most_bytes=1e6 * recipe.replay_mb)

    def _play(
        self, workers: Workers[SelfPlayTask, SelfPlayResult], groups: int
    ) -> dict[str, float]:
        recipe, replay, random = self.recipe, self.replay, self.random(_PLAY)
        design, weights = self.network.design, self.network.arrays()
        due = replay.due_for_reanalysis(round(recipe.reanalysis * replay.games * recipe.moves))
        places = np.arange(replay.games).reshape(-1, rows_per_game(self.environment.traits))
        dues, shares = (np.array_split(each, groups) for each in (due, places))
        tasks = []
        for group, (rows, share) in enumerate(zip(dues, shares, strict=True)):
            games = [self._games[index] for index in share.flat]
            roots = (
                Roots(replay.observations(rows, recipe.frames), replay.masks(rows))
                if len(rows)
                else None
            )
            tasks.append(SelfPlayTask(group, draw_seed(random), design, weights, games, roots))
        results = sorted(workers.run(tasks), key=lambda result: result.group)
        for rows, result in zip(dues, results, strict=True):
            if result.reanalysed is not None:
                replay.revise(rows, *result.reanalysed)
        columns = zip(*(result.experience.columns() for result in results), strict=True)
        joined = [np.concatenate(each, axis=1) for each in columns]
        replay.add(Experience.of([each.reshape(-1, *each.shape[2:]) for each in joined]))
        self._games = [game for result in results for game in result.games]
        finished = [episode for result in results for episode in result.finished]
        if not finished:
            return {}
        mean_return, length = np.mean(finished, axis=0).tolist()
        return {"self_play/return": mean_return, "self_play/length": length}

    def _learn(self) -> dict[str, float]:
        recipe, network, random = self.recipe, self.network, self.random(_LEARN)
        sampled = self.replay.sample((recipe.steps, recipe.batch), recipe.priority, random)
        self._make_room_for_targets(sampled[0])
        batches = zip(*sampled, strict=True)

        def next_loss() -> Loss:
            rows, weights = next(batches)
            terms, errors, inputs, heads = self.learner.losses(network, self.replay, rows, random)
            self.replay.set_errors(rows, errors)
            for name in terms.keys() & _VALUE_TERMS:
                terms[name] = recipe.value_weight * terms[name]
            shares = network.tensor(weights / len(rows))
            return Loss({name: each @ shares for name, each in terms.items()}, inputs, heads)

        first = self.iteration * recipe.steps
        return self._descent.run(range(first, first + recipe.steps), next_loss, draw_seed(random))

    def _make_room_for_targets(self, rows: Rows) -> None:
        """Raise the value limit ahead of the targets, though never past what a return can be."""
        recipe, limit = self.recipe, self.network.design.value_limit
        if limit >= (most := min(recipe.return_bound(self.environment), MOST_LIMIT)):
            return
        reward = self.replay.largest_reward()
        if recipe.discount < 1:
            most = min(most, reward / (1 - recipe.discount))
        returns = self.replay.returns(rows, recipe.n_steps, recipe.discount)
        largest = max(reward, float(np.abs(returns).max()))
        if math.isfinite(largest) and largest > _NEAR_LIMIT * limit and most > limit:
            self.network.raise_value_limit(min(self.network.headroom * largest, most))
