"""The smallest fleet that meets a service target."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from mobisim import progress
from mobisim.scenario import values
from mobisim.scenario.delivery import settings as delivery
from mobisim.studies.comparison.design import FLEET_KEY, Point, Target, cells_of, point_text, shown
from mobisim.studies.comparison.intervals import comparison_of, rows_at
from mobisim.studies.comparison.measures import MEASURES
from mobisim.studies.comparison.runner import Runner
from mobisim.studies.comparison.verdicts import at_point

GROWTH = 16  # unless told otherwise, a search gives up at this many times the scenario's fleet
RESOLUTION = 0.01
LIMITS = {"taxi": values.MAX_VEHICLES, "delivery": delivery.MAX_VEHICLES}


def smallest(meets: Callable[[int], bool], start: int, most: int) -> int | None:
    """Find the least size up to `most` that `meets`, to within `RESOLUTION`; None if none does."""
    failing, size = 0, min(start, most)
    while not meets(size):
        if size == most:
            return None
        failing, size = size, min(2 * size, most)
    while size - failing > max(1, RESOLUTION * size):
        middle = (failing + size) // 2
        failing, size = (failing, middle) if meets(middle) else (middle, size)
    return size


class Sizing:
    """Sizes the fleet for each policy, at each point of the rest of the sweep.

    Attributes
    ----------
    points : where to compare the policies: the swept points, or else the sizes that were found.
    summary : a sentence for each answer.
    """

    def __init__(self, runner: Runner) -> None:
        self._runner, self._casting, self._design = runner, runner.casting, runner.design
        self._rows: list[dict[str, Any]] = []
        self.summary: list[str] = []
        design, found = runner.design, {}
        if not design.searches:
            runner.run(design.points(), self._casting.listed, design.first_seeds, examples=True)
        rests = [{k: v for k, v in p.items() if k != FLEET_KEY} for p in design.points()]
        for rest in {point_text(rest): rest for rest in rests}.values():
            for size in sorted({self._size(rest, name) for name in self._casting.listed}):
                found[point_text(rest), size] = rest | {FLEET_KEY: size}
        self.points = list(found.values()) if design.searches else design.points()

    @property
    def table(self) -> pd.DataFrame:
        """A row for each size that was tried and each target."""
        return pd.DataFrame(self._rows)

    def _size(self, rest: Point, name: str) -> int:
        """Return the answer for one policy, or the largest size tried if there is none."""
        design, tried = self._design, dict[int, list[dict[str, Any]]]()

        def meets(size: int) -> bool:
            tried[size] = list(self._judged(rest | {FLEET_KEY: size}, name))
            return all(row["meets"] for row in tried[size])

        if design.searches:
            start, limit = self._casting.scenario.fleet.size, LIMITS[self._casting.kind]
            best = smallest(meets, start, min(design.max_fleet or GROWTH * start, limit))
        else:
            sizes = [int(shown(size)) for size in design.sweep[FLEET_KEY]]
            best = min(filter(meets, sizes), default=None)
        for size, rows in sorted(tried.items()):
            self._rows += [row | {"smallest": size == best} for row in rows]
        self.summary.append(at_point(rest, self._answer(name, best, tried)))
        return best or max(tried)

    def _judged(self, point: Point, name: str) -> Iterator[dict[str, Any]]:
        """A target is met if no run failed, and the mean's whole interval is on its good side."""
        design, seeds = self._design, self._design.first_seeds
        runs = self._runner.run([point], [name], seeds)
        table = comparison_of(runs, design, self._casting.kind, [point], [name], seeds)
        figures = rows_at(table, point).set_index("kpi")
        for target in design.target:
            mean, low, high = figures.loc[target.kpi, ["mean", "mean_low", "mean_high"]]
            margin = low - target.level.value if target.at_least else target.level.value - high
            meets = bool(margin >= -1e-9) and len(runs) == len(design.draws(seeds))
            progress.log.info("%s, %s: %s is %.4g", name, point_text(point), target.kpi, mean)
            yield {"policy": name, **cells_of(point), "kpi": target.kpi, "mean": mean} | {
                "mean_low": low,
                "mean_high": high,
                "target": target.level.value,
                "meets": meets,
            }

    def _answer(self, name: str, best: int | None, tried: dict[int, list[dict[str, Any]]]) -> str:
        wanted = " and ".join(map(self._spelled, self._design.target))
        measures, size = MEASURES[self._casting.kind], best or max(tried)
        levels = " and ".join(measures[row["kpi"]].level(row["mean"]) for row in tried[size])
        if best is None:
            return f"Under {name}, no fleet of up to {size:,} assures {wanted}: it gave {levels}."
        below = max((other for other in tried if other < best), default=None)
        short = f" With {below:,}, that is not assured." if below else ""
        return (
            f"Under {name}, the smallest fleet {'found' if self._design.searches else 'swept'} "
            f"that assures {wanted} is {best:,}, which gave {levels}.{short}"
        )

    def _spelled(self, target: Target) -> str:
        measure = MEASURES[self._casting.kind][target.kpi]
        side = "or more" if target.at_least else "or less"
        return f"{measure.level(target.level.value)} {side} in {measure.title}"
