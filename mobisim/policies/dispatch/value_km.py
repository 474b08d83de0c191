"""Matching on a table of values by cell and time of day (Xu, KDD 2018).

Departures from the paper: a ride's reward is its fare less the request's dual price, and the
sweep runs over imagined vehicles in every cell rather than over logged ones.
"""

import numpy as np
import torch

from mobisim.errors import InputError
from mobisim.learning.dispatch.course import learn
from mobisim.learning.dispatch.dispatcher import ValueDispatch
from mobisim.learning.dispatch.method import Method
from mobisim.learning.dispatch.practice import Practice
from mobisim.learning.dispatch.sweep import Sweep
from mobisim.learning.dispatch.terms import Terms
from mobisim.learning.dispatch.trained import Trained
from mobisim.learning.dispatch.tuning import VALUE_SEARCH, WEAK_VALUE_SEARCH
from mobisim.learning.dispatch.values import ValueTable
from mobisim.learning.trainable import Fit, Job


class ValueKM(Method):
    """A table sees no live context, so each situation gets its own."""

    searches = (VALUE_SEARCH, WEAK_VALUE_SEARCH)

    def learn(self, job: Job[Practice], cells: np.ndarray, cell_m: float) -> Fit:
        practice, fit = job.practice, Fit()
        for index, situation in enumerate(practice.situations):
            best = learn(
                practice,
                Sweep(ValueTable(cells, cell_m, practice.settings.discount)),
                label=f"Training {job.name}, table {index + 1} of {len(practice.situations)}",
                only=situation,
                checkpoint=job.checkpoint(f"table-{index}.pt"),
            )
            fit.weights[f"table.{index}"] = best.values.state_dict()["value"].half().numpy()
            fit.curve += [row | {"table": index} for row in best.curve]
            fit.complete &= best.rounds >= practice.settings.rounds
        return fit

    def policy(self, trained: Trained, situation: int, unit: float, terms: Terms) -> ValueDispatch:
        record, weights = trained.record, trained.weights
        if f"table.{situation}" not in weights:
            raise InputError(f"The weights of {record.policy} do not fit its settings.")
        table = ValueTable(weights["cells"], record.cell_m, record.discount)
        table.value.copy_(torch.tensor(weights[f"table.{situation}"]))
        return ValueDispatch(table, terms, unit, record.day_ends_s)
