"""How much of a day is unknown at its start."""

import numpy as np


def degrees_of_dynamism(
    booked: np.ndarray, request_s: np.ndarray, latest_s: np.ndarray, horizon_s: float
) -> tuple[float, float, float]:
    """Return the plain (Lund), effective and time-window (Larsen) degrees of dynamism.

    Booked requests are known at time 0, the others at `request_s`. `latest_s` ends each window.
    """
    known_s = np.where(booked, 0.0, request_s)
    return (
        float(1 - booked.mean()),
        float(known_s.mean() / horizon_s),
        float(1 - (latest_s - known_s).mean() / horizon_s),
    )
