"""One basis of a covering program, with the proved sign of every entry of its simplex tableau.

With n columns, variable u < n is the rate c(u), and variable n + i is the surplus of row i. The basic variables are
the rates of the basis columns and the surpluses of the non-basis rows. Tableau entry (p, q) is the change in basic
variable p per unit of non-basic variable q. The tableau's border holds the values and the reduced costs.

Each sign is proved by the cheapest method that succeeds: floats with an error bound, then balls, then a formal zero
test on the minor that the entry is proportional to, then balls at a higher precision.
"""

from dataclasses import dataclass
from functools import cached_property
from math import isnan
from operator import mul
from typing import Any

import numpy as np
from flint import arb, arb_mat, fmpq, fmpq_mat

from ata_verify.arithmetic.array_types import Floats
from ata_verify.arithmetic.floats import RELATIVE_ERROR, to_guarded_float
from ata_verify.arithmetic.log_sum import MAX_BITS
from ata_verify.arithmetic.precision import Number, working_precision
from ata_verify.arithmetic.sparsity import Block, find_diagonal_blocks
from ata_verify.errors import Undecided
from ata_verify.optimization.covering_program import BORDER, Basis, CoveringProgram

GUARD_BITS = 64
"""The excess of the first working precision over the required accuracy."""

MAX_UNSPLIT_SIZE = 32
"""The size above which a basis is split into diagonal blocks."""

_FLOAT_MARGIN = 2 * RELATIVE_ERROR  # Covers the error of the entries and of a sum of a million products.
_ZERO = fmpq(0)
_ONE = fmpq(1)


class SingularBasis(ArithmeticError):
    """The proposed rows and columns do not form an invertible matrix."""


class _InsufficientPrecision(ArithmeticError):
    """A sign cannot be proved at the working precision."""


@dataclass(frozen=True, slots=True)
class TableauVector:
    """A row or column of the tableau."""

    solution: list[Number]  # The entries that solve the linear system on the basis, at full accuracy.
    floats: Floats  # Every entry, indexed by variable: approximate, but with a proved sign. 0 where undefined.


@dataclass(slots=True)
class _LinearSystem:
    """M·x = b on the basis matrix M. If ``transposed``, rows and columns refer to the transpose of A.

    b is ``rhs_column`` of the bordered matrix, or a unit vector if that is None. By Cramer's rule, each entry of
    x and of A·x − b is a minor divided by det M. Those minors share ``minor_rows`` and ``minor_columns``.
    """

    transposed: bool
    equations: list[int]
    unknowns: list[int]
    rhs_column: int | None
    minor_rows: list[int]
    minor_columns: list[int]


