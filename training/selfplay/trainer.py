"""One iteration of a `Learner`: self-play, reanalysis, and steps of gradient descent."""

import threading
from collections import defaultdict
from typing import Any

import numpy as np
import torch

from ...arena import Workers
from ...envs.core.randomness import draw_seed
from ...planners import make_agent
from ...planners.networks.checkpoints import Tensors, new_network
from ..run.evaluation import grade
from ..run.recipe import Recipe
from ..run.trainer import (
    Trainer,
    descend,
    moments_of,
    new_adam,
    rate_at,
    restore_moments,
    split_by_prefix,
    with_prefix,
)
from .learner import Learner
from .play import Bookmark, Harvest, SelfPlay, Shift, new_bookmark
from .replay import MOVE, Experience, Replay

_START, _PLAY, _LEARN = range(3)
_PLAYING_SIMULATIONS = 50


class ReplayTrainer(Trainer):
    recipe: Recipe

    def __init__(self, learner: Learner, seed: int, device: str) -> None:
        super().__init__(learner.domain, seed)
        self.learner, self.recipe = learner, learner.recipe
        recipe, random = learner.recipe, self.random(_START)
        design = recipe.design(self.domain)
        self.network = new_network(learner.name, design, draw_seed(random)).to(device)
        self._optimiser = new_adam(self.network.parameters(), recipe.weight_decay)
        self._bookmarks = [new_bookmark(random) for _ in range(recipe.games)]
        self.replay = self._new_replay()

    @property
    def moves(self) -> int:
        return self.replay.end

    @property
    def search(self) -> dict[str, Any]:
        return {"simulations": _PLAYING_SIMULATIONS, "sharpness": self.recipe.sharpness}

    @property
    def curves(self) -> dict[str, str]:
        against = f" against {self.recipe.opponent}" if self.domain.traits.players > 1 else ""
        return {"return": f"mean return{against}"}

    def job(self, device: str) -> SelfPlay:
        return SelfPlay(self.learner, device)

    def iterate(self, workers: Workers[Shift, Harvest], groups: int) -> dict[str, float]:
        figures = self._play(workers, min(groups, self.recipe.games))
        if self.iteration == 0 and not self.sources:  # a trained start has its scales
            rows = np.arange(self.replay.end)
            seen = self.replay.observations(rows, self.recipe.frames)
            self.network.encoder.standardise_by([self.network.tensor(part) for part in seen])
        figures |= self._learn()
        self.iteration += 1
        return figures

    def evaluate(self, stop: threading.Event) -> dict[str, float]:
        recipe, domain = self.recipe, self.domain
        if not recipe.trials:
            return {}
        opponent = make_agent(recipe.opponent, seed=0) if domain.traits.players > 1 else None
        chooser = self.learner.chooser(self.network, recipe.search(), recipe.trials)
        plays = [domain.begin(2**31 + trial) for trial in range(recipe.trials)]
        try:
            mean_return, score = grade(chooser, recipe.frames, plays, opponent, stop)
        finally:
            if opponent is not None:
                opponent.close()
        return {"return": mean_return} | ({} if score is None else {"score": score})

    def state(self) -> Tensors:
        state = with_prefix("replay", self.replay.state())
        state |= with_prefix("adam", moments_of(self._optimiser))
        seeds, actions = zip(*self._bookmarks, strict=True)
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
        restore_moments(self._optimiser, parts["adam"])
        games = parts["games"]
        actions = np.split(games["actions"], games["lengths"].cumsum()[:-1])
        self._bookmarks = [
            Bookmark(seed, tuple(each.tolist()))
            for seed, each in zip(games["seeds"].tolist(), actions, strict=True)
        ]

    def _new_replay(self) -> Replay:
        recipe, play = self.recipe, self.domain.begin(0)
        row = [np.zeros((), MOVE), play.mask, play.mask.astype(np.float32), *play.observe()]
        play.close()
        rows = recipe.games * recipe.moves
        example = Experience.of([np.broadcast_to(each, (rows, *each.shape)) for each in row])
        return Replay(
            example, lanes=recipe.games, rows=recipe.replay, most_bytes=1e6 * recipe.replay_mb
        )

    def _play(self, workers: Workers[Shift, Harvest], groups: int) -> dict[str, float]:
        recipe, replay, random = self.recipe, self.replay, self.random(_PLAY)
        weights = self.network.arrays()
        due = replay.due_for_reanalysis(round(recipe.reanalysis * recipe.games * recipe.moves))
        dues, lanes = (np.array_split(each, groups) for each in (due, np.arange(recipe.games)))
        shifts = [
            Shift(
                group,
                draw_seed(random),
                weights,
                [self._bookmarks[lane] for lane in lanes[group]],
                (replay.observations(rows, recipe.frames), replay.masks(rows))
                if len(rows)
                else None,
            )
            for group, rows in enumerate(dues)
        ]
        harvests = sorted(workers.run(shifts), key=lambda harvest: harvest.group)
        for rows, harvest in zip(dues, harvests, strict=True):
            if harvest.reanalysed is not None:
                replay.revise(rows, *harvest.reanalysed)
        columns = zip(*(harvest.experience.columns() for harvest in harvests), strict=True)
        joined = [np.concatenate(each, axis=1) for each in columns]
        replay.add(Experience.of([each.reshape(-1, *each.shape[2:]) for each in joined]))
        self._bookmarks = [bookmark for harvest in harvests for bookmark in harvest.bookmarks]
        finished = [episode for harvest in harvests for episode in harvest.finished]
        if not finished:
            return {}
        mean_return, length = np.mean(finished, axis=0).tolist()
        return {"self_play/return": mean_return, "self_play/length": length}

    def _learn(self) -> dict[str, float]:
        recipe, network, random = self.recipe, self.network, self.random(_LEARN)
        batches, weights = self.replay.sample((recipe.steps, recipe.batch), recipe.priority, random)
        totals: dict[str, float] = defaultdict(float)
        steps = recipe.iterations * recipe.steps
        for step, rows in enumerate(batches, self.iteration * recipe.steps):
            terms, errors = self.learner.losses(network, self.replay, rows, random)
            shares = network.tensor(weights[step % recipe.steps])
            means = torch.stack(list(terms.values())) @ shares / len(rows)
            descend([self._optimiser], means.sum(), rate_at(recipe.learning_rate, step, steps))
            self.replay.set_errors(rows, errors)
            for name, mean in zip(terms, means.tolist(), strict=True):
                totals[f"loss/{name}"] += mean / recipe.steps
        return totals
