"""The monitor of a best-arm policy's stopping rule (Garivier and Kaufmann 2016).

With i the control of highest mean, the statistic is the least over j ≠ i of

    n_i·kl(m_i, m) + n_j·kl(m_j, m),

where m is the mean of m_i and m_j, weighted by the counts (for Gaussians, by count / variance).
"""

from collections.abc import Mapping
from math import inf, isnan
from typing import Any

from ata_verify.conformance.monitor import VariantSet, Violation
from ata_verify.conformance.rules.rewards.divergences import DIVERGENCES, get_divisors
from ata_verify.conformance.rules.rewards.monitor import RewardMonitor
from ata_verify.policies.protocol import Task

BRANCHES = ("continue", "stop")
CONSERVATIVE = "conservative"
_ROUNDING_ERROR_PER_STEP = 1e-6  # The counts multiply the rounding error of kl in float32.


class StoppingMonitor(RewardMonitor):
    """Check when the policy stops and what it recommends. Any control may be sampled."""

    judges_stopping = True

    def __init__(self, task: Task, options: Mapping[str, Any], *, allows_late_stop: bool) -> None:
        super().__init__(task, options)
        self._threshold = options["threshold"]
        self._tolerance = options["tolerance"]
        self._delta = float(task.delta or 0)
        self._divergence = DIVERGENCES[task.family]
        self._divisors = get_divisors(task)
        self._allows_late_stop = allows_late_stop
        self._is_late = False

    def _check_choice_after_warmup(self, control: int) -> None:
        pass

    def compute_statistic(self) -> float:
        """Return Z(t), which is 0 while some control is unused."""
        means = self.statistics.means
        weights = [count / divisor for count, divisor in zip(self.statistics.counts, self._divisors, strict=True)]
        if not all(weights):
            return 0.0
        i = means.index(max(means))
        statistic = inf
        for j in range(len(means)):
            if j != i:
                pooled_mean = means[j] + (means[i] - means[j]) * weights[i] / (weights[i] + weights[j])
                cost = sum(weights[u] * self._divergence(means[u], pooled_mean) for u in (i, j))
                statistic = min(statistic, cost)
        return statistic

    def check_stop(self, recommendation: int | None) -> None:
        statistic = self.compute_statistic()
        variables = {"n_controls": len(self.use_counts), "delta": self._delta}
        thresholds = [self._threshold.evaluate(variables | {"t": self.step_count + offset}) for offset in (0, 1)]
        # Where the threshold is undefined, as log log t is at t = 1, the policy may stop or continue.
        lowest, highest = (-inf, inf) if any(map(isnan, thresholds)) else (min(thresholds), max(thresholds))
        tolerance = self._tolerance + _ROUNDING_ERROR_PER_STEP * self.step_count
        if recommendation is not None:
            if statistic < lowest - tolerance:
                comparison = self._format_comparison(statistic, thresholds[0])
                raise Violation("stop", f"the policy stopped before its statistic passed the threshold; {comparison}")
            self._check_recommendation(recommendation)
        elif statistic > highest + tolerance:
            if not self._allows_late_stop:
                comparison = self._format_comparison(statistic, thresholds[0])
                raise Violation("stop", f"the policy continued after its statistic passed the threshold; {comparison}")
            self._is_late = True
        self._branch_counts["continue" if recommendation is None else "stop"] += 1

    def _check_recommendation(self, recommendation: int) -> None:
        means = self.statistics.means
        allowed = [u for u, mean in enumerate(means) if mean >= max(means) - self._tolerance]
        if recommendation not in allowed:
            reason = f"a control with the highest mean is recommended; the rewards/uses are {self._format_statistics()}"
            raise Violation("recommend", reason, chosen=recommendation, allowed=allowed)

    def _format_comparison(self, statistic: float, threshold: float) -> str:
        return (
            f"with t = {self.step_count}, delta = {self._delta:g} and rewards/uses of {self._format_statistics()}, "
            f"Z = {statistic:.5f} and the threshold is {threshold:.5f}"
        )

    @property
    def variant_sets(self) -> set[VariantSet]:
        late_variants = frozenset([CONSERVATIVE])
        return {late_variants} if self._is_late else {frozenset(), late_variants}

    @property
    def reachable_branches(self) -> set[str]:
        return set(BRANCHES)
