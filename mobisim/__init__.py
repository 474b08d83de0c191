"""Fast simulation of mobility-on-demand and delivery fleets on road graphs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mobisim import analysis
from mobisim.errors import InputError, PolicyError

if TYPE_CHECKING:
    from mobisim.engine.decisions import Chosen
    from mobisim.engine.delivery.decisions import DeliveryPolicy, Routes
    from mobisim.engine.delivery.views import DeliveryView
    from mobisim.engine.pooling.decisions import PoolingPolicy
    from mobisim.engine.pooling.views import PoolingView
    from mobisim.engine.taxi.charging import Charges
    from mobisim.engine.taxi.decisions import DispatchPolicy, Weights
    from mobisim.engine.taxi.repositioning import Moves, RepositionPolicy
    from mobisim.engine.taxi.views import DispatchView
    from mobisim.studies.checking import check_policy
    from mobisim.studies.cities.drafting import init
    from mobisim.studies.cities.inspecting import check
    from mobisim.studies.comparison.comparing import compare
    from mobisim.studies.comparison.folder import load
    from mobisim.studies.comparison.study import Study
    from mobisim.studies.reporting.report import report
    from mobisim.studies.results import Result
    from mobisim.studies.routing.solving import solve
    from mobisim.studies.running import run
    from mobisim.studies.training.train import train

__version__ = "0.1.0"
__all__ = [
    "Charges",
    "Chosen",
    "DeliveryPolicy",
    "DeliveryView",
    "DispatchPolicy",
    "DispatchView",
    "InputError",
    "Moves",
    "PolicyError",
    "PoolingPolicy",
    "PoolingView",
    "RepositionPolicy",
    "Result",
    "Routes",
    "Study",
    "Weights",
    "analysis",
    "check",
    "check_policy",
    "compare",
    "init",
    "load",
    "report",
    "run",
    "solve",
    "train",
]

# Loaded on first use, so that `mobisim --help` imports neither numba nor pandas.
_LAZY = {
    "Charges": "engine.taxi.charging:Charges",
    "Chosen": "engine.decisions:Chosen",
    "DeliveryPolicy": "engine.delivery.decisions:DeliveryPolicy",
    "DeliveryView": "engine.delivery.views:DeliveryView",
    "DispatchPolicy": "engine.taxi.decisions:DispatchPolicy",
    "DispatchView": "engine.taxi.views:DispatchView",
    "Moves": "engine.taxi.repositioning:Moves",
    "PoolingPolicy": "engine.pooling.decisions:PoolingPolicy",
    "PoolingView": "engine.pooling.views:PoolingView",
    "RepositionPolicy": "engine.taxi.repositioning:RepositionPolicy",
    "Result": "studies.results:Result",
    "Routes": "engine.delivery.decisions:Routes",
    "Study": "studies.comparison.study:Study",
    "Weights": "engine.taxi.decisions:Weights",
    "check": "studies.cities.inspecting:check",
    "init": "studies.cities.drafting:init",
    "solve": "studies.routing.solving:solve",
    "check_policy": "studies.checking:check_policy",
    "compare": "studies.comparison.comparing:compare",
    "list": "studies.listing:catalogue",
    "load": "studies.comparison.folder:load",
    "report": "studies.reporting.report:report",
    "run": "studies.running:run",
    "train": "studies.training.train:train",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'mobisim' has no attribute {name!r}")
    module, _, attribute = _LAZY[name].partition(":")
    return getattr(import_module(f"mobisim.{module}"), attribute)
