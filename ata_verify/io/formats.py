"""The registry of file formats. To add a format, write a ``Reader`` and list its suffix in ``READERS``.

The other readers are imported on first use, so that reading TOML does not wait for them.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from ata_verify.caller_syntax import format_option
from ata_verify.conversion import fields
from ata_verify.conversion.scalars import has_bare_decimals
from ata_verify.conversion.tables.options import TABLE_OPTION_NAMES, TableOptions
from ata_verify.errors import InputError
from ata_verify.files import PathLike
from ata_verify.io.documents.parser import parse_document
from ata_verify.io.input_files import InputFile
from ata_verify.io.read_request import ParsedFile, ReadRequest, describe_orientation

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET_SUFFIXES = (".parquet", ".pq")

_JSON_START = re.compile(r"\s*(\{\s*\"|\[\s*\[\s*[-\d\"\[]|\[\s*\{\s*\")")
_JSON_LINES_START = re.compile(r"\{.*\}\s*\n\{")
_TOML_LINE = re.compile(r"^(\[parameters\]|(family|parameters) *=)", re.MULTILINE)

type Reader = Callable[[InputFile, ReadRequest], ParsedFile]
"""Parse a file, given the caller's options and keys."""


def _read_npy(file: InputFile, request: ReadRequest) -> ParsedFile:
    from ata_verify.io.arrays import parse_npy

    request.options.reject(("sheet", "encoding"), "a .npy file")
    return _read_array(parse_npy(file.read_bytes()), request)


def _read_npz(file: InputFile, request: ReadRequest) -> ParsedFile:
    from ata_verify.io.arrays import parse_npz

    request.options.reject(("encoding",), "a .npz file")
    document = parse_npz(file.read_bytes(), request.options.sheet)
    request = ReadRequest(replace(request.options, sheet=None), document | dict(request.keys))
    if "features" in document and "structure" not in request.keys:
        document["structure"] = "linear"
    if "parameters" not in document:
        return ParsedFile(_apply_options(document, request.options))
    parsed = _read_array(document["parameters"], request)
    return ParsedFile(document | parsed.document, parsed.layout)


def _read_workbook(file: InputFile, request: ReadRequest) -> ParsedFile:
    from ata_verify.io.tables.reader import read_table
    from ata_verify.io.tables.workbooks import read_sheet

    request.options.reject(("encoding",), "a workbook")
    return read_table(read_sheet(file.read_bytes(), request.options.sheet), request)


def _read_parquet(file: InputFile, request: ReadRequest) -> ParsedFile:
    from ata_verify.io.tables.parquet import ParquetSource
    from ata_verify.io.tables.reader import read_table

    request.options.reject(("sheet", "encoding"), "a Parquet file")
    with file.open_binary() as stream:
        return read_table(ParquetSource(stream), request)


def _read_json(file: InputFile, request: ReadRequest) -> ParsedFile:
    return _parse_json_or_toml(file.read_text(), request, is_json=True)


def _read_toml(file: InputFile, request: ReadRequest) -> ParsedFile:
    return _parse_json_or_toml(file.read_text(), request, is_json=False)


def _read_any_text(file: InputFile, request: ReadRequest) -> ParsedFile:
    """Read a table, unless the content is JSON or TOML, as it may be from a pipe. A log is streamed."""
    request.options.reject(("sheet",), "a text file")
    if request.options.is_aggregated or request.options.columns is not None:
        with file.open_lines() as lines:
            return _stream_table(lines, request)
    text = file.read_text()
    may_be_toml = "=" in text or "[" in text  # Much faster than the pattern, on a large table.
    if _JSON_START.match(text) or (may_be_toml and _TOML_LINE.search(text)):
        return _parse_json_or_toml(text, request, is_json=False)
    return _read_text_table([text], request)


READERS: dict[str, Reader] = {
    ".toml": _read_toml,
    ".npy": _read_npy,
    ".npz": _read_npz,
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), _read_json),
    **dict.fromkeys(WORKBOOK_SUFFIXES, _read_workbook),
    **dict.fromkeys(PARQUET_SUFFIXES, _read_parquet),
}
"""The readers by suffix. A file with any other suffix is read as text."""

