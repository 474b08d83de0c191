"""The `mobisim` command."""

import atexit
import gc
import json
from pathlib import Path
from typing import Annotated

import typer

import mobisim
from mobisim.cli import cities, pairs, solving
from mobisim.cli.ending import clear_ending
from mobisim.cli.options import Json, Overwrite, Set, option
from mobisim.cli.terminal import reserve_standard_output, show, tell, working

app = typer.Typer(
    help="Simulate taxi and delivery fleets on road graphs.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(asked: bool) -> None:
    if asked:
        show(f"mobisim {mobisim.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


@app.command()
def run(
    scenario: Annotated[str, typer.Argument(help="A YAML file, such as scenarios/nyc_taxi.yaml.")],
    policy: Annotated[
        str | None, typer.Option(help="A name, a trained folder or file.py:Class; see `list`.")
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives every policy the same day.")] = 0,
    settings: Set = None,
    out: Annotated[Path | None, typer.Option(help="A folder for the records and KPIs.")] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Simulate one day and print its KPIs."""
    with working():
        from mobisim.cli import display

        overrides, simulate = pairs.overrides(settings), mobisim.run
        gc.freeze()  # what the imports made is here to stay
        kpis = simulate(
            scenario, policy, seed=seed, overrides=overrides, out=out, overwrite=overwrite
        ).kpis
    if as_json:
        show(json.dumps(kpis, indent=2))
    else:
        show(display.run_text(kpis, scenario), *_saved(out))


@app.command()
def train(
    scenario: Annotated[list[str], typer.Argument(help="One scenario, or several of one city.")],
    policy: Annotated[str, typer.Option(help="A policy that learns, such as ddqn-km or drlsa.")],
    out: Annotated[Path | None, typer.Option(help="Default: trained/<scenario>-<policy>.")] = None,
    device: Annotated[str, typer.Option(metavar="auto|cpu|cuda", help="Where to train.")] = "auto",
    minutes: Annotated[float | None, typer.Option(help="Stop after about this long.")] = None,
    settings: Set = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a policy on past days. Repeat the command to resume it."""
    with working():
        folder = mobisim.train(
            scenario,
            policy,
            out=out,
            device=device,
            minutes=minutes,
            overrides=pairs.overrides(settings),
            overwrite=overwrite,
        )
    show(f"Saved. Use it with --policy {folder}")


@app.command()
def compare(
    scenario: Annotated[str, typer.Argument(help="A scenario, or a study file.")],
    policies: Annotated[str | None, option("The first is the baseline.", "A,B,...")] = None,
    seeds: Annotated[int | None, option("How many. Default: 10.")] = None,
    seed: Annotated[int | None, option("The first. Default: 0.")] = None,
    sweep: Annotated[list[str] | None, option("Compare at each value.", "KEY=V1,V2")] = None,
    settings: Set = None,
    days: Annotated[list[str] | None, option("Files or dates to replay.", "D1,D2,...")] = None,
    warmup_s: Annotated[float | None, option("Seconds that the KPIs leave out.")] = None,
    kpi: Annotated[str | None, option("The KPI that decides. Default: adi or cost.")] = None,
    precision: Annotated[str | None, option("Add seeds until within this.", "X|X%")] = None,
    max_seeds: Annotated[int | None, option("Where --precision gives up. Default: 200.")] = None,
    target: Annotated[list[str] | None, option("Find the smallest fleet.", "'orr>=0.9'")] = None,
    max_fleet: Annotated[int | None, option("Where --target gives up.")] = None,
    out: Annotated[Path | None, option("A folder to save in. Repeat to resume.")] = None,
    overwrite: Overwrite = False,
    workers: Annotated[int | None, option("Processes. Default: one for each core.")] = None,
    cluster: Annotated[str | None, option("Run on this Dask scheduler.", "ADDRESS")] = None,
    as_json: Json = False,
) -> None:
    """Compare policies on the same days. Exits with 1 if some runs failed."""
    from mobisim.cli import display
    from mobisim.studies.tables import with_nulls

    with working():
        study = mobisim.compare(
            scenario,
            policies,
            seeds=seeds,
            seed=seed,
            sweep=pairs.sweeps(sweep),
            overrides=pairs.overrides(settings),
            days=",".join(days) if days else None,
            warmup_s=warmup_s,
            kpi=kpi,
            precision=precision,
            max_seeds=max_seeds,
            target=",".join(target) if target else None,
            max_fleet=max_fleet,
            out=out,
            overwrite=overwrite,
            workers=workers,
            cluster=cluster,
        )
    findings = [*display.study_findings(study), *_saved(out)]
    if as_json:
        show(json.dumps(with_nulls(study.comparison).to_dict("records"), indent=2))
        tell(*findings)
    else:
        show(display.study_table(study), *findings)
    raise typer.Exit(1 if study.failed else 0)


@app.command()
def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The --out of a run or a study.")],
    out: Annotated[Path | None, option("The HTML file to write.", "FILE")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write one self-contained HTML report."""
    with working():
        path = mobisim.report(folder, out=out, overwrite=overwrite)
    show(f"Saved in {path}")


app.command()(solving.solve)
app.command()(cities.init)
app.command()(cities.check)


@app.command("list")
def list_(as_json: Json = False) -> None:
    """List the policies and bundled scenarios."""
    catalogue, lines = mobisim.list(), []
    for heading, entries in catalogue.items():
        width = max(map(len, entries))
        lines.append(f"{heading.capitalize()}:")
        lines += [f"  {name:{width}}  {summary}" for name, summary in entries.items()]
    show(json.dumps(catalogue, indent=2) if as_json else "\n".join(lines))


def _saved(out: Path | None) -> list[str]:
    return ["", f"Saved in {out}"] if out else []


def main() -> None:
    """Run the command line."""
    # Importing torch and numba makes a million lasting objects, which collections would rescan.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    reserve_standard_output()
    with clear_ending():
        app(prog_name="mobisim")
