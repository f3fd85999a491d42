"""The float program of a convex class, solved by the interior-point method that proposes the proved bounds."""

from dataclasses import replace
from functools import cached_property
from math import inf
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ata_verify.arithmetic.array_types import Floats
from ata_verify.errors import InputError, Undecided
from ata_verify.model.goals import Goal
from ata_verify.model.instance import Instance
from ata_verify.optimization.regions.interior_point import Proposal, iterate_proposals
from ata_verify.optimization.regions.newton_system import MAX_PROGRAM_SIZE, Iterate
from ata_verify.optimization.regions.program import RegionProgram
from ata_verify.policies.programs.base import Estimate, FloatProgram
from ata_verify.policies.programs.chain import Chain
from ata_verify.policies.programs.misfit import Misfit
from ata_verify.policies.programs.polyhedron import FloatPolyhedron

_WARM_START_ERROR = 0.05  # A later iterate is too close to the boundary to start another program.


class _Region(NamedTuple):
    """The x with ``normal``·x < ``level``, and a point that is strictly inside both it and the class.

    The orthonormal columns of ``free_directions`` change none of their inequalities.
    """

    normal: Floats
    level: float
    interior_point: Floats
    free_directions: Floats

    def find_start(self, point: Floats) -> Floats:
        """Return an interior point on the segment from the member ``point``, not far past the region's boundary."""
        direction = self.interior_point - point
        direction -= self.free_directions @ (direction @ self.free_directions)
        crossing = float((self.level - self.normal @ point) / (self.normal @ direction))
        return point + (min(2 * crossing, 1.0) if crossing > 0 else 1.0) * direction


class _WarmStart(NamedTuple):
    answer: tuple[int, ...]
    levels: Floats
    iterate: Iterate

    def adapt(self, program: RegionProgram, answer: tuple[int, ...]) -> Iterate | None:
        """Scale each region's point with its distance from the estimate. Return None unless all stay inside."""
        if answer != self.answer or self.iterate.points.shape != program.starts.shape:
            return None
        points = self.iterate.points * (program.levels / self.levels)[:, None]
        slacks = program.compute_slacks(points)
        if slacks.shape != self.iterate.slacks.shape or not (slacks > 0).all():
            return None
        multipliers = self.iterate.multipliers * self.iterate.slacks / slacks
        return replace(self.iterate, points=points, slacks=slacks, multipliers=multipliers)


