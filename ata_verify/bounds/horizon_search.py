"""The finite-horizon programs of one parameter: the rows that can bind, a float search, and the proof of its result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate
from math import exp, log
from typing import Any, NamedTuple

import numpy as np
from flint import arb
from numpy.typing import NDArray

from ata_verify.arithmetic.array_types import Floats, Indices
from ata_verify.arithmetic.decimals import round_decimal
from ata_verify.arithmetic.floats import compute_log, to_guarded_float
from ata_verify.arithmetic.log_sum import to_fmpq
from ata_verify.arithmetic.precision import working_precision
from ata_verify.bounds import horizon_kernel
from ata_verify.bounds.horizon_program import HorizonProgram, Witness
from ata_verify.bounds.program_builder import ProgramBuilder
from ata_verify.caching import BoundedCache
from ata_verify.optimization.covering_program import CoveringProgram

DEFAULT_DIGITS = 15
_MAX_DIGITS = 40
_MAX_REFINED_PARAMETERS = 100  # Up to this many in the instance, every bound is solved again in ball arithmetic.
_MAX_PROPOSAL_ERROR = 1e-8  # A float proposal whose proof falls further short of its estimate is solved again.
_WEIGHT_SAFETY_FACTOR = 10  # The optimal dual weights may exceed those of the float proposal.
_MAX_ESTIMATE_ERROR = 1e-5  # Beyond this, the search for the horizon is repeated in ball arithmetic.
_MAX_INTERPRETED_WORK = 3000  # In matrix entries over all searches. Above this, importing Numba is the faster way.
_SEARCH_OVERHEAD = 30  # The fixed cost of one search, in matrix entries.
_MIN_FLOAT, _MAX_FLOAT = 1e-140, 1e140


@dataclass(frozen=True)
class HorizonProof:
    """A proved ``lower`` bound at exactly ``horizon``, with its witnesses by the names of their alternatives."""

    horizon: int
    lower: Fraction
    witnesses: dict[str, Witness]


class _Alternatives(NamedTuple):
    indices: Indices  # The parameters under which none of the given controls is optimal.
    gaps: NDArray[Any]  # For each parameter of the instance, the smallest gap of those controls as an fmpq.
    log_gaps: Floats


def compute_exp(exponent: float, digits: int) -> Fraction:
    """Return ``exp(exponent)`` rounded down to ``digits`` digits, even outside the float range."""
    with working_precision(128):
        return round_decimal(arb(exponent).exp(), digits, "down")


class HorizonSearchBuilder:
    """Builds the ``HorizonSearch`` of each parameter. ``search_count`` is the expected number of searches."""

    def __init__(self, programs: ProgramBuilder, search_count: int) -> None:
        self.programs = programs
        self._search_count = search_count
        self._alternatives = BoundedCache(self._find_alternatives, max_size=1)

    def __reduce__(self) -> tuple[Any, ...]:
        return HorizonSearchBuilder, (self.programs, self._search_count)

    def sort_parameters(self, thetas: list[int]) -> list[int]:
        """Group ``thetas`` by their optimal controls, so that consecutive ones share their alternatives."""
        is_optimal = self.programs.instance.is_optimal
        return sorted(thetas, key=lambda theta: is_optimal[theta].tobytes())

    def build(self, theta: int, max_horizon: int, log_budget: float) -> HorizonSearch | None:
        """Return the search for budgets from ``exp(log_budget)`` up, or None if every such bound is zero."""
        programs, instance = self.programs, self.programs.instance
        optimal_controls = np.flatnonzero(instance.is_optimal[theta])
        alternatives, gaps, log_gaps = self._alternatives[tuple(optimal_controls.tolist())]
        if not len(alternatives) or len(optimal_controls) == len(instance.controls):
            return None

        # A row can bind only where n·I < log(1 / q), for I on an optimal control. The margin is largest at n = 1 / I.
        laws = instance.law_index
        divergences = programs.divergences.get_floats(
            laws[theta, optimal_controls], laws[alternatives[:, None], optimal_controls]
        )
        min_divergences = np.nan_to_num(divergences, nan=0.0, posinf=_MAX_FLOAT).min(axis=1)
        peaks = np.maximum(1 / np.maximum(min_divergences, 1 / max_horizon), 1)
        margins = np.log(peaks) + log_gaps[alternatives] - log_budget - peaks * min_divergences
        alternatives = alternatives[margins > -1e-6]
        if not len(alternatives):
            return None

        keys = programs.divergences.encode_pairs(laws[theta], laws.take(alternatives, 0))
        program = programs.assemble(theta, programs.divergences, alternatives, np.arange(laws.shape[1]), keys)
        rows = program.alternatives
        if not len(rows):
            return None
        is_compiled = self._search_count * (program.matrix.size + _SEARCH_OVERHEAD) > _MAX_INTERPRETED_WORK
        return HorizonSearch(program, gaps[rows], log_gaps[rows], instance.parameters, is_compiled=is_compiled)

    def _find_alternatives(self, optimal_controls: tuple[int, ...]) -> _Alternatives:
        instance = self.programs.instance
        level_count = len(instance.mean_levels)
        rank_pairs = instance.best_rank * level_count + instance.mean_rank[:, list(optimal_controls)].max(axis=1)
        distinct_pairs, inverse = np.unique(rank_pairs, return_inverse=True)
        gaps = [instance.mean_differences[divmod(pair, level_count)][0] for pair in distinct_pairs.tolist()]
        log_gaps = np.array([compute_log(gap) if gap else -np.inf for gap in gaps])[inverse]
        return _Alternatives(np.flatnonzero(np.isfinite(log_gaps)), np.array(gaps, dtype=object)[inverse], log_gaps)


class HorizonSearch:
    """The programs of one parameter at every horizon and budget.

    ``gaps`` holds, for each row of ``program``, the smallest gap of the optimal controls under that alternative.
    Estimates and budgets are passed as logarithms, because losses may lie outside the float range.
    """

    def __init__(
        self, program: CoveringProgram, gaps: NDArray[Any], log_gaps: Floats, names: Sequence[str], *, is_compiled: bool
    ) -> None:
        self._program = program
        self._gaps = gaps
        self._log_gaps = log_gaps
        self._names = names
        self._cost_unit = max(program.costs)
        self._log_cost_unit = compute_log(self._cost_unit)
        costs = np.array([max(float(cost / self._cost_unit), _MIN_FLOAT) if cost else 0.0 for cost in program.costs])
        column_order = np.argsort(costs > 0, kind="stable")  # The kernels need an optimal control in column 0.
        self._costs = costs[column_order]
        self._divergences = _clamp_divergences(program).take(column_order, 1)
        kernels: tuple[Callable[..., Any], ...] = horizon_kernel.solve_at_horizon, horizon_kernel.search_horizons
        if is_compiled:
            kernels = horizon_kernel.compile_kernels()
        self._solve, self._search = kernels

    def find_best_horizon(self, max_horizon: int, log_budget: float, log_min_value: float = -np.inf) -> int:
        """Return the horizon up to ``max_horizon`` whose estimate is largest, if it can reach ``log_min_value``."""
        min_value = exp(min(log_min_value - self._log_cost_unit, log(_MAX_FLOAT)))
        with np.errstate(all="ignore"):
            log_ratios = self._log_gaps - log_budget
            _, horizon = self._search(self._divergences, self._costs, log_ratios, float(max_horizon), min_value)
        # Above 2**53 a float only approximates an integer of four significant digits.
        return max_horizon if horizon >= float(max_horizon) else min(int(Fraction(f"{horizon:.3e}")), max_horizon)

    def estimate_log_bound(self, horizon: int, log_budget: float) -> float:
        """Return the logarithm of a float estimate of the bound at exactly ``horizon``."""
        value, _, _ = self._propose(horizon, log_budget)
        return log(value) + self._log_cost_unit if value > 0 else -np.inf

    def prove_best(self, max_horizons: list[int], budget: Fraction, digits: int) -> list[HorizonProof]:
        """Return the best proof up to each of the increasing ``max_horizons``. Their bounds never decrease."""
        proofs: list[HorizonProof] = []
        for max_horizon in reversed(max_horizons):  # The best horizon of a longer range is often in this one too.
            is_in_range = proofs and proofs[-1].horizon <= max_horizon
            proofs.append(proofs[-1] if is_in_range else self._search_and_prove(max_horizon, budget, digits))
        return list(accumulate(reversed(proofs), _select_stronger))

    def _search_and_prove(self, max_horizon: int, budget: Fraction, digits: int) -> HorizonProof:
        log_budget = compute_log(budget)
        horizon = self.find_best_horizon(max_horizon, log_budget)
        proof = self.prove(horizon, budget, digits)
        log_lower = compute_log(proof.lower) if proof.lower else -np.inf
        if self.estimate_log_bound(horizon, log_budget) <= log_lower + _MAX_ESTIMATE_ERROR:
            return proof
        horizon = BallSearch(self).find_best_horizon(max_horizon, log_budget)
        return _select_stronger(proof, self.solve_precisely(horizon, budget, digits))

    def prove(self, horizon: int, budget: Fraction, digits: int) -> HorizonProof:
        """Prove the bound at exactly ``horizon``: from the float proposal in a large instance, if that is accurate."""
        if digits <= DEFAULT_DIGITS and len(self._names) > _MAX_REFINED_PARAMETERS:
            proof = self._prove_proposal(horizon, budget)
            if proof is not None:
                return proof
        return self.solve_precisely(horizon, budget, digits)

    def solve_precisely(self, horizon: int, budget: Fraction, digits: int) -> HorizonProof:
        """Solve the program at exactly ``horizon`` in ball arithmetic, and prove its value."""
        if budget > 10**7:  # A large bound needs more digits to reach the same absolute accuracy.
            digits = max(digits, len(str(horizon)) + 8)
        rows = np.flatnonzero(self._gaps > to_fmpq(budget) / horizon)
        if not len(rows):
            return HorizonProof(horizon, Fraction(0), {})
        return self._build_proof(horizon, rows, *self._build_program(rows, horizon, budget, digits).solve())

    def _propose(self, horizon: int, log_budget: float) -> tuple[float, Indices, Floats]:
        rows = np.empty(len(self._costs), np.intp)
        tangents = np.empty((len(self._costs), 2))
        with np.errstate(all="ignore"):
            log_ratios = self._log_gaps - log_budget
            value = self._solve(self._divergences, self._costs, log_ratios, float(horizon), rows, tangents)
        is_tangent = (rows != horizon_kernel.NO_ROW) & (tangents[:, 1] > 0)
        return value, rows[is_tangent], tangents[is_tangent]

    def _prove_proposal(self, horizon: int, budget: Fraction) -> HorizonProof | None:
        """Return the proof of the float proposal, or None if its error may exceed ``_MAX_PROPOSAL_ERROR``."""
        log_budget = compute_log(budget)
        value, tangent_rows, tangents = self._propose(horizon, log_budget)
        if value == 0:
            return None if self._may_need_exploration(horizon, log_budget) else HorizonProof(horizon, Fraction(0), {})
        # The kernel may violate each row by its tolerance, which lowers the value by about the row's dual weight.
        if _WEIGHT_SAFETY_FACTOR * horizon_kernel.TOLERANCE * tangents[:, 1].sum() > _MAX_PROPOSAL_ERROR * value:
            return None
        rows, inverse = np.unique(tangent_rows, return_inverse=True)
        if not len(rows) or not np.isfinite(tangents).all() or min(self._gaps[rows]) * horizon <= to_fmpq(budget):
            return None
        # By convexity, the tangent at the weighted mean of log w implies the weighted sum of a row's tangents.
        weights = np.bincount(inverse, tangents[:, 1])
        log_slopes = np.bincount(inverse, tangents[:, 0] * tangents[:, 1]) / weights
        program = self._build_program(rows, horizon, budget, DEFAULT_DIGITS)
        lower, witnesses = program.prove_proposal(log_slopes.tolist(), weights.tolist())
        if float(to_fmpq(lower) / self._cost_unit) < value * (1 - _MAX_PROPOSAL_ERROR):
            return None
        return self._build_proof(horizon, rows, lower, witnesses)

    def _may_need_exploration(self, horizon: int, log_budget: float) -> bool:
        """Return whether floats leave it possible that an optimal control alone violates some row."""
        information = float(horizon) * self._divergences[:, 0]
        return bool((log(horizon) + self._log_gaps - log_budget - information > -_MAX_PROPOSAL_ERROR).any())

    def _build_program(self, rows: Indices, horizon: int, budget: Fraction, digits: int) -> HorizonProgram:
        q = to_fmpq(budget) / horizon / self._gaps[rows]
        float_q = np.array([to_guarded_float(value) for value in q])
        program = self._program.extract_subprogram(rows, self._program.controls)
        return HorizonProgram(program, horizon, q, float_q, clamp_digits(digits))

    def _build_proof(self, horizon: int, rows: Indices, lower: Fraction, witnesses: dict[int, Witness]) -> HorizonProof:
        alternatives = self._program.alternatives[rows]
        return HorizonProof(
            horizon, lower, {self._names[alternatives[row]]: witnesses[row] for row in sorted(witnesses)}
        )


@dataclass(frozen=True)
class BallSearch:
    """A coarser and slower ``search`` in ball arithmetic, for programs that are too ill-conditioned for floats."""

    search: HorizonSearch

    def find_best_horizon(self, max_horizon: int, log_budget: float, log_min_value: float = -np.inf) -> int:
        """Return the best of ``max_horizon`` and the powers of two below it."""
        horizons = [max_horizon, *(2**exponent for exponent in range((max_horizon - 1).bit_length()))]
        return max(horizons, key=lambda horizon: self.estimate_log_bound(horizon, log_budget))

    def estimate_log_bound(self, horizon: int, log_budget: float) -> float:
        """Return the logarithm of the bound at exactly ``horizon``."""
        lower = self.search.solve_precisely(horizon, compute_exp(log_budget, DEFAULT_DIGITS), DEFAULT_DIGITS).lower
        return compute_log(lower) if lower else -np.inf


def _select_stronger(first: HorizonProof, second: HorizonProof) -> HorizonProof:
    return first if first.lower > second.lower else second


def clamp_digits(digits: int) -> int:
    """Clamp ``digits`` to the range that ``HorizonProgram`` supports."""
    return min(max(digits, DEFAULT_DIGITS), _MAX_DIGITS)


def _clamp_divergences(program: CoveringProgram) -> Floats:
    """Return the matrix of ``program``, with each entry outside the float range replaced by 0 or ``_MAX_FLOAT``."""
    matrix = program.matrix.copy()
    for row, column in np.argwhere(np.isnan(matrix)).tolist():
        (enclosure,) = program.get_enclosures([row], [column], 64)
        matrix[row, column] = _MAX_FLOAT if enclosure > 1 else 0.0
    return matrix
