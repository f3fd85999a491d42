"""Normalise decimal commas, thousands separators and percentages to plain decimals."""

import re
from collections.abc import Callable

from ata_verify.caller_syntax import format_option
from ata_verify.conversion.numeric_literals import has_only_decimal_characters
from ata_verify.conversion.scalars import parse_rational
from ata_verify.conversion.tables.cell_types import is_number
from ata_verify.errors import InputError, format_value
from ata_verify.io.tables.cells.markup import strip_markup

BOOLEANS = dict.fromkeys(("True", "TRUE", "true"), "1") | dict.fromkeys(("False", "FALSE", "false"), "0")
"""The outcomes that an observation may have instead of 1 and 0."""

_NORMALIZE_CHARACTERS = str.maketrans({"−": "-", "–": "-"} | dict.fromkeys("'’\xa0\u202f "))
_GROUPED_INTEGER = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+") for mark in ".,"}
_COMMA_DECIMAL = re.compile(r"-?[0-9]++(?:,[0-9]++)?(?:[eE][+-]?[0-9]++)?")
_MAX_UNCHECKED_PERCENTAGE_LENGTH = 100
_SAMPLE_ROW_COUNT = 100


def get_possible_decimal_marks(cell: str) -> set[str]:
    """Return the decimal marks under which ``cell`` is a valid number: both for ``12`` and for ``1,234``."""
    if "," not in cell and "." not in cell:
        return {".", ","}
    significand = re.split("[eE%/]", cell)[0]
    marks = set()
    for decimal_mark, group_mark in (".,", ",."):
        integer_part, _, fraction_part = significand.partition(decimal_mark)
        is_fraction_valid = decimal_mark not in fraction_part and group_mark not in fraction_part
        is_integer_valid = group_mark not in integer_part or _GROUPED_INTEGER[group_mark].fullmatch(integer_part)
        if is_fraction_valid and is_integer_valid:
            marks.add(decimal_mark)
    return marks


def normalize_numbers(
    rows: list[list[str]], declared_mark: str | None, separator: str, locate: Callable[[int, int], str]
) -> tuple[list[list[str]], list[str]]:
    """Return the cells as plain decimals, and the names of the formats that were converted.

    ``declared_mark`` is the decimal mark if the caller has stated it. ``locate`` describes a row and column index.
    """
    is_point_certain = declared_mark == "." or (declared_mark is None and not _may_group_with_points(rows, separator))
    if is_point_certain and all("" not in row and has_only_decimal_characters("".join(row)) for row in rows):
        return rows, []
    if declared_mark != "." and _has_only_decimal_commas(rows, is_declared=declared_mark is not None):
        return ["\n".join(row).replace(",", ".").split("\n") for row in rows], ["decimal commas"]

    def locate_cell(cell: str) -> str:
        return next(locate(row_index, row.index(cell)) for row_index, row in enumerate(rows) if cell in row)

    distinct_cells = dict.fromkeys(cell for row in rows for cell in row)
    normalized = {cell: strip_markup(cell).translate(_NORMALIZE_CHARACTERS) for cell in distinct_cells}
    marks_by_cell = {}
    for cell, number in normalized.items():
        marks = get_possible_decimal_marks(number) if is_number(strip_markup(cell)) else set()
        if not marks:
            parse_rational(cell, locate_cell(cell))  # Raises, except for rare forms such as 1e2/3e4.
        marks_by_cell[cell] = marks or {"."}

    certain_marks = {mark for marks in marks_by_cell.values() if len(marks) == 1 for mark in marks}
    has_commas = any("," in cell for cell in distinct_cells)
    table_mark = declared_mark or _infer_decimal_mark(certain_marks, has_commas or not is_point_certain)
    for cell, marks in marks_by_cell.items():
        number = normalized[cell]
        has_ambiguous_comma = "," in number and not table_mark
        # Beside decimal commas, 1.234 may be 1234 or a typing error.
        has_ambiguous_point = "." in number and not declared_mark and table_mark != "."
        if len(marks) == 2 and (has_ambiguous_comma or has_ambiguous_point):
            raise InputError(
                f"{locate_cell(cell)}: {format_value(cell)} may have a decimal mark or a thousands separator; "
                f"state which with {format_option('decimal', 'comma')} or {format_option('decimal', 'point')}"
            )
        mark = min(marks) if len(marks) == 1 else table_mark
        number = number.replace(".", "").replace(",", ".") if mark == "," else number.replace(",", "")
        if number.endswith("%"):
            percentage = number.removesuffix("%")
            if len(percentage) > _MAX_UNCHECKED_PERCENTAGE_LENGTH:  # int() would fail on a very long exponent.
                parse_rational(percentage, locate_cell(cell))
            significand, _, exponent = percentage.lower().partition("e")
            number = f"{significand}e{int(exponent or 0) - 2}"
        normalized[cell] = number

    formats = []
    if has_commas and (table_mark == "," or "," in certain_marks):
        formats.append("decimal commas")
    if any(cell.endswith("%") for cell in distinct_cells):
        formats.append("percentages")
    return [[normalized[cell] for cell in row] for row in rows], formats


def _has_only_decimal_commas(rows: list[list[str]], *, is_declared: bool) -> bool:
    """Return whether all cells are plain numbers, and a comma in an early row is known to be a decimal mark."""
    first_cells = (cell for row in rows[:_SAMPLE_ROW_COUNT] for cell in row if "," in cell)
    if not any(is_declared or get_possible_decimal_marks(cell) == {","} for cell in first_cells):
        return False
    return all(all(map(_COMMA_DECIMAL.fullmatch, row)) for row in rows)


def _may_group_with_points(rows: list[list[str]], separator: str) -> bool:
    """Return whether 1.500 may be 1500: beside semicolons, as such locales write, or beside tabs and 900."""
    if separator != "\t":
        return separator == ";"
    cells = [cell for row in rows[:_SAMPLE_ROW_COUNT] for cell in row]
    return any(len(cell) == 3 and cell.isdigit() for cell in cells) and any(map(_GROUPED_INTEGER["."].fullmatch, cells))


def _infer_decimal_mark(certain_marks: set[str], may_be_comma: bool) -> str | None:
    if len(certain_marks) == 1:
        return min(certain_marks)
    return None if may_be_comma else "."
