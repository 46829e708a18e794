"""Go planners with komi 7.5: against opponents that we didn't write, and on one ladder.

Colours alternate, and each pair of games starts with --openings random moves. The sides take turns
on one core. Finished games are kept in --log, so a run can be resumed, or shared by two processes.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np

from planzoo.arena import Match, Tally, elo_ratings
from planzoo.planners import Agent, Plan, make_agent

GNU_GO, PACHI, OPENSPIEL = "GNU Go level 10", "Pachi", "OpenSpiel's MCTSBot"
WEAK_GNU_GO = "GNU Go level 1"
GNU_GO_COMMAND = (
    "/usr/games/gnugo --mode gtp --chinese-rules --positional-superko --capture-all-dead "
    "--never-resign --level"
)
POLICY, SUPERVISED = "alphago:simulations=0", "alphago:simulations=0,reinforced=false"
BEST, BEST_ON_9X9 = "alphago:seconds=0.5", "alphazero:seconds=0.5"
UCT, MCTS, BY_VALUE, ALPHAZERO = (
    f"{name}:seconds=0.1" for name in ("uct", "mcts", "alphago", "alphazero")
)
QUICK = "alphazero:seconds=0.05"
MIXED, BY_ROLLOUTS = f"{BY_VALUE},mix=0.5", f"{BY_VALUE},mix=1"

# Each row is pairs of players, with their number of games.
ROWS = {
    "mcts": [("mcts:seconds=0.5", GNU_GO, 100)],
    "policy": [(POLICY, GNU_GO, 60)],
    "policy-weak": [(POLICY, WEAK_GNU_GO, 40)],
    "best": [(BEST_ON_9X9, GNU_GO, 60)],
    "pachi": [(BEST_ON_9X9, PACHI, 60)],
    # Both folders are from `planzoo train alphazero go --start alphago`; the second with --until 0.
    "gain": [(f"{QUICK},checkpoint=runs/az", f"{QUICK},checkpoint=runs/start", 200)],
    "openspiel": [(MCTS, OPENSPIEL, 60)],
    "ladder": [
        ("uct:simulations=100", "random", 40),
        (UCT, "uct:simulations=100", 20),
        (MCTS, UCT, 20),
        (POLICY, UCT, 20),
        (POLICY, SUPERVISED, 400),
        (POLICY, MCTS, 40),
        *((each, POLICY, 30) for each in (BY_VALUE, BY_ROLLOUTS)),
        (BY_ROLLOUTS, BY_VALUE, 30),
        (ALPHAZERO, BY_VALUE, 40),
        (BEST_ON_9X9, ALPHAZERO, 20),
        (MIXED, BY_VALUE, 150),
        (BY_ROLLOUTS, f"{BY_ROLLOUTS},learned_rollouts=false", 150),
    ],
}
# A game on a larger board takes minutes, so fewer are played.
LARGE_BOARD_ROWS = {
    "policy": [(POLICY, GNU_GO, 40)],
    "best": [(BEST, GNU_GO, 30)],
    "pachi": [(BEST, PACHI, 20)],
    "ladder": [
        (POLICY, SUPERVISED, 40),
        (POLICY, MCTS, 20),
        (BY_VALUE, POLICY, 20),
        (BEST, BY_VALUE, 20),
    ],
}
POINTS = {"win": 1, "draw": 0.5, "loss": 0}


class OpenSpielBot(Agent):
    """OpenSpiel's C++ MCTSBot, with as many simulations as fit in the time."""

    name = "openspiel"

    def __init__(self, seconds, seed):
        import pyspiel

        super().__init__(seed=seed)
        self._game = pyspiel.load_game("go(board_size=9,komi=7.5)")
        self._rollouts = pyspiel.RandomRolloutEvaluator(1, seed)
        self._seconds, self._simulations = seconds, round(5000 * seconds)

    def choose(self, position, stop):
        import pyspiel

        state = self._game.new_initial_state()
        for action in position.history:
            state.apply_action(upside_down(action))
        if state.is_terminal():  # it ends a game where we forbid the repeat
            return Plan.certain(81, 82)
        seed = int(self.random.integers(2**31))
        bot = pyspiel.MCTSBot(
            self._game, self._rollouts, 2, self._simulations, 1000, True, seed, False
        )
        began = time.perf_counter()
        children = bot.mcts_search(state).children
        # It has no clock of its own, so the last move's speed sets the next one's simulations.
        fitting = self._simulations * self._seconds / (time.perf_counter() - began)
        self._simulations = max(round(min(fitting, 2 * self._simulations)), 100)
        legal = [each for each in children if position.action_mask[upside_down(each.action)]]
        won = [each for each in legal if each.outcome and each.outcome[position.player] > 0]
        best = max(won or legal, key=lambda each: (each.explore_count, each.total_reward))
        return Plan.certain(upside_down(best.action), 82)


