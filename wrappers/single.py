"""Any game as a Gymnasium env: the learner takes one seat, and opponents the others."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ..envs import Episode, Game, Position, UsageError
from ..envs.adapters import seats as seating
from ..envs.adapters.batch_kernels import ANY_SEAT, draw_below
from ..envs.adapters.host import Host
from ..envs.core.errors import check_bool, check_seed
from ..envs.core.game import new_scratch
from ..envs.core.position import check_action
from ..envs.core.randomness import new_rng
from ..envs.core.referee import random_action, referee_of
from ..envs.drawing.renderer import RENDER_MODES
from .opponents import Opponent, Opponents


class SeatEnv(Host, gymnasium.Env[Any, Any]):
    """A step is the learner's move and everything up to its next one."""

    # `gymnasium.make` reads the modes from the class.
    metadata: dict[str, Any] = {"render_modes": list(RENDER_MODES)}  # noqa: RUF012

    def __init__(
        self,
        game: str | Game,
        *,
        opponent: Opponent = None,
        seat: int | str = "random",
        vector_reward: bool = False,
        render_mode: str | None = None,
        on_illegal: str = "lose",
        max_cycles: int | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(game, settings, render_mode, on_illegal, max_cycles)
        self._wanted_seat = seating.check_seat(self.game, seat)
        self.seat = max(self._wanted_seat, 0)
        """The learner's seat in this episode."""
        self.vector_reward = check_bool("vector_reward", vector_reward)
        self.observation_space = seating.observation_space_of(self.game)
        self.action_space = spaces.Discrete(self.game.traits.actions)
        if self.vector_reward:
            self.reward_space = seating.reward_space_of(self.game)
            self.reward_dim = self.game.objective_count
        self._opponents = Opponents(self.game, opponent)
        self._is_learners_turn = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        start = (options or {}).get("position")
        if start is not None:
            self._check_start(start)
        gymnasium.Env.reset(self, seed=check_seed(seed))
        if self._random is not self.np_random:
            self._seed_streams(self.np_random)
        self._is_learners_turn = False
        for _ in range(seating.MAX_FALSE_STARTS):
            self._deal(options)
            self._unpaid = self._play_others()
            if self._is_learners_turn:
                self._show()
                return self.episode.observe(self.seat), {"action_mask": self._mask()}
        raise seating.never_moves(self.game)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        episode = self._open_episode()
        action = check_action(episode.game, action)
        info: dict[str, Any] = {}
        if episode.mask[action] or self.on_illegal == "raise":
            objectives = episode.play(action)[self.seat] + self._unpaid
            self._unpaid = 0.0
            self._turns += 1
            objectives += self._play_others()
            reward = float(objectives @ episode.weights)
        else:
            reward = episode.forfeit()[self.seat]
            objectives = seating.forfeit_objectives(episode.game)
            info["illegal_action"] = action
            self._is_learners_turn = False
        terminated = not self._is_learners_turn and not self._is_playing()
        truncated = not self._is_learners_turn and not terminated
        if self.game.player_count == 1 and not self._is_learners_turn:
            has_won = referee_of(episode.game).has_won(episode.state, self.seat)
            info["is_success"] = terminated and "illegal_action" not in info and has_won
        if len(objectives) > 1:
            info["objectives"] = objectives
        info["action_mask"] = self._mask()
        self._show()
        paid = objectives.astype(np.float32) if self.vector_reward else reward
        return episode.observe(self.seat), paid, terminated, truncated, info

    def action_masks(self) -> NDArray[np.bool_]:
        """The learner's legal actions, under the name that sb3-contrib looks for."""
        return self._mask().astype(np.bool_)

    def position(self) -> Position:
        episode = self.episode
        return (episode if episode.is_over else self._open_episode()).position()

    def open_position(self) -> Position | None:
        """`position()` while the learner is to move, and `None` once its episode is over."""
        return self.position() if self._is_learners_turn else None

    def agent_names(self) -> list[str]:
        """Who sits in each seat in this episode."""
        opponent = self._opponents.names[self._member]
        seats = range(self.game.player_count)
        return ["learner" if seat == self.seat else opponent for seat in seats]

    def set_opponent(self, opponent: Opponent) -> None:
        """Face another opponent or pool, from the next move on."""
        former, self._opponents = self._opponents, Opponents(self.game, opponent)
        former.close()
        if self._random is not None:
            self._opponents.seed(int(self._scratch.rng[0]) % 2**64)
            self._draw_opponent()

    def close(self) -> None:
        self._opponents.close()
        super().close()

    def _seed_streams(self, random: np.random.Generator) -> None:
        # A batch draws the same things from the same streams, so the two agree seed for seed.
        self._random = random
        self._scratch = new_scratch(self.game, new_rng(random))
        self._opponents.seed(int(self._scratch.rng[0]))

    def _deal(self, options: Mapping[str, Any] | None) -> None:
        is_drawn = self._wanted_seat == ANY_SEAT
        if is_drawn:
            self.seat = draw_below(self._scratch.rng, self.game.player_count)
        self._draw_opponent()
        episode = self._begin(None, options, self._scratch.rng)
        if is_drawn and (options or {}).get("position") is not None and not episode.is_over:
            self.seat = episode.player
        self._turns = 0

    def _draw_opponent(self) -> None:
        self._member = draw_below(self._scratch.rng, len(self._opponents.agents))

    def _play_others(self) -> Any:
        """Play up to the learner's turn, or its episode's end. Returns what the learner earned."""
        episode = self.episode
        self._is_learners_turn = False
        earned: Any = 0.0
        while self._is_playing() and not episode.is_overlong:
            if episode.player == self.seat:
                self._is_learners_turn = self._turns != self.max_cycles
                break
            earned = earned + episode.play(self._opponents_action(episode))[self.seat]
        return earned

    def _opponents_action(self, episode: Episode) -> int:
        if self._opponents.plays_randomly[self._member]:
            return int(referee_of(episode.game).call(random_action, episode.state, self._scratch))
        return self._opponents.act(self._member, episode.position())

    def _is_playing(self) -> bool:
        episode = self.episode
        return episode.player == self.seat or (
            not episode.is_over and episode.is_playing(self.seat)
        )

    def _mask(self) -> NDArray[np.int8]:
        mask = self.episode.mask
        return mask.copy() if self._is_learners_turn else np.zeros_like(mask)

    def _open_episode(self) -> Episode:
        episode = self.episode
        if not self._is_learners_turn:
            raise UsageError("the episode is over; call reset() to start another")
        return episode
