import numpy as np
import pandas as pd
import pytest
from towns import DEGREES_PER_KM

from mobisim import InputError
from mobisim.demand.dynamism import degrees_of_dynamism
from mobisim.scenario.draws import Draw, Purpose
from mobisim.scenario.loading import load_scenario
from mobisim.scenario.world import World

RATES = "origin_zone,destination_zone,start_min,end_min,requests\nW,E,0,60,400\ne,w,60,180,100\n"


@pytest.fixture
def two_zones(town):
    import geopandas
    from shapely import box

    shapes = [box(*np.multiply([west, -1, west + 3, 1], DEGREES_PER_KM)) for west in (-0.5, 7.5)]
    zones = geopandas.GeoDataFrame({"zone_id": ["W", "E"]}, geometry=shapes, crs=4326)
    zones.to_crs(3857).to_file(town.folder / "zones.gpkg")
    town.table(RATES, "rates.csv")
    demand = {"trips": None, "rates": "rates.csv", "zones": "zones.gpkg"}
    path = town.scenario([(0, 1, 2)], 3, demand=demand)
    return lambda **keys: World(load_scenario(path, {f"demand.{k}": v for k, v in keys.items()}))


def test_counts_are_poisson_with_the_scaled_mean(two_zones):
    world = two_zones(scale=0.5, start="0:30", end="2:00")
    counts = [len(world.day(Draw(seed)).requests) for seed in range(400)]
    assert np.mean(counts) == pytest.approx(0.5 * (200 + 50), rel=0.02)
    assert np.var(counts) == pytest.approx(125, rel=0.25)


def test_requests_follow_their_zones_and_hours_on_every_day(two_zones):
    requests = two_zones(end="48:00").day(Draw(0)).requests
    early = requests.request_s % 86400 < 3600
    assert set(requests.origin[early]) == set(requests.destination[~early]) == {0, 1, 2}
    assert set(requests.origin[~early]) == set(requests.destination[early]) == {8, 9, 10}
    assert np.mean(requests.request_s > 86400) == pytest.approx(0.5, abs=0.06)


def test_other_settings_leave_a_seeds_requests_alone(two_zones):
    plain = two_zones().day(Draw(3))
    varied = two_zones(dod=0.25, patience_s=60, party_shares=[0.5, 0.5]).day(Draw(3))
    assert (plain.requests.request_s == varied.requests.request_s).all()
    assert (plain.start_nodes == varied.start_nodes).all()
    assert varied.booked.mean() == pytest.approx(0.75, abs=0.002)
    assert varied.requests.party.mean() == pytest.approx(1.5, abs=0.08)
    assert varied.requests.patience_s.mean() == pytest.approx(60, rel=0.15)


def test_no_seed_makes_a_training_day_the_day_of_a_run(two_zones):
    assert len(
        {two_zones().day(Draw(0, purpose)).requests.request_s[0] for purpose in Purpose}
    ) == len(Purpose)


def test_a_sample_is_a_subset_of_the_day(two_zones):
    whole, part = (two_zones(sample=share).day(Draw(0)).requests for share in (1, 0.2))
    assert len(part) == round(0.2 * len(whole))
    assert set(part.request_s) < set(whole.request_s)


def test_absurd_demand_is_refused_before_it_is_drawn(two_zones):
    with pytest.raises(InputError, match="the limit is"):
        two_zones(scale=1e12).day(Draw(0))


@pytest.mark.parametrize("history", [[], ["past.csv"], ["past.csv", "trips.csv"]])
def test_practice_days_never_hold_the_replayed_day(town, history):
    town.table([(second, 1, 2) for second in range(100)], "past.csv")
    today = pd.DataFrame({"request_s": [500.25], "origin_node": 7, "destination_node": 3})
    world = World(load_scenario(town.scenario(today, 5, demand={"history": history})))
    for purpose in (Purpose.TRAIN, Purpose.VALIDATE, Purpose.TUNE):
        for seed in (0, 1):
            requests = world.day(Draw(seed, purpose)).requests
            assert len(requests) and 500.25 not in requests.request_s


def test_the_three_degrees_of_dynamism():
    known, latest = np.array([0, 0, 20, 60]), np.array([100, 100, 60, 80])
    assert degrees_of_dynamism(known == 0, known, latest, 100) == pytest.approx((0.5, 0.2, 0.35))


def test_made_up_days_ask_for_what_the_fleet_could_about_serve(town):
    """Trained on a flood of requests, a policy would turn good fares down."""
    world = World(load_scenario(town.scenario([(0, 1, 2)], 50, demand={"sample": 0.01})))
    days = [world.day(Draw(seed, Purpose.TRAIN)) for seed in range(5)]
    loads = [day.direct_m.sum() / 10 / (50 * 86400) for day in days]
    assert loads == pytest.approx([0.8] * 5, rel=0.1)
    assert len({np.bincount(day.requests.origin).argmax() for day in days}) > 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("400", "many", "line 2: requests is 'many'"),
        ("180", "30", "line 3: end_min is '30'. Give a minute after start_min"),
        ("e,w", "e,north", "line 3: destination_zone is 'north'. That is not a zone"),
    ],
)
def test_a_bad_rate_is_an_error_that_names_its_line(town, two_zones, old, new, message):
    town.table(RATES.replace(old, new), "rates.csv")
    with pytest.raises(InputError, match=message):
        two_zones().day(Draw(0))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("first", "message"), [('"0"', "no zone has an outline"), ("NaN", "not a readable file")]
)
def test_zones_that_cannot_be_drawn_are_refused(town, two_zones, first, message):
    outline = f'{{"type": "Polygon", "coordinates": [[[{first}, 0], [1, 0], [1, 1], [0, 0]]]}}'
    zone = f'{{"type": "Feature", "properties": {{"id": "W"}}, "geometry": {outline}}}'
    path = town.table(f'{{"type": "FeatureCollection", "features": [{zone}]}}', "zones.geojson")
    with pytest.raises(InputError, match=f"zones.geojson: {message}"):
        two_zones(zones=path).day(Draw(0))
