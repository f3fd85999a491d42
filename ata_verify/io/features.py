"""Read the features of a linear class: a row for each control, and a column for each feature."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ata_verify.conversion import fields
from ata_verify.conversion.tables.cell_types import INDEX_LABEL, is_number, is_text
from ata_verify.conversion.tables.dataframes import convert_dataframe
from ata_verify.conversion.tables.labels import CONTROL_LABEL, is_summary_name
from ata_verify.conversion.tables.options import TableOptions
from ata_verify.conversion.tables.wide_table import WideTable
from ata_verify.errors import InputError, format_value
from ata_verify.files import protect_input
from ata_verify.io.arrays import parse_npy, parse_npz
from ata_verify.io.documents.parser import parse_document
from ata_verify.io.formats import PARQUET_SUFFIXES, WORKBOOK_SUFFIXES
from ata_verify.io.input_files import InputFile
from ata_verify.io.tables.cells.rows import Row, build_rows, split_table
from ata_verify.io.tables.layout.lines import is_comment
from ata_verify.io.tables.layout.parser import parse_wide_table
from ata_verify.io.tables.parquet import ParquetSource
from ata_verify.io.tables.workbooks import read_sheet


def add_features(document: dict[str, Any], source: Any) -> dict[str, Any]:
    """Return ``document`` in the linear class with the features in ``source``, a path or a DataFrame.

    Named rows are matched to the document's controls by name, and name the controls if it has none.
    """
    if "features" in document:
        raise InputError("the instance already states features; keep one of the two", parameter="features")
    try:
        table = _convert_frame(source) if fields.is_dataframe(source) else _read_file(source)
    except InputError as error:
        raise InputError(str(error), parameter="features") from None
    defaults: dict[str, Any] = {"structure": "linear"}
    rows = table.rows
    if table.row_names and document.get("controls") is None:
        if summary_name := next(filter(is_summary_name, table.row_names), None):
            reason = f"the row {format_value(summary_name)} looks like a total; remove it, or state the controls' names"
            raise InputError(reason, parameter="features")
        defaults["controls"] = list(table.row_names)
    elif table.row_names:
        rows = _order_rows(table.rows, table.row_names, fields.parse_names(document["controls"], "controls"))
    return defaults | document | {"features": rows}


def _order_rows(rows: Any, names: Sequence[str], controls: Sequence[str]) -> Any:
    if list(names) == [str(number + 1) for number in range(len(names))] and set(names) != set(controls):
        return rows  # R's row numbers.
    if differences := set(names) ^ set(controls):
        reason = (
            f"the rows must be named after the controls, but only one of the two has {format_value(min(differences))}"
        )
        raise InputError(reason, parameter="features")
    row_by_name = dict(zip(fields.parse_names(names, "features"), rows, strict=True))
    return [row_by_name[control] for control in controls]


def _read_file(path: Any) -> WideTable:
    protect_input(path)
    file = InputFile(path)
    suffix = Path(path).suffix.lower()
    if suffix == ".npy":
        return WideTable(None, None, parse_npy(file.read_bytes()))
    if suffix in (".npz", ".json", ".toml"):
        is_archive = suffix == ".npz"
        document = (
            parse_npz(file.read_bytes(), None) if is_archive else parse_document(file.read_text(), suffix == ".json")
        )
        return WideTable(None, None, document.get("features", document.get("parameters")))
    if suffix in PARQUET_SUFFIXES:
        with file.open_binary() as stream:
            return _convert_frame(ParquetSource(stream).read_frame())
    if suffix in WORKBOOK_SUFFIXES:
        return _parse_rows(build_rows(enumerate(read_sheet(file.read_bytes(), None).rows, start=1), ""), "")
    return _parse_rows(*split_table(file.read_text()))


def _heads_names(label: str) -> bool:
    return bool(INDEX_LABEL.fullmatch(label) or CONTROL_LABEL.fullmatch(label) or label.lower().endswith("_id"))


def _convert_frame(frame: Any) -> WideTable:
    first_cells = map(str, frame.iloc[:, :1].to_numpy().ravel())
    has_names = len(frame.columns) > 1 and (_heads_names(str(frame.columns[0])) or all(map(is_text, first_cells)))
    return convert_dataframe(frame, TableOptions(names=has_names))


def _parse_rows(rows: list[Row], separator: str) -> WideTable:
    """Features are often small integers, so numbers are an index or a header only where a label says so."""
    rows = [row for row in rows if not is_comment(row)]
    numeric_rows = [row for row in rows if any(map(is_number, row.cells))]
    if not numeric_rows:
        raise InputError("there are no rows of numbers; give a row of features for each control")
    last_cells = numeric_rows[-1].cells
    first_cells = next(row.cells for row in rows if len(row.cells) >= max(len(last_cells) - 1, min(len(last_cells), 2)))
    has_header = _heads_names(first_cells[0]) or not any(map(is_number, first_cells))
    has_short_header = has_header and len(first_cells) < len(last_cells)
    has_names = is_text(last_cells[0]) or has_short_header or _heads_names(first_cells[0])
    options = TableOptions(header=has_header, names=has_names, transpose=False)
    table, _ = parse_wide_table(rows, separator, options, None)
    if remark_labels := list(filter(None, table.other_labels))[1:]:
        raise InputError(
            f"the column {format_value(remark_labels[0])} contains text; encode it as numbers, or remove it"
        )
    return table
