"""A covering program over convex regions, as plain arrays."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ata_verify.arithmetic.array_types import Indices
from ata_verify.arithmetic.number_arrays import Array, multiply
from ata_verify.optimization.regions.linear_algebra import WeightedGram

type Divergence = Callable[[Array, Array, Array], tuple[Array, Array, Array]]
"""Maps means, offsets and variances to the divergences from mean to mean + offset, and their first two derivatives."""

_NUMERIC_FIELDS = ("costs", "means", "variances", "basis", "matrix", "bounds", "normals", "levels", "starts")


@dataclass(frozen=True, eq=False)
class RegionProgram:
    """The program min costs·c such that c ≥ 0 and, for each region r,

        Σ_i c[columns[i]]·divergence(means[i], (basis·x)[i]) ≥ 1
        for every x with matrix·x ≤ bounds and normals[r]·x ≤ levels[r].

    The index i runs over *coordinates*. The arrays hold floats, exact rationals or balls.

    Attributes
    ----------
    costs
        The positive cost of each column.
    divergence
        A convex function of each coordinate's offset, with its minimum 0 at offset 0.
    means, variances
        The arguments of ``divergence`` by coordinate, or by region and coordinate if ``columns`` is given.
    basis
        The offset of each coordinate for a unit of each variable. Its columns are independent.
    matrix, bounds
        The inequalities of all regions. They include the domain of ``divergence``. ``bounds`` is by region if
        ``columns`` is given.
    normals, levels
        The inequality of each region.
    starts
        A point strictly inside each region.
    columns
        The column of each coordinate, by region. By default coordinate i is column i. Otherwise a region has two
        columns, and no column is first in one region and last in another.
    is_quadratic
        Whether ``divergence`` is quadratic in the offset, which makes large programs faster.
    """

    costs: Array
    divergence: Divergence
    means: Array
    variances: Array
    basis: Array
    matrix: Array
    bounds: Array
    normals: Array
    levels: Array
    starts: Array
    columns: Indices | None = None
    is_quadratic: bool = False

    def convert(self, function: Callable[[Array], Array]) -> Self:
        """Return the program with ``function`` applied to each numeric array."""
        arrays = {name: function(getattr(self, name)) for name in _NUMERIC_FIELDS}
        return replace(self, **arrays)  # type: ignore[arg-type]

    def select_regions(self, regions: Indices) -> Self:
        """Return the program that has only ``regions``."""
        names = ["normals", "levels", "starts"]
        if self.columns is not None:
            names += ["means", "bounds", "columns"]
        return replace(self, **{name: getattr(self, name)[regions] for name in names})

    @cached_property
    def basis_gram(self) -> WeightedGram:
        """The weighted Gram matrices of ``basis``."""
        return WeightedGram(self.basis)

    @cached_property
    def has_float_identity_basis(self) -> bool:
        """Whether the arrays hold floats, and each variable is the offset of one coordinate."""
        return self.basis.dtype != object and np.array_equal(self.basis, np.identity(self.basis.shape[1]))

    @cached_property
    def matrix_gram(self) -> WeightedGram:
        """The weighted Gram matrices of ``matrix``."""
        return WeightedGram(self.matrix)

    def evaluate_divergence(self, points: Array) -> tuple[Array, Array, Array]:
        """Return the divergence and its two derivatives by region and coordinate, at a point for each region."""
        return self.divergence(self.means, multiply(points, self.basis.T), self.variances)

    def apply_rows(self, points: Array) -> Array:
        """Return the left side of each region's inequalities at its point. The region's own inequality is last."""
        return np.column_stack((multiply(points, self.matrix.T), (self.normals * points).sum(axis=1)))

    def combine_rows(self, multipliers: Array) -> Array:
        """Return the combination of each region's inequalities: the adjoint of ``apply_rows``."""
        return np.asarray(multiply(multipliers[:, :-1], self.matrix) + multipliers[:, -1:] * self.normals)

    def compute_slacks(self, points: Array) -> Array:
        """Return the slack of each region's inequalities at its point."""
        bounds = np.broadcast_to(self.bounds, (len(points), len(self.matrix)))
        return np.asarray(np.column_stack((bounds, self.levels)) - self.apply_rows(points))

    def gather_columns(self, values: Array) -> Array:
        """Map values by column to values by coordinate."""
        return values if self.columns is None else values[self.columns]

    def sum_by_column(self, values: Array) -> Array:
        """Sum values by region and coordinate into their columns: the adjoint of ``gather_columns``."""
        if self.columns is None:
            return np.asarray(values.sum(axis=0))
        sums = self.costs * 0
        np.add.at(sums, self.columns, values)
        return sums
