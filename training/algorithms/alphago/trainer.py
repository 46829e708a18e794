"""AlphaGo's stages, one iteration at a time. The checkpoint can play at any point."""

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from numpy.typing import NDArray

from ....arena import Workers
from ....envs import UsageError
from ....envs.core.randomness import draw_seed
from ....envs.files.storage import PathLike
from ....envs.go import Go
from ....planners.networks import Design
from ....planners.networks.alphago import AlphaGoNetwork
from ....planners.networks.checkpoints import Tensors
from ....planners.networks.factories import new_network
from ....planners.networks.policy_value import PolicyValueNetwork
from ....planners.networks.runtime import has_bfloat16
from ...learning.descent import Descent, Loss
from ...learning.optimisers import (
    adam_and_muon,
    moments_of,
    restore_moments,
    split_by_prefix,
    with_prefix,
)
from ...learning.trainer import Trainer
from ...playing.environments import Environment
from ...playing.symmetries import Symmetries
from ...selfplay.replay import Rows
from . import losses
from .games import REPLIES, Games, Samples, collect, samples_of
from .policy_games import Annotated, GamesTask, PolicyGames, lambda_returns
from .records import read_records
from .stages import POLICY, REINFORCEMENT, ROLLOUT, VALUE, Stages

_START, _PLAY, _LEARN = range(3)
_ROLLOUT_RATE, _ROLLOUT_DECAY = 0.03, 0.01
# A few thousand records hold few results, which a network would learn by heart.
_RECORDED_VALUE_WEIGHT = 0.2
_PLAYED_VALUE_WEIGHT = 3.0
_MOST_RIVALS = 8
_CELLS_IN_A_PART = 32 * 361


