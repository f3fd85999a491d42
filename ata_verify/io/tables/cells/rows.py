"""Detect a table's separator, and split its text into rows of cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby, islice, tee
from typing import NamedTuple

from ata_verify.caller_syntax import format_option
from ata_verify.conversion import fields
from ata_verify.conversion.tables.cell_types import is_number
from ata_verify.errors import InputError, format_value
from ata_verify.formatting import format_count
from ata_verify.io.tables.cells.markup import has_markup, split_latex, strip_cells, strip_markup

SEPARATORS = {
    "\t": "tabs",
    ";": "semicolons",
    "|": "bars",
    "&": "ampersands",
    ",": "commas",
    "::": "colons",
    " ": "spaces",
}
"""The separators in order of preference, with their names."""

MAX_TITLE_ROWS = 100
SAMPLE_ROW_COUNT = 1000  # Detection looks at this many rows.

_EXCEL_SEPARATOR_LINE = re.compile(r'"?sep=([\t;,|])')
_RULE_LINE = re.compile(r"[-=_+|: ]{3,}|```\w*")
_MAX_QUOTED_LINES = 100

type NumberedCells = tuple[int, list[str]]
"""A line number, and the cells of that line as they are in the file."""


class Row(NamedTuple):
    """The cells of one line, without trailing empty cells."""

    line_number: int
    cells: list[str]


def format_cells(cells: list[str]) -> str:
    """Format the first few cells for a message."""
    return format_value(", ".join(cells[:12]), 40)


def build_width_error(row: Row, width: int) -> InputError:
    """Return the error for a row that does not have ``width`` cells."""
    return InputError(
        f"line {row.line_number}: {format_count(len(row.cells), 'cell')} ({format_cells(row.cells)}) where {width} are "
        "expected; give every row one cell for each column, and quote any cell that contains the separator"
    )


def trim_cells(cells: list[str]) -> list[str]:
    """Return ``cells`` without the blank ones at the end."""
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def split_table(text: str) -> tuple[list[Row], str]:
    """Return the non-empty rows of ``text``, and its separator."""
    if "\0" in text[:10_000]:
        raise InputError(f"this is not a text file; save the table as CSV, or state its {format_option('encoding')}")
    line_count = max(text.count("\n"), text.count("\r"))
    if line_count > 2 * fields.MAX_PARAMETERS + MAX_TITLE_ROWS:
        raise InputError(
            f"{line_count:,} lines are past the limit of {fields.MAX_PARAMETERS:,} parameters; for a log, use "
            f"{format_option('control_column')} and {format_option('value_column')}, "
            f"or {format_option('samples', True)}"
        )
    separator = detect_separator(text)
    if separator != " " and text.count(separator) > fields.MAX_ENTRIES + 2 * fields.MAX_PARAMETERS:
        raise InputError(f"the table is past the limit of {fields.MAX_ENTRIES:,} numbers")
    return build_rows(split_lines(io.StringIO(text, newline=None), separator), separator), separator


def build_rows(lines: Iterable[NumberedCells], separator: str) -> list[Row]:
    """Return the non-empty rows among ``lines``, without margins, rules and the markup of numbers."""
    return _remove_left_margin(list(_clean_rows(lines)), separator)


def is_rule(cells: list[str]) -> bool:
    """Return whether ``cells`` are a horizontal rule or a code fence."""
    return bool(_RULE_LINE.fullmatch("".join(cells)))


def split_lines(lines: Iterable[str], separator: str) -> Iterator[NumberedCells]:
    """Split each line into cells, lazily."""
    if separator == "&":
        return split_latex(lines)
    if separator == "|":
        return ((number, strip_cells(cells)) for number, cells in _split_delimited(lines, separator))
    if separator == "::":
        return _split_delimited((line.replace("::", "\t") for line in lines), "\t")
    return _split_delimited(map(_normalize_spaces, lines) if separator == " " else lines, separator)


def _normalize_spaces(line: str) -> str:
    line = " ".join(line.replace("\xa0", " ").split()).replace(" %", "%")
    return line.replace(" ± ", "±").replace(" +/- ", "±")


def _split_delimited(lines: Iterable[str], separator: str) -> Iterator[NumberedCells]:
    """Split as CSV. A quotation mark that opens a cell but is never closed is an ordinary character."""
    (numbered_lines,) = tee(enumerate(lines, start=1), 1)  # A tee can be copied, to look ahead.
    pending_lines: list[str] = []
    # One reader serves all lines. It raises IndexError if a quoted cell continues past the pending line.
    reader = csv.reader(iter(pending_lines.pop, None), delimiter=separator, skipinitialspace=True)
    for line_number, line in numbered_lines:
        if '"' not in line:
            yield line_number, line.rstrip("\n").split(separator)
            continue
        pending_lines.append(line)
        try:
            cells = next(reader)
        except IndexError, csv.Error:
            (lookahead,) = tee(numbered_lines, 1)
            record_lines = [line, *(text for _, text in islice(lookahead, _MAX_QUOTED_LINES))]
            del lookahead  # It would keep every later line in memory.
            cells, line_count = _split_multiline_record(record_lines, separator)
            for _ in range(line_count - 1):
                next(numbered_lines)
        yield line_number, cells


def _split_multiline_record(lines: list[str], separator: str) -> tuple[list[str], int]:
    """Return the cells of the record that starts with an open quotation mark, and its number of lines."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    with suppress(csv.Error):
        cells = next(reader)
        are_complete_rows = all(line.count(separator) == len(cells) - 1 > 0 for line in lines[: reader.line_num])
        if not are_complete_rows:
            return cells, reader.line_num
    return lines[0].rstrip("\n").split(separator), 1


