"""Find the header, the names and the means in rows of cells whose roles are not declared."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import dropwhile

from ata_verify.caller_syntax import format_option
from ata_verify.conversion import fields
from ata_verify.conversion.scalars import parse_integer
from ata_verify.conversion.tables.cell_types import are_unique_names, is_counter, is_number, is_text
from ata_verify.conversion.tables.labels import find_statistic_labels, join_levels, may_head_labels, parse_labels
from ata_verify.conversion.tables.options import TableOptions
from ata_verify.conversion.tables.out_of_scope import (
    reject_out_of_scope_labels,
    reject_preference_matrix,
    reject_transition_list,
)
from ata_verify.conversion.tables.wide_table import WideTable, build_column_error, reject_statistic_columns
from ata_verify.errors import InputError, format_value
from ata_verify.formatting import format_count
from ata_verify.io.tables.cells.number_formats import normalize_numbers
from ata_verify.io.tables.cells.rows import SAMPLE_ROW_COUNT, Row, build_width_error
from ata_verify.io.tables.cells.split_numbers import reject_split_numbers
from ata_verify.io.tables.layout.index_detection import count_name_columns, find_text_columns, has_numeric_header
from ata_verify.io.tables.layout.lines import is_comment, reject_skipped_data, split_text_header
from ata_verify.model.families import Family

_COMMENTED_NAME = re.compile(r"#[^\d]")
_MAX_LABEL_COLUMNS = 9


@dataclass(frozen=True)
class _Table:
    """The data rows, and a header that has one cell for each of the ``width`` columns."""

    header: Row | None
    rows: list[Row]
    width: int

    @property
    def labels(self) -> list[str]:
        return self.header.cells if self.header else []

    def get_column(self, column: int) -> list[str]:
        return [row.cells[column] if column < len(row.cells) else "" for row in self.rows]

    def describe_column(self, column: int) -> str:
        return f"column {format_value(self.labels[column]) if self.header else column + 1}"


@dataclass(frozen=True)
class _ColumnRoles:
    """The indices of the columns that contain means, that form the row names, and that are skipped."""

    means: list[int]
    names: list[int]
    skipped: list[int]


def parse_wide_table(
    all_rows: list[Row], separator: str, options: TableOptions, family: Family | None
) -> tuple[WideTable, list[str]]:
    """Return the table in ``all_rows``, and phrases that describe its layout.

    ``family``, if known, helps to distinguish an index from means.
    """
    table = _extract_table(all_rows, separator, options, family)
    reject_out_of_scope_labels(table.labels)
    reject_transition_list([row.cells for row in table.rows[:SAMPLE_ROW_COUNT]])
    roles = _assign_columns(table, options, family)
    labels = None
    if table.header:
        labels = parse_labels([table.labels[column] for column in roles.means], f"line {table.header.line_number}")
    try:
        names = _build_row_names(table, roles)
        means, number_formats = _extract_means(table, roles.means, separator, options)
        row_names = parse_labels(names, f"column {roles.names[0] + 1}") if names else None
    except InputError:
        # In a log or a long table, repeated names and irregular cells are only symptoms.
        cells = [[row.cells[column] for column in roles.means] for row in table.rows[:SAMPLE_ROW_COUNT]]
        if labels:
            reject_statistic_columns(WideTable(None, labels, cells), options)
        raise
    other_labels = [label for column, label in enumerate(table.labels) if column in roles.names + roles.skipped]
    layout = [*number_formats, *_describe_layout(table, roles, len(all_rows))]
    first_column_number = 0 if table.header else roles.means[0] + 1
    index_label = table.labels[0] if table.header and roles.means[0] else ""
    return WideTable(row_names, labels, means, other_labels, first_column_number, index_label), layout


def find_sample_columns(
    first_rows: list[Row], separator: str, options: TableOptions, family: Family | None
) -> tuple[Row | None, Row, list[int]]:
    """Return the header, the first row and the controls' columns of a table of observations."""
    table = _extract_table(first_rows, separator, options, family)
    text_columns = find_text_columns(table.rows, table.labels)
    columns = [column for column in range(table.width) if column not in text_columns]
    rows = [row for row in table.rows if len(row.cells) == table.width]
    leading_count = _count_leading_columns(_Table(table.header, rows, table.width), columns, options, family)
    columns = [column for column in columns if column >= leading_count]
    if table.header:
        cells = [[row.cells[column] for column in columns] for row in rows]
        reject_statistic_columns(WideTable(None, [table.labels[column] for column in columns], cells), options)
    return table.header, table.rows[0], columns


