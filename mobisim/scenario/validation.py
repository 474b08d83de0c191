"""Check values against settings, with messages that name the source, the key and a remedy."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError

from mobisim.errors import InputError, suggest

M = TypeVar("M", bound=BaseModel)


def validate(
    model: type[M], values: Mapping[str, Any], source: str | Callable[[str], str], prefix: str = ""
) -> M:
    """Build `model` from `values`. `source` says where they, or a dotted key, were written."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        # A mistyped key also shows up as a missing one; the typo is the cause.
        first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        path = [part for part in first["loc"] if isinstance(part, str)]
        key = prefix + ".".join(path)
        if first["type"] == "extra_forbidden":
            problem = f"unknown key '{key}'. {_suggest_key(model, path)}"
        elif first["type"] == "missing":
            problem = f"'{key}' is required."
        elif first["type"] in ("model_type", "dict_type"):
            problem = f"'{key}' should hold indented keys, not {first['input']!r}."
        else:
            reason = first["msg"].removeprefix("Value error, ")
            value = "" if isinstance(first["input"], Mapping) else f" is '{first['input']}'"
            subject = f"{key}{value}: " if path else ""  # a fault that spans keys names its own
            problem = f"{subject}{reason[0].lower()}{reason[1:]}"
            problem += "" if problem.endswith((".", "?")) else "."
        where = source if isinstance(source, str) else source(key)
        raise InputError(f"{where}: {problem}") from error


def _section(model: type[BaseModel], name: str) -> type[BaseModel] | None:
    annotation = model.model_fields[name].annotation
    for option in (annotation, *get_args(annotation)):
        if isinstance(option, type) and issubclass(option, BaseModel):
            return option
    return None


def _suggest_key(root: type[BaseModel], path: list[str]) -> str:
    for name, field in root.model_fields.items():
        listed = get_origin(field.annotation) is tuple
        if not listed and (section := _section(root, name)) and path[-1] in section.model_fields:
            return f"Did you mean '{name}.{path[-1]}'?"
    model = root
    for name in path[:-1]:
        model = _section(model, name) or model
    return suggest(path[-1], model.model_fields)
