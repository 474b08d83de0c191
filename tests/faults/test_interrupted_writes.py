"""Kill, interrupt or starve each command at each thing that it does to the disk."""

import builtins
import errno
import io
import itertools
import os
import shutil
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from unittest import mock

import networkx as nx
import numpy as np
import pytest
from towns import line_graph

import mobisim
from mobisim import storage
from mobisim.errors import WriteError
from mobisim.learning.routing.trained import TrainedConstructor
from mobisim.studies.reporting import parts, report

TRIPS = [(0, 1, 2, 10.0), (400, 3, 4, 20.0)]
FULL = partial(OSError, errno.ENOSPC, "No space left on device")


@contextmanager
def before_each_change(home, action):
    """Call `action` before each file is written, moved or removed in `home`."""
    busy = []

    def watched(function):
        def call(path, *arguments, **options):
            reads = function.__name__ == "open" and "w" not in (arguments or "r")[0]
            if str(path).startswith(str(home)) and not reads and not busy:
                busy.append(True)
                try:
                    action()
                finally:
                    busy.clear()
            return function(path, *arguments, **options)

        return call

    functions = [(os, name) for name in ("mkdir", "rmdir", "rename", "replace", "unlink")]
    with ExitStack() as stack:
        for module, name in [*functions, (io, "open"), (builtins, "open")]:
            stack.enter_context(mock.patch.object(module, name, watched(getattr(module, name))))
        yield


def debris(home):
    return [path for path in home.rglob("*mobisim-*") if path.name != ".mobisim-lock"]


@pytest.fixture
def home(tmp_path):
    (folder := tmp_path / "home").mkdir()
    return folder


@pytest.fixture
def survives(home, tmp_path):
    """Check that `saved()` is only ever as it was or as `command()` leaves it, which then works."""

    def restore(copy):
        shutil.rmtree(home)
        shutil.copytree(copy, home)

    def check(command, saved, *, every=1):
        killed = []  # what a kill at each moment would leave

        def copy():
            killed.append(shutil.copytree(home, tmp_path / f"killed-{len(killed)}"))

        before = saved()
        with before_each_change(home, copy):
            command()
        after = saved()
        assert before != after and len(killed) > 3 and not debris(home)
        for moment, left in enumerate(killed):
            restore(left)
            assert saved() in (before, after), moment
            if moment % every == 0:
                restore(left)
                command()
                assert saved() == after and not [p for p in debris(home) if p.is_file()], moment

        for offset, fault in enumerate((KeyboardInterrupt, FULL), 1):
            for moment in range(offset % every, len(killed), every):
                restore(killed[0])
                error = stopped_at(moment, fault, command)
                assert saved() in ((before, after) if error else (after,)), moment
                if isinstance(error, WriteError):
                    assert str(home) in str(error) and "No space left" in str(error)
                    assert ".mobisim" not in str(error) and not debris(home), moment

    def stopped_at(moment, fault, command):
        count = itertools.count()

        def trip():
            if next(count) == moment:
                raise fault()

        try:
            with before_each_change(home, trip):
                command()
        except (KeyboardInterrupt, WriteError) as error:
            return error

    return check


def test_a_run_that_replaces_another(town, home, survives):
    scenario = town.scenario(TRIPS, demand={"end": "0:10"})
    mobisim.run(scenario, out=home / "day")
    later = mobisim.run(scenario, "nearest", overrides={"fleet.start_nodes": [9]})

    def saved():
        result = mobisim.load(home / "day")
        return result.kpis["policy"], result.manifest, result.legs.to_json()

    survives(lambda: later.save(home / "day", overwrite=True), saved)


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_study_that_follows_another(town, home, survives, overwrite):
    scenario = town.scenario(TRIPS, demand={"end": "0:10"})
    compare = partial(mobisim.compare, scenario, seeds=1, workers=1, out=home / "study")
    compare("km")

    def saved():
        study = mobisim.load(home / "study")
        return study.summary, study.runs.to_json(), study.example().legs.to_json()

    survives(lambda: compare("nearest", overwrite=overwrite), saved, every=9)


