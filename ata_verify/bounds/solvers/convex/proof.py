"""Turn a numerical proposal into a proved interval. A poor proposal gives a wide interval, never a wrong one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

import numpy as np
from flint import arb, fmpq

from ata_verify.arithmetic.array_types import Indices
from ata_verify.arithmetic.decimals import round_decimal
from ata_verify.arithmetic.log_sum import to_fmpq, to_fraction
from ata_verify.arithmetic.number_arrays import Array, round_to_decimals, to_balls, to_floats
from ata_verify.bounds.region_solution import RegionMultipliers, RegionSolution, RegionWitness
from ata_verify.bounds.solvers.convex.problem import ConvexProblem, DualPoint
from ata_verify.errors import Undecided
from ata_verify.optimization.regions.interior_point import Proposal

GUARD_DIGITS = 8
"""The digits that witnesses and multipliers have beyond the result's."""

_RATE_GUARD_DIGITS = 3


@dataclass(frozen=True)
class _UpperProof:
    rates: dict[int, fmpq]
    points: list[DualPoint]
    shifts: list[dict[int, fmpq]]


def prove_proposal(
    problem: ConvexProblem, proposal: Proposal, digits: int, guard_digits: int = GUARD_DIGITS
) -> RegionSolution | None:
    """Return a solution with ``digits`` proved digits, or ``None``. Call it inside ``working_precision``.

    The rates outside ``proposal.is_used`` become 0.
    """
    witnesses = _prove_lower(problem, proposal, digits, guard_digits)
    lower = round_decimal(sum((witness.weight for witness in witnesses), Fraction(0)), digits + 2, "down")
    if not lower:
        return None
    if (proof := _prove_upper(problem, proposal, digits, guard_digits)) is None:
        return None
    costs = dict(zip(problem.columns.tolist(), problem.costs, strict=True))
    upper = round_decimal(sum((costs[u] * rate for u, rate in proof.rates.items()), fmpq(0)), digits + 2, "up")
    if (upper - lower) * 10**digits > upper:
        return None
    return RegionSolution(
        lower=lower,
        upper=upper,
        rates={control: to_fraction(rate) for control, rate in proof.rates.items()},
        binding_regions=[problem.inequalities[region].region for region in np.flatnonzero(proposal.is_binding)],
        build_witnesses=partial(list, witnesses),
        build_multipliers=partial(_build_multipliers, proof.points, proof.shifts, prove_empty_regions(problem)),
    )


def prove_empty_regions(problem: ConvexProblem) -> list[RegionMultipliers]:
    """Verify the Farkas multipliers, and return those that a certificate needs."""
    for point in problem.empty_regions:
        cost = problem.bound_cost(point, {}, 0)
        if cost is None or cost[0] < 0:
            raise Undecided("cannot prove that a region is empty")
    needed_points = [point for point in problem.empty_regions if point.constraints or point.orthogonal]
    return [point.to_multipliers({}, is_empty=True) for point in needed_points]


def _build_multipliers(
    points: Sequence[DualPoint], shifts: Sequence[Mapping[int, fmpq]], empty_regions: list[RegionMultipliers]
) -> list[RegionMultipliers]:
    return [*map(DualPoint.to_multipliers, points, shifts), *empty_regions]


def _prove_lower(problem: ConvexProblem, proposal: Proposal, digits: int, guard_digits: int) -> list[RegionWitness]:
    """Return exact witnesses, with weights that are scaled until no column's cost is exceeded."""
    regions = _select_witness_regions(proposal, digits)
    found = _find_witnesses(problem, proposal, regions, digits, guard_digits)
    if not found:
        return []

    regions = np.array(sorted(found))
    weights = round_to_decimals(proposal.iterate.weights[regions], digits + guard_digits)
    usage = _enclose_usage(problem, regions, np.stack([found[region][1] for region in regions.tolist()]), weights)
    if (weights < 0).any() or not all(share.is_finite() for share in usage):
        return []
    factor = 1 / max(share.upper() for share in usage)
    return [
        replace(found[region][0], weight=round_decimal(factor * weight, digits + _RATE_GUARD_DIGITS, "down", margin=-1))
        for region, weight in zip(regions.tolist(), weights, strict=True)
    ]


