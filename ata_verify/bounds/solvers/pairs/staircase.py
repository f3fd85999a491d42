"""Refine approximate rates to any accuracy by Newton's method on the binding pairs. Nothing here is proved.

Two curves z·kl(μ, ·) on the same side of the answer cross at most once, so the binding pairs form a *staircase*:
a path from the first row and column to the last, on which each step advances the row, the column or both. A step
that advances both starts a new component. The graph has no cycle, so a Newton step takes linear time.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from flint import arb

from ata_verify.arithmetic.log_remainder import Numbers
from ata_verify.arithmetic.number_arrays import get_midpoints, to_balls
from ata_verify.bounds.solvers.pairs.program import Pair, PairCosts, PairDerivatives, PairProgram

_MAX_NEWTON_STEPS = 40
_MAX_PIVOTS = 100
_MAX_LOG_STEP = 0.5


@dataclass(frozen=True)
class Staircase:
    """Rates at which each of ``pairs`` costs 1, and the dual weights of those pairs, both to the tolerance.

    If Newton's method diverged, these are its last finite iterate, and ``is_solved`` is false.
    """

    pairs: list[Pair]
    rates: Numbers
    weights: Numbers
    costs: PairCosts
    is_solved: bool


def find_staircase(program: PairProgram, rates: Numbers) -> list[Pair]:
    """Return the pairs that seem to bind at the nearly optimal ``rates``, by the northwest-corner rule."""
    rows, columns = program.get_all_pairs()
    if rows.size == 1 or columns.size == 1:
        return [(row, column) for row in rows.ravel().tolist() for column in columns.ravel().tolist()]
    costs = program.compute_costs(rows, columns, rates[rows], rates[columns])
    supplies = program.costs.copy()
    row, column = 0, program.row_count
    pairs: list[Pair] = []
    is_slack = []
    while True:
        index = row, column - program.row_count
        row_load, column_load = costs.row_divergences[index], costs.column_divergences[index]
        is_row_exhausted = supplies[row] / row_load < supplies[column] / column_load
        weight = supplies[row] / row_load if is_row_exhausted else supplies[column] / column_load
        supplies[row] -= weight * row_load
        supplies[column] -= weight * column_load
        pairs.append((row, column))
        used_share = max(weight * row_load / program.costs[row], weight * column_load / program.costs[column])
        is_slack.append(costs.totals[index] - 1 > used_share)

        is_last_row, is_last_column = row == program.row_count - 1, column == len(rates) - 1
        if is_last_row and is_last_column:
            break
        if is_last_column or (is_row_exhausted and not is_last_row):
            row += 1
        else:
            column += 1
    for position in reversed(range(len(pairs))):
        if is_slack[position] and _is_corner(pairs, position):
            del pairs[position]
    return pairs


def refine_staircase(program: PairProgram, pairs: list[Pair], rates: Numbers, tolerance: arb) -> Staircase | None:
    """Return the optimal staircase, starting from a nearby one; ``None`` if the iteration does not converge."""
    rates = get_midpoints(to_balls(rates))
    visited: set[tuple[Pair, ...]] = set()
    while tuple(pairs) not in visited and len(visited) < _MAX_PIVOTS:
        visited.add(tuple(pairs))
        staircase = _solve_equalities(program, pairs, rates, tolerance)
        if staircase is None:
            return None
        if staircase.is_solved:
            rates = staircase.rates
        # If the equalities are inconsistent, the weights diverge, and those of the pairs at fault become negative.
        if negative_pair := _find_negative_corner(program, staircase, tolerance):
            pairs = [pair for pair in pairs if pair != negative_pair]
        elif not staircase.is_solved:
            return None
        elif violated_pair := _find_violated_corner(program, staircase, tolerance):
            pairs = sorted([*pairs, violated_pair])
        else:
            return staircase
    return None


def _is_corner(pairs: list[Pair], position: int) -> bool:
    """Return whether the pair at ``position`` shares its row with one neighbour and its column with the other."""
    if not 0 < position < len(pairs) - 1:
        return False
    (previous_row, previous_column), _, (next_row, next_column) = pairs[position - 1 : position + 2]
    return next_row - previous_row == next_column - previous_column == 1


def _find_negative_corner(program: PairProgram, staircase: Staircase, tolerance: arb) -> Pair | None:
    """Return the pair with the most negative weight. Any pair but a corner has a leaf, and so a positive weight."""
    worst_share, worst_pair = -tolerance, None
    for position, (row, column) in enumerate(staircase.pairs):
        if _is_corner(staircase.pairs, position):
            row_load = staircase.costs.row_divergences[position] / program.costs[row]
            column_load = staircase.costs.column_divergences[position] / program.costs[column]
            share = staircase.weights[position] * (row_load + column_load)
            if share < worst_share:
                worst_share, worst_pair = share, (row, column)
    return worst_pair


def _find_violated_corner(program: PairProgram, staircase: Staircase, tolerance: arb) -> Pair | None:
    """Return the cheapest of the pairs that could join two components, if it costs less than 1."""
    corners = []
    for (row, column), (next_row, next_column) in pairwise(staircase.pairs):
        if row != next_row and column != next_column:
            corners += [(row, next_column), (next_row, column)]
    if not corners:
        return None
    rows, columns = np.array(corners).T
    totals = program.compute_costs(rows, columns, staircase.rates[rows], staircase.rates[columns]).totals
    cheapest = int(totals.argmin())
    return corners[cheapest] if totals[cheapest] < 1 - tolerance else None


def _solve_equalities(program: PairProgram, pairs: list[Pair], rates: Numbers, tolerance: arb) -> Staircase | None:
    """Minimize the total cost subject to a cost of 1 on each of ``pairs``."""
    rows, columns = np.array(pairs).T
    staircase = None
    for _ in range(_MAX_NEWTON_STEPS):
        costs = program.compute_costs(rows, columns, rates[rows], rates[columns])
        weights, imbalance = _compute_weights(program, pairs, costs)
        error = imbalance + np.abs(costs.totals - 1).sum()
        if not error.is_finite():
            break
        staircase = Staircase(pairs, rates, weights, costs, is_solved=error < tolerance)
        if staircase.is_solved:
            break
        derivatives = program.compute_derivatives(rows, columns, rates, costs)
        steps = _compute_newton_steps(pairs, derivatives, weights * costs.totals, program.costs * rates)
        largest_step = np.abs(steps).max()
        if largest_step > _MAX_LOG_STEP:
            steps = steps * (_MAX_LOG_STEP / largest_step)
        rates = get_midpoints(rates + rates * steps)
    return staircase


def _compute_weights(program: PairProgram, pairs: list[Pair], costs: PairCosts) -> tuple[Numbers, arb]:
    """Return the weights that exhaust the cost of each node but a component's first row, and those rows' error."""
    supplies = program.costs.tolist()
    weights = np.empty(len(pairs), dtype=object)
    imbalance = arb(0)
    for position in reversed(range(len(pairs))):
        row, column = pairs[position]
        previous_row, previous_column = pairs[position - 1] if position else (-1, -1)
        row_load, column_load = costs.row_divergences[position], costs.column_divergences[position]
        if column == previous_column:
            weights[position] = weight = (supplies[row] / row_load).mid()
            supplies[column] -= weight * column_load
        else:
            weights[position] = weight = (supplies[column] / column_load).mid()
            supplies[row] -= weight * row_load
            if row != previous_row:
                imbalance += abs(supplies[row] / program.costs[row])
    return weights, imbalance


def _compute_newton_steps(
    pairs: list[Pair], derivatives: PairDerivatives, multipliers: Numbers, node_costs: Numbers
) -> Numbers:
    """Return the relative change of each rate: ``offset + slope * t``, with one free variable t in each component."""
    offsets = np.full(len(node_costs), arb(0), dtype=object)
    slopes = np.full(len(node_costs), arb(1), dtype=object)
    components = np.zeros(len(node_costs), dtype=np.intp)
    previous_row = previous_column = component = -1
    for (row, column), log_total, row_share, column_share, _ in zip(pairs, *derivatives, strict=True):
        # Solve the linearized equality log f = 0 for the node that this pair adds to the staircase.
        if column == previous_column:
            offsets[row] = -(log_total + column_share * offsets[column]) / row_share
            slopes[row] = -column_share * slopes[column] / row_share
        else:
            component += row != previous_row
            offsets[column] = -(log_total + row_share * offsets[row]) / column_share
            slopes[column] = -row_share * slopes[row] / column_share
        components[row] = components[column] = component
        previous_row, previous_column = row, column

    rows, columns = np.array(pairs).T
    slope_differences = slopes[rows] - slopes[columns]
    pair_terms = multipliers * derivatives.curvatures * slope_differences
    node_terms = node_costs * slopes
    gradients = np.zeros(component + 1, dtype=object)
    hessians = np.zeros(component + 1, dtype=object)
    np.add.at(gradients, components, node_terms * (1 + offsets))
    np.add.at(gradients, components[rows], pair_terms * (offsets[rows] - offsets[columns]))
    np.add.at(hessians, components, node_terms * slopes)
    np.add.at(hessians, components[rows], pair_terms * slope_differences)
    return get_midpoints(offsets - slopes * (gradients / hessians)[components])
