"""Solutions of many linear systems in double-double arithmetic, with a proved bound on each entry's error.

The last axis of each array is the system. docs/error-analysis.md states the argument.
"""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ata_verify.arithmetic.array_types import Floats, Mask
from ata_verify.arithmetic.double_double import (
    MAX_MAGNITUDE,
    MIN_MAGNITUDE,
    Pairs,
    add_exactly,
    get_dot_error,
    sum_products,
)

_MAX_REFINEMENT_STEPS = 3
_UNDERFLOW_ERROR = 1e-250  # Exceeds the absolute error that underflow can add to a sum.
_MAX_RELATIVE_RADIUS = 2.0**-60


class Enclosures(NamedTuple):
    """The intervals ``midpoints ± radii``. A radius is NaN if nothing is proved."""

    midpoints: Pairs
    radii: Floats

    def is_positive(self) -> Mask:
        """Return whether each interval is positive, narrow, and far from overflow and underflow."""
        high = self.midpoints.high
        return (high > MIN_MAGNITUDE) & (high < MAX_MAGNITUDE) & (self.radii < _MAX_RELATIVE_RADIUS * high)


def invert_matrices(matrices: Floats) -> Floats:
    """Approximate the inverse of each ``matrices[:, :, system]``, or give NaN. No proof relies on its accuracy."""
    stack = matrices.transpose(2, 0, 1)
    try:
        inverses = np.linalg.inv(stack)
    except np.linalg.LinAlgError:  # One singular matrix fails the whole call.
        inverses = np.full(stack.shape, np.nan)
        for index, matrix in enumerate(stack):
            with suppress(np.linalg.LinAlgError):
                inverses[index] = np.linalg.inv(matrix)
    return np.ascontiguousarray(inverses.transpose(1, 2, 0))


def enclose_solutions(matrices: Pairs, inverses: Floats, rhs: Pairs, input_error: float) -> Enclosures:
    """Enclose the solution of each M·x = b. Its radii are finite only if M is proved invertible.

    Parameters
    ----------
    matrices, rhs : Pairs
        M by row, column and system, and b by row and system.
    inverses : ndarray
        Any approximation R of the inverse of M.
    input_error : float
        The relative error of each entry of ``matrices`` and ``rhs``.
    """
    residual_error = get_dot_error(len(inverses)) + 2 * input_error
    solutions = Pairs(_multiply_vectors(inverses, rhs.high), np.zeros(rhs.high.shape))
    residuals, magnitudes = _compute_residuals(matrices, rhs, solutions)
    for _ in range(_MAX_REFINEMENT_STEPS):
        high, low = add_exactly(solutions.high, _multiply_vectors(inverses, residuals))
        solutions = add_exactly(high, low + solutions.low)
        residuals, magnitudes = _compute_residuals(matrices, rhs, solutions)
        if not (abs(residuals) > residual_error * magnitudes).any():
            break

    # The error e satisfies e = R·r + (I − R·M)·e. Both terms are measured in the norm max |e_i| / weights[i].
    absolute_inverses = abs(inverses)
    weights = _multiply_vectors(absolute_inverses, magnitudes)
    max_residuals = abs(residuals) + residual_error * magnitudes + _UNDERFLOW_ERROR
    errors = _multiply_vectors(absolute_inverses, max_residuals) + _UNDERFLOW_ERROR
    is_bounded = (weights > MIN_MAGNITUDE) & (weights < MAX_MAGNITUDE) & (errors < weights)
    is_bounded &= _bound_inverse_errors(matrices.high, inverses, weights) <= weights / 4
    error_norms = np.where(is_bounded.all(axis=0), (errors / weights).max(axis=0), np.nan)
    return Enclosures(solutions, 2 * error_norms * weights)


def _multiply_vectors(matrices: Floats, vectors: Floats) -> Any:
    return np.einsum("ijs,js->is", matrices, vectors)


def _compute_residuals(matrices: Pairs, rhs: Pairs, solutions: Pairs) -> tuple[Floats, Floats]:
    """Return b − M·x, and the sum of the magnitudes of its terms."""
    columns = Pairs(matrices.high.swapaxes(0, 1), matrices.low.swapaxes(0, 1))
    totals, magnitudes = sum_products(columns, Pairs(solutions.high[:, None], solutions.low[:, None]))
    return (rhs.high - totals.high) + (rhs.low - totals.low), magnitudes + abs(rhs.high)


def _bound_inverse_errors(matrices: Floats, inverses: Floats, weights: Floats) -> Any:
    """Bound |I − R·M|·``weights``, up to the rounding of sums of non-negative terms."""
    size = len(matrices)
    differences = inverses.transpose(2, 0, 1) @ matrices.transpose(2, 0, 1) - np.eye(size)
    product_magnitudes = _multiply_vectors(abs(inverses), _multiply_vectors(abs(matrices), weights))
    product_error = (size + 8) * 2.0**-52
    return _multiply_vectors(abs(differences).transpose(1, 2, 0), weights) + product_error * product_magnitudes
