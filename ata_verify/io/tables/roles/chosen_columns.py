"""Read a table of means whose controls are the declared ``columns``."""

from itertools import islice

from ata_verify.conversion import fields
from ata_verify.conversion.scalars import parse_integer
from ata_verify.conversion.tables.cell_types import are_unique_names, is_text
from ata_verify.conversion.tables.labels import find_column, join_levels, may_head_labels, parse_labels
from ata_verify.conversion.tables.options import TableOptions
from ata_verify.conversion.tables.wide_table import WideTable, find_skipped_names
from ata_verify.errors import format_value
from ata_verify.io.tables.cells.number_formats import normalize_numbers
from ata_verify.io.tables.roles.records import Records


def read_chosen_columns(records: Records, options: TableOptions) -> tuple[WideTable, list[str]]:
    """Return the table of the controls' columns, and phrases that describe its layout."""
    rows = list(islice(records.rows, fields.MAX_PARAMETERS + 1))
    fields.require_within_limit(len(rows), fields.MAX_PARAMETERS, "rows")
    columns = records.control_columns
    if columns[0] > 0 and 0 not in columns:
        skipped_names = find_skipped_names([cells[0].strip() for _, cells in rows], options)
        rows = [row for row in rows if row[1][0].strip() not in skipped_names]

    def locate(row_index: int, column_index: int) -> str:
        return f"line {rows[row_index][0]}, column {format_value(records.labels[columns[column_index]])}"

    cells = [[cells[column].strip() for column in columns] for _, cells in rows]
    means, number_formats = normalize_numbers(cells, options.decimal_mark, records.separator, locate)
    other_columns = {
        column: [cells[column].strip() for _, cells in rows]
        for column in range(len(records.labels))
        if column not in columns
    }
    name_columns = _select_name_columns(other_columns, records.labels, options)
    names = None
    if name_columns:
        joined_names = join_levels([other_columns[column] for column in name_columns])
        names = parse_labels(joined_names, f"column {name_columns[0] + 1}")
    name_labels = [records.labels[column] for column in name_columns]
    numbers = " and ".join(str(column + 1) for column in name_columns)
    layout = [*number_formats, *records.layout, f"names in column {numbers}" if numbers else "no column of names"]
    index_label = records.labels[0] if 0 in other_columns and options.parameter_column is None else ""
    return WideTable(names, options.columns, means, name_labels, index_label=index_label), layout


def _select_name_columns(columns: dict[int, list[str]], labels: list[str], options: TableOptions) -> list[int]:
    """Return the declared name columns, or else the first of distinct words, or else an index or a coordinate."""
    if options.parameter_column is not None:
        return [find_column(options.parameter_column, labels)]
    if options.names is not None:
        name_count = parse_integer(int(options.names), "names", minimum=0, maximum=len(labels))
        return [column for column in range(name_count) if column in columns]
    distinct = [column for column, cells in columns.items() if are_unique_names(cells)]
    text_columns = [column for column in distinct if any(map(is_text, columns[column]))]
    return (text_columns or [column for column in distinct if may_head_labels(labels[column])])[:1]
