"""The manual is true: its examples run, its links resolve, and it defines all that it should."""

import inspect
import re
import shlex
import socket
import tomllib
from pathlib import Path

import pytest
import typer
import yaml
from stand_ins import shrunk, write_stand_ins

import mobisim
from mobisim.cli.main import app
from mobisim.engine.delivery import state as delivery
from mobisim.engine.taxi import state as taxi
from mobisim.learning.routing.method import FAMILIES
from mobisim.policies.registry import BUILT_IN, GROUP, policy_class
from mobisim.scenario.schema import scenario_schema

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
NEEDS_A_NETWORK = {"scenarios/nyc_osm.yaml", "--place", "--cluster"}
POLICIES = [(kind, name) for kind, family in BUILT_IN.items() for name in family]


def text_of(*pages):
    return "".join((ROOT / "docs" / f"{page}.md").read_text("utf-8") for page in pages)


def undefined(names, text):
    """Return the names that `text` does not have as code, alone or in a dotted key."""
    return sorted(name for name in names if not re.search(rf"[`.]{name}[`=.]", text))


def commands_in(script):
    for line in script.replace("\\\n", "").splitlines():
        for command in line.split("&&"):
            if words := shlex.split(command, comments=True):
                yield words


class Reader:
    """Follows a page's examples in the working directory. Each method takes one language."""

    def __init__(self, cli, capsys):
        self.cli, self.capsys = cli, capsys

    def mobisim(self, *arguments):
        if NEEDS_A_NETWORK.intersection(arguments):
            name, *rest = arguments
            typer.main.get_command(app).commands[name].make_context(name, rest)
        else:
            code, printed, error = self.cli(*shrunk(arguments))
            assert code == 0 and printed, f"mobisim {shlex.join(arguments)}\n{error}"

    def sh(self, script):
        for program, *arguments in commands_in(script):
            if Path(program).name == "mobisim":
                self.mobisim(*arguments)
            elif program in ("python", "sh"):
                assert (ROOT / arguments[0]).is_file()

    def python(self, code):
        if named := re.match(r"# (\w+\.py)\n", code):  # a later command runs it
            Path(named[1]).write_text(code, "utf-8")
        else:
            exec(code, {})
            assert self.capsys.readouterr().out

    def yaml(self, text):
        """Run a study, or a scenario; a few sections alone take the rest from the city."""
        values = yaml.safe_load(text)
        is_study = "policies" in values
        if not is_study and "network" not in values:
            text = yaml.safe_dump(yaml.safe_load(Path("city.yaml").read_bytes()) | values)
        Path("example.yaml").write_text(text, "utf-8")
        self.mobisim("compare" if is_study else "run", "example.yaml")

    def csv(self, text):
        Path("vehicles.csv").write_text(text, "utf-8")
        result = mobisim.run("city.yaml", overrides={"fleet.file": "vehicles.csv"})
        assert result.vehicles.name.tolist() == re.findall(r"\n(\w+)", text)

    def toml(self, text):
        assert list(tomllib.loads(text)["project"]["entry-points"]) == [GROUP]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_examples_run_in_order(page, cli, capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("it went online"))
    text = page.read_text("utf-8")
    write_stand_ins(tmp_path, with_scenario="mobisim init --" not in text)
    reader = Reader(cli, capsys)
    for language, code in BLOCK.findall(text):
        if language != "text":
            getattr(reader, language)(code)


def anchors_of(page):
    """Return the anchors that GitHub gives a page's headings."""
    headings = re.findall(r"^#+ (.+)", BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", BLOCK.sub("", page.read_text("utf-8"))):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_resolves():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in [*PAGES, *ROOT.glob("analysis/*.ipynb")]
        for target, anchor in links_of(page)
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    readme, *others = PAGES
    assert set(others) - {target for target, _ in links_of(readme)} == set()


def policy_rows():
    return re.findall(r"^\| \[`([\w-]+)`\]\(#.+\|(.+)\|$", text_of("policies"), re.MULTILINE)


def test_the_table_of_policies_has_a_row_for_each():
    assert sorted(name for name, _ in policy_rows()) == sorted(name for _, name in POLICIES)


def test_each_result_in_that_table_is_a_benchmarks():
    measured = text_of("leaderboard", *(page.stem for page in PAGES if "benchmarks" in page.stem))
    for name, result in policy_rows():
        rows = "".join(line for line in measured.splitlines() if f"{name}`" in line)
        assert re.search(r"[-+]?\d[\d,.]*\d%?", result)[0] in rows, name


def options_of(policy):
    if hasattr(policy, "TRAINING"):
        return [*policy.TRAINING.model_fields, *policy.RUNNING.model_fields]
    return inspect.signature(policy).parameters


def test_every_option_of_a_policy_is_documented():
    options = {option for kind, name in POLICIES for option in options_of(policy_class(name, kind))}
    for family in FAMILIES.values():
        options |= family.training.model_fields.keys()
    assert undefined(options, text_of("policies", "training")) == []


def test_every_key_of_a_scenario_is_documented():
    keys = {key for part in scenario_schema()["$defs"].values() for key in part["properties"]}
    assert undefined(keys, text_of("scenarios", "delivery")) == []


def section(heading):
    """Return the text under a heading of results.md, up to the next of its level or above."""
    level = heading.count("#")
    return re.split(rf"\n#{{1,{level}}} ", text_of("results").split(heading)[1])[0]


MISHAPS = {"network.delay_cv": 0.2, "fleet.range_km": 200, "fleet.breaks": "8:20-8:30"}
MISHAPS |= {"fleet.types": [{"name": "plain"}]}
TAXIS = MISHAPS | {"demand.scale": 0.01, "demand.end": "9:00", "behaviour.decline_share": 0.1}


@pytest.mark.parametrize(
    ("scenario", "overrides"),
    [
        ("nyc_taxi", TAXIS),
        ("nyc_pooling", TAXIS),
        ("nyc_electric", TAXIS),
        ("vans_and_drones", MISHAPS | {"demand.per_day": 30}),
    ],
)
def test_every_kpi_and_column_is_defined(scenario, overrides):
    result = mobisim.run(scenario, overrides=overrides | {"fleet.size": 9})
    assert undefined(result.kpis, section("## KPIs")) == []
    for table in ("requests", "legs", "vehicles"):
        assert undefined(getattr(result, table), section(f"### `{table}.parquet`")) == []


def test_every_status_and_kind_of_leg_is_defined():
    names = {*taxi.STATUSES, *delivery.STATUSES, *taxi.LEG_KINDS, *delivery.LEG_KINDS} - {"open"}
    assert undefined(names, text_of("results")) == []
