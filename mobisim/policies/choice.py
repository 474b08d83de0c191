"""Turn what a user names into a policy ready for a scenario."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mobisim.errors import InputError, PolicyError, blaming, suggest
from mobisim.learning.folder import Stored, read_settings
from mobisim.learning.trainable import Trainable
from mobisim.policies.fit import refuse_misfit
from mobisim.policies.options import MOVER_PREFIX, PREFIX, construct
from mobisim.policies.registry import (
    BUILT_IN,
    METHODS,
    is_built_in,
    is_file_spec,
    is_registered,
    names_for,
    policy_class,
)
from mobisim.policies.routing.planner import Planner
from mobisim.policies.routing.solver import Solver
from mobisim.policies.weights import Pretrained, split_options, trained_folder, weights_for
from mobisim.progress import log
from mobisim.scenario.delivery.world import DeliveryWorld
from mobisim.scenario.loading import AnyScenario
from mobisim.scenario.world import World
from mobisim.storage import file_hash

DEFAULTS = {"taxi": "km", "delivery": "myopic"}


@dataclass
class Choice:
    """A policy as asked for. Making one checks the name and options, before any slow loading.

    Attributes
    ----------
    made : the policy or its `Trainable`; None if it is built in for the other kind of scenario.
    folder : the user's trained folder, if that is what was named.
    origin : where the policy came from, for the manifest of a run.
    mover : the repositioning policy that goes with it.
    """

    name: str
    options: dict[str, Any]
    made: Any
    built_in: bool = False
    folder: Path | None = None
    origin: dict[str, Any] = field(default_factory=dict)
    mover: "Choice | None" = None

    @property
    def full_name(self) -> str:
        """The name, with that of any repositioning policy."""
        return f"{self.name}+{self.mover.name}" if self.mover else self.name

    def check_fit(self, world: World | DeliveryWorld) -> None:
        """Raise if the policy does not suit `world`."""
        if self.built_in:
            refuse_misfit(self.name, world)

    def ready_for(self, world: World | DeliveryWorld) -> Any:
        """Return the policy, with weights that fit `world`."""
        if isinstance(world, World) and hasattr(self.made, "study"):
            days = world.other_days(self.name)
            with blaming(self.name):
                self.made.study(world.city, days)
        if not (trained := self.weights(world)):
            return self.made
        replayed = world.replayed
        if replayed and world.hashes[replayed] in trained.record.origin["data"].values():
            log.warning("%s was trained on %s, so this run flatters it", self.name, replayed.name)
        return self.made_with(trained, world)

    def weights(self, world: World | DeliveryWorld) -> Stored[Any] | None:
        """Find or train weights that fit `world`, if the policy has any."""
        if isinstance(self.made, Pretrained):
            return self.made.stored(self.folder)
        if not isinstance(self.made, Trainable):
            return None
        training, _ = split_options(self.made, self.options, self.name)
        mover = bool(self.mover)
        return weights_for(self.made, self.name, world, training, self.folder, mover=mover)

    def made_with(self, trained: Stored[Any], world: World | DeliveryWorld) -> Any:
        """Return the policy that has these weights."""
        if isinstance(self.made, Pretrained):
            self.made.use(trained)
            policy, details = self.made, {}
        else:
            _, running = split_options(self.made, self.options, self.name)
            policy, details = self.made.ready(trained, world, running)
        self.origin |= {"weights_sha256": trained.record.weights_sha256, **details}
        return policy


def choose(policy: object, scenario: AnyScenario) -> Choice:
    """Resolve a name, a trained folder, `file.py:Class`, a class or an instance."""
    options, kind = dict(scenario.policy), scenario.kind
    named = options.pop("name", None)
    if policy is None:
        policy = str(named or DEFAULTS[kind]).lower()
        if not all(map(is_registered, policy.split("+"))):
            # Opening a scenario must never run code that it points to.
            hint = suggest(policy, names_for(kind))
            raise InputError(f"policy.name is '{named}', which is not a registered policy. {hint}")
    policy, mover = _split(policy)
    if mover is None:
        if (
            kind == "taxi"
            and isinstance(policy, str)
            and policy.lower() in BUILT_IN["repositioning"]
        ):
            raise InputError(f"Policy {policy} only repositions. Add a dispatcher: km+{policy}.")
        return chosen(policy, options, kind)
    if kind != "taxi":
        raise InputError("Repositioning is for taxi scenarios. Name one delivery policy.")
    moving = options.pop("reposition", None) or {}
    if not isinstance(moving, dict):
        raise InputError("policy.reposition should hold keys, as in policy.reposition.every_s.")
    choice = chosen(policy, options, kind)
    choice.mover = chosen(mover, moving, "repositioning", MOVER_PREFIX)
    if choice.mover.made is None:
        hint = suggest("", names_for("repositioning"))
        raise InputError(f"Policy {choice.mover.name} does not reposition for another. {hint}")
    return choice


def _split(policy: object) -> tuple[object, object]:
    """Part `dispatch+reposition`, unless the whole names one file or folder."""
    if isinstance(policy, tuple) and len(policy) == 2:
        return policy[0], policy[1]
    if isinstance(policy, str) and "+" in policy:
        file = policy.rpartition(":")[0] if is_file_spec(policy) else policy
        if not Path(file or policy).expanduser().exists():
            first, _, second = policy.rpartition("+")
            return first.strip(), second.strip()
    return policy, None


def chosen(policy: object, options: dict[str, Any], kind: str, prefix: str = PREFIX) -> Choice:
    """Resolve one policy of a kind: taxi, repositioning or delivery.

    Errors name an option with the `prefix` that it was given under.
    """
    if not isinstance(policy, str | Path):
        name = (policy if isinstance(policy, type) else type(policy)).__name__
        return Choice(name, options, _made(policy, name, options, kind, prefix))

    name, origin = str(policy), {}
    if folder := trained_folder(policy):
        name, origin = _held_in(folder, name, kind), {"folder": str(folder)}
    if is_file_spec(name):
        cls, path = policy_class(name, kind), Path(name.rpartition(":")[0]).expanduser().resolve()
        origin = {"file": str(path), "sha256": file_hash(path)}
        return Choice(name, options, _made(cls, name, options, kind, prefix), origin=origin)
    if is_built_in(name.lower()) and name.lower() not in BUILT_IN[kind]:
        return Choice(name.lower(), options, None, built_in=True)
    made = _made(policy_class(name, kind), name := name.lower(), options, kind, prefix)
    return Choice(name, options, made, is_built_in(name), folder, origin)


def _held_in(folder: Path, spelled: str, kind: str) -> str:
    """Return the name of a trained folder's policy, which must be of `kind`."""
    settings = read_settings(folder)
    if not is_registered(name := settings["policy"]):
        raise InputError(f"{spelled}: it holds weights for '{name}', an unknown policy.")
    trained_for = settings.get("kind", "taxi")
    if trained_for == kind or (trained_for, kind) == ("routing", "delivery"):
        return name
    if (trained_for, kind) == ("repositioning", "taxi"):
        raise InputError(f"{spelled} only repositions. Add a dispatcher: km+{spelled}.")
    if kind == "repositioning":
        raise InputError(f"{spelled} holds {name}, which is not a repositioning policy.")
    raise InputError(f"{spelled}: it was not trained for a {kind} scenario.")


def _made(policy: Any, name: str, options: Mapping[str, Any], kind: str, prefix: str) -> Any:
    if isinstance(policy, type) and issubclass(policy, Trainable):
        split_options(method := policy(), options, name, prefix)
        return method
    if isinstance(policy, type) and issubclass(policy, Solver) and kind == "delivery":
        return Planner.of(policy, options, name)
    if not any(callable(getattr(policy, method, None)) for method in METHODS[kind]):
        raise PolicyError(
            f"Policy {name} has no method {METHODS[kind][0]}(self, view), as a {kind} policy must."
        )
    if isinstance(policy, type):
        return construct(policy, options, name, prefix)
    if options:
        raise InputError(f"Policy {name} is already made, so {prefix}{min(options)} cannot be set.")
    return policy
