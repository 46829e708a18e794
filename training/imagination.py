"""What MuZero imagines will follow from some actions, beside what then happens."""

import contextlib
import io
import itertools
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..envs import Game, Position, UsageError
from ..envs.core.errors import check_int
from ..envs.files.storage import PathLike, prepare_file, write_file
from ..planners.networks import Checkpoint, read_checkpoint
from ..planners.networks.fitting import how_to_train, misfit, shipped_for, warn_of_other_settings
from ..planners.networks.inputs import Arrays, as_batch
from ..planners.networks.returns import seen_from_earlier_seat
from ..planners.networks.runtime import require_learn_extra, torch_threads
from .playing.environments import Environment, open_environment
from .playing.episodes import ENDED, MOST_MOVES, OpenGame, Turn, play
from .run.presets import with_training_settings

if TYPE_CHECKING:
    from ..planners.networks.muzero import MuZeroModel

Numbers = NDArray[np.float64]

_MOST_STEPS = 30


@dataclass(frozen=True, kw_only=True)
class Imagination:
    """Some moves of an episode, for its first mover. Values have one entry more than rewards."""

    game: str
    at: int
    actions: list[str]
    imagined_rewards: Numbers
    rewards: Numbers
    imagined_values: Numbers
    """By the model, shown only the first observation and then the actions."""
    seen_values: Numbers
    """By the same network, shown each observation."""
    returns: Numbers
    """The discounted rewards that did follow."""
    positions: list[Position]
    """Empty for a Gymnasium env."""

    def save(self, file: PathLike, *, overwrite: bool = False) -> Path:
        """Draw it in a PNG file."""
        return write_file(prepare_file(file), self._repr_png_(), overwrite=overwrite)

    def _repr_png_(self) -> bytes:
        from matplotlib.figure import Figure
        from matplotlib.ticker import MaxNLocator

        count = len(self.returns)
        figure = Figure(figsize=(max(1.25 * count + 1, 7), 4.6 + 1.2 * bool(self.positions)))
        heights = [1.2 if self.positions else 0.01, 2, 1.3]
        grid = figure.add_gridspec(3, count, height_ratios=heights, hspace=0.15, wspace=0.06)
        grid.update(left=0.8 / figure.get_figwidth(), right=0.99, top=0.92, bottom=0.13)
        for column, position in enumerate(self.positions):
            axes = figure.add_subplot(grid[0, column])
            axes.imshow(position.game.view().picture(position.state))
            axes.set_axis_off()
        values, rewards = figure.add_subplot(grid[1, :]), figure.add_subplot(grid[2, :])
        values.plot(self.imagined_values, "o-", color="C1", label="imagined from the first picture")
        values.plot(self.seen_values, "s--", color="C0", mfc="none", label="judged on sight")
        values.plot(self.returns, ".:", color="0.25", label="the return that followed")
        steps = np.arange(1, count)
        rewards.bar(steps - 0.14, self.imagined_rewards, 0.28, color="C1", label="imagined")
        rewards.bar(steps + 0.14, self.rewards, 0.28, color="0.25", label="paid")
        values.set(ylabel="value", xticks=[])
        labels = [f"move {self.at}", *(name.replace("+", "\n+", 1) for name in self.actions)]
        rewards.set_xticks(range(count), labels, fontsize=8, parse_math=False)
        rewards.set_ylabel("reward")
        for axes in (values, rewards):
            axes.set_xlim(-0.5, count - 0.5)
            axes.yaxis.set_major_locator(MaxNLocator(4))
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(axis="y", alpha=0.3)
            axes.set_axisbelow(True)
            axes.legend(frameon=False, fontsize=8)
        figure.suptitle(f"What MuZero imagines in {self.game}, and what happens", parse_math=False)
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=100)
        return picture.getvalue()


