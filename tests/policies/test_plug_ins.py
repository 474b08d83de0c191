import numpy as np
import pytest

import mobisim
from mobisim import InputError, PolicyError, Weights
from mobisim.paths import bundled

EXAMPLE = f"{bundled('policies') / 'example.py'}:NetFare"
PLAIN = """
from mobisim import Chosen

class Picky:
    def __init__(self, min_fare, shy=False):
        self.min_fare, self.shy = min_fare, shy

    def dispatch(self, view):
        return Chosen([0] if view.requests.fare[0] >= self.min_fare and not self.shy else [])
"""


@pytest.mark.parametrize(("cost", "served"), [("0.01", 1), ("1e-1", 0)])
def test_the_example_takes_its_option_from_text(town, cost, served):
    result = mobisim.run(town.scenario([(0, 3, 4)]), EXAMPLE, overrides={"policy.cost_per_s": cost})
    assert result.kpis["served"] == served


def test_an_entry_point_adds_a_name(town, monkeypatch):
    (town.folder / "picky_policy.py").write_text(PLAIN)
    (info := town.folder / "picky-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: picky\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[mobisim.policies]\npicky = picky_policy:Picky\n")
    monkeypatch.syspath_prepend(town.folder)
    scenario = town.scenario([(0, 1, 2, 9)], policy={"name": "picky", "min_fare": 8.5, "shy": "no"})
    assert mobisim.run(scenario).kpis["served"] == 1
    assert "picky" in mobisim.list()["policies"]


@pytest.mark.parametrize(
    ("policy", "overrides", "message"),
    [
        ("ddqn_km", {}, "Did you mean 'ddqn-km'"),
        ("km", {"policy.lookahed_s": 1}, "'policy.lookahed_s'. Did you mean 'lookahead_s'"),
        ("km", {"policy.lookahead_s": -1}, "lookahead_s is -1"),
        ("myopic", {"policy.bonus": "lots"}, "policy.bonus is 'lots'"),
        ("missing.py:Mine", {}, "there is no file"),
        (EXAMPLE + "s", {}, "Did you mean 'NetFare'"),
        (object(), {}, "no method dispatch"),
        (None, {"policy.name": EXAMPLE}, "not a registered policy"),
    ],
)
def test_a_mistaken_policy_gets_a_suggestion(town, policy, overrides, message):
    with pytest.raises(InputError, match=message):
        mobisim.run(town.scenario([(0, 1, 2)]), policy, overrides=overrides)


def test_check_policy_passes_the_example_and_catches_unseeded_chance():
    class Unseeded:
        def dispatch(self, view):
            return Weights(np.random.default_rng().random(len(view.pairs.request)))

    assert mobisim.check_policy(EXAMPLE).kpis["served"] > 0
    with pytest.raises(PolicyError, match=r"view\.rng"):
        mobisim.check_policy(Unseeded())
