"""Do the runs that a study still lacks, and tabulate those that it has."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from mobisim import progress
from mobisim.scenario.draws import Draw
from mobisim.storage import digest
from mobisim.studies.comparison.cases import Case
from mobisim.studies.comparison.casting import Casting
from mobisim.studies.comparison.design import Point, cells_of
from mobisim.studies.comparison.ledger import Ledger
from mobisim.studies.comparison.measures import MEASURES, OPTIONAL
from mobisim.studies.results import Result
from mobisim.studies.running import result_of
from mobisim.studies.workers.pools import Pool
from mobisim.studies.workers.replication import Outcome, Task

DESCRIPTIVE = ("requests", "vehicles", "dod")
TIMINGS = ("decision_mean_s", "setup_cpu_s", "sim_cpu_s")


class Run(NamedTuple):
    """A run's place in the study. Places that would give the same run share a `key`."""

    key: str
    cells: dict[str, Any]
    case: Case
    draw: Draw


class Runner:
    """Runs a study's policies, never doing a run twice.

    Attributes
    ----------
    failures : for each run that failed, its place and the error. None is saved as finished.
    """

    def __init__(self, casting: Casting, ledger: Ledger, pool: Pool) -> None:
        self.casting, self.design = casting, casting.design
        self._ledger, self._pool = ledger, pool
        self.failures: dict[str, tuple[dict[str, Any], str]] = {}

    def run(
        self, points: Sequence[Point], names: Collection[str], seeds: int, *, examples: bool = False
    ) -> pd.DataFrame:
        """Finish the named policies' runs at `points`, and return their table.

        With `examples`, each policy's first run keeps its records.
        """
        self.casting.prepare(points, names)
        runs = {run.key: run for run in self._runs(points, names, seeds)}
        kept = {run.key for run in self._runs(points[:1], names, 1)[: len(names)] if examples}
        tasks = [
            Task(key, run.case.stage, run.case.players, run.draw, self.design.warmup_s, key in kept)
            for key, run in runs.items()
            if not self._is_settled(key, key in kept)
        ]
        if tasks and len(tasks) < len(runs):
            progress.log.info("%d of %d runs are done already", len(runs) - len(tasks), len(runs))
        outcomes = self._pool.outcomes(tasks) if tasks else ()
        for done, (task, outcome) in enumerate(outcomes, len(runs) - len(tasks) + 1):
            run = runs[task.key]
            self._record(run, outcome)
            place = ", ".join(f"{key}={value}" for key, value in run.cells.items())
            progress.report("Runs", done, len(runs), place + " failed" * bool(outcome.error))
        table = self.table(points, names, seeds, (*MEASURES[self.casting.kind], *DESCRIPTIVE))
        asked = {self.casting.kpi, *(target.kpi for target in self.design.target)}
        optional = table.filter(OPTIONAL.keys() - asked)
        return table.drop(columns=optional.columns[optional.isna().all()])

    def table(
        self, points: Sequence[Point], names: Collection[str], seeds: int, figures: Sequence[str]
    ) -> pd.DataFrame:
        """Return a row of `figures` for each finished run."""
        runs = self._runs(points, names, seeds)
        found = [(run, kpis) for run in runs if (kpis := self._ledger.kpis(run.key))]
        cells = pd.DataFrame([run.cells for run, _ in found], columns=list(runs[0].cells))
        numbers = pd.DataFrame([kpis for _, kpis in found], columns=list(figures), dtype=object)
        return pd.concat([cells, numbers.astype(float)], axis=1)

    def examples(self, point: Point) -> dict[str, Result | Path]:
        """Return the whole result of each policy's first run at `point`, where it finished."""
        names = self.casting.listed
        runs = self._runs([point], names, 1)[: len(names)]
        return {r.cells["policy"]: kept for r in runs if (kept := self._ledger.example(r.key))}

    def _runs(self, points: Sequence[Point], names: Collection[str], seeds: int) -> list[Run]:
        """List runs so that those of one scenario are together, and then those of one seed."""
        return [
            run
            for point in points
            for day, seed in self.design.draws(seeds)
            for run in self._paired(point, names, day, seed)
        ]

    def _paired(self, point: Point, names: Collection[str], day: int, seed: int) -> Iterator[Run]:
        design = self.design
        place = {"seed": seed} | ({"day": str(design.days[day])} if design.days else {})
        for name in names:
            case = self.casting.cases(point, name)[day]
            draw = Draw(seed, policy_stream=self.casting.streams[name])
            cells = {"policy": name, **place, **cells_of(point)}
            yield Run(digest(case.key, draw, design.warmup_s), cells, case, draw)

    def _is_settled(self, key: str, keep: bool) -> bool:
        ledger = self._ledger
        return key in self.failures or bool(ledger.kpis(key) and (not keep or ledger.example(key)))

    def _record(self, run: Run, outcome: Outcome) -> None:
        if outcome.kpis is None:
            self.failures[run.key] = run.cells, str(outcome.error)
            return
        # A worker on another machine knows the policy and the streets by its own copies' names.
        case, example = run.case, None
        names = {"policy": run.cells["policy"], "streets": case.streets}
        if outcome.day:
            kpis, records = outcome.day
            example = result_of(kpis | names, records, case.scenario, case.manifest, run.draw)
        self._ledger.add(run.key, outcome.kpis | names, example)
