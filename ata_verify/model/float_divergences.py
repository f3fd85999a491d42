"""Float estimates of divergences, with error bounds. docs/error-analysis.md derives the bounds."""

from collections.abc import Callable, Iterable
from math import inf, nan
from typing import Any

import numpy as np
from flint import arb, fmpq
from numpy.typing import NDArray

from ata_verify.arithmetic.array_types import Floats, Indices
from ata_verify.arithmetic.float_balls import FloatBalls, to_float_balls
from ata_verify.arithmetic.floats import MAX_GUARDED, MIN_GUARDED, RELATIVE_ERROR, to_guarded_float
from ata_verify.arithmetic.log_sum import LogSum
from ata_verify.arithmetic.precision import Number
from ata_verify.model.families import Family

type Term = tuple[fmpq, Number | None]
"""A moment of a law and the matching coefficient, as ``Family`` defines them. ``None`` means +∞."""

INACCURATE = -1.0
"""Marks an estimate whose error bound is too large."""

_MIN_VECTORIZED_LAWS = 2049  # Fewer laws take under 30 ms to convert one at a time, and then get tighter bounds.
_CHUNK_SIZE = 2**13  # Small enough to stay in the processor's cache.
_MAX_MOMENT_ERROR = 2.0**-44  # Relative. A law with a less accurate moment is converted from its exact terms.
_MAX_COEFFICIENT_RADIUS = 2.0**-100  # Of a converted Arb ball, relative to 1 + |coefficient|.


class FloatDivergences:
    """The moments and coefficients of ``law_count`` laws as floats.

    ``get_terms(law)`` returns the accurate terms of one law. ``law_floats``, if given, holds each law as floats.
    In a scalar family its means and variances must be correctly rounded, and many laws are then converted at once.
    """

    def __init__(
        self, family: Family, law_count: int, get_terms: Callable[[int], list[Term]], law_floats: Floats | None
    ) -> None:
        self._get_terms = get_terms
        self.term_count = len(get_terms(0))
        shape = law_count, self.term_count
        self._rounding_error = (self.term_count + 8) * 2.0**-52  # Each factor, product and sum is rounded once.
        self._moments = np.zeros(shape)
        self._coefficients = np.zeros(shape)
        self._coefficient_bounds = np.zeros(shape)  # |c| + radius / rounding_error
        self._own_sums = np.zeros(law_count)  # Σ m·c
        self._own_magnitudes = np.zeros(law_count)  # Σ |m|·bound
        self._relative_errors = np.zeros(law_count)  # The rounding error plus the largest error of a moment.
        self._is_coefficient_infinite = np.zeros(shape, dtype=bool)
        self._has_infinite_coefficient = False
        self._is_converted = np.zeros(law_count, dtype=bool)
        if law_floats is not None and family.is_scalar and law_count >= _MIN_VECTORIZED_LAWS:
            with np.errstate(all="ignore"):
                for start in range(0, law_count, _CHUNK_SIZE):
                    self._convert_floats(family, law_floats, slice(start, start + _CHUNK_SIZE))

    def estimate(self, p: Indices, q: Indices) -> Floats:
        """Return I(p, q) within ``RELATIVE_ERROR``, or ``INACCURATE`` if out of range or after much cancellation."""
        self._convert_terms(p)
        self._convert_terms(q)
        moments = self._moments.take(p, 0)
        values: Floats = _sum_products(moments, self._coefficients.take(q, 0)) - self._own_sums.take(p)
        magnitudes = _sum_products(abs(moments), self._coefficient_bounds.take(q, 0)) + self._own_magnitudes.take(p)
        errors = magnitudes * self._relative_errors.take(p)
        is_in_range = (values > MIN_GUARDED) & (values < MAX_GUARDED)
        values[~(is_in_range & (errors < values * (RELATIVE_ERROR / 2)))] = INACCURATE
        if self._has_infinite_coefficient:
            values[_sum_products(moments != 0, self._is_coefficient_infinite.take(q, 0))] = inf
        values[p == q] = 0.0
        return values

    def build_terms(self) -> tuple[Floats, Floats, Floats]:
        """Return the moments m and coefficients c of all laws, and for each p the maximum error of m_p·(c_q − c_p)."""
        self._convert_terms(np.arange(len(self._moments)))
        magnitudes = abs(self._moments) @ self._coefficient_bounds.max(axis=0) + self._own_magnitudes
        coefficients = np.where(self._is_coefficient_infinite, inf, self._coefficients)
        return self._moments, coefficients, magnitudes * self._relative_errors

    def _convert_floats(self, family: Family, law_floats: Floats, chunk: slice) -> None:
        """Evaluate the family's formulas on the laws in ``chunk`` at once. Zeros and extreme values are left out."""
        columns: Any = tuple(map(FloatBalls.from_rounded, law_floats[chunk].T))
        law = family.build_law(family.get_entry(columns), columns[-1] if family.has_variance else None)
        exact_coefficients = family.get_coefficients(law)
        if None in exact_coefficients:
            return
        count = len(law_floats[chunk])
        moments = _stack_balls(map(to_float_balls, family.get_moments(law)), count)
        coefficients = _stack_balls(map(_enclose_in_floats, filter(None, exact_coefficients)), count)
        moment_errors = (moments.radii / abs(moments.midpoints)).max(axis=1)
        self._store_terms(chunk, moments.midpoints, moment_errors, coefficients)
        magnitudes = np.hstack([abs(moments.midpoints), abs(coefficients.midpoints), self._coefficient_bounds[chunk]])
        is_in_range = ((magnitudes > MIN_GUARDED) & (magnitudes < MAX_GUARDED)).all(axis=1)
        self._is_converted[chunk] = is_in_range & (moment_errors <= _MAX_MOMENT_ERROR)

    def _store_terms(
        self, laws: slice | list[int], moments: Floats, moment_errors: Floats | float, coefficients: FloatBalls
    ) -> None:
        bounds = abs(coefficients.midpoints) + coefficients.radii / self._rounding_error
        self._moments[laws] = moments
        self._coefficients[laws] = coefficients.midpoints
        self._coefficient_bounds[laws] = bounds
        self._own_sums[laws] = _sum_products(moments, coefficients.midpoints)
        self._own_magnitudes[laws] = _sum_products(abs(moments), bounds)
        self._relative_errors[laws] = self._rounding_error + moment_errors

    def _convert_terms(self, laws: Indices) -> None:
        """Round the accurate terms of those ``laws`` that are not converted yet."""
        missing = list(set(laws[~self._is_converted[laws]].tolist()))
        for start in range(0, len(missing), _CHUNK_SIZE):
            chunk = missing[start : start + _CHUNK_SIZE]
            terms = [term for law in chunk for term in self._get_terms(law)]
            shape = len(chunk), self.term_count
            coefficients = np.reshape([_convert_coefficient(coefficient) for _, coefficient in terms], shape)
            is_infinite = np.reshape([coefficient is None for _, coefficient in terms], shape)
            moments = np.reshape([to_guarded_float(moment) for moment, _ in terms], shape)
            radii = _MAX_COEFFICIENT_RADIUS * (1 + abs(coefficients))
            self._store_terms(chunk, moments, 0.0, FloatBalls(coefficients, radii))
            self._is_coefficient_infinite[chunk] = is_infinite
            self._has_infinite_coefficient |= bool(is_infinite.any())
            self._is_converted[chunk] = True


