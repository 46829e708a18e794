"""Many games with a learner in one seat of each, and opponents in the others."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...envs import Game, Position
from ...envs.adapters.batch import Batch
from ...envs.adapters.batch_kernels import FORFEITED, LEARNER_TO_MOVE, Numbers
from ...envs.adapters.options import check_seat, game_for
from ...envs.adapters.rewards import Floats
from ..opponents import Opponent, Opponents
from .members import BatchWithMembers
from .stepping import split_keywords


class BatchedEnv(BatchWithMembers):
    """`num_envs` games with a learner in one seat of each, and `opponent` in the others.

    It takes the keywords of `SeatEnv`, and `autoreset_mode`, `max_episode_steps` and `threads`.
    Game k of a batch seeded with s plays as a single env seeded with s + k does.

    `step` takes whole numbers of shape (num_envs,). Observations, rewards and flags have that axis
    first, and `infos["action_mask"]` has the shape (num_envs, actions).
    """

    def __init__(
        self,
        game: str | Game,
        num_envs: int = 1,
        *,
        opponent: Opponent = None,
        seat: int | str = "random",
        **keywords: Any,
    ) -> None:
        keywords, settings = split_keywords(keywords)
        made = game_for(game, settings)
        wanted_seat = check_seat(made, seat)
        self._opponents = Opponents(made, opponent)
        new_batch = functools.partial(Batch, seat=wanted_seat, others=self._opponents)
        try:
            super().__init__(made, num_envs, new_batch, None, **keywords)
        except BaseException:
            self._opponents.close()
            raise
        self._reports_success = made.player_count == 1
        self._meters: dict[int, Floats] = {}

    @property
    def seats(self) -> Numbers:
        """The learner's seat in each game."""
        return self._ready_batch().columns.slots["seat"].astype(np.int64)

    @property
    def opponent(self) -> Opponent:
        return self._opponents.given

    def set_opponent(self, opponent: Opponent) -> None:
        """Face another opponent or pool in every game, from the next move on."""
        former, self._opponents = self._opponents, Opponents(self.game, opponent)
        former.close()
        self._opponents.seed(self._batch.seed_for_others())
        self._batch.face(self._opponents)

    def read_meter(self, reader: int) -> Floats:
        """`SeatEnv.read_meter`, with a row for each game."""
        zeros = np.zeros((self.num_envs, self.game.objective_count + 1))
        earned, self._meters[reader] = self._meters.get(reader, zeros), zeros.copy()
        return earned

    def open_positions(self) -> list[Position | None]:
        """Each game's position, or None where its episode is over."""
        return [self._open_position_at(row) for row in range(self.num_envs)]

    def close_extras(self, **keywords: Any) -> None:
        self._opponents.close()
        super().close_extras()

    def _members(self) -> dict[str, Callable[[int], Any]]:
        return super()._members() | {
            "seat": lambda row: int(self._ready_batch().columns.slots["seat"][row]),
            "open_position": lambda row: functools.partial(self._open_position_at, row),
        }

    def _keywords(self) -> list[str]:
        return ["opponent", "seat", *super()._keywords()]

    def _set_keyword(self, name: str, value: Any) -> None:
        if name == "opponent":
            self.set_opponent(value)
        elif name == "seat":
            self._batch.set_terms(seat=check_seat(self.game, value))
        else:
            super()._set_keyword(name, value)

    def _seed_rows(self, generators: Mapping[int, np.random.Generator]) -> None:
        super()._seed_rows(generators)
        if 0 in generators:
            self._opponents.seed(self._batch.seed_for_others())

    def _play(self, actions: Any) -> dict[str, Any]:
        infos, columns = super()._play(actions), self._batch.columns
        for meter in self._meters.values():
            forfeited = columns.stops == FORFEITED
            meter[~forfeited, :-1] += columns.earned[~forfeited, 0]
            meter[:, -1] += forfeited
        return infos

    def _open_position_at(self, row: int) -> Position | None:
        is_open = self._ready_batch().columns.stops[row] == LEARNER_TO_MOVE
        return self.position_at(row) if is_open else None