def _clean_rows(lines: Iterable[NumberedCells]) -> Iterator[Row]:
    for line_number, raw_cells in lines:
        cells = list(map(str.strip, raw_cells))
        if cells and not cells[-1]:
            cells = trim_cells(cells)
        if has_markup("".join(cells)):
            cells = [number if is_number(number := strip_markup(cell)) else cell for cell in cells]
        if cells and (cells[-1][-1].isdigit() or not is_rule(cells)):
            yield Row(line_number, cells)


def detect_separator(text: str) -> str:
    """Return the first separator that gives adjacent numbers in over half as many lines as the best one does."""
    if declaration := _EXCEL_SEPARATOR_LINE.match(text):
        return declaration[1]
    if "\\begin{tabular" in text:
        return "&"
    sample = [line[:5000] for line in islice(io.StringIO(text[:2_000_000], newline=None), 200)]
    run_lengths = {
        separator: [_count_adjacent_numbers(row.cells) for row in _clean_rows(split_lines(sample, separator))]
        for separator in SEPARATORS
        if any(separator in line for line in sample)
    }
    line_counts = {separator: sum(length > 1 for length in lengths) for separator, lengths in run_lengths.items()}
    for separator, line_count in line_counts.items():
        if 2 * line_count > max(line_counts.values()):
            return separator
    return max(run_lengths, key=lambda separator: sum(run_lengths[separator]), default=",")


def _count_adjacent_numbers(cells: list[str]) -> int:
    """Return the length of the longest run of numeric cells."""
    return max((len(list(run)) for is_numeric, run in groupby(cells, is_number) if is_numeric), default=0)


def _remove_left_margin(rows: list[Row], separator: str) -> list[Row]:
    sample = [row for row in rows[:SAMPLE_ROW_COUNT] if len(row.cells) > 1] or rows
    margin = min((next(index for index, cell in enumerate(row.cells) if cell) for row in sample), default=0)
    may_be_missing_entry = len(sample) == 1 and separator not in ("|", " ", "")
    if not margin or may_be_missing_entry:
        return rows
    return [row if any(row.cells[:margin]) else Row(row.line_number, row.cells[margin:]) for row in rows]
