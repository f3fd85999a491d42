"""The regret goal in symbols: the program's columns, their costs, and the test for an alternative."""

from ata_verify.symbolic.algebra.rational_functions import subtract_cached
from ata_verify.symbolic.conditions import (
    NON_POSITIVE,
    NON_ZERO,
    POSITIVE,
    ZERO,
    Clause,
    build_disjunction,
    constrain_all,
    constrain_any,
)
from ata_verify.symbolic.evaluation import Point
from ata_verify.symbolic.goal import Alternatives, SymbolicGoal
from ata_verify.symbolic.instance import SymbolicInstance
from ata_verify.symbolic.laws import SymbolicLaw


class SymbolicRegret(SymbolicGoal):
    """The regret goal. The columns are the controls with a mean below ``best_mean``, and their costs are the gaps."""

    def __init__(self, instance: SymbolicInstance, theta: int, point: Point) -> None:
        super().__init__(instance, theta, point)
        means = instance.means[theta]
        self.best_mean = means[0]
        for mean in means:
            if point.get_sign(subtract_cached(mean, self.best_mean)) > 0:
                self.best_mean = mean
        gaps = [subtract_cached(self.best_mean, mean) for mean in means]
        self.costs = {control: gap for control, gap in enumerate(gaps) if point.get_sign(gap)}
        self.answer = tuple(control for control in range(len(means)) if control not in self.costs)
        self.clauses = constrain_all([gaps[control] for control in self.answer], ZERO)
        self.clauses += constrain_all(self.costs.values(), POSITIVE)

    def classify_parameter(self, other: int) -> tuple[bool, list[Clause]]:
        laws, other_laws = self.instance.laws[self.theta], self.instance.laws[other]
        differences = [
            subtract_cached(a, b)
            for control in self.answer
            for a, b in zip(laws[control], other_laws[control], strict=True)
        ]
        distinguishable = constrain_any(differences, NON_ZERO)
        if not distinguishable:  # The empty condition is always true.
            return False, []
        # Where the laws of the optimal controls agree, so do their means.
        other_means = dict.fromkeys(self.instance.means[other][control] for control in self.costs)
        gains = [subtract_cached(mean, self.best_mean) for mean in other_means]
        get_sign = self.point.get_sign
        if not any(map(get_sign, differences)) and any(get_sign(gain) > 0 for gain in gains):
            return True, constrain_all(differences, ZERO) + constrain_any(gains, POSITIVE)
        return False, build_disjunction(distinguishable, constrain_all(gains, NON_POSITIVE))

    def find_unstructured_alternatives(self) -> Alternatives:
        return Alternatives([self.raise_to_best_mean(control) for control in self.costs])

    def raise_to_best_mean(self, control: int) -> dict[int, SymbolicLaw]:
        """Return the alternative in which ``control`` has the best mean, and no other law changes."""
        return {control: self.instance.build_law_with_mean(control, self.best_mean)}