def _find_witnesses(
    problem: ConvexProblem, proposal: Proposal, regions: Indices, digits: int, guard_digits: int
) -> dict[int, tuple[RegionWitness, Array]]:
    """Round the point of each of ``regions`` to a witness with its offsets, omitting those that leave their region."""

    def round_points(regions: Indices, digit_count: int = digits + guard_digits) -> Array:
        return round_to_decimals(proposal.iterate.points[regions], digit_count)

    def move_to_start(regions: Indices, share_digits: int) -> Array:
        points, starts = round_points(regions), round_to_decimals(to_floats(problem.program.starts[regions]), 16)
        return np.asarray(points + (starts - points) * fmpq(1, 10**share_digits))

    # Rounding may push a point out of its region. A small step toward the region's interior point brings it back,
    # unless the region is thin, which takes more digits.
    candidate_builders: list[Callable[[Indices], Array]] = [
        lambda regions: problem.simplify_points(regions, round_points(regions), proposal.is_used, digits),
        round_points,
        partial(move_to_start, share_digits=digits + 4),
        partial(move_to_start, share_digits=digits + 2),
        partial(round_points, digit_count=2 * (digits + guard_digits)),
    ]
    found: dict[int, tuple[RegionWitness, Array]] = {}
    for build_candidates in candidate_builders:
        missing = np.setdiff1d(regions, list(found))
        if not len(missing):
            break
        results = zip(missing.tolist(), problem.build_witnesses(missing, build_candidates(missing)), strict=True)
        found.update((region, result) for region, result in results if result is not None)
    return found


def _select_witness_regions(proposal: Proposal, digits: int) -> Indices:
    """Return the binding regions, and as few others as keep all but a negligible part of the total weight."""
    weights = proposal.iterate.weights
    others = np.flatnonzero(~proposal.is_binding)
    others = others[np.argsort(to_floats(weights[others]))]
    omitted_shares = to_floats(np.cumsum(weights[others]) / weights.sum() * 10 ** (digits + 1))
    return np.setdiff1d(np.arange(len(weights)), others[omitted_shares <= 1])


def _enclose_usage(problem: ConvexProblem, regions: Indices, offsets: Array, weights: Array) -> Array:
    """Enclose Σ weight·divergence / cost for each column."""
    program = problem.program.select_regions(regions)
    divergences, _, _ = program.divergence(to_balls(program.means), to_balls(offsets), to_balls(program.variances))
    return to_balls(program.sum_by_column(divergences * weights[:, None]) / program.costs)


def _prove_upper(problem: ConvexProblem, proposal: Proposal, digits: int, guard_digits: int) -> _UpperProof | None:
    """Return rates and multipliers that prove a cost of at least 1 in every region, or ``None``."""
    iterate, is_used = proposal.iterate, proposal.is_used
    tolerance = fmpq(1, 10**digits)
    excess = tolerance / 20
    for _ in range(2):
        # A region's cost is homogeneous in the rates and the multipliers together.
        factor = arb(1 + excess) if iterate.rates.dtype == object else float(1 + excess)
        scaled = replace(iterate, rates=iterate.rates * factor, multipliers=iterate.multipliers * factor)
        # Rates are rounded up, because a conjugate can be −∞ just below the rate that its slope was computed for.
        used_rates = zip(problem.columns[is_used].tolist(), to_balls(scaled.rates[is_used]), strict=True)
        rates = {u: to_fmpq(round_decimal(rate, digits + _RATE_GUARD_DIGITS, "up", margin=1)) for u, rate in used_rates}
        points = problem.build_dual_points(scaled, is_used, digits + guard_digits)
        if points is None:
            return None
        least_cost, shifts = arb(2), []
        for point in points:
            cost = problem.bound_cost(point, rates, digits + guard_digits)
            if cost is None or not cost[0] > 1 - tolerance:
                return None
            least_cost = min(least_cost, arb(cost[0]).lower())
            shifts.append(cost[1])
        if least_cost > 1 + tolerance / 10**4:  # The margin lets the checker decide by intervals.
            return _UpperProof(rates, points, shifts)
        excess += to_fmpq(round_decimal(1 - least_cost + tolerance / 20, 2, "up"))
    return None
