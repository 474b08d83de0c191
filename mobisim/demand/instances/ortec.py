"""Dispatch waves, as in the EURO Meets NeurIPS 2022 competition on ORTEC's instances."""

from dataclasses import dataclass

import numpy as np

from mobisim.demand.instances.instance import Instance, refuse_too_many_places
from mobisim.demand.instances.lines import Line
from mobisim.demand.orders import Orders
from mobisim.solvers.problem import PARCEL, Rules, new_crews, new_orders

EPOCH_S = 3600
CANDIDATES = 100
MAX_EPOCHS = 168
# Orders cannot be refused; this only makes every search keep them.
REJECTION = 1e7


@dataclass(frozen=True, eq=False)
class Waves:
    """The competition's generator. Policies were given it, so it is also the forecast."""

    travel_s: np.ndarray  # (from, to)
    window_s: np.ndarray
    size: np.ndarray
    service_s: np.ndarray

    @property
    def epochs(self) -> range:
        """The epochs that are played."""
        opens_s = self.window_s[1:, 0]
        first, last = (max(0, int(s - EPOCH_S) // EPOCH_S) for s in (opens_s.min(), opens_s.max()))
        return range(first, last + 1)

    def wave(self, epoch: int, rng: np.random.Generator) -> np.ndarray:
        """Draw one epoch's candidates, and keep those that can be served."""
        customers = len(self.size) - 1
        place, window, size, service = (
            rng.integers(customers, size=CANDIDATES) + 1 for _ in range(4)
        )
        leave_s = (epoch + 1) * EPOCH_S
        orders = new_orders(
            CANDIDATES,
            kind=PARCEL,
            request_s=epoch * EPOCH_S,
            ready_s=leave_s,
            earliest_s=self.window_s[window, 0],
            due_s=self.window_s[window, 1],
            limit_s=self.window_s[window, 1],
            size=self.size[size],
            service_s=self.service_s[service],
            destination=place,
        )
        start_s = np.maximum(leave_s + self.travel_s[0, place], orders["earliest_s"])
        back_s = start_s + orders["service_s"] + self.travel_s[place, 0]
        return orders[(start_s <= orders["due_s"]) & (back_s <= self.window_s[0, 1])]

    def day(self, seed: int, _: np.random.Generator) -> Orders:
        """Return the orders of the competition's `seed`, numbered from 1."""
        rng = np.random.default_rng(seed)
        records = np.concatenate([self.wave(epoch, rng) for epoch in self.epochs])
        return Orders.of(records, np.arange(1, len(records) + 1))

    def sample(
        self, revealed: np.ndarray, now_s: float, until_s: float, rng: np.random.Generator
    ) -> np.ndarray:
        coming = [epoch for epoch in self.epochs if now_s < epoch * EPOCH_S <= until_s]
        return np.concatenate([revealed[:0], *(self.wave(epoch, rng) for epoch in coming)])


def read_ortec(lines: list[Line]) -> Instance:
    """Read VRPLIB text with a full matrix of driving seconds."""
    values, sections = _split(lines)
    for key in ("DIMENSION", "CAPACITY"):
        if key not in values:
            raise lines[0].error(f"the header has no {key}.")
    places, capacity = (values[key].numbers(1, key, 1)[0] for key in ("DIMENSION", "CAPACITY"))
    refuse_too_many_places(lines[0].path, places := int(places))
    if places < 2:
        raise values["DIMENSION"].error("DIMENSION must count the depot and a customer.")

    def rows(name: str, meaning: str, count: int, least: float = 0) -> np.ndarray:
        if name not in sections:
            raise lines[-1].error(f"the file ends with no {name}.")
        heading, *body = sections[name]
        if len(body) != places:
            raise heading.error(f"{name} has {len(body)} rows, but DIMENSION is {places}.")
        return np.array([line.numbers(count, meaning, least) for line in body])

    def by_node(name: str, meaning: str, count: int, least: float = 0) -> np.ndarray:
        table = rows(name, f"node, {meaning}", count + 1, least)
        if (wrong := table[:, 0] != np.arange(1, places + 1)).any():
            raise sections[name][1 + wrong.argmax()].error(f"expected node {1 + wrong.argmax()}.")
        return table[:, 1:]

    travel_s = rows("EDGE_WEIGHT_SECTION", "seconds to each node", places)
    xy = by_node("NODE_COORD_SECTION", "x, y", 2, -np.inf)
    size = by_node("DEMAND_SECTION", "demand", 1)[:, 0]
    service_s = by_node("SERVICE_TIME_SECTION", "seconds", 1)[:, 0]
    window_s = by_node("TIME_WINDOW_SECTION", "opens, closes", 2)
    faults = (
        ("DEMAND_SECTION", size > capacity, "the demand exceeds CAPACITY."),
        ("TIME_WINDOW_SECTION", window_s[:, 0] > window_s[:, 1], "it closes before it opens."),
        ("TIME_WINDOW_SECTION", window_s[:, 0] > MAX_EPOCHS * EPOCH_S, "it opens after a week."),
    )
    for name, faulty, problem in faults:
        if faulty.any():
            raise sections[name][1 + faulty.argmax()].error(problem)
    for line in sections.get("DEPOT_SECTION", [])[1:]:
        if line.text not in ("1", "-1"):
            raise line.error("the only depot must be node 1.")

    waves = Waves(travel_s, window_s, size, service_s)
    return Instance(
        title="ORTEC dispatch waves",
        travel_s=np.ascontiguousarray(travel_s.T, np.float32),
        xy=xy,
        rules=Rules(
            driving_per_s=1.0,
            rejection=REJECTION,
            wave_s=float(EPOCH_S),
            one_trip=True,
            final_trips=True,
        ),
        # As good as unlimited: a vehicle for every order that there could be.
        crews=new_crews(CANDIDATES * len(waves.epochs), capacity=capacity, end_s=window_s[0, 1]),
        orders=waves.day,
        horizon_s=float(waves.epochs[-1] * EPOCH_S),
        forecast=waves,
    )


def _split(lines: list[Line]) -> tuple[dict[str, Line], dict[str, list[Line]]]:
    """Return the header's values, and each section's heading and rows."""
    values: dict[str, Line] = {}
    sections: dict[str, list[Line]] = {}
    body: list[Line] = []
    for line in lines:
        key, colon, value = line.text.partition(":")
        if (key := key.strip().upper()) == "EOF":
            break
        if key in values or key in sections:
            raise line.error(f"{key} is given twice.")
        if key.endswith("_SECTION"):
            body = sections[key] = [line]
        elif colon:
            values[key] = line._replace(text=value)
        else:
            body.append(line)
    return values, sections
