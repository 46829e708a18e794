"""Self-play with the latest weights, in whichever process is asked.

A task names its games by their seeds and the actions so far, so that any worker can take it up,
and a lost worker or a resumed run loses no game. A worker that has them at hand just plays on.
"""

import functools
import itertools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...planners.networks import Design
from ...planners.networks.checkpoints import Tensors
from ...planners.networks.factories import Factory, new_network
from ...planners.networks.inputs import Arrays, as_batch
from ...planners.networks.runtime import torch_threads, worker_device
from ...planners.search.batch import at_temperature
from ...planners.search.findings import Findings
from ..playing.episodes import ENDED, PLAYING, Episodes, Numbers, OpenGame, Turn, play
from .any_weights import draw_weights
from .learner import Actor, Learner, Roots
from .replay import MOVE, Experience

_REANALYSIS_BATCH = 256


class SelfPlayTask(NamedTuple):
    group: int
    seed: int
    design: Design
    weights: Tensors
    games: list[OpenGame]
    reanalyse: Roots | None = None


class SelfPlayResult(NamedTuple):
    group: int
    experience: Experience
    """Its arrays are (turn, game, ...)."""
    games: list[OpenGame]
    finished: list[tuple[float, int]]
    """The first player's return and the length of each episode that ended."""
    reanalysed: Arrays | None
    """Policies and values."""


class SelfPlay:
    """The job of a pool's workers."""

    def __init__(
        self, learner: Learner, factory: Factory | None, device: str, workers: int
    ) -> None:
        self._learner, self._factory = learner, factory
        self._asked_device, self._workers, self._device = device, workers, ""
        self._network: Any = None
        self._episodes: dict[int, Episodes] = {}
        self._actors: dict[int, Actor] = {}

    def __call__(self, task: SelfPlayTask) -> SelfPlayResult:
        if self._network is None or self._network.design != task.design:
            self._device = self._device or worker_device(
                self._asked_device, task.group, self._workers
            )
            network = new_network(self._learner.name, task.design, 0, self._factory)
            self._network, self._actors = network.to(self._device), {}
        episodes, random = self._episodes_of(task), np.random.default_rng(task.seed)
        with torch_threads(1):
            self._network.load_arrays(task.weights)
            experience, finished = self._play(episodes, random)
            reanalysed = self._reanalyse(task.reanalyse, random) if task.reanalyse else None
        return SelfPlayResult(task.group, experience, episodes.open_games(), finished, reanalysed)

    def close(self) -> None:
        while self._episodes:
            self._episodes.popitem()[1].close()

    def _episodes_of(self, task: SelfPlayTask) -> Episodes:
        episodes = self._episodes.get(task.group)
        if episodes is None or episodes.open_games() != task.games:
            if episodes is not None:
                episodes.close()
            environment, setting = self._learner.environment, self._learner.recipe.any_weights
            draw = functools.partial(draw_weights, environment.traits, setting) if setting else None
            episodes = environment.episodes(task.design, task.games, draw)
            self._episodes[task.group] = episodes
        return episodes

    def _actor(self, capacity: int) -> Actor:
        if capacity not in self._actors:
            search = self._learner.recipe.search()
            self._actors[capacity] = self._learner.actor(self._network, search, capacity)
        return self._actors[capacity]

    def _play(
        self, episodes: Episodes, random: np.random.Generator
    ) -> tuple[Experience, list[tuple[float, int]]]:
        turns: list[Experience] = []
        finished: list[tuple[float, int]] = []

        def choose(turn: Turn) -> Numbers:
            turns.append(self._choose(episodes, turn, random))
            return turns[-1].moves["action"]

        def new_seeds(rows: Numbers) -> list[int]:
            ends = episodes.returns[rows, 0].tolist(), episodes.lengths[rows].tolist()
            finished.extend(zip(*ends, strict=True))
            return draw_seeds(len(rows), random)

        played = itertools.islice(play(episodes, choose, new_seeds), self._learner.recipe.moves)
        for turn, rewards in played:
            turns[-1].rewards[:] = _as_predicted(self._network.design, rewards, turn.players)
        return Experience.of(as_batch([each.columns() for each in turns])), finished

    def _choose(self, episodes: Episodes, turn: Turn, random: np.random.Generator) -> Experience:
        recipe, design, count = self._learner.recipe, self._network.design, episodes.count
        moves, _, values, _, policies, _ = experience = blank_experience(design, turn)
        # The rules stop at a time limit, so there a search by them gives way to the network.
        is_searched = turn.status == PLAYING if self._learner.needs_rules else turn.status != ENDED
        is_valued = ~is_searched & (turn.status != ENDED)
        if recipe.decided < 1:
            is_searched &= ~self._play_decided(turn, experience)
        if is_searched.any():
            found = self._actor(count)(Roots.of(episodes, turn.only(is_searched)), random)
            policies[is_searched], values[is_searched] = found.policies, _returns_in(design, found)
            moves["action"][is_searched] = (
                at_temperature(found.policies, recipe.temperature, random)
                if recipe.root == "puct"
                else found.actions
            )
        if is_valued.any():
            last = turn.only(is_valued)
            _, guesses = self._network.evaluate(last.frames, last.masks)
            values[is_valued] = guesses.reshape(-1, *design.returns_shape)
        in_opening = episodes.lengths < np.array(episodes.seeds) % (recipe.openings + 1)
        moves["is_random"] = wanders = (random.random(count) < recipe.wander) | in_opening
        any_legal = (random.random(turn.masks.shape) + turn.masks).argmax(axis=1)
        moves["action"][wanders] = any_legal[wanders]
        return experience

    def _play_decided(self, turn: Turn, experience: Experience) -> NDArray[np.bool_]:
        """Plays the network's own move where it is sure of the result, and returns those rows.

        Unlike a resignation, this lets the game's real end correct a network that was wrong.
        """
        design = self._network.design
        is_decided: NDArray[np.bool_] = turn.status == PLAYING
        if not is_decided.any():
            return is_decided
        playing = turn.only(is_decided)
        priors, guesses = self._network.evaluate(playing.frames, playing.masks)
        guesses = guesses.reshape(-1, *design.returns_shape)
        is_sure = np.abs(guesses[:, 0, 0]) > self._learner.recipe.decided * design.value_limit
        is_decided[playing.rows] = is_sure
        experience.policies[is_decided] = priors[is_sure]
        experience.values[is_decided] = guesses[is_sure]
        experience.moves["action"][is_decided] = priors[is_sure].argmax(axis=1)
        return is_decided

    def _reanalyse(self, roots: Roots, random: np.random.Generator) -> Arrays:
        found: list[tuple[NDArray[Any], NDArray[Any]]] = []
        for start in range(0, len(roots.masks), _REANALYSIS_BATCH):
            rows = slice(start, start + _REANALYSIS_BATCH)
            some = Roots([part[rows] for part in roots.observations], roots.masks[rows])
            findings = self._actor(_REANALYSIS_BATCH)(some, random)
            found.append((findings.policies, _returns_in(self._network.design, findings)))
        return [np.concatenate(column) for column in zip(*found, strict=True)]