def imagine(
    game: str | Game,
    checkpoint: PathLike | None = None,
    *,
    at: int | None = None,
    steps: int = 7,
    seed: int = 0,
    network: Any = None,
) -> Imagination:
    """Play an episode, then run the model along `steps` of its moves: the last, or from `at`.

    `network` is your own class, if the checkpoint was trained with one.
    """
    require_learn_extra("imagine", "matplotlib")
    from ..planners.search.batch import BatchedSearch, SearchSettings
    from ..planners.search.leaves.learned_model import LearnedModel, Sight

    check_int("steps", steps, 1, _MOST_STEPS)
    last = MOST_MOVES if at is None else check_int("at", at, 0, MOST_MOVES) + steps
    environment = open_environment(with_training_settings(game), needs_rules=False)
    found = _checkpoint_for(environment, checkpoint)
    model: MuZeroModel = found.network(network=network)
    search = BatchedSearch(LearnedModel(model), SearchSettings.of(found))
    games = [OpenGame(check_int("seed", seed, 0, 2**63 - 1))]
    kept: deque[tuple[Arrays, list[Position]]] = deque(maxlen=steps + 1)
    players: list[int] = []

    def note(turn: Turn) -> None:
        if len(players) <= last:
            positions = [episodes.position(0)] if environment.game else []
            kept.append(([part[0] for part in turn.frames], positions))
        players.append(int(turn.players[0]))

    def choose(turn: Turn) -> Any:
        note(turn)
        shares = found.design.shares(episodes.weights) if found.design.any_weights else None
        return search.run(Sight(turn.frames, turn.masks, shares), 1, None).actions

    with (
        torch_threads(1),
        contextlib.closing(environment.episodes(found.design, games)) as episodes,
    ):
        turns = itertools.islice(play(episodes, choose), MOST_MOVES)
        rewards = [paid[0] for _, paid in turns]
        note(episodes.look(np.arange(1)))
        actions: list[int] = episodes.actions(0).tolist()
        first = max(len(actions) - steps, 0) if at is None else at
        if first >= len(actions):
            raise UsageError(f"the episode ended after {len(actions)} moves; pick an earlier move")
        end = min(first + steps, len(actions))
        observations, positions = zip(*list(kept)[first - end - 1 :], strict=True)
        imagined_rewards, imagined_values, seen_values = _run_model(
            model, observations, actions[first:end]
        )

    design, mover, weights = found.design, players[first], episodes.weights[0]
    shares = design.shares(weights) if design.any_weights else np.ones(1)

    def movers(tables: Numbers) -> Numbers:
        """The first mover's gain, from a table for each move since."""
        places = np.array(players[first : first + len(tables)]) - mover
        gains: Numbers = seen_from_earlier_seat(tables, places)[:, 0] @ shares
        return gains

    paid, returns = np.array(rewards)[:, mover] @ weights, np.zeros(len(players))
    for move in reversed(range(len(paid))):
        returns[move] = paid[move] + found.design.discount * returns[move + 1]
    if episodes.status[0] == ENDED and end == len(actions):
        seen_values[-1] = 0  # a finished game is never shown to be judged
    name = environment.game.action_name if environment.game else str
    return Imagination(
        game=environment.name,
        at=first,
        actions=[name(action) for action in actions[first:end]],
        imagined_rewards=movers(imagined_rewards),
        rewards=paid[first:end],
        imagined_values=movers(imagined_values),
        seen_values=movers(seen_values),
        returns=returns[first : end + 1],
        positions=[position for each in positions for position in each],
    )


def _run_model(network: "MuZeroModel", observations: Any, actions: list[int]) -> list[Numbers]:
    """Imagined rewards and values, and the values on sight. Chance takes the outcome that
    happened, since the model could not have known it."""
    import torch

    with torch.inference_mode():
        seen, mean = network.encode(as_batch(observations)), network.bins.mean
        latents, rewards = [seen[:1]], []
        for action, following in zip(actions, seen[1:], strict=True):
            latent, choices = latents[-1], torch.tensor([action])
            if network.is_stochastic:
                choices = torch.arange(network.design.outcomes)
                afterstate = network.afterstate(latent, torch.tensor([action]))[0]
                latent = afterstate.repeat_interleave(len(choices), dim=0)
            step = network.step(latent, choices)
            nearest = int((step.latents - following).square().flatten(1).sum(dim=1).argmin())
            latents.append(step.latents[nearest : nearest + 1])
            rewards.append(mean(step.reward[nearest]))
        values, on_sight = (
            mean(network.predict(each).value) for each in (torch.cat(latents), seen)
        )
    return [each.double().numpy() for each in (torch.stack(rewards), values, on_sight)]


def _checkpoint_for(environment: Environment, path: PathLike | None) -> Checkpoint:
    if path is not None:
        checkpoint = read_checkpoint(path)
    elif (shipped := shipped_for("muzero", environment)) is not None:
        checkpoint = shipped
    else:
        raise UsageError(
            f"muzero can't imagine {environment.name}: {how_to_train('muzero', environment)}"
        )
    if checkpoint.algorithm != "muzero":
        raise UsageError(f"only muzero imagines; {checkpoint.folder} is {checkpoint.algorithm}'s")
    if reason := misfit(checkpoint, environment):
        raise UsageError(f"muzero can't imagine {environment.name}: {reason}")
    if environment.traits.players != checkpoint.design.players:
        raise UsageError(
            f"muzero imagines {environment.name} as it learned it: {checkpoint.game_spec}"
        )
    warn_of_other_settings(checkpoint, environment)
    return checkpoint
