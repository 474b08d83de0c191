"""Solved routing problems, and their files."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import vrplib

from mobisim.demand.instances.lines import read_lines
from mobisim.errors import InputError
from mobisim.progress import log
from mobisim.solvers.static.problem import ROUNDINGS, Routes, Vrp
from mobisim.solvers.static.verification import cost_of, deliveries, fault_in
from mobisim.storage import atomic_file
from mobisim.studies.destination import absolute, check_file, held_in

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Solution:
    """Verified routes. Customers count from 1 and the depot is left out, as in `.sol` files."""

    problem: Vrp
    policy: str
    routes: Routes
    cpu_s: float
    split: bool = False
    best_known: float | None = None

    @cached_property
    def cost(self) -> float:
        """The total length, under the problem's rounding."""
        return cost_of(self.problem, self.routes)

    @property
    def gap(self) -> float | None:
        """The share by which the cost exceeds the known best, if there is one."""
        return self.cost / self.best_known - 1 if self.best_known else None

    def record(self) -> dict[str, Any]:
        """Return what `solve --json` prints."""
        vrp = self.problem
        record = {
            "file": vrp.name,
            "policy": self.policy,
            "cost": self.cost,
            "routes": self.routes,
            "cpu_s": self.cpu_s,
            "rounding": vrp.rounding,
            "best_known": self.best_known,
            "gap": self.gap,
        }
        if self.split:
            given = deliveries(vrp, self.routes)
            record["delivered"] = [[round(n * vrp.load_unit, 9) for n in route] for route in given]
        return record

    def plot(self) -> "Figure":
        """Draw the routes."""
        from mobisim.analysis.route_plot import route_plot

        title = f"{Path(self.problem.name).name}: {self.policy}, length {self.cost:,.6g}"
        return route_plot(self.problem, self.routes, title)


class Solutions(list[Solution]):
    """A solution for each problem, in order."""

    @property
    def table(self) -> pd.DataFrame:
        """A row for each, with the fields of `solve --json`."""
        return pd.DataFrame([solution.record() for solution in self])


class Outputs:
    """Where solutions go. Making one checks that nothing would be lost."""

    def __init__(
        self,
        out: str | Path | None,
        problems: Sequence[Vrp],
        paths: Sequence[Path],
        *,
        plot: bool,
        overwrite: bool,
    ) -> None:
        self._folder, self._plot = None if out is None else absolute(out), plot
        if self._folder is None:
            if plot:
                raise InputError("--plot needs --out, a folder for the pictures.")
            return
        if self._folder != Path.cwd():
            held_in(self._folder)
        targets = Counter(path for vrp in problems for path in self._targets(vrp))
        known = {path.with_suffix(".sol").resolve() for path in paths}
        for target, count in targets.items():
            if count > 1:
                raise InputError(f"Two problems would both be saved as {target}. Solve them apart.")
            if target.exists() and target.resolve() in known:
                raise InputError(f"{target} is that problem's known best. Choose another --out.")
            check_file(target, overwrite=overwrite)

    def write(self, solution: Solution) -> None:
        """Save one solution, if any are to be."""
        for target in self._targets(solution.problem):
            with atomic_file(target) as path:
                if target.suffix == ".sol":
                    cost = {"Cost": f"{solution.cost:.12g}"}
                    vrplib.write_solution(path, solution.routes, cost)
                else:
                    solution.plot().savefig(path)

    def _targets(self, vrp: Vrp) -> list[Path]:
        suffixes = (".sol", ".png") if self._plot else (".sol",)
        return [self._folder / (Path(vrp.name).stem + s) for s in suffixes] if self._folder else []


def known_best(vrp: Vrp, path: Path) -> float | None:
    """Rescore the `.sol` file beside a problem's. One that does not fit it gives no gap."""
    if not (file := path.with_suffix(".sol")).is_file():
        return None
    try:
        routes, stated = _read_solution(file)
        if fault := fault_in(vrp, routes):
            raise InputError(f"{file}: {fault}.")
    except InputError as error:
        log.warning("%s So there is no gap to it.", error)
        return None
    cost = cost_of(vrp, routes)
    if stated is not None and not _agree(cost, stated):
        fits = [r for r in ROUNDINGS if _agree(cost_of(replace(vrp, rounding=r), routes), stated)]
        advice = f"Add --set rounding={fits[0]} to match it." if fits else "The gap uses that."
        log.warning(
            "%s states %.10g, but its routes cost %.10g here. %s", file, stated, cost, advice
        )
    return cost


def _agree(cost: float, stated: float) -> bool:
    return abs(cost - stated) < 0.00501  # costs are often stated to two decimals


def _read_solution(file: Path) -> tuple[Routes, float | None]:
    routes, stated = [], None
    for line in read_lines(file):
        if line.text.upper().startswith("ROUTE"):
            stops = line._replace(text=line.text.partition(":")[2])
            routes.append(stops.numbers(len(stops.text.split()), "customers").astype(int).tolist())
        elif line.text.upper().startswith("COST"):
            stated = float(line._replace(text=line.text[4:].strip(": ")).numbers(1, "cost")[0])
    return [route for route in routes if route], stated
