"""Measure every figure of docs/delivery-benchmarks.md, and print its tables.

python benchmarks/delivery.py DATA [--only SECTION ...] [--keep DIR]
"""

import argparse
import json
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import joblib
import pandas as pd
from markdown_rows import header, row
from scipy import stats

import mobisim

SEEDS = range(1001, 1101)
TUNING_SEEDS = range(30)


@dataclass(frozen=True)
class Balanced:
    """Cheapest insertion that also shuns busy vehicles: what one hand-made term achieves."""

    weight: float

    def deliver(self, view):
        insertions = view.insertions
        busy_min = (view.busy_s + view.vehicles.ready_s - view.now_s)[insertions.vehicle] / 60
        return mobisim.Chosen([(insertions.cost + self.weight * busy_min).argmin()])


def one_run(scenario, policy, seed, overrides):
    return mobisim.run(scenario, policy, seed=seed, overrides=overrides).kpis


def runs(scenario, policy, seeds=SEEDS, **overrides):
    return pd.DataFrame(one_run(scenario, policy, seed, overrides) for seed in seeds)


def change(ours, theirs):
    """The paired difference as a share of the baseline's mean, with its 95% interval."""
    percent = 100 * (ours - theirs) / theirs.mean()
    half_width = stats.t.ppf(0.975, len(percent) - 1) * percent.sem()
    return f"{percent.mean():+.1f}% ± {half_width:.1f}"


def compared(scenario, policies, **overrides):
    found = {f"`{policy}`": runs(scenario, policy, **overrides) for policy in policies}
    rules = [Balanced(weight) for weight in (0.03, 0.1, 0.2, 0.4, 0.8, 1.6)]
    best = min(rules, key=lambda rule: runs(scenario, rule, TUNING_SEEDS, **overrides).cost.mean())
    return found | {"Balanced insertion": runs(scenario, best, **overrides)}


def decision(name, kpis):
    return "" if "hindsight" in name else f"{1000 * kpis.decision_mean_s.mean():.3g} ms"


def served_table(found, bases):
    header("Policy", "Served", *(f"Over {base}" for base in bases), "Driving, h", "A decision")
    for name, kpis in found.items():
        gains = ["" if base == name else change(kpis.served, found[base].served) for base in bases]
        served = f"{kpis.served.mean():.1f} ({kpis.served.sum() / kpis.requests.sum():.1%})"
        row(name, served, *gains, f"{kpis.driving_s.mean() / 3600:.1f}", decision(name, kpis))


def same_day(_):
    policies = ("myopic", "avi", "myopic-sa", "drlsa", "msa", "hindsight")
    served_table(compared("same_day", policies), ("`myopic`", "`myopic-sa`"))


def drones(_):
    policies = ("myopic", "drone-threshold", "same-day-dqn", "hindsight")
    found = {f"`{policy}`": runs("vans_and_drones", policy) for policy in policies}
    served_table(found, ("`myopic`", "`drone-threshold`"))


def dynamic_vrp(_):
    policies, dods = ("myopic-sa", "myopic", "avi", "msa", "drlsa", "hindsight"), (0.3, 0.5, 0.7)
    by_dod = [compared("dynamic_vrp", policies, **{"demand.dod": dod}) for dod in dods]
    header("Policy", *(f"DoD {dod}" for dod in dods), "A decision")
    for name, last in by_dod[-1].items():
        cells = [
            f"{found[name].cost.mean():.0f}"
            + ("" if name == "`myopic-sa`" else f" ({change(found[name].cost, base.cost)})")
            for found in by_dod
            for base in [found["`myopic-sa`"]]
        ]
        row(name, *cells, decision(name, last))


