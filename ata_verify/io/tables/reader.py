"""Read a table from any source into instance keys."""

from typing import Any

from ata_verify.caller_syntax import format_option
from ata_verify.conversion import fields
from ata_verify.conversion.tables.wide_table import WideTable, resolve_table
from ata_verify.errors import InputError
from ata_verify.io.read_request import ParsedFile, ReadRequest, build_missing_family_error, describe_orientation
from ata_verify.io.tables.roles.aggregation import aggregate_records
from ata_verify.io.tables.sources import TableSource


def read_table(source: TableSource, request: ReadRequest) -> ParsedFile:
    """Read ``source`` as a table of means, or aggregate its rows if the options declare their roles."""
    options, family = request.options, request.family
    if options.is_aggregated:
        if family is None:
            raise build_missing_family_error()
        document, phrases = aggregate_records(source.read_records(options, family), options, family, request.keys)
        return ParsedFile(document, ", ".join([source.describe(), *phrases]))
    if family and not family.is_scalar and not source.may_contain_laws:
        raise InputError(
            f"a table contains means; for {family.title} laws, use {format_option('control_column')} with "
            f"{format_option('count_columns')} or {format_option('value_column')}, or give TOML, JSON or a 3-D array"
        )
    table, phrases = source.read_wide(options, family)
    layout = ", ".join([source.describe(), *phrases])
    return ParsedFile(_build_document(resolve_table(table, options)), describe_orientation(layout, options))


def _build_document(table: WideTable) -> dict[str, Any]:
    rows = table.rows
    if table.row_names:
        rows = fields.UnquotedRows(zip(fields.parse_names(table.row_names, "parameters"), rows, strict=True))
    return {"parameters": rows} | ({"controls": list(table.labels)} if table.labels else {})
