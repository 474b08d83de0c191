"""The result of a study, and the folder that stores it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from mobisim.errors import InputError, suggest
from mobisim.storage import atomic_file
from mobisim.studies import results
from mobisim.studies.comparison.measures import HEADLINES, MEASURES
from mobisim.studies.results import Result

FORMAT_VERSION = 1
STUDY_FILE, EXAMPLES = "study.json", "examples"
TABLES = ("runs", "comparison", "timings", "sizing")
FACTS = ("summary", "notes", "policies", "swept", "kpi", "best", "failed", "scenario", "manifest")
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True, eq=False)
class Study:
    """Policies compared on the same days. `docs/studies.md` lists the tables' columns.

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


def mark_unfinished(folder: Path) -> None:
    """Claim `folder` for a study whose tables are yet to come."""
    _write_study_file(folder, {"finished": False})


def write_study(study: Study, folder: Path) -> None:
    """Write a study into the folder that holds its runs."""
    mark_unfinished(folder)
    for name in TABLES:
        if (table := getattr(study, name)).columns.empty:
            (folder / f"{name}.csv").unlink(missing_ok=True)
            continue
        with atomic_file(folder / f"{name}.csv") as path:
            table.map(as_text).rename(columns=as_text).to_csv(path, index=False)
    values = {name: getattr(study, name) for name in FACTS}
    values["examples"] = {
        n: kept.name for n, kept in study.examples.items() if isinstance(kept, Path)
    }
    values["tables"] = {name: _columns_of(getattr(study, name)) for name in TABLES}
    _write_study_file(folder, {"finished": True, **values})


def read_study_file(folder: Path) -> dict[str, Any]:
    """Return what a study's folder says of itself."""
    try:
        values = json.loads((folder / STUDY_FILE).read_bytes())
        newer, _ = values["format_version"] > FORMAT_VERSION, values["finished"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / STUDY_FILE}: damaged, or not a study's: {error}") from error
    if newer:
        raise InputError(f"{folder}: written by a newer mobisim. Upgrade to read it.")
    return values


def load(folder: str | Path) -> Result | Study:
    """Read the folder of a run or of a study."""
    folder = Path(folder).expanduser().resolve()
    if not (folder / STUDY_FILE).is_file():
        return results.load(folder)
    values = read_study_file(folder)
    if not values["finished"]:
        raise InputError(f"{folder}: the study is unfinished. Repeat its command to resume it.")
    try:
        return Study(
            **{name: values[name] for name in FACTS},
            **{name: _table_of(values["tables"][name]) for name in TABLES},
            examples={
                n: folder / EXAMPLES / Path(key).name for n, key in values["examples"].items()
            },
        )
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{folder / STUDY_FILE}: damaged: {error}") from error


def with_nulls(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with Python's own values, and None for NaN, as JSON wants them."""
    return table.astype(object).where(table.notna(), None)


def _write_study_file(folder: Path, values: dict[str, Any]) -> None:
    with atomic_file(folder / STUDY_FILE) as path:
        text = json.dumps({"format_version": FORMAT_VERSION, **values}, indent=1, default=str)
        path.write_text(text + "\n", "utf-8")


def _columns_of(table: pd.DataFrame) -> dict[str, Any]:
    plain = with_nulls(table)
    return {n: {"type": str(table[n].dtype), "values": plain[n].tolist()} for n in table.columns}


def _table_of(columns: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame({n: pd.Series(c["values"], dtype=c["type"]) for n, c in columns.items()})


def as_text(cell: Any) -> Any:
    """Keep a spreadsheet from taking text for a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell
