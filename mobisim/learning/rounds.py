"""The training loop: collect days, learn from them, validate, keep the best, checkpoint."""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch

from mobisim import progress
from mobisim.errors import InputError
from mobisim.learning.dispatcher import ValueDispatch
from mobisim.learning.experience import EPOCH_S, Experience, collect
from mobisim.learning.practice import Practice, Situation, fare_unit, income_share
from mobisim.learning.terms import Terms
from mobisim.learning.tuning import VALUE_SEARCH, starting_terms
from mobisim.learning.values import Values, one_thread
from mobisim.scenario.draws import Draw, Purpose
from mobisim.storage import atomic_file

# Under a time limit, this share of it goes to learning and the rest to tuning.
LEARNING_TIME = 0.7


class Learner(Protocol):
    """Turns experience into values."""

    def values(self) -> Values: ...
    def remember(self, day: Experience) -> None: ...
    def learn(self, progress: float, generator: torch.Generator) -> float: ...
    def state_dict(self) -> dict[str, Any]: ...
    def load_state_dict(self, state: dict[str, Any]) -> None: ...


@dataclass
class Learned:
    """The values that did best on the validation days, and a row of `curve` for each check."""

    values: Values
    rounds: int = 0
    curve: list[dict[str, float]] = field(default_factory=list)
    devices: list[str] = field(default_factory=list)  # a resumed job may have used several


def learn(
    practice: Practice,
    learner: Learner,
    *,
    label: str,
    device: str = "CPU",
    only: Situation | None = None,
    checkpoint: Path | None = None,
) -> Learned:
    """Train `learner` across the practice's situations, or in `only` one.

    Workers simulate the next round's days while the learner updates. If `checkpoint` exists,
    training goes on from it.
    """
    settings = practice.settings
    best = Learned(learner.values())
    if checkpoint and checkpoint.exists():
        _restore(checkpoint, learner, best)
        progress.log.info("%s: resuming after round %d", label, best.rounds)
    first, situations = best.rounds, [only] if only else practice.situations

    def start_days(round_number: int) -> Iterator[Experience]:
        count, values = settings.days_per_round, learner.values()
        numbers = range(round_number * count, (round_number + 1) * count)
        days = [(only or practice.varied(n), practice.draw(Purpose.TRAIN, n)) for n in numbers]
        return practice.map(_experience, [(*day, values, settings.handicap_s) for day in days])

    finished = first >= settings.rounds
    if device not in best.devices and not (finished and best.devices):
        best.devices.append(device)
    days = [] if finished else list(start_days(first))
    while not finished:
        while days:
            learner.remember(days.pop(0))
        clock = practice.time_used / LEARNING_TIME
        done = min(1.0, max(best.rounds / settings.rounds, clock))
        best.rounds += 1
        finished = best.rounds == settings.rounds or clock >= 1
        coming = [] if finished else start_days(best.rounds)
        generator = torch.Generator().manual_seed(hash((settings.seed, best.rounds)) % 2**63)
        with one_thread():
            loss = learner.learn(done, generator)
        days = list(coming)
        if finished or best.rounds % settings.validate_every == 0:
            _validate(practice, situations, learner.values(), loss, best)
            if checkpoint:
                _save(checkpoint, learner, best)
        checked = f", validation income {best.curve[-1]['income_share']:.1%}" if best.curve else ""
        progress.report(label, best.rounds, settings.rounds, f"loss {loss:.2g}{checked}")
    return best


def _experience(situation: Situation, draw: Draw, values: Values, handicap_s: float) -> Experience:
    policy = ValueDispatch(values, Terms(lookahead_s=EPOCH_S), fare_unit(situation.world))
    return collect(situation.world.city, situation.day(draw), policy, handicap_s)


def _validate(
    practice: Practice, situations: Sequence[Situation], values: Values, loss: float, best: Learned
) -> None:
    draw = practice.draw(Purpose.VALIDATE, 0)
    calls = [
        (situation, draw, ValueDispatch(values, starting_terms(VALUE_SEARCH, unit), unit))
        for situation in situations
        for unit in [fare_unit(situation.world)]
    ]
    share = float(np.mean(list(practice.map(income_share, calls))))
    if all(share >= row["income_share"] for row in best.curve):
        best.values = values
    best.curve.append({"round": best.rounds, "loss": loss, "income_share": share})


def _save(checkpoint: Path, learner: Learner, best: Learned) -> None:
    state = {
        "learner": learner.state_dict(),
        "best": best.values.state_dict(),
        "rounds": best.rounds,
        "curve": best.curve,
        "devices": best.devices,
    }
    with atomic_file(checkpoint) as path, path.open("wb") as file:
        torch.save(state, file)


def _restore(checkpoint: Path, learner: Learner, best: Learned) -> None:
    try:
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        learner.load_state_dict(state["learner"])
        best.values.load_state_dict(state["best"])
        best.rounds, best.curve, best.devices = state["rounds"], state["curve"], state["devices"]
    except (RuntimeError, KeyError, EOFError, OSError, pickle.UnpicklingError) as error:
        raise InputError(f"{checkpoint}: damaged. Delete it to train from the start.") from error
