"""Tables, charts and maps of a run or a study, in memory or in a saved folder."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that a simulation imports neither matplotlib nor the GIS libraries.
# Those that open folders or run policies live in `studies`, the layer that can.
_LAZY = {
    **{
        name: f"studies.reporting.analysing:{name}"
        for name in (
            *("overall", "by_hour", "by_zone", "by_vehicle", "vehicle_states", "request_times"),
            *("fairness", "lorenz", "request_points", "routes", "by_charger"),
            *("service_chart", "wait_chart", "state_chart", "distance_chart", "income_chart"),
            *("lorenz_chart", "gantt_chart"),
            *("zone_map", "demand_map", "unserved_map", "wait_map", "difference_map", "route_map"),
            *("forest_plot", "seed_chart", "sweep_chart"),
        )
    },
    "export_csv": "studies.reporting.exporting:export_csv",
    "export_geopackage": "studies.reporting.exporting:export_geopackage",
    "gini": "inequality:gini",
    "learned_values": "studies.reporting.value_maps:learned_values",
    "learning_curve": "curves:learning_curve",
    "value_map": "studies.reporting.value_maps:value_map",
}
__all__ = sorted(_LAZY)


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'mobisim.analysis' has no attribute {name!r}")
    module, _, attribute = _LAZY[name].partition(":")
    return getattr(import_module(f"{'mobisim' if '.' in module else __name__}.{module}"), attribute)


def __dir__() -> list[str]:
    return __all__
