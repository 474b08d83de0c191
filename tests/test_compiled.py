import numba
import numpy as np
import pytest

from mobisim.compiled import pinned


def total_of():
    return pinned(numba.njit(lambda pair, scale: (pair[0][0] + pair[1][0]) * scale))


def test_a_pinned_kernel_reads_each_calls_own_arguments(monkeypatch):
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", 0)
    total = total_of()
    assert total((np.ones(1), np.ones(1)), 0.5) == 1
    assert total((np.full(1, 3.0), np.full(2, 4.0)), 2) == 14


def test_under_bounds_checks_a_change_of_types_is_caught():
    total = total_of()
    assert total((np.ones(1), np.ones(1)), 0.5) == 1
    with pytest.raises(TypeError, match="No matching definition"):
        total((np.ones(1, np.int64), np.ones(1)), 0.5)
