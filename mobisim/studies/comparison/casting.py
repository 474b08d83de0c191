"""Turn a study's design into checked scenarios and policies, a point of its sweep at a time."""

import re
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from mobisim.errors import InputError
from mobisim.policies.choice import Choice, choose
from mobisim.scenario.delivery.world import DeliveryWorld
from mobisim.scenario.draws import Draw
from mobisim.scenario.loading import AnyScenario, load_scenario
from mobisim.storage import file_hash
from mobisim.studies.comparison.cases import Case, case_of, stage_of
from mobisim.studies.comparison.design import FLEET_KEY, Design, Entry, Point, point_text
from mobisim.studies.comparison.measures import MEASURES, known_kpi
from mobisim.studies.workers.replication import Stage, world_for


class Casting:
    """A study's scenarios and policies. Making one checks all that needs no loading.

    Attributes
    ----------
    scenario : that of the first point and day.
    notes : caveats met so far, in order.
    """

    def __init__(self, design: Design) -> None:
        self.design, self.listed = design, design.listed()
        self.notes: dict[str, None] = {}
        self._cases: dict[tuple[str, str], list[Case]] = {}
        first = design.points()[0]
        self.scenario = self._scenario(first, {})
        self._days = [self._day(day) for day in design.days] or [{}]
        self._refuse_repeated_days()
        self.scenario = self._scenario(first, self._days[0])
        self.kind: str = self.scenario.kind
        self.kpi = known_kpi(design.kpi, self.kind)
        for target in design.target:
            measure = MEASURES[self.kind][known_kpi(target.kpi, self.kind)]
            is_share, level = measure.is_share, target.level
            if not 0 <= level.value <= 1 if is_share else level.percent:
                spelling = "a share, as in 0.9 or 90%" if is_share else "a number, with no %"
                raise InputError(f"The target for {target.kpi} must be {spelling}.")
        self._passed_over = self._share_options(first)

    def prepare(self, points: Iterable[Point], names: Collection[str]) -> None:
        """Settle the named policies at `points`. Everything is checked before anything trains."""
        settings = [
            (point, day, {name: self._choice(point, name, day) for name in new})
            for point in points
            if (new := [name for name in names if (point_text(point), name) not in self._cases])
            for day in self._days
        ]
        stages = []
        for point, day, choices in settings:
            stages.append(self._stage(point, day))
            for choice in choices.values():
                choice.check_fit(world_for(stages[-1]))
        for stage, (point, _, choices) in zip(stages, settings, strict=True):
            for name, choice in choices.items():
                case = case_of(stage, self.listed[name].policy, choice)
                self._cases.setdefault((point_text(point), name), []).append(case)
                self.notes |= dict.fromkeys(f"{text.rstrip('.')}." for text in case.warnings)

    @cached_property
    def streams(self) -> dict[str, int]:
        """Each policy's random stream: 0, unless it repeats an earlier one."""
        self.prepare(first := self.design.points()[:1], self.listed)
        keys = [self.cases(first[0], name)[0].key for name in self.listed]
        return {name: keys[:at].count(keys[at]) for at, name in enumerate(self.listed)}

    def cases(self, point: Point, name: str) -> list[Case]:
        """Return a prepared policy's case for each day."""
        return self._cases[point_text(point), name]

    def _scenario(self, point: Point, day: dict[str, Any]) -> AnyScenario:
        return load_scenario(self.design.scenario, self.design.set | point | day)

    def _day(self, day: Any) -> dict[str, Any]:
        """Return the override that replays `day`: a date in the trip file, or a file."""
        scenario = self.scenario
        if scenario.kind == "delivery":
            key = "demand.instance" if scenario.demand.instance else "demand.orders"
        elif re.fullmatch(r"\d{4}-\d\d-\d\d", str(day)) and not Path(str(day)).exists():
            if not scenario.demand.trips:
                raise InputError(f"Day {day}: a date needs demand.trips, a file to take it from.")
            key = "demand.date"
        else:
            key = "demand.trips"
        if key in self.design.sweep:
            raise InputError(f"{key} is both swept and given by the days. Keep one.")
        # The scenario's date belongs to its own file.
        undated = key == "demand.trips" and "demand.date" not in self.design.set
        return {key: str(day)} | ({"demand.date": None} if undated else {})

    def _refuse_repeated_days(self) -> None:
        """A day that counted twice would make the intervals too narrow."""
        seen: dict[object, str] = {}
        for day in map(str, self.design.days):
            content = file_hash(path) if (path := Path(day).expanduser()).is_file() else path
            if content in seen:
                raise InputError(f"{seen[content]} and {day} are the same day. Keep one.")
            seen[content] = day

    def _stage(self, point: Point, day: dict[str, Any]) -> Stage:
        stage, design = stage_of(self._scenario(point, day)), self.design
        world = world_for(stage)
        if design.warmup_s >= world.horizon_s:
            raise InputError(
                f"The warm-up of {design.warmup_s:g} s leaves nothing of a day of "
                f"{world.horizon_s:g} s."
            )
        if isinstance(world, DeliveryWorld):
            if design.target and world.ignores(FLEET_KEY):
                raise InputError("This instance has its own fleet, so none can be sized for it.")
            for key in filter(world.ignores, design.set | point):
                self.notes[f"{key} has no effect: the instance has its own fleet and rules."] = None
        world.day(Draw(design.seed))  # reads the data, so that a fault in it is no policy's
        return stage

    def _choice(self, point: Point, name: str, day: dict[str, Any]) -> Choice:
        entry, passed_over = self.listed[name], self._passed_over[name]
        shared = {k: v for k, v in (self.design.set | point | day).items() if k not in passed_over}
        return self._chosen(entry, shared)

    def _chosen(self, entry: Entry, shared: dict[str, Any]) -> Choice:
        own = {f"policy.{key}": value for key, value in entry.options.items()}
        scenario = load_scenario(self.design.scenario, shared | own, policy=entry.policy)
        return choose(entry.policy, scenario)

    def _share_options(self, point: Point) -> dict[str, set[str]]:
        """Return, for each policy, the study's `policy.` keys that are for other policies."""
        values = self.design.set | point
        options = [key for key in values if key.startswith("policy.")]
        others = {key: value for key, value in values.items() if key not in options}
        passed_over: dict[str, set[str]] = {name: set() for name in self.listed}
        for key in options:
            refusals = {
                name: error
                for name, entry in self.listed.items()
                if (error := self._refusal(entry, others | {key: values[key]}))
            }
            if len(refusals) == len(self.listed):
                raise [*refusals.values()][-1]
            for name in refusals:
                passed_over[name].add(key)
                self.notes[f"{key} is not an option of {name}, which ran without it."] = None
        return passed_over

    def _refusal(self, entry: Entry, shared: dict[str, Any]) -> InputError | None:
        """Return the error, if the policy does not know an option among `shared`."""
        try:
            self._chosen(entry, shared)
        except InputError as error:
            cause = error.__cause__
            kinds = (
                [e["type"] for e in cause.errors()] if isinstance(cause, ValidationError) else []
            )
            is_made = not isinstance(entry.policy, str | Path | type | tuple)
            if is_made or "extra_forbidden" in kinds:
                return error
        return None
