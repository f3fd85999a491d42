"""Detect the rows and columns that label the means: a numeric header, names, an index and remarks.

A detector that returns ``bool | None`` returns ``None`` where the table is ambiguous.
"""

from fractions import Fraction
from itertools import chain, pairwise, takewhile

from ata_verify.caller_syntax import format_option
from ata_verify.conversion.tables.cell_types import (
    INDEX_LABEL,
    is_counter,
    is_default_index,
    is_integer,
    is_malformed_number,
    is_number,
    is_text,
    parse_float,
    strip_decoration,
)
from ata_verify.conversion.tables.labels import COORDINATE_LABEL, may_head_labels
from ata_verify.conversion.tables.options import format_choice
from ata_verify.errors import InputError
from ata_verify.io.tables.cells.rows import SAMPLE_ROW_COUNT, Row, format_cells
from ata_verify.model.families import Family

_SAMPLE_COLUMN_COUNT = 100
_MAX_INSPECTED_ROWS = 10_000


def has_numeric_header(rows: list[Row], family: Family | None) -> bool:
    """Return whether the first row, which contains numbers, is a header. Raise ``InputError`` if that is ambiguous."""
    if len(rows) < 2:
        return False
    is_header = _detect_numeric_header(rows[0].cells, [row.cells for row in rows[1 : SAMPLE_ROW_COUNT + 1]], family)
    if is_header is None:
        raise InputError(
            f"line {rows[0].line_number}: {format_cells(rows[0].cells)} may be a header or a row of means; "
            f"{format_choice('header')}"
        )
    return is_header


def count_name_columns(rows: list[Row], columns: list[int], header: list[str], family: Family | None) -> int:
    """Return the number of leading columns that contain names or an index. ``columns`` excludes remark columns."""
    if len(columns) == 1:
        return 0
    table = [[row.cells[column] for column in columns] for row in rows[:_MAX_INSPECTED_ROWS]]
    labels = [header[column] for column in columns] if header else []
    certain_count = 0
    is_label = _detect_name_column(table, labels[0] if labels else None, family)
    while is_label:
        certain_count += 1
        is_label = certain_count < len(columns) - 1 and _detect_extra_index(table, certain_count, bool(header), family)

    # Labels such as theta1, theta2 name controls, unless other controls follow them.
    coordinate_count = len(list(takewhile(may_head_labels, labels[certain_count:])))
    ambiguous_count = coordinate_count if certain_count + coordinate_count < len(columns) - 1 else 0
    if is_label is None:
        ambiguous_count = max(ambiguous_count, 1)
    min_count = columns[certain_count - 1] + 1 if certain_count else 0
    if not ambiguous_count:
        return min_count

    max_count = columns[certain_count + ambiguous_count - 1] + 1
    subject = f"column {max_count}" if ambiguous_count == 1 else f"columns {columns[certain_count] + 1} to {max_count}"
    cells = labels[certain_count : certain_count + ambiguous_count] or [row[certain_count] for row in table]
    raise InputError(
        f"{subject} ({format_cells(cells)}) may label the parameters or contain means; "
        f"use {_format_names_option(max_count)} for labels, or {_format_names_option(min_count)} for means"
    )


def find_text_columns(rows: list[Row], header: list[str]) -> list[int]:
    """Return the columns after the first that contain names, remarks or another index."""
    return [column for column in range(1, len(header)) if _is_text_column(rows, header, column)]


def _is_text_column(rows: list[Row], header: list[str], column: int) -> bool:
    label = header[column]
    non_empty_cells = (row.cells[column] for row in rows if column < len(row.cells) and row.cells[column])
    first_cell = next(non_empty_cells, "")
    if not first_cell:
        return False
    cells = chain([first_cell], non_empty_cells)
    if not label and not any(header[:column]):  # A level of a pandas MultiIndex.
        return True
    if label and INDEX_LABEL.fullmatch(label):
        follows_index = column == 1 and bool(INDEX_LABEL.fullmatch(header[0]))
        return is_text(first_cell) or follows_index or all(map(is_integer, cells))
    allows_dates = label.lower() in ("date", "month")
    return len(rows) > 1 and all(
        is_text(cell) and cell[0].isalpha() and (allows_dates or not is_malformed_number(cell)) for cell in cells
    )


def _format_names_option(column_count: int) -> str:
    return format_option("names", column_count if column_count > 1 else bool(column_count))


def _are_names(cells: list[str]) -> bool:
    """Return whether ``cells`` are mostly not numbers. Beside other words, "null" and "none" are names too."""
    return any(map(is_text, cells)) and 2 * sum(map(is_number, cells)) < len(cells)


def _get_label_category(label: str) -> str | None:
    match = COORDINATE_LABEL.fullmatch(label)
    return match.lastgroup if match else None


