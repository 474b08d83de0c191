"""The `solve` command."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

import typer

import mobisim
from mobisim.cli.options import Json, Overwrite, Set, option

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
    from mobisim.cli import display, pairs

    solutions: list[Solution] = []
    try:
        with redirect_stdout(sys.stderr), display.progress_on_stderr():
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
    finally:  # a failure or Ctrl-C keeps what was solved before it
        for solution in solutions if as_json or (count or 1) <= MOST_ROWS else ():
            print(json.dumps(solution.record()) if as_json else _summary(solution))
    if not as_json:
        _conclude(solutions, out)


def _conclude(solutions: list["Solution"], out: Path | None) -> None:
    if len(solutions) > 1:
        cost, cpu_s = fmean(s.cost for s in solutions), fmean(s.cpu_s for s in solutions)
        print(f"Mean of {len(solutions):,}: cost {cost:,.6g}, {cpu_s:.3g} CPU s each")
    elif not out:
        for number, route in enumerate(solutions[0].routes, 1):
            print(f"Route #{number}:", *route)
    if out:
        print(f"Saved in {out}")


def _summary(solution: "Solution") -> str:
    vrp, count = solution.problem, len(solution.routes)
    parts = [
        f"cost {solution.cost:,.8g}{' km' * vrp.on_globe} (rounding: {vrp.rounding})",
        f"{count} route{'s' * (count > 1)}",
        f"{solution.cpu_s:.3g} CPU s",
    ]
    if solution.gap is not None:
        parts.append(f"gap {solution.gap:+z.2%} to the known {solution.best_known:,.8g}")
    return f"{vrp.name}: {', '.join(parts)}"
