import numpy as np
import pytest

from ata_verify.arithmetic.ranking import index_distinct


@pytest.mark.parametrize("distinct_count", [1, 40, 3000, 30_000])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.longdouble, np.int64])
def test_index_distinct_matches_numpy(dtype, distinct_count):
    rng = np.random.default_rng(0)
    # Integers above 2^53 differ although their floats are equal, and the two float zeros are equal.
    pool = 2**60 + np.arange(distinct_count) if dtype is np.int64 else [0.0, -0.0, *rng.normal(size=distinct_count)]
    values = rng.choice(np.array(pool, dtype=dtype), (300, 100)).T
    for actual, expected in zip(index_distinct(values), np.unique(values, return_inverse=True), strict=True):
        assert np.array_equal(actual, expected)


@pytest.mark.parametrize("scale", [1, -1, 10**12, 0.1])
@pytest.mark.parametrize(("count", "frequent_count"), [(0, 1), (50, 5), (5000, 20), (40_000, 20), (40_000, 3000)])
def test_index_distinct_matches_numpy_with_frequent_and_rare_values(count, frequent_count, scale):
    rng = np.random.default_rng(count)
    values = np.where(rng.random(count) < 0.001, rng.integers(0, 5000, count), rng.integers(0, frequent_count, count))
    table = (values * scale).reshape(-1, 2)
    for actual, expected in zip(index_distinct(table), np.unique(table, return_inverse=True), strict=True):
        assert np.array_equal(actual, expected)
