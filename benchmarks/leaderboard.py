"""Measure every figure of docs/leaderboard.md, and print its tables.

python benchmarks/leaderboard.py REFERENCE.yaml FOLDER [--only SECTION ...]

FOLDER keeps the policies that are trained for the comparisons, so that a second run is quicker.
"""

import argparse
import time
from functools import cache
from pathlib import Path

import pandas as pd
import yaml
from markdown_rows import header, row
from quality import gain, outcome

import mobisim
from mobisim.engine.taxi.records import records_of
from mobisim.engine.taxi.simulation import TaxiSimulation
from mobisim.policies.choice import choose
from mobisim.scenario.draws import Draw
from mobisim.scenario.loading import load_scenario
from mobisim.scenario.world import World
from mobisim.studies.kinds import figures_of

SEEDS = (101, 102, 103)
MOVERS = ("reactive", "flow", "cdqn", "ca2c", "movi")
LEARNED = ("cvnet", "online-km", "mean-field", "delayed-km", "coride")
ENTRANTS = (
    *("km", "myopic", "myopic+reactive", "ddqn-km", *LEARNED, "delayed-km+reactive"),
    *(f"{dispatcher}+{mover}" for dispatcher in ("km", "ddqn-km") for mover in MOVERS),
)
BROOKLYN = "17 25 33 34 36 37 40 49 52 54 61 62 65 66 80 97 106 112 181 188 189 190 217 225 255 256"


@cache
def world_of(scenario, *keys):
    return World(load_scenario(scenario, dict(keys)))


@cache
def days(scenario, policy, *keys):
    """Like `mobisim.run` for each seed, with the scenario and the policy loaded once."""
    world = world_of(scenario, *(key for key in keys if not key[0].startswith("policy.")))
    choice, city, rows = choose(policy, load_scenario(scenario, dict(keys))), world.city, []
    dispatcher, mover = choice.ready_for(world), choice.mover and choice.mover.ready_for(world)
    for seed in SEEDS:
        simulation = TaxiSimulation(city, world.day(Draw(seed)), dispatcher, repositioner=mover)
        started_s = time.process_time()
        records = records_of(simulation.run())
        cpu_s = time.process_time() - started_s
        rows.append(figures_of(world, simulation, records) | {"cpu_s": cpu_s})
    return pd.DataFrame(rows)


