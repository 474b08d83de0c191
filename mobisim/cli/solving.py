"""The `solve` command."""

import json
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

import typer

import mobisim
from mobisim.cli import pairs
from mobisim.cli.options import Json, Overwrite, Set, option
from mobisim.cli.terminal import show, working
from mobisim.studies.wording import counted

if TYPE_CHECKING:
    from mobisim.studies.routing.solutions import Solution

MOST_ROWS = 20  # of random problems; more get only their mean


def solve(
    files: Annotated[list[Path] | None, typer.Argument(help="VRPLIB, Solomon or CSV.")] = None,
    policy: Annotated[str, option("A solver, or a trained folder; see `list`.")] = "pyvrp",
    random: Annotated[int | None, option("Solve random problems of N customers.", "N")] = None,
    count: Annotated[int | None, option("How many of those. Default: 1.", "K")] = None,
    seed: Annotated[int, option("Of the random problems and the solver.")] = 0,
    settings: Set = None,
    out: Annotated[Path | None, option("A folder for the .sol files.", "DIR")] = None,
    plot: Annotated[bool, typer.Option("--plot", help="Also draw the routes in --out.")] = False,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Plan capacitated routes. --set also takes capacity, vehicles, rounding and speed."""
    solutions: list[Solution] = []
    try:
        with working():
            mobisim.solve(
                files or [],
                policy,
                random=random,
                count=count,
                seed=seed,
                overrides=pairs.overrides(settings),
                out=out,
                plot=plot,
                overwrite=overwrite,
                each=solutions.append,
            )
    except BaseException:  # a failure or Ctrl-C keeps what was solved before it
        show(*_rows(solutions, count, as_json))
        raise
    show(*_rows(solutions, count, as_json), *(() if as_json else _conclusion(solutions, out)))


def _rows(solutions: list["Solution"], count: int | None, as_json: bool) -> list[str]:
    if as_json:
        return [json.dumps(solution.record()) for solution in solutions]
    return [_summary(solution) for solution in solutions] if (count or 1) <= MOST_ROWS else []


def _conclusion(solutions: list["Solution"], out: Path | None) -> Iterator[str]:
    if len(solutions) > 1:
        cost, cpu_s = fmean(s.cost for s in solutions), fmean(s.cpu_s for s in solutions)
        yield f"Mean of {len(solutions):,}: cost {cost:,.6g}, {cpu_s:.3g} CPU s each"
    elif not out:
        for number, route in enumerate(solutions[0].routes, 1):
            yield f"Route #{number}: {' '.join(map(str, route))}"
    if out:
        yield f"Saved in {out}"


def _summary(solution: "Solution") -> str:
    vrp = solution.problem
    parts = [
        f"cost {solution.cost:,.8g}{' km' * vrp.on_globe} (rounding: {vrp.rounding})",
        counted(len(solution.routes), "route"),
        f"{solution.cpu_s:.3g} CPU s",
    ]
    if solution.gap is not None:
        parts.append(f"gap {solution.gap:+z.2%} to the known {solution.best_known:,.8g}")
    return f"{vrp.name}: {', '.join(parts)}"
