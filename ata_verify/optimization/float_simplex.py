"""Optimal bases, proposed in floats. A proposal is untrusted: a wrong one only costs exact pivots."""

from dataclasses import dataclass

import numpy as np

from ata_verify.arithmetic.array_types import Floats, Indices, Mask
from ata_verify.optimization.basis_repair import repair_basis
from ata_verify.optimization.covering_program import Basis, CoveringProgram
from ata_verify.optimization.kernel_selection import Kernels, estimate_seconds, select_kernels
from ata_verify.optimization.kernels.simplex import Matrices, create_state
from ata_verify.optimization.program_batch import ProgramBatch
from ata_verify.optimization.sparse_proposal import propose_basis_with_cvxpy

_MAX_DENSE_MULTIPLICATIONS = 2e9  # Above this limit, a sparse solver is faster than dense pivoting.
_MAX_SCALED_ENTRY = 1e100
_MIN_REPAIRED_SIZE = 100  # On a smaller basis, exact pivots are fast.


@dataclass(frozen=True, slots=True)
class Proposals:
    """A basis for each program of a batch.

    Attributes
    ----------
    sizes : ndarray of int
        The size of each basis, or 0 if there is no proposal.
    rows, columns : ndarray of int
        The first ``sizes[p]`` items of ``rows[p]`` and ``columns[p]`` are the basis, in increasing order.
    """

    sizes: Indices
    rows: Indices
    columns: Indices

    def get_basis(self, index: int) -> Basis:
        """Return the basis of one program, with rows numbered as in the batch."""
        size = self.sizes[index]
        return self.rows[index, :size].tolist(), self.columns[index, :size].tolist()


def complete_proposal(program: CoveringProgram, basis: Basis) -> Basis:
    """Return ``basis``, repaired if it is large, or the proposal of CVXPY if it is empty."""
    if len(basis[0]) >= max(_MIN_REPAIRED_SIZE, len(program.controls) // 2):
        return repair_basis(program.matrix, program.float_costs, basis)
    if basis[0]:
        return basis
    with np.errstate(all="ignore"):
        return propose_basis_with_cvxpy(program.matrix, program.float_costs)


def propose_dense_bases(batch: ProgramBatch, kernels: Kernels) -> Proposals:
    """Run the dense simplex method on each program. The result for a program does not depend on the others."""
    row_count, column_count = int(batch.row_counts.max()), batch.column_count
    active = np.zeros((len(batch), column_count), dtype=np.intp)
    has_converged = np.zeros(len(batch), dtype=bool)
    if is_dense_faster(row_count, column_count):
        with np.errstate(all="ignore"):
            # Scale to unit costs. For an entry outside the float range, any finite substitute is acceptable.
            slot_columns = batch.slot_columns[batch.groups] + np.arange(len(batch))[:, None] * column_count
            tables = batch.tables / batch.float_costs.take(slot_columns)
            tables[np.isnan(tables)] = 1.0
            tables = tables.clip(1 / _MAX_SCALED_ENTRY, _MAX_SCALED_ENTRY) * (batch.tables != 0)
            state = create_state(row_count, column_count)
            kernels.run_simplex(batch.get_matrices(tables), state, active, has_converged)
    return _to_proposals(active, has_converged)


def solve_in_floats(matrix: Floats) -> Floats | None:
    """Return an unproved x ≥ 0 that minimizes Σ x subject to ``matrix``·x ≥ 1, or None if pivoting does not converge.

    >>> solve_in_floats(np.array([[2.0, 0.0], [1.0, 0.25]])).round(9).tolist()
    [1.0, 0.0]
    """
    row_count, column_count = matrix.shape
    matrices = Matrices(
        tables=matrix.T.flatten()[None],
        slots=np.arange(matrix.size, dtype=np.uint32).reshape(1, column_count, row_count),
        groups=np.zeros(1, dtype=np.intp),
        row_counts=np.array([row_count]),
        is_skipped=np.zeros((1, row_count), dtype=bool),
    )
    state = create_state(row_count, column_count)
    has_converged = np.zeros(1, dtype=bool)
    kernels = select_kernels(estimate_seconds(row_count, column_count, min(row_count, column_count)))
    kernels.run_simplex(matrices, state, np.empty((1, column_count), dtype=np.intp), has_converged)
    return np.maximum(state.point, 0) if has_converged[0] else None


def is_dense_faster(row_count: int, column_count: int) -> bool:
    """Return whether programs of this shape go to the dense simplex method, instead of CVXPY."""
    return min(row_count, column_count) ** 2 * column_count < _MAX_DENSE_MULTIPLICATIONS


def _to_proposals(active: Indices, has_converged: Mask) -> Proposals:
    """Convert active constraints to bases: the active rows, and the columns whose bounds are not active."""
    program_count, column_count = active.shape
    is_row = active >= 0
    sizes = is_row.sum(axis=1) * has_converged
    max_size = sizes.max()
    rows = np.sort(np.where(is_row, active, np.iinfo(np.intp).max))[:, :max_size]
    is_at_bound = np.zeros((program_count, column_count + 1), dtype=bool)
    is_at_bound[np.arange(program_count)[:, None], np.where(is_row, column_count, ~active)] = True
    return Proposals(sizes, rows, is_at_bound[:, :column_count].argsort(kind="stable")[:, :max_size])
