"""The convex program of a class that constrains the family's means.

An alternative is λ = μ + offsets. Three spaces of variables describe the offsets:

- the class's own: its coefficients if it is linear, and otherwise the offsets themselves;
- ξ, in which the pinned controls do not move;
- x, the variables of the program, in which the class has interior points.
"""

from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from math import log10

import numpy as np
from flint import fmpq

from ata_verify.arithmetic.array_types import Floats, Indices, Mask
from ata_verify.arithmetic.linear_systems import LinearSystem
from ata_verify.arithmetic.log_sum import to_fmpq, to_fraction
from ata_verify.arithmetic.number_arrays import (
    Array,
    create_identity,
    create_zeros,
    multiply,
    round_to_decimals,
    to_balls,
    to_floats,
    to_rationals,
)
from ata_verify.bounds.region_solution import RegionWitness
from ata_verify.bounds.solvers.convex.problem import ConvexProblem, DualPoint, Inequality, require_program_size
from ata_verify.errors import Undecided
from ata_verify.model.classes.constraints import Constraints
from ata_verify.model.goals import Goal
from ata_verify.model.instance import Instance
from ata_verify.optimization.regions.newton_system import Iterate
from ata_verify.optimization.regions.polyhedron import Polyhedron, project_multipliers
from ata_verify.optimization.regions.program import RegionProgram

_SIZE_PER_ROW = 40  # The cost of one exact multiplier, in the units of `require_program_size`.
_TYPICAL_USED_CONTROLS = 250  # In a Gaussian linear class with many features.
_MAX_DETERMINANT_BITS = 6000
_NEGLIGIBLE_DIGITS = 3  # A multiplier that affects only the last digits of the largest one is dropped.


