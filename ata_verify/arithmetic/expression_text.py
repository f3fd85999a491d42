"""Formatting of sums of logarithms and their determinants as SymPy input, without the cost of importing SymPy."""

from collections.abc import Iterable, Sequence
from fractions import Fraction

from flint import fmpz

from ata_verify.arithmetic.log_sum import LogSum

_MAX_CHAINED_TERMS = 100
_MAX_LITERAL_DIGITS = 4000  # Python parses no integer literal of more than 4,300 digits.
_MAX_PRODUCT_BITS = 1000  # SymPy is slow to construct the logarithm of a larger rational.
_MAX_EXPANDED_SIZE = 40


def join_terms(terms: Sequence[str]) -> str:
    """Format the sum of ``terms``. Many terms are parenthesized in groups, as Python cannot compile a long chain."""
    if len(terms) <= _MAX_CHAINED_TERMS:
        return " + ".join(terms)
    starts = range(0, len(terms), _MAX_CHAINED_TERMS)
    return join_terms([f"({join_terms(terms[start : start + _MAX_CHAINED_TERMS])})" for start in starts])


def format_integer(value: int | fmpz) -> str:
    """Format ``value`` as one factor that Python parses: a literal, or a sum of literals times powers of ten."""
    digits = str(abs(fmpz(value)))
    sign = "-" if value < 0 else ""
    if len(digits) <= _MAX_LITERAL_DIGITS:
        return sign + digits
    terms = []
    for end in range(len(digits), 0, -_MAX_LITERAL_DIGITS):
        if chunk := digits[max(0, end - _MAX_LITERAL_DIGITS) : end].lstrip("0"):
            terms.append(f"{chunk}*10**{len(digits) - end}")
    return f"{sign}({join_terms(terms[::-1])})"


def format_rational_expression(value: Fraction) -> str:
    """Format ``value`` as ``p/q``, or ``p`` for an integer, so that ``sympy.sympify`` parses it at any length."""
    numerator = format_integer(value.numerator)
    return numerator if value.denominator == 1 else f"{numerator}/{format_integer(value.denominator)}"


def format_linear_combination(terms: Iterable[tuple[Fraction, str]]) -> str:
    """Format Σ coefficient·factor, with the positive terms first. An empty factor denotes 1."""
    nonzero_terms = [term for term in terms if term[0]]
    if not nonzero_terms:
        return "0"
    tokens = []
    for coefficient, factor in sorted(nonzero_terms, key=lambda term: term[0] < 0):
        tokens.append("-" if coefficient < 0 else "+")
        magnitude = format_rational_expression(abs(coefficient))
        if not factor:
            tokens.append(magnitude)
        elif magnitude == "1":
            tokens.append(factor)
        else:
            tokens.append(f"{magnitude}*{factor}")
    return tokens[0].removeprefix("+") + " ".join(tokens[1:])


def _format_logarithm(argument: Fraction) -> str:
    numerator, denominator = argument.as_integer_ratio()
    # Near 1, SymPy's evalf silently loses the digits of a logarithm, but it detects cancellation in a difference.
    if abs(numerator - denominator) * 10**9 < denominator:
        return f"(log({format_integer(numerator)}) - log({format_integer(denominator)}))"
    return f"log({format_rational_expression(argument)})"


def format_log_sum(value: LogSum) -> str:
    """Format a sum of logarithms, merging terms whose coefficients have equal magnitude, as in Σ p·log(p/q).

    >>> format_log_sum(LogSum.log(Fraction(1, 4), Fraction(1, 2)) - LogSum.log(Fraction(3, 4), Fraction(1, 2)))
    '1/2*log(1/3)'
    """
    products_by_coefficient: dict[Fraction, list[Fraction]] = {}
    for coefficient, argument in value.logs:
        products = products_by_coefficient.setdefault(abs(coefficient), [Fraction(1)])
        if max(products[-1].as_integer_ratio()).bit_length() > _MAX_PRODUCT_BITS:
            products.append(Fraction(1))
        products[-1] *= argument if coefficient > 0 else 1 / argument
    terms = [
        (coefficient, _format_logarithm(product))
        for coefficient, products in products_by_coefficient.items()
        for product in products
        if product != 1
    ]
    if len(terms) > _MAX_CHAINED_TERMS and not value.rational:
        return join_terms([format_linear_combination([term]) for term in terms])
    return format_linear_combination([*terms, (value.rational, "")])


class _ExpansionTooLong(Exception):
    """A cofactor expansion exceeded its limit on entries."""


def format_determinant(matrix: Sequence[Sequence[str]], max_entries: int) -> str:
    """Format a determinant as one factor, expanded by cofactors if that takes at most ``max_entries`` entries."""
    entry_count = 0

    def expand_minor(row: int, columns: tuple[int, ...]) -> str:
        nonlocal entry_count
        if not columns:
            return "1"
        terms = []
        for index, column in enumerate(columns):
            entry = matrix[row][column]
            if entry == "0":
                continue
            entry_count += 1
            if entry_count > max_entries:
                raise _ExpansionTooLong
            minor = expand_minor(row + 1, columns[:index] + columns[index + 1 :])
            if minor != "0":
                sign = (-1) ** (index + entry.startswith("-") + minor.startswith("-"))
                factors = [factor for factor in (entry.lstrip("-"), minor.lstrip("-")) if factor != "1"]
                terms.append((Fraction(sign), "*".join(factors)))
        text = format_linear_combination(terms)
        return f"({text})" if len(terms) > 1 else text

    if len(matrix) <= _MAX_EXPANDED_SIZE:
        try:
            expansion = expand_minor(0, tuple(range(len(matrix))))
        except _ExpansionTooLong:
            pass
        else:
            return expansion if is_parenthesized(expansion) else f"({expansion})"
    rows = ", ".join(f"[{', '.join(row)}]" for row in matrix)
    return f"Determinant(Matrix([{rows}]))"


def is_parenthesized(text: str) -> bool:
    """Return whether one pair of parentheses encloses all of ``text``. A single character also counts."""
    depth = 0
    for character in text[:-1]:
        if character == "(":
            depth += 1
        elif character == ")":
            depth -= 1
        if depth == 0:
            return False
    return True
