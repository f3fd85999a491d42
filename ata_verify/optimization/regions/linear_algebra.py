"""Stacked positive definite systems, in floats or in balls.

A singular system raises ``ArithmeticError`` or ``LinAlgError``, or gives a solution that is not finite.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ata_verify.arithmetic.array_types import Floats, Indices
from ata_verify.arithmetic.number_arrays import (
    Array,
    create_identity,
    from_flint_matrix,
    get_midpoints,
    multiply,
    to_balls,
    to_flint_matrix,
    to_floats,
)

_FLOAT_REGULARIZATION = 1e-15  # Relative to the diagonal. It fixes the directions in which a matrix is flat.
_CHOLESKY_REGULARIZATION = 1e-13
_MAX_CHOLESKY_INVERSE = 1e4  # Beyond this, forming the matrix has lost more than half of the digits.
_MIN_LAPACK_ENTRIES = 200_000  # Below this, importing SciPy costs more than it saves.


def factor_definite(matrix: Array) -> Callable[[Array], Array]:
    """Return an approximate solver for a positive definite ``matrix``, which it may overwrite."""
    if matrix.dtype == object:
        return partial(_solve_in_balls, to_flint_matrix(matrix))
    scales = 1 / np.sqrt(np.diagonal(matrix))
    matrix *= scales[:, None]
    matrix *= scales
    matrix[np.diag_indices_from(matrix)] += _FLOAT_REGULARIZATION
    if matrix.size >= _MIN_LAPACK_ENTRIES:
        from scipy.linalg.lapack import dgetrf, dgetrs  # NumPy cannot reuse a factorization.

        factors, pivots, _ = dgetrf(matrix.T, overwrite_a=True)
        return lambda right_side: np.asarray(dgetrs(factors, pivots, right_side * scales)[0] * scales)
    return lambda right_side: np.asarray(np.linalg.solve(matrix, right_side * scales) * scales)


def factor_bordered(matrix: Array, diagonal_indices: Indices) -> Callable[[Array], Array]:
    """Like ``factor_definite``, for a ``matrix`` whose block at ``diagonal_indices`` is diagonal."""
    border_indices = np.setdiff1d(np.arange(len(matrix)), diagonal_indices)
    diagonal = get_midpoints(matrix[diagonal_indices, diagonal_indices])
    border = matrix[np.ix_(border_indices, diagonal_indices)]
    ratios = border / diagonal
    solve_border = factor_definite(matrix[np.ix_(border_indices, border_indices)] - multiply(ratios, border.T))

    def solve(right_side: Array) -> Array:
        solution, diagonal_side = np.empty_like(right_side), right_side[diagonal_indices]
        solution[border_indices] = solve_border(right_side[border_indices] - ratios @ diagonal_side)
        solution[diagonal_indices] = diagonal_side / diagonal - solution[border_indices] @ ratios
        return solution

    return solve


def _solve_in_balls(matrix: Any, right_side: Array) -> Array:
    return from_flint_matrix(matrix.solve(to_flint_matrix(right_side[:, None]), algorithm="approx"))[:, 0]


class DefiniteStack:
    """Positive definite ``matrices``, prepared for several solves. Float matrices are overwritten.

    ``build_root(i)`` returns F with FᵀF = ``matrices[i]``. An ill-conditioned float matrix is factored from it by QR,
    which keeps the small eigenvalues that the sum has rounded away.
    """

    def __init__(self, matrices: Array, build_root: Callable[[int], Array]) -> None:
        self._is_float = matrices.dtype != object
        if not self._is_float:
            self._inverses = [_invert_approximately(matrix) for matrix in matrices]
            return
        scales = 1 / np.sqrt(np.diagonal(matrices, axis1=1, axis2=2))[:, None, :]
        matrices *= scales
        matrices *= scales.transpose(0, 2, 1)
        diagonal = np.arange(matrices.shape[1])
        matrices[:, diagonal, diagonal] += _CHOLESKY_REGULARIZATION
        factors = _invert_cholesky_factors(matrices)
        max_entries = np.maximum(factors.max(axis=(1, 2)), -factors.min(axis=(1, 2)))
        for index in np.flatnonzero(max_entries > _MAX_CHOLESKY_INVERSE).tolist():
            factors[index] = np.linalg.inv(np.linalg.qr(build_root(index) * scales[index], mode="r")).T
        factors *= scales
        self._inverse_factors = factors

    def solve(self, right_sides: Array) -> Array:
        """Solve each matrix for its row of ``right_sides``."""
        if self._is_float:
            return np.asarray(np.vecmat(np.matvec(self._inverse_factors, right_sides), self._inverse_factors))
        return self._multiply_inverses(slice(None), right_sides[:, :, None])[:, :, 0]

    def split_inverse(self, indices: slice, sides: Array, weights: Array) -> tuple[Array, Array]:
        """Return stacks U and V with UᵀV = weight·Jᵀ·matrix⁻¹·J, for the matrices ``indices`` and J in ``sides``."""
        if self._is_float:
            half = (self._inverse_factors[indices] * np.sqrt(weights)[:, None, None]) @ sides
            return half, half
        return sides, self._multiply_inverses(indices, sides) * weights[:, None, None]

    def split_bordered_inverse(self, indices: slice, diagonals: Floats, last_rows: Floats, weights: Floats) -> Floats:
        """Return U = V of ``split_inverse`` in floats, where J is a diagonal matrix with one more row below it."""
        factors, roots = self._inverse_factors[indices], np.sqrt(weights)[:, None, None]
        half = factors[:, :, :-1] * (diagonals * roots)
        half += factors[:, :, -1:] * (last_rows * roots)
        return np.asarray(half)

    def _multiply_inverses(self, indices: slice, sides: Array) -> Array:
        pairs = zip(self._inverses[indices], sides, strict=True)
        return np.stack([from_flint_matrix(inverse * to_flint_matrix(side)) for inverse, side in pairs])


def _invert_approximately(matrix: Array) -> Any:
    identity = to_flint_matrix(to_balls(create_identity(len(matrix))))
    return to_flint_matrix(matrix).solve(identity, algorithm="approx")


def _invert_cholesky_factors(matrices: Floats) -> Floats:
    """Return the inverse of each matrix's lower Cholesky factor. This may overwrite ``matrices``."""
    if matrices.size < _MIN_LAPACK_ENTRIES:
        return np.linalg.inv(np.linalg.cholesky(matrices))
    from scipy.linalg.lapack import dpotrf, dtrtri  # NumPy has no triangular inverse.

    for matrix in matrices:
        # The transpose is in Fortran order, so both routines work in place.
        factor, status = dpotrf(matrix.T, overwrite_a=True)
        if status or dtrtri(factor, overwrite_c=True)[1]:
            raise np.linalg.LinAlgError("the matrix is not positive definite")
    return matrices


class WeightedGram:
    """Computes Aᵀ·diag(w)·A for many weight vectors w, skipping the entries that are zero for every w."""

    def __init__(self, matrix: Array) -> None:
        self._size = matrix.shape[1]
        pattern = (to_floats(matrix) != 0).astype(float)
        self._rows, self._columns = np.nonzero(np.triu(pattern.T @ pattern))
        self._products = matrix[:, self._rows] * matrix[:, self._columns]

    def add_to(self, matrices: Array, weights: Array) -> None:
        """Add the product for each row of ``weights`` to the top left corner of the corresponding matrix."""
        if not self._products.size:
            return
        entries = multiply(weights, self._products)
        matrices[:, self._rows, self._columns] += entries
        matrices[:, self._columns, self._rows] = matrices[:, self._rows, self._columns]
