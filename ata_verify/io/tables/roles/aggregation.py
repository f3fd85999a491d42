"""Group the rows of a long table or a log by parameter and control, exactly and in bounded memory."""

import decimal
import sys
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from operator import itemgetter
from typing import Any

from ata_verify.caller_syntax import format_option
from ata_verify.conversion import fields
from ata_verify.conversion.numeric_literals import has_only_decimal_characters
from ata_verify.conversion.scalars import parse_rational
from ata_verify.conversion.tables.cell_types import is_missing
from ata_verify.conversion.tables.labels import find_column, is_summary_name, parse_labels
from ata_verify.conversion.tables.options import TableOptions
from ata_verify.conversion.tables.wide_table import find_skipped_names
from ata_verify.errors import InputError, format_value
from ata_verify.formatting import format_count
from ata_verify.io.tables.cells.number_formats import BOOLEANS, normalize_numbers
from ata_verify.io.tables.cells.rows import NumberedCells
from ata_verify.io.tables.roles.accumulators import (
    EXACT_CONTEXT,
    Accumulator,
    Batch,
    CountAccumulator,
    MeanAccumulator,
    StateAccumulator,
)
from ata_verify.io.tables.roles.records import Records
from ata_verify.model.families import Family

_BATCH_CELLS = 30_000  # Small enough to stay in the processor's cache.
_SOLE_PARAMETER = "t0"
_MISSING_NAMES = frozenset({"", "NA", "NaN", "nan", "<NA>", "#N/A", "NULL"})  # "None" and "-" may be controls.


@dataclass(frozen=True)
class _Tally:
    """Distinct rows: the cells by column index, and each row's number of occurrences and first line."""

    cells: Mapping[int, Sequence[str]]
    weights: Sequence[int]
    line_numbers: Sequence[int]

    def select(self, mask: Sequence[bool]) -> _Tally:
        cells = {column: list(compress(values, mask)) for column, values in self.cells.items()}
        return _Tally(cells, list(compress(self.weights, mask)), list(compress(self.line_numbers, mask)))


