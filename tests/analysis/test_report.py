import html
import json
import shutil
import socket
from dataclasses import replace

import networkx as nx
import pytest
import yaml
from towns import line_graph, order

import mobisim
from mobisim import InputError, analysis
from mobisim.analysis import animation
from mobisim.analysis.places import places_of
from mobisim.storage import file_hash
from mobisim.studies.reporting import parts


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    def refuse(*_):
        raise AssertionError("the analysis opened a connection")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)


@pytest.fixture
def undrawn(monkeypatch):
    """Rendering is most of a report's time, and other tests cover it."""
    monkeypatch.setattr(parts.Figure, "savefig", lambda *_, **__: None)


@pytest.fixture
def folder(taxis, tmp_path):
    taxis.save(tmp_path / "out")
    return tmp_path / "out"


def text_of(source, out=None):
    return html.unescape(mobisim.report(source, out).read_text("utf-8"))


def elsewhere(monkeypatch, tmp_path):
    monkeypatch.setenv("MOBISIM_CACHE", str(tmp_path / "empty cache"))


def test_a_saved_run_is_reported_beside_its_records(folder, tmp_path, monkeypatch, undrawn):
    elsewhere(monkeypatch, tmp_path)
    text = text_of(folder)
    assert "served 2 of 3 requests (66.7%) and earned 30 in fares" in text
    assert 'id="player"' in text
    assert "OpenStreetMap" not in text
    assert str(tmp_path) not in text
    assert mobisim.report(folder) == folder / "report.html"


def test_only_an_earlier_report_is_replaced_unasked(folder, undrawn):
    (mine := folder / "report.html").write_text("mine")
    with pytest.raises(InputError, match="not an earlier report"):
        mobisim.report(folder)
    with pytest.raises(InputError, match=r"ending in \.html"):
        mobisim.report(folder, folder / "kpis.json", overwrite=True)
    with pytest.raises(InputError, match="cannot write"):
        mobisim.report(folder, mine / "inside.html")
    assert mine.read_text() == "mine"
    assert "km with 2 vehicles" in mobisim.report(folder, overwrite=True).read_text("utf-8")


def test_a_damaged_folder_is_explained(folder, taxis):
    taxis.legs.drop(columns="end_s").to_parquet(folder / "legs.parquet")
    with pytest.raises(InputError, match=r"legs\.parquet has no column end_s"):
        mobisim.report(folder)


@pytest.mark.parametrize("fate", ["has gone", "has changed"])
def test_without_its_roads_the_rest_is_written(folder, tmp_path, monkeypatch, undrawn, fate):
    roads = tmp_path / "roads.graphml"
    roads.unlink() if fate == "has gone" else nx.write_graphml(line_graph(gap_m=10), roads)
    places = places_of(mobisim.load(folder))
    assert (round(places.xy[:, 0].max()), fate in places.note) == (5000, True)
    elsewhere(monkeypatch, tmp_path)
    text = text_of(folder)
    assert f"roads.graphml {fate}" in text
    assert "Waits by hour" in text
    assert 'id="player"' not in text


def test_a_place_comes_from_the_cache_or_not_at_all(taxis, tmp_path, monkeypatch):
    day = replace(taxis, scenario=taxis.scenario | {"network": {"place": "Somewhere"}})
    assert places_of(day).from_osm
    elsewhere(monkeypatch, tmp_path)
    with pytest.raises(InputError, match="downloads nothing"):
        analysis.demand_map(day)


