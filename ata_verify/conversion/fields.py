"""Validate the small fields of an instance: names, lists, variances, states and rewards.

Each ``location`` argument is the prefix of any ``InputError``.
"""

import numbers
from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ata_verify.arithmetic.decimals import format_fraction
from ata_verify.conversion.scalars import build_error, format_literal, parse_rational
from ata_verify.errors import InputError, exceeds_max_depth, format_value, suggest_name

MAX_PARAMETERS = 1_000_000
MAX_CONTROLS = 100_000  # In the unstructured class; other classes have lower limits.
MAX_STATES = 10_000
MAX_ENTRIES = 50_000_000  # Parameters × controls × numbers in an entry.
MAX_NAME_LENGTH = 1000


class UnquotedRows(dict[str, Any]):
    """Rows by name whose numbers are text only because a file stored them so, in table cells or as bare decimals."""


def is_list(value: object) -> bool:
    """Return whether ``value`` is a list, a tuple, a range or an array."""
    return isinstance(value, list | tuple | range) or bool(getattr(value, "ndim", 0))


def is_dataframe(value: object) -> bool:
    """Return whether ``value`` has the interface of a DataFrame."""
    return hasattr(value, "columns") and hasattr(value, "iloc")


def is_series(value: object) -> bool:
    """Return whether ``value`` has the interface of a Series."""
    return hasattr(value, "iloc") and not hasattr(value, "columns")


def to_array(value: Any) -> NDArray[Any]:
    """Convert ``value`` to a plain array, in which masked entries become ``None``."""
    if type(value) is not np.ndarray and np.ma.is_masked(value):
        return np.where(value.mask, np.array(None), value.data)
    return np.asarray(value)


def require_list(value: Any, location: str) -> Sequence[Any]:
    """Return ``value`` as a sequence, or raise ``InputError`` if ``is_list`` rejects it."""
    if isinstance(value, list | tuple | range):
        return value
    if not is_list(value):
        raise build_error(location, f"expected a list in square brackets, not {format_value(value)}")
    return list(to_array(value))


def require_within_limit(count: int, limit: int, plural_noun: str) -> None:
    """Raise ``InputError`` if ``count`` is zero or exceeds ``limit``."""
    if count == 0:
        raise InputError(f"there are no {plural_noun}; give at least one")
    if count > limit:
        raise InputError(f"{count:,} {plural_noun} are past the limit of {limit:,}")


def parse_name(value: object, location: str) -> str:
    """Return a non-blank string or an integer as a name."""
    if not isinstance(value, str | bool) and isinstance(value, numbers.Integral):
        value = format_fraction(Fraction(int(value)))
    if not isinstance(value, str) or not value.strip():
        raise build_error(location, f"{format_value(value)} is not a name; write a non-blank string in quotes")
    if len(value) > MAX_NAME_LENGTH:
        reason = f"{format_value(value)} is past the limit of {MAX_NAME_LENGTH:,} characters in a name"
        raise build_error(location, reason)
    if value.encode(errors="replace").decode() != value:
        raise build_error(location, f"{format_value(value)} contains an unpaired Unicode surrogate; retype it")
    return str(value)


def parse_names(values: object, location: str) -> tuple[str, ...]:
    """Return a list of distinct names."""
    names = tuple(require_list(values, location))
    are_ascii = set(map(type, names)) == {str} and all(map(str.isascii, names))
    if not (are_ascii and all(map(str.strip, names)) and max(map(len, names)) <= MAX_NAME_LENGTH):
        names = tuple(parse_name(value, location) for value in names)
    if len(set(names)) < len(names):
        name, count = Counter(names).most_common(1)[0]
        raise build_error(location, f"the name {format_value(name)} is used {count} times; names must be unique")
    return names


def parse_per_control(values: object, controls: Sequence[str], location: str) -> tuple[Fraction, ...]:
    """Return a list that has one number for each control."""
    items = require_list(values, location)
    if len(items) != len(controls):
        raise build_error(location, f"{len(items)} values for {len(controls)} controls; give one for each")
    return tuple(
        parse_rational(item, f"{location} of {format_value(control)}")
        for item, control in zip(items, controls, strict=True)
    )


