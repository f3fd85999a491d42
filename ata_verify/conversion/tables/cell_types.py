"""Classify the cells and column labels of a table, whether it is a text file or a DataFrame."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ata_verify.arithmetic.array_types import Floats

INDEX_LABEL = re.compile(
    r"|#|no\.?|id|idx|index|level_0|row|unnamed: ?0(\.\d)?|\.\.\.1"
    r"|name|label|\\?theta|θ|param(eter)?s?|scenario|hypothesis",
    re.IGNORECASE,
)
"""The labels of a column that contains names or an index, even if its cells are numbers."""

_INTEGER = re.compile(r"[+-]?[0-9]{1,18}")
_NUMBER = re.compile(r"[+\-−–]?[.,]?\d[\d.,'’\xa0\u202f]*(?:[eE][+\-−]?\d+)?(?:\s*/\s*\d[\d.]*|\s*%)?")
_MISSING_VALUE = re.compile(r"|[+-]?(?:nan|inf|infinity)|n/?a|null|none|#[a-z][\w/]*[!?]?|[-–—?.]", re.IGNORECASE)
_DECORATED_NUMBER = re.compile(
    r"(?:(?:np\.|torch\.)?(?:tensor|array|float\d*|decimal)\(|\\[a-z]+\{|usd|eur|gbp|approx|ca)?[^\w#]{0,4}?"
    r"(?P<number>[+-]?\.?\d+(?:[.,]\d+)?(?:e[+-]?\d+)?)(?:\W{0,5}|, \w+=.*\))",
    re.IGNORECASE,
)
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = re.compile(rf"{_MONTH}[-. ]\d\d?|\d\d?[-. ]+{_MONTH}", re.IGNORECASE)  # A spreadsheet turns 1/4 into Jan-04.
_NUMBER_WITH_ERROR = re.compile(r"-?[\d.,]+ ?(?:(?:±|\+/?-) ?[\d.,]+|\([\d.,]+\))")


def is_integer(cell: str) -> bool:
    """Return whether ``cell`` is an integer without a decimal mark."""
    return bool(_INTEGER.fullmatch(cell))


def is_number(cell: str) -> bool:
    """Return whether ``cell`` has the syntax of a number in some locale."""
    return bool(_NUMBER.fullmatch(cell)) and cell[-1] != ","


def is_text(cell: str) -> bool:
    """Return whether ``cell`` is neither a number nor a missing-value marker."""
    return not is_number(cell) and not _MISSING_VALUE.fullmatch(cell)


def is_missing(cell: str) -> bool:
    """Return whether ``cell`` is a missing-value marker. An infinity is not one."""
    return bool(_MISSING_VALUE.fullmatch(cell)) and "inf" not in cell.lower()


def is_malformed_number(cell: str) -> bool:
    """Return whether ``cell`` is derived from a number but is not one, such as ``0.7*``, ``Jan-04`` or ``0.7±0.1``."""
    if is_number(cell):
        return False
    return any(pattern.fullmatch(cell) for pattern in (_DECORATED_NUMBER, _DATE, _NUMBER_WITH_ERROR))


def strip_decoration(cell: str) -> str:
    """Return the number in a cell such as ``0.7*``, ``$7`` or ``tensor(0.7)``, and any other cell unchanged."""
    match = _DECORATED_NUMBER.fullmatch(cell)
    return match["number"] if match else cell


def parse_float(cell: Any) -> float:
    """Return the approximate value of a cell, which may have a decimal comma, or NaN if it is not a number."""
    try:
        return float(cell.replace(",", ".") if isinstance(cell, str) else cell)
    except TypeError, ValueError, OverflowError:
        return math.nan


def is_counter(cells: Sequence[Any]) -> bool:
    """Return whether ``cells`` are 0, 1, 2, ... or 1, 2, 3, ..., in any number format."""
    if len(cells) < 2 or (start := parse_float(cells[0])) not in (0, 1):
        return False
    return all(parse_float(cell) == expected for expected, cell in enumerate(cells, start=int(start)))


def parse_floats(rows: Any) -> Floats:
    """Apply ``parse_float`` to each cell of ``rows``."""
    if isinstance(rows, np.ndarray) and rows.ndim == 2 and rows.dtype.kind in "fiu":
        return rows.astype(np.float64)
    try:
        return np.array([list(map(float, row)) for row in rows])
    except TypeError, ValueError, OverflowError:
        return np.array([list(map(parse_float, row)) for row in rows])


def is_default_index(labels: Iterable[Any]) -> bool:
    """Return whether ``labels`` are the texts 0, 1, 2, ..., which pandas writes in place of names."""
    return all(label == str(index) for index, label in enumerate(labels))


def are_unique_names(cells: Sequence[str]) -> bool:
    """Return whether ``cells`` are distinct, and none is empty."""
    return len(set(cells) - {""}) == len(cells)