def upside_down(action):
    """OpenSpiel counts rows from the bottom."""
    return action if action == 81 else (8 - action // 9) * 9 + action % 9


def logged(log):
    """Each pair's games, by their numbers."""
    pairs = {}
    for each in map(json.loads, log.read_text().splitlines() if log.exists() else []):
        pairs.setdefault(tuple(each["players"]), {})[each["number"]] = each
    return pairs


class Players(dict):
    """Our own agents are made once, so that no game pays for loading them."""

    def __init__(self, pachi):
        self.pachi = pachi

    def __missing__(self, spec):
        self[spec] = make_agent(spec)
        return self[spec]

    def for_game(self, name, number):
        if name == OPENSPIEL:
            return OpenSpielBot(0.1, number)
        commands = {
            GNU_GO: f"{GNU_GO_COMMAND} 10",
            WEAK_GNU_GO: f"{GNU_GO_COMMAND} 1",
            PACHI: self.pachi,
        }
        return f"gtp:{commands[name]} --seed {number + 1}" if name in commands else self[name]


def play(pair, number, players, size, openings, log):
    game = "go:max_moves=162" if OPENSPIEL in pair else f"go:board_size={size}"  # OpenSpiel's limit
    agents = [players.for_game(name, number) for name in pair]
    match = Match(game, agents, games=1, first_game=number, openings=openings)
    result = match.play()
    (played,) = result.results
    entry = {
        "players": pair,
        "number": number,
        "outcome": played.outcomes[played.fixture.seating.index(0)],
        "fingerprint": played.fingerprint,
        "history": match.first_record.history,
        "seconds": [result.tally(agent).seconds_per_move for agent in (0, 1)],
    }
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("a") as lines:
        lines.write(json.dumps(entry) + "\n")


def summary(pair, games):
    wins, draws, losses = ([each["outcome"] for each in games].count(name) for name in POINTS)
    tally = Tally(wins=wins, draws=draws, losses=losses, mean_return=None, seconds_per_move=0)
    ours, theirs = np.mean([each["seconds"] for each in games], axis=0)
    return (
        f"{' against '.join(pair)}: {tally.score:.0%} of {len(games)} games "
        f"({tally.interval[0]:.0%}-{tally.interval[1]:.0%}), "
        f"{len({each['fingerprint'] for each in games})} distinct; "
        f"{ours:.2f} and {theirs:.2f} s a move"
    )


def print_ladder(pairs):
    """One fit to every game in the log, with GNU Go at 0 if it has played."""
    names = sorted({name for pair in pairs for name in pair})
    points = np.zeros((len(names), len(names)))
    for pair, games in pairs.items():
        one, other = map(names.index, pair)
        won = sum(POINTS[each["outcome"]] for each in games.values())
        points[one, other] += won
        points[other, one] += len(games) - won
    ratings = dict(zip(names, elo_ratings(points), strict=True))
    zero = ratings[GNU_GO].elo if GNU_GO in ratings else 0
    for name in sorted(names, key=ratings.get, reverse=True):
        elo, _, high = ratings[name]
        print(f"{elo - zero:+6.0f} ± {high - elo:3.0f}  {name}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(ROWS)}; none just reports")
    parser.add_argument("--size", type=int, default=9, help="of the board")
    parser.add_argument("--games", type=int, help="at most so many for each pair")
    parser.add_argument("--openings", type=int, default=2, help="random moves; 0 for none")
    parser.add_argument("--log", type=Path, help="by default runs/go_strength-SIZE-OPENINGS.jsonl")
    parser.add_argument("--pachi", metavar="COMMAND", help="starts Pachi, with its time settings")
    parser.add_argument("--backwards", action="store_true", help="for a second process")
    arguments = parser.parse_args()
    usual_log = Path(f"runs/go_strength-{arguments.size}-{arguments.openings}.jsonl")
    arguments.log = arguments.log or usual_log
    rows = LARGE_BOARD_ROWS if arguments.size > 9 else ROWS
    if "openspiel" in arguments.rows and arguments.size != 9:
        parser.error("the row openspiel is for 9x9")
    if unknown := set(arguments.rows) - set(rows):
        parser.error(f"this board has no rows {sorted(unknown)}; it has {', '.join(rows)}")
    if "pachi" in arguments.rows and not arguments.pachi:
        parser.error("the row pachi needs --pachi")
    games = [
        ((one, other), number)
        for row in arguments.rows
        for one, other, count in rows[row]
        for number in range(count)[: arguments.games]
    ]
    players = Players(arguments.pachi)
    for pair, number in games[:: -1 if arguments.backwards else 1]:
        if number not in logged(arguments.log).get(pair, ()):
            play(pair, number, players, arguments.size, arguments.openings, arguments.log)
    if pairs := logged(arguments.log):
        for pair, played in pairs.items():
            print(summary(pair, list(played.values())))
        print_ladder(pairs)


if __name__ == "__main__":
    main()
