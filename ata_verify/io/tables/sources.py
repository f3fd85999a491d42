"""The sources of tables: text, a grid of cells and a DataFrame."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, count, islice
from typing import Any

import numpy as np

from ata_verify.caller_syntax import format_option
from ata_verify.conversion.fields import format_label
from ata_verify.conversion.tables.dataframes import convert_dataframe, get_labels
from ata_verify.conversion.tables.labels import count_matches, find_column
from ata_verify.conversion.tables.options import TableOptions
from ata_verify.conversion.tables.out_of_scope import reject_out_of_scope_labels
from ata_verify.conversion.tables.wide_table import WideTable, find_skipped_names, reject_statistic_columns
from ata_verify.errors import InputError, format_value
from ata_verify.io.tables.cells.number_formats import BOOLEANS
from ata_verify.io.tables.cells.rows import (
    MAX_TITLE_ROWS,
    SAMPLE_ROW_COUNT,
    SEPARATORS,
    NumberedCells,
    build_rows,
    detect_separator,
    split_lines,
    split_table,
)
from ata_verify.io.tables.layout.parser import parse_wide_table
from ata_verify.io.tables.roles.chosen_columns import read_chosen_columns
from ata_verify.io.tables.roles.records import Records, extract_labels, read_records
from ata_verify.model.families import Family

FRAME_BATCH_ROWS = 65_536


class TableSource(ABC):
    """A table that can be read once: as means, or as records to aggregate."""

    may_contain_laws = False
    """Whether a cell may be a list of probabilities."""

    @abstractmethod
    def describe(self) -> str:
        """Return the first phrase of the layout. This is called after the table has been read."""

    @abstractmethod
    def read_wide(self, options: TableOptions, family: Family | None) -> tuple[WideTable, list[str]]:
        """Return a table of means, and phrases that describe its layout."""

    @abstractmethod
    def read_records(self, options: TableOptions, family: Family | None) -> Records:
        """Return a stream of rows that includes the declared columns."""


class TextSource(TableSource):
    """Lines of delimited text, Markdown or LaTeX. If no roles are declared, one item may be the whole text."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = iter(lines)
        self._separator = ","

    def describe(self) -> str:
        return f"separated by {SEPARATORS[self._separator]}"

    def read_wide(self, options: TableOptions, family: Family | None) -> tuple[WideTable, list[str]]:
        if options.columns is not None:
            return read_chosen_columns(self.read_records(options, family), options)
        rows, self._separator = split_table("".join(self._lines))
        return parse_wide_table(rows, self._separator, options, family)

    def read_records(self, options: TableOptions, family: Family | None) -> Records:
        first_lines = list(islice(self._lines, SAMPLE_ROW_COUNT))
        self._separator = _find_header_separator(first_lines, options) or _detect_separator(first_lines)
        lines = split_lines(chain(first_lines, self._lines), self._separator)
        return read_records(lines, self._separator, options, family)


def _find_header_separator(lines: list[str], options: TableOptions) -> str | None:
    """Return the first separator under which one line contains every declared label."""
    declared = set(options.declared_columns)
    if not declared or (options.samples and options.columns is None) or all(map(str.isdigit, declared)):
        return None
    for separator in SEPARATORS:
        for _, cells in split_lines(lines[:MAX_TITLE_ROWS], separator):
            if len(cells) > 1 and count_matches(declared, extract_labels(cells)) == len(declared):
                return separator
    return None


def _detect_separator(lines: list[str]) -> str:
    text = "".join(lines)
    for word, digit in BOOLEANS.items():
        text = text.replace(word, digit)
    return detect_separator(text)


@dataclass
class GridSource(TableSource):
    """Rows that are already split into cells, as in a worksheet."""

    rows: Iterable[list[str]]
    description: str

    def describe(self) -> str:
        return self.description

    def read_wide(self, options: TableOptions, family: Family | None) -> tuple[WideTable, list[str]]:
        if options.columns is not None:
            return read_chosen_columns(self.read_records(options, family), options)
        return parse_wide_table(build_rows(enumerate(self.rows, start=1), ""), "", options, family)

    def read_records(self, options: TableOptions, family: Family | None) -> Records:
        return read_records(enumerate(self.rows, start=1), "", options, family)


