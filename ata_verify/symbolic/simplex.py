"""The optimal vertex in symbols, and the condition under which it stays optimal.

The dual program is pivoted in rational functions, using signs proved at a point, which may be irrational.
The final dictionary is an identity in the symbols. So wherever its entries are defined and have the right
signs, its c and y are feasible and have the same cost, which proves both optimal.
"""

from collections.abc import Set
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Self

import numpy as np

from ata_verify.arithmetic.decimals import to_integer_ratio
from ata_verify.optimization.sparse_proposal import propose_basis_with_cvxpy
from ata_verify.symbolic.algebra.rational_functions import RationalFunction, factorize, unify_contexts
from ata_verify.symbolic.classes import SymbolicClass
from ata_verify.symbolic.conditions import (
    NON_NEGATIVE,
    NON_ZERO,
    POSITIVE,
    Clause,
    Signs,
    constrain_all,
    constrain_any,
    get_atoms,
)
from ata_verify.symbolic.evaluation import Point
from ata_verify.symbolic.goal import Row, SymbolicGoal
from ata_verify.symbolic.limits import MAX_CONDITION_TERMS, MAX_DICTIONARY_ENTRY_TERMS, build_size_error
from ata_verify.symbolic.program import SymbolicProgram, build_program
from ata_verify.symbolic.simplification import simplify_condition
from ata_verify.symbolic.work_budget import charge_work

_MIN_ROW_SIZE_FOR_WARM_START = 4
_MIN_ROW_COUNT_FOR_WARM_START = 30
_MAX_RATIONAL_OPERATIONS = 20_000  # Pivots on a larger program take longer than importing a float solver.
_CONSTANT_TERM = -1  # A key of a row. The controls' slacks are keyed from 0, and the dual weights y after them.


@dataclass(frozen=True, eq=False)
class Vertex:
    """The ``rates`` c(u), found at ``point``, that are optimal wherever ``clauses`` hold. ``terms`` sum to C."""

    answer: tuple[int, ...]
    columns: tuple[int, ...]
    B: tuple[int, ...] | None
    rates: dict[int, RationalFunction]
    terms: tuple[RationalFunction, ...]
    clauses: tuple[Clause, ...]
    point: Point


