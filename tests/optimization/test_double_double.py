"""The error bounds of docs/error-analysis.md, against exact rational arithmetic."""

from fractions import Fraction
from math import floor

import numpy as np
import pytest
from flint import arb, fmpq, fmpq_mat

from ata_verify.arithmetic.double_double import (
    Pairs,
    get_dot_error,
    multiply_pairs,
    sum_products,
    truncate_decimals,
)
from ata_verify.arithmetic.floats import PAIR_BITS, to_float_pair
from ata_verify.arithmetic.log_sum import to_fmpq, to_fraction
from ata_verify.arithmetic.precision import working_precision
from ata_verify.optimization.linear_enclosure import enclose_solutions, invert_matrices

INPUT_ERROR = 2.0**-85


def convert_to_pairs(values, shape=-1):
    with working_precision(PAIR_BITS):
        return Pairs(*(part.reshape(shape) for part in np.array([to_float_pair(value) for value in values]).T))


def to_fractions(pairs):
    return [add_parts(high, low) for high, low in zip(pairs.high.flat, pairs.low.flat, strict=True)]


def add_parts(high, low):
    return Fraction(high) + Fraction(low)


def draw_rationals(rng, count, max_exponent=0):
    exponents = rng.integers(-max_exponent, max_exponent + 1, count).tolist()
    return [fmpq(*rng.integers(1, 2**62, 2).tolist()) * fmpq(10) ** exponent for exponent in exponents]


def test_a_pair_is_within_its_error_bound():
    values = draw_rationals(np.random.default_rng(0), 300, max_exponent=130)
    for value, converted in zip(map(to_fraction, values), to_fractions(convert_to_pairs(values)), strict=True):
        assert abs(converted - value) <= value / 2**103


def test_a_wide_ball_or_an_extreme_value_has_no_pair():
    assert np.isnan(convert_to_pairs([arb(1, 1e-30), arb(0, 1e-300), fmpq(10) ** 200, arb.pos_inf()])).all()


def test_a_product_is_within_its_error_bound():
    rng = np.random.default_rng(0)
    left, right = (convert_to_pairs(draw_rationals(rng, 200, max_exponent=60)) for _ in range(2))
    for product, a, b in zip(*map(to_fractions, (multiply_pairs(left, right), left, right)), strict=True):
        assert abs(product - a * b) <= get_dot_error(1) * a * b


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("max_exponent", [0, 3, 20])
@pytest.mark.parametrize("length", [1, 5, 16, 17, 300])
def test_a_dot_product_is_within_its_error_bound(length, max_exponent, sign):
    rng = np.random.default_rng(length)
    for _ in range(10):
        values = [value * sign**index for index, value in enumerate(draw_rationals(rng, length, max_exponent))]
        left, right = convert_to_pairs(values, (-1, 1)), convert_to_pairs(draw_rationals(rng, length), (-1, 1))
        (total,) = to_fractions(sum_products(left, right)[0])
        terms = [a * b for a, b in zip(to_fractions(left), to_fractions(right), strict=True)]
        assert abs(total - sum(terms)) <= get_dot_error(length) * sum(map(abs, terms))


def enclose(matrix, rhs, inverse_factor=1.0):
    """Return (high, low, radius) for each unknown, from inputs that are perturbed by nearly the allowed error."""
    size = matrix.nrows()
    errors = np.random.default_rng(size).choice([-0.99, 0.99], size * size) * INPUT_ERROR
    entries = [entry * to_fmpq(1 + Fraction(error)) for entry, error in zip(matrix.entries(), errors, strict=True)]
    pairs = convert_to_pairs(entries, (size, size, 1))
    with np.errstate(all="ignore"):
        inverses = invert_matrices(pairs.high) * inverse_factor
        midpoints, radii = enclose_solutions(pairs, inverses, convert_to_pairs(rhs, (size, 1)), INPUT_ERROR)
    return None if np.isnan(radii).all() else np.hstack((*midpoints, radii))


@pytest.mark.parametrize("inverse_factor", [1.0, 0.8])
@pytest.mark.parametrize("row_distance_digits", [0, 6, 12])
@pytest.mark.parametrize("max_exponent", [0, 30])
def test_an_enclosure_contains_the_exact_solution(max_exponent, row_distance_digits, inverse_factor):
    rng = np.random.default_rng([max_exponent, row_distance_digits])
    proved_count = 0
    for size in [2, 3, 5, 8] * 3:
        rows = [draw_rationals(rng, size) for _ in range(size)]
        rows[0] = [a + b / 10**row_distance_digits for a, b in zip(rows[1], rows[0], strict=True)]
        row_scales, column_scales = draw_rationals(rng, size, max_exponent), draw_rationals(rng, size, max_exponent)
        matrix = fmpq_mat([[rows[i][j] * row_scales[i] * column_scales[j] for j in range(size)] for i in range(size)])
        if (solution := enclose(matrix, row_scales, inverse_factor)) is None:
            continue
        proved_count += 1
        expected = matrix.solve(fmpq_mat(size, 1, row_scales)).entries()
        for (high, low, radius), value in zip(solution, expected, strict=True):
            assert abs(add_parts(high, low) - to_fraction(value)) <= radius
    assert proved_count >= (12 if row_distance_digits == 0 else 1)


def test_a_singular_matrix_is_never_proved_invertible():
    rng = np.random.default_rng(0)
    for _ in range(50):
        first, second = draw_rationals(rng, 3), draw_rationals(rng, 3)
        matrix = fmpq_mat([first, second, [(a + 2 * b) / 3 for a, b in zip(first, second, strict=True)]])
        assert enclose(matrix, [fmpq(1)] * 3) is None


def test_a_singular_matrix_does_not_affect_the_other_systems():
    matrices = np.array([[[1.0, 2.0], [2.0, 4.0]], [[2.0, 0.0], [0.0, 4.0]]]).transpose(1, 2, 0)
    rhs = Pairs(np.ones((2, 2)), np.zeros((2, 2)))
    enclosures = enclose_solutions(Pairs(matrices, 0 * matrices), invert_matrices(matrices), rhs, 0.0)
    assert enclosures.is_positive().tolist() == [[False, True], [False, True]]
    assert enclosures.midpoints.high[:, 1].tolist() == [0.5, 0.25]


def truncate(value, relative_error=1e-28):
    return truncate_decimals(convert_to_pairs([to_fmpq(value)]), np.array([relative_error]), 18)[0].tolist()


@pytest.mark.parametrize("high", [np.nan, np.inf, 0.0, 1e-200, 1e200])
def test_a_number_out_of_range_has_no_decimal(high):
    assert truncate_decimals(Pairs(np.array([high]), np.zeros(1)), np.zeros(1), 18)[0, 0] == 0


def test_truncation_matches_exact_arithmetic():
    for value in map(to_fraction, draw_rationals(np.random.default_rng(0), 40, max_exponent=95)):
        significand, shift = truncate(value)
        assert (significand, len(str(significand))) == (floor(value * Fraction(10) ** shift), 18)


@pytest.mark.parametrize("offset", ["0", "1e-29", "-1e-29"])
@pytest.mark.parametrize("decimal", ["1", "0.3", "0.123456789012345678"])
def test_truncation_is_undetermined_next_to_a_decimal(decimal, offset):
    assert truncate(Fraction(decimal) + Fraction(offset))[0] == 0


def test_truncation_is_undetermined_for_a_wide_enclosure():
    assert truncate(Fraction(1, 3), relative_error=1e-17)[0] == 0
