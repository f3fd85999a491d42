"""The input and the output of a file reader."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ata_verify.caller_syntax import format_option
from ata_verify.conversion.tables.options import TableOptions
from ata_verify.errors import InputError, suggest_name
from ata_verify.model.families import FAMILIES, Family, get_family


@dataclass(frozen=True)
class ReadRequest:
    """The caller's table options and instance keys."""

    options: TableOptions
    keys: Mapping[str, Any] = field(default_factory=dict)

    @property
    def family(self) -> Family | None:
        """The family, if the caller has named one."""
        return get_family(self.keys["family"]) if self.keys.get("family") else None


@dataclass(frozen=True)
class ParsedFile:
    """The instance keys that a file states and, for a table or an array, a description of how it was read."""

    document: dict[str, Any]
    layout: str | None = None


def describe_orientation(layout: str, options: TableOptions) -> str:
    """Append what each row is to ``layout``."""
    return f"{layout}; a row for each {'control' if options.transpose else 'parameter'}"


def build_missing_family_error() -> InputError:
    """Return the error for a table or an array without ``family``."""
    remedy = f"add {format_option('family')}, and {suggest_name('', FAMILIES)}"
    return InputError(f"family is missing, and there is no default; {remedy}")
