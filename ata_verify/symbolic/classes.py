"""The symbolic counterpart of each ``ModelClass``: membership and alternatives, with their conditions."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cache, cmp_to_key
from itertools import pairwise
from typing import Any

from ata_verify.errors import InputError
from ata_verify.model.classes import Lipschitz, ModelClass, Unimodal
from ata_verify.model.classes.finite import FiniteSet
from ata_verify.model.classes.unstructured import Unstructured
from ata_verify.model.goals import Goal
from ata_verify.model.instance import Instance
from ata_verify.symbolic.algebra.rational_functions import RationalFunction, subtract_cached
from ata_verify.symbolic.conditions import (
    NON_NEGATIVE,
    NON_POSITIVE,
    POSITIVE,
    Clause,
    constrain_all,
    constrain_any,
    is_satisfied,
)
from ata_verify.symbolic.evaluation import Point
from ata_verify.symbolic.goal import Alternatives, SymbolicGoal
from ata_verify.symbolic.instance import SymbolicInstance
from ata_verify.symbolic.regret import SymbolicRegret
from ata_verify.symbolic.work_budget import charge_work


class SymbolicClass(ABC):
    """The class of a symbolic ``instance``. ``model_class`` is the same class at the instance's sample point."""

    def __init__(self, instance: SymbolicInstance, model_class: Any) -> None:
        self.instance = instance
        self._entry_clauses = list(dict.fromkeys(instance.entry_clauses))

    @classmethod
    def supports_goal(cls, goal: Goal, sample: Instance) -> bool:
        """Return whether ``find_alternatives`` accepts the symbolic counterpart of ``goal``."""
        return not goal.is_exploration

    @abstractmethod
    def find_alternatives(self, goal: Any) -> Alternatives:
        """Return the alternatives that give the rows of the program for ``goal``."""

    def constrain_membership(self, point: Point) -> Iterable[Clause]:
        """Return the condition, near ``point``, that every parameter belongs to the class."""
        return ()

    def constrain_validity(self, point: Point) -> list[Clause]:
        """Return a condition under which the document is a valid instance.

        If it is false at ``point``, the document is invalid wherever its atoms have the same signs as there.
        """
        clauses = [*self.instance.divisor_clauses, *self._entry_clauses]
        for clause in clauses:
            if not is_satisfied([clause], point):
                return [clause]
        return [*clauses, *dict.fromkeys(self.constrain_membership(point))]


class _FiniteSet(SymbolicClass):
    @classmethod
    def supports_goal(cls, goal: Goal, sample: Instance) -> bool:
        return True

    def find_alternatives(self, goal: SymbolicGoal) -> Alternatives:
        laws = self.instance.laws
        members = []
        clauses = []
        for other in range(len(laws)):
            is_alternative, other_clauses = goal.classify_parameter(other)
            clauses += other_clauses
            if is_alternative:
                members.append(other)
        member_laws = [{control: laws[other][control] for control in goal.costs} for other in members]
        return Alternatives(member_laws, list(dict.fromkeys(clauses)), tuple(members))


class _ContinuousClass(SymbolicClass):
    def __init__(self, instance: SymbolicInstance, model_class: Any) -> None:
        super().__init__(instance, model_class)
        if not all(reward.is_constant for rewards in instance.rewards for reward in rewards):
            raise InputError("a continuous class cannot have rewards with symbols; remove one or the other")


class _Unstructured(_ContinuousClass):
    @classmethod
    def supports_goal(cls, goal: Goal, sample: Instance) -> bool:
        # The closest swap of two controls depends on the rates, and has a closed form only for two Gaussians.
        return not goal.compares_controls or len(sample.variance or ()) == 2

    def find_alternatives(self, goal: SymbolicGoal) -> Alternatives:
        return goal.find_unstructured_alternatives()