class Targets(NamedTuple):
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
        self,
        environment: Environment,
        recipe: Stages,
        design: Design | None,
        records: Sequence[PathLike],
        seed: int,
        device: str,
    ) -> None:
        """`design` is that of a saved run, or of the weights that this one starts from."""
        super().__init__(environment, seed)
        if not isinstance(game := environment.game, Go):
            raise UsageError(
                f"alphago can't learn {environment.name}: it learns from records of Go"
            )
        if not records:
            raise UsageError("alphago learns from SGF files; name some with --records (records=)")
        design = design or recipe.design(game)
        self.recipe, self._game, self._symmetries = recipe, game, Symmetries(game, design)
        self.network = new_network("alphago", design, draw_seed(self.random(_START))).to(device)
        for each in (self.network, self.network.reinforced):
            each.learns_in_bfloat16 = recipe.bfloat16 and has_bfloat16(device)
        self._records = read_records(game, records, recipe.held_out, own_komi=design.any_size)
        self.sources = {"records": self._records.digest, **self._records.counts}
        self._replies = torch.nn.Linear(design.width, REPLIES, bias=False, device=device)
        torch.nn.init.zeros_(self._replies.weight)
        self._moves, self._descent = 0, self._new_descent(POLICY)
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

    def job(self, device: str, workers: int) -> PolicyGames:
        return PolicyGames(self._game, self.network.design, device, workers)

    def iterate(self, workers: Workers[GamesTask, Any], groups: int) -> dict[str, float]:
        recipe, network = self.recipe, self.network
        stage, done = recipe.at(self.iteration)
        if done == 0:
            self._begin(stage)
        if stage == POLICY:
            figures = self._learn(self._policy_loss)
            for policy in (network.supervised, network.reinforced):
                policy.load_arrays(network.own_arrays())
        elif stage == ROLLOUT:
            figures = self._learn(self._rollout_loss)
        else:
            targets = self._play(workers, min(groups, recipe.games // 2), stage)
            student = network if stage == VALUE else network.reinforced
            figures = self._learn(functools.partial(self._self_play_loss, student, targets))
            figures["self_play/length"] = len(targets.returns) / len(targets.games.results)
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
            task = GamesTask(0, 0, recipe.trials, recipe.temperature, ours, self._rivals[0])
            _, games = self.job(str(self.network.device), 1)(task)
            results = [each.played.result * (-1) ** index for index, each in enumerate(games)]
            figures["score"] = float(np.mean(results) + 1) / 2
        return figures

    def state(self) -> Tensors:
        state: Tensors = {"moves.count": np.array(self._moves)}
        state["replies.weight"] = self._replies.weight.numpy(force=True)
        for index, optimiser in enumerate(self._descent.optimisers):
            state |= with_prefix(f"optimisers.{index}", moments_of(optimiser))
        for index, rival in enumerate(self._rivals):
            state |= with_prefix(f"rivals.{index}", rival)
        return state

    def restore(self, iteration: int, weights: Tensors, state: Tensors) -> None:
        self.iteration, parts = iteration, split_by_prefix(state)
        self.network.load_arrays(weights)
        self._moves = int(parts["moves"]["count"])
        if replies := parts["replies"]:
            self._replies.load_state_dict({"weight": torch.tensor(replies["weight"])})
        self._descent = self._new_descent(self.recipe.at(max(iteration - 1, 0)).stage)
        for index, optimiser in enumerate(self._descent.optimisers):
            restore_moments(optimiser, split_by_prefix(parts["optimisers"])[str(index)])
        rivals = split_by_prefix(parts["rivals"])
        self._rivals = [rivals[index] for index in sorted(rivals, key=int)]

    def _begin(self, stage: str) -> None:
        self._descent, self._rivals = self._new_descent(stage), []
        if stage == REINFORCEMENT:
            self._rivals.append(_copy(self.network.reinforced.arrays()))
        elif stage == VALUE:  # that network has learned some of the value already, as its baseline
            self.network.load_arrays(self.network.arrays() | self.network.reinforced.arrays())

    def _new_descent(self, stage: str) -> Descent:
        network, recipe = self.network, self.recipe
        weights, rate, decay = {
            POLICY: (
                [*network.own_parameters(), self._replies.weight],
                recipe.learning_rate,
                recipe.weight_decay,
            ),
            ROLLOUT: ([network.rollout], _ROLLOUT_RATE, _ROLLOUT_DECAY),
            REINFORCEMENT: (
                network.reinforced.parameters(),
                recipe.reinforcement_rate,
                recipe.weight_decay,
            ),
            VALUE: (network.own_parameters(), recipe.value_rate, recipe.weight_decay),
        }[stage]
        return Descent(adam_and_muon(weights, decay), rate, recipe.length_of(stage) * recipe.steps)

    def _learn(self, loss_of: Callable[[int, np.random.Generator], Loss]) -> dict[str, float]:
        """A CPU takes a batch in parts, which fit its cache and can go to different threads."""
        batch, steps = self.recipe.batch, self.recipe.steps
        cells = batch * self._game.pass_action * (self.network.device.type == "cpu")
        count = max(round(cells / _CELLS_IN_A_PART), 1)
        parts = [
            functools.partial(loss_of, (batch + index) // count, random)
            for index, random in enumerate(self.random(_LEARN).spawn(count))
        ]
        first = self.recipe.at(self.iteration).done * steps
        return self._descent.run_in_parts(range(first, first + steps), parts)

    def _recorded_rows(self, count: int, random: np.random.Generator) -> Rows:
        return random.integers(len(self._records.training.actions), size=count)

    def _recorded_samples(self, count: int, random: np.random.Generator) -> Samples:
        return samples_of(self._game, self._records.training, self._recorded_rows(count, random))

    def _policy_loss(self, batch: int, random: np.random.Generator) -> Loss:
        samples = self._recorded_samples(batch, random)
        samples = losses.turned(samples, self._symmetries, random)
        errors = losses.errors_of(self.network, samples, 1)
        value = _RECORDED_VALUE_WEIGHT * errors.value.mean()
        terms = {"policy": errors.move.mean(), "value": value, "area": errors.area.mean()}
        if weight := self.recipe.reply_weight:
            replies = self.network.tensor(samples.replies)
            terms["replies"] = weight * losses.reply_loss(self._replies, errors.latents, replies)
        return Loss(terms, [samples.observations], errors.heads)

    def _rollout_loss(self, batch: int, random: np.random.Generator) -> Loss:
        rows, games = self._recorded_rows(4 * batch, random), self._records.training
        return Loss({"rollout": losses.rollout_loss(self.network, self._game, games, rows)}, [], {})

    def _self_play_loss(
        self, student: PolicyValueNetwork, targets: Targets, batch: int, random: np.random.Generator
    ) -> Loss:
        """Values come from self-play. The policy goes on learning the records' moves."""
        recipe, count = self.recipe, batch * 5 // 8
        rows = random.choice(len(targets.odds), count, p=targets.odds)
        played = samples_of(self._game, targets.games, rows)._replace(results=targets.returns[rows])
        both = zip(played, self._recorded_samples(batch - count, random), strict=True)
        columns: list[Any] = [np.concatenate(cast(Any, pair)) for pair in both]
        samples = losses.turned(Samples(*columns), self._symmetries, random)
        errors = losses.errors_of(student, samples, recipe.temperature)
        terms = {
            "policy": errors.move[count:].mean(),
            "value": _PLAYED_VALUE_WEIGHT * errors.value[:count].mean(),
            "area": _PLAYED_VALUE_WEIGHT * errors.area[:count].mean(),
            "eyes": losses.eye_loss(student, samples, errors.logs[:count]),
        }
        if student is not self.network:
            gains = student.tensor(targets.advantages[rows]) * errors.tempered_move[:count]
            terms["reward"] = recipe.reward_weight * gains.mean()
        return Loss(terms, [samples.observations], errors.heads)

    def _play(self, workers: Workers[GamesTask, Any], groups: int, stage: str) -> Targets:
        recipe, random, ours = self.recipe, self.random(_PLAY), self.network.reinforced.arrays()
        tasks, varies_komi = [], stage == VALUE and self.network.design.any_size
        for group, share in enumerate(np.array_split(np.arange(recipe.games), groups)):
            rival = None if stage == VALUE else self._rivals[random.integers(len(self._rivals))]
            seed = draw_seed(random)
            tasks.append(
                GamesTask(group, seed, len(share), recipe.temperature, ours, rival, varies_komi)
            )
        results = sorted(workers.run(tasks), key=lambda result: result[0])
        targets = self._targets_of([game for _, games in results for game in games])
        self._moves += len(targets.returns)
        return targets

    def _targets_of(self, annotated: list[Annotated]) -> Targets:
        games = collect([each.played for each in annotated])
        movers = self._game.to_move(games.starts[0]) + np.arange(len(games.game))
        signs = (1 - 2 * ((movers - games.first_row[games.game]) % 2)).astype(np.float32)
        returns = np.concatenate([lambda_returns(each, self.recipe.trace) for each in annotated])
        _, *columns = zip(*annotated, strict=True)
        values, is_learners, is_random = map(np.concatenate, columns)
        odds = (1.2 - values.astype(np.float64) ** 2) * (is_learners & ~is_random) + 1e-12
        return Targets(games, signs * returns, signs * (returns - values), odds / odds.sum())


def _copy(arrays: Tensors) -> Tensors:
    return {name: array.copy() for name, array in arrays.items()}
