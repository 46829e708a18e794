"""A Stable-Baselines3 model as an agent. Only making one imports torch."""

import math
import os
import threading
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ..envs import Game, Position, UsageError
from ..envs.core.errors import check_bool
from ..envs.files.storage import as_path
from .agent import Agent, Plan
from .networks.runtime import require_learn_extra

Floats = NDArray[np.float64]

# Saved with the model but not needed to play, and the likeliest to fail to unpickle elsewhere.
_SCHEDULES = ("learning_rate", "lr_schedule", "clip_range", "clip_range_vf", "exploration_schedule")


class SB3Agent(Agent):
    """Plays a PPO, MaskablePPO, A2C, DQN or QR-DQN model of Stable-Baselines3, among legal moves.

    `checkpoint` is a saved model's file, or a model itself, whose weights are then copied as they
    stand. With `deterministic=False` actions are drawn from the policy.
    """

    name = "sb3"

    def __init__(
        self, checkpoint: Any, *, deterministic: bool = True, seed: int | None = None
    ) -> None:
        super().__init__(seed=seed)
        self.deterministic = check_bool("deterministic", deterministic)
        require_learn_extra("sb3", "stable_baselines3")
        if isinstance(checkpoint, str | os.PathLike):
            self._policy = _new_policy(*_read_model(as_path(checkpoint)))
        elif hasattr(checkpoint, "policy_class") and hasattr(checkpoint, "policy"):
            self._policy = _new_policy(vars(checkpoint), checkpoint.policy.state_dict())
        else:
            raise UsageError(
                f"checkpoint is a Stable-Baselines3 model or its .zip file, not {checkpoint!r}"
            )

    def check(self, game: Game) -> None:
        ours, theirs = map(_shapes, (self._policy.observation_space, game.traits.observation_space))
        actions = int(self._policy.action_space.n)
        if (ours, actions) != (theirs, game.traits.actions):
            raise self.refuse(
                game,
                f"the model was trained on observations of shape {ours} and {actions} actions, and "
                f"the game has {theirs} and {game.traits.actions}; use its training settings",
            )

    def choose(self, position: Position, stop: threading.Event) -> Plan:
        masks = position.action_mask[None]
        policies, action_values, values = self._evaluate(position.observation, masks, True)
        return Plan(
            action=self._pick(policies)[0],
            policy=policies[0],
            action_values=action_values[0],
            value=float(values[0]),
        )

    def act_on(self, observations: Any, masks: NDArray[np.int8]) -> list[int]:
        """A legal action for each row of a batch, from one pass through the network."""
        return self._pick(self._evaluate(observations, masks, False)[0])

    def _pick(self, policies: Floats) -> list[int]:
        if not self.deterministic:  # the Gumbel-max trick, which never picks a probability of 0
            policies = policies / (self.random.standard_exponential(policies.shape) + 1e-300)
        return [int(action) for action in policies.argmax(axis=1)]

    def _evaluate(
        self, observations: Any, masks: NDArray[np.int8], with_values: bool
    ) -> tuple[Floats, Floats, Floats]:
        """Policies, action values and values; NaN for whatever the model doesn't give."""
        import torch

        policy = self._policy
        action_values, values = np.full(masks.shape, math.nan), np.full(len(masks), math.nan)
        with torch.no_grad():
            inputs, _ = policy.obs_to_tensor(observations)
            if hasattr(policy, "get_distribution"):
                scores = policy.get_distribution(inputs).distribution.logits.double().numpy()
                if with_values:
                    values = policy.predict_values(inputs)[:, 0].numpy()
            elif hasattr(policy, "q_net"):
                scores = policy.q_net(inputs).double().numpy()
            else:
                scores = policy.quantile_net(inputs).mean(dim=1).double().numpy()
        scores = np.where(masks, np.nan_to_num(scores), -np.inf)
        best = scores.max(axis=1, keepdims=True)
        if hasattr(policy, "get_distribution"):
            weights = np.exp(scores - best)
        else:
            weights = scores == best
            action_values, values = np.where(masks, scores, math.nan), best[:, 0]
        return weights / weights.sum(axis=1, keepdims=True), action_values, values


def _read_model(path: Path) -> tuple[dict[str, Any], Any]:
    """A saved model's attributes and its policy's weights."""
    from stable_baselines3.common.save_util import load_from_zip_file

    file = next(filter(os.path.isfile, (path, Path(f"{path}.zip"))), None)
    if file is None:
        raise UsageError(f"there is no file {path}; give the .zip that model.save() wrote")
    try:
        unneeded = dict.fromkeys(_SCHEDULES)
        with file.open("rb") as stream:
            data, weights, _ = load_from_zip_file(stream, custom_objects=unneeded, device="cpu")
        if data is None or "policy" not in weights or "policy_class" not in data:
            raise ValueError("it holds no policy")
    except Exception as error:  # unpickling can raise nearly anything
        reason = str(error).partition("\n")[0]
        raise UsageError(f"can't read {file} as a Stable-Baselines3 model: {reason}") from error
    return data, weights["policy"]


def _new_policy(model: dict[str, Any], weights: dict[str, Any]) -> Any:
    # `PPO.load` would need the algorithm's name, and would reseed torch, NumPy and `random`.
    import torch

    policy_class, action_space = model["policy_class"], model["action_space"]
    if not isinstance(action_space, spaces.Discrete) or hasattr(policy_class, "_process_sequence"):
        raise UsageError(
            "sb3 plays models with discrete actions and no memory, "
            f"not a {policy_class.__name__} over {action_space}"
        )
    with torch.random.fork_rng(devices=[]):
        policy = policy_class(
            model["observation_space"], action_space, _no_learning, **model["policy_kwargs"]
        )
    policy.load_state_dict(weights)
    policy.set_training_mode(False)
    return policy


def _no_learning(progress: float) -> float:
    return 0.0


def _shapes(space: spaces.Space[Any]) -> Any:
    """The shapes in a space, with images' channels last whichever way SB3 has turned them."""
    from stable_baselines3.common.preprocessing import is_image_space

    if isinstance(space, spaces.Dict):
        return {name: _shapes(part) for name, part in space.spaces.items()}
    shape = space.shape or ()
    return (*shape[1:], shape[0]) if is_image_space(space) and shape[0] < min(shape[1:]) else shape
