"""The tables of a run and of a study, as text for the terminal."""

import sys
from functools import partial
from typing import TYPE_CHECKING, Any

from rich.table import Table

from mobisim.analysis.labels import FEATURE_KPIS, REASONS, measure
from mobisim.cli.terminal import console
from mobisim.studies.wording import SEES_FUTURE, tally

if TYPE_CHECKING:
    from mobisim.studies.comparison.study import Study

UNWRAPPED = 1000  # columns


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


def run_text(kpis: dict[str, Any], scenario: str) -> str:
    """Lay out a run's figures."""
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
    lines = [f"{scenario}: {kpis['policy']}, {kpis['vehicles']:,} vehicles, seed {kpis['seed']}"]
    if kpis.get("sees_future"):
        lines.append(f"This policy {SEES_FUTURE}")
    lines += [f"Streets: {kpis['streets']}", "", _rendered(table)]
    if dropped := kpis.get("dropped_rows"):
        lines += ["", f"Rows of the trip file left out: {tally(dropped)}"]
    return "\n".join(lines)


def study_table(study: "Study") -> str:
    """Lay out a study's main figures."""
    headlines = study.headlines()
    table = Table(*headlines.columns, box=None, pad_edge=False)
    for column in table.columns:
        is_number = column.header in ("Mean", "Difference", "95% interval")
        column.justify, column.overflow = "right" if is_number else "left", "fold"
    for row in headlines.itertuples(index=False):
        table.add_row(*row)
    return _rendered(table)


def study_findings(study: "Study") -> list[str]:
    """Return the lines that follow a study's table."""
    notes = [f"Note: {note}" for note in study.notes]
    return [line for part in (study.summary, notes) if part for line in ("", *part)]


def _rendered(table: Table) -> str:
    screen = console(sys.stdout)
    if not screen.is_terminal:
        screen.width = UNWRAPPED
    with screen.capture() as captured:
        screen.print(table)
    return captured.get().removesuffix("\n")