def test_an_earlier_study_does_not_pass_for_one_that_was_stopped(town, home, caplog):
    class Stopped:
        def dispatch(self, view):
            raise KeyboardInterrupt

    compare = partial(mobisim.compare, town.scenario(TRIPS), seeds=1, workers=1, out=home)
    compare("km")
    with pytest.raises(KeyboardInterrupt):
        compare(["nearest", Stopped])
    assert mobisim.load(home).policies == ["km"] and "the latest is unfinished" in caplog.text
    caplog.clear()
    compare("nearest", overwrite=True)
    assert mobisim.load(home).policies == ["nearest"] and "unfinished" not in caplog.text
    assert len([*(home / "examples").iterdir()]) == len([*(home / "finished").iterdir()]) == 1


def test_training_resumes_to_the_same_weights(home, survives, monkeypatch):
    monkeypatch.setattr("mobisim.studies.training.order.learning_curve", mock.Mock())
    tiny = {"rounds": 2, "updates_per_round": 1, "problems": 2, "validation_problems": 2}

    def train(seed):
        options = {f"policy.{key}": n for key, n in (tiny | {"width": 16, "seed": seed}).items()}
        mobisim.train("cvrp3", "nazari", out=home / "w", overrides=options, overwrite=True)

    def saved():
        storage.recover(home / "w")  # as the next `train` does
        return TrainedConstructor.load(home / "w").record.weights_sha256

    train(0)
    survives(lambda: train(1), saved, every=4)


def test_a_report(town, home, survives, monkeypatch):
    mobisim.run(town.scenario(TRIPS), out=home / "day")
    page = parts.Page("", "A title", "", [], [], [], from_osm=False)
    monkeypatch.setattr(report, "run_page", lambda *_: mock.Mock(html=cache(page.html)))

    def saved():
        with suppress(FileNotFoundError):
            return (home / "day" / "report.html").read_bytes()

    survives(lambda: mobisim.report(home / "day"), saved)


def test_what_a_killed_report_left_does_not_block_the_next_run(town, home):
    mobisim.run(scenario := town.scenario(TRIPS), out=home)
    (home / ".mobisim-0123" / "4567").mkdir(parents=True)
    mobisim.run(scenario, out=home, overwrite=True)
    assert not debris(home)


def test_solutions(home, survives):
    solve = partial(mobisim.solve, policy="sweep", random=6, out=home / "routes", overwrite=True)
    solve(seed=1)
    survives(solve, lambda: [path.read_text() for path in (home / "routes").glob("*.sol")])


def test_a_first_scenario(town, home, survives):
    nx.write_graphml(line_graph(), roads := town.folder / "roads.graphml")
    (file := home / "city.yaml").write_text("mine")
    survives(lambda: mobisim.init(file, map=roads, overwrite=True), file.read_text, every=2)


def test_a_cache_entry(home, survives, monkeypatch):
    monkeypatch.setenv("MOBISIM_CACHE", str(home))
    arrays = {"a": np.arange(9), "b": np.ones(9)}

    def saved():
        if (entry := home / "test-1" / "key").exists():
            return [array.tolist() for array in storage.read_arrays(entry, ("a", "b"))]

    survives(lambda: storage.cached_arrays("test", "key", ("a", "b"), lambda: arrays), saved)


def test_of_two_writers_at_once_the_later_wins_whole(home):
    with pytest.raises(WriteError), storage.atomic_folder(home / "out", replace=True) as first:
        (first / "first").touch()
        with storage.atomic_folder(home / "out", replace=True) as second:
            (second / "second").touch()
    assert [path.relative_to(home) for path in home.rglob("*")] == [Path("out"), Path("out/second")]
