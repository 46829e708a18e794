"""Values and rewards as distributions over bins, which learn alike at every scale."""

import torch
from torch import Tensor, nn

_SLOPE = 0.001
_USUAL_LIMIT = 100.0
_UNSEEN_LOGIT = 5


def squash(numbers: Tensor) -> Tensor:
    """MuZero's invertible scaling: nearly linear around 0, and a square root far from it."""
    return numbers.sign() * ((numbers.abs() + 1).sqrt() - 1) + _SLOPE * numbers


def unsquash(numbers: Tensor) -> Tensor:
    root = ((1 + 4 * _SLOPE * (numbers.abs() + 1 + _SLOPE)).sqrt() - 1) / (2 * _SLOPE)
    return numbers.sign() * (root.square() - 1)


class Bins(nn.Module):
    """Evenly spaced once squashed. Shares and means are taken on the plain scale, so that the
    mean of a gamble is its expected return.

    Given a `count`, they are spaced alike at every limit, so the rewards' unit doesn't matter.
    """

    centres: Tensor

    def __init__(self, limit: float, count: int = 0) -> None:
        super().__init__()
        spaced_for = _USUAL_LIMIT if count else limit
        reach = float(squash(torch.tensor(spaced_for, dtype=torch.float64, device="cpu")))
        self.count = count or 2 * min(max(round(8 * reach), 5), 30) + 1
        even = torch.linspace(-reach, reach, self.count, dtype=torch.float64)
        centres = unsquash(even) * (limit / spaced_for)
        self.register_buffer("centres", centres.float(), persistent=False)

    def take_over(self, old: "Bins", weights: Tensor, biases: Tensor) -> None:
        """Change a last layer's rows for the `old` bins in place, to predict much the same here.

        Each new bin takes the rows of the old ones around it. One beyond them all starts unlikely.
        """
        upper, share = old._between(self.centres)
        for rows in (weights, biases[:, None]):
            rows.copy_(rows[upper - 1].lerp(rows[upper], share[:, None]))
        biases.sub_((self.centres.abs() > old.centres[-1]) * _UNSEEN_LOGIT)

    def mean(self, logits: Tensor) -> Tensor:
        return logits.softmax(dim=-1) @ self.centres

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """The cross-entropy with each target shared between its two nearest bins."""
        upper, share = self._between(targets)
        logs = logits.log_softmax(dim=-1).gather(-1, torch.stack([upper - 1, upper], dim=-1))
        return -((1 - share) * logs[..., 0] + share * logs[..., 1])

    def _between(self, numbers: Tensor) -> tuple[Tensor, Tensor]:
        """The bin above each number, and how far the number is from the one below to that."""
        centres = self.centres
        numbers = numbers.clamp(centres[0], centres[-1]).contiguous()
        upper = torch.bucketize(numbers, centres).clamp_(1, self.count - 1)
        return upper, (numbers - centres[upper - 1]) / (centres[upper] - centres[upper - 1])


class PlainScalars:
    """In place of `Bins`, for a network that gives each value or reward as one number."""

    count = 1

    def __init__(self, limit: float) -> None:
        self._limit = limit

    def mean(self, outputs: Tensor) -> Tensor:
        return outputs[..., 0]

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return ((outputs[..., 0] - targets) / self._limit).square()
