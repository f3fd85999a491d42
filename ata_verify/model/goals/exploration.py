"""The base class of goals in which a policy samples, stops and answers."""

from abc import abstractmethod
from dataclasses import dataclass
from fractions import Fraction
from math import log, log1p

import numpy as np
from flint import fmpq

from ata_verify.arithmetic.array_types import Floats, Indices, Mask
from ata_verify.arithmetic.ranking import group_equal_rows
from ata_verify.conversion.scalars import format_literal, parse_rational
from ata_verify.errors import InputError
from ata_verify.model.confusion_sets import ConfusionIndex, ParameterGroups
from ata_verify.model.goals.base import Goal, IndexedCosts
from ata_verify.model.parameter_table import ParameterTable


@dataclass(frozen=True, kw_only=True)
class ExplorationGoal(Goal):
    """Answer correctly with probability 1 − δ. The expected stopping time is at least T*·kl(δ, 1−δ)."""

    symbol = "T*"
    allocation_symbol = "w*"
    allocation_latex = "w^*"
    quantity = "samples"
    scale = "kl(δ, 1−δ)"
    statement = "Every algorithm that errs with probability at most δ needs at least T*·kl(δ, 1−δ) samples on average."
    is_exploration = True

    delta: Fraction | None = None

    @property
    def rate_unit(self) -> str:
        return "rates"

    @abstractmethod
    def get_answers(self, table: ParameterTable, thetas: int | slice) -> Mask:
        """Return whether each control is in the answer, for one parameter or for a slice of them."""

    def get_answer(self, table: ParameterTable, theta: int) -> Indices:
        return self.get_answers(table, theta).nonzero()[0]

    def get_columns(self, table: ParameterTable, theta: int) -> Indices:
        return np.arange(len(table.controls))

    def get_costs(self, table: ParameterTable, theta: int, controls: Indices) -> tuple[list[fmpq], Floats]:
        return [fmpq(1)] * len(controls), np.ones(len(controls))

    def index_costs(self, table: ParameterTable, thetas: Indices, controls: Indices) -> IndexedCosts:
        return IndexedCosts([fmpq(1)], np.ones(1), np.zeros_like(controls))

    def group_parameters(self, confusions: ConfusionIndex) -> ParameterGroups:
        groups, _ = group_equal_rows(np.packbits(self.get_answers(confusions.table, slice(None)), axis=1))
        return ParameterGroups(groups, len(groups) - np.bincount(groups)[groups])


def compute_float_scale(delta: float) -> float:
    """Return kl(δ, 1−δ) as an unproved float.

    >>> round(compute_float_scale(0.05), 4)  # 0.9·log(19)
    2.65
    """
    return (1 - 2 * delta) * (log1p(-delta) - log(delta))


def parse_delta(value: object) -> Fraction | None:
    """Convert the keyword ``delta``, which may be ``None``."""
    if value is None:
        return None
    delta = parse_rational(value, "delta")
    if not 0 < delta < Fraction(1, 2):
        reason = f"{format_literal(delta)} is not above 0 and below 0.5; give the error probability, such as 0.05"
        raise InputError(reason, parameter="delta")
    return delta