class Vertex:
    """A basis and its lazily computed tableau.

    If ``is_exact``, which requires rational entries, each ``solution`` entry is an ``fmpq``. Otherwise it is a ball
    with ``accuracy`` correct bits.
    """

    def __init__(
        self, program: CoveringProgram, basis: Basis, accuracy: int, *, is_exact: bool, is_proved: bool = True
    ) -> None:
        self.program = program
        self.accuracy = accuracy
        self.rows, self.columns = basis
        self.column_count = len(program.controls)
        self.is_proved = is_proved  # False once a zero has been assumed without proof.
        self.bits = accuracy + GUARD_BITS
        self._is_exact = is_exact
        self._blocks_by_bits: dict[int, list[tuple[list[int], list[int], Any]]] = {}

    @cached_property
    def values(self) -> TableauVector:
        """The values of the basic variables. ``solution`` holds the rates of ``columns``."""
        return self._compute_vector(BORDER, in_basis=False, transposed=False)

    @cached_property
    def reduced_costs(self) -> TableauVector:
        """The reduced costs. ``solution`` holds the dual weights of ``rows``."""
        return self._compute_vector(BORDER, in_basis=False, transposed=True)

    def compute_column(self, variable: int) -> Floats:
        """Return the change in each basic variable per unit of the non-basic ``variable``."""
        if variable < self.column_count:
            return -self._compute_vector(variable, in_basis=False, transposed=False).floats
        return self._compute_vector(variable - self.column_count, in_basis=True, transposed=False).floats

    def compute_row(self, variable: int) -> TableauVector:
        """Return the change in the basic ``variable`` per unit of each non-basic variable."""
        if variable < self.column_count:
            return self._compute_vector(variable, in_basis=True, transposed=True)
        return self._compute_vector(variable - self.column_count, in_basis=False, transposed=True)

    def enclose_entries(self, row: TableauVector, basic_variable: int | None, variables: list[int]) -> list[Number]:
        """Enclose ``variables`` in the ``row`` of ``basic_variable``, or for None in the reduced costs."""
        rhs_column: int | None = None
        if basic_variable is None:
            rhs_column = BORDER
        elif basic_variable >= self.column_count:
            rhs_column = basic_variable - self.column_count
        solution_by_row = dict(zip(self.rows, row.solution, strict=True))
        return [
            solution_by_row[variable - self.column_count]
            if variable >= self.column_count
            else -self._enclose_residual(variable, row.solution, rhs_column, transposed=True)
            for variable in variables
        ]

    def pivot(self, leaving: int, entering: int) -> Vertex:
        """Return the adjacent vertex at which ``entering`` replaces ``leaving`` as a basic variable."""
        rows, columns = set(self.rows), set(self.columns)
        for variable in {leaving, entering}:
            if variable < self.column_count:
                columns ^= {variable}
            else:
                rows ^= {variable - self.column_count}
        basis = sorted(rows), sorted(columns)
        return Vertex(self.program, basis, self.accuracy, is_exact=self._is_exact, is_proved=self.is_proved)

    def _compute_vector(self, index: int, *, in_basis: bool, transposed: bool) -> TableauVector:
        """Return x and A·x − b, where b is the unit vector of row ``index`` if ``in_basis``, else column ``index``."""
        equations, unknowns = (self.columns, self.rows) if transposed else (self.rows, self.columns)
        if in_basis:
            minor_rows = [row for row in equations if row != index]
            system = _LinearSystem(transposed, equations, unknowns, None, minor_rows, unknowns)
            rhs = [_ONE if row == index else _ZERO for row in equations]
        else:
            system = _LinearSystem(transposed, equations, unknowns, index, equations, [*unknowns, index])
        while self.bits <= MAX_BITS:
            try:
                with working_precision(self.bits):
                    if not in_basis:
                        rhs = self._get_enclosures(equations, [index], transposed)
                    solution = self._solve_basis(rhs, transposed)
                    if not self._is_exact:
                        self._replace_zero_entries(system, solution)
                    return TableauVector(solution, self._compute_signed_floats(system, solution))
            except _InsufficientPrecision:
                self.bits *= 2
        raise Undecided(f"a sign in the program is still unknown at {MAX_BITS} bits")

    def _replace_zero_entries(self, system: _LinearSystem, solution: list[Number]) -> None:
        """Replace each inaccurate entry of ``solution`` with an exact zero, or request a higher precision."""
        for index, value in enumerate(solution):
            if value.rel_accuracy_bits() < self.accuracy:
                if not value.contains(0):
                    raise _InsufficientPrecision
                other_columns = [column for column in system.minor_columns if column != system.unknowns[index]]
                self._require_zero_minor(system.minor_rows, other_columns, system.transposed)
                solution[index] = arb(0)

    def _compute_signed_floats(self, system: _LinearSystem, solution: list[Number]) -> Floats:
        """Return x and the residuals A·x − b as floats with proved signs, indexed by variable."""
        matrix = self.program.matrix.T if system.transposed else self.program.matrix
        rhs: Floats | float
        if system.rhs_column is None:
            rhs = 0.0
        elif system.rhs_column != BORDER:
            rhs = matrix[:, system.rhs_column]
        else:
            rhs = self.program.float_costs if system.transposed else 1.0

        float_solution = [to_guarded_float(value) for value in solution]
        x = np.zeros(matrix.shape[1])
        x.put(system.unknowns, float_solution)
        products = matrix.dot(x)
        magnitudes = products if not solution or min(float_solution) >= 0 else matrix.dot(abs(x))
        residuals = products - rhs
        has_proved_sign = abs(residuals) >= (magnitudes + rhs) * _FLOAT_MARGIN
        residuals.put(system.equations, 0.0)
        has_proved_sign.put(system.equations, True)
        if np.count_nonzero(has_proved_sign) < len(residuals):
            self._prove_residual_signs(system, solution, np.flatnonzero(~has_proved_sign).tolist(), residuals)
        if isnan(sum(float_solution)):
            x[system.unknowns] = [_to_signed_float(value) for value in solution]
        return np.concatenate((-residuals, x) if system.transposed else (x, residuals))

    def _prove_residual_signs(
        self, system: _LinearSystem, solution: list[Number], rows: list[int], residuals: Floats
    ) -> None:
        """Overwrite ``residuals[rows]`` with floats whose signs are proved by balls or by formal zeros."""
        # A residual depends only on the entries in the columns of non-zero unknowns, and in the column of b.
        support: list[int] = []
        if not system.transposed:
            support = [column for column, value in zip(system.unknowns, solution, strict=True) if value != 0]
        if support and system.rhs_column is not None and system.rhs_column != BORDER:
            support.append(system.rhs_column)

        possibly_zero_rows = []
        for group in self.program.group_rows_by_keys(system.minor_rows, rows, support):
            row = group[0]
            if row in system.minor_rows:
                residuals[group] = 0.0
                continue
            residual = self._enclose_residual(row, solution, system.rhs_column, system.transposed)
            signed_float = _to_signed_float(residual)
            residuals[group] = signed_float
            is_exact_zero = residual == 0  # For a ball, both == and != may be false.
            if not signed_float and not is_exact_zero:
                possibly_zero_rows.append(row)
        for row in self.program.find_spanning_rows(system.minor_rows, possibly_zero_rows, support):
            self._require_zero_minor([*system.minor_rows, row], system.minor_columns, system.transposed)

    def _get_enclosures(self, rows: list[int], columns: list[int], transposed: bool) -> list[Number]:
        """Return part of one row or column of the bordered matrix, or of its transpose."""
        if not (rows and columns):
            return []
        if transposed:
            rows, columns = columns, rows
        return self.program.get_enclosures(rows, columns, self.bits)

    def _enclose_residual(self, row: int, solution: list[Number], rhs_column: int | None, transposed: bool) -> Number:
        entries = self._get_enclosures([row], self.rows if transposed else self.columns, transposed)
        rhs = _ZERO if rhs_column is None else self._get_enclosures([row], [rhs_column], transposed)[0]
        return sum(map(mul, entries, solution), -rhs)

    def _require_zero_minor(self, rows: list[int], columns: list[int], transposed: bool) -> None:
        """Request a higher precision if the minor is non-zero. If the test is too costly, assume that it is zero."""
        if transposed:
            rows, columns = columns, rows
        is_singular = self.program.is_singular(rows, columns)
        if is_singular is None:
            self.is_proved = False
        elif not is_singular:
            raise _InsufficientPrecision

    def _solve_basis(self, rhs: list[Number], transposed: bool) -> list[Number]:
        matrix_type: Any = fmpq_mat if self._is_exact else arb_mat
        if self.bits not in self._blocks_by_bits:
            self._blocks_by_bits[self.bits] = self._build_blocks(matrix_type)
        solution: list[Number] = [None] * len(rhs)
        for rows, columns, matrix in self._blocks_by_bits[self.bits]:
            if transposed:
                rows, columns = columns, rows
                matrix = matrix.transpose()
            # By default Arb preconditions from a dozen unknowns, at three times the cost of plain elimination.
            options = {} if self._is_exact or len(rows) > MAX_UNSPLIT_SIZE else {"algorithm": "lu"}
            try:
                entries = matrix.solve(matrix_type(len(rows), 1, [rhs[row] for row in rows]), **options).entries()
            except ZeroDivisionError:
                if self._is_exact or self.program.is_singular(self.rows, self.columns) is not False:
                    raise SingularBasis from None
                raise _InsufficientPrecision from None
            for column, value in zip(columns, entries, strict=True):
                solution[column] = value
        return solution

    def _build_blocks(self, matrix_type: Any) -> list[tuple[list[int], list[int], Any]]:
        """Build the basis matrix. A large one is often diagonal, so it is split into independent blocks."""
        size = len(self.rows)
        blocks: list[Block] = []
        if size > MAX_UNSPLIT_SIZE:
            blocks = find_diagonal_blocks(self.program.matrix.take(self.rows, 0).take(self.columns, 1) != 0)
        elif size:
            blocks = [(list(range(size)), list(range(size)))]
        if size != len(self.columns) or any(len(rows) != len(columns) for rows, columns in blocks):
            raise SingularBasis
        matrices = []
        for rows, columns in blocks:
            program_rows = [self.rows[row] for row in rows]
            program_columns = [self.columns[column] for column in columns]
            entries = self.program.get_enclosures(program_rows, program_columns, self.bits)
            matrices.append((rows, columns, matrix_type(len(rows), len(rows), entries)))
        return matrices


def _to_signed_float(value: Number) -> float:
    """Return a finite float with the sign of ``value``, or 0 if ``value`` contains 0."""
    if value > 0:
        sign = 1.0
    elif value < 0:
        sign = -1.0
    else:
        return 0.0
    approximation = to_guarded_float(value)
    return approximation if approximation * sign > 0 else sign
