"""Decide which entries are equal, and reject those that may be one number or two.

The constant is discontinuous in the instance, so a pair of entries has one possible reading, which its own digits
determine: equal if their error intervals overlap, and otherwise different. The rest of the table decides only
whether that reading is accepted or is an error.
"""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from ata_verify.arithmetic.array_types import Floats, Indices, Mask
from ata_verify.caller_syntax import format_option
from ata_verify.conversion.float_digits import has_at_most_digits
from ata_verify.conversion.numeric_literals import FLOAT32_EPSILON, FLOAT64_EPSILON, Literals, Locator, is_rounded_float
from ata_verify.conversion.rounding.clustering import Clusters, find_clusters, label_lines
from ata_verify.conversion.rounding.radii import (
    AMBIGUITY_FACTOR,
    MAX_SHORT_DIGITS,
    QuantityKind,
    compute_pair_radii,
    find_residues,
)
from ata_verify.conversion.rounding.rounded_fractions import label_rounded_fractions
from ata_verify.conversion.rounding.value_matching import Matching
from ata_verify.errors import InputError, format_value

_SIGNIFICANCE_LEVEL = 1e-3
_MIN_DENSE_COUNT = 500  # Fewer distinct float32 values are never taken to overlap in a chain by chance.
_DENSITY_WINDOW = 100  # In multiples of the distance at which two entries overlap.
_MAX_CHAIN_WIDTH_IN_RADII = 128
_MIN_FLOAT64_COUNT = 30  # This many decimals that no float32 prints show that a table has float64 values.
_MAX_PRINTED_DIGITS = 10
_ROUND_DIGITS = 4
_LAW_TOLERANCE = 1e-5


def describe_literal(literals: Literals, index: int) -> str:
    """Return a literal for a message, shortened and without quotes."""
    return format_value(literals.get_text(index)).strip("'")


