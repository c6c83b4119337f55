"""The orders against numpy's stable sorts."""

import numpy as np
import pytest

from passline.matching.ordering import falling_in_groups, falling_order, gather, group_rows

SCORES = {
    "doubles": lambda rng, n: rng.random(n),
    "singles": lambda rng, n: rng.random(n, np.float32).astype(float),
    "many ties": lambda rng, n: rng.random(n).round(1),
    "all equal": lambda rng, n: np.full(n, 0.5),
    "logits": lambda rng, n: rng.normal(size=n) * 10,
    "both zeros": lambda rng, n: rng.choice([0.0, -0.0, 5e-324, -5e-324], n),
    "extremes": lambda rng, n: rng.choice([1.7e308, -1.7e308, np.inf, -np.inf, 0.0, 1.0], n),
    "last bits, among far ones": lambda rng, n: np.where(rng.random(n) < 0.1, -9, 1 + rng.integers(0, 99, n) * 2**-52),
    "in order": lambda rng, n: -np.sort(-rng.random(n).round(2)),
}


@pytest.mark.parametrize("size", [0, 1, 2, 33, 5000])
@pytest.mark.parametrize("kind", SCORES)
def test_falling_order_is_a_stable_sort(kind, size):
    scores = SCORES[kind](np.random.default_rng(size), size)
    assert falling_order(scores).tolist() == np.argsort(-scores, kind="stable").tolist()


@pytest.mark.parametrize("groups", [1, 20, 4000])
@pytest.mark.parametrize("kind", SCORES)
def test_groups_are_each_sorted_and_negative_ones_left_out(kind, groups):
    rng = np.random.default_rng(groups)
    scores, group = SCORES[kind](rng, 5000), rng.integers(-1, groups, 5000)
    rows, starts = group_rows(group, groups)
    expected = np.lexsort([-scores, group])
    assert falling_in_groups(rows, starts, scores).tolist() == expected[group[expected] >= 0].tolist()
    assert np.diff(starts).tolist() == np.bincount(group[group >= 0], minlength=groups).tolist()


@pytest.mark.parametrize("kind", [bool, np.int8, np.int32, np.uint64, np.float64])
def test_gather_is_indexing(kind):
    rng = np.random.default_rng(0)
    values, rows = rng.integers(0, 3, 200).astype(kind)[::2], rng.integers(0, 100, 300)
    values.flags.writeable = False
    np.testing.assert_array_equal(gather(values, rows), values[rows], strict=True)
