"""How well separately searching planners play the platformer as a team, and race each other."""

import argparse
import time

import numpy as np

from planzoo.arena import play_match
from planzoo.envs import Episode, make_game
from planzoo.planners import make_agent

FIRST_LEVEL = 10_000
WAIT = 0


def play_as_team(game, agents):
    """A seat whose agent is None stands still. Returns the episode and its agents' CPU seconds."""
    episode, seconds = Episode.begin(game, np.random.default_rng(0)), []
    while not episode.is_over:
        agent, action = agents[episode.player], WAIT
        if agent is not None:
            started = time.process_time()
            action = agent.act(episode.position())
            seconds.append(time.process_time() - started)
        episode.play(action)
    return episode, seconds


def team(arguments):
    ticks, seconds = [], []
    for level in range(arguments.games):
        game = make_game(
            "platformer",
            play="team",
            difficulty=arguments.difficulty,
            level_seed=FIRST_LEVEL + level,
        )
        agents = [make_agent(arguments.agent, seed=2 * level + seat) for seat in range(2)]
        if arguments.part == "still":
            agents[level % 2] = None
        episode, spent = play_as_team(game, agents)
        seconds += spent
        if episode.position().has_won(0):
            ticks.append(episode.moves // 2)
    print(
        f"finished {len(ticks)} of {arguments.games}, in {np.mean(ticks or [0]):.0f} ticks a level"
    )
    print(f"the median move took {1000 * np.median(seconds):.2f} ms of CPU")


def race(arguments):
    game = f"platformer:play=race,difficulty={arguments.difficulty}"
    agents = [arguments.agent, f"{arguments.agent},simultaneous={arguments.rival}"]
    result = play_match(game, agents, games=arguments.games, seed=FIRST_LEVEL)
    for index, agent in enumerate(agents):
        print(agent, result.tally(index))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("team", "still", "race"))
    parser.add_argument("--agent", default="mcts:seconds=0.02")
    parser.add_argument("--rival", default="rollout", help="its `simultaneous`, in a race")
    parser.add_argument("--games", type=int, default=100)
    parser.add_argument("--difficulty", type=int, default=3)
    arguments = parser.parse_args()
    (race if arguments.part == "race" else team)(arguments)


if __name__ == "__main__":
    main()
