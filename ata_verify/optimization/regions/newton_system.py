"""The optimality conditions of a ``RegionProgram``, and the Newton system that linearizes them.

The dual program takes a weight y ≥ 0 and a point x in each region, and maximizes Σ y subject to Σ y·I(x) ≤ costs.
It is convex in (y, y·x). With I the divergences, A a region's inequalities and σ their slacks, the conditions are

    Σ_r y·I + s = costs            c·s = 0
    c·I − m·σ − t = 1              y·t = 0
    ∇(c·I) + Aᵀm = 0               y·σ·m = 0

Regions interact only through c, so each is eliminated by a small solve, which leaves one system in c.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from ata_verify.arithmetic.array_types import Floats
from ata_verify.arithmetic.number_arrays import Array, get_midpoints, multiply
from ata_verify.optimization.regions.linear_algebra import DefiniteStack, factor_bordered, factor_definite
from ata_verify.optimization.regions.program import RegionProgram

MAX_PROGRAM_SIZE = 20_000_000
"""The limit on regions × variables × coordinates, which is the size of the Newton system's Jacobians."""

type Products = tuple[Array, Array, Array]
"""The complementary products c·s, y·t and y·σ·m."""

_MIN_SHARED_HESSIAN_COORDINATES = 300  # Below this, the general formula is fast enough, and it cancels less.
_BATCH_ENTRIES = 200_000


@dataclass(frozen=True, eq=False)
class Iterate:
    """The variables of the optimality conditions, or a step in them.

    Attributes
    ----------
    rates, column_slacks
        c and s, by column.
    weights, surpluses
        y and t, by region.
    points
        x, by region and variable.
    multipliers, slacks
        m and σ, by region and inequality. The region's own inequality is last.
    """

    rates: Array
    column_slacks: Array
    weights: Array
    surpluses: Array
    points: Array
    multipliers: Array
    slacks: Array

    def get_arrays(self) -> list[Array]:
        """Return the attributes in order."""
        return [getattr(self, field.name) for field in fields(self)]

    def advance(self, step: Self, length: float) -> Self:
        """Return the iterate after ``length`` times ``step``."""
        pairs = zip(self.get_arrays(), step.get_arrays(), strict=True)
        return type(self)(*(get_midpoints(value + change * length) for value, change in pairs))

    def compute_products(self) -> Products:
        """Return the products that vanish at the optimum."""
        inner_products = self.weights[:, None] * self.slacks * self.multipliers
        return self.rates * self.column_slacks, self.weights * self.surpluses, inner_products


class Residuals:
    """The divergences at an iterate, and the errors in the three equations that are not products."""

    def __init__(self, program: RegionProgram, iterate: Iterate) -> None:
        self.values, self.slopes, self.curvatures = program.evaluate_divergence(iterate.points)
        rates = program.gather_columns(iterate.rates)
        usage = program.sum_by_column(iterate.weights[:, None] * self.values)
        self.columns = usage + iterate.column_slacks - program.costs
        self.information = (rates * self.values).sum(axis=1)
        slack_terms = (iterate.multipliers * iterate.slacks).sum(axis=1)
        self.regions = self.information - slack_terms - iterate.surpluses - 1
        self.gradients = multiply(rates * self.slopes, program.basis) + program.combine_rows(iterate.multipliers)


