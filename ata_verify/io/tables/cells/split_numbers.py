"""Detect numbers such as ``1,500`` or ``0,5`` that a comma-separated file has split, because they are not quoted.

If only some rows have one, the rows differ in length. These rules are for a file in which every row has as many.
"""

import re
from itertools import pairwise

from ata_verify.caller_syntax import format_option
from ata_verify.conversion.tables.cell_types import is_counter, is_integer, is_number, is_text
from ata_verify.conversion.tables.labels import may_head_labels
from ata_verify.conversion.tables.options import TableOptions
from ata_verify.errors import InputError
from ata_verify.io.tables.cells.rows import Row, format_cells

_LEADING_GROUP = re.compile(r"[+-]?[1-9]\d{0,2}")
_GROUP = re.compile(r"\d{3}(?:\.\d+)?")
_GROUPED_NUMBER = re.compile(r"(?<![^,])[+-]?[1-9]\d?(?:,\d{3})+(?:\.\d+)?(?![^,])")
_LARGE_NUMBER = re.compile(r"[+-]?[1-9]\d{2,}(?:\.\d+)?")
_MAX_LABEL_WORDS = 2
_INSPECTED_ROW_COUNT = 100


def reject_split_numbers(lines: list[Row], options: TableOptions) -> None:
    """Raise ``InputError`` if some commas in the first ``lines`` may belong to numbers, unless ``header`` is stated."""
    lines = [line for line in lines[:_INSPECTED_ROW_COUNT] if not line.cells[0].startswith("#")]
    numeric_lines = [line for line in lines if any(map(is_number, line.cells))]
    if options.header is not None or not numeric_lines:
        return
    width = max(len(line.cells) for line in numeric_lines)
    first_row = next(line for line in numeric_lines if len(line.cells) == width)
    rows = [line.cells for line in numeric_lines if len(line.cells) == width]
    labels = max((line.cells for line in lines[: lines.index(first_row)]), key=len, default=[])
    has_short_header = len(labels) == width - 1 > 1
    has_row_numbers = len(rows) > 2 and is_counter([cells[0] for cells in rows])
    if len(labels) >= width or (has_row_numbers and (has_short_header or len(labels) < 2)):
        return

    if _has_grouped_numbers(rows) or _needs_joined_cells(labels, rows, options):
        raise InputError(
            f"line {first_row.line_number}: a comma in {format_cells(first_row.cells)} may be part of a number, as in "
            "1,500 or 0,5; if so, quote such numbers or write them as 1500 and 0.5. If every comma separates two "
            f"cells, use {format_option('header', has_short_header)}"
        )


def _has_grouped_numbers(rows: list[list[str]]) -> bool:
    """Return whether the digits alone show thousands: 1,050 has a leading zero, and 1,500,900 joins to equal sizes."""
    if not all(map(_find_groups, rows)):
        return False
    if any(group.startswith("0") for cells in rows for group in _find_groups(cells)):
        return True
    for cells in rows:
        joined_line, join_count = _GROUPED_NUMBER.subn("1000", ",".join(cells))
        numbers = list(filter(is_number, joined_line.split(",")))
        if not join_count or not all(map(_LARGE_NUMBER.fullmatch, numbers)) or sum(map(is_number, cells)) < 3:
            return False
    return True


def _needs_joined_cells(labels: list[str], rows: list[list[str]], options: TableOptions) -> bool:
    """Return whether ``labels`` are a header that fits the rows once some cells are joined."""
    if len(labels) < 2 or not is_text(labels[-1]):
        return False
    excess_count = len(rows[0]) - len(labels)
    if excess_count > 1:
        is_header = all(len(label.split()) <= _MAX_LABEL_WORDS for label in labels)
        return is_header and all(_count_digit_pairs(cells) >= excess_count for cells in rows)
    # R's header is one cell short too. Its rows have unique names, and its first label heads a column of numbers.
    has_unique_names = len({cells[0] for cells in rows}) == len(rows)
    may_be_from_r = has_unique_names and not may_head_labels(labels[0]) and options.control_column is None
    return not may_be_from_r and all(map(_find_groups, rows))


def _find_groups(cells: list[str]) -> list[str]:
    """Return the cells that may be three digits after a thousands separator."""
    return [right for left, right in pairwise(cells) if _LEADING_GROUP.fullmatch(left) and _GROUP.fullmatch(right)]


def _count_digit_pairs(cells: list[str]) -> int:
    return sum(is_integer(left) and bool(right.isdigit() or _GROUP.fullmatch(right)) for left, right in pairwise(cells))
