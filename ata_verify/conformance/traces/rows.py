"""Parse one line of a trace: a CSV header, a CSV row or a JSON row."""

import csv
import json
from collections.abc import Container, Sequence
from typing import Any, NamedTuple

from ata_verify.conformance.monitor import Step
from ata_verify.conformance.traces.cells import StepDecoder
from ata_verify.errors import InputError, format_value

CONTROL_KEYS = ("control_index", "control_name", "control", "arm", "action", "u")
STATE_KEYS = ("state_index", "state_value", "state", "x", "observation", "value", "reward")
_PROPENSITY_KEYS = ("propensity", "propensity_score", "pscore", "action_probability")
_OPTIONAL_KEYS = ("run", "recommendation", *_PROPENSITY_KEYS)
_DELIMITERS = ("\t", ";", ",", "|", " ")
_MAX_CACHED_STEPS = 1_000

type Row = tuple[Any, Step, Any, Any]
"""The run, the step, the propensity cell and the recommendation cell. All but the step may be ``None``."""


class Columns(NamedTuple):
    """The indices of a CSV trace's columns, and the headers that say how cells are encoded, if it has a header."""

    delimiter: str
    control: int = 0
    state: int = 1
    run: int | None = None
    propensity: int | None = None
    recommendation: int | None = None
    width: int = 2
    control_header: str = ""
    state_header: str = ""


def find_delimiter(text: str) -> str:
    """Return the delimiter of ``text``, the first row of a trace without a header."""
    return next((delimiter for delimiter in _DELIMITERS if delimiter in text), ",")


def parse_header(text: str) -> Columns | None:
    """Return the columns that ``text`` names, or ``None`` if it is not a header."""
    for delimiter in _DELIMITERS:
        names = [cell.strip().lower() for cell in _split_row(text, delimiter)]
        control, state = _find_key(names, CONTROL_KEYS), _find_key(names, STATE_KEYS)
        if not (control and state):
            continue
        if delimiter == " " and not set(names) <= {control, state, "step", "t", *_OPTIONAL_KEYS}:
            continue  # A title that mentions both.
        if names.count(control) + names.count(state) > 2:
            raise InputError(f"more than one column is named {control} or {state}; keep one of each")
        return Columns(
            delimiter,
            control=names.index(control),
            state=names.index(state),
            run=_find_column(names, ["run"]),
            propensity=_find_column(names, _PROPENSITY_KEYS),
            recommendation=_find_column(names, ["recommendation"]),
            width=len(names),
            control_header=control,
            state_header=state,
        )
    return None


class CsvRowParser:
    """Parses the rows under one header."""

    def __init__(self, decoder: StepDecoder, columns: Columns) -> None:
        self._decoder = decoder
        self._columns = columns
        self._steps_by_cells: dict[tuple[str, str], Step] = {}

    def parse_row(self, text: str) -> Row:
        """Return the row in ``text``."""
        delimiter, control, state, run, propensity, recommendation, width, control_header, state_header = self._columns
        cells = _split_row(text, delimiter)
        if len(cells) != width:
            cells = self._pad_cells(cells, text)
        key = cells[control], cells[state]
        if (step := self._steps_by_cells.get(key)) is None:
            step = self._decoder.decode_step(cells[control].strip(), cells[state].strip(), control_header, state_header)
            if len(self._steps_by_cells) < _MAX_CACHED_STEPS and len(text) < 1_000:
                self._steps_by_cells[key] = step
        return (
            None if run is None else cells[run].strip(),
            step,
            None if propensity is None else cells[propensity],
            None if recommendation is None else cells[recommendation],
        )

    def _pad_cells(self, cells: list[str], text: str) -> list[str]:
        """Return a cell for each column, if only optional cells are missing and only empty ones are in excess."""
        columns = self._columns
        if (
            len(cells) <= max(columns.control, columns.state, columns.run or 0)
            or "".join(cells[columns.width :]).strip()
        ):
            expected = "control,state, or a header that names them"
            if columns.control_header:
                expected = f"the header's {columns.width} columns"
            raise InputError(f"expected {expected}, not {format_value(text)}")
        return cells + [""] * (columns.width - len(cells))


def parse_json_row(decoder: StepDecoder, text: str) -> Row:
    """Return the row in ``text``, which is a pair or an object."""
    row = parse_json(text)
    if isinstance(row, list) and len(row) == 2:
        return None, decoder.decode_step(row[0], row[1]), None, None
    if isinstance(row, dict):
        control, state = _find_key(row, CONTROL_KEYS), _find_key(row, STATE_KEYS)
        if control and state:
            step = decoder.decode_step(row[control], row[state], control, state)
            return str(row.get("run")), step, row.get(_find_key(row, _PROPENSITY_KEYS)), row.get("recommendation")
    raise InputError(f'expected one step, such as {{"control": 0, "state": 1}}, not {format_value(text)}')


def parse_json(text: str) -> Any:
    """Return the JSON value in ``text``."""
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        raise InputError(f"{format_value(text)} is not JSON; write one whole object on each line") from None


def _find_key(names: Container[str], keys: Sequence[str]) -> str | None:
    for key in keys:
        if key in names:
            return key
    return None


def _find_column(names: list[str], keys: Sequence[str]) -> int | None:
    key = _find_key(names, keys)
    return None if key is None else names.index(key)


def _split_row(text: str, delimiter: str) -> list[str]:
    """Return the cells of ``text``, with any whitespace around them."""
    if '"' not in text:
        return text.split(None if delimiter == " " else delimiter)
    try:
        return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{format_value(text)} is not a CSV row: {error}") from None
