import multiprocessing
import os
import signal
import subprocess
import sys
import threading

import cloudpickle
import pytest
from pool_jobs import QUICK_START, Diary

from planzoo.arena import LocalPool, WorkerLostError
from planzoo.arena.workers import processes
from planzoo.envs import UsageError, make_game, register_game
from planzoo.planners import make_agent, register_agent


@pytest.fixture
def pool():
    yield LocalPool(2, QUICK_START)
    assert not multiprocessing.active_children()


def test_one_worker_is_this_process(tmp_path):
    job = Diary(tmp_path)
    with LocalPool(1).open(job) as workers:
        assert [*workers.run("a"), *workers.run("b")] == [
            ("a", os.getpid(), 1),
            ("b", os.getpid(), 2),
        ]
        assert not job.closed()
    assert job.closed() == {os.getpid()}


def test_workers_keep_their_job_from_round_to_round(pool, tmp_path):
    job = Diary(tmp_path)
    with pool.open(job) as workers:
        assert list(workers.run([])) == []
        rounds = [list(workers.run([f"meet{n}a", f"meet{n}b"])) for n in range(3)]
    processes = {process for results in rounds for _, process, _ in results}
    assert len(processes) == pool.workers == 2
    assert [[count for *_, count in results] for results in rounds] == [[1, 1], [2, 2], [3, 3]]
    assert job.closed() == processes


def test_a_lost_worker_costs_only_its_unfinished_task(pool, tmp_path):
    job, tasks = Diary(tmp_path), [0, None, 2, "once fatal", 4, 5]
    done = [task for task, *_ in pool.run(job, tasks)]
    assert sorted(done, key=tasks.index) == tasks
    assert [len(job.begun(task)) for task in tasks] == [1, 1, 1, 2, 1, 1]


def test_workers_lost_between_rounds_are_replaced(pool, tmp_path):
    with pool.open(Diary(tmp_path)) as workers:
        lost = {process for _, process, _ in workers.run(["meet1a", "meet1b"])}
        for process in lost:
            os.kill(process, signal.SIGKILL)
        ((_, process, count),) = workers.run(["alone"], tries=2)
        assert count == 1 and process not in lost
        assert len(list(workers.run(["meet2a", "meet2b"]))) == 2


def test_a_task_that_keeps_ending_its_workers_is_given_up(pool, tmp_path):
    job, given_up = Diary(tmp_path), []
    with pool.open(job) as workers:
        with pytest.raises(WorkerLostError, match=r"'always fatal'.* 3 in all.*status 7$"):
            list(workers.run(["always fatal"]))
        assert len(job.begun("always fatal")) == 3
        assert len(list(workers.run(["always fatal", 1, 2], on_lost=given_up.append))) == 2
    assert given_up == ["always fatal"]


def test_a_round_that_ends_early_leaves_nothing_to_the_next(pool, tmp_path):
    job = Diary(tmp_path)
    with pool.open(job) as workers:
        results = workers.run(["endless", "after endless"])
        assert next(results)[0] == "after endless"
        with pytest.raises(UsageError, match="still in a round"):
            next(workers.run([1]))
        results.close()
        assert job.closed() == set(job.begun("endless"))
        with pytest.raises(KeyError, match="In the worker process"):
            list(workers.run(["wrong", 1, 2]))
        assert sorted(task for task, *_ in workers.run([3, 4, 5])) == [3, 4, 5]


@pytest.mark.parametrize("size", [1, 2])
def test_closed_workers_refuse_work(size, tmp_path):
    with LocalPool(size).open(Diary(tmp_path)) as workers:
        pass
    with pytest.raises(UsageError, match="are closed"):
        next(workers.run([1]))


def test_a_job_that_cannot_travel_is_refused(pool, tmp_path):
    job = Diary(tmp_path)
    job.lock = threading.Lock()
    with pytest.raises(UsageError, match="can't be sent"):
        pool.open(job)


def test_a_script_without_the_main_guard_is_told_so(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "if __name__ != '__main__':\n"
        "    raise SystemExit(1)  # as multiprocessing does, but before the slow imports\n"
        "from planzoo.arena import LocalPool\n"
        "list(LocalPool(2).run(abs, [1]))\n"
    )
    run = subprocess.run([sys.executable, script], capture_output=True, text=True, check=False)
    assert "before their first task" in run.stderr and "may lack `if __name__" in run.stderr


class Delegates:
    """Has a process of its own make a registered game's name."""

    def __call__(self, spec):
        with multiprocessing.get_context(QUICK_START).Pool(1) as helpers:
            return helpers.apply(len, [make_game(spec).name]), make_agent("mine").name

    def close(self):
        pass


def test_workers_know_registered_names_and_may_start_processes():
    register_game("crosses", "planzoo.envs.tictactoe:TicTacToe")
    register_agent("mine", "planzoo.planners:RandomAgent")
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    assert list(LocalPool(2).run(Delegates(), ["crosses"])) == [(len("tictactoe"), "random")]


def test_no_more_workers_are_waited_on_at_once_than_windows_allows(tmp_path, monkeypatch):
    def limited(connections, timeout):
        assert len(connections) <= 2
        return wait(connections, timeout)

    wait = processes.wait
    monkeypatch.setattr(processes, "wait", limited)
    monkeypatch.setattr(processes, "_MOST_WAITED", 2)
    tasks = ["meet1a", "meet1b", "meet2a", "meet2b", "once fatal"]
    assert (
        sorted(task for task, *_ in LocalPool(5, QUICK_START).run(Diary(tmp_path), tasks)) == tasks
    )


def test_a_script_that_leaves_its_workers_open_still_ends(tmp_path):
    source = (
        "from planzoo.arena import LocalPool\n"
        f"results = LocalPool(2, {QUICK_START!r}).run(abs, [1, 2, 3])\n"
        "next(results)\n"
    )
    subprocess.run([sys.executable, "-c", source], capture_output=True, check=True, timeout=200)
