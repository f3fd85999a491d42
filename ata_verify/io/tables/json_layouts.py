"""Recognise the layouts of ``DataFrame.to_json``, and build their DataFrames. Decimals stay text, as written."""

from typing import Any

from ata_verify.caller_syntax import format_option
from ata_verify.conversion.tables.cell_types import is_default_index
from ata_verify.conversion.tables.options import TableOptions
from ata_verify.errors import InputError

_INSTANCE_KEYS = frozenset({"parameters", "family", "format"})


def build_json_frame(document: dict[str, Any], options: TableOptions) -> Any | None:
    """Return the table that a parsed JSON ``document`` contains, or ``None`` if it is an instance or a list of rows."""
    rows = document.get("parameters")
    has_roles = options.is_aggregated or options.columns is not None
    if document.keys() == {"parameters"} and (_is_list_of(dict, rows) or (has_roles and _is_list_of(list, rows))):
        return _create_frame(rows)
    if not document or not _INSTANCE_KEYS.isdisjoint(document):
        return None
    if document.keys() == {"schema", "data"} and _is_list_of(dict, document["data"]):
        return _build_from_schema(document["schema"], document["data"])
    if {"columns", "data"} <= document.keys() <= {"columns", "index", "data"}:
        return _create_frame(document["data"], index=document.get("index"), columns=document["columns"])
    values = list(document.values())
    if _is_list_of(dict, values) or _is_list_of(list, values):
        return _build_from_nested(document, options)
    return None if any(isinstance(value, dict | list) for value in values) else _create_frame([document])


def _is_list_of(item_type: type, value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, item_type) for item in value)


def _create_frame(data: Any, **axes: Any) -> Any:
    import pandas as pd

    try:
        frame = pd.DataFrame(data, dtype=object, **axes)
    except (TypeError, ValueError) as error:
        raise InputError(f"the JSON is not a rectangular table: {error}") from None
    if is_default_index(frame.index):
        frame = frame.reset_index(drop=True)
    return frame.set_axis(range(frame.shape[1]), axis=1) if is_default_index(frame.columns) else frame


def _build_from_schema(schema: Any, records: list[dict[str, Any]]) -> Any:
    frame = _create_frame(records)
    index_labels = schema.get("primaryKey") if isinstance(schema, dict) else None
    has_index = _is_list_of(str, index_labels) and set(index_labels or ()) < set(frame.columns)
    return frame.set_index(index_labels) if has_index else frame


def _build_from_nested(document: dict[str, Any], options: TableOptions) -> Any:
    """Build a table whose outer keys are its columns, as pandas writes by default, or else its rows."""
    frame = _create_frame(document)
    if declared := set(options.declared_columns):
        return frame if declared <= set(map(str, frame.columns)) else frame.T
    first_value = next(iter(document.values()))
    has_numbered_rows = is_default_index(document)
    has_numbered_columns = isinstance(first_value, dict) and is_default_index(first_value)
    if options.transpose is not None or (options.samples and not has_numbered_rows):
        return frame
    if has_numbered_rows == has_numbered_columns:
        raise InputError(
            f"the outer keys may be controls, as DataFrame.to_json writes by default, or parameters; use "
            f"{format_option('transpose', False)} for controls, or {format_option('transpose', True)} for parameters"
        )
    return frame.T if has_numbered_rows else frame
