"""Compare policies on the same days."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from numbers import Integral
from pathlib import Path
from typing import Any

import pandas as pd

from mobisim.errors import InputError, PolicyError
from mobisim.learning.processes import MAX_WORKERS
from mobisim.studies.comparison.casting import Casting
from mobisim.studies.comparison.design import Point
from mobisim.studies.comparison.folder import check_study_folder, write_study
from mobisim.studies.comparison.intervals import comparison_of, next_seeds, rows_at
from mobisim.studies.comparison.ledger import open_ledger
from mobisim.studies.comparison.measures import MEASURES
from mobisim.studies.comparison.runner import TIMINGS, Runner
from mobisim.studies.comparison.sizing import Sizing
from mobisim.studies.comparison.study import Study
from mobisim.studies.comparison.study_file import design_of
from mobisim.studies.comparison.verdicts import failure_notes, method_notes, verdicts
from mobisim.studies.destination import absolute
from mobisim.studies.workers.pools import LocalPool, Pool


def compare(
    scenario: str | Path,
    policies: str | Sequence[Any] | Mapping[str, Any] | None = None,
    *,
    seeds: int | None = None,
    seed: int | None = None,
    sweep: Mapping[str, Iterable[Any]] | None = None,
    overrides: Mapping[str, Any] | None = None,
    days: Sequence[Any] | str | None = None,
    warmup_s: float | None = None,
    kpi: str | None = None,
    precision: float | str | None = None,
    max_seeds: int | None = None,
    target: str | Sequence[str] | None = None,
    max_fleet: int | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    cluster: str | None = None,
) -> Study:
    """Run each policy on the same days, and pair the rest with the first.

    Parameters
    ----------
    scenario : a scenario, or a study file whose keys the other arguments replace.
    policies : what `run` takes, in a list or by name; or dicts of policy, name and options.
    seeds, seed : how many seeds (10), and the first (0).
    sweep, overrides : lists of values, and single values, by dotted key.
    days : trip or order files, or dates in the trip file, to serve as the replications.
    warmup_s : KPIs leave out the start of the day.
    kpi : the KPI that decides: ``adi`` for taxis and ``cost`` for delivery by default.
    precision, max_seeds : add seeds until the intervals are within ``500`` or ``"1%"``.
    target, max_fleet : find the smallest fleet with, say, ``"orr>=0.9"``.
    out : a folder to save each run in, and to resume from; `overwrite` drops its saved runs.
    workers, cluster : how many processes (one a core), or the address of a Dask scheduler.
    """
    asked: dict[str, Any] = {"policies": policies, "seeds": seeds, "seed": seed, "sweep": sweep}
    asked |= {"set": overrides, "days": days, "warmup_s": warmup_s, "kpi": kpi, "target": target}
    asked |= {"precision": precision, "max_seeds": max_seeds, "max_fleet": max_fleet}
    folder = None if out is None else absolute(out)
    return _carry_out(Casting(design_of(scenario, asked)), folder, overwrite, workers, cluster)


def _carry_out(
    casting: Casting, folder: Path | None, overwrite: bool, workers: int | None, cluster: str | None
) -> Study:
    if folder:
        check_study_folder(folder)
    with closing(_pool(workers, cluster)) as pool:
        casting.prepare(casting.design.points(), casting.listed)
        with open_ledger(folder, overwrite=overwrite) as ledger:
            study = _conduct(Runner(casting, ledger, pool))
            if folder:
                write_study(study, folder)
                ledger.drop_earlier_examples()
    return study


def _pool(workers: int | None, cluster: str | None) -> Pool:
    if cluster is not None:
        if workers is not None:
            raise InputError("A cluster has its own workers. Give workers or cluster, not both.")
        from mobisim.studies.workers.cluster import ClusterPool

        return ClusterPool(cluster)
    if workers is not None and not (isinstance(workers, Integral) and 1 <= workers <= MAX_WORKERS):
        raise InputError(f"workers is {workers!r}; give a whole number from 1 to {MAX_WORKERS}.")
    return LocalPool(workers)


def _conduct(runner: Runner) -> Study:
    casting, design, names = runner.casting, runner.design, list(runner.casting.listed)
    sizing = Sizing(runner) if design.target else None
    points = sizing.points if sizing else design.points()
    seeds, wanted = 0, design.first_seeds
    while seeds < wanted:
        seeds = wanted
        runs = runner.run(points, names, seeds, examples=True)
        if runs.empty:
            cells, error = min(runner.failures.values(), key=lambda failure: failure[0]["seed"])
            raise PolicyError(f"Every run failed. {cells['policy']}, seed {cells['seed']}: {error}")
        comparison = comparison_of(runs, design, casting.kind, points, names, seeds)
        wanted = next_seeds(comparison, design, casting.kpi, seeds)

    examples = runner.examples(points[0])
    notes = [*failure_notes(runner.failures.values())]
    notes += [*method_notes(comparison, casting, points, seeds), *casting.notes]
    return Study(
        summary=[*(sizing.summary if sizing else ()), *verdicts(comparison, casting, points)],
        notes=notes,
        policies=names,
        swept=list(points[0]),
        kpi=casting.kpi,
        best=_best(rows_at(comparison, points[0]), casting, list(examples) or names),
        failed=len(runner.failures),
        runs=runs,
        comparison=comparison,
        timings=runner.table(points, names, seeds, TIMINGS),
        sizing=sizing.table if sizing else pd.DataFrame(),
        scenario=casting.cases(points[0], names[0])[0].scenario | {"policy": {}},
        manifest=_manifest(casting, points, seeds),
        examples=examples,
    )


def _best(rows: pd.DataFrame, casting: Casting, names: list[str]) -> str:
    """Return the one of `names` with the best mean; among equals, the last."""
    rows = rows[rows.kpi == casting.kpi]
    merit = (rows["mean"] * MEASURES[casting.kind][casting.kpi].better).fillna(-float("inf"))
    return max(reversed(names), key=dict(zip(rows.policy, merit, strict=True)).__getitem__)


def _manifest(casting: Casting, points: Sequence[Point], seeds: int) -> dict[str, Any]:
    design, names = casting.design, casting.listed
    cases = [case for point in points for name in names for case in casting.cases(point, name)]
    firsts = {name: casting.cases(points[0], name)[0] for name in names}
    return {
        "seed": design.seed,
        "seeds": seeds,
        "days": list(map(str, design.days)),
        "warmup_s": design.warmup_s,
        "policies": {
            name: case.manifest["policy"]
            | {"options": case.scenario["policy"], "policy_stream": casting.streams[name]}
            for name, case in firsts.items()
        },
        "versions": cases[0].manifest["versions"],
        "inputs": {path: sha for case in cases for path, sha in case.manifest["inputs"].items()},
    }
