"""A study's table of means and paired differences."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from mobisim.analysis.paired import differences, estimate, mean_of, samples_needed
from mobisim.studies.comparison.design import Design, Point, cells_of
from mobisim.studies.comparison.measures import MEASURES, NEITHER

BASELINE, CANNOT_TELL = "baseline", "cannot tell"


def comparisons_in(points: Sequence[Point], names: Sequence[str]) -> int:
    """Return how many intervals of one KPI are to hold together."""
    return max(1, len(points) * (len(names) - 1))


def rows_at(table: pd.DataFrame, point: Point) -> pd.DataFrame:
    """Return the rows of a study's table at one point of the sweep."""
    for key, value in cells_of(point).items():
        table = table[table[key] == value]
    return table


def comparison_of(
    runs: pd.DataFrame,
    design: Design,
    kind: str,
    points: Sequence[Point],
    names: Sequence[str],
    seeds: int,
) -> pd.DataFrame:
    """Return a row for each point, policy and KPI, paired with the first policy."""
    measures, rows = MEASURES[kind], list[dict[str, Any]]()
    measures = {kpi: measure for kpi, measure in measures.items() if kpi in runs}
    for point in points:
        values = _cube(rows_at(runs, point), design, names, seeds, list(measures))
        levels = estimate(_replications(values, design))
        paired = _replications(differences(values, values[:, :, :1]), design)
        gaps = estimate(paired, comparisons_in(points, names))
        low, high, mean_low, mean_high = gaps.low, gaps.high, levels.low, levels.high
        for (policy, name), (column, kpi) in product(enumerate(names), enumerate(measures)):
            at = policy, column
            verdict = _verdict(low[at], high[at], measures[kpi].better) if policy else BASELINE
            rows.append(
                {"policy": name, "kpi": kpi, "mean": levels.mean[at]}
                | {"diff": gaps.mean[at], "ci_low": low[at], "ci_high": high[at]}
                | {"verdict": verdict, **cells_of(point), "pairs": gaps.samples[at]}
                | {"mean_low": mean_low[at], "mean_high": mean_high[at]}
            )
    return pd.DataFrame(rows)


def widths(comparison: pd.DataFrame, design: Design, kpi: str) -> list[tuple[float, float]]:
    """Return each half-width that the wanted precision applies to, with the one that is wanted."""
    assert design.precision
    rows = comparison[comparison.kpi == kpi]
    is_base = rows.verdict == BASELINE
    base = rows["mean"][is_base].to_numpy().repeat(len(rows) // is_base.sum())
    wanted = design.precision.value * (
        abs(base) if design.precision.percent else np.ones(len(rows))
    )
    half = rows.mean_high - rows["mean"] if is_base.all() else rows.ci_high - rows["diff"]
    return [(h, w) for h, w in zip(half, wanted, strict=True) if np.isfinite(h + w)]


def next_seeds(comparison: pd.DataFrame, design: Design, kpi: str, seeds: int) -> int:
    """Return how many seeds to go on to; `seeds` itself when the study is done."""
    if not design.precision:
        return seeds
    needed = (samples_needed(seeds, *pair) for pair in widths(comparison, design, kpi))
    return min(design.max_seeds, max(needed, default=seeds))


def _cube(
    runs: pd.DataFrame, design: Design, names: Sequence[str], seeds: int, kpis: list[str]
) -> np.ndarray:
    """Return values by (seed, day, policy, KPI); NaN for a run that failed."""
    days = max(1, len(design.days))
    values = np.full((seeds * days, len(names), len(kpis)), np.nan)
    policy = np.array([names.index(name) for name in runs.policy], np.int64)
    values[runs.seed.to_numpy(np.int64) - design.seed, policy] = runs[kpis].to_numpy(float)
    return values.reshape(seeds, days, len(names), len(kpis))


def _replications(values: np.ndarray, design: Design) -> np.ndarray:
    """Seeds of one day are not independent draws of a day, so their mean counts once."""
    return mean_of(values) if design.by_day else values[:, 0]


def _verdict(low: float, high: float, better: int) -> str:
    if not (low > 0 or high < 0):
        return CANNOT_TELL
    if better == NEITHER:
        return "higher" if low > 0 else "lower"
    return "better" if low * better > 0 else "worse"
