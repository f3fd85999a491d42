"""Parse and evaluate arithmetic expressions in declared symbols. Python never executes the text."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import accumulate
from typing import Any

from ata_verify.conversion.scalars import MAX_DIGITS, parse_rational
from ata_verify.errors import MAX_DEPTH, InputError, format_value, suggest_name

MAX_TOKENS = 300  # In one expression. It also bounds the depth of the syntax tree.
MAX_LENGTH = 20 * MAX_DIGITS
MAX_BITS = 16 * MAX_DIGITS  # Of an intermediate value, which may be larger than the result.

_NAME = r"[^\W\d]\w*"
_TOKEN = re.compile(rf"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)|(?P<name>{_NAME})|\*\*|\S")
_PYTHON_OPERATORS = {token: token for token in ("+", "-", "*", "/", "**", "(", ")")}
_PYTHON_OPERATORS |= {"^": "**", "−": "-", "–": "-", "×": "*", "·": "*", "⋅": "*", "÷": "/"}
_SUPERSCRIPT = re.compile("⁻?[⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_SUPERSCRIPT_TO_ASCII = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_GRAMMAR = "use numbers, symbols, brackets, + - * / and integer powers, as in 1/2 + 2*eps**2"
_parse_number = lru_cache(maxsize=4096)(parse_rational)


class Arithmetic:
    """Exact arithmetic on rationals of limited size. A subclass may compute in a larger field."""

    def convert_literal(self, value: Fraction) -> Any:
        """Return ``value`` as an element of the field."""
        return value

    def check_size(self, value: Any) -> Any:
        """Return the result of one operation, or raise ``InputError`` if it is too large."""
        _require_bit_limit(_count_bits(value))
        return value

    def divide(self, dividend: Any, divisor: Any, /) -> Any:
        """Return ``dividend / divisor``."""
        if not divisor:
            raise InputError("it divides by zero")
        return dividend / divisor

    def power(self, base: Any, exponent: Any, /) -> Any:
        """Return ``base ** exponent``. The size of the result is checked before it is computed."""
        if exponent.denominator != 1:
            raise InputError(
                f"the exponent {format_value(exponent)} is not an integer; for a root, make the root itself the symbol"
            )
        _require_bit_limit((_count_bits(base) - 1) * abs(exponent))
        result = base ** abs(exponent.numerator)
        return result if exponent >= 0 else self.divide(1, result)


def _count_bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _require_bit_limit(bit_count: int) -> None:
    if bit_count > MAX_BITS:
        raise InputError(f"its value is past the limit of {MAX_DIGITS} digits; rescale it")


@dataclass(frozen=True, eq=False)
class Expression:
    """A parsed expression. The name ``_k`` in ``tree`` denotes ``operands[k]``, which is a literal or a symbol."""

    tree: ast.expr
    operands: tuple[Fraction | str, ...]

    @property
    def symbols(self) -> set[str]:
        """The symbols that occur in the expression."""
        return {operand for operand in self.operands if isinstance(operand, str)}

    def evaluate(self, values: Mapping[str, Any], arithmetic: Arithmetic) -> Any:
        """Return the expression's value, given the ``values`` of its symbols."""
        operands = [
            values[operand] if isinstance(operand, str) else arithmetic.convert_literal(operand)
            for operand in self.operands
        ]
        return _evaluate_node(self.tree, operands, arithmetic)


def _evaluate_node(node: ast.expr, operands: list[Any], arithmetic: Arithmetic) -> Any:
    if isinstance(node, ast.Name):
        return operands[int(node.id.removeprefix("_"))]
    if isinstance(node, ast.UnaryOp):
        value = _evaluate_node(node.operand, operands, arithmetic)
        return -value if isinstance(node.op, ast.USub) else value
    if not isinstance(node, ast.BinOp):
        raise InputError(f"it is not arithmetic; {_GRAMMAR}")
    left = _evaluate_node(node.left, operands, arithmetic)
    right = _evaluate_node(node.right, operands, arithmetic)
    match node.op:
        case ast.Add():
            result = left + right
        case ast.Sub():
            result = left - right
        case ast.Mult():
            result = left * right
        case ast.Div():
            result = arithmetic.divide(left, right)
        case _:  # The tokens allow no other operator.
            result = arithmetic.power(left, right)
    return arithmetic.check_size(result)


