"""Conversion of an optimal vertex to rationals: feasible rates and dual weights, and the interval that they prove."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from fractions import Fraction
from functools import cache, cached_property
from operator import mul
from typing import Any, TypedDict

import numpy as np
from flint import arb_mat, fmpq

from ata_verify.arithmetic.array_types import Indices
from ata_verify.arithmetic.decimals import Direction, round_decimal
from ata_verify.arithmetic.log_sum import to_fmpq, to_fraction
from ata_verify.arithmetic.precision import Number, working_precision
from ata_verify.errors import Undecided
from ata_verify.optimization.covering_program import Basis, CoveringProgram
from ata_verify.optimization.exact_simplex import find_optimal_vertex, is_optimum_unique
from ata_verify.optimization.rational_basis import is_exact_solve_costly
from ata_verify.optimization.vertex import Vertex

GUARD_DIGITS = 3


@dataclass(frozen=True, eq=False)
class Solution:
    """The optimum of a covering program, indexed by its labels. The defaults describe a program with no rows.

    Attributes
    ----------
    lower, upper : Fraction
        A proved interval for the optimal value.
    rational : Fraction or None
        The optimal value, if it is rational and was cheap to compute.
    rates, dual : mapping
        The non-zero entries of a feasible primal point and of a feasible dual point.
    rows, columns : tuple of int
        The optimal basis.
    binding : ndarray of int
        The rows that hold with equality.
    is_unique : bool or None
        Whether the optimal rates are unique, or None if that is unproved.
    is_proved_optimal : bool
        Whether the basis is proved optimal. The interval is proved in either case.
    dropped_row_count : int
        The number of rows that were omitted because they have an infinite entry.
    """

    lower: Fraction = Fraction(0)
    upper: Fraction = Fraction(0)
    rational: Fraction | None = Fraction(0)
    rates: Mapping[int, Fraction] = field(default_factory=dict)
    dual: Mapping[int, Fraction] = field(default_factory=dict)
    rows: tuple[int, ...] = ()
    columns: tuple[int, ...] = ()
    binding: Indices = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    is_unique: bool | None = None
    is_proved_optimal: bool = True
    dropped_row_count: int = 0


class _NoEntries(Mapping[int, Fraction]):
    """An empty read-only mapping that, unlike a ``MappingProxyType``, can be pickled."""

    def __getitem__(self, label: int) -> Fraction:
        raise KeyError(label)

    def __iter__(self) -> Iterator[int]:
        return iter(())

    def __len__(self) -> int:
        return 0


NO_ROWS = Solution(rates=_NoEntries(), dual=_NoEntries())
"""The immutable solution that all programs without rows share."""


class Support(TypedDict):
    """The fields of a ``Solution`` that depend only on the signs at its basis."""

    rows: tuple[int, ...]
    columns: tuple[int, ...]
    binding: Indices
    dropped_row_count: int


def get_required_bits(digits: int) -> int:
    """Return the number of correct bits that a result with ``digits`` digits requires."""
    return max(64, (digits + GUARD_DIGITS + 1) * 10 // 3 + 1)


def is_short_rational(numbers: list[fmpq], digits: int) -> bool:
    """Return whether ``numbers`` are short enough to be reported exactly, instead of rounded to ``digits`` digits."""
    return max(map(fmpq.height_bits, numbers)) <= get_required_bits(digits)


def prove_optimum(program: CoveringProgram, proposal: Basis, digits: int) -> Solution:
    """Solve a program with at least one row to ``digits`` digits. ``proposal`` need not be optimal or invertible."""
    if not program.entries.has_rational_entries:
        return _prove_from_basis(program, proposal, digits, is_exact=False)
    if is_exact_solve_costly(program.entries, program.get_keys(*proposal)):
        with suppress(Undecided):  # Balls may fail on a degenerate basis, which rationals always decide.
            solution = _prove_from_basis(program, proposal, digits, is_exact=False)
            if solution.is_proved_optimal and solution.is_unique is not None:
                return solution
    return _prove_from_basis(program, proposal, digits, is_exact=True)


def _prove_from_basis(program: CoveringProgram, proposal: Basis, digits: int, *, is_exact: bool) -> Solution:
    vertex = find_optimal_vertex(program, proposal, get_required_bits(digits), is_exact=is_exact)
    is_proved_optimal, bits = vertex.is_proved, vertex.bits  # The test of uniqueness may change both.
    rates = vertex.values.solution
    dual = vertex.reduced_costs.solution
    costs = [program.costs[column] for column in vertex.columns]
    surpluses = vertex.values.floats[vertex.column_count :]
    support: Support = {
        "rows": tuple(program.alternatives.take(vertex.rows).tolist()),
        "columns": tuple(program.controls.take(vertex.columns).tolist()),
        "binding": program.alternatives[surpluses == 0],
        "dropped_row_count": program.dropped_row_count,
    }
    is_unique = is_optimum_unique(vertex)
    with working_precision(bits):
        solution = build_solution(
            rates, dual, costs, digits, support, is_unique=is_unique, is_proved_optimal=is_proved_optimal
        )
    if not is_proved_optimal:
        _verify_interval(vertex, _round_entries(rates, digits, "up"), _round_entries(dual, digits, "down"), solution)
    return solution


def build_solution(
    rates: list[Number],
    dual: list[Number],
    costs: list[fmpq],
    digits: int,
    support: Support,
    *,
    is_unique: bool | None = True,
    is_proved_optimal: bool = True,
) -> Solution:
    """Return the solution with these values on its basis. Balls need ``working_precision``."""
    value: Number = sum(map(mul, rates, costs))
    rounding_digits = None if _is_short_optimum(value, rates, dual, digits) else digits
    lower, upper = _round_value(value, rounding_digits)
    rational = None
    if isinstance(value, fmpq):
        rational = lower if rounding_digits is None else to_fraction(value)
    return _VertexSolution(
        rates,
        dual,
        rounding_digits,
        lower=lower,
        upper=upper,
        rational=rational,
        is_unique=is_unique,
        is_proved_optimal=is_proved_optimal,
        **support,
    )


class _VertexSolution(Solution):
    """A solution that rounds its rates and dual weights on first access. They stay exact if ``digits`` is None."""

    _unrounded_rates: list[Number]
    _unrounded_dual: list[Number]
    _digits: int | None

    def __init__(self, rates: list[Number], dual: list[Number], digits: int | None, **other_fields: Any) -> None:
        vars(self).update(other_fields, _unrounded_rates=rates, _unrounded_dual=dual, _digits=digits)

    def __reduce__(self) -> tuple[Any, ...]:  # Balls cannot be pickled.
        return Solution, tuple(getattr(self, attribute.name) for attribute in fields(Solution))

    @cached_property
    def rates(self) -> dict[int, Fraction]:
        rates = _round_entries(self._unrounded_rates, self._digits, "up")
        return {column: rate for column, rate in zip(self.columns, rates, strict=True) if rate}

    @cached_property
    def dual(self) -> dict[int, Fraction]:
        weights = _round_entries(self._unrounded_dual, self._digits, "down")
        return {row: weight for row, weight in zip(self.rows, weights, strict=True) if weight}


def round_optimum(
    value: Number, rates: list[Number], dual: list[Number], digits: int
) -> tuple[Fraction, Fraction, list[Fraction], list[Fraction]]:
    """Return the ends of a proved interval, and feasible rates and dual weights. Short rationals stay exact."""
    rounding_digits = None if _is_short_optimum(value, rates, dual, digits) else digits
    lower, upper = _round_value(value, rounding_digits)
    return lower, upper, _round_entries(rates, rounding_digits, "up"), _round_entries(dual, rounding_digits, "down")


def _is_short_optimum(value: Number, rates: list[Number], dual: list[Number], digits: int) -> bool:
    return isinstance(value, fmpq) and is_short_rational([value, *rates, *dual], digits)


def _round_value(value: Number, digits: int | None) -> tuple[Fraction, Fraction]:
    """Return an interval that the results of ``_round_entries`` prove, or a point if ``digits`` is None."""
    if digits is None:
        return (to_fraction(value),) * 2
    min_factor, max_factor = get_rounding_factors(digits)
    return round_decimal(value * min_factor, digits + 2, "down"), round_decimal(value * max_factor, digits + 2, "up")


def _round_entries(values: list[Number], digits: int | None, direction: Direction) -> list[Fraction]:
    """Round one extra unit in ``direction``, so that a checker can succeed with its own intervals.

    A ≥ 0, so rates remain feasible when rounded up, and dual weights when rounded down. If ``digits`` is None, the
    values are converted exactly.
    """
    if digits is None:
        return list(map(to_fraction, values))
    margin = 1 if direction == "up" else -1
    return [round_decimal(value, digits + GUARD_DIGITS, direction, margin=margin) for value in values]


@cache
def get_rounding_factors(digits: int) -> tuple[fmpq, fmpq]:
    """Bound the factor by which ``_round_entries`` changes a value: under three units of its last digit."""
    max_change = fmpq(3, 10 ** (digits + GUARD_DIGITS - 1))
    return 1 - max_change, 1 + max_change


def _verify_interval(vertex: Vertex, rates: list[Fraction], dual: list[Fraction], solution: Solution) -> None:
    """Prove the interval by weak duality. The rounding slack makes this independent of any assumed zero."""
    program = vertex.program
    row_count, column_count = program.matrix.shape
    size = len(rates)
    with working_precision(vertex.bits):
        basis_columns = program.get_enclosures(list(range(row_count)), vertex.columns, vertex.bits)
        basis_rows = program.get_enclosures(vertex.rows, list(range(column_count)), vertex.bits)
        row_totals = arb_mat(row_count, size, basis_columns) * arb_mat(size, 1, list(map(to_fmpq, rates)))
        column_totals = arb_mat(1, size, list(map(to_fmpq, dual))) * arb_mat(size, column_count, basis_rows)
        primal_feasible = all(total >= 1 for total in row_totals.entries())
        dual_feasible = all(total <= cost for total, cost in zip(column_totals.entries(), program.costs, strict=True))
    total_cost = sum(
        to_fraction(program.costs[column]) * rate for column, rate in zip(vertex.columns, rates, strict=True)
    )
    if not (primal_feasible and dual_feasible and solution.lower <= sum(dual) and total_cost <= solution.upper):
        raise Undecided("the program is degenerate, and exact arithmetic could not prove an interval for it")
