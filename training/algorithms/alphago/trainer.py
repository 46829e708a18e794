"""AlphaGo's stages, one iteration at a time. The checkpoint can play at any point."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.optim import Optimizer

from ....arena import Workers
from ....envs import UsageError
from ....envs.core.randomness import draw_seed
from ....envs.files.storage import PathLike
from ....envs.go import Go
from ....planners.networks.alphago import AlphaGoNetwork
from ....planners.networks.checkpoints import Tensors, new_network
from ....planners.networks.policy_value import PolicyValueNetwork
from ...run.trainer import (
    Trainer,
    descend,
    moments_of,
    rate_at,
    restore_moments,
    split_by_prefix,
    with_prefix,
)
from ...selfplay.domains import Domain
from ...selfplay.replay import Rows
from ...selfplay.symmetries import Turner
from . import losses
from .games import Games, Scenes, collect, scenes_of
from .optimizer import new_optimisers
from .policy_games import Annotated, Bout, Bouts, lambda_returns
from .records import read_records
from .stages import POLICY, REINFORCEMENT, ROLLOUT, VALUE, Stages

_START, _PLAY, _LEARN = range(3)
_ROLLOUT_RATE, _ROLLOUT_DECAY = 0.03, 0.01
# A few thousand records hold few results, which a network would learn by heart.
_RECORDED_VALUE_WEIGHT = 0.2
_PLAYED_VALUE_WEIGHT = 3.0
_MOST_RIVALS = 8

Terms = dict[str, Tensor]


class Lessons(NamedTuple):
    """An iteration's self-play. Numbers are by row, from the mover's side."""

    games: Games
    returns: NDArray[np.float32]
    advantages: NDArray[np.float32]
    odds: NDArray[np.float64]
    """Of being drawn: a decided position teaches little."""


class AlphaGoTrainer(Trainer):
    network: AlphaGoNetwork
    recipe: Stages

    def __init__(
        self, domain: Domain, recipe: Stages, records: Sequence[PathLike], seed: int, device: str
    ) -> None:
        super().__init__(domain, seed)
        if not isinstance(domain.game, Go):
            raise UsageError(f"alphago can't learn {domain.name}: it learns from records of Go")
        if not records:
            raise UsageError("alphago learns from SGF files; name some with --records (records=)")
        self.recipe, self._game, self._turner = recipe, domain.game, Turner(domain, 1)
        first = draw_seed(self.random(_START))
        network = new_network("alphago", recipe.design(domain), first)
        self.network = cast(AlphaGoNetwork, network.to(device))
        self._records = read_records(self._game, records, recipe.held_out)
        self.sources = {"records": self._records.digest, **self._records.counts}
        self._moves, self._optimisers = 0, self._new_optimisers(POLICY)
        self._rivals: list[Tensors] = []  # earlier selves, the supervised policy first

    @property
    def moves(self) -> int:
        return self._moves

    @property
    def search(self) -> dict[str, Any]:
        return {}

    @property
    def curves(self) -> dict[str, str]:
        return {
            "accuracy": "held-out moves that the search's prior predicts",
            "rollout_accuracy": "held-out moves that the rollout policy predicts",
            "score": "reinforced policy's score against the supervised",
            "value_error": "value's squared error on held-out games",
        }

    @property
    def ends_stage(self) -> bool:
        return self.recipe.at(self.iteration).done == 0

    def job(self, device: str) -> Bouts:
        return Bouts(self._game, self.network.design, device)

    def iterate(self, workers: Workers[Bout, Any], groups: int) -> dict[str, float]:
        recipe, network, random = self.recipe, self.network, self.random(_LEARN)
        stage, done = recipe.at(self.iteration)
        if done == 0:
            self._begin(stage)
        if stage == POLICY:
            figures = self._learn(recipe.learning_rate, lambda: self._imitation(random))
            for policy in (network.supervised, network.reinforced):
                policy.load_arrays(network.own_arrays())
        elif stage == ROLLOUT:
            figures = self._learn(_ROLLOUT_RATE, lambda: self._rollout_imitation(random))
        else:
            lessons = self._play(workers, min(groups, recipe.games // 2), stage)
            student = network if stage == VALUE else network.reinforced
            rate = recipe.value_rate if stage == VALUE else recipe.reinforcement_rate
            figures = self._learn(rate, lambda: self._practice(student, lessons, random))
            figures["self_play/length"] = len(lessons.returns) / len(lessons.games.results)
            if (
                stage == REINFORCEMENT
                and (done + 1) % -(-recipe.length_of(stage) // _MOST_RIVALS) == 0
            ):
                self._rivals[1:] = [*self._rivals[1:], _copy(student.arrays())][-_MOST_RIVALS:]
        self.iteration += 1
        return figures

    def evaluate(self, stop: threading.Event) -> dict[str, float]:
        held_out, recipe = self._records.held_out, self.recipe
        figures = {} if held_out is None else losses.figures_on(self.network, self._game, held_out)
        is_changing = recipe.at(max(self.iteration - 1, 0)).stage == REINFORCEMENT
        if is_changing and recipe.trials and not stop.is_set():
            ours = self.network.reinforced.arrays()
            bout = Bout(0, 0, recipe.trials, recipe.temperature, ours, self._rivals[0])
            _, games = self.job(str(self.network.device))(bout)
            results = [each.played.result * (-1) ** index for index, each in enumerate(games)]
            figures["score"] = float(np.mean(results) + 1) / 2
        return figures

    def state(self) -> Tensors:
        state: Tensors = {"moves.count": np.array(self._moves)}
        for index, optimiser in enumerate(self._optimisers):
            state |= with_prefix(f"optimisers.{index}", moments_of(optimiser))
        for index, rival in enumerate(self._rivals):
            state |= with_prefix(f"rivals.{index}", rival)
        return state

    def restore(self, iteration: int, weights: Tensors, state: Tensors) -> None:
        self.iteration, parts = iteration, split_by_prefix(state)
        self.network.load_arrays(weights)
        self._moves = int(parts["moves"]["count"])
        self._optimisers = self._new_optimisers(self.recipe.at(max(iteration - 1, 0)).stage)
        for index, optimiser in enumerate(self._optimisers):
            restore_moments(optimiser, split_by_prefix(parts["optimisers"])[str(index)])
        rivals = split_by_prefix(parts["rivals"])
        self._rivals = [rivals[index] for index in sorted(rivals, key=int)]

    def _begin(self, stage: str) -> None:
        self._optimisers, self._rivals = self._new_optimisers(stage), []
        if stage == REINFORCEMENT:
            self._rivals.append(_copy(self.network.reinforced.arrays()))
        elif stage == VALUE:  # that network has learned some of the value already, as its baseline
            self.network.load_arrays(self.network.arrays() | self.network.reinforced.arrays())

    def _new_optimisers(self, stage: str) -> list[Optimizer]:
        network = self.network
        if stage == ROLLOUT:
            return new_optimisers([network.rollout], _ROLLOUT_DECAY)
        is_own = stage != REINFORCEMENT
        weights = network.own_parameters() if is_own else network.reinforced.parameters()
        return new_optimisers(weights, self.recipe.weight_decay)

    def _learn(self, peak_rate: float, next_terms: Callable[[], Terms]) -> dict[str, float]:
        recipe, (stage, done) = self.recipe, self.recipe.at(self.iteration)
        totals: dict[str, float] = defaultdict(float)
        for step in range(done * recipe.steps, (done + 1) * recipe.steps):
            terms = next_terms()
            rate = rate_at(peak_rate, step, recipe.length_of(stage) * recipe.steps)
            descend(self._optimisers, torch.stack(list(terms.values())).sum(), rate)
            for name, term in terms.items():
                totals[f"loss/{name}"] += term.item() / recipe.steps
        return totals

    def _recorded_rows(self, count: int, random: np.random.Generator) -> Rows:
        return random.integers(len(self._records.training.actions), size=count)

    def _recorded_scenes(self, count: int, random: np.random.Generator) -> Scenes:
        return scenes_of(self._game, self._records.training, self._recorded_rows(count, random))

    def _imitation(self, random: np.random.Generator) -> Terms:
        scenes = self._recorded_scenes(self.recipe.batch, random)
        errors = losses.errors_of(self.network, losses.turned(scenes, self._turner, random), 1)
        value = _RECORDED_VALUE_WEIGHT * errors.value.mean()
        return {"policy": errors.move.mean(), "value": value, "area": errors.area.mean()}

    def _rollout_imitation(self, random: np.random.Generator) -> Terms:
        rows, games = self._recorded_rows(4 * self.recipe.batch, random), self._records.training
        return {"rollout": losses.rollout_loss(self.network, self._game, games, rows)}

    def _practice(
        self, student: PolicyValueNetwork, lessons: Lessons, random: np.random.Generator
    ) -> Terms:
        """Values come from self-play. The policy goes on learning the records' moves."""
        recipe, count = self.recipe, self.recipe.batch * 5 // 8
        rows = random.choice(len(lessons.odds), count, p=lessons.odds)
        played = scenes_of(self._game, lessons.games, rows)._replace(results=lessons.returns[rows])
        both = zip(played, self._recorded_scenes(recipe.batch - count, random), strict=True)
        columns: list[Any] = [np.concatenate(cast(Any, pair)) for pair in both]
        scenes = losses.turned(Scenes(*columns), self._turner, random)
        errors = losses.errors_of(student, scenes, recipe.temperature)
        terms = {
            "policy": errors.move[count:].mean(),
            "value": _PLAYED_VALUE_WEIGHT * errors.value[:count].mean(),
            "area": _PLAYED_VALUE_WEIGHT * errors.area[:count].mean(),
        }
        if student is not self.network:
            gains = student.tensor(lessons.advantages[rows]) * errors.tempered_move[:count]
            terms["reward"] = recipe.reward_weight * gains.mean()
        return terms

    def _play(self, workers: Workers[Bout, Any], groups: int, stage: str) -> Lessons:
        recipe, random, ours = self.recipe, self.random(_PLAY), self.network.reinforced.arrays()
        bouts = []
        for group, share in enumerate(np.array_split(np.arange(recipe.games), groups)):
            rival = None if stage == VALUE else self._rivals[random.integers(len(self._rivals))]
            seed = draw_seed(random)
            bouts.append(Bout(group, seed, len(share), recipe.temperature, ours, rival))
        harvests = sorted(workers.run(bouts), key=lambda harvest: harvest[0])
        lessons = self._lessons_of([game for _, games in harvests for game in games])
        self._moves += len(lessons.returns)
        return lessons

    def _lessons_of(self, annotated: list[Annotated]) -> Lessons:
        games = collect([each.played for each in annotated])
        movers = self._game.to_move(games.starts[0]) + np.arange(len(games.game))
        signs = (1 - 2 * ((movers - games.first_row[games.game]) % 2)).astype(np.float32)
        returns = np.concatenate([lambda_returns(each, self.recipe.trace) for each in annotated])
        _, *columns = zip(*annotated, strict=True)
        values, is_learners, is_random = map(np.concatenate, columns)
        odds = (1.2 - values.astype(np.float64) ** 2) * (is_learners & ~is_random) + 1e-12
        return Lessons(games, signs * returns, signs * (returns - values), odds / odds.sum())


def _copy(arrays: Tensors) -> Tensors:
    return {name: array.copy() for name, array in arrays.items()}
