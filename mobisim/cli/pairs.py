"""Read the KEY=VALUE pairs of --set and --sweep."""

from typing import Any

from mobisim.errors import InputError


def overrides(settings: list[str] | None) -> dict[str, Any]:
    """Return the values of --set by key."""
    pairs = (_pair("--set", setting, "fleet.size=3000") for setting in settings or [])
    return {key: _value(text, f"--set {key}") for key, text in pairs}


def sweeps(settings: list[str] | None) -> dict[str, list[Any]]:
    """Return the lists of --sweep by key."""
    swept: dict[str, list[Any]] = {}
    for setting in settings or []:
        key, text = _pair("--sweep", setting, "fleet.size=2000,3000")
        if (key := key.lower()) in swept:
            raise InputError(f"--sweep {key} is given twice. List its values once.")
        if text.startswith(tuple("[{'\"")):
            swept[key] = _value(f"[{text}]", f"--sweep {key}")
        else:
            swept[key] = [part and _value(part, key) for part in map(str.strip, text.split(","))]
    return swept


def _pair(flag: str, setting: str, example: str) -> tuple[str, str]:
    key, equals, text = (part.strip() for part in setting.partition("="))
    if not key or not equals:
        raise InputError(f"{flag} {setting}: write key=value, as in {flag} {example}.")
    return key, text


def _value(text: str, source: str) -> Any:
    from mobisim.scenario import yaml_text  # --help has no use for it

    # Anything else is taken as typed: a path may hold '#' or ': '.
    structured = text[:1] in "[{'\"" or text.lower() in yaml_text.NULLS
    return yaml_text.parse(text, source) if structured else text
