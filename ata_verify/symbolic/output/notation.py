"""Conversion of rational functions and literals to SymPy expressions in the user's symbols."""

from collections.abc import Iterable, Mapping
from copy import copy
from math import prod
from typing import Any

import sympy

from ata_verify.symbolic.algebra.rational_functions import RationalFunction, factorize, sum_functions
from ata_verify.symbolic.conditions import (
    NEGATIVE,
    NON_NEGATIVE,
    NON_POSITIVE,
    NON_ZERO,
    POSITIVE,
    ZERO,
    Literal,
    Signs,
    multiply_signs,
)
from ata_verify.symbolic.evaluation import Point
from ata_verify.symbolic.output.printing import format_connective, serialize_expression
from ata_verify.symbolic.variables import Divergence

_OPERATORS = {POSITIVE: ">", NON_NEGATIVE: ">=", ZERO: "==", NON_ZERO: "!=", NON_POSITIVE: "<=", NEGATIVE: "<"}
_FALSIFYING_DIFFERENCE = {">": -1, ">=": -1, "==": -1, "!=": 0, "<=": 1, "<": 1}
_MAX_INLINED_DIVERGENCES = 4
# A sum is put over a common denominator only up to about this many terms, and this many distinct denominators.
_MAX_COMBINED_TERMS = 300
_MAX_COMBINED_DENOMINATORS = 6


