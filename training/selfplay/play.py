"""Plays games side by side with the latest weights, in whichever process is asked.

A shift names its games by their seeds and the actions so far, so that any worker can take it up,
and a lost worker or a resumed run loses no game. A worker that has them at hand just plays on.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...planners.guided.search import at_temperature
from ...planners.networks.checkpoints import Tensors, new_network
from ...planners.networks.inputs import Arrays, Frames, as_batch
from ...planners.networks.runtime import check_device, torch_threads
from .domains import ENDED, PLAYING, Domain
from .learner import Chooser, Learner
from .replay import MOVE, Experience

_REANALYSIS_BATCH = 256


class Bookmark(NamedTuple):
    seed: int
    actions: tuple[int, ...]


class Shift(NamedTuple):
    group: int
    seed: int
    weights: Tensors
    bookmarks: list[Bookmark]
    reanalyse: tuple[Arrays, NDArray[np.int8]] | None
    """Remembered observations and masks to search again."""


class Harvest(NamedTuple):
    group: int
    experience: Experience
    """Its arrays are (moment, lane, ...)."""
    bookmarks: list[Bookmark]
    finished: list[tuple[float, int]]
    """The first player's return and the length of each episode that ended."""
    reanalysed: tuple[NDArray[Any], NDArray[Any]] | None
    """Policies and values."""


class Lane:
    """An episode, with what its rows need to know of the rows before."""

    def __init__(self, domain: Domain, frames: int, bookmark: Bookmark) -> None:
        self.seed, self.play = bookmark.seed, domain.begin(bookmark.seed)
        self.actions: list[int] = []
        self._frames, self._last_seen = Frames(frames), [-1, -1]
        for action in bookmark.actions:
            if self.play.status != PLAYING or not self.play.mask[action]:
                break  # an env that ignores its seed has gone another way
            if frames > 1:
                self.look()
            self._last_seen[self.play.player] = len(self.actions)
            self.act(action)

    @property
    def bookmark(self) -> Bookmark:
        return Bookmark(self.seed, tuple(self.actions))

    def look(self) -> tuple[Arrays, Arrays, int]:
        """Once a move: the observation, the same stacked, and the moves since the mover's last."""
        player, observation, now = self.play.player, self.play.observe(), len(self.actions)
        last, self._last_seen[player] = self._last_seen[player], now
        return observation, self._frames.add(player, observation), 0 if last < 0 else now - last

    def act(self, action: int) -> float:
        self.actions.append(action)
        return self.play.act(action)


class SelfPlay:
    """The job of a pool's workers."""

    def __init__(self, learner: Learner, device: str) -> None:
        self._learner, self._device = learner, device
        self._lanes: dict[int, list[Lane]] = {}
        self._network: Any = None
        self._choosers: dict[int, Chooser] = {}

    def __call__(self, shift: Shift) -> Harvest:
        learner = self._learner
        if self._network is None:
            design = learner.recipe.design(learner.domain)
            self._network = new_network(learner.name, design, 0).to(check_device(self._device))
        self._network.load_arrays(shift.weights)
        lanes, random = self._lanes_at(shift), np.random.default_rng(shift.seed)
        finished: list[tuple[float, int]] = []
        with torch_threads(1):
            moments = [self._move(lanes, random, finished) for _ in range(learner.recipe.moves)]
            reanalysed = self._reanalyse(*shift.reanalyse, random) if shift.reanalyse else None
        self._lanes[shift.group] = lanes
        experience = Experience.of(as_batch([moment.columns() for moment in moments]))
        bookmarks = [lane.bookmark for lane in lanes]
        return Harvest(shift.group, experience, bookmarks, finished, reanalysed)

    def close(self) -> None:
        for lanes in self._lanes.values():
            for lane in lanes:
                lane.play.close()
        self._lanes.clear()
        self._learner.domain.close()

    def _lanes_at(self, shift: Shift) -> list[Lane]:
        lanes = self._lanes.pop(shift.group, [])
        if [lane.bookmark for lane in lanes] == shift.bookmarks:
            return lanes
        for lane in lanes:
            lane.play.close()
        domain, frames = self._learner.domain, self._learner.recipe.frames
        return [Lane(domain, frames, bookmark) for bookmark in shift.bookmarks]

    def _chooser(self, capacity: int) -> Chooser:
        if capacity not in self._choosers:
            search = self._learner.recipe.search()
            self._choosers[capacity] = self._learner.chooser(self._network, search, capacity)
        return self._choosers[capacity]

    def _move(
        self, lanes: list[Lane], random: np.random.Generator, finished: list[tuple[float, int]]
    ) -> Experience:
        recipe, moves = self._learner.recipe, np.zeros(len(lanes), MOVE)
        observations, stacked, moves["previous"] = zip(
            *(lane.look() for lane in lanes), strict=True
        )
        moves["player"] = [lane.play.player for lane in lanes]
        moves["status"] = [lane.play.status for lane in lanes]
        masks = np.array([lane.play.mask for lane in lanes])
        policies = np.zeros(masks.shape, np.float32)
        if len(open_ := np.flatnonzero(moves["status"] != ENDED)):
            plays, seen = (
                [lanes[each].play for each in open_],
                as_batch([stacked[each] for each in open_]),
            )
            findings = self._chooser(len(lanes)).choose(plays, seen, masks[open_], random)
            policies[open_], moves["value"][open_] = findings.policies, findings.values
            moves["action"][open_] = findings.actions
            if recipe.root == "puct":
                moves["action"][open_] = at_temperature(
                    findings.policies, recipe.temperature, random
                )
        in_opening = [len(lane.actions) < lane.seed % (recipe.openings + 1) for lane in lanes]
        moves["is_random"] = wanders = (random.random(len(lanes)) < recipe.wander) | in_opening
        moves["action"][wanders] = (random.random(masks.shape) + masks).argmax(axis=1)[wanders]

        rewards = [0.0] * len(lanes)
        for index, (lane, action) in enumerate(zip(lanes, moves["action"].tolist(), strict=True)):
            if lane.play.status == PLAYING:
                rewards[index] = lane.act(action)
            else:
                finished.append((float(lane.play.returns[0]), len(lane.actions)))
                lane.play.close()
                lanes[index] = Lane(self._learner.domain, recipe.frames, new_bookmark(random))
        moves["reward"] = rewards
        return Experience(moves, masks, policies, as_batch(observations))

    def _reanalyse(
        self, observations: Arrays, masks: NDArray[np.int8], random: np.random.Generator
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        found = []
        for start in range(0, len(masks), _REANALYSIS_BATCH):
            rows = slice(start, start + _REANALYSIS_BATCH)
            seen = [part[rows] for part in observations]
            found.append(self._chooser(_REANALYSIS_BATCH).choose((), seen, masks[rows], random))
        policies, values = zip(*((each.policies, each.values) for each in found), strict=True)
        return np.concatenate(policies), np.concatenate(values)


def new_bookmark(random: np.random.Generator) -> Bookmark:
    # Evaluation draws its seeds from above these.
    return Bookmark(int(random.integers(2**31)), ())
