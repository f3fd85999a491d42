"""The numeric patterns that show that rows or columns are not means. docs/tables.md lists them.

Each function takes entries as floats, with NaN for those that are not numbers.
"""

import re
from collections.abc import Sequence
from itertools import compress

import numpy as np

from ata_verify.arithmetic.array_types import Floats
from ata_verify.conversion.float_digits import get_last_digit_units
from ata_verify.conversion.tables.cell_types import is_counter
from ata_verify.conversion.tables.labels import are_paired_labels, get_label_stem, has_role_word, may_label_uncertainty

_MIN_TIMESTAMP = 10**8  # In seconds since 1970.
_MIN_COUNT = 100
_MIN_LONE_COUNT = 10
_MIN_MEAN_TO_ERROR_RATIO = 5
_MIN_LOG_ROW_COUNT = 8
_MAX_INTEGER_RATIO = 0.05  # A continuous measurement is rarely an integer.
_MAX_SUMMARY_ERROR_RATIO = 0.03  # Of the range of a column.
_LOWER_LABEL = re.compile(r"lo|low|lower|lwr|lb|lcl|lower[ _](bound|limit)", re.IGNORECASE)
_UPPER_LABEL = re.compile(r"hi|high|upper|upr|ub|ucl|upper[ _](bound|limit)", re.IGNORECASE)
_MIDDLE_LABEL = re.compile(r"mid|med|mod|normal", re.IGNORECASE)


def find_integer_columns(entries: Floats) -> list[int]:
    """Return the columns of integers that are unlike the others, as identifiers, counts and timestamps are."""
    if len(entries) < 2 or entries.shape[1] < 2:
        return []
    is_integer = entries == np.floor(entries)
    is_integer_column = is_integer.all(axis=0)
    minima, magnitudes = entries.min(axis=0), np.abs(entries).max(axis=0)
    is_suspect = (minima > _MIN_TIMESTAMP) & (minima > 1000 * magnitudes.min())
    if len(magnitudes) > 2:
        is_suspect |= (minima >= _MIN_COUNT) & (minima > 10 * np.sort(magnitudes)[-2])
    if not is_integer_column.all() and is_integer[:, ~is_integer_column].mean() <= _MAX_INTEGER_RATIO:
        max_fraction = magnitudes[~is_integer_column].max()
        distinct_counts = np.array([len(set(column)) for column in entries.T])
        is_suspect |= minima > max(1, 10 * max_fraction)
        is_suspect |= (distinct_counts > 2) & (magnitudes > 2 * max_fraction)
        is_suspect |= (distinct_counts > 1) & (len(entries) >= _MIN_LOG_ROW_COUNT)
        is_suspect |= list(map(_is_cyclic_counter, entries.T))
    return list(map(int, np.flatnonzero(is_integer_column & is_suspect)))


def find_interval_columns(entries: Floats, labels: Sequence[str]) -> list[int]:
    """Return two columns such as ``lo`` and ``hi`` if they enclose another in every row, unless that is ``medium``."""
    lower, upper = (
        next((column for column, label in enumerate(labels) if pattern.fullmatch(label)), None)
        for pattern in (_LOWER_LABEL, _UPPER_LABEL)
    )
    if lower is None or upper is None or any(map(_MIDDLE_LABEL.match, labels)):
        return []
    is_enclosed = ((entries[:, [lower]] <= entries) & (entries <= entries[:, [upper]])).all(axis=0)
    return [lower, upper] if is_enclosed.sum() > 2 else []


def find_derived_columns(entries: Floats, labels: Sequence[str]) -> list[int]:
    """Return the columns whose numbers and labels together show a statistic, though neither would alone.

    Pass the transpose and the rows' names to find such rows.
    """
    if entries.shape[1] < 2 or not np.isfinite(entries).all():
        return []
    if _has_alternating_errors(entries) and are_paired_labels(labels):
        return list(range(1, len(labels), 2))
    columns = (
        _find_uncertainty_columns(entries, labels)
        or (_find_lone_counts(entries[0], labels) if len(entries) == 1 else [])
        or ([len(labels) - 1] if _is_last_column_statistic(entries) and _is_last_label_unlike(labels) else [])
    )
    return [column for column in columns if not has_role_word(labels[column])]


