"""Take vehicles off duty."""

import numpy as np

from mobisim.compiled import kernel, lean_kernel, shared_kernel
from mobisim.engine.taxi.cruising import end_move
from mobisim.engine.taxi.state import State
from mobisim.scenario.roster import NEVER_S


@shared_kernel
def change_shifts(state: State, stints_s: np.ndarray, now_s: float) -> None:
    """Move each vehicle whose spell of work has ended on to its next."""
    for index in range(len(state.drivers)):
        driver = state.drivers[index]
        while driver.until_s <= now_s and driver.until_s < NEVER_S:
            driver.stint += 1
            start_s = stints_s[driver.schedule, driver.stint, 0]
            _rest(state, index, driver.until_s, start_s)
            driver.until_s = stints_s[driver.schedule, driver.stint, 1]


@kernel
def send_away(state: State, vehicles: np.ndarray, start_s: float, end_s: float) -> None:
    """Let vehicles finish what they have accepted, and give them nothing more until `end_s`."""
    for index in vehicles:
        _rest(state, index, start_s, end_s)


@lean_kernel
def _rest(state: State, index: int, start_s: float, end_s: float) -> None:
    vehicle, driver = state.vehicles[index], state.drivers[index]
    end_move(state.stops, vehicle)
    driver.off_s += max(0.0, end_s - max(start_s, driver.from_s))
    driver.from_s, vehicle.was_available = max(driver.from_s, end_s), False
    true_s = max(vehicle.free_s + driver.overrun_s, end_s)
    vehicle.free_s = max(vehicle.free_s, end_s)
    driver.overrun_s = true_s - vehicle.free_s
