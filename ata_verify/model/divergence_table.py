"""The divergences I(p, q) between indexed laws: exact, as enclosures, and as floats of proved accuracy."""

from collections.abc import Sequence
from functools import cached_property, partial
from math import inf
from typing import Any

import numpy as np
from flint import arb, fmpq
from numpy.typing import ArrayLike

from ata_verify.arithmetic.array_types import Floats, Indices
from ata_verify.arithmetic.expression_text import format_log_sum
from ata_verify.arithmetic.floats import PAIR_BITS, RELATIVE_ERROR, to_float_pair, to_guarded_float
from ata_verify.arithmetic.log_sum import LogSum, to_fmpq
from ata_verify.arithmetic.precision import Number, working_precision
from ata_verify.caching import BoundedCache
from ata_verify.model.families import Family, Law
from ata_verify.model.float_divergences import INACCURATE, FloatDivergences, Term
from ata_verify.model.pair_divergences import PairDivergences

_MAX_TABULATED_LAWS = 2048
_MAX_TERMS_WITHOUT_DEDUPLICATION = 8
_CHUNK_SIZE = 2**13  # Small enough to stay in the processor's cache.
_MIN_VECTORIZED_PAIRS = 24  # Arb is faster on fewer.
_CONVERSION_BITS = 192  # A solve at the default digits uses the same precision, and so reuses each law's logarithms.


