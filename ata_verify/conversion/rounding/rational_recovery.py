"""Recover short decimals and small fractions from rounded values, where the match is statistically significant.

Every float is near some fraction. The p-value of a match is the probability that a random value would be as close
to so simple a number. The Benjamini–Hochberg procedure then limits the false discovery rate to ``1 / odds``.
A table of random floats is therefore unchanged, however large, and a grid is recovered, however fine.
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ata_verify.arithmetic.array_types import Floats, Indices

MAX_DENOMINATOR = 10_000

_CHUNK_SIZE = 2**14  # Small enough to stay in the processor's cache.
_MAX_TRAILING_ZEROS = 16
_FRACTION_DENSITY = 0.3  # A unit interval has about (3/π²)·q² fractions with denominators up to q.


@dataclass(frozen=True)
class _DecimalMatches:
    """The interval ``indices[k]`` contains ``significands[k] · 10**exponents[k]``."""

    indices: Indices
    significands: Floats
    exponents: Floats
    p_values: Floats

    def get_value(self, match_index: int) -> Fraction:
        significand, exponent = int(self.significands.item(match_index)), int(self.exponents.item(match_index))
        return Fraction(significand * 10 ** max(exponent, 0), 10 ** max(-exponent, 0))


def recover_rationals(centers: Floats, radii: Floats, odds: float) -> dict[int, Fraction]:
    """Return the simple rational in each interval ``center ± radius`` that has a significant match, by index.

    >>> recover_rationals(np.array([0.1 + 0.2, np.pi, 2 / 3]), np.full(3, 1e-15), 1e4)
    {0: Fraction(3, 10), 2: Fraction(2, 3)}
    """
    with np.errstate(all="ignore"):
        decimals = _match_decimals(centers, radii, odds)
        numerators, denominators = _match_fractions(centers, radii)
    p_values = np.where(denominators > 0, 2 * radii * (1 + _FRACTION_DENSITY * denominators**2), np.inf)

    # Where an interval has both kinds of match, keep the more significant one.
    preferred = np.flatnonzero(decimals.p_values <= p_values[decimals.indices])
    decimal_match_of = np.full(len(centers), -1)
    decimal_match_of[decimals.indices[preferred]] = preferred
    p_values[decimals.indices[preferred]] = decimals.p_values[preferred]

    rationals = {}
    for index in _select_significant(p_values, odds).tolist():
        if (match_index := decimal_match_of.item(index)) >= 0:
            rationals[index] = decimals.get_value(match_index)
        else:
            rationals[index] = Fraction(int(numerators[index]), int(denominators[index]))
    return rationals


def _select_significant(p_values: Floats, odds: float) -> Indices:
    """Apply the Benjamini–Hochberg procedure at level ``1 / odds``."""
    ascending = np.sort(p_values[p_values <= 1 / odds])
    accepted = ascending[ascending * (odds * len(p_values)) <= np.arange(1, len(ascending) + 1)]
    return np.flatnonzero(p_values <= accepted.max(initial=-1.0))


def _match_decimals(centers: Floats, radii: Floats, odds: float) -> _DecimalMatches:
    """Find the intervals that contain a decimal with a p-value of at most ``1 / odds``."""
    exponents = np.ceil(np.log10(2 * radii * odds))
    spacings = 10.0**exponents
    significands = np.rint(centers / spacings)
    indices = np.flatnonzero((np.abs(centers - significands * spacings) <= radii) & (spacings > 1e-300))
    significands = significands[indices]
    exponents = exponents[indices]
    p_values = 2 * radii[indices] / spacings[indices]

    # Each trailing zero makes a random match ten times less likely.
    for _ in range(_MAX_TRAILING_ZEROS):
        ends_in_zero = significands % 10 == 0
        if not ends_in_zero.any():
            break
        significands[ends_in_zero] /= 10
        exponents[ends_in_zero] += 1
        p_values[ends_in_zero] /= 10
    return _DecimalMatches(indices, significands, exponents, p_values)


def _match_fractions(centers: Floats, radii: Floats) -> tuple[Floats, Floats]:
    """Return the numerator and denominator of the first continued-fraction convergent in each interval, or 0/0."""
    numerators = np.zeros(len(centers))
    denominators = np.zeros(len(centers))
    for start in range(0, len(centers), _CHUNK_SIZE):
        active = np.arange(start, min(start + _CHUNK_SIZE, len(centers)))
        remainder = centers[active] - np.floor(centers[active])
        previous_denominator = np.zeros(len(active))
        denominator = np.ones(len(active))
        while len(active):
            scaled = centers[active] * denominator
            is_match = np.abs(scaled - np.rint(scaled)) <= radii[active] * denominator
            numerators[active[is_match]] = np.rint(scaled[is_match])
            denominators[active[is_match]] = denominator[is_match]

            partial_quotient = np.floor(1 / remainder)
            next_denominator = partial_quotient * denominator + previous_denominator
            remaining = np.flatnonzero(~is_match & (next_denominator <= MAX_DENOMINATOR))
            active = active[remaining]
            remainder = (1 / remainder - partial_quotient)[remaining]
            previous_denominator = denominator[remaining]
            denominator = next_denominator[remaining]
    return numerators, denominators