@dataclass(frozen=True)
class EntryComparer:
    """Compares the entries of one block. ``literal_indices`` is indexed by parameter, control and state.

    ``value_indices`` holds each flat entry's index in ``matching.values``. ``merge_rounded_values`` updates it.
    """

    literal_indices: Indices
    value_indices: Indices
    literals: Literals
    matching: Matching
    kind: QuantityKind
    locate: Locator

    def merge_rounded_values(self) -> None:
        """Give one value to entries within rounding error of each other."""
        radii = self.matching.radii
        if clusters := self._find_clusters(radii, np.ones(len(radii), dtype=bool)):
            self._merge_clusters(clusters, radii, self.literals.is_rounded & (self.literals.epsilons > FLOAT64_EPSILON))

    def reject_float32_neighbors(self, is_float32: Mask) -> None:
        """Reject entries within float32 rounding error, in a table that is not known to be float32."""
        radii = np.where(is_float32, compute_pair_radii(self.literals.floats, FLOAT32_EPSILON, self.kind), 0)
        is_residue = is_float32 & find_residues(self.literals.floats, FLOAT32_EPSILON, self.kind)
        radii[is_residue] = np.abs(self.literals.floats[is_residue])
        is_short = ~is_rounded_float(self.literals.floats, FLOAT32_EPSILON) | (self.literals.epsilons == 0)
        clusters = self._find_clusters(radii, is_float32 | is_short)
        if clusters is None:
            return
        is_float64 = ~is_float32 & ~is_short & has_at_most_digits(self.literals.floats, _MAX_PRINTED_DIGITS)
        if is_float64.sum() < _MIN_FLOAT64_COUNT:
            self._reject_different_neighbors(clusters, radii)
            return
        # Chance explains neighbours in rows of float64 values, unless one of them is a round decimal.
        is_float32_row = ~is_float64[self.literal_indices].any(axis=(1, 2), keepdims=True)
        is_round = has_at_most_digits(self.literals.floats, _ROUND_DIGITS)[self.literal_indices]
        self._reject_different_neighbors(clusters, radii, is_round | is_float32_row)

    def reject_near_misses(self) -> None:
        """Reject float64 entries that are outside rounding error of each other, but not clearly different."""
        radii = self.matching.ambiguity_radii
        clusters = self._find_clusters(radii, np.ones(len(radii), dtype=bool))
        if clusters is None:
            return
        is_rounded = radii > 0
        relative_radius = np.median(radii[is_rounded] / np.abs(self.literals.floats[is_rounded]))
        line_length = max(self.literal_indices.shape[0], self.literal_indices[0].size)
        expected_random_pairs = is_rounded.sum() * line_length * relative_radius
        if expected_random_pairs < _SIGNIFICANCE_LEVEL:
            self._reject_different_neighbors(clusters, radii)
        else:  # Chance explains two close rounded values, but not one that is close to a short decimal.
            is_short = has_at_most_digits(self.literals.floats, MAX_SHORT_DIGITS) | (self.literals.epsilons == 0)
            self._reject_different_neighbors(clusters, radii, is_short[self.literal_indices])

    def reject_rounded_fractions(self) -> None:
        """Reject a fraction beside its own rounded decimal, such as 1/3 and 0.333333."""
        fraction_of_value = label_rounded_fractions(self.literals, self.matching)
        if fraction_of_value is None:
            return
        fractions = fraction_of_value[self.value_indices]
        positions = np.flatnonzero(fractions >= 0)
        for lines in label_lines(positions, self.literal_indices.shape):
            is_decimal = fractions[positions] != self.value_indices[positions]
            order = np.lexsort((is_decimal, fractions[positions], lines))
            is_same_group = (np.diff(lines[order]) == 0) & (np.diff(fractions[positions][order]) == 0)
            is_pair = is_same_group & np.diff(is_decimal[order])
            self._reject_pairs(positions[order[:-1]][is_pair], positions[order[1:]][is_pair])

    def _find_clusters(self, radii: Floats, is_eligible: Mask) -> Clusters | None:
        keys = np.where(self.matching.is_doubtful, -1 - np.arange(len(radii)), self.matching.value_indices)
        is_eligible = is_eligible & ~self.matching.is_determined_by_sum
        return find_clusters(self.literal_indices, self.matching.centers, radii, keys, is_eligible)

    def _merge_clusters(self, clusters: Clusters, literal_radii: Floats, is_float32: Mask) -> None:
        """Give each cluster its exact member's value, else a recovered rational, else its median."""
        members = self.literal_indices.ravel()[clusters.positions]
        values = self.value_indices[clusters.positions]
        is_exact = literal_radii[members] == 0
        self._reject_inconsistent_clusters(clusters, literal_radii, is_float32)

        is_recovered = ~self.matching.is_inexact[values] & self.literals.is_rounded[members]
        sizes = np.bincount(clusters.labels)
        medians = clusters.starts + (sizes - 1) // 2
        distances = np.abs(np.arange(len(members)) - medians[clusters.labels])
        by_preference = np.lexsort((distances, ~is_recovered, ~is_exact, clusters.labels))
        cluster_values = values[by_preference[clusters.starts]]
        self.value_indices[clusters.positions] = np.where(is_exact, values, cluster_values[clusters.labels])

    def _reject_inconsistent_clusters(self, clusters: Clusters, literal_radii: Floats, is_float32: Mask) -> None:
        """Reject a cluster that cannot be one number, unless the table is so dense that chance explains it."""
        members = self.literal_indices.ravel()[clusters.positions]
        centers = self.matching.centers[members]
        radii = literal_radii[members]
        values = self.value_indices[clusters.positions]
        max_radii = clusters.compute_maxima(radii)
        widths = clusters.compute_maxima(centers) - clusters.compute_minima(centers)

        if np.count_nonzero(is_float32) >= _MIN_DENSE_COUNT and self._may_chain_by_chance(literal_radii):
            is_inconsistent = widths > _MAX_CHAIN_WIDTH_IN_RADII * max_radii
        else:
            is_chain = clusters.compute_maxima(centers - radii) > clusters.compute_minima(centers + radii)
            max_exact_values = clusters.compute_maxima(np.where(radii == 0, values, -1))
            min_exact_values = clusters.compute_minima(np.where(radii == 0, values, len(self.matching.values)))
            is_inconsistent = is_chain | (max_exact_values > min_exact_values)

        # Large means widen the radii. Entries that overlap only for that reason would differ in another table.
        pair_radii = compute_pair_radii(centers, FLOAT64_EPSILON, self.kind)
        is_float64 = clusters.compute_maxima(is_float32[members].astype(np.intp)) == 0
        is_inconsistent |= is_float64 & (widths > AMBIGUITY_FACTOR * clusters.compute_maxima(pair_radii))

        for cluster in np.flatnonzero(is_inconsistent & (max_radii > 0))[:1].tolist():
            positions = clusters.positions[clusters.labels == cluster]
            self._raise_ambiguity(positions.item(0), positions.item(-1))

    def _may_chain_by_chance(self, literal_radii: Floats) -> bool:
        """Return whether the rows or the columns are so dense that three random entries may overlap in a chain."""
        centers = self.matching.centers[self.literal_indices].reshape(len(self.literal_indices), -1)
        overlap_distance = 2 * np.median(literal_radii[literal_radii > 0])
        expected_chain_count = 0.0
        for axis in (0, 1):
            # Gaps a little too wide to overlap measure the density, and are not the result of rounding.
            gaps = np.diff(np.sort(centers, axis=axis), axis=axis) / overlap_distance
            close_gap_count = np.count_nonzero((gaps > 1) & (gaps < _DENSITY_WINDOW))
            overlap_probability = close_gap_count / _DENSITY_WINDOW / centers.size
            expected_chain_count += centers.size * overlap_probability**2
            if expected_chain_count >= _SIGNIFICANCE_LEVEL:
                return True
        return False

    def _reject_different_neighbors(self, clusters: Clusters, radii: Floats, is_required: Mask | None = None) -> None:
        """Reject adjacent members of a cluster that share a line and differ.

        If ``is_required`` is given, it has the block's shape and must mark one member of the pair.
        """
        for lines in label_lines(clusters.positions, self.literal_indices.shape):
            order = np.argsort(lines, kind="stable")
            positions = clusters.positions[order]
            members = self.literal_indices.ravel()[positions]
            is_pair = (np.diff(lines[order]) == 0) & (np.diff(clusters.labels[order]) == 0)
            is_pair &= (np.diff(self.value_indices[positions]) != 0) & (radii[members[:-1]] + radii[members[1:]] > 0)
            if is_required is not None:
                is_pair &= is_required.flat[positions[:-1]] | is_required.flat[positions[1:]]
            self._reject_pairs(positions[:-1][is_pair], positions[1:][is_pair])

    def _reject_pairs(self, first_positions: Indices, second_positions: Indices) -> None:
        """Raise for the first of these pairs whose laws are close. One close probability does not make them so."""
        state_count = self.literal_indices.shape[2]
        laws = self.literal_indices.reshape(-1, state_count)
        for first, second in zip(first_positions.tolist(), second_positions.tolist(), strict=True):
            first_law, second_law = self.literals.floats[laws[[first // state_count, second // state_count]]]
            gap = abs(first_law[first % state_count] - second_law[second % state_count])
            is_same_state = first % state_count == second % state_count
            if is_same_state and np.allclose(first_law, second_law, rtol=_LAW_TOLERANCE, atol=state_count * gap):
                self._raise_ambiguity(first, second)

    def _raise_ambiguity(self, *positions: int) -> NoReturn:
        entries = " and ".join(
            f"{self.locate(position)} is {describe_literal(self.literals, self.literal_indices.item(position))}"
            for position in sorted(positions)
        )
        raise InputError(
            f"{entries}: they may be one number, rounded, or two, and the result depends on which. "
            "If they are equal, write them identically or round the table; if not, write them as quoted "
            f"fractions or use {format_option('as_written', True)}"
        )
