"""What holds for all three environments."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pandas.testing import assert_frame_equal

import mobisim
from mobisim import Chosen, InputError, PolicyError
from mobisim.policies.delivery.myopic_sa import MyopicAnnealing
from mobisim.policies.dispatch.km import KM

each_env = pytest.mark.parametrize("name", ["Dispatch", "Reposition", "Delivery"])


class Rerouting(MyopicAnnealing):
    replans = False  # an environment asks only about orders that have an insertion


def arbitrary(env):
    """An agent whose action turns on every bit of the observation."""

    def act(observation):
        env.action_space.seed(int(observation.view(np.uint32).sum()))
        return env.action_space.sample()

    return act


def assert_same_day(env, kpis, result):
    for table in ("requests", "legs", "vehicles"):
        assert_frame_equal(
            getattr(env.unwrapped.records, table), getattr(result, table), check_exact=True
        )
    assert kpis.items() <= result.kpis.items()
    assert 0 < kpis["served"] < kpis["requests"]


@each_env
@pytest.mark.filterwarnings("error")
def test_gymnasiums_checker_passes_with_no_warning(make, busy, name):
    check_env(make(name, busy(name)).unwrapped)


@pytest.mark.parametrize(
    ("name", "options", "overrides"),
    [
        ("Dispatch", {}, {}),
        ("Dispatch", {"reposition": "reactive"}, {"service.batch_s": 0}),
        ("Reposition", {"dispatch": "nearest", "every_s": 70}, {"policy.lookahead_s": 40}),
        ("Delivery", {}, {}),
    ],
)
def test_an_agent_leaves_the_same_records_under_run(make, busy, play, name, options, overrides):
    scenario = busy(name)
    env = make(name, scenario, overrides=overrides, evaluate=True, **options)
    kpis = play(env, arbitrary(env), seed=3)[2]
    policy = env.unwrapped.as_policy(arbitrary(env))
    if "reposition" in options:
        policy = policy, options["reposition"]
    if "dispatch" in options:
        policy = options["dispatch"], policy
    assert_same_day(env, kpis, mobisim.run(scenario, policy, seed=3, overrides=overrides))


@pytest.mark.parametrize(("name", "policy"), [("Dispatch", KM()), ("Delivery", Rerouting())])
def test_a_policys_own_decisions_can_be_stepped(make, busy, play, name, policy):
    scenario = busy(name)
    env = make(name, scenario, evaluate=True)
    decide = policy.dispatch if name == "Dispatch" else policy.deliver
    result = mobisim.run(scenario, policy)
    assert_same_day(env, play(env, lambda _: decide(env.unwrapped.view))[2], result)


@pytest.mark.parametrize(
    ("name", "kpi", "sign"),
    [("Dispatch", "adi", 1), ("Reposition", "profit", 1), ("Delivery", "cost", -1)],
)
def test_rewards_add_up_to_the_kpi(make, busy, play, name, kpi, sign):
    env = make(name, busy(name))
    for seed in (0, 1):
        _, rewards, kpis = play(env, arbitrary(env), seed)
        assert sum(rewards) == pytest.approx(sign * kpis[kpi])
        assert abs(rewards[-1]) < kpis[kpi] / 2


@each_env
def test_episodes_are_ever_new_practice_days_unless_evaluating(make, busy, play, name):
    def days(env):
        for seed in (5, None):
            play(env, arbitrary(env), seed)
            records = env.unwrapped.records
            yield (*records.requests.request_s, *records.vehicles.start_node)

    scenario = busy(name)
    results = [mobisim.run(scenario, seed=seed) for seed in (5, 6)]
    judged = [(*result.requests.request_s, *result.vehicles.start_node) for result in results]
    assert list(days(make(name, scenario, evaluate=True))) == judged
    assert len({*days(make(name, scenario)), *judged}) == 4


@each_env
def test_processes_see_what_they_see_under_run(make, busy, play, name):
    def watch(simulation):
        while True:
            view = simulation.view()
            seen.append((view.now_s, simulation.decisions))
            yield simulation.env.timeout(0)  # a second look must not come between two decisions
            seen.append((simulation.view().now_s, simulation.decisions))
            yield simulation.env.timeout(30)

    scenario, seen = busy(name), []
    env = make(name, scenario, evaluate=True, processes=[watch])
    kpis = play(env, arbitrary(env))[2]
    stepped, seen = seen, []
    policy = env.unwrapped.as_policy(arbitrary(env))
    policy = ("km", policy) if name == "Reposition" else policy
    assert_same_day(env, kpis, mobisim.run(scenario, policy, processes=[watch]))
    assert stepped == seen and len(seen) > 100


@each_env
def test_environments_run_side_by_side_and_start_again(busy, name):
    envs = gymnasium.make_vec(f"mobisim.envs:mobisim/{name}-v0", 2, scenario=busy(name))
    envs.reset(seed=0)
    envs.action_space.seed(0)
    infos = [envs.step(envs.action_space.sample())[4] for _ in range(250)]
    assert sum(info["_kpis"].sum() for info in infos if "kpis" in info) >= 4


@pytest.mark.parametrize(
    ("name", "action", "message"),
    [
        ("Dispatch", [0.0], r"numbers from -1 to 1, not an array of shape \(1,\)"),
        ("Dispatch", "left", "not this str"),
        ("Dispatch", np.nan, "number 0 is nan"),
        ("Reposition", 1.5, "number 0 is 1.5"),
        ("Delivery", 5, "whole number, 0 to 4"),
        ("Delivery", -1, "whole number, 0 to 4"),
        ("Delivery", 1.0, "whole number, 0 to 4"),
    ],
)
def test_a_bad_action_is_refused_and_changes_nothing(make, busy, name, action, message):
    env = make(name, busy(name)).unwrapped
    good = arbitrary(env)(env.reset(seed=0)[0])
    expected = env.step(good)[0]
    env.reset(seed=0)
    if isinstance(action, float):
        action = np.full(env.action_space.shape, action)
    with pytest.raises(InputError, match=message):
        env.step(action)
    assert (env.step(good)[0] == expected).all()


def test_a_decision_that_breaks_the_rules_ends_the_episode(make, busy):
    env = make("Dispatch", busy("Dispatch")).unwrapped
    env.reset(seed=0)
    with pytest.raises(PolicyError, match="row 9999 is not among"):
        env.step(Chosen([9999]))
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(Chosen([]))


@pytest.mark.parametrize(
    ("name", "kind", "options", "message"),
    [
        ("Dispatch", "Delivery", {}, "is a delivery scenario. Use Delivery-v0"),
        ("Delivery", "Dispatch", {}, "is a taxi scenario"),
        ("Delivery", "Delivery", {"choices": 0}, "choices is 0"),
        ("Delivery", "Delivery", {"evaluate": "no"}, "evaluate is 'no'"),
        ("Delivery", "Delivery", {"overrides": {"policy.moves": 1}}, "policy.moves cannot be set"),
        ("Dispatch", "Dispatch", {"reposition": "km"}, "km does not reposition"),
        ("Reposition", "Dispatch", {"dispatch": "kmm"}, "Did you mean 'km'"),
        ("Reposition", "Dispatch", {"every_s": 0}, "every_s is 0"),
    ],
)
def test_bad_settings_are_refused(make, busy, name, kind, options, message):
    with pytest.raises(InputError, match=message):
        make(name, busy(kind), **options).reset()


@pytest.mark.parametrize("given", [{"seed": -1}, {"options": {"evaluate": True}}])
def test_a_bad_reset_is_refused(make, busy, given):
    with pytest.raises(InputError, match=next(iter(given))):
        make("Delivery", busy("Delivery")).unwrapped.reset(**given)


@pytest.mark.parametrize("battery_kwh", [0, 20])
def test_repositioning_pays_each_vehicles_own_costs(make, town, play, battery_kwh):
    types = [{"name": "car", "cost_per_km": 0.1}, {"name": "van", "cost_per_km": 2}]
    scenario = town.scenario(
        [(0, 0, 2, 10), (0, 9, 6, 10)],
        vehicles=(0, 9),
        demand={"end": "1:00"},
        fleet={"types": types, "battery_kwh": battery_kwh},
        charging={"chargers": [{"node": 0}], "idle_threshold": 0},
    )
    env = make("Reposition", scenario, evaluate=True)
    _, rewards, kpis = play(env, lambda _: np.zeros(env.action_space.shape))
    energy_cost = 5 * 0.2 * 0.2 if battery_kwh else 0
    assert sum(rewards[:-1]) == pytest.approx(20 - 2 * 0.1 - 3 * 2)
    assert sum(rewards) == pytest.approx(13.8 - energy_cost) == kpis["profit"]
