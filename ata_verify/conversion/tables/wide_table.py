"""A table with a row for each parameter, and the checks that it is not a table of another kind."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

import numpy as np

from ata_verify.caller_syntax import format_option
from ata_verify.conversion.tables.cell_types import parse_float, parse_floats
from ata_verify.conversion.tables.labels import (
    CONTROL_LABEL,
    are_observation_names,
    find_outcome_labels,
    find_statistic_labels,
    is_summary_name,
    may_head_labels,
)
from ata_verify.conversion.tables.options import TableOptions, format_choice
from ata_verify.conversion.tables.out_of_scope import reject_preference_matrix
from ata_verify.conversion.tables.patterns import (
    find_derived_columns,
    find_integer_columns,
    find_interval_columns,
    is_last_row_summary,
)
from ata_verify.errors import InputError, format_value
from ata_verify.formatting import format_list

_MAX_SUGGESTED_COLUMNS = 8
_SAMPLE_ROW_COUNT = 100
_MIN_OBSERVATION_COUNT = 20
_MIN_NAMED_OBSERVATION_COUNT = 5
_MAX_DISTINCT_ROW_RATIO = 0.75


@dataclass(frozen=True)
class WideTable:
    """Unconverted entries, with the names of their rows and columns if there are any.

    ``other_labels`` head the columns that contain names or remarks, and ``index_label`` heads the first column if it
    is one of them. Without labels, ``columns`` refers to the entries by numbers from ``first_column_number``.
    """

    row_names: Sequence[str] | None
    labels: Sequence[str] | None
    rows: Any
    other_labels: Sequence[str] = ()
    first_column_number: int = 0
    index_label: str = ""

    def transpose(self) -> WideTable:
        """Exchange the rows and the columns."""
        if isinstance(self.rows, np.ndarray):
            return WideTable(self.labels, self.row_names, self.rows.swapaxes(0, 1))
        return WideTable(self.labels, self.row_names, [list(column) for column in zip(*self.rows, strict=True)])


def resolve_table(table: WideTable, options: TableOptions) -> WideTable:
    """Return ``table`` as parameters × controls. Raise ``InputError`` if it may contain anything but their means."""
    if not len(table.rows):
        return table
    table = _remove_summary_rows(table, options)
    if options.columns is None:
        reject_statistic_columns(table, options)
    if options.transpose is None:
        _reject_rows_of_controls(table, options)
    reject_preference_matrix(table.rows, table.row_names, table.labels, options)
    _reject_observations(table, options)
    return table.transpose() if options.transpose else table


def validate_array(array: Any, options: TableOptions) -> None:
    """Apply the checks of ``resolve_table`` that need no names. One column of an array is one control."""
    table = WideTable(None, None, array)
    reject_preference_matrix(array, None, None, options)
    reject_statistic_columns(table, options)
    _reject_observations(table, options)


def find_skipped_names(names: Sequence[str], options: TableOptions, rows: Any = ()) -> set[str]:
    """Return the names of the totals and averages to skip. Raise ``InputError`` unless ``summary_rows`` is stated.

    ``rows`` are the entries of ``names``. If they are given, a row may be a summary also by its values.
    """
    if options.summary_rows == "keep" or len(names) < 2:
        return set()
    is_alphabet = "m" in names or "M" in names
    summary_names = [name for name in filter(is_summary_name, names) if not (is_alphabet and name in ("n", "N"))]
    if 0 < len(rows) <= _SAMPLE_ROW_COUNT:
        summary_names += _find_derived_rows(names, rows, summary_names)
    if summary_names and options.summary_rows is None:
        raise InputError(
            f"the row {format_list(list(map(format_value, summary_names)))} looks like a total or an average of other "
            "rows, or another statistic; "
            f"use {format_option('summary_rows', 'skip')}, or {format_option('summary_rows', 'keep')} if it is not"
        )
    if summary_names and len(summary_names) == len(names):
        raise InputError(f"every row is a total or an average; use {format_option('summary_rows', 'keep')}")
    return set(summary_names)


def reject_statistic_columns(table: WideTable, options: TableOptions) -> None:
    """Raise ``InputError`` if a column's label or its numbers show that it is no control."""
    labels = list(table.labels or _number_columns(table))
    if len(labels) < 2 and options.transpose is not None:
        return
    suspects = find_statistic_labels(labels) or _find_suspect_labels(table.rows, labels, options)
    if options.names is not None:  # The caller has stated where the means start.
        declared_labels = list(takewhile(may_head_labels, labels)) or labels[:1]
        suspects = [label for label in suspects if label not in declared_labels]
    if suspects:
        raise build_column_error(suspects, replace(table, labels=labels))


