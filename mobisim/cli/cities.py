"""The commands that set up a city: `init` and `check`."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

import mobisim
from mobisim.cli import checkup, pairs
from mobisim.cli.options import Json, Overwrite, Set, option
from mobisim.cli.terminal import show, working
from mobisim.errors import InputError


def init(
    place: Annotated[str | None, option("A city or district to download.", "NAME")] = None,
    box: Annotated[str | None, option("An area to download, or cut a map to.", "W,S,E,N")] = None,
    map_file: Annotated[
        Path | None,
        typer.Option("--map", metavar="FILE", help="An .osm(.bz2, .pbf), .graphml or .gpkg map."),
    ] = None,
    trips: Annotated[
        str | None, option("CSV or Parquet, or a month like yellow_tripdata_2024-01.", "FILE")
    ] = None,
    zones: Annotated[Path | None, option("Polygons of the trips' zones.", "FILE")] = None,
    date: Annotated[str | None, option("Which day of the trips to use.", "YYYY-MM-DD")] = None,
    settings: Set = None,
    out: Annotated[Path, option("The scenario to write.", "FILE")] = Path("city.yaml"),
    overwrite: Overwrite = False,
) -> None:
    """Write a commented scenario for your city."""
    with working():
        draft = mobisim.init(
            out,
            place=place,
            box=box,
            map=map_file,
            trips=trips,
            zones=zones,
            date=date,
            overrides=pairs.overrides(settings),
            overwrite=overwrite,
        )
    name = shlex.quote(str(out))
    show(
        *draft.notes,
        f"Fleet: {draft.fleet_size:,} vehicles.",
        f"\nSaved in {out}. Next:\n  mobisim check {name}\n  mobisim run {name} --policy km",
    )


def check(
    scenario: Annotated[str | None, typer.Argument(help="A YAML file.")] = None,
    settings: Set = None,
    as_json: Json = False,
    schema: Annotated[
        bool, typer.Option("--schema", help="Print the JSON Schema of scenario files instead.")
    ] = False,
) -> None:
    """Validate a scenario without running it, and show what is read."""
    if schema:
        from mobisim.scenario.schema import scenario_schema

        show(json.dumps(scenario_schema(), indent=1))
        return
    if scenario is None:
        raise InputError("Give a scenario to check, as in `mobisim check city.yaml`.")
    with working():
        facts = mobisim.check(scenario, overrides=pairs.overrides(settings))
    show(json.dumps(facts, indent=2) if as_json else checkup.in_words(facts, scenario))
