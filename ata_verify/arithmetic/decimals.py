"""Directed rounding to decimals, and formatting of rationals as text that ``fractions.Fraction`` parses."""

from fractions import Fraction
from functools import lru_cache
from math import floor, log, log10
from typing import Literal

from flint import arb, fmpq, fmpz

type Direction = Literal["down", "nearest", "up"]

_MAX_SHORT_INTEGER = 10**100  # FLINT formats longer integers faster than Python, and has no length limit.
_MAX_SHORT_DIGITS = 40


@lru_cache(maxsize=512)
def _get_power_of_ten(exponent: int) -> int:
    return int(10**exponent)


def to_integer_ratio(value: arb | fmpq | Fraction, direction: Direction = "nearest") -> tuple[int, int]:
    """Return the numerator and denominator of a rational, or of a ball's lower endpoint, midpoint or upper endpoint."""
    if type(value) is Fraction:
        return value.as_integer_ratio()
    if not isinstance(value, arb):
        return int(value.numerator), int(value.denominator)
    mantissa, exponent = map(int, value.mid().man_exp())
    if direction != "nearest":  # Use integers, because lower() and upper() round to the working precision.
        radius, radius_exponent = map(int, value.rad().man_exp())
        offset = radius if direction == "up" else -radius
        if radius_exponent < exponent:
            mantissa = (mantissa << (exponent - radius_exponent)) + offset
            exponent = radius_exponent
        else:
            mantissa += offset << (radius_exponent - exponent)
    return (mantissa << exponent, 1) if exponent >= 0 else (mantissa, 1 << -exponent)


def round_decimal(
    value: arb | fmpq | Fraction, digits: int, direction: Direction = "nearest", *, margin: int = 0
) -> Fraction:
    """Round ``value`` to ``digits`` significant digits, then add ``margin`` units of the last digit.

    >>> format_rational(round_decimal(Fraction(2, 3), 4, "down"))
    '0.6666'
    >>> format_rational(round_decimal(Fraction(2000, 3), 2, "up"))
    '670'
    """
    significand, shift = _round_ratio(*to_integer_ratio(value, direction), digits, direction)
    if not significand:
        return Fraction(0)
    significand += margin
    scale = _get_power_of_ten(abs(shift))
    return Fraction(significand, scale) if shift >= 0 else Fraction(significand * scale)


def _round_ratio(numerator: int, denominator: int, digits: int, direction: Direction) -> tuple[int, int]:
    """Return ``(significand, shift)`` such that the rounded value is significand / 10^shift."""
    if numerator == 0:
        return 0, 0
    # Near a power of ten the logarithm may be off by one, so the loop checks the digit count.
    shift = digits - 1 - floor(log10(abs(numerator)) - log10(denominator) + 1e-9)
    while True:
        scale = _get_power_of_ten(abs(shift))
        dividend = numerator * scale if shift >= 0 else numerator
        divisor = denominator if shift >= 0 else denominator * scale
        if abs(dividend) >= divisor * _get_power_of_ten(digits - 1):
            break
        shift += 1
    significand, remainder = divmod(dividend, divisor)
    if remainder and (direction == "up" or (direction == "nearest" and 2 * remainder >= divisor)):
        significand += 1
    return significand, shift


def format_fraction(value: Fraction) -> str:
    """Format ``value`` as ``p/q`` at any length. Python's own conversion is limited to 4,300 digits."""
    return _format_quotient(*value.as_integer_ratio())


def _format_quotient(numerator: int, denominator: int) -> str:
    if abs(numerator) < _MAX_SHORT_INTEGER and 1 < denominator < _MAX_SHORT_INTEGER:
        return f"{numerator}/{denominator}"
    return str(fmpq(numerator, denominator))


def format_rational(value: Fraction) -> str:
    """Format ``value`` as a decimal if it terminates, and otherwise as ``p/q``.

    >>> [format_rational(Fraction(x)) for x in ("1/8", "1/3", "25e-20", "16")]
    ['0.125', '1/3', '2.5e-19', '16']
    """
    return _format_ratio(*value.as_integer_ratio())


@lru_cache(maxsize=4096)  # Gaps and zeros repeat throughout a large result.
def _format_ratio(numerator: int, denominator: int) -> str:
    decimal_places, multiplier = _find_decimal_scale(denominator)
    if not (multiplier and numerator):
        return _format_quotient(numerator, denominator)
    text = _format_decimal(numerator * multiplier, decimal_places)
    if len(text) > _MAX_SHORT_DIGITS:  # Over a high power of two, the decimal is much longer than the fraction.
        digit_count = len(text.partition("e")[0].replace(".", "").strip("-0"))
        if digit_count > max(_MAX_SHORT_DIGITS, (numerator.bit_length() + denominator.bit_length()) // 3):
            return _format_quotient(numerator, denominator)
    return text


def _format_decimal(significand: int, shift: int) -> str:
    """Format significand / 10^shift, which is not 0."""
    magnitude = abs(significand)
    digits = str(magnitude if magnitude < _MAX_SHORT_INTEGER else fmpz(magnitude))
    point_index = len(digits) - shift
    digits = digits.rstrip("0")
    if point_index < -5 or point_index > max(len(digits), 15):
        text = f"{digits[0]}.{digits[1:]}".rstrip(".") + f"e{point_index - 1}"
    elif point_index <= 0:
        text = "0." + "0" * -point_index + digits
    else:
        text = f"{digits[:point_index].ljust(point_index, '0')}.{digits[point_index:]}".rstrip(".")
    return f"-{text}" if significand < 0 else text


@lru_cache(maxsize=4096)
def _find_decimal_scale(denominator: int) -> tuple[int, int]:
    """Return the least n such that ``denominator`` divides 10^n, and the quotient; or (0, 0) if there is none."""
    twos = (denominator & -denominator).bit_length() - 1
    fives = round(log(denominator >> twos, 5))
    decimal_places = max(twos, fives)
    multiplier, remainder = divmod(_get_power_of_ten(decimal_places), denominator)
    return (0, 0) if remainder else (decimal_places, multiplier)


def format_rounded(value: Fraction, digits: int = 6, direction: Direction = "nearest") -> str:
    """Format ``value`` for display, rounded to ``digits`` significant digits."""
    return format_rounded_ratio(*to_integer_ratio(value, direction), digits, direction)


def format_rounded_ratio(numerator: int, denominator: int, digits: int, direction: Direction = "nearest") -> str:
    """Format a quotient as ``format_rounded`` does. It need not be in lowest terms; ``denominator`` is positive."""
    significand, shift = _round_ratio(numerator, denominator, digits, direction)
    return _format_decimal(significand, shift) if significand else "0"
