"""Full disks, damaged files, and places that cannot be written."""

import importlib.util
import os
import resource
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from towns import line_graph

import mobisim
from mobisim import InputError, progress
from mobisim.errors import WriteError
from mobisim.network.distances import load_distances
from mobisim.network.download import download_streets
from mobisim.paths import PACKAGE, cache_dir
from mobisim.scenario.loading import load_scenario
from mobisim.scenario.streets import load_roads
from mobisim.storage import cached_arrays

TRIPS = [(0, 1, 2, 10.0), (400, 3, 4, 20.0)]
TINY = {"policy.rounds": 2, "policy.updates_per_round": 1, "policy.validation_problems": 2}
KERNEL = "from mobisim.compiled import kernel\n@kernel\ndef double(x):\n    return 2 * x\n"
DAMAGE = {
    "emptied": lambda data: b"",
    "cut short": lambda data: data[: len(data) // 2],
    "zeroed": lambda data: bytes(len(data)),
}


@contextmanager
def room_for(size):
    """Fail any write that takes a file past `size` bytes, in C and Python alike."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def files_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def damaged(file):
    """Damage a file in each way in turn, and then mend it."""
    whole = file.read_bytes()
    for name, damage in DAMAGE.items():
        file.write_bytes(damage(whole))
        yield f"{file.name} {name}"
    file.write_bytes(whole)


@pytest.fixture
def scenario(town):
    return town.scenario(TRIPS, demand={"end": "0:10"})


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MOBISIM_CACHE", str(tmp_path / "cache"))
    return cache_dir()


@pytest.mark.parametrize(
    "command",
    [
        "run town.yaml",
        "compare town.yaml --policies km --seeds 1 --workers 1",
        "solve --random 50 --policy sweep",
        "train cvrp3 --policy nazari " + " ".join(f"--set {k}={n}" for k, n in TINY.items()),
    ],
    ids=lambda command: command.split()[0],
)
def test_a_full_disk_is_named_and_costs_nothing_saved(cli, town, scenario, command):
    assert cli(*command.split(), "--out", "out/here")[0] == 0
    before = files_in(town.folder / "out")
    with room_for(100):
        code, _, err = cli(*command.split(), "--out", "out/here", "--overwrite")
    assert code == 1 and err.splitlines()[-1].startswith(f"Error: {town.folder}/out/here")
    assert err.endswith(": cannot be written (File too large).\n")
    assert {p: data for p, data in files_in(town.folder / "out").items() if data} == {
        p: data for p, data in before.items() if data
    }


def test_a_full_disk_is_named_in_an_export(town, scenario):
    result, target = mobisim.run(scenario), town.folder / "out" / "day.gpkg"
    export = mobisim.analysis.export_geopackage
    with room_for(20_000), pytest.raises(WriteError, match=r"day\.gpkg: cannot be written"):
        export(result, target)
    assert not files_in(target.parent)


@pytest.mark.parametrize("room", [50, 200, 600])
def test_a_full_cache_is_named_and_not_poisoned(scenario, own_cache, room):
    roads, _ = load_roads(load_scenario(scenario).network)
    for read, expected in [
        (lambda: cached_arrays("test", "key", ("a",), lambda: {"a": np.ones(99)})[0].sum(), 99),
        (lambda: load_distances(roads).between(0, 10), 10_000),
    ]:
        with room_for(room), pytest.raises(WriteError, match=f"{own_cache}.*cannot be written"):
            read()
        assert not [*own_cache.rglob(".mobisim-*")] and read() == expected


def test_a_full_disk_is_not_taken_for_a_bad_connection(tmp_path, monkeypatch):
    answer = mock.MagicMock(status_code=200, **{"raw.length_remaining": 900})
    answer.__enter__.return_value, answer.raw.read1.return_value = answer, bytes(900)
    monkeypatch.setattr("requests.get", lambda *_, **__: answer)
    with room_for(100), pytest.raises(WriteError, match=r"streets\.osm: cannot be written"):
        download_streets((0, 0, 1, 1), tmp_path / "streets.osm", nominatim_url="", overpass_url="")


def test_a_damaged_cache_is_rebuilt(town, own_cache):
    network = load_scenario(town.scenario(TRIPS, graph=line_graph(4))).network

    def distances():
        return [array.tolist() for array in load_distances(load_roads(network)[0])]

    expected = distances()
    for file in [*own_cache.glob("*/*/*")]:
        for case in damaged(file):
            assert distances() == expected, case


@pytest.fixture
def fresh_kernel(tmp_path):
    """Returns a kernel as a new process would import it."""
    (source := tmp_path / "doubling.py").write_text(KERNEL)

    def imported():
        spec = importlib.util.spec_from_file_location("doubling", source)
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        return module.double

    return imported


def test_a_damaged_kernel_is_compiled_again(fresh_kernel):
    double = fresh_kernel()
    assert double(2) == 4
    for file in [*Path(double.stats.cache_path).iterdir()]:
        for case in damaged(file):
            mended, reused = fresh_kernel(), fresh_kernel()
            assert mended(2) == reused(2) == 4 and reused.stats.cache_hits, case


def test_a_full_disk_is_named_in_compiling(fresh_kernel):
    double = fresh_kernel()
    with room_for(100), pytest.raises(WriteError, match=r"kernels.*cannot be written"):
        double(2)
    assert fresh_kernel()(2) == 4


def test_a_damaged_result_is_refused_by_name(scenario, town):
    mobisim.run(scenario, out=(folder := town.folder / "day"))
    for file in [*folder.iterdir()]:
        for case in damaged(file):
            if case != "scenario.yaml cut short":  # which can leave a valid file
                with pytest.raises(InputError, match=f"not a whole results folder: {file.name}"):
                    mobisim.load(folder)


def test_a_changed_byte_in_the_records_is_noticed(town):
    mobisim.run(town.scenario([(0, 1, 2, 1234.5678)]), out=(folder := town.folder / "day"))
    file, fare = folder / "requests.parquet", np.float64(1234.5678).tobytes()
    file.write_bytes(file.read_bytes().replace(fare, bytes(8), 1))
    with pytest.raises(InputError, match="not a whole results folder"):
        mobisim.load(folder)


@pytest.mark.parametrize("name", ["study.json", "runs.csv", "examples/*/legs.parquet"])
def test_a_damaged_study_is_mended_by_its_command(scenario, town, name):
    def compare():
        return mobisim.compare(scenario, "km", seeds=1, workers=1, out=town.folder / "study")

    legs = compare().example().legs
    (file,) = (town.folder / "study").glob(name)
    size = file.stat().st_size
    file.write_bytes(file.read_bytes()[: size // 2])
    if name == "study.json":
        with pytest.raises(InputError, match="Repeat the study's command"):
            mobisim.load(file.parent)
    compare()
    assert file.stat().st_size == size and mobisim.load(
        town.folder / "study"
    ).example().legs.equals(legs)


def test_a_damaged_checkpoint_is_refused_by_name(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(progress, "report", interrupt)
    with pytest.raises(KeyboardInterrupt):
        mobisim.train("cvrp3", "nazari", out=tmp_path / "w", overrides=TINY)
    (file,) = tmp_path.glob("w.checkpoint-*/*")
    monkeypatch.setitem(DAMAGE, "a hole", lambda data: data[:50_000] + bytes(9999) + data[59_999:])
    for _ in damaged(file):
        with pytest.raises(InputError, match=r"rounds\.pt: damaged\. Delete it"):
            mobisim.train("cvrp3", "nazari", out=tmp_path / "w", overrides=TINY)


@pytest.mark.parametrize("reason", ["No space left on device", "Broken pipe"])
def test_output_that_cannot_be_written_is_named_and_the_result_is_saved(
    cli, scenario, monkeypatch, reason
):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as pipe, Path("/dev/full").open("w") as full:
        monkeypatch.setattr(sys, "stdout", pipe if reason == "Broken pipe" else full)
        code, _, err = cli("run", scenario, "--out", "day")
    assert (code, err) == (1, f"Error: Standard output: cannot be written ({reason}).\n")
    assert mobisim.load("day").kpis["served"] == 2


def test_a_study_goes_on_when_nobody_reads_its_progress(cli, scenario, monkeypatch):
    with Path("/dev/full").open("w") as full:
        monkeypatch.setattr(sys, "stderr", full)
        code, out, _ = cli("compare", scenario, "--policies", "km", "--seeds", 2, "--workers", 1)
    assert code == 0 and "Under km" in out


def test_without_a_writable_cache_a_temporary_one_serves_and_is_removed(tmp_path):
    (tmp_path / "doubling.py").write_text(KERNEL)
    (tmp_path / "tmp").mkdir()
    places = {"HOME": "/dev/null/home", "TMPDIR": str(tmp_path / "tmp")}
    others = {k: v for k, v in os.environ.items() if k not in ("MOBISIM_CACHE", "XDG_CACHE_HOME")}
    command = [sys.executable, "-B", "-c", "import doubling; print(doubling.double(21))"]
    done = subprocess.run(
        command, cwd=tmp_path, env=others | places, capture_output=True, text=True
    )
    assert done.stdout == "42\n" and "set MOBISIM_CACHE" in done.stderr
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["doubling.py", "tmp"]


def test_the_main_command_writes_nothing_into_its_install(cli):
    def stamps():
        folders = PACKAGE, *map(mobisim.paths.bundled, ("scenarios", "policies"))
        paths = (path for folder in folders for path in folder.rglob("*") if path.is_file())
        return {path: path.stat().st_mtime_ns for path in paths if ".pyc" not in path.name}

    before, small = stamps(), ["--set", "demand.scale=0.02", "--set", "fleet.size=100"]
    code, _, err = cli("run", "scenarios/nyc_taxi.yaml", "--policy", "ddqn-km", *small)
    assert code == 0 and "Training" not in err and stamps() == before
