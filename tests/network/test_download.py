import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import mobisim
from mobisim.network.distances import load_distances
from mobisim.network.osm import roads_from_place

BOUNDARY = json.dumps([{"osm_type": "node", "osm_id": 1}, {"osm_type": "relation", "osm_id": 77}])
# A two-way street from 1 to 3 through 2, and a one-way spur from 2 to 4.
STREETS = """<osm version="0.6">
<node id="1" lat="0" lon="0"/><node id="2" lat="0" lon="0.01"/>
<node id="3" lat="0" lon="0.02"/><node id="4" lat="0.01" lon="0.01"/>
<way id="8"><nd ref="1"/><nd ref="2"/><nd ref="3"/><tag k="highway" v="primary"/></way>
<way id="9"><nd ref="2"/><nd ref="4"/><tag k="highway" v="primary"/><tag k="oneway" v="yes"/></way>
</osm>"""


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            local.asked.append(self.path)
            status, body = local.answers[self.path.split("?")[0]]
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as local:
        local.asked, local.answers = [], {"/find": (200, BOUNDARY), "/map": (200, STREETS)}
        address = f"http://127.0.0.1:{local.server_port}"
        local.urls = {"nominatim_url": f"{address}/find", "overpass_url": f"{address}/map"}
        threading.Thread(target=local.serve_forever, args=(0.01,), daemon=True).start()
        yield local
        local.shutdown()


def test_a_place_is_downloaded_once(server):
    roads_from_place("Smallville", **server.urls)
    roads = roads_from_place("Smallville", **server.urls)
    assert roads.node_id.tolist() == [1, 2, 3]
    assert load_distances(roads).between(0, 2) == pytest.approx(2224, abs=1)
    assert len(server.asked) == 2 and "rel%2877%29" in server.asked[1]


@pytest.mark.parametrize(
    ("path", "answer", "message"),
    [
        ("/find", (200, "[]"), "no boundary named"),
        ("/map", (429, ""), "could not download"),
        ("/map", (200, STREETS[:200]), "could not download"),
        ("/map", (200, STREETS.replace("</osm>", "<remark>timed out</remark></osm>")), "only part"),
    ],
)
def test_a_bad_answer_is_an_error(server, path, answer, message):
    server.answers[path] = answer
    with pytest.raises(mobisim.InputError, match=message):
        roads_from_place("Nowhere", **server.urls)


def test_the_osm_scenario_fails_clearly_with_no_connection(server):
    server.shutdown()
    server.server_close()
    overrides = {f"network.{key}": url for key, url in server.urls.items()}
    with pytest.raises(mobisim.InputError, match=r"could not download 'Manhattan.*network.file"):
        mobisim.run("scenarios/nyc_osm.yaml", overrides=overrides)
