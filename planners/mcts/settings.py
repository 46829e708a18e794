"""The settings of MCTS that a game may choose defaults for."""

from dataclasses import dataclass

from ...envs.core.errors import check_bool, check_choice, check_float, check_int

SIMULATION_TYPES = ("regular", "best_of_n", "multi")


@dataclass(frozen=True, kw_only=True)
class Tuning:
    exploration: float = 1.0
    rave: float = 0.0
    rescale: str = "bounds"
    backup: str = "mean"
    choose_by: str = "visits"
    discount: float = 1.0
    rollout_depth: int = 2**31 - 1
    simulation_type: str = "regular"
    rollouts: int = 4
    stage_depth: int = 4
    outcomes: str = "all"
    guided: bool = True
    ordered: bool = True
    solve: bool = True
    reuse: bool = True
    novelty: bool = False
    settle: bool = True
    resign: float = 0.0

    def __post_init__(self) -> None:
        vars(self).update(
            exploration=check_float("exploration", self.exploration, 0, 1e6),
            rave=check_float("rave", self.rave, 0, 1e9),
            rescale=check_choice("rescale", self.rescale, ("bounds", "siblings")),
            backup=check_choice("backup", self.backup, ("mean", "max")),
            choose_by=check_choice("choose_by", self.choose_by, ("visits", "value")),
            discount=check_float("discount", self.discount, 1e-6, 1),
            rollout_depth=check_int("rollout_depth", self.rollout_depth, 0),
            simulation_type=check_choice("simulation_type", self.simulation_type, SIMULATION_TYPES),
            rollouts=check_int("rollouts", self.rollouts, 1, 1000),
            stage_depth=check_int("stage_depth", self.stage_depth, 1),
            outcomes=check_choice("outcomes", self.outcomes, ("all", "likeliest")),
            ordered=check_bool("ordered", self.ordered),
            guided=check_bool("guided", self.guided),
            solve=check_bool("solve", self.solve),
            reuse=check_bool("reuse", self.reuse),
            novelty=check_bool("novelty", self.novelty),
            settle=check_bool("settle", self.settle),
            resign=check_float("resign", self.resign, 0, 0.5),
        )