_REMEDY_BY_UNSUPPORTED_SUFFIX = {
    **dict.fromkeys((".numbers", ".rds", ".rdata", ".feather"), "save the table as CSV"),
    **dict.fromkeys((".pkl", ".pickle", ".mat"), "save the one array with numpy.save"),
    **dict.fromkeys((".yaml", ".yml"), "write it as TOML or JSON"),
    **dict.fromkeys((".gz", ".zip", ".bz2", ".xz", ".zst"), "decompress the file first"),
}


def get_reader(path: PathLike) -> Reader:
    """Return the reader for the suffix of ``path``, or raise ``InputError`` for a known unsupported format."""
    suffix = Path(path).suffix.lower()
    if remedy := _REMEDY_BY_UNSUPPORTED_SUFFIX.get(suffix):
        raise InputError(f"{suffix} files are not read; {remedy}", location=str(path))
    return READERS.get(suffix, _read_any_text)


def read_frame(frame: Any, description: str, request: ReadRequest) -> ParsedFile:
    """Read a DataFrame as a table. ``description`` names its origin in the layout."""
    from ata_verify.io.tables.reader import read_table
    from ata_verify.io.tables.sources import FrameSource

    return read_table(FrameSource(frame, description), request)


def _read_text_table(lines: Iterable[str], request: ReadRequest) -> ParsedFile:
    from ata_verify.io.tables.reader import read_table
    from ata_verify.io.tables.sources import TextSource

    return read_table(TextSource(lines), request)


def _stream_table(lines: Iterator[str], request: ReadRequest) -> ParsedFile:
    first_lines = list(islice(lines, 2))
    all_lines = chain(first_lines, lines)
    if _JSON_START.match("".join(first_lines)):
        return _parse_json_or_toml("".join(all_lines), request, is_json=True)
    return _read_text_table(all_lines, request)


def _read_array(array: Any, request: ReadRequest) -> ParsedFile:
    options = request.options
    description = f"an array of {array.dtype}"
    if array.ndim == 2 and (options.is_aggregated or options.columns):
        import pandas as pd

        return read_frame(pd.DataFrame(array), description, request)
    if array.ndim == 2:
        from ata_verify.conversion.tables.wide_table import validate_array

        validate_array(array, options)
    return ParsedFile(_apply_options({"parameters": array}, options), describe_orientation(description, options))


def _parse_json_or_toml(text: str, request: ReadRequest, *, is_json: bool) -> ParsedFile:
    """Parse ``text`` as JSON if ``is_json`` is set or if it starts like JSON, and otherwise as TOML."""
    request.options.reject(("sheet",), "JSON or TOML")
    is_json = is_json or bool(_JSON_START.match(text))
    if _JSON_LINES_START.match(text):
        text = "[" + ",\n".join(filter(str.strip, text.split("\n"))) + "]"
    document = parse_document(text, is_json=is_json)
    if is_json:
        from ata_verify.io.tables.json_layouts import build_json_frame

        if (frame := build_json_frame(document, request.options)) is not None:
            return read_frame(frame, "a JSON table", request)
    if type(document.get("parameters")) is dict and has_bare_decimals(text.encode(errors="replace")):
        document["parameters"] = fields.UnquotedRows(document["parameters"])
    return ParsedFile(_apply_options(document, request.options))


def _apply_options(document: dict[str, Any], options: TableOptions) -> dict[str, Any]:
    """Apply ``transpose``, and reject the options that apply to tables only."""
    for name in TABLE_OPTION_NAMES:
        value = getattr(options, name)
        if value is not None and name not in ("transpose", "encoding") and (name, value) != ("samples", False):
            raise InputError(f"{format_option(name, value)} applies to tables only; remove it")
    return document | {"parameters": _transpose_rows(document.get("parameters"))} if options.transpose else document


def _transpose_rows(rows: object) -> Any:
    if isinstance(rows, np.ndarray):
        return rows.swapaxes(0, 1)
    if not isinstance(rows, list | tuple):
        raise InputError(f"{format_option('transpose', True)} applies to a table or a plain list of rows; remove it")
    if len({len(fields.require_list(row, "parameters")) for row in rows}) > 1:
        raise InputError("the rows differ in length, so they cannot be transposed; give each the same length")
    return [list(column) for column in zip(*rows, strict=True)]
