"""Ask a solver for routes, and trust nothing about its answer."""

import copy
import operator
from collections.abc import Iterator
from typing import Any

from mobisim.errors import (
    PolicyError,
    blaming,
)
from mobisim.policies.routing.solver import Solver
from mobisim.solvers.static.problem import Routes, Vrp
from mobisim.solvers.static.verification import fault_in


def ask(solver: Solver, name: str, problems: list[Vrp], seed: int) -> list[Routes]:
    """Return feasible routes for each of `problems`, or raise."""
    with blaming(name):  # it gets copies, so it cannot change what its routes are judged by
        answers: Any = solver.solve(copy.deepcopy(problems), seed)
        answers = list(answers) if isinstance(answers, Iterator) else answers
    try:
        found = [[[*map(operator.index, route)] for route in routes] for routes in answers]
    except TypeError as error:
        raise PolicyError(
            f"Policy {name}: solve must return, for each problem, lists of whole customer numbers "
            f"({error})."
        ) from None
    if len(found) != len(problems):
        raise PolicyError(f"Policy {name} answered {len(found)} problems of {len(problems)}.")
    found = [[route for route in routes if route] for routes in found]
    for vrp, routes in zip(problems, found, strict=True):
        if fault := fault_in(vrp, routes, split=solver.splits):
            raise PolicyError(
                f"{vrp.name}: {name} found no feasible routes"
                f"{f' ({fault})' if routes else ''}. Give it longer, or ease the limits."
            )
    return found
