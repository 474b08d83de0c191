"""What a study finds, on towns that can be solved by hand."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from towns import line_graph, order, random_trips

import mobisim
from mobisim import InputError
from mobisim.studies.comparison.design import Design

FARES = [(0, 0, 1, 10.0), (1000, 1, 2, 20.0), (2000, 2, 3, 40.0)]
BUSY = random_trips(np.random.default_rng(0), line_graph(), 60, 3000)
HOUR = {"end": "1:00"}


class Picky:
    def __init__(self, least: float = 15.0):
        self.least = least

    def dispatch(self, view):
        return mobisim.Weights(view.requests.fare[view.pairs.request] - self.least)


def compare(*arguments, **options):
    return mobisim.compare(*arguments, **{"workers": 1, "seeds": 2} | options)


def row(study, policy, kpi):
    return study.comparison.set_index(["policy", "kpi"]).loc[policy, kpi]


def test_a_worse_policy_is_called_worse_and_a_replayed_day_is_owned_up_to(town):
    study = compare(town.scenario(FARES, demand=HOUR), ["km", Picky])
    found = row(study, "Picky", "adi")
    assert (found["mean"], found["diff"], found.verdict) == (60, -10, "worse")
    assert study.summary[0].startswith("Picky is worse than km: driver income (ADI) is lower by 10")
    notes = " ".join(study.notes)
    assert "only what the seeds vary" in notes and "No seed changed adi" in notes
    assert study.best == "km" and study.example().kpis["adi"] == 70
    assert study.example("Picky").requests.status.tolist() == ["not_matched", "served", "served"]


def test_one_seed_or_equal_policies_cannot_be_told_apart(town):
    scenario = town.scenario(FARES, demand=HOUR)
    once, twins = compare(scenario, ["km", Picky], seeds=1), compare(scenario, "km,km")
    assert row(once, "Picky", "adi").verdict == "cannot tell" and "too few" in once.summary[0]
    assert twins.policies == ["km", "km#2"] and "cannot tell" in twins.summary[0]


def test_a_twin_meets_the_same_day_and_can_be_run_again(town):
    class Lottery:
        def dispatch(self, view):
            return mobisim.Weights(view.rng.random(len(view.pairs.request)))

    scenario = town.scenario(BUSY, 4, demand=HOUR | {"sample": 0.8, "patience_s": 500})
    study = compare(scenario, [Lottery(), Lottery()], seed=5)
    first, second = study.example("Lottery"), study.example("Lottery#2")
    shared = ["request_id", "request_s", "patience_s"]
    assert first.requests[shared].equals(second.requests[shared])
    assert first.vehicles.equals(second.vehicles) and not first.legs.equals(second.legs)
    again = mobisim.run(scenario, Lottery, seed=5, policy_stream=second.manifest["policy_stream"])
    assert again.legs.equals(second.legs)


def test_each_run_gets_a_fresh_copy_of_an_instance(town):
    class Once:
        used = False

        def dispatch(self, view):
            rows, self.used = [] if self.used else [0], True
            return mobisim.Chosen(rows)

    study = compare(town.scenario(FARES, demand=HOUR), [policy := Once()], seeds=3)
    assert study.runs.adi.tolist() == [10, 10, 10] and not policy.used


def test_an_option_goes_to_the_policies_that_have_it(town):
    scenario = town.scenario(FARES, demand=HOUR)
    study = compare(scenario, ["km", Picky], sweep={"policy.least": ["5", "25"]})
    adi = study.comparison[study.comparison.kpi == "adi"]
    assert adi["mean"].tolist() == [70, 70, 70, 40] and adi["policy.least"].tolist() == [
        5,
        5,
        25,
        25,
    ]
    assert any("not an option of km" in note for note in study.notes)
    with pytest.raises(InputError, match=r"policy\.lest"):
        compare(scenario, ["km", Picky], overrides={"policy.lest": 5})


def test_a_warm_up_is_left_out(town):
    # The second ride runs from 1,020 to 1,120 s, and the third from 2,010 to 2,110 s.
    study = compare(town.scenario(FARES, demand=HOUR), ["km"], warmup_s=1100)
    run = study.runs.iloc[0]
    assert (run.requests, run.adi, run.distance_km, run.wait_mean_s) == (1, 40, 1, 10)
    assert run.utilisation == pytest.approx((20 + 100) / (3600 - 1100))
    assert study.example().kpis["adi"] == 70


def test_delivery_is_judged_by_cost_and_has_a_warm_up_too(town):
    class Refuse:
        def deliver(self, view):
            return mobisim.Chosen([])

    scenario = town.deliveries([order(2, 10), order(3, 2000)], demand=HOUR)
    whole, later = (compare(scenario, [Refuse, "myopic"], warmup_s=s) for s in (0, 1000))
    assert whole.runs.cost.tolist() == [200_000, 1000] * 2
    assert later.runs.cost.tolist() == [100_000, 600] * 2
    assert whole.summary[0].startswith("myopic is better than Refuse: cost is lower by 199,000")


def test_days_are_the_replications_however_many_seeds_each_has(town):
    scenario, lost = town.scenario(FARES, demand=HOUR), [3.0, 7.0, 14.0]
    days = [town.table([(0, 0, 1, fare), FARES[1]], f"day{fare}.csv") for fare in lost]
    study = compare(scenario, ["km", Picky], days=days, seeds=4)
    found, expected = row(study, "Picky", "adi"), stats.ttest_1samp(-np.array(lost), 0)
    assert (found.ci_low, found.ci_high) == pytest.approx(expected.confidence_interval())
    assert (found.pairs, found.verdict, study.runs.seed.nunique()) == (3, "cannot tell", 12)
    assert "only what the seeds vary" not in " ".join(study.notes)


def test_days_may_be_dates_in_one_file(town):
    rows = "".join(f"2024-03-0{day} 00:10:00,0,1,{day}\n" for day in (1, 2, 4))
    scenario = town.scenario("request_time,origin_node,destination_node,fare\n" + rows, demand=HOUR)
    study = compare(scenario, ["km"], days="2024-03-01,2024-03-04", seeds=None)
    assert study.runs.adi.tolist() == [1, 4] and study.runs.day[1] == "2024-03-04"


def test_days_in_files_are_not_held_to_the_date_of_the_scenarios_own(town):
    head = "request_time,origin_node,destination_node,fare\n"
    scenario = town.scenario(
        head + "2024-03-01 00:10:00,0,1,9\n", demand=HOUR | {"date": "2024-03-01"}
    )
    for day in (2, 4):
        (town.folder / f"{day}.csv").write_text(head + f"2024-03-0{day} 00:10:00,0,1,{day}\n")
    study = compare(
        scenario, ["km"], days=[town.folder / "2.csv", town.folder / "4.csv"], seeds=None
    )
    assert study.runs.adi.tolist() == [2, 4]


def test_seeds_are_added_until_the_interval_is_narrow_enough(town):
    scenario, policies = town.scenario(BUSY, 3, demand=HOUR | {"sample": 0.7}), ["km", Picky(9)]
    study = compare(scenario, policies, seeds=5, precision="8%")
    found = row(study, "Picky", "adi")
    assert (
        found.pairs > 5 and found.ci_high - found["diff"] <= 0.08 * row(study, "km", "adi")["mean"]
    )
    assert any("reached the wanted" in note for note in study.notes)
    capped = compare(scenario, policies, seeds=5, precision=0.001, max_seeds=7)
    assert len(capped.runs) == 14 and any("not reached" in note for note in capped.notes)


def test_the_smallest_fleet_for_a_target(town):
    # Ten riders at once, and no vehicle is back in time for a second. Picky takes only six.
    trips = [(0, 0, 10, 20.0 if rider < 6 else 10.0) for rider in range(10)]
    scenario = town.scenario(trips, (0, 0), demand=HOUR)
    study = compare(scenario, ["km", Picky], target="orr>=70%", max_fleet=12)
    assert study.sizing[study.sizing.smallest][["policy", "fleet.size"]].values.tolist() == [
        ["km", 7]
    ]
    assert "is 7" in study.summary[0] and "no fleet of up to 12" in study.summary[1]
    assert study.swept == ["fleet.size"] and set(study.runs["fleet.size"]) == {7, 12}
    targets = ["orr>=0.5", "wait_mean_s<=1"]
    swept = compare(scenario, ["km"], target=targets, sweep={"fleet.size": [9, 4, 6]})
    assert set(swept.sizing[swept.sizing.smallest]["fleet.size"]) == {6}


def test_a_target_must_hold_beyond_chance(town):
    scenario, sweep = town.scenario(BUSY, 3, demand=HOUR | {"sample": 0.5}), {"fleet.size": [3]}
    mean = compare(scenario, ["km"], seeds=4).runs.orr.mean()
    study = compare(scenario, ["km"], seeds=4, sweep=sweep, target=f"orr>={mean - 0.001}")
    assert not study.sizing.meets.any()


def test_a_saved_study_reads_back_the_same_and_keeps_names_as_text(town):
    scenario, out = town.scenario(FARES, demand=HOUR), town.folder / "study"
    policies = {"=1+1": "km", "<b>never</b>": Picky(100)}
    study = compare(scenario, policies, sweep={"demand.patience_s": [None, 1e6]}, out=out)
    saved = mobisim.load(out)
    for name in ("runs", "comparison", "timings"):
        pd.testing.assert_frame_equal(getattr(saved, name), getattr(study, name), check_exact=True)
    assert (saved.summary, saved.notes, saved.swept) == (study.summary, study.notes, study.swept)
    assert saved.example().legs.equals(mobisim.run(scenario, "km").legs)
    with (out / "comparison.csv").open() as file:
        rows = [line for line in csv.DictReader(file) if line["kpi"] == "adi"]
    assert (rows[0]["policy"], rows[1]["diff"]) == ("'=1+1", "-70.0")
    for page in (saved._repr_html_(), saved.example("<b>never</b>")._repr_html_()):
        assert "&lt;b&gt;never" in page and "<b>" not in page


def test_a_study_file_finds_its_paths_beside_itself_and_yields_to_arguments(town):
    town.scenario(BUSY, demand=HOUR)
    town.table(FARES, "fares.csv")
    (town.folder / "mine.py").write_text(
        "import mobisim\nclass Mine:\n    def __init__(self, least=0.0): self.least = least\n"
        "    def dispatch(self, view):\n"
        "        return mobisim.Weights(view.requests.fare[view.pairs.request] - self.least)\n"
    )
    (file := town.folder / "study.yaml").write_text(
        "scenario: town.yaml\nseeds: 9\nset: {demand: {trips: fares.csv}}\n"
        "sweep: {fleet.size: [1, 2]}\npolicies:\n- mine.py:Mine\n"
        "- {policy: 'mine.py:Mine', name: choosy, options: {least: 30}}\n"
    )
    study = compare(file, overrides={"fleet.size": 1})
    assert study.policies == ["mine.py:Mine", "choosy"] and study.swept == []
    assert study.runs.adi.tolist() == [70, 40] * 2


def test_every_key_of_a_study_is_documented():
    text = (Path(__file__).parents[2] / "docs" / "studies.md").read_text("utf-8")
    assert [key for key in Design.model_fields if f"`{key}`" not in text] == []


def test_the_example_study_runs():
    small = {"demand.scale": 0.002, "demand.end": "8:00"}
    study = compare("scenarios/studies/dispatch.yaml", sweep={"fleet.size": [9]}, overrides=small)
    assert len(study.runs) == 2 * len(study.policies) > 2


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"policies": None}, "--policies"),
        ({"policies": "km,"}, "empty"),
        ({"policies": "km,kmm"}, "Did you mean"),
        ({"policies": "km,msa"}, "does not fit"),
        ({"seeds": 0}, "seeds"),
        ({"seed": -1}, "seed"),
        ({"sweep": {"fleet.size": [1, 0]}}, "fleet.size"),
        ({"sweep": {"fleet.size": [1, "1"]}}, "twice"),
        ({"sweep": {"fleet.size": []}}, "lacks"),
        ({"sweep": {"fleet.start_nodes": [0, 99]}}, "node 99"),
        ({"sweep": {"fleet.size": [1]}, "overrides": {"fleet.size": 2}}, "both set and swept"),
        ({"kpi": "cost"}, "no KPI"),
        ({"warmup_s": 3600}, "leaves nothing"),
        ({"precision": "soon"}, "write a number"),
        ({"precision": "1%"}, "seeds is from 5"),
        ({"target": "orr"}, "orr>=0.9"),
        ({"target": "orr>=90"}, "90%"),
        ({"days": ["trips.csv", "missing.csv"]}, "no such file"),
        ({"days": ["trips.csv", "./trips.csv"]}, "same day"),
        ({"workers": 0}, "workers"),
        ({"cluster": "tcp://127.0.0.1:1"}, "not both"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(town, monkeypatch, options, words):
    monkeypatch.chdir(town.folder)
    scenario = town.scenario(FARES, demand=HOUR)
    with pytest.raises(InputError, match=words):
        compare(scenario, **{"policies": "km,nearest", "out": "study"} | options)
    assert not (town.folder / "study").exists()
