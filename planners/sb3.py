"""A Stable-Baselines3 model as an agent. Only making one imports torch."""

import copy
import math
import os
import threading
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ..envs import Game, Position, UsageError
from ..envs.core.errors import check_bool
from ..envs.core.extras import require
from ..envs.core.traits import parts_of
from ..envs.files.storage import as_path
from .agent import Agent, Plan
from .sb3_files import read_model, read_normalizer

Floats = NDArray[np.float64]


class SB3Agent(Agent):
    """Plays a PPO, MaskablePPO, A2C, DQN or QR-DQN model of Stable-Baselines3, among legal moves.

    `checkpoint` is a saved model's file, or a model itself, whose weights are then copied as they
    stand. With `deterministic=False` actions are drawn from the policy.

    A model in memory brings the statistics of its `VecNormalize`. A saved one needs `normalize`:
    that wrapper, the file that it saved, or `False` if it left the observations alone. Files that
    hold other classes than SB3's and PyTorch's standard ones must be `trusted`.
    """

    name = "sb3"
    searches = False

    def __init__(
        self,
        checkpoint: Any,
        *,
        deterministic: bool = True,
        normalize: Any = None,
        trusted: bool = False,
        seed: int | None = None,
    ) -> None:
        super().__init__(seed=seed)
        self.deterministic = check_bool("deterministic", deterministic)
        trusted = check_bool("trusted", trusted)
        require("learn", "sb3", "stable_baselines3")
        if isinstance(checkpoint, str | os.PathLike):
            model, weights = read_model(as_path(checkpoint), trusted)
            if normalize is None and _may_be_normalized(model):
                raise UsageError(
                    f"{checkpoint} was trained behind VecNormalize; give the file that its save() "
                    "wrote as normalize=FILE, or normalize=false if it had norm_obs=False"
                )
        elif hasattr(checkpoint, "policy_class") and hasattr(checkpoint, "policy"):
            model, weights = vars(checkpoint), checkpoint.policy.state_dict()
            normalize = checkpoint.get_vec_normalize_env() if normalize is None else normalize
            if normalize is None and _may_be_normalized(model):
                raise UsageError(
                    "the model was trained behind a VecNormalize that it no longer has; give that "
                    "as normalize=, or normalize=False if it had norm_obs=False"
                )
        else:
            raise UsageError(
                f"checkpoint is a Stable-Baselines3 model or its .zip file, not {checkpoint!r}"
            )
        self._policy = _new_policy(model, weights)
        self._normalizer = _frozen_normalizer(normalize, trusted)
        if self._normalizer is not None:
            shapes = _shapes(self._normalizer.observation_space)
            if shapes != _shapes(self._policy.observation_space):
                raise UsageError(f"normalize is of observations of shape {shapes}, not the model's")

    def check(self, game: Game) -> None:
        trained, given = self._policy.observation_space, game.traits.observation_space
        ours, theirs, actions = _shapes(trained), _shapes(given), int(self._policy.action_space.n)
        if (ours, actions) != (theirs, game.traits.actions):
            raise self.refuse(
                game,
                f"the model was trained on observations of shape {ours} and {actions} actions, and "
                f"the game has {theirs} and {game.traits.actions}; use its training settings",
            )
        if _is_bounded(given) and not _is_bounded(trained):
            raise self.refuse(
                game,
                "the model was trained behind a wrapper that changes observations, such as "
                "NormalizeObservation; train behind SB3's VecNormalize, which it can follow",
            )

    def choose(self, position: Position, stop: threading.Event) -> Plan:
        masks = position.action_mask[None]
        policies, action_values, values = self._evaluate(position.observation, masks, True)
        (action,) = self._pick(policies)
        return Plan(
            action=action,
            policy=np.eye(1, masks.size, action)[0] if self.deterministic else policies[0],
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
        if self._normalizer is not None:
            observations = self._normalizer.normalize_obs(observations)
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


def _may_be_normalized(model: dict[str, Any]) -> bool:
    """SB3 keeps no word of it, but under `VecNormalize` it keeps the last raw observations too."""
    raw, seen = model.get("_last_original_obs"), model.get("_last_obs")
    if raw is None:
        return False
    space = model["observation_space"]
    if not isinstance(space, spaces.Dict):
        space, raw, seen = {"": space}, {"": raw}, {"": seen}
    return seen is None or not all(_looks_raw(space[key], raw[key], seen[key]) for key in raw)


def _looks_raw(space: spaces.Space[Any], raw: Any, seen: Any) -> bool:
    if not isinstance(space, spaces.Box) or np.array_equal(raw, seen):
        return True
    # `raw` may be from an earlier step. A standard score is hardly ever exactly 1 or -1.
    is_inside = space.is_bounded() and ((space.low <= seen) & (seen <= space.high)).all()
    return bool(is_inside and ((abs(seen) == 1).any() or not (seen % 1).any()))


def _frozen_normalizer(normalize: Any, trusted: bool) -> Any:
    if normalize is None or normalize is False:
        return None
    if isinstance(normalize, str | os.PathLike):
        normalize = read_normalizer(as_path(normalize), trusted)
    if not hasattr(normalize, "normalize_obs"):
        raise UsageError(f"normalize is a VecNormalize, its saved file or false, not {normalize!r}")
    return _Normalizer(normalize) if normalize.norm_obs else None


class _Normalizer:
    """The statistics of a `VecNormalize` as they stand, without its env."""

    def __init__(self, wrapper: Any) -> None:
        self.observation_space = wrapper.observation_space
        self._moments = copy.deepcopy(wrapper.obs_rms)
        self._clip, self._epsilon = wrapper.clip_obs, wrapper.epsilon

    def normalize_obs(self, observations: Any) -> Any:
        if not isinstance(self._moments, dict):
            return self._scores(observations, self._moments)
        scores = {key: self._scores(observations[key], own) for key, own in self._moments.items()}
        return {**observations, **scores}

    def _scores(self, values: Any, moments: Any) -> Any:
        scores = (values - moments.mean) / np.sqrt(moments.var + self._epsilon)
        return np.clip(scores, -self._clip, self._clip).astype(np.float32)


def _new_policy(model: dict[str, Any], weights: dict[str, Any]) -> Any:
    # `PPO.load` would need the algorithm's name, and would reseed torch, NumPy and `random`.
    import torch

    policy_class, action_space = model["policy_class"], model["action_space"]
    if not isinstance(action_space, spaces.Discrete) or hasattr(policy_class, "_process_sequence"):
        raise UsageError(
            "sb3 plays models with discrete actions and no memory, "
            f"not a {policy_class.__name__} over {action_space}"
        )
    # `torch.compile` puts a prefix before the names of what it wraps.
    weights = {key.replace("_orig_mod.", ""): weights[key] for key in weights}
    keywords = _with_planes_as_trained(model["policy_kwargs"], model["observation_space"], weights)
    with torch.random.fork_rng(devices=[]):
        policy = policy_class(model["observation_space"], action_space, _no_learning, **keywords)
    try:
        policy.load_state_dict(weights)
    except RuntimeError as error:
        raise UsageError(f"the model's weights don't fit its policy: {error}") from error
    policy.set_training_mode(False)
    return policy


def _with_planes_as_trained(keywords: dict[str, Any], space: Any, weights: Any) -> dict[str, Any]:
    """The first release of `GridExtractor` took all planes for last, with a layer to turn them."""
    is_ours = getattr(keywords.get("features_extractor_class"), "__name__", "") == "GridExtractor"
    is_turned = any(key.endswith("branches.0.1.weight") for key in weights)
    if not (is_ours and is_turned and len(space.shape or ()) == 3):
        return keywords
    own = {**(keywords.get("features_extractor_kwargs") or {}), "planes": "last"}
    return keywords | {"features_extractor_kwargs": own}


def _no_learning(progress: float) -> float:
    return 0.0


def _is_bounded(space: spaces.Space[Any]) -> bool:
    return all(part.is_bounded() for part in parts_of(space) if isinstance(part, spaces.Box))


def _shapes(space: spaces.Space[Any]) -> Any:
    """The shapes in a space, with images' channels last whichever way SB3 has turned them."""
    from stable_baselines3.common.preprocessing import is_image_space

    if isinstance(space, spaces.Dict):
        return {name: _shapes(part) for name, part in space.spaces.items()}
    shape = space.shape or ()
    return (*shape[1:], shape[0]) if is_image_space(space) and shape[0] < min(shape[1:]) else shape
