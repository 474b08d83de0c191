"""Read a study file, and lay a call's own arguments over it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mobisim.errors import InputError
from mobisim.paths import bundled
from mobisim.policies.registry import is_file_spec, is_registered
from mobisim.scenario import yaml_text
from mobisim.scenario.loading import PATH_KEYS, find_scenario
from mobisim.scenario.validation import validate
from mobisim.studies.comparison.design import Design, Entry
from mobisim.studies.workers.user_code import DATA_FILE


def design_of(name: str | Path, arguments: Mapping[str, Any]) -> Design:
    """Return the study of a scenario, or that of a study file. Arguments of None are not given."""
    given = {key: value for key, value in arguments.items() if value is not None}
    shipped = bundled("scenarios").parent / name
    in_bundle = Path(name).parent == Path("scenarios/studies") and shipped.is_file()
    path = shipped if in_bundle and not Path(name).exists() else find_scenario(name)
    # A scenario that is not UTF-8 is refused when it is loaded.
    values = yaml_text.parse(path.read_text("utf-8-sig", errors="replace"), str(path))
    if not isinstance(values, dict) or not values.keys() & {"scenario", "policies"}:
        if "policies" not in given:
            raise InputError("Name the policies to compare, as in --policies km,myopic.")
        return validate(Design, given | {"scenario": path}, lambda key: "The study")

    values = {key: value for key, value in values.items() if value is not None}
    written = validate(Design, _with_stand_ins(values, given), lambda key: str(path))
    values |= _located(written, path.parent)
    for key in ("set", "sweep"):  # an argument replaces only the file's value for the same key
        replaced = {str(k).strip().lower() for s in ("set", "sweep") for k in given.get(s, ())}
        kept = {k: value for k, value in values[key].items() if k not in replaced}
        values[key] = kept | dict(given.get(key, {}))
    others = {key: value for key, value in given.items() if key not in ("set", "sweep")}
    return validate(Design, values | others, lambda key: f"{path} (with arguments)")


def _with_stand_ins(values: dict[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Flatten the file's nested keys, and fill in from the arguments what it leaves out."""
    dotted = {
        key: _dotted(values[key]) for key in ("set", "sweep") if isinstance(values.get(key), dict)
    }
    return {k: v for k, v in given.items() if k not in ("set", "sweep")} | values | dotted


def _dotted(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= (
            _dotted(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat


def _located(design: Design, folder: Path) -> dict[str, Any]:
    """Return the keys that may hold paths, with those taken from the file's `folder`."""

    def beside(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [beside(item) for item in value]
        return value and str(folder / Path(value).expanduser())

    def if_there(value: Any) -> Any:
        return beside(value) if Path(beside(str(value))).exists() else value

    def policy(spec: Any) -> Any:
        if not isinstance(spec, str):
            return spec
        parts = (part.strip() for part in spec.split("+"))
        return "+".join(
            p if is_registered(p.lower()) else beside(p) if is_file_spec(p) else if_there(p)
            for p in parts
        )

    def options(entry: Entry) -> dict[str, Any]:
        items = entry.options.items()
        return {k: if_there(v) if DATA_FILE.fullmatch(str(v)) else v for k, v in items}

    return {
        "scenario": if_there(design.scenario),
        "days": [if_there(day) for day in design.days],
        "policies": [
            {"policy": policy(e.policy), "name": e.name or e.spelled, "options": options(e)}
            for e in design.policies
        ],
        **{
            name: {key: beside(value) if key in PATH_KEYS else value for key, value in keys.items()}
            for name, keys in (("set", design.set), ("sweep", design.sweep))
        },
    }
