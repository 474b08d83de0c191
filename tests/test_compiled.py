import pickle

import numba
import numpy as np

from mobisim.compiled import OFTEN, Shortcuts


@numba.njit
def total(pair, scale: float):
    return (pair[0][0] + pair[1][0]) * scale


def test_a_shortcut_reads_each_calls_own_arguments():
    call, numbers = Shortcuts(), range(2 * OFTEN)
    found = [call(total, (np.full(1, float(n)), np.ones(2)), 0.5) for n in numbers]
    assert found == [(n + 1) / 2 for n in numbers]


def test_a_fraction_after_many_whole_numbers_is_not_cut():
    call, ones = Shortcuts(), (np.ones(1), np.ones(1))
    assert [call(total, ones, scale) for scale in [1] * OFTEN + [0.25]][-2:] == [2, 0.5]


def test_other_shortcuts_and_copies_are_free_to_use_other_types():
    used = Shortcuts()
    for _ in range(2 * OFTEN):
        used(total, (np.ones(1), np.ones(1)), 1)
    for call in (Shortcuts(), pickle.loads(pickle.dumps(used))):
        for _ in range(2 * OFTEN):
            assert call(total, (np.full(1, 3), np.ones(1)), 0.5) == 2
