"""Estimate the rounding error of each literal, as the radius of an interval around it.

In float64 the radius is absolute: a few machine epsilons of the table's scale, because 1 − 0.99 has the error of 1 and
not of 0.01. In float32 it depends on the literal alone. There are three exceptions:

- A tiny value is a short decimal (1e-20), the residue of a cancellation (1 − 0.7 − 0.3), which is read as 0, or the
  tail of a distribution (exp(−60)), whose error is relative.
- A value printed with exactly 15 digits also has the error of its last digit.
- A probability near 1 has radius 0, since the other probabilities of its law determine it.
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ata_verify.arithmetic.array_types import Floats, Mask
from ata_verify.conversion.float_digits import get_decimal_exponents, has_at_most_digits
from ata_verify.conversion.numeric_literals import FLOAT64_EPSILON, Literals
from ata_verify.conversion.rounding.rational_recovery import recover_rationals

AMBIGUITY_FACTOR = 32
"""Values within this many error radii are neither clearly equal nor clearly different."""

MAX_SHORT_DIGITS = 9

_FLOAT64_RADIUS_IN_EPSILONS = 4
_FLOAT32_RADIUS_IN_EPSILONS = 2
_TINY_EXPONENT = 0.4  # A value below scale · epsilon**0.4 is tiny: about 5e-7 · scale in float64.
_DOMINANT_PROBABILITY = 0.999
_SPREADSHEET_DIGITS = 15  # R and spreadsheets print this many significant digits.
_MAX_FLOAT64_CANCELLATION = 1000  # The assumed ratio of an operand to the noise.
_MAX_FLOAT32_CANCELLATION = 16  # The assumed ratio of an operand to the result.


@dataclass(frozen=True)
class QuantityKind:
    """The properties of a quantity that determine its rounding errors.

    Attributes
    ----------
    is_signed : bool
        Whether only differences matter, so that 1e-17 beside 1 may be a rounded 0.
    noise_sd : float
        The standard deviation of observations of a signed quantity.
    is_positive : bool
        Whether 0 is invalid, so that no value is read as 0.
    is_distribution : bool
        Whether the values are the probabilities of states.
    """

    is_signed: bool = False
    noise_sd: float = np.inf
    is_positive: bool = False
    is_distribution: bool = False


def compute_pair_radii(floats: Floats, epsilons: Floats | float, kind: QuantityKind) -> Floats:
    """Return the error radius that each value has in any table."""
    magnitudes = np.abs(floats)
    operand_magnitudes = np.minimum(_get_unit(kind, is_float64=False), _MAX_FLOAT32_CANCELLATION * magnitudes)
    float32_radii = _FLOAT32_RADIUS_IN_EPSILONS * epsilons * np.maximum(magnitudes, operand_magnitudes)
    float64_radii = _FLOAT64_RADIUS_IN_EPSILONS * epsilons * np.maximum(magnitudes, _get_unit(kind, is_float64=True))
    return np.where(epsilons == FLOAT64_EPSILON, float64_radii, float32_radii)


def estimate_radii(literals: Literals, kind: QuantityKind, odds: float) -> tuple[Floats, dict[int, Fraction]]:
    """Return each literal's error radius, and the exact values of the tiny literals that have one, by index.

    An exact literal has radius 0. ``odds`` is passed to ``recover_rationals``.
    """
    rounded = np.flatnonzero(literals.is_rounded)
    floats = literals.floats[rounded]
    epsilons = literals.epsilons[rounded]
    is_float64 = epsilons == FLOAT64_EPSILON
    scale = _estimate_scale(literals.floats, kind, is_float64=bool(is_float64.all()))
    multipliers = np.where(is_float64, _FLOAT64_RADIUS_IN_EPSILONS, _FLOAT32_RADIUS_IN_EPSILONS)
    absolute_radii = multipliers * epsilons * np.maximum(np.abs(floats), scale)
    radii = np.zeros(len(literals.floats))
    radii[rounded] = absolute_radii

    replacements = {}
    tiny = rounded[np.abs(floats) < scale * epsilons**_TINY_EXPONENT]
    if len(tiny):
        radii[tiny], tiny_values = _resolve_tiny_values(
            literals.floats[tiny], literals.epsilons[tiny], radii[tiny], scale, kind, odds
        )
        replacements = {tiny.item(index): value for index, value in tiny_values.items()}

    radii[rounded[~is_float64]] = compute_pair_radii(floats, epsilons, kind)[~is_float64]
    printed = rounded[is_float64 & has_at_most_digits(floats, _SPREADSHEET_DIGITS)]
    if len(printed):
        radii[printed] = _add_printing_error(literals.floats[printed], radii[printed], literals)

    radii[find_dominant_probabilities(literals, kind)] = 0
    radii[list(replacements)] = 0
    return radii, replacements


def find_dominant_probabilities(literals: Literals, kind: QuantityKind) -> Mask:
    """Mark the rounded probabilities near 1. Normalisation determines them, so they are never matched."""
    return literals.is_rounded & kind.is_distribution & (literals.floats > _DOMINANT_PROBABILITY)


def find_residues(floats: Floats, epsilons: Floats | float, kind: QuantityKind) -> Mask:
    """Mark the values that a cancellation such as 1 − 0.7 − 0.3 may leave in place of 0."""
    unit = _get_unit(kind, is_float64=True)
    is_near_zero = np.abs(floats) <= _FLOAT64_RADIUS_IN_EPSILONS * epsilons * unit
    return np.asarray(is_near_zero & _is_whole(_count_quanta(floats, epsilons, unit)) & (not kind.is_positive))


def _get_unit(kind: QuantityKind, *, is_float64: bool) -> float:
    """Return the magnitude of the operands from which small values are assumed to be computed."""
    return min(1.0, (_MAX_FLOAT64_CANCELLATION if is_float64 else 4) * kind.noise_sd)


def _estimate_scale(floats: Floats, kind: QuantityKind, *, is_float64: bool) -> float:
    """Estimate the magnitude of the operands from which the values were computed."""
    unit = _get_unit(kind, is_float64=is_float64)
    if not (kind.is_signed and is_float64):
        return unit
    # An outlying mean must not blur differences that are significant relative to the noise.
    max_magnitude = float(np.abs(floats[np.isfinite(floats)]).max())
    return max(unit, min(max_magnitude, _MAX_FLOAT64_CANCELLATION * kind.noise_sd))


def _count_quanta(floats: Floats, epsilons: Floats | float, scale: float) -> Floats:
    """Return the values in sixteenths of the unit in the last place of ``scale``, which allows for smaller operands."""
    return np.asarray(floats / (2.0 ** np.floor(np.log2(scale)) * epsilons / 16))


def _is_whole(numbers: Floats) -> Mask:
    return np.asarray(np.abs(numbers - np.rint(numbers)) < 1e-6 * np.abs(numbers))


def _resolve_tiny_values(
    floats: Floats, epsilons: Floats, absolute_radii: Floats, scale: float, kind: QuantityKind, odds: float
) -> tuple[Floats, dict[int, Fraction]]:
    """Return the radii of tiny values, and the exact values of those that are short decimals or 0, by index."""
    magnitudes = np.abs(floats)
    # The relative error of exp(x) grows with |x|.
    exponent_errors = np.where(epsilons == FLOAT64_EPSILON, np.log(scale) - np.log(magnitudes), 0)
    relative_radii = 2 * epsilons * magnitudes * (2 + exponent_errors)
    exact_values = recover_rationals(floats, relative_radii, odds)

    is_unmatched = np.ones(len(floats), dtype=bool)
    is_unmatched[list(exact_values)] = False
    # A tiny value that is clearly not 0 shows that the table contains tails.
    has_tails = bool((is_unmatched & (magnitudes > AMBIGUITY_FACTOR * absolute_radii)).any())
    # A residue that only a large scale explains keeps its radius, so that its comparison with 0 is rejected.
    max_residues = AMBIGUITY_FACTOR / 2 * compute_pair_radii(floats, FLOAT64_EPSILON, kind)
    is_doubtful = (epsilons == FLOAT64_EPSILON) & (max_residues < magnitudes) & (magnitudes <= absolute_radii)
    near_zero = np.flatnonzero(is_unmatched & ~is_doubtful & (magnitudes <= absolute_radii))
    is_zero = _find_zeros(floats[near_zero], epsilons[near_zero], scale, kind, has_tails=has_tails)
    exact_values.update(dict.fromkeys(near_zero[is_zero].tolist(), Fraction(0)))

    if has_tails or not kind.is_signed:
        return np.where(is_doubtful, absolute_radii, relative_radii), exact_values
    radii = absolute_radii.copy()
    radii[near_zero] = relative_radii[near_zero]
    return radii, exact_values


def _find_zeros(floats: Floats, epsilons: Floats, scale: float, kind: QuantityKind, *, has_tails: bool) -> Mask:
    """Mark the values that are a rounded 0, among values within their absolute radius of 0."""
    # The residue of a cancellation is a multiple of the operands' unit in the last place.
    multiples = _count_quanta(floats, epsilons, scale)
    is_residue = _is_whole(multiples)
    if kind.is_signed:
        # Noise such as cos(pi / 2) is no such multiple, but has the same order of magnitude.
        are_noise = not has_tails and bool(np.abs(multiples).max(initial=0.0) > 1 / 64)
        return is_residue | are_noise
    if kind.is_positive:
        return np.zeros(len(floats), dtype=bool)
    is_negative = floats < 0
    # Among tails, 2**-55 may be a binomial probability.
    may_be_tail = has_tails & ((epsilons == FLOAT64_EPSILON) | kind.is_distribution)
    return np.asarray(is_negative | (is_residue & ~may_be_tail))


def _add_printing_error(floats: Floats, radii: Floats, literals: Literals) -> Floats:
    """Return the radii of values that were printed with 15 digits."""
    half_last_digit = 5 * 10.0 ** (get_decimal_exponents(floats) - _SPREADSHEET_DIGITS)
    radii = np.maximum(radii, half_last_digit + FLOAT64_EPSILON * np.abs(floats))

    # Printers drop trailing zeros, so a neighbour with 10 to 14 digits may have a printing error too. That neighbour
    # is exact and cannot move, so the rounded value takes both errors.
    exact_floats = np.sort(literals.floats[~literals.is_rounded & (literals.epsilons == FLOAT64_EPSILON)])
    long_floats = exact_floats[~has_at_most_digits(exact_floats, MAX_SHORT_DIGITS)]
    has_neighbor = np.searchsorted(long_floats, floats - 2 * radii) < np.searchsorted(long_floats, floats + 2 * radii)
    return np.where(has_neighbor, 2 * radii, radii)
