"""Time every policy and feature through every interface, and print the tables of docs/speed.md.

python benchmarks/everything.py [--only GROUP ...] [--hours 17:00 19:00] [--keep FOLDER]
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import joblib
from cases import GROUPS, SIZES
from markdown_rows import header, row
from one_timing import INTERFACES
from speed import main_command

WORKER = Path(__file__).with_name("one_timing.py")
SECTIONS = ("commands", *GROUPS)
PARTS = ("setup_s", "simulating_s", "writing_s")


def timing(interface, scenario, policy, keys, limit_s):
    """Return a fresh process's figures; none if the interface has no such use, None if too slow."""
    command = [sys.executable, WORKER, json.dumps([interface, scenario, policy, keys])]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=limit_s)
    except subprocess.TimeoutExpired:
        return None
    if done.returncode:
        raise RuntimeError(f"{policy} on {scenario} with {keys}, by {interface}:\n{done.stderr}")
    return json.loads(done.stdout)


def measure(case, given, timed):
    """Return the timings by size and interface. What one interface could not finish, none tries."""
    first = next(iter(case.keys.values()))
    timing("python", case.scenario, case.policy, first, None)  # fills the caches
    found = {}
    for size in (size for size in given.sizes if size in case.keys):
        for interface in given.interfaces:
            asked = interface, case.scenario, case.policy, case.keys[size], given.limit_s
            found[size, interface] = figures = timed(*asked)
            if figures is None:
                break
    return found


def seconds(value):
    return "" if value is None else f"{value:.2f}" if value < 10 else f"{value:.0f}"


def in_full(case, found):
    for (size, interface), figures in found.items():
        if figures is None:
            row(case.name, size, interface, "", "too slow", "", "")
        elif figures:
            times = (seconds(figures[part]) for part in PARTS)
            row(case.name, size, interface, *times, f"{figures['peak_mb']:,.0f}")


def in_brief(case, found):
    small, usual, large = (found.get((size, "cli"), {}) for size in SIZES)

    def over_usual(figures, part):
        if figures is None:
            return "too slow"
        return f"{figures[part] / usual[part]:.1f}x" if figures and usual else ""

    row(
        case.name,
        seconds(sum(small[part] or 0 for part in PARTS)) if small else "",
        *(seconds(usual[part]) if usual else "too slow" for part in PARTS),
        f"{usual['peak_mb']:,.0f}" if usual else "",
        over_usual(large, "simulating_s"),
        over_usual(large or {}, "peak_mb"),
        *(
            over_usual(found.get(("usual", name), {}), "simulating_s")
            for name in INTERFACES
            if name != "cli"
        ),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--named", default="", help="only the cases with this in their names")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--hours", nargs=2, metavar="TIME", help="of the larger taxi days")
    parser.add_argument("--limit-s", type=float, default=600, help="for each timing")
    parser.add_argument("--brief", action="store_true", help="one row for each case")
    parser.add_argument("--keep", help="a folder of finished timings, to go on from")
    given = parser.parse_args()
    hours = dict(zip(("demand.start", "demand.end"), given.hours or (), strict=False))
    timed = joblib.Memory(given.keep, verbose=0).cache(timing)
    parts = "Set-up, s", "Simulating, s", "Writing, s", "Peak MB"
    with tempfile.TemporaryDirectory() as scratch:
        for group in given.only:
            print(f"\n## {group}\n", flush=True)
            if group == "commands":
                main_command()
                continue
            if given.brief:
                larger = "Large: simulating", "Large: memory"
                header("Case", "Small, in all, s", *parts, *larger, "Python", "Gymnasium")
            else:
                header("Case", "Size", "Interface", *parts)
            for case in GROUPS[group](hours, given.keep or scratch):
                if given.named in case.name:
                    (in_brief if given.brief else in_full)(case, measure(case, given, timed))


if __name__ == "__main__":
    main()
