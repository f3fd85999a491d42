"""Float kernels that search the horizons for the largest finite-horizon bound. Their results are only proposals.

They run as plain Python on small inputs, and are compiled by ``compile_kernels`` for large ones.

Column 0 of ``divergences`` is an optimal control, whose uses are n minus all the others. Eliminating it keeps the
unknowns near 100 while n exceeds 1e15. ``log_ratios`` holds log(gap / budget) for each row, so log q = −log n − that.
"""

from collections.abc import Callable
from functools import cache
from math import exp, expm1, inf, log, log1p, log10
from typing import Any

import numpy as np

from ata_verify.arithmetic.array_types import Floats, Indices

TOLERANCE = 1e-11
_CANCELLATION = 1e-13  # A difference below this fraction of its terms is rounding error.
_MIN_SUBOPTIMAL_USES = 1e-12  # At zero uses the best slope is infinite.
_TIE_COST = 1e-13  # The cost of all n uses of a tied optimal control. A cost of zero would let the simplex cycle.
_GRID_RATIO = 1.35  # The peak that one row causes is about one unit wide in log n.
_REFINEMENT_RATIO = 0.9  # A local maximum on the grid is refined if it reaches this fraction of the best value.
_MAX_GRID_SIZE = 256
NO_ROW = -1


def _subtract(left: float, right: float) -> float:
    """Return ``left - right``, or 0 if that is only rounding error, which must never become a pivot."""
    difference = left - right
    return difference if abs(difference) > _CANCELLATION * abs(right) else 0.0


def solve_at_horizon(
    divergences: Floats, costs: Floats, log_ratios: Floats, horizon: float, rows: Indices, tangents: Floats
) -> float:
    """Return the bound at ``horizon``, by the dual simplex method on generated tangents.

    Each nonbasic variable k is the slack of a tangent of ``rows[k]``, or else ``rows[k]`` is ``NO_ROW``.
    On return ``tangents[k]`` holds that tangent's log w and its dual weight.
    """
    row_count, size = divergences.shape
    log_horizon = log(horizon)
    live_rows = np.empty(row_count, np.intp)
    log_complements = np.empty(row_count)  # log(1 − q)
    live_count = 0
    for row in range(row_count):
        log_q = -log_horizon - log_ratios[row]
        min_divergence = inf
        for u in range(size):
            if costs[u] == 0:
                min_divergence = min(min_divergence, divergences[row, u])
        if horizon * min_divergence < -log_q:  # Otherwise the optimal controls alone satisfy the row.
            live_rows[live_count] = row
            log_complements[row] = log(-expm1(log_q))
            live_count += 1

    # A basic control's uses are uses[u] + tableau[u]·z, where z holds the nonbasic variables.
    tableau = np.empty((size, size))
    uses = np.zeros(size)
    nonbasic_index = np.empty(size, np.intp)  # By control; 0 if it is basic.
    nonbasic_controls = np.empty(size, np.intp)  # By nonbasic variable; 0 if it is a slack.
    weights = np.empty(size)
    for u in range(size):
        nonbasic_index[u] = nonbasic_controls[u] = u
        rows[u] = NO_ROW
        weights[u] = costs[u] if costs[u] > 0 else _TIE_COST * (1 + u / size) / horizon
    basic_controls = np.empty(size, np.intp)
    coefficients = np.empty(size)
    pivot_row = np.empty(size)

    value = 0.0
    violation = 0.0
    for _ in range(100 + 60 * min(size, live_count)):
        basic_count = 0
        total_uses = suboptimal_uses = 0.0
        negative_control = 0
        for u in range(1, size):
            if nonbasic_index[u] == 0:
                basic_controls[basic_count] = u
                basic_count += 1
                total_uses += uses[u]
                suboptimal_uses += uses[u] if costs[u] > 0 else 0.0
                if uses[u] < uses[negative_control]:
                    negative_control = u

        violated_row = NO_ROW
        log_slope = 0.0
        if negative_control:
            violation = -uses[negative_control]
            for u in range(size):
                coefficients[u] = 1.0 if u == negative_control else 0.0
        elif total_uses > horizon * (1 + TOLERANCE):
            violation = total_uses - horizon
            for u in range(size):
                coefficients[u] = -1.0
        else:
            share = min(max(suboptimal_uses, _MIN_SUBOPTIMAL_USES) / horizon, 1 - TOLERANCE)
            log_share, log_optimal_share = log(share), log1p(-share)
            violation = TOLERANCE
            for index in range(live_count):
                row = live_rows[index]
                optimal_term = log_optimal_share + log_horizon + log_ratios[row]
                if optimal_term <= 0:
                    continue
                suboptimal_term = log_share - log_complements[row]
                deficit = (1 - share) * optimal_term + share * suboptimal_term
                deficit -= (horizon - total_uses) * divergences[row, 0]
                for position in range(basic_count):
                    deficit -= uses[basic_controls[position]] * divergences[row, basic_controls[position]]
                if deficit > violation:
                    violation, violated_row, log_slope = deficit, row, optimal_term - suboptimal_term
            if violated_row == NO_ROW:
                break
            for u in range(size):
                coefficients[u] = divergences[violated_row, u] - divergences[violated_row, 0]
                if costs[u] > 0:
                    coefficients[u] += log_slope / horizon

        for k in range(1, size):
            pivot_row[k] = coefficients[nonbasic_controls[k]] if nonbasic_controls[k] else 0.0
        for position in range(basic_count):
            u = basic_controls[position]
            for k in range(1, size):
                pivot_row[k] = _subtract(pivot_row[k], -coefficients[u] * tableau[u, k])
        entering = 0
        min_ratio = inf
        for k in range(1, size):
            if pivot_row[k] > 0 and weights[k] < min_ratio * pivot_row[k]:
                entering, min_ratio = k, weights[k] / pivot_row[k]
        if not entering:
            break

        entering_control = nonbasic_controls[entering]
        if entering_control:
            for k in range(1, size):
                tableau[entering_control, k] = 1.0 if k == entering else 0.0
            nonbasic_index[entering_control] = 0
            basic_controls[basic_count] = entering_control
            basic_count += 1
        for position in range(basic_count):
            u = basic_controls[position]
            factor = tableau[u, entering] / pivot_row[entering]
            uses[u] = _subtract(uses[u], -factor * violation)
            for k in range(1, size):
                tableau[u, k] = _subtract(tableau[u, k], factor * pivot_row[k])
            tableau[u, entering] = factor
        for k in range(1, size):
            weights[k] = max(_subtract(weights[k], min_ratio * pivot_row[k]), 0.0)
        value += min_ratio * violation
        weights[entering] = min_ratio
        rows[entering] = violated_row
        tangents[entering, 0] = log_slope
        nonbasic_controls[entering] = negative_control
        if negative_control:
            nonbasic_index[negative_control] = entering
            uses[negative_control] = 0.0

    for k in range(size):
        tangents[k, 1] = weights[k]
    return value


