"""A convex class in floats."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ata_verify.arithmetic.array_types import Floats
from ata_verify.errors import Undecided
from ata_verify.model.families import Family

_ZERO_TOLERANCE = 1e-10
_MIN_SLACK = 1e-8  # Relative to the largest entry. A fit is no more accurate than this.


@dataclass(frozen=True, eq=False)
class FloatPolyhedron:
    """The entries ``origin`` + ``basis``·x with ``matrix``·x ≤ ``bounds``. The columns of ``basis`` are orthonormal."""

    origin: Floats
    basis: Floats
    matrix: Floats
    bounds: Floats

    @classmethod
    def from_span(cls, origin: Floats, basis: Floats, family: Family) -> Self:
        """Return the affine span, restricted to the domain of ``family``."""
        polyhedron = cls(origin, basis, np.empty((0, basis.shape[1])), np.empty(0))
        for sign, end in ((-1, family.domain.lower), (1, family.domain.upper if family.is_scalar else None)):
            if end is not None:
                polyhedron = polyhedron.restrict(sign * np.eye(len(origin)), np.full(len(origin), sign * end))
        return polyhedron

    def convert_rows(self, rows: Floats, bounds: Floats) -> tuple[Floats, Floats]:
        """Convert ``rows``·entries ≤ ``bounds`` to inequalities in x, each with a normal of length 1 or 0."""
        normals = rows @ self.basis
        norms = np.linalg.norm(normals, axis=1)
        is_constant = norms <= _ZERO_TOLERANCE * np.linalg.norm(rows, axis=1)
        normals[is_constant], norms[is_constant] = 0, 1
        return normals / norms[:, None], (bounds - rows @ self.origin) / norms

    def restrict(self, rows: Floats, bounds: Floats) -> Self:
        """Return the part with ``rows``·entries ≤ ``bounds``. A constant row is assumed to hold."""
        normals, levels = self.convert_rows(rows, bounds)
        is_kept = normals.any(axis=1)
        matrix = np.vstack((self.matrix, normals[is_kept]))
        return replace(self, matrix=matrix, bounds=np.append(self.bounds, levels[is_kept]))

    def pin(self, entries: Floats, coordinates: list[int]) -> Self:
        """Return the centered part that agrees with the member ``entries`` at ``coordinates``."""
        from scipy.linalg import null_space

        directions = null_space(self.basis[coordinates], _ZERO_TOLERANCE)
        span = type(self)(entries, self.basis @ directions, np.empty((0, directions.shape[1])), np.empty(0))
        if not len(self.matrix):
            return span
        rows = self.matrix @ self.basis.T
        part = span.restrict(rows, self.bounds + rows @ self.origin)
        is_active = part.bounds < _MIN_SLACK * np.abs(entries).max()
        return replace(part, bounds=np.where(is_active, 0.0, part.bounds)).center()

    def center(self) -> Self:
        """Return the same set in the variables of its affine hull, with x = 0 strictly inside."""
        from scipy.linalg import null_space
        from scipy.optimize import linprog

        row_count, variable_count = self.matrix.shape
        if (self.bounds > 0).all():
            return self
        # In the cone over the set, every inequality that is not an equality can have a slack of 1 at once.
        scale = np.abs(self.bounds).max() or 1.0
        result = linprog(
            np.append(np.zeros(variable_count + 1), -np.ones(row_count)),
            np.column_stack((self.matrix, -self.bounds / scale, np.eye(row_count))),
            np.zeros(row_count),
            bounds=[(None, None)] * variable_count + [(1, None)] + [(0, 1)] * row_count,
        )
        if not result.success:
            raise Undecided("found no interior point of the class in floats; rescale its constraints")
        point = scale * result.x[:variable_count] / result.x[variable_count]
        is_strict = result.x[variable_count + 1 :] > 0.5
        hull = np.eye(variable_count) if is_strict.all() else null_space(self.matrix[~is_strict], _ZERO_TOLERANCE)
        span = type(self)(self.get_entries(point), self.basis @ hull, np.empty((0, hull.shape[1])), np.empty(0))
        rows = self.matrix[is_strict] @ self.basis.T
        return span.restrict(rows, self.bounds[is_strict] + rows @ self.origin)

    def get_entries(self, point: Floats) -> Floats:
        """Return the entries at x = ``point``."""
        return self.origin + self.basis @ point

    def get_point(self, entries: Floats) -> Floats:
        """Return the x of ``entries``."""
        return (entries - self.origin) @ self.basis

    def find_interior_point(self, normal: Floats, level: float) -> Floats | None:
        """Return a point strictly inside the set with ``normal``·x < ``level``, or None. The set must be centered."""
        from scipy.optimize import linprog

        if not normal.any():
            return None
        if not len(self.matrix):
            return (level - max(1.0, abs(level))) * normal
        scale = max(self.bounds.max(), abs(level))
        nearby_point = (level - max(abs(level) / 2, scale / 100)) * normal
        if (self.matrix @ nearby_point < 0.9 * self.bounds).all():
            return nearby_point
        result = linprog(
            np.append(np.zeros(len(normal)), -1),
            np.column_stack((np.vstack((self.matrix, normal)), np.ones(len(self.matrix) + 1))),
            np.append(self.bounds, level) / scale,
            bounds=[(None, None)] * len(normal) + [(None, 1)],
            options={"primal_feasibility_tolerance": _ZERO_TOLERANCE, "dual_feasibility_tolerance": _ZERO_TOLERANCE},
        )
        if not result.success:
            raise Undecided("cannot decide in floats whether a region is empty; rescale the constraints of the class")
        return scale * result.x[:-1] if result.x[-1] > 10 * _ZERO_TOLERANCE else None
