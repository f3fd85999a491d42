"""Substitute values into a document whose numbers are expressions in declared symbols."""

from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from functools import lru_cache
from typing import Any

from ata_verify.caller_syntax import format_option
from ata_verify.conversion import fields
from ata_verify.conversion.scalars import build_error, is_rational_literal, parse_rational
from ata_verify.errors import InputError, format_value, suggest_name
from ata_verify.io.expressions import Arithmetic, Expression, find_symbol_names, is_symbol_name, parse_expression

MAX_SYMBOLS = 100
NUMERIC_KEYS = ("parameters", "rewards", "variance", "sd", "lipschitz", "positions", "states")

_MAX_FIELD_DEPTH = 3  # Parameters, controls and states. ``Instance`` rejects anything deeper.
_MAX_SUGGESTED_SYMBOLS = 5


def get_declared_symbols(document: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the validated value of the key ``symbols``."""
    symbols = fields.parse_names(document.get("symbols", ()), "symbols")
    if len(symbols) > MAX_SYMBOLS:
        raise InputError(f"{len(symbols):,} symbols are past the limit of {MAX_SYMBOLS}")
    for name in symbols:
        if not is_symbol_name(name):
            reason = f"{format_value(name)} cannot be a symbol; use a letter, then letters, digits or _"
            raise InputError(reason, parameter="symbols")
    return symbols


def declare_symbols(document: Mapping[str, Any]) -> dict[str, Any]:
    """Return ``document`` with the names in its lists of numbers as ``symbols``, if there are any.

    >>> declare_symbols({"parameters": [["1/2", "1/2 - eps"]], "sd": "s"})["symbols"]
    ['eps', 's']
    """

    def iterate_names(value: Any) -> Iterator[str]:
        if isinstance(value, str):
            yield from find_symbol_names(value)
        elif fields.is_list(value):
            for item in value:
                yield from iterate_names(item)

    values = [document.get(key) for key in NUMERIC_KEYS if key != "states"]  # A state may be a label.
    symbols = list(dict.fromkeys(iterate_names(values)))
    return {**document, "symbols": symbols} if symbols else dict(document)


def evaluate_number(value: object, location: str) -> Fraction:
    """Return the value of a number, or of a constant expression such as ``2**-10``."""
    if not isinstance(value, str):
        return parse_rational(value, location)
    try:
        return parse_rational(parse_expression(value, ()).evaluate({}, Arithmetic()))
    except InputError as error:
        raise build_error(location, f"in {format_value(value)}, {error}") from None


def resolve_symbol_values(symbols: tuple[str, ...], values: Mapping[str, Any] | None) -> dict[str, Fraction]:
    """Return an exact value for each symbol, in declaration order."""
    values = values or {}
    if not isinstance(values, Mapping):
        reason = f'expected values by symbol, as in {{"eps": "1/100"}}, not {format_value(values)}'
        raise InputError(reason, parameter="set")
    for name in values:
        if name not in symbols:
            remedy = suggest_name(name, symbols) if symbols else "this instance declares no symbols"
            raise InputError(f"there is no symbol {format_value(name)} to set; {remedy}")
    if missing := [name for name in symbols if name not in values]:
        option = format_option("set", dict.fromkeys(missing[:_MAX_SUGGESTED_SYMBOLS], "VALUE"))
        raise InputError(f"the symbol {format_value(missing[0])} has no value; give {option}")
    return {name: evaluate_number(values[name], f"the value of {name}") for name in symbols}


def substitute_symbols(document: Mapping[str, Any], values: Mapping[str, Any] | None) -> dict[str, Any]:
    """Return ``document`` with each expression evaluated exactly at the symbols' ``values``.

    >>> substitute_symbols({"symbols": ["eps"], "parameters": [["1/2", "1/2 - eps"]]}, {"eps": 0.1})
    {'parameters': [['1/2', Fraction(2, 5)]]}
    """
    if "parameters" not in document:  # ``build_instance`` reports this, which matters more than any symbol.
        return dict(document)
    point = resolve_symbol_values(get_declared_symbols(document), values)
    return convert_expressions(document, lambda expression: parse_rational(expression.evaluate(point, Arithmetic())))


def convert_expressions(document: Mapping[str, Any], convert: Callable[[Expression], Any]) -> dict[str, Any]:
    """Return ``document`` without ``symbols``, and with ``convert`` applied to each expression but not to numbers."""
    symbols = get_declared_symbols(document)

    @lru_cache(maxsize=2**16)
    def convert_text(text: str) -> Any:
        return text if is_rational_literal(text) else convert(parse_expression(text, symbols))

    def visit(value: Any, location: str, depth: int) -> Any:
        if isinstance(value, str):
            try:
                return convert_text(value)
            except InputError as error:
                if location == "states" and not _uses_symbols(value, symbols):
                    return value  # A state may be a label.
                raise build_error(location, f"in {format_value(value)}, {error}") from None
        if depth == 0 and isinstance(value, Mapping):
            prefix = "parameter" if location == "parameters" else f"{location} of"
            return {name: visit(row, f"{prefix} {format_value(name)}", 1) for name, row in value.items()}
        if depth < _MAX_FIELD_DEPTH and fields.is_list(value):
            if location == "parameters":
                return [visit(row, f"parameter 't{index}'", depth + 1) for index, row in enumerate(value)]
            return [visit(item, location, depth + 1) for item in value]
        return value

    return {
        key: visit(value, key, 0) if symbols and key in NUMERIC_KEYS else value
        for key, value in document.items()
        if key != "symbols"
    }


def _uses_symbols(text: str, symbols: tuple[str, ...]) -> bool:
    try:
        return bool(parse_expression(text, symbols).symbols)
    except InputError:
        return False