def blank_experience(design: Design, turn: Turn) -> Experience:
    """With what the turn shows, and nothing chosen yet."""
    moves, tables = np.zeros(len(turn.rows), MOVE), (len(turn.rows), *design.returns_shape)
    moves["player"], moves["status"], moves["previous"] = turn.players, turn.status, turn.previous
    rewards, values = np.zeros((2, *tables), np.float32)
    policies = np.zeros(turn.masks.shape, np.float32)
    return Experience(moves, rewards, values, turn.masks, policies, turn.observations)


def _as_predicted(design: Design, rewards: NDArray[Any], movers: Numbers) -> NDArray[Any]:
    """From the game's rewards by row, player and objective to the network's tables."""
    seats = (movers[:, np.newaxis] + np.arange(design.returns_shape[0])) % rewards.shape[1]
    tables: NDArray[Any] = np.take_along_axis(rewards, seats[..., np.newaxis], 1) * design.weights
    return tables[..., design.objectives] if design.any_weights else tables.sum(2, keepdims=True)


def _returns_in(design: Design, findings: Findings) -> Any:
    players, objectives = design.returns_shape
    if players == 1 and not design.any_weights:
        return findings.values[:, np.newaxis, np.newaxis]
    return findings.returns[:, :players, -objectives:]


def draw_seeds(count: int, random: np.random.Generator) -> list[int]:
    """For episodes of self-play. Evaluation takes its seeds from above these."""
    seeds: list[int] = random.integers(2**31, size=count).tolist()
    return seeds
