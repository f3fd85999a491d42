"""Arithmetic on arrays of unevaluated sums ``high + low``. docs/error-analysis.md derives the error bounds."""

from functools import cache
from typing import NamedTuple

import numpy as np
from flint import fmpq

from ata_verify.arithmetic.array_types import Floats, Indices
from ata_verify.arithmetic.floats import PAIR_BITS, to_float_pair
from ata_verify.arithmetic.precision import working_precision

CONVERSION_ERROR = 2.0**-103
"""The relative error of a pair from ``to_float_pair``."""

MIN_MAGNITUDE = 1e-100
MAX_MAGNITUDE = 1e100
"""The range of a solution, within which its products with the entries neither underflow nor overflow."""

MAX_SIGNIFICANT_DIGITS = 18
"""The most digits that fit a 64-bit significand."""

_MAX_SHORT_LENGTH = 16  # A longer sum needs a second extraction to keep its error bound small.
_SPLITTER = 2.0**27 + 1
_ROUNDING_GUARD = 1e-9  # In units of the last digit. It exceeds the error of scaling by a power of ten.


class Pairs(NamedTuple):
    """The numbers ``high + low``, in which ``low`` is at most half a unit in the last place of ``high``."""

    high: Floats
    low: Floats


def add_exactly(left: Floats, right: Floats) -> Pairs:
    """Return the rounded sums and their exact errors (Knuth's TwoSum)."""
    total = left + right
    right_part = total - left
    return Pairs(total, (left - (total - right_part)) + (right - right_part))


def _split_significands(values: Floats) -> tuple[Floats, Floats]:
    """Return two parts of at most 26 bits each, whose products are exact."""
    head = _SPLITTER * values
    head -= head - values
    return head, values - head


def _multiply_pairs(left: Pairs, right: Pairs) -> tuple[Floats, Floats]:
    """Return the rounded products of the high parts, and corrections of about 2^-53 of them (Dekker's product)."""
    products = left.high * right.high
    left_head, left_tail = _split_significands(left.high)
    right_head, right_tail = _split_significands(right.high)
    corrections = left_head * right_head
    corrections -= products
    corrections += left_head * right_tail
    corrections += left_tail * right_head
    corrections += left_tail * right_tail  # Up to here the correction is exact.
    corrections += left.high * right.low
    corrections += left.low * right.high
    return products, corrections


def multiply_pairs(left: Pairs, right: Pairs) -> Pairs:
    """Return the products, within a factor 1 ± ``get_dot_error(1)``."""
    return add_exactly(*_multiply_pairs(left, right))


def get_dot_error(length: int) -> float:
    """Bound the error of ``sum_products`` on ``length`` terms, relative to the sum of the terms' magnitudes."""
    return (length + 4) ** 2 * 2.0**-103 if length <= _MAX_SHORT_LENGTH else 2.0**-100 + length**3 * 2.0**-154


def sum_products(left: Pairs, right: Pairs) -> tuple[Pairs, Floats]:
    """Return the sums of ``left * right`` along the first axis, and the sums of the terms' magnitudes."""
    products, corrections = _multiply_pairs(left, right)
    heads, magnitudes = _extract_heads(products)
    if len(products) <= _MAX_SHORT_LENGTH:
        corrections += products
        return add_exactly(heads, corrections.sum(axis=0)), magnitudes
    high, low = add_exactly(heads, _extract_heads(products)[0])
    correction_heads, _ = _extract_heads(corrections)
    corrections += products
    return add_exactly(high, low + (correction_heads + corrections.sum(axis=0))), magnitudes


def _extract_heads(terms: Floats) -> tuple[Floats, Floats]:
    """Subtract its leading bits from each of ``terms``. Return their exact sums, and the sums of the magnitudes."""
    magnitudes = abs(terms).sum(axis=0)
    # Adding a larger power of two rounds each term to a common unit, so that the heads sum exactly in any order.
    offsets = np.ldexp(2.0, np.frexp(magnitudes)[1])
    heads = terms + offsets
    heads -= offsets
    terms -= heads
    return heads.sum(axis=0), magnitudes


def truncate_decimals(values: Pairs, relative_errors: Floats, digits: int) -> Indices:
    """Return ``(significand, shift)`` on a last axis, with significand < x·10^shift < significand + 1.

    The significand has ``digits`` digits, and the result holds for every x within ``relative_errors`` of
    ``values``. The significand is 0 if there is no such result, or if the value is out of range.
    """
    is_in_range = (values.high > MIN_MAGNITUDE) & (values.high < MAX_MAGNITUDE) & (abs(values.low) < values.high)
    values = Pairs(np.where(is_in_range, values.high, 1.0), np.where(is_in_range, values.low, 0.0))
    shifts = digits - 1 - np.floor(np.log10(values.high)).astype(np.intp)
    min_shift = shifts.min()
    powers = np.array([_convert_power_of_ten(shift) for shift in range(min_shift, shifts.max() + 1)])
    scaled = multiply_pairs(values, Pairs(*powers.T.take(shifts - min_shift, axis=1)))
    wholes = np.floor(scaled.high)
    remainders = (scaled.high - wholes) + scaled.low
    carries = np.floor(remainders)
    fractions = remainders - carries
    margins = 2 * relative_errors * scaled.high + _ROUNDING_GUARD
    significands = wholes.astype(np.intp) + carries.astype(np.intp)
    is_determined = is_in_range & (margins < fractions) & (fractions < 1 - margins)
    is_determined &= (significands >= 10 ** (digits - 1)) & (significands < 10**digits)
    return np.stack((significands * is_determined, shifts), axis=-1)


@cache
def _convert_power_of_ten(exponent: int) -> tuple[float, float]:
    with working_precision(PAIR_BITS):
        return to_float_pair(fmpq(10) ** exponent)
