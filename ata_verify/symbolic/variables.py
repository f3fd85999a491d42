"""The variables that formulas are written in.

A formula is a rational function of the symbols and of one variable for each distinct divergence that contains a
logarithm. A divergence is expanded into logarithms only where an enclosure cannot decide a sign, or to find
breakpoints. Variable names sort in that order: symbols (a…), divergences (d…), logarithms (g…).
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from math import prod
from typing import Any, cast

from flint import fmpq, fmpz

from ata_verify.model.families import Family
from ata_verify.symbolic.algebra.rational_functions import RationalFunction, factorize
from ata_verify.symbolic.laws import Boundary, SymbolicLaw, get_boundaries
from ata_verify.symbolic.limits import MAX_EXPANDED_TERMS, build_size_error
from ata_verify.symbolic.work_budget import charge_work


@dataclass(frozen=True)
class Divergence:
    """``rational + Σ coefficient·log(argument)``, which is positive unless all ``law_differences`` are zero."""

    rational: RationalFunction
    logs: tuple[tuple[RationalFunction, RationalFunction], ...]
    law_differences: tuple[RationalFunction, ...]

    @cached_property
    def dependencies(self) -> set[str]:
        """The variables of the symbols that occur."""
        names = set(self.rational.degrees)
        for coefficient, argument in self.logs:
            names.update(coefficient.degrees, argument.degrees)
        return names


class VariableTable:
    """The meaning of each variable of one instance, by name: ``symbols``, ``divergences`` and ``log_arguments``."""

    def __init__(self, symbols: tuple[str, ...]) -> None:
        self.symbols = {f"a{index:03}": symbol for index, symbol in enumerate(symbols)}
        self.divergences: dict[str, Divergence] = {}
        self.log_arguments: dict[str, RationalFunction] = {}
        self._expansions: dict[object, RationalFunction] = {}
        self._log_variables: dict[RationalFunction, RationalFunction] = {}
        self._variables_by_value: dict[object, list[RationalFunction]] = {}
        self._divergences_by_laws: dict[object, tuple[Divergence, RationalFunction]] = {}

    def intern_divergence(
        self, family: Family, p: SymbolicLaw, q: SymbolicLaw, get_sign: Callable[[RationalFunction], int]
    ) -> RationalFunction:
        """Return a finite I(p, q) if it is rational, and otherwise a variable that equals it near a point.

        ``get_sign`` gives signs at that point.
        """
        boundaries = get_boundaries(family, len(p))
        active = tuple(boundary for boundary in boundaries if not get_sign(boundary.get_slack(p)))
        if (p, q, active) not in self._divergences_by_laws:
            divergence = _compute_divergence(family, p, q, active)
            self._divergences_by_laws[p, q, active] = divergence, self._expand_divergence(divergence, {})
        divergence, expansion = self._divergences_by_laws[p, q, active]
        if self.is_algebraic(expansion):
            return expansion
        assumed_zeros = tuple(filter(None, (boundary.get_slack(p) for boundary in active)))
        equal_variables = self._variables_by_value.setdefault((expansion, assumed_zeros), [])
        for variable in equal_variables:
            if all(get_sign(argument) > 0 for _, argument in self.divergences[variable.key].logs):
                return variable
        charge_work(5000)  # It is converted to SymPy and printed later.
        variable = RationalFunction.from_variable(f"d{len(self.divergences):07}")
        self.divergences[variable.key] = divergence
        equal_variables.append(variable)
        return variable

    def _expand_divergence(self, divergence: Divergence, fixed_values: Mapping[str, Fraction]) -> RationalFunction:
        """Write ``divergence`` in logarithms of primes and of irreducible polynomials."""
        key = divergence, tuple(fixed_values.items())
        if key not in self._expansions:
            total = divergence.rational.substitute(fixed_values)
            for coefficient, argument in divergence.logs:
                constant, factors = factorize(argument.substitute(fixed_values))
                factors += _factorize_integer(abs(constant.numerator))
                factors += tuple((prime, -power) for prime, power in _factorize_integer(constant.denominator))
                logarithm = sum(self._intern_log(base) * power for base, power in factors)
                total += coefficient.substitute(fixed_values) * logarithm
            self._expansions[key] = total
        return self._expansions[key]

    def _intern_log(self, argument: RationalFunction) -> RationalFunction:
        if argument not in self._log_variables:
            name = f"g{len(self._log_variables):07}"
            self.log_arguments[name] = argument
            self._log_variables[argument] = RationalFunction.from_variable(name)
        return self._log_variables[argument]

    def expand_polynomial(self, polynomial: RationalFunction, fixed_values: Mapping[str, Fraction]) -> RationalFunction:
        """Substitute ``fixed_values`` for symbols, and expand each divergence into logarithms."""
        expansions = {
            name: self._expand_divergence(self.divergences[name], fixed_values)
            for name in polynomial.degrees
            if name in self.divergences
        }
        polynomial = polynomial.substitute(fixed_values)
        term_count_bound = sum(
            prod(len(expansions[name].numerator) ** power for name, power in monomial if name in expansions)
            for monomial in polynomial.terms
        )
        if term_count_bound <= 20 * MAX_EXPANDED_TERMS:
            charge_work(100 + term_count_bound)
            expanded = polynomial.substitute(expansions)
            if expanded.term_count <= MAX_EXPANDED_TERMS:
                charge_work(15 * expanded.term_count)  # The caller factorizes it.
                return expanded
        raise build_size_error("a condition")

    def evaluate(self, function: RationalFunction, values: dict[str, Any], convert: Callable[[fmpq], Any]) -> Any:
        """Evaluate ``function`` at the symbols' ``values`` (balls or series), and cache its divergences there."""
        for name in function.degrees.keys() - values.keys():
            divergence = self.divergences[name]
            charge_work(60 * len(divergence.logs))
            value = divergence.rational.evaluate(values, convert)
            for coefficient, argument in divergence.logs:
                value = value + coefficient.evaluate(values, convert) * argument.evaluate(values, convert).log()
            values[name] = value
        return function.evaluate(values, convert)

    def is_algebraic(self, function: RationalFunction) -> bool:
        """Test whether ``function`` contains no logarithm."""
        return function.degrees.keys() <= self.symbols.keys()

    def get_dependencies(self, function: RationalFunction) -> set[str]:
        """Return the variables of the symbols that occur in ``function``, directly or through a divergence."""
        names: set[str] = set()
        for name in function.degrees:
            names |= self.divergences[name].dependencies if name in self.divergences else {name}
        return names


