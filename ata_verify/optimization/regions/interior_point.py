"""A primal-dual interior-point method for a ``RegionProgram``, in floats or in balls. It proves nothing."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from math import inf, isfinite, sqrt

import numpy as np

from ata_verify.arithmetic.array_types import Mask
from ata_verify.arithmetic.number_arrays import Array, get_midpoints, to_balls, to_floats
from ata_verify.optimization.regions.newton_system import Iterate, NewtonSystem
from ata_verify.optimization.regions.program import RegionProgram

_MAX_ITERATIONS = 300
_MAX_STALLED_ITERATIONS = 50
_MAX_FINAL_STALLED_ITERATIONS = 8  # Below `_FINAL_ERROR`, a stall comes from rounding and does not end.
_FINAL_ERROR = 1e-6
_START_INFORMATION = (1e3, 1e9)  # The iterations stall if the start is too far below the optimal value.
_INFEASIBILITY_FACTOR = 0.4  # With more, the gap outruns the residuals of an ill-scaled program, which then stalls.
_MIN_CENTERING = 0.01
_MAX_BOUNDARY_MARGIN = 0.1
_MAX_DAMPED_ITERATIONS = 600
_MAX_CENTERED_INFEASIBILITY = 0.05
_DAMPED_CENTERING = 0.3
_DAMPED_STEP_FRACTION = 0.5  # Of the step to the boundary.
_MIN_VANISHING_DECREASE = 0.25  # A pure Newton step removes all of a vanishing variable, or half if it is degenerate.


@dataclass(frozen=True, eq=False)
class Proposal:
    """An approximate solution of a ``RegionProgram``.

    Attributes
    ----------
    iterate : Iterate
        The rates, and each region's weight, closest point and multipliers. All are positive.
    error : float
        An estimate of the relative duality gap, including the effect of the residuals.
    gap : float
        The relative duality gap alone. A proof may succeed at a small gap even if ``error`` is large.
    is_used : numpy.ndarray
        Whether each column's rate appears to have a positive limit.
    is_binding : numpy.ndarray
        Whether each region's weight appears to have a positive limit.
    """

    iterate: Iterate
    error: float
    gap: float
    is_used: Mask
    is_binding: Mask


type _StepRule = Callable[[NewtonSystem, Iterate], Iterate]
"""Maps the Newton system at an iterate, and its pure Newton step, to the next iterate."""


def iterate_proposals(program: RegionProgram, tolerance: float, start: Iterate | None = None) -> Iterator[Proposal]:
    """Yield a proposal at each iteration, until progress stops.

    The iterations aim at an error of ``tolerance``, and then go on. ``start`` may come from a nearby program.
    """
    take_step = partial(_take_long_step, tolerance=tolerance)
    cold_starts = (_create_start(program, information) for information in _START_INFORMATION)
    for iterate in chain([start] if start else [], cold_starts):
        best_error, stalled_count = inf, 0
        for proposal in islice(_iterate_from(program, iterate, take_step), _MAX_ITERATIONS):
            yield proposal
            stalled_count = 0 if proposal.error < 0.9 * best_error else stalled_count + 1
            best_error = min(best_error, proposal.error)
            max_stalled_count = _MAX_STALLED_ITERATIONS if best_error > _FINAL_ERROR else _MAX_FINAL_STALLED_ITERATIONS
            if stalled_count > max_stalled_count:
                break
        if best_error < _FINAL_ERROR:
            return


def iterate_damped_proposals(program: RegionProgram) -> Iterator[Proposal]:
    """Yield a proposal at each short step along the central path. This is slow, but needs no good start."""
    start = _create_start(program, _START_INFORMATION[-1])
    return islice(_iterate_from(program, start, _take_damped_step), _MAX_DAMPED_ITERATIONS)


def _iterate_from(program: RegionProgram, iterate: Iterate, take_step: _StepRule) -> Iterator[Proposal]:
    """Yield proposals until the arithmetic fails."""
    with suppress(ArithmeticError, np.linalg.LinAlgError):
        while True:
            with np.errstate(all="ignore"):
                system = NewtonSystem(program, iterate)
                predictor = system.solve_for_products(0)
                proposal = _create_proposal(system, predictor)
            if not isfinite(proposal.error):
                return
            yield proposal
            with np.errstate(all="ignore"):
                iterate = take_step(system, predictor)


def convert_start(program: RegionProgram, iterate: Iterate) -> Iterate | None:
    """Convert a float iterate to a start for ``program`` in balls, or return ``None`` if it is not strictly inside."""
    start = Iterate(*map(to_balls, iterate.get_arrays()))
    slacks = get_midpoints(program.compute_slacks(start.points))
    return replace(start, slacks=slacks) if (to_floats(slacks) > 0).all() else None


@np.errstate(all="ignore")
def _create_start(program: RegionProgram, least_information: float) -> Iterate:
    """Return an iterate with equal products, at which every region has at least ``least_information``."""
    values, _, _ = program.evaluate_divergence(program.starts)
    unit_rates = 1 / program.costs
    information = (program.gather_columns(unit_rates) * values).sum(axis=1)
    product = least_information / to_floats(information).min()
    weights = 1 / information
    weights = weights / to_floats(program.sum_by_column(weights[:, None] * values) / program.costs).max()
    slacks = program.compute_slacks(program.starts)
    multipliers = product / slacks.shape[1] / (weights[:, None] * slacks)
    return Iterate(unit_rates * product, program.costs, weights, product / weights, program.starts, multipliers, slacks)


def _sum_products(system: NewtonSystem) -> float:
    return sum(float(product.sum()) for product in system.products)


def _compute_mean_product(system: NewtonSystem) -> float:
    """Return the mean complementary product. The inequalities of one region count as one product."""
    return _sum_products(system) / (len(system.iterate.rates) + 2 * len(system.iterate.weights))


def _measure_infeasibility(system: NewtonSystem) -> float:
    """Return the largest relative error in the equations of the columns and of the regions."""
    residuals = system.residuals
    column_errors = to_floats(residuals.columns / system.program.costs)
    region_errors = to_floats(residuals.regions / (1 + system.iterate.surpluses + residuals.information))
    return float(np.abs(np.concatenate((column_errors, region_errors))).max())


def _measure_gap(system: NewtonSystem) -> float:
    return _sum_products(system) / float((system.program.costs * system.iterate.rates).sum())


def _create_proposal(system: NewtonSystem, predictor: Iterate) -> Proposal:
    iterate, gap = system.iterate, _measure_gap(system)
    is_used = to_floats(predictor.rates / iterate.rates) > -_MIN_VANISHING_DECREASE
    is_binding = to_floats(predictor.weights / iterate.weights) > -_MIN_VANISHING_DECREASE
    return Proposal(iterate, _measure_infeasibility(system) + gap, gap, is_used, is_binding)


def _take_long_step(system: NewtonSystem, predictor: Iterate, tolerance: float) -> Iterate:
    """Take Mehrotra's predictor-corrector step, or only recenter while the nonlinear residuals lag behind the gap."""
    iterate, gap = system.iterate, _measure_gap(system)
    allowed_infeasibility = gap if gap < tolerance / 3 else _INFEASIBILITY_FACTOR * sqrt(min(gap, 1))
    predictor_length, centering = 0.0, 1.0
    if _measure_infeasibility(system) <= allowed_infeasibility:
        predictor_length = min(1.0, _find_max_length(iterate, predictor))
        centering = max((1 - predictor_length) ** 3, _MIN_CENTERING)

    cross_terms = predictor.slacks * iterate.multipliers + iterate.slacks * predictor.multipliers
    inner_terms = (
        iterate.weights[:, None] * predictor.slacks * predictor.multipliers + predictor.weights[:, None] * cross_terms
    )
    damping = predictor_length**2
    corrections = (
        damping * predictor.rates * predictor.column_slacks,
        damping * predictor.weights * predictor.surpluses,
        damping * inner_terms,
    )
    step = system.solve_for_products(centering * _compute_mean_product(system), corrections)
    boundary_margin = min(_MAX_BOUNDARY_MARGIN, max(sqrt(gap), _MIN_CENTERING / 2))
    return iterate.advance(step, min(1.0, (1 - boundary_margin) * _find_max_length(iterate, step)))


def _take_damped_step(system: NewtonSystem, predictor: Iterate) -> Iterate:
    """Take a short step, which reduces the gap only near the central path."""
    is_centered = _measure_infeasibility(system) < _MAX_CENTERED_INFEASIBILITY
    step = system.solve_for_products(_compute_mean_product(system) * (_DAMPED_CENTERING if is_centered else 1))
    return system.iterate.advance(step, min(1.0, _DAMPED_STEP_FRACTION * _find_max_length(system.iterate, step)))


def _find_max_length(iterate: Iterate, step: Iterate) -> float:
    """Return the step length at which a variable that must be positive reaches 0."""
    pairs: list[tuple[Array, Array]] = list(zip(iterate.get_arrays(), step.get_arrays(), strict=True))
    decrease = max(-to_floats(change / value).min() for value, change in pairs if value is not iterate.points)
    return 1 / decrease if decrease > 0 else inf
