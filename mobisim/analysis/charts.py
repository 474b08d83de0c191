"""Charts of one run."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from mobisim.analysis import fleet, style
from mobisim.analysis.equity import lorenz
from mobisim.analysis.inequality import gini
from mobisim.analysis.service import by_hour
from mobisim.analysis.sources import Run, duration_s, is_delivery, opening_s
from mobisim.analysis.style import BLUE, GREEN, GREY, ORANGE, RED
from mobisim.errors import InputError
from mobisim.network.speeds import HOUR_S

VANS_CHARTED, TAXIS_CHARTED = 30, 12


def _hours(run: Run, seconds: object) -> np.ndarray:
    return (opening_s(run) + np.asarray(seconds, float)) / HOUR_S


def _hourly(run: Run, title: str, unit: str) -> tuple[Figure, Axes, pd.DataFrame]:
    """Start a chart over the hours up to the last request's."""
    table = by_hour(run)
    table = table.loc[: max(table.index[table.requests > 0], default=table.index[0])]
    figure, (axes,) = style.new_chart()
    style.set_title(axes, title)
    style.clock_axis(axes, table.index[0], table.index[-1] + 1)
    axes.set_ylabel(unit)
    return figure, axes, table


def _stack(figure: Figure, axes: Axes, parts: dict[str, tuple[pd.Series, str]]) -> None:
    bars, below = [], 0
    for values, colour in parts.values():
        bars.append(axes.bar(values.index + 0.5, values, 0.86, bottom=below, color=colour))
        below += values
    axes.use_sticky_edges = False
    axes.set_ylim(bottom=0)
    style.add_legend(figure, bars, list(parts))


def service_chart(run: Run) -> Figure:
    """Draw served and unserved requests by hour."""
    noun = "Orders" if is_delivery(run) else "Requests"
    figure, axes, table = _hourly(run, f"{noun} by hour", noun)
    _stack(figure, axes, {"Served": (table.served, BLUE), "Unserved": (table.unserved, RED)})
    axes.yaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    return figure


def wait_chart(run: Run) -> Figure:
    """Draw served requests' waits by hour: until pickup for riders, and to the door for orders."""
    lines = {
        "wait_p95_s": ("95th percentile", GREY),
        "wait_mean_s": ("Mean wait", BLUE),
        "pickup_mean_s": ("Pickup", ORANGE),
        "response_mean_s": ("Response", GREEN),
    }
    if is_delivery(run):
        lines = {
            "click_to_door_p95_s": ("95th percentile", GREY),
            "click_to_door_mean_s": ("Mean to the door", BLUE),
            "wait_mean_s": ("Mean to loading", ORANGE),
        }
    title = "Order to door, by hour of ordering" if is_delivery(run) else "Waits by hour"
    figure, axes, table = _hourly(run, title, "Minutes")
    drawn = [
        axes.plot(table.index + 0.5, table[name] / 60, "o-", color=colour, markersize=3)[0]
        for name, (_, colour) in lines.items()
    ]
    axes.set_ylim(0, 1.05 * max(axes.get_ylim()[1], 0.1))
    style.add_legend(figure, drawn, [label for label, _ in lines.values()])
    return figure


def distance_chart(run: Run) -> Figure:
    """Draw loaded and empty distance by hour."""
    figure, axes, table = _hourly(run, "Distance by hour", "Kilometres")
    if "distance_km" not in table:
        raise InputError("This benchmark instance has travel times, but no distances.")
    loaded = "Loaded" if is_delivery(run) else "With a rider"
    loaded_km = table.distance_km - table.empty_km
    _stack(figure, axes, {loaded: (loaded_km, BLUE), "Empty": (table.empty_km, ORANGE)})
    return figure


def income_chart(run: Run) -> Figure:
    """Draw a taxi fleet's income and profit by hour."""
    if is_delivery(run):
        raise InputError("A delivery run has costs, but no income. Its KPIs list the costs.")
    figure, axes, table = _hourly(run, "Income and profit by hour", "Fares")
    drawn = {"Driver income (ADI)": axes.bar(table.index + 0.5, table.adi, 0.86, color="#a9cbe8")}
    if "profit" in table:
        drawn["Profit"] = axes.bar(table.index + 0.5, table.profit, 0.86, color=BLUE)
    style.add_legend(figure, list(drawn.values()), list(drawn))
    return figure


