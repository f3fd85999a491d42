"""Stream the rows under a header that contains the declared columns."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from ata_verify.conversion.tables.cell_types import is_number, is_text
from ata_verify.conversion.tables.labels import count_matches, find_column
from ata_verify.conversion.tables.options import TableOptions, format_choice
from ata_verify.conversion.tables.out_of_scope import reject_out_of_scope_labels
from ata_verify.errors import InputError
from ata_verify.io.tables.cells.markup import strip_cells
from ata_verify.io.tables.cells.number_formats import BOOLEANS
from ata_verify.io.tables.cells.rows import (
    SAMPLE_ROW_COUNT,
    NumberedCells,
    Row,
    build_rows,
    build_width_error,
    format_cells,
    is_rule,
    trim_cells,
)
from ata_verify.io.tables.cells.split_numbers import reject_split_numbers
from ata_verify.io.tables.layout.lines import is_footnote, reject_skipped_data
from ata_verify.io.tables.layout.parser import find_sample_columns
from ata_verify.model.families import Family

_SPECIAL_STARTS = frozenset("#-=:")  # The first characters of comments and rules.


@dataclass(frozen=True)
class Records:
    """Rows with a cell for each label, which can be iterated once.

    ``control_columns`` index the columns that are controls, unless a column names the controls. ``unit`` is what the
    rows' numbers count, for messages.
    """

    labels: list[str]
    rows: Iterator[NumberedCells]
    control_columns: list[int]
    layout: list[str]
    separator: str = ""
    unit: str = "line"


def extract_labels(cells: list[str]) -> list[str]:
    """Return a line's cells as labels, without formatting or the comment mark that ``numpy.savetxt`` writes."""
    labels = trim_cells(strip_cells(cells))
    if labels and labels[0].startswith("# "):
        labels[0] = labels[0].removeprefix("# ")
    return labels


def read_records(
    lines: Iterator[NumberedCells], separator: str, options: TableOptions, family: Family | None
) -> Records:
    """Find the header among the first ``lines``, and return the rows after it."""
    first_lines = list(islice((line for line in lines if _has_content(line[1])), SAMPLE_ROW_COUNT))
    if not first_lines:
        raise InputError("the table is empty")
    if options.samples and options.columns is None:
        header, labels, control_columns = _find_sample_header(first_lines, separator, options, family)
    else:
        if separator == ",":
            reject_split_numbers(build_rows(first_lines, separator), options)
        header, labels = _find_declared_header(first_lines, separator, options)
        control_columns = [find_column(label, labels) for label in options.columns or ()]
    reject_out_of_scope_labels(labels)
    body = chain((line for line in first_lines if line[0] > header.line_number), lines)
    rows = _select_rows(body, header.cells, len(labels), separator, options)
    layout = [f"header on line {header.line_number}" if header.cells else "no header"]
    return Records(labels, rows, control_columns, layout, separator)


def _has_content(cells: list[str]) -> bool:
    return any(map(str.strip, cells)) and not is_rule(cells)


def _find_declared_header(lines: list[NumberedCells], separator: str, options: TableOptions) -> tuple[Row, list[str]]:
    """Return the header and the labels. Without a header, its cells are empty and the labels are 1, 2, 3, ..."""
    declared = set(options.declared_columns)
    line_number, cells = max(lines, key=lambda line: _match_header(extract_labels(line[1]), declared))
    first_row = next((line for line in lines if any(is_number(cell.strip()) for cell in line[1])), lines[0])
    are_positions = all(map(str.isdigit, declared))
    if options.header is False or (are_positions and not options.header and first_row == lines[0]):
        if options.header is None and declared <= set(extract_labels(first_row[1])):
            raise InputError(f"line {first_row[0]} may be a header or a row; {format_choice('header')}")
        return Row(first_row[0] - 1, []), [str(column + 1) for column in range(len(trim_cells(first_row[1])))]

    labels = extract_labels(cells)
    if separator == " " and labels[0] == "#":
        labels = labels[1:]
    next_cells = next((trim_cells(cells) for number, cells in lines if number > line_number), [])
    if len(next_cells) == len(labels) + 1 and labels[0]:  # R writes no label for the column of names.
        labels = ["", *labels]
    for label in options.declared_columns:
        find_column(label, labels)
    return Row(line_number, cells), labels


def _match_header(labels: list[str], declared: set[str]) -> tuple[int, int]:
    """Order lines by the declared labels that they contain. The fullest line of words serves for the error message."""
    match_count = count_matches(declared, labels)
    return match_count, 0 if match_count == len(declared) or any(map(is_number, labels)) else sum(map(is_text, labels))


def _find_sample_header(
    lines: list[NumberedCells], separator: str, options: TableOptions, family: Family | None
) -> tuple[Row, list[str], list[int]]:
    """Return the header, the labels and the controls' columns, by the rules for a table of means."""
    numeric_lines = [(number, [BOOLEANS.get(cell.strip(), cell) for cell in cells]) for number, cells in lines]
    header, first_row, columns = find_sample_columns(build_rows(numeric_lines, separator), separator, options, family)
    first_cells = dict(numeric_lines)[first_row.line_number]
    margin = len(trim_cells(first_cells)) - len(first_row.cells)
    labels = [""] * margin + (header.cells if header else [""] * len(first_row.cells))
    columns = [margin + column for column in columns]
    if options.parameter_column is not None:
        columns = [column for column in columns if labels[column] != options.parameter_column]
    if header is None:
        return Row(first_row.line_number - 1, []), labels, columns
    return Row(header.line_number, dict(lines)[header.line_number]), labels, columns


def _select_rows(
    lines: Iterable[NumberedCells], header_cells: list[str], width: int, separator: str, options: TableOptions
) -> Iterator[NumberedCells]:
    """Yield the rows. Skip blank lines, comments, repeats of the header and footnotes, and reject any other line."""
    is_header_numeric = all(is_number(cell) for cell in header_cells if cell)
    repeated_header = None if is_header_numeric else header_cells
    footnote: Row | None = None
    last_cells: list[str] = []
    for line_number, cells in lines:
        is_regular = (
            len(cells) == width and cells[-1] and cells != repeated_header and cells[0][:1] not in _SPECIAL_STARTS
        )
        if not is_regular:
            if not _has_content(cells) or cells == repeated_header or _is_comment(line_number, cells, width, options):
                continue
            content = Row(line_number, trim_cells(cells))
            if len(content.cells) < width and is_footnote(content.cells) and not _is_sparse_row(content, cells, width):
                reject_skipped_data([content], Row(line_number - 1, last_cells), separator)
                footnote = footnote or content
                continue
            if not len(content.cells) <= width <= len(cells):
                raise build_width_error(content, width)
        if footnote:
            raise build_width_error(footnote, width)
        last_cells = cells
        yield line_number, cells


def _is_sparse_row(content: Row, cells: list[str], width: int) -> bool:
    """Return whether a line is a row with empty cells at its end, and not a note that a spreadsheet has padded."""
    return len(cells) >= width and sum(map(bool, content.cells)) > 1


def _is_comment(line_number: int, cells: list[str], width: int, options: TableOptions) -> bool:
    first = cells[0].strip()
    if not first.startswith("#"):
        return False
    has_row_shape = len(trim_cells(cells)) == width
    is_marked = first[1:2] == " " or (first == "#" and not has_row_shape)
    if is_marked and has_row_shape and options.control_column is not None:
        raise InputError(f"line {line_number}: {format_cells(cells)} may be a comment or a row; delete it or its '# '")
    return is_marked or (len(cells) < width and not first[1:2].isdigit())
