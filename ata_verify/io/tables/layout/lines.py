"""Detect the lines of a table that are not data: titles, comments, a text header and footnotes."""

import re
from itertools import groupby

from ata_verify.conversion.tables.cell_types import is_integer, is_number, is_text, strip_decoration
from ata_verify.errors import InputError
from ata_verify.io.tables.cells.number_formats import get_possible_decimal_marks
from ata_verify.io.tables.cells.rows import MAX_TITLE_ROWS, SEPARATORS, Row, format_cells

_SENTENCE = re.compile(r":|\w+\W+\w+\W+\w")


def is_comment(row: Row) -> bool:
    """Return whether ``row`` starts with ``#`` and is not a data row with a name such as ``#2 storm``."""
    first, *others = row.cells
    if not first.startswith("#"):
        return False
    if not others or first[1:2] in ("", " ", "#"):
        return True
    return not first[1].isdigit() and any(map(is_text, others))


def is_footnote(cells: list[str]) -> bool:
    """Return whether ``cells``, which follow the last row, are a sentence and not numbers."""
    return bool(_SENTENCE.search(" ".join(cells))) and not any(map(_starts_with_number, cells[1:]))


def split_text_header(rows: list[Row], width: int, separator: str) -> tuple[Row | None, list[Row]]:
    """Return the text header, if there is one, and the data rows. Titles, comments and footnotes are dropped."""
    leading_rows = rows[:MAX_TITLE_ROWS]
    data_start = next((index for index, row in enumerate(leading_rows) if _is_data(row, width)), len(leading_rows))
    first_data_row = leading_rows[data_start] if data_start < len(leading_rows) else None
    header = _select_header(rows[:data_start], width, separator)

    def is_prose(row: Row) -> bool:
        number_count = sum(map(is_number, row.cells))
        word_count = sum(map(is_text, row.cells))
        if len(row.cells) == width > 1 and not number_count and all(map(_starts_with_number, row.cells[1:])):
            return False  # Mistyped numbers.
        if first_data_row and row.line_number < first_data_row.line_number and _is_numbered_title(row.cells):
            return is_number(first_data_row.cells[0]) or (word_count > 2 and separator == " ")
        if not number_count and (len(row.cells) < width or word_count > 1):
            return True
        return word_count > number_count + 1 and separator == " "

    def is_leading_row(row: Row) -> bool:
        if header is None:
            return not is_prose(row)
        # Only pandas' printed tables, which are separated by spaces, put a label under the header.
        return row.line_number > header.line_number and (separator != " " or not is_prose(row))

    def is_trailing_note(row: Row) -> bool:
        has_row_shape = len(row.cells) == width > 1 and separator != " " and ":" not in row.cells[0]
        has_row_shape |= separator == "&" and len(row.cells) > 1  # A LaTeX cell may span several columns.
        return not has_row_shape and is_prose(row) and bool(_SENTENCE.search(" ".join(row.cells)))

    body = [*filter(is_leading_row, rows[:data_start]), *rows[data_start:]]
    body = [row for row in body if not is_comment(row) and (not header or row.cells != header.cells)]
    while len(body) > 1 and is_trailing_note(body[-1]):
        body.pop()
    return header, body


def _starts_with_number(cell: str) -> bool:
    return strip_decoration(cell).lstrip("+-.")[:1].isdigit()


def _is_numbered_title(cells: list[str]) -> bool:
    """Return whether ``cells`` are words and one integer, as in "Table 2"."""
    numbers = list(filter(is_number, cells))
    return is_text(cells[0]) and len(numbers) == 1 and is_integer(numbers[0])


def _is_data(row: Row, width: int) -> bool:
    if len(row.cells) < width or is_comment(row) or _is_numbered_title(row.cells):
        return False
    return sum(map(is_number, row.cells)) >= max(1, sum(map(is_text, row.cells[1:])))