class Notation:
    """A converter to SymPy for formulas that hold near ``point``. It names divergences I1, I2, … on first use."""

    def __init__(self, point: Point) -> None:
        self._point = point
        self._variables = point.variables
        user_symbols = self._variables.symbols
        self._symbols = {name: sympy.Symbol(symbol) for name, symbol in user_symbols.items()}
        self._prefix = self._choose_prefix("I")
        self._totals: dict[Any, Any] = {}
        self._definitions: dict[Any, Any] = {}
        self._definition_texts: dict[Any, str] = {}
        self._domains: dict[Any, list[Any]] = {}
        self._constraint_texts: dict[Any, str] = {}
        self._polynomials: dict[RationalFunction, Any] = {}

    def _choose_prefix(self, prefix: str) -> str:
        """Extend ``prefix`` until no symbol of the user consists of it and a number."""
        while any(symbol.removeprefix(prefix).isdigit() for symbol in self._variables.symbols.values()):
            prefix += "_"
        return prefix

    def with_point(self, point: Point) -> Notation:
        """Return a converter for formulas that hold near ``point``, which shares the names of this one."""
        notation = copy(self)
        notation._point = point
        return notation

    def _intern_symbol(self, name: str) -> Any:
        if name not in self._symbols:
            symbol = sympy.Symbol(f"{self._prefix}{len(self._definitions) + 1}")
            self._symbols[name] = symbol
            self._definitions[symbol] = self._convert_divergence(self._variables.divergences[name])
        return self._symbols[name]

    def name_divergences(self, polynomials: Iterable[RationalFunction]) -> None:
        """Name the divergences of ``polynomials`` now, at a point where they are defined."""
        for polynomial in polynomials:
            for name in polynomial.degrees:
                self._intern_symbol(name)

    def _convert_polynomial(self, polynomial: RationalFunction) -> Any:
        if polynomial not in self._polynomials:
            terms = []
            for monomial, coefficient in polynomial.terms.items():
                factors = (self._intern_symbol(name) ** power for name, power in monomial)
                terms.append(sympy.Mul(_convert_rational(coefficient), *factors))
            self._polynomials[polynomial] = sympy.Add(*terms)
        return self._polynomials[polynomial]

    def _convert_function(self, function: RationalFunction) -> Any:
        """Convert to a product in which each sum is positive at the point."""
        constant, factors = factorize(function)
        converted = []
        for atom, power in factors:
            sign = -1 if len(atom.terms) > 1 and self._point.get_sign(atom) < 0 else 1
            constant *= sign ** abs(power)
            converted.append(self._convert_polynomial(atom * sign) ** power)
        return sympy.Mul(_convert_rational(constant), *converted)

    def _convert_divergence(self, divergence: Divergence) -> Any:
        """Convert, combining the logarithms with equal coefficients and then those with equal arguments."""
        argument_by_coefficient: dict[RationalFunction, RationalFunction] = {}
        for coefficient, argument in divergence.logs:
            is_new = coefficient not in argument_by_coefficient
            if -coefficient in argument_by_coefficient or (is_new and _is_lowest_term_negative(coefficient)):
                coefficient, argument = -coefficient, 1 / argument
            argument_by_coefficient[coefficient] = argument_by_coefficient.get(coefficient, 1) * argument
        coefficient_by_argument: dict[RationalFunction, RationalFunction] = {}
        for coefficient, argument in argument_by_coefficient.items():
            if 1 / argument in coefficient_by_argument:
                coefficient, argument = -coefficient, 1 / argument
            coefficient_by_argument[argument] = coefficient_by_argument.get(argument, 0) + coefficient
        logs = (
            self._convert_function(coefficient) * _build_log(self._convert_function(argument))
            for argument, coefficient in coefficient_by_argument.items()
        )
        return sympy.Add(self._convert_function(divergence.rational), *logs)

    def convert_sum(self, terms: tuple[RationalFunction, ...]) -> Any:
        """Convert a sum term by term or over a common denominator, whichever is shorter."""
        termwise = sympy.Add(*map(self._convert_function, terms))
        combined = _sum_if_small(terms) if len(terms) > 1 else None
        if combined is None:
            return termwise
        return min(termwise, self._convert_function(combined), key=sympy.count_ops)

    def convert_proportions(self, rates: Mapping[int, RationalFunction]) -> tuple[dict[int, Any], dict[Any, Any]]:
        """Convert c(u) / Σc for each rate c(u). A long Σc is named R1, R2, …; also return that definition, if any."""
        terms = tuple(rates.values())
        total = _sum_if_small(terms)
        if total is not None:
            return {control: self._convert_function(rate / total) for control, rate in rates.items()}, {}
        value = self.convert_sum(terms)
        symbol = self._totals.setdefault(value, sympy.Symbol(f"{self._choose_prefix('R')}{len(self._totals) + 1}"))
        return {control: self._convert_function(rate) / symbol for control, rate in rates.items()}, {symbol: value}

    def convert_literal(self, literal: Literal) -> Any:
        """Convert to a relation, solved for a symbol where that needs no division by another."""
        atom, power = literal.factors[0]
        if len(literal.factors) > 1 or power > 1:
            product = sympy.Mul(*(self._convert_polynomial(atom) ** power for atom, power in literal.factors))
            return _build_relation(product, 0, literal.signs)
        if self._variables.is_algebraic(atom):
            for name in sorted(atom.degrees, key=lambda name: name != self._point.line.x):
                intercept, slope, *higher_coefficients = atom.get_coefficients(name)
                if slope.is_constant and not higher_coefficients:
                    signs = literal.signs if slope.leading_coefficient > 0 else multiply_signs(literal.signs, NEGATIVE)
                    solution = self._convert_polynomial(-intercept / slope)
                    return _build_relation(self._intern_symbol(name), solution, signs)
        positive_terms = {powers: coefficient for powers, coefficient in atom.numerator.terms() if coefficient > 0}
        left = RationalFunction(atom.numerator.context().from_dict(positive_terms))
        return _build_relation(self._convert_polynomial(left), self._convert_polynomial(left - atom), literal.signs)

    def guard_relation(self, relation: Any) -> Any:
        """Return ``relation`` where its divergences are real and finite, and false elsewhere.

        SymPy evaluates every operand of a conjunction, and raises TypeError when it compares a complex number or NaN.
        """
        domain = self._get_domain(relation)
        if not domain:
            return relation
        inside = relation.lhs - relation.rhs, sympy.And(*domain)
        outside = _FALSIFYING_DIFFERENCE[relation.rel_op], True
        return relation.func(sympy.Piecewise(inside, outside, evaluate=False), 0, evaluate=False)

    def serialize_guarded(self, relation: Any) -> str:
        """Serialize ``guard_relation(relation)``. Building and printing its ``Piecewise`` in SymPy is slow."""
        domain = self._get_domain(relation)
        if not domain:
            return self.serialize_inlined(relation)
        for constraint in domain.difference(self._constraint_texts):
            self._constraint_texts[constraint] = serialize_expression(constraint)
        guard = format_connective("And", sorted(self._constraint_texts[constraint] for constraint in domain))
        left, right = map(self.serialize_inlined, relation.args)
        operator = relation.rel_op
        value = f"Piecewise(({left} - ({right}), {guard}), ({_FALSIFYING_DIFFERENCE[operator]}, True))"
        return {"==": f"Eq({value}, 0)", "!=": f"Ne({value}, 0)"}.get(operator, f"{value} {operator} 0")

    def _get_domain(self, relation: Any) -> set[Any]:
        """Return the constraints under which the divergences of ``relation`` are real and finite."""
        symbols = {symbol for symbol in relation.atoms(sympy.Symbol) if symbol in self._definitions}
        for symbol in symbols.difference(self._domains):
            self._domains[symbol] = _find_domain(self._definitions[symbol])
        return {constraint for symbol in symbols for constraint in self._domains[symbol]}

    def solve_atom(self, atom: RationalFunction) -> Any:
        """Solve ``atom`` = 0 for the line's variable, on the branch through the point; None above degree 2."""
        point = self._point
        x = point.line.x
        if atom.degrees.get(x) not in (1, 2):
            return None
        coefficients = atom.get_coefficients(x)
        leading = coefficients[-1]
        if any(map(point.line.is_varying, coefficients)) or not point.get_sign(leading):
            return None
        if len(coefficients) == 2:
            return self._convert_function(-coefficients[0] / leading)
        center = -coefficients[1] / (2 * leading)
        squared_offset = center * center - coefficients[0] / leading
        sign = point.get_sign(RationalFunction.from_variable(x) - center)
        return self._convert_function(center) + sign * sympy.sqrt(self._convert_function(squared_offset))

    def inline_divergences(self, expression: Any) -> Any:
        """Replace each named divergence in an expression or a relation by its definition."""
        if expression.is_Relational:
            return expression.func(*map(self.inline_divergences, expression.args), evaluate=False)
        return expression.xreplace(self._definitions)

    def serialize_inlined(self, expression: Any) -> str:
        """Serialize with the names inlined. If there are many, each definition is printed once and its text reused."""
        if len(self._definitions) <= _MAX_INLINED_DIVERGENCES and not self._totals:
            return serialize_expression(self.inline_divergences(expression))
        texts = self._definition_texts
        if len(texts) < len(self._definitions) + len(self._totals):
            for symbol in self._definitions.keys() - texts.keys():
                texts[symbol] = f"({serialize_expression(self._definitions[symbol])})"
            for total, symbol in self._totals.items():
                if symbol not in texts:
                    texts[symbol] = f"({serialize_expression(total, texts)})"
        return serialize_expression(expression, texts)

    def get_definitions(self, expressions: Iterable[Any]) -> dict[Any, Any]:
        """Return the definitions of the named divergences that occur in ``expressions``."""
        used_symbols = set().union(*(expression.free_symbols for expression in expressions))
        return {symbol: value for symbol, value in self._definitions.items() if symbol in used_symbols}


