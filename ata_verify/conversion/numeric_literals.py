"""Find the distinct literals among many numbers, and mark those that have enough digits to be rounded.

A literal is a number as it was supplied: ``"0.5"``, ``"1/2"`` and ``0.5`` are three literals with one value.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ata_verify.arithmetic.array_types import Floats, Indices, Mask
from ata_verify.arithmetic.floats import to_float
from ata_verify.arithmetic.ranking import index_distinct
from ata_verify.conversion.float_digits import has_at_most_digits, widen_by_shortest_decimal
from ata_verify.conversion.scalars import MIN_ROUNDED_DIGITS, build_error, format_literal, parse_rational
from ata_verify.errors import InputError

FLOAT64_EPSILON = float(np.finfo(np.float64).eps)
FLOAT32_EPSILON = float(np.finfo(np.float32).eps)
MIN_ROUNDED_FLOAT32_DIGITS = 7

_MAX_FLOAT64_DIGITS = 17  # Enough to identify any float64.
_MAX_PLAIN_LENGTH = 100
_CHUNK_SIZE = 2**14
_MIN_ORDINARY_MAGNITUDE = 1e-300  # Outside this range, underflow or overflow may have changed a parsed float.
_MAX_ORDINARY_MAGNITUDE = 1e300
_DECIMAL_CHARACTERS = b"0123456789.eE+-"

type Locator = Callable[[int], str]
"""Describe a position in a flat sequence of numbers, for a message."""


@dataclass(frozen=True)
class Literals:
    """Distinct literals. Each array has one item per literal.

    Attributes
    ----------
    floats : Floats
        The nearest float64.
    epsilons : Floats
        The machine epsilon of the float type that the literal may come from; 0 for a fraction.
    is_rounded : Mask
        Whether the literal has enough digits to be a rounded value.
    sources : Sequence or None
        A decimal string, or a (numerator, denominator) pair. Any other item means the float's shortest decimal.
    overlong_indices : list[int]
        The decimals that have too many digits to come from a float64.
    padded_count : int
        The number of float64 values that were printed with more than 17 digits.
    """

    floats: Floats
    epsilons: Floats
    is_rounded: Mask
    sources: Sequence[Any] | None = None
    overlong_indices: list[int] = field(default_factory=list)
    padded_count: int = 0

    def get_value(self, index: int) -> Fraction:
        """Return the exact value of a literal as written."""
        source = None if self.sources is None else self.sources[index]
        if type(source) is tuple:
            return Fraction(*source)
        text = source if type(source) is str else repr(self.floats.item(index))
        return Fraction(*Decimal(text).as_integer_ratio())

    def get_text(self, index: int) -> str:
        """Return a literal as text."""
        source = None if self.sources is None else self.sources[index]
        if type(source) is tuple:
            return format_literal(Fraction(*source))
        return source if type(source) is str else repr(self.floats.item(index))


def index_literals(numbers: Sequence[Any] | NDArray[Any], locate: Locator) -> tuple[Indices, Literals]:
    """Return the index of each number's literal, and the distinct literals. Raise ``InputError`` for a non-number."""
    if isinstance(numbers, np.ndarray):
        if numbers.dtype.kind == "f" and numbers.itemsize <= 8:
            return _index_floats(numbers.astype(numbers.dtype.newbyteorder("="), copy=False), locate)
        # tolist() would turn dates and durations into integers.
        numbers = list(numbers) if numbers.dtype.kind in "mM" else numbers.tolist()
    types = set(map(type, numbers))
    if types == {str}:
        floats = _parse_short_decimals(numbers)
        return _index_keys(numbers, locate) if floats is None else _index_floats(floats, locate)
    if types <= {float, np.float64} or types == {np.float32}:
        return _index_floats(np.array(numbers), locate)
    if types == {float, int} and all(abs(number) < 10**14 for number in numbers if type(number) is int):
        return _index_floats(np.array(numbers, dtype=np.float64), locate)
    return _index_keys(_build_keys(numbers, locate), locate)


