"""Reduction of small sums of quotients to lowest terms, as rational functions of the logarithms of primes."""

from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache
from math import log, prod
from typing import Any

from flint import fmpq_mpoly, fmpq_mpoly_ctx, fmpz

from ata_verify.arithmetic.expression_text import format_integer, format_linear_combination, is_parenthesized
from ata_verify.arithmetic.log_sum import LogSum, compute_content, to_fmpq, to_fraction
from ata_verify.arithmetic.quotient_sum import Matrix

_MAX_TEXT_LENGTH = 160
_MAX_FACTORED_INTEGER = 10**6
_MAX_PRIMES = 8


@lru_cache(maxsize=1024)  # Parameters that share laws often share their whole optimal basis.
def format_simplified(blocks: tuple[Matrix, ...]) -> str | None:
    """Format Σ d·M⁻¹·1 over small blocks ``[d, *M]`` in lowest terms, or return None if the text would be long."""
    factored_blocks = [[[_factor_logarithms(value) for value in row] for row in block] for block in blocks]
    vectors = [vector for block in factored_blocks for row in block for vector in row]
    primes = sorted({prime for vector in vectors for prime in vector or ()} - {1})
    if None in vectors or len(primes) > _MAX_PRIMES:
        return None
    ring = fmpq_mpoly_ctx.get(("x", len(primes) + 1), "degrevlex")
    zero = ring.constant(0)
    one = ring.constant(1)
    variables = {1: one} | dict(zip(primes, ring.gens(), strict=False))

    def to_polynomial(vector: dict[int, Fraction] | None) -> Any:
        return sum(variables[prime] * to_fmpq(coefficient) for prime, coefficient in (vector or {}).items())

    quotients: dict[str, tuple[fmpq_mpoly, fmpq_mpoly]] = {}  # By denominator; polynomials are not hashable.
    for block in factored_blocks:
        costs, *matrix = [[to_polynomial(vector) for vector in row] for row in block]
        numerator = _expand_determinant([[zero, *costs], *([-one, *row] for row in matrix)])
        denominator = _expand_determinant(matrix)
        divisor = numerator.gcd(denominator) * denominator.leading_coefficient()
        numerator = numerator / divisor
        denominator = denominator / divisor
        key = str(denominator)
        if key in quotients:
            numerator = numerator + quotients[key][0]
        quotients[key] = numerator, denominator
    text = " + ".join(_format_quotient(numerator, denominator, primes) for numerator, denominator in quotients.values())
    return text if len(text) <= _MAX_TEXT_LENGTH else None


@lru_cache(maxsize=4096)
def _factor_logarithms(value: LogSum) -> dict[int, Fraction] | None:
    """Return the coefficient of each log(prime), with the rational part under 1; None if a number is too large."""
    rationals = (value.rational, *(number for term in value.logs for number in term))
    if any(max(abs(number.numerator), number.denominator) > _MAX_FACTORED_INTEGER for number in rationals):
        return None
    vector = {1: value.rational}
    for coefficient, argument in value.logs:
        for integer, sign in ((argument.numerator, 1), (argument.denominator, -1)):
            for prime, exponent in fmpz(integer).factor():
                vector[int(prime)] = vector.get(int(prime), 0) + coefficient * sign * exponent
    return vector


def _expand_determinant(matrix: list[list[Any]]) -> Any:
    if len(matrix) == 1:
        return matrix[0][0]
    minors = ([row[:j] + row[j + 1 :] for row in matrix[1:]] for j in range(len(matrix)))
    return sum((-1) ** j * matrix[0][j] * _expand_determinant(minor) for j, minor in enumerate(minors))


def _format_quotient(numerator: fmpq_mpoly, denominator: fmpq_mpoly, primes: list[int]) -> str:
    """Format a positive quotient as ``a*(...)/(b*(...))``, with integer coefficients."""
    numerator_content, numerator_text = _split_content(numerator, primes)
    denominator_content, denominator_text = _split_content(denominator, primes)
    a, b = (numerator_content / denominator_content).as_integer_ratio()
    dividend = "*".join(factor for factor in (format_integer(a), numerator_text) if factor != "1") or "1"
    divisor_factors = [factor for factor in (format_integer(b), denominator_text) if factor != "1"]
    if not divisor_factors:
        return dividend
    divisor = "*".join(divisor_factors)
    if len(divisor_factors) > 1 or ("*log" in divisor and not is_parenthesized(divisor)):
        divisor = f"({divisor})"
    return f"{dividend}/{divisor}"


def _split_content(polynomial: fmpq_mpoly, primes: list[int]) -> tuple[Fraction, str]:
    """Return the content and the formatted primitive part. Floats only choose which of them has the sign."""
    terms = [(to_fraction(coefficient), exponents) for exponents, coefficient in polynomial.terms()]
    content = compute_content(polynomial.coeffs())
    logarithms = [log(prime) for prime in primes]
    approximation = sum(c / content * prod(map(pow, logarithms, map(int, exponents))) for c, exponents in terms)
    if approximation < 0:
        content = -content
    text = format_linear_combination((c / content, _format_monomial(primes, exponents)) for c, exponents in terms)
    return content, f"({text})" if len(terms) > 1 else text


def _format_monomial(primes: list[int], exponents: Iterable[int | fmpz]) -> str:
    return "*".join(
        f"log({prime})**{exponent}" if exponent > 1 else f"log({prime})"
        for prime, exponent in zip(primes, exponents, strict=False)
        if exponent
    )