def _stack_balls(columns: Iterable[FloatBalls], row_count: int) -> FloatBalls:
    """Return the matrix with these ``columns``, each of which has ``row_count`` balls or just one."""
    midpoints, radii = zip(*((column.midpoints, column.radii) for column in columns), strict=True)
    return FloatBalls(
        np.column_stack([np.broadcast_to(column, row_count) for column in midpoints]),
        np.column_stack([np.broadcast_to(column, row_count) for column in radii]),
    )


def _enclose_in_floats(value: LogSum) -> FloatBalls:
    logarithms = (to_float_balls(argument).log() * coefficient for coefficient, argument in value.logs)
    return sum(logarithms, to_float_balls(value.rational))


def _convert_coefficient(coefficient: Number | None) -> float:
    """Return ``coefficient`` as a float, or NaN if its radius exceeds ``_MAX_COEFFICIENT_RADIUS``.

    Code outside this package can lower FLINT's precision from another thread, without taking the lock.
    """
    if coefficient is None:
        return 0.0
    value = to_guarded_float(coefficient)
    if isinstance(coefficient, arb) and not float(coefficient.rad()) <= _MAX_COEFFICIENT_RADIUS * (1 + abs(value)):
        return nan
    return value


def _sum_products(left: NDArray[Any], right: NDArray[Any]) -> NDArray[Any]:
    if left.shape[-1] == 2:  # `einsum` is several times slower on so short an axis.
        return np.asarray(left[..., 0] * right[..., 0] + left[..., 1] * right[..., 1])
    return np.asarray(np.einsum("...j,...j->...", left, right))
