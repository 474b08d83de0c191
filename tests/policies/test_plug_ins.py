import numpy as np
import pytest
from towns import order

import mobisim
from mobisim import InputError, PolicyError, Weights, policies
from mobisim.paths import bundled
from mobisim.policies.choice import chosen
from mobisim.policies.registry import BUILT_IN, Entry

EXAMPLE = f"{bundled('policies') / 'example.py'}:NetFare"
PLAIN = """
from mobisim import Chosen

class Picky:
    def __init__(self, min_fare, shy=False):
        self.min_fare, self.shy = min_fare, shy

    def dispatch(self, view):
        return Chosen([0] if view.requests.fare[0] >= self.min_fare and not self.shy else [])
"""


@pytest.mark.parametrize(("cost", "served"), [("0.01", 1), ("1e0", 0)])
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


@pytest.mark.parametrize(
    ("mover", "option", "message"),
    [
        ("reactive", "evry_s", "unknown key"),
        ("cdqn", "evry_s", "unknown key"),
        ("cdqn", "seed", ""),
    ],
)
def test_a_movers_option_is_named_as_it_was_given(town, mover, option, message):
    key = f"policy.reposition.{option}"
    with pytest.raises(InputError, match=f"Policy {mover}: {message}.*{key}"):
        mobisim.run(town.scenario([(0, 1, 2)]), f"km+{mover}", overrides={key: "many"})


def test_a_trained_folder_may_lie_under_the_home_folder(monkeypatch):
    monkeypatch.setenv("HOME", str(bundled("policies")))
    assert chosen("~/pomo/cvrp20", {}, "delivery").folder == bundled("policies") / "pomo" / "cvrp20"


def test_weights_given_as_an_option_are_known_to_studies():
    folder = bundled("policies") / "pomo" / "cvrp20"
    trained = chosen("eas", {"weights": str(folder)}, "delivery").weights(None)
    assert trained.record.customers == 20


NEWCOMERS = """
from mobisim import Chosen, Moves
from mobisim.policies.routing.solver import Solver

class Hailing:
    def dispatch(self, view):
        return Chosen([0])

class Pooling:
    def pool(self, view):
        return Chosen([0])

class Moving:
    def reposition(self, view):
        return Moves([], [])

class Delivering:
    def deliver(self, view):
        return Chosen([0])

class Solving(Solver):
    def solve(self, problems, seed):
        return [[[c + 1] for c in range(vrp.customers)] for vrp in problems]
"""


@pytest.mark.parametrize(
    ("kind", "cls", "spelled"),
    [
        ("taxi", "Hailing", "new"),
        ("taxi", "Pooling", "new"),
        ("repositioning", "Moving", "km+new"),
        ("delivery", "Delivering", "new"),
        ("delivery", "Solving", "new"),
    ],
)
def test_a_built_in_policy_needs_one_file_and_one_line(town, monkeypatch, kind, cls, spelled):
    (town.folder / "newcomers.py").write_text(NEWCOMERS)
    monkeypatch.setattr(policies, "__path__", [*policies.__path__, str(town.folder)])
    monkeypatch.setitem(BUILT_IN[kind], "new", Entry(f"newcomers:{cls}", "A newcomer"))
    scenario = town.deliveries([order(3)]) if kind == "delivery" else town.scenario([(0, 1, 2)])
    assert mobisim.run(scenario, spelled).kpis["served"] == 1
    assert "A newcomer" in mobisim.list()["policies"]["new"]
