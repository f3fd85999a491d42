"""A class whose only constraints limit the difference of neighbouring means, such as a Lipschitz or a monotone one."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from math import inf

import numpy as np

from ata_verify.arithmetic.array_types import Floats, Indices
from ata_verify.model.classes.constraints import Constraints
from ata_verify.model.families import Family
from ata_verify.policies.lazy_kernel import LazyKernel

_BISECTION_STEPS = 44
_MIN_VARIANCE = 1e-150


@dataclass(frozen=True)
class Chain:
    """From control ``order[i]`` to the next, the mean rises by at most ``rises[i]``, or falls by ``falls[i]``.

    ``variance_coefficients`` are those of 1, m and m² in the family's variance function.
    """

    order: Indices
    rises: Floats
    falls: Floats
    variance_coefficients: Floats

    @staticmethod
    def from_constraints(constraints: Constraints, control_count: int, family: Family) -> Chain | None:
        """Return the chain, or None unless each constraint is μ_a − μ_b ≤ d with d ≥ 0 along a single path.

        The variance function must also be quadratic, as it is in every built-in family.
        """
        limits: dict[tuple[int, int], float] = defaultdict(lambda: inf)
        neighbours: list[set[int]] = [set() for _ in range(control_count)]
        for row, bound in zip(constraints.rows, constraints.bounds, strict=True):
            if sorted(row.values()) != [-1, 1] or not 0 <= bound < 1e100:
                return None
            lower, higher = sorted(row, key=row.__getitem__)
            limits[lower, higher] = min(limits[lower, higher], float(bound))
            neighbours[lower].add(higher)
            neighbours[higher].add(lower)
        order = [control for control in range(control_count) if len(neighbours[control]) == 1][:1]
        if constraints.features is not None or not order or max(map(len, neighbours)) > 2:
            return None
        while following := neighbours[order[-1]].difference(order[-2:]):
            order.append(following.pop())
        variance_coefficients = _find_variance_coefficients(family)
        if len(order) < control_count or variance_coefficients is None:
            return None
        rises = np.array([limits[first, second] for first, second in pairwise(order)])
        falls = np.array([limits[second, first] for first, second in pairwise(order)])
        return Chain(np.array(order), rises, falls, variance_coefficients)

    def raise_controls(self, means: Floats, controls: list[int], level: float) -> Floats:
        """Return a row for each of ``controls``: the least member above ``means`` that gives it the mean ``level``."""
        indices = np.argsort(self.order)
        falls, rises = (np.cumsum([0, *limits])[indices] for limits in (self.falls, self.rises))
        is_later = indices > indices[controls, None]
        distances = np.where(is_later, falls - falls[controls, None], rises[controls, None] - rises)
        return np.asarray(np.maximum(means, level - distances))

    def fit_means(self, weights: Floats, entries: Floats) -> Floats:
        """Return the member that minimizes Σ ``weights``·kl(``entries``, means), with a variance parameter of 1."""
        means = np.empty(len(entries))
        order = self.order
        means[order] = _fit_chain(weights[order], entries[order], self.rises, self.falls, self.variance_coefficients)
        return means


def _find_variance_coefficients(family: Family) -> Floats | None:
    """Return the coefficients of the variance function by finite differences; None if it is not quadratic."""
    if not (family.min_mean <= 0 and family.max_mean >= 1):
        return None
    values = [family.compute_variance(mean, 1.0) for mean in (0.0, 0.25, 0.5, 0.75)]
    first, second, third = (np.diff(values, order)[0] for order in (1, 2, 3))
    return None if third else np.array([values[0], 4 * first - 2 * second, 8 * second])


@LazyKernel
def _fit_chain(weights: Floats, entries: Floats, rises: Floats, falls: Floats, coefficients: Floats) -> Floats:
    """Fit by dynamic programming. The forward pass sets each mean to its best value given only the data up to it."""
    means = entries.copy()

    def compute_slope(index: int, mean: float) -> float:
        # The derivative of the least misfit up to `index`. Its mean moves the earlier ones while their limits bind.
        slope = 0.0
        while True:
            variance = coefficients[0] + mean * (coefficients[1] + mean * coefficients[2])
            slope += weights[index] * (mean - entries[index]) / max(variance, _MIN_VARIANCE)
            index -= 1
            if index < 0 or -falls[index] <= mean - means[index] <= rises[index]:
                return float(slope)
            mean += -rises[index] if mean > means[index] else falls[index]

    for index in range(1, len(means)):
        nearest = min(max(entries[index], means[index - 1] - falls[index - 1]), means[index - 1] + rises[index - 1])
        lower, upper = min(entries[index], nearest), max(entries[index], nearest)
        for _ in range(_BISECTION_STEPS if lower < upper else 0):
            middle = (lower + upper) / 2
            if compute_slope(index, middle) < 0:
                lower = middle
            else:
                upper = middle
        # An end that has not moved may be the minimizer exactly, as at an end of the domain.
        means[index] = upper if upper == max(entries[index], nearest) else lower
    for index in range(len(means) - 2, -1, -1):
        means[index] = min(max(means[index], means[index + 1] - rises[index]), means[index + 1] + falls[index])
    return means
