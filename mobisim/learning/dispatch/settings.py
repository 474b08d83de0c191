"""How long and how a policy trains. The defaults take about two minutes for Manhattan."""

from typing import Annotated

from pydantic import Field

from mobisim.learning.workers import Schedule
from mobisim.scenario.settings import FleetSize, OneOrMore, Seconds


class Training(Schedule):
    """Every training option; `docs/training.md` explains each."""

    fleet_sizes: Annotated[tuple[FleetSize, ...], OneOrMore] = ()
    smallest_volume: float = Field(1.0, gt=0, le=1)
    rounds: int = Field(24, ge=0)
    days_per_round: int = Field(1, ge=1, le=256)
    validate_every: int = Field(4, ge=1)
    tuning_generations: int = Field(5, ge=0)

    discount: float = Field(0.95, gt=0, le=1)  # for each ten minutes
    handicap_s: Seconds = 60.0
    cell_m: float = Field(400.0, ge=10)
    hidden: int = Field(64, ge=1, le=2048)
    updates_per_round: int = Field(250, ge=1)
    batch_slots: int = Field(8, ge=1, le=1024)
    replay_days: int = Field(4, ge=1, le=1024)
    learning_rate: float = Field(2e-3, gt=0)
    target_rate: float = Field(0.05, gt=0, le=1)
