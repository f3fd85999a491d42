"""Parse the options that the reward rules share."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ata_verify.conformance.rules.base import parse_number_option
from ata_verify.conformance.rules.rewards.expressions import TIME_VARIABLES, Formula, parse_formula
from ata_verify.conversion.scalars import parse_integer
from ata_verify.errors import InputError, format_value

DEFAULT_TOLERANCE = 2e-4  # Twice the width at which real libraries stop bisecting.
_MAX_COUNT = 10_000

type Schedule = float | Formula
"""A constant, or a formula in ``t`` and ``n_controls``."""


def evaluate_schedule(schedule: Schedule, t: float, control_count: int) -> float:
    """Return the value of ``schedule`` at time ``t``."""
    return schedule.evaluate({"t": t, "n_controls": control_count}) if isinstance(schedule, Formula) else schedule


def parse_schedule(key: str, value: Any, *, maximum: float) -> Schedule:
    """Return a formula in ``t`` and ``n_controls``, or a constant from 0 to ``maximum``."""
    formula = parse_formula(key, value, TIME_VARIABLES)
    if formula.names or callable(value):
        return formula
    constant = formula.evaluate({})
    if not 0 <= constant <= maximum:
        raise InputError(
            f"option {key}: expected a number from 0 to {maximum:,} or an expression in t, not {format_value(value)}"
        )
    return constant


def parse_unit_fraction(key: str, value: Any) -> float:
    """Return a number in (0, 1]."""
    number = parse_number_option(key, value, minimum=-1e6)
    if not 0 < number <= 1:
        raise InputError(f"option {key}: expected a number above 0 and at most 1, not {format_value(value)}")
    return number


def _parse_batch(key: str, value: Any) -> int:
    return parse_integer(value, f"option {key}", minimum=1, maximum=_MAX_COUNT)


def _parse_choice(key: str, value: Any, *, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value.lower() not in choices:
        raise InputError(f"option {key}: expected {' or '.join(choices)}, not {format_value(value)}")
    return value.lower()


SHARED_OPTION_PARSERS: dict[str, Callable[[str, Any], Any]] = {
    "warmup": partial(parse_schedule, maximum=_MAX_COUNT),
    "epsilon": partial(parse_schedule, maximum=1),
    "discount": parse_unit_fraction,
    "batch": _parse_batch,
    "ties": partial(_parse_choice, choices=("free", "fair")),
    "exposed": partial(_parse_choice, choices=("compare", "ignore")),
}
