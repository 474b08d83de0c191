"""One run of a study, the same in whichever process it is done."""

import copy
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from mobisim.engine.records import Records
from mobisim.errors import POLICY_FAULTS, InputError, WriteError, interrupt_behind
from mobisim.learning.folder import Stored
from mobisim.learning.processes import DIED
from mobisim.policies.choice import Choice, chosen
from mobisim.scenario.draws import Draw
from mobisim.scenario.loading import AnyScenario
from mobisim.storage import digest, file_hash
from mobisim.studies.kinds import AnyWorld, world_of
from mobisim.studies.running import simulate
from mobisim.studies.workers.user_code import forget, pickled

WORLDS_KEPT = 2


@dataclass(frozen=True, eq=False)
class Stage:
    """A scenario, with the hash of each file that it reads. Equal stages share one world."""

    scenario: AnyScenario
    files: dict[Path, str]

    def __hash__(self) -> int:
        return hash(digest(self.scenario.model_dump(exclude={"policy"}), self.files))

    def __eq__(self, other: object) -> bool:
        return hash(self) == hash(other)


@lru_cache(maxsize=WORLDS_KEPT)
def world_for(stage: Stage) -> AnyWorld:
    """Load a stage. Its travel-time table is mapped from the cache, so processes share it."""
    return world_of(stage.scenario)


@dataclass(frozen=True, eq=False)
class Player:
    """A dispatcher, a mover or a delivery policy, with all that it takes to make one afresh.

    Attributes
    ----------
    policy : a registered name, a class or an instance; or the name of a class in `script`.
    files : the hash of each file that it is known to read.
    trained : its weights, so that no worker looks for them or trains.
    """

    policy: Any
    options: dict[str, Any]
    script: Path | None = None
    files: dict[Path, str] = field(default_factory=dict)
    trained: Stored[Any] | None = None

    def choice(self, kind: str, world: AnyWorld) -> Choice:
        """Make the policy, with no memory of an earlier run."""
        if self.script:
            forget(self.script, self.files)
        policy = f"{self.script}:{self.policy}" if self.script else copy.deepcopy(self.policy)
        choice = chosen(policy, copy.deepcopy(self.options), kind)
        if self.trained:
            choice.made = choice.made_with(copy.deepcopy(self.trained), world)
        return choice


@dataclass(frozen=True, eq=False)
class Task:
    """A run to do. If `keep` is set its records are wanted, and not only its KPIs."""

    key: str
    stage: Stage
    players: tuple[Player, ...]
    draw: Draw
    warmup_s: float
    keep: bool

    @property
    def files(self) -> dict[Path, str]:
        """The hash of every file that the run reads."""
        return self.stage.files | {k: v for player in self.players for k, v in player.files.items()}

    def packed(self) -> bytes:
        """Return the task, pickled for another process."""
        return pickled(self, [player.policy for player in self.players])


class Outcome(NamedTuple):
    """What a run gave: an `error`, or `kpis` after the warm-up and perhaps the whole day."""

    kpis: dict[str, Any] | None = None
    day: tuple[dict[str, Any], Records] | None = None
    error: str | None = None


CRASHED = Outcome(error=f"its {DIED}")


def perform(task: Task) -> Outcome:
    """Do a run. A policy's failure is an outcome; a fault in the study's inputs is raised."""
    world = world_for(task.stage)
    try:
        policy, *movers = task.players
        choice = policy.choice(world.scenario.kind, world)
        choice.mover = movers[0].choice("repositioning", world) if movers else None
        whole, counted, records = simulate(world, choice, task.draw, warmup_s=task.warmup_s)
        outcome = Outcome(counted, (whole, records) if task.keep else None)
    except POLICY_FAULTS as error:
        if isinstance(error, WriteError) or interrupt_behind(error):
            raise
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        outcome = Outcome(error=f"{kind}{error}")
    if path := first_changed(task.files):
        raise changed_meanwhile(path)
    return outcome


def first_changed(files: dict[Path, str]) -> Path | None:
    """Return a file that no longer has its hash, if any."""
    for path, sha256 in files.items():
        status = path.stat()
        if _hash_of(path, status.st_mtime_ns, status.st_size, sha256) != sha256:
            return path
    return None


def changed_meanwhile(path: Path) -> InputError:
    """Return the error for a file that is no longer what the study began with."""
    return InputError(
        f"{path} changed while the study ran. Repeat the command to use it as it now is. "
        "If a policy writes it, end its name in .log."
    )


@lru_cache(maxsize=4096)
def _hash_of(path: Path, *unchanged_while: object) -> str:
    return file_hash(path)
