"""Regret minimization."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from flint import fmpq

from ata_verify.arithmetic.array_types import Floats, Indices, Mask
from ata_verify.arithmetic.ranking import index_distinct
from ata_verify.model.confusion_sets import ConfusionIndex, ParameterGroups
from ata_verify.model.goals.base import Goal, IndexedCosts, Region
from ata_verify.model.parameter_table import ParameterTable


@dataclass(frozen=True)
class Regret(Goal):
    """Minimize the loss. A use costs its gap, and an alternative agrees with θ on O(θ) but has a better control."""

    name = "regret"
    symbol = "C"
    allocation_symbol = "α"
    allocation_latex = r"\alpha"
    quantity = "loss"
    scale = "log n"
    statement = "Every uniformly good scheme loses at least C·log n, asymptotically."

    def format_region(self, region: Region, controls: Sequence[str]) -> str:
        return controls[region.control]

    def get_answer(self, table: ParameterTable, theta: int) -> Indices:
        is_optimal: Mask = table.is_optimal[theta]
        return is_optimal.nonzero()[0]

    def get_columns(self, table: ParameterTable, theta: int) -> Indices:
        is_suboptimal: Mask = ~table.is_optimal[theta]
        return is_suboptimal.nonzero()[0]

    def get_costs(self, table: ParameterTable, theta: int, controls: Indices) -> tuple[list[fmpq], Floats]:
        best_rank = table.best_rank.item(theta)
        differences = table.mean_differences
        gaps = [differences[best_rank, rank] for rank in table.mean_rank[theta][controls].tolist()]
        return [exact for exact, _ in gaps], np.array([approximate for _, approximate in gaps])

    def index_costs(self, table: ParameterTable, thetas: Indices, controls: Indices) -> IndexedCosts:
        level_count = len(table.mean_levels)
        ranks = table.mean_rank[thetas[:, None], controls]
        rank_pairs, indices = index_distinct(table.best_rank[thetas, None] * level_count + ranks)
        gaps = [table.mean_differences[divmod(pair, level_count)] for pair in rank_pairs.tolist()]
        return IndexedCosts([exact for exact, _ in gaps], np.array([approximate for _, approximate in gaps]), indices)

    def group_parameters(self, confusions: ConfusionIndex) -> ParameterGroups:
        return confusions.groups

    def get_regions(self, table: ParameterTable, theta: int) -> list[Region]:
        best_mean = table.mean_levels[table.best_rank.item(theta)]
        return [Region.above(control, best_mean) for control in self.get_columns(table, theta).tolist()]

    def find_alternatives(self, confusions: ConfusionIndex, theta: int) -> Indices:
        return confusions[theta].B
