"""Find weights for a trainable policy: a user's folder, shipped ones, or ones trained now."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import create_model

from mobisim import __version__
from mobisim.errors import InputError
from mobisim.learning.folder import SETTINGS_FILE, Stored
from mobisim.learning.trainable import Job, Trainable
from mobisim.learning.workers import Schedule
from mobisim.paths import bundled
from mobisim.policies.options import checked
from mobisim.progress import log
from mobisim.scenario.settings import Section
from mobisim.storage import cached, digest


def split_options(
    method: Trainable, options: Mapping[str, Any], name: str
) -> tuple[Schedule, Section]:
    """Check a trainable policy's options; return those for training, and those for running."""
    both = create_model("Options", __base__=(method.TRAINING, method.RUNNING))
    given = checked(both, options, name).model_dump(exclude_unset=True)
    return (
        method.TRAINING(**{k: v for k, v in given.items() if k in method.TRAINING.model_fields}),
        method.RUNNING(**{k: v for k, v in given.items() if k in method.RUNNING.model_fields}),
    )


def job_key(name: str, worlds: list[Any], training: Schedule) -> str:
    """Return a digest of all that decides a training job's result."""
    options = training.model_dump(exclude={"workers"})
    return digest(name, __version__, [world.learning_key for world in worlds], options)


def weights_for(
    method: Trainable, name: str, world: Any, training: Schedule, folder: Path | None
) -> Stored[Any]:
    """Return weights that fit `world`, training and caching them if there are none."""
    asked_to_train = bool(training.model_fields_set - {"workers"})
    if folder:
        trained = method.STORED.load(folder)
        if asked_to_train:
            raise InputError(f"{folder} is trained; it takes no training options.")
        if made_for := method.misfit(trained, world):
            raise InputError(
                f"{folder} was trained for {made_for}. Train one for this scenario with "
                f"`mobisim train`, or use --policy {name}."
            )
        return trained
    if not asked_to_train:
        files = sorted((bundled("policies") / name).rglob(SETTINGS_FILE))
        shipped = [method.STORED.load(file.parent) for file in files]
        gaps = {s: method.gap(s, world) for s in shipped if not method.misfit(s, world)}
        if gaps and min(gaps.values()) <= 1:
            return min(gaps, key=gaps.__getitem__)

    def build(folder: Path) -> None:
        log.warning(
            "No shipped weights of %s fit this %s. Training now, once: it takes a few minutes.",
            name,
            "choice of training options" if asked_to_train else "scenario",
        )
        with method.PRACTICE([world.scenario], training) as practice:
            command = f"mobisim run SCENARIO --policy {name}"
            method.train(Job(name, key, command, practice)).save(folder)

    method.check_history(world, name)
    key = job_key(name, [world], training)
    return cached("policies", key, build, method.STORED.load)
