"""Covering programs, with rows from an instance's class and with columns and costs from a goal."""

from functools import cached_property
from typing import Any

import numpy as np

from ata_verify.arithmetic.array_types import Indices
from ata_verify.model.confusion_sets import ConfusionIndex, ParameterGroups
from ata_verify.model.divergence_table import DivergenceTable
from ata_verify.model.goals import Goal, Regret
from ata_verify.model.instance import Instance
from ata_verify.model.row_source import RowSource
from ata_verify.optimization.covering_program import CoveringProgram


class ProgramBuilder:
    """``ProgramBuilder(instance)[θ]`` is the covering program whose value is the constant of θ.

    Attributes
    ----------
    confusions : ConfusionIndex
        The sets B and S of each parameter.
    divergences : DivergenceTable
        The divergences between the instance's laws.
    """

    def __init__(self, instance: Instance, goal: Goal | None = None) -> None:
        self.instance = instance
        self.goal = goal or Regret()
        self.confusions = ConfusionIndex(instance)
        self.divergences = DivergenceTable(instance.law_family, instance.laws, instance.laws.floats)

    @cached_property
    def row_source(self) -> RowSource:
        """The class's supplier of alternatives. It exists only if the class ``has_explicit_rows`` for the goal."""
        return self.instance.model_class.create_row_source(self.goal, self.confusions, self.divergences)

    @cached_property
    def groups(self) -> ParameterGroups:
        """In a finite set, the parameters whose programs have the same rows and columns."""
        return self.goal.group_parameters(self.confusions)

    @property
    def labels(self) -> tuple[str, ...]:
        """The names of the alternatives, by the indices in ``CoveringProgram.alternatives``."""
        return self.row_source.labels

    def __reduce__(self) -> tuple[Any, ...]:
        return ProgramBuilder, (self.instance, self.goal)

    def __getitem__(self, theta: int) -> CoveringProgram:
        controls = self.goal.get_columns(self.instance, theta)
        rows = self.row_source.build_rows(theta, controls)
        return self.assemble(theta, rows.divergences, rows.alternatives, controls, rows.entry_keys)

    def build_subprogram(self, theta: int, alternatives: Indices, controls: Indices) -> CoveringProgram:
        """Return the program of ``theta`` restricted to some of its rows and columns, given by their labels."""
        rows = self.row_source.build_rows(theta, controls, alternatives)
        return self.assemble(theta, rows.divergences, rows.alternatives, controls, rows.entry_keys)

    def find_alternatives(self, theta: int) -> Indices:
        """Return the indices into ``labels`` of all alternatives to ``theta``, even at infinite divergence."""
        return self.row_source.find_alternatives(theta)

    def assemble(
        self, theta: int, divergences: DivergenceTable, alternatives: Indices, controls: Indices, entry_keys: Indices
    ) -> CoveringProgram:
        """Build the program with the given rows and columns, omitting the rows that have an infinite divergence."""
        matrix = divergences.get_entry_floats(entry_keys)
        row_count = len(alternatives)
        is_infinite = np.isinf(matrix)
        if is_infinite.any():
            is_kept = ~is_infinite.any(axis=1)
            alternatives, entry_keys, matrix = alternatives[is_kept], entry_keys[is_kept], matrix[is_kept]
        costs, float_costs = self.goal.get_costs(self.instance, theta, controls)
        dropped_row_count = row_count - len(alternatives)
        return CoveringProgram(
            divergences, alternatives, controls, entry_keys, matrix, costs, float_costs, dropped_row_count
        )