def _has_alternating_errors(entries: Floats) -> bool:
    """Return whether every second column is non-negative, and much smaller than the one before it."""
    means, errors = entries[:, :-1:2], entries[:, 1::2]
    is_small = _MIN_MEAN_TO_ERROR_RATIO * errors.max(axis=0) <= np.abs(means).max(axis=0)
    return bool(is_small.all() and (errors >= 0).all())


def _find_uncertainty_columns(entries: Floats, labels: Sequence[str]) -> list[int]:
    """Return the small non-negative columns that have a label such as "spread"."""
    magnitudes = np.abs(entries).max(axis=0)
    if may_label_uncertainty(labels[int(magnitudes.argmax())]):  # As in "noise 1", "noise 2".
        return []
    is_small = (entries >= 0).all(axis=0) & (magnitudes > 0) & (2 * magnitudes <= magnitudes.max())
    return [column for column in np.flatnonzero(is_small).tolist() if may_label_uncertainty(labels[column])]


def _find_lone_counts(row: Floats, labels: Sequence[str]) -> list[int]:
    """Return the integers that are ten times the other entries of the only row, unless their labels are alike."""
    is_integer = row == np.floor(row)
    if np.count_nonzero(~is_integer) > 1:
        is_count = is_integer & (row >= _MIN_LONE_COUNT) & (row > 10 * np.abs(row[~is_integer]).max())
    else:
        is_count = is_integer & (row >= _MIN_COUNT) & (row > 10 * np.sort(np.abs(row))[-2]) & (len(row) > 2)
    if not is_count.any():
        return []
    stems = set(map(get_label_stem, compress(labels, ~is_count)))
    candidates = np.flatnonzero(is_count).tolist()
    return [column for column in candidates if get_label_stem(labels[column]) not in stems]


def _is_last_column_statistic(entries: Floats) -> bool:
    """Return whether the last column has the numbers of an error, a count, a prior, or the others' average or SD."""
    others, last_column = entries[:, :-1], entries[:, -1]
    if others.shape[1] < 2:
        return False
    magnitudes = np.abs(others).max(axis=0)
    is_positive = (last_column > 0).all()
    is_error = is_positive and _MIN_MEAN_TO_ERROR_RATIO * last_column.max() <= magnitudes.min()
    is_large = last_column.min() >= max(_MIN_LONE_COUNT, 10 * magnitudes.max())
    is_count = is_large and not (last_column % 1).any() and (others % 1).any()
    is_prior = is_positive and len(entries) > 3 and np.isclose(last_column.sum(), 1)
    tolerance = get_last_digit_units(last_column).min() / 2
    is_sd = len(set(last_column)) > 2 and any(
        np.allclose(others.std(axis=1, ddof=ddof), last_column, atol=tolerance) for ddof in (0, 1)
    )
    return bool(is_error or is_count or is_prior or is_sd or _is_last_row_average(entries.T))


def _is_last_label_unlike(labels: Sequence[str]) -> bool:
    """Return whether the last label is a word, and the others are a series such as A, B or arm 1, arm 2."""
    *other_stems, stem = map(get_label_stem, labels)
    is_word = len(stem) > 2 or not stem.isascii()
    return is_word and len(set(other_stems)) == 1 and stem != other_stems[0]


def is_last_row_summary(entries: Floats) -> bool:
    """Return whether the last row is the sum of two or more rows, or to its last digit the average of three or more."""
    others, last_row = entries[:-1], entries[-1]
    if len(others) < 2 or not np.isfinite(entries).all() or len(set(last_row)) < 2:
        return False
    is_sum = (others > 0).all() and np.allclose(others.sum(axis=0), last_row, rtol=1e-9, atol=0)
    return bool(is_sum) or _is_last_row_average(entries)


def _is_last_row_average(entries: Floats) -> bool:
    others, last_row = entries[:-1], entries[-1]
    ranges = np.ptp(others, axis=0)
    if len(others) < 3 or np.count_nonzero(ranges) < 2 or len(set(last_row)) < 2:
        return False
    tolerances = np.minimum(get_last_digit_units(entries.ravel()).min() / 2, _MAX_SUMMARY_ERROR_RATIO * ranges)
    return bool(np.allclose(others.mean(axis=0), last_row, rtol=1e-9, atol=tolerances))


def _is_cyclic_counter(column: Floats) -> bool:
    """Return whether ``column`` repeats 0, 1, ... or 1, 2, ..., as the controls of a long table do."""
    period = len(set(column))
    is_periodic = 2 * period <= len(column) and bool((column[period:] == column[:-period]).all())
    return is_periodic and is_counter(column[:period].tolist())
