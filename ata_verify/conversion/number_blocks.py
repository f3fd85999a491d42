"""Convert a block of numbers to exact values. Each change is recorded as a reading: a sentence for the user."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ata_verify.arithmetic.array_types import Indices, Mask
from ata_verify.arithmetic.floats import to_float
from ata_verify.arithmetic.lazy_sequence import LazySequence, build_at_index
from ata_verify.conversion import fields
from ata_verify.conversion.numeric_literals import FLOAT32_EPSILON, Literals, Locator, index_literals
from ata_verify.conversion.rounding.ambiguity import EntryComparer, describe_literal
from ata_verify.conversion.rounding.float32_detection import find_float32_literals, narrow_to_float32
from ata_verify.conversion.rounding.radii import QuantityKind
from ata_verify.conversion.rounding.value_matching import Matching, match_values
from ata_verify.conversion.scalars import MIN_ROUNDED_DIGITS, format_literal
from ata_verify.errors import InputError

_MAX_FLOAT64_SUM_ERROR = 1e-11  # Probabilities that miss 1 by more were not computed in float64.
_MAX_EXACT_VARIANCE_DENOMINATOR = 10**24
_MAX_FIELD_DEPTH = 2
_MAX_LISTED_CHANGES = 10_000


@dataclass(frozen=True)
class NumberBlock:
    """Exact numbers. ``literal_indices`` and ``value_indices`` are indexed by parameter, control and state.

    ``values`` are distinct and ascending. ``is_inexact`` marks those that are rounded and matched no exact value.
    ``epsilon`` is the largest machine epsilon of a literal that may be rounded, or 0.
    """

    literal_indices: Indices
    literals: Literals
    value_indices: Indices
    values: LazySequence[Fraction]
    is_inexact: Mask
    epsilon: float
    readings: list[str]


def format_repeats(count: int) -> str:
    """Return the suffix of a reading that applies to ``count`` entries, of which it names one."""
    return f" (and {count - 1:,} more like it)" if count > 1 else ""


def convert_block(
    numbers: Sequence[Any] | NDArray[Any],
    shape: tuple[int, int, int],
    locate: Locator,
    kind: QuantityKind,
    *,
    as_written: bool = False,
    are_decimals_exact: bool = False,
) -> NumberBlock:
    """Convert a flat sequence of numbers to exact values.

    Parameters
    ----------
    numbers : Sequence or ndarray
        Floats, integers, fractions or strings, in row-major order.
    shape : tuple[int, int, int]
        The numbers of parameters, controls and states.
    locate : Locator
        Describes a position in ``numbers``, for readings and errors.
    kind : QuantityKind
        What the numbers measure.
    as_written : bool
        Whether to treat every literal as exact.
    are_decimals_exact : bool
        Whether a decimal of up to 14 digits is exact even if it looks like a rounded float32 value or fraction.

    Raises
    ------
    InputError
        If an item is not a finite number, or if two entries are too close to be called different.
    """
    flat_indices, literals = index_literals(numbers, locate)
    literal_indices = flat_indices.reshape(shape)
    readings = []
    if literals.padded_count:
        readings = ["floats printed with over 17 digits are read as their shortest decimals"]
    is_float32 = np.zeros(len(literals.floats), dtype=bool)
    if not as_written:
        with np.errstate(all="ignore"):
            is_float32 = find_float32_literals(literals) & (literals.is_rounded | (not are_decimals_exact))
            is_suspected = kind.is_distribution and _has_large_sum_error(literals, literal_indices)
            narrowed = narrow_to_float32(literals, is_float32, is_suspected=is_suspected)
        if narrowed:
            if (narrowed.floats != literals.floats).any():
                readings = ["the long values are all float32 numbers, and are read as their shortest decimals"]
            literals = narrowed
            is_float32[:] = False

    matching = match_values(literals, kind, as_written=as_written)
    # Only rounded literals are merged. Without them, a table of floats is usually indexed by value already.
    can_merge = bool(matching.radii.any())
    is_identity = not can_merge and np.array_equal(matching.value_indices, np.arange(len(literals.floats)))
    value_indices = flat_indices if is_identity else matching.value_indices.take(flat_indices)
    if not as_written:
        comparer = EntryComparer(literal_indices, value_indices, literals, matching, kind, locate)
        with np.errstate(all="ignore"):
            comparer.merge_rounded_values()
            if is_float32.any():
                comparer.reject_float32_neighbors(is_float32)
            comparer.reject_near_misses()
            if not are_decimals_exact:
                comparer.reject_rounded_fractions()
    if can_merge or matching.is_changed.any():
        readings += _describe_changes(flat_indices, value_indices, literals, matching, locate)

    epsilon = FLOAT32_EPSILON if is_float32.any() else float(literals.epsilons[literals.is_rounded].max(initial=0))
    values, is_inexact = matching.values, matching.is_inexact
    if can_merge:
        value_indices, values, is_inexact = _drop_unused_values(value_indices, matching)
    return NumberBlock(literal_indices, literals, value_indices.reshape(shape), values, is_inexact, epsilon, readings)


def _drop_unused_values(value_indices: Indices, matching: Matching) -> tuple[Indices, LazySequence[Fraction], Mask]:
    """Return the value indices, the values and ``is_inexact``, without the values that merging left unused."""
    is_used = np.zeros(len(matching.values), dtype=bool)
    is_used[value_indices] = True
    if is_used.all():
        return value_indices, matching.values, matching.is_inexact
    get_value = partial(build_at_index, matching.values.__getitem__, np.flatnonzero(is_used))
    values = LazySequence(get_value, matching.values.floats[is_used])
    return (np.cumsum(is_used) - 1)[value_indices], values, matching.is_inexact[is_used]


def recover_values(numbers: Sequence[Any], locate: Locator) -> list[Fraction]:
    """Return each number as the simple rational that it rounds, or as written. No two are compared.

    Errors are taken as relative to the largest number.

    >>> recover_values([0.1 + 0.2, 1 / 3, "0.25"], str)
    [Fraction(3, 10), Fraction(1, 3), Fraction(1, 4)]
    """
    literal_indices, literals = index_literals(numbers, locate)
    with np.errstate(all="ignore"):
        literals = narrow_to_float32(literals, find_float32_literals(literals) & literals.is_rounded) or literals
    max_magnitude = float(np.abs(literals.floats).max())
    matching = match_values(literals, QuantityKind(is_signed=True, noise_sd=max_magnitude / 1000))
    return [matching.values[index] for index in matching.value_indices[literal_indices].tolist()]


def _has_large_sum_error(literals: Literals, literal_indices: Indices) -> bool:
    with np.errstate(all="ignore"):
        sums = literals.floats[literal_indices].sum(axis=2)
        return bool(np.abs(sums - 1).max() > _MAX_FLOAT64_SUM_ERROR)


def _describe_changes(
    literal_indices: Indices, value_indices: Indices, literals: Literals, matching: Matching, locate: Locator
) -> list[str]:
    """Return one reading for each pair of a changed literal and its value, in order of first occurrence."""
    is_merged = value_indices != matching.value_indices[literal_indices]
    positions = np.flatnonzero(is_merged | matching.is_changed[literal_indices])
    changes = literal_indices[positions] * len(matching.values) + value_indices[positions]
    _, first_indices, counts = np.unique(changes, return_index=True, return_counts=True)
    order = np.argsort(first_indices)
    readings = []
    for change in order[:_MAX_LISTED_CHANGES].tolist():
        position = positions.item(first_indices[change])
        value_index = value_indices.item(position)
        if matching.is_inexact[value_index]:
            value = repr(matching.values.floats.item(value_index))
        else:
            value = format_literal(matching.values[value_index])
        literal = describe_literal(literals, literal_indices.item(position))
        readings.append(f"{locate(position)}: {literal} is read as {value}{format_repeats(counts.item(change))}")
    if unlisted_count := counts[order[_MAX_LISTED_CHANGES:]].sum():
        readings.append(f"{unlisted_count:,} more entries are read as a value within their rounding error")
    return readings


def convert_field(value: Any, key: str, quantity: QuantityKind, readings: list[str]) -> Any:
    """Return a small field such as ``rewards`` with its rounded numbers made exact, and append to ``readings``."""
    leaves: list[Any] = []
    _map_leaves(leaves.append, value, key)
    if not any(map(_may_be_rounded, leaves)):
        return value
    try:
        index_literals(leaves, str)
    except InputError:  # Labels, or invalid values for which the field's own parser has a better message.
        return value
    block = convert_block(leaves, (1, len(leaves), 1), lambda _: key, quantity, are_decimals_exact=True)
    readings += block.readings
    exact_values = (block.values[index] for index in block.value_indices.ravel().tolist())
    return _map_leaves(lambda _: next(exact_values), value, key)


def get_field_epsilon(value: Any, key: str) -> float:
    """Return the largest machine epsilon of the rounded numbers in a valid field, or 0."""
    leaves: list[Any] = []
    _map_leaves(leaves.append, value, key)
    if not (candidates := list(filter(_may_be_rounded, leaves))):
        return 0.0
    _, literals = index_literals(candidates, lambda _: key)
    return float(literals.epsilons[literals.is_rounded].max(initial=0))


def _map_leaves(function: Callable[[Any], Any], value: Any, key: str, depth: int = 0) -> Any:
    if isinstance(value, Mapping) and depth == 0:
        return {name: _map_leaves(function, item, key, 1) for name, item in value.items()}
    if fields.is_list(value) and depth < _MAX_FIELD_DEPTH:
        return [_map_leaves(function, item, key, depth + 1) for item in fields.require_list(value, key)]
    return function(value)


def _may_be_rounded(value: object) -> bool:
    if isinstance(value, float | Decimal | str):
        text = str(value)
        return len(text) > MIN_ROUNDED_DIGITS and "/" not in text and text.strip()[-1:].isdigit()
    return isinstance(value, np.floating)


def convert_variances(
    variance: Any, sd: Any, controls: Sequence[str], readings: list[str] | None
) -> tuple[Fraction, ...]:
    """Return each control's exact variance, and append to ``readings``. If that is ``None``, read values as written."""
    if readings is None:
        return fields.parse_variances(variance, sd, controls)
    kind = QuantityKind(is_positive=True)
    variances = fields.parse_variances(
        convert_field(variance, "variance", kind, readings), convert_field(sd, "sd", kind, readings), controls
    )
    deviations = fields.require_list(sd, "sd") if fields.is_list(sd) else [sd]
    if not any(map(_may_be_rounded, deviations)):
        return variances

    # An sd of sqrt(2) denotes a variance of 2, so the squares of rounded values are converted again.
    squares = [
        to_float(square) if square.denominator > _MAX_EXACT_VARIANCE_DENOMINATOR and 1e-100 < square < 1e100 else square
        for square in variances
    ]
    return fields.parse_variances(convert_field(squares, "sd squared", kind, readings), None, controls)
