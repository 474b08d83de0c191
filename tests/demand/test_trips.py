import pandas as pd
import pytest

import mobisim
from mobisim import InputError

CLEAN = """request_time,pickup_lon,pickup_lat,dropoff_lon,dropoff_lat,party,fare
2016-04-03 08:30:00,0.009,0.0,0.027,0.0,2,10.5
2016-04-03 13:05:10,0.036,0.0,0.0,0.0,1,7
"""
EXPECTED = [[30600, 1, 3, 2, 10.5], [47110, 4, 0, 1, 7]]
HEADER = "request_time,origin_node,destination_node\n"


def read(town, text, **demand):
    requests = mobisim.run(town.scenario(text, demand=demand)).requests
    return requests[["request_s", "origin_node", "destination_node", "party", "fare"]]


def timed(*times):
    return HEADER + "".join(f"{time},1,2\n" for time in times)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.upper().replace("_", " "),
        'Trips, "April\n\n,,,\n' + CLEAN,
        CLEAN.replace("\n", "\n\n,,,,,,\n"),
        CLEAN.replace(",10.5", ",$10.50,,").replace(",7", ",$7.00,,"),
        CLEAN.replace("2016-04-03 ", "2016-04-03T"),
        CLEAN.replace("2016-04-03", "03.04.2016"),
        CLEAN.replace("2016-04-03", "3 Apr 2016"),
        CLEAN.replace("2016-04-03 ", ""),
        CLEAN.replace("2016-04-03 ", "2016-04-03,").replace("request_time", "date,request_time"),
        CLEAN.replace("2016-04-03 08:30:00", "4/3/16 8:30 AM").replace(
            "2016-04-03 13:05:10", "4/3/16 1:05:10 PM"
        ),
        CLEAN.replace(":00,", ":00-04:00,").replace(":10,", ":10-04:00,"),
        CLEAN.replace("request_time", "tpep_pickup_datetime").replace("_lon", "_longitude"),
    ],
)
def test_a_file_gives_the_same_requests_however_it_was_saved(town, text):
    assert read(town, text).to_numpy().tolist() == EXPECTED


@pytest.mark.parametrize("unit", ["s", "us", "ns"])
def test_parquet_times_are_read_in_any_unit(town, unit):
    scenario = town.scenario(CLEAN)
    frame = pd.read_csv(town.folder / "trips.csv", parse_dates=["request_time"])
    frame.astype({"request_time": f"datetime64[{unit}]"}).to_parquet(town.folder / "t.parquet")
    result = mobisim.run(scenario, overrides={"demand.trips": town.folder / "t.parquet"})
    assert result.requests.request_s.tolist() == [30600, 47110]


def test_utc_times_need_a_time_zone(town):
    text = timed("2016-04-03T12:30:00Z")
    with pytest.raises(InputError, match=r"demand\.timezone"):
        read(town, text)
    assert read(town, text, timezone="America/New_York").request_s.tolist() == [30600]


def test_several_days_need_a_date_or_a_longer_horizon(town):
    text = timed("12/04/2016 23:00", "13/04/2016 01:00")
    with pytest.raises(InputError, match=r"2016-04-12 to 2016-04-13.*demand\.date"):
        read(town, text)
    assert read(town, text, date="2016-04-13").request_s.tolist() == [3600]
    assert read(town, text, start="22:00", end="26:00").request_s.tolist() == [3600, 10800]


def test_dirty_rows_are_counted_by_reason(town):
    dirty = [
        "soon,0.009,0,0.027,0,1,5",
        "2016-04-03 09:00:00,,0,0.027,0,1,5",
        "2016-04-03 09:00:00,5,5,0.027,0,1,5",
        "2016-04-03 09:00:00,0.009,0,0.0091,0,1,5",
        "2016-04-03 09:00:00,0.009,0,0.027,0,1,-5",
        "2016-04-03 09:00:00,0.009,0,0.027,0,two,5",
        "2016-04-03 23:00:00,0.009,0,0.027,0,1,5",
    ]
    kpis = mobisim.run(town.scenario(CLEAN + "\n".join(dirty), demand={"end": "20:00"})).kpis
    reasons = "unreadable_time unreadable_place off_network same_node invalid_value outside_hours"
    assert kpis["dropped_rows"] == dict.fromkeys(reasons.split(), 1) | {"invalid_value": 2}
    assert kpis["requests"] == 2


def test_times_rounded_to_the_minute_are_spread_over_it(town):
    text = timed(*(f"00:{minute:02}" for minute in range(40) for _ in range(3)))
    assert read(town, text).request_s.tolist() == list(range(0, 2400, 20))
    assert read(town, text, spread_s=0).request_s.tolist()[:4] == [0, 0, 0, 60]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (HEADER, "0 trips"),
        ("a,b\n1,2\n", "no column for request_time"),
        (CLEAN.replace("dropoff_lat", "other"), "no column for dropoff_lat"),
        (CLEAN.replace("party", "Fare"), "two columns are called"),
        (CLEAN.replace("pickup_lon,pickup_lat", "pickup_lat,pickup_lon"), "swapped"),
        (timed("42463.354"), "no time of day"),
        (timed("03/04/2016 08:00", "04/04/2016 08:00"), "day or the month first"),
        ('request_s,origin_node,destination_node\n"1,234",1,2\n', "decimals or thousands"),
    ],
)
def test_an_unusable_file_gets_a_message_naming_the_cause(town, text, message):
    with pytest.raises(InputError, match=f"trips.csv.*{message}"):
        read(town, text)
