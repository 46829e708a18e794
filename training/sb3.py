"""A Stable-Baselines3 callback that logs the model's score against planners."""

import re
from collections.abc import Mapping, Sequence

from ..arena import Match, Tally
from ..arena.matches.entrants import enter, labels_of
from ..envs import Game, UsageError, make_game
from ..envs.core.errors import check_bool, check_int
from ..planners import Agent
from ..planners.networks.runtime import require_learn_extra
from ..planners.sb3 import SB3Agent

require_learn_extra(__name__, "stable_baselines3")

from stable_baselines3.common.callbacks import BaseCallback  # noqa: E402

_SHOWN_LENGTH = 30


class ScoreCallback(BaseCallback):
    """Plays a match against each opponent as training starts, every `every` steps, and at its end.

    It logs `score/OPPONENT` and `mean_return/OPPONENT`, and keeps each result in `history`. Every
    match has the same seed, so a change in the score is a change in the model. A mapping gives the
    opponents names of your own. In a one-player game there are none, and the model plays "alone".
    In a cooperative game, with none named, it takes every seat and plays "together".
    """

    def __init__(
        self,
        game: str | Game,
        opponents: str | Agent | Sequence[str | Agent] | Mapping[str, str | Agent] = (),
        *,
        every: int = 10_000,
        games: int = 100,
        openings: int = 0,
        deterministic: bool = True,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self._game = make_game(game)
        self._every = check_int("every", every, 1)
        self._deterministic = check_bool("deterministic", deterministic)
        self._options = {"games": games, "openings": openings, "seed": seed}
        self._others = _other_seats(self._game, opponents)
        for others in self._others.values():  # refuses a mistake now, not in mid-training
            self._match("random", [each or "random" for each in others])
        self.history: dict[str, list[tuple[int, Tally]]] = {name: [] for name in self._others}
        """For each opponent, the step count and the model's results at each match."""
        self._keys = _log_keys(list(self._others))
        self._played_at: int | None = None

    def _on_training_start(self) -> None:
        self.num_timesteps = self.model.num_timesteps
        if self._played_at is None or self._played_at > self.num_timesteps:
            self._play()

    def _on_step(self) -> bool:
        if self.num_timesteps // self._every > (self._played_at or 0) // self._every:
            self._play()
        return True

    def _on_training_end(self) -> None:
        self._play()

    def _play(self) -> None:
        self._played_at = steps = self.num_timesteps
        agent = self._new_agent()
        agent.check(self._game)
        for name, others in self._others.items():
            seated = [self._new_agent() if each is None else each for each in others]
            tally = self._match(agent, seated).play().tally(0)
            history = self.history[name]
            if history and history[-1][0] == steps:  # the model has learnt from these steps since
                history.pop()
            history.append((steps, tally))
            self.logger.record(f"score/{self._keys[name]}", tally.score)
            self.logger.record(f"mean_return/{self._keys[name]}", tally.mean_return)
        self.logger.record("time/total_timesteps", steps, exclude="tensorboard")
        self.logger.dump(steps)

    def _new_agent(self) -> SB3Agent:
        return SB3Agent(self.model, deterministic=self._deterministic)

    def _match(self, agent: str | Agent, others: list[str | Agent]) -> Match:
        return Match(self._game, [agent, *others], **self._options)  # type: ignore[arg-type]


def _log_keys(names: list[str]) -> dict[str, str]:
    """SB3 writes keys to CSV unquoted, and fails on two that its console table cuts alike."""
    keys = [re.sub(r'[,"\s]', " ", name) for name in names]
    if len({key[:_SHOWN_LENGTH] for key in keys}) < len(keys):
        keys = [f"{number} {key}" for number, key in enumerate(keys, 1)]
    return dict(zip(names, keys, strict=True))


def _other_seats(
    game: Game, opponents: str | Agent | Sequence[str | Agent] | Mapping[str, str | Agent]
) -> dict[str, list[str | Agent | None]]:
    """By the name of a match, who takes each seat but one. None is the model itself."""
    if not isinstance(opponents, Mapping):
        listed = [opponents] if isinstance(opponents, str | Agent) else list(opponents)
        opponents = dict(zip(labels_of(enter(game, listed)), listed, strict=True))
    if game.player_count == 1:
        if opponents:
            raise UsageError(f"{game.name} has one player here, so it takes no opponent")
        return {"alone": []}
    if not opponents and game.traits.cooperative:
        return {"together": [None] * (game.player_count - 1)}
    if not opponents:
        raise UsageError("name the opponents to score against, such as ['random', 'mcts']")
    return {name: [opponent] * (game.player_count - 1) for name, opponent in opponents.items()}
