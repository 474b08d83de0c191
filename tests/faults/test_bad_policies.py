"""Every kind of policy that raises, talks nonsense or writes to its view is stopped and named."""

import sys

import gymnasium
import numpy as np
import pytest
from towns import order

import mobisim
from mobisim import Charges, Chosen, Moves, PolicyError, Routes, Weights
from mobisim.engine.delivery.decisions import STAY, Heading
from mobisim.policies.routing.solver import Solver

HUGE = 2**40
# For each kind: its method, an answer that does nothing, and answers of its own type that are bad.
KINDS = {
    "dispatch": ("dispatch", Chosen([]), [Weights(np.nan), Weights([[1]]), Chosen([HUGE])]),
    "pooling": ("pool", Chosen([]), [Weights([np.nan]), Chosen([HUGE]), Chosen([2**70])]),
    "reposition": (
        "reposition",
        Moves([], []),
        [Moves([0], [HUGE]), Moves([HUGE], [0]), Moves([0], [np.nan]), Moves(None, None)],
    ),
    "charging": (
        "charge",
        Charges([]),
        [Charges([HUGE]), Charges([0], np.nan), Charges([0], chargers=HUGE), Charges([[0]])],
    ),
    "delivery": (
        "deliver",
        Chosen([]),
        [Chosen([HUGE]), Routes(None), Routes({0: [HUGE]}), Routes({0: []}, {0: np.nan})],
    ),
    "roaming": ("deliver", Heading(STAY), [Heading(HUGE), Heading(np.nan), Heading([0])]),
}


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture
def play(town, kind):
    """Runs a policy of `kind` whose method is `decide`, with any other attributes."""
    if kind == "delivery":
        scenario = town.deliveries([order(3, 10)])
    elif kind == "roaming":
        scenario = "stochastic_vrp"
    else:
        electric = {"fleet": {"battery_kwh": 50}, "charging": {"chargers": [{"node": 0}]}}
        sections = electric if kind == "charging" else {}
        scenario = town.scenario([(5, 1, 2)], demand={"end": "0:02"}, **sections)

    def played(decide=lambda view: KINDS[kind][1], **attributes):
        members = {KINDS[kind][0]: staticmethod(decide), "roams": kind == "roaming", **attributes}
        if kind == "charging":
            members["dispatch"] = lambda self, view: Chosen([])
        policy = type("Faulty", (), members)
        return mobisim.run(scenario, ("km", policy) if kind == "reposition" else policy)

    return played


def test_nonsense_is_refused(play, kind):
    strays = [None, np.nan, "", [0], (row for row in [0]), np.zeros((2, 2))]
    for answer in (*strays, *KINDS[kind][2], Chosen(row for row in [0])):
        with pytest.raises(PolicyError, match=r"Policy .*Faulty at \S+ s: "):
            play(lambda view, answer=answer: answer)


@pytest.mark.parametrize("fail", [lambda *_: 1 / 0, lambda *_: sys.exit(0)], ids=["raise", "exit"])
def test_a_failure_is_named_wherever_it_happens(play, fail):
    for broken in ({"decide": fail}, {"start": fail}, {"__init__": lambda self: fail()}):
        with pytest.raises(PolicyError, match=r"Faulty.*(ZeroDivisionError|SystemExit)"):
            play(**broken)


@pytest.mark.parametrize("line", ["1 / 0", "raise SystemExit", "def (", "import nothing_at_all"])
def test_a_file_that_cannot_be_imported_is_bad_input(cli, town, line):
    (town.folder / "mine.py").write_text(line)
    code, out, err = cli("run", town.scenario([(0, 1, 2)]), "--policy", "mine.py:Mine")
    assert (code, out) == (2, "") and "mine.py cannot be loaded" in err


def test_a_plug_in_that_cannot_be_imported_is_named(town, monkeypatch):
    (town.folder / "broken_plug_in.py").write_text("1 / 0")
    (info := town.folder / "broken-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: broken\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[mobisim.policies]\nbroken = broken_plug_in:Mine\n")
    monkeypatch.syspath_prepend(town.folder)
    with pytest.raises(PolicyError, match="broken cannot be loaded"):
        mobisim.run(town.scenario([(0, 1, 2)]), "broken")


def arrays_in(thing, path, depth=6):
    """Yield each array that public attributes lead to, with its path."""
    if isinstance(thing, np.ndarray):
        yield path, thing
    elif depth and type(thing).__module__.startswith("mobisim"):
        for name in dir(thing):
            # There may be no order, and the board is there to be written on.
            if not name.startswith(("_", "model_")) and name not in ("order", "board"):
                yield from arrays_in(getattr(thing, name), f"{path}.{name}", depth - 1)
    elif isinstance(thing, tuple | list):
        for index, item in enumerate(thing):
            yield from arrays_in(item, f"{path}[{index}]", depth - 1)


def test_no_shared_array_of_a_view_can_be_written(play, kind):
    seen, writable = set(), set()

    def look(view):
        if not seen and (kind != "roaming" or len(view.open)):
            again = dict(arrays_in(view, "view"))
            for path, array in arrays_in(view, "view"):
                seen.add(path)
                if array.flags.writeable and array.size and np.shares_memory(array, again[path]):
                    writable.add(path)
        return KINDS[kind][1]

    play(look)
    assert "view.city.speeds.hourly_ms" in seen and sorted(writable) == []


