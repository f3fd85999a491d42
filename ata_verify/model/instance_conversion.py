"""Validation and conversion of the arguments of ``Instance``, other than the numbers in its rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from ata_verify.conversion import fields
from ata_verify.conversion.number_blocks import convert_field, convert_variances
from ata_verify.conversion.rounding.radii import QuantityKind
from ata_verify.errors import InputError, format_value, suggest_name
from ata_verify.model.classes import CLASS_KEYS, MAX_KEY_SHAPES, NUMERIC_CLASS_KEYS
from ata_verify.model.families import Family

_COMMON_KEYS = ("name", "family", "controls", "parameters", "states", "rewards", "variance", "sd", "structure")
KEYS = (*_COMMON_KEYS, *CLASS_KEYS, "coefficients", "symbols")
"""The keys of an instance file."""

_PLAUSIBLE_PARAMETER_NAMES = ("control", "state", "edge", "position")
# Version 1 files may have parameters with these names. If one is a misplaced key, its class reports it as missing.
_LATER_KEYS = ("features", "coefficients", "constraint_matrix", "constraint_bounds")
_KEY_BY_SPELLING = {
    spelling: key
    for key in KEYS
    for spelling in (key, key + "s", key.removesuffix("s"), key.replace("ly", "lies"))
    if spelling not in _PLAUSIBLE_PARAMETER_NAMES and key not in _LATER_KEYS
}


@dataclass(frozen=True)
class LabelledRows:
    """Unconverted ``entries``, by parameter and control. The first entry consists of ``entry_size`` numbers.

    ``has_serialized_layout`` is whether the rows are a plain dict beside a list of controls, as ``to_dict`` returns.
    """

    parameters: tuple[str, ...]
    controls: tuple[str, ...]
    entries: Any
    entry_size: int
    has_serialized_layout: bool = False


class FieldConverter:
    """Converts the rounded numbers in small fields unless ``as_written``, and lists the changes in ``readings``."""

    def __init__(self, *, as_written: bool) -> None:
        self.readings: list[str] = []
        self.as_written = as_written

    def convert(self, value: Any, key: str) -> Any:
        """Return the ``value`` of ``key`` with each rounded number replaced by the rational that it approximates."""
        if self.as_written:
            return value
        return convert_field(value, key, QuantityKind(is_signed=True), self.readings)

    def convert_class_keys(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Convert the keys that belong to classes of models. Any other key is a ``TypeError``."""
        for key in values:
            if key not in CLASS_KEYS:
                remedy = suggest_name(key, [*_COMMON_KEYS, *CLASS_KEYS, "as_written"])
                raise TypeError(f"Instance() got an unexpected keyword argument {key!r}; {remedy}")
            if key in MAX_KEY_SHAPES:
                _require_shape_within_limit(values[key], key)
        return dict(values) | {key: self.convert(values[key], key) for key in NUMERIC_CLASS_KEYS if key in values}

    def convert_variances(self, variance: Any, sd: Any, controls: Sequence[str]) -> tuple[Fraction, ...]:
        """Return the variance of each control."""
        return convert_variances(variance, sd, controls, None if self.as_written else self.readings)


def _require_shape_within_limit(value: Any, key: str) -> None:
    if not fields.is_list(value) or not len(value):
        return
    max_row_count, max_column_count = MAX_KEY_SHAPES[key]
    fields.require_within_limit(len(value), max_row_count, f"rows of {key}")
    column_count = max(len(row) if fields.is_list(row) else 1 for row in fields.require_list(value, key))
    fields.require_within_limit(max(column_count, 1), max_column_count, f"columns of {key}")


def require_applicable_keys(family: Family, *, variance: Any, sd: Any, states: Any, rewards: Any) -> None:
    """Raise ``InputError`` if a key is given that does not apply to ``family``."""
    inapplicable: dict[str, Any] = {}
    if not family.has_variance:
        inapplicable.update(variance=variance, sd=sd)
    if not family.has_states:
        inapplicable.update(states=states, rewards=rewards)
    for key, value in inapplicable.items():
        if value is not None:
            raise InputError(f"does not apply to the {family.name} family; remove it", parameter=key)


def convert_rows(parameters: Any, controls: Any, family: Family, max_controls: int) -> LabelledRows:
    """Separate the names from the entries of ``parameters``, and enforce the size limits."""
    names = column_names = None
    has_serialized_layout = type(parameters) is dict and controls is not None
    if fields.is_dataframe(parameters):
        from ata_verify.conversion.tables.dataframes import resolve_dataframe

        table = resolve_dataframe(parameters)
        names, column_names, parameters = table.row_names, table.labels, table.rows
    if isinstance(parameters, Mapping) or fields.is_list(parameters):
        fields.require_within_limit(len(parameters), fields.MAX_PARAMETERS, "parameters")
    if isinstance(parameters, Mapping):
        names = list(parameters)
        rows = list(parameters.values())
    else:
        rows = _require_rows(parameters)
    if all(map(fields.is_series, rows)):
        from ata_verify.conversion.tables.dataframes import convert_series

        column_names, rows = convert_series(rows)
    if controls is None:
        controls = column_names
    parameter_names = tuple([f"t{theta}" for theta in range(len(rows))]) if names is None else _parse_names(names)

    location = f"parameter {format_value(parameter_names[0])}"
    first_row = fields.require_list(rows[0], location)
    fields.require_within_limit(len(first_row), max_controls, "controls")
    if controls is None:
        controls = [f"u{control}" for control in range(len(first_row))]
    control_names = fields.parse_names(controls, "controls")
    entry_size = 1 if family.is_scalar else _count_states(first_row[0], location)
    fields.require_within_limit(len(rows) * len(first_row) * entry_size, fields.MAX_ENTRIES, "numbers")
    return LabelledRows(parameter_names, control_names, rows, entry_size, has_serialized_layout)


def _require_rows(parameters: Any) -> Any:
    """Return ``parameters`` as a list or array whose first item is a row."""
    if callable(parameters):
        raise InputError("parameters: for a function on a grid, use Instance.from_function(function, grid)")
    rows = fields.to_array(parameters) if hasattr(parameters, "ndim") else parameters
    if not fields.is_list(rows):
        fields.require_list(parameters, "parameters")
    if not fields.is_list(rows[0]):
        raise InputError("parameters: expected a row for each parameter; write one row as [[0.9, 0.8]]")
    return rows


def _parse_names(names: Sequence[object]) -> tuple[str, ...]:
    """Parse the parameters' names. One that resembles a key is probably a key in the wrong TOML table."""
    parsed_names = fields.parse_names(names, "parameters")
    for name in parsed_names:
        if key := _KEY_BY_SPELLING.get(name.lower()):
            description = "a key" if name == key else f"too like the key {key!r}"
            correction = "" if name == key else f" as {key}"
            raise InputError(
                f"parameters: {format_value(name)} is {description} of the instance, not a parameter's name; "
                f"move that line above [parameters]{correction}, or rename the parameter"
            )
    return parsed_names


def _count_states(entry: Any, location: str) -> int:
    if not fields.is_list(entry):
        raise InputError(
            f"{location}: a categorical entry is a list of probabilities, not {format_value(entry)}; "
            'for means of 0/1 outcomes use family = "bernoulli"'
        )
    fields.require_within_limit(len(entry), fields.MAX_STATES, "states")
    return len(entry)
