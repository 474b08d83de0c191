"""The result of a study."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from mobisim.errors import InputError, suggest
from mobisim.studies import results
from mobisim.studies.comparison.measures import HEADLINES, MEASURES
from mobisim.studies.results import Result


@dataclass(frozen=True, eq=False)
class Study:
    """Policies compared on the same days. `docs/results.md` lists the tables' columns.

    Attributes
    ----------
    summary, notes : the verdicts and the caveats, as sentences.
    policies, swept : the policies' names, the baseline first; the swept keys.
    kpi, best : the KPI that decides; the policy with its best mean at the first point.
    failed : how many runs failed.
    runs, timings : a row for each finished run: its KPIs, and the time that it took.
    comparison : a row for each point, policy and KPI, paired with the baseline.
    sizing : the fleet sizes that were tried against a target; empty without one.
    scenario : every setting at the first point, defaults included.
    manifest : the seeds, warm-up, versions, input hashes and each policy's source.
    """

    summary: list[str]
    notes: list[str]
    policies: list[str]
    swept: list[str]
    kpi: str
    best: str
    failed: int
    runs: pd.DataFrame = field(repr=False)
    comparison: pd.DataFrame = field(repr=False)
    timings: pd.DataFrame = field(repr=False)
    sizing: pd.DataFrame = field(repr=False)
    scenario: dict[str, Any] = field(repr=False)
    manifest: dict[str, Any] = field(repr=False)
    examples: Mapping[str, Result | Path] = field(repr=False)

    def example(self, policy: str | None = None) -> Result:
        """Return the whole day of the first seed and point, by default under the best policy."""
        name = self.best if policy is None else policy
        if name not in self.examples:
            raise InputError(f"The study has no day of {name}. {suggest(name, self.examples)}")
        kept = self.examples[name]
        result = results.load(kept) if isinstance(kept, Path) else kept
        return replace(result, kpis=result.kpis | {"policy": name})

    def headlines(self) -> pd.DataFrame:
        """Return the main rows of the comparison, spelled for reading."""
        kind, table = self.scenario["kind"], self.comparison
        rows = []
        for kpi in dict.fromkeys((self.kpi, *HEADLINES[kind])):
            measure = MEASURES[kind][kpi]
            for row in table[table.kpi == kpi].to_dict("records"):
                cells = {"KPI": kpi, **{key: str(row[key]) for key in self.swept}}
                cells |= {"Policy": row["policy"], "Mean": measure.level(row["mean"])}
                if row["policy"] != self.policies[0]:
                    low, high = (measure.amount(row[end], "+") for end in ("ci_low", "ci_high"))
                    cells["Difference"] = measure.change(row["diff"])
                    cells["95% interval"] = f"{low} to {high}" if row["pairs"] > 1 else "n/a"
                    cells["Verdict"] = row["verdict"]
                rows.append(cells)
        return pd.DataFrame(rows).fillna("")

    def _repr_html_(self) -> str:
        summary = "".join(f"<p><strong>{escape(line)}</strong></p>" for line in self.summary)
        notes = "".join(f"<li>{escape(note)}</li>" for note in self.notes)
        table = self.headlines().to_html(index=False, border=0)
        return f"<div>{summary}{table}<ul>{notes}</ul></div>"
