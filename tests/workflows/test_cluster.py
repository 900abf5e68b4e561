"""A real Dask scheduler, and two worker processes, on loopback."""

import os
import signal
import socket
from contextlib import ExitStack

import pytest
from cohorts import assert_same_run

import lowtone
from lowtone import LowtoneError, jobs
from lowtone.config import ComputeSettings

distributed = pytest.importorskip("distributed")


def on_loopback(**sizes):
    # Without a dashboard the scheduler still serves health checks, so give those a free port.
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return distributed.LocalCluster(
        host="127.0.0.1", dashboard_address=None, scheduler_kwargs=scheduler, **sizes
    )


@pytest.fixture(scope="module")
def cluster():
    # Two threads a worker, since members must not disturb each other within a process.
    with on_loopback(n_workers=2, threads_per_worker=2) as started:
        yield started


def test_results_equal_the_local_runs_though_a_worker_is_killed(
    cluster, run, cohort, quick, tmp_path, monkeypatch
):
    monkeypatch.setenv("LOWTONE_CACHE", str(tmp_path / "cache"))
    options = quick | {"cluster": cluster.scheduler_address}
    assert_same_run(run, lowtone.train(cohort, tmp_path / "calm", **options).folder)

    killed = []

    def kill_a_busy_worker(task, done, total):
        busy = [each.name for each in cluster.scheduler.workers.values() if each.processing]
        if task == "Training" and busy and not killed:
            killed.append(cluster.workers[busy[0]].pid)
            os.kill(killed[0], signal.SIGKILL)

    result = lowtone.train(cohort, tmp_path / "rough", progress=kill_a_busy_worker, **options)
    assert killed
    assert_same_run(run, result.folder)


def test_workers_with_another_version_are_refused(cluster, cohort, monkeypatch):
    monkeypatch.setattr(jobs, "__version__", "99")
    with pytest.raises(LowtoneError, match="same version"):
        lowtone.check(cohort, cluster=cluster.scheduler_address)


def test_a_scheduler_that_goes_away_gives_a_message():
    with ExitStack() as stack:
        empty = stack.enter_context(on_loopback(n_workers=0))
        workers = stack.enter_context(
            jobs.Workers(ComputeSettings(cluster=empty.scheduler_address))
        )
        with pytest.raises(LowtoneError, match="scheduler went away"):
            list(workers.map(abs, [1], while_waiting=empty.close))


def test_no_scheduler_gives_a_message(cohort, monkeypatch):
    monkeypatch.setattr(jobs, "CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(LowtoneError, match="No Dask scheduler answers"):
            lowtone.check(cohort, cluster=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