def _compute_divergence(family: Family, p: SymbolicLaw, q: SymbolicLaw, active: tuple[Boundary, ...]) -> Divergence:
    """Return I(p, q) with p placed exactly on its ``active`` boundaries, since no formula has 0·log 0 = 0."""
    exact_p, exact_q = list(p), list(q)
    for boundary in active:
        component = boundary.component
        exact_p[component] = RationalFunction.from_value(boundary.value)
        if q[component] == p[component]:
            exact_q[component] = exact_p[component]
    # A family's divergence uses field arithmetic only, so it accepts functions in place of fractions.
    value: Any = family.compute_divergence(cast(Any, tuple(exact_p)), cast(Any, tuple(exact_q)))
    convert = RationalFunction.from_value
    logs = tuple((convert(coefficient), convert(argument)) for coefficient, argument in value.logs)
    return Divergence(convert(value.rational), logs, tuple(a - b for a, b in zip(p, q, strict=True)))


@lru_cache(maxsize=4096)
def _factorize_integer(value: int) -> tuple[tuple[RationalFunction, int], ...]:
    # A large cofactor may stay composite. That can hide an identity, but never proves a false one.
    factors = fmpz(value).factor() if value.bit_length() <= 128 else fmpz(value).factor_smooth(20)
    return tuple((RationalFunction.from_value(int(factor)), int(power)) for factor, power in factors)