def aggregate_records(
    records: Records, options: TableOptions, family: Family, keys: Mapping[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    """Return the instance keys that ``records`` state, and phrases that describe them. ``keys`` are the caller's."""
    aggregator = _Aggregator(records, options, _create_accumulator(options, family, keys.get("states")))
    rows = _remove_summary_rows(records, options) if options.samples else records.rows
    with decimal.localcontext(EXACT_CONTEXT):
        for tally in _tally_rows(rows, aggregator.used_columns):
            aggregator.add_tally(tally)
    document = aggregator.build_document(keys.get("controls"))
    if options.parameter_column is None and "structure" not in keys:
        document["structure"] = "unstructured"
    return document, [*records.layout, *aggregator.describe()]


def _create_accumulator(options: TableOptions, family: Family, states: Any) -> Accumulator:
    if options.count_columns:
        return CountAccumulator(family, options.count_columns, states)
    if family.is_scalar:
        return MeanAccumulator(family)
    options.reject(("trials_column",), f"{family.title} laws, which take {format_option('count_columns')}")
    return StateAccumulator(states)


def _remove_summary_rows(records: Records, options: TableOptions) -> Iterator[NumberedCells]:
    """Apply ``summary_rows`` to the first cell of each row of samples."""
    for row in records.rows:
        name = row[1][0].strip()
        if not (name[:1].isalpha() and is_summary_name(name) and find_skipped_names([name, ""], options)):
            yield row


def _tally_rows(rows: Iterator[NumberedCells], columns: list[int]) -> Iterator[_Tally]:
    """Count equal rows in batches, so that the few distinct rows of a typical log are parsed once."""
    select_cells = itemgetter(*columns, columns[0])  # With one index, itemgetter would not return a tuple.
    batch_size = _BATCH_CELLS // len(columns) + 1
    while True:
        weights: dict[tuple[str, ...], int] = {}
        line_numbers = []
        for line_number, cells in rows:
            key = select_cells(cells)
            if key in weights:
                weights[key] += 1
                continue
            weights[key] = 1
            line_numbers.append(line_number)
            if len(line_numbers) == batch_size:
                break
        if not weights:
            return
        cells_by_column = {
            column: list(map(str.strip, map(itemgetter(index), weights))) for index, column in enumerate(columns)
        }
        yield _Tally(cells_by_column, list(weights.values()), line_numbers)


class _Aggregator:
    """Passes tallies to an accumulator, and collects the names of the parameters and the controls."""

    def __init__(self, records: Records, options: TableOptions, accumulator: Accumulator) -> None:
        self._records = records
        self._options = options
        self._accumulator = accumulator
        self._parameter_column = self._find_column(options.parameter_column)
        self._control_column = self._find_column(options.control_column)
        value_labels = [options.value_column, options.trials_column, *(options.count_columns or ())]
        self._value_columns = [find_column(label, records.labels) for label in value_labels if label is not None]
        self._name_columns = [column for column in (self._parameter_column, self._control_column) if column is not None]
        self.used_columns = [*self._name_columns, *self._value_columns, *records.control_columns]
        self._sample_names = _name_sample_columns(records)
        self._parameters: dict[str, None] = {}
        self._controls: dict[str, None] = dict.fromkeys(self._sample_names.values())
        self._row_count = 0
        self._skipped_count = 0

    def add_tally(self, tally: _Tally) -> None:
        self._row_count += sum(tally.weights)
        tally = self._remove_missing(tally, self._name_columns, _MISSING_NAMES.__contains__)
        if self._parameter_column is not None:
            self._parameters |= dict.fromkeys(tally.cells[self._parameter_column])
            fields.require_within_limit(len(self._parameters) or 1, fields.MAX_PARAMETERS, "parameters")
        if self._control_column is not None:
            self._controls |= dict.fromkeys(tally.cells[self._control_column])
            fields.require_within_limit(len(self._controls) or 1, fields.MAX_CONTROLS, "controls")
            fields.require_within_limit(len(self._parameters) * len(self._controls) or 1, fields.MAX_ENTRIES, "entries")
            self._add_values(tally, self._value_columns)
        for column in self._sample_names:
            cells = {index: tally.cells[index] for index in (*self._name_columns, column)}
            self._add_values(_Tally(cells, tally.weights, tally.line_numbers), [column])

    def build_document(self, ordered_controls: Any) -> dict[str, Any]:
        if not self._row_count:
            raise InputError("there is a header but no rows under it")
        parameters = self._remove_summaries(list(self._parameters)) or [_SOLE_PARAMETER]
        controls = list(self._controls)
        if self._control_column is not None:
            is_log = self._row_count >= 2 * len(parameters) * len(controls)
            if is_log and ordered_controls is None:
                _reject_misspelt_names(controls)
            controls = _order_controls(self._remove_summaries(controls), ordered_controls)
        fields.require_within_limit(len(parameters) * len(controls), fields.MAX_ENTRIES, "entries")
        rows = {name: self._compute_row(name, controls) for name in parameters}
        return {"parameters": fields.UnquotedRows(rows), **self._accumulator.get_keys()} | (
            {} if ordered_controls is not None else {"controls": controls}
        )

    def describe(self) -> list[str]:
        phrases = [f"{format_count(self._row_count, 'row')} aggregated"]
        if self._skipped_count:
            phrases.append(f"{format_count(self._skipped_count, 'missing value')} skipped")
        return phrases

    def _find_column(self, label: str | None) -> int | None:
        return None if label is None else find_column(label, self._records.labels)

    def _locate(self, tally: _Tally, row: int, column: int) -> str:
        label = self._records.labels[column]
        return f"{self._records.unit} {tally.line_numbers[row]}, column {format_value(label) if label else column + 1}"

    def _remove_missing(self, tally: _Tally, columns: list[int], predicate: Callable[[str], bool]) -> _Tally:
        """Drop the rows that have a missing value in ``columns``, or raise ``InputError`` without ``skip_missing``."""
        for column in columns:
            cells = tally.cells[column]
            missing_cells = {cell for cell in set(cells) if not cell[-1:].isdigit() and predicate(cell)}
            if not missing_cells:
                continue
            is_present = [cell not in missing_cells for cell in cells]
            if not self._options.skip_missing:
                row = is_present.index(False)
                raise InputError(
                    f"{self._locate(tally, row, column)}: {format_value(cells[row])} is a missing value; "
                    f"fill it in, or use {format_option('skip_missing', True)} to leave such observations out"
                )
            self._skipped_count += sum(tally.weights) - sum(compress(tally.weights, is_present))
            tally = tally.select(is_present)
        return tally

    def _add_values(self, tally: _Tally, columns: list[int]) -> None:
        are_plain = all(_are_plain_decimals(tally.cells[column]) for column in columns)
        if not are_plain:
            predicate = is_missing if self._accumulator.has_numbers else _MISSING_NAMES.__contains__
            tally = self._remove_missing(tally, columns, predicate)
        row_count = len(tally.weights)
        if not row_count:
            return

        def locate(row: int, column_index: int) -> str:
            return self._locate(tally, row, columns[column_index])

        values = [list(tally.cells[column]) for column in columns]
        if self._accumulator.has_numbers:
            if not are_plain:
                values = [list(map(BOOLEANS.get, cells, cells)) for cells in values]
            mark, separator = self._options.decimal_mark, self._records.separator
            values, _ = normalize_numbers(values, mark, separator, lambda column, row: locate(row, column))
        parameters: Sequence[str] = [_SOLE_PARAMETER] * row_count
        if self._parameter_column is not None:
            parameters = tally.cells[self._parameter_column]
        if self._control_column is None:
            controls: Sequence[str] = [self._sample_names[columns[0]]] * row_count
        else:
            controls = list(map(sys.intern, tally.cells[self._control_column]))  # Each entry keeps its name.
        self._accumulator.add_batch(Batch(parameters, controls, tally.weights, values, locate))

    def _remove_summaries(self, names: list[str]) -> list[str]:
        skipped_names = find_skipped_names(names, self._options)
        return [name for name in names if name not in skipped_names]

    def _compute_row(self, parameter: str, controls: list[str]) -> list[Any]:
        row = self._accumulator.compute_row(parameter, controls)
        for control, entry in zip(controls, row, strict=True):
            if entry is None:
                owner = "" if self._parameter_column is None else f" under the parameter {format_value(parameter)}"
                raise InputError(f"the control {format_value(control)} has no observation{owner}; add a row for it")
        return row


def _are_plain_decimals(cells: Sequence[str]) -> bool:
    return has_only_decimal_characters("".join(cells)) and {"", "-", "."}.isdisjoint(cells)


def _name_sample_columns(records: Records) -> dict[int, str]:
    """Return the control's name for each column of samples."""
    labels = [records.labels[column] for column in records.control_columns]
    names = parse_labels(labels, "the header") if any(labels) else None
    return dict(zip(records.control_columns, names or [f"u{index}" for index in range(len(labels))], strict=True))


def _reject_misspelt_names(names: list[str]) -> None:
    """Raise ``InputError`` if two spellings may split the observations of one control."""
    name_by_key: dict[str, str] = {}
    for name in names:
        key = unicodedata.normalize("NFKC", name).casefold().removesuffix(".0").rstrip(".\0").strip("*")
        if (other := name_by_key.setdefault(key, name)) != name:
            raise InputError(
                f"{format_value(other)} and {format_value(name)} may be one control; spell them alike, "
                f"or list every control with {format_option('controls')} if they differ"
            )


def _order_controls(names: list[str], declared_order: Any) -> list[str]:
    """Order the controls as declared, or by value if all names are numbers, or else by first occurrence."""
    if declared_order is not None:
        ordered_names = fields.parse_names(declared_order, "controls")
        if differences := set(names) ^ set(ordered_names):
            name = format_value(min(differences))
            reason = f"expected the table's controls in the order to use, but only one of the two lists has {name}"
            raise InputError(reason, parameter="controls")
        return list(ordered_names)
    try:
        return sorted(names, key=parse_rational)
    except InputError:
        return names
