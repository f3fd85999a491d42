"""The effect of near-confusions on C."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache

import numpy as np

from ata_verify.analysis.near_confusions import NearConfusion, find_near_confusions, iterate_near_candidates
from ata_verify.analysis.screening import compute_float_gaps
from ata_verify.arithmetic.array_types import Floats, Indices
from ata_verify.arithmetic.floats import to_guarded_float
from ata_verify.arithmetic.log_sum import to_fmpq
from ata_verify.bounds.program_builder import ProgramBuilder
from ata_verify.bounds.results import Bound
from ata_verify.model.confusion_sets import ConfusionSets
from ata_verify.optimization.batch_solver import solve_program
from ata_verify.optimization.solution import Solution

_DIGITS = 15
_MIN_RELATIVE_INCREASE = Fraction(1, 10)
_MAX_RANKED_ENTRIES = 10_000  # Matrix entries, counted only for parameters with a significant near-confusion.
_PROGRAM_OVERHEAD = 100  # The fixed cost of ranking a parameter, in matrix entries.
_FLOAT_MARGIN = 1e-7  # Above the relative error of the float divergences.


@dataclass(frozen=True)
class ConfusionEffect:
    """C(θ), and its value if ``confusion.other`` were in B(θ)."""

    confusion: NearConfusion
    constant: Fraction
    constant_if_equal: Fraction

    @property
    def increase(self) -> Fraction:
        """The absolute increase in C."""
        return self.constant_if_equal - self.constant


def solve_with_added_rows(programs: ProgramBuilder, theta: int, others: Sequence[int]) -> Solution:
    """Solve for C(θ) as if ``others`` had θ's laws on its optimal controls, and so were in B(θ)."""
    laws, sets = programs.instance.law_index, programs.confusions[theta]
    rows = np.union1d(sets.B, np.array(others, dtype=np.intp))
    pairs = programs.divergences.encode_pairs(laws[theta, sets.suboptimal], laws[np.ix_(rows, sets.suboptimal)])
    program = programs.assemble(theta, programs.divergences, rows, sets.suboptimal, pairs)
    return solve_program(program, _DIGITS)


def find_significant_effect(
    programs: ProgramBuilder, thetas: Sequence[int], bounds: Mapping[int, Bound]
) -> ConfusionEffect | None:
    """Find a near-confusion that raises some C by more than a tenth; return ``None`` only if there is none.

    The result is the largest increase among the significant ones that fit in ``_MAX_RANKED_ENTRIES``.
    ``bounds`` holds the parameters that are already solved.
    """
    # Near-confusions depend only on the optimal controls and their laws, so one member stands for its class.
    representatives: dict[ConfusionSets, int] = {}

    @lru_cache(maxsize=256)
    def find_class_confusions(representative: int) -> tuple[list[NearConfusion], Indices]:
        confusions = find_near_confusions(programs, representative)
        return confusions, np.array([confusion.other for confusion in confusions], dtype=np.intp)

    largest_effect = None
    ranked_entries = 0
    for theta in iterate_near_candidates(programs, thetas):
        confusions, others = find_class_confusions(representatives.setdefault(programs.confusions[theta], theta))
        if not confusions:
            continue
        solution = bounds[theta].solution if theta in bounds else solve_with_added_rows(programs, theta, [])
        effect = _find_largest_effect(programs, theta, solution, confusions, others)
        if effect is None:
            continue
        if largest_effect is None or effect.increase > largest_effect.increase:
            largest_effect = effect
        ranked_entries += len(others) * len(programs.instance.controls) + _PROGRAM_OVERHEAD
        if ranked_entries > _MAX_RANKED_ENTRIES:
            break
    return largest_effect


def _find_largest_effect(
    programs: ProgramBuilder, theta: int, solution: Solution, confusions: Sequence[NearConfusion], others: Indices
) -> ConfusionEffect | None:
    """Solve rows by descending upper bound, until no remaining row can exceed the largest increase."""
    max_increases = _bound_increases(programs, theta, solution, others)
    largest_effect = None
    threshold = solution.upper * _MIN_RELATIVE_INCREASE
    for index in np.argsort(-max_increases, kind="stable").tolist():
        # Once there is a result, the margin stops equal rows from being solved one by one.
        margin_factor = 1 - 10 * _FLOAT_MARGIN if largest_effect else 1
        if max_increases.item(index) * margin_factor <= threshold:
            break
        confusion = replace(confusions[index], theta=theta)
        constant_if_equal = solve_with_added_rows(programs, theta, [confusion.other]).upper
        effect = ConfusionEffect(confusion, solution.upper, constant_if_equal)
        if effect.increase > threshold:
            largest_effect = effect
            threshold = effect.increase
    return largest_effect


def _bound_increases(programs: ProgramBuilder, theta: int, solution: Solution, others: Indices) -> Floats:
    """Return an upper bound on the increase in C for each added row; inf outside the float range."""
    instance, controls = programs.instance, programs.confusions[theta].suboptimal
    matrix = programs.divergences.get_floats(
        instance.law_index[theta, controls], instance.law_index[others][:, controls]
    )
    gaps = compute_float_gaps(instance, np.array([theta]), controls)
    rates = np.zeros(len(instance.controls))
    rates[list(solution.rates)] = [to_guarded_float(to_fmpq(rate)) for rate in solution.rates.values()]
    constant = to_guarded_float(to_fmpq(solution.upper))
    with np.errstate(all="ignore"):
        information = matrix @ rates[controls] * (1 - _FLOAT_MARGIN)
        # The deficit is met by the row's most efficient control, or by scaling the current optimum.
        unit_costs = np.fmin(1 / (matrix / gaps).max(axis=1), constant / information)
        increases = np.maximum(1 - information, 0) * unit_costs * (1 + _FLOAT_MARGIN)
    increases[np.isnan(increases)] = np.inf
    increases[np.isinf(matrix).any(axis=1)] = 0  # A row with an infinite divergence is dropped.
    return np.asarray(increases)
