"""What the report of one run says."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from mobisim.analysis import charts, maps
from mobisim.analysis.animation import animation_of
from mobisim.analysis.equity import FEWEST_REQUESTS, fairness
from mobisim.analysis.fleet import by_vehicle
from mobisim.analysis.labels import FEATURE_KPIS, REASONS, measure, time_of_day
from mobisim.analysis.places import NoMap, Places, places_of
from mobisim.analysis.saved_files import file_name
from mobisim.analysis.service import by_hour, by_zone, overall
from mobisim.analysis.sources import Run, duration_s, has_metres, is_delivery, opening_s
from mobisim.progress import log
from mobisim.studies.reporting.parts import (
    Page,
    Section,
    Table,
    frame_table,
    picture,
    settings_table,
)
from mobisim.studies.wording import SEES_FUTURE, counted, tally

TAXI_HEADLINES = ("orr", "adi", "wait_mean_s", "utilisation", "empty_share")
DELIVERY_HEADLINES = ("orr", "cost", "click_to_door_mean_s", "late_orders", "distance_km")
KPI_GROUPS = {
    "Service": (
        *("requests", "served", "orr", "response_mean_s", "pickup_mean_s", "wait_mean_s"),
        *("wait_median_s", "wait_p95_s", "click_to_door_mean_s", "click_to_door_p95_s"),
        *("late_orders", "late_mean_s", "late_max_s"),
    ),
    "Fleet": (
        *("vehicles", "adi", "profit", "cost", "cost_driving", "cost_waiting", "cost_lateness"),
        *("cost_lead_time", "cost_rejection", "utilisation", "trips", "driving_s", "distance_km"),
        *("empty_km", "reposition_km", "empty_share"),
    ),
    **FEATURE_KPIS,
    "Fairness and dynamism": (
        *("income_gini", "workload_gini", "zone_orr_gini", "zone_orr_min", "zone_orr_max"),
        *("dod", "dod_effective", "dod_time_windows"),
    ),
}
WORST_ZONES = 5
LISTED_ZONES = 2000


def run_page(run: Run, name: str) -> Page:
    """Return the report of a run. `name` is its folder's, or empty."""
    places, trouble = places_or_reason(run)
    figures = overall(run).iloc[0].to_dict() | fairness(run).iloc[0].to_dict() | run.kpis
    headlines = DELIVERY_HEADLINES if is_delivery(run) else TAXI_HEADLINES
    sections = [
        animation_section(run, places, trouble),
        Section("Key figures", tables=_kpi_tables(run, figures)),
        _day_section(run),
        *([_zone_section(run)] if places and len(run.requests) else []),
        _vehicle_section(run, places),
        provenance(run.scenario, run.manifest),
    ]
    return Page(
        kicker=" · ".join(filter(None, [f"{kind_of(run.scenario)} simulation", name])),
        title=f"{run.kpis['policy']} with {counted(len(run.vehicles), 'vehicle')}",
        setting=f"{setting_of(run)} · seed {run.kpis['seed']}",
        verdict=_verdict(run),
        notes=_notes(run),
        sections=sections,
        from_osm=bool(places and places.from_osm),
        headlines={
            measure(key).label: measure(key).text(figures[key])
            for key in headlines
            if figures.get(key) is not None
        },
    )


def kind_of(scenario: Mapping[str, Any]) -> str:
    """Name the kind of scenario."""
    return str(scenario.get("kind", "taxi")).capitalize()


def setting_of(run: Run) -> str:
    """Say where and when a run took place."""
    hours = " to ".join(time_of_day(opening_s(run) + s) for s in (0, duration_s(run)))
    return f"Streets: {run.kpis.get('streets', 'not recorded')} · {hours}"


def places_or_reason(run: Run) -> tuple[Places | None, str]:
    """Return a run's places if they can be found, and anything amiss, which is also logged."""
    places: Places | None
    try:
        places = places_of(run)
        trouble = places.note
    except NoMap as error:
        places, trouble = None, str(error)
    if trouble:
        log.warning("%s", trouble)
    return places, trouble


def animation_section(run: Run, places: Places | None, trouble: str, lead: str = "") -> Section:
    """Return the animated map, or the reason why there is none."""
    title = "The fleet on the move"
    if not places or not len(run.vehicles):
        return Section(title, warning=trouble or "No vehicle was used.")
    animation = animation_of(run, places)
    shown, fleet = animation["vehicles"]
    text = [lead, "Press play, or drag the slider. Drag the map to pan, and double-click to zoom."]
    if not places.roads:
        text.append("A benchmark instance has no streets, so legs are drawn straight.")
    if shown < fleet:
        text.append(f"To keep the file small, it shows {shown:,} of the {fleet:,} vehicles.")
    if animation["marksShare"] < 1:
        text.append(f"It marks a sample of {animation['marksShare']:.0%} of the requests.")
    return Section(title, " ".join(filter(None, text)), trouble, animation)


