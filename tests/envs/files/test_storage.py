"""Saves that keep links and modes, locks, and what counts as running code."""

import itertools
import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from planzoo.envs import UsageError
from planzoo.envs.files.storage import locked, write_file, write_first_free
from planzoo.envs.files.trust import check_stored_game, check_stored_settings

posix = pytest.mark.skipif(os.name != "posix", reason="needs links and modes")


@pytest.fixture(params=["hard links", "no hard links"])
def any_drive(request, monkeypatch):
    def refuse(*paths):
        raise PermissionError

    if request.param == "no hard links":
        monkeypatch.setattr(os, "link", refuse)


@posix
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_save_keeps_links_and_mode(tmp_path, link):
    kept, other = write_file(tmp_path / "kept", b"a long first text"), tmp_path / "other"
    kept.chmod(0o640)
    link(kept, other)
    write_file(other, b"second", overwrite=True)
    assert kept.read_bytes() == b"second"
    assert kept.samefile(other)
    assert stat.S_IMODE(kept.stat().st_mode) == 0o640
    assert sorted(tmp_path.iterdir()) == [kept, other]


@posix
def test_a_link_to_nothing_yet_and_a_pipe_are_written_through(tmp_path):
    (tmp_path / "link").symlink_to("later")
    write_file(tmp_path / "link", b"text")
    assert (tmp_path / "later").read_bytes() == b"text"
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as threads:
        heard = threads.submit(pipe.read_bytes)
        write_file(pipe, b"text", overwrite=True)
    assert heard.result() == b"text"
    assert pipe.is_fifo()


def test_a_read_only_file_stays(tmp_path):
    (file := write_file(tmp_path / "file", b"first")).chmod(0o444)
    with pytest.raises(UsageError, match="read-only"):
        write_file(file, b"second", overwrite=True)
    assert file.read_bytes() == b"first"


def test_a_file_that_appears_during_a_save_stays(tmp_path, monkeypatch, any_drive):
    file = tmp_path / "file"
    monkeypatch.setattr(os, "fsync", lambda _: file.write_bytes(b"theirs"))
    with pytest.raises(UsageError, match="already holds something else"):
        write_file(file, b"ours")
    assert file.read_bytes() == b"theirs"


def test_writers_of_equal_content_each_get_a_name(tmp_path, any_drive):
    def write(_):
        return write_first_free((tmp_path / str(n) for n in itertools.count()), b"same")

    with ThreadPoolExecutor(8) as threads:
        files = set(threads.map(write, range(40)))
    assert len(files) == 40
    assert set(tmp_path.iterdir()) == files


def test_a_lock_lets_one_in_at_a_time(tmp_path):
    file = write_file(tmp_path / "count", b"")

    def add(_):
        with locked(file):
            write_file(file, file.read_bytes() + b".", overwrite=True)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(add, range(12)))
    assert len(file.read_bytes()) == 12
    with locked(tmp_path), pytest.raises(UsageError, match="taken"), locked(tmp_path, busy="taken"):
        pass


@pytest.mark.parametrize(
    "settings",
    [
        "gtp:touch marker",
        " gtp :touch marker",
        "mcts:evaluator='python:guess.py:value'",
        "sb3:checkpoint=model.zip,trusted=true",
        {"search": {"rules": ["python:rule.py:rule"]}},
        {"trusted": True},
    ],
)
def test_stored_settings_that_run_code_need_trust(settings):
    with pytest.raises(UsageError, match=r"the run would run .* --trust"):
        check_stored_settings(settings, "the run", False)
    check_stored_settings(settings, "the run", True)


def test_stored_games_need_trust_only_where_they_run_code():
    for name, settings in [
        ("python:game.py:Mine", {}),
        ("gym:module:Env-v0", {}),
        ("gym:Host-v0", {"env_id": "module:Env-v0"}),
        ("gym:planzoo/Go-v0:opponent=gtp:touch marker", {}),
        ("mine", {"opponent": "gtp:touch marker"}),
    ]:
        with pytest.raises(UsageError, match="--trust"):
            check_stored_game(name, settings, "the file", False)
    check_stored_game("gym:FrozenLake-v1", {"map_name": "4x4"}, "the file", False)
    check_stored_game("platformer", {"level": r"C:\levels\one.txt"}, "the file", False)
    check_stored_settings({"opponent": "uct:simulations=100"}, "the file", False)
