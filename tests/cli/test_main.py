import json
import os
import subprocess
import sys

import pandas as pd
import pytest

import mobisim

FIELDS = "policy seed requests served orr adi wait_mean_s wait_p95_s dod decision_mean_s"


def test_the_main_command_prints_a_table_and_owns_up_to_its_streets(cli):
    code, out, err = cli("run", "scenarios/nyc_taxi.yaml", "--policy", "ddqn-km")
    assert code == 0 and "Training" not in err
    for words in (
        "generated one-way grid",
        "ADI",
        "ORR",
        "p95",
        "Utilisation",
        "Empty",
        "Unserved",
    ):
        assert words in out


def test_json_stands_alone_on_standard_output(cli, town):
    (town.folder / "noisy.py").write_text(
        "from mobisim import Chosen\nprint('hello')\n"
        "class Noisy:\n    def dispatch(self, view):\n        print(1); return Chosen([0])\n"
    )
    scenario = town.scenario([(0, 1, 2)])
    code, out, err = cli("run", scenario, "--policy", "noisy.py:Noisy", "--json", "--out", "day")
    kpis = json.loads(out)
    assert code == 0 and "hello" in err and kpis["served"] == 1
    assert {*FIELDS.split(), "setup_cpu_s", "sim_cpu_s"} <= set(kpis)
    assert kpis == json.loads((town.folder / "day" / "kpis.json").read_text())


def test_what_compiled_code_prints_stays_off_the_json(town):
    (policy := town.folder / "noisy.py").write_text(
        "import ctypes, mobisim\nctypes.CDLL(None).puts(b'chatter')\n"
        "class Noisy:\n    def dispatch(self, view):\n        return mobisim.Chosen([0])\n"
    )
    words = ["run", town.scenario([(0, 1, 2)]), "--policy", f"{policy}:Noisy", "--json"]
    done = subprocess.run([sys.executable, "-m", "mobisim", *words], capture_output=True, text=True)
    assert json.loads(done.stdout)["served"] == 1 and "chatter" in done.stderr


def test_set_takes_numbers_times_and_lists(cli, town):
    settings = ["fleet.size=2", "fleet.start_nodes=[9, 1]", "demand.end=8:30", "fares.base = 1e1"]
    flags = [word for setting in settings for word in ("--set", setting)]
    _, out, _ = cli("run", town.scenario([(0, 1, 2), (31000, 1, 2)]), *flags, "--json")
    kpis = json.loads(out)
    assert (kpis["adi"], kpis["wait_mean_s"]) == (pytest.approx(12.33), 0)
    assert kpis["dropped_rows"] == {"outside_hours": 1}


@pytest.mark.parametrize(
    "arguments",
    [
        ["--set", "fleet.size"],
        ["--set", "fleet.size.x=1"],
        ["--set", "fleet.size=[1"],
        ["--set", "fleet.start_nodes=77"],
        ["--set", "policy=3"],
        ["--policy", "kmm"],
        ["--seed", "-1"],
        ["--out", "trips.csv"],
        ["--out", "."],
    ],
)
def test_bad_input_exits_2_with_one_message(cli, town, arguments):
    code, out, err = cli("run", town.scenario([(0, 1, 2)]), *arguments)
    assert (code, out) == (2, "")
    assert err.splitlines()[-1].startswith("Error: ") and "Traceback" not in err


def test_train_then_run(cli, town):
    scenario = town.scenario([(0, 1, 2)], demand={"end": "0:20"})
    code, out, err = cli("train", scenario, "--policy", "myopic")
    assert code == 0 and "Tuning myopic 1/" in err and "made-up requests" in err
    assert cli("run", scenario, "--policy", out.split("--policy ")[1].strip())[0] == 0


def test_compare_prints_a_verdict_or_json_alone(cli, town):
    (town.folder / "idle.py").write_text(
        "from mobisim import Chosen\nprint('hello')\n"
        "class Idle:\n    def dispatch(self, view):\n        return Chosen([])\n"
    )
    command = ["compare", town.scenario([(0, 1, 2, 9.0)], demand={"end": "0:10"}), "--workers", 1]
    command += ["--policies", "km,idle.py:Idle", "--seeds", 2, "--out", "study"]
    command += ["--sweep", "fleet.size=1,2", "--sweep", "fleet.start_nodes=[0,1],[2]"]
    code, out, err = cli(*command)
    assert code == 0 and "Runs 16/16" in err and "hello" not in out
    assert "With fleet.size=2, fleet.start_nodes=[0, 1]: idle.py:Idle is worse than km" in out
    code, out, err = cli(*command, "--json")
    rows = {row["kpi"]: row for row in json.loads(out, parse_constant=pytest.fail)}
    assert code == 0 and "Runs" not in err and "only what the seeds vary" in err
    fields = [rows["adi"][name] for name in ("policy", "mean", "diff", "ci_low", "ci_high")]
    assert fields == ["idle.py:Idle", 0, -9, -9, -9] and rows["wait_mean_s"]["mean"] is None


def test_compare_exits_1_with_its_results_if_a_policy_failed(cli, town):
    (town.folder / "bad.py").write_text("class Bad:\n    def dispatch(self, view): 1 / 0\n")
    flags = ["--policies", "km,bad.py:Bad", "--seeds", 2, "--workers", 1]
    code, out, _ = cli("compare", town.scenario([(0, 1, 2, 9.0)], demand={"end": "0:10"}), *flags)
    assert code == 1 and "bad.py:Bad failed in 2 runs" in out and "100%" in out


@pytest.mark.parametrize(
    "arguments",
    [
        ["--sweep", "fleet.size"],
        ["--sweep", "fleet.size="],
        ["--sweep", "fleet.size=1,,2"],
        ["--sweep", "fleet.size=[1"],
        ["--sweep", "fleet.size=1", "--sweep", "fleet.size=2"],
        ["--sweep", "fleet.sise=1,2"],
        ["--sweep", "policy.name=km,nearest"],
        ["--warmup-s", "nan"],
        ["--days", "2024-01-01,2024-13-01"],
        ["--cluster", " "],
        ["--out", "trips.csv"],
        ["--out", "."],
    ],
)
def test_a_bad_study_exits_2_before_any_run(cli, town, arguments):
    code, out, err = cli("compare", town.scenario([(0, 1, 2)]), "--policies", "km", *arguments)
    assert (code, out) == (2, "") and err.startswith("Error: ") and len(err.splitlines()) == 1


def test_help_imports_nothing_heavy():
    code = "import sys, mobisim.cli.main; print({'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_list_names_policies_and_scenarios(cli):
    _, out, _ = cli("list")
    assert "ddqn-km" in out and "scenarios/nyc_osm.yaml" in out


def test_one_seed_gives_identical_records_in_another_process(tmp_path):
    settings = {
        "demand.scale": 0.05,
        "fleet.size": 200,
        "demand.dod": 0.8,
        "demand.patience_s": 200,
    }
    flags = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
    command = ["run", "nyc_taxi", "--policy", "ddqn-km", "--seed", "7", "--out", "there", *flags]
    environment = os.environ | {"PYTHONHASHSEED": "123", "OMP_NUM_THREADS": "1"}
    subprocess.run(
        [sys.executable, "-m", "mobisim", *command], cwd=tmp_path, env=environment, check=True
    )
    here, there = (
        mobisim.run("nyc_taxi", "ddqn-km", seed=7, overrides=settings),
        mobisim.load(tmp_path / "there"),
    )
    pd.testing.assert_frame_equal(here.requests, there.requests, check_exact=True)
    pd.testing.assert_frame_equal(here.legs, there.legs, check_exact=True)