def _extract_table(all_rows: list[Row], separator: str, options: TableOptions, family: Family | None) -> _Table:
    """Separate the header and the data rows from titles, comments and footnotes."""
    width = _detect_width(all_rows)
    if separator == ",":
        reject_split_numbers(all_rows, options)
    header, rows = split_text_header(all_rows, width, separator)
    if options.header is False:
        header = None
    elif rows and not header and (options.header or has_numeric_header(rows, family)):
        header, *rows = rows
    if not rows:
        remedy = f"add them, or use {format_option('header', False)}"
        raise InputError(f"there is a header but no rows of numbers under it; {remedy}")

    if header:
        _reject_labelled_preferences(header, rows, options)

    # R writes no label for the column of names. Such a short header may also be a malformed data row.
    is_header_short = header is not None and len(header.cells) == width - 1
    used_lines = {row.line_number for row in rows}
    if header and (options.header or not is_header_short or any(map(is_number, header.cells))):
        used_lines.add(header.line_number)
    reject_skipped_data([row for row in all_rows if row.line_number not in used_lines], rows[0], separator)

    if header and is_header_short:
        starts_with_means = any(is_number(row.cells[0]) and not row.cells[0].isdigit() for row in rows[:100])
        if options.names is None and starts_with_means:
            raise InputError(
                f"line {header.line_number}: the header has {width - 1} names for {width} columns; add the missing "
                f"one, or use {format_option('names', True)} if the first column contains the parameters' names"
            )
        header = Row(header.line_number, ["", *header.cells])
    return _Table(header, rows, len(header.cells) if header else width)


def _reject_labelled_preferences(header: Row, rows: list[Row], options: TableOptions) -> None:
    """Recognise a preference matrix early, because an empty diagonal would be reported as missing entries."""
    labels = header.cells[1:]
    if len(rows) == len(labels) and [row.cells[0] for row in rows] == labels:
        entries = [[*row.cells[1:], ""][: len(labels)] for row in rows]
        reject_preference_matrix(entries, labels, labels, options)


def _detect_width(rows: list[Row]) -> int:
    """Return the most frequent length of the rows that contain numbers; the larger one in a tie."""
    numeric_rows = (row for row in rows[:SAMPLE_ROW_COUNT] if any(map(is_number, row.cells)) and not is_comment(row))
    frequencies = Counter(len(row.cells) for row in numeric_rows)
    if not frequencies:
        raise InputError(
            "there are no rows of numbers; give a row for each parameter and a column for each control, or for "
            f"observations use {format_option('samples', True)} or {format_option('control_column')}"
        )
    return max(frequencies, key=lambda width: (frequencies[width], width))


def _assign_columns(table: _Table, options: TableOptions, family: Family | None) -> _ColumnRoles:
    max_width = fields.MAX_PARAMETERS if options.transpose else fields.MAX_CONTROLS + _MAX_LABEL_COLUMNS
    fields.require_within_limit(table.width, max_width, "columns")
    text_columns = find_text_columns(table.rows, table.labels)
    columns = sorted(set(range(table.width)) - set(text_columns))
    for row in table.rows:
        if not columns[-1] < len(row.cells) <= table.width:
            raise build_width_error(row, table.width)

    leading_count = _count_leading_columns(table, columns, options, family)
    if leading_count and options.names is None:
        _reject_commented_names(table)
    mean_columns = [column for column in columns if column >= leading_count]
    if not mean_columns:
        raise InputError(f"there are names but no means beside them; add them, or use {format_option('names', False)}")

    name_columns = _select_name_columns(table, leading_count, text_columns, mean_columns[0])
    skipped_columns = sorted({*text_columns, *range(1, leading_count)} - set(name_columns))
    return _ColumnRoles(mean_columns, name_columns, skipped_columns)


