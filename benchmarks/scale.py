"""Time whole commands on a large city, and print the table of docs/your-city.md."""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import yaml
from large_inputs import SIDE, STEP_DEGREES, write_gpkg
from markdown_rows import header, row

REQUESTS, VEHICLES = 1_000_000, 20_000
TRIP_BLOCKS = 30  # the spread of a trip's ends, each way


def command(name, cache, *arguments):
    """Run `mobisim run`, and print its whole CPU time and peak memory."""
    words = [sys.executable, "-m", "mobisim", "run", *map(str, arguments), "--json"]
    environment = os.environ | {"MOBISIM_CACHE": cache}
    with subprocess.Popen(words, env=environment, stdout=subprocess.PIPE) as process:
        kpis = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    times_s = kpis["sim_cpu_s"], usage.ru_utime + usage.ru_stime
    sizes = f"{kpis['requests']:,}", f"{kpis['orr']:.0%}"
    row(name, *sizes, *(f"{s:.1f} s" for s in times_s), f"{usage.ru_maxrss / 2**20:.1f} GB")


def metropolis(folder):
    """A square grid has the widest cuts that a road network can, so it is the hardest to label."""
    rng = np.random.default_rng(0)
    origin = rng.uniform(0, SIDE - 1, (REQUESTS, 2))
    destination = (origin + rng.normal(0, TRIP_BLOCKS, origin.shape)).clip(0, SIDE - 1)
    places = np.column_stack([origin, destination]) * STEP_DEGREES
    trips = pd.DataFrame(places, columns=["pickup_lon", "pickup_lat", "dropoff_lon", "dropoff_lat"])
    trips.assign(request_s=rng.uniform(0, 86400, REQUESTS)).to_parquet(folder / "trips.parquet")
    write_gpkg(folder / "map.gpkg")
    scenario = {
        "network": {"file": "map.gpkg", "speed_kmh": 25},
        "demand": {"trips": "trips.parquet"},
        "fleet": {"size": VEHICLES},
    }
    (path := folder / "city.yaml").write_text(yaml.safe_dump(scenario))
    for name in ("202,500 nodes and 20,000 vehicles, empty cache", "The same again"):
        command(name, str(folder / "cache"), path, "--policy", "km")


def main():
    header("`km` on", "Requests", "ORR", "Simulating", "Whole command", "Peak memory")
    with TemporaryDirectory() as folder:
        metropolis(Path(folder))


if __name__ == "__main__":
    main()
