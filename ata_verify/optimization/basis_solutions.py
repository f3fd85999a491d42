"""Conversion of bases that floats have proved optimal to solutions."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb, arb_mat, fmpq, fmpq_mat
from numpy.typing import NDArray

from ata_verify.arithmetic.array_types import Indices
from ata_verify.arithmetic.log_sum import to_fraction
from ata_verify.arithmetic.precision import Number, working_precision
from ata_verify.optimization.decimal_solution import MAX_DIGITS, Decimals, DecimalSolution, round_optima
from ata_verify.optimization.float_proof import BasisProofs
from ata_verify.optimization.program_batch import ProgramBatch
from ata_verify.optimization.rational_basis import is_exact_solve_costly
from ata_verify.optimization.solution import Solution, Support, build_solution, get_required_bits, is_short_rational
from ata_verify.optimization.vertex import GUARD_BITS, MAX_UNSPLIT_SIZE


class SolutionBuilder:
    """Builds the solutions of ``proofs``: from its floats if they determine the digits, and else from the basis."""

    def __init__(self, batch: ProgramBatch, proofs: BasisProofs, digits: int) -> None:
        self._batch = batch
        self._proofs = proofs
        self._digits = digits
        self._decimals: Decimals | None = round_optima(proofs, digits) if digits <= MAX_DIGITS else None

    def iterate_solutions(self) -> Iterator[tuple[int, Solution | None]]:
        """Yield each proved program's index in the batch, and its solution or None if that needs exact pivoting."""
        programs = self._proofs.bases.programs.tolist()
        solve = self._solve_in_rationals if self._batch.entries.has_rational_entries else self._solve_in_balls
        for index, support in self._iterate_supports():
            yield programs[index], solve(index, support)

    def _iterate_supports(self) -> Iterator[tuple[int, Support]]:
        batch, proofs = self._batch, self._proofs
        programs, rows, columns, is_used = proofs.bases
        groups = batch.groups[programs]
        sizes = is_used.sum(axis=0).tolist()
        row_labels = batch.alternatives[groups, rows].T.tolist()
        column_labels = batch.controls[groups, columns].T.tolist()
        # The binding rows take most of the memory of a large result, so their labels are narrowed.
        labels = batch.alternatives[groups[proofs.binding_programs], proofs.binding_rows]
        binding: NDArray[Any] = labels.astype(np.int32)
        binding_starts = proofs.binding_programs.searchsorted(np.arange(len(programs) + 1)).tolist()
        dropped_row_counts = batch.dropped_row_counts[programs].tolist()
        for index in np.flatnonzero(proofs.is_proved).tolist():
            support: Support = {
                "rows": tuple(row_labels[index][: sizes[index]]),
                "columns": tuple(column_labels[index][: sizes[index]]),
                "binding": binding[binding_starts[index] : binding_starts[index + 1]],
                "dropped_row_count": dropped_row_counts[index],
            }
            yield index, support

    @cached_property
    def _systems(self) -> tuple[Indices, Indices]:
        """The entry keys of the bases by row, column and program, and the cost indices by column and program."""
        batch = self._batch
        programs, rows, columns, _ = self._proofs.bases
        keys = batch.keys.take(batch.find_entries(programs, rows[:, None], columns))
        return keys, batch.cost_indices[programs, columns]

    def _get_system(self, index: int, size: int) -> tuple[Indices, list[fmpq]]:
        """Return the entry keys of one basis, and the costs of its columns."""
        keys, cost_indices = self._systems
        costs = [self._batch.cost_values[cost] for cost in cost_indices[:size, index].tolist()]
        return keys[:size, :size, index], costs

    def _solve_in_floats(self, index: int, support: Support, value: fmpq | None = None) -> Solution | None:
        if self._decimals is None or not self._decimals.is_determined[index]:
            return None
        return DecimalSolution(self._decimals, index, support, None if value is None else to_fraction(value))

    def _solve_in_balls(self, index: int, support: Support) -> Solution | None:
        """Return the float solution, or else solve the basis with the same balls as ``Vertex``."""
        size = len(support["rows"])
        if (solution := self._solve_in_floats(index, support)) or size > MAX_UNSPLIT_SIZE:
            return solution
        keys, costs = self._get_system(index, size)
        is_in_support = self._proofs.is_in_support[:size, index].tolist()
        accuracy = get_required_bits(self._digits)
        with working_precision(accuracy + GUARD_BITS):
            matrix = arb_mat(size, size, self._get_entries(keys, accuracy + GUARD_BITS))
            rates = matrix.solve(arb_mat(size, 1, [1] * size), nonstop=True, algorithm="lu").entries()
            rates = [rate if is_positive else arb(0) for rate, is_positive in zip(rates, is_in_support, strict=True)]
            dual = matrix.transpose().solve(arb_mat(size, 1, costs), nonstop=True, algorithm="lu").entries()
            if not all(ball.is_finite() and ball.rel_accuracy_bits() >= accuracy for ball in rates + dual):
                return None
            return build_solution(rates, dual, costs, self._digits, support)

    def _solve_in_rationals(self, index: int, support: Support) -> Solution | None:
        """Return a solution with the exact value unless that is costly, and with exact rates if they are short."""
        size = len(support["rows"])
        keys, costs = self._get_system(index, size)
        if is_exact_solve_costly(self._batch.entries, keys):
            return self._solve_in_floats(index, support)
        matrix = fmpq_mat(size, size, self._get_entries(keys, get_required_bits(self._digits) + GUARD_BITS))
        dual = matrix.transpose().solve(fmpq_mat(size, 1, costs)).entries()
        value = sum(dual[1:], dual[0])
        is_long = not is_short_rational([value, *dual], self._digits)
        if is_long and (solution := self._solve_in_floats(index, support, value)):
            return solution
        rates = matrix.solve(fmpq_mat(size, 1, [1] * size)).entries()
        return build_solution(rates, dual, costs, self._digits, support)

    def _get_entries(self, keys: Indices, bits: int) -> list[Number]:
        return list(map(self._batch.entries.get_entry_enclosures(bits).__getitem__, keys.ravel().tolist()))
