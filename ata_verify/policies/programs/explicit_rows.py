"""The float regret program of a class that has a closest alternative for each control."""

from fractions import Fraction
from math import inf
from typing import Any, cast

import numpy as np

from ata_verify.arithmetic.array_types import Floats
from ata_verify.model.classes import ContinuousClass
from ata_verify.model.goals import Goal, Region
from ata_verify.model.instance import Instance
from ata_verify.policies.programs.base import Estimate
from ata_verify.policies.programs.convex import ConvexProgram
from ata_verify.policies.programs.covering import solve_covering
from ata_verify.policies.programs.misfit import compute_divergences


class ExplicitRowProgram(ConvexProgram):
    """A linear program at the fit of ``ConvexProgram``."""

    is_costly = False

    @classmethod
    def accepts(cls, instance: Instance, goal: Goal) -> bool:
        return instance.model_class.has_explicit_rows(goal, instance)

    def validate_size(self) -> None:
        """Accept every size, since there is no Newton system over the regions."""

    def compute_rates(self, estimate: Estimate, warm_start: Any, tolerance: float) -> tuple[Floats, None]:
        costs = self.compute_costs(estimate)
        closest_means = self._find_closest_means(estimate.means, np.flatnonzero(costs).tolist())
        rows, controls = np.nonzero(closest_means != estimate.means)
        matrix = np.zeros(closest_means.shape)
        with np.errstate(all="ignore"):
            entries = (closest_means[rows, controls] - self.reward_offsets[controls]) / self.reward_slopes[controls]
            is_reachable = (self.family.min_mean <= entries) & (entries < self.family.max_mean)
            divergences = compute_divergences(
                self.family, estimate.entries[controls], entries, self.variances[controls]
            )
        matrix[rows, controls] = np.where(is_reachable, divergences, inf)
        return solve_covering(costs, matrix), None

    def _find_closest_means(self, means: Floats, controls: list[int]) -> Floats:
        """Return a row for each region that constrains the program: the mean rewards of its closest member."""
        if self.chain:
            return self.chain.raise_controls(means, controls, means.max())
        exact_means = list(map(Fraction, means.tolist()))
        best_mean = exact_means[means.argmax()]
        regions = [Region.above(control, best_mean) for control in controls]
        closest = cast(ContinuousClass, self.instance.model_class).find_closest_alternatives(exact_means, regions)
        closest_means = np.tile(means, (len(closest), 1))
        for row, changed_means in zip(closest_means, closest.values(), strict=True):
            row[list(changed_means)] = list(changed_means.values())
        return closest_means
