import dataclasses
import io
import json
from pathlib import Path

import numpy as np
import pytest
from arena_games import Bids
from PIL import Image, ImageSequence

from planzoo.envs import Episode, UsageError, make_game
from planzoo.envs.drawing.gif import MAX_FRAMES
from planzoo.envs.files.records import GameRecord

VERSION_1 = Path(__file__).parent / "files" / "record-version-1.json"


def random_game(game):
    random = np.random.default_rng(3)
    episode = Episode.begin(make_game(game), random)
    returns = np.zeros(episode.game.player_count)
    while not episode.is_over:
        returns += episode.play(random.choice(np.flatnonzero(episode.mask))) @ episode.weights
    return episode, GameRecord.of(episode, returns=returns, seed=3)


@pytest.mark.parametrize("spec", ["tictactoe", "coin_race:p_heads=0.3", "go:board_size=5,komi=1"])
def test_a_saved_game_replays_to_its_end(spec, tmp_path):
    episode, record = random_game(spec)
    loaded = GameRecord.load(record.save(tmp_path / "new" / "game.json"))
    assert loaded == record
    assert loaded.replayed_returns() == list(record.returns)
    assert np.array_equal(loaded.frames()[-1], episode.state)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_first_format_opens_however_an_editor_saved_it(encoding, tmp_path):
    file = tmp_path / "game.json"
    file.write_text(VERSION_1.read_text(), encoding, newline="\r\n")
    *_, last = GameRecord.load(file).positions()
    assert last.is_over
    assert last.state[:2].tolist() == [1, -1]


@pytest.mark.parametrize(
    "change, message",
    [
        ({"version": 3}, "upgrade planzoo"),
        ({"format": "other"}, "no planzoo record"),
        ({"game": "chess"}, "unknown game"),
        ({"game": 3}, "game must be a name"),
        ({"game": "python:nowhere.py:Game"}, "--trust"),
        ({"game": " python :nowhere"}, "--trust"),
        ({"game": "gym:nowhere:Env-v0"}, "--trust"),
        ({"settings": {"rounds": 0}}, "rounds must be"),
        ({"settings": []}, "settings must be a mapping"),
        ({"history": [0, 0.5]}, "a move must be"),
        ({"history": [0, 5]}, "move 2 of the record"),
        ({"history": [0] * 9}, "move 9 .* over"),
        ({"returns": [float("nan"), 0]}, "a return must be"),
        ({"returns": [0]}, "every seat"),
        ({"returns": [0], "agents": ["a"]}, "1 seats"),
    ],
)
def test_a_damaged_record_is_refused_with_the_cause(change, message, tmp_path):
    file = tmp_path / "game.json"
    file.write_text(json.dumps(json.loads(VERSION_1.read_text()) | change))
    with pytest.raises(UsageError, match=message):
        GameRecord.load(file).frames()


@pytest.mark.parametrize(
    "content",
    [b"", b"\xff\x00\x01", b"[" * 10**5, b"[]", b'{"format": "planzoo record", "version": 1}'],
    ids=["empty", "binary", "nested", "list", "bare"],
)
def test_other_files_are_refused_by_name(content, tmp_path):
    (tmp_path / "odd.json").write_bytes(content)
    with pytest.raises(UsageError, match=r"odd\.json"):
        GameRecord.load(tmp_path / "odd.json")


def test_saving_never_replaces_another_game(tmp_path):
    record, file = GameRecord.load(VERSION_1), tmp_path / "game.json"
    record.save(file)
    record.save(file)
    with pytest.raises(UsageError, match="already holds"):
        dataclasses.replace(record, seed=9).save(file)
    assert GameRecord.load(file) == record
    assert list(tmp_path.iterdir()) == [file]


def test_a_game_of_sampled_chance_says_why_it_cannot_replay():
    class Sampled(Bids):
        def declare(self):
            return dataclasses.replace(super().declare(), chance="sampled")

    with pytest.raises(UsageError, match="only sampled"):
        random_game(Bids())[1].frames(Sampled())


def test_each_frame_of_a_gif_shows_its_position():
    episode, record = random_game("go:board_size=4,max_moves=20")
    view, frames = episode.game.view(), ImageSequence.Iterator(Image.open(io.BytesIO(record.gif())))
    for frame, state in zip(frames, record.frames(), strict=True):
        assert np.abs(np.asarray(frame.convert("RGB"), int) - view.picture(state)).max() < 48


@pytest.mark.parametrize("ticks", [300, 2000])
def test_a_real_time_gif_keeps_its_pace_until_it_gets_long(ticks):
    game = Bids(players=2, rounds=ticks, at_once=True)
    record = random_game(game)[1]
    assert [len(state) for state in record.frames(game)] == list(range(0, 2 * ticks + 1, 2))
    image = Image.open(io.BytesIO(record.gif(game)))
    durations = [frame.info["duration"] for frame in ImageSequence.Iterator(image)][:-1]
    assert image.size == (480, 30)
    assert len(durations) <= MAX_FRAMES
    assert sum(durations) == 10_000 if ticks == 300 else 20_000 < sum(durations) <= 40_000
