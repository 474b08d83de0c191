"""A study's findings and caveats, in plain sentences."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mobisim.policies.registry import foresees
from mobisim.scenario.delivery.world import DeliveryWorld
from mobisim.studies.comparison.cases import stage_of
from mobisim.studies.comparison.casting import Casting
from mobisim.studies.comparison.design import Design, Point, point_text
from mobisim.studies.comparison.intervals import CANNOT_TELL, comparisons_in, rows_at, widths
from mobisim.studies.comparison.measures import MEASURES, Measure
from mobisim.studies.wording import SEES_FUTURE, counted
from mobisim.studies.workers.replication import world_for


def at_point(point: Point, sentence: str) -> str:
    """Say where in the sweep `sentence` holds."""
    return f"With {point_text(point)}: {sentence}" if point else sentence


def verdicts(comparison: pd.DataFrame, casting: Casting, points: Sequence[Point]) -> Iterator[str]:
    """Yield a sentence on the deciding KPI for each policy after the first, at each point."""
    measure = MEASURES[casting.kind][casting.kpi]
    unit = "days" if casting.design.by_day else "seeds"
    for point in points:
        base, *others = rows_at(comparison[comparison.kpi == casting.kpi], point).itertuples()
        for row in others:
            yield at_point(point, _against(row, base, measure, unit))
        if not others:
            span = f"{measure.level(base.mean_low)} to {measure.level(base.mean_high)}"
            interval = f" (95% interval {span}, {base.pairs} {unit})" if base.pairs > 1 else ""
            level = measure.level(base.mean)
            yield at_point(point, f"Under {base.policy}, {measure.title} is {level}{interval}.")


def _against(row: Any, base: Any, measure: Measure, unit: str) -> str:
    unknown, title = f"We cannot tell {row.policy} from {base.policy}", measure.title
    if not row.pairs:
        return f"{unknown}: no seed gave {title} for both."
    if row.pairs == 1:
        return f"{unknown}: {title} differs by {measure.change(row.diff)}, but one pair is too few."
    if row.ci_low == row.ci_high == 0:
        return f"{unknown}: {title} is the same on all {row.pairs} {unit}."
    relative = f"{row.diff / abs(base.mean):+.1%}; " if base.mean and not measure.is_share else ""
    span = f"{measure.amount(row.ci_low, '+')} to {measure.amount(row.ci_high, '+')}"
    evidence = f"({relative}95% interval {span}, {row.pairs} {unit})"
    if row.verdict == CANNOT_TELL:
        return f"{unknown}: {title} differs by {measure.change(row.diff)} {evidence}."
    stands = f"is {row.verdict} than" if measure.better else "differs from"
    way, size = "higher" if row.diff > 0 else "lower", measure.change(abs(row.diff), "")
    return f"{row.policy} {stands} {base.policy}: {title} is {way} by {size} {evidence}."


def failure_notes(failures: Iterable[tuple[dict[str, Any], str]]) -> Iterator[str]:
    """Yield a sentence for each policy that failed, with the error of its lowest seed."""
    by_policy = defaultdict(list)
    for cells, error in failures:
        by_policy[cells["policy"]].append((cells["seed"], error))
    for name, errors in sorted(by_policy.items()):
        seed, error = min(errors)
        yield (
            f"{name} failed in {counted(len(errors), 'run')}, which its figures leave "
            f"out, so they may flatter it. On seed {seed}: {error.rstrip('.')}."
        )


def method_notes(
    comparison: pd.DataFrame, casting: Casting, points: Sequence[Point], seeds: int
) -> Iterator[str]:
    """Yield what a reader must know about how the intervals were made."""
    design, names = casting.design, list(casting.listed)
    if len(names) > 1:
        count = comparisons_in(points, names)
        corrected = f", widened for {count} comparisons (Bonferroni)" * (count > 1)
        yield (
            f"Policies met the same days, and are paired with {names[0]} in 95% intervals"
            f"{corrected}. The verdict rests on {casting.kpi} alone: among many other KPIs, one "
            "may differ by chance."
        )
    yield from _coverage_notes(comparison, casting, seeds)
    if design.warmup_s:
        yield f"The first {design.warmup_s:,g} s are a warm-up, which the KPIs leave out."
    if design.target:
        yield (
            "A fleet assures a target if no run fails and the mean's whole 95% interval meets it, "
            "so more replications may find a smaller one."
        )
    if design.precision:
        yield _precision_note(comparison, design, casting.kpi, seeds)
    for name, entry in casting.listed.items():
        if casting.streams[name]:
            yield f"{name} repeats an earlier policy, with other random numbers of its own."
        if casting.kind == "delivery" and foresees(entry.spelled):
            yield f"{name} {SEES_FUTURE}"


def _draws_its_days(casting: Casting) -> bool:
    """Whether the scenario's instance is a model of demand, and not one day of it."""
    world = casting.kind == "delivery" and world_for(stage_of(casting.scenario))
    return isinstance(world, DeliveryWorld) and world.can_roam


def _coverage_notes(comparison: pd.DataFrame, casting: Casting, seeds: int) -> Iterator[str]:
    design, demand = casting.design, casting.scenario.demand
    if design.by_day:
        averaged = f", each averaged over {seeds} seeds" * (seeds > 1)
        yield f"The replications are {len(design.days)} days{averaged}."
        return
    from_file = any(getattr(demand, key, None) for key in ("trips", "orders", "instance"))
    if from_file and not _draws_its_days(casting):
        yield (
            "The demand is replayed from one file, so the intervals cover only what the seeds "
            "vary, such as starting positions, sampling and a policy's own random numbers. They "
            "say nothing of other days: for that, give several with --days."
        )
    rows = comparison[(comparison.kpi == casting.kpi) & (comparison.pairs > 1)]
    if len(rows) and np.allclose(rows.mean_low, rows.mean_high, rtol=1e-9):
        yield f"No seed changed {casting.kpi}, so its intervals have no width and prove little."


def _precision_note(comparison: pd.DataFrame, design: Design, kpi: str, seeds: int) -> str:
    assert design.precision
    value, found = design.precision.value, widths(comparison, design, kpi)
    wanted = f"±{100 * value:g}%" if design.precision.percent else f"±{value:g}"
    if found and all(half <= allowed for half, allowed in found):
        return f"{seeds} seeds reached the wanted precision of {wanted} in {kpi}."
    return f"The wanted precision of {wanted} in {kpi} was not reached with {seeds} seeds."
