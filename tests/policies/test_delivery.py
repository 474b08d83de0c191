"""Each delivery policy's hand case, which a myopic rule fails."""

import numpy as np
import pandas as pd
import pytest
import torch
from delivery_audit import audit
from towns import order

import mobisim
from mobisim import Chosen, InputError
from mobisim.learning.delivery.drones import Options
from mobisim.learning.delivery.lookup_table import MEMORY, TableLearner
from mobisim.learning.delivery.method import Setting
from mobisim.learning.delivery.networks import ChoiceNetwork
from mobisim.learning.delivery.paired_td import lambda_returns
from mobisim.policies.delivery import same_day_dqn
from mobisim.policies.delivery.avi import TablePolicy
from mobisim.policies.delivery.msa import consensus

MINUTE = 60


def with_history(town, orders, **settings):
    """A scenario whose past day is its own, but for a column that changes nothing."""
    past = town.table(pd.DataFrame(orders).assign(note="past"), "past.csv")
    return town.deliveries(orders, demand={"history": [past.name], "end": "1:00"}, **settings)


def served(scenario, policy, **options):
    overrides = {f"policy.{name}": value for name, value in options.items()}
    result = mobisim.run(scenario, policy, overrides=overrides)
    audit(result)
    return (result.requests.status == "served").tolist()


def budget(town, **settings):
    """100 spare minutes from 1:00; an order needs 80, and two that need 40 follow."""
    needs = {5: 80, 25: 40, 45: 40}
    orders = [
        order(0, at * MINUTE, ready_s=3600, earliest_s=3600, service_min=minutes)
        for at, minutes in needs.items()
    ]
    return with_history(town, orders, fleet={"shifts": ["0:00-2:40"]}, **settings)


def test_avi_keeps_its_budget_with_exact_values(town):
    scenario = budget(town)
    assert served(scenario, "myopic") == [True, False, False]
    squares, value = np.array([[0, 64, 16], [0, 144, 16]]), np.array([0, 2e5])
    exact = TablePolicy({"squares": squares, "value": value, "scale": np.array([320, 60])}, 1.0)
    assert served(scenario, exact) == [False, True, True]


def test_avi_learns_to_keep_its_budget(town):
    options = {"rounds": 2, "orders_per_round": 600, "validation_orders": 300, "splits": 3}
    assert served(budget(town), "avi", exploration=0.3, **options) == [False, True, True]


def test_dqn_learns_to_keep_its_budget(town):
    scenario = budget(town, drones={"size": 1, "capacity": 0.5})
    options = {"rounds": 8, "orders_per_round": 500, "validation_orders": 100, "exploration": 0.5}
    assert served(scenario, "same-day-dqn", **options) == [False, True, True]


def test_drlsa_learns_to_keep_its_budget(town):
    options = {"rounds": 8, "orders_per_round": 500, "validation_orders": 100, "exploration": 0.8}
    scenario = budget(town, costs={"rejection": 1000})
    assert served(scenario, "drlsa", training_moves=30, **options) == [False, True, True]


def test_drlsa_with_no_value_is_myopic_annealing():
    untrained = mobisim.run("dynamic_vrp", "drlsa", seed=5, overrides={"policy.rounds": 0})
    assert untrained.legs.equals(mobisim.run("dynamic_vrp", "myopic-sa", seed=5).legs)


def test_only_noisy_cells_split():
    learner, noise = TableLearner(32, 60.0, 4, 1.5), np.random.default_rng(0).normal(size=MEMORY)
    for spare_s, spread in ((0, 0.0), (1000, 5.0)):
        learner.remember(np.column_stack([0 * noise, spare_s + 0 * noise, 3 + spread * noise]))
    learner.learn(0.0, torch.Generator())
    table = learner.values()
    assert table.squares.tolist() == [[0, 0, 16], [0, 16, 8], [0, 24, 8], [8, 16, 8], [8, 24, 8]]
    assert table.value.tolist() == pytest.approx([3] * 5, abs=0.1)


def test_returns_mix_the_next_value_with_what_followed_and_stop_at_the_days_end():
    cost, best = np.float32([[1], [2], [4]]), np.float32([[0], [10], [20]])
    target = lambda_returns(cost, best, np.array([False, True, True]), 0.9, 0.25)
    assert target[:, 0] == pytest.approx([1 + 0.9 * (7.5 + 0.5), 2, 4])