class _Dictionary:
    """The dual program max Σy, with the objective and each basic variable in terms of the non-basic ones.

    If ``weights`` is given, the rows of the program with other keys are omitted.
    """

    def __init__(
        self, program: SymbolicProgram, control_count: int, point: Point, weights: Set[int] | None = None
    ) -> None:
        entries = [*program.costs.values(), *(value for row in program.rows for value in row.values())]
        charge_work(len(entries) * (20 + min(len(entries), len(point.variables.divergences)) // 2))
        one, *unified_entries = unify_contexts([RationalFunction.from_value(1), *entries])
        unified = dict(zip(entries, unified_entries, strict=True))
        self._zero = one * 0
        self._point = point
        self.rows = {control: {_CONSTANT_TERM: unified[cost]} for control, cost in program.costs.items()}
        self.objective: Row = {}
        self.omitted_rows: dict[int, Row] = {}
        for weight, row in enumerate(program.rows, control_count):
            if weights is not None and weight not in weights:
                self.omitted_rows[weight] = {control: unified[value] for control, value in row.items()}
                continue
            self.objective[weight] = one
            for control, value in row.items():
                self.rows[control][weight] = -unified[value]

    def get_basic_values(self) -> list[RationalFunction]:
        """Return the values of the basic variables that are not identically zero."""
        return [row[_CONSTANT_TERM] for row in self.rows.values() if _CONSTANT_TERM in row]

    def pivot_to_basis(self, basis: Set[int]) -> bool:
        """Pivot directly towards ``basis``, and return whether the basis that is reached is feasible."""
        for entering in sorted(basis - self.rows.keys()):
            for leaving in sorted(self.rows.keys() - basis):
                if entering in self.rows[leaving] and self._point.get_sign(self.rows[leaving][entering]):
                    self._pivot(leaving, entering)
                    break
        return all(self._point.get_sign(value) >= 0 for value in self.get_basic_values())

    def price_omitted_rows(self) -> bool:
        """Add the reduced costs of ``omitted_rows``, and return whether the basis is optimal.

        Their columns are not computed, so no pivot may follow.
        """
        for weight, row in self.omitted_rows.items():
            terms = [_multiply(value, self.objective[u]) for u, value in row.items() if u in self.objective]
            if gain := sum(terms, self._zero) + 1:
                self.objective[weight] = gain
            if gain.term_count > MAX_DICTIONARY_ENTRY_TERMS:
                raise build_size_error("its formula")
        return all(self._point.get_sign(gain) <= 0 for gain in self.objective.values())

    def optimize(self) -> Self:
        """Pivot from a feasible basis to an optimal one."""
        point = self._point
        is_degenerate = False
        while improving := sorted(key for key, gain in self.objective.items() if point.get_sign(gain) > 0):
            if is_degenerate:  # Bland's rule prevents cycling.
                entering = improving[0]
            else:  # The largest gain takes few pivots.
                entering = max(improving, key=lambda key: point.enclose(self.objective[key]).mid())
            leaving, step = self._run_ratio_test(entering)
            is_degenerate = not point.get_sign(step)
            self._pivot(leaving, entering)
        return self

    def _run_ratio_test(self, entering: int) -> tuple[int, RationalFunction]:
        """Return the leaving variable and the step length."""
        shortest = None
        for key in sorted(self.rows):
            row = self.rows[key]
            if entering in row and self._point.get_sign(row[entering]) < 0:
                step = -row.get(_CONSTANT_TERM, self._zero) / row[entering]
                if shortest is None or _is_less(step, shortest[1], self._point):
                    shortest = key, step
        assert shortest is not None, "every alternative differs at some control, so the dual is bounded"
        return shortest

    def _pivot(self, leaving: int, entering: int) -> None:
        row = self.rows.pop(leaving)
        scale = -1 / row.pop(entering)
        pivot_row = {key: entry * scale for key, entry in row.items()} | {leaving: -scale}
        for other_row in self.rows.values():
            _eliminate_variable(other_row, entering, pivot_row)
        linear_part = {key: entry for key, entry in pivot_row.items() if key != _CONSTANT_TERM}
        _eliminate_variable(self.objective, entering, linear_part)
        self.rows[entering] = pivot_row


def _multiply(first: RationalFunction, second: RationalFunction) -> RationalFunction:
    """Return the product, and charge for it and for the addition that follows."""
    coefficient_bits = first.numerator.leading_coefficient().height_bits()
    variable_count = first.numerator.context().nvars()
    charge_work(40 + coefficient_bits // 8 + 2 * variable_count + variable_count**2 // 100)
    if variable_count == 1:  # FLINT's univariate arithmetic takes nearly linear time.
        charge_work((first.term_count + second.term_count) * (6 + coefficient_bits // 16))
    else:
        charge_work(3 * first.term_count * second.term_count)
    return first * second


def _eliminate_variable(row: Row, variable: int, pivot_row: Row) -> None:
    scale = row.pop(variable, None)
    if scale is None:
        return
    for key, entry in pivot_row.items():
        product = _multiply(scale, entry)
        row[key] = row[key] + product if key in row else product
        if not row[key]:
            del row[key]
        elif row[key].term_count > MAX_DICTIONARY_ENTRY_TERMS:
            raise build_size_error("its formula")


def _is_less(first: RationalFunction, second: RationalFunction, point: Point) -> bool:
    first_ball, second_ball = point.enclose(first), point.enclose(second)
    if first_ball < second_ball:
        return True
    return not first_ball > second_ball and point.get_sign(first - second) < 0


def _round_row(row: Row, point: Point) -> Row:
    """Approximate the entries at ``point`` by constants, and omit those too small to be proved positive."""
    rounded = {}
    for control, value in row.items():
        ball = point.enclose(value)
        if ball > 0:
            rounded[control] = RationalFunction.from_value(Fraction(*to_integer_ratio(ball)))
    return rounded


def _propose_basis(program: SymbolicProgram, control_count: int, point: Point) -> Set[int] | None:
    """Return the keys of a dual basis that is optimal for rounded entries, or None if they cannot be rounded."""
    costs = _round_row(program.costs, point)
    rows = [_round_row(row, point) for row in program.rows]
    if len(costs) < len(program.costs) or not all(rows):
        return None
    if sum(map(len, rows)) * min(len(rows), len(costs)) <= _MAX_RATIONAL_OPERATIONS:
        return _Dictionary(replace(program, costs=costs, rows=rows), control_count, point).optimize().rows.keys()
    controls = list(costs)
    table = np.array([[float(point.enclose(row[u])) if u in row else 0 for u in controls] for row in [costs, *rows]])
    with np.errstate(all="ignore"):  # A proposal from entries outside the range of floats is only slow.
        tight_rows, used_columns = propose_basis_with_cvxpy(table[1:], table[0])
    return {control_count + row for row in tight_rows} | (set(controls) - {controls[column] for column in used_columns})


def _solve_dual(program: SymbolicProgram, control_count: int, point: Point) -> _Dictionary:
    """Return an optimal dictionary. Symbolic pivots are expensive, so a dense program starts from a numerical basis."""
    max_row_size = max(map(len, program.rows), default=0)
    has_many_rows = max_row_size > 1 and len(program.rows) >= _MIN_ROW_COUNT_FOR_WARM_START
    is_dense = has_many_rows or max_row_size >= _MIN_ROW_SIZE_FOR_WARM_START
    if is_dense and (basis := _propose_basis(program, control_count, point)):
        # That basis is nearly always optimal, and then the columns outside it need no pivots.
        dictionary = _Dictionary(program, control_count, point, basis)
        if dictionary.pivot_to_basis(basis) and dictionary.price_omitted_rows():
            return dictionary
        dictionary = _Dictionary(program, control_count, point)
        if dictionary.pivot_to_basis(basis):
            return dictionary.optimize()
    return _Dictionary(program, control_count, point).optimize()


def _constrain_divisors(
    values: list[RationalFunction], point: Point
) -> tuple[list[Clause], dict[RationalFunction, Signs]]:
    """Return the condition that ``values`` are defined, and the signs of divergences that it implies."""
    variables = point.variables
    clauses = []
    implied_signs = {}
    for divisor in dict.fromkeys(atom for value in values for atom, power in factorize(value)[1] if power < 0):
        if divisor.key in variables.divergences:  # It is positive exactly where its laws differ.
            clauses += constrain_any(variables.divergences[divisor.key].law_differences, NON_ZERO)
            implied_signs[divisor] = POSITIVE
        elif variables.is_algebraic(divisor):
            clauses += constrain_all([divisor], NON_ZERO)
        else:  # A determinant with a fixed sign need not be repeated in every other clause.
            clauses += constrain_all([divisor], frozenset({point.get_sign(divisor)}))
    return clauses, implied_signs


def _find_constant_signs(clauses: list[Clause], point: Point) -> dict[RationalFunction, Signs]:
    """Return the signs of the logarithmic atoms and divergences that are constant or identically zero."""
    variables = point.variables
    signs = {}
    for atom in get_atoms(clauses):
        if variables.is_algebraic(atom):
            continue
        for part in (atom, *map(RationalFunction.from_variable, atom.degrees)):
            sign = point.get_sign(part)
            if not variables.get_dependencies(part) or (sign == 0 and not variables.expand_polynomial(part, {})):
                signs[part] = frozenset({sign})
    return signs


def find_optimal_vertex(model_class: SymbolicClass, goal: SymbolicGoal, validity: list[Clause]) -> Vertex:
    """Return an optimal vertex for ``goal``, whose point satisfies ``validity``."""
    point = goal.point
    control_count = model_class.instance.control_count
    program = build_program(model_class, goal)
    values = []
    rates: Row = {}
    for block in program.split_blocks():  # The cost of a pivot grows with the number of divergences in the program.
        dictionary = _solve_dual(block, control_count, point)
        primal_values = {key: -gain for key, gain in dictionary.objective.items()}
        values += [*dictionary.get_basic_values(), *primal_values.values()]
        rates |= {key: value for key, value in primal_values.items() if key < control_count}
    non_negative_values = list(dict.fromkeys(values))
    term_count = sum(value.term_count for value in non_negative_values)
    if term_count > MAX_CONDITION_TERMS:
        raise build_size_error("its formula")
    # Each term is factorized now, in the context of its block, and converted to SymPy and printed later.
    for value in non_negative_values:
        charge_work(value.term_count * max(300, 2 * value.numerator.context().nvars()))

    divisor_clauses, known_signs = _constrain_divisors(non_negative_values, point)
    clauses = [*validity, *program.clauses, *divisor_clauses, *constrain_all(non_negative_values, NON_NEGATIVE)]
    known_signs |= _find_constant_signs(clauses, point)
    condition = simplify_condition(clauses, point.variables, known_signs)

    rates = dict(sorted(rates.items()))
    terms = tuple(program.costs[control] * rate for control, rate in rates.items())
    return Vertex(program.answer, tuple(program.costs), program.B, rates, terms, condition, point)
