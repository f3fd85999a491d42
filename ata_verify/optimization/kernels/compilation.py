"""The kernels, compiled with Numba. Importing this module imports Numba; the first call of a kernel compiles it."""

import inspect
from collections.abc import Callable
from functools import wraps
from math import inf, isnan, sqrt
from pathlib import Path
from types import FunctionType
from typing import Any

from numba.extending import is_jitted, overload, register_jitable

from ata_verify.jit import compile_kernel
from ata_verify.optimization.kernels import primitives, simplex
from ata_verify.optimization.kernels.cache_key import CACHE_KEY

# Helpers are called only from compiled code, and their wrappers would double the compilation time. Without the
# Numba runtime they cannot allocate, but they do no reference counting.
_JIT_OPTIONS: Any = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}


def _implements(primitive: Callable[..., Any]) -> Callable[[Callable[..., Any]], None]:
    """Make compiled code call the decorated loop in place of ``primitive``."""

    def register(loop: Callable[..., Any]) -> None:
        get_loop = wraps(loop)(lambda *arguments: loop)  # Numba reads the parameters from its signature.
        overload(primitive, strict=False, jit_options=_JIT_OPTIONS)(get_loop)

    return register


@_implements(primitives.substitute_bounds)
def _substitute_bounds(tableau: Any, active: Any, inactive: Any, constraints: Any, count: Any) -> None:
    for row in range(len(tableau)):
        added = tableau[row, len(inactive) : len(inactive) + count]
        for index in range(len(added)):
            added[index] = 0.0
    for column in range(len(inactive)):
        if inactive[column] < 0:
            weights = constraints[~inactive[column]]
            for row in range(len(tableau)):
                added, coefficient = tableau[row, len(inactive) : len(inactive) + count], tableau[row, column]
                if coefficient:
                    for index in range(len(added)):
                        added[index] += coefficient * weights[index]
    for row in range(len(tableau)):
        if row == len(active) or active[row] < 0:
            added = tableau[row, len(inactive) : len(inactive) + count]
            terms = constraints[row if row == len(active) else ~active[row]]
            for index in range(len(added)):
                added[index] += terms[index]


@_implements(primitives.exchange_column)
def _exchange_column(tableau: Any, row: Any, column: Any, width: Any) -> None:
    quotients, pivot = tableau[row], tableau[row, column]
    quotients[column] = 1.0
    for index in range(width):
        quotients[index] /= pivot
    for other_row in range(len(tableau)):
        entries, coefficient = tableau[other_row], tableau[other_row, column]
        if coefficient and other_row != row:
            entries[column] = 0.0
            for index in range(width):
                entries[index] -= coefficient * quotients[index]


@_implements(primitives.extract_point)
def _extract_point(tableau: Any, inactive: Any, out: Any) -> None:
    for index in range(len(out)):
        out[index] = 0.0
    for column in range(len(inactive)):
        if inactive[column] < 0:
            out[~inactive[column]] = tableau[len(out), column]


@register_jitable(**_JIT_OPTIONS)
def _find_next_weight(weights: Any, column: Any) -> Any:
    """Return the first non-zero weight after ``column`` and its index. If there is none, return 0 and ``column``."""
    for index in range(column + 1, len(weights)):
        if weights[index]:
            return weights[index], index
    return 0.0, column


@_implements(primitives.compute_row_totals)
def _compute_row_totals(table: Any, slots: Any, weights: Any, out: Any) -> None:
    for row in range(len(out)):
        out[row] = 0.0
    weight0, column0 = _find_next_weight(weights, -1)
    while weight0:  # Four columns in each pass save most loads and stores of `out`.
        weight1, column1 = _find_next_weight(weights, column0)
        weight2, column2 = _find_next_weight(weights, column1)
        weight3, column3 = _find_next_weight(weights, column2)
        slots0, slots1, slots2, slots3 = slots[column0], slots[column1], slots[column2], slots[column3]
        for row in range(len(out)):
            total = out[row] + weight0 * table[slots0[row]] + weight1 * table[slots1[row]]
            out[row] = total + weight2 * table[slots2[row]] + weight3 * table[slots3[row]]
        weight0, column0 = _find_next_weight(weights, column3)


@_implements(primitives.mask_values)
def _mask_values(values: Any, is_masked: Any) -> None:
    for index in range(len(values)):
        values[index] = inf if is_masked[index] else values[index]


@_implements(primitives.copy_values)
def _copy_values(source: Any, out: Any) -> None:
    for index in range(len(source)):
        out[index] = source[index]


@_implements(primitives.copy_normalized_rows)
def _copy_normalized_rows(table: Any, slots: Any, rows: Any, rhs: Any, out: Any, start: Any) -> None:
    scales = out[len(slots), start : start + len(rows)]
    for index in range(len(rows)):
        scales[index] = 0.0
    for column in range(len(slots)):
        entries = out[column, start : start + len(rows)]
        for index in range(len(rows)):
            entries[index] = table[slots[column, rows[index]]]
            scales[index] += entries[index] * entries[index]
    for index in range(len(rows)):
        scales[index] = 1 / sqrt(scales[index])
    for column in range(len(slots)):
        entries = out[column, start : start + len(rows)]
        for index in range(len(rows)):
            entries[index] *= scales[index]
    for index in range(len(rows)):
        scales[index] *= -rhs


@overload(primitives.to_scalars, inline="always", strict=False)
def _to_scalars(values: Any) -> Any:
    # It is inlined because a function without reference counting must not return an array: the caller would free it.
    return lambda values: values


@_implements(primitives.find_minimum)
def _find_minimum(values: Any) -> Any:
    best_index, minimum = 0, inf
    for index in range(len(values)):
        if not values[index] >= minimum:
            best_index, minimum = index, values[index]
            if isnan(minimum):
                break
    return best_index


def _compile(function: Any) -> Any:
    # Numba's disk cache watches only the file of the kernel itself, so the name has a checksum of all sources.
    renamed = FunctionType(function.__code__, function.__globals__)
    renamed.__qualname__ += f"_{CACHE_KEY}"
    return compile_kernel(renamed)


for _, _function in inspect.getmembers(simplex, inspect.isfunction):
    if _function.__module__ == simplex.__name__:
        register_jitable(**_JIT_OPTIONS)(_function)

run_simplex = _compile(simplex.run_simplex)
evaluate_rows = _compile(simplex.evaluate_rows)

IS_ENABLED = bool(is_jitted(run_simplex))
"""False if ``NUMBA_DISABLE_JIT`` is set."""


def is_cached() -> bool:
    """Return whether the disk cache has the kernels, so that their first calls do not compile them."""
    directory = run_simplex.stats.cache_path
    return bool(directory) and any(Path(str(directory)).glob(f"*{run_simplex.__qualname__}*.nbi"))
