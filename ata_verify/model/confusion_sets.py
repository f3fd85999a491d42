"""The sets B(θ), S(θ) and U(S(θ)) of (4.2) to (4.4)."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ata_verify.arithmetic.array_types import Indices, Mask
from ata_verify.arithmetic.ranking import group_equal_rows, index_distinct
from ata_verify.model.parameter_table import ParameterTable


def get_names(names: tuple[str, ...], indices: Indices) -> tuple[str, ...]:
    """Return the items of ``names`` at ``indices``."""
    return tuple([names[index] for index in indices.tolist()])


class ParameterGroups(NamedTuple):
    """A partition of the parameters, in which the members of a group have the same columns and alternatives.

    Attributes
    ----------
    indices : numpy.ndarray
        The group of each parameter.
    max_row_counts : numpy.ndarray
        An upper bound on the number of alternatives of each parameter.
    """

    indices: Indices
    max_row_counts: Indices


@dataclass(frozen=True, eq=False)
class ConfusionSets:
    """The sets of a parameter θ, as increasing indices. All parameters with the same O(θ) and laws on it share them."""

    _index: ConfusionIndex
    _theta: int

    @property
    def table(self) -> ParameterTable:
        """The table that θ belongs to."""
        return self._index.table

    @cached_property
    def optimal(self) -> Indices:
        """The optimal controls O(θ)."""
        is_optimal: Mask = self.table.is_optimal[self._theta]
        return is_optimal.nonzero()[0]

    @cached_property
    def B(self) -> Indices:
        """The parameters that have θ's laws on O(θ), and a better control."""
        return self._index.suboptimal_entries.find_matches(self._theta, self.optimal)

    @cached_property
    def S(self) -> Indices:
        """The parameters that have θ's laws on O(θ), and no better control."""
        return self._index.optimal_entries.find_matches(self._theta, self.optimal)

    @cached_property
    def suboptimal(self) -> Indices:
        """The controls outside O(θ)."""
        is_suboptimal: Mask = ~self.table.is_optimal[self._theta]
        return is_suboptimal.nonzero()[0]

    @cached_property
    def U_S(self) -> Indices:
        """The controls on which the members of S do not all have the same law."""
        if len(self.S) == 1:
            return self.S[:0]
        laws = self.table.law_index[self.S]
        return np.flatnonzero((laws != laws[0]).any(axis=0))

    @cached_property
    def B_names(self) -> tuple[str, ...]:
        """The names of the members of B. The tuple is cached because it can be long."""
        return get_names(self.table.parameters, self.B)

    @cached_property
    def S_names(self) -> tuple[str, ...]:
        """The names of the members of S."""
        return get_names(self.table.parameters, self.S)

    @cached_property
    def has_tie(self) -> bool:
        """Whether some member of S has more than one optimal control."""
        return bool(np.count_nonzero(self.table.is_optimal.take(self.S, 0)) > len(self.S))


class _EntryIndex:
    """The entries of ``table`` that ``is_included`` marks, sorted by law, control and parameter."""

    def __init__(self, table: ParameterTable, is_included: Mask) -> None:
        self._law_index = table.law_index
        parameter_count, control_count = is_included.shape
        positions = np.flatnonzero(is_included)
        thetas, controls = np.divmod(positions, control_count)
        codes = (table.law_index.take(positions) * control_count + controls) * parameter_count + thetas
        codes.sort()
        self._keys, self._thetas = np.divmod(codes, parameter_count)

    def count_entries(self, keys: Indices) -> Indices:
        """Return the number of entries with each of ``keys``, which are ``law * control_count + control``."""
        return np.asarray(self._keys.searchsorted(keys + 1) - self._keys.searchsorted(keys))

    def find_matches(self, theta: int, controls: Indices) -> Indices:
        """Return the parameters with the laws of ``theta`` on ``controls``, whose entry in the first is included."""
        laws = self._law_index[theta]
        first_control, *other_controls = controls.tolist()
        key = laws.item(first_control) * len(laws) + first_control
        matches: Indices = self._thetas[self._keys.searchsorted(key) : self._keys.searchsorted(key + 1)]
        for control in other_controls:
            if not len(matches):
                break
            matches = matches[self._law_index[matches, control] == laws[control]]
        return matches


class ConfusionIndex:
    """``ConfusionIndex(table)[θ]`` is the ``ConfusionSets`` of θ. No array over pairs of parameters is built.

    A parameter that has θ's law under a control of O(θ) also has θ's mean there. So it has a better control exactly
    if that control is suboptimal for it.
    """

    def __init__(self, table: ParameterTable) -> None:
        self.table = table
        self._sets: dict[int, ConfusionSets] = {}

    def __getitem__(self, theta: int) -> ConfusionSets:
        group = self.groups.indices.item(theta)
        if group not in self._sets:
            self._sets[group] = ConfusionSets(self, theta)
        return self._sets[group]

    @cached_property
    def groups(self) -> ParameterGroups:
        """The groups of parameters that have the same O(θ) and the same laws on it."""
        table = self.table
        distinct_keys, indices = index_distinct(self._best_laws * len(table.controls) + table.best_control)
        max_row_counts = self.suboptimal_entries.count_entries(distinct_keys)[indices]
        if np.count_nonzero(table.is_optimal) > len(table.parameters):
            tied = np.flatnonzero(table.is_optimal.sum(axis=1) > 1)
            optimal_laws = np.where(table.is_optimal[tied], table.law_index[tied], -1)
            indices[tied] = len(distinct_keys) + group_equal_rows(optimal_laws)[0]
        return ParameterGroups(indices, max_row_counts)

    @cached_property
    def optimal_entries(self) -> _EntryIndex:
        """The entries at which a control is optimal."""
        return _EntryIndex(self.table, self.table.is_optimal)

    @cached_property
    def suboptimal_entries(self) -> _EntryIndex:
        """The entries at which a control is suboptimal, and has the best law of some parameter."""
        is_best_law = np.zeros(len(self.table.laws), dtype=bool)
        is_best_law[self._best_laws] = True
        return _EntryIndex(self.table, is_best_law[self.table.law_index] & ~self.table.is_optimal)

    @cached_property
    def _best_laws(self) -> Indices:
        return self.table.law_index[np.arange(len(self.table.parameters)), self.table.best_control]
