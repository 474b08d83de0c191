"""The keys that describe vehicles, for taxis and delivery alike."""

import re
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, PlainSerializer, ValidationError, model_validator

from mobisim.network.speeds import DAY_S
from mobisim.scenario.values import (
    MAX_VEHICLES,
    File,
    OneOrMore,
    Section,
    Whole,
    as_list,
    clock_s,
    clock_text,
)
from mobisim.scenario.vehicle_file import count_vehicles


def _span(value: object) -> tuple[int, int]:
    ends = re.split(r"\s*(?:-|\u2013|to)\s*", str(value).strip())
    if len(ends) != 2:
        raise ValueError("write hours like 8:00-16:30")
    start_s, end_s = map(clock_s, ends)
    if start_s == end_s or start_s >= end_s + DAY_S:
        raise ValueError("it must end after it starts")
    return start_s, end_s + int(DAY_S) * (end_s < start_s)  # as in 22:00-6:00


Span = Annotated[
    tuple[int, int],
    BeforeValidator(_span),
    PlainSerializer(lambda span: "-".join(map(clock_text, span)), return_type=str),
]
Spans = Annotated[tuple[Span, ...], OneOrMore, Field(max_length=100)]
Cost = Annotated[float, Field(ge=0, le=1e9)]


class Traits(Section):
    """What a type, or a row of a file, leaves unsaid is as for the fleet."""

    cost_per_km: Cost | None = None
    range_km: float | None = Field(None, gt=0, le=1e9)
    speed_factor: float | None = Field(None, ge=0.05, le=20)
    shifts: Spans = ()
    breaks: Spans = ()


class Counted(Section):
    name: Annotated[str, BeforeValidator(str)]
    count: Annotated[int, Field(ge=0, le=MAX_VEHICLES), Whole] = 1


class Mixed(Traits):
    """A fleet. Its `size` defaults to the rows of its `file`, or the sum of its types' counts."""

    TRAITS: ClassVar[type[Traits]]
    size: int
    types: tuple[Any, ...] = ()
    file: File | None = None

    @model_validator(mode="before")
    @classmethod
    def _count(cls, values: Any) -> Any:
        if not isinstance(values, dict) or values.get("size") is not None:
            return values
        if values.get("file"):
            return values | {"size": count_vehicles(values["file"])}
        kinds = [kind for kind in as_list(values.get("types")) if isinstance(kind, dict)]
        try:
            counts = [Counted(name="", count=kind.get("count", 1)).count for kind in kinds]
        except ValidationError:  # which the type's own key then reports
            counts = [1]
        return values | {"size": sum(counts)} if counts else values

    @model_validator(mode="after")
    def _check_types(self) -> Self:
        names = [kind.name.casefold() for kind in self.types]
        if len(set(names)) < len(names):
            raise ValueError("two types have the same name")
        if self.types and not 1 <= sum(kind.count for kind in self.types) <= MAX_VEHICLES:
            raise ValueError(f"the types' counts must add up to 1 to {MAX_VEHICLES:,}")
        return self
