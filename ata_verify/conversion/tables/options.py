"""The options that describe a table, whether it is a file or a DataFrame."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from ata_verify.caller_syntax import format_option
from ata_verify.conversion.fields import is_list
from ata_verify.errors import InputError, format_value

DECIMAL_MARKS = {"point": ".", "comma": ","}
SUMMARY_ROW_ACTIONS = ("skip", "keep")

_CHOICES = {"decimal": tuple(DECIMAL_MARKS), "summary_rows": SUMMARY_ROW_ACTIONS}
_REQUIRED_OPTIONS = {
    "value_column": ("control_column",),
    "count_columns": ("control_column",),
    "trials_column": ("value_column",),
    "control_column": ("value_column", "count_columns"),
    "parameter_column": ("control_column", "columns", "samples"),
    "skip_missing": ("control_column", "samples"),
}
"""Each option needs one of the listed options."""

_CONFLICTING_OPTIONS = {
    "control_column": ("columns", "samples", "transpose", "names"),
    "value_column": ("count_columns",),
    "samples": ("transpose",),
}


@dataclass(frozen=True)
class TableOptions:
    """The table options of ``av.load``, which documents them. ``None`` means "not stated"."""

    header: bool | None = None
    names: int | None = None
    transpose: bool | None = None
    decimal: str | None = None
    columns: Sequence[str] | None = None
    control_column: str | None = None
    parameter_column: str | None = None
    value_column: str | None = None
    trials_column: str | None = None
    count_columns: Sequence[str] | None = None
    samples: bool | None = None
    skip_missing: bool | None = None
    summary_rows: str | None = None
    sheet: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                reason = f"{format_value(value)} is unknown; choose from {', '.join(map(repr, choices))}"
                raise InputError(reason, parameter=name)
        for name in ("columns", "count_columns"):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, _parse_labels(value, name))
        for name in ("control_column", "parameter_column", "value_column", "trials_column", "sheet"):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, str(value).strip())
        self._check_combination()
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except LookupError, TypeError, ValueError:
                reason = f"{format_value(self.encoding)} is unknown; give a name such as 'utf-16' or 'shift_jis'"
                raise InputError(reason, parameter="encoding") from None

    @property
    def is_aggregated(self) -> bool:
        """Whether rows are observations or entries, to be grouped by parameter and control."""
        return self.control_column is not None or bool(self.samples)

    @property
    def decimal_mark(self) -> str | None:
        """The character that ``decimal`` names."""
        return DECIMAL_MARKS[self.decimal] if self.decimal else None

    @property
    def declared_columns(self) -> list[str]:
        """The labels of all columns that have a role."""
        labels = [self.parameter_column, self.control_column, self.value_column, self.trials_column]
        return [label for label in labels if label is not None] + [*(self.count_columns or ()), *(self.columns or ())]

    def reject(self, names: Sequence[str], subject: str) -> None:
        """Raise ``InputError`` if one of the options ``names``, which do not apply to ``subject``, is stated."""
        for name in names:
            if (value := getattr(self, name)) is not None:
                raise InputError(f"{format_option(name, value)} does not apply to {subject}; remove it")

    def _check_combination(self) -> None:
        given = {name for name in TABLE_OPTION_NAMES if getattr(self, name) not in (None, False)}
        for name, required in _REQUIRED_OPTIONS.items():
            if name in given and given.isdisjoint(required):
                raise InputError(f"{format_option(name)} needs {' or '.join(map(format_option, required))}; add it")
        for name, conflicting in _CONFLICTING_OPTIONS.items():
            if name in given and (conflicts := given.intersection(conflicting)):
                raise InputError(f"{format_option(name)} conflicts with {format_option(min(conflicts))}; remove one")
        labels = self.declared_columns
        if len(set(labels)) < len(labels):
            raise InputError(f"the column {format_value(max(labels, key=labels.count))} is named twice; name it once")


TABLE_OPTION_NAMES = tuple(field.name for field in fields(TableOptions))


def _parse_labels(value: Any, parameter: str) -> list[str]:
    labels = value.split(",") if isinstance(value, str) else value
    if not is_list(labels) or not len(labels):
        raise InputError(f"expected a list of column labels, not {format_value(value)}", parameter=parameter)
    return [str(label).strip() for label in labels]


def format_choice(name: str) -> str:
    """Return the remedy that asks for the boolean option ``name``."""
    return f"state which with {format_option(name, True)} or {format_option(name, False)}"