def is_rounded_float(floats: Floats, epsilon: float) -> Mask:
    """Return whether each shortest decimal is long enough to be a rounded float with this machine epsilon."""
    min_digits = MIN_ROUNDED_DIGITS if epsilon == FLOAT64_EPSILON else MIN_ROUNDED_FLOAT32_DIGITS
    return ~has_at_most_digits(floats, min_digits - 1)


def _index_floats(numbers: NDArray[Any], locate: Locator) -> tuple[Indices, Literals]:
    distinct, literal_indices = index_distinct(numbers)
    if not np.isfinite(distinct).all():
        position = int(np.argmin(np.isfinite(numbers)))
        parse_rational(float(numbers[position]), locate(position))  # Raises.
    epsilon = float(np.finfo(numbers.dtype).eps)
    floats = distinct if epsilon == FLOAT64_EPSILON else widen_by_shortest_decimal(distinct)
    return literal_indices, Literals(floats, np.full(len(floats), epsilon), is_rounded_float(floats, epsilon))


def _build_key(value: Any) -> Any:
    """Return a hashable key that separates values which Python calls equal, such as 0.5 and Fraction(1, 2).

    A key is a string, a float, a (numerator, denominator) pair, or a (narrow float type, text) pair.
    """
    value_type = type(value)
    if value_type is str or value_type is float:
        return value
    if value_type is int or value_type is Fraction:
        return value.as_integer_ratio()
    if isinstance(value, np.float32 | np.float16):
        return value_type, str(value)
    if isinstance(value, float):
        return float(value)
    if isinstance(value, str | Decimal | np.floating):
        return str(value)
    return parse_rational(value).as_integer_ratio()


def _build_keys(numbers: Sequence[Any], locate: Locator) -> list[Any]:
    try:
        return list(map(_build_key, numbers))
    except InputError:  # Repeat the pass to find the position.
        for position, value in enumerate(numbers):
            parse_rational(value, locate(position))
        raise


def _index_keys(keys: Sequence[Any], locate: Locator) -> tuple[Indices, Literals]:
    literal_indices, sources = _deduplicate_keys(keys)

    # Plain decimal strings are parsed in bulk, and every other literal individually.
    floats = _parse_plain_decimals(sources)
    epsilons = np.full(len(sources), FLOAT64_EPSILON)
    is_binary = np.zeros(len(sources), dtype=bool)
    for index in np.flatnonzero(~_is_ordinary(floats)).tolist():
        try:
            sources[index], floats[index], epsilons[index] = _parse_key(sources[index])
        except InputError as error:
            first_position = int(np.argmax(literal_indices == index))
            raise build_error(locate(first_position), str(error)) from None
        is_binary[index] = sources[index] is None

    digit_counts = _count_digits(sources)
    is_rounded = digit_counts >= MIN_ROUNDED_DIGITS
    overlong_indices = []
    padded_count = 0
    for index in np.flatnonzero(digit_counts > _MAX_FLOAT64_DIGITS).tolist():
        if _is_padded_float(sources[index], floats.item(index), digit_counts.item(index)):
            sources[index] = None
            is_binary[index] = True
            padded_count += 1
        else:
            is_rounded[index] = False
            overlong_indices.append(index)

    for epsilon in set(epsilons[is_binary].tolist()):  # `np.unique` would import `numpy.ma`.
        selected = is_binary & (epsilons == epsilon)
        is_rounded[selected] = is_rounded_float(floats[selected], epsilon)
    return literal_indices, Literals(floats, epsilons, is_rounded, sources, overlong_indices, padded_count)


def _deduplicate_keys(keys: Sequence[Any]) -> tuple[Indices, list[Any]]:
    index_by_key: dict[Any, int] = defaultdict(count().__next__)
    indices = np.fromiter(map(index_by_key.__getitem__, keys), np.intp, len(keys))
    return indices, list(index_by_key)


