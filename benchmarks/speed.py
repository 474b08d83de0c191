"""How long things take."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from markdown_rows import header, row
from quality import DEFAULT, RUSH_HOUR, runs

from mobisim.network.plane import Plane
from mobisim.scenario.draws import Draw
from mobisim.scenario.loading import load_scenario
from mobisim.scenario.world import World

# RidePy's graph space would need minutes for the whole hour.
GRAPH_REQUESTS = 3000
REPEATS = 5


def against_ridepy(scenario, python):
    if python is None:
        print("Skipped: name an interpreter that has RidePy with --ridepy.")
        return
    header("Simulator", "Requests", "Served", "Requests a CPU second", "mobisim is faster by")
    rates = {}
    for name, overrides in (("18:00 to 19:00", RUSH_HOUR), ("whole day", {"fleet.size": 2000})):
        kpis = runs(scenario, "km", [0] * REPEATS, overrides)
        rates[name] = kpis.requests[0] / kpis.sim_cpu_s.median()
        served = f"{kpis.orr[0]:.1%}"
        row(f"mobisim `km`, {name}", f"{kpis.requests[0]:,}", served, f"{rates[name]:,.0f}", "")
    for space, limit in (("Manhattan2D", sys.maxsize), ("Graph", GRAPH_REQUESTS)):
        peer = ridepy(python, scenario, RUSH_HOUR, space, limit)
        rate, served = peer["requests"] / peer["cpu_s"], peer["served"] / peer["requests"]
        name, ratio = f"RidePy {peer['version']} C++ `{space}`", rates["18:00 to 19:00"] / rate
        row(name, f"{peer['requests']:,}", f"{served:.1%}", f"{rate:,.0f}", f"{ratio:,.0f}x")


def ridepy(python, scenario, overrides, space, limit=sys.maxsize, seats=1):
    """Return what RidePy makes of a scenario's first `limit` requests."""
    with tempfile.TemporaryDirectory() as folder:
        _export(World(load_scenario(scenario, overrides)), inputs := Path(folder, "day.npz"))
        script = Path(__file__).with_name("ridepy_side.py")
        return json.loads(
            subprocess.check_output([python, script, inputs, space, str(limit), str(seats)])
        )


def _export(world, path):
    day, city = world.day(Draw(0)), world.city
    roads, requests = city.roads, day.requests
    np.savez(
        path,
        xy_m=Plane.around(roads.lonlat).to_metres(roads.lonlat),
        edges=np.column_stack([roads.tail, roads.head]),
        length_m=roads.length_m,
        request_s=requests.request_s,
        origin=requests.origin,
        destination=requests.destination,
        start_nodes=day.start_nodes,
        speed_ms=city.speeds.hourly_ms[0],
        max_wait_s=city.service.max_wait_s,
        max_delay_s=city.service.max_delay_s,
    )


def _timed(arguments, cache):
    """Run the command line; return wall seconds and peak megabytes."""
    started_s = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "mobisim", *arguments],
        env=os.environ | {"MOBISIM_CACHE": cache},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    with process:
        # A child's own high-water mark: rusage would count the memory of this process too.
        peak_kb = 0
        while process.poll() is None:
            lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            peak_kb = max([peak_kb, *(int(x.split()[1]) for x in lines if x.startswith("VmHWM"))])
            time.sleep(0.02)
    if process.returncode:
        raise RuntimeError(f"mobisim {' '.join(arguments)} failed")
    return time.perf_counter() - started_s, peak_kb / 1024


def main_command():
    header("Command", "Wall time", "Peak memory")
    main = ["run", DEFAULT, "--policy", "ddqn-km"]
    few = ["--set", "fleet.size=100", "--set", "demand.scale=0.02"]
    with tempfile.TemporaryDirectory() as cache:
        for name, arguments, repeats in (
            ("The main command, first run", main, 1),
            ("The main command, caches warm", main, REPEATS),
            ("The same with `km`", ["run", DEFAULT], REPEATS),
            ("100 vehicles and 2% of the demand, `km`", ["run", DEFAULT, *few], REPEATS),
            ("The same with `ddqn-km`", [*main, *few], REPEATS),
            ("`mobisim --help`", ["--help"], REPEATS),
        ):
            seconds, megabytes = zip(
                *(_timed(arguments, cache) for _ in range(repeats)), strict=True
            )
            row(name, f"{statistics.median(seconds):.1f} s", f"{max(megabytes):,.0f} MB")