class MeanProblem(ConvexProblem):
    """The program of ``theta`` in the class ``constraints``, for a family whose entry is one mean.

    The rows of its polyhedron are the class's inequalities, and then the ends of the domain for each column.
    """

    def __init__(self, instance: Instance, goal: Goal, theta: int, constraints: Constraints) -> None:
        super().__init__(instance, goal, theta)
        regions = goal.get_regions(instance, theta)
        ends = ((-1, self.family.domain.lower), (1, self.family.domain.upper))
        self._domain_ends = [(sign, end) for sign, end in ends if end is not None]
        self._require_size(len(regions), constraints)
        self._means = np.array([mean for (mean,) in self.entries], dtype=object)
        self._pins = goal.get_pinned_controls(instance, theta)
        self._class_matrix = create_zeros(len(constraints.rows), len(self._means))
        for dense_row, row in zip(self._class_matrix, constraints.rows, strict=True):
            dense_row[list(row)] = list(map(to_fmpq, row.values()))
        self._class_bounds = to_rationals(constraints.bounds)
        self._features = None if constraints.features is None else to_rationals(constraints.features)

        self._free_basis = self._build_free_basis()
        self._polyhedron = self._build_polyhedron()
        self._basis = self._polyhedron.reduce_rows(self._free_basis)
        self._build_program([Inequality.from_region(instance, region) for region in regions])

    def _require_size(self, region_count: int, constraints: Constraints) -> None:
        control_count = len(self.laws)
        variable_count = min(control_count, len(constraints.features[0])) if constraints.features else control_count
        coordinate_count = control_count
        if self.family.has_rational_divergence and constraints.features:  # Few controls are used.
            coordinate_count = min(control_count, variable_count * (variable_count + 1) // 2, _TYPICAL_USED_CONTROLS)
        row_count = len(constraints.rows) + len(self._domain_ends) * control_count
        size = max(variable_count * coordinate_count, _SIZE_PER_ROW * row_count, 4 * control_count)
        require_program_size(region_count, size, f"{control_count:,} controls and {variable_count:,} variables")

    def _build_free_basis(self) -> Array:
        """Return the offset of each control for a unit of each ξ."""
        if self._features is None:
            return create_identity(len(self._means))[:, self.columns]
        system = LinearSystem(self._features)
        self._true_coefficients = system.solve(self._means[:, None])[:, 0]
        independent = create_identity(self._features.shape[1])[:, system.columns]
        unpinned = multiply(
            independent, LinearSystem(self._features[np.ix_(self._pins, system.columns)]).find_null_space()
        )
        self._coefficient_basis = multiply(unpinned, _find_orthonormalizer(multiply(self._features, unpinned)))
        return multiply(self._features, self._coefficient_basis)

    def _build_polyhedron(self) -> Polyhedron:
        matrices = [multiply(self._class_matrix, self._free_basis)]
        slacks = [self._class_bounds - multiply(self._class_matrix, self._means[:, None])[:, 0]]
        for sign, end in self._domain_ends:
            matrices.append(sign * self._free_basis[self.columns])
            slacks.append(sign * (end - self._means[self.columns]))
        return Polyhedron(np.vstack(matrices), np.concatenate(slacks))

    def _build_program(self, inequalities: list[Inequality]) -> None:
        normals = _combine_slopes(inequalities, self._basis)
        limits = np.array([inequality.limit for inequality in inequalities], dtype=object)
        levels = limits - _combine_slopes(inequalities, self._means[:, None])[:, 0]
        starts, farkas_multipliers = self._polyhedron.find_starts(normals, levels)

        empty_count = len(farkas_multipliers)
        multipliers = np.array(list(farkas_multipliers.values()), dtype=object)
        self.empty_regions = self._complete_dual_points(
            [inequalities[region] for region in farkas_multipliers],
            np.column_stack(
                (multipliers.reshape(empty_count, len(self._polyhedron.rows)), create_zeros(empty_count) + 1)
            ),
            np.empty(0, dtype=np.intp),
            create_zeros(empty_count, 0),
        )
        kept = [region for region in range(len(inequalities)) if region not in farkas_multipliers]
        self.inequalities = [inequalities[region] for region in kept]
        self.program = RegionProgram(
            costs=self.costs,
            divergence=self.family.compute_offset_divergences,
            means=self._means[self.columns],
            variances=to_rationals(self.instance.variance or [Fraction(1)] * len(self._means))[self.columns],
            basis=self._basis[self.columns],
            matrix=self._polyhedron.matrix,
            bounds=self._polyhedron.bounds,
            normals=normals[kept],
            levels=levels[kept],
            starts=starts[kept],
            is_quadratic=self.family.has_rational_divergence,
        )

    def simplify_points(self, regions: Indices, points: Array, is_used: Mask, digits: int) -> Array:
        if self._features is not None or self._basis is not self._free_basis:
            return points
        # Each variable is one control's offset, so setting it to 0 can only lower the divergences.
        program = self.program
        simplified = points.copy()
        for region, point in zip(regions.tolist(), simplified, strict=True):
            rows = np.vstack((self._float_matrix, to_floats(program.normals[region])))
            offsets = to_floats(point)
            slacks = to_floats(np.append(program.bounds, program.levels[region])) - rows @ offsets
            is_negligible = np.abs(offsets) < 10.0 ** (2 - digits) * np.abs(offsets).max()
            for column in sorted(np.flatnonzero(is_negligible | ~is_used), key=lambda column: abs(offsets[column])):
                changes = rows[:, column] * offsets[column]
                if (slacks + changes >= 0)[changes < 0].all():
                    point[column] = fmpq(0)
                    slacks += changes
        return simplified

    @cached_property
    def _float_matrix(self) -> Floats:
        return to_floats(self.program.matrix)

    def build_witnesses(self, regions: Indices, points: Array) -> Iterator[tuple[RegionWitness, Array] | None]:
        if self._features is None:
            coefficients = None
            alternatives = self._means + multiply(points, self._basis.T)
        else:
            coefficient_basis = self._polyhedron.reduce_rows(self._coefficient_basis)
            coefficients = self._true_coefficients + multiply(points, coefficient_basis.T)
            alternatives = multiply(coefficients, self._features.T)
        offsets = alternatives - self._means
        is_member = (multiply(alternatives, self._class_matrix.T) <= self._class_bounds).all(axis=1)
        is_member &= ~offsets[:, self._pins].astype(bool).any(axis=1)
        for sign, end in self._domain_ends:
            is_member &= (alternatives <= end if sign > 0 else alternatives >= end).all(axis=1)

        for index, region in enumerate(regions.tolist()):
            inequality, means = self.inequalities[region], alternatives[index]
            left_side = sum(slope * means[control] for control, (slope,) in inequality.slopes.items())
            if not is_member[index] or left_side >= inequality.limit:
                yield None
                continue
            entries = {control: (to_fraction(means[control]),) for control in np.flatnonzero(offsets[index]).tolist()}
            vector = None if coefficients is None else tuple(map(to_fraction, coefficients[index]))
            yield RegionWitness(inequality.region, Fraction(0), entries, vector), offsets[index, self.columns]

    def build_dual_points(self, iterate: Iterate, is_used: Mask, digits: int) -> list[DualPoint] | None:
        program = self.program
        multipliers = round_to_decimals(self._drop_negligible(iterate.multipliers, is_used, digits), digits)
        # The largest rates absorb the rounding errors, because a slope's error costs its square over the rate.
        used = np.flatnonzero(is_used)
        used = used[np.argsort(-to_floats(iterate.rates[used]), kind="stable")]
        has_free_offsets = self._features is None and self._basis is self._free_basis
        # On a bounded domain every slope has a finite conjugate. Otherwise a zero rate needs an exact slope.
        if not has_free_offsets or self.family.domain.upper is None:
            directions = LinearSystem(program.basis[used]).find_null_space()
            if not self._cancel_unused_directions(multipliers, directions):
                return None
        if has_free_offsets:
            return self._complete_dual_points(self.inequalities, multipliers, used[:0], multipliers[:, :0])

        convert = to_floats if iterate.points.dtype != object else to_balls
        offsets = multiply(iterate.points, convert(program.basis[used]).T)
        _, slopes, _ = program.divergence(convert(program.means[used]), offsets, convert(program.variances[used]))
        gradients = round_to_decimals(slopes * iterate.rates[used], digits)
        residuals = multiply(gradients, program.basis[used]) + program.combine_rows(multipliers)
        system = LinearSystem(program.basis[used].T)
        gradients[:, system.columns] -= system.solve(residuals.T)[system.columns].T
        return self._complete_dual_points(self.inequalities, multipliers, used, gradients)

    def _drop_negligible(self, multipliers: Array, is_used: Mask, digits: int) -> Array:
        """Set the multipliers of clearly inactive rows to 0. This shortens certificates."""
        if not len(self.program.matrix):
            return multipliers
        row_norms = np.linalg.norm(self._float_matrix, axis=1)
        region_sizes = to_floats(multipliers[:, -1]) * np.linalg.norm(to_floats(self.program.normals), axis=1)
        threshold = 0 if is_used.all() else 10.0 ** (_NEGLIGIBLE_DIGITS - digits)
        is_negligible = to_floats(multipliers[:, :-1]) * row_norms < threshold * region_sizes[:, None]
        kept = multipliers.copy()
        kept[:, :-1][is_negligible] *= 0
        return kept

    def _cancel_unused_directions(self, multipliers: Array, directions: Array) -> bool:
        """Adjust ``multipliers`` so that they cancel exactly along ``directions``, which move no used control."""
        if not directions.shape[1]:
            return True
        rows = multiply(self.program.matrix, directions).T
        # The adjusted multipliers are quotients of determinants, whose length is the sum of their rows' lengths.
        if sum(max((value.height_bits() for value in row), default=0) for row in rows) > _MAX_DETERMINANT_BITS:
            return False
        for region_multipliers, normal in zip(multipliers, multiply(self.program.normals, directions), strict=True):
            projected = project_multipliers(rows, region_multipliers[:-1], -region_multipliers[-1] * normal)
            if projected is None:
                return False
            region_multipliers[:-1] = projected
        return True

    def _complete_dual_points(
        self, inequalities: list[Inequality], multipliers: Array, used: Indices, gradients: Array
    ) -> list[DualPoint]:
        """Convert multipliers in x, and the ``gradients`` of c·I at the columns ``used``, to the class's own terms."""
        scales, controls = multipliers[:, -1], self.columns[used]

        def build_free_gradients() -> Array:
            region_terms = scales[:, None] * _combine_slopes(inequalities, self._free_basis)
            return np.asarray(region_terms + multiply(gradients, self._free_basis[controls]))

        lifted = self._polyhedron.lift_multipliers(multipliers[:, :-1], build_free_gradients)
        class_multipliers, domain_multipliers = np.hsplit(lifted, [len(self._class_matrix)])
        if self._features is not None:
            vectors = create_zeros(len(inequalities), len(self._means))
            vectors[:, controls] = -gradients
            for index, (sign, _) in enumerate(self._domain_ends):
                start = index * len(self.columns)
                vectors[:, self.columns] -= sign * domain_multipliers[:, start : start + len(self.columns)]
            return self._build_linear_points(inequalities, scales, vectors)
        slopes = multiply(class_multipliers, self._class_matrix)
        constants = multiply(class_multipliers, self._class_bounds[:, None])[:, 0]
        return [
            DualPoint(inequality, scales[i], _to_sparse(class_multipliers[i]), {}, _to_sparse(slopes[i]), constants[i])
            for i, inequality in enumerate(inequalities)
        ]

    def _build_linear_points(self, inequalities: list[Inequality], scales: Array, slopes: Array) -> list[DualPoint]:
        """Subtract each region's own term from its ``slopes``, and complete them at the pins to orthogonal vectors."""
        assert self._features is not None
        for vector, scale, inequality in zip(slopes, scales, inequalities, strict=True):
            for control, (slope,) in inequality.slopes.items():
                vector[control] -= scale * slope
        support = np.flatnonzero(slopes.astype(bool).any(axis=0))
        products = multiply(slopes[:, support], self._features[support])
        pin_slopes = LinearSystem(self._features[self._pins].T).solve(-products.T).T
        if (products + multiply(pin_slopes, self._features[self._pins])).astype(bool).any():
            raise Undecided("cannot make the multipliers exactly orthogonal to the features")
        slopes[:, self._pins] += pin_slopes
        vectors = map(_to_sparse, slopes)
        return [
            DualPoint(inequality, scale, {}, vector, vector)
            for inequality, scale, vector in zip(inequalities, scales, vectors, strict=True)
        ]


def _combine_slopes(inequalities: list[Inequality], rows: Array) -> Array:
    """Return Σ_u slope(u)·``rows[u]`` for each inequality."""
    combinations = create_zeros(len(inequalities), rows.shape[1])
    for combination, inequality in zip(combinations, inequalities, strict=True):
        for control, (slope,) in inequality.slopes.items():
            combination += rows[control] * slope
    return combinations


def _to_sparse(vector: Array) -> dict[int, fmpq]:
    indices = np.flatnonzero(vector)
    return dict(zip(indices.tolist(), vector[indices].tolist(), strict=True))


def _find_orthonormalizer(matrix: Array) -> Array:
    """Return a short, exact and invertible T such that the columns of ``matrix``·T are nearly orthonormal."""
    if not matrix.size:
        return create_identity(matrix.shape[1])
    floats = to_floats(matrix)
    norms = np.linalg.norm(floats, axis=0)
    if not (np.isfinite(norms) & (norms > 0)).all():
        raise OverflowError
    triangle = np.linalg.qr(floats / norms, mode="r")
    np.fill_diagonal(triangle, np.where(np.abs(np.diagonal(triangle)) < 1e-16, 1e-16, np.diagonal(triangle)))
    inverse = np.triu(np.linalg.inv(triangle))
    return round_to_decimals(inverse / norms[:, None], 3 + int(log10(np.abs(inverse).max())))
