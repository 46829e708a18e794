"""AlphaGo's stages, one iteration at a time. The checkpoint can play at any point."""

import functools
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

import numpy as np
import torch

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
from . import losses
from .boards import Board, boards_of, draw_board, resized
from .games import REPLIES, Samples, samples_of
from .policy_games import GamesTask, PolicyGames
from .records import read_records
from .stages import POLICY, REINFORCEMENT, ROLLOUT, USUAL_RECORD_SHARE, VALUE, Stages
from .targets import Targets, targets_of

_START, _PLAY, _LEARN = range(3)
_ROLLOUT_RATE, _ROLLOUT_DECAY = 0.03, 0.01
# A few thousand records hold few results, which a network would learn by heart.
_RECORDED_VALUE_WEIGHT = 0.2
_PLAYED_VALUE_WEIGHT = 3.0
_MOST_RIVALS = 8
_CELLS_IN_A_PART = 32 * 361

_LossOf = Callable[[Board, int, np.random.Generator], Loss]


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
        self.recipe, self._game = recipe, game
        self.network = new_network("alphago", design, draw_seed(self.random(_START))).to(device)
        for each in (self.network, self.network.reinforced):
            each.learns_in_bfloat16 = recipe.bfloat16 and has_bfloat16(device)
        others = [resized(game, size) for size in recipe.other_sizes if size != game.board_size]
        self._records = read = read_records(
            game, records, recipe.held_out, own_komi=design.any_size, other_games=others
        )
        by_size = {game.board_size: read.training, **read.others}
        self._boards = boards_of([game, *others], design, by_size, recipe.other_share)
        self.sources = {"records": self._records.digest, **self._records.counts}
        self._replies = torch.nn.Linear(design.width, REPLIES, bias=False, device=device)
        torch.nn.init.zeros_(self._replies.weight)
        self._moves, self._descent = 0, self._new_descent(recipe.at(0).stage)
        self._rivals: list[Tensors] = []  # earlier selves, the oldest first

    @property
    def moves(self) -> int:
        return self._moves

    @property
    def search(self) -> dict[str, Any]:
        return {}

    @property
    def curves(self) -> dict[str, str]:
        curves = {
            "accuracy": "held-out moves that the search's prior predicts",
            "rollout_accuracy": "held-out moves that the rollout policy predicts",
            "reinforced_accuracy": "held-out moves that the reinforced policy predicts",
            "score": "reinforced policy's score against the supervised",
            "value_error": "value's squared error on held-out games",
        }
        if not self.recipe.reinforcement_iterations:
            del curves["reinforced_accuracy"]
        if not (self.recipe.reinforcement_iterations and self.recipe.trials):
            del curves["score"]
        return curves

    @property
    def ends_stage(self) -> bool:
        return self.recipe.at(self.iteration).done == 0

    def job(self, device: str, workers: int) -> PolicyGames:
        return PolicyGames(self.network.design, device, workers)

    def iterate(self, workers: Workers[GamesTask, Any], groups: int) -> dict[str, float]:
        recipe, network = self.recipe, self.network
        stage, done = recipe.at(self.iteration)
        if done == 0:
            self._begin(stage)
        if stage == POLICY:
            figures = self._learn(
                [each for each in self._boards if each.records], self._policy_loss
            )
            for policy in (network.supervised, network.reinforced):
                policy.load_arrays(network.own_arrays())
        elif stage == ROLLOUT:
            figures = self._learn(self._boards[:1], self._rollout_loss)
        else:
            targets = self._play(workers, groups, stage)
            student = network if stage == VALUE else network.reinforced
            figures = self._learn(
                self._boards, functools.partial(self._self_play_loss, student, targets)
            )
            own = targets[self._game.board_size]
            figures["self_play/length"] = len(own.returns) / len(own.games.results)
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
        if is_changing and held_out is not None:
            policy = self.network.reinforced
            figures["reinforced_accuracy"] = losses.accuracy_on(policy, self._game, held_out)
        if is_changing and recipe.trials and not stop.is_set():
            ours, rival = self.network.reinforced.arrays(), self.network.supervised.arrays()
            how = recipe.trials, recipe.temperature, ours, rival
            task = GamesTask(0, self._game, 0, *how)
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
        stages: dict[str, tuple[Iterable[torch.Tensor], float]] = {
            POLICY: ([*network.own_parameters(), self._replies.weight], recipe.learning_rate),
            ROLLOUT: ([network.rollout], _ROLLOUT_RATE),
            REINFORCEMENT: (network.reinforced.parameters(), recipe.reinforcement_rate),
            VALUE: (network.own_parameters(), recipe.value_rate),
        }
        weights, rate = stages[stage]
        decay = _ROLLOUT_DECAY if stage == ROLLOUT else recipe.weight_decay
        return Descent(adam_and_muon(weights, decay), rate, recipe.length_of(stage) * recipe.steps)

    def _learn(self, boards: list[Board], loss_of: _LossOf) -> dict[str, float]:
        """A CPU takes a batch in parts, which fit its cache and can go to different threads."""
        batch, steps, own = self.recipe.batch, self.recipe.steps, boards[0]
        cells = batch * own.game.pass_action * (self.network.device.type == "cpu")
        count = max(round(cells / _CELLS_IN_A_PART), 1)

        def part(batch: int, random: np.random.Generator) -> Loss:
            board = draw_board(boards, random)
            return loss_of(board, board.batch_like(batch, own), random)

        parts = [
            functools.partial(part, (batch + index) // count, random)
            for index, random in enumerate(self.random(_LEARN).spawn(count))
        ]
        first = self.recipe.at(self.iteration).done * steps
        return self._descent.run_in_parts(range(first, first + steps), parts)

    def _policy_loss(self, board: Board, batch: int, random: np.random.Generator) -> Loss:
        samples = losses.turned(board.recorded_samples(batch, random), board.symmetries, random)
        errors = losses.errors_of(self.network.for_game(board.game), samples, 1)
        value = _RECORDED_VALUE_WEIGHT * errors.value.mean()
        area = self.recipe.area_weight * errors.area.mean()
        terms = {"policy": errors.move.mean(), "value": value, "area": area}
        if weight := self.recipe.reply_weight:
            replies = self.network.tensor(samples.replies)
            terms["replies"] = weight * losses.reply_loss(self._replies, errors.latents, replies)
        return Loss(terms, [samples.observations], errors.heads)

    def _rollout_loss(self, board: Board, batch: int, random: np.random.Generator) -> Loss:
        rows, games = board.recorded_rows(4 * batch, random), self._records.training
        return Loss({"rollout": losses.rollout_loss(self.network, board.game, games, rows)}, [], {})

    def _self_play_loss(
        self,
        student: PolicyValueNetwork,
        by_size: dict[int, Targets],
        board: Board,
        batch: int,
        random: np.random.Generator,
    ) -> Loss:
        """Values come from self-play. The policy goes on learning the records' moves."""
        recipe, targets = self.recipe, by_size[board.game.board_size]
        count = max(int(batch * (1 - recipe.record_share)), 1) if board.records else batch
        rows = random.choice(len(targets.odds), count, p=targets.odds)
        samples = samples_of(board.game, targets.games, rows)
        samples = samples._replace(results=targets.returns[rows])
        if board.records:
            both = zip(samples, board.recorded_samples(batch - count, random), strict=True)
            samples = Samples._make(np.concatenate(cast(Any, pair)) for pair in both)
        samples = losses.turned(samples, board.symmetries, random)
        errors = losses.errors_of(student.for_game(board.game), samples, recipe.temperature)
        terms = {
            "value": _PLAYED_VALUE_WEIGHT * errors.value[:count].mean(),
            "area": _PLAYED_VALUE_WEIGHT * recipe.area_weight * errors.area[:count].mean(),
            "eyes": losses.eye_loss(student, samples, errors.logs[:count]),
        }
        if student is not self.network:
            gains = student.tensor(targets.advantages[rows]) * errors.tempered_move[:count]
            terms["reward"] = recipe.reward_weight * gains.mean()
        # A position weighs the same whatever the share, or a few of one kind would drown the rest.
        played = (1 - recipe.record_share) / (1 - USUAL_RECORD_SHARE)
        terms = {name: played * term for name, term in terms.items()}
        if board.records:
            terms["policy"] = recipe.record_share / USUAL_RECORD_SHARE * errors.move[count:].mean()
        return Loss(terms, [samples.observations], errors.heads)

    def _play(
        self, workers: Workers[GamesTask, Any], groups: int, stage: str
    ) -> dict[int, Targets]:
        """By the size of the board."""
        recipe, random, ours = self.recipe, self.random(_PLAY), self.network.reinforced.arrays()
        tasks: list[GamesTask] = []
        varies_komi = stage == VALUE and self.network.design.any_size
        for board in self._boards:
            games = board.games_like(recipe.games, self._boards[0])
            for share in np.array_split(np.arange(games), min(groups, games // 2)):
                rival = None if stage == VALUE else self._rivals[random.integers(len(self._rivals))]
                how = len(share), recipe.temperature, ours, rival, varies_komi
                tasks.append(GamesTask(len(tasks), board.game, draw_seed(random), *how))
        results, by_size = dict(workers.run(tasks)), {}
        for game in (board.game for board in self._boards):
            played = [each for task in tasks if task.game is game for each in results[task.group]]
            by_size[game.board_size] = targets = targets_of(game, played, recipe.trace)
            self._moves += len(targets.returns)
        return by_size


def _copy(arrays: Tensors) -> Tensors:
    return {name: array.copy() for name, array in arrays.items()}
