"""Hashable multivariate rational functions over the rationals, built on FLINT's polynomials."""

from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from functools import cached_property, lru_cache
from math import isqrt, prod
from random import Random
from typing import Any

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from ata_verify.arithmetic.log_sum import compute_content, to_fmpq, to_fraction

type Operand = RationalFunction | Fraction | fmpq | int
type Monomial = tuple[tuple[str, int], ...]
"""Pairs of a variable's name and its exponent."""

_MAX_TERMS_FACTORED_DIRECTLY = 200


@lru_cache(maxsize=2**10)
def _get_context(names: frozenset[str]) -> fmpq_mpoly_ctx:
    # Sorting the variables in every context makes the printed form of a function canonical.
    return fmpq_mpoly_ctx.get(tuple(sorted(names)) or ("_",), "lex")


def _build_constant(value: Fraction | fmpq | int, context: fmpq_mpoly_ctx) -> fmpq_mpoly:
    return context.constant(to_fmpq(value) if isinstance(value, Fraction) else value)


class RationalFunction:
    """``numerator / denominator`` in lowest terms, with a monic denominator.

    ``gcd_multiple`` is a multiple of their greatest common divisor, if one smaller than ``denominator`` is known.

    >>> x = RationalFunction.from_variable("x")
    >>> (x * x - 1) / (2 * x + 2) == (x - 1) * Fraction(1, 2)
    True
    """

    def __init__(
        self, numerator: fmpq_mpoly, denominator: fmpq_mpoly | None = None, gcd_multiple: fmpq_mpoly | None = None
    ) -> None:
        if denominator is None:
            denominator = numerator.context().constant(1)
        elif not denominator.is_one():
            if gcd_multiple is None or not numerator:
                gcd_multiple = denominator
            divisor = numerator.gcd(gcd_multiple) * denominator.leading_coefficient()
            numerator, denominator = numerator / divisor, denominator / divisor
        self.numerator = numerator
        self.denominator = denominator

    @staticmethod
    @lru_cache(maxsize=2**14)
    def from_variable(name: str) -> RationalFunction:
        """Return the variable called ``name``."""
        return RationalFunction(_get_context(frozenset([name])).gen(0))

    @staticmethod
    def from_value(value: Operand) -> RationalFunction:
        """Convert a number to a constant function; return a function unchanged."""
        if isinstance(value, RationalFunction):
            return value
        return RationalFunction(_build_constant(value, _get_context(frozenset())))

    def _to_context(self, context: fmpq_mpoly_ctx) -> RationalFunction:
        if self.numerator.context() is context:
            return self
        if self.is_constant:
            return RationalFunction(context.constant(self.numerator.leading_coefficient()))
        projected = RationalFunction(self.numerator.project_to_context(context))
        projected.denominator = self.denominator.project_to_context(context)
        return projected

    def _unify(self, other: Operand) -> tuple[fmpq_mpoly, fmpq_mpoly, fmpq_mpoly, fmpq_mpoly]:
        """Return a, b, c and d in one context, such that ``self`` is a/b and ``other`` is c/d."""
        context = self.numerator.context()
        if not isinstance(other, RationalFunction):
            return self.numerator, self.denominator, _build_constant(other, context), context.constant(1)
        first, second = (self, other) if other.numerator.context() is context else unify_contexts([self, other])
        return first.numerator, first.denominator, second.numerator, second.denominator

    def __add__(self, other: Operand) -> RationalFunction:
        a, b, c, d = self._unify(other)
        if b == d:
            return RationalFunction(a + c, b)
        gcd = b.gcd(d)
        b_cofactor, d_cofactor = b / gcd, d / gcd
        return RationalFunction(a * d_cofactor + c * b_cofactor, b_cofactor * d, gcd)

    def __mul__(self, other: Operand) -> RationalFunction:
        a, b, c, d = self._unify(other)
        if not (b.is_one() and d.is_one()):
            gcd = a.gcd(d)
            a, d = a / gcd, d / gcd
            gcd = c.gcd(b)
            c, b = c / gcd, b / gcd
        return RationalFunction(a * c, b * d, a.context().constant(1))

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> RationalFunction:
        return RationalFunction(-self.numerator, self.denominator, self.numerator.context().constant(1))

    def __sub__(self, other: Operand) -> RationalFunction:
        return self + -other

    def __rsub__(self, other: Operand) -> RationalFunction:
        return -self + other

    def __pow__(self, exponent: int) -> RationalFunction:
        if exponent >= 0:
            return RationalFunction(self.numerator**exponent, self.denominator**exponent)
        if not self:
            raise ZeroDivisionError("the zero function has no inverse")
        return RationalFunction(self.denominator**-exponent, self.numerator**-exponent)

    def __truediv__(self, other: Operand) -> RationalFunction:
        return self * RationalFunction.from_value(other) ** -1

    def __rtruediv__(self, other: Operand) -> RationalFunction:
        return self**-1 * other

    def __bool__(self) -> bool:
        return not self.numerator.is_zero()

    def __eq__(self, other: object) -> bool:
        if isinstance(other, RationalFunction):
            return self.key == other.key
        return isinstance(other, Fraction | int) and self.key == RationalFunction.from_value(other).key

    def __hash__(self) -> int:
        return hash(self.key)

    def __repr__(self) -> str:
        return self.key

    @cached_property
    def key(self) -> str:
        """The canonical text, which only equal functions share. For a variable it is the name."""
        return str(self.numerator) if self.denominator.is_one() else f"({self.numerator})/({self.denominator})"

    @property
    def term_count(self) -> int:
        """The number of terms in the numerator and the denominator together."""
        return len(self.numerator) + len(self.denominator)

    @cached_property
    def is_constant(self) -> bool:
        """Whether no variable occurs."""
        return self.numerator.is_constant() and self.denominator.is_one()

    @property
    def leading_coefficient(self) -> Fraction:
        """The leading coefficient of the numerator. For a constant it is the value."""
        return to_fraction(self.numerator.leading_coefficient())

    @cached_property
    def degrees(self) -> dict[str, int]:
        """The highest exponent of each variable that occurs."""
        names = self.numerator.context().names()
        degrees = map(max, self.numerator.degrees(), self.denominator.degrees())
        return {name: int(degree) for name, degree in zip(names, degrees, strict=True) if degree > 0}

    @cached_property
    def parts(self) -> tuple[RationalFunction, RationalFunction]:
        """The numerator and the denominator, as functions."""
        numerator = self if self.denominator.is_one() else RationalFunction(self.numerator)
        return numerator, RationalFunction(self.denominator)

    @cached_property
    def terms(self) -> dict[Monomial, fmpq]:
        """The coefficient of each monomial of the numerator."""
        names = self.numerator.context().names()
        return {
            tuple((name, int(power)) for name, power in zip(names, powers, strict=True) if power): coefficient
            for powers, coefficient in self.numerator.terms()
        }

    def evaluate(self, values: Mapping[str, Any], convert: Callable[[fmpq], Any]) -> Any:
        """Evaluate at ``values`` in any field, to which ``convert`` maps the coefficients."""
        total = convert(fmpq(0))
        for monomial, coefficient in self.terms.items():
            term = convert(coefficient)
            for name, power in monomial:
                for _ in range(power):  # Arb's power of a ball that contains 0 is not finite.
                    term = term * values[name]
            total = total + term
        return total if self.denominator.is_one() else total / self.parts[1].evaluate(values, convert)

    def substitute(self, values: Mapping[str, Operand]) -> RationalFunction:
        """Replace the variables that ``values`` names, and keep the others."""
        if not values.keys() & self.degrees.keys():
            return self
        images = unify_contexts(
            [self.from_value(values[name]) if name in values else self.from_variable(name) for name in self.degrees]
        )
        image_by_name = dict(zip(self.degrees, images, strict=True))
        if any(not image.denominator.is_one() for image in images):
            return self.from_value(self.evaluate(image_by_name, self.from_value))
        context = images[0].numerator.context()
        zero = context.constant(0)
        names = self.numerator.context().names()
        arguments = [image_by_name[name].numerator if name in image_by_name else zero for name in names]
        return RationalFunction(
            self.numerator.compose(*arguments, ctx=context), self.denominator.compose(*arguments, ctx=context)
        )

    def differentiate(self, name: str) -> RationalFunction:
        """Return the partial derivative of a polynomial with respect to the variable ``name``."""
        return RationalFunction(self.numerator.derivative(name)) if name in self.degrees else self.from_value(0)

    def get_coefficients(self, name: str) -> list[RationalFunction]:
        """Return the coefficients of a polynomial in the variable ``name``, by increasing degree."""
        coefficients = []
        derivative = self
        for power in range(self.degrees.get(name, 0) + 1):
            coefficients.append(derivative.substitute({name: 0}))
            derivative = derivative.differentiate(name) / (power + 1)
        return coefficients


