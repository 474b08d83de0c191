"""The `mobisim` command."""

import atexit
import gc
import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

import mobisim
from mobisim.errors import InputError

app = typer.Typer(
    help="Simulate taxi and delivery fleets on road graphs.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a scenario key or policy.<option>."),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier work in --out.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON alone on standard output.")]


def _show_version(asked: bool) -> None:
    if asked:
        print(f"mobisim {mobisim.__version__}")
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
    from mobisim.cli import display

    overrides = _overrides(settings)
    # Whatever a user's policy prints must not spoil the JSON.
    with redirect_stdout(sys.stderr), display.progress_on_stderr():
        result = mobisim.run(
            scenario, policy, seed=seed, overrides=overrides, out=out, overwrite=overwrite
        )
    if as_json:
        print(json.dumps(result.kpis, indent=2))
    else:
        display.show_kpis(result.kpis, scenario, out)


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
    from mobisim.cli import display

    with display.progress_on_stderr():
        folder = mobisim.train(
            scenario,
            policy,
            out=out,
            device=device,
            minutes=minutes,
            overrides=_overrides(settings),
            overwrite=overwrite,
        )
    print(f"Saved. Use it with --policy {folder}")


@app.command("list")
def list_(as_json: Json = False) -> None:
    """List the policies and bundled scenarios."""
    from mobisim.cli import display

    if as_json:
        print(json.dumps(mobisim.list(), indent=2))
    else:
        display.show_catalogue(mobisim.list())


def _overrides(settings: list[str] | None) -> dict[str, Any]:
    from mobisim.scenario import yaml_text

    overrides = {}
    for setting in settings or []:
        key, equals, text = (part.strip() for part in setting.partition("="))
        if not key or not equals:
            raise InputError(f"--set {setting}: write key=value, as in --set fleet.size=3000.")
        # Anything else is taken as typed: a path may hold '#' or ': '.
        structured = text[:1] in "[{'\"" or text.lower() in yaml_text.NULLS
        overrides[key] = yaml_text.parse(text, f"--set {key}") if structured else text
    return overrides


def main() -> None:
    """Run the command line. Bad input exits with 2, and a failing disk with 1."""
    # Importing torch and numba makes a million lasting objects, which collections would rescan.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="mobisim")
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
