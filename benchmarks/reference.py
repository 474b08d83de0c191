"""Measure every figure of docs/benchmarks.md, and print its tables.

python benchmarks/reference.py REFERENCE.yaml --ridepy PYTHON [--only SECTION ...]
"""

import argparse
from functools import partial
from pathlib import Path

import quality
import speed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario", type=Path, help="the reference scenario")
    parser.add_argument("--ridepy", type=Path, help="a Python interpreter that has RidePy")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", nargs="+", metavar="SECTION")
    given = parser.parse_args()
    scenario, seeds = given.scenario.resolve(), range(101, 101 + given.seeds)
    sections = {
        "policies": partial(quality.policies, scenario, seeds),
        "sizes": partial(quality.fleet_sizes, scenario, seeds[:2]),
        "training": partial(quality.training, scenario, seeds),
        "grid": partial(quality.grid_against_streets, scenario, seeds[:3]),
        "peers": partial(quality.shares_served, scenario, seeds[0]),
        "ridepy": partial(speed.against_ridepy, scenario, given.ridepy),
    }
    if unknown := set(given.only or ()) - set(sections):
        parser.error(f"no section {min(unknown)}; choose from {', '.join(sections)}")
    for name in given.only or sections:
        print(f"\n## {name}\n", flush=True)
        sections[name]()


if __name__ == "__main__":
    main()
