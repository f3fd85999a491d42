"""Numbers of the form r + Σ c·log(a), with r, c and a > 0 rational. Every divergence has this form."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from math import gcd, lcm
from types import SimpleNamespace

from flint import arb, fmpq

from ata_verify.arithmetic.precision import working_precision
from ata_verify.errors import Undecided

MAX_BITS = 2**17
_MAX_REDUCED_BITS = 512  # Python's gcd takes quadratic time.


def to_fmpq(value: Fraction | int) -> fmpq:
    """Convert a Python rational to a FLINT rational."""
    return fmpq(*value.as_integer_ratio())


def to_fraction(value: fmpq) -> Fraction:
    """Convert a FLINT rational to a Python rational."""
    ratio = int(value.p), int(value.q)
    if value.height_bits() <= _MAX_REDUCED_BITS:
        return Fraction(*ratio)
    return Fraction.from_number(SimpleNamespace(as_integer_ratio=lambda: ratio))  # This skips the gcd.


def compute_content(coefficients: Sequence[fmpq]) -> Fraction:
    """Return the positive rational that divides ``coefficients`` into coprime integers."""
    return Fraction(gcd(*(int(c.p) for c in coefficients)), lcm(*(int(c.q) for c in coefficients)))


@dataclass(frozen=True, slots=True)
class LogSum:
    """``rational + Σ coefficient·log(argument)`` over the pairs in ``logs``.

    >>> (LogSum.log(Fraction(4)) - LogSum.log(Fraction(2)) * 2).get_sign()
    0
    """

    rational: Fraction = Fraction(0)
    logs: tuple[tuple[Fraction, Fraction], ...] = ()

    @staticmethod
    def log(argument: Fraction, coefficient: Fraction = Fraction(1)) -> LogSum:
        """Return ``coefficient·log(argument)``."""
        return LogSum(logs=((coefficient, argument),) if coefficient and argument != 1 else ())

    def __add__(self, other: LogSum) -> LogSum:
        return LogSum(self.rational + other.rational, self.logs + other.logs)

    def __sub__(self, other: LogSum) -> LogSum:
        return LogSum(self.rational - other.rational, self.logs + tuple((-c, a) for c, a in other.logs))

    def __mul__(self, factor: Fraction | int) -> LogSum:
        return LogSum(self.rational * factor, tuple((c * factor, a) for c, a in self.logs if factor))

    def enclose(self) -> arb:
        """Return an enclosure at the working precision."""
        total = arb(to_fmpq(self.rational) if self.rational else 0)
        for coefficient, argument in self.logs:
            total += arb(to_fmpq(argument)).log() * to_fmpq(coefficient)
        return total

    def get_sign(self) -> int:
        """Return the proved sign: -1, 0 or 1."""
        bits = 64
        while bits <= MAX_BITS:
            with working_precision(bits):
                value = self.enclose()
                if not value.contains(0):
                    return 1 if value > 0 else -1
            if bits == 64 and not compute_coordinates([self])[0]:
                return 0
            bits *= 2
        raise Undecided(f"the sign of a sum of logarithms is still unknown at {MAX_BITS} bits")


def compute_coprime_base(integers: Iterable[int]) -> list[int]:
    """Return pairwise coprime integers whose products give all of ``integers``. This needs only gcds, no factoring.

    >>> compute_coprime_base([12, 18, 35])
    [2, 3, 35]
    """
    base: list[int] = []
    base_product = 1
    pending = sorted(set(integers), reverse=True)
    while pending:
        integer = pending.pop()
        if integer == 1:
            continue
        if gcd(integer, base_product) == 1:
            base.append(integer)
            base_product *= integer
            continue
        element = next(element for element in base if gcd(integer, element) > 1)
        if integer % element == 0:
            pending.append(integer // element)
        else:
            divisor = gcd(integer, element)
            base.remove(element)
            base_product //= element
            pending += [integer // divisor, element // divisor, divisor]
    return sorted(base)


@lru_cache(maxsize=1024)
def _factor_over_coprime_base(integers: frozenset[int]) -> dict[int, dict[int, int]]:
    base = compute_coprime_base(integers)
    factorizations = {}
    for integer in integers:
        exponents: dict[int, int] = {}
        cofactor = integer
        for element in base:
            while cofactor % element == 0:
                cofactor //= element
                exponents[element] = exponents.get(element, 0) + 1
        factorizations[integer] = exponents
    return factorizations


def compute_coordinates(sums: Sequence[LogSum]) -> list[dict[int, Fraction]]:
    """Express each sum as ``{b: coefficient of log b}`` over one coprime base. The key 1 holds the rational part.

    These logarithms and 1 are linearly independent over the rationals, so equal sums have equal coordinates.
    """
    arguments = (argument for log_sum in sums for _, argument in log_sum.logs)
    integers = frozenset(integer for argument in arguments for integer in argument.as_integer_ratio())
    factorizations = _factor_over_coprime_base(integers)
    vectors = []
    for log_sum in sums:
        vector = {1: log_sum.rational}
        for coefficient, argument in log_sum.logs:
            for integer, sign in ((argument.numerator, 1), (argument.denominator, -1)):
                for base, exponent in factorizations[integer].items():
                    vector[base] = vector.get(base, 0) + coefficient * (sign * exponent)
        vectors.append({base: coefficient for base, coefficient in vector.items() if coefficient})
    return vectors
