"""The options of training a route constructor."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from mobisim.learning.workers import Schedule
from mobisim.scenario.values import LowerCase, Share, Whole

# What `recipe: paper` turns off, whichever the paper.
NO_DEPARTURES = {
    "hints": False,
    "candidates": 0,
    "width": 128,
    "optimizer": "adam",
    "learning_rate": 1e-4,
    "cooling": False,
    "replayed": 1.0,
    "entropy": 0.0,
    "variety": 0.0,
}


class Training(Schedule):
    """How to train; see docs/training.md. `recipe: paper` makes `PAPER` the defaults."""

    PAPER: ClassVar[dict[str, Any]] = {}

    recipe: Annotated[Literal["quick", "paper"], LowerCase] = "quick"
    source: Path | None = None

    hints: bool = True
    candidates: int = Field(10, ge=0)
    width: int = Field(64, ge=16, le=1024, multiple_of=16)

    rounds: Annotated[int, Field(ge=1), Whole] = 20
    updates_per_round: Annotated[int, Field(ge=1), Whole] = 100
    problems: int = Field(32, ge=1, le=65536)
    tours: int = Field(8, ge=0, le=1024)  # of each problem; 0 is one for each customer
    baseline: Annotated[Literal["shared", "critic", "rollout"], LowerCase] = "shared"
    multi_start: bool = False
    optimizer: Annotated[Literal["muon", "adam"], LowerCase] = "muon"
    learning_rate: float = Field(6e-3, gt=0, le=1)
    cooling: bool = True
    clip: float = Field(1.0, gt=0)
    replayed: float = Field(0.25, gt=0, le=1)
    entropy: float = Field(0.02, ge=0)
    variety: Share = 0.2
    validation_problems: int = Field(500, ge=2, le=100_000)

    @model_validator(mode="before")
    @classmethod
    def _follow_recipe(cls, given: dict[str, Any]) -> dict[str, Any]:
        is_paper = str(given.get("recipe")).lower() == "paper"
        return NO_DEPARTURES | cls.PAPER | given if is_paper else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.baseline == "shared" and self.tours == 1:
            raise ValueError("a shared baseline needs policy.tours of 2 or more")
        return self

    def departures(self) -> dict[str, tuple[Any, Any]]:
        """Return each option that differs from the paper's: its value here, and there."""
        paper = type(self).model_validate({"recipe": "paper"}).model_dump()
        ours = self.model_dump(mode="json", exclude={"recipe", "seed", "workers", "validate_every"})
        return {key: (value, paper[key]) for key, value in ours.items() if value != paper[key]}


class PointerTraining(Training):
    """Nazari's."""

    PAPER = {  # noqa: RUF012
        "baseline": "critic",
        "problems": 128,
        "tours": 1,
        "clip": 2.0,
        "dropout": 0.1,
        "rounds": 260,
        "updates_per_round": 1000,
    }

    dropout: float = Field(0.0, ge=0, lt=1)


class AMTraining(Training):
    """Kool's."""

    PAPER = {  # noqa: RUF012
        "baseline": "rollout",
        "problems": 512,
        "tours": 1,
        "batch_norm": True,
        "rounds": 100,
        "updates_per_round": 2500,
        "validation_problems": 10_000,
    }

    layers: int = Field(3, ge=1, le=24)
    batch_norm: bool = False


class POMOTraining(AMTraining):
    """Kwon's."""

    PAPER = {  # noqa: RUF012
        "problems": 64,
        "tours": 0,
        "layers": 6,
        "rounds": 2000,
        "updates_per_round": 1563,
    }

    multi_start: bool = True
