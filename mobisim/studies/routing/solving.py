"""Solve static routing problems, and verify the answers."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from mobisim import progress
from mobisim.demand.instances.static import read_problem
from mobisim.demand.instances.uniform import LARGEST_DEMAND, uniform_problems
from mobisim.errors import InputError, blaming
from mobisim.policies.options import policy_options
from mobisim.policies.routing.choice import solver_for
from mobisim.policies.routing.solver import Solver
from mobisim.scenario.draws import Draw, Stream
from mobisim.scenario.validation import validate
from mobisim.scenario.values import LowerCase, Section
from mobisim.solvers.static.problem import Vrp, refuse_too_many_customers
from mobisim.studies.routing.answers import ask
from mobisim.studies.routing.solutions import Outputs, Solution, Solutions, known_best
from mobisim.studies.routing.solvable import refuse_unsolvable

MOST_RANDOM_CUSTOMERS = 10**7  # over all problems
QUIET_S = 2.0  # between reports of progress


class Changes(Section):
    """What `--set` may change in a problem. `vehicles: null` lifts a file's limit."""

    capacity: float | None = Field(None, gt=0)
    vehicles: int | None = Field(None, ge=1)
    rounding: Annotated[Literal["exact", "nearest", "tenths", "down", "up"], LowerCase] = "exact"
    speed: float = Field(1.0, gt=0)


def solve(
    files: str | Path | Sequence[str | Path] = (),
    policy: str | Path | Solver = "pyvrp",
    *,
    random: int | None = None,
    count: int | None = None,
    seed: int = 0,
    overrides: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    plot: bool = False,
    overwrite: bool = False,
    each: Callable[[Solution], object] | None = None,
) -> Solutions:
    """Plan capacitated routes. Every problem is read and checked before any is solved.

    Parameters
    ----------
    files : VRPLIB, Solomon or CSV files. A ``.sol`` file beside one is taken as its known best.
    policy : a solver's name, a trained folder, ``file.py:Class`` or an instance.
    random, count : in place of files, `count` of the papers' problems of `random` customers.
    seed : of the random problems and of the solver.
    overrides : ``policy.<option>``, ``capacity``, ``vehicles``, ``rounding`` and ``speed``.
    out : a folder for a ``.sol`` file of each problem, and with `plot`, a picture of its routes.
    overwrite : replace such files in `out`, though never a known best.
    each : called with each solution as soon as it is found.
    """
    if not isinstance(seed, Integral) or not 0 <= seed < 2**63:
        raise InputError(f"The seed is {seed!r}; give a whole number, 0 or more.")
    options, others = policy_options(overrides or {})
    changes = validate(Changes, others, lambda _: "Overrides").model_dump(exclude_unset=True)
    named = [files] if isinstance(files, str | PathLike) else files
    paths = [Path(file).expanduser() for file in named]
    if bool(paths) == (random is not None) or (paths and count is not None):
        raise InputError("Give files to solve, or else --random N with --count K.")
    problems = [read_problem(path, **changes) for path in paths]
    if random is not None:
        problems = _random_problems(random, 1 if count is None else count, int(seed), changes)
    outputs = Outputs(out, problems, paths, plot=plot, overwrite=overwrite)
    name, solver = solver_for(policy, options)
    for vrp in problems:
        refuse_unsolvable(vrp, solver, name)
    known = {vrp: known_best(vrp, path) for vrp, path in zip(problems, paths, strict=False)}
    with blaming(name):
        solver.prepare()
    solutions = Solutions()
    for solution in _solved(problems, solver, name, int(seed)):
        solutions.append(replace(solution, best_known=known.get(solution.problem)))
        outputs.write(solutions[-1])
        if each:
            each(solutions[-1])
    return solutions


def _random_problems(customers: int, count: int, seed: int, changes: dict[str, Any]) -> list[Vrp]:
    if not all(isinstance(number, Integral) and number >= 1 for number in (customers, count)):
        raise InputError("--random and --count take whole numbers, 1 or more.")
    refuse_too_many_customers("--random", customers)
    if customers * count > MOST_RANDOM_CUSTOMERS:
        raise InputError(f"--random times --count may be at most {MOST_RANDOM_CUSTOMERS:,}.")
    if "capacity" in changes:
        changes = changes | {
            "capacity": int(min(changes["capacity"] or np.inf, LARGEST_DEMAND * customers))
        }
    problems = uniform_problems(customers, count, Draw(seed).rng(Stream.DEMAND))
    return [replace(vrp, **changes) for vrp in problems]


def _solved(problems: list[Vrp], solver: Solver, name: str, seed: int) -> Iterator[Solution]:
    done, reported_s = 0, time.monotonic()
    for _, group in groupby(problems, key=lambda vrp: vrp.customers):
        alike = list(group)
        for first in range(0, len(alike), solver.AT_ONCE):
            batch, started_s = alike[first : first + solver.AT_ONCE], time.process_time()
            answers = ask(solver, name, batch, seed)
            cpu_s = (time.process_time() - started_s) / len(batch)
            for vrp, routes in zip(batch, answers, strict=True):
                yield Solution(vrp, name, routes, cpu_s, solver.splits)
            done += len(batch)
            if done < len(problems) and time.monotonic() > reported_s + QUIET_S:
                progress.report(name, done, len(problems))
                reported_s = time.monotonic()