def _count_leading_columns(table: _Table, columns: list[int], options: TableOptions, family: Family | None) -> int:
    if options.names is None:
        try:
            return count_name_columns(table.rows, columns, table.labels, family)
        except InputError:
            # If later columns are statistics, settling the first one would not be enough.
            labels = list(dropwhile(may_head_labels, [table.labels[column] for column in columns[1:] if table.header]))
            if suspects := find_statistic_labels(labels):
                raise build_column_error(suspects, WideTable(None, labels, [])) from None
            raise
    if isinstance(options.names, bool):
        return int(options.names)
    return parse_integer(options.names, "names", minimum=0, maximum=table.width)


def _reject_commented_names(table: _Table) -> None:
    commented_rows = [row for row in table.rows if _COMMENTED_NAME.match(row.cells[0])]
    if 0 < len(commented_rows) < len(table.rows):
        line_number, (name, *_) = commented_rows[0]
        raise InputError(
            f"line {line_number}: {format_value(name)} may start a comment or be a name; "
            f"put a space after '#' to skip the line, or use {format_option('names', True)} to read it"
        )


def _select_name_columns(
    table: _Table, leading_count: int, text_columns: list[int], first_mean_column: int
) -> list[int]:
    """Choose the columns that form the row names: the first, a text column after an index, or several levels."""
    name_columns = [0] if leading_count else []
    starts_with_text = leading_count > 0 and is_text(table.rows[0].cells[0])
    if text_columns and not starts_with_text and are_unique_names(table.get_column(text_columns[0])):
        name_columns = text_columns[:1]
    if not leading_count or first_mean_column == 1:
        return name_columns
    if leading_count == 1 and are_unique_names(table.get_column(name_columns[0])):
        return name_columns
    return [column for column in range(first_mean_column) if not is_counter(table.get_column(column))] or [0]


def _build_row_names(table: _Table, roles: _ColumnRoles) -> list[str] | None:
    if not roles.names:
        return None
    levels = [table.get_column(column) for column in roles.names]
    names = join_levels(levels)
    if "" in names or are_unique_names(names):
        return names
    if not any(is_text(cell) for level in levels for cell in level):
        return None  # An index that restarts does not name the rows.
    first_mean_column = roles.means[0]
    if first_mean_column < len(table.rows[0].cells) - 1:
        name, count = Counter(names).most_common(1)[0]
        raise InputError(
            f"column {roles.names[0] + 1}: the name {format_value(name)} is used {count} times; make names unique, "
            f"or use {format_option('names', first_mean_column + 1)} if the next column is part of the name, "
            f"or {format_option('control_column')} and {format_option('value_column')} for a long table"
        )
    return names


def _extract_means(
    table: _Table, columns: list[int], separator: str, options: TableOptions
) -> tuple[list[list[str]], list[str]]:
    """Return the cells of ``columns`` as plain decimals, and the names of the formats that were converted."""

    def locate(row_index: int, column_index: int) -> str:
        return f"line {table.rows[row_index].line_number}, {table.describe_column(columns[column_index])}"

    start = columns[0]
    stop = columns[-1] + 1
    if stop - start == len(columns):  # Slicing is faster.
        cells = [row.cells[start:stop] for row in table.rows]
    else:
        cells = [[row.cells[column] for column in columns] for row in table.rows]
    try:
        return normalize_numbers(cells, options.decimal_mark, separator, locate)
    except InputError as error:
        if table.header or not str(error).startswith(f"line {table.rows[0].line_number},"):
            raise
        raise InputError(f"{error}. If that line is the header, use {format_option('header', True)}") from None


def _describe_layout(table: _Table, roles: _ColumnRoles, line_count: int) -> list[str]:
    name_columns = " and ".join(str(column + 1) for column in roles.names)
    phrases = [
        f"header on line {table.header.line_number}" if table.header else "no header",
        f"names in column {name_columns}" if roles.names else "no column of names",
        *(f"{table.describe_column(column)} skipped" for column in roles.skipped),
    ]
    if skipped_count := line_count - len(table.rows) - bool(table.header):
        phrases.append(f"{format_count(skipped_count, 'other line')} skipped")
    return phrases
