"""Find near-confusions: parameters that would be in B(θ) but for a small difference on θ's optimal controls.

In a measured table no two laws are exactly equal, so B(θ) is empty and C = 0. That 0 applies only once the optimal
control has distinguished θ from its neighbours, which can take more samples than the experiment has.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import log
from typing import Any

import numpy as np

from ata_verify.analysis.instance_analysis import group_by_optimal_laws
from ata_verify.analysis.neighbour_index import NeighbourIndex, compute_radii, embed_laws
from ata_verify.arithmetic.array_types import Floats, Indices
from ata_verify.arithmetic.floats import MAX_GUARDED, MIN_GUARDED
from ata_verify.bounds.program_builder import ProgramBuilder
from ata_verify.model.instance import Instance

LOG_LIKELIHOOD_THRESHOLD = log(100)
"""Two laws count as distinguished at a likelihood ratio of 100, which takes about log(100) / I samples."""
MIN_SAMPLES = 1000
"""Parameters are near-confusable if the optimal control needs this many samples to distinguish them."""

_MAX_DIVERGENCE = LOG_LIKELIHOOD_THRESHOLD / MIN_SAMPLES
_MAX_SCANNED_PAIRS = 300_000  # Above this, an index is faster than comparing every pair of parameters.
_MIN_SCAN_COST = 5000  # The fixed cost of scanning for one parameter, in pairs.
_MAX_PROVED_LAWS = 2048  # The logarithms of so few laws are computed once, which makes proved floats cheap.


@dataclass(frozen=True)
class NearConfusion:
    """``other`` has a higher best mean than ``theta``, and nearly its laws on its optimal controls."""

    theta: int
    other: int
    samples: float  # Needed to distinguish the two, on the most informative optimal control.


def find_near_confusions(programs: ProgramBuilder, theta: int) -> list[NearConfusion]:
    """Return every near-confusion of ``theta``, by descending ``samples``."""
    if programs.goal.is_exploration:  # No control is pinned, so a close parameter is already an alternative.
        return []
    instance = programs.instance
    others = np.flatnonzero(instance.best_rank > instance.best_rank[theta])
    for u in instance.is_optimal[theta].nonzero()[0].tolist():
        point = embed_laws(instance, instance.law_index[theta, u : u + 1])
        distances = np.linalg.norm(embed_laws(instance, instance.law_index[others, u]) - point, axis=1)
        others = others[distances <= compute_radii(point, _MAX_DIVERGENCE)]
    if not len(others):
        return []
    samples = _estimate_samples(programs, np.full(len(others), theta), others)
    order = np.argsort(-samples, kind="stable")[: np.count_nonzero(samples >= MIN_SAMPLES)]
    return [NearConfusion(theta, *pair) for pair in zip(others[order].tolist(), samples[order].tolist(), strict=True)]


def find_nearest_confusions(programs: ProgramBuilder, thetas: Sequence[int]) -> list[NearConfusion]:
    """Return the nearest confusion of each of ``thetas`` that has one, by descending ``samples``."""
    if programs.goal.is_exploration:
        return []
    members = _group_by_class(programs.instance, thetas)
    scanned_thetas, thetas_by_control = _partition_by_search_method(programs.instance, list(members))
    nearest = {theta: confusion for theta in scanned_thetas for confusion in find_near_confusions(programs, theta)[:1]}
    for control, group in thetas_by_control.items():
        nearest |= _search_index(programs, control, group)
    confusions = [
        NearConfusion(theta, confusion.other, confusion.samples)
        for representative, confusion in nearest.items()
        for theta in members[representative]
    ]
    return sorted(confusions, key=lambda confusion: (-confusion.samples, confusion.theta))


def iterate_near_candidates(programs: ProgramBuilder, thetas: Sequence[int]) -> Iterator[int]:
    """Lazily yield a superset of the parameters that have a near-confusion, the likely nearest first."""
    members = _group_by_class(programs.instance, thetas)
    _, thetas_by_control = _partition_by_search_method(programs.instance, list(members))
    distances: dict[int, float] = {}
    for control, group in thetas_by_control.items():
        index = NeighbourIndex(programs.instance, control)
        candidates, _, candidate_distances = index.query_approximate_nearest(group, _MAX_DIVERGENCE)
        distances.update(zip(candidates.tolist(), candidate_distances.tolist(), strict=True))
    for representative in sorted(distances, key=lambda theta: distances[theta]):
        yield from members.pop(representative)
    if members:
        for confusion in find_nearest_confusions(programs, list(members)):
            yield from members[confusion.theta]


def _search_index(programs: ProgramBuilder, control: int, thetas: Indices) -> dict[int, NearConfusion]:
    """Find the nearest confusions of parameters whose only optimal control is ``control``."""
    parameter_count = len(programs.instance.parameters)
    nearest = np.full(parameter_count, -1)
    max_samples = np.full(parameter_count, np.nextafter(MIN_SAMPLES, 0))

    def record_pairs(sources: Indices, others: Indices) -> None:
        samples = _estimate_samples(programs, sources, others)
        order = np.argsort(-samples, kind="stable")
        best_pairs = order[np.unique(sources[order], return_index=True)[1]]
        best_pairs = best_pairs[samples[best_pairs] > max_samples[sources[best_pairs]]]
        nearest[sources[best_pairs]] = others[best_pairs]
        max_samples[sources[best_pairs]] = samples[best_pairs]

    index = NeighbourIndex(programs.instance, control)
    sources, others, _ = index.query_approximate_nearest(thetas, _MAX_DIVERGENCE)
    record_pairs(sources, others)
    # The approximate result only narrows the range query, which cannot miss a nearer law.
    for sources, others in index.query_range(thetas, LOG_LIKELIHOOD_THRESHOLD / max_samples[thetas]):
        is_new = others != nearest[sources]
        record_pairs(sources[is_new], others[is_new])
    confused = thetas[nearest[thetas] >= 0].tolist()
    return {theta: NearConfusion(theta, nearest.item(theta), max_samples.item(theta)) for theta in confused}


def _estimate_samples(programs: ProgramBuilder, thetas: Indices, others: Indices) -> Floats:
    """Estimate the samples that distinguish each pair; 0 for a pair that cannot be a near-confusion."""
    instance = programs.instance
    pair_indices, controls = instance.is_optimal[thetas].nonzero()
    true_laws = instance.law_index[thetas[pair_indices], controls]
    other_laws = instance.law_index[others[pair_indices], controls]
    divergences = _estimate_divergences(programs, true_laws, other_laws)
    # NaN marks a divergence outside the float range: an underflow if the laws are close, and otherwise an overflow.
    is_out_of_range = np.isnan(divergences)
    if is_out_of_range.any():
        offsets = embed_laws(instance, true_laws[is_out_of_range]) - embed_laws(instance, other_laws[is_out_of_range])
        divergences[is_out_of_range] = np.where(np.abs(offsets).max(axis=1) < 1, 1e-300, np.inf)
    divergences[instance.is_optimal[others[pair_indices], controls]] = np.inf  # A shared optimal control.
    max_divergences = np.zeros(len(thetas))
    np.maximum.at(max_divergences, pair_indices, divergences)
    return np.divide(LOG_LIKELIHOOD_THRESHOLD, max_divergences, out=np.zeros(len(thetas)), where=max_divergences > 0)


def _estimate_divergences(programs: ProgramBuilder, true_laws: Indices, other_laws: Indices) -> Floats:
    """Return divergences to about nine digits. Among many laws, close ones avoid the Arb call of a proved float."""
    family, laws = programs.instance.law_family, programs.instance.laws
    if not family.has_shifted_divergence or len(laws) <= _MAX_PROVED_LAWS:
        return programs.divergences.get_floats(true_laws, other_laws)
    means = _get_float_means(programs.instance, true_laws)
    with np.errstate(all="ignore"):
        shifts = _get_float_means(programs.instance, other_laws) - means
        divergences: Floats = family.compute_shifted_divergences(means, shifts)
        if family.has_variance:
            divergences /= laws.floats[true_laws, -1]
        # The means' rounding must be negligible beside the shift, and beside their distance from the boundary.
        boundary_distances = np.minimum(means - family.min_mean, family.max_mean - means)
        is_accurate = (abs(shifts) > 2.0**-22 * abs(means)) & (2 * abs(shifts) < boundary_distances)
    is_accurate &= (divergences > MIN_GUARDED) & (divergences < MAX_GUARDED)
    divergences[~is_accurate] = programs.divergences.get_floats(true_laws[~is_accurate], other_laws[~is_accurate])
    return divergences


def _get_float_means(instance: Instance, laws: Indices) -> Floats:
    columns: Any = instance.laws.floats[laws].T
    return np.asarray(instance.law_family.get_entry(columns)[0])


def _group_by_class(instance: Instance, thetas: Sequence[int]) -> dict[int, list[int]]:
    """Map each class's first member in ``thetas`` to all its members there, which share their near-confusions."""
    selected = np.array(thetas, dtype=np.intp)
    group_index, first_positions = group_by_optimal_laws(instance, selected)
    representatives = selected[first_positions][group_index]
    members: dict[int, list[int]] = {}
    for theta, representative in zip(selected.tolist(), representatives.tolist(), strict=True):
        members.setdefault(representative, []).append(theta)
    return members


def _partition_by_search_method(instance: Instance, thetas: Sequence[int]) -> tuple[list[int], dict[int, Indices]]:
    """Return the parameters to scan for, and those to look up in an index, by their unique optimal control."""
    if len(thetas) * max(len(instance.parameters), _MIN_SCAN_COST) <= _MAX_SCANNED_PAIRS:
        return list(thetas), {}
    selected = np.array(thetas, dtype=np.intp)
    is_tied = instance.is_optimal[selected].sum(axis=1) > 1
    untied = selected[~is_tied]
    controls = instance.is_optimal[untied].argmax(axis=1)
    return selected[is_tied].tolist(), {u: untied[controls == u] for u in np.unique(controls).tolist()}
