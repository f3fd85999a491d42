"""The constant of the unstructured class at the same laws, which results show beside their own."""

from copy import copy
from functools import cached_property

from ata_verify.bounds.constants import Constant, UnstructuredConstant
from ata_verify.bounds.program_builder import ProgramBuilder
from ata_verify.bounds.solvers.base import Solver
from ata_verify.bounds.solvers.registry import find_solver_type
from ata_verify.bounds.unstructured import UnstructuredSolver
from ata_verify.errors import InputError, Undecided
from ata_verify.model.classes.unstructured import Unstructured


class UnstructuredComparison:
    """Solves the unstructured class at the parameters of ``solver``, for the same goal and on demand."""

    def __init__(self, solver: Solver) -> None:
        self._solver = solver

    def __reduce__(self) -> tuple[type, tuple[Solver]]:
        return UnstructuredComparison, (self._solver,)

    def compute_constant(self, theta: int) -> Constant | UnstructuredConstant | None:
        """Return the constant of ``theta``, or ``None`` if the laws have no solvable unstructured counterpart."""
        if self._solver.instance.laws_are_means and not self._solver.goal.is_exploration:
            return UnstructuredConstant(*self._lai_robbins.compute_interval(theta), self._lai_robbins, theta)
        if (solver := self._general_solver) is None:
            return None
        try:
            solution = solver.solve(theta)
        except InputError, Undecided:
            return None  # A comparison that is too large or too ill-conditioned must not cost the proved bound.
        return solver.build_constant(theta, solution)

    @cached_property
    def _lai_robbins(self) -> UnstructuredSolver:
        return UnstructuredSolver(self._solver.instance, self._solver.digits)

    @cached_property
    def _general_solver(self) -> Solver | None:
        instance, goal = copy(self._solver.instance), self._solver.goal
        if instance.model_class.is_finite and not instance.laws_are_means:
            return None  # A convex program for each parameter would cost far more than the bounds themselves.
        instance.model_class = Unstructured()
        solver_type = find_solver_type(instance, goal)
        if solver_type is None:
            return None
        return solver_type(ProgramBuilder(instance, goal), min(self._solver.digits, solver_type.default_digits))
