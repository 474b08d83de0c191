"""Turn what a user names into a policy ready for a scenario, training it if need be."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mobisim import __version__
from mobisim.engine.taxi.decisions import DispatchPolicy
from mobisim.errors import InputError, PolicyError, suggest
from mobisim.learning.cells import same_city
from mobisim.learning.method import Job, Method
from mobisim.learning.practice import Practice, fare_unit
from mobisim.learning.settings import Training
from mobisim.learning.terms import Terms
from mobisim.learning.trained import Trained, Tuned
from mobisim.paths import bundled
from mobisim.policies.options import checked, construct
from mobisim.policies.registry import BUILT_IN, is_file_spec, policy_class, registered
from mobisim.progress import log
from mobisim.scenario.settings import Scenario
from mobisim.scenario.world import World
from mobisim.storage import cached, digest, file_hash

DEFAULT = "km"


class MethodOptions(Terms, Training):
    """A trained policy's terms can be overridden, and so can how it trains."""


@dataclass
class Choice:
    """A policy as asked for. Making one checks the name and options, before any slow loading.

    `origin` says where the policy came from, for the manifest of a run.
    """

    name: str
    options: dict[str, Any]
    made: DispatchPolicy | Method
    trained: Trained | None = None
    origin: dict[str, Any] = field(default_factory=dict)

    def ready_for(self, world: World) -> DispatchPolicy:
        """Return the policy, with weights that fit `world`."""
        if not isinstance(self.made, Method):
            return self.made
        options = checked(MethodOptions, self.options, self.name)
        given = options.model_dump(exclude_unset=True)
        trained = self._weights(self.made, world, training_of(options))
        record, unit = trained.record, fare_unit(world)
        trips = world.scenario.demand.trips
        if trips and world.hashes[trips] in record.origin["data"].values():
            log.warning("%s was trained on %s, so this run flatters it", self.name, trips.name)
        here = Tuned.describing(world, world.scenario.fleet.size, 1.0, unit)
        gaps = [here.gap(entry, load_known=world.knows_demand) for entry in record.tuned]
        entry = record.tuned[index := gaps.index(min(gaps))]
        terms = entry.terms.in_other_money(unit / entry.fare_unit)
        terms = terms.model_copy(update={k: given[k] for k in Terms.model_fields if k in given})
        self.origin |= {"weights_sha256": record.weights_sha256, "terms": terms.model_dump()}
        return self.made.policy(trained, index, unit, terms)

    def _weights(self, method: Method, world: World, training: Training) -> Trained:
        asked_to_train = bool(training.model_fields_set - {"workers"})
        if self.trained:
            if asked_to_train:
                raise InputError(
                    f"{self.origin['folder']} is trained; it takes no training options."
                )
            if not _fits(self.trained, world):
                raise InputError(
                    f"{self.origin['folder']} was trained for another city. Train one for this "
                    f"network with `mobisim train`, or use --policy {self.name}."
                )
            return self.trained
        shipped = bundled("policies") / self.name
        if not asked_to_train and shipped.is_dir() and _fits(found := Trained.load(shipped), world):
            return found

        def build(folder: Path) -> None:
            log.warning(
                "No shipped weights of %s fit this %s. Training now, once: about two minutes "
                "for a large city.",
                self.name,
                "choice of training options" if asked_to_train else "city",
            )
            with Practice([world.scenario], training) as practice:
                command = f"mobisim run SCENARIO --policy {self.name}"
                method.train(Job(self.name, key, command, practice)).save(folder)

        warn_if_guessing(world, self.name)
        key = job_key(self.name, [world], training)
        return cached("policies", key, build, Trained.load)


def choose(policy: str | Path | DispatchPolicy | type | None, scenario: Scenario) -> Choice:
    """Resolve a name, a trained folder, `file.py:Class`, a class or an instance."""
    options = dict(scenario.policy)
    named = options.pop("name", None)
    if policy is None:
        policy = str(named or DEFAULT).lower()
        if policy not in BUILT_IN and policy not in registered():
            # Opening a scenario must never run code that it points to.
            hint = suggest(policy, registered())
            raise InputError(f"policy.name is '{named}', which is not a registered policy. {hint}")
    trained, origin = None, {}
    if isinstance(policy, str | Path):
        name = str(policy)
        if isinstance(policy, Path) or (name.lower() not in BUILT_IN and Path(name).is_dir()):
            trained, origin = Trained.load(Path(name)), {"folder": str(Path(name).resolve())}
            if (name := trained.record.policy) not in registered():
                raise InputError(f"{policy}: it holds weights for '{name}', an unknown policy.")
        policy = policy_class(name)
        if is_file_spec(name):
            path = Path(name.rpartition(":")[0]).expanduser().resolve()
            origin = {"file": str(path), "sha256": file_hash(path)}
        else:
            name = name.lower()
    else:
        name = (policy if isinstance(policy, type) else type(policy)).__name__
    return Choice(name, options, _made(policy, name, options), trained, origin)


def _made(policy: Any, name: str, options: Mapping[str, Any]) -> DispatchPolicy | Method:
    if isinstance(policy, type) and issubclass(policy, Method):
        checked(MethodOptions, options, name)
        return policy()
    if not callable(getattr(policy, "dispatch", None)):
        raise PolicyError(f"Policy {name} has no method dispatch(self, view).")
    if isinstance(policy, type):
        return construct(policy, options, name)
    if options:
        raise InputError(f"Policy {name} is already made, so policy.{min(options)} cannot be set.")
    return policy


def training_of(options: MethodOptions) -> Training:
    """Return the training options alone."""
    return Training(**options.model_dump(include=set(Training.model_fields), exclude_unset=True))


def job_key(name: str, worlds: list[World], training: Training) -> str:
    """Return a digest of all that decides a training job's result."""
    options = training.model_dump(exclude={"workers"})
    return digest(name, __version__, [world.learning_key for world in worlds], options)


def warn_if_guessing(world: World, name: str) -> None:
    """Say so when there are no past days to train on."""
    if not world.knows_demand:
        log.warning(
            "The scenario has no demand.history, and policies never train on the day they are "
            "judged on, so %s knows only made-up requests. Add past days to improve it.",
            name,
        )


def _fits(trained: Trained, world: World) -> bool:
    return same_city(trained.weights["cells"], trained.record.cell_m, world.city.roads)