class FrameSource(TableSource):
    """A pandas DataFrame. A table of means keeps the dtypes of its entries."""

    may_contain_laws = True

    def __init__(self, frame: Any, description: str) -> None:
        self._frame = frame
        self._description = description

    def describe(self) -> str:
        return self._description

    def read_wide(self, options: TableOptions, family: Family | None) -> tuple[WideTable, list[str]]:
        options.reject(("header", "decimal"), self._description)
        return convert_dataframe(self.read_frame(), options), []

    def read_records(self, options: TableOptions, family: Family | None) -> Records:
        options.reject(("header",), self._description)
        first_batch = next(self._iterate_batches(None), None)
        if first_batch is None:
            raise InputError("the table has no rows")
        reject_out_of_scope_labels(get_labels(first_batch))
        control_labels = list(options.columns or ())
        if options.samples and not control_labels:
            control_labels = _find_sample_labels(first_batch, options)
        labels = list(dict.fromkeys([*options.declared_columns, *control_labels]))
        _select_columns(first_batch, labels, options)  # Raises for an unknown label.
        batches = (_select_columns(batch, labels, options) for batch in self._iterate_batches(labels))
        rows: Iterator[NumberedCells] = zip(count(1), chain.from_iterable(batches))
        return Records(labels, rows, list(map(labels.index, control_labels)), [], unit="row")

    def read_frame(self) -> Any:
        """Return the whole table."""
        return self._frame

    def _iterate_batches(self, labels: list[str] | None) -> Iterator[Any]:
        """Yield DataFrames of consecutive rows, with at least the columns ``labels``; with all for ``None``."""
        for start in range(0, len(self._frame), FRAME_BATCH_ROWS):
            yield self._frame.iloc[start : start + FRAME_BATCH_ROWS]


def _find_sample_labels(frame: Any, options: TableOptions) -> list[str]:
    """Return the labels of the columns that remain once names and an index are set aside."""
    table = convert_dataframe(frame.iloc[:SAMPLE_ROW_COUNT], options)
    reject_statistic_columns(table, options)
    if not len(table.rows[0]):
        raise InputError(f"there are no columns of observations; name them with {format_option('columns')}")
    return list(table.labels or map(str, range(len(table.rows[0]))))


def _remove_summary_rows(frame: Any, options: TableOptions) -> Any:
    """Apply ``summary_rows`` to the index and to the first column."""
    is_summary = np.zeros(len(frame), dtype=bool)
    for names in (frame.index, frame.iloc[:, 0]):
        if names.dtype.kind == "O":
            texts = names.astype(str)
            is_summary |= np.asarray(texts.isin(find_skipped_names([*map(str, texts.unique()), ""], options)))
    return frame[~is_summary]


def _select_columns(frame: Any, labels: list[str], options: TableOptions) -> Iterator[list[str]]:
    """Return the rows of the columns or index levels ``labels``, as text. A missing value is an empty cell."""
    if options.samples:
        frame = _remove_summary_rows(frame, options)
    frame_labels = get_labels(frame)
    columns = []
    for label in labels:
        if label in frame.index.names and label not in frame_labels:
            column = frame.index.get_level_values(label)
        else:
            column = frame.iloc[:, find_column(label, frame_labels)]
        is_name = label in (options.control_column, options.parameter_column)
        try:
            codes, values = column.factorize()
        except TypeError:
            raise InputError(f"the column {format_value(label)} contains lists; give one value in each cell") from None
        array = values.to_numpy()
        items = array.tolist() if array.dtype == np.float64 else array  # Python's floats are formatted faster.
        texts = [*map(format_label if is_name else str, items), ""]  # A missing value has the code -1.
        columns.append(map(texts.__getitem__, codes.tolist()))
    return map(list, zip(*columns, strict=True))
