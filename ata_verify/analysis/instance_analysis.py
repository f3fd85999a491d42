"""Group parameters by S-class, and solve their programs: all of them, or on a large instance the maximal ones."""

import heapq
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from ata_verify.analysis.screening import UpperBounds, compute_upper_bounds
from ata_verify.arithmetic.array_types import Floats, Indices
from ata_verify.arithmetic.floats import to_float
from ata_verify.arithmetic.ranking import group_equal_rows
from ata_verify.bounds.asymptotic import run_solver
from ata_verify.bounds.program_builder import ProgramBuilder
from ata_verify.bounds.results import Bound, Bounds
from ata_verify.bounds.solvers.registry import require_solver_type
from ata_verify.errors import InputError, format_value
from ata_verify.model.goals import Goal
from ata_verify.model.instance import Instance
from ata_verify.parallel import Progress

MAX_UNSCREENED_ENTRIES = 250_000_000  # Summed over the programs' matrices; some seconds of solving.
_PROGRAM_OVERHEAD = 4000  # The fixed cost of solving a program, in matrix entries.
MIN_BATCH_SIZE = 16
_MIN_REFINEMENT_BATCH_SIZE = 128
_REFINEMENT_COUNT = 2


class InstanceAnalysis:
    """An instance's classes of parameters, with a cache of solved bounds.

    A class is a set of parameters that share their optimal controls and the laws of those controls. B is constant on
    a class, and without ties the classes are the S-classes.

    Attributes
    ----------
    bounds : dict of int to Bound
        The solved parameters, by index.
    representatives : array of int
        The first member of each class, in ascending order.
    class_index : array of int
        The class of each parameter.
    """

    def __init__(self, source: Instance | Bounds, progress: Progress | None = None, goal: Goal | None = None) -> None:
        if not isinstance(source, Instance | Bounds):
            raise InputError(
                f"expected an Instance, not {format_value(source)}; create one with av.load or av.Instance"
            )
        self.instance = source if isinstance(source, Instance) else source.instance
        solved = [] if isinstance(source, Instance) else list(source.values())
        self.bounds: dict[int, Bound] = {bound.theta: bound for bound in solved}
        self.programs = solved[0].programs if solved else ProgramBuilder(self.instance, goal)
        self.goal = self.programs.goal
        self._progress = progress

        group_index, first_members = self._group_parameters()
        self.representatives: Indices = np.sort(first_members)
        self.class_index: Indices = self.representatives.searchsorted(first_members)[group_index]
        self._row_counts = np.full(len(first_members), -1)  # By class; -1 until counted.
        parameter_count = len(self.instance.parameters)
        self._upper_bounds = UpperBounds(*np.full((2, parameter_count), -np.inf))  # -inf until screened.
        self._is_refined = np.zeros(parameter_count, dtype=bool)

    def _group_parameters(self) -> tuple[Indices, Indices]:
        return group_by_optimal_laws(self.instance, slice(None))

    def get_answer(self, theta: int) -> tuple[str, ...] | None:
        """Return the names of the controls in the answer of ``theta``; ``None`` if it has no bound for a tie."""
        return get_optimal_controls(self.instance, theta)

    def find_predecessors(self, theta: int) -> Indices:
        """Return the parameters to which ``theta`` is an alternative."""
        instance = self.instance
        matches_on_optimal = ((instance.law_index == instance.law_index[theta]) | ~instance.is_optimal).all(axis=1)
        return np.flatnonzero(matches_on_optimal & (instance.best_rank < instance.best_rank[theta]))

    def get_B(self, theta: int) -> Indices:
        """Return B(θ). The model class must be finite."""
        return self.programs.confusions[theta].B

    def find_members(self, theta: int) -> Indices:
        """Return the parameters in the class of ``theta``."""
        return np.flatnonzero(self.class_index == self.class_index[theta])

    def count_rows(self, thetas: Sequence[int] | Indices) -> Indices:
        """Return the size of B for each of ``thetas``; in a continuous class, an upper bound on its program's rows."""
        instance = self.instance
        classes = self.class_index[np.asarray(thetas, dtype=np.intp)]
        if not instance.model_class.is_finite:
            return np.full(len(classes), len(instance.controls))
        uncounted = np.unique(classes[self._row_counts[classes] < 0])
        if len(uncounted):
            representatives = self.representatives[uncounted]
            best_laws = instance.law_index[representatives, instance.is_optimal[representatives].argmax(axis=1)]
            # B is empty at the highest best mean, and wherever no other entry has the best control's law.
            is_law_shared = np.bincount(instance.law_index.ravel())[best_laws] > 1
            may_have_rows = is_law_shared & (instance.best_rank[representatives] < instance.best_rank.max())
            self._row_counts[uncounted] = 0
            self._row_counts[uncounted[may_have_rows]] = [
                len(self.get_B(theta)) for theta in representatives[may_have_rows].tolist()
            ]
        return self._row_counts[classes]

    def solve_parameters(self, thetas: Sequence[int] | Indices) -> None:
        """Add to ``bounds`` each of ``thetas`` whose program has rows."""
        if unsolved := self._select_unsolved(thetas).tolist():
            solver_type = require_solver_type(self.instance, self.goal)
            solver = solver_type(self.programs, solver_type.default_digits)
            bounds = run_solver(solver, unsolved, jobs=1, client=None, progress=self._progress)
            self.bounds.update((bound.theta, bound) for bound in bounds.values())

    def solve_global_maxima(self, count: int) -> None:
        """Solve every parameter or, on a large instance, at least the ``count`` largest C and the largest Σc."""
        if len(self._screen_unsolved()):
            thetas = np.arange(len(self.instance.parameters))
            self._solve_largest(thetas, count, get_constant, self._upper_bounds.constants)
            self._solve_largest(thetas, 1, sum_rates, self._upper_bounds.total_rates)

    def solve_class_maxima(self) -> None:
        """Solve every parameter or, on a large instance, at least the largest C of each class."""
        for theta in self.representatives[np.unique(self.class_index[self._screen_unsolved()])].tolist():
            self._solve_largest(self.find_members(theta), 1, get_constant, self._upper_bounds.constants)

    def is_screened_out(self, theta: int) -> bool:
        """Return whether screening has left ``theta`` unsolved."""
        return theta not in self.bounds and self._upper_bounds.constants.item(theta) > -np.inf

    def _select_unsolved(self, thetas: Sequence[int] | Indices) -> Indices:
        unsolved = np.array([theta for theta in np.asarray(thetas).tolist() if theta not in self.bounds], dtype=np.intp)
        return unsolved[self._bound_row_counts(unsolved) > 0]

    def _bound_row_counts(self, thetas: Indices) -> Indices:
        """Return an upper bound on the rows of each program."""
        return self.count_rows(thetas)

    def _screen_unsolved(self) -> Indices:
        """Solve the parameters that need no screening. Compute the upper bounds of the others, and return them."""
        unsolved = self._select_unsolved(range(len(self.instance.parameters)))
        entry_counts = self._bound_row_counts(unsolved) * len(self.instance.controls) + _PROGRAM_OVERHEAD
        if not self.instance.model_class.is_finite or entry_counts.sum() <= MAX_UNSCREENED_ENTRIES:
            self.solve_parameters(unsolved)
            return unsolved[:0]
        screened = self._select_screened(unsolved)
        self.solve_parameters(np.setdiff1d(unsolved, screened))
        self._update_upper_bounds(screened, refinement_count=0)
        return screened

    def _select_screened(self, unsolved: Indices) -> Indices:
        # Screening a class has a fixed cost, which exceeds that of solving a few members.
        classes = self.class_index[unsolved]
        return unsolved[np.bincount(classes)[classes] > MIN_BATCH_SIZE]

    def _update_upper_bounds(self, thetas: Indices, refinement_count: int) -> None:
        classes = self.class_index[thetas]
        distinct_classes = np.unique(classes).tolist()
        for completed, class_index in enumerate(distinct_classes, start=1):
            members = thetas[classes == class_index]
            upper_bounds = compute_upper_bounds(self.programs, members, refinement_count)
            self._upper_bounds.constants[members] = upper_bounds.constants
            self._upper_bounds.total_rates[members] = upper_bounds.total_rates
            if self._progress:
                self._progress(completed, len(distinct_classes))
        self._is_refined[thetas] = refinement_count > 0

    def _solve_largest(
        self, thetas: Indices, count: int, get_value: Callable[[Bound], Fraction], upper_bounds: Floats
    ) -> None:
        """Solve by descending ``upper_bounds``, until nothing unsolved can be in the top ``count`` of ``thetas``."""
        largest = [0.0] * count
        is_unsolved = np.zeros(len(upper_bounds), dtype=bool)
        is_unsolved[thetas] = True

        def record_values(solved: list[int]) -> None:
            values = [to_float(get_value(self.bounds[theta])) for theta in solved]
            largest[:] = heapq.nlargest(count, largest + values)
            is_unsolved[solved] = False

        def solve_batch(batch: Indices) -> None:
            self.solve_parameters(batch)
            record_values(batch.tolist())

        def rank_candidates(*, is_refined: bool) -> Indices:
            candidates = np.flatnonzero(is_unsolved & (upper_bounds >= largest[-1]) & (self._is_refined == is_refined))
            return candidates[np.argsort(-upper_bounds[candidates], kind="stable")]

        record_values([theta for theta in thetas.tolist() if theta in self.bounds])
        # Refining a bound costs less than solving. After each batch the top candidates are solved, which raises
        # the threshold and so shortens the list that remains to refine.
        batch_size = _MIN_REFINEMENT_BATCH_SIZE
        while len(batch := rank_candidates(is_refined=False)[:batch_size]):
            self._update_upper_bounds(batch, _REFINEMENT_COUNT)
            solve_batch(rank_candidates(is_refined=True)[:MIN_BATCH_SIZE])
            batch_size *= 2
        batch_size = MIN_BATCH_SIZE
        while len(batch := rank_candidates(is_refined=True)[:batch_size]):
            solve_batch(batch)
            batch_size *= 2


def group_by_optimal_laws(instance: Instance, thetas: Indices | slice) -> tuple[Indices, Indices]:
    """Group ``thetas`` by their optimal controls and laws. Return each one's group, and each group's first position."""
    optimal_laws = np.where(instance.is_optimal[thetas], instance.law_index[thetas], -1)
    return group_equal_rows(optimal_laws.astype(np.int32))


def get_optimal_controls(instance: Instance, theta: int) -> tuple[str, ...]:
    """Return the names of the optimal controls of ``theta``."""
    return tuple(instance.controls[u] for u in instance.is_optimal[theta].nonzero()[0].tolist())


def get_constant(bound: Bound) -> Fraction:
    """Return the proved upper end of C."""
    return bound.solution.upper


def sum_rates(bound: Bound) -> Fraction:
    """Return Σc, the prescribed number of exploratory samples per unit of log n."""
    return sum(bound.solution.rates.values(), Fraction(0))
