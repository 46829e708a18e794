"""Any game as a Gymnasium env: the learner takes one seat, and opponents the others."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ..envs import Episode, Game, Position, UsageError
from ..envs.adapters import options as checks
from ..envs.adapters.batch_kernels import ANY_SEAT, NO_CHOICE, draw_below, stick
from ..envs.adapters.host import Host
from ..envs.adapters.observations import FrameStack
from ..envs.adapters.rewards import Floats, forfeit_objectives, reward_space_of
from ..envs.adapters.wrapped import behind, calling_wrappers, is_last_step
from ..envs.core.abilities import random_action_for
from ..envs.core.episode import forfeit_reward
from ..envs.core.errors import check_seed
from ..envs.core.game import new_scratch
from ..envs.core.position import check_action, illegal_action
from ..envs.core.randomness import new_rng
from ..envs.core.referee import referee_of
from ..envs.drawing.renderer import RENDER_MODES
from .opponents import Opponent, Opponents

_CHANGEABLE = ("opponent", "seat", "on_illegal", "max_cycles", "sticky_actions")


class SeatEnv(Host, gymnasium.Env[Any, Any]):
    """A Gymnasium env of a game's spec. A step is the learner's move and all up to its next one.

    Args:
        opponent: A spec, an agent, or a list from which each episode draws one.
        seat: The learner's, from 0, or `random`.
        vector_reward: Whether the reward is the float32 vector of objectives.
        on_illegal: An illegal move can `lose` the game, or `raise`.
        max_cycles: Truncates after so many moves of the learner.
        sticky_actions: The probability that the last action is played again in place of the new.
        frame_stack: So many of the latest observations, oldest first on a new axis.
        compact_observations: Keeps boards in the game's own dtype, in place of float32.
        settings: The game's. To change one from the next episode on, call `set_wrapper_attr`; for
            one episode, pass it in the `options` of `reset`.

    Raises:
        UsageError: For a bad keyword, and from `step` for an action outside the action space.
    """

    # `gymnasium.make` reads the modes from the class.
    metadata: dict[str, Any] = {"render_modes": list(RENDER_MODES)}  # noqa: RUF012
    frame_stack: Any = checks.Keyword()
    sticky_actions: Any = checks.Keyword(lambda _, value: checks.check_sticky_actions(value))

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
        sticky_actions: float = 0.0,
        frame_stack: int | None = None,
        compact_observations: bool = False,
        **settings: Any,
    ) -> None:
        super().__init__(
            game,
            settings,
            render_mode=render_mode,
            on_illegal=on_illegal,
            max_cycles=max_cycles,
            vector_reward=vector_reward,
            compact_observations=compact_observations,
        )
        self._wanted_seat = checks.check_seat(self.game, seat)
        self._seat = max(self._wanted_seat, 0)
        self.sticky_actions = sticky_actions
        self.frame_stack = frame_stack
        self._frames = None if frame_stack is None else FrameStack(self._format, frame_stack)
        self.observation_space = (self._frames or self._format).space
        self.action_space = spaces.Discrete(self.game.traits.actions)
        if self.vector_reward:
            self.reward_space = reward_space_of(self.game)
            self.reward_dim = self.game.objective_count
        self._opponents = Opponents(self.game, opponent)
        self._random: np.random.Generator | None = None
        self._meters: dict[int, Floats] = {}
        self._is_learners_turn = False
        self._last_action = NO_CHOICE
        self._settings = [
            name for name in checks.setting_names(self.game) if not hasattr(self, name)
        ]

    @property
    def seat(self) -> int:
        """The learner's seat in this episode."""
        return self._seat

    @seat.setter
    def seat(self, seat: int | str) -> None:
        self._wanted_seat = checks.check_seat(self.game, seat)

    @property
    def opponent(self) -> Opponent:
        return self._opponents.given

    @opponent.setter
    def opponent(self, opponent: Opponent) -> None:
        self.set_opponent(opponent)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """`options` hold a `position` to start from, or the game's settings for this episode."""
        for wrapper in calling_wrappers("reset"):
            if type(wrapper).__name__ == "Monitor":  # SB3's `set_attr` assigns to this
                for name in vars(wrapper).keys() & {*self._settings, *_CHANGEABLE}:
                    setattr(self, name, vars(wrapper).pop(name))
        self._take_assigned_settings()
        source = self._read_options(options)
        gymnasium.Env.reset(self, seed=(seed := check_seed(seed)))
        if self._random is not self.np_random:
            self._seed_streams(self.np_random)
        self._is_learners_turn = False
        for _ in range(checks.MAX_FALSE_STARTS):
            self._deal(source, seed)
            self._unpaid = self._play_others()
            if self._is_learners_turn:
                self._show()
                if self._frames is not None:
                    self._frames.restart(self.episode.observe(self._seat))
                return self._observe(), self._episode_info | {"action_mask": self._mask()}
        raise checks.never_moves(self.game)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        episode, seat = self._open_episode(), self._seat
        action = check_action(episode.game, action)
        if self.on_illegal == "raise" and not episode.mask[action]:
            raise illegal_action(episode.game, action, episode.mask)
        if self.sticky_actions:
            rng, last = self._scratch.rng, self._last_action
            self._last_action = action = stick(rng, self.sticky_actions, last, action, episode.mask)
        info = dict(self._episode_info)
        if episode.mask[action]:
            objectives = episode.play_unchecked(action)[seat] + self._unpaid
            self._unpaid = 0.0
            self._turns += 1
            objectives += self._play_others()
            reward = float(objectives @ episode.weights)
            for meter in self._meters.values():
                meter[:-1] += objectives
        else:
            self._forfeit(seat, action)
            reward = forfeit_reward(episode.game, episode.weights)
            objectives = forfeit_objectives(episode.game, seat)[seat]
            info["illegal_action"] = action
            self._is_learners_turn = False
            for meter in self._meters.values():
                meter[-1] += 1
        terminated = not (
            self._is_learners_turn or self._is_playing() or episode.is_truncated(seat)
        )
        truncated = not self._is_learners_turn and not terminated
        if self.game.player_count == 1 and (not self._is_learners_turn or is_last_step()):
            has_won = referee_of(episode.game).has_won(episode.state, seat)
            info["is_success"] = terminated and "illegal_action" not in info and has_won
        if len(objectives) > 1:
            info["objectives"] = objectives
        info["action_mask"] = self._mask()
        self._show()
        if self._frames is not None:
            self._frames.push(episode.observe(seat))
        paid = objectives.astype(np.float32) if self.vector_reward else reward
        return self._observe(), paid, terminated, truncated, info

    def action_masks(self) -> NDArray[np.bool_]:
        """The learner's legal actions, under the name that sb3-contrib looks for."""
        return self._mask().astype(np.bool_)

    def position(self, agent: str | None = None) -> Position:
        episode = self.episode
        return (episode if episode.is_over else self._open_episode()).position()

    def open_position(self) -> Position | None:
        """`position()` while the learner is to move, and `None` once its episode is over."""
        return self.position() if self._is_learners_turn else None

    @property
    def position_behind_wrappers(self) -> Callable[[bool], Position | UsageError | None]:
        """For vector envs, whose `call` finds this through the wrappers, maybe in a worker.

        A refusal is returned, since an error would end the worker.
        """
        wrappers = calling_wrappers("get_wrapper_attr", "__getattr__")[::-1]

        def answer(searches: bool) -> Position | UsageError | None:
            try:
                position = self.open_position()
                return position and behind([*wrappers, self], position, searches)
            except UsageError as refusal:
                return refusal

        return answer

    def read_meter(self, reader: int) -> Floats:
        """What the learner gained in each objective since `reader` last asked, then its forfeits.

        Wrappers read this, since those below them may take several steps and pass on one info.
        """
        zeros = np.zeros(self.game.objective_count + 1)
        earned, self._meters[reader] = self._meters.get(reader, zeros), zeros.copy()
        return earned

    def set_opponent(self, opponent: Opponent) -> None:
        """Face another opponent or pool, from the next move on."""
        former, self._opponents = self._opponents, Opponents(self.game, opponent)
        former.close()
        if self._random is not None:
            self._opponents.seed(int(self._scratch.rng[0]) % 2**64)
            self._draw_opponent()
            self._name_agents()

    def has_wrapper_attr(self, name: str) -> bool:
        return hasattr(self, name) or name in self._settings

    def get_wrapper_attr(self, name: str) -> Any:
        is_setting = name in self._settings and name not in vars(self)
        return getattr(self.game if is_setting else self, name)

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        if is_set := force or self.has_wrapper_attr(name):
            setattr(self, name, value)
            self._take_assigned_settings()
        return is_set

    def close(self) -> None:
        self._opponents.close()
        super().close()

    def _take_assigned_settings(self) -> None:
        """SB3's `set_attr` assigns to the env, and a `__setattr__` here would slow every step."""
        assigned = vars(self)
        if changes := {name: assigned.pop(name) for name in self._settings if name in assigned}:
            self.game = checks.with_settings(self.game, changes)

    def _seed_streams(self, random: np.random.Generator) -> None:
        # A batch draws the same things from the same streams, so the two agree seed for seed.
        self._random = random
        self._scratch = new_scratch(self.game, new_rng(random))
        self._opponents.seed(int(self._scratch.rng[0]))

    def _deal(self, source: Game | Position, seed: int | None) -> None:
        rng, is_drawn = self._scratch.rng, self._wanted_seat == ANY_SEAT
        self._seat = draw_below(rng, self.game.player_count) if is_drawn else self._wanted_seat
        self._draw_opponent()
        episode = self._begin(self._draw_start(source, self.np_random), seed, self.np_random, rng)
        if is_drawn and isinstance(source, Position) and not episode.is_over:
            self._seat = episode.player
        self._turns, self._last_action = 0, NO_CHOICE
        self._name_agents()

    def _draw_opponent(self) -> None:
        self._member = draw_below(self._scratch.rng, len(self._opponents.agents))

    def _name_agents(self) -> None:
        if self.episode_log is not None:
            self.episode_log.agents = [self._opponents.names[self._member]] * self.game.player_count
            self.episode_log.agents[self._seat] = "learner"

    def _play_others(self) -> Any:
        """Play up to the learner's turn, or its episode's end. Returns what the learner earned."""
        episode = self.episode
        self._is_learners_turn = False
        earned: Any = 0.0
        while self._is_playing() and not episode.is_overlong:
            if episode.player == self._seat:
                self._is_learners_turn = self.max_cycles is None or self._turns < self.max_cycles
                break
            earned = earned + episode.play(self._opponents_action(episode))[self._seat]
        return earned

    def _opponents_action(self, episode: Episode) -> int:
        if self._opponents.plays_randomly[self._member]:
            referee = referee_of(episode.game)
            return int(
                referee.call(random_action_for, episode.state, episode.player, self._scratch)
            )
        return self._opponents.act(self._member, episode.position())

    def _is_playing(self) -> bool:
        episode = self.episode
        return episode.player == self._seat or (
            not episode.is_over and episode.is_playing(self._seat)
        )

    def _observe(self) -> Any:
        if self._frames is not None:
            return self._frames.read()
        return self._format.convert(self.episode.observe(self._seat))

    def _mask(self) -> NDArray[np.int8]:
        """A truncated episode keeps its mask, for the learner to bootstrap with."""
        episode = self.episode
        return episode.mask.copy() if episode.player == self._seat else np.zeros_like(episode.mask)

    def _open_episode(self) -> Episode:
        episode = self.episode
        if not self._is_learners_turn:
            raise UsageError("the episode is over; call reset() to start another")
        return episode
