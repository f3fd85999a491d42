"""Best-arm and top-m in the unstructured class: floats propose, Newton's method refines, and balls prove."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from flint import arb

from ata_verify.arithmetic.log_remainder import Numbers
from ata_verify.arithmetic.log_sum import to_fmpq
from ata_verify.arithmetic.precision import working_precision
from ata_verify.bounds.closed_form import ClosedForm
from ata_verify.bounds.region_solution import RegionSolution, round_interval, round_rate
from ata_verify.bounds.solvers.base import Solver
from ata_verify.bounds.solvers.pairs.best_arm import propose_best_arm_rates
from ata_verify.bounds.solvers.pairs.interior_point import propose_rates
from ata_verify.bounds.solvers.pairs.program import Node, PairProgram, build_nodes
from ata_verify.bounds.solvers.pairs.staircase import Staircase, find_staircase, refine_staircase
from ata_verify.bounds.solvers.pairs.witnesses import build_witnesses, create_binding_pair
from ata_verify.bounds.surd_closed_form import SurdClosedForm
from ata_verify.errors import InputError, Undecided, format_value
from ata_verify.model.goals import Goal, Region
from ata_verify.model.instance import Instance
from ata_verify.optimization.solution import Solution, get_required_bits

MAX_PAIRS = 1_000_000
_MAX_SCALAR_PAIRS = 60  # Up to this many, a loop over the pairs is faster than array operations.
_MIN_REFINED_DIGITS = 15  # Fewer would make the set of binding pairs depend on `digits`.
_GUARD_DIGITS = 3
_GUARD_BITS = 64


class _Attempt(NamedTuple):
    """Settings for one try. Later ones serve means that floats cannot resolve, and extreme ratios of variances."""

    precision_factor: int
    proposes_in_floats: bool
    propose_rates: Callable[[PairProgram], Numbers | None]


_ATTEMPTS = (
    _Attempt(1, proposes_in_floats=True, propose_rates=partial(propose_rates, start_exponent=0)),
    _Attempt(2, proposes_in_floats=True, propose_rates=partial(propose_rates, start_exponent=-0.5)),
    _Attempt(2, proposes_in_floats=False, propose_rates=partial(propose_rates, start_exponent=-0.25)),
    _Attempt(8, proposes_in_floats=False, propose_rates=partial(propose_rates, start_exponent=0)),
)
_SCALAR_ATTEMPT = _Attempt(1, proposes_in_floats=True, propose_rates=propose_best_arm_rates)


class PairSolver(Solver):
    """Solves a goal whose regions compare two controls, in the unstructured class of a one-parameter family."""

    @classmethod
    def accepts(cls, instance: Instance, goal: Goal) -> bool:
        is_unstructured = not instance.model_class.is_structured and instance.laws_are_means
        return is_unstructured and goal.compares_controls and instance.law_family.has_shifted_divergence

    def solve(self, theta: int) -> Solution:
        answer = self.goal.get_answer(self.instance, theta)
        pair_count = len(answer) * (len(self.instance.controls) - len(answer))
        if pair_count > MAX_PAIRS:
            reason = f"{len(answer):,} gives {pair_count:,} pairs of controls, past the limit of {MAX_PAIRS:,}"
            raise InputError(reason, parameter="top")
        nodes, row_count = build_nodes(self.instance, theta, answer)
        digits = max(self.digits, _MIN_REFINED_DIGITS)
        input_bits = max(to_fmpq(number).height_bits() for node in nodes for number in (node.mean, node.cost))
        is_small_best_arm = len(answer) == 1 and pair_count <= _MAX_SCALAR_PAIRS
        for attempt in (_SCALAR_ATTEMPT, *_ATTEMPTS) if is_small_best_arm else _ATTEMPTS:
            bits = get_required_bits(digits) + attempt.precision_factor * (_GUARD_BITS + input_bits)
            with working_precision(bits), np.errstate(all="ignore"):
                program = PairProgram.enclose(self.instance.law_family, nodes, row_count)
                staircase = _find_optimum(program, attempt, digits)
                if staircase and (solution := self._prove(program, nodes, staircase)):
                    return solution
        name = format_value(self.instance.parameters[theta])
        raise Undecided(f"Newton's method did not reach {self.digits} digits of {self.goal.symbol} for {name}")

    def _prove(self, program: PairProgram, nodes: list[Node], staircase: Staircase) -> RegionSolution | None:
        """Scale the rates and the weights until both are feasible; ``None`` if their values are too far apart."""
        rates = staircase.rates / _bound_min_cost(program, staircase)
        weights = _scale_weights(program, staircase)
        lower, upper = weights.sum(), (program.costs * rates).sum()
        if not (upper - lower) * 10 ** (self.digits + 1) < upper:
            return None
        control_rates = {}
        for node, rate in zip(nodes, rates, strict=True):
            for control, variance in zip(node.controls, node.variances, strict=True):
                control_rates[control] = round_rate(rate * to_fmpq(variance), self.digits)
        pairs = [
            create_binding_pair(nodes[row], nodes[column], weight, shift)
            for (row, column), weight, shift in zip(
                staircase.pairs, weights, staircase.costs.column_shifts, strict=True
            )
        ]
        binding = sorted(
            (higher, lower) for pair in pairs for higher in pair.row.controls for lower in pair.column.controls
        )
        return RegionSolution(
            *round_interval(lower, upper, self.digits),
            rates=dict(sorted(control_rates.items())),
            is_unique=True,  # Every rate is in a binding pair, whose cost is strictly concave off its rays.
            binding_regions=[Region.swap(*controls) for controls in binding],
            build_witnesses=partial(build_witnesses, pairs, self.digits),
        )

    def build_closed_form(self, theta: int, solution: Solution) -> ClosedForm | None:
        """Return 2·(σ₁ + σ₂)² / gap² if the laws have known variances and there are only two distinct means."""
        if not self.instance.variance or len(np.unique(self.instance.mean_rank[theta])) != 2:
            return None
        (row, column), _ = build_nodes(self.instance, theta, self.goal.get_answer(self.instance, theta))
        factor = 2 / (row.mean - column.mean) ** 2
        return SurdClosedForm(factor * (row.cost + column.cost), 2 * factor, row.cost * column.cost)


def _find_optimum(program: PairProgram, attempt: _Attempt, digits: int) -> Staircase | None:
    proposal_program = program.to_floats() if attempt.proposes_in_floats else program
    rates = attempt.propose_rates(proposal_program)
    if rates is None:
        return None
    tolerance = arb(10) ** -(digits + _GUARD_DIGITS)
    return refine_staircase(program, find_staircase(proposal_program, rates), rates, tolerance)


def _bound_min_cost(program: PairProgram, staircase: Staircase) -> arb:
    """Return a proved lower bound on the cost of every pair, whether or not it is in ``staircase``."""
    rows, columns = program.get_all_pairs()
    if len(staircase.pairs) == rows.size * columns.size:
        return _bound_minimum(staircase.costs.totals)
    rates = staircase.rates
    row_minima = [
        _bound_minimum(program.compute_costs(row, columns[0], rates[row], rates[columns[0]]).totals) for row in rows
    ]
    return _bound_minimum(row_minima)


def _scale_weights(program: PairProgram, staircase: Staircase) -> Numbers:
    """Return non-negative weights under which the divergences of no node sum to more than its cost."""
    weights = staircase.weights.copy()
    weights[weights < 0] = arb(0)
    rows, columns = np.array(staircase.pairs).T
    loads = np.zeros(len(program.costs), dtype=object)
    np.add.at(loads, rows, weights * staircase.costs.row_divergences)
    np.add.at(loads, columns, weights * staircase.costs.column_divergences)
    return weights * _bound_minimum(program.costs / loads)


def _bound_minimum(balls: Numbers) -> arb:
    """Return an exact number that is at most each of ``balls``, or NaN if one of them is not finite."""
    if not all(ball.is_finite() for ball in balls):
        return arb.nan()
    return arb(min(ball.lower() for ball in balls))