class Bench:
    def __init__(self, scenario, folder):
        self.scenario, self.folder = scenario, folder

    def sized(self, policy, vehicles=3000, *keys):
        return days(self.scenario, str(policy), ("fleet.size", vehicles), *keys)

    def trained(self, name, policy, scenario=None, **options):
        if not (out := self.folder / name).exists():
            keys = {f"policy.{key}": value for key, value in options.items()}
            keys |= {"policy.workers": 1} | ({} if scenario else {"fleet.size": 3000})
            mobisim.train(scenario or self.scenario, policy, out=out, device="cpu", overrides=keys)
        return out

    def leaders(self):
        bases = ("km", "myopic+reactive")
        figures = "ADI, $M", "ORR", "Profit, $M", "Mean wait"
        header(
            "Vehicles", "Policy", *figures, *(f"Over `{base}`" for base in bases), "Time, x `km`"
        )
        for vehicles in (3000, 2000, 5000):
            found = {f"`{policy}`": self.sized(policy, vehicles) for policy in ENTRANTS}
            if vehicles == 3000:
                plan = self.trained("myopic-plan", bases[1], source="myopic", tuning_plan_s=120)
                found["`myopic+reactive`, planning"] = self.sized(f"{plan}+reactive")
            for name, kpis in sorted(found.items(), key=lambda entry: -entry[1].adi.mean()):
                gains = ["" if f"`{b}`" == name else gain(kpis, found[f"`{b}`"]) for b in bases]
                more = f"{kpis.profit.mean() / 1e6:.3f}", f"{kpis.wait_mean_s.mean():.0f} s"
                slower = kpis.cpu_s.median() / found["`km`"].cpu_s.median()
                row(f"{vehicles:,}", name, *outcome(kpis), *more, *gains, f"{slower:.1f}")

    def untrained(self):
        header("Policy", "Untrained ADI, $M", "Untrained ORR", "Trained over untrained")
        for policy in (*(f"km+{mover}" for mover in MOVERS[2:]), *LEARNED, "delayed-km+reactive"):
            name = policy.removeprefix("km+").removesuffix("+reactive")
            blank = self.trained(f"untrained-{name}", name, rounds=0)
            kpis = self.sized(policy.replace(name, str(blank)))
            row(f"`{policy}`", *outcome(kpis), gain(self.sized(policy), kpis))

    def surge(self):
        header("Scenario", "`online-km` ADI, $M", "ORR", "Over frozen values", "Over `value-km`")
        for scenario in ("nyc_surge", "nyc_taxi"):
            online, frozen = (days(scenario, "online-km", *k) for k in ([], [("policy.step", 0)]))
            gains = gain(online, frozen), gain(online, days(scenario, "value-km"))
            row(f"`{scenario}.yaml`", *outcome(online), *gains)

    def windows(self):
        header("Policy", "Window", "ADI, $M", "ORR", "Mean wait", "Of it, pickup", "Over 30 s")
        for mover in ("", "+reactive"):
            for policy, batch_s in (*(("km", s) for s in (10, 30, 60, 90)), ("delayed-km", 30)):
                keys = [("service.batch_s", batch_s)] * (batch_s != 30)
                kpis = self.sized(policy + mover, 3000, *keys)
                times = kpis.wait_mean_s, kpis.wait_mean_s - kpis.response_mean_s
                waits = (f"{column.mean():.0f} s" for column in times)
                change = (
                    "" if (policy, batch_s) == ("km", 30) else gain(kpis, self.sized(f"km{mover}"))
                )
                row(f"`{policy}{mover}`", f"{batch_s} s", *outcome(kpis), *waits, change)

    def ablation(self):
        header("`coride`", "Training seed", "ADI, $M", "ORR", "Over `km`")
        parts = {"Whole": {}, "No attention": {"attention": False}}
        parts["No hierarchy"] = {"hierarchy": False}
        for seed in (0, 1):
            for name, options in parts.items():
                folder = f"coride-{name.lower().replace(' ', '-')}-{seed}"
                kpis = self.sized(self.trained(folder, "coride", seed=seed, rounds=12, **options))
                row(name, seed, *outcome(kpis), gain(kpis, self.sized("km")))

    def transfer(self):
        scenario = self.brooklyn()
        km = days(scenario, "km")
        ways = {"From scratch": {}} | {
            name: {"source": "ddqn-km", "transfer": way}
            for name, way in (("Fine-tuning", "fine-tune"), ("CFPT", "cfpt"))
        }
        header("ADI over `km`", "1 round", "4 rounds", "12 rounds")
        for name, options in ways.items():
            jobs = [options | {"rounds": n, "tuning_generations": 0} for n in (1, 4, 12)]
            folders = [
                self.trained(f"{name}-{j['rounds']}", "ddqn-km", scenario, **j) for j in jobs
            ]
            row(name, *(gain(days(scenario, str(folder)), km) for folder in folders))

    def brooklyn(self):
        """North Brooklyn as a grid. Half of a day's green-cab trips are history, half judged."""
        import geopandas

        tlc = load_scenario(self.scenario).demand.trips.parent.parent
        zones = geopandas.read_file(tlc / "zones" / "taxi_zones.zip")
        zones = zones[zones.LocationID.isin(map(int, BROOKLYN.split()))]
        zones[["LocationID", "geometry"]].to_crs(4326).to_file(self.folder / "brooklyn.geojson")
        trips = pd.read_parquet(tlc / "green_2015-12-01.parquet")
        trips = trips.drop(columns=["Fare_amount", "Passenger_count"])
        for half, name in enumerate(("past", "judged")):
            trips[half::2].to_parquet(self.folder / f"{name}.parquet")
        settings = {
            "network": {"grid": {"polygons": "brooklyn.geojson", "street_gap_m": 120}},
            "demand": {"trips": "judged.parquet", "history": "past.parquet"},
            "fleet": {"size": 80},
        }
        (path := self.folder / "brooklyn.yaml").write_text(yaml.safe_dump(settings))
        return path


def main():
    sections = ("leaders", "untrained", "surge", "windows", "ablation", "transfer")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario", type=Path, help="the reference scenario")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=sections, default=sections)
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    bench = Bench(given.scenario.resolve(), given.folder.resolve())
    for name in given.only:
        print(f"\n## {name}\n", flush=True)
        getattr(bench, name)()


if __name__ == "__main__":
    main()
