"""The solution of one parameter's program, with names in place of indices."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from math import lcm
from typing import Self

import numpy as np

from ata_verify.bounds.comparison import UnstructuredComparison
from ata_verify.bounds.constants import ZERO_CONSTANT, Constant, Samples, UnstructuredConstant, compute_samples
from ata_verify.bounds.program_builder import ProgramBuilder
from ata_verify.bounds.region_solution import RegionSolution
from ata_verify.bounds.solvers.base import Solver
from ata_verify.model.confusion_sets import ConfusionSets, get_names
from ata_verify.model.goals import Goal
from ata_verify.model.instance import Instance
from ata_verify.optimization.solution import NO_ROWS, Solution

_ZERO = Fraction(0)


@dataclass(frozen=True, eq=False, repr=False)
class SolvedParameter:
    """The values of a ``Bound``, which adds the output formats. Each value is computed on access."""

    solver: Solver
    theta: int
    solution: Solution
    _comparison: UnstructuredComparison

    @classmethod
    def create_empty(cls, solver: Solver, thetas: list[int], comparison: UnstructuredComparison) -> dict[str, Self]:
        """Return a result without rows for each of ``thetas``, by name. They share an immutable constant, 0."""
        names = solver.instance.parameters
        results = {}
        for theta in thetas:
            # The frozen `__init__` would dominate the time of an instance in which most programs have no rows.
            results[names[theta]] = result = object.__new__(cls)
            attributes = result.__dict__
            attributes["solver"] = solver
            attributes["theta"] = theta
            attributes["solution"] = NO_ROWS
            attributes["_comparison"] = comparison
            attributes["constant"] = ZERO_CONSTANT
        return results

    @property
    def programs(self) -> ProgramBuilder:
        """The builder of the instance's programs."""
        return self.solver.programs

    @property
    def digits(self) -> int:
        """The number of proved digits."""
        return self.solver.digits

    @property
    def instance(self) -> Instance:
        """The instance that θ belongs to."""
        return self.programs.instance

    @property
    def goal(self) -> Goal:
        """The goal, which supplies the words and symbols for this result."""
        return self.programs.goal

    @property
    def name(self) -> str:
        """The name of θ."""
        return self.instance.parameters[self.theta]

    @property
    def optimal(self) -> tuple[str, ...]:
        """The goal's answer: the best controls, the top m, or those above the threshold."""
        return get_names(self.instance.controls, self.goal.get_answer(self.instance, self.theta))

    @property
    def gaps(self) -> dict[str, Fraction]:
        """The gap d(u) of every control."""
        return dict(zip(self.instance.controls, self.instance.get_gaps(self.theta), strict=True))

    @property
    def sets(self) -> ConfusionSets | None:
        """B, S and U(S) as arrays of indices; ``None`` in a continuous class and for an exploration goal."""
        return self.programs.row_source.get_confusion_sets(self.theta)

    @property
    def B(self) -> tuple[str, ...] | None:
        """The parameters that agree with θ on its optimal controls and have a better control."""
        return sets.B_names if (sets := self.sets) else None

    @property
    def S(self) -> tuple[str, ...] | None:
        """The parameters that agree with θ on its optimal controls and have no better control."""
        return sets.S_names if (sets := self.sets) else None

    @property
    def U_S(self) -> tuple[str, ...] | None:
        """The controls on which the members of S do not all have the same law."""
        return get_names(self.instance.controls, sets.U_S) if (sets := self.sets) else None

    @cached_property
    def constant(self) -> Constant:
        """The value of the program: C, or T* for an exploration goal."""
        return self.solver.build_constant(self.theta, self.solution)

    @property
    def samples(self) -> Samples | None:
        """The lower bound T*·kl(δ, 1−δ) on the expected stopping time; ``None`` without ``delta``."""
        delta = self.goal.delta
        return None if delta is None else compute_samples(self.solution.lower, self.solution.upper, delta, self.digits)

    @property
    def rates(self) -> dict[str, Fraction]:
        """The positive rates c(u), in uses per log n or per kl(δ, 1−δ). They are rounded up, so they are feasible."""
        names = self.instance.controls
        return {names[control]: rate for control, rate in self.solution.rates.items()}

    @property
    def dual(self) -> dict[str, Fraction]:
        """The positive dual weights y(θ'), by alternative. They are rounded down, so they are feasible."""
        return {self.programs.labels[row]: weight for row, weight in self.solution.dual.items()}

    @property
    def alpha(self) -> dict[str, Fraction] | None:
        """The allocation c / Σc: α over the suboptimal controls, or w* over all. It is ``None`` if c = 0."""
        return self._map_shares(Fraction, _ZERO)

    def _map_shares[Share](self, divide: Callable[[int, int], Share], zero: Share) -> dict[str, Share] | None:
        """Return ``alpha``, with each positive share built by ``divide(numerator, denominator)``."""
        ratios = {control: rate.as_integer_ratio() for control, rate in self.solution.rates.items()}
        if not ratios:
            return None
        scale = lcm(*(denominator for _, denominator in ratios.values()))
        weights = {control: numerator * (scale // denominator) for control, (numerator, denominator) in ratios.items()}
        total = sum(weights.values())
        names = self.instance.controls
        columns = self.goal.get_columns(self.instance, self.theta).tolist()
        return {names[control]: divide(weights[control], total) if control in weights else zero for control in columns}

    @property
    def alpha_unique(self) -> bool | None:
        """Whether no other α is optimal; ``None`` if α is undefined or its uniqueness is undecided."""
        return self.solution.is_unique

    @property
    def binding(self) -> tuple[str, ...]:
        """The alternatives whose constraint holds with equality at this α."""
        return get_names(self.programs.labels, self.solution.binding)

    @property
    def unstructured(self) -> Constant | UnstructuredConstant | None:
        """The constant of the unstructured class at the same laws, such as Lai–Robbins'; ``None`` if it has none."""
        if self.instance.model_class.is_structured or not self.has_regions:
            return self._comparison.compute_constant(self.theta)
        return self.constant

    @property
    def has_regions(self) -> bool:
        """Whether the program has infinitely many rows, so that witnesses stand in for its alternatives."""
        return isinstance(self.solution, RegionSolution)

    @property
    def relies_on(self) -> tuple[str, ...]:
        """The cases outside the paper's assumptions that apply to this bound: ``tie``, ``infinite-divergence``."""
        sets = self.sets
        cases = []
        has_tie = np.count_nonzero(self.instance.is_optimal[self.theta]) > 1 or (sets is not None and sets.has_tie)
        if has_tie and not self.goal.is_exploration:
            cases.append("tie")
        if self.solution.dropped_row_count:
            cases.append("infinite-divergence")
        return tuple(cases)
