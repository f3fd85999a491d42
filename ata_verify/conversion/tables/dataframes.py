"""Extract names and rows from a pandas DataFrame, without importing pandas."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from ata_verify.caller_syntax import format_option
from ata_verify.conversion.fields import format_label
from ata_verify.conversion.scalars import parse_integer
from ata_verify.conversion.tables.cell_types import INDEX_LABEL, is_counter, is_malformed_number
from ata_verify.conversion.tables.labels import find_column, find_statistic_labels, may_head_labels
from ata_verify.conversion.tables.options import TableOptions
from ata_verify.conversion.tables.out_of_scope import reject_out_of_scope_labels, reject_transition_list
from ata_verify.conversion.tables.wide_table import WideTable, build_column_error, find_skipped_names, resolve_table
from ata_verify.errors import InputError, format_value

_NUMERIC_STRING = re.compile(r"[-+\d.eE/ ]*\d\.?\s*")


def convert_dataframe(frame: Any, options: TableOptions) -> WideTable:
    """Return the names and the entries of ``frame``. The default labels 0, 1, ... are not names.

    Leading columns that contain an index or names, as ``reset_index`` produces, replace the frame's index.
    """
    if not len(frame.columns):
        raise InputError("the table has no columns; give one for each control")
    all_labels = [format_label(label) for label in (*frame.index.names, *frame.columns) if label is not None]
    reject_out_of_scope_labels(all_labels)
    if options.columns is None:
        reject_transition_list(frame.iloc[:1000].to_numpy())
    if options.parameter_column is not None:
        frame = frame.set_index(frame.columns[find_column(options.parameter_column, get_labels(frame))])
    elif options.names:
        name_count = parse_integer(int(options.names), "names", maximum=len(frame.columns) - 1)
        frame = frame.set_index(list(frame.columns[:name_count]))
    elif options.names is None and options.columns is not None:
        frame = _set_index_from_ignored_columns(frame, options)
    elif options.names is None:
        frame = _set_detected_index(frame)
    if options.columns is not None:
        frame = frame.iloc[:, [find_column(label, get_labels(frame)) for label in options.columns]]
    elif not options.samples:
        _reject_text_columns(frame)
    mean_labels = set(get_labels(frame))
    other_labels = [label for label in all_labels if label not in mean_labels]
    is_indexed = bool(other_labels) and other_labels[0] == all_labels[0] and options.parameter_column is None
    index_label = other_labels[0] if is_indexed else ""
    names, labels = _format_labels(frame.index), _format_labels(frame.columns)
    table = WideTable(names, labels, _extract_rows(frame), other_labels, index_label=index_label)
    if options.columns is None and options.names is None:
        _reject_coordinates(table)
    return table


def resolve_dataframe(frame: Any) -> WideTable:
    """Return the table of means in ``frame``, for a caller that takes no table options."""
    options = TableOptions()
    try:
        return resolve_table(convert_dataframe(frame, options), options)
    except InputError as error:
        raise InputError(f"{error}. Table options are keywords of av.load, which also takes a DataFrame") from None


def convert_series(rows: Sequence[Any]) -> tuple[list[str] | None, list[Any]]:
    """Return the labels of the first Series in ``rows``, and the entries of each Series in that order."""
    first_index = rows[0].index
    for row in rows:
        if not row.index.equals(first_index) and not (row.index.is_unique and set(row.index) == set(first_index)):
            raise InputError("the Series have different labels; give each one entry for every control")
    aligned_rows = [row if row.index.equals(first_index) else row.reindex(first_index) for row in rows]
    labels = _format_labels(first_index)
    if suspects := find_statistic_labels(labels or ()):
        raise InputError(
            f"the entry {format_value(suspects[0])} looks like a statistic or an identifier, not a control; "
            f"drop it from the Series, or if it is a control, pass series.tolist() with {format_option('controls')}"
        )
    return labels, [row.to_numpy() for row in aligned_rows]


def extract_series(means: Any) -> Any:
    """Return the only row or column of a DataFrame as a Series."""
    if len(means) == 1:
        options = TableOptions(transpose=False)
        table = resolve_table(convert_dataframe(means, options), options)
        return means.iloc[:, len(means.columns) - len(table.rows[0]) :].iloc[0]
    if len(means.columns) == 2 and _is_name_column(means.iloc[:, 0]):
        means = means.set_index(means.columns[0])
    if len(means.columns) != 1:
        raise InputError(f"expected one row or column of means, but the DataFrame has the shape {means.shape}")
    return means.iloc[:, 0]


def get_labels(frame: Any) -> list[str]:
    """Return the column labels of ``frame`` as text."""
    return [format_label(label).strip() for label in frame.columns]


def _set_detected_index(frame: Any) -> Any:
    while len(frame.columns) > 1 and len(frame):
        first_column = frame.iloc[:, 0]
        if _is_name_column(first_column):
            return frame.iloc[:, 1:].set_axis(list(first_column))
        if not INDEX_LABEL.fullmatch(str(frame.columns[0])):
            _reject_ambiguous_counter(frame)
            break
        frame = frame.iloc[:, 1:].set_axis(list(first_column))
    return frame


def _set_index_from_ignored_columns(frame: Any, options: TableOptions) -> Any:
    """Name unnamed rows after the first ignored column of distinct words, or else after an index or a coordinate."""
    if frame.index.dtype.kind not in "iu":
        return frame
    labels = get_labels(frame)
    chosen = [find_column(label, labels) for label in options.columns or ()]
    ignored = [index for index in range(len(labels)) if index not in chosen]
    text_columns = [index for index in ignored if _is_name_column(frame.iloc[:, index])]
    if text_columns:
        names = frame.iloc[:, text_columns[0]]
        frame = frame[~names.isin(find_skipped_names(list(names), options))]
    for index in text_columns + [index for index in ignored if may_head_labels(labels[index])]:
        if frame.iloc[:, index].is_unique:
            return frame.set_axis(list(frame.iloc[:, index]))
    return frame


def _reject_text_columns(frame: Any) -> None:
    for index, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O" and len(frame) and _is_name_column(frame.iloc[:, index]):
            raise InputError(
                f"the column {format_value(get_labels(frame)[index])} contains text; list the controls with "
                f"{format_option('columns')}, or if each row describes one control, use "
                f"{format_option('control_column')} and {format_option('value_column')}"
            )


def _reject_coordinates(table: WideTable) -> None:
    """Raise ``InputError`` if leading columns such as ``eps`` precede at least two controls."""
    labels = table.labels or ()
    coordinates = list(takewhile(may_head_labels, labels))
    if coordinates and len(coordinates) < len(labels) - 1:
        raise build_column_error(coordinates, table)


def _format_labels(axis: Any) -> list[str] | None:
    labels = list(axis)
    return None if labels == list(range(len(labels))) else list(map(format_label, labels))


def _is_name_column(column: Any) -> bool:
    is_text_column = all(isinstance(cell, str) and not _NUMERIC_STRING.fullmatch(cell) for cell in column)
    return is_text_column and not all(map(is_malformed_number, column))


def _reject_ambiguous_counter(frame: Any) -> None:
    first_column = frame.iloc[:, 0]
    if first_column.dtype.kind in "iu" and frame.dtypes.iloc[1].kind == "f" and is_counter(first_column.tolist()):
        label = format_value(next(iter(frame.columns)))
        raise InputError(
            f"the column {label} contains consecutive integers; if it is an index, pass "
            f"frame.set_index({label}), and if it contains means, pass frame.astype(float)"
        )


def _extract_rows(frame: Any) -> Any:
    if len(set(frame.dtypes)) == 1:
        return frame.to_numpy()
    # A common dtype would lose the precision of each column.
    columns = [frame.iloc[:, index].to_numpy() for index in range(len(frame.columns))]
    return list(zip(*columns, strict=True))
