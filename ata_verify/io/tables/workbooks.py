"""Read one sheet of a workbook as a grid of cells. A formula gives the value that was saved with it."""

import io
from functools import partial
from typing import Any

from ata_verify.caller_syntax import format_option
from ata_verify.conversion import fields
from ata_verify.errors import InputError, format_value, suggest_name
from ata_verify.formatting import format_list
from ata_verify.io.tables.sources import GridSource

_OPEN_DOCUMENT_TYPE = b"opendocument"


def read_sheet(data: bytes, name: str | None) -> GridSource:
    """Return the sheet ``name``, or else the only visible sheet that has content."""
    import python_calamine as calamine

    has_merged_cells = _OPEN_DOCUMENT_TYPE not in data[:100]  # The library cannot read those of .ods files.
    try:
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheet = _select_sheet(workbook, name, has_merged_cells)
        fields.require_within_limit(sheet.height * sheet.width, fields.MAX_ENTRIES, "cells")
        # The empty area is kept, so that line numbers are the sheet's row numbers.
        values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    except calamine.CalamineError as error:
        raise InputError(f"this is not a readable workbook ({format_value(error)}); save it again") from None
    rows = [list(map(_format_cell, row)) for row in values]
    if has_merged_cells:
        _fill_merged_rows(rows, sheet.merged_cell_ranges)
    return GridSource(rows, f"sheet {format_value(sheet.name)}")


def _select_sheet(workbook: Any, name: str | None, has_merged_cells: bool) -> Any:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    load_sheet = partial(workbook.get_sheet_by_name, load_merged_cells=has_merged_cells)
    worksheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if name is not None:
        names = {sheet.name.strip(): sheet.name for sheet in worksheets}
        if name not in names:
            raise InputError(f"there is no sheet {format_value(name)}; {suggest_name(name, names)}")
        return load_sheet(names[name])
    visible = [load_sheet(sheet.name) for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible]
    sheets = [sheet for sheet in visible if sheet.height]
    if not sheets:
        raise InputError("the workbook has no visible sheet with content")
    if len(sheets) > 1:
        listed_names = format_list([format_value(sheet.name) for sheet in sheets])
        raise InputError(f"there are {len(sheets)} sheets ({listed_names}); choose one with {format_option('sheet')}")
    return sheets[0]


def _format_cell(value: Any) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return str(getattr(value, "value", value))  # The value of an error is its text, such as #DIV/0!.


def _fill_merged_rows(rows: list[list[str]], ranges: list[tuple[tuple[int, int], tuple[int, int]]]) -> None:
    """Repeat a cell that is merged downwards, as the outer level of an index is, in each of its rows."""
    for (top, left), (bottom, right) in ranges:
        if left == right and top < len(rows) and left < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
