"""The array operations that are too slow as interpreted loops. ``compilation`` registers a loop for each."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ata_verify.arithmetic.array_types import Floats, Indices, Mask

type Slots = NDArray[np.uint32]
"""``slots[column, row]`` is the index of a matrix entry in a lookup table. Unsigned indices compile to faster code."""

_ROWS_PER_BLOCK = 32  # Limits the size of a temporary array.


def _sum_rows(matrix: Floats) -> Any:
    """Add the rows in order. NumPy sums pairwise along the contiguous axis, which a single column would be."""
    return np.add.reduce(matrix) if matrix.shape[1] != 1 else np.add.accumulate(matrix)[-1]


def substitute_bounds(tableau: Floats, active: Indices, inactive: Indices, constraints: Floats, count: int) -> None:
    """Append ``count`` columns to ``tableau``: the first ``constraints``, with x written in the active constraints."""
    added = tableau[:, len(inactive) : len(inactive) + count]
    positions = (active < 0).nonzero()[0]
    added.fill(0.0)
    added[positions] = constraints[~active[positions], :count]
    added[-1] = constraints[-1, :count]
    columns = (inactive < 0).nonzero()[0]
    weights = constraints[~inactive[columns], None, :count]
    for start in range(0, len(tableau), _ROWS_PER_BLOCK):
        block = added[start : start + _ROWS_PER_BLOCK]
        products = np.multiply(tableau[start : start + _ROWS_PER_BLOCK].T[columns, :, None], weights, order="C")
        block += _sum_rows(products.reshape(len(columns), block.size)).reshape(block.shape)


def exchange_column(tableau: Floats, row: int, column: int, width: int) -> None:
    """Exchange the variables of ``row`` and ``column``, by row operations on the first ``width`` columns."""
    tableau = tableau[:, :width]
    coefficients = tableau[:, column, None].copy()
    tableau[:, column] = 0.0
    tableau[row, column] = 1.0
    quotients = tableau[row] / coefficients.item(row)
    tableau -= coefficients * quotients
    tableau[row] = quotients


def extract_point(tableau: Floats, inactive: Indices, out: Floats) -> None:
    """Set ``out`` to x: the values of the inactive bounds, and 0 elsewhere."""
    columns = (inactive < 0).nonzero()[0]
    out.fill(0.0)
    out[~inactive[columns]] = tableau[-1].take(columns)


def compute_row_totals(table: Floats, slots: Slots, weights: Floats, out: Floats) -> None:
    """Set ``out`` to the sum of ``weights[j] * table[slots[j]]`` over the non-zero weights, in order of j."""
    columns = weights.nonzero()[0]
    products = table.take(slots[:, : len(out)].take(columns, 0))
    products *= weights.take(columns)[:, None]
    out[:] = _sum_rows(products) if len(columns) else 0.0


def mask_values(values: Floats, is_masked: Mask) -> None:
    """Set ``values`` to inf where ``is_masked``, which may be longer."""
    values[is_masked[: len(values)]] = np.inf


def copy_values(source: Mask, out: Mask) -> None:
    """Copy ``source`` to the start of ``out``. Numba is slow to compile an assignment to a slice."""
    out[: len(source)] = source


def copy_normalized_rows(table: Floats, slots: Slots, rows: Indices, rhs: float, out: Floats, start: int) -> None:
    """Write each of ``rows``, followed by ``-rhs``, to a column of ``out`` from ``start``, divided by its norm."""
    entries = table.take(slots.take(rows, 1))
    scales = 1 / np.sqrt(np.add.accumulate(entries * entries)[-1])
    out[:-1, start : start + len(rows)] = entries * scales
    out[-1, start : start + len(rows)] = -rhs * scales


def to_scalars(values: NDArray[Any]) -> Any:
    """Return ``values`` in the form that is fastest to read in a loop: a list, or when compiled the array itself."""
    return values.tolist()


def find_minimum(values: Floats) -> int:
    """Return the index of the first NaN in ``values`` or, if there is none, of the first minimum."""
    return int(values.argmin())
