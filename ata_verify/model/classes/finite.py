"""A finite set of parameters."""

import numpy as np

from ata_verify.arithmetic.array_types import Indices
from ata_verify.model.classes.base import ModelClass
from ata_verify.model.confusion_sets import ConfusionIndex, ConfusionSets
from ata_verify.model.divergence_table import DivergenceTable
from ata_verify.model.goals import ExplorationGoal, Goal
from ata_verify.model.row_source import Rows, RowSource


class FiniteSet(ModelClass):
    """The instance's own parameters: the set Θ of the 1989 paper."""

    name = "finite"
    citation = "Agrawal, Teneketzis and Anantharam (1989)"
    is_finite = True

    def create_row_source(self, goal: Goal, confusions: ConfusionIndex, divergences: DivergenceTable) -> RowSource:
        if isinstance(goal, ExplorationGoal):
            return _AnswerRows(goal, confusions, divergences)
        return _ParameterRows(goal, confusions, divergences)


class _ParameterRows(RowSource):
    """A row for each parameter that lies in one of the goal's regions."""

    def __init__(self, goal: Goal, confusions: ConfusionIndex, divergences: DivergenceTable) -> None:
        self.labels = confusions.table.parameters
        self._goal = goal
        self._confusions = confusions
        self._divergences = divergences
        self._last_submatrix: tuple[Indices, bytes, Indices] | None = None

    def find_alternatives(self, theta: int) -> Indices:
        return self._goal.find_alternatives(self._confusions, theta)

    def build_rows(self, theta: int, controls: Indices, alternatives: Indices | None = None) -> Rows:
        if alternatives is None:
            alternatives = self.find_alternatives(theta)
        true_laws = self._confusions.table.law_index[theta][controls]
        entry_keys = self._divergences.encode_pairs(true_laws, self._get_laws(alternatives, controls))
        return Rows(self._divergences, alternatives, entry_keys)

    def get_confusion_sets(self, theta: int) -> ConfusionSets | None:
        return self._confusions[theta]

    def _get_laws(self, alternatives: Indices, controls: Indices) -> Indices:
        """Return a submatrix of ``law_index``. The last one is cached, since the members of a group share it."""
        last = self._last_submatrix
        if last is not None:
            last_alternatives, last_controls, laws = last
            if last_alternatives is alternatives and last_controls == controls.tobytes():
                return laws
        laws = self._confusions.table.law_index.take(alternatives, 0).take(controls, 1)
        self._last_submatrix = alternatives, controls.tobytes(), laws
        return laws


class _AnswerRows(_ParameterRows):
    """The rows of an exploration goal, under which parameters with the same answer have the same alternatives."""

    def __init__(self, goal: ExplorationGoal, confusions: ConfusionIndex, divergences: DivergenceTable) -> None:
        super().__init__(goal, confusions, divergences)
        self._groups = goal.group_parameters(confusions).indices
        self._last_alternatives = -1, np.empty(0, dtype=np.intp)

    def find_alternatives(self, theta: int) -> Indices:
        group, alternatives = self._last_alternatives
        if group != self._groups[theta]:
            alternatives = super().find_alternatives(theta)
            self._last_alternatives = self._groups.item(theta), alternatives
        return alternatives

    def get_confusion_sets(self, theta: int) -> None:
        return None
