"""Solutions that are stored as integer significands, and build each fraction on first access."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property

import numpy as np

from ata_verify.arithmetic.array_types import Floats, Indices, Mask
from ata_verify.arithmetic.double_double import (
    CONVERSION_ERROR,
    MAX_SIGNIFICANT_DIGITS,
    Pairs,
    get_dot_error,
    multiply_pairs,
    sum_products,
    truncate_decimals,
)
from ata_verify.arithmetic.floats import PAIR_BITS, to_float_pair
from ata_verify.arithmetic.precision import working_precision
from ata_verify.optimization.float_proof import BasisProofs
from ata_verify.optimization.solution import GUARD_DIGITS, Solution, Support, get_rounding_factors

MAX_DIGITS = MAX_SIGNIFICANT_DIGITS - GUARD_DIGITS


@dataclass(frozen=True, eq=False, slots=True)
class Decimals:
    """Optima by position and program. A decimal ``(significand, shift)`` is a number rounded down, or 0.

    Attributes
    ----------
    is_determined : ndarray of bool
        Whether the enclosures determine every decimal of a program.
    rates, dual, interval : ndarray of int
        The decimals. The positions of ``interval`` are its two ends.
    """

    is_determined: Mask
    rates: Indices
    dual: Indices
    interval: Indices


def round_optima(proofs: BasisProofs, digits: int) -> Decimals:
    """Round each optimum for a result of at most ``MAX_DIGITS`` digits. Floating-point errors must be ignored."""
    rates, dual = proofs.rates, proofs.dual
    is_in_support, is_used = proofs.is_in_support, proofs.bases.is_used
    rate_errors = np.where(is_in_support, rates.radii / rates.midpoints.high, 0.0)
    errors = np.array((rate_errors, dual.radii / dual.midpoints.high))
    entries = truncate_decimals(Pairs(*np.stack((rates.midpoints, dual.midpoints), 1)), errors, digits + GUARD_DIGITS)
    rate_decimals, dual_decimals = entries[0] * is_in_support[:, :, None], entries[1]

    # Every term of the value is positive, so relative errors carry over.
    values, _ = sum_products(Pairs(*(part * is_in_support for part in rates.midpoints)), proofs.costs)
    value_errors = rate_errors.sum(axis=0) + 2 * CONVERSION_ERROR + get_dot_error(len(is_used)) + get_dot_error(1)
    ends = multiply_pairs(values, Pairs(*_convert_rounding_factors(digits)))
    interval = truncate_decimals(ends, value_errors, digits + 2)

    is_missing = (is_in_support & (rate_decimals[:, :, 0] == 0)) | (is_used & (dual_decimals[:, :, 0] == 0))
    is_determined = ~is_missing.any(axis=0) & interval[:, :, 0].all(axis=0)
    return Decimals(is_determined, rate_decimals, dual_decimals, interval)


@cache
def _convert_rounding_factors(digits: int) -> Floats:
    """Return the pairs of ``get_rounding_factors``, by part and end, with a last axis to broadcast over programs."""
    with working_precision(PAIR_BITS):
        return np.array([to_float_pair(factor) for factor in get_rounding_factors(digits)]).T[:, :, None]


class DecimalSolution(Solution):
    """The unique optimum of program ``index``. Its values are those that ``prove_optimum`` gives for the same basis."""

    is_unique = True
    _decimals: Decimals
    _index: int

    def __init__(self, decimals: Decimals, index: int, support: Support, rational: Fraction | None = None) -> None:
        vars(self).update(support, _decimals=decimals, _index=index, rational=rational)

    @cached_property
    def lower(self) -> Fraction:
        significand, shift = self._decimals.interval[0, self._index].tolist()
        return _to_fraction(significand, shift)

    @cached_property
    def upper(self) -> Fraction:
        significand, shift = self._decimals.interval[1, self._index].tolist()
        return _to_fraction(significand + 1, shift)

    @cached_property
    def rates(self) -> dict[int, Fraction]:
        # One unit rounds up, and another is the slack of `_round_entries`.
        return _build_fractions(self.columns, self._decimals.rates[:, self._index], added_units=2)

    @cached_property
    def dual(self) -> dict[int, Fraction]:
        return _build_fractions(self.rows, self._decimals.dual[:, self._index], added_units=-1)


def _build_fractions(labels: tuple[int, ...], decimals: Indices, added_units: int) -> dict[int, Fraction]:
    return {
        label: _to_fraction(significand + added_units, shift)
        for label, (significand, shift) in zip(labels, decimals.tolist(), strict=False)
        if significand
    }


def _to_fraction(significand: int, shift: int) -> Fraction:
    return Fraction(significand, 10**shift) if shift >= 0 else Fraction(significand * 10**-shift)
