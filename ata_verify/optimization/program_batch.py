"""Covering programs that have the same number of columns, and whose entries come from small lookup tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from flint import fmpq

from ata_verify.arithmetic.array_types import Floats, Indices, Mask
from ata_verify.arithmetic.floats import PAIR_BITS, to_float_pair
from ata_verify.arithmetic.precision import working_precision
from ata_verify.optimization.covering_program import CoveringProgram
from ata_verify.optimization.entry_table import EntryTable
from ata_verify.optimization.kernels.primitives import Slots
from ata_verify.optimization.kernels.simplex import Matrices


@dataclass(frozen=True, eq=False)
class ProgramBatch:
    """Entry (i, j) of program p has the key ``keys[p, slots[groups[p], j, i]]``. No program's matrix is stored.

    The programs of a *group* have the same rows and columns. Rows and slots are padded to a common number by
    repeating the last.

    Attributes
    ----------
    entries : EntryTable
        The source of the entries.
    groups, row_counts : ndarray of int
        The group of each program, and its number of rows without the padding.
    alternatives, controls : ndarray of int
        The caller's labels, by group and row, and by group and column.
    slots : ndarray of uint32
        The slot of each entry, by group, column and row.
    slot_columns : ndarray of int
        The one column that uses a slot, by group and slot.
    keys : ndarray of int
        The key in ``entries``, by program and slot.
    tables : ndarray of float
        The entries of ``keys``, as ``entries.get_entry_floats`` returns them. They may be infinite.
    cost_values, cost_indices
        Column j of program p costs ``cost_values[cost_indices[p, j]]``.
    float_costs : ndarray of float
        The costs by program and column, as in ``CoveringProgram``.
    omitted_row_count : int
        The number of rows with an infinite entry that the caller has already removed.
    """

    entries: EntryTable
    groups: Indices
    row_counts: Indices
    alternatives: Indices
    controls: Indices
    slots: Slots
    slot_columns: Indices
    keys: Indices
    tables: Floats
    cost_values: Sequence[fmpq]
    cost_indices: Indices
    float_costs: Floats
    omitted_row_count: int = 0

    @classmethod
    def from_program(cls, program: CoveringProgram) -> Self:
        """Return a batch of one program, with a slot for each entry."""
        row_count, column_count = program.matrix.shape
        return cls(
            entries=program.entries,
            groups=np.zeros(1, dtype=np.intp),
            row_counts=np.array([row_count]),
            alternatives=program.alternatives[None],
            controls=program.controls[None],
            slots=np.arange(row_count * column_count, dtype=np.uint32).reshape(1, column_count, row_count),
            slot_columns=np.arange(column_count).repeat(row_count)[None],
            keys=program.entry_keys.T.flatten()[None],
            tables=program.matrix.T.flatten()[None],
            cost_values=program.costs,
            cost_indices=np.arange(column_count)[None],
            float_costs=program.float_costs[None],
            omitted_row_count=program.dropped_row_count,
        )

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def column_count(self) -> int:
        """The number of columns of every program."""
        return int(self.slots.shape[1])

    @cached_property
    def is_skipped(self) -> Mask:
        """Whether a row has an infinite entry or is padding, by program and row."""
        is_skipped = np.arange(self.slots.shape[2]) >= self.row_counts[:, None]
        is_infinite = np.isinf(self.tables)
        for program in np.flatnonzero(is_infinite.any(axis=1)).tolist():
            group = self.groups[program]
            columns = list(set(self.slot_columns[group, is_infinite[program]].tolist()))
            is_skipped[program] |= is_infinite[program].take(self.slots[group, columns]).any(axis=0)
        return is_skipped

    @cached_property
    def dropped_row_counts(self) -> Indices:
        """The number of rows with an infinite entry, by program."""
        kept_row_counts = self.slots.shape[2] - self.is_skipped.sum(axis=1, dtype=np.uint32).astype(np.intp)
        return np.asarray(self.omitted_row_count + self.row_counts - kept_row_counts)

    @cached_property
    def cost_pairs(self) -> Floats:
        """The high and the low parts of ``cost_values``, as ``to_float_pair`` converts them."""
        with working_precision(PAIR_BITS):
            return np.array([to_float_pair(cost) for cost in self.cost_values]).T

    def find_entries(self, programs: Indices, rows: Indices, columns: Indices) -> Indices:
        """Return the flat indices of entries in ``keys`` and ``tables``, with broadcasting."""
        _, column_count, row_count = self.slots.shape
        slots = self.slots.take((self.groups[programs] * column_count + columns) * row_count + rows)
        return np.asarray(slots + programs * self.keys.shape[1])

    def get_matrices(self, tables: Floats) -> Matrices:
        """Return the argument of the kernels, with the entries ``tables``."""
        return Matrices(tables, self.slots, self.groups, self.row_counts, self.is_skipped)

    def build_program(self, index: int) -> CoveringProgram:
        """Return one program with its matrix, without the dropped rows."""
        group = self.groups[index]
        rows = np.flatnonzero(~self.is_skipped[index])
        slots = self.slots[group].T[rows].astype(np.intp)
        return CoveringProgram(
            entries=self.entries,
            alternatives=self.alternatives[group].take(rows),
            controls=self.controls[group],
            entry_keys=self.keys[index].take(slots),
            matrix=self.tables[index].take(slots),
            costs=[self.cost_values[cost] for cost in self.cost_indices[index].tolist()],
            float_costs=self.float_costs[index],
            dropped_row_count=self.dropped_row_counts.item(index),
        )
