"""The training loop: collect days, learn from them, validate, keep the best, checkpoint."""

import io
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import torch

from mobisim import progress
from mobisim.errors import InputError
from mobisim.learning.devices import one_thread
from mobisim.learning.networks import weights_of
from mobisim.learning.trainable import Fit
from mobisim.learning.workers import Workers
from mobisim.storage import atomic_file

V = TypeVar("V", bound=torch.nn.Module, covariant=True)
E = TypeVar("E", contravariant=True)
D = TypeVar("D")


class Learner(Protocol[V, E]):
    """Turns experience into values."""

    def values(self) -> V: ...
    def remember(self, day: E) -> None: ...
    def learn(self, progress: float, generator: torch.Generator) -> float: ...
    def state_dict(self) -> dict[str, Any]: ...
    def load_state_dict(self, state: dict[str, Any]) -> None: ...


@dataclass(frozen=True)
class Course(Generic[V, D]):
    """Where a learner's days come from, and how its values are judged.

    Attributes
    ----------
    start_days : sets the workers going on a round's days, under the given values.
    validate : returns a figure called `score`, which is better when its product with `sign` is.
    time_share : the part of a time limit that learning may use.
    """

    start_days: Callable[[int, V], Iterator[D]]
    validate: Callable[[V], float]
    score: str
    sign: int = 1
    time_share: float = 0.95


@dataclass
class Learned(Generic[V]):
    """The values that did best on the validation days, and a row of `curve` for each check."""

    values: V
    rounds: int = 0
    curve: list[dict[str, float]] = field(default_factory=list)
    devices: list[str] = field(default_factory=list)  # a resumed job may have used several

    def fit(self, rounds: int) -> Fit:
        """Return the weights and their history, for a job of `rounds` rounds."""
        devices = ", then ".join(self.devices)
        return Fit(weights_of(self.values), self.curve, self.rounds >= rounds, devices)


def run_rounds(
    workers: Workers[Any, Any],
    learner: Learner[V, D],
    course: Course[V, D],
    *,
    label: str,
    device: str = "CPU",
    checkpoint: Path | None = None,
) -> Learned[V]:
    """Train `learner` on `course`.

    Workers simulate the next round's days while the learner updates. If `checkpoint` exists,
    training goes on from it.
    """
    settings = workers.settings
    best = Learned(learner.values())
    if checkpoint and checkpoint.exists():
        _restore(checkpoint, learner, best)
        progress.log.info("%s: resuming after round %d", label, best.rounds)
    finished = best.rounds >= settings.rounds
    if device not in best.devices and not (finished and best.devices):
        best.devices.append(device)
    days = [] if finished else list(course.start_days(best.rounds, learner.values()))
    while not finished:
        while days:
            learner.remember(days.pop(0))
        clock = workers.time_used / course.time_share
        done = min(1.0, max(best.rounds / settings.rounds, clock))
        best.rounds += 1
        finished = best.rounds == settings.rounds or clock >= 1
        coming = [] if finished else course.start_days(best.rounds, learner.values())
        generator = torch.Generator().manual_seed(hash((settings.seed, best.rounds)) % 2**63)
        with one_thread():
            loss = learner.learn(done, generator)
        days = list(coming)
        if finished or best.rounds % settings.validate_every == 0:
            score = course.validate(values := learner.values())
            if all(course.sign * (score - row[course.score]) >= 0 for row in best.curve):
                best.values = values
            best.curve.append({"round": best.rounds, "loss": loss, course.score: score})
            if checkpoint:
                _save(checkpoint, learner, best)
        detail = f"loss {loss:.2g}"
        if best.curve:
            detail += f", validation {course.score} {best.curve[-1][course.score]:.4g}"
        progress.report(label, best.rounds, settings.rounds, detail.replace("_", " "))
    return best


def _save(checkpoint: Path, learner: Learner[Any, Any], best: Learned[Any]) -> None:
    state = {
        "learner": learner.state_dict(),
        "best": best.values.state_dict(),
        "rounds": best.rounds,
        "curve": best.curve,
        "devices": best.devices,
    }
    torch.save(state, data := io.BytesIO())  # into a file, it would disguise a full disk
    with atomic_file(checkpoint) as path:
        path.write_bytes(data.getbuffer())


def _restore(checkpoint: Path, learner: Learner[Any, Any], best: Learned[Any]) -> None:
    try:
        with zipfile.ZipFile(checkpoint) as archive:  # torch itself checks no checksum
            if name := archive.testzip():
                raise ValueError(f"{name} fails its checksum")
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        learner.load_state_dict(state["learner"])
        best.values.load_state_dict(state["best"])
        best.rounds, best.curve, best.devices = state["rounds"], state["curve"], state["devices"]
    except Exception as error:
        raise InputError(f"{checkpoint}: damaged. Delete it to train from the start.") from error
