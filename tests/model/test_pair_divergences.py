"""Divergences as pairs of floats, against their exact values enclosed by Arb."""

from fractions import Fraction

import numpy as np
import pytest
from flint import arb

import ata_verify as av
from ata_verify.arithmetic.double_double import CONVERSION_ERROR
from ata_verify.arithmetic.floats import RELATIVE_ERROR
from ata_verify.arithmetic.precision import working_precision
from ata_verify.model.divergence_table import DivergenceTable

MEANS = [Fraction(3, 7) + Fraction(1, 3**exponent) for exponent in (1, 2, 4, 6, 9, 14, 20, 30, 50)]


@pytest.mark.parametrize(
    "keys",
    [
        {"parameters": [[0, 1, Fraction(1, 10**30), *MEANS]], "family": "bernoulli"},
        {"parameters": [[0, 10**20, *MEANS]], "family": "poisson"},
        {"parameters": [[Fraction(1, 10**40), 1, *MEANS]], "family": "exponential"},
        {"parameters": [[0, -(10**9), *MEANS]], "family": "gaussian", "variance": "1/3"},
        {"parameters": [[[mean / 2, 1 - mean, mean / 2] for mean in MEANS]], "family": "categorical"},
    ],
    ids=lambda keys: keys["family"],
)
@pytest.mark.parametrize("max_error", [2.0**-85, CONVERSION_ERROR])
def test_pairs_and_floats_are_within_their_error_bounds(keys, max_error):
    instance = av.Instance(**keys, as_written=True)
    table = DivergenceTable(instance.law_family, instance.laws)
    entry_keys = np.arange(len(instance.laws) ** 2)
    pairs = table.get_entry_float_pairs(entry_keys, max_error).tolist()
    floats = table.get_entry_floats(entry_keys).tolist()
    for key, (high, low), value in zip(entry_keys.tolist(), pairs, floats, strict=True):
        if (exact := table.get_exact_entry(key)) is None:
            assert np.isnan(high)
            assert value == np.inf
            continue
        with working_precision(1000):
            expected = exact.enclose()
            assert abs(arb(high) + low - expected) <= max_error * expected
            assert abs(value - expected) <= RELATIVE_ERROR * expected
