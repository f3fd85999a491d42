"""The fit of the unimodal class."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from heapq import heappop, heappush
from itertools import pairwise
from math import inf
from typing import cast

import numpy as np

from ata_verify.arithmetic.array_types import Floats
from ata_verify.errors import Undecided
from ata_verify.model.classes import Unimodal
from ata_verify.model.goals import Goal
from ata_verify.model.instance import Instance
from ata_verify.policies.programs.base import Estimate
from ata_verify.policies.programs.explicit_rows import ExplicitRowProgram
from ata_verify.policies.programs.polyhedron import FloatPolyhedron

_UNUSED_COUNT = 1e-12  # Isotonic regression needs positive weights.


class UnimodalProgram(ExplicitRowProgram):
    """The class is a union of polyhedra: one for each peak and each tree of paths to it.

    The fit tries each empirical local maximum as the peak, with the tree of the highest paths to it. That finds the
    greatest likelihood if ``edges`` form a tree, as the default path does.
    """

    def __init__(self, instance: Instance, goal: Goal) -> None:
        super().__init__(instance, goal)
        self._neighbours: list[list[int]] = [[] for _ in instance.controls]
        edges = cast(Unimodal, instance.model_class).edges
        for first, second in edges:
            self._neighbours[first].append(second)
            self._neighbours[second].append(first)
        self._is_default_path = edges == tuple(pairwise(range(self.control_count)))

    @cached_property
    def _span(self) -> FloatPolyhedron:
        return FloatPolyhedron.from_span(np.zeros(self.control_count), np.eye(self.control_count), self.family)

    def fit_entries(self, counts: Floats, entries: Floats) -> Estimate:
        empirical = self.build_estimate(entries)
        means = empirical.means.tolist()
        if all(means[child] <= means[parent] for child, parent in self._grow_tree(means, means.index(max(means)))):
            return empirical
        if self._is_default_path and self.instance.laws_are_means:
            return self.build_estimate(self._fit_path(counts, entries))
        misfit = self.build_misfit(counts, entries)
        best_entries, least_misfit = entries, inf
        for peak, neighbours in enumerate(self._neighbours):
            if all(means[peak] >= means[neighbour] for neighbour in neighbours):
                polyhedron, start = self._build_polyhedron(self._grow_tree(means, peak), counts, entries)
                if start is not None:
                    point, value, _ = misfit.minimize(polyhedron, start)
                    if value < least_misfit:
                        best_entries, least_misfit = polyhedron.get_entries(point), value
        return self.build_estimate(self.clip_entries(best_entries))

    def _fit_path(self, counts: Floats, entries: Floats) -> Floats:
        """Return the best fit that rises and then falls. In each part it is the weighted isotonic regression."""
        from scipy.optimize import isotonic_regression

        weights = np.maximum(counts, _UNUSED_COUNT) / self.variances
        rising_gains = self._compute_prefix_gains(weights, entries)
        falling_gains = self._compute_prefix_gains(weights[::-1], entries[::-1])[::-1]
        split = int((rising_gains + falling_gains)[1:-1].argmax()) + 1
        rising = isotonic_regression(entries[:split], weights=weights[:split])
        falling = isotonic_regression(entries[split:], weights=weights[split:], increasing=False)
        return self.clip_entries(np.concatenate((rising.x, falling.x)))

    def _compute_prefix_gains(self, weights: Floats, entries: Floats) -> Floats:
        """Return, by length, the log-likelihood ratio of a prefix's increasing fit to one pooled mean for all."""
        pooled_mean = float(weights @ entries / weights.sum())
        gains = [0.0]
        blocks: list[tuple[int, float, float]] = []  # The start, the weight and the mean of each level of the fit.
        for start, (weight, mean) in enumerate(zip(weights.tolist(), entries.tolist(), strict=True)):
            while blocks and blocks[-1][2] >= mean:
                start, block_weight, block_mean = blocks.pop()
                weight += block_weight
                mean += (block_mean - mean) * (block_weight / weight)
            blocks.append((start, weight, mean))
            gains.append(gains[start] + weight * self.family.compute_float_divergence(mean, pooled_mean, 1.0))
        return np.array(gains)

    def _grow_tree(self, means: Sequence[float], peak: int) -> Iterator[tuple[int, int]]:
        """Yield ``(child, parent)`` pairs from ``peak``, always adding the highest control next to the tree."""
        reached = {peak}
        frontier = [(-means[peak], peak)]
        while frontier:
            _, parent = heappop(frontier)
            for child in self._neighbours[parent]:
                if child not in reached:
                    reached.add(child)
                    heappush(frontier, (-means[child], child))
                    yield child, parent

    def _build_polyhedron(
        self, tree: Iterator[tuple[int, int]], counts: Floats, entries: Floats
    ) -> tuple[FloatPolyhedron, Floats | None]:
        """Return the entries whose mean rewards do not rise from parent to child, and one of them if there is any."""
        signs = np.zeros((self.control_count - 1, self.control_count))
        for row, (child, parent) in zip(signs, tree, strict=True):
            row[child], row[parent] = 1, -1
        polyhedron = self._span.restrict(signs * self.reward_slopes, -signs @ self.reward_offsets)
        if self.instance.laws_are_means:
            return polyhedron, np.full(self.control_count, counts @ entries / (counts.sum() or 1) or entries.mean())
        try:
            polyhedron = polyhedron.center()
        except Undecided:  # The rewards do not allow this peak.
            return polyhedron, None
        return polyhedron, np.zeros(polyhedron.basis.shape[1])
