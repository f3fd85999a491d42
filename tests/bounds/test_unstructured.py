"""The Lai–Robbins constant beside each bound of a finite set, against the decimal oracle."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import ata_verify as av
from ata_verify.bounds.unstructured import enclose_constants_in_floats
from tests import oracle

THIRD = Fraction(1, 3)
CASES = {
    "bernoulli": {"family": "bernoulli"},
    "poisson": {"family": "poisson"},
    "exponential": {"family": "exponential"},
    "gaussian": {"family": "gaussian", "variance": [3, 3, 3]},
    "unequal variances": {"family": "gaussian", "variance": [1, 2, 7]},
}


def compute_expected(keys, means):
    total = Decimal(0)
    with oracle.localcontext(oracle.CONTEXT):
        for control, mean in enumerate(means):
            gap = max(means) - mean
            if gap and (divergence := oracle.compute_divergence(keys, control, mean, max(means))):
                total += Decimal(gap.numerator) / gap.denominator / divergence
    return Fraction(total)


@pytest.mark.parametrize("keys", CASES.values(), ids=CASES)
def test_intervals_and_float_enclosures_contain_the_constant(keys):
    rows = [[Fraction(int(k), 9973) for k in row] for row in np.random.default_rng(0).integers(1, 9973, (20, 3))]
    rows += [[THIRD, THIRD + Fraction(1, 10**exponent), Fraction(1, 7)] for exponent in (3, 9, 25)]
    rows += [[THIRD] * 3, [THIRD, THIRD, Fraction(1, 7)], [Fraction(1), THIRD, 1 - Fraction(1, 10**20)]]
    if keys["family"] != "exponential":
        rows.append([Fraction(0), THIRD, Fraction(0)])
    bounds = list(av.solve(av.Instance(rows, **keys)).values())
    intervals = [(bound.unstructured.lower, bound.unstructured.upper) for bound in bounds]
    assert intervals[::-1] == [(bound.unstructured.lower, bound.unstructured.upper) for bound in bounds[::-1]]

    float_lower, float_upper = enclose_constants_in_floats(bounds[0].programs, np.arange(len(rows)))
    assert np.isnan(float_lower[:20]).all() if keys.get("variance") == [1, 2, 7] else (float_lower[:20] > 0).all()
    for index, (lower, upper) in enumerate(intervals):
        expected = compute_expected(keys, rows[index])
        oracle_error = expected / 10**25
        assert lower - oracle_error <= expected <= upper + oracle_error and upper - lower <= expected / 10**15
        assert np.isnan(float_lower[index]) or float_lower.item(index) <= expected <= float_upper.item(index)