def _parse_key(key: Any) -> tuple[Any, float, float]:
    """Return the source, float and epsilon of a key. The source of a binary float is ``None``."""
    if type(key) is float:
        return None, _require_finite(key), FLOAT64_EPSILON
    if type(key) is tuple and isinstance(key[0], type):
        float_type, text = key
        return None, _require_finite(float(text)), float(np.finfo(float_type).eps)
    value = parse_rational(Fraction(*key) if type(key) is tuple else key)
    approximation = to_float(value)
    if type(key) is tuple or "/" in key:
        return value.as_integer_ratio(), approximation, 0.0
    if _MIN_ORDINARY_MAGNITUDE < abs(approximation) < _MAX_ORDINARY_MAGNITUDE:
        return key.strip().replace("−", "-"), approximation, FLOAT64_EPSILON
    return value.as_integer_ratio(), approximation, FLOAT64_EPSILON


def _require_finite(value: float) -> float:
    if not math.isfinite(value):
        parse_rational(value)  # Raises.
    return value


def _parse_short_decimals(texts: Sequence[str]) -> Floats | None:
    """Return the floats of many varied ``texts``, if all are so short that a float identifies each exactly."""
    if len(texts) < _CHUNK_SIZE or max(map(len, texts)) > MIN_ROUNDED_DIGITS - 1:
        return None
    # Sorting floats is faster than hashing strings, unless the same few strings repeat.
    if len(set(texts[:_CHUNK_SIZE])) < _CHUNK_SIZE // 4 or not has_only_decimal_characters("".join(texts)):
        return None
    try:
        floats = np.fromiter(map(float, texts), np.float64, len(texts))
    except ValueError:
        return None
    extreme_texts = {texts[index] for index in np.flatnonzero(~_is_ordinary(floats)).tolist()}
    return None if any(text.strip("+-0.") for text in extreme_texts) else floats


def _is_ordinary(floats: Floats) -> Mask:
    return (np.abs(floats) > _MIN_ORDINARY_MAGNITUDE) & (np.abs(floats) < _MAX_ORDINARY_MAGNITUDE)


def _parse_plain_decimals(keys: list[Any]) -> Floats:
    """Return the float of each key that is a plain decimal string, and NaN for every other key."""
    try:
        if has_only_decimal_characters("".join(keys)) and max(map(len, keys)) < _MAX_PLAIN_LENGTH:
            return np.fromiter(map(float, keys), np.float64, len(keys))
    except TypeError, ValueError:
        pass
    return np.array([_parse_plain_decimal(key) for key in keys])


def _parse_plain_decimal(key: Any) -> float:
    if type(key) is not str or len(key) >= _MAX_PLAIN_LENGTH or not has_only_decimal_characters(key):
        return np.nan
    try:
        return float(key)
    except ValueError:
        return np.nan


def has_only_decimal_characters(text: str) -> bool:
    """Return whether ``text`` consists of ASCII digits, signs, points and exponent letters."""
    return text.isascii() and not text.encode().translate(None, _DECIMAL_CHARACTERS)


def _count_digits(sources: list[Any]) -> Indices:
    """Count the significant digits of each long decimal. An integer is never rounded, and counts as 0."""
    texts = [source if type(source) is str and len(source) > MIN_ROUNDED_DIGITS else "" for source in sources]
    counts = np.zeros(len(texts), dtype=np.intp)
    for start in range(0, len(texts) if any(texts) else 0, _CHUNK_SIZE):
        chunk = np.array(texts[start : start + _CHUNK_SIZE], dtype=bytes)
        exponent_starts = np.maximum(np.strings.find(chunk, b"e"), np.strings.find(chunk, b"E"))
        has_exponent = exponent_starts >= 0
        chunk[has_exponent] = np.strings.slice(chunk[has_exponent], exponent_starts[has_exponent])
        digits = np.strings.strip(chunk, b"+-0.")
        is_decimal = has_exponent | (np.strings.find(chunk, b".") >= 0)
        counts[start : start + _CHUNK_SIZE] = is_decimal * (np.strings.str_len(digits) - np.strings.count(digits, b"."))
    return counts


def _is_padded_float(text: str, value: float, digit_count: int) -> bool:
    """Return whether ``text`` is the float ``value`` printed with ``digit_count`` digits, as by ``numpy.savetxt``."""
    printed = f"{value:.{digit_count - 1}e}"
    return printed == text or Decimal(printed) == Decimal(text)
