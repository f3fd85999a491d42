"""Conversion to floats, including guarded floats that are safe in error bounds.

A guarded float is NaN if the value is non-zero and its products could overflow or underflow. Every comparison with
NaN is false, so any decision that depends on such a value falls back to exact arithmetic.
"""

from fractions import Fraction
from math import inf, log, nan

from flint import arb, fmpq

RELATIVE_ERROR = 2.0**-30
"""The error bound on every float entry of a program's matrix."""

PAIR_BITS = 128
"""The accuracy of the argument of ``to_float_pair``, and its working precision."""

MIN_GUARDED = 1e-140
MAX_GUARDED = 1e140
"""The range of the magnitude of a non-zero guarded float."""


def to_float(value: Fraction) -> float:
    """Return the nearest float, or an infinity on overflow."""
    try:
        return value.numerator / value.denominator
    except OverflowError:
        return inf if value > 0 else -inf


def compute_log(value: fmpq | Fraction) -> float:
    """Return the logarithm of a positive rational, even one outside the float range."""
    return log(int(value.numerator)) - log(int(value.denominator))


def to_guarded_float(value: arb | fmpq) -> float:
    """Return the float nearest to a rational or a ball's midpoint, or NaN. Only an exact zero gives 0."""
    try:
        number = float(value)
    except OverflowError:
        return nan
    if MIN_GUARDED < abs(number) < MAX_GUARDED:
        return number
    return 0.0 if value == 0 else nan


def to_float_pair(value: arb | fmpq) -> tuple[float, float]:
    """Return guarded floats whose sum is within a factor 1 ± 2^-103 of ``value``. It needs ``working_precision``."""
    ball = arb(value)
    high = to_guarded_float(ball)
    if not high:
        return 0.0, 0.0
    remainder = ball - high
    if not float(remainder.rad()) < 2.0**-110 * abs(high):
        return nan, nan
    return high, float(remainder)
