"""Divergences as pairs of floats, for the float proof. docs/error-analysis.md derives the error bound."""

from collections.abc import Callable
from math import nan

import numpy as np

from ata_verify.arithmetic.array_types import Floats, Indices
from ata_verify.arithmetic.double_double import Pairs, get_dot_error, sum_products
from ata_verify.arithmetic.floats import MAX_GUARDED, MIN_GUARDED, PAIR_BITS, to_float_pair
from ata_verify.arithmetic.precision import working_precision
from ata_verify.model.float_divergences import Term

_MAX_TERM_COUNT = 16  # With more, the error bound is rarely small enough.


class PairDivergences:
    """The moments and coefficients of ``law_count`` laws as pairs. ``get_terms(law)`` returns the accurate terms."""

    def __init__(self, law_count: int, get_terms: Callable[[int], list[Term]]) -> None:
        self._get_terms = get_terms
        self._term_count = len(get_terms(0))
        # By law, term, moment or coefficient, and high or low part.
        self._terms = np.empty((law_count, min(self._term_count, _MAX_TERM_COUNT), 2, 2))
        self._is_converted = np.zeros(law_count, dtype=bool)

    def estimate(self, p: Indices, q: Indices, max_error: float) -> Floats:
        """Return a row (high, low) for each I(p, q): within a factor 1 ± ``max_error``, or else NaN."""
        if self._term_count > _MAX_TERM_COUNT:
            return np.full((len(p), 2), nan)
        self._convert_terms(np.concatenate((p, q)))
        p_terms, q_terms = self._terms.take(p, 0).T, self._terms.take(q, 0).T
        moments = np.concatenate((p_terms[:, 0], p_terms[:, 0]), axis=1).copy()
        coefficients = np.concatenate((q_terms[:, 1], -p_terms[:, 1]), axis=1).copy()
        with np.errstate(all="ignore"):
            values, magnitudes = sum_products(Pairs(*moments), Pairs(*coefficients))
        errors = 2 * get_dot_error(2 * self._term_count) * magnitudes  # The factor covers the errors of the terms.
        is_accurate = (values.high > MIN_GUARDED) & (values.high < MAX_GUARDED) & (errors < max_error * values.high)
        pairs = np.where(is_accurate, values, nan).T
        pairs[p == q] = 0.0
        return pairs

    def _convert_terms(self, laws: Indices) -> None:
        missing = list(set(laws[~self._is_converted[laws]].tolist()))
        numbers = [number for law in missing for term in self._get_terms(law) for number in term]
        with working_precision(PAIR_BITS):
            pairs = [(nan, nan) if number is None else to_float_pair(number) for number in numbers]
        self._terms[missing] = np.reshape(pairs, (len(missing), self._term_count, 2, 2))
        self._is_converted[missing] = True