def build_column_error(suspects: Sequence[str], table: WideTable) -> InputError:
    """Return the error for columns that may not be controls. It suggests the options that declare the roles."""
    others = [label for label in table.labels or () if label not in suspects]
    has_suggestion = 1 < len(others) <= _MAX_SUGGESTED_COLUMNS
    columns_option = format_option("columns", others) if has_suggestion else format_option("columns")
    return InputError(
        f"the column {format_value(suspects[0])} looks like a statistic or an identifier, not a control; "
        f"list the controls with {columns_option}, or {_format_long_table_remedy()}"
    )


def _reject_observations(table: WideTable, options: TableOptions) -> None:
    """Raise ``InputError`` if the rows repeat or are named as observations are, unless ``samples`` is stated."""
    if options.samples is not None:
        return
    if _has_repeated_binary_rows(table.rows):
        raise build_samples_error("every entry is 0 or 1 and rows repeat")
    if table.row_names is None and _has_repeated_integer_rows(table.rows):
        raise build_samples_error("the entries are integers and rows repeat")
    names = (table.row_names or ())[:_SAMPLE_ROW_COUNT]
    is_long = len(table.rows) >= _MIN_NAMED_OBSERVATION_COUNT
    if is_long and not options.transpose and are_observation_names(table.index_label, names):
        raise build_samples_error(f"the rows are labelled {format_value(table.index_label or names[0])}")


def build_samples_error(evidence: str) -> InputError:
    """Return the error for rows that may be observations."""
    return InputError(
        f"{evidence}, so each row may be one observation, not a parameter; {format_choice('samples')}, "
        f"or {_format_long_table_remedy()}"
    )


def _number_columns(table: WideTable) -> list[str]:
    return [str(table.first_column_number + column) for column in range(len(table.rows[0]))]


def _format_long_table_remedy() -> str:
    return (
        f"if each row describes one control, use {format_option('control_column')} and {format_option('value_column')} "
        f"(and {format_option('parameter_column')} for several parameters)"
    )


def _find_derived_rows(names: Sequence[str], rows: Any, summary_names: list[str]) -> list[str]:
    """Return the names of the rows, other than ``summary_names``, whose numbers are statistics of the rest."""
    entries = parse_floats(rows)
    if not summary_names and is_last_row_summary(entries):
        return [names[-1]]
    kept = [index for index, name in enumerate(names) if name not in summary_names]
    kept_names = [names[index] for index in kept]
    return [kept_names[index] for index in find_derived_columns(entries[kept].T, kept_names)]


def _remove_summary_rows(table: WideTable, options: TableOptions) -> WideTable:
    names = table.row_names or ()
    skipped_names = find_skipped_names(names, options, table.rows)
    if not skipped_names:
        return table
    kept = [index for index, name in enumerate(names) if name not in skipped_names]
    return replace(table, row_names=[names[index] for index in kept], rows=[table.rows[index] for index in kept])


def _reject_rows_of_controls(table: WideTable, options: TableOptions) -> None:
    if control_label := next(filter(CONTROL_LABEL.fullmatch, table.other_labels), None):
        evidence = f"the names are headed {format_value(control_label)}"
    elif len(table.rows[0]) == 1 and options.columns is None:
        evidence = "there is only one column of numbers"
    else:
        return
    raise InputError(
        f"{evidence}, so each row may be a control, not a parameter; {format_choice('transpose')}, "
        f"or {_format_long_table_remedy()}"
    )


def _find_suspect_labels(rows: Any, labels: list[str], options: TableOptions) -> list[str]:
    """Return the labels of the columns whose numbers are identifiers, counts, errors or other statistics."""
    if not len(rows):
        return []
    entries = parse_floats(rows[:_SAMPLE_ROW_COUNT])
    columns = find_interval_columns(entries, labels) or find_integer_columns(entries)
    if not columns and not options.samples:
        columns = find_derived_columns(entries, labels)
    are_counts = not options.samples and (entries == np.floor(entries)).all() and entries.max(initial=0) > 1
    return [labels[column] for column in columns] or (find_outcome_labels(labels) if are_counts else [])


def _has_repeated_binary_rows(rows: Any) -> bool:
    distinct_rows = set()
    for row in rows:
        key = tuple(row)
        if not all(parse_float(entry) in (0, 1) for entry in key):
            return False
        distinct_rows.add(key)
    return len(distinct_rows) < len(rows)


def _has_repeated_integer_rows(rows: Any) -> bool:
    entries = parse_floats(rows[:_SAMPLE_ROW_COUNT])
    if len(entries) < _MIN_OBSERVATION_COUNT or (entries != np.floor(entries)).any():
        return False
    return len(np.unique(entries, axis=0)) <= _MAX_DISTINCT_ROW_RATIO * len(entries)
