"""The days on which dispatch values are learned and judged."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mobisim.learning.dispatch.dispatcher import ValueDispatch
from mobisim.learning.dispatch.experience import EPOCH_S, Experience, collect
from mobisim.learning.dispatch.practice import Practice, Situation, fare_unit, income_share
from mobisim.learning.dispatch.terms import Terms
from mobisim.learning.dispatch.tuning import VALUE_SEARCH, starting_terms
from mobisim.learning.dispatch.values import Values
from mobisim.learning.rounds import Course, Learned, Learner, run_rounds
from mobisim.scenario.draws import Draw, Purpose

# Under a time limit, this share of it goes to learning and the rest to tuning.
LEARNING_TIME = 0.7


def learn(
    practice: Practice,
    learner: Learner[Values, Experience],
    *,
    label: str,
    device: str = "CPU",
    only: Situation | None = None,
    checkpoint: Path | None = None,
) -> Learned[Values]:
    """Train `learner` across the practice's situations, or in `only` one."""
    settings = practice.settings

    def start_days(round_number: int, values: Values) -> Iterator[Experience]:
        count = settings.days_per_round
        numbers = range(round_number * count, (round_number + 1) * count)
        days = [(only or practice.varied(n), practice.draw(Purpose.TRAIN, n)) for n in numbers]
        return practice.map(_experience, [(*day, values, settings.handicap_s) for day in days])

    def validate(values: Values) -> float:
        draw = practice.draw(Purpose.VALIDATE, 0)
        calls = [
            (situation, draw, ValueDispatch(values, starting_terms(VALUE_SEARCH, unit), unit))
            for situation in ([only] if only else practice.situations)
            for unit in [fare_unit(situation.world)]
        ]
        return float(np.mean(list(practice.map(income_share, calls))))

    course = Course(start_days, validate, "income_share", time_share=LEARNING_TIME)
    return run_rounds(practice, learner, course, label=label, device=device, checkpoint=checkpoint)


def _experience(situation: Situation, draw: Draw, values: Values, handicap_s: float) -> Experience:
    policy = ValueDispatch(values, Terms(lookahead_s=EPOCH_S), fare_unit(situation.world))
    return collect(situation.world.city, situation.day(draw), policy, handicap_s)
