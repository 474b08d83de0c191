"""Tables and progress for the terminal."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TaskID,
    TextColumn,
    TimeRemainingColumn,
)
from rich.table import Table

from mobisim.analysis.labels import FEATURE_KPIS, REASONS, measure
from mobisim.progress import log

if TYPE_CHECKING:
    from mobisim.studies.comparison.study import Study

UNWRAPPED = 1000  # columns


def _console(file: Any) -> Console:
    return Console(file=file, markup=False, highlight=False, emoji=False)


class _Handler(logging.Handler):
    """Draws progress as bars on a terminal, and as plain lines elsewhere."""

    def __init__(self) -> None:
        super().__init__()
        text = TextColumn("{task.description}"), TextColumn("{task.fields[detail]}")
        columns = text[0], BarColumn(20), MofNCompleteColumn(), TimeRemainingColumn(), text[1]
        self.bars = Progress(*columns, console=_console(sys.stderr))
        self.tasks: dict[str, TaskID] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if not hasattr(record, "step") or not self.bars.console.is_terminal:
            self.bars.console.print(record.getMessage(), soft_wrap=True)
            return
        task, done, total, detail = record.step
        if task not in self.tasks:
            self.bars.start()
            self.tasks[task] = self.bars.add_task(task, total=total, detail=detail)
        self.bars.update(self.tasks[task], completed=done, total=total, detail=detail)


@contextmanager
def progress_on_stderr() -> Iterator[None]:
    """Show notices and progress while the block runs."""
    handler, level = _Handler(), log.level
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        if handler.tasks:
            handler.bars.stop()


def _shown(kpis: dict[str, Any], pattern: str, *names: str) -> str:
    return " / ".join("n/a" if kpis[n] is None else pattern.format(kpis[n]) for n in names)


def _taxi_rows(kpis: dict[str, Any]) -> dict[str, str]:
    shown = partial(_shown, kpis)
    return {
        "Order response rate (ORR)": shown("{:.1%}", "orr"),
        "Driver income (ADI)": shown("{:,.0f}", "adi"),
        "Profit, after the cost of driving": shown("{:,.0f}", "profit"),
        "Wait, mean / median / p95": shown(
            "{:.0f} s", "wait_mean_s", "wait_median_s", "wait_p95_s"
        ),
        "Utilisation (time with a rider)": shown("{:.1%}", "utilisation"),
        "Empty distance": f"{shown('{:,.0f} km', 'empty_km')} ({shown('{:.1%}', 'empty_share')})",
        **(
            {"  Repositioning": shown("{:,.0f} km", "reposition_km")}
            if kpis["reposition_km"]
            else {}
        ),
        **{
            measure(name).label: measure(name).text(kpis[name])
            for names in FEATURE_KPIS.values()
            for name in names
            if name in kpis
        },
    }


def _delivery_rows(kpis: dict[str, Any]) -> dict[str, str]:
    shown = partial(_shown, kpis)
    minutes = partial(_shown, {k: v and v / 60 for k, v in kpis.items() if k.endswith("_s")})
    parts = [name for name, part in kpis.items() if name.startswith("cost_") and part]
    return {
        "Share served": shown("{:.1%}", "orr"),
        **(
            {"Share of demand served": shown("{:.1%}", "demand_served")}
            if kpis["demand_served"] != kpis["orr"]
            else {}
        ),
        "Cost": shown("{:,.0f}", "cost"),
        **{
            f"  {name[5:].replace('_', ' ').capitalize()}": shown("{:,.0f}", name) for name in parts
        },
        "Late orders": shown("{:,}", "late_orders"),
        "Lateness, mean / max": minutes("{:.1f} min", "late_mean_s", "late_max_s"),
        "Order to door, mean / p95": minutes(
            "{:.1f} min", "click_to_door_mean_s", "click_to_door_p95_s"
        ),
        "Distance": shown("{:,.0f} km", "distance_km"),
        "Time for a decision": f"{1000 * kpis['decision_mean_s']:,.2f} ms",
    }


def show_kpis(kpis: dict[str, Any], scenario: str, out: Path | None) -> None:
    """Print a run's figures."""
    shown, delivery = partial(_shown, kpis), "cost" in kpis
    rows = {
        "Orders" if delivery else "Requests": shown("{:,}", "requests"),
        "Served": shown("{:,}", "served"),
        **{
            f"  Unserved: {REASONS[reason]}": f"{count:,}"
            for reason, count in kpis["unserved"].items()
        },
        **(_delivery_rows(kpis) if delivery else _taxi_rows(kpis)),
        "Dynamism, plain / effective / windows": shown(
            "{:.2f}", "dod", "dod_effective", "dod_time_windows"
        ),
        "CPU time, set-up / simulation": shown("{:.1f} s", "setup_cpu_s", "sim_cpu_s"),
    }
    table = Table("KPI", "Value", box=None, show_header=False, pad_edge=False)
    table.columns[1].justify = "right"
    for row in rows.items():
        table.add_row(*row)
    print(f"{scenario}: {kpis['policy']}, {kpis['vehicles']:,} vehicles, seed {kpis['seed']}")
    if kpis.get("sees_future"):
        print("This policy sees the future: it is a yardstick, and could not be run in earnest.")
    print(f"Streets: {kpis['streets']}\n")
    _console(sys.stdout).print(table)
    if dropped := kpis.get("dropped_rows"):
        counts = ", ".join(f"{n:,} {reason.replace('_', ' ')}" for reason, n in dropped.items())
        print(f"\nRows of the trip file left out: {counts}")
    if out:
        print(f"\nSaved in {out}")


def show_study(study: "Study", out: Path | None, *, as_json: bool) -> None:
    """Print a study's findings. With `as_json`, the sentences go to standard error."""
    from mobisim.studies.comparison.study import with_nulls

    if as_json:
        print(json.dumps(with_nulls(study.comparison).to_dict("records"), indent=2))
    else:
        headlines = study.headlines()
        table = Table(*headlines.columns, box=None, pad_edge=False)
        for column in table.columns:
            is_number = column.header in ("Mean", "Difference", "95% interval")
            column.justify, column.overflow = "right" if is_number else "left", "fold"
        for row in headlines.itertuples(index=False):
            table.add_row(*row)
        console = _console(sys.stdout)
        if not console.is_terminal:
            console.width = UNWRAPPED
        console.print(table)
    notes = [f"Note: {note}" for note in study.notes]
    for lines in filter(None, (study.summary, notes, [f"Saved in {out}"] if out else [])):
        print("", *lines, sep="\n", file=sys.stderr if as_json else sys.stdout)


def show_catalogue(catalogue: dict[str, dict[str, str]]) -> None:
    """Print the policies and scenarios."""
    for heading, entries in catalogue.items():
        print(f"{heading.capitalize()}:")
        width = max(map(len, entries))
        for name, summary in entries.items():
            print(f"  {name:{width}}  {summary}")
