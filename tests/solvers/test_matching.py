import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from mobisim.solvers.matching import match


def optimum(table):
    gains = table.clip(min=0)  # a gain of 0 stands for staying unmatched
    return gains[linear_sum_assignment(gains, maximize=True)].sum()


def instance(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 25, 2)
    # Whole numbers make ties; the offset imitates "most matches first".
    table = [rng.normal(1, 2, shape), rng.integers(-1, 4, shape), 1e6 - rng.random(shape)][seed % 3]
    table = table * (rng.random(shape) < rng.uniform(0.05, 1))
    bidder, item = rng.permutation(np.argwhere(table)).T.astype(np.int32, order="C")
    return table, bidder, item, table[bidder, item].astype(float)


def test_the_matching_is_as_heavy_as_scipys():
    for seed in range(600):
        table, bidder, item, weight = instance(seed)
        rows, _ = match(bidder, item, weight, *table.shape)
        assert len(set(bidder[rows])) == len(set(item[rows])) == len(rows)
        assert (weight[rows] > 0).all()
        assert weight[rows].sum() == pytest.approx(optimum(table), abs=1e-6), seed


def test_a_bidders_surplus_is_what_the_optimum_loses_without_it():
    for seed in range(90):
        table, bidder, item, weight = instance(seed)
        rows, price = match(bidder, item, weight, *table.shape)
        for row in rows:
            loss = optimum(table) - optimum(np.delete(table, bidder[row], axis=0))
            assert weight[row] - price[item[row]] == pytest.approx(loss, abs=1e-6), seed
