"""Find a policy's class by name. Nothing is imported until it is asked for."""

import importlib.util
import inspect
import sys
from importlib.metadata import EntryPoint, entry_points
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from mobisim.errors import POLICY_FAULTS, InputError, PolicyError, suggest
from mobisim.storage import digest

GROUP = "mobisim.policies"
# The engine knows each kind of policy by one of these methods.
METHODS = {"taxi": ("dispatch", "pool"), "delivery": ("deliver",), "repositioning": ("reposition",)}


class Entry(NamedTuple):
    """A built-in policy: `module:Class` within `mobisim.policies`, and where it applies.

    Attributes
    ----------
    waves : true if it is only for dispatch waves, false if it is for anything else.
    drones : whether it needs a fleet with drones.
    trained : whether it learns, which no benchmark instance has the days for.
    roams : whether it steers one vehicle among customers who give up.
    foresees : whether it is shown the whole day at the start, which no outside policy can be.
    """

    where: str
    summary: str
    waves: bool | None = None
    drones: bool = False
    trained: bool = False
    roams: bool = False
    foresees: bool = False


# These solve static problems, and so can also plan a delivery scenario's trips.
SOLVERS = {
    "nazari": Entry("routing.nazari:Nazari", "Nazari's attention policy, greedy or by beam search"),
    "am": Entry("routing.am:AttentionModel", "Kool's attention model, greedy or by sampling"),
    "pomo": Entry("routing.pomo:POMO", "Attention from many starts, under eight symmetries"),
    "eas": Entry("routing.eas:EAS", "POMO, adapted to the problem at hand"),
    "clarke-wright": Entry("routing.classical:ClarkeWright", "Join routes by their savings"),
    "sweep": Entry("routing.classical:Sweep", "Fill vehicles by polar angle"),
    "ortools": Entry("routing.or_tools:ORTools", "OR-Tools' local search; it keeps time windows"),
    "pyvrp": Entry("routing.py_vrp:PyVRP", "PyVRP's iterated local search; it keeps time windows"),
}
BUILT_IN = {
    "taxi": {
        "nearest": Entry(
            "dispatch.nearest:Nearest", "First come, first served, by the nearest vehicle"
        ),
        "km": Entry("dispatch.km:KM", "Most matches in each batch, then least pickup time"),
        "myopic": Entry("dispatch.myopic:TunedMyopic", "Matching on fare less tuned time costs"),
        "value-km": Entry("dispatch.value_km:ValueKM", "Matching on a learned table of values"),
        "dqn-km": Entry("dispatch.ddqn_km:DQNKM", "Matching on values learned by DQN"),
        "ddqn-km": Entry(
            "dispatch.ddqn_km:DoubleDQNKM", "Matching on values learned by Double DQN"
        ),
        "cvnet": Entry("dispatch.cvnet:CVNet", "Matching on a cerebellar value network"),
        "online-km": Entry(
            "dispatch.online_km:OnlineKM", "Values corrected during the day; it repositions"
        ),
        "delayed-km": Entry(
            "dispatch.delayed_km:DelayedKM", "Requests learn when to wait for a better match"
        ),
        "mean-field": Entry(
            "dispatch.mean_field:MeanField", "Drivers choose orders, by mean-field learning"
        ),
        "coride": Entry(
            "dispatch.coride.agent:CoRide", "Managers and workers dispatch and reposition"
        ),
        "ev-value": Entry(
            "dispatch.ev_value:EVValue", "Electric taxis serve, wait or charge by value"
        ),
        "insertion": Entry("pooling.insertion:Insertion", "Pooling by cheapest insertion"),
        "rtv": Entry("pooling.rtv:RTV", "Pooling by trips and an integer programme"),
        "neuradp": Entry("pooling.neuradp:NeurADP", "That programme, with learned values"),
    },
    "repositioning": {
        "reactive": Entry("reposition.reactive:Reactive", "Idle vehicles go to unmatched requests"),
        "flow": Entry("reposition.flow:Flow", "Min-cost flow on a forecast from past days"),
        "cdqn": Entry("reposition.cdqn:CDQN", "Contextual DQN over neighbouring zones"),
        "ca2c": Entry("reposition.ca2c:CA2C", "Contextual actor-critic over neighbouring zones"),
        "movi": Entry("reposition.movi:MOVI", "Each vehicle picks a destination, by DQN on maps"),
    },
    "delivery": {
        "myopic": Entry("delivery.myopic:CheapestInsertion", "Cheapest insertion"),
        "myopic-sa": Entry(
            "delivery.myopic_sa:MyopicAnnealing", "Cheapest insertion, then annealing"
        ),
        "avi": Entry(
            "delivery.avi:AVI", "A learned table of what spare time is worth", trained=True
        ),
        "msa": Entry("delivery.msa:MSA", "Consensus among plans for sampled futures", waves=False),
        "drlsa": Entry("delivery.drlsa:DRLSA", "Annealing guided by a value network", trained=True),
        "same-day-dqn": Entry(
            "delivery.same_day_dqn:SameDayDQN",
            "Van, drone or nobody, by DQN",
            drones=True,
            trained=True,
        ),
        "drone-threshold": Entry(
            "delivery.drone_threshold:TunedThreshold",
            "Van, drone or nobody, by tuned thresholds",
            drones=True,
            trained=True,
        ),
        "icd": Entry("delivery.icd:ICD", "Iterative conditional dispatch, for waves", waves=True),
        "hindsight": Entry(
            "delivery.hindsight:Hindsight", "A yardstick that sees the future", foresees=True
        ),
        "random-customer": Entry(
            "delivery.roaming:RandomCustomer", "Drive to anyone waiting", roams=True
        ),
        "largest-demand": Entry(
            "delivery.roaming:LargestDemand", "Drive to the largest order", roams=True
        ),
        "max-reachable": Entry(
            "delivery.roaming:MaxReachable", "Drive to the largest order within reach", roams=True
        ),
        "nazari-stochastic": Entry(
            "delivery.nazari_stochastic:StochasticNazari",
            "Nazari's policy picks where to drive",
            roams=True,
        ),
        **SOLVERS,
    },
}