class DivergenceTable:
    """Computes the divergences between ``laws`` on demand and caches them. It is the ``EntryTable`` of a program.

    Methods take laws as indices. The *key* of a pair (p, q) is the integer ``p * len(laws) + q``.
    ``law_floats`` is as in ``FloatDivergences``.
    """

    def __init__(self, family: Family, laws: Sequence[Law], law_floats: Floats | None = None) -> None:
        self.family = family
        self.laws = laws
        self._law_floats = law_floats
        self._terms: BoundedCache[tuple[int, int], list[Term]] = BoundedCache(self._compute_terms)
        self._exact_values: BoundedCache[int, LogSum | None] = BoundedCache(self._compute_exact)
        self._texts: BoundedCache[int, str] = BoundedCache(self._format_exact)
        self._float_pairs: BoundedCache[int, tuple[float, float]] = BoundedCache(self._compute_float_pair)
        self._enclosures_by_bits: dict[int, BoundedCache[int, Number]] = {}
        self._float_table: Floats | None = None
        self._requested_float_count = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return DivergenceTable, (self.family, self.laws, self._law_floats)

    @property
    def has_rational_entries(self) -> bool:
        """Whether every divergence is rational."""
        return self.family.has_rational_divergence

    def encode_pairs(self, p: ArrayLike, q: ArrayLike) -> Indices:
        """Return the keys of the pairs (p, q), with broadcasting."""
        return np.asarray(np.asarray(p, dtype=np.intp) * len(self.laws) + np.asarray(q, dtype=np.intp))

    def enclose(self, p: int, q: int, bits: int) -> arb:
        """Return a ball around I(p, q) with ``bits`` correct bits."""
        with working_precision(bits):
            return arb(self.get_entry_enclosures(bits)[int(p) * len(self.laws) + int(q)])

    def get_floats(self, p: ArrayLike, q: ArrayLike) -> Floats:
        """Return I(p, q) within ``RELATIVE_ERROR``. 0 and inf are exact, and NaN marks a value out of float range."""
        return self.get_entry_floats(self.encode_pairs(p, q))

    def build_float_terms(self) -> tuple[Floats, Floats, Floats]:
        """Return the moments, coefficients and error bounds of all laws, as ``FloatDivergences.build_terms`` does."""
        return self._floats.build_terms()

    def get_exact_entry(self, key: int) -> LogSum | None:
        """Return the divergence of the pair ``key`` exactly; ``None`` means +∞."""
        return self._exact_values[key]

    def format_entry(self, key: int) -> str:
        """Format the finite divergence of the pair ``key`` as text that SymPy parses."""
        return self._texts[key]

    def get_entry_enclosures(self, bits: int) -> BoundedCache[int, Number]:
        """Return a mapping from keys to divergences: exact if rational, and otherwise with ``bits`` correct bits."""
        if bits not in self._enclosures_by_bits:
            self._enclosures_by_bits[bits] = BoundedCache(partial(self._compute_enclosure, bits))
        return self._enclosures_by_bits[bits]

    def get_entry_floats(self, keys: Indices) -> Floats:
        """Return the divergences of the pairs ``keys``, as ``get_floats`` does."""
        flat_keys = keys.ravel()
        values = self._estimate_entries(flat_keys)
        is_inaccurate = values == INACCURATE
        if is_inaccurate.any():
            distinct_keys, inverse = np.unique(flat_keys[is_inaccurate], return_inverse=True)
            accurate_values = self._compute_accurate_floats(distinct_keys)
            values[is_inaccurate] = accurate_values[inverse]
            if self._float_table is not None:
                self._float_table[distinct_keys] = accurate_values
        return values.reshape(keys.shape)

    def _compute_accurate_floats(self, keys: Indices) -> Floats:
        """Return the floats of divergences whose terms cancel: from pairs or, if those cancel too, from Arb."""
        values = self._pairs.estimate(keys // len(self.laws), keys % len(self.laws), RELATIVE_ERROR / 2)[:, 0]
        inaccurate = np.flatnonzero(np.isnan(values))
        enclosures = self.get_entry_enclosures(PAIR_BITS)
        values[inaccurate] = [_convert_enclosure(enclosures[key]) for key in keys[inaccurate].tolist()]
        return values

    def get_entry_float_pairs(self, keys: Indices, max_error: float) -> Floats:
        """Return a row (high, low) for each of ``keys``, within a factor 1 ± ``max_error``, or NaN."""
        pairs = np.full((len(keys), 2), np.nan)
        if len(keys) >= _MIN_VECTORIZED_PAIRS:
            pairs = self._pairs.estimate(keys // len(self.laws), keys % len(self.laws), max_error)
        inaccurate = np.flatnonzero(np.isnan(pairs[:, 0]))
        with working_precision(PAIR_BITS):
            pairs[inaccurate] = np.reshape([self._float_pairs[key] for key in keys[inaccurate].tolist()], (-1, 2))
        return pairs

    def _compute_float_pair(self, key: int) -> tuple[float, float]:
        return to_float_pair(self.get_entry_enclosures(PAIR_BITS)[key])

    def _estimate_entries(self, keys: Indices) -> Floats:
        """Estimate the divergences of ``keys``, from a table of all pairs once that is the cheaper way."""
        law_count = len(self.laws)
        self._requested_float_count += keys.size
        is_table_cheaper = 4 * self._requested_float_count + 4096 > law_count * law_count
        if self._float_table is None and law_count <= _MAX_TABULATED_LAWS and is_table_cheaper:
            all_laws = np.arange(law_count)
            self._float_table = self._floats.estimate(all_laws[:, None], all_laws[None, :]).ravel()
        if self._float_table is not None:
            return self._float_table.take(keys)
        if self._floats.term_count <= _MAX_TERMS_WITHOUT_DEDUPLICATION:
            chunks = np.array_split(keys, 1 + len(keys) // _CHUNK_SIZE)
            return np.concatenate([self._floats.estimate(*np.divmod(chunk, law_count)) for chunk in chunks])
        distinct_keys, inverse = np.unique(keys, return_inverse=True)
        return self._floats.estimate(*np.divmod(distinct_keys, law_count))[inverse]

    @cached_property
    def _floats(self) -> FloatDivergences:
        return FloatDivergences(self.family, len(self.laws), self._get_accurate_terms, self._law_floats)

    @cached_property
    def _pairs(self) -> PairDivergences:
        return PairDivergences(len(self.laws), self._get_accurate_terms)

    def _get_accurate_terms(self, law: int) -> list[Term]:
        return self._terms[law, _CONVERSION_BITS]

    def _compute_terms(self, law_and_bits: tuple[int, int]) -> list[Term]:
        law_index, bits = law_and_bits
        law = self.laws[law_index]
        terms: list[Term] = []
        with working_precision(bits):
            for moment, exact in zip(self.family.get_moments(law), self.family.get_coefficients(law), strict=True):
                coefficient = None
                if exact is not None:
                    coefficient = to_fmpq(exact.rational) if self.has_rational_entries else exact.enclose()
                terms.append((to_fmpq(moment), coefficient))
        return terms

    def _compute_exact(self, key: int) -> LogSum | None:
        p, q = divmod(key, len(self.laws))
        return self.family.compute_divergence(self.laws[p], self.laws[q])

    def _format_exact(self, key: int) -> str:
        return format_log_sum(self._exact_values[key] or LogSum())

    def _compute_enclosure(self, bits: int, key: int) -> Number:
        p, q = divmod(key, len(self.laws))
        is_rational = self.family.has_rational_divergence
        zero = fmpq(0) if is_rational else arb(0)
        if p == q:
            return zero
        precision = bits + 64
        while True:  # Distinct laws have a positive divergence, so the loop terminates.
            total: Number = zero
            with working_precision(precision):
                term_pairs = zip(self._terms[p, precision], self._terms[q, precision], strict=True)
                for (moment, p_coefficient), (_, q_coefficient) in term_pairs:
                    if not moment:
                        continue
                    if q_coefficient is None:
                        return arb.pos_inf()
                    total += (q_coefficient - p_coefficient) * moment
            if is_rational or total.rel_accuracy_bits() >= bits:
                return total
            precision *= 2


def _convert_enclosure(enclosure: Number) -> float:
    return to_guarded_float(enclosure) if isinstance(enclosure, fmpq) or enclosure.is_finite() else inf