def _convert_rational(value: Any) -> Any:
    return sympy.Rational(int(value.numerator), int(value.denominator))


def _build_log(argument: Any) -> Any:
    # SymPy simplifies only the logarithm of a number, and takes milliseconds to find that out.
    return sympy.log(argument, evaluate=argument.is_Rational)


def _build_relation(left: Any, right: Any, difference_signs: Signs) -> Any:
    return sympy.Rel(left, right, _OPERATORS[difference_signs], evaluate=False)


def _find_domain(expression: Any) -> list[Any]:
    """Return polynomial relations under which each logarithm is real and each denominator is non-zero."""
    if isinstance(expression, sympy.log):
        numerator, denominator = expression.args[0].as_numer_denom()
        return [sympy.Gt(numerator * denominator, 0, evaluate=False)] if expression.free_symbols else []
    if expression.is_Pow and expression.exp.is_negative:
        return [sympy.Ne(expression.base, 0, evaluate=False)]
    return [constraint for argument in expression.args for constraint in _find_domain(argument)]


def _is_lowest_term_negative(function: RationalFunction) -> bool:
    coefficients = list(function.terms.values())
    return bool(coefficients and coefficients[-1] < 0)


def _sum_if_small(terms: tuple[RationalFunction, ...]) -> RationalFunction | None:
    denominators = {term.parts[1] for term in terms}
    if len(denominators) > _MAX_COMBINED_DENOMINATORS:
        return None
    size_bound = sum(term.term_count for term in terms) * prod(len(denominator.terms) for denominator in denominators)
    return sum_functions(terms) if size_bound <= _MAX_COMBINED_TERMS else None
