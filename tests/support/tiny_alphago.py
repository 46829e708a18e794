"""A run of AlphaGo that is over in seconds."""

from planzoo.arena.workers.pool import as_pool

GAME = "go:board_size=5,komi=0.5"
BRIEF = {"steps": 2, "batch": 8, "games": 4, "width": 8, "blocks": 1, "trials": 2}
TINY = BRIEF | {
    "policy_iterations": 2,
    "rollout_iterations": 2,
    "reinforcement_iterations": 3,
    "value_iterations": 2,
    "held_out": 0.2,
}


def first_losses(run):
    with as_pool(1).open(run.trainer.job("cpu", 1)) as workers:
        figures = run.trainer.iterate(workers, 1)
    return {name[5:]: each for name, each in figures.items() if name.startswith("loss/")}
