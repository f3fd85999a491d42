"""Detect float32 values that were widened to float64 or printed as text."""

from dataclasses import replace

import numpy as np

from ata_verify.arithmetic.array_types import Floats, Mask
from ata_verify.conversion.float_digits import get_last_digit_units, has_at_most_digits, widen_by_shortest_decimal
from ata_verify.conversion.numeric_literals import (
    FLOAT32_EPSILON,
    FLOAT64_EPSILON,
    Literals,
    is_rounded_float,
)

_MIN_LIKELIHOOD_RATIO = 1000
_MAX_LIKELIHOOD_RATIO_PER_LITERAL = 10
_MAX_PRINTED_DIGITS = 10  # Beyond this, a printed float32 value agrees with the widened one.
_WIDENED_TOLERANCE = 5e-15  # The relative error of printing 15 digits.
_SHORT_DECIMAL_DIGITS = 4
_MIN_SHORT_DECIMAL_RATIO = 0.05


def find_float32_literals(literals: Literals) -> Mask:
    """Mark the decimals of 7 or more digits that equal a float32 value to their last digit. Integers are exact."""
    is_float32 = np.zeros(len(literals.floats), dtype=bool)
    indices = np.flatnonzero(_find_long_decimals(literals))
    if not len(indices):
        return is_float32
    floats = literals.floats[indices]
    widened = floats.astype(np.float32).astype(np.float64)
    errors = np.abs(widened - floats)

    # 0.5000000000000001 is as close to the float32 value 0.5, which would have been printed as 0.5.
    is_close = errors <= _WIDENED_TOLERANCE * np.abs(floats)
    is_float32[indices[is_close]] = is_rounded_float(widened[is_close], FLOAT32_EPSILON)

    printed = np.flatnonzero(has_at_most_digits(floats, _MAX_PRINTED_DIGITS))
    is_float32[indices[printed]] = errors[printed] <= 0.5001 * get_last_digit_units(floats[printed])
    is_float32[literals.overlong_indices] = False
    return is_float32


def narrow_to_float32(literals: Literals, is_float32: Mask, *, is_suspected: bool = False) -> Literals | None:
    """Return the literals reread as float32 if all the long ones are float32 values, and ``None`` otherwise.

    A few may be deliberate, such as 0.5000001 or 0.5 + 2**-24. So unless ``is_suspected`` gives other evidence, they
    must be unlikely to match by chance, or some must be the widened versions of short decimals, as
    0.30000001192092896 is of 0.3.
    """
    indices = np.flatnonzero(is_float32)
    if not len(indices) or _count_other_long_decimals(literals, is_float32):
        return None
    floats = literals.floats[indices]
    is_significant = _compute_log_likelihood_ratio(floats) >= np.log(_MIN_LIKELIHOOD_RATIO)
    is_widened = ~has_at_most_digits(floats, _MAX_PRINTED_DIGITS - 1)
    floats[is_widened] = widen_by_shortest_decimal(floats[is_widened].astype(np.float32))
    has_short_decimals = has_at_most_digits(floats, _SHORT_DECIMAL_DIGITS).mean() >= _MIN_SHORT_DECIMAL_RATIO
    if not (is_suspected or has_short_decimals or is_significant):
        return None

    result = replace(
        literals,
        floats=literals.floats.copy(),
        epsilons=literals.epsilons.copy(),
        is_rounded=literals.is_rounded.copy(),
    )
    result.floats[indices] = floats
    result.epsilons[indices] = FLOAT32_EPSILON
    result.is_rounded[indices] = is_rounded_float(floats, FLOAT32_EPSILON)
    if literals.sources is None:
        return result
    sources = list(literals.sources)
    for index in indices.tolist():
        sources[index] = None
    return replace(result, sources=sources)


def _compute_log_likelihood_ratio(floats: Floats) -> float:
    """Compare float32 with chance, by which a decimal matches if its last digit is as coarse as float32's spacing."""
    ratios = np.spacing(np.abs(floats).astype(np.float32)) / get_last_digit_units(floats)
    return float(np.log(np.clip(ratios, 1, _MAX_LIKELIHOOD_RATIO_PER_LITERAL)).sum())


def _find_long_decimals(literals: Literals) -> Mask:
    floats: Floats = literals.floats
    is_decimal = (literals.epsilons == FLOAT64_EPSILON) & (floats != np.rint(floats))
    return np.asarray(is_decimal & is_rounded_float(floats, FLOAT32_EPSILON))


def _count_other_long_decimals(literals: Literals, is_float32: Mask) -> int:
    return int(np.count_nonzero(_find_long_decimals(literals) & ~is_float32))
