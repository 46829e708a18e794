"""A user's own PyTorch module, in place of our layers.

A checkpoint holds its weights and its class's name. The user gives the class again to play or
resume, so nothing is pickled or imported.
"""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from torch import Tensor, nn

from ...envs import UsageError
from .actor_critic import ActorAndCritic
from .design import Design
from .factories import Factory
from .inputs import Arrays
from .muzero import Chance, MuZeroModel, Prediction, Step, turn_count
from .network import Network
from .policy_value import PolicyValue
from .scalars import PlainScalars

_PROBE, _PROBE_ROWS = "probe", 3
_MUZERO_PARTS = ("representation", "dynamics", "prediction")


class Custom(Network):
    def __init__(self, design: Design, factory: Factory) -> None:
        super().__init__(design)
        self._boxes = [
            spaces.Box(
                -np.inf if low is None else low,
                np.inf if high is None else high,
                (design.frames * shape[0], *shape[1:]),
                np.float32,
            )
            for (_, shape), (_, low, high) in zip(design.parts, design.bounds, strict=True)
        ]
        keys = [each.key for each in design.bounds]
        self._keys = None if keys == [None] else [str(key) for key in keys]
        named = list(zip(self._keys, self._boxes, strict=True)) if self._keys else None
        arguments = spaces.Dict(named) if named else self._boxes[0], design.actions
        if isinstance(factory, tuple):
            module = nn.ModuleDict(
                dict(zip(_MUZERO_PARTS, (f(*arguments) for f in factory), strict=True))
            )
        else:
            module = factory(*arguments)
        if not isinstance(module, nn.Module) or next(module.parameters(), None) is None:
            raise UsageError(
                f"{design.module}(observation_space, action_count) must give a torch.nn.Module "
                f"with parameters, not {module!r:.60}"
            )
        self.module: Any = module.float().eval()
        self._value_shape = [design.players] if design.by_player else []

    def arrays(self) -> dict[str, NDArray[Any]]:
        """With its outputs for some fixed inputs, by which a changed class is noticed."""
        return super().arrays() | {_PROBE: self._probe()}

    def load_arrays(self, arrays: dict[str, NDArray[Any]]) -> None:
        weights = {name: each for name, each in arrays.items() if name != _PROBE}
        problem = f"this {self.design.module} is not the class that the weights were trained in"
        try:
            super().load_arrays(weights)
        except RuntimeError as error:
            raise UsageError(f"{problem}: {' '.join(str(error).split()):.300}") from error
        saved, found = arrays[_PROBE], self._probe()
        # Loose enough for another device's rounding.
        tolerance = 0.01 * float(np.abs(np.nan_to_num(saved, posinf=0, neginf=0)).max()) + 1e-6
        if not np.allclose(saved, found, 0, tolerance, equal_nan=True):
            raise UsageError(f"{problem}: with the same weights it gives other outputs")

    def _call(self, function: Any, *arguments: Any) -> Any:
        """Dropout and batch statistics act only where gradients are taken."""
        if self.module.training != torch.is_grad_enabled():
            self.module.train(torch.is_grad_enabled())
        return function(*arguments)

    def _read(self, observations: Arrays) -> Tensor | dict[str, Tensor]:
        tensors = [self.tensor(part.astype(np.float32)) for part in observations]
        return dict(zip(self._keys, tensors, strict=True)) if self._keys else tensors[0]

    def _pair(self, outputs: Any, rows: int, **shapes: Sequence[int]) -> tuple[Tensor, Tensor]:
        """Two outputs, with their names and their shapes in one row. A last axis of 1 is let by."""
        wanted = [(rows, *shape) for shape in shapes.values()]
        given = outputs if isinstance(outputs, tuple | list) else [outputs]
        found = [tuple(each.shape) if isinstance(each, Tensor) else each for each in given]
        if len(found) != 2 or any(
            a not in (b, (*b, 1)) for a, b in zip(found, wanted, strict=True)
        ):
            raise UsageError(
                f"{self.design.module} must give ({', '.join(shapes)}), tensors of the shapes "
                f"{wanted[0]} and {wanted[1]}, but gave {found!r:.100}"
            )
        return given[0].reshape(wanted[0]).float(), given[1].reshape(wanted[1]).float()

    def _examples(self) -> Arrays:
        """Whole numbers where the bounds allow, since a module may use its inputs as indexes."""
        shapes = [(_PROBE_ROWS, *box.shape) for box in self._boxes]
        numbers = [(np.arange(math.prod(shape)) % 7 % 2).reshape(shape) for shape in shapes]
        return [
            each.clip(box.low, box.high) for each, box in zip(numbers, self._boxes, strict=True)
        ]

    def _probe(self) -> NDArray[np.float32]:
        with torch.no_grad():
            outputs = self._all_outputs(self._examples())
        return torch.cat([each.flatten() for each in outputs]).numpy(force=True)

    @abstractmethod
    def _all_outputs(self, observations: Arrays) -> Sequence[Tensor]: ...


