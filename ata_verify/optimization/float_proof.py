"""A proof in floats that bases give unique optima. docs/error-analysis.md states the argument.

Many programs are proved by the same array operations, and the last axis of each array is the program. Every test
is written so that a NaN fails it. A failure proves nothing, and leaves the program to exact pivoting.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ata_verify.arithmetic.array_types import Floats, Indices, Mask
from ata_verify.arithmetic.double_double import CONVERSION_ERROR, Pairs
from ata_verify.arithmetic.floats import RELATIVE_ERROR
from ata_verify.arithmetic.ranking import index_distinct
from ata_verify.optimization.float_simplex import Proposals
from ata_verify.optimization.kernel_selection import Kernels
from ata_verify.optimization.linear_enclosure import Enclosures, enclose_solutions, invert_matrices
from ata_verify.optimization.program_batch import ProgramBatch

_FLOAT_MARGIN = 4 * RELATIVE_ERROR  # Covers the errors of the entries, the costs, the solution and the sum.
_ENTRY_ERROR = 2.0**-85  # Most divergences reach this without Arb.
_MAX_SMALL_SIZE = 128  # A larger basis amplifies errors more, and is very slow to prove by other means.
_HASH_MULTIPLIER = 0x5851F42D4C957F2D


class Bases(NamedTuple):
    """The bases of some ``programs`` of a batch, by position and program.

    A smaller basis is padded to the common size by repeating its first position, where ``is_used`` is false.
    """

    programs: Indices
    rows: Indices
    columns: Indices
    is_used: Mask


@dataclass(frozen=True, eq=False, slots=True)
class BasisProofs:
    """The outcome of ``prove_bases``. The other attributes mean nothing where ``is_proved`` is false.

    Attributes
    ----------
    is_proved : ndarray of bool
        Whether the basis gives the unique optimum.
    rates, dual, costs
        The solutions and the costs, by position in the basis and program.
    is_in_support : ndarray of bool
        Whether a rate is positive. Every other rate is exactly 0, whatever its enclosure.
    binding_programs, binding_rows : ndarray of int
        The rows that hold with equality, in increasing order of program and row.
    """

    bases: Bases
    is_proved: Mask
    rates: Enclosures
    dual: Enclosures
    costs: Pairs
    is_in_support: Mask
    binding_programs: Indices
    binding_rows: Indices


def select_bases(proposals: Proposals, programs: Indices) -> Bases:
    """Return the bases of ``programs``, each of which must have a proposal."""
    sizes = proposals.sizes[programs]
    positions = np.arange(sizes.max())[:, None]
    is_used = positions < sizes
    positions = positions * is_used
    return Bases(programs, proposals.rows[programs, positions], proposals.columns[programs, positions], is_used)


def prove_bases(batch: ProgramBatch, bases: Bases, kernels: Kernels) -> BasisProofs:
    """Try to prove that each basis gives the unique optimum. Floating-point errors must be ignored."""
    programs, rows, columns, is_used = bases
    entry_error = _ENTRY_ERROR if len(rows) <= _MAX_SMALL_SIZE else CONVERSION_ERROR
    matrices = _build_matrices(batch, bases, entry_error)
    inverses = invert_matrices(matrices.high)
    costs = Pairs(*batch.cost_pairs.take(batch.cost_indices[programs, columns], axis=1))
    rates = enclose_solutions(matrices, inverses, Pairs(np.ones(rows.shape), np.zeros(rows.shape)), entry_error)
    transposed = Pairs(matrices.high.swapaxes(0, 1), matrices.low.swapaxes(0, 1))
    dual = enclose_solutions(transposed, inverses.swapaxes(0, 1), costs, entry_error)

    is_proved = (dual.is_positive() | ~is_used).all(axis=0) & ~batch.is_skipped[programs, rows].any(axis=0)
    is_proved &= _are_reduced_costs_positive(batch, bases, dual.midpoints.high * is_used)
    is_in_support = rates.is_positive() & is_used
    is_tight = _mark_tight_rows(batch, bases, np.where(is_in_support, rates.midpoints.high, 0.0), kernels)
    tight_programs, tight_rows = np.divmod(np.flatnonzero(is_tight & is_proved[:, None]), is_tight.shape[1])
    is_proved &= _are_tight_rows_binding(batch, bases, is_in_support, tight_programs, tight_rows)
    return BasisProofs(bases, is_proved, rates, dual, costs, is_in_support, tight_programs, tight_rows)


def _build_matrices(batch: ProgramBatch, bases: Bases, max_error: float) -> Pairs:
    """Return the basis matrices by row, column and program. An identity block pads the smaller ones."""
    programs, rows, columns, is_used = bases
    keys = batch.keys.take(batch.find_entries(programs, rows[:, None], columns))
    distinct_keys, key_indices = index_distinct(keys)
    zero_and_one = [(0.0, 0.0), (1.0, 0.0)]
    pairs = np.concatenate((batch.entries.get_entry_float_pairs(distinct_keys, max_error), zero_and_one))
    padding_indices = len(distinct_keys) + np.eye(len(rows), dtype=np.intp)[:, :, None]
    return Pairs(*pairs.T.take(np.where(is_used[:, None] & is_used, key_indices, padding_indices), axis=1))


def _are_reduced_costs_positive(batch: ProgramBatch, bases: Bases, weights: Floats) -> Mask:
    """Return whether every column outside the basis has a positive reduced cost, given positive dual ``weights``."""
    programs, rows, columns, _ = bases
    all_columns = np.arange(batch.column_count)[:, None]
    entries = batch.tables.take(batch.find_entries(programs, rows[:, None], all_columns))
    is_satisfied = np.einsum("ijp,ip->jp", entries, weights) < batch.float_costs[programs].T * (1 - _FLOAT_MARGIN)
    is_satisfied[columns, np.arange(len(programs))] = True
    return np.asarray(is_satisfied.all(axis=0))


def _mark_tight_rows(batch: ProgramBatch, bases: Bases, rates: Floats, kernels: Kernels) -> Mask:
    """Mark, by program and row, the rows of the basis and those not proved to hold strictly at ``rates``."""
    programs, rows, columns, is_used = bases
    points = np.zeros((len(programs), batch.column_count))
    points[is_used.nonzero()[1], columns[is_used]] = rates[is_used]
    totals = np.zeros((len(programs), batch.is_skipped.shape[1]))
    kernels.evaluate_rows(batch.get_matrices(batch.tables), programs, points, totals)
    is_tight = ~((totals > 1 + _FLOAT_MARGIN) | batch.is_skipped[programs])
    is_tight[np.arange(len(programs)), rows] = True
    return is_tight


def _are_tight_rows_binding(
    batch: ProgramBatch, bases: Bases, is_in_support: Mask, tight_programs: Indices, tight_rows: Indices
) -> Mask:
    """Return whether, on the support, each tight row equals a basis row and the distinct ones form a square matrix.

    The rates outside the support are then exactly 0, and the tight rows hold with equality.
    """
    programs, rows, columns, is_used = bases
    basis_entries = batch.find_entries(programs, rows[:, None], columns) * is_in_support
    tight_entries = batch.find_entries(programs[tight_programs], tight_rows, columns.take(tight_programs, axis=1))
    tight_entries *= is_in_support.take(tight_programs, axis=1)

    # A hash only selects the basis row to compare with. The basis rows are tight, so a collision fails the test.
    multipliers = np.cumprod(np.full(len(rows), _HASH_MULTIPLIER))
    basis_hashes = np.einsum("j,ijp->ip", multipliers, basis_entries)
    tight_hashes = np.einsum("j,jt->t", multipliers, tight_entries)
    matches = (basis_hashes.take(tight_programs, axis=1) == tight_hashes).argmax(axis=0)
    is_different = (tight_entries != basis_entries[matches, :, tight_programs].T).any(axis=0)

    is_distinct = np.zeros(is_used.shape, dtype=bool)
    is_distinct[matches, tight_programs] = True
    is_binding = is_distinct.sum(axis=0) == is_in_support.sum(axis=0)
    is_binding[tight_programs[is_different]] = False
    return np.asarray(is_binding)
