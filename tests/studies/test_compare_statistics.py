"""Intervals, against SciPy and by their coverage."""

import numpy as np
import pytest
from scipy import stats
from towns import line_graph, random_trips

import mobisim
from mobisim.analysis.paired import differences, estimate
from mobisim.studies.comparison.sizing import smallest


class Lottery:
    def dispatch(self, view):
        return mobisim.Weights(view.rng.random(len(view.pairs.request)))


def test_an_interval_solved_by_hand():
    # The mean is 2, the standard error 1/sqrt(3), and t is 4.303 with two degrees of freedom.
    found = estimate(np.array([[1.0, 5], [2, np.nan], [np.nan, np.nan], [3, np.nan]]))
    assert found.mean.tolist() == [2, 5] and found.samples.tolist() == [3, 1]
    assert found.half[0] == pytest.approx(4.303 / 3**0.5, abs=1e-3) and np.isnan(found.half[1])


def test_corrected_intervals_hold_together():
    values = np.random.default_rng(0).normal(size=(8, 4000, 7))
    gaps = differences(values[:, :, 1:], values[:, :, :1])
    claims = {
        n: (abs(e.mean) > e.half).any(axis=1).mean() for n in (1, 6) if (e := estimate(gaps, n))
    }
    assert claims[1] > 0.15 and 0.03 < claims[6] < 0.055


def test_rounding_is_no_difference():
    assert differences(np.array([0.1 + 0.2, 1.0]), np.array([0.3, 0.5])).tolist() == [0, 0.5]


@pytest.mark.parametrize("start", [1, 7, 64, 500])
def test_the_search_finds_every_threshold(start):
    found = [smallest(lambda size, n=n: size >= n, start, 90) for n in range(1, 93)]
    assert found == [*range(1, 91), None, None]
    assert 4321 <= smallest(lambda size: size >= 4321, start, 10_000) <= 4321 * 1.01


def test_a_study_agrees_with_scipy_on_separate_runs(town):
    scenario = town.scenario(random_trips(np.random.default_rng(0), line_graph(), 60, 3000), 3)
    policies, seeds = ["km", "nearest", Lottery], range(3, 9)
    sweep = {"fleet.size": [2, 4]}
    study = mobisim.compare(scenario, policies, seeds=6, seed=3, sweep=sweep, workers=1)
    base, other = (
        [mobisim.run(scenario, p, seed=n, overrides={"fleet.size": 4}).kpis["adi"] for n in seeds]
        for p in ("km", Lottery)
    )
    row = study.comparison.set_index(["policy", "kpi", "fleet.size"]).loc["Lottery", "adi", 4]
    expected = stats.ttest_rel(other, base).confidence_interval(1 - 0.05 / 4)
    assert (row.ci_low, row.ci_high) == pytest.approx(expected)
    assert (row["mean"], row["diff"]) == pytest.approx((np.mean(other), np.mean(expected)))


def test_a_random_policy_against_itself_is_seldom_called_different(town):
    trips = random_trips(np.random.default_rng(0), line_graph(), 40, 900)
    scenario = town.scenario(trips, 5, demand={"end": "0:15"}, service={"batch_s": 150})
    verdicts, spreads = [], []
    for number in range(200):
        study = mobisim.compare(scenario, [Lottery, Lottery], seeds=3, seed=3 * number, workers=1)
        row = study.comparison.set_index(["policy", "kpi"]).loc["Lottery#2", "adi"]
        verdicts.append(row.verdict)
        spreads.append(row.ci_high - row.ci_low)
    assert np.mean(np.array(spreads) > 0) > 0.95
    assert 0.02 <= np.mean(np.array(verdicts) != "cannot tell") <= 0.09
