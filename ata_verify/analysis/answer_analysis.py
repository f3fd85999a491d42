"""Group parameters by their answer to an exploration goal, and solve their programs."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ata_verify.analysis.answer_screening import AnswerScreen
from ata_verify.analysis.instance_analysis import MIN_BATCH_SIZE, InstanceAnalysis
from ata_verify.arithmetic.array_types import Indices, Mask
from ata_verify.arithmetic.ranking import group_equal_rows
from ata_verify.bounds.results import Bounds
from ata_verify.caller_syntax import format_option
from ata_verify.errors import InputError
from ata_verify.model.confusion_sets import get_names
from ata_verify.model.goals import ExplorationGoal, Goal, Regret
from ata_verify.model.instance import Instance
from ata_verify.parallel import Progress

MAX_SOLVED_ENTRIES = 10**10  # Summed over the programs' matrices.
MAX_SCREENED_TERMS = 4 * 10**11  # An entry has a term for each state, or two in a family of means.
_PROGRESS_STEP = 2048


class AnswerAnalysis(InstanceAnalysis):
    """An analysis in which a class is the parameters with one answer, and B stands for the alternatives.

    The parameters without a unique answer form one more class, which has no alternatives and is never solved.
    """

    goal: ExplorationGoal

    @cached_property
    def _is_tied(self) -> Mask:
        self.goal.validate_table(self.instance)
        is_tied = np.zeros(len(self.instance.parameters), dtype=bool)
        is_tied[self.goal.find_tied_parameters(self.instance)] = True
        return is_tied

    def _group_parameters(self) -> tuple[Indices, Indices]:
        keys = np.where(self._is_tied[:, None], -1, self.goal.get_answers(self.instance, slice(None)))
        return group_equal_rows(keys.astype(np.int32))

    def get_answer(self, theta: int) -> tuple[str, ...] | None:
        if self._is_tied[theta]:
            return None
        return get_names(self.instance.controls, self.goal.get_answer(self.instance, theta))

    def get_B(self, theta: int) -> Indices:
        return np.empty(0, dtype=np.intp) if self._is_tied[theta] else self.programs.find_alternatives(theta)

    def find_predecessors(self, theta: int) -> Indices:
        has_edge = np.array([theta in self.get_B(source) for source in self.representatives.tolist()])
        return np.flatnonzero(has_edge[self.class_index])

    def count_rows(self, thetas: Sequence[int] | Indices) -> Indices:
        indices = np.asarray(thetas, dtype=np.intp)
        if not self.instance.model_class.is_finite:
            return np.where(self._is_tied[indices], 0, len(self.instance.controls))
        classes = self.class_index[indices]
        for class_index in np.unique(classes[self._row_counts[classes] < 0]).tolist():
            self._row_counts[class_index] = len(self.get_B(self.representatives.item(class_index)))
        return self._row_counts[classes]

    def solve_parameters(self, thetas: Sequence[int] | Indices) -> None:
        self._require_entry_count(len(self._select_unsolved(thetas)), MAX_SOLVED_ENTRIES)
        super().solve_parameters(thetas)

    def solve_class_maxima(self) -> None:
        unsolved = self._select_unsolved(range(len(self.class_index)))
        classes = self.class_index[unsolved]
        class_sizes = np.bincount(classes)
        self._require_entry_count(int(np.minimum(class_sizes, MIN_BATCH_SIZE).sum()), MAX_SOLVED_ENTRIES)
        self.solve_parameters(unsolved[class_sizes[classes] <= MIN_BATCH_SIZE])  # One call is faster than one each.
        super().solve_class_maxima()

    def _require_entry_count(self, program_count: int, limit: int) -> None:
        entry_count = program_count * self.instance.law_index.size
        if self.instance.model_class.is_finite and entry_count > limit:
            raise InputError(
                f"the programs of {program_count:,} parameters have up to {entry_count:,} entries, past the limit of "
                f"{limit:,}; select a parameter with {format_option('parameters', 'NAME')}"
            )

    def _bound_row_counts(self, thetas: Indices) -> Indices:
        if not self.instance.model_class.is_finite:
            return self.count_rows(thetas)
        return np.where(self._is_tied[thetas], 0, self.programs.groups.max_row_counts[thetas])

    def _select_screened(self, unsolved: Indices) -> Indices:
        term_count = len(self.instance.law_family.get_moments(self.instance.laws[0]))
        self._require_entry_count(len(unsolved), max(MAX_SCREENED_TERMS // term_count, MAX_SOLVED_ENTRIES))
        return unsolved

    @cached_property
    def _screen(self) -> AnswerScreen:
        return AnswerScreen(self.programs, self._is_tied)

    def _update_upper_bounds(self, thetas: Indices, refinement_count: int) -> None:
        for start in range(0, len(thetas), _PROGRESS_STEP):
            batch = thetas[start : start + _PROGRESS_STEP]
            upper_bounds = self._screen.compute_upper_bounds(batch, refinement_count)
            self._upper_bounds.constants[batch] = self._upper_bounds.total_rates[batch] = upper_bounds
            if self._progress:
                self._progress(start + len(batch), len(thetas))
        self._is_refined[thetas] = refinement_count > 0


def create_analysis(source: Instance | Bounds, goal: Goal | None, progress: Progress | None = None) -> InstanceAnalysis:
    """Create the analysis for ``goal``. The default is the goal of solved bounds, or else regret."""
    if isinstance(source, Bounds):
        if goal not in (None, source.goal):
            raise InputError(f"these bounds are already solved for {source.goal.name}; omit it", parameter="goal")
        goal = source.goal
    goal = goal or Regret()
    analysis_type = AnswerAnalysis if goal.is_exploration else InstanceAnalysis
    return analysis_type(source, progress, goal)
