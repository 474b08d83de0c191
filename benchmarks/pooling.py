"""Measure the figures of docs/fleet-benchmarks.md, and print their tables.

python benchmarks/pooling.py REFERENCE.yaml [--ridepy PYTHON] [--only SECTION ...]
"""

import argparse
from functools import partial
from pathlib import Path

from markdown_rows import header, row
from matplotlib.figure import Figure
from quality import RUSH_HOUR, SMALL, runs
from speed import ridepy

CURVE = Path(__file__).parent.parent / "docs" / "images" / "fairness.png"
WEIGHTS = (0, 0.1, 0.3, 1, 3, 10)


def insertion(scenario, python):
    header("Case", "ORR", "Requests a CPU second", "RidePy's ORR", "RidePy's speed", "Ratio")
    for name, overrides, seeds in (
        ("100 vehicles, 5% of the day", SMALL, 10),
        ("2,000 vehicles, 18:00 to 19:00", RUSH_HOUR, 5),
        ("2,000 vehicles, all day", {}, 3),
    ):
        kpis, theirs = runs(scenario, "insertion", range(101, 101 + seeds), overrides), [""] * 3
        rate = (kpis.requests / kpis.sim_cpu_s).median()
        if python and overrides:
            peer = ridepy(python, scenario, overrides, "Manhattan2D", seats=4)
            speed = peer["requests"] / peer["cpu_s"]
            theirs = (
                f"{peer['served'] / peer['requests']:.1%}",
                f"{speed:,.0f}",
                f"{rate / speed:.1f}x",
            )
        row(name, f"{kpis.orr.mean():.1%}", f"{rate:,.0f}", *theirs)


def service(scenario, vehicles, policies):
    header("Policy", "ORR", "ADI", "Wait", "Delay", "Shared", "Occupancy", "Saved", "CPU")
    for policy in policies:
        k = runs(scenario, policy, [101], {"fleet.size": vehicles}).iloc[0]
        minutes = (f"{seconds / 60:.1f} min" for seconds in (k.wait_mean_s, k.delay_mean_s))
        sharing = f"{k.pooled_share:.0%}", f"{k.occupancy:.2f}", f"{k.saved_km:,.0f} km"
        row(
            f"`{policy}`",
            f"{k.orr:.1%}",
            f"{k.adi:,.0f}",
            *minutes,
            *sharing,
            f"{k.sim_cpu_s:.0f} s",
        )


def fairness(scenario):
    figure = Figure((6.5, 3.8), layout="constrained")
    axes = figure.subplots()
    header("Policy", *(f"`fairness` {weight:g}" for weight in WEIGHTS))
    for policy in ("km", "myopic", "ddqn-km"):
        options = [{"fleet.size": 3000, "policy.fairness": weight} for weight in WEIGHTS]
        days = [runs(scenario, policy, [101], keys).iloc[0] for keys in options]
        row(f"`{policy}`", *(f"{day.adi / 1e6:.2f}M, {day.income_gini:.3f}" for day in days))
        axes.plot([d.income_gini for d in days], [d.adi / 1e6 for d in days], "o-", label=policy)
        axes.annotate(
            "0", (days[0].income_gini, days[0].adi / 1e6), (4, 4), textcoords="offset points"
        )
    axes.set(xlabel="Gini coefficient of drivers' income", ylabel="ADI, millions")
    axes.set_title("As the fairness weight rises from 0")
    axes.legend()
    figure.savefig(CURVE, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario", type=Path, help="the reference scenario")
    parser.add_argument("--ridepy", type=Path, help="a Python interpreter that has RidePy")
    parser.add_argument("--only", nargs="+", metavar="SECTION")
    given = parser.parse_args()
    sections = {
        "insertion": partial(insertion, python=given.ridepy),
        "3000": partial(service, vehicles=3000, policies=("insertion+reactive", "rtv+reactive")),
        "1000": partial(service, vehicles=1000, policies=("insertion", "rtv", "neuradp")),
        "1000-moving": partial(
            service, vehicles=1000, policies=("rtv+reactive", "neuradp+reactive")
        ),
        "fairness": fairness,
    }
    for name in given.only or sections:
        print(f"\n## {name}\n", flush=True)
        sections[name](given.scenario.resolve())


if __name__ == "__main__":
    main()
