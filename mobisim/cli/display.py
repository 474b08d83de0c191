"""Tables and progress for the terminal."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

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

from mobisim.progress import log

REASONS = {
    "no_vehicle": "no vehicle in reach",
    "not_matched": "not matched in time",
    "cancelled": "rider cancelled",
    "party_too_large": "party too large",
}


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
        self.bars.update(self.tasks[task], completed=done, detail=detail)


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


def show_kpis(kpis: dict[str, Any], scenario: str, out: Path | None) -> None:
    """Print a run's figures."""

    def shown(pattern: str, *names: str) -> str:
        return " / ".join("n/a" if kpis[n] is None else pattern.format(kpis[n]) for n in names)

    rows = {
        "Requests": shown("{:,}", "requests"),
        "Served": shown("{:,}", "served"),
        **{
            f"  Unserved: {REASONS[reason]}": f"{count:,}"
            for reason, count in kpis["unserved"].items()
        },
        "Order response rate (ORR)": shown("{:.1%}", "orr"),
        "Driver income (ADI)": shown("{:,.0f}", "adi"),
        "Wait, mean / median / p95": shown(
            "{:.0f} s", "wait_mean_s", "wait_median_s", "wait_p95_s"
        ),
        "Utilisation (time with a rider)": shown("{:.1%}", "utilisation"),
        "Empty distance": f"{shown('{:,.0f} km', 'empty_km')} ({shown('{:.1%}', 'empty_share')})",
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
    print(f"Streets: {kpis['streets']}\n")
    _console(sys.stdout).print(table)
    if dropped := kpis["dropped_rows"]:
        counts = ", ".join(f"{n:,} {reason.replace('_', ' ')}" for reason, n in dropped.items())
        print(f"\nRows of the trip file left out: {counts}")
    if out:
        print(f"\nSaved in {out}")


def show_catalogue(catalogue: dict[str, dict[str, str]]) -> None:
    """Print the policies and scenarios."""
    for heading, entries in catalogue.items():
        print(f"{heading.capitalize()}:")
        width = max(map(len, entries))
        for name, summary in entries.items():
            print(f"  {name:{width}}  {summary}")