def test_a_saved_policy_is_never_run(folder, tmp_path, undrawn):
    (tmp_path / "code.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nclass Mine: ...")
    scenario = yaml.safe_load((folder / "scenario.yaml").read_text())
    scenario["policy"] = {"name": f"{tmp_path / 'code.py'}:Mine"}
    (folder / "scenario.yaml").write_text(yaml.safe_dump(scenario))
    mobisim.report(folder)
    with pytest.raises(InputError, match="not a registered policy"):
        analysis.value_map(folder)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "content",
    [
        "<OGRVRTDataSource><OGRVRTLayer name='zones'/></OGRVRTDataSource>",
        json.dumps({"type": "FeatureCollection", "crs": {"type": "link"}, "features": []}),
    ],
)
def test_saved_polygons_that_lead_elsewhere_are_not_opened(taxis, tmp_path, content):
    (path := tmp_path / "zones.geojson").write_text(content)
    scenario = taxis.scenario | {"zones": {"polygons": str(path)}}
    manifest = taxis.manifest | {"inputs": taxis.manifest["inputs"] | {str(path): file_hash(path)}}
    zones = analysis.by_zone(replace(taxis, scenario=scenario, manifest=manifest))
    assert "so it was not opened" in zones.attrs["zones"]
    assert zones.requests.sum() == 3


def test_openstreetmap_is_credited_on_its_streets(town, tmp_path, undrawn):
    graph = line_graph()
    nx.set_edge_attributes(graph, 1, "osmid")
    day = mobisim.run(town.scenario([(0, 1, 3)], graph=graph), "km")
    assert 'copyright">© OpenStreetMap contributors' in text_of(day, tmp_path / "day.html")
    assert "OpenStreetMap" in analysis.demand_map(day).axes[0].texts[-1].get_text()


def test_days_on_which_nothing_was_served(town, tmp_path):
    day = mobisim.run(town.scenario([(0, 10, 9)]), "km")
    assert "served 0 of 1 request." in text_of(day, tmp_path)
    day = mobisim.run(town.deliveries([order(10, latest_s=10)]))
    assert "served 0 of 1 order" in text_of(day, tmp_path)


def test_a_benchmark_instance_is_mapped_on_its_own_plane(town, tmp_path, undrawn):
    head = "T\n\nVEHICLE\nNUMBER CAPACITY\n2 10\n\nCUSTOMER\nCUST NO. XCOORD. YCOORD. DEMAND\n\n"
    file = town.table(head + "0 0 0 0 0 100 0\n1 3 4 1 0 100 1\n2 6 8 1 0 100 1\n", "T.txt")
    day = mobisim.run("same_day", overrides={"demand.instance": file})
    assert analysis.routes(day).length.sum() == 20
    assert "legs are drawn straight" in text_of(day, tmp_path)


def test_a_day_too_long_for_the_page_keeps_whole_vehicles(taxis, monkeypatch, tmp_path, undrawn):
    monkeypatch.setattr(animation, "MAX_LEGS", 4)
    assert "it shows 1 of the 2 vehicles" in text_of(taxis, tmp_path)


def test_a_study_whose_example_has_gone_keeps_its_verdict(study_folder, tmp_path, undrawn):
    copy = shutil.copytree(study_folder, tmp_path / "out", ignore=lambda *_: ["examples"])
    text = text_of(copy)
    assert mobisim.load(copy).summary[0] in text
    assert "It cannot be shown" in text


def test_a_sizing_study_lists_the_sizes(town, tmp_path, undrawn):
    scenario = town.scenario([(0, 0, 9), (0, 0, 8)], demand={"end": "1:00", "spread_s": 0})
    study = mobisim.compare(scenario, ["km"], seeds=2, target="orr>=1", workers=1)
    text = text_of(study, tmp_path)
    assert study.summary[0] in text
    assert text.count("yes, the smallest") == 1


def test_a_report_goes_when_what_it_reports_is_replaced(town):
    scenario, run, study = town.scenario([(0, 1, 2)]), town.folder / "run", town.folder / "study"
    mobisim.run(scenario, out=run)
    page = mobisim.report(run)
    mobisim.run(scenario, out=run, overwrite=True)
    assert not page.exists()

    mobisim.compare(scenario, "km,nearest", seeds=2, out=study, workers=1)
    page = mobisim.report(study)
    for seeds, kept in (2, True), (3, False):
        mobisim.compare(scenario, "km,nearest", seeds=seeds, out=study, workers=1)
        assert page.exists() == kept
