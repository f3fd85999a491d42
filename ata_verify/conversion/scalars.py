"""Parse one user-supplied number as an exact rational, and format a rational as a literal."""

import numbers
import re
from decimal import Decimal, InvalidOperation
from fractions import Fraction

from ata_verify.arithmetic.decimals import format_fraction, format_rational
from ata_verify.errors import InputError, format_value

MAX_DIGITS = 400  # Of a numerator or denominator; enough for every float64.
MIN_ROUNDED_DIGITS = 15  # A decimal with this many significant digits may be a rounded float64.

_MAX_MAGNITUDE = 10**MAX_DIGITS
_MAX_LITERAL_LENGTH = 4 * MAX_DIGITS
_DECIMAL = r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?"
_QUOTIENT = re.compile(rf"(?P<dividend>{_DECIMAL})(?:\s*/\s*(?P<divisor>{_DECIMAL}))?", re.ASCII)
_STRING_OR_LISTED_DECIMAL = re.compile(rb'"(?:[^"\\\n]|\\.)*+"|#.*|([\[,])\s*+[+-]?\d++\.\d')
_MISSING_VALUE_MARKERS = ("", "na", "n/a", "#n/a", "null", "none", "-")
_NUMBER_REMEDY = 'write a value such as 0.25 or "1/3"'


def build_error(location: str, reason: str) -> InputError:
    """Return an error about ``location``, which is a keyword, a phrase such as "line 3, column 2", or empty."""
    if location.isidentifier():
        return InputError(reason, parameter=location)
    return InputError(f"{location}: {reason}" if location else reason)


def parse_rational(value: object, location: str = "") -> Fraction:
    """Return the rational that ``value`` denotes. A binary float denotes its shortest decimal.

    ``location`` is the prefix of any ``InputError``.

    >>> parse_rational(0.1), parse_rational("2/6"), parse_rational("1e-3")
    (Fraction(1, 10), Fraction(1, 3), Fraction(1, 1000))
    """
    try:
        number = _convert_value(value)
        if abs(number.numerator) > _MAX_MAGNITUDE or number.denominator > _MAX_MAGNITUDE:
            raise _build_length_error(value)
    except InputError as error:
        raise build_error(location, str(error)) from None
    return number


def is_rational_literal(text: str) -> bool:
    """Return whether ``parse_rational`` accepts ``text``."""
    if not _QUOTIENT.fullmatch(text.strip().replace("−", "-")):  # Faster than building the error.
        return False
    try:
        parse_rational(text)
    except InputError:
        return False
    return True


def parse_integer(value: object, location: str, *, minimum: int = 1, maximum: int) -> int:
    """Return ``value`` as an integer in ``[minimum, maximum]``. Literals such as ``1e12`` are accepted."""
    number = parse_rational(value, location)
    if number.denominator != 1 or not minimum <= number <= maximum:
        reason = f"expected a whole number from {minimum:,} to {maximum:,}, not {format_value(value)}"
        raise build_error(location, reason)
    return int(number)


def format_literal(value: Fraction) -> str:
    """Return text that is read back as exactly ``value``.

    A long decimal would be read as a rounded value, so it is written as a fraction.
    """
    numerator, denominator = value.as_integer_ratio()
    if denominator > 1 and abs(numerator) >= 10 ** (MIN_ROUNDED_DIGITS - 1):  # Its decimal has at least as many digits.
        return format_fraction(value)
    text = format_rational(value)
    significand = text.partition("e")[0].replace(".", "").lstrip("-0")
    if "/" in text or len(significand) < MIN_ROUNDED_DIGITS:
        return text
    fraction = format_fraction(value)
    return f"{fraction}/1" if denominator == 1 else fraction


def has_bare_decimals(data: bytes) -> bool:
    """Return whether a list in a TOML or JSON file has a decimal without quotes, which ``format_literal`` never gives.

    >>> has_bare_decimals(b'{"(0.1, 0.2)": ["0.5"]}'), has_bare_decimals(b'{"a": ["1/3", 0.5]}')
    (False, True)
    """
    return any(match[1] for match in _STRING_OR_LISTED_DECIMAL.finditer(data))


def _convert_value(value: object) -> Fraction:
    if type(value) is Fraction:
        return value
    if isinstance(value, str):
        return _parse_text(value)
    if isinstance(value, Decimal):
        return _convert_decimal(value)
    if value is None:
        raise InputError("the value is missing; write a number")
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise InputError(f"{format_value(value)} is not a number; {_NUMBER_REMEDY}")
    if isinstance(value, numbers.Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    return _parse_decimal(str(value))


def _parse_text(text: str) -> Fraction:
    if len(text) > _MAX_LITERAL_LENGTH:
        raise _build_length_error(text)
    numerator, _, denominator = text.partition("/")
    if text.isascii() and numerator.isdigit() and denominator.isdigit() and denominator.strip("0"):
        return Fraction(int(numerator), int(denominator))
    match = _QUOTIENT.fullmatch(text.strip().replace("−", "-"))
    if not match:
        raise InputError(f"{format_value(text)} {_describe_invalid_text(text)}")
    dividend = _parse_decimal(match["dividend"])
    if match["divisor"] is None:
        return dividend
    divisor = _parse_decimal(match["divisor"])
    if not divisor:
        raise InputError(f"{format_value(text)} divides by zero")
    return dividend / divisor


def _parse_decimal(text: str) -> Fraction:
    try:
        return _convert_decimal(Decimal(text))
    except InvalidOperation:  # The exponent is out of Decimal's range.
        raise _build_length_error(text) from None


def _convert_decimal(value: Decimal) -> Fraction:
    if not value.is_finite():
        raise InputError(f"{value} is not a finite number; {_NUMBER_REMEDY}")
    # Checked before the conversion, which would take hours on 1e999999999.
    if value and (abs(value.adjusted()) > MAX_DIGITS or len(str(value)) > _MAX_LITERAL_LENGTH):
        raise _build_length_error(value)
    return Fraction(value)


def _describe_invalid_text(text: str) -> str:
    normalized = text.strip().lower()
    if normalized in _MISSING_VALUE_MARKERS:
        return "is a missing value; write a number"
    if re.fullmatch(r"[+-]?\d+,\d+", normalized):
        return f"has a decimal comma; write {normalized.replace(',', '.')}"
    if normalized.lstrip("+-") in ("nan", "inf", "infinity"):
        return f"is not a finite number; {_NUMBER_REMEDY}"
    return f"is not a number; {_NUMBER_REMEDY}"


def _build_length_error(value: object) -> InputError:
    return InputError(
        f"{format_value(value)} is past the limit of {MAX_DIGITS} digits in a numerator or denominator; rescale it"
    )
