"""Sorting and grouping of exact numbers, by float approximations wherever those are conclusive."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ata_verify.arithmetic.array_types import Floats, Indices

_MIN_HASHED_COUNT = 2000
_MAX_HASHED_DISTINCT = 50_000
_SAMPLE_SIZES = (256, 4096)
_CHUNK_SIZE = 16_384  # Temporary arrays of this size stay in the processor's cache.
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 divided by the golden ratio.


def label_overlapping_runs(sorted_values: Floats, errors: Floats | float) -> Indices:
    """Number the connected components of the intervals ``value ± error``.

    >>> label_overlapping_runs(np.array([0.0, 0.1, 0.2, 5.0]), 0.06).tolist()
    [0, 0, 0, 1]
    """
    prefix_maxima = np.maximum.accumulate(sorted_values + errors)
    suffix_minima = np.minimum.accumulate((sorted_values - errors)[::-1])[::-1]
    return np.concatenate(([0], np.cumsum(prefix_maxima[:-1] < suffix_minima[1:], dtype=np.intp)))


def rank_exactly(
    floats: Floats, errors: Floats | float, get_exact_values: Callable[[list[int]], Sequence[Any]]
) -> tuple[Indices, Indices]:
    """Return the dense rank of each item, and the index of one item of each rank.

    Items whose intervals ``floats ± errors`` overlap are compared by ``get_exact_values(indices)``.
    """
    order = np.argsort(floats)
    runs = label_overlapping_runs(floats[order], errors if isinstance(errors, float) else errors[order])
    starts_rank = np.concatenate(([True], runs[1:] != runs[:-1]))
    if not starts_rank.all():
        ambiguous = np.flatnonzero(np.bincount(runs)[runs] > 1)
        indices = order[ambiguous].tolist()
        records = sorted(zip(runs[ambiguous].tolist(), get_exact_values(indices), indices, strict=True))
        order[ambiguous] = [index for _, _, index in records]
        starts_rank[ambiguous[1:]] = [previous[:2] != current[:2] for previous, current in pairwise(records)]
    ranks = np.empty_like(order)
    ranks[order] = np.cumsum(starts_rank) - 1
    return ranks, order[starts_rank]


def group_equal_rows(table: NDArray[Any]) -> tuple[Indices, Indices]:
    """Group the equal rows of an integer table. Return each row's group, and each group's first row."""
    contiguous = np.ascontiguousarray(table)
    packed_rows = contiguous.view(np.dtype((np.void, contiguous.itemsize * contiguous.shape[1]))).ravel()
    _, first_rows, groups = np.unique(packed_rows, return_index=True, return_inverse=True)
    return groups, first_rows


def index_distinct(values: NDArray[Any], dtype: type[np.integer] = np.intp) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return ``np.unique(values, return_inverse=True)``, without a sort if few are distinct. NaN may repeat.

    The inverse has the type ``dtype``.

    >>> [array.tolist() for array in index_distinct(np.array([7, 3, 7]))]
    [[3, 7], [1, 0, 1]]
    """
    flat = values.ravel()
    # A negative integer is very large when it is viewed as unsigned.
    if flat.dtype == np.intp and (maximum := flat.view(np.uintp).max(initial=0)) < 16 * (len(flat) + 1024):
        distinct, inverse = _index_small_integers(flat, int(maximum), dtype)
    elif len(flat) >= _MIN_HASHED_COUNT and (known := _find_frequent_values(flat)) is not None:
        distinct, inverse = _index_by_hashing(flat, known)
    else:
        distinct, inverse = np.unique(flat, return_inverse=True)
    return distinct, inverse.astype(dtype, copy=False).reshape(values.shape)


def _index_small_integers(
    values: NDArray[Any], maximum: int, dtype: type[np.integer]
) -> tuple[NDArray[Any], NDArray[Any]]:
    is_present = np.zeros(maximum + 1, dtype=bool)
    is_present[values] = True
    distinct = np.flatnonzero(is_present)
    index_by_value = np.empty(maximum + 1, dtype=dtype)
    index_by_value[distinct] = np.arange(len(distinct))
    return distinct, index_by_value.take(values)


def _sort_distinct(values: NDArray[Any]) -> NDArray[Any]:
    """Return ``np.unique(values)``, which would import ``numpy.ma``."""
    ordered = np.sort(values)
    return np.asarray(ordered[np.concatenate(([True], ordered[1:] != ordered[:-1]))])


def _find_frequent_values(values: NDArray[Any]) -> NDArray[Any] | None:
    """Return sorted distinct values that cover most of ``values``, or None if there are too many for hashing."""
    for sample_size in _SAMPLE_SIZES:
        # The positions are scrambled, since a fixed stride could stay in one column of a table.
        positions = (np.arange(sample_size, dtype=np.uint64) * _HASH_MULTIPLIER >> 11) % len(values)
        if sample_size < len(values) and len(distinct := _sort_distinct(values[positions])) <= sample_size // 8:
            return distinct
    distinct = _sort_distinct(values)  # Several times faster than the argsort that `np.unique` needs for the inverse.
    return distinct if len(distinct) <= min(_MAX_HASHED_DISTINCT, len(values) // 8) else None


def _index_by_hashing(values: NDArray[Any], known: NDArray[Any]) -> tuple[NDArray[Any], Indices]:
    """Look up ``values`` in a hash table of ``known``, and search for those that collide or are not known."""
    hash_bits = max(12, len(known).bit_length() + 4)
    index_by_hash = np.zeros(1 << hash_bits, dtype=np.intp)
    index_by_hash[_hash_numbers(known, hash_bits)] = np.arange(len(known))
    inverse = np.empty(len(values), dtype=np.intp)
    is_missed = np.empty(len(values), dtype=bool)
    for start in range(0, len(values), _CHUNK_SIZE):
        chunk = slice(start, start + _CHUNK_SIZE)
        index_by_hash.take(_hash_numbers(values[chunk], hash_bits), out=inverse[chunk], mode="wrap")
        np.not_equal(known.take(inverse[chunk]), values[chunk], out=is_missed[chunk])
    missed = np.flatnonzero(is_missed)
    distinct = _sort_distinct(np.concatenate((known, values[missed])))
    if len(distinct) > len(known):
        inverse = distinct.searchsorted(known).take(inverse)
    inverse[missed] = distinct.searchsorted(values[missed])
    return distinct, inverse


def _hash_numbers(values: NDArray[Any], bits: int) -> NDArray[np.int64]:
    hashes = values.astype(np.float64, copy=False).view(np.uint64) * _HASH_MULTIPLIER
    hashes >>= 64 - bits
    return hashes.view(np.int64)
