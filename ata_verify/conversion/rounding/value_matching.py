"""Give each literal an exact value: a simple rational within its rounding error, or else its value as written."""

from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import partial

import numpy as np

from ata_verify.arithmetic.array_types import Floats, Indices, Mask
from ata_verify.arithmetic.floats import to_float
from ata_verify.arithmetic.lazy_sequence import LazySequence, build_at_index
from ata_verify.arithmetic.ranking import rank_exactly
from ata_verify.conversion.numeric_literals import FLOAT64_EPSILON, Literals
from ata_verify.conversion.rounding.radii import (
    AMBIGUITY_FACTOR,
    QuantityKind,
    compute_pair_radii,
    estimate_radii,
    find_dominant_probabilities,
    find_residues,
)
from ata_verify.conversion.rounding.rational_recovery import MAX_DENOMINATOR, recover_rationals

# The reciprocals of the false discovery rates. Seven digits cannot give the evidence that sixteen can.
_FLOAT64_ODDS = 1e4
_FLOAT32_ODDS = 50
_MAX_TRUNCATION_ERROR = Fraction(1, 10**14)


@dataclass(frozen=True)
class Matching:
    """The exact values that literals denote.

    Attributes
    ----------
    values : LazySequence[Fraction]
        The distinct values, in ascending order.
    value_indices : Indices
        By literal, the index of its value.
    is_inexact : Mask
        By value, whether it is a rounded literal that matched no exact value.
    is_changed : Mask
        By literal, whether its value differs from what is written.
    centers, radii : Floats
        By literal, its error interval.
    ambiguity_radii : Floats
        By literal, the distance within which another value is not clearly different.
    is_doubtful : Mask
        By literal, whether it was changed only because large values elsewhere widen its radius.
    is_determined_by_sum : Mask
        By literal, whether it is a rounded probability near 1.
    """

    values: LazySequence[Fraction]
    value_indices: Indices
    is_inexact: Mask
    is_changed: Mask
    centers: Floats
    radii: Floats
    ambiguity_radii: Floats
    is_doubtful: Mask
    is_determined_by_sum: Mask


@dataclass(frozen=True)
class _Assignment:
    """The current value of each literal: its replacement if it has one, and otherwise its value as written."""

    literals: Literals
    replacements: dict[int, Fraction]

    def get_value(self, index: int) -> Fraction:
        return self.replacements[index] if index in self.replacements else self.literals.get_value(index)

    def compute_floats(self) -> Floats:
        floats = self.literals.floats.copy()
        floats[list(self.replacements)] = list(map(to_float, self.replacements.values()))
        return floats

    def compute_ranks(self, floats: Floats) -> tuple[Indices, Indices]:
        """Return each literal's exact rank, and one literal of each rank."""
        return rank_exactly(floats, 0.0, lambda indices: list(map(self.get_value, indices)))


def match_values(literals: Literals, kind: QuantityKind, *, as_written: bool = False) -> Matching:
    """Return the exact value of each literal. With ``as_written``, no literal is replaced."""
    assignment = _Assignment(literals, {} if as_written else _recover_truncated_fractions(literals))
    radii = np.zeros(len(literals.floats))
    is_inexact = literals.is_rounded.copy()
    with np.errstate(all="ignore"):
        centers = assignment.compute_floats()
        if not as_written and literals.is_rounded.any():
            are_float64 = literals.epsilons[literals.is_rounded].max() == FLOAT64_EPSILON
            odds = _FLOAT64_ODDS if are_float64 else _FLOAT32_ODDS
            radii, tiny_replacements = estimate_radii(literals, kind, odds)
            assignment.replacements.update(tiny_replacements)
            centers = assignment.compute_floats()
            rounded = np.flatnonzero(radii)
            recovered = recover_rationals(centers[rounded], radii[rounded], odds)
            assignment.replacements.update({rounded.item(index): value for index, value in recovered.items()})
        is_inexact[list(assignment.replacements)] = False
        floats = assignment.compute_floats()
        ranks, representatives = assignment.compute_ranks(floats)

        is_float64 = literals.epsilons == FLOAT64_EPSILON
        ambiguity_radii = np.where(is_float64, AMBIGUITY_FACTOR * radii, 0)
        # Overlong decimals are never merged, but one within a machine epsilon of another value is ambiguous.
        overlong = [index for index in literals.overlong_indices if index not in assignment.replacements]
        ambiguity_radii[overlong] = np.abs(floats[overlong]) * FLOAT64_EPSILON
        # A residue that is read as a tail would be 0 in a table without tails.
        is_tail = is_inexact & is_float64 & find_residues(literals.floats, literals.epsilons, kind)
        ambiguity_radii[is_tail] = np.abs(floats[is_tail])
        max_shifts = AMBIGUITY_FACTOR / 2 * compute_pair_radii(centers, FLOAT64_EPSILON, kind)
        is_doubtful = is_float64 & (np.abs(floats - centers) > max_shifts)

    is_changed = np.zeros(len(floats), dtype=bool)
    for index, value in assignment.replacements.items():
        is_changed[index] = floats[index] != literals.floats[index] or value != literals.get_value(index)
    value_floats = floats[representatives] + 0.0  # The addition turns -0.0 into 0.0.
    return Matching(
        values=LazySequence(partial(build_at_index, assignment.get_value, representatives), value_floats),
        value_indices=ranks,
        is_inexact=np.bincount(ranks, weights=~is_inexact) == 0,
        is_changed=is_changed,
        centers=centers,
        radii=radii,
        ambiguity_radii=ambiguity_radii,
        is_doubtful=is_doubtful,
        is_determined_by_sum=find_dominant_probabilities(literals, kind),
    )


def _recover_truncated_fractions(literals: Literals) -> dict[int, Fraction]:
    """Find the overlong decimals that agree with a small fraction up to their last digit, such as 0.333...3."""
    replacements = {}
    for index in literals.overlong_indices:
        value = literals.get_value(index)
        last_digit_exponent = int(Decimal(literals.get_text(index)).as_tuple().exponent)
        fraction = value.limit_denominator(MAX_DENOMINATOR)
        if abs(fraction - value) < Fraction(10) ** last_digit_exponent <= _MAX_TRUNCATION_ERROR:
            replacements[index] = fraction
    return replacements
