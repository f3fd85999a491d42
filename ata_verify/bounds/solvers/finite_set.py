"""The programs of a finite set of parameters, in which many parameters have the same alternatives."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ata_verify.arithmetic.array_types import Indices
from ata_verify.arithmetic.ranking import index_distinct
from ata_verify.bounds.program_builder import ProgramBuilder
from ata_verify.bounds.solvers.explicit_rows import ExplicitRowSolver
from ata_verify.model.goals import Goal
from ata_verify.model.instance import Instance
from ata_verify.optimization.batch_solver import solve_programs
from ata_verify.optimization.float_simplex import is_dense_faster
from ata_verify.optimization.kernel_selection import INTERPRETED_KERNELS, estimate_seconds, select_kernels
from ata_verify.optimization.kernels.primitives import Slots
from ata_verify.optimization.program_batch import ProgramBatch
from ata_verify.optimization.solution import Solution

_TYPICAL_BASIS_SIZE = 10
_MAX_BATCH_PROGRAMS = 512
_MAX_BATCH_SECONDS = 4.0  # On the scale of `estimate_seconds`, which compiled kernels beat by far.
_MAX_BATCH_SLOTS = 250_000  # The lookup tables of a batch should fit in the processor's cache.
_MAX_BATCH_ROWS = 1_000_000  # Summed over its programs.
_MAX_MERGED_ENTRIES = 300_000  # Larger groups gain nothing from sharing a batch.


class _Group(NamedTuple):
    """Parameters whose programs have the same rows and columns."""

    alternatives: Indices
    controls: Indices
    thetas: list[int]


class _Slots(NamedTuple):
    """The slot of each entry by group, column and row, and the column and the law of each group's slots."""

    indices: Slots
    columns: Indices
    laws: Indices


class FiniteSetSolver(ExplicitRowSolver):
    """Solves many programs together, from their law indices."""

    _kernels = INTERPRETED_KERNELS

    def __reduce__(self) -> tuple[Any, ...]:
        return *super().__reduce__(), {"_kernels": self._kernels}

    @classmethod
    def accepts(cls, instance: Instance, goal: Goal) -> bool:
        return instance.model_class.is_finite

    def split_into_batches(self, thetas: list[int]) -> list[list[int]]:
        """Batch the programs that may have rows, keeping groups adjacent, and select kernels for that much work."""
        groups, max_row_counts = self.programs.groups
        selected = np.fromiter(thetas, np.intp, len(thetas))
        selected = selected[max_row_counts[selected] > 0]
        selected = selected[np.lexsort((groups[selected], max_row_counts[selected]))]
        column_count = len(self.instance.controls)
        row_counts, count_indices = index_distinct(max_row_counts[selected])
        estimates = [
            estimate_seconds(count, column_count, min(count, column_count, _TYPICAL_BASIS_SIZE))
            for count in row_counts.tolist()
        ]
        seconds = np.array(estimates)[count_indices]
        self._kernels = select_kernels(float(seconds.sum()))
        shares = np.maximum(seconds / _MAX_BATCH_SECONDS, 1 / _MAX_BATCH_PROGRAMS)
        starts = np.flatnonzero(np.diff(np.floor(shares.cumsum() - shares))) + 1
        return [batch.tolist() for batch in np.split(selected, starts) if len(batch)]

    def solve_batch(self, thetas: list[int]) -> dict[int, Solution]:
        solutions: dict[int, Solution] = {}
        for groups in _merge_groups(_find_groups(self.programs, thetas)):
            for batch_thetas, batch in _build_batches(self.programs, groups):
                solutions.update(zip(batch_thetas, solve_programs(batch, self.digits, self._kernels), strict=True))
        return solutions


def _find_groups(programs: ProgramBuilder, thetas: list[int]) -> list[_Group]:
    """Return each run of ``thetas`` that has the same columns and the same non-empty alternatives."""
    groups = []
    for _, run in groupby(thetas, programs.groups.indices.item):
        members = list(run)
        if len(alternatives := programs.find_alternatives(members[0])):
            groups.append(_Group(alternatives, programs.goal.get_columns(programs.instance, members[0]), members))
    return groups


def _merge_groups(groups: list[_Group]) -> list[list[_Group]]:
    """Collect the groups that have the same number of columns and similar numbers of rows, in increasing order."""
    merged: list[list[_Group]] = []
    for group in sorted(groups, key=lambda group: (len(group.controls), len(group.alternatives))):
        if merged and _can_merge(merged[-1], group):
            merged[-1].append(group)
        else:
            merged.append([group])
    return merged


