"""Identification of the controls above a threshold."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

import numpy as np

from ata_verify.arithmetic.array_types import Indices, Mask
from ata_verify.caller_syntax import format_option
from ata_verify.conversion.scalars import format_literal, parse_rational
from ata_verify.errors import InputError, format_value
from ata_verify.model.confusion_sets import ConfusionIndex
from ata_verify.model.goals.base import Region
from ata_verify.model.goals.exploration import ExplorationGoal, parse_delta
from ata_verify.model.parameter_table import ParameterTable


@dataclass(frozen=True)
class Threshold(ExplorationGoal):
    """Name the controls whose mean reward is above ``threshold``. In an alternative, some control changes sides."""

    name = "threshold"
    answer_label = "above"
    keywords = ("threshold", "delta")

    threshold: Fraction

    @classmethod
    def from_keywords(cls, **keywords: Any) -> Self:
        if keywords["threshold"] is None:
            raise InputError(f"the goal threshold needs its level, such as {format_option('threshold', 0.5)}")
        return cls(parse_rational(keywords["threshold"], "threshold"), delta=parse_delta(keywords["delta"]))

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "threshold": format_literal(self.threshold)}

    def validate_table(self, table: ParameterTable) -> None:
        family = table.law_family
        if table.laws_are_means and self.threshold not in family.domain:
            requirement = f"{family.title_with_article} mean {family.domain.describe()}"
            raise InputError(f"{requirement}, but this is {format_literal(self.threshold)}", parameter="threshold")

    def get_answers(self, table: ParameterTable, thetas: int | slice) -> Mask:
        return np.asarray(table.mean_rank[thetas] >= bisect_right(table.mean_levels, self.threshold))

    def _find_entries_below(self, table: ParameterTable, thetas: int | slice) -> Mask:
        return np.asarray(table.mean_rank[thetas] < bisect_left(table.mean_levels, self.threshold))

    def _find_tied_entries(self, table: ParameterTable, thetas: int | slice) -> Mask:
        return ~(self.get_answers(table, thetas) | self._find_entries_below(table, thetas))

    def find_tied_parameters(self, table: ParameterTable) -> Indices:
        return np.flatnonzero(self._find_tied_entries(table, slice(None)).any(axis=1))

    def describe_tie(self, table: ParameterTable, theta: int) -> str:
        control = format_value(table.controls[self._find_tied_entries(table, theta).argmax()])
        return f"{control} is exactly at the threshold {format_literal(self.threshold)}, so it is on neither side"

    def format_region(self, region: Region, controls: Sequence[str]) -> str:
        relation = "<" if region.coefficients[0] > 0 else ">"
        return f"{controls[region.control]} {relation} {format_literal(self.threshold)}"

    def get_regions(self, table: ParameterTable, theta: int) -> list[Region]:
        return [
            Region.below(control, self.threshold) if is_above else Region.above(control, self.threshold)
            for control, is_above in enumerate(self.get_answers(table, theta).tolist())
        ]

    def find_alternatives(self, confusions: ConfusionIndex, theta: int) -> Indices:
        table = confusions.table
        is_above = self.get_answers(table, slice(None))
        changes_side = np.where(is_above[theta], self._find_entries_below(table, slice(None)), is_above)
        return np.flatnonzero(changes_side.any(axis=1))