class _Unimodal(_ContinuousClass):
    def __init__(self, instance: SymbolicInstance, model_class: Unimodal) -> None:
        super().__init__(instance, model_class)
        self._neighbours: list[list[int]] = [[] for _ in range(instance.control_count)]
        for first, second in model_class.edges:
            self._neighbours[first].append(second)
            self._neighbours[second].append(first)

    def constrain_membership(self, point: Point) -> Iterator[Clause]:
        for means in self.instance.means:
            increases = [
                [means[neighbour] - mean for neighbour in neighbours]
                for mean, neighbours in zip(means, self._neighbours, strict=True)
            ]
            peaks = [u for u, steps in enumerate(increases) if all(point.get_sign(step) <= 0 for step in steps)]
            if len(peaks) > 1:
                yield from constrain_any(increases[peaks[0]] + increases[peaks[1]], POSITIVE)
                continue
            for control, steps in enumerate(increases):
                if control != peaks[0]:
                    yield from constrain_any(steps, POSITIVE)

    def find_alternatives(self, goal: SymbolicRegret) -> Alternatives:
        (peak,) = goal.answer
        return Alternatives([goal.raise_to_best_mean(control) for control in sorted(self._neighbours[peak])])


class _Lipschitz(_ContinuousClass):
    def __init__(self, instance: SymbolicInstance, model_class: Lipschitz) -> None:
        super().__init__(instance, model_class)
        (self._constant,) = instance.to_functions([instance.keys["lipschitz"]], [model_class.constant])
        positions = instance.keys.get("positions")
        self._positions = instance.to_functions(
            model_class.positions if positions is None else positions, model_class.positions
        )
        self._entry_clauses += constrain_all([self._constant], POSITIVE)

    def constrain_membership(self, point: Point) -> Iterator[Clause]:
        def compare_positions(first: int, second: int) -> int:
            return point.get_sign(self._positions[first] - self._positions[second])

        for left, right in pairwise(sorted(range(len(self._positions)), key=cmp_to_key(compare_positions))):
            distance = self._positions[right] - self._positions[left]
            yield from constrain_all([distance], POSITIVE)
            max_difference = self._constant * distance
            for means in self.instance.means:
                difference = means[left] - means[right]
                yield from constrain_all([max_difference - difference, max_difference + difference], NON_NEGATIVE)

    def find_alternatives(self, goal: SymbolicRegret) -> Alternatives:
        means = self.instance.means[goal.theta]
        charge_work(150 * len(goal.costs) ** 2)

        @cache
        def compute_lower_limit(offset: RationalFunction) -> RationalFunction:
            return goal.best_mean - self._constant * offset * goal.point.get_sign(offset)

        alternatives = []
        clauses = []
        for raised in goal.costs:
            laws = goal.raise_to_best_mean(raised)
            for control in goal.costs:
                if control == raised:
                    continue
                lower_limit = compute_lower_limit(subtract_cached(self._positions[control], self._positions[raised]))
                increase = subtract_cached(lower_limit, means[control])
                must_increase = goal.point.get_sign(increase) > 0
                if must_increase:
                    laws[control] = self.instance.build_law_with_mean(control, lower_limit)
                clauses += constrain_all([increase], NON_NEGATIVE if must_increase else NON_POSITIVE)
            alternatives.append(laws)
        return Alternatives(alternatives, clauses)


SYMBOLIC_CLASSES: dict[type[ModelClass], type[SymbolicClass]] = {
    FiniteSet: _FiniteSet,
    Unstructured: _Unstructured,
    Unimodal: _Unimodal,
    Lipschitz: _Lipschitz,
}


def get_symbolic_class(sample: Instance, goal: Goal) -> type[SymbolicClass]:
    """Return the counterpart of the class of ``sample``, or raise ``InputError`` if it has none for ``goal``."""
    model_class = sample.model_class
    if type(model_class) not in SYMBOLIC_CLASSES:
        reason = f"formulas are not available for {model_class.name!r}; compute the numerical bound instead"
        raise InputError(reason, parameter="structure")
    if not model_class.is_finite and not sample.laws_are_means:
        raise InputError(
            "formulas are not available for a continuous class with categorical laws or custom rewards; "
            "compute the numerical bound instead"
        )
    class_type = SYMBOLIC_CLASSES[type(model_class)]
    if not class_type.supports_goal(goal, sample):
        reason = (
            f"{goal.name} has no formula in this {model_class.name} class; compute the numerical bound instead "
            "(formulas cover finite sets, and in the unstructured class a threshold or two Gaussian controls)"
        )
        raise InputError(reason, parameter="goal")
    return class_type
