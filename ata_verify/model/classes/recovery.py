"""Restore the linear equalities that rounding has broken.

The constant is discontinuous in them: a column of features that is dependent but for 1e-17 adds a dimension to the
class, and two best means that differ by 1e-17 give a constant near 1e17. Each function takes exact arrays and a
``tolerance``, the relative rounding error of the input. It changes no number by much more than that.
"""

from fractions import Fraction

import numpy as np

from ata_verify.arithmetic.array_types import Floats
from ata_verify.arithmetic.linear_systems import LinearSystem
from ata_verify.arithmetic.number_arrays import (
    Array,
    create_zeros,
    multiply,
    round_to_decimals,
    to_floats,
    to_rationals,
)
from ata_verify.caller_syntax import format_option
from ata_verify.conversion.rounding.rational_recovery import recover_rationals
from ata_verify.errors import InputError
from ata_verify.model.families.base import Domain

_MAX_AMPLIFICATION = 100  # The largest ratio of a change to the rounding error that causes it.
_RECOVERY_ODDS = 1e3
_MAX_SHORT_DENOMINATOR = 10**6


def recover_dependent_columns(features: Array, tolerance: float) -> tuple[Array, list[int]]:
    """Make each column that is nearly a combination of earlier ones exactly so. Return the changed columns too."""
    features = features.copy()
    independent_columns: list[int] = []
    changed_columns = []
    for column in range(features.shape[1]):
        values, earlier = features[:, column], features[:, independent_columns]
        combination = _fit_span(values, earlier, tolerance) if independent_columns else None
        if combination is None:
            if any(values):
                independent_columns.append(column)
        elif (multiply(earlier, LinearSystem(earlier).solve(values[:, None]))[:, 0] != values).any():
            features[:, column] = multiply(earlier, combination[:, None])[:, 0]
            changed_columns.append(column)
    return features, changed_columns


def recover_span_member(means: Array, features: Array, tolerance: float, domain: Domain) -> Array:
    """Return a nearby member of the span, in which near ties are ties; or ``means`` if no member is near."""
    if not features.size:
        return means
    coefficients = LinearSystem(features).solve(means[:, None])[:, 0]
    if (multiply(features, coefficients[:, None])[:, 0] != means).any():
        fitted_coefficients = _fit_span(means, features, tolerance)
        if fitted_coefficients is None:
            return means
        coefficients = fitted_coefficients
    radius = tolerance * float((np.abs(to_floats(features)) @ np.abs(to_floats(coefficients))).max())
    floats = to_floats(means)

    equations = [
        (features[control], limit)
        for limit in (domain.lower, domain.upper)
        if limit is not None
        for control in np.flatnonzero(np.abs(floats - limit) <= radius)
    ]
    order = np.argsort(-floats)
    tie_indices = np.flatnonzero(-np.diff(floats[order]) <= radius)
    equations += [(features[order[index]] - features[order[index + 1]], 0) for index in tie_indices]
    # Rounded features may admit no vector with all the ties, so fall back to the ties for the best mean.
    top_tie_count = int((tie_indices == np.arange(len(tie_indices))).sum())
    required_count = len(equations) - len(tie_indices) + top_tie_count
    for selected in (equations, equations[:required_count]):
        matrix = np.array([row for row, _ in selected], dtype=object).reshape(len(selected), features.shape[1])
        projected = _project(coefficients, matrix, to_rationals([Fraction(limit) for _, limit in selected]))
        if projected is not None:
            recovered = multiply(features, projected[:, None])[:, 0]
            if np.abs(to_floats(recovered - means)).max() <= _MAX_AMPLIFICATION * radius:
                return recovered
    raise InputError(
        "some means differ from the best mean or from an end of the domain only by rounding, and no coefficients make "
        f"them equal; write the features as exact fractions, or use {format_option('as_written', True)}"
    )


def recover_active_constraints(means: Array, matrix: Array, bounds: Array, tolerance: float, domain: Domain) -> Array:
    """Return nearby means at which the nearly active inequalities are equalities; or ``means`` if there are none."""
    slacks = to_floats(bounds - multiply(matrix, means[:, None])[:, 0])
    magnitude = float(np.abs(to_floats(means)).max())
    is_active = np.abs(slacks) <= tolerance * magnitude * np.abs(to_floats(matrix)).sum(axis=1)
    if not slacks[is_active].any():
        return means

    # Equal means move together, the ends of the domain stay, and short decimals move only if they must.
    values = list(dict.fromkeys(means))
    membership = to_rationals([[Fraction(mean == value) for value in values] for mean in means])
    is_interior = np.array([value not in (domain.lower, domain.upper) for value in values])
    is_long = np.array([value.denominator > _MAX_SHORT_DENOMINATOR for value in values])
    residuals = bounds[is_active] - multiply(matrix[is_active], means[:, None])[:, 0]
    for is_movable in (is_interior & is_long, is_interior):
        directions = membership[:, is_movable]
        changes = _project(create_zeros(directions.shape[1]), multiply(matrix[is_active], directions), residuals)
        if changes is not None and np.abs(to_floats(changes)).max() <= _MAX_AMPLIFICATION * tolerance * magnitude:
            return np.asarray(means + multiply(directions, changes[:, None])[:, 0])
    return means


def _project(point: Array, matrix: Array, right_side: Array) -> Array | None:
    """Satisfy ``matrix``·x = ``right_side`` by changing the entries of ``point`` with the largest coefficients."""
    if not len(matrix):
        return point
    order = np.argsort(-np.abs(to_floats(matrix)).max(axis=0), kind="stable")
    projected = LinearSystem(matrix[:, order]).project(point[order], right_side)
    return None if projected is None else projected[np.argsort(order)]


def _fit_span(values: Array, columns: Array, tolerance: float) -> Array | None:
    """Return short coefficients with which ``columns`` give ``values`` but for rounding, or ``None``."""
    matrix, target = to_floats(columns), to_floats(values)
    scales = np.abs(matrix).max(axis=0)
    coefficients = np.linalg.lstsq(matrix / scales, target)[0] / scales
    coefficients += np.linalg.lstsq(matrix / scales, target - matrix @ coefficients)[0] / scales
    radius = tolerance * min(float((np.abs(matrix) @ np.abs(coefficients)).max()), 1e3 * float(np.abs(target).max()))

    def is_fit(candidate: Floats) -> bool:
        return bool(np.abs(matrix @ candidate - target).max() <= radius)

    if not is_fit(coefficients):
        return None
    decimals = round_to_decimals(coefficients, 16)
    simple_values = decimals.copy()
    for index, value in recover_rationals(coefficients, radius / scales, _RECOVERY_ODDS).items():
        simple_values[index] = to_rationals([value])[0]
    return simple_values if is_fit(to_floats(simple_values)) else decimals
