"""Identification of the best control, or of the best m."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from ata_verify.arithmetic.array_types import Indices, Mask
from ata_verify.caller_syntax import format_option
from ata_verify.conversion.fields import MAX_CONTROLS
from ata_verify.conversion.scalars import format_literal, parse_integer
from ata_verify.errors import InputError, format_value
from ata_verify.model.confusion_sets import ConfusionIndex
from ata_verify.model.goals.base import Region
from ata_verify.model.goals.exploration import ExplorationGoal, parse_delta
from ata_verify.model.parameter_table import ParameterTable


@dataclass(frozen=True)
class TopM(ExplorationGoal):
    """Name the ``top`` controls with the highest mean rewards. In an alternative, another control beats one of them."""

    name = "top-m"
    answer_label = "top"
    compares_controls = True
    keywords: ClassVar[tuple[str, ...]] = ("top", "delta")

    top: int

    @classmethod
    def from_keywords(cls, **keywords: Any) -> Self:
        if keywords["top"] is None:
            raise InputError(f"the goal top-m needs the number of controls to find, such as {format_option('top', 2)}")
        return cls(parse_integer(keywords["top"], "top", maximum=MAX_CONTROLS), delta=parse_delta(keywords["delta"]))

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "top": self.top}

    def validate_table(self, table: ParameterTable) -> None:
        control_count = len(table.controls)
        if control_count == 1:
            raise InputError(f"{self.name} needs at least 2 controls, but the instance has 1", parameter="goal")
        if self.top >= control_count:
            reason = f"{self.top} is not between 1 and {control_count - 1:,}, one less than the number of controls"
            raise InputError(reason, parameter="top")

    def get_answers(self, table: ParameterTable, thetas: int | slice) -> Mask:
        ranks = table.mean_rank[thetas]
        edge_ranks = np.partition(ranks, -self.top)[..., -self.top, None]
        return np.asarray(ranks >= edge_ranks)

    def find_tied_parameters(self, table: ParameterTable) -> Indices:
        return np.flatnonzero(self.get_answers(table, slice(None)).sum(axis=1) > self.top)

    def describe_tie(self, table: ParameterTable, theta: int) -> str:
        ranks = table.mean_rank[theta]
        edge_rank = ranks[self.get_answer(table, theta)].min()
        first, second = (format_value(table.controls[u]) for u in np.flatnonzero(ranks == edge_rank)[:2].tolist())
        mean = format_literal(table.mean_levels[edge_rank])
        answer = "the best control" if self.top == 1 else f"the set of the top {self.top}"
        return f"{first} and {second} are tied at {mean}, so {answer} is not unique"

    def format_region(self, region: Region, controls: Sequence[str]) -> str:
        higher, lower = region.controls
        return f"{controls[lower]} > {controls[higher]}"

    def get_regions(self, table: ParameterTable, theta: int) -> list[Region]:
        is_in_answer = self.get_answers(table, theta)
        others = np.flatnonzero(~is_in_answer).tolist()
        return [Region.swap(higher, lower) for higher in np.flatnonzero(is_in_answer).tolist() for lower in others]

    def find_alternatives(self, confusions: ConfusionIndex, theta: int) -> Indices:
        table = confusions.table
        is_in_answer = self.get_answers(table, theta)
        lowest_in_answer = table.mean_rank[:, is_in_answer].min(axis=1)
        highest_outside = table.mean_rank[:, ~is_in_answer].max(axis=1)
        return np.flatnonzero(highest_outside > lowest_in_answer)


@dataclass(frozen=True)
class BestArm(TopM):
    """Name the control with the highest mean reward."""

    name = "best-arm"
    answer_label = "best"
    keywords = ("delta",)

    top: int = field(default=1, init=False, repr=False)

    @classmethod
    def from_keywords(cls, **keywords: Any) -> Self:
        return cls(delta=parse_delta(keywords["delta"]))

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name}
