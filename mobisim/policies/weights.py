"""Find a policy's weights: a user's folder, shipped ones, or ones trained now."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import create_model

from mobisim import __version__
from mobisim.errors import InputError
from mobisim.learning.folder import SETTINGS_FILE, Stored, check_source, read_settings
from mobisim.learning.trainable import Job, Trainable
from mobisim.learning.workers import Schedule
from mobisim.paths import bundled
from mobisim.policies.options import PREFIX, checked
from mobisim.policies.registry import is_built_in
from mobisim.progress import log
from mobisim.scenario.values import Section
from mobisim.storage import cached, digest

WITH_MOVER = "with-repositioning"


class Pretrained(ABC):
    """A policy whose weights are not trained on a scenario's days, and so suit any scenario."""

    @abstractmethod
    def stored(self, folder: Path | None) -> Stored[Any] | None:
        """Return the weights in `folder`, or else those that its options name, if any."""

    @abstractmethod
    def use(self, trained: Any) -> None:
        """Take weights that `stored` returned."""


def trained_folder(policy: str | Path) -> Path | None:
    """Return the folder that `policy` names, if it does. A built-in name comes first."""
    folder = Path(policy).expanduser()
    is_folder = isinstance(policy, Path) or (not is_built_in(policy.lower()) and folder.is_dir())
    return folder.resolve() if is_folder else None


def split_options(
    method: Trainable, options: Mapping[str, Any], name: str, prefix: str = PREFIX
) -> tuple[Schedule, Section]:
    """Check a trainable policy's options; return those for training, and those for running."""
    both = create_model("Options", __base__=(method.TRAINING, method.RUNNING))
    given = checked(both, options, name, prefix).model_dump(exclude_unset=True)
    return (
        method.TRAINING(**{k: v for k, v in given.items() if k in method.TRAINING.model_fields}),
        method.RUNNING(**{k: v for k, v in given.items() if k in method.RUNNING.model_fields}),
    )


def job_key(
    name: str, worlds: list[Any], training: Schedule, source: Stored[Any] | None, *others: object
) -> str:
    """Return a digest of all that decides a training job's result."""
    options = training.model_dump(exclude={"workers"})
    start = source and source.record.weights_sha256
    return digest(name, __version__, [w.learning_key for w in worlds], options, start, *others)


def source_of(method: Trainable, name: str, training: Schedule) -> Stored[Any] | None:
    """Return the weights that `policy.source` names: a shipped policy's, or a trained folder."""
    if not (named := getattr(training, "source", None)):
        return None
    shipped = is_built_in(named.lower())
    folder = bundled("policies") / named.lower() if shipped else Path(named).expanduser()
    held = named.lower() if shipped else read_settings(folder)["policy"]
    check_source(held, name, method.SOURCES)
    return method.STORED.load(folder)


def weights_for(
    method: Trainable,
    name: str,
    world: Any,
    training: Schedule,
    folder: Path | None,
    *,
    mover: bool,
) -> Stored[Any]:
    """Return weights that fit `world`, training and caching them if there are none.

    Shipped weights that practised beside a repositioning policy serve only with a `mover`.
    """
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
    if not asked_to_train and (shipped := _shipped(method, name, world, mover)):
        return shipped

    def build(folder: Path) -> None:
        log.warning(
            "No shipped weights of %s fit this %s. Training now, once: it takes a few minutes.",
            name,
            "choice of training options" if asked_to_train else "scenario",
        )
        with method.PRACTICE([world.scenario], training) as practice:
            command = f"mobisim run SCENARIO --policy {name}"
            method.train(Job(name, key, command, practice, source=source)).save(folder)

    method.check_history(world, name)
    source = source_of(method, name, training)
    key = job_key(name, [world], training, source)
    return cached("policies", key, build, method.STORED.load)


def _shipped(method: Trainable, name: str, world: Any, mover: bool) -> Stored[Any] | None:
    home = bundled("policies") / name
    files = sorted(home.rglob(SETTINGS_FILE))
    files = [file for file in files if mover or file.parent.name != WITH_MOVER]
    shipped = {method.STORED.load(file.parent): file.parent.name for file in files}
    gaps = {s: method.gap(s, world) for s in shipped if not method.misfit(s, world)}
    # Having practised beside a mover counts for a good deal of difference in the situation.
    ranks = {s: gap - 0.8 * (shipped[s] == WITH_MOVER) for s, gap in gaps.items() if gap <= 1}
    return min(ranks, key=ranks.__getitem__, default=None)
