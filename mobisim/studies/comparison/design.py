"""What a study asks for, from arguments or a study file."""

import itertools
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from mobisim.scenario.values import FleetSize, LowerCase, Section, as_list

DEFAULT_SEEDS = 10
# Fewer can agree by chance, which would end the replication at once.
FIRST_SEEDS = 5
MAX_SEEDS, MAX_POINTS = 100_000, 1000
FLEET_KEY = "fleet.size"

# A value for each swept key.
Point = dict[str, Any]


class Entry(Section):
    """One of the policies to compare, with options of its own and a name for the tables."""

    policy: Any
    name: str | None = Field(None, min_length=1)
    options: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _from_policy(cls, value: Any) -> Any:
        values = dict(value) if isinstance(value, Mapping) else {"policy": value}
        if values.get("policy", "missing") in (None, ""):
            raise ValueError("a policy's name is empty")
        return values

    @property
    def spelled(self) -> str:
        """The policy as it was given."""
        parts = self.policy if isinstance(self.policy, tuple) else (self.policy,)
        return "+".join(
            str(part) if isinstance(part, str | Path) else _class_of(part).__name__
            for part in parts
        )


class Amount(Section):
    """A number that may be written as a percentage."""

    value: float
    percent: bool

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        text = str(value).strip()
        try:
            number, percent = float(text.removesuffix("%")), text.endswith("%")
        except ValueError:
            raise ValueError("write a number such as 0.5, or a share such as 1%") from None
        return {"value": number / 100 if percent else number, "percent": percent}


class Target(Section):
    """A level of service, such as ``orr>=0.9``."""

    kpi: str
    at_least: bool
    level: Amount

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        parts = re.fullmatch(r"\s*(\w+)\s*([<>])=\s*(.+)", str(value))
        if parts is None:
            raise ValueError("write it like 'orr>=0.9' or 'wait_p95_s<=240', in quotes")
        return {"kpi": parts[1].lower(), "at_least": parts[2] == ">", "level": parts[3]}


def _class_of(policy: object) -> type:
    return policy if isinstance(policy, type) else type(policy)


def _listed(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    return as_list(value.tolist() if hasattr(value, "tolist") else value)


def _entries(value: Any) -> Any:
    if isinstance(value, Mapping):
        return [{"name": name, "policy": policy} for name, policy in value.items()]
    return _listed(value)


Key = Annotated[str, BeforeValidator(lambda key: str(key).strip().lower())]
Values = Annotated[tuple[Any, ...], BeforeValidator(_listed)]


class Design(Section):
    """The keys of a study. `docs/studies.md` explains each."""

    scenario: Path
    policies: Annotated[tuple[Entry, ...], BeforeValidator(_entries), Field(min_length=1)]
    seeds: int | None = Field(None, ge=1, le=MAX_SEEDS)
    seed: int = Field(0, ge=0, lt=2**62)
    set: dict[Key, Any] = Field(default_factory=dict)
    sweep: dict[Key, Values] = Field(default_factory=dict)
    days: Values = ()
    warmup_s: float = Field(0.0, ge=0)
    kpi: Annotated[str, LowerCase] | None = None
    precision: Amount | None = None
    max_seeds: int = Field(200, ge=FIRST_SEEDS, le=MAX_SEEDS)
    target: Annotated[tuple[Target, ...], BeforeValidator(_listed)] = ()
    max_fleet: FleetSize | None = None

    @model_validator(mode="after")
    def _check_sweep(self) -> Self:
        for key, values in self.sweep.items():
            if not values or "" in map(str, values):
                raise ValueError(f"the sweep of {key} lacks a value")
            if len(set(map(shown, values))) < len(values):
                raise ValueError(f"the sweep of {key} has a value twice")
            if key in self.set:
                raise ValueError(f"{key} is both set and swept; keep one")
        if self.sweep.keys() & {"kind", "policy", "policy.name"}:
            raise ValueError("the kind and the policy cannot be swept; list policies instead")
        if math.prod(map(len, self.sweep.values())) > MAX_POINTS:
            raise ValueError(f"the sweep has more than {MAX_POINTS:,} points")
        if self.max_fleet and not self.searches:
            raise ValueError(f"max_fleet bounds a search: give a target, and sweep no {FLEET_KEY}")
        return self

    @model_validator(mode="after")
    def _check_replications(self) -> Self:
        if self.precision is None:
            if "max_seeds" in self.model_fields_set:
                raise ValueError("max_seeds bounds the search for a precision; give one")
        elif self.precision.value <= 0:
            raise ValueError("precision must be more than 0")
        elif self.by_day:
            raise ValueError("with days, only more days narrow an interval; leave out precision")
        elif self.target:
            raise ValueError("give precision or target, not both")
        elif not FIRST_SEEDS <= self.first_seeds <= self.max_seeds:
            raise ValueError(f"with precision, seeds is from {FIRST_SEEDS} to max_seeds")
        if self.target and self.first_seeds < 2 and not self.by_day:
            raise ValueError("a target is judged by an interval, which takes at least 2 seeds")
        return self

    @property
    def by_day(self) -> bool:
        """Whether days, and not seeds, are the replications."""
        return len(self.days) > 1

    @property
    def first_seeds(self) -> int:
        """How many seeds to run, on each day, before any are added for precision."""
        return self.seeds or (1 if self.by_day else DEFAULT_SEEDS)

    @property
    def searches(self) -> bool:
        """Whether the study chooses its own fleet sizes."""
        return bool(self.target) and FLEET_KEY not in self.sweep

    def points(self) -> list[Point]:
        """Return every combination of the swept values; one empty point if there are none."""
        combinations = itertools.product(*self.sweep.values())
        return [dict(zip(self.sweep, values, strict=True)) for values in combinations]

    def draws(self, seeds: int) -> list[tuple[int, int]]:
        """Return (day, seed) for each run of a policy. No two days share a seed."""
        days = max(1, len(self.days))
        return [(day, self.seed + day + days * n) for day in range(days) for n in range(seeds)]

    def listed(self) -> dict[str, Entry]:
        """Return each policy by a name of its own."""
        named: dict[str, Entry] = {}
        for entry in self.policies:
            base = entry.name or entry.spelled
            names = itertools.chain([base], (f"{base}#{n}" for n in itertools.count(2)))
            named[next(name for name in names if name not in named)] = entry
        return named


def shown(value: Any) -> int | float | str:
    """Return a swept value as tables hold it: a number if it is one, and otherwise text."""
    text = str(value)
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return int(number) if number.is_integer() else number
    return f"[{', '.join(map(str, value))}]" if isinstance(value, list | tuple) else text


def cells_of(point: Point) -> Point:
    """Return a point as tables hold it."""
    return {key: shown(value) for key, value in point.items()}


def point_text(point: Point) -> str:
    """Spell a point, as in ``fleet.size=2000``."""
    return ", ".join(f"{key}={shown(value)}" for key, value in point.items())
