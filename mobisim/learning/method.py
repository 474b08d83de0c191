"""What a trainable policy supplies, and the job that trains one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from mobisim import __version__, progress
from mobisim.engine.taxi.decisions import DispatchPolicy
from mobisim.learning.cells import lay_cells
from mobisim.learning.practice import Practice, fare_unit
from mobisim.learning.terms import Terms
from mobisim.learning.trained import Record, Trained, Tuned
from mobisim.learning.tuning import Search, tune
from mobisim.storage import atomic_file


@dataclass
class Fit:
    """What learning produced."""

    weights: dict[str, np.ndarray] = field(default_factory=dict)
    curve: list[dict[str, float]] = field(default_factory=list)
    complete: bool = True
    device: str = "CPU"


@dataclass(frozen=True)
class Job:
    """One training job. `checkpoints`, if given, is a folder to save to and resume from."""

    name: str
    key: str
    command: str
    practice: Practice
    device: str = "cpu"
    checkpoints: Path | None = None

    def checkpoint(self, name: str) -> Path | None:
        """Return the path of one checkpoint file, if they are kept."""
        return self.checkpoints and self.checkpoints / name


class Method(ABC):
    """A policy that needs training: it learns weights, if it has any, and then tunes its terms."""

    searches: Sequence[Search]

    def learn(self, job: Job, cells: np.ndarray, cell_m: float) -> Fit:
        """Learn the weights."""
        return Fit()

    @abstractmethod
    def policy(self, trained: Trained, situation: int, unit: float, terms: Terms) -> DispatchPolicy:
        """Build the policy for one of `trained.record.tuned`, where a typical fare is `unit`."""

    def train(self, job: Job) -> Trained:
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
        seen = [(w, path) for w in worlds for path in (*w.history, w.scenario.demand.rates)]
        origin = {
            "command": job.command,
            "version": __version__,
            "device": fit.device,
            "workers": practice.workers,
            "minutes": round(practice.elapsed_s / 60, 2),
            "streets": [world.city.streets for world in worlds],
            "data": {path.name: world.hashes[path] for world, path in seen if path},
            "training": settings.model_dump(mode="json"),
            "curve": fit.curve,
        }
        complete = fit.complete and practice.time_used < 1
        changes = {"tuned": tuned, "origin": origin, "complete": complete}
        return Trained(untuned.model_copy(update=changes), trained.weights)

    def _terms(self, job: Job, trained: Trained, index: int, final_weights: bool) -> Terms:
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