def parse_variances(variance: object, sd: object, controls: Sequence[str]) -> tuple[Fraction, ...]:
    """Return each control's variance, from exactly one of ``variance`` and ``sd``."""
    if variance is not None and sd is not None:
        raise InputError("both variance and sd are given; keep one")
    if variance is not None:
        return _parse_positive_per_control(variance, controls, "variance")
    if sd is None:
        raise InputError("this family needs variance or sd, such as variance = 1; there is no default")
    deviations = _parse_positive_per_control(sd, controls, "sd")
    return tuple(parse_rational(deviation**2, "sd squared") for deviation in deviations)


def _parse_positive_per_control(value: object, controls: Sequence[str], key: str) -> tuple[Fraction, ...]:
    """Parse a list with one number per control, or one number for all of them."""
    if is_list(value):
        values = parse_per_control(value, controls, key)
    else:
        values = (parse_rational(value, key),) * len(controls)
    if min(values) <= 0:
        raise InputError(f"{format_literal(min(values))} is not above 0; give a positive value", parameter=key)
    return values


def parse_state_names(states: object, state_count: int) -> tuple[str, ...]:
    """Return the states as text: numbers in canonical form, and labels unchanged. The default is 0, 1, ..."""
    if states is None:
        return tuple(map(str, range(state_count)))
    items = require_list(states, "states")
    if len(items) != state_count:
        raise InputError(f"{len(items)} are listed, but the laws have {state_count} probabilities", parameter="states")
    return parse_names([_format_state(state) for state in items], "states")


def _format_state(state: object) -> str:
    try:
        return format_literal(parse_rational(state, "states"))
    except InputError:
        if isinstance(state, str):
            return state
        raise


def parse_reward_table(
    rewards: object, controls: Sequence[str], states: Sequence[str]
) -> tuple[tuple[Fraction, ...], ...]:
    """Return r(x, u) indexed as ``[u][x]``, from one list, a list per control, or a mapping by control.

    For a control that ``rewards`` omits, the reward is the state's value.
    """

    def parse_row(values: object, location: str) -> tuple[Fraction, ...]:
        items = require_list(values, location)
        if len(items) != len(states):
            raise build_error(location, f"{len(items)} values for {len(states)} states; give one for each")
        return tuple(parse_rational(item, location) for item in items)

    if rewards is None or isinstance(rewards, Mapping):
        rows_by_control = {parse_name(key, "rewards"): row for key, row in (rewards or {}).items()}
        if unknown_controls := rows_by_control.keys() - set(controls):
            name = min(unknown_controls)
            reason = f"there is no control {format_value(name)}; {suggest_name(name, controls)}"
            raise InputError(reason, parameter="rewards")
    else:
        rows = require_list(rewards, "rewards")
        if not any(map(is_list, rows)):
            return (parse_row(rows, "rewards"),) * len(controls)
        if len(rows) != len(controls):
            raise InputError(f"{len(rows)} lists for {len(controls)} controls; give one for each", parameter="rewards")
        rows_by_control = dict(zip(controls, rows, strict=True))

    default_row: tuple[Fraction, ...] = ()
    if len(rows_by_control) < len(controls):
        default_row = parse_row(states, "states that are labels need rewards for every control")
    return tuple(
        parse_row(rows_by_control[control], f"rewards of {format_value(control)}")
        if control in rows_by_control
        else default_row
        for control in controls
    )


def format_label(label: Any) -> str:
    """Format an index label or a grid point as a name. Floats are shortened to hide their rounding errors."""
    if isinstance(label, float | np.floating):
        digits = 6 if isinstance(label, np.float32) else 12
        return f"{label + 0.0:.{digits}g}"  # The addition turns -0.0 into 0.0.
    if isinstance(label, str | int):
        return str(label)
    if exceeds_max_depth(label):
        raise InputError(f"a grid point or label is {format_value(label)}; flatten it")
    if is_list(label):
        return "(" + ", ".join(map(format_label, label)) + ")"
    return str(label)
