"""A spatial index for finding the laws close to a given one, without comparing every pair of parameters."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from ata_verify.arithmetic.array_types import Floats, Indices
from ata_verify.model.instance import Instance

_MAX_DISTANCE_RATIO = 2.2  # Between close laws, the squared distance of their points over their divergence.
_MAX_COORDINATE = 1e150  # Its square is a finite float.
_NEIGHBOUR_COUNT = 16
_MAX_BATCH_PAIRS = 100_000


def embed_laws(instance: Instance, law_indices: Indices) -> Floats:
    """Return a point for each law, such that the squared distance of close laws approximates their divergence."""
    with np.errstate(all="ignore"):
        points = instance.law_family.stabilize_variance(instance.laws.floats[law_indices])
    return np.asarray(np.clip(np.nan_to_num(points), -_MAX_COORDINATE, _MAX_COORDINATE))


def compute_radii(points: Floats, max_divergences: Floats | float) -> Floats:
    """Return the radius around each point that contains every law within ``max_divergences``, despite rounding."""
    return np.asarray(np.sqrt(_MAX_DISTANCE_RATIO * max_divergences) + 1e-14 * np.abs(points).sum(axis=-1))


def _project_points(points: Floats) -> Floats:
    """Project points onto a line, which never increases a distance."""
    if points.shape[1] == 1:
        return points[:, 0]
    return np.asarray((points[:, -1] - points[:, 0]) / np.sqrt(2))


class NeighbourIndex:
    """An index of the laws of ``control``, under the parameters for which it is suboptimal.

    A *neighbour* of θ is such a parameter with a higher best mean than θ, and a different law on ``control``.
    Points in one or two dimensions are searched along a sorted projection, and others in a k-d tree.
    """

    def __init__(self, instance: Instance, control: int) -> None:
        self._instance = instance
        self._law_indices = instance.law_index[:, control]
        thetas = np.flatnonzero(~instance.is_optimal[:, control])
        # Among the parameters that share a law, only the one with the highest best mean is needed.
        thetas = thetas[np.lexsort((-instance.best_rank[thetas], self._law_indices[thetas]))]
        laws, first_positions = np.unique(self._law_indices[thetas], return_index=True)
        points = embed_laws(instance, laws)
        order = np.argsort(_project_points(points), kind="stable")
        self._thetas = thetas[first_positions][order]
        self._points = points[order]
        self._projections = _project_points(self._points)
        self._tree = None
        if points.shape[1] > 2 and len(laws) > 2 * _NEIGHBOUR_COUNT:
            from scipy.spatial import KDTree

            self._tree = KDTree(self._points)

    def _is_neighbour(self, thetas: Indices, others: Indices) -> NDArray[np.bool_]:
        best_rank = self._instance.best_rank
        has_other_law = self._law_indices[others] != self._law_indices[thetas]
        return np.asarray(has_other_law & (best_rank[others] > best_rank[thetas]))

    def query_approximate_nearest(self, thetas: Indices, max_divergence: float) -> tuple[Indices, Indices, Floats]:
        """Return those of ``thetas`` for which a close neighbour was found, those neighbours, and their distances.

        Only a few points are examined for each θ, so the nearest neighbour can be missed.
        """
        point_count = len(self._thetas)
        if not point_count:
            return self._thetas, self._thetas, np.empty(0)
        queries = embed_laws(self._instance, self._law_indices[thetas])
        radii = compute_radii(queries, max_divergence)
        if self._tree is None:
            window_size = min(point_count, 2 * _NEIGHBOUR_COUNT)
            centres = self._projections.searchsorted(_project_points(queries))
            starts = np.clip(centres - _NEIGHBOUR_COUNT, 0, point_count - window_size)
            positions = starts[:, None] + np.arange(window_size)
            distances = np.linalg.norm(self._points[positions] - queries[:, None], axis=2)
        else:
            distances, positions = self._tree.query(queries, k=_NEIGHBOUR_COUNT, distance_upper_bound=radii.max())
        # The tree marks a missing point by the position point_count, at distance inf.
        others = self._thetas[np.minimum(positions, point_count - 1)]
        distances[~self._is_neighbour(thetas[:, None], others)] = np.inf
        nearest = np.arange(len(queries)), distances.argmin(axis=1)
        is_close = distances[nearest] <= radii
        return thetas[is_close], others[nearest][is_close], distances[nearest][is_close]

    def query_range(self, thetas: Indices, max_divergences: Floats) -> Iterator[tuple[Indices, Indices]]:
        """Yield batches of pairs (θ, θ') that include every neighbour within θ's ``max_divergences``."""
        queries = embed_laws(self._instance, self._law_indices[thetas])
        radii = compute_radii(queries, max_divergences)
        if self._tree is None:
            projections = _project_points(queries)
            starts = self._projections.searchsorted(projections - radii)
            counts = self._projections.searchsorted(projections + radii, side="right") - starts
        else:
            counts = self._tree.query_ball_point(queries, radii, return_length=True)
        batch_starts = np.flatnonzero(np.diff(counts.cumsum() // _MAX_BATCH_PAIRS)) + 1
        for batch in np.split(np.arange(len(thetas)), batch_starts):
            query_indices = batch.repeat(counts[batch])
            if self._tree is None:
                offsets = np.arange(len(query_indices)) - query_indices.searchsorted(query_indices)
                positions = starts[query_indices] + offsets
            else:
                neighbour_lists = self._tree.query_ball_point(queries[batch], radii[batch])
                positions = np.fromiter(chain.from_iterable(neighbour_lists), dtype=np.intp)
            sources, others = thetas[query_indices], self._thetas[positions]
            distances = np.linalg.norm(self._points[positions] - queries[query_indices], axis=1)
            is_selected = (distances <= radii[query_indices]) & self._is_neighbour(sources, others)
            yield sources[is_selected], others[is_selected]
