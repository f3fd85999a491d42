"""Vectorised queries on the shortest decimal representation of floats."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ata_verify.arithmetic.array_types import Floats, Indices, Mask

_MIN_EXPONENT = -323
_MAX_EXACT_EXPONENT = 22  # 10**22 is the largest power of ten that float64 represents exactly.
_POWERS_OF_TEN = np.array([float(f"1e{exponent}") for exponent in range(_MIN_EXPONENT, 309)])


def get_decimal_exponents(floats: Floats) -> Indices:
    """Return floor(log10 |x|) by table look-up, which avoids the logarithm's rounding error."""
    return np.searchsorted(_POWERS_OF_TEN, np.abs(floats), side="right") + (_MIN_EXPONENT - 1)


def has_at_most_digits(floats: Floats, digits: int) -> Mask:
    """Return whether each float's shortest decimal has at most ``digits`` significant digits (15 or fewer).

    >>> has_at_most_digits(np.array([0.3, 0.1 + 0.2, 1e-300, 0.0]), 14).tolist()
    [True, False, True, True]
    """
    shifts = np.where(floats == 0, 0, digits - 1 - get_decimal_exponents(floats))
    is_exact_scale = (shifts >= 0) & (shifts <= _MAX_EXACT_EXPONENT)
    scales = _POWERS_OF_TEN[np.where(is_exact_scale, shifts, 0) - _MIN_EXPONENT]
    result: Mask = np.rint(floats * scales) / scales == floats
    result[~is_exact_scale] = [float(f"{x:.{digits - 1}e}") == x for x in floats[~is_exact_scale].tolist()]
    return result


def count_digits(floats: Floats) -> Indices:
    """Return the number of significant digits in each float's shortest decimal, or 15 if it has more.

    >>> count_digits(np.array([0.3, 0.333333, 0.1 + 0.2])).tolist()
    [1, 6, 15]
    """
    counts = np.full(len(floats), 15)
    remaining = np.arange(len(floats))
    for digits in range(14, 0, -1):
        remaining = remaining[has_at_most_digits(floats[remaining], digits)]
        counts[remaining] = digits
    return counts


def get_last_digit_units(floats: Floats) -> Floats:
    """Return the place value of the last digit that ``count_digits`` counts."""
    return np.asarray(10.0 ** (get_decimal_exponents(floats) + 1 - count_digits(floats)))


def widen_by_shortest_decimal(narrow_floats: NDArray[Any]) -> Floats:
    """Return the float64 values that have the same shortest decimals as these float32 or float16 values."""
    return narrow_floats.astype("S24").astype(np.float64)
