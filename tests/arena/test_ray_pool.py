import contextlib
import json
import socket
import sys

import numpy as np
import pytest
from pool_jobs import Diary
from ray_cluster import LOOPBACK, Trap, Trapped, TrappedPool, TwoInOne, add_node, loopback_cluster

from planzoo.arena import RayPool, WorkerLostError, play_match
from planzoo.cli import main
from planzoo.envs import UsageError
from planzoo.planners import RandomAgent
from planzoo.planners.networks.checkpoints import WEIGHTS
from planzoo.training import Run, train


@pytest.fixture(scope="module")
def cluster():
    with loopback_cluster() as cluster:
        yield cluster


@pytest.fixture
def second_node(cluster):
    node = add_node(cluster)
    yield node
    if node in cluster.worker_nodes:
        cluster.remove_node(node)


def test_a_match_survives_a_stopped_node_with_the_same_results(cluster, second_node, tmp_path):
    pool, terms = RayPool(cluster.address), {"games": 12, "seed": 3, "openings": 1}
    assert pool.workers == 2
    trap = Trap(second_node, tmp_path)
    with trap.stopping_the_node(cluster):
        there = play_match(
            "tictactoe", [Trapped(trap), "uct:simulations=30"], workers=pool, **terms
        )
    here = play_match("tictactoe", [RandomAgent(), "uct:simulations=30"], **terms)
    assert there.games == 12
    assert [(each.fingerprint, each.returns) for each in there.results] == [
        (each.fingerprint, each.returns) for each in here.results
    ]


def test_training_survives_a_stopped_node_with_the_same_weights(cluster, second_node, tmp_path):
    terms = ("alphazero:games=8,moves=4,steps=2,trials=0", "tictactoe")
    here = train(*terms, tmp_path / "here", until=3, workers=TwoInOne(), device="cpu")
    trap, armed = Trap(second_node, tmp_path), tmp_path / "armed"
    pool = TrappedPool(RayPool(cluster.address, workers=2), trap, armed)
    with trap.stopping_the_node(cluster):  # in the second iteration
        run = Run(*terms, tmp_path / "there", device="cpu")
        there = run.train(until=3, workers=pool, on_iteration=lambda _: armed.touch())
    assert run.iteration == 3 and second_node not in cluster.worker_nodes
    np.testing.assert_equal(there.tensors(WEIGHTS), here.tensors(WEIGHTS))


def test_workers_keep_their_job_and_a_deadly_task_is_given_up(cluster, tmp_path):
    job = Diary(tmp_path)
    with RayPool(cluster.address, workers=3).open(job) as workers:  # more than there are CPUs
        assert [count for n in range(2) for *_, count in workers.run([n, n])] == [1, 2, 3, 4]
        with pytest.raises(KeyError, match="In the worker process"):
            list(workers.run(["wrong"]))
        with pytest.raises(WorkerLostError, match="'always fatal'"):
            list(workers.run(["always fatal"], tries=1))
        ((_, process, count),) = workers.run(["last"])
    assert count == 1
    assert job.closed() == {process}


def test_the_command_line_plays_on_the_cluster(cluster, capfd):
    def standings(*options):
        assert main(["tournament", "tictactoe", "random", "random", "--json", *options]) == 0
        return json.loads(capfd.readouterr().out)["cross_table"]

    assert standings("--ray", cluster.address) == standings()


def test_the_cluster_listens_on_loopback_only(cluster):
    import psutil  # Ray brings it

    RayPool(cluster.address)
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    hosts = []
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            ends = (end for each in process.net_connections() for end in (each.laddr, each.raddr))
            hosts += [end.ip.removeprefix("::ffff:") for end in ends if end]
    assert len(hosts) > 4 and set(hosts) == {LOOPBACK}


def test_a_wrong_address_is_refused_at_once(cluster):
    RayPool(cluster.address)
    with socket.create_server((LOOPBACK, 0)) as server:
        unused = f"{LOOPBACK}:{server.getsockname()[1]}"
    with pytest.raises(UsageError, match="is connected to the Ray cluster"):
        RayPool(unused)
    RayPool(cluster.address).close()
    with pytest.raises(UsageError, match="no Ray cluster answers"):
        RayPool(unused)
    for address in ("", "local", None, LOOPBACK, f"{LOOPBACK}:99999", f"ray://{unused}"):
        with pytest.raises(UsageError, match="HOST:PORT"):
            RayPool(address)


def test_without_ray_the_install_command_is_given(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ray", None)
    assert main(["match", "tictactoe", "random", "random", "--ray", f"{LOOPBACK}:1"]) == 2
    assert "needs ray; run pip install" in capsys.readouterr().err
