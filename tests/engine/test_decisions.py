import numpy as np
import pytest

import mobisim
from mobisim import Chosen, PolicyError, Weights


def overwrite(array):
    array[0] = 0


@pytest.mark.parametrize(
    ("decide", "message"),
    [
        (lambda view: None, "must return Weights or Chosen, not NoneType"),
        (lambda view: Weights([1, 2]), "one number for each of the 4 pairs"),
        (lambda view: Weights(["a"] * 4), "one number for each"),
        (lambda view: Weights([1, [2, 3]]), "does not hold an array"),
        (lambda view: Weights([1, 1, np.nan, 1]), "row 2 has the weight nan"),
        (lambda view: Weights([1, np.inf, 1, 1]), "row 1 has the weight inf"),
        (lambda view: Chosen([0.5]), "whole row numbers"),
        (lambda view: Chosen([True, False, False, False]), "whole row numbers"),
        (lambda view: Chosen([4]), "row 4 is not among"),
        (lambda view: Chosen([-1]), "row -1 is not among"),
        (lambda view: Chosen([0, 2]), "row 2 uses vehicle 0 a second time"),
        (lambda view: Chosen([0, 1]), "row 1 serves request 0 a second time"),
        (lambda view: 1 / 0, "raised ZeroDivisionError.*test_decisions.py, line"),
        (lambda view: overwrite(view.pairs.vehicle), "read-only"),
        (lambda view: overwrite(view.requests.fare), "read-only"),
        (lambda view: overwrite(view.vehicles.free_s), "read-only"),
        (lambda view: overwrite(view.city.speeds.hourly_ms), "read-only"),
        (lambda view: overwrite(view.city.distances.table_m), "read-only"),
    ],
)
def test_a_bad_decision_names_the_policy_the_time_and_the_fault(town, decide, message):
    class Faulty:
        dispatch = staticmethod(decide)

    with pytest.raises(PolicyError, match=f"Policy Faulty at 30 s.*{message}"):
        mobisim.run(town.scenario([(5, 1, 2), (5, 1, 3)], [0, 0]), Faulty())


def test_only_positive_weights_are_matched(town):
    class Indifferent:
        def dispatch(self, view):
            return Weights(np.zeros(len(view.pairs.request)))

    assert mobisim.run(town.scenario([(0, 1, 2)]), Indifferent).kpis["unserved"] == {
        "not_matched": 1
    }