def test_the_dqn_policy_takes_its_networks_best_choice():
    network = ChoiceNetwork(same_day_dqn.FEATURES, 4, 3, 8, seed=0)
    rng = np.random.default_rng(0)
    with torch.no_grad():
        network.last.copy_(torch.tensor(rng.normal(size=network.last.shape)))
    policy = same_day_dqn.QPolicy({k: v.numpy() for k, v in network.state_dict().items()})
    for van, drone in rng.integers(2, size=(30, 2)).tolist():
        features = rng.normal(size=same_day_dqn.FEATURES).astype(np.float32)
        choice = policy.choose(features, Options(van - 1, drone - 1, 0.0))
        row = torch.tensor([[*features, 1, van, drone, van + 2 * drone, choice]])
        taken, best = network(row.float())
        assert taken.item() == best.item()


def test_consensus_follows_the_majority_though_another_plan_is_cheaper():
    assert consensus([["A"], ["A"], ["B"]], [9, 8, 1]) == 1


def test_msa_waits_for_the_order_that_it_expects(town):
    orders = [order(6, latest_s=30 * MINUTE), order(6, 5 * MINUTE, latest_s=25 * MINUTE)]
    scenario = with_history(town, orders)
    assert served(scenario, "myopic-sa") == [True, False]
    assert served(scenario, "msa", scenarios=101) == [True, True]
    assert served(scenario, "hindsight") == [True, True]


@pytest.mark.parametrize("policy", ["myopic-sa", "msa"])
def test_nothing_done_before_an_order_is_placed_depends_on_it(town, policy):
    rng = np.random.default_rng(0)
    orders = [
        order(int(n), 200 * i, latest_s=200 * i + 2500)
        for i, n in enumerate(rng.integers(1, 9, 20))
    ]
    whole, cut = (
        mobisim.run(town.deliveries(day, 2), policy).legs for day in (orders, orders[:12])
    )
    early = [legs[legs.start_s < 2400].reset_index(drop=True) for legs in (whole, cut)]
    assert len(early[0]) > 8
    assert early[0].equals(early[1])


def test_only_hindsight_is_labelled_as_seeing_the_future():
    labels = [mobisim.run("dynamic_vrp", p).kpis["sees_future"] for p in ("hindsight", "myopic")]
    assert labels == [True, False]


@pytest.mark.parametrize(
    ("scenario", "policy", "message"),
    [
        (
            "same_day",
            "ddqn-km",
            "These do: myopic, myopic-sa, avi, msa, drlsa, hindsight",
        ),
        ("same_day", "icd", "for dispatch waves.* These do: myopic,"),
        ("same_day", "same-day-dqn", "there are no drones"),
        ("nyc_taxi", "drlsa", "not a taxi policy. These do: nearest, km, myopic,"),
    ],
)
def test_a_policy_that_does_not_fit_says_which_do(scenario, policy, message):
    for command in (mobisim.run, mobisim.train)[: 1 if policy == "icd" else 2]:
        with pytest.raises(InputError, match=message):
            command(scenario, policy)


def test_a_learner_refuses_to_train_on_the_day_it_is_judged_on(town):
    with pytest.raises(InputError, match="Add past days"):
        mobisim.run(town.deliveries([order(1)]), "drlsa")


def test_trained_weights_are_refused_under_other_rules(town):
    scenario, quick = budget(town), {"policy.rounds": 0}
    folder = mobisim.train(scenario, "drlsa", out=town.folder / "weights", overrides=quick)
    assert mobisim.run(scenario, folder).kpis["policy"] == "drlsa"
    with pytest.raises(InputError, match=r"another value of service\.stop_s"):
        mobisim.run(scenario, folder, overrides={"service.stop_s": 5})
    with pytest.raises(InputError, match="not trained for a taxi scenario"):
        mobisim.run("nyc_taxi", folder)


def test_weights_fit_wherever_the_streets_and_files_come_from():
    def setting(rules):
        return Setting(rules=rules, vehicles=1, drones=0, orders=1, dod=1)

    stored = setting({"fleet.file": "/there/vans.csv", "network.box": [0, 0, 1, 1]})
    assert setting({"fleet.file": "C:\\here\\vans.csv"}).difference(stored) is None
    assert setting({"fleet.file": "/there/bikes.csv"}).difference(stored) == "fleet.file"


def test_a_users_policy_passes_the_check():
    class SmallDetour:
        def deliver(self, view):
            detour_s = view.insertions.detour_s
            rows = np.flatnonzero(detour_s <= 2400)
            return Chosen(rows[np.argsort(detour_s[rows])[:1]])

    kpis = mobisim.check_policy(SmallDetour()).kpis
    assert kpis["served"] > 0
    assert kpis["unserved"]["declined"] > 0
