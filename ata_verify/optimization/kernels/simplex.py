"""The dense dual simplex method with row generation, for: minimize Σ x subject to A·x ≥ 1 and x ≥ 0.

Constraint i ≥ 0 is row i, and constraint ~j = −1 − j is the bound x_j ≥ 0. With n columns, a vertex has n active
constraints. Pivots consider only a working set: the bounds and some rows. When none of those is violated, a scan of
A adds more rows.
"""

from math import inf, sqrt
from typing import Any, NamedTuple

import numpy as np

from ata_verify.arithmetic.array_types import Floats, Indices, Mask
from ata_verify.optimization.kernels.primitives import (
    Slots,
    compute_row_totals,
    copy_normalized_rows,
    copy_values,
    exchange_column,
    extract_point,
    find_minimum,
    mask_values,
    substitute_bounds,
    to_scalars,
)

_TOLERANCE = 1e-11
_MAX_ROWS_WITHOUT_GENERATION = 256
_ROWS_PER_SCAN = 24


class Matrices(NamedTuple):
    """Entry (i, j) of program p is ``tables[p, slots[groups[p], j, i]]``, for i below ``row_counts[p]``.

    Rows with ``is_skipped[p, i]`` are ignored.
    """

    tables: Floats
    slots: Slots
    groups: Indices
    row_counts: Indices
    is_skipped: Mask


class SimplexState(NamedTuple):
    """The arrays that the method overwrites. One state serves every program of a batch.

    Attributes
    ----------
    tableau
        Its columns are the objective, then the surplus of each inactive working constraint, scaled to unit norm.
        Row k has their coefficients on the surplus of active constraint k, and the last row has their values.
    inactive
        The constraint of each column of the tableau. The objective has 0, so that it is not taken for a bound.
    added_constraints
        A column for each row that a scan adds, with the coefficients of x and of 1 in its surplus.
    point, totals, is_excluded
        The arguments and the result of a scan: x, A·x, and whether a row is skipped or in the working set.
    """

    tableau: Floats
    inactive: Indices
    added_constraints: Floats
    point: Floats
    totals: Floats
    is_excluded: Mask


def create_state(row_count: int, column_count: int) -> SimplexState:
    """Allocate the state for programs that have at most ``row_count`` rows."""
    capacity = 1 + min(row_count, _ROWS_PER_SCAN * (2 * column_count + 20))
    return SimplexState(
        tableau=np.empty((column_count + 1, capacity)),
        inactive=np.zeros(capacity, dtype=np.intp),
        added_constraints=np.empty((column_count + 1, _ROWS_PER_SCAN)),
        point=np.empty(column_count),
        totals=np.empty(row_count),
        is_excluded=np.empty(row_count, dtype=bool),
    )


def evaluate_rows(matrices: Matrices, programs: Indices, points: Floats, totals: Floats) -> None:
    """Set ``totals[k]`` to A·``points[k]`` for program ``programs[k]``."""
    for index, program in enumerate(to_scalars(programs)):
        slots, row_count = matrices.slots[matrices.groups[program]], matrices.row_counts[program]
        compute_row_totals(matrices.tables[program], slots, points[index], totals[index, :row_count])


def run_simplex(matrices: Matrices, state: SimplexState, active: Indices, has_converged: Mask) -> None:
    """Write the active constraints at the optimum of each program p to ``active[p]``.

    Afterwards ``state.point`` is x for the last program, if that has converged.
    """
    width = 0
    for program, row_count in enumerate(to_scalars(matrices.row_counts)):
        table, slots, constraints = matrices.tables[program], matrices.slots[matrices.groups[program]], active[program]
        _reset_tableau(state.tableau, constraints)
        width = _add_first_rows(table, slots, matrices.is_skipped[program, :row_count], state)
        for _ in range(30 * min(row_count, len(slots)) + 50):
            if _pivot(state, width, constraints):
                continue
            added_count = _add_violated_rows(table, slots, row_count, state, width, constraints)
            if added_count <= 0:
                has_converged[program] = added_count == 0
                break
            width += added_count
    extract_point(state.tableau, state.inactive[:width], state.point)