class NewtonSystem:
    """The linearized conditions at ``iterate``. A region's unknowns are its Δx and Δy / y."""

    def __init__(self, program: RegionProgram, iterate: Iterate) -> None:
        self.program = program
        self.iterate = iterate
        self.residuals = Residuals(program, iterate)
        self.products = iterate.compute_products()
        self._blocks = DefiniteStack(self._build_blocks(), self._build_block_root)
        self._solve_rates = self._factor_schur_complement()

    def solve_for_products(self, target: float, corrections: Products | tuple[int, int, int] = (0, 0, 0)) -> Iterate:
        """Return the step that, to first order, removes the residuals and makes each product ``target`` − correction.

        The inequalities of a region share one ``target``.
        """
        program, iterate, residuals = self.program, self.iterate, self.residuals
        column_changes = target - self.products[0] - corrections[0]
        region_changes = target - self.products[1] - corrections[1]
        inner_changes = target / iterate.slacks.shape[1] - self.products[2] - corrections[2]
        weights = iterate.weights[:, None]
        multiplier_terms = inner_changes / (weights * iterate.slacks)
        point_sides = -residuals.gradients - program.combine_rows(multiplier_terms)
        weight_sides = (inner_changes.sum(axis=1) + region_changes) / iterate.weights - residuals.regions
        right_sides = np.column_stack((point_sides, weight_sides))

        free_steps = self._blocks.solve(right_sides)
        usage_changes = residuals.slopes * multiply(free_steps[:, :-1], program.basis.T)
        usage_changes += residuals.values * free_steps[:, -1:]
        rate_side = program.sum_by_column(weights * usage_changes) + residuals.columns + column_changes / iterate.rates
        rate_step = self._solve_rates(rate_side)

        coordinate_steps = program.gather_columns(rate_step)
        point_coupling = multiply(residuals.slopes * coordinate_steps, program.basis)
        weight_coupling = (residuals.values * coordinate_steps).sum(axis=1)
        steps = self._blocks.solve(right_sides - np.column_stack((point_coupling, weight_coupling)))
        point_steps, relative_weight_steps = steps[:, :-1], steps[:, -1]
        slack_steps = -program.apply_rows(point_steps)
        return Iterate(
            rates=rate_step,
            column_slacks=(column_changes - iterate.column_slacks * rate_step) / iterate.rates,
            weights=iterate.weights * relative_weight_steps,
            surpluses=region_changes / iterate.weights - iterate.surpluses * relative_weight_steps,
            points=point_steps,
            multipliers=multiplier_terms - iterate.multipliers * (steps[:, -1:] + slack_steps / iterate.slacks),
            slacks=slack_steps,
        )

    def _build_block_root(self, region: int) -> Floats:
        """Return a matrix whose Gram matrix is the block of ``region``."""
        program, iterate = self.program, self.iterate
        rates = iterate.rates if program.columns is None else iterate.rates[program.columns[region]]
        divergence_rows = np.sqrt(rates * self.residuals.curvatures[region])[:, None] * program.basis
        slacks = iterate.slacks[region]
        inequalities = np.column_stack((np.vstack((program.matrix, program.normals[region])), -slacks))
        root = np.zeros((len(inequalities) + len(divergence_rows) + 1, inequalities.shape[1]))
        root[: len(inequalities)] = np.sqrt(iterate.multipliers[region] / slacks)[:, None] * inequalities
        root[len(inequalities) : -1, :-1] = divergence_rows
        root[-1, -1] = np.sqrt(iterate.surpluses[region])
        return root

    def _build_blocks(self) -> Array:
        program, iterate = self.program, self.iterate
        region_count, variable_count = iterate.points.shape
        row_weights = iterate.multipliers / iterate.slacks
        blocks = np.empty((region_count, variable_count + 1, variable_count + 1), dtype=iterate.points.dtype)
        weighted_normals = row_weights[:, -1:] * program.normals
        np.multiply(weighted_normals[:, :, None], program.normals[:, None, :], out=blocks[:, :-1, :-1])
        program.basis_gram.add_to(blocks, program.gather_columns(iterate.rates) * self.residuals.curvatures)
        program.matrix_gram.add_to(blocks, row_weights[:, :-1])
        blocks[:, -1, :-1] = blocks[:, :-1, -1] = -program.combine_rows(iterate.multipliers)
        blocks[:, -1, -1] = (iterate.multipliers * iterate.slacks).sum(axis=1) + iterate.surpluses
        return blocks

    def _factor_schur_complement(self) -> Callable[[Array], Array]:
        matrix, columns = self._build_schur_complement(), self.program.columns
        if columns is None or matrix.dtype != object:
            return factor_definite(matrix)
        # A dense solve in balls is slow. Each region joins two sides, so the block of either side is diagonal.
        return factor_bordered(matrix, max(np.unique(columns[:, 0]), np.unique(columns[:, -1]), key=len))

    def _build_schur_complement(self) -> Array:
        """Return the matrix in Δc: the sum of y·Jᵀ·block⁻¹·J over the regions, and s / c on the diagonal."""
        program = self.program
        has_shared_hessian = program.is_quadratic and not len(program.matrix) and program.basis.dtype != object
        if program.columns is not None:
            left, right = self._split_schur_terms(slice(None))
            matrix = np.tile(program.costs * 0, (len(program.costs), 1))
            pairs = program.columns[:, :, None], program.columns[:, None, :]
            np.add.at(matrix, pairs, left.transpose(0, 2, 1) @ right)
        elif has_shared_hessian and len(program.costs) >= _MIN_SHARED_HESSIAN_COORDINATES:
            matrix = self._sum_shared_hessian_terms()
        else:
            matrix = self._sum_schur_terms()
        matrix[np.diag_indices_from(matrix)] += self.iterate.column_slacks / self.iterate.rates
        return matrix

    def _sum_schur_terms(self) -> Array:
        column_count = len(self.program.costs)
        region_count, variable_count = self.iterate.points.shape
        # Batches keep the Jacobians in the processor's cache. Each has about as many rows as the sum, or more.
        batch_size = max(_BATCH_ENTRIES // column_count, column_count) // (variable_count + 1) or 1
        matrix: Any = 0
        for start in range(0, region_count, batch_size):
            left, right = self._split_schur_terms(slice(start, start + batch_size))
            matrix += multiply(left.reshape(-1, column_count).T, right.reshape(-1, column_count))
        return np.asarray(matrix)

    def _split_schur_terms(self, regions: slice) -> tuple[Array, Array]:
        """Return stacks U and V such that UᵀV is the term of each of ``regions`` in the Schur complement."""
        slopes, values = self.residuals.slopes[regions, None], self.residuals.values[regions, None]
        if self.program.has_float_identity_basis:
            half = self._blocks.split_bordered_inverse(regions, slopes, values, self.iterate.weights[regions])
            return half, half
        jacobians = np.concatenate((slopes * self.program.basis.T, values), axis=1)
        return self._blocks.split_inverse(regions, jacobians, self.iterate.weights[regions])

    def _sum_shared_hessian_terms(self) -> Floats:
        """Return ``_sum_schur_terms`` for a quadratic divergence and no inequality but each region's own.

        Every block is then diag(H, t) + (m / σ)·u·uᵀ with one Hessian H and u = (normal, −σ), so the formula of
        Sherman and Morrison inverts it, and no work is proportional to the number of variables.
        """
        program, iterate, residuals = self.program, self.iterate, self.residuals
        slacks, surpluses, weights = iterate.slacks[:, 0], iterate.surpluses, iterate.weights
        curvatures = residuals.curvatures[0]
        root = np.linalg.qr(np.sqrt(iterate.rates * curvatures)[:, None] * program.basis, mode="r")
        inverse_root = np.linalg.inv(root)
        basis, normals = program.basis @ inverse_root, program.normals @ inverse_root  # In these variables H = 1.

        slope_basis = curvatures[:, None] * program.basis
        matrix = slope_basis @ ((iterate.points.T * weights) @ iterate.points) @ slope_basis.T
        matrix *= basis @ basis.T
        values = residuals.values * np.sqrt(weights / surpluses)[:, None]
        matrix += values.T @ values
        corrections = residuals.slopes * (normals @ basis.T) - residuals.values * (slacks / surpluses)[:, None]
        denominators = slacks / iterate.multipliers[:, 0] + (normals**2).sum(axis=1) + slacks**2 / surpluses
        corrections *= np.sqrt(weights / denominators)[:, None]
        matrix -= corrections.T @ corrections
        return np.asarray(matrix)
