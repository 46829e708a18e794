import csv

import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import configure

from planzoo.arena import play_match
from planzoo.envs import UsageError
from planzoo.planners.sb3 import SB3Agent
from planzoo.training.sb3 import ScoreCallback
from planzoo.wrappers.sb3 import BatchedVecEnv


def new_model(game="tictactoe"):
    env = BatchedVecEnv(game, 4)
    return MaskablePPO("MlpPolicy", env, n_steps=16, n_epochs=1, learning_rate=0.01, seed=0)


def test_it_logs_the_score_that_a_match_gives(tmp_path):
    model = new_model()
    model.set_logger(configure(str(tmp_path), ["csv", "log"]))
    rivals = [
        "random",
        "mcts:simulations=30,exploration=0.5",
        "mcts:simulations=30,exploration=2.5",
    ]
    scores = ScoreCallback("tictactoe", rivals, every=100, games=20)
    model.learn(256, callback=scores)
    with (tmp_path / "progress.csv").open() as file:
        rows = list(csv.DictReader(file))
    for number, rival in enumerate(rivals, 1):
        key = f"score/{number} {rival.replace(',', ' ')}"
        history = scores.history[rival]
        assert [steps for steps, _ in history] == [0, 100, 200, 256]
        logged = [float(row[key]) for row in rows if row[key]]
        assert logged == [tally.score for _, tally in history]
        final = play_match("tictactoe", [SB3Agent(model), rival], games=20).tally(0)
        assert (final.wins, final.losses) == (history[-1][1].wins, history[-1][1].losses)


def test_it_leaves_training_as_it_would_have_been():
    scores = ScoreCallback("tictactoe", {"weak": "random"}, every=64, games=2)
    plain, watched = (new_model().learn(128, callback=each).policy for each in (None, scores))
    assert [steps for steps, _ in scores.history["weak"]] == [0, 64, 128]
    assert all(map(torch.equal, plain.parameters(), watched.parameters()))


def test_a_one_player_game_is_scored_alone():
    game = "platformer:time_limit=1,observation=vector"
    scores = ScoreCallback(game, games=2)
    new_model(game).learn(64, callback=scores)
    assert [tally.losses for _, tally in scores.history["alone"]] == [2, 2]


def test_a_team_is_scored_with_the_model_in_every_seat():
    game = "platformer:time_limit=1,observation=vector,play=team"
    scores = ScoreCallback(game, games=2)
    new_model(game).learn(64, callback=scores)
    assert [tally.losses for _, tally in scores.history["together"]] == [2, 2]


def test_mistakes_are_refused_before_training():
    for game, opponents, message in [
        ("tictactoe", [], "name the opponents"),
        ("tictactoe", {"typo": "mtcs"}, "did you mean"),
        ("platformer", "random", "no opponent"),
    ]:
        with pytest.raises(UsageError, match=message):
            ScoreCallback(game, opponents)
    with pytest.raises(UsageError, match="trained on"):
        new_model().learn(64, callback=ScoreCallback("go", "random"))
