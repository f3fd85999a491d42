"""Float upper bounds on T* in a finite set, which cost far less than solving the programs.

A divergence is linear in the coefficients of the alternative's law, so one dense product evaluates the weighted
divergences from many parameters to many others. That product is in single precision, which halves its time.
"""

from math import ceil

import numpy as np

from ata_verify.analysis.screening import ROWS_PER_REFINEMENT, add_margin, optimize_shares
from ata_verify.arithmetic.array_types import Floats, Indices, Mask
from ata_verify.bounds.program_builder import ProgramBuilder

_MAX_CHUNK_SIZE = 256  # Parameters that are bounded together.
_MAX_CHUNK_TERMS = 4_000_000  # Summed over the rows that one refinement adds for a chunk.
_TESTED_ROW_COUNT = 8
_MAGNITUDE_RANGE = 1e-30, 1e30  # Within this, single precision cannot overflow, and its underflow is negligible.
_INFINITE_COEFFICIENT_EXCESS = 20  # Any finite stand-in for +∞ is valid. A large one would widen the error bound.


class AnswerScreen:
    """Bounds T* by a feasible point against every parameter of another group, which includes every alternative."""

    def __init__(self, programs: ProgramBuilder, is_tied: Mask) -> None:
        self._programs = programs
        self._is_tied = is_tied
        self._law_index = law_index = programs.instance.law_index
        self._groups = programs.groups.indices.astype(np.min_scalar_type(len(law_index)))
        segment_count = min(len(law_index), ROWS_PER_REFINEMENT)
        shape = ceil(len(law_index) / segment_count), segment_count
        self._segments = np.resize(self._groups.argsort(), shape).T.copy()  # Sorted rows are faster to mask.

        self._moments, coefficients, self._law_errors = programs.divergences.build_float_terms()
        is_infinite = np.isinf(coefficients)
        max_coefficient = coefficients.max(initial=0, where=~is_infinite)
        coefficients = np.where(is_infinite, max_coefficient + _INFINITE_COEFFICIENT_EXCESS, coefficients)
        # A common shift changes no divergence, and lessens the cancellation between close laws.
        self._coefficients = coefficients - np.median(coefficients, axis=0)
        self._max_coefficients = abs(self._coefficients).max(axis=0)
        with np.errstate(over="ignore"):
            short_coefficients = self._coefficients.astype(np.float32)
        self._segment_matrices = short_coefficients[law_index[self._segments]].reshape(*self._segments.shape, -1)

    def compute_upper_bounds(self, thetas: Indices, refinement_count: int) -> Floats:
        """Return an upper bound on T* for each of ``thetas``, or inf if it is out of range or T* may be 0."""
        segment_count, _, term_count = self._segment_matrices.shape
        chunk_size = min(ceil(_MAX_CHUNK_TERMS / (segment_count * term_count)), _MAX_CHUNK_SIZE)
        chunks = np.array_split(thetas, ceil(len(thetas) / chunk_size))
        with np.errstate(all="ignore"):
            return add_margin(np.concatenate([self._bound_chunk(chunk, refinement_count) for chunk in chunks]))

    def _bound_chunk(self, thetas: Indices, refinement_count: int) -> Floats:
        """Scale shares of the samples to satisfy the least informative row. A refinement optimises the shares."""
        laws = self._law_index[thetas]
        shares = np.ones(laws.shape, dtype=np.float32)
        working_set = np.empty((len(thetas), 0, laws.shape[1]), dtype=np.float32)
        costs = np.full(len(thetas), np.inf)
        for refinement in range(refinement_count + 1):
            rows, min_information = self._find_least_informative_rows(thetas, shares.astype(float))
            costs = np.fmin(costs, shares.sum(axis=1, dtype=float) / np.maximum(min_information, 0))
            if refinement < refinement_count:
                divergences = self._programs.divergences.get_floats(laws[:, None], self._law_index[rows])
                added_rows = np.minimum(divergences, _MAGNITUDE_RANGE[1]).astype(np.float32)
                working_set = np.concatenate([working_set, added_rows], axis=1)
                shares = optimize_shares(working_set, shares)
        return np.where(self._has_finite_alternative(thetas, rows), costs, np.inf)

    def _find_least_informative_rows(self, thetas: Indices, shares: Floats) -> tuple[Indices, Floats]:
        """Return each parameter's least informative row in each segment, and a lower bound on Σ share·I in any row."""
        laws, positions = self._law_index[thetas], np.arange(len(thetas))
        moments = self._moments[laws] * shares[:, :, None]
        short_moments = moments.reshape(len(thetas), -1).astype(np.float32)
        rows = np.empty((len(thetas), len(self._segments)), dtype=np.intp)
        minima = np.empty(rows.shape)
        for index, (segment, matrix) in enumerate(zip(self._segments, self._segment_matrices, strict=True)):
            products = short_moments @ matrix.T
            np.copyto(products, np.inf, where=self._groups[thetas, None] == self._groups[segment])
            offsets = products.argmin(axis=1)
            rows[:, index], minima[:, index] = segment[offsets], products[positions, offsets]
        # A segment may hold only the parameter's own group.
        rows = np.where(np.isinf(minima), rows[positions, minima.argmin(axis=1), None], rows)

        min_magnitude, max_magnitude = _MAGNITUDE_RANGE
        magnitudes = ((abs(moments) + min_magnitude) * (self._max_coefficients + min_magnitude)).sum(axis=(1, 2))
        # Each factor, product and sum is rounded once.
        errors = (magnitudes + min_magnitude) * (short_moments.shape[1] + 4) * 2.0**-23
        errors += (self._law_errors[laws] * shares).sum(axis=1)
        information = minima.min(axis=1) - (moments * self._coefficients[laws]).sum(axis=(1, 2)) - errors
        return rows, np.where((magnitudes < max_magnitude) & np.isfinite(information), information, 0)

    def _has_finite_alternative(self, thetas: Indices, rows: Indices) -> Mask:
        """Return whether one of the first few ``rows`` of each parameter shows that its T* is positive."""
        rows = rows[:, :_TESTED_ROW_COUNT]
        divergences = self._programs.divergences.get_floats(self._law_index[thetas, None], self._law_index[rows])
        is_alternative = ~self._is_tied[rows] & (self._groups[rows] != self._groups[thetas, None])
        return np.asarray((is_alternative & np.isfinite(divergences).all(axis=2)).any(axis=1))
