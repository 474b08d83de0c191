"""What the report of a study says."""

from contextlib import suppress

from mobisim.analysis import charts, maps, study_charts
from mobisim.analysis.labels import measure
from mobisim.errors import InputError
from mobisim.studies.comparison.study import Study
from mobisim.studies.reporting.parts import Page, Section, Table, frame_table, picture
from mobisim.studies.reporting.run_page import (
    animation_section,
    kind_of,
    places_or_reason,
    provenance,
    setting_of,
)
from mobisim.studies.results import Result
from mobisim.studies.wording import counted

# Beyond these, a chart is too tall to read and a table too long to load.
CHARTED_ROWS = 60
LISTED_RUNS = 5000
UNFOLDED_ROWS = 16


def study_page(study: Study, name: str) -> Page:
    """Return the report of a study. `name` is its folder's, or empty."""
    sections = [_difference_section(study), _spread_section(study)]
    if len(study.sizing):
        sections.insert(0, _sizing_section(study))
    setting, from_osm = counted(len(study.runs), "run"), False
    try:
        day = study.example()
    except InputError as error:
        sections.append(Section("An example day", warning=f"It cannot be shown. {error}"))
    else:
        places, trouble = places_or_reason(day)
        fleet, from_osm = counted(len(day.vehicles), "vehicle"), bool(places and places.from_osm)
        same_fleet = [fleet] * ("fleet.size" not in study.swept)
        setting = " · ".join([setting_of(day), *same_fleet, setting])
        lead = f"One day under {study.best}, with {fleet} and seed {day.kpis['seed']}."
        sections.append(animation_section(day, places, trouble, lead))
        sections.append(_for_whom_section(study, day, mapped=places is not None))
    sections.append(provenance(study.scenario, study.manifest))
    baseline, *others = study.policies
    return Page(
        kicker=" · ".join(filter(None, [f"{kind_of(study.scenario)} study", name])),
        title=f"{', '.join(others)} against {baseline}" if others else f"A study of {baseline}",
        setting=setting,
        verdict=study.summary,
        notes=study.notes,
        sections=sections,
        from_osm=from_osm,
    )


def _rows(study: Study) -> int:
    return int((study.comparison.kpi == study.kpi).sum())


def _difference_section(study: Study) -> Section:
    paired, keys = len(study.policies) > 1, ["policy", *study.swept]
    means = study.runs.groupby(keys, sort=False, dropna=False)[_kpis(study)].mean().reset_index()
    deciding, others = _headline_tables(study)
    folded = {others.caption: others} if len(others.rows) > UNFOLDED_ROWS else {}
    return Section(
        f"Differences from {study.policies[0]}" if paired else "Key figures",
        "Dots are mean differences on the same days, and lines their 95% intervals. One that "
        "crosses zero decides nothing." * paired,
        pictures=[picture(study_charts.forest_plot(study))]
        if paired and _rows(study) <= CHARTED_ROWS
        else [],
        tables=[deciding] if folded else [deciding, others],
        details=folded | {"The mean of every KPI": frame_table(means, text_columns=len(keys))},
    )


def _kpis(study: Study) -> list[str]:
    return list(dict.fromkeys(study.comparison.kpi))


def _headline_tables(study: Study) -> tuple[Table, Table]:
    """Return a table of the deciding KPI, and one of the other headlines."""
    table, texts = study.headlines(), len(study.swept) + 1
    deciding = table.KPI.eq(study.kpi)
    first, rest = table[deciding].drop(columns="KPI"), table[~deciding]
    labels = rest.KPI.map(lambda kpi: measure(kpi).label).mask(rest.KPI.duplicated(), "")
    caption = f"{measure(study.kpi).label}, which decides the verdict"
    return (
        Table(first.to_numpy().tolist(), list(first), caption, texts),
        Table(rest.assign(KPI=labels).to_numpy().tolist(), list(rest), "Other KPIs", texts + 1),
    )


def _spread_section(study: Study) -> Section:
    swept = [key for key in study.swept if study.runs[key].nunique() > 1]
    figures = [study_charts.sweep_chart(study, key=key) for key in swept]
    if _rows(study) <= CHARTED_ROWS:
        figures.append(study_charts.seed_chart(study))
    keys = [key for key in study.runs if key in ("policy", "seed", "day", *study.swept)]
    runs = study.runs[[*keys, *study_charts.leading_kpis(study)]].head(LISTED_RUNS)
    listed = "Every run" if len(runs) == len(study.runs) else f"The first {len(runs):,} runs"
    return Section(
        "Run by run",
        "Lines are means, and bands span the runs. " * bool(swept)
        + "The runs' own spread is not the uncertainty of a paired difference.",
        pictures=[picture(figure) for figure in figures],
        details={listed: frame_table(runs, text_columns=len(keys))},
    )


def _sizing_section(study: Study) -> Section:
    keys = list(study.sizing.columns[: study.sizing.columns.get_loc("kpi")])
    rows = []
    for row in study.sizing.to_dict("records"):
        shown = measure(row["kpi"])
        low, high = shown.text(row["mean_low"]), shown.text(row["mean_high"])
        met = "yes, the smallest" if row["smallest"] else "yes" if row["meets"] else "no"
        figures = shown.text(row["target"]), shown.text(row["mean"]), f"{low} to {high}", met
        rows.append([*(row[key] for key in keys), shown.label, *figures])
    head = [*keys, "KPI", "Target", "Mean", "95% interval", "Met"]
    return Section(
        "Fleet sizes tried",
        "A size meets a target if the whole interval of its mean does.",
        tables=[Table(rows, head, text_columns=len(keys) + 1)],
    )


def _for_whom_section(study: Study, day: Result, *, mapped: bool) -> Section:
    figures = [charts.service_chart(day), charts.state_chart(day)]
    text = f"The same day under {study.best}."
    if mapped and len(day.requests):
        figures.append(maps.demand_map(day))
        rival = next((name for name in study.policies if name != study.best), None)
        zoned = [maps.unserved_map(day), maps.wait_map(day)]
        with suppress(InputError):  # the rival's example failed, or there is no rival
            other = study.example(rival or "")
            columns = "orr", maps.wait_column(day)
            zoned = [maps.difference_map(day, other, column) for column in columns]
            text += f" The last two maps subtract {rival}'s figures; blue is better."
        figures += zoned
    text += " One day carries no interval, and zones with few requests differ by chance."
    return Section("When, and for whom", text, pictures=[picture(figure) for figure in figures])