def is_symbol_name(name: str) -> bool:
    """Return whether ``name`` is tokenised as one symbol."""
    return bool(re.fullmatch(_NAME, name)) and not _SUPERSCRIPT.search(name)


def find_symbol_names(text: str) -> list[str]:
    """Return the names in ``text`` that are not called like a function.

    >>> find_symbol_names("1e-3 + eps² * log(L)")
    ['eps', 'L']
    """
    tokens = _TOKEN.finditer(_SUPERSCRIPT.sub(" ", text))
    return [token[0] for token in tokens if token["name"] and not token.string.startswith("(", token.end())]


@lru_cache(maxsize=4096)
def parse_expression(text: str, symbols: tuple[str, ...]) -> Expression:
    """Parse ``text`` as arithmetic in ``symbols``.

    >>> parse_expression("1/2 − lambda²", ("lambda",)).evaluate({"lambda": Fraction(1, 4)}, Arithmetic())
    Fraction(7, 16)
    """
    # Operands are replaced with placeholders, so that Python's parser gives no name or number a meaning.
    operands: list[Fraction | str] = []
    python_tokens = []
    previous = None
    for token in _tokenize(text):
        _validate_token(token, previous, symbols)
        previous = token
        if _is_operand(token):
            python_tokens.append(f"_{len(operands)}")
            operands.append(token["name"] or _parse_number(token["number"]))
        else:
            python_tokens.append(_PYTHON_OPERATORS[token[0]])
    return Expression(_parse_tree(" ".join(python_tokens)), tuple(operands))


@lru_cache(maxsize=1024)
def _parse_tree(source: str) -> ast.expr:
    """Parse an expression in placeholders. The entries of a table share a few such forms."""
    try:
        return ast.parse(source, mode="eval").body
    except SyntaxError:
        raise InputError(f"a bracket or a term is missing; {_GRAMMAR}") from None


def _tokenize(text: str) -> list[re.Match[str]]:
    if len(text) > MAX_LENGTH:
        raise InputError(f"it is past the limit of {MAX_LENGTH:,} characters; shorten it")
    text = _SUPERSCRIPT.sub(lambda match: f"**({match[0].translate(_SUPERSCRIPT_TO_ASCII)})", text)
    tokens = list(_TOKEN.finditer(text))
    if len(tokens) > MAX_TOKENS:
        raise InputError(f"it is past the limit of {MAX_TOKENS} numbers, names and operators; shorten it")
    depths = accumulate({"(": 1, ")": -1}.get(token[0], 0) for token in tokens)
    if len(tokens) > MAX_DEPTH and max(depths) > MAX_DEPTH:
        raise InputError(f"its brackets are nested past the limit of {MAX_DEPTH} levels; remove some")
    return tokens


def _is_operand(token: re.Match[str]) -> bool:
    return token.lastgroup is not None


def _validate_token(token: re.Match[str], previous: re.Match[str] | None, symbols: tuple[str, ...]) -> None:
    text = token[0]
    if token["name"] and text not in symbols:
        if token.string[token.end() :].lstrip().startswith("("):
            raise InputError(f"{format_value(text)} is a function, and entries are exact; {_GRAMMAR}")
        remedy = f"add it to symbols, or {suggest_name(text, symbols)}" if symbols else "write a number"
        raise InputError(f"{format_value(text)} is not a declared symbol; {remedy}")
    starts_term = _is_operand(token) or text == "("
    follows_term = previous is not None and (_is_operand(previous) or previous[0] == ")")
    if starts_term and follows_term:
        raise InputError(f"an operator is missing before {format_value(text)}; write a product with *, as in 2*eps")
    if not _is_operand(token) and text not in _PYTHON_OPERATORS:
        raise InputError(f"the character {format_value(text)} is not allowed; {_GRAMMAR}")
