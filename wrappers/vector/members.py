"""`call`, `get_attr` and `set_attr`: a batch answers as the single envs of its games would."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ...envs import UsageError
from ...envs.adapters.observations import map_parts
from ...envs.adapters.options import (
    check_options,
    setting_names,
)
from ...envs.core.errors import (
    check_seed,
    suggest,
)
from .stepping import SteppedBatch

_SAME_IN_EACH = (
    *("metadata", "render_mode", "spec", "vector_reward", "reward_space", "reward_dim", "close"),
    *("on_illegal", "max_cycles", "max_episode_steps", "sticky_actions", "frame_stack"),
)


class BatchWithMembers(SteppedBatch):
    def call(self, name: str, *arguments: Any, **keywords: Any) -> tuple[Any, ...]:
        """What a method or attribute of the single env gives in each game, as `SyncVectorEnv`."""
        return tuple(self.call_at(range(self.num_envs), name, *arguments, **keywords))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Change a keyword of the env, or from each game's next episode on a setting of the game.

        A list or a tuple has a value for each env.
        """
        if not isinstance(values, list | tuple):
            values = [values] * self.num_envs
        if len(values) != self.num_envs:
            raise UsageError(f"give one value, or {self.num_envs}, one an env; not {len(values)}")
        self.set_at(dict(enumerate(values)), name)

    def call_at(
        self, rows: Iterable[int], name: str, *arguments: Any, **keywords: Any
    ) -> list[Any]:
        chosen = list(rows)
        if name == "action_masks":  # asked at every step
            return list(self.action_masks()[chosen])
        if name in ("set_opponent", "close") and self.has_member(name):
            self._check_is_whole(chosen, f"{name}()")
            return [getattr(self, name)(*arguments, **keywords)] * len(chosen)
        members = [self.member_at(row, name) for row in chosen]
        return [each(*arguments, **keywords) if callable(each) else each for each in members]

    def has_member(self, name: str) -> bool:
        is_shared = name in (*_SAME_IN_EACH, "set_opponent", "opponent") and hasattr(self, name)
        return is_shared or name in self._members() or name in setting_names(self.game)

    def member_at(self, row: int, name: str) -> Any:
        """A method or attribute that the single env of one game would have."""
        if name in self._members():
            return self._members()[name](row)
        if name in setting_names(self.game):
            return getattr(self._batch.sources[row], name)
        if not self.has_member(name):
            raise AttributeError(f"the envs of a batch have no {name!r}")
        return getattr(self, name)

    def set_at(self, values: Mapping[int, Any], name: str) -> None:
        if name in setting_names(self.game):
            self._change_settings({row: {name: value} for row, value in values.items()}, once=False)
        elif name == "np_random":
            self._seed_rows(values)
        elif name in self._keywords():
            first = next(iter(values.values()))
            self._check_is_whole([row for row in values if values[row] == first], name)
            self._set_keyword(name, first)
        else:
            hint = suggest(name, [*self._keywords(), *setting_names(self.game)])
            raise UsageError(f"a batch's {name} can't be set; {hint}")

    def _members(self) -> dict[str, Callable[[int], Any]]:
        def method(function: Callable[..., Any]) -> Callable[[int], Any]:
            return lambda row: functools.partial(function, row)

        return {
            "observation_space": lambda _: self.single_observation_space,
            "action_space": lambda _: self.single_action_space,
            "game": lambda row: self._batch.sources[row],
            "np_random": lambda row: self._batch.generators[row],
            "action_masks": method(lambda row: self.action_masks()[row]),
            "position": method(self.position_at),
            "render": method(self._render_at),
            "reset": method(self._reset_at),
        }

    def _keywords(self) -> list[str]:
        return ["on_illegal", "max_cycles", "max_episode_steps", "sticky_actions"]

    def _set_keyword(self, name: str, value: Any) -> None:
        setattr(self, name, value)

    def _check_is_whole(self, rows: Iterable[int], name: str) -> None:
        if len(set(rows)) != self.num_envs:
            raise UsageError(f"{name} is the same for the whole batch, so it takes no single envs")

    def _reset_at(self, row: int, *, seed: int | None = None, options: Any = None) -> Any:
        chosen, count = self._batch.all_rows == row, self.num_envs
        if not self._is_ready:
            self.reset()
        given = [check_seed(seed)] * count, [check_options(options)] * count
        observations, infos = self.reset_rows(chosen, *given)
        own = {name: infos[name][row] for name in infos if infos.get(f"_{name}", ~chosen)[row]}
        return map_parts(lambda part: part[row], observations), own
