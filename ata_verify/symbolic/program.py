"""The covering program of one parameter in symbols, with the condition under which it stays the same."""

from collections import defaultdict
from dataclasses import dataclass, replace

from ata_verify.model.goals import Goal
from ata_verify.symbolic.classes import SymbolicClass
from ata_verify.symbolic.conditions import POSITIVE, ZERO, Clause, constrain_all
from ata_verify.symbolic.evaluation import Point
from ata_verify.symbolic.exploration import SymbolicExploration
from ata_verify.symbolic.goal import Row, SymbolicGoal
from ata_verify.symbolic.instance import SymbolicInstance
from ata_verify.symbolic.laws import SymbolicLaw, get_boundaries
from ata_verify.symbolic.regret import SymbolicRegret
from ata_verify.symbolic.work_budget import charge_work


@dataclass(frozen=True)
class SymbolicProgram:
    """Minimize Σ costs[u]·c(u) subject to Σ row[u]·c(u) ≥ 1 for each row, wherever ``clauses`` hold."""

    answer: tuple[int, ...]
    B: tuple[int, ...] | None
    costs: Row
    rows: list[Row]
    clauses: list[Clause]

    def split_blocks(self) -> list[SymbolicProgram]:
        """Split into independent programs, which share no control."""
        block_by_control = {control: [control] for control in self.costs}
        for row in self.rows:
            block = block_by_control[min(row)]
            for control in row:
                if (other_block := block_by_control[control]) is not block:
                    block += other_block
                    block_by_control |= dict.fromkeys(other_block, block)
        rows_by_block = defaultdict(list)
        for row in self.rows:
            rows_by_block[block_by_control[min(row)][0]].append(row)
        return [
            replace(self, costs={u: self.costs[u] for u in sorted(block)}, rows=rows_by_block[control])
            for control, block in block_by_control.items()
            if control == block[0]
        ]


def build_symbolic_goal(instance: SymbolicInstance, goal: Goal, theta: int, point: Point) -> SymbolicGoal:
    """Return the counterpart of ``goal`` for the parameter ``theta``, at a ``point`` where the instance is valid."""
    if goal.is_exploration:
        return SymbolicExploration(instance, goal, theta, point)
    return SymbolicRegret(instance, theta, point)


def build_program(model_class: SymbolicClass, goal: SymbolicGoal) -> SymbolicProgram:
    """Build the program of a ``goal`` whose answer is not tied."""
    charge_work(len(model_class.instance.laws) * (10 + model_class.instance.control_count))
    alternatives = model_class.find_alternatives(goal)
    clauses = goal.clauses + alternatives.clauses
    distinct_rows = {}
    for laws in alternatives.laws:
        row, row_clauses = _build_row(model_class.instance, goal.theta, laws, goal.point)
        clauses += row_clauses
        if row is not None:
            distinct_rows[tuple(row.items())] = row
    rows = [*distinct_rows.values(), *alternatives.rows]
    return SymbolicProgram(goal.answer, alternatives.B, goal.costs, rows, clauses)


def _build_row(
    instance: SymbolicInstance, theta: int, alternative: dict[int, SymbolicLaw], point: Point
) -> tuple[Row | None, list[Clause]]:
    """Return the divergences to ``alternative`` by control, or None if one is infinite, and the condition for that."""
    laws = instance.laws[theta]
    changed_laws = {control: (laws[control], q) for control, q in alternative.items() if q != laws[control]}
    slack_pairs = [
        (boundary.get_slack(p), boundary.get_slack(q))
        for p, q in changed_laws.values()
        for boundary in get_boundaries(instance.family, len(p))
        if p[boundary.component] != q[boundary.component]
    ]
    for p_slack, q_slack in slack_pairs:
        if point.get_sign(p_slack) and not point.get_sign(q_slack):
            return None, constrain_all([p_slack], POSITIVE) + constrain_all([q_slack], ZERO)
    clauses = []
    for p_slack, q_slack in slack_pairs:
        if point.get_sign(p_slack):
            clauses += constrain_all([p_slack, q_slack], POSITIVE)
        else:
            clauses += constrain_all([p_slack], ZERO)
    row = {}
    for control, (p, q) in changed_laws.items():
        charge_work(400 * len(p))
        value = instance.variables.intern_divergence(instance.family, p, q, point.get_sign)
        if value:
            row[control] = value
        if divergence := instance.variables.divergences.get(value.key):
            clauses += constrain_all((argument for _, argument in divergence.logs), POSITIVE)
    return row, clauses
