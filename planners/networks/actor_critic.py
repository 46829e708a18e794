"""An actor and a critic: a policy, and Q(s, a) for every action."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from .design import Design
from .encoder import EncodingNetwork
from .inputs import Arrays
from .layers import Head
from .network import Network, legal_priors


class ActorAndCritic(Network):
    """Its `forward` gives each action's logit, and the mover's return after each."""

    def judge(self, observations: Arrays, masks: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Probabilities among the legal actions, and Q."""
        with torch.inference_mode():
            logits, action_values = self(observations)
            policies = legal_priors(logits, self.tensor(masks))
            return policies.cpu().numpy(), action_values.cpu().numpy()

    def evaluate(
        self, observations: Arrays, masks: NDArray[Any]
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """The same probabilities, and U(s): the sum of policy x Q."""
        policies, action_values = self.judge(observations, masks)
        return policies, (policies * action_values).sum(axis=1)


class ActorCriticNetwork(EncodingNetwork, ActorAndCritic):
    def __init__(self, design: Design) -> None:
        super().__init__(design)
        self.actor = Head(design, maps=1, numbers=0)
        self.critic = Head(design, maps=1, numbers=1)

    def forward(self, observations: Arrays) -> tuple[Tensor, Tensor]:
        latents = self.encode(observations)
        # The part that all actions share is learned from whichever of them was played.
        differences, shared = self.critic(latents)
        action_values = (differences[:, 0] + shared).tanh() * self.design.value_limit
        return self.actor(latents)[0][:, 0], action_values

    def raise_value_limit(self, limit: float) -> None:
        for last in filter(None, (self.critic.cells, self.critic.output)):
            for weights in last.parameters():
                weights.detach().mul_(self.design.value_limit / limit)
        super().raise_value_limit(limit)
