"""The solution of a batch of programs, each by the cheapest proof that succeeds."""

from collections.abc import Iterator

import numpy as np

from ata_verify.arithmetic.array_types import Indices
from ata_verify.optimization.basis_solutions import SolutionBuilder
from ata_verify.optimization.covering_program import CoveringProgram
from ata_verify.optimization.float_proof import prove_bases, select_bases
from ata_verify.optimization.float_simplex import Proposals, complete_proposal, is_dense_faster, propose_dense_bases
from ata_verify.optimization.kernel_selection import Kernels, estimate_seconds, select_kernels
from ata_verify.optimization.program_batch import ProgramBatch
from ata_verify.optimization.solution import Solution, prove_optimum

_MAX_CHUNK_ENTRIES = 32_768  # The basis matrices that are proved together should fit in the processor's cache.
_MAX_CHUNKED_SIZE = 64  # A chunk of larger bases would have a last axis too short for NumPy to be fast.
_MIN_FLOAT_PROOF_WORK = 1500  # For less work, Arb is faster than the fixed number of array operations.
_WORK_PER_PROGRAM = 300  # In addition to one unit for each entry of its basis matrix.


def solve_program(program: CoveringProgram, digits: int) -> Solution:
    """Solve one program to ``digits`` digits."""
    row_count, column_count = program.matrix.shape
    if not row_count:
        return Solution(dropped_row_count=program.dropped_row_count)
    if not is_dense_faster(row_count, column_count):
        return prove_optimum(program, complete_proposal(program, ([], [])), digits)
    kernels = select_kernels(estimate_seconds(row_count, column_count, min(row_count, column_count)))
    return solve_programs(ProgramBatch.from_program(program), digits, kernels)[0]


def solve_programs(batch: ProgramBatch, digits: int, kernels: Kernels) -> list[Solution]:
    """Solve each program to ``digits`` digits. Its solution depends neither on ``kernels`` nor on the others."""
    proposals = propose_dense_bases(batch, kernels)
    solutions: dict[int, Solution | None] = {}
    for programs in _split_by_size(proposals.sizes):
        with np.errstate(all="ignore"):
            builder = SolutionBuilder(batch, prove_bases(batch, select_bases(proposals, programs), kernels), digits)
        solutions.update(builder.iterate_solutions())
    return [solutions.get(index) or _solve_exactly(batch, proposals, index, digits) for index in range(len(batch))]


def _split_by_size(sizes: Indices) -> Iterator[Indices]:
    """Yield chunks of programs whose bases have similar ``sizes``, and omit those that Arb proves faster."""
    programs = sizes.argsort()[::-1][: np.count_nonzero(sizes)]
    while (_WORK_PER_PROGRAM + sizes[programs] ** 2).sum() >= _MIN_FLOAT_PROOF_WORK:
        size = sizes.item(programs[0])
        count = _MAX_CHUNK_ENTRIES // size**2 if size <= _MAX_CHUNKED_SIZE else 1
        yield programs[:count].copy()
        programs = programs[count:]


def _solve_exactly(batch: ProgramBatch, proposals: Proposals, index: int, digits: int) -> Solution:
    program = batch.build_program(index)
    if not len(program.alternatives):
        return Solution(dropped_row_count=program.dropped_row_count)
    rows, columns = proposals.get_basis(index)
    if program.dropped_row_count:
        rows = np.flatnonzero(~batch.is_skipped[index]).searchsorted(rows).tolist()
    return prove_optimum(program, complete_proposal(program, (rows, columns)), digits)