def sum_functions(functions: Iterable[RationalFunction]) -> RationalFunction:
    """Return the sum, which is a function even if ``functions`` is empty."""
    return sum(functions, RationalFunction.from_value(0))


@lru_cache(maxsize=2**14)
def subtract_cached(first: RationalFunction, second: RationalFunction) -> RationalFunction:
    """Return ``first − second``. An instance repeats a few entries many times."""
    return first - second


def compute_square_root(function: RationalFunction) -> RationalFunction | None:
    """Return a rational function whose square is ``function``, or None if there is none."""
    constant, factors = factorize(function)
    constant_root = Fraction(isqrt(abs(constant.numerator)), isqrt(constant.denominator))
    root = prod((atom ** (power // 2) for atom, power in factors), start=RationalFunction.from_value(constant_root))
    return root if root * root == function else None


def unify_contexts(functions: list[RationalFunction]) -> list[RationalFunction]:
    """Move ``functions`` to one FLINT context, so that arithmetic among them needs no conversion."""
    context = _get_context(frozenset(name for function in functions for name in function.degrees))
    return [function._to_context(context) for function in functions]


@lru_cache(maxsize=2**14)
def factorize(function: RationalFunction) -> tuple[Fraction, tuple[tuple[RationalFunction, int], ...]]:
    """Return a constant, and irreducible polynomials with their exponents, which are negative in the denominator."""
    if function.is_constant:
        return function.leading_coefficient, ()
    numerator_content, numerator_factors = _factorize_polynomial(function.numerator)
    denominator_content, denominator_factors = _factorize_polynomial(function.denominator)
    factors = [(RationalFunction(factor), int(power)) for factor, power in numerator_factors]
    factors += [(RationalFunction(factor), -int(power)) for factor, power in denominator_factors]
    return to_fraction(numerator_content / denominator_content), tuple(factors)


def _factorize_polynomial(polynomial: fmpq_mpoly) -> tuple[fmpq, list[tuple[fmpq_mpoly, int]]]:
    # FLINT can take seconds to find that a long polynomial is irreducible.
    if len(polynomial) <= _MAX_TERMS_FACTORED_DIRECTLY or not _is_irreducible_on_line(polynomial):
        return polynomial.factor()
    content = to_fmpq(compute_content(polynomial.coeffs()))
    if polynomial.leading_coefficient() < 0:
        content = -content
    return content, [(polynomial / content, 1)]


def _is_irreducible_on_line(polynomial: fmpq_mpoly) -> bool:
    """Test whether the restriction to one line is irreducible and of full degree, which proves irreducibility."""
    context = _get_context(frozenset("t"))
    random = Random(0)
    variable_count = polynomial.context().nvars()
    line = [random.randrange(1, 1000) * context.gen(0) + random.randrange(1000) for _ in range(variable_count)]
    _, factors = polynomial.compose(*line, ctx=context).factor()
    return any(factor.total_degree() == polynomial.total_degree() for factor, _ in factors)
