"""An exploration goal in symbols: unit costs, and the alternatives that the goal's regions define."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import cast

import numpy as np

from ata_verify.arithmetic.array_types import Indices
from ata_verify.caller_syntax import format_option
from ata_verify.errors import InputError
from ata_verify.model.goals import Goal, Region
from ata_verify.model.parameter_table import ParameterTable
from ata_verify.symbolic.algebra.rational_functions import (
    RationalFunction,
    compute_square_root,
    subtract_cached,
    sum_functions,
)
from ata_verify.symbolic.conditions import NEGATIVE, NON_NEGATIVE, POSITIVE, Clause, constrain_all, constrain_any
from ata_verify.symbolic.evaluation import Point
from ata_verify.symbolic.goal import Alternatives, SymbolicGoal
from ata_verify.symbolic.instance import SymbolicInstance
from ata_verify.symbolic.work_budget import charge_work


@dataclass(frozen=True)
class _Level:
    """The value of ``function`` at ``point``, ordered exactly against other levels and fractions."""

    function: RationalFunction
    point: Point

    def _compare(self, other: _Level | Fraction) -> int:
        function = other.function if isinstance(other, _Level) else RationalFunction.from_value(other)
        return self.point.get_sign(subtract_cached(self.function, function))

    def __lt__(self, other: _Level | Fraction) -> bool:
        return self._compare(other) < 0

    def __gt__(self, other: _Level | Fraction) -> bool:
        return self._compare(other) > 0


@dataclass(frozen=True)
class _RankTable:
    """The attributes of ``ParameterTable`` that determine the regions, for one parameter with irrational means."""

    controls: tuple[str, ...]
    mean_levels: list[_Level]
    mean_rank: Indices


def _build_rank_table(controls: tuple[str, ...], means: list[RationalFunction], point: Point) -> ParameterTable:
    levels: list[_Level] = []
    ranks = {}
    for level in sorted(_Level(mean, point) for mean in dict.fromkeys(means)):
        if not levels or levels[-1] < level:
            levels.append(level)
        ranks[level.function] = len(levels) - 1
    return cast(ParameterTable, _RankTable(controls, levels, np.array([[ranks[mean] for mean in means]])))


class SymbolicExploration(SymbolicGoal):
    """An exploration ``goal``. Every control is a column with the cost 1."""

    def __init__(self, instance: SymbolicInstance, goal: Goal, theta: int, point: Point) -> None:
        super().__init__(instance, theta, point)
        self._compares_controls = goal.compares_controls
        means = instance.means[theta]
        table = _build_rank_table(instance.sample.controls, means, point)
        self.answer = tuple(goal.get_answer(table, 0).tolist())
        self.costs = dict.fromkeys(goal.get_columns(table, 0).tolist(), RationalFunction.from_value(1))
        self._regions = goal.get_regions(table, 0)
        self.is_tied = bool(len(goal.find_tied_parameters(table)))
        self.clauses = constrain_all(self._compute_margins(theta), POSITIVE)
        if self.is_tied:
            ordered_means = sorted(means, key=lambda mean: _Level(mean, point))
            self.clauses += constrain_all((higher - lower for lower, higher in pairwise(ordered_means)), POSITIVE)

    def _compute_margin(self, region: Region, theta: int) -> RationalFunction:
        """Return a function that is negative exactly where the parameter ``theta`` is in ``region``."""
        means = self.instance.means[theta]
        terms = (means[u] * coefficient for u, coefficient in zip(region.controls, region.coefficients, strict=True))
        return sum_functions(terms) - region.limit

    def _compute_margins(self, theta: int) -> list[RationalFunction]:
        charge_work(150 * len(self._regions))
        return [self._compute_margin(region, theta) for region in self._regions]

    def classify_parameter(self, other: int) -> tuple[bool, list[Clause]]:
        margins = self._compute_margins(other)
        if any(self.point.get_sign(margin) < 0 for margin in margins):
            return True, constrain_any(margins, NEGATIVE)
        return False, constrain_all(margins, NON_NEGATIVE)

    def find_unstructured_alternatives(self) -> Alternatives:
        if self._compares_controls:
            return self._build_gaussian_pair_rows()
        build_law = self.instance.build_law_with_mean
        levels = {region.control: RationalFunction.from_value(region.level) for region in self._regions}
        return Alternatives([{control: build_law(control, level)} for control, level in levels.items()])

    def _build_gaussian_pair_rows(self) -> Alternatives:
        """Return a row for each control that forces its optimal rate, 2·σ(u)·(σ(0) + σ(1)) / gap²."""
        (region,) = self._regions
        first, second = cast(list[RationalFunction], self.instance.variances)
        ratio = compute_square_root(second / first)
        if ratio is None:
            raise InputError(
                "for two Gaussians the ratio of the variances must be a square, since formulas have no roots; "
                f"give the standard deviations with {format_option('sd')}"
            )
        ratio *= self.point.get_sign(ratio)
        information = self._compute_margin(region, self.theta) ** 2 / (2 * first * (1 + ratio))
        return Alternatives([], constrain_all([ratio], POSITIVE), rows=[{0: information}, {1: information / ratio}])
