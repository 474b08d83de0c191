"""The benchmarks are too slow to run here, but they must keep up with the package."""

import importlib
from pathlib import Path

import pytest

from mobisim.policies.registry import BUILT_IN

FOLDER = Path(__file__).parent.parent / "benchmarks"


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    return importlib.import_module


def test_every_benchmark_imports(load):
    names = {path.stem for path in FOLDER.glob("*.py")} - {"ridepy_side"}  # RidePy's own Python
    assert all(load(name).__doc__ for name in names)


def test_every_policy_is_timed_unless_it_works_to_the_clock(load, tmp_path):
    groups = [group for name, group in load("cases").GROUPS.items() if name != "odd"]
    cases = [case for group in groups for case in group({}, tmp_path)]
    timed = {name for case in cases for name in case.policy.split("+")}
    assert {name for family in BUILT_IN.values() for name in family} - timed == {"icd"}