def plug_ins() -> dict[str, EntryPoint]:
    """Return the policies that other installed packages name."""
    return {entry.name.lower(): entry for entry in entry_points(group=GROUP)}


def is_built_in(name: str) -> bool:
    """Whether any family has a policy of this name."""
    return any(name in family for family in BUILT_IN.values())


def foresees(name: str) -> bool:
    """Whether a name is that of a delivery yardstick."""
    entry = BUILT_IN["delivery"].get(name.lower())
    return bool(entry and entry.foresees)


def is_registered(name: str) -> bool:
    """Whether a name is built in, or a plug-in's."""
    return is_built_in(name) or name in plug_ins()


def names_for(kind: str) -> list[str]:
    """Return the names to suggest for one kind of scenario, or for static `routing`."""
    return [*(SOLVERS if kind == "routing" else BUILT_IN[kind]), *plug_ins()]


def is_file_spec(spec: str) -> bool:
    """Whether `spec` names a Python file, as in `mine.py:Class`."""
    return spec.endswith(".py") or ".py:" in spec


def policy_class(spec: str, kind: str) -> type:
    """Return the class for a registered name or `file.py:Class`, in a scenario of `kind`."""
    if is_file_spec(spec):
        return _from_file(spec)
    name = spec.lower()
    if name in (family := SOLVERS if kind == "routing" else BUILT_IN[kind]):
        entry = EntryPoint(name, f"mobisim.policies.{family[name].where}", GROUP)
    elif name in plug_ins():
        entry = plug_ins()[name]
    else:
        raise InputError(
            f"Unknown policy '{spec}'. {suggest(spec, names_for(kind))} "
            "A trained folder or file.py:Class also works."
        )
    try:
        return entry.load()
    except POLICY_FAULTS as error:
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
    except POLICY_FAULTS as error:
        raise PolicyError(f"{path} cannot be loaded: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(str(path.parent))
    classes = {key: found for key, found in vars(module).items() if inspect.isclass(found)}
    if name not in classes:
        policies = [key for key, found in classes.items() if _is_policy(found)]
        raise InputError(
            f"Policy {spec}: name a class, as in file.py:Class. {suggest(name, policies)}"
        )
    return classes[name]


def _is_policy(cls: type) -> bool:
    return any(hasattr(cls, method) for method in chain(*METHODS.values(), ["solve"]))
