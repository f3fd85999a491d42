"""Conditions on the symbols in conjunctive normal form.

An atom is an irreducible polynomial. A literal constrains the sign of a product of atoms, a clause is a disjunction
of literals, and a condition is a conjunction of clauses.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from math import prod

from ata_verify.symbolic.algebra.rational_functions import RationalFunction, factorize
from ata_verify.symbolic.evaluation import Point

type Signs = frozenset[int]
type Factors = tuple[tuple[RationalFunction, int], ...]
type Clause = tuple[Literal, ...]

POSITIVE = frozenset({1})
ZERO = frozenset({0})
NEGATIVE = frozenset({-1})
NON_NEGATIVE = POSITIVE | ZERO
NON_ZERO = POSITIVE | NEGATIVE
NON_POSITIVE = NEGATIVE | ZERO
ANY_SIGN = POSITIVE | ZERO | NEGATIVE


@cache
def multiply_signs(first: Signs, second: Signs) -> Signs:
    """Return the signs that a product can have."""
    return frozenset(a * b for a in first for b in second)


@dataclass(frozen=True)
class Literal:
    """The product of ``factors`` (atoms with exponent 1 or 2) has one of ``signs``. The empty product is 1."""

    factors: Factors
    signs: Signs

    @staticmethod
    def from_atom(atom: RationalFunction, signs: Signs) -> Literal:
        """Return the literal that ``atom`` has one of ``signs``."""
        return Literal(((atom, 1),), signs)

    @staticmethod
    @lru_cache(maxsize=2**14)
    def from_function(function: RationalFunction, signs: Signs) -> Literal:
        """Return the literal that ``function``, whose denominator is known to be non-zero, has one of ``signs``."""
        constant, factors = factorize(function)
        if not constant:
            return Literal((), ANY_SIGN if 0 in signs else frozenset())
        # Only the parity of an exponent affects the sign, and a square in the denominator does not.
        reduced = [(atom, 1 if power % 2 else 2) for atom, power in factors if power > 0 or power % 2]
        reduced.sort(key=lambda factor: factor[0].key)
        return Literal(tuple(reduced), signs if constant > 0 else multiply_signs(signs, NEGATIVE))

    def is_satisfied(self, point: Point) -> bool:
        """Test whether the literal is true at ``point``."""
        return prod(point.get_sign(atom) ** power for atom, power in self.factors) in self.signs


def constrain_any(functions: Iterable[RationalFunction], signs: Signs) -> list[Clause]:
    """Return the condition that some function has one of ``signs``; it is empty if that is always true."""
    literals = []
    for function in dict.fromkeys(functions):
        literal = Literal.from_function(function, signs)
        if literal.factors:
            literals.append(literal)
        elif 1 in literal.signs:
            return []
    return [tuple(dict.fromkeys(literals))]


def constrain_all(functions: Iterable[RationalFunction], signs: Signs) -> list[Clause]:
    """Return the condition that every function has one of ``signs``."""
    return [clause for function in dict.fromkeys(functions) for clause in constrain_any([function], signs)]


def build_disjunction(first: list[Clause], second: list[Clause]) -> list[Clause]:
    """Return the condition that ``first`` or ``second`` is true."""
    return [first_clause + second_clause for first_clause in first for second_clause in second]


def is_satisfied(clauses: Iterable[Clause], point: Point) -> bool:
    """Test the clauses at ``point`` in order, so that an earlier one can guard the logarithms of a later one."""
    return all(any(literal.is_satisfied(point) for literal in clause) for clause in clauses)


def get_atoms(clauses: Iterable[Clause]) -> list[RationalFunction]:
    """Return the distinct atoms of ``clauses``."""
    return list(dict.fromkeys(atom for clause in clauses for literal in clause for atom, _ in literal.factors))