def _reset_tableau(tableau: Floats, active: Indices) -> None:
    """Start at x = 0, where every bound is active."""
    for column in range(len(active)):
        tableau[column, 0] = 1 + 1e-12 * sqrt(column)  # Perturbed against cycling.
        active[column] = ~column
    tableau[len(active), 0] = 0.0


def _add_first_rows(table: Floats, slots: Slots, is_skipped: Mask, state: SimplexState) -> Any:
    """Create the working set at x = 0, and return the number of columns of the tableau."""
    rows = state.inactive[1:]
    if len(is_skipped) <= _MAX_ROWS_WITHOUT_GENERATION:
        added_count = 0
        for row, is_row_skipped in enumerate(to_scalars(is_skipped)):
            if not is_row_skipped:
                rows[added_count] = row
                added_count += 1
    else:
        copy_values(is_skipped, state.is_excluded)
        state.point.fill(1.0)  # All rows are equally violated, so rank them by their sums.
        added_count = _scan_rows(table, slots, len(is_skipped), state, inf, rows)
    copy_normalized_rows(table, slots, rows[:added_count], 1 - _TOLERANCE, state.tableau, 1)
    return 1 + added_count


def _add_violated_rows(
    table: Floats, slots: Slots, row_count: int, state: SimplexState, width: Any, active: Indices
) -> Any:
    """Add rows to the working set. Return their number, or -1 if a row is violated but the working set is full."""
    if row_count <= _MAX_ROWS_WITHOUT_GENERATION:
        return 0
    extract_point(state.tableau, state.inactive[:width], state.point)
    rows = state.inactive[width:]
    added_count = _scan_rows(table, slots, row_count, state, 1 - 10 * _TOLERANCE, rows)
    if added_count > 0:
        copy_normalized_rows(table, slots, rows[:added_count], 1 - _TOLERANCE, state.added_constraints, 0)
        substitute_bounds(state.tableau, active, state.inactive[:width], state.added_constraints, added_count)
    return added_count


def _scan_rows(table: Floats, slots: Slots, row_count: int, state: SimplexState, limit: float, out: Indices) -> Any:
    """Write some rows with A·x < ``limit`` to ``out``. Return their number, or -1 if ``out`` is too short."""
    totals = state.totals[:row_count]
    compute_row_totals(table, slots, state.point, totals)
    mask_values(totals, state.is_excluded)
    found_count = 0
    for segment in range(_ROWS_PER_SCAN):  # The worst row of each segment needs no sorting.
        start = segment * row_count // _ROWS_PER_SCAN
        row = start + find_minimum(totals[start : (segment + 1) * row_count // _ROWS_PER_SCAN])
        if totals[row] < limit:
            if found_count == len(out):
                return -1
            state.is_excluded[row] = True
            out[found_count] = row
            found_count += 1
    return found_count


def _pivot(state: SimplexState, width: int, active: Indices) -> bool:
    """Activate the most violated working constraint. Return False if there is none."""
    tableau, inactive, column_count = state.tableau, state.inactive, len(active)
    values = tableau[column_count, :width]
    entering = find_minimum(values)
    # Only rounding errors make the objective negative.
    if not (entering and values[entering] < -_TOLERANCE * abs(values[0]) / column_count):
        return False
    leaving = _run_ratio_test(tableau[:column_count, 0], to_scalars(tableau[:column_count, entering]))
    if leaving < 0:
        return False
    exchange_column(tableau, leaving, entering, width)
    active[leaving], inactive[entering] = inactive[entering], active[leaving]
    return True


def _run_ratio_test(multipliers: Floats, rates: Any) -> int:
    """Return the position of the multiplier that reaches 0 first, or -1 if none decreases."""
    max_magnitude = 0.0
    for rate in rates:
        if abs(rate) > max_magnitude:
            max_magnitude = abs(rate)
    min_pivot = _TOLERANCE * max_magnitude
    leaving, min_ratio = -1, inf
    for position, rate in enumerate(rates):
        if rate > min_pivot:
            multiplier = multipliers[position]
            if multiplier < 0:  # Rounding error.
                multiplier = multipliers[position] = 0.0
            ratio = multiplier / rate
            if ratio < min_ratio:
                leaving, min_ratio = position, ratio
    return leaving
