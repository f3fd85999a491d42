"""The solver for every convex class, family and goal."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np

from ata_verify.arithmetic.number_arrays import to_balls, to_floats
from ata_verify.arithmetic.precision import working_precision
from ata_verify.bounds.region_solution import RegionSolution
from ata_verify.bounds.solvers.base import Solver
from ata_verify.bounds.solvers.convex.mean_problem import MeanProblem
from ata_verify.bounds.solvers.convex.probability_problem import ProbabilityProblem
from ata_verify.bounds.solvers.convex.problem import ConvexProblem
from ata_verify.bounds.solvers.convex.proof import GUARD_DIGITS, prove_empty_regions, prove_proposal
from ata_verify.caller_syntax import format_option
from ata_verify.errors import Undecided, format_value
from ata_verify.model.goals import Goal
from ata_verify.model.instance import Instance
from ata_verify.optimization.regions.interior_point import (
    Proposal,
    convert_start,
    iterate_damped_proposals,
    iterate_proposals,
)
from ata_verify.optimization.regions.newton_system import Iterate
from ata_verify.optimization.regions.program import RegionProgram
from ata_verify.optimization.regions.restriction import Restriction

_MAX_FLOAT_DIGITS = 9
_MAX_DIGITS = 100
_MAX_BALL_PROGRAM_SIZE = 1_000_000  # Regions × variables × coordinates. An iteration in balls then takes seconds.
_MAX_DENSE_BALL_COLUMNS = 1000  # If every region has every column, the Newton system in the rates is dense.
_RESTART_ERROR = 1e-5  # Float iterates are still accurate at this error, so the iterations in balls start there.
_RESTRICTION_ERROR = 1e-8
_MAX_PROOF_ATTEMPTS = 3
_MAX_EXHAUSTIVE_PROGRAM_SIZE = 20_000  # Regions × variables × (coordinates + inequalities).
_EXHAUSTIVE_GUARD_DIGITS = (20, 80)


class _FloatStage:
    """The iterations in floats. They record their ``best`` proposal, and a ``restart`` for the iterations in balls."""

    def __init__(self, program: RegionProgram, tolerance: float) -> None:
        self._program = program
        self._tolerance = max(tolerance, 10.0 ** -(_MAX_FLOAT_DIGITS + 2))
        self.best: Proposal | None = None
        self.restart: Iterate | None = None

    def iterate_proposals(self) -> Iterator[Proposal]:
        for proposal in iterate_proposals(self._program, self._tolerance):
            if self.best is None or proposal.error < self.best.error:
                self.best = proposal
            if self.restart is None and proposal.error < _RESTART_ERROR:
                self.restart = proposal.iterate
            yield proposal

    def converge(self) -> None:
        """Iterate until it is clear which regions bind and which rates vanish."""
        for proposal in self.iterate_proposals():
            if proposal.error < _RESTRICTION_ERROR:
                return


class ConvexSolver(Solver):
    """Proposes by an interior-point method, in floats and if necessary in balls, and proves the proposal exactly."""

    default_digits = 6

    @classmethod
    def accepts(cls, instance: Instance, goal: Goal) -> bool:
        return (
            instance.law_family.is_convex and instance.model_class.get_constraints(len(instance.controls)) is not None
        )

    @property
    def _working_digits(self) -> int:
        return max(self.digits, self.default_digits)  # Earlier iterates do not yet show which rates vanish.

    @property
    def _tolerance(self) -> float:
        return 10.0 ** -(self._working_digits + 2)

    def solve(self, theta: int) -> RegionSolution:
        name = format_value(self.instance.parameters[theta])
        try:
            with np.errstate(all="ignore"):
                return self._solve_problem(build_problem(self.instance, self.goal, theta))
        except OverflowError, np.linalg.LinAlgError:
            raise Undecided(f"parameter {name}: the program is outside the range of floats; rescale it") from None
        except Undecided as error:
            raise Undecided(f"parameter {name}: {error}") from None

    def _solve_problem(self, problem: ConvexProblem) -> RegionSolution:
        if not problem.inequalities:
            return RegionSolution(rational=Fraction(0), build_multipliers=partial(list, prove_empty_regions(problem)))
        if self.digits > _MAX_DIGITS:
            raise Undecided(f"a convex program is solved to at most {_MAX_DIGITS} digits, not {self.digits}")
        floats = _FloatStage(problem.program.convert(to_floats), self._tolerance)
        if self.digits > _MAX_FLOAT_DIGITS:
            floats.converge()
        elif solution := self._prove_proposals(problem, floats.iterate_proposals()):
            return solution
        if solution := self._solve_in_balls(problem, floats):
            return solution
        program = problem.program
        is_small = len(program.levels) * (program.basis.size + program.matrix.size) <= _MAX_EXHAUSTIVE_PROGRAM_SIZE
        if is_small and (solution := self._solve_exhaustively(problem)):
            return solution
        remedy = f"; try {format_option('digits', min(self.digits - 1, 6))}" if self.digits > 1 else ""
        raise Undecided(f"the convex program was not solved to {self.digits} proved digits{remedy}")

    def _solve_in_balls(self, problem: ConvexProblem, floats: _FloatStage) -> RegionSolution | None:
        """Refine the regions and columns that matter in the best float proposal, and if that fails, all of them."""
        with working_precision(_get_working_bits(self.digits + GUARD_DIGITS)):
            if floats.restart and floats.best:
                restriction = Restriction.from_proposal(problem.program, floats.best)
                float_iterate = floats.best.iterate
                if not restriction.omits_nothing:
                    start = restriction.restrict_iterate(floats.restart)
                    proposals = self._iterate_in_balls(restriction.build_program(), start)
                    extended = (restriction.extend_proposal(proposal, float_iterate) for proposal in proposals)
                    if solution := self._prove_proposals(problem, extended):
                        return solution
            return self._prove_proposals(problem, self._iterate_in_balls(problem.program, floats.restart))

    def _iterate_in_balls(self, program: RegionProgram, start: Iterate | None) -> Iterator[Proposal]:
        """Yield proposals from the float ``start``, unless ``program`` is too large for balls."""
        size = len(program.levels) * program.basis.size
        dense_column_count = len(program.costs) if program.columns is None else 0
        if 0 < size <= _MAX_BALL_PROGRAM_SIZE and dense_column_count <= _MAX_DENSE_BALL_COLUMNS:
            program = program.convert(to_balls)
            yield from iterate_proposals(program, self._tolerance, start and convert_start(program, start))

    def _solve_exhaustively(self, problem: ConvexProblem) -> RegionSolution | None:
        """Iterate in balls with more guard digits, and try to prove every proposal with a small gap.

        This serves ill-scaled programs, such as those with probabilities near 0 or 1.
        """
        for guard_digits in _EXHAUSTIVE_GUARD_DIGITS:
            with working_precision(_get_working_bits(self._working_digits + guard_digits)):
                program = problem.program.convert(to_balls)
                min_gap = self._tolerance / 10**guard_digits
                for proposals in (iterate_proposals(program, min_gap), iterate_damped_proposals(program)):
                    if solution := self._prove_each_proposal(problem, proposals, min_gap, guard_digits):
                        return solution
        return None

    def _prove_each_proposal(
        self, problem: ConvexProblem, proposals: Iterator[Proposal], min_gap: float, guard_digits: int
    ) -> RegionSolution | None:
        for proposal in proposals:
            if proposal.gap < min_gap:
                break
            if proposal.gap <= self._tolerance:
                for candidate in (proposal, _keep_all_rates(proposal)):
                    if solution := prove_proposal(problem, candidate, self._working_digits, guard_digits):
                        return solution
        return None

    def _prove_proposals(self, problem: ConvexProblem, proposals: Iterator[Proposal]) -> RegionSolution | None:
        """Try to prove the proposals whose error is well below the requested width, and then the best one."""
        bits = _get_working_bits(self.digits + GUARD_DIGITS)
        tolerance, attempt_count = self._tolerance, 0
        best: Proposal | None = None
        for proposal in proposals:
            if best is None or proposal.error < best.error:
                best = proposal
            if proposal.error > tolerance:
                continue
            with working_precision(bits):
                if solution := prove_proposal(problem, proposal, self._working_digits):
                    return solution
            tolerance, attempt_count = proposal.error / 30, attempt_count + 1
            if attempt_count == _MAX_PROOF_ATTEMPTS:
                break
        if best is None or best.error > 10.0**-self.digits:
            return None
        dense = _keep_all_rates(best)
        with working_precision(bits):
            return prove_proposal(problem, best, self.digits) or prove_proposal(problem, dense, self.digits)


def _get_working_bits(digits: int) -> int:
    return 128 + 7 * digits  # The Newton system's condition number is about 1 / error².


def _keep_all_rates(proposal: Proposal) -> Proposal:
    """Return ``proposal`` such that the rates that tend to 0 keep their tiny values."""
    return replace(proposal, is_used=np.ones_like(proposal.is_used))


def build_problem(instance: Instance, goal: Goal, theta: int) -> ConvexProblem:
    """Return the exact program of ``theta``, for an instance that ``ConvexSolver`` accepts."""
    if instance.law_family.has_states and not instance.model_class.is_structured and goal.compares_controls:
        return ProbabilityProblem(instance, goal, theta)
    constraints = instance.model_class.get_constraints(len(instance.controls))
    assert constraints is not None
    return MeanProblem(instance, goal, theta, constraints)
