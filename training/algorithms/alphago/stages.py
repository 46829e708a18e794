"""The settings of an AlphaGo run."""

from dataclasses import dataclass
from typing import NamedTuple

from ....envs.core.errors import UsageError, check_bool, check_float, check_int
from ....envs.go import Go
from ....envs.go.rules import MAX_SIZE, MIN_SIZE
from ....planners.networks import Design
from ....planners.networks.inputs import Reader

POLICY, ROLLOUT, REINFORCEMENT, VALUE = STAGES = ("policy", "rollout", "reinforcement", "value")
USUAL_RECORD_SHARE = 0.375


class Moment(NamedTuple):
    stage: str
    done: int
    """Iterations of that stage."""


@dataclass(frozen=True, kw_only=True)
class Stages:
    """A stage with no iterations is left out. The last that has any can go on past them."""

    policy_iterations: int = 100
    rollout_iterations: int = 12
    reinforcement_iterations: int = 30
    value_iterations: int = 70
    steps: int = 100
    batch: int = 256
    games: int = 512
    """Played in each iteration of the last two stages."""
    learning_rate: float = 5e-3
    reinforcement_rate: float = 1e-3
    value_rate: float = 2e-3
    weight_decay: float = 0.05
    reply_weight: float = 0.5
    """Of predicting the two moves that follow, beside the move itself."""
    area_weight: float = 1.0
    """Of predicting who will own each point."""
    temperature: float = 0.6
    """Of the policy in self-play."""
    reward_weight: float = 4.0
    """Of the policy gradient, beside the records' moves, which keep the policy from drifting."""
    record_share: float = USUAL_RECORD_SHARE
    """Of a batch in the last two stages, for the records' positions. Self-play's fill the rest."""
    trace: float = 0.9
    """Lambda: value targets weigh what happens n moves later by this to the power n."""
    width: int = 32
    blocks: int = 6
    any_size: bool = True
    """Whether the network pools over the board and reads komi, and so plays any size and komi."""
    other_sizes: tuple[int, ...] = ()
    """Boards that it also learns on, by self-play and from any records of them."""
    other_share: float = 0.25
    """Of the time that learning takes, for those boards together."""
    bfloat16: bool = False
    """Whether gradients are worked out at that precision, on a CPU that has instructions for it."""
    held_out: float = 0.05
    """The share of the records' games that is only ever tested on."""
    trials: int = 400
    """Games against the supervised policy in each evaluation."""

    def __post_init__(self) -> None:
        for name in STAGES:
            check_int(f"{name}_iterations", self.length_of(name), 0, 10**8)
        if not self.iterations:
            raise UsageError("every stage has 0 iterations; give one of them some")
        check_int("steps", self.steps, 1, 2**16)
        check_int("batch", self.batch, 4, 2**16)
        check_int("games", self.games, 2, 2**16)
        check_int("trials", self.trials, 0, 2**16)
        for name in ("learning_rate", "reinforcement_rate", "value_rate", "weight_decay", "trace"):
            check_float(name, getattr(self, name), 0, 1)
        check_bool("any_size", self.any_size)
        if not isinstance(self.other_sizes, list | tuple):
            raise UsageError(f"other_sizes is a list such as [9,13], not {self.other_sizes!r}")
        sizes = {check_int("other_sizes", each, MIN_SIZE, MAX_SIZE) for each in self.other_sizes}
        object.__setattr__(self, "other_sizes", tuple(sorted(sizes)))
        if sizes and not self.any_size:
            raise UsageError("other_sizes needs any_size=true")
        check_float("other_share", self.other_share, 0.01, 0.9)
        check_float("record_share", self.record_share, 0.01, 0.99)
        check_bool("bfloat16", self.bfloat16)
        check_float("held_out", self.held_out, 0, 0.9)
        check_float("temperature", self.temperature, 0.01, 100)
        for name in ("reply_weight", "area_weight", "reward_weight"):
            check_float(name, getattr(self, name), 0, 1000)

    @property
    def iterations(self) -> int:
        return sum(map(self.length_of, STAGES))

    def length_of(self, stage: str) -> int:
        iterations: int = getattr(self, f"{stage}_iterations")
        return iterations

    def at(self, iteration: int) -> Moment:
        """Where a run is that has done so many iterations."""
        stages = [name for name in STAGES if self.length_of(name)]
        while len(stages) > 1 and iteration >= self.length_of(stages[0]):
            iteration -= self.length_of(stages.pop(0))
        return Moment(stages[0], iteration)

    def design(self, game: Go) -> Design:
        return Design(
            parts=Reader(game.traits.observation_space).parts,
            actions=game.traits.actions,
            players=2,
            width=self.width,
            blocks=self.blocks,
            convolutional=True,
            features="go",
            areas=True,
            any_size=self.any_size,
            komi=game.komi * self.any_size,
        )