class ConvexProgram(FloatProgram):
    """A polyhedron of entries. A *coordinate* is a control's mean, or one probability of a categorical law."""

    is_costly: ClassVar[bool] = True

    @classmethod
    def accepts(cls, instance: Instance, goal: Goal) -> bool:
        constraints = instance.model_class.get_constraints(len(instance.controls))
        return instance.law_family.is_convex and constraints is not None

    def __init__(self, instance: Instance, goal: Goal) -> None:
        super().__init__(instance, goal)
        self._entry_size = self.reward_slopes.size // self.control_count
        self._coordinate_controls = np.repeat(np.arange(self.control_count), self._entry_size)
        self._regions: dict[tuple[int | None, int | None], _Region | None] = {}
        self.validate_size()

    def validate_size(self) -> None:
        """Raise ``InputError`` if the Newton system would exceed ``MAX_PROGRAM_SIZE``."""
        constraints = self.instance.model_class.get_constraints(self.control_count)
        features = constraints and constraints.features
        coordinate_count = self.reward_slopes.size
        variable_count = min(len(features[0]), coordinate_count) if features else coordinate_count
        size = self.top * (self.control_count - self.top + 1) * variable_count * coordinate_count
        if size > MAX_PROGRAM_SIZE:
            raise InputError(
                f"the program is too large to solve during a run: regions × variables × coordinates is {size:,}, "
                f"past the limit of {MAX_PROGRAM_SIZE:,}; use fewer controls"
            )

    @cached_property
    def polyhedron(self) -> FloatPolyhedron:
        """The class."""
        from scipy.linalg import null_space, orth

        size = self.control_count
        constraints = self.instance.model_class.get_constraints(size)
        assert constraints is not None
        origin, basis = np.full(size, 0.0 if self.family.domain.lower is None else 0.5), np.eye(size)
        if not self.family.is_scalar:
            origin = np.full(self.reward_slopes.size, 1 / self._entry_size)
            basis = np.kron(basis, null_space(np.ones((1, self._entry_size))))
        elif constraints.features is not None:
            features = np.array(constraints.features, dtype=float)
            origin, basis = np.zeros(size), orth(features / np.abs(features).max(axis=0).clip(min=1e-300))
        rows = np.zeros((len(constraints.rows), len(origin)))
        for dense_row, row in zip(rows, constraints.rows, strict=True):
            dense_row[list(row)] = list(row.values())
        span = FloatPolyhedron.from_span(origin, basis, self.family)
        return span.restrict(rows, np.array(constraints.bounds, dtype=float)).center()

    @cached_property
    def chain(self) -> Chain | None:
        """The class as a chain, if it is one. A chain is fitted without dense matrices."""
        constraints = self.instance.model_class.get_constraints(self.control_count)
        if constraints is None or not self.family.is_scalar:
            return None
        return Chain.from_constraints(constraints, self.control_count, self.family)

    def build_misfit(self, counts: Floats, entries: Floats) -> Misfit:
        """Return the negative log-likelihood of the data, by coordinate."""
        controls = self._coordinate_controls
        return Misfit(self.family, counts[controls], entries.ravel(), self.variances[controls])

    def fit_entries(self, counts: Floats, entries: Floats) -> Estimate:
        if self.chain:
            return self.build_estimate(self.clip_entries(self.chain.fit_means(counts / self.variances, entries)))
        polyhedron = self.polyhedron
        is_in_span = not self.instance.model_class.is_structured or polyhedron.basis.shape[1] == entries.size
        excesses = polyhedron.matrix @ polyhedron.get_point(entries.ravel()) - polyhedron.bounds
        if is_in_span and (excesses <= 1e-15).all():
            return self.build_estimate(entries)
        point, _, _ = self.build_misfit(counts, entries).minimize(polyhedron, np.zeros(polyhedron.basis.shape[1]))
        return self.build_estimate(self.clip_entries(polyhedron.get_entries(point)).reshape(entries.shape))

    def clip_entries(self, entries: Floats) -> Floats:
        """Move the ``entries`` that rounding has taken outside the domain to its ends."""
        return np.clip(entries, self.family.min_mean, self.family.max_mean)

    def compute_rates(self, estimate: Estimate, warm_start: Any, tolerance: float) -> tuple[Floats, Any]:
        costs = self.compute_costs(estimate)
        if self.goal.is_exploration:
            polyhedron, regions = self.polyhedron, self._get_regions(estimate)
        else:
            polyhedron = self.polyhedron.pin(estimate.entries, list(estimate.answer))
            best_mean, controls = estimate.means.max(), np.flatnonzero(costs).tolist()
            regions = list(filter(None, (self._build_region(polyhedron, None, u, best_mean) for u in controls)))
        if not regions:
            return np.zeros(self.control_count), None
        # A pinned control gives no information, so any positive cost leaves it unused.
        program = self._build_region_program(estimate, polyhedron, regions, np.where(costs > 0, costs, costs.max()))

        proposal = early_iterate = None
        if warm_start is not None and (start := warm_start.adapt(program, estimate.answer)) is not None:
            proposal, early_iterate = _run_interior_point(program, start, tolerance)
        if proposal is None or proposal.error > tolerance:
            proposal, early_iterate = _run_interior_point(program, None, tolerance)
        if proposal is None:
            raise Undecided("the program at the estimate is outside the range of floats; rescale the instance")
        rates = np.where(costs > 0, proposal.iterate.rates, 0.0)
        return rates, early_iterate and _WarmStart(estimate.answer, program.levels, early_iterate)

    def measure_evidence(self, counts: Floats, entries: Floats, estimate: Estimate, cutoff: float) -> float:
        polyhedron, misfit = self.polyhedron, self.build_misfit(counts, entries)
        point = polyhedron.get_point(estimate.entries.ravel())
        with np.errstate(all="ignore"):
            least_misfit, _, _ = misfit.evaluate(estimate.entries.ravel())
        statistic = inf
        for region in sorted(self._get_regions(estimate), key=lambda region: region.normal @ point - region.level):
            matrix, bounds = np.vstack((polyhedron.matrix, region.normal)), np.append(polyhedron.bounds, region.level)
            part = replace(polyhedron, matrix=matrix, bounds=bounds)
            _, value, has_converged = misfit.minimize(part, region.find_start(point))
            # An unconverged value is too high, and could stop a run too early.
            statistic = min(statistic, max(value - least_misfit, 0.0) if has_converged else 0.0)
            if statistic <= cutoff:
                break
        return statistic

    def _get_regions(self, estimate: Estimate) -> list[_Region]:
        """Return an exploration goal's non-empty regions, which are cached by ``(lowered, raised)`` controls."""
        others = np.flatnonzero(~self.build_answer_mask(estimate)).tolist()
        keys: list[tuple[int | None, int | None]]
        if not self.goal.compares_controls:
            keys = [(control, None) for control in estimate.answer] + [(None, control) for control in others]
        else:
            keys = [(lowered, raised) for lowered in estimate.answer for raised in others]
        for key in keys:
            if key not in self._regions:
                self._regions[key] = self._build_region(self.polyhedron, *key, self.level)
        return [region for key in keys if (region := self._regions[key]) is not None]

    def _build_region(
        self, polyhedron: FloatPolyhedron, lowered: int | None, raised: int | None, reward: float
    ) -> _Region | None:
        """Return the region R(``lowered``) < R(``raised``), where None stands for the constant ``reward``."""
        signs = np.zeros(self.control_count)
        for control, sign in ((lowered, 1), (raised, -1)):
            if control is not None:
                signs[control] = sign
        row = signs[self._coordinate_controls] * self.reward_slopes.ravel()
        bound = signs @ (reward - self.reward_offsets)
        (normal,), (level,) = polyhedron.convert_rows(row[None], np.array([bound]))
        interior_point = polyhedron.find_interior_point(normal, level)
        if interior_point is None:
            return None
        free_directions = np.empty((len(normal), 0))
        if self.family.domain.lower is None and self.goal.is_exploration:  # The estimate may be far from the origin.
            from scipy.linalg import null_space

            free_directions = null_space(np.vstack((polyhedron.matrix, normal)), 1e-10)
        return _Region(normal, level, interior_point, free_directions)

    def _build_region_program(
        self, estimate: Estimate, polyhedron: FloatPolyhedron, regions: list[_Region], costs: Floats
    ) -> RegionProgram:
        """Return the program in offsets from the estimate."""
        point = polyhedron.get_point(estimate.entries.ravel())
        normals = np.array([region.normal for region in regions])
        return RegionProgram(
            costs=costs,
            divergence=self.family.compute_offset_divergences,
            means=estimate.entries.ravel(),
            variances=self.variances[self._coordinate_controls],
            basis=polyhedron.basis,
            matrix=polyhedron.matrix,
            bounds=polyhedron.bounds - polyhedron.matrix @ point,
            normals=normals,
            levels=np.array([region.level for region in regions]) - normals @ point,
            starts=np.array([region.find_start(point) for region in regions]) - point,
            columns=None if self.family.is_scalar else np.tile(self._coordinate_controls, (len(regions), 1)),
            is_quadratic=self.family.has_rational_divergence,
        )


def _run_interior_point(
    program: RegionProgram, start: Iterate | None, tolerance: float
) -> tuple[Proposal | None, Iterate | None]:
    """Return the best proposal, and the last iterate that is far enough from the boundary to be a warm start."""
    best, early_iterate = None, start
    for proposal in iterate_proposals(program, tolerance, start):
        if best is None or proposal.error < best.error:
            best = proposal
        if proposal.error > _WARM_START_ERROR:
            early_iterate = proposal.iterate
        if proposal.error <= tolerance:
            break
    return best, early_iterate
