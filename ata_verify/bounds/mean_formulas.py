"""The programs of the unstructured class of a one-parameter family, in floats. Nothing here is proved.

Policies compile these methods with Numba, so they use only that subset of Python.
"""

from math import inf
from typing import Any

from ata_verify.model.families import Family

# The blocks of a `work` vector. Each has an item for each control.
RATES = 0
ANSWER = 1  # 1 for a control in the answer, and otherwise 0.
MEANS = 2
RATIOS = 3  # The warm start: c(u) / c(best).
_COSTS = 4
_SLOPES = 5
BLOCK_COUNT = 6

_MIN_DIVERGENCE = 1e-24  # Closer means are tied.
_MAX_ITERATIONS = 200
_MAX_STEP_FACTOR = 4.0


class MeanFormulas:
    """Methods without instance state, which read the ``MEANS`` of ``work`` and write its other blocks."""

    def solve_regret(self, family: Family, variances: Any, work: Any) -> None:
        """Mark the controls with the best mean m*, and give each other control the rate 1 / kl(m, m*)."""
        size = len(variances)
        best_mean = -inf
        for control in range(size):
            best_mean = max(best_mean, work[MEANS * size + control])
        for control in range(size):
            mean = work[MEANS * size + control]
            divergence = family.compute_float_divergence(mean, best_mean, variances[control])
            work[ANSWER * size + control] = 0.0 if mean < best_mean else 1.0
            work[control] = 1 / max(divergence, _MIN_DIVERGENCE) if mean < best_mean else 0.0

    def solve_threshold(self, family: Family, variances: Any, work: Any, counts: Any, level: float) -> float:
        """Mark the controls above ``level``, set each rate to 1 / kl(m, level), and return the statistic."""
        size = len(variances)
        statistic = inf
        for control in range(size):
            mean = work[MEANS * size + control]
            divergence = family.compute_float_divergence(mean, level, variances[control])
            if level >= family.max_mean or (level <= family.min_mean and mean > level):
                divergence = inf  # No member of the class is on the other side.
            work[ANSWER * size + control] = 1.0 if mean > level else 0.0
            work[control] = 1 / max(divergence, _MIN_DIVERGENCE)
            statistic = min(statistic, counts[control] * divergence if counts[control] else 0.0)
        return statistic

    def mark_top(self, work: Any, size: int, top: int) -> int:
        """Mark the ``top`` highest means, with ties to the lower index. Return the last control that is marked."""
        for control in range(size):
            work[ANSWER * size + control] = 0.0
        best = 0
        for _ in range(top):
            best_mean = -inf
            for control in range(size):
                if work[MEANS * size + control] > best_mean and not work[ANSWER * size + control]:
                    best, best_mean = control, work[MEANS * size + control]
            work[ANSWER * size + best] = 1.0
        return best

    def compute_pair_statistic(self, family: Family, variances: Any, work: Any, counts: Any, cutoff: float) -> float:
        """Return the least cost of swapping a marked control with another, or the first that is at most ``cutoff``."""
        size = len(variances)
        statistic = inf
        for higher in range(size):
            if not work[ANSWER * size + higher]:
                continue
            for lower in range(size):
                if work[ANSWER * size + lower]:
                    continue
                if not counts[higher] or not counts[lower]:
                    return 0.0
                ratio = counts[lower] / counts[higher]
                higher_term, lower_term, _ = self.pool_pair(family, variances, work, higher, lower, ratio)
                statistic = min(statistic, counts[higher] * higher_term + counts[lower] * lower_term)
                if statistic <= cutoff:
                    return statistic
        return statistic

    def pool_pair(
        self, family: Family, variances: Any, work: Any, higher: int, lower: int, ratio: float
    ) -> tuple[float, float, float]:
        """Pool two means with the rates 1 and ``ratio``. Return their divergences, and the first one's derivative."""
        higher_mean = work[MEANS * len(variances) + higher]
        lower_mean = work[MEANS * len(variances) + lower]
        weight = ratio * variances[higher] / variances[lower] if family.has_variance else ratio
        shift = (higher_mean - lower_mean) * weight / (1 + weight)
        pooled_mean = higher_mean - shift
        variance = family.compute_variance(pooled_mean, variances[higher])
        return (
            family.compute_float_divergence(higher_mean, pooled_mean, variances[higher]),
            family.compute_float_divergence(lower_mean, pooled_mean, variances[lower]),
            shift * shift / (variance * ratio * (1 + weight)) if variance > 0 else 0.0,
        )

    def solve_best_arm(self, family: Family, variances: Any, work: Any, best: int, tolerance: float) -> None:
        """Set the rates of T*, starting from the ``RATIOS``. Controls that tie with ``best`` share all the weight."""
        size = len(variances)
        if self.weight_ties(family, variances, work, best):
            return
        cost = 1.0
        for _ in range(_MAX_ITERATIONS):
            cost, change = self.refine_ratios(family, variances, work, best)
            if change * change < tolerance:  # Newton's method squares its error.
                break
        for control in range(size):
            work[control] = (1.0 if control == best else work[RATIOS * size + control]) / cost

    def weight_ties(self, family: Family, variances: Any, work: Any, best: int) -> bool:
        """Set the rate to 1 for each control that ties with ``best``, and to 0 elsewhere. Return whether any does."""
        size = len(variances)
        best_mean = work[MEANS * size + best]
        variance = family.compute_variance(best_mean, variances[best])
        tie_count = 0
        for control in range(size):
            gap = best_mean - work[MEANS * size + control]
            is_tied = gap * gap <= 2 * _MIN_DIVERGENCE * variance
            work[control] = 1.0 if is_tied else 0.0
            tie_count += is_tied
        return tie_count > 1

    def refine_ratios(self, family: Family, variances: Any, work: Any, best: int) -> tuple[float, float]:
        """Take a Newton step. Return the common cost of the regions, and the largest relative change of a ratio.

        With a = kl(μ*, m) and b = kl(μ_j, m), the optimum has equal costs a + x·b, and Σ a / b = 1.
        """
        size = len(variances)
        numerator = 1.0
        denominator = 0.0
        least_cost = inf
        for control in range(size):
            if control == best:
                continue
            ratio = work[RATIOS * size + control] = work[RATIOS * size + control] or 1.0
            best_term, own_term, best_slope = self.pool_pair(family, variances, work, best, control, ratio)
            own_term = max(own_term, 1e-60)
            cost = best_term + ratio * own_term
            sensitivity = best_slope * cost / (ratio * own_term**3)  # Of a / b to the cost.
            numerator += sensitivity * cost - best_term / own_term
            denominator += sensitivity
            least_cost = min(least_cost, cost)
            work[_COSTS * size + control] = cost
            work[_SLOPES * size + control] = own_term
        target = max(numerator / denominator if denominator > 0 else 0.0, least_cost / _MAX_STEP_FACTOR, 1e-60)

        change = 0.0
        for control in range(size):
            if control != best:
                ratio = work[RATIOS * size + control]
                factor = 1 + (target - work[_COSTS * size + control]) / (ratio * work[_SLOPES * size + control])
                factor = min(max(factor, 1 / _MAX_STEP_FACTOR), _MAX_STEP_FACTOR)
                work[RATIOS * size + control] = ratio * factor
                change = max(change, abs(factor - 1))
        return target, change