def state_chart(run: Run) -> Figure:
    """Draw how many vehicles were in each state through the day."""
    day_s, states = duration_s(run), fleet.counted_states(run)
    table = fleet.vehicle_states(run, step_s=day_s / (48 if len(run.vehicles) < 100 else 144))
    figure, (axes,) = style.new_chart()
    edges_h = _hours(run, [*table.index, day_s])
    below, drawn = np.zeros(len(table)), {}
    for state in states:
        if table[state.key].any():
            above = below + table[state.key].to_numpy()
            drawn[state.label] = axes.stairs(
                above, edges_h, baseline=below, fill=True, color=state.colour, linewidth=0
            )
            below = above
    style.set_title(axes, "The fleet through the day")
    style.clock_axis(axes, edges_h[0], edges_h[-1])
    axes.set(ylabel="Vehicles", ylim=(0, max(1, below.max())))
    style.add_legend(figure, list(drawn.values()), list(drawn))
    return figure


def lorenz_chart(run: Run) -> Figure:
    """Draw the Lorenz curve of drivers' income, or of orders per vehicle."""
    curve, what = 100 * lorenz(run), "orders" if is_delivery(run) else "income"
    figure, (axes,) = style.new_chart()
    (equal,) = axes.plot([0, 100], [0, 100], "--", color=GREY)
    (actual,) = axes.plot(curve.vehicle_share, curve.share, color=BLUE, linewidth=2)
    axes.fill_between(curve.vehicle_share, curve.share, curve.vehicle_share, color=BLUE, alpha=0.12)
    axes.set(xlim=(0, 100), ylim=(0, 100), ylabel=f"Share of {what}, %")
    axes.set_xlabel(f"Share of vehicles, from the lowest {what} up, %")
    style.set_title(axes, f"How evenly vehicles share the {what}")
    labels = f"Lorenz curve, Gini {gini(curve.share.diff().dropna()):.3f}", "Equal shares"
    style.add_legend(figure, [actual, equal], labels)
    return figure


def gantt_chart(run: Run, *, vehicles: Sequence[int] | None = None) -> Figure:
    """Draw each vehicle's legs and deliveries along the clock; by default, for a sample."""
    most = VANS_CHARTED if is_delivery(run) else TAXIS_CHARTED
    ids = pd.Index(fleet.chosen_vehicles(run, vehicles, most))
    figure, (axes,) = style.new_chart((style.PAGE_WIDTH, 1.3 + 0.26 * max(2, len(ids))))
    *moving, resting = fleet.states_of(run)

    def bars(rows: np.ndarray, start_s: object, end_s: object, colour: str, height: float) -> None:
        spans = np.column_stack([_hours(run, start_s), _hours(run, end_s) - _hours(run, start_s)])
        for row in range(len(ids)):
            axes.broken_barh(spans[rows == row].tolist(), (row - height / 2, height), fc=colour)

    worker, *spells_s = fleet.spells_s(run)
    bars(
        ids.get_indexer(run.vehicles.vehicle_id)[worker],
        spells_s[0],
        spells_s[1],
        style.FAINT,
        0.62,
    )
    rows, states = ids.get_indexer(run.legs.vehicle_id), fleet.leg_states(run)
    handles: dict[str, object] = {}
    for number, state in enumerate(moving):
        if (shown := (states == number) & (rows >= 0)).any():
            bars(rows[shown], run.legs.start_s[shown], run.legs.end_s[shown], state.colour, 0.62)
            handles[state.label] = Patch(color=state.colour)
    if fleet.is_electric(run):
        for state, ends in zip(
            fleet.AT_CHARGERS, (("end_s", "plug_s"), ("plug_s", "unplug_s")), strict=True
        ):
            shown = run.legs.charger.notna().to_numpy() & (rows >= 0)
            bars(
                rows[shown], run.legs[ends[0]][shown], run.legs[ends[1]][shown], state.colour, 0.62
            )
            handles[state.label] = Patch(color=state.colour)
    handles[resting.label] = Patch(color=style.FAINT)
    if is_delivery(run):
        handles |= _drop_offs(run, axes, ids)
    axes.set_yticks(range(len(ids)), [style.plain(name) for name in fleet.vehicle_names(run)[ids]])
    axes.set_ylim(max(1, len(ids)) - 0.4, -0.6)
    axes.grid(False, axis="y")
    style.clock_axis(axes, *_hours(run, [0, duration_s(run)]))
    some = f": {len(ids)} of {len(run.vehicles):,}" if len(ids) < len(run.vehicles) else ""
    style.set_title(axes, f"Each vehicle's day{some}")
    style.add_legend(figure, list(handles.values()), list(handles))
    return figure


def _drop_offs(run: Run, axes: Axes, ids: pd.Index) -> dict[str, Line2D]:
    served = run.requests[run.requests.vehicle_id.isin(ids)]
    late = served.late_s > 0
    marks = {"Drop-off": (served[~late], style.INK, 2.5), "Late drop-off": (served[late], RED, 5)}
    return {
        label: axes.plot(
            _hours(run, some.dropoff_s), ids.get_indexer(some.vehicle_id), "o", c=colour, ms=size
        )[0]
        for label, (some, colour, size) in marks.items()
        if len(some)
    }
