"""Let a solver of static problems plan the trips of a delivery scenario."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import create_model

from mobisim.engine.delivery.decisions import Routes
from mobisim.engine.delivery.views import DeliveryView
from mobisim.errors import InputError, blaming
from mobisim.learning.delivery.search import Searching, changed_routes, inserted, planned_orders
from mobisim.learning.routing.trained import TrainedConstructor
from mobisim.policies.options import checked
from mobisim.policies.routing.solver import Solver
from mobisim.policies.routing.trips import TripSheet
from mobisim.policies.weights import Pretrained
from mobisim.progress import log
from mobisim.scenario.delivery.area import Area
from mobisim.solvers.problem import PICKUP, Plans
from mobisim.solvers.static.problem import MAX_CUSTOMERS

NOTICE_S = 1.0  # trips are planned again within this long of a loading


class Planner(Searching, Pretrained):
    """The solver plans the orders known at the start, or each wave's; later ones are inserted.

    With `replan`, it also plans all that is not yet loaded whenever a vehicle is about to load,
    and the new plan is taken if it is cheaper. The engine's own timing checks every trip.
    """

    def __init__(self, solver: Solver, replan: bool = False) -> None:
        self.solver, self.replan = solver, replan

    @classmethod
    def of(cls, solver_type: type[Solver], options: Mapping[str, Any], name: str) -> "Planner":
        """Make a planner from its own options and the solver's."""
        base: Any = solver_type
        both = create_model("Options", __base__=base, replan=(bool, False))
        given = checked(both, options, name).model_dump(exclude_unset=True)
        replan = given.pop("replan", False)
        if (solver := solver_type(**given)).splits:
            raise InputError(f"Policy {name}: a scenario's orders cannot be split.")
        with blaming(name):
            solver.prepare()
        return cls(solver, replan)

    def stored(self, folder: Path | None) -> TrainedConstructor | None:
        folder = folder or self.solver.weights_folder
        return TrainedConstructor.load(folder) if folder else None

    def use(self, trained: TrainedConstructor) -> None:
        self.solver.use(trained)
        self.solver.prepare()

    def start(self, city: Area) -> None:
        super().start(city)
        self.review_s, self._is_first = math.inf, True

    def deliver(self, view: DeliveryView) -> Routes:
        is_batch = view.now_s == 0 or view.city.rules.wave_s > 0
        if self._is_first and not (is_batch or self.replan):
            log.warning(
                "No order is known at the start, so nothing is solved. Set policy.replan=true."
            )
        self._is_first = False
        plans = inserted(view, view.plans, view.open)
        if is_batch:
            plans = self._solved(view, plans) or plans
        elif self.replan and (TripSheet(view, plans).loadings_s() <= view.now_s + NOTICE_S).any():
            plans = min(plans, self._solved(view, plans) or plans, key=lambda p: _cost(view, p))
        if self.replan:
            loadings_s = TripSheet(view, plans).loadings_s()
            later_s = loadings_s[loadings_s > view.now_s + NOTICE_S]
            self.review_s = later_s.min(initial=math.inf) - NOTICE_S / 2
        return Routes(changed_routes(view, plans))

    def _solved(self, view: DeliveryView, plans: Plans) -> Plans | None:
        """Plan all that can still move. Return None if an accepted order would lose its place."""
        orders = view.problem.orders
        wanted = np.union1d(planned_orders(plans), view.open)
        free = wanted[(orders["kind"][wanted] != PICKUP) & ~orders["aboard"][wanted]]
        if not view.city.rules.reassign:
            free = free[orders["vehicle"][free] < 0]
        sheet = TripSheet(view, plans, without=free)
        for depot in np.unique(orders["origin"][free]).tolist():
            own = free[orders["origin"][free] == depot]
            own = own[np.argsort(orders["due_s"][own], kind="stable")[:MAX_CUSTOMERS]]
            if vrp := sheet.problem_at(depot, own, self.solver.KEEPS_LIMITS):
                (routes,) = self.solver.solve([vrp], int(view.rng.integers(2**31)))
                sheet.deal(depot, [own[np.array(route) - 1].tolist() for route in routes])
        accepted, plans = planned_orders(view.plans), sheet.plans()
        for left_over in (accepted, view.open):
            plans = inserted(view, plans, np.setdiff1d(left_over, planned_orders(plans)))
        return plans if np.isin(accepted, planned_orders(plans)).all() else None


def _cost(view: DeliveryView, plans: Plans) -> float:
    return TripSheet(view, plans).cost() - view.city.rules.rejection * len(planned_orders(plans))