def ortec(data):
    folder = data / "delivery" / "ortec"
    finals = pd.read_csv(folder / "final_results.csv").query("variant == 'dynamic'")
    seeds = finals.groupby("instance").seed.first()
    header("Policy", *(name.split("-")[3] for name in seeds.index), "Mean")
    for label, policy, options in (
        ("`myopic`", "myopic", {}),
        ("`myopic-sa`", "myopic-sa", {}),
        ("`icd`, 30 s an epoch", "icd", {"policy.epoch_s": 30}),
        ("`hindsight`, 60 s a day", "hindsight", {"policy.epoch_s": 60}),
    ):
        costs = [
            one_run("same_day", policy, seed, {"demand.instance": folder / f"{name}.txt"} | options)
            for name, seed in seeds.items()
        ]
        costs = pd.DataFrame(costs).cost
        row(label, *(f"{cost:,.0f}" for cost in (*costs, costs.mean())))
    published = finals.pivot(index="team", columns="instance", values="cost")[seeds.index]
    for team in (*published.mean(axis=1).nsmallest(3).index, "baseline_greedy"):
        costs = published.loc[team]
        row(f"Published: {team}", *(f"{cost:,.0f}" for cost in (*costs, costs.mean())))


def grubhub(data):
    policies = ("myopic", "myopic-sa", "msa", "hindsight")
    header("Day", "Orders", *(f"`{policy}`" for policy in policies))
    for folder in sorted((data / "delivery" / "grubhub").glob("*p100")):
        cells, orders = [], 0
        for policy in policies:
            if policy == "msa" and orders > 1000:
                cells.append("not run")
                continue
            kpis = one_run("same_day", policy, 0, {"demand.instance": folder})
            cells.append(f"{kpis['click_to_door_mean_s'] / 60:.2f} min, {kpis['orr']:.1%}")
            orders = kpis["requests"]
        row(folder.name.removesuffix("t100s1p100"), f"{orders:,}", *cells)


def speed(data):
    header("Command", "Orders", "Simulation CPU", "Wall time", "Peak memory")
    meals = f"demand.instance={data}/delivery/grubhub/7o100t100s1p100"
    for label, policy, *settings in (
        ("`same_day.yaml`, `myopic`", "myopic"),
        ("`same_day.yaml`, `drlsa`", "drlsa"),
        ("`same_day.yaml`, `msa`", "msa"),
        ("Ten times its orders and vans, `drlsa`", "drlsa", "demand.per_day=4e3", "fleet.size=80"),
        ("The largest Grubhub day, `myopic`", "myopic", meals),
        ("1,000 orders, 30 vans, `myopic`", "myopic", "demand.per_day=1e3", "fleet.size=30"),
        ("10,000 orders, 300 vans, `myopic`", "myopic", "demand.per_day=1e4", "fleet.size=300"),
    ):
        command = ["mobisim", "run", "same_day", "--json", "--policy", policy]
        command += [f"--set={setting}" for setting in settings]
        started_s = time.perf_counter()
        done = subprocess.run(
            ["/usr/bin/time", "-f", "%M", sys.executable, "-m", *command],
            capture_output=True,
            check=True,
        )
        wall_s, kpis = time.perf_counter() - started_s, json.loads(done.stdout)
        memory = f"{int(done.stderr.split()[-1]) / 1000:.0f} MB"
        row(label, f"{kpis['requests']:,}", f"{kpis['sim_cpu_s']:.2f} s", f"{wall_s:.1f} s", memory)


def main():
    global one_run
    sections = (same_day, dynamic_vrp, drones, ortec, grubhub, speed)
    sections = {section.__name__: section for section in sections}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with delivery/ortec and delivery/grubhub")
    parser.add_argument("--only", nargs="+", choices=sections)
    parser.add_argument("--keep", help="a folder of finished runs, to go on from an interruption")
    given = parser.parse_args()
    one_run = joblib.Memory(given.keep, verbose=0).cache(one_run)
    for name in given.only or sections:
        print(f"\n## {name}\n", flush=True)
        sections[name](given.data.resolve())


if __name__ == "__main__":
    main()
