"""Read a recorded run, as CSV or JSON lines, one row at a time."""

import io
import re
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, groupby
from operator import itemgetter
from typing import Any, Self

from ata_verify.conformance.rules.base import parse_declaration
from ata_verify.conformance.rules.registry import RULES
from ata_verify.conformance.traces.cells import MISSING_CELLS, EncodingError, StepDecoder, parse_propensity
from ata_verify.conformance.traces.rows import (
    CONTROL_KEYS,
    STATE_KEYS,
    Columns,
    CsvRowParser,
    Row,
    find_delimiter,
    parse_header,
    parse_json,
    parse_json_row,
)
from ata_verify.errors import InputError, format_value
from ata_verify.files import PathLike, get_stream_encoding
from ata_verify.model.instance import Instance

_DECLARABLE_OPTIONS = sorted({key for rule in RULES.values() for key in rule.declarable_options})
_DECLARATION = re.compile(rf"#\s*({'|'.join(_DECLARABLE_OPTIONS)})\s*[=:](.*)", re.IGNORECASE)
_SPREADSHEET_ERROR = re.compile(r"(#N/A|#[A-Z/0]+[!?]|##+)\"?[,;\t|]")  # A cell, not a comment.
_PADDING = ',;|"\t \x1a'  # The characters of an empty row as a spreadsheet exports it.
_MAX_PREAMBLE_LINES = 100
_MAX_CACHED_ROWS = 2_000
_MAX_LINE_LENGTH = 2**24


class TraceReader:
    """A context manager. ``declared`` holds the constants in the file, and ``read_runs`` yields its rows."""

    def __init__(self, path: PathLike, instance: Instance) -> None:
        self.path = path
        self._decoder = StepDecoder(instance)
        self.declared: dict[str, Any] = {}
        self.line_number = 0  # Of the most recent step.

    def __enter__(self) -> Self:
        try:
            raw = io.BufferedReader(io.FileIO(self.path), 2**16)
            encoding = get_stream_encoding(raw.peek())
        except OSError as error:
            raise InputError(f"cannot read {self.path}: {error.strerror}") from None
        self._file = io.TextIOWrapper(raw, encoding, errors="replace")
        try:
            self._rows = self._read_preamble()
        except BaseException:
            self._file.close()
            raise
        return self

    def __exit__(self, *details: object) -> None:
        self._file.close()

    def read_runs(self) -> Iterator[Iterator[Row]]:
        """Yield the rows of each run. A file holds one run, unless it has a column ``run``."""
        seen_runs = set()
        has_unnamed_run = False
        for run, rows in groupby(self._rows, itemgetter(0)):
            if run in seen_runs:
                raise self.locate_error(f"run {format_value(run)} resumes after another; keep each run's rows together")
            seen_runs.add(run)
            has_unnamed_run |= str(run).lower() in MISSING_CELLS
            if has_unnamed_run and len(seen_runs) > 1:
                raise self.locate_error("some rows name their run and others do not; name it in every row")
            yield rows
        if not seen_runs:
            raise self._create_empty_error()

    def read_propensity(self, cell: Any) -> tuple[float, float] | None:
        """Return the propensity in ``cell`` with its rounding error, or ``None`` if none is logged."""
        try:
            return parse_propensity(cell)
        except InputError as error:
            raise self.locate_error(error) from None

    def read_recommendation(self, cell: Any) -> int | None:
        """Return the control in ``cell``, or ``None`` if the cell is empty."""
        try:
            return self._decoder.decode_recommendation(cell)
        except InputError as error:
            raise self.locate_error(error) from None

    def verify_encoding(self) -> None:
        """Raise ``EncodingError`` if an unread row contradicts how an ambiguous number was decoded."""
        if not self._decoder.used_default_encoding:
            return
        try:
            deque(self._rows, maxlen=0)
        except EncodingError:
            raise
        except InputError:
            pass  # A malformed later row does not affect the rows before it.

    @property
    def bytes_read(self) -> int:
        """The current offset in a regular file."""
        return self._file.buffer.tell()

    def locate_error(self, message: object) -> InputError:
        """Return an error with ``message`` at the most recent row."""
        error_type = EncodingError if isinstance(message, EncodingError) else InputError
        return error_type(f"{self.path}, line {self.line_number}: {message}")

    def _create_empty_error(self) -> InputError:
        return InputError(f"{self.path} holds no steps; write a row of control and state for each")

    def _read_preamble(self) -> Iterator[Row]:
        """Parse the declarations and the header, and return the rows that follow."""
        lines = iter(partial(self._file.readline, _MAX_LINE_LENGTH), "")
        title_error: InputError | None = None
        for number, line in enumerate(lines, 1):
            self.line_number = number
            text = line.lstrip("\ufeff").strip(" \r\n")
            try:
                if declared := _parse_declarations(text):
                    if duplicates := declared.keys() & self.declared.keys():
                        raise InputError(f"{min(duplicates)} is declared twice; keep one")
                    self.declared |= declared
                    continue
                if text.startswith(("{", "[")):
                    return self._read_rows(chain([text], lines), number, partial(parse_json_row, self._decoder))
                if columns := parse_header(text.lstrip("# ")):
                    return self._read_rows(lines, number + 1, CsvRowParser(self._decoder, columns).parse_row)
            except InputError as error:
                raise self.locate_error(error) from None
            if _is_blank(text):
                continue
            parse = CsvRowParser(self._decoder, Columns(find_delimiter(text))).parse_row
            try:
                parse(text)
            except InputError as error:
                is_partial_header = set(re.findall(r"\w+", text.lower())) & {*CONTROL_KEYS, *STATE_KEYS}
                title_error = title_error or self.locate_error(
                    "a header must name both control and state" if is_partial_header else error
                )
                if number < _MAX_PREAMBLE_LINES:
                    continue
            # With no header under it, a title cannot be told from a mistyped first row.
            if title_error:
                break
            return self._read_rows(chain([text], lines), number, parse)
        raise title_error or self._create_empty_error()

    def _read_rows(self, lines: Iterator[str], first_line_number: int, parse: Callable[[str], Row]) -> Iterator[Row]:
        cached_rows: dict[str, Row] = {}
        for number, line in enumerate(lines, first_line_number):
            self.line_number = number
            if (row := cached_rows.get(line)) is None:
                text = line.strip(" \r\n")
                try:
                    if _is_blank(text):
                        if _parse_declarations(text):
                            raise InputError("a declaration must come before the header and the first step")
                        continue
                    row = parse(text)
                except InputError as error:
                    raise self.locate_error(error) from None
                if len(cached_rows) < _MAX_CACHED_ROWS and len(line) < 200:
                    cached_rows[line] = row
            yield row


def _parse_declarations(text: str) -> dict[str, Any]:
    """Return the constants on a line: a comment ``# name = value``, or a JSON object that is not a step."""
    if text.startswith("{"):
        row = parse_json(text)
        return {} if row.keys() & CONTROL_KEYS else {key: row[key] for key in _DECLARABLE_OPTIONS if key in row}
    if match := _DECLARATION.fullmatch(text.strip(_PADDING)):
        return {match[1].lower(): parse_declaration(match[2].strip(), match[1])}
    return {}


def _is_blank(text: str) -> bool:
    content = text.lstrip(_PADDING)
    return not content or (content[0] == "#" and not _SPREADSHEET_ERROR.match(content))