def _may_head_names(label: str, names: list[str]) -> bool:
    """Return whether ``label`` may head ``names``, as "dose" does, and is not one of their kind, as "alpha" may be."""
    category = _get_label_category(label)
    return category is not None and category not in map(_get_label_category, names)


def _detect_index(cells: list[str], others: list[list[str]], family: Family | None, is_unlabeled: bool) -> bool | None:
    """Detect whether a first row or column of numbers is an index. ``others`` are the remaining cells."""
    numbers = list(map(parse_float, cells))
    if len(cells) < 2 or not all(number.is_integer() for number in numbers) or not any(others):
        return False
    other_cells = [cell for row in others[:SAMPLE_ROW_COUNT] for cell in row[:_SAMPLE_COLUMN_COUNT]]
    is_long = len(cells) > 2
    # Programs that write an index write every mean with a decimal mark.
    are_integers = all(map(is_integer, cells))
    has_distinct_format = are_integers and not any(map(is_integer, other_cells))

    if not is_counter(numbers):
        are_large = all(numbers[0] > 4 * abs(parse_float(cell)) for cell in other_cells)
        is_unusual = (has_distinct_format and (is_long or are_large)) or (is_unlabeled and is_long and are_large)
        return None if is_unusual and all(left < right for left, right in pairwise(numbers)) else False
    if family and any(Fraction(number) not in family.domain for number in (numbers[0], numbers[-1])):
        return are_integers or is_long
    if are_integers:
        return True if has_distinct_format and is_unlabeled and is_long and numbers[0] == 0 else None

    # numpy.savetxt formats an index like the means, but 1.0, 2.0 are also common means.
    if len(cells) > 3:
        return None
    has_fractions = not all(parse_float(cell).is_integer() for cell in other_cells)
    are_probabilities = bool(family and family.has_states)
    return None if has_fractions and (is_long or (numbers[0] == 0 and not are_probabilities)) else False


def _detect_numeric_header(first_row: list[str], other_rows: list[list[str]], family: Family | None) -> bool | None:
    corner, *labels = first_row
    first_column = [cells[0] for cells in other_rows]
    has_names = _are_names(first_column)
    if not corner and all(first_column):
        if has_names or not labels:
            return has_names
        # Without an index or integer labels, the empty corner may be a missing entry.
        has_integer_labels = all(map(is_integer, first_column)) or all(map(is_integer, labels))
        return True if is_counter(first_column) or has_integer_labels else None
    if INDEX_LABEL.fullmatch(corner):
        return True if not has_names or all(map(is_integer, labels)) else None
    if is_text(corner) and has_names:
        is_index = _detect_index(labels, [cells[1:] for cells in other_rows], family, is_unlabeled=False)
        return None if not is_index and _may_head_names(corner, first_column) else is_index
    if is_text(corner):
        return None if all(map(is_number, first_column)) and not is_malformed_number(corner) else False
    is_default_header = len(first_row) > 1 and is_default_index(first_row)
    if len(first_row) == len(other_rows[0]) - 1 and (has_names or is_default_header):
        return True
    means = [cells[1:] if len(cells) > len(first_row) else cells for cells in other_rows]
    return _detect_index(first_row, means, family, is_unlabeled=True)


def _detect_name_column(table: list[list[str]], label: str | None, family: Family | None) -> bool | None:
    """Detect whether the first column contains names or an index."""
    if label is not None and INDEX_LABEL.fullmatch(label):
        return True
    column = [cells[0] for cells in table]
    if not _are_names(column):
        return _detect_index(column, [cells[1:] for cells in table[:SAMPLE_ROW_COUNT]], family, label is None)
    is_enumeration = is_counter(list(map(strip_decoration, column))) and all(cell[-1] in ")]" for cell in column)
    are_malformed = all(map(is_malformed_number, filter(is_text, column)))
    if are_malformed and not is_enumeration and not (label and may_head_labels(label)):
        raise InputError(
            f"the first column ({format_cells(column)}) looks like numbers with extra characters; "
            f"write plain numbers, or use {format_option('names', True)} if these are the parameters' names"
        )
    return True


def _detect_extra_index(table: list[list[str]], index: int, has_header: bool, family: Family | None) -> bool | None:
    """Detect whether a column after the names is an index too. It must clearly differ from those on its right."""
    previous_column = [cells[index - 1] for cells in table]
    column = [cells[index] for cells in table]
    if has_header and not all(map(is_integer, column)):
        return False
    others = [cells[index + 1 :] for cells in table[:SAMPLE_ROW_COUNT]]
    has_distinct_format = not any(is_integer(cell) for cells in others for cell in cells[:_SAMPLE_COLUMN_COUNT])
    follows_index = is_number(previous_column[0])
    if len(column) == 2:
        may_be_index = follows_index and has_distinct_format
    else:
        may_be_index = follows_index or has_distinct_format or len(column) > 3
    return may_be_index and is_counter(column) and _detect_index(column, others, family, is_unlabeled=False)
