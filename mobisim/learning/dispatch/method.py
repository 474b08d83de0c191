"""How a dispatcher is trained, and made ready for a scenario."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from mobisim import progress
from mobisim.engine.taxi.decisions import DispatchPolicy
from mobisim.learning.cells import lay_cells
from mobisim.learning.dispatch.practice import Practice, fare_unit
from mobisim.learning.dispatch.settings import Training
from mobisim.learning.dispatch.terms import Terms
from mobisim.learning.dispatch.trained import Record, Trained, Tuned
from mobisim.learning.dispatch.tuning import Search, tune
from mobisim.learning.trainable import Fit, Job, Trainable
from mobisim.scenario.world import World
from mobisim.storage import atomic_file


class Method(Trainable):
    """A dispatcher that learns weights, if it has any, and then tunes its terms."""

    TRAINING, RUNNING, PRACTICE, STORED = Training, Terms, Practice, Trained
    searches: Sequence[Search]

    def learn(self, job: Job[Practice], cells: np.ndarray, cell_m: float) -> Fit:
        """Learn the weights."""
        return Fit()

    @abstractmethod
    def policy(self, trained: Trained, situation: int, unit: float, terms: Terms) -> DispatchPolicy:
        """Build the policy for one of `trained.record.tuned`, where a typical fare is `unit`."""

    def train(self, job: Job[Practice]) -> Trained:
        """Learn, then tune the terms for each situation."""
        practice, settings = job.practice, job.practice.settings
        worlds = practice.worlds
        cells, cell_m = lay_cells([world.city.roads for world in worlds], settings.cell_m)
        fit = self.learn(job, cells, cell_m)
        untuned = Record(
            policy=job.name,
            cell_m=cell_m,
            discount=settings.discount,
            hidden=settings.hidden,
            day_ends_s=min(w.scenario.demand.end for w in worlds),
            tuned=tuple(
                Tuned.describing(s.world, s.vehicles, s.volume, fare_unit(s.world))
                for s in practice.situations
            ),
            job=job.key,
            complete=False,
            origin={},
        )
        trained = Trained(untuned, fit.weights | {"cells": cells})
        tuned = tuple(
            entry.model_copy(update={"terms": self._terms(job, trained, index, fit.complete)})
            for index, entry in enumerate(untuned.tuned)
        )
        origin = job.origin(fit, [f for w in worlds for f in (*w.history, w.scenario.demand.rates)])
        complete = fit.complete and practice.time_used < 1
        changes = {"tuned": tuned, "origin": origin, "complete": complete}
        return Trained(untuned.model_copy(update=changes), trained.weights)

    def misfit(self, trained: Trained, world: World) -> str | None:
        return None if trained.covers(world.city.roads) else "another city"

    def ready(
        self, trained: Trained, world: World, running: Terms
    ) -> tuple[DispatchPolicy, dict[str, Any]]:
        record, unit = trained.record, fare_unit(world)
        here = Tuned.describing(world, world.scenario.fleet.size, 1.0, unit)
        gaps = [here.gap(entry, load_known=world.knows_demand) for entry in record.tuned]
        entry = record.tuned[index := gaps.index(min(gaps))]
        terms = entry.terms.in_other_money(unit / entry.fare_unit)
        terms = terms.model_copy(update=running.model_dump(exclude_unset=True))
        return self.policy(trained, index, unit, terms), {"terms": terms.model_dump()}

    def check_history(self, world: World, name: str) -> None:
        if not world.knows_demand:
            progress.log.warning(
                "The scenario has no demand.history, and policies never train on the day they are "
                "judged on, so %s knows only made-up requests. Add past days to improve it.",
                name,
            )

    def _terms(
        self, job: Job[Practice], trained: Trained, index: int, final_weights: bool
    ) -> Terms:
        practice, saved = job.practice, job.checkpoint(f"terms-{index}.json")
        if saved and saved.exists():
            return Terms.model_validate_json(saved.read_bytes())
        situation, generations = practice.situations[index], practice.settings.tuning_generations

        def report(done: int) -> None:
            total = generations * len(practice.situations)
            detail = f"{situation.vehicles:,} vehicles"
            progress.report(f"Tuning {job.name}", index * generations + done, total, detail)

        make_policy = partial(self.policy, trained, index, fare_unit(situation.world))
        terms = tune(practice, situation, self.searches, make_policy, report)
        if saved and final_weights and practice.time_used < 1:
            with atomic_file(saved) as path:
                path.write_text(terms.model_dump_json())
        return terms