class CustomPolicyValue(Custom, PolicyValue):
    def __init__(self, design: Design, factory: Factory) -> None:
        super().__init__(design, factory)
        self._probe()  # refuses wrong shapes now, and gives lazy layers theirs

    def forward(self, observations: Arrays) -> tuple[Tensor, Tensor]:
        outputs = self._call(self.module, self._read(observations))
        return self._pair(
            outputs, len(observations[0]), logits=[self.design.actions], values=self._value_shape
        )

    def _all_outputs(self, observations: Arrays) -> Sequence[Tensor]:
        return self.forward(observations)


class CustomActorCritic(Custom, ActorAndCritic):
    def __init__(self, design: Design, factory: Factory) -> None:
        super().__init__(design, factory)
        self._probe()

    def forward(self, observations: Arrays) -> tuple[Tensor, Tensor]:
        outputs, each = self._call(self.module, self._read(observations)), [self.design.actions]
        return self._pair(outputs, len(observations[0]), logits=each, action_values=each)

    def _all_outputs(self, observations: Arrays) -> Sequence[Tensor]:
        return self.forward(observations)


class CustomMuZero(Custom, MuZeroModel):
    """The user's three networks, and small ones of ours for what MuZero's paper leaves out: which
    actions are legal, whose turn it is, and chance."""

    def __init__(self, design: Design, factory: Factory) -> None:
        super().__init__(design, factory)
        if missing := [name for name in _MUZERO_PARTS if not hasattr(self.module, name)]:
            raise UsageError(
                f"{design.module} has no {missing[0]}; for muzero it needs "
                "representation(observations), dynamics(latents, actions) and prediction(latents)"
            )
        with torch.no_grad():
            self.latent_shape = tuple(self.encode(self._examples()).shape[1:])
        self.bins, length = PlainScalars(design.value_limit), math.prod(self.latent_shape)
        self.legal, self.turn = (
            _mlp(length, design, n) for n in (design.actions, turn_count(design))
        )
        if self.is_stochastic:
            self.odds = _mlp(length, design, design.outcomes)
            self.marks = nn.Embedding(design.outcomes, length)
            self.by_outcome = _mlp(length, design, design.returns_shape[0] + length)
        self._probe()

    def encode(self, observations: Arrays) -> Tensor:
        latents = self._call(self.module.representation, self._read(observations))
        if not isinstance(latents, Tensor) or latents.ndim < 2:
            raise UsageError(f"{self.design.module}'s representation must give a batch of latents")
        return latents.float()

    def predict(self, latents: Tensor) -> Prediction:
        outputs = self._call(self.module.prediction, latents)
        logits, values = self._pair(
            outputs, len(latents), logits=[self.design.actions], values=self._value_shape
        )
        return Prediction(logits, self.legal(latents), self._as_table(values))

    def step(self, latents: Tensor, choices: Tensor) -> Step:
        if self.is_stochastic:
            changes = self.by_outcome(latents.flatten(1) + self.marks(choices))
            players = self.design.returns_shape[0]
            following = latents + changes[:, players:].view_as(latents)
            rewards = changes[:, :players] * self.design.value_limit
        else:
            following, rewards = self._dynamics(latents, choices)
        return Step(following, self._as_table(rewards), self.turn(following))

    def afterstate(self, latents: Tensor, actions: Tensor) -> tuple[Tensor, Chance]:
        afterstates, rewards = self._dynamics(latents, actions)
        value = self.predict(afterstates).value + self._as_table(rewards)
        return afterstates, Chance(self.odds(afterstates), value)

    def raise_value_limit(self, limit: float) -> None:
        if self.is_stochastic:
            for rows in self.by_outcome[-1].parameters():
                rows.detach()[: self.design.returns_shape[0]].mul_(self.design.value_limit / limit)
        self.bins = PlainScalars(limit)
        super().raise_value_limit(limit)

    def _dynamics(self, latents: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self._call(self.module.dynamics, latents, actions.long())
        return self._pair(
            outputs, len(latents), latents=self.latent_shape, rewards=self._value_shape
        )

    def _all_outputs(self, observations: Arrays) -> Sequence[Tensor]:
        latents = self.encode(observations)
        actions = self.tensor(np.arange(len(latents)) % self.design.actions)
        following, rewards = self._dynamics(latents, actions)
        return rewards, *self.predict(following)


def _mlp(inputs: int, design: Design, outputs: int) -> nn.Sequential:
    width = design.width
    hidden = nn.Linear(inputs, width), nn.LayerNorm(width, elementwise_affine=False), nn.ReLU()
    return nn.Sequential(nn.Flatten(), *hidden, nn.Linear(width, outputs))
