"""Find the decimals that are a fraction of the same table, rounded or truncated: 0.333333 for 1/3."""

import numpy as np

from ata_verify.arithmetic.array_types import Indices
from ata_verify.conversion.float_digits import count_digits, get_last_digit_units, has_at_most_digits
from ata_verify.conversion.numeric_literals import FLOAT64_EPSILON, Literals
from ata_verify.conversion.rounding.rational_recovery import MAX_DENOMINATOR
from ata_verify.conversion.rounding.value_matching import Matching
from ata_verify.conversion.scalars import MIN_ROUNDED_DIGITS

_MIN_DIGITS = 3
_MIN_CONCLUSIVE_DIGITS = 6  # Fewer digits identify only a fraction with a small denominator.
_MAX_P_VALUE = 0.01


def label_rounded_fractions(literals: Literals, matching: Matching) -> Indices | None:
    """Return, by value, the index of the fraction that it is or approximates, or −1. Return ``None`` if none does."""
    floats = matching.values.floats
    is_short = has_at_most_digits(floats, MIN_ROUNDED_DIGITS - 1)
    fractions = np.flatnonzero(~matching.is_inexact & ~is_short)
    if not len(fractions):
        return None
    is_decimal = np.zeros(len(floats), dtype=bool)
    is_decimal[matching.value_indices[literals.epsilons > 0]] = True
    is_decimal &= is_short
    decimals = np.flatnonzero(is_decimal & ~has_at_most_digits(floats, _MIN_DIGITS - 1) & (floats != np.rint(floats)))
    if not len(decimals):
        return None

    digit_counts = count_digits(floats[decimals])
    last_digit_units = get_last_digit_units(floats[decimals])
    tolerances = last_digit_units + FLOAT64_EPSILON * np.abs(floats[decimals])
    starts = np.searchsorted(floats[fractions], floats[decimals] - tolerances)
    stops = np.searchsorted(floats[fractions], floats[decimals] + tolerances)

    labels = np.full(len(floats), -1)
    denominators = np.zeros(len(floats))
    if (starts < stops).any():
        denominators[fractions] = [min(matching.values[index].denominator, 2**53) for index in fractions.tolist()]
    for index in np.flatnonzero(starts < stops).tolist():
        nearby = fractions[starts[index] : stops[index]]
        simplest = nearby[denominators[nearby].argmin()]
        denominator = denominators[simplest]
        is_conclusive = digit_counts[index] >= _MIN_CONCLUSIVE_DIGITS and denominator <= MAX_DENOMINATOR
        if is_conclusive or denominator**2 * last_digit_units[index] <= _MAX_P_VALUE:
            labels[[decimals[index], simplest]] = simplest
    return labels if (labels >= 0).any() else None