def _verdict(run: Run) -> list[str]:
    kpis, noun = run.kpis, "order" if is_delivery(run) else "request"
    if not kpis["requests"]:
        return [f"There were no {noun}s."]

    def shown(key: str) -> str:
        return measure(key).text(kpis[key])

    outcome = f"The fleet served {shown('served')} of {counted(kpis['requests'], noun)}"
    if is_delivery(run):
        outcome += f" ({shown('orr')}), {shown('late_orders')} late, at a cost of {shown('cost')}."
    elif kpis["served"]:
        outcome += f" ({shown('orr')}) and earned {shown('adi')} in fares."
    else:
        outcome += "."
    hours = by_hour(run).query("requests >= @FEWEST_REQUESTS")
    if hours.orr.nunique() < 2:
        return [outcome]
    worst = hours.orr.idxmin()
    share = measure("orr").text(hours.orr[worst])
    return [outcome, f"Service was weakest from {worst}:00 to {worst + 1}:00, at {share}."]


def _notes(run: Run) -> list[str]:
    notes = [
        "This is one simulated day with one seed. To judge a policy against another, use "
        "mobisim compare.",
        "Waits and times are over served requests, so refusing hard ones lowers them.",
    ]
    if run.kpis.get("sees_future"):
        notes.append(f"This policy {SEES_FUTURE}")
    if dropped := run.kpis.get("dropped_rows"):
        notes.append(f"Rows of the trip file left out: {tally(dropped)}.")
    return notes


def _unused(run: Run) -> list[str]:
    """A delivery has no fares, and what its customer waits for is the door, not the loading."""
    taxis_only = ["adi", "response_mean_s", "pickup_mean_s", "wait_mean_s", "wait_p95_s"]
    return taxis_only if is_delivery(run) else []


def _kpi_tables(run: Run, figures: Mapping[str, Any]) -> list[Table]:
    unused = _unused(run)
    groups = {
        caption: [
            (measure(key).label, measure(key).text(figures[key]))
            for key in keys
            if pd.notna(figures.get(key)) and key not in unused
        ]
        for caption, keys in KPI_GROUPS.items()
    }
    groups["Service"][2:2] = [
        (f"Unserved: {REASONS.get(status, status)}", f"{count:,}")
        for status, count in run.kpis.get("unserved", {}).items()
    ]
    return [Table(rows, caption=caption) for caption, rows in groups.items() if rows]


def _day_section(run: Run) -> Section:
    drawn = [charts.service_chart, charts.wait_chart, charts.state_chart]
    drawn += [charts.distance_chart] if has_metres(run) else []
    drawn += (
        [charts.lorenz_chart] if is_delivery(run) else [charts.income_chart, charts.lorenz_chart]
    )
    hours = by_hour(run).drop(columns=["unserved", "driving_s", *_unused(run)], errors="ignore")
    hours.insert(0, "Hour", [f"{hour}:00" for hour in hours.index])
    return Section(
        "Through the day",
        "Requests count in the hour in which they were made."
        + " Orders known at the start count in the first." * is_delivery(run),
        pictures=[picture(chart(run)) for chart in drawn],
        details={"Every hour": frame_table(hours)},
    )


def _zone_section(run: Run) -> Section:
    zones = by_zone(run)
    table = zones.drop(columns=["geometry", *_unused(run)], errors="ignore")
    table = table.rename(columns={"name": "Zone"})
    worst = table[(table.requests >= FEWEST_REQUESTS) & (table.unserved > 0)]
    worst = worst.nsmallest(WORST_ZONES, "orr")
    busiest = table.nlargest(LISTED_ZONES, "requests")
    where = "Orders count at the customer" if is_delivery(run) else "Requests count at the origin"
    caption = f"The least served zones, of those with {FEWEST_REQUESTS} requests or more"
    listed = "Every zone" if len(busiest) == len(table) else f"The {len(busiest):,} busiest zones"
    return Section(
        "Across the city",
        f"{where}. Zones are {zones.attrs['zones']}.",
        pictures=[
            picture(draw(run)) for draw in (maps.demand_map, maps.unserved_map, maps.wait_map)
        ],
        tables=[frame_table(worst, caption)] if len(worst) else [],
        details={listed: frame_table(busiest)},
    )


def _vehicle_section(run: Run, places: Places | None) -> Section:
    figures = [charts.gantt_chart(run)]
    if places and is_delivery(run) and len(run.legs):
        figures.append(maps.route_map(run))
        if run.legs.vehicle_id.nunique() > 1:
            figures.append(maps.route_map(run, vehicles=[by_vehicle(run).served.idxmax()]))
    return Section("Vehicle by vehicle", pictures=[picture(figure) for figure in figures])


def provenance(scenario: Mapping[str, Any], manifest: Mapping[str, Any]) -> Section:
    """Return the settings, versions and inputs of a run or a study."""
    inputs = {file_name(path): sha256 for path, sha256 in manifest.get("inputs", {}).items()}
    details = {
        "The scenario": settings_table(scenario),
        "Policies, versions and input hashes": settings_table({**manifest, "inputs": inputs}),
    }
    return Section("How it was run", details=details)
