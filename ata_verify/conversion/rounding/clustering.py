"""Group the entries of a table whose error intervals overlap.

Only entries in one row or one column are compared: equality in a row is a tie, and in a column it decides B(θ).
"""

from dataclasses import dataclass

import numpy as np

from ata_verify.arithmetic.array_types import Floats, Indices, Mask
from ata_verify.arithmetic.ranking import label_overlapping_runs


@dataclass(frozen=True)
class Clusters:
    """Flat ``positions`` in a table, ordered by cluster and then by value, and the cluster ``labels`` 0, 1, ..."""

    positions: Indices
    labels: Indices

    @property
    def starts(self) -> Indices:
        """By cluster, the index of its first member."""
        return np.flatnonzero(np.diff(self.labels, prepend=-1))

    def compute_maxima(self, values: Floats | Indices) -> Floats:
        """Return, by cluster, the maximum of ``values``, which has an item for each member."""
        return np.maximum.reduceat(values, self.starts).astype(np.float64)

    def compute_minima(self, values: Floats | Indices) -> Floats:
        """Return, by cluster, the minimum of ``values``."""
        return -self.compute_maxima(-values)


def label_lines(positions: Indices, shape: tuple[int, ...]) -> tuple[Indices, Indices]:
    """Return the row and the column of each flat position. A column is one state of one control."""
    return np.divmod(positions, shape[1] * shape[2])


def find_clusters(
    literal_indices: Indices, centers: Floats, radii: Floats, keys: Indices, is_eligible: Mask
) -> Clusters | None:
    """Return the connected components of overlapping entries, or ``None`` if none has several keys.

    ``centers``, ``radii``, ``keys`` and ``is_eligible`` are indexed by literal. Equal keys mean equal values.
    """
    is_candidate = _find_candidates(centers, radii, keys, is_eligible)
    if not is_candidate.any():
        return None
    positions = np.flatnonzero(is_candidate[literal_indices.ravel()])
    literals = literal_indices.ravel()[positions]

    # Integer ranks of the intervals' ends let one sort and one running maximum serve every line.
    ends = np.stack((centers - radii, centers + radii))
    end_ranks = np.zeros(ends.shape, dtype=np.intp)
    end_ranks[:, is_candidate] = np.unique(ends[:, is_candidate], return_inverse=True)[1].reshape(2, -1)
    lower_ranks, upper_ranks = end_ranks[:, literals]
    edges = [
        _link_within_lines(lines, lower_ranks, upper_ranks) for lines in label_lines(positions, literal_indices.shape)
    ]
    sources, targets = np.concatenate(edges, axis=1)
    if (keys[literals[sources]] == keys[literals[targets]]).all():
        return None

    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(sources), dtype=bool), (sources, targets)), shape=(len(positions),) * 2)
    _, components = connected_components(graph, directed=False)
    mixed_components = components[sources[keys[literals[sources]] != keys[literals[targets]]]]
    members = np.flatnonzero(np.isin(components, mixed_components))
    members = members[np.lexsort((centers[literals[members]], components[members]))]
    return Clusters(positions[members], np.unique(components[members], return_inverse=True)[1])


def _find_candidates(centers: Floats, radii: Floats, keys: Indices, is_eligible: Mask) -> Mask:
    """Mark the literals in a run of overlapping intervals that has several keys, wherever their entries are."""
    is_candidate = np.zeros(len(centers), dtype=bool)
    if not radii[is_eligible].any():
        return is_candidate
    order = np.flatnonzero(is_eligible)
    order = order[np.argsort(centers[order])]
    runs = label_overlapping_runs(centers[order], radii[order])
    has_several_keys = (
        np.bincount(runs[1:], weights=(np.diff(keys[order]) != 0) & (np.diff(runs) == 0), minlength=1) > 0
    )
    is_candidate[order] = (has_several_keys & (np.bincount(runs, weights=radii[order]) > 0))[runs]
    return is_candidate


def _link_within_lines(lines: Indices, lower_ranks: Indices, upper_ranks: Indices) -> Indices:
    """Return two rows of indices: edges that connect each run of overlapping intervals in one line."""
    offsets = lines * (upper_ranks.max() + 1)
    order = np.argsort(offsets + lower_ranks)
    is_linked = np.maximum.accumulate((offsets + upper_ranks)[order])[:-1] >= (offsets + lower_ranks)[order][1:]
    return np.stack((order[:-1][is_linked], order[1:][is_linked]))
