"""Every planner's score and cost on every game, as the tables of docs/baselines.md."""

import argparse
from pathlib import Path
from typing import NamedTuple

from planzoo.arena import play_match
from planzoo.training import train


class Trial(NamedTuple):
    game: str
    opponent: str | None
    games: int
    openings: int
    agents: str


CLASSICS = "random minimax alphabeta expectiminimax table uct mcts bayes"
SHALLOW = "minimax:depth=3 alphabeta:depth=3 expectiminimax:depth=3"
TRIALS = {
    "tictactoe": Trial(
        "tictactoe",
        "uct:simulations=20",
        100,
        0,
        f"{CLASSICS} actor_critic alphazero muzero",
    ),
    "coin_race": Trial(
        "coin_race",
        "uct:simulations=20",
        200,
        0,
        "random expectiminimax table uct mcts actor_critic alphazero muzero",
    ),
    "small_go": Trial(
        "go:board_size=5,komi=12.5", "uct", 40, 2, f"random {SHALLOW} uct mcts bayes muzero"
    ),
    "go": Trial(
        "go",
        "uct",
        60,
        2,
        f"random {SHALLOW.replace('3', '2')} uct mcts bayes alphago:simulations=50 alphazero",
    ),
    "platformer": Trial(
        "platformer:difficulty=1,frame_skip=4,time_limit=50",
        None,
        20,
        0,
        f"random {SHALLOW} uct:simulations=100 mcts:simulations=100 muzero:simulations=16",
    ),
    "platformer_race": Trial(
        "platformer:players=2,difficulty=1,frame_skip=4,time_limit=50",
        "uct:simulations=100",
        20,
        0,
        "random uct:simulations=100 mcts:simulations=100 muzero:simulations=16",
    ),
    "random_tree": Trial(
        "random_tree:branching=4,depth=8",
        "uct:simulations=20",
        100,
        0,
        CLASSICS,
    ),
}


def print_table(trial, runs):
    others = [trial.opponent] if trial.opponent else []
    options = f"--games {trial.games}" + f" --openings {trial.openings}" * bool(trial.openings)
    print(f"\n`planzoo match {' '.join([trial.game, 'AGENT', *others])} {options}`\n")
    print("| Agent | Score | 95% interval | Mean return | ms a move |\n|---|---|---|---|---|")
    for name in trial.agents.split():
        spec = name
        if name == "actor_critic":  # none ships
            spec += f":checkpoint={train(name, trial.game, runs / trial.game).folder}"
        play_match(trial.game, [spec, *others], games=1)  # so that no figure holds a compilation
        result = play_match(trial.game, [spec, *others], games=trial.games, openings=trial.openings)
        tally = result.tally(0)
        cells = [f"`{name}`", f"{tally.score:.0%}", "{:.0%}-{:.0%}".format(*tally.interval)]
        cells += [
            f"{tally.mean_return:+,.2f}",
            f"{float(f'{1000 * tally.seconds_per_move:.2g}'):g}",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TRIALS)}; all by default")
    parser.add_argument("--runs", type=Path, default=Path("runs/baselines"))
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - set(TRIALS):
        parser.error(f"unknown tables {sorted(unknown)}")
    for table in arguments.tables or TRIALS:
        print_table(TRIALS[table], arguments.runs)