def _select_header(rows: list[Row], width: int, separator: str) -> Row | None:
    """Return the last of ``rows`` that has a label for each column. A comment is a header only if nothing else is."""
    plain_rows = [row for row in rows if not is_comment(row)]
    comments = [_remove_comment_mark(row, separator) for row in rows if is_comment(row)]  # As numpy.savetxt writes.
    candidates = [row for row in plain_rows if _is_header(row, width, separator)]
    commented_candidates = [row for row in comments if _is_header(row, width, separator)]
    complete = [row for row in candidates if len(row.cells) == width]
    if not complete:
        complete_comments = [row for row in commented_candidates if len(row.cells) == width]
        return max(candidates + complete_comments or commented_candidates, default=None)
    header = complete.pop()
    if complete and any(map(_starts_with_number, header.cells[1:])):
        return complete[-1]  # The lower line is a row of mistyped numbers.
    if complete and complete[-1].line_number == header.line_number - 1 and _is_terse(complete[-1]):
        raise InputError(
            f"lines {header.line_number - 1} and {header.line_number} may both be the header; "
            "write numbers in the second, or start the other one with '# '"
        )
    return header


def _is_terse(row: Row) -> bool:
    """Return whether ``row`` has distinct labels of one word, unlike a title or a row of group labels."""
    labels = row.cells[1:]
    return len(set(labels)) == len(labels) and all(len(label.split()) == 1 for label in labels)


def _remove_comment_mark(row: Row, separator: str) -> Row:
    first, *others = row.cells
    return Row(row.line_number, others if first == "#" and separator == " " else [first.lstrip("# "), *others])


def _is_header(row: Row, width: int, separator: str) -> bool:
    cells = row.cells
    has_valid_width = len(cells) == width or len(cells) == width - 1 > 1 or (len(cells) > width and separator != " ")
    labels = cells[1:] if width > 1 else cells
    return has_valid_width and any(map(is_text, labels)) and not any(map(is_number, cells))


def reject_skipped_data(skipped_rows: list[Row], data_row: Row, separator: str) -> None:
    """Raise ``InputError`` if a line that was classified as a title or footnote resembles ``data_row``."""
    for row in skipped_rows:
        if not is_comment(row) and _resembles_data(row.cells, data_row.cells):
            raise InputError(
                f"line {row.line_number}: {format_cells(row.cells)} looks like a row of means, but is not formatted "
                f"like line {data_row.line_number}; write plain numbers separated by "
                f"{SEPARATORS.get(separator, 'columns')}, or start the line with '# ' if it is a comment"
            )


def _resembles_data(cells: list[str], data_cells: list[str]) -> bool:
    """Return whether ``cells`` would be a row like ``data_cells``, given other separators or undecorated numbers."""
    tokens = list(map(strip_decoration, _tokenize(cells)))
    if any(map(is_text, tokens)):  # Beside words, a year is part of a date.
        tokens = [re.sub(r"^(19|20)\d\d$", "year", token) for token in tokens]
    longest_run = max((list(run) for are_text, run in groupby(tokens, is_text) if not are_text), key=len, default=[])
    numbers = list(filter(is_number, longest_run))
    expected_count = sum(map(is_number, data_cells))
    if len(longest_run) == len(tokens):
        return bool(numbers) and len(longest_run) > 1
    if all(map(is_integer, numbers)):
        is_key_value_note = re.search("[:=] ", cells[0])
        return len(numbers) >= max(expected_count, 2) and tokens[-1] == longest_run[-1] and not is_key_value_note
    if len(longest_run) == 1:
        return expected_count == 1 and len(tokens) == len(data_cells)
    return len(longest_run) >= expected_count or len(longest_run) == len(tokens) - 1


def _tokenize(cells: list[str]) -> list[str]:
    """Split a line into words and numbers at every kind of separator."""
    tokens: list[str] = []
    for part in re.split(r",?[\s;|&±]+", " ".join(cells)):
        tokens += [part] if is_number(part) and get_possible_decimal_marks(part) else part.split(",")
    return [token for token in tokens if token]
