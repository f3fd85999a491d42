"""Classes with infinitely many members, and the explicit rows that some of them have for regret."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from typing import Any, ClassVar

import numpy as np

from ata_verify.arithmetic.array_types import Indices
from ata_verify.errors import InputError, format_value
from ata_verify.model.classes.base import ModelClass
from ata_verify.model.confusion_sets import ConfusionIndex
from ata_verify.model.divergence_table import DivergenceTable
from ata_verify.model.families import Family, Law
from ata_verify.model.goals import Goal, Region
from ata_verify.model.parameter_table import ParameterTable
from ata_verify.model.row_source import Rows, RowSource

type ClosestAlternatives = dict[int, dict[int, Fraction]]
"""By the control of each region that constrains the program, the means in which its closest member differs from θ."""


class ContinuousClass(ModelClass):
    """A class with infinitely many members, which the instance key ``structure`` selects.

    Attributes
    ----------
    has_closest_alternatives : bool
        Whether ``find_closest_alternatives`` is defined, which gives regret finitely many rows.
    constrains_mean_rewards : bool
        Whether those rows stay valid with custom rewards, because the class constrains nothing but mean rewards.
    """

    max_controls = 5000
    has_closest_alternatives: ClassVar[bool] = False
    constrains_mean_rewards: ClassVar[bool] = False

    def to_keys(self, controls: Sequence[str]) -> dict[str, Any]:
        return {"structure": self.name}

    def validate_parameters(self, table: ParameterTable) -> None:
        self.validate_family(table.law_family)
        for theta, name in enumerate(table.parameters):
            try:
                self.validate_means(self.get_constrained_means(table, theta), table.controls)
            except InputError as error:
                raise InputError(f"parameter {format_value(name)}: {error}") from None

    def validate_family(self, family: Family) -> None:
        """Raise ``InputError`` unless the class is defined for ``family``."""
        if not family.is_scalar:
            raise InputError(
                f'structure = "{self.name}" is a class of means, so it cannot go with {family.title} laws; '
                'use structure = "unstructured", or list the parameters and remove structure'
            )
        if not family.is_convex and not self.has_closest_alternatives:
            raise InputError(
                f'structure = "{self.name}" does not support the {family.title} family, whose divergence is not '
                'convex in the mean; use structure = "unstructured", or list the parameters and remove structure'
            )

    def get_constrained_means(self, table: ParameterTable, theta: int) -> Sequence[Fraction]:
        """Return the numbers that the class constrains: the family's means, which custom rewards do not change."""
        if table.laws_are_means:
            return table.get_means(theta)
        return [entry[0] for entry in table.get_entries(theta)]

    def validate_means(self, means: Sequence[Fraction], controls: Sequence[str]) -> None:
        """Raise ``InputError`` unless the vector ``means`` belongs to the class."""

    def has_explicit_rows(self, goal: Goal, table: ParameterTable) -> bool:
        constrains_rewards = table.laws_are_means or (table.law_family.is_scalar and self.constrains_mean_rewards)
        return self.has_closest_alternatives and constrains_rewards and not goal.is_exploration

    def find_closest_alternatives(self, means: Sequence[Fraction], regions: Sequence[Region]) -> ClosestAlternatives:
        """Return the mean rewards closest to ``means`` in the closure of each region, omitting redundant regions."""
        raise NotImplementedError

    def create_row_source(self, goal: Goal, confusions: ConfusionIndex, divergences: DivergenceTable) -> RowSource:
        return _ClosestAlternativeRows(self, goal, confusions.table)


class _ClosestAlternativeRows(RowSource):
    """A row for the closest alternative in each region, labelled by the control that it raises."""

    def __init__(self, model_class: ContinuousClass, goal: Goal, table: ParameterTable) -> None:
        self.labels = table.controls
        self._model_class = model_class
        self._goal = goal
        self._table = table

    def find_alternatives(self, theta: int) -> Indices:
        return np.array(list(self._find_closest(theta)), dtype=np.intp)

    def build_rows(self, theta: int, controls: Indices, alternatives: Indices | None = None) -> Rows:
        table = self._table
        closest = self._find_closest(theta, alternatives)
        # The alternatives have laws that the instance lacks, so each program gets its own divergence table.
        law_indices: dict[Law, int] = {}

        def register_law(law: Law) -> int:
            return law_indices.setdefault(law, len(law_indices))

        true_laws = np.array([register_law(table.get_law(theta, control)) for control in range(len(table.controls))])
        alternative_laws = np.tile(true_laws, (len(closest), 1))
        variances = [variance.as_integer_ratio() for variance in table.variance or ()]

        @cache  # Means repeat across rows, and integers hash much faster than fractions.
        def register_mean(mean: tuple[int, int], variance: tuple[int, int] | None) -> int:
            return register_law(table.law_family.build_law((Fraction(*mean),), variance and Fraction(*variance)))

        for row, changed_means in zip(alternative_laws, closest.values(), strict=True):
            row[list(changed_means)] = [
                register_mean(
                    _invert_reward(table, control, mean).as_integer_ratio(), variances[control] if variances else None
                )
                for control, mean in changed_means.items()
            ]
        divergences = DivergenceTable(table.law_family, list(law_indices))
        entry_keys = divergences.encode_pairs(true_laws[controls], alternative_laws.take(controls, 1))
        return Rows(divergences, np.array(list(closest), dtype=np.intp), entry_keys)

    def describe_alternative(self, label: str) -> str:
        return f"{label} raised"

    def _find_closest(self, theta: int, alternatives: Indices | None = None) -> ClosestAlternatives:
        regions = self._goal.get_regions(self._table, theta)
        if alternatives is not None:
            regions_by_control = {region.control: region for region in regions}
            regions = [regions_by_control[control] for control in alternatives.tolist()]
        if not self._table.laws_are_means and (rewards := self._table.rewards):
            regions = [region for region in regions if max(rewards[region.control]) > region.level]
        return self._model_class.find_closest_alternatives(self._table.get_means(theta), regions)


def _invert_reward(table: ParameterTable, control: int, mean_reward: Fraction) -> Fraction:
    """Return the family's mean at which ``control`` has ``mean_reward``."""
    if table.laws_are_means or table.rewards is None:
        return mean_reward
    failure_reward, success_reward = table.rewards[control]
    return (mean_reward - failure_reward) / (success_reward - failure_reward)
