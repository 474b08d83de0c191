"""Find a policy's class by name. Nothing is imported until it is asked for."""

import importlib.util
import inspect
import sys
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from mobisim.errors import InputError, PolicyError, suggest
from mobisim.storage import digest

GROUP = "mobisim.policies"
_HERE = "mobisim.policies.dispatch"
BUILT_IN = {
    "nearest": (f"{_HERE}.nearest:Nearest", "First come, first served, by the nearest vehicle"),
    "km": (f"{_HERE}.km:KM", "Most matches in each batch, then least pickup time"),
    "myopic": (f"{_HERE}.myopic:TunedMyopic", "Matching on fare less tuned time costs"),
    "value-km": (f"{_HERE}.value_km:ValueKM", "Matching on a learned table of values"),
    "dqn-km": (f"{_HERE}.ddqn_km:DQNKM", "Matching on values learned by DQN"),
    "ddqn-km": (f"{_HERE}.ddqn_km:DoubleDQNKM", "Matching on values learned by Double DQN"),
}


def registered() -> dict[str, tuple[str, str]]:
    """Return each name's `module:Class` and summary, installed plug-ins included."""
    plug_ins = {e.name.lower(): (e.value, f"Plug-in, {e.value}") for e in entry_points(group=GROUP)}
    return BUILT_IN | {name: found for name, found in plug_ins.items() if name not in BUILT_IN}


def is_file_spec(spec: str) -> bool:
    """Whether `spec` names a Python file, as in `mine.py:Class`."""
    return spec.endswith(".py") or ".py:" in spec


def policy_class(spec: str) -> type:
    """Return the class for a registered name or `file.py:Class`."""
    if is_file_spec(spec):
        return _from_file(spec)
    known = BUILT_IN if spec.lower() in BUILT_IN else registered()
    if spec.lower() not in known:
        raise InputError(
            f"Unknown policy '{spec}'. {suggest(spec, known)} "
            "A trained folder or file.py:Class also works."
        )
    try:
        return EntryPoint(spec, known[spec.lower()][0], GROUP).load()
    except (ImportError, AttributeError) as error:
        raise PolicyError(f"Policy {spec} cannot be loaded: {error}") from error


def _from_file(spec: str) -> type:
    file, _, name = (spec + ":" if spec.endswith(".py") else spec).rpartition(":")
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"Policy {spec}: there is no file {path}.")
    module_spec = importlib.util.spec_from_file_location(f"mobisim_user_{digest(path)}", path)
    assert module_spec and module_spec.loader  # true of any path that ends in .py
    module = sys.modules[module_spec.name] = importlib.util.module_from_spec(module_spec)
    sys.path.insert(0, str(path.parent))  # it may import its neighbours, as a script can
    try:
        module_spec.loader.exec_module(module)
    except Exception as error:
        raise PolicyError(f"{path} cannot be loaded: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(str(path.parent))
    classes = {key: found for key, found in vars(module).items() if inspect.isclass(found)}
    if name not in classes:
        policies = [key for key, found in classes.items() if hasattr(found, "dispatch")]
        raise InputError(
            f"Policy {spec}: name a class, as in file.py:Class. {suggest(name, policies)}"
        )
    return classes[name]
