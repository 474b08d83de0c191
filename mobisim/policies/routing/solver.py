"""What every solver of static problems has in common."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import Field

from mobisim.errors import InputError
from mobisim.learning.routing.trained import TrainedConstructor
from mobisim.scenario.values import Section, Whole
from mobisim.solvers.static.problem import Routes, Vrp

Budget = Annotated[float, Field(gt=0, le=7 * 86400)]
Iterations = Annotated[int, Field(ge=1, le=10**9), Whole]


class Solver(Section):
    """A way to plan routes. Its fields are its options, set as `policy.<option>`.

    Attributes
    ----------
    KEEPS_LIMITS : whether it honours time windows and a fleet's size.
    AT_ONCE : the most problems that `solve` is given in one call.
    """

    KEEPS_LIMITS: ClassVar[bool] = False
    AT_ONCE: ClassVar[int] = 1

    @abstractmethod
    def solve(self, problems: Sequence[Vrp], seed: int) -> list[Routes]:
        """Return routes for each of `problems`, which have the same number of customers."""

    @property
    def splits(self) -> bool:
        """Whether it may serve a customer over several visits."""
        return False

    @property
    def weights_folder(self) -> Path | None:
        """The trained folder that its options name, if any."""
        return None

    def use(self, trained: TrainedConstructor) -> None:
        """Take the weights of a trained folder."""
        raise InputError(f"Policy {trained.record.policy} has no use for trained weights.")

    def prepare(self) -> None:
        """Load or compile what `solve` needs, so that it is not timed."""
