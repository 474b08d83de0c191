"""The same study in one process, in several, and on a Dask cluster."""

import logging
import os
import signal
import sys
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from towns import order, random_graph, random_trips

import mobisim
from mobisim import InputError
from mobisim.paths import cache_dir
from mobisim.progress import log
from mobisim.studies.software import software
from mobisim.studies.workers import cluster as cluster_module

POLICY = """
import os
from pathlib import Path
import numpy as np
import mobisim
from tilt import TILT

class Noisy:
    def __init__(self, scale: Path):
        self.scale = np.load(scale) + np.load(Path(__file__).with_name("tilt.npy"))

    def dispatch(self, view):
        print("chatter")
        return mobisim.Weights(TILT + self.scale * view.rng.random(len(view.pairs.request)))

class Crash:
    def dispatch(self, view):
        os._exit(1)
"""
NOISY = {"policy": "mine.py:Noisy", "options": {"scale": "scale.npy"}}
TRAINED = {"policy": "myopic", "options": {"tuning_generations": 1, "workers": 1}}


class Lottery:
    def dispatch(self, view):
        return mobisim.Weights(view.rng.random(len(view.pairs.request)))


@pytest.fixture
def scenario(town, monkeypatch):
    monkeypatch.chdir(town.folder)
    (town.folder / "mine.py").write_text(POLICY)
    (town.folder / "tilt.py").write_text("TILT = -0.2\n")
    for name in ("scale", "tilt"):
        np.save(town.folder / f"{name}.npy", 0.5)
    graph = random_graph(rng := np.random.default_rng(0))
    yield town.scenario(random_trips(rng, graph, 80, 1200), 4, graph, demand={"end": "0:20"})
    sys.modules.pop("tilt", None)


def local_cluster(workers, **options):
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address="127.0.0.1:0",
        silence_logs=logging.CRITICAL,
        **options,
    )


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Two workers with a cache of their own. Only the compiled kernels are lent, to save time."""
    cache = tmp_path_factory.mktemp("cluster-cache")
    (cache_dir() / "kernels").mkdir(parents=True, exist_ok=True)
    (cache / "kernels").symlink_to(cache_dir() / "kernels")
    with local_cluster(2, env={"MOBISIM_CACHE": str(cache)}) as running:
        running.cache = cache
        yield running


@contextmanager
def after_runs(count, action):
    """Call `action` once, when that many runs have finished."""

    def listen(record):
        if getattr(record, "step", ())[:2] == ("Runs", count):
            action()
        return True

    level = log.level
    log.setLevel(logging.INFO)
    log.addFilter(listen)
    try:
        yield
    finally:
        log.removeFilter(listen)
        log.setLevel(level)


def assert_same(first, second):
    pd.testing.assert_frame_equal(first.runs, second.runs, check_exact=True)
    pd.testing.assert_frame_equal(first.comparison, second.comparison, check_exact=True)
    assert (first.summary, first.notes) == (second.summary, second.notes)
    one, other = first.example(), second.example()
    assert one.legs.equals(other.legs) and one.scenario == other.scenario
    assert one.kpis["streets"] == other.kpis["streets"]


def test_workers_agree_with_one_process_and_a_crash_spoils_only_its_own_run(scenario, capfd):
    policies = ["km+reactive", NOISY, Lottery(), TRAINED]
    serial = mobisim.compare(scenario, policies, seeds=1, workers=1)
    capfd.readouterr()
    parallel = mobisim.compare(scenario, [*policies, "mine.py:Crash"], seeds=1, workers=2)
    pd.testing.assert_frame_equal(serial.runs, parallel.runs, check_exact=True)
    assert (
        parallel.failed == 1 and "Crash failed" in parallel.notes[0] and "died" in parallel.notes[0]
    )
    assert serial.example("Lottery").legs.equals(parallel.example("Lottery").legs)
    out, err = capfd.readouterr()
    assert "chatter" in err and "chatter" not in out


def test_a_cluster_agrees_though_a_worker_is_killed_and_the_files_are_gone(scenario, cluster, town):
    policies = ["km+reactive", NOISY, Lottery(), TRAINED]
    serial = mobisim.compare(scenario, policies, seeds=6, workers=1)
    victim = cluster.workers[0].pid

    def sabotage():
        os.kill(victim, signal.SIGKILL)
        for name in ("trips.csv", "roads.graphml", "mine.py", "tilt.py", "tilt.npy"):
            (town.folder / name).unlink()

    with after_runs(6, sabotage):
        remote = mobisim.compare(scenario, policies, seeds=6, cluster=cluster.scheduler_address)
    assert_same(serial, remote)
    assert cluster.workers[0].pid != victim and len(remote.runs) == 24
    assert (cluster.cache / "distances-1").exists() and not (cluster.cache / "policies-1").exists()


def test_a_cluster_runs_delivery(town, cluster):
    orders = [order(node, 100 * node) for node in range(1, 9)]
    scenario = town.deliveries(orders, 2, network={"delay_cv": 0.3})
    options = {"seeds": 2, "sweep": {"fleet.size": [1, 2]}}
    remote = mobisim.compare(scenario, "myopic", cluster=cluster.scheduler_address, **options)
    assert_same(mobisim.compare(scenario, "myopic", workers=1, **options), remote)


def test_a_cluster_with_other_software_is_refused(scenario, cluster, monkeypatch):
    monkeypatch.setitem(software(), "numpy", "1.0")
    with pytest.raises(InputError, match=r"differs in numpy.*this machine 1\.0"):
        mobisim.compare(scenario, "km", cluster=cluster.scheduler_address)


def test_a_scheduler_that_has_gone_is_bad_input(scenario, monkeypatch):
    with local_cluster(0) as gone:
        address = gone.scheduler_address
    monkeypatch.setattr(cluster_module, "CONNECT_S", 0.2)
    with pytest.raises(InputError, match="No Dask scheduler answers"):
        mobisim.compare(scenario, "km", cluster=address)
