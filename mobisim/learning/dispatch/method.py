"""How a dispatcher is trained, and made ready for a scenario."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from mobisim import progress
from mobisim.engine.taxi.decisions import DispatchPolicy
from mobisim.errors import InputError
from mobisim.learning.cells import lay_cells
from mobisim.learning.dispatch.settings import Training
from mobisim.learning.dispatch.terms import Terms
from mobisim.learning.dispatch.trained import Record, Trained, Tuned
from mobisim.learning.dispatch.tuning import Search, around, tune
from mobisim.learning.taxi.practice import Practice, fare_unit
from mobisim.learning.taxi.trainable import TaxiTrainable, demand_files
from mobisim.learning.trainable import Fit, Job
from mobisim.scenario.world import World
from mobisim.storage import atomic_file


class Method(TaxiTrainable):
    """A dispatcher that learns weights, if it has any, and then tunes its terms."""

    TRAINING, RUNNING, STORED = Training, Terms, Trained
    TRAVELS = False  # whether a source may come from another city
    searches: Sequence[Search]

    def learn(self, job: Job[Practice[Training]], untrained: Trained) -> Fit:
        """Learn the weights, for the cells and situations of `untrained`."""
        return Fit()

    @abstractmethod
    def policy(self, trained: Trained, situation: int, unit: float, terms: Terms) -> DispatchPolicy:
        """Build the policy for one of `trained.record.tuned`, where a typical fare is `unit`."""

    def train(self, job: Job[Practice[Training]]) -> Trained:
        """Learn, then tune the terms for each situation."""
        practice, settings = job.practice, job.practice.settings
        worlds = practice.worlds
        cells, cell_m = self._cells(job)
        shape = job.source.record if job.source else settings
        untuned = Record(
            policy=job.name,
            cell_m=cell_m,
            discount=shape.discount,
            hidden=shape.hidden,
            day_ends_s=min(w.scenario.demand.end for w in worlds),
            tuned=tuple(
                Tuned.describing(s.world, s.vehicles, s.volume, fare_unit(s.world))
                for s in practice.situations
            ),
            job=job.key,
            complete=False,
            origin={},
        )
        fit = self.learn(job, Trained(untuned, {"cells": cells}))
        trained = Trained(untuned, fit.weights | {"cells": cells})
        tuned = tuple(
            entry.model_copy(update={"terms": self._terms(job, trained, index, fit.complete)})
            for index, entry in enumerate(untuned.tuned)
        )
        origin = job.origin(fit, demand_files(worlds))
        complete = fit.complete and practice.time_used < 1
        changes = {"tuned": tuned, "origin": origin, "complete": complete}
        return Trained(untuned.model_copy(update=changes), trained.weights)

    def gap(self, trained: Trained, world: World) -> float:
        return min(1.0, trained.record.nearest(Tuned.of(world), load_known=world.knows_demand)[1])

    def ready(
        self, trained: Trained, world: World, running: Terms
    ) -> tuple[DispatchPolicy, dict[str, Any]]:
        record, unit = trained.record, fare_unit(world)
        index, _ = record.nearest(Tuned.of(world), load_known=world.knows_demand)
        entry = record.tuned[index]
        terms = entry.terms.in_other_money(unit / entry.fare_unit)
        terms = type(running)(**terms.model_dump() | running.model_dump(exclude_unset=True))
        return self.policy(trained, index, unit, terms), {"terms": terms.model_dump()}

    def _cells(self, job: Job[Practice[Training]]) -> tuple[np.ndarray, float]:
        source, maps = job.source, [world.city.roads for world in job.practice.worlds]
        if source and all(map(source.covers, maps)):
            return source.weights["cells"], source.record.cell_m
        if source and not self.TRAVELS:
            raise InputError(
                f"policy.source was trained for another city, and {job.name} cannot carry it "
                "over. ddqn-km and dqn-km can."
            )
        return lay_cells(maps, job.practice.settings.cell_m)

    def _terms(
        self, job: Job[Practice[Training]], trained: Trained, index: int, final_weights: bool
    ) -> Terms:
        practice, saved = job.practice, job.checkpoint(f"terms-{index}.json")
        if saved and saved.exists():
            with suppress(ValueError):  # if they are damaged, they are tuned again
                return Terms.model_validate_json(saved.read_bytes())
        situation, generations = practice.situations[index], practice.settings.tuning_generations

        def report(done: int) -> None:
            total = generations * len(practice.situations)
            detail = f"{situation.vehicles:,} vehicles"
            progress.report(f"Tuning {job.name}", index * generations + done, total, detail)

        searches = list(self.searches)
        if isinstance(job.source, Trained):
            record = job.source.record
            entry = record.tuned[record.nearest(trained.record.tuned[index], load_known=True)[0]]
            searches.insert(0, around(searches[0], entry.terms, entry.fare_unit))
        make_policy = partial(self.policy, trained, index, fare_unit(situation.world))
        terms = tune(practice, situation, searches, make_policy, report)
        if saved and final_weights and practice.time_used < 1:
            with atomic_file(saved) as path:
                path.write_text(terms.model_dump_json())
        return terms