def decode_horizon(index: int) -> float:
    """Return the ``index``-th positive integer that has at most four significant digits.

    >>> decode_horizon(9999), decode_horizon(10001), decode_horizon(encode_horizon(123456.0))
    (9999.0, 10010.0, 123400.0)
    """
    if index < 10_000:
        return float(index)
    return (1000 + (index - 1000) % 9000) * float(10.0 ** float((index - 1000) // 9000))


def encode_horizon(horizon: float) -> int:
    """Return the index of ``horizon`` rounded down to four significant digits; the inverse of ``decode_horizon``."""
    exponent = max(int(log10(horizon)) - 3, 0)
    return int(horizon / 10.0 ** float(exponent)) + 9000 * exponent


def search_horizons(
    divergences: Floats, costs: Floats, log_ratios: Floats, max_horizon: float, min_value: float
) -> tuple[float, float]:
    """Return the largest bound up to ``max_horizon``, and its horizon. Peaks far below ``min_value`` are not refined.

    The bound has several local maxima, so a geometric grid locates them and bisection on the slope refines each.
    """
    rows = np.empty(len(costs), np.intp)
    tangents = np.empty((len(costs), 2))
    # A row requires most at n = 1 / I. Seeding the grid there finds a peak that is narrower than the grid's step.
    seed_horizon, max_requirement = max_horizon, -inf
    for row in range(len(log_ratios)):
        peak = max(1 / max(divergences[row, 0], 1 / max_horizon), 1.0)
        requirement = log(peak) + log_ratios[row] - peak * divergences[row, 0]
        if requirement > max_requirement:
            seed_horizon, max_requirement = peak, requirement
    seed_index = encode_horizon(seed_horizon)
    last_index = encode_horizon(max_horizon) + 1

    indices = np.empty(_MAX_GRID_SIZE, np.intp)
    values = np.empty(_MAX_GRID_SIZE)
    best_value, best_horizon = 0.0, max_horizon
    grid_size = index = step = 0
    while index < last_index:
        next_index = min(encode_horizon(exp(step * log(_GRID_RATIO))), last_index)
        if index < seed_index < next_index:
            next_index = seed_index
        else:
            step += 1
        if next_index > index:
            index = indices[grid_size] = next_index
            horizon = min(decode_horizon(index), max_horizon)
            values[grid_size] = solve_at_horizon(divergences, costs, log_ratios, horizon, rows, tangents)
            if values[grid_size] > best_value:
                best_value, best_horizon = values[grid_size], horizon
            grid_size += 1

    for point in range(grid_size):
        before, after = max(point - 1, 0), min(point + 1, grid_size - 1)
        is_local_maximum = values[point] >= values[before] and values[point] >= values[after]
        if not is_local_maximum or values[point] <= _REFINEMENT_RATIO * max(best_value, min_value):
            continue
        low, high = indices[before], indices[after]
        while low < high:
            middle = (low + high) // 2
            left_horizon = min(decode_horizon(middle), max_horizon)
            right_horizon = min(decode_horizon(middle + 1), max_horizon)
            left = solve_at_horizon(divergences, costs, log_ratios, left_horizon, rows, tangents)
            right = solve_at_horizon(divergences, costs, log_ratios, right_horizon, rows, tangents)
            if max(left, right) > best_value:
                best_value, best_horizon = (left, left_horizon) if left > right else (right, right_horizon)
            if right > left or (right == left and middle < indices[point]):
                low = middle + 1
            else:
                high = middle
    return best_value, best_horizon


@cache
def compile_kernels() -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Return ``solve_at_horizon`` and ``search_horizons``, compiled. This imports Numba."""
    from numba.extending import register_jitable

    from ata_verify.jit import compile_kernel

    for function in (_subtract, solve_at_horizon, decode_horizon, encode_horizon):
        register_jitable(error_model="numpy")(function)
    kernels: tuple[Any, Any] = solve_at_horizon, search_horizons
    return compile_kernel(kernels[0]), compile_kernel(kernels[1])