def _can_merge(groups: list[_Group], group: _Group) -> bool:
    row_count, column_count = len(group.alternatives), len(group.controls)
    return (
        column_count == len(groups[0].controls)
        and row_count <= 2 * len(groups[0].alternatives) + 256  # Limits the padding.
        and (len(groups) + 1) * row_count * column_count <= _MAX_MERGED_ENTRIES
        and is_dense_faster(row_count, column_count)  # The method must not depend on the other groups.
    )


def _build_batches(programs: ProgramBuilder, groups: list[_Group]) -> Iterator[tuple[list[int], ProgramBatch]]:
    """Yield the programs of ``groups``, in batches. A slot is a column together with a law that it may have."""
    instance, divergences = programs.instance, programs.divergences
    row_counts = np.array([len(group.alternatives) for group in groups])
    alternatives = np.concatenate([group.alternatives for group in groups])[_pad_ranges(row_counts)]
    controls = np.array([group.controls for group in groups])
    all_thetas = np.array([theta for group in groups for theta in group.thetas])
    all_groups = np.arange(len(groups)).repeat([len(group.thetas) for group in groups])
    laws = instance.narrow_law_index.take(alternatives, 0)[np.arange(len(groups))[:, None], :, controls]
    # Finding the laws that occur costs more than a few unused slots.
    has_few_laws = 4 * len(instance.laws) * len(all_thetas) <= alternatives.size
    assign_slots = _assign_all_slots if has_few_laws else _assign_used_slots
    slots, slot_columns, slot_laws = assign_slots(laws, len(instance.laws))
    slot_controls = np.take_along_axis(controls, slot_columns, axis=1)

    batch_size = max(1, min(_MAX_BATCH_SLOTS // slot_laws.shape[1], _MAX_BATCH_ROWS // alternatives.shape[1]))
    for start in range(0, len(all_thetas), batch_size):
        thetas, group_indices = all_thetas[start : start + batch_size], all_groups[start : start + batch_size]
        true_laws = instance.law_index.take(thetas[:, None] * len(instance.controls) + slot_controls[group_indices])
        keys = divergences.encode_pairs(true_laws, slot_laws[group_indices])
        costs = programs.goal.index_costs(instance, thetas, controls[group_indices])
        batch = ProgramBatch(
            entries=divergences,
            groups=group_indices,
            row_counts=row_counts[group_indices],
            alternatives=alternatives,
            controls=controls,
            slots=slots,
            slot_columns=slot_columns,
            keys=keys,
            tables=divergences.get_entry_floats(keys),
            cost_values=costs.values,
            cost_indices=costs.indices,
            float_costs=costs.floats[costs.indices],
        )
        yield thetas.tolist(), batch


def _assign_all_slots(laws: NDArray[Any], law_count: int) -> _Slots:
    """Give each column a slot for every law. ``laws`` is indexed by group, column and row."""
    group_count, column_count, _ = laws.shape
    offsets = np.arange(column_count, dtype=np.uint32)[:, None] * law_count
    slot_columns, slot_laws = np.divmod(np.arange(column_count * law_count), law_count)
    indices = np.add(laws, offsets, order="C")
    return _Slots(indices, np.tile(slot_columns, (group_count, 1)), np.tile(slot_laws, (group_count, 1)))


def _assign_used_slots(laws: NDArray[Any], law_count: int) -> _Slots:
    """Give each column of each group a slot for every law that occurs in it."""
    group_count, column_count, _ = laws.shape
    offsets = np.arange(group_count * column_count).reshape(group_count, column_count, 1) * law_count
    distinct_codes, slots = index_distinct(np.add(laws, offsets, order="C"), np.uint32)
    group_starts = distinct_codes.searchsorted(np.arange(group_count + 1) * column_count * law_count)
    slots -= group_starts[:-1, None, None].astype(np.uint32)
    slot_columns, slot_laws = np.divmod(distinct_codes[_pad_ranges(np.diff(group_starts))], law_count)
    return _Slots(slots, slot_columns % column_count, slot_laws)


def _pad_ranges(lengths: Indices) -> Indices:
    """Return a row for each of the consecutive ranges of ``lengths``, padded by repeating its last index.

    >>> _pad_ranges(np.array([2, 3])).tolist()
    [[0, 1, 1], [2, 3, 4]]
    """
    stops = lengths.cumsum()[:, None]
    return np.asarray(np.minimum(stops - lengths[:, None] + np.arange(lengths.max()), stops - 1))
