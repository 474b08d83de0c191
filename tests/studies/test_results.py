import hashlib

import pandas as pd
import pytest

import mobisim
from mobisim import InputError

TRIPS = [(second, second % 7, 8) for second in range(0, 3000, 97)]


def test_a_results_folder_is_enough_to_repeat_the_run(town):
    out = town.folder / "day"
    overrides = {"demand.start": "8:30", "demand.sample": 0.5, "policy.lookahead_s": 200}
    first = mobisim.run(town.scenario(TRIPS, 3), "nearest", seed=4, overrides=overrides, out=out)
    saved = mobisim.load(out)
    again = mobisim.run(out / "scenario.yaml", seed=saved.manifest["seed"])
    assert again.kpis["policy"] == "nearest" and saved.kpis == first.kpis
    pd.testing.assert_frame_equal(again.legs, saved.legs)
    trips = town.folder / "trips.csv"
    assert saved.manifest["inputs"][str(trips)] == hashlib.sha256(trips.read_bytes()).hexdigest()


def test_earlier_results_are_replaced_only_when_asked(town):
    scenario, out = town.scenario(TRIPS), town.folder / "day"
    mobisim.run(scenario, seed=1, out=out)
    with pytest.raises(InputError, match="--overwrite"):
        mobisim.run(scenario, seed=2, out=out)
    assert mobisim.load(out).kpis["seed"] == 1
    mobisim.run(scenario, seed=2, out=out, overwrite=True)
    assert mobisim.load(out).kpis["seed"] == 2


def test_overwriting_never_removes_a_users_own_files(town):
    scenario, out = town.scenario(TRIPS), town.folder / "day"
    mobisim.run(scenario, out=out)
    (out / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"notes\.txt"):
        mobisim.run(scenario, out=out, overwrite=True)
    assert (out / "notes.txt").read_text() == "mine"


def test_ctrl_c_while_writing_leaves_nothing(town, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    scenario = town.scenario(TRIPS)
    before = set(town.folder.iterdir())
    monkeypatch.setattr("yaml.safe_dump", interrupt)
    with pytest.raises(KeyboardInterrupt):
        mobisim.run(scenario, out=town.folder / "day")
    assert set(town.folder.iterdir()) == before