def test_nothing_in_a_view_can_be_replaced(play):
    for meddle in (
        lambda view: setattr(view, "now_s", 0.0),
        lambda view: setattr(view.vehicles, "free_s", np.zeros(1)),
        lambda view: setattr(view.city, "streets", "mine"),
    ):
        with pytest.raises(PolicyError, match=r"Faulty.*(read-only|cannot assign)"):
            play(meddle)


@pytest.mark.parametrize("kind", ["delivery"])
@pytest.mark.parametrize("review_s", ["soon", None, np.nan])
def test_a_time_to_review_must_be_one(play, review_s):
    with pytest.raises(PolicyError, match="review_s is"):
        play(review_s=review_s)


@pytest.mark.parametrize("kind", ["pooling"])
@pytest.mark.parametrize(("length", "stop"), [(HUGE, 0), (-1, 0), (1, 2**31 - 1), (1, -(2**31))])
def test_shared_routes_of_nonsense_are_refused(play, length, stop):
    def scribble(view):
        plans = view.plans()
        plans.length[0], plans.stops[0, 0] = length, stop
        return plans

    with pytest.raises(PolicyError, match="vehicle 0"):
        play(scribble)


@pytest.mark.parametrize("name", ["Dispatch", "Reposition", "Delivery"])
def test_an_agents_nonsense_is_refused(town, name):
    if name == "Delivery":
        scenario = town.deliveries(None, demand={"per_day": 99, "end": "1:00"})
    else:
        scenario = town.scenario(
            [(5, 1, 2)], demand={"history": [town.table([(9, 0, 3)], "past.csv").name]}
        )
    env = gymnasium.make(
        f"mobisim.envs:mobisim/{name}-v0", scenario=scenario, evaluate=True
    ).unwrapped
    env.reset(seed=0)
    for action in (None, np.nan, "left", HUGE, (n for n in [0]), {}, np.zeros((2, 2))):
        with pytest.raises(mobisim.InputError, match="action is"):
            env.step(action)
    policy = env.as_policy(lambda observation: None)
    with pytest.raises(PolicyError, match="action is"):
        mobisim.run(scenario, ("km", policy) if name == "Reposition" else policy)


def solver(answer, **members):
    return type("Faulty", (Solver,), {"solve": answer, "__module__": __name__, **members})()


@pytest.mark.parametrize(
    "answer",
    [None, np.nan, [], [None], [[1, 2]], [[[1.0, 2.0]]], [[[1, 2, HUGE]]], [[[1, 2]]] * 2, ["12"]],
    ids=repr,
)
def test_a_solvers_nonsense_is_refused(answer):
    with pytest.raises(PolicyError, match="Faulty"):
        mobisim.solve(policy=solver(lambda *_: answer), random=2)


def test_a_solver_that_fails_is_named():
    with pytest.raises(PolicyError, match=r"Faulty raised SystemExit.*test_bad_policies\.py"):
        mobisim.solve(policy=solver(lambda *_: sys.exit(0)), random=2)
    with pytest.raises(PolicyError, match="Faulty raised ZeroDivisionError"):
        mobisim.solve(policy=solver(lambda *_: (1 / 0 for _ in "x")), random=2)
    with pytest.raises(PolicyError, match="Faulty raised ZeroDivisionError"):
        mobisim.solve(policy=solver(lambda *_: [], prepare=lambda _: 1 / 0), random=2)


def test_a_solver_cannot_change_what_it_is_judged_by():
    def cheat(self, problems, seed):
        problems[0].demand[:] = 0
        return [[np.arange(1, 21)]]

    with pytest.raises(PolicyError, match="more than the capacity"):
        mobisim.solve(policy=solver(cheat), random=20)


def test_a_solver_may_answer_with_arrays(tmp_path):
    alone = solver(lambda *_: [np.array([[1], [2]])])
    (solution,) = mobisim.solve(policy=alone, random=2, out=tmp_path)
    assert repr(solution.routes) == "[[1], [2]]"


def test_check_policy_tries_each_kind(kind):
    method, nothing, (bad, *_) = KINDS[kind]

    class Faulty:
        roams = kind == "roaming"
        if kind == "charging":
            dispatch = staticmethod(lambda view: Chosen([]))

    setattr(Faulty, method, staticmethod(lambda view: bad))
    with pytest.raises(PolicyError, match=r"Faulty at \S+ s: "):
        mobisim.check_policy(Faulty)
    if kind in ("reposition", "charging", "roaming"):  # other tests pass the other kinds
        setattr(Faulty, method, staticmethod(lambda view: nothing))
        assert mobisim.check_policy(Faulty()).kpis["requests"] > 0


def test_check_policy_tries_a_solver():
    def shuffled(self, problems, seed):
        order = np.random.default_rng().permutation(problems[0].customers)
        return [order[:, None] + 1]

    assert len(mobisim.check_policy("sweep")) == 2
    with pytest.raises(PolicyError, match="differently on the same seed"):
        mobisim.check_policy(type(solver(shuffled)))
