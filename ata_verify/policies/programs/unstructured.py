"""The float program of the unstructured class of a one-parameter family."""

from typing import Any

import numpy as np

from ata_verify.arithmetic.array_types import Floats
from ata_verify.bounds.mean_formulas import BLOCK_COUNT, MEANS, MeanFormulas
from ata_verify.errors import Undecided
from ata_verify.model.goals import Goal
from ata_verify.model.instance import Instance
from ata_verify.policies.programs.base import Estimate, FloatProgram

_FORMULAS = MeanFormulas()


class UnstructuredProgram(FloatProgram):
    """The estimate is the empirical means. Only top-m needs more than ``MeanFormulas``."""

    @classmethod
    def accepts(cls, instance: Instance, goal: Goal) -> bool:
        return not instance.model_class.is_structured and instance.laws_are_means

    def compute_rates(self, estimate: Estimate, warm_start: Any, tolerance: float) -> tuple[Floats, Any]:
        if self.top > 1:
            return self._solve_pairs(estimate), None
        size, variances = self.control_count, self.variances.tolist()
        work = self._create_work(estimate, warm_start)
        if not self.goal.is_exploration:
            _FORMULAS.solve_regret(self.family, variances, work)
            return np.where(self.build_answer_mask(estimate), 0.0, work[:size]), None
        if self.goal.compares_controls:
            _FORMULAS.solve_best_arm(self.family, variances, work, estimate.answer[0], tolerance)
        else:
            _FORMULAS.solve_threshold(self.family, variances, work, [1] * size, self.level)
        return np.array(work[:size]), work

    def measure_evidence(self, counts: Floats, entries: Floats, estimate: Estimate, cutoff: float) -> float:
        work, variances = self._create_work(estimate, None), self.variances.tolist()
        if not self.goal.compares_controls:
            return _FORMULAS.solve_threshold(self.family, variances, work, counts.tolist(), self.level)
        _FORMULAS.mark_top(work, self.control_count, self.top)
        return _FORMULAS.compute_pair_statistic(self.family, variances, work, counts.tolist(), cutoff)

    def _create_work(self, estimate: Estimate, warm_start: list[float] | None) -> list[float]:
        size = self.control_count
        work = list(warm_start or [0.0] * (BLOCK_COUNT * size))
        work[MEANS * size : (MEANS + 1) * size] = estimate.means.tolist()
        return work

    def _solve_pairs(self, estimate: Estimate) -> Floats:
        from ata_verify.bounds.solvers.pairs.interior_point import propose_rates
        from ata_verify.bounds.solvers.pairs.program import PairProgram

        order = np.roll(np.argsort(estimate.means), self.top)  # The answer and then the rest, by increasing mean.
        means, variances = estimate.means[order], self.variances[order]
        with np.errstate(all="ignore"):
            program = PairProgram(self.family, self.top, means, np.abs(means - means[-1]), variances)
            node_rates = propose_rates(program, -0.5)
            if node_rates is None:
                raise Undecided("the program at the estimate is outside the range of floats; rescale the instance")
            rows, columns = program.get_all_pairs()
            least_cost = program.compute_costs(rows, columns, node_rates[rows], node_rates[columns]).totals.min()
        rates = np.empty(self.control_count)
        rates[order] = node_rates * variances / least_cost
        return rates
