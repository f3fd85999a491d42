"""SymPy expressions and algebraic numbers as text that a plain ``sympify`` parses."""

import builtins
import keyword
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import sympy
from sympy.printing.str import StrPrinter

from ata_verify.arithmetic.expression_text import format_integer, format_rational_expression
from ata_verify.symbolic.algebra.real_numbers import AlgebraicNumber

_MAX_RADICAL_DEGREE = 6


class LongNumberPrinter(StrPrinter):  # type: ignore[misc]
    """SymPy's ``str`` printer, without Python's limit on the digits of an integer."""

    def _print_Rational(self, number: Any) -> str:
        return format_rational_expression(Fraction(number.p, number.q))

    _print_Integer = _print_Rational


class _RoundTripPrinter(LongNumberPrinter):
    """A printer that quotes a symbol whose bare name ``sympify`` would misread, such as gamma or I."""

    def __init__(self, replacements: Mapping[Any, str]) -> None:
        super().__init__({"order": "none" if replacements else None})  # Sorting a long expression is slow.
        self._replacements = replacements

    def _print_And(self, conjunction: Any) -> str:
        return format_connective("And", [self._print(operand) for operand in conjunction.args])

    def _print_Symbol(self, symbol: Any) -> str:
        if symbol in self._replacements:
            return self._replacements[symbol]
        name = str(symbol.name)
        is_reserved = keyword.iskeyword(name) or hasattr(sympy, name) or hasattr(builtins, name)
        return name if name.isascii() and not is_reserved and not name.startswith("_") else f"Symbol({name!r})"


def serialize_expression(expression: Any, replacements: Mapping[Any, str] | None = None) -> str:
    """Return text that ``sympy.sympify`` parses as ``expression``; ``replacements`` gives the text of some symbols.

    >>> serialize_expression(sympy.Symbol("eps") / sympy.Symbol("lambda"))
    "eps/Symbol('lambda')"
    """
    return str(_RoundTripPrinter(replacements or {}).doprint(expression))


def format_connective(name: str, operands: list[str]) -> str:
    """Format And or Or as a call, since a chain of operators is parsed to a depth equal to its length."""
    if not operands:
        return "true"  # SymPy's constant; "True" would be parsed as Python's.
    return operands[0] if len(operands) == 1 else f"{name}({', '.join(operands)})"


def serialize_algebraic_number(number: AlgebraicNumber) -> str:
    """Return a rational, a radical or a ``CRootOf``. The last is written directly, as SymPy is slow to build one."""
    if number.rational is not None:
        return format_rational_expression(number.rational)
    coefficients = number.minimal_polynomial.numer().coeffs()
    degree = len(coefficients) - 1
    terms = [_format_term(coefficient, power) for power, coefficient in enumerate(coefficients) if coefficient]
    if degree == 2 or (degree <= _MAX_RADICAL_DEGREE and len(terms) == 2):
        polynomial = sympy.Poly([int(coefficient) for coefficient in reversed(coefficients)], sympy.Symbol("x"))
        return serialize_expression(sympy.rootof(polynomial, number.index, radicals=True))
    polynomial_text = " + ".join(reversed(terms)).replace("+ -", "- ")
    return f"CRootOf({polynomial_text}, {number.index})"


def _format_term(coefficient: Any, power: int) -> str:
    if power == 0:
        return format_integer(coefficient)
    monomial = "x" if power == 1 else f"x**{power}"
    if abs(coefficient) == 1:
        return monomial if coefficient > 0 else f"-{monomial}"
    return f"{format_integer(coefficient)}*{monomial}"
