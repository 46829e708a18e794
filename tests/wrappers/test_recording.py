import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.wrappers import Autoreset, TimeLimit
from pettingzoo.utils.wrappers import MultiEpisodeParallelEnv
from PIL import Image
from seat_games import SHORT_PLATFORMER, Picks, play_episode

from planzoo.envs import Position, UsageError, make_game
from planzoo.envs.files.records import GameRecord
from planzoo.wrappers import RecordAECEpisodes, RecordEpisodes, RecordParallelEpisodes


def records_in(folder):
    return [GameRecord.load(file) for file in sorted(folder.glob("*.json"))]


@pytest.mark.parametrize(("name", "settings"), [("CoinRace", {}), ("Platformer", SHORT_PLATFORMER)])
def test_records_replay_to_what_the_learner_saw_and_earned(tmp_path, name, settings):
    env = RecordEpisodes(gymnasium.make(f"planzoo/{name}-v0", **settings), tmp_path, every=2)
    episodes = [play_episode(env, np.random.default_rng(0), seed=seed) for seed in range(5)]
    records = records_in(tmp_path)
    assert [record.seed for record in records] == [0, 2, 4]
    for record, episode in zip(records, episodes[::2], strict=True):
        seat = record.agents.index("learner")
        *_, end = record.positions()
        assert np.array_equal(end.observe(seat), episode[-1][0])
        assert record.returns[seat] == pytest.approx(sum(step[1] for step in episode[1:]))


def test_a_forfeit_is_noted_and_earlier_files_are_kept(tmp_path):
    for _ in range(2):
        inner = gymnasium.make("planzoo/TicTacToe-v0", opponent=Picks(), seat=1)
        env = RecordEpisodes(inner, tmp_path, gif=True)
        env.reset()
        env.step(4), env.step(4)
    first, second = records_in(tmp_path)
    assert first == second
    assert (first.history, first.returns, first.agents) == (
        (0, 4, 1),
        (1, -1),
        ("picks", "learner"),
    )
    assert first.notes["illegal_action"] == {"seat": 1, "action": 4}
    with Image.open(tmp_path / "episode-0001.gif") as gif:
        assert gif.n_frames == 4


def test_an_aec_episode_is_saved_once(tmp_path):
    env = RecordAECEpisodes(pettingzoo.make("aec", "planzoo/tictactoe-v0"), tmp_path)
    env.reset(seed=0)
    for action in (0, 3, 1, 4, 2, None, None):
        env.step(action)
    (record,) = records_in(tmp_path)
    assert (record.history, record.returns) == ((0, 3, 1, 4, 2), (1, -1))


def test_a_parallel_episode_is_saved_once(tmp_path):
    inner = pettingzoo.make("parallel", "planzoo/platformer-v0", **SHORT_PLATFORMER)
    env = RecordParallelEpisodes(inner, tmp_path)
    env.reset(seed=0)
    totals = dict.fromkeys(env.agents, 0.0)
    while env.agents:
        actions = {agent: 4 if agent == "player_0" else 1 for agent in env.agents}
        for agent, reward in env.step(actions)[1].items():
            totals[agent] += reward
    (record,) = records_in(tmp_path)
    assert record.returns == pytest.approx(list(totals.values()))


def test_mistakes_are_refused_before_any_play(tmp_path):
    (tmp_path / "file").touch()
    go = gymnasium.make("planzoo/Go-v0")
    for env, folder, keywords, message in [
        (gymnasium.make("CartPole-v1"), tmp_path, {}, "planzoo env"),
        (gymnasium.make_vec("planzoo/Go-v0"), tmp_path, {}, "single"),
        (go, tmp_path / "file", {}, "a file has that name"),
        (go, tmp_path, {"name": "a/b"}, "name"),
        (go, tmp_path, {"every": 0}, "every"),
    ]:
        with pytest.raises(UsageError, match=message):
            RecordEpisodes(env, folder, **keywords)
    game = make_game("go")
    with pytest.raises(UsageError, match="set-up position"):
        RecordEpisodes(go, tmp_path).reset(
            options={"position": Position(game, game.set_up([3], [], 1))}
        )


@pytest.mark.parametrize("is_outside", [False, True])
@pytest.mark.parametrize(
    "wrap", [lambda env: TimeLimit(env, 2), Autoreset, lambda env: Autoreset(TimeLimit(env, 3))]
)
def test_every_episode_is_saved_as_it_ends_in_any_order_of_wrappers(tmp_path, wrap, is_outside):
    inner = gymnasium.make("planzoo/TicTacToe-v0")
    env = (
        RecordEpisodes(wrap(inner), tmp_path)
        if is_outside
        else wrap(RecordEpisodes(inner, tmp_path))
    )
    (_, info), histories = env.reset(seed=0), []
    while len(histories) < 5:
        *_, terminated, truncated, info = env.step(int(info["action_mask"].argmax()))
        if terminated or truncated:
            histories.append(tuple(inner.episode.history))
            assert [record.history for record in records_in(tmp_path)] == histories
            if not env.has_wrapper_attr("autoreset"):
                _, info = env.reset()
    env.close()
    assert len(records_in(tmp_path)) == 5


def test_episodes_that_are_cut_short_are_saved_as_far_as_they_went(tmp_path):
    env = RecordEpisodes(gymnasium.make("planzoo/TicTacToe-v0", opponent=Picks(), seat=0), tmp_path)
    env.reset(), env.reset(), env.step(4), env.reset(), env.step(8), env.close(), env.close()
    assert [record.history for record in records_in(tmp_path)] == [(4, 0), (8, 0)]


def test_pettingzoos_runs_of_episodes_are_saved_one_by_one(tmp_path):
    inner = pettingzoo.make("parallel", "planzoo/platformer-v0", max_cycles=2, **SHORT_PLATFORMER)
    env = RecordParallelEpisodes(MultiEpisodeParallelEnv(inner, 3), tmp_path)
    env.reset(seed=5)
    while env.agents:
        env.step(dict.fromkeys(env.agents, 1))
    assert [(each.seed, len(each.history)) for each in records_in(tmp_path)] == [
        (5, 4),
        (6, 4),
        (7, 4),
    ]


def test_recorders_that_share_a_folder_keep_each_others_files(tmp_path):
    envs = [RecordEpisodes(gymnasium.make("planzoo/TicTacToe-v0"), tmp_path) for _ in range(2)]
    for seed in range(4):
        play_episode(envs[seed % 2], np.random.default_rng(0), seed=seed)
    assert [record.seed for record in records_in(tmp_path)] == [0, 1, 2, 3]
