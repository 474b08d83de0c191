"""Turn what a user names into a solver of static problems."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mobisim.errors import InputError, suggest
from mobisim.learning.folder import read_settings
from mobisim.learning.routing.trained import TrainedConstructor
from mobisim.policies.options import checked
from mobisim.policies.registry import SOLVERS, is_built_in, policy_class
from mobisim.policies.routing.solver import Solver
from mobisim.policies.weights import trained_folder


def solver_for(policy: str | Path | Solver, options: Mapping[str, Any]) -> tuple[str, Solver]:
    """Resolve a name, a trained folder, `file.py:Class` or an instance; return its name too."""
    if isinstance(policy, Solver):
        if options:
            raise InputError(f"The solver is already made, so policy.{min(options)} cannot be set.")
        return type(policy).__name__, policy
    folder = trained_folder(policy)
    name = read_settings(folder)["policy"] if folder else str(policy)
    name = name.lower() if is_built_in(name.lower()) else name
    if is_built_in(name) and name not in SOLVERS:
        raise InputError(f"Policy {name} does not solve static problems. {suggest('', SOLVERS)}")
    if not issubclass(solver_type := policy_class(name, "routing"), Solver):
        raise InputError(f"Policy {name} must subclass Solver; see docs/writing-a-policy.md.")
    solver = checked(solver_type, options, name)
    if folder:
        solver.use(TrainedConstructor.load(folder))
    return name, solver
