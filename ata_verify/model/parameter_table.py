"""Named parameters and controls with their exact laws and mean rewards."""

from collections.abc import Iterable
from fractions import Fraction
from functools import cached_property, partial
from itertools import groupby

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from ata_verify.arithmetic.array_types import Indices, Mask
from ata_verify.arithmetic.floats import to_guarded_float
from ata_verify.arithmetic.lazy_sequence import LazySequence
from ata_verify.arithmetic.log_sum import to_fmpq
from ata_verify.caching import BoundedCache
from ata_verify.errors import InputError, format_value, suggest_name
from ata_verify.model.families import Family, Law
from ata_verify.model.families.base import Entry
from ata_verify.model.law_table import LawTable, rank_means

_IDENTITY_REWARDS = (Fraction(0), Fraction(1))


class ParameterTable:
    """A row of laws for each parameter θ and a column for each control u. Methods take θ and u as indices.

    Attributes
    ----------
    law_family : Family
        The family of the laws.
    parameters, controls : tuple[str, ...]
        The names of the rows and of the columns.
    laws : Sequence[Law]
        The distinct laws.
    law_index : numpy.ndarray
        ``laws[law_index[θ, u]]`` is p(·; u, θ). Two entries have the same law if and only if they have the same index.
    variance : tuple[Fraction, ...] or None
        The known variance of each control, if the family has one.
    states : tuple[str, ...] or None
        The names of the states, if the family has finitely many.
    rewards : tuple[tuple[Fraction, ...], ...] or None
        ``rewards[u][x]`` is r(x, u), if the family has finitely many states.
    """

    def __init__(
        self,
        *,
        law_family: Family,
        parameters: tuple[str, ...],
        controls: tuple[str, ...],
        law_table: LawTable,
        variance: tuple[Fraction, ...] | None,
        states: tuple[str, ...] | None,
        rewards: tuple[tuple[Fraction, ...], ...] | None,
    ) -> None:
        self.law_family = law_family
        self.parameters = parameters
        self.controls = controls
        self.variance = variance
        self.states = states
        self.rewards = rewards
        self.laws = law_table.laws
        self.law_index = law_table.law_index
        self.law_index.flags.writeable = False
        self._law_table = law_table

    def __getstate__(self) -> dict[str, object]:
        # Worker processes rebuild the cache faster than they can unpickle it.
        return {name: value for name, value in vars(self).items() if name not in ("mean_differences", "_gaps")}

    @cached_property
    def narrow_law_index(self) -> NDArray[np.unsignedinteger]:
        """``law_index`` in the smallest unsigned type, whose rows are faster to gather."""
        return self.law_index.astype(np.min_scalar_type(len(self.laws)))

    @cached_property
    def laws_are_means(self) -> bool:
        """Whether the mean reward of every control is the single parameter of its law."""
        if not self.law_family.is_scalar:
            return False
        # `groupby` skips the controls that share one tuple of rewards, without comparing its fractions.
        return all(rewards == _IDENTITY_REWARDS for rewards, _ in groupby(self.rewards or ()))

    @cached_property
    def _ranked_means(self) -> tuple[LazySequence[Fraction], Indices]:
        if (self.laws_are_means or not self.parameters) and self._law_table.value_index is not None:
            return self._law_table.values, self._law_table.value_index
        return rank_means(self._law_table, self.rewards or ())

    @property
    def mean_levels(self) -> LazySequence[Fraction]:
        """The distinct mean rewards, in increasing order."""
        return self._ranked_means[0]

    @property
    def mean_rank(self) -> Indices:
        """``mean_levels[mean_rank[θ, u]]`` is R_θ(u), so ranks compare exactly as the means do."""
        return self._ranked_means[1]

    @cached_property
    def mean_differences(self) -> BoundedCache[tuple[int, int], tuple[fmpq, float]]:
        """``mean_differences[i, j]`` is ``mean_levels[i] - mean_levels[j]``, exactly and as a float."""
        return BoundedCache(partial(_subtract_levels, self.mean_levels))

    @cached_property
    def best_control(self) -> Indices:
        """The first control of O(θ), by θ."""
        return np.asarray(self.is_optimal.argmax(axis=1))

    @cached_property
    def best_rank(self) -> Indices:
        """The rank of the best mean reward R*(θ), by θ."""
        return np.asarray(self.mean_rank.max(axis=1))

    @cached_property
    def is_optimal(self) -> Mask:
        """Whether u is in O(θ), by ``[θ, u]``."""
        return np.asarray(self.mean_rank == self.best_rank[:, None])

    def get_law(self, theta: int, control: int) -> Law:
        """Return the law p(·; control, θ)."""
        return self.laws[int(self.law_index[theta, control])]

    def get_entries(self, theta: int) -> list[Entry]:
        """Return the law of each control under ``theta``, as the numbers that an instance file states."""
        return [self.law_family.get_entry(self.laws[law]) for law in self.law_index[theta].tolist()]

    def get_means(self, theta: int) -> tuple[Fraction, ...]:
        """Return the mean reward R_θ(u) of each control."""
        levels = self.mean_levels
        return tuple([levels[rank] for rank in self.mean_rank[theta].tolist()])

    def get_gaps(self, theta: int) -> tuple[Fraction, ...]:
        """Return the gap d_θ(u) = R*(θ) − R_θ(u) of each control, as in (3.1)."""
        best_rank, ranks = self.best_rank.item(theta), self.mean_rank[theta].tolist()
        if 2 * len(self.mean_levels) < self.mean_rank.size:  # Means repeat, and so may gaps.
            return tuple([self._gaps[best_rank, rank] for rank in ranks])
        return tuple(map(self.mean_levels[best_rank].__sub__, map(self.mean_levels.__getitem__, ranks)))

    @cached_property
    def _gaps(self) -> BoundedCache[tuple[int, int], Fraction]:
        levels = self.mean_levels
        return BoundedCache(lambda ranks: levels[ranks[0]] - levels[ranks[1]])

    @cached_property
    def _parameter_indices(self) -> dict[str, int]:
        return {name: theta for theta, name in enumerate(self.parameters)}

    def get_parameter_index(self, name: str) -> int:
        """Return the index of the parameter ``name``, or raise ``InputError``."""
        if not isinstance(name, str) or name not in self._parameter_indices:
            raise InputError(f"there is no parameter {format_value(name)}; {suggest_name(name, self.parameters)}")
        return self._parameter_indices[name]

    def select_parameters(self, names: Iterable[str] | None, *, allow_empty: bool = True) -> list[int]:
        """Return the indices of the parameters ``names`` without duplicates; ``None`` selects all of them."""
        if names is None:
            return list(range(len(self.parameters)))
        if isinstance(names, str):
            names = [names]
        thetas = list(dict.fromkeys(self.get_parameter_index(name) for name in names))
        if not thetas and not allow_empty:
            reason = "the list is empty; give at least one name, or omit it to select all"
            raise InputError(reason, parameter="parameters")
        return thetas


def _subtract_levels(levels: LazySequence[Fraction], ranks: tuple[int, int]) -> tuple[fmpq, float]:
    difference = to_fmpq(levels[ranks[0]]) - to_fmpq(levels[ranks[1]])
    return difference, to_guarded_float(difference)
