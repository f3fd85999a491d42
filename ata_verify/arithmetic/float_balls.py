"""Ball arithmetic on arrays of floats. docs/error-analysis.md derives the radii."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from ata_verify.arithmetic.array_types import Floats
from ata_verify.arithmetic.floats import to_float

_UNIT_ROUNDOFF = 2.0**-53
_RADIUS_FACTOR = 1 + 2.0**-40  # Covers the rounding of a radius itself.
_MIN_RADIUS = 1e-300  # Covers underflow.
_LOG_2 = 0.6931471805599453
_ATANH_SERIES = [1 / (2 * power + 1) for power in range(10, -1, -1)]  # Of atanh(s) / s in s², highest power first.
_LOG_ERROR = 8 * _UNIT_ROUNDOFF


@dataclass(frozen=True, eq=False)
class FloatBalls:
    """The intervals ``midpoints ± radii``. Operands may also be integers or fractions.

    A ball with a NaN or an infinity proves nothing, so callers suppress NumPy's warnings and test the result.

    >>> third = 1 / FloatBalls.from_rounded(np.array([3.0]))
    >>> bool(abs(third.midpoints[0] - 1 / 3) <= third.radii[0] < 1e-15)
    True
    """

    midpoints: Floats
    radii: Floats

    @staticmethod
    def from_rounded(midpoints: Any, errors: Any = 0.0) -> FloatBalls:
        """Enclose the numbers within ``errors`` of any number whose nearest float is in ``midpoints``."""
        return FloatBalls(midpoints, (errors + _UNIT_ROUNDOFF * np.abs(midpoints)) * _RADIUS_FACTOR + _MIN_RADIUS)

    def __neg__(self) -> FloatBalls:
        return FloatBalls(-self.midpoints, self.radii)

    def __add__(self, operand: Operand) -> FloatBalls:
        other = to_float_balls(operand)
        return FloatBalls.from_rounded(self.midpoints + other.midpoints, self.radii + other.radii)

    def __sub__(self, operand: Operand) -> FloatBalls:
        return self + -operand

    def __rsub__(self, operand: Operand) -> FloatBalls:
        return -self + operand

    def __mul__(self, operand: Operand) -> FloatBalls:
        other = to_float_balls(operand)
        errors = np.abs(self.midpoints) * other.radii + self.radii * (np.abs(other.midpoints) + other.radii)
        return FloatBalls.from_rounded(self.midpoints * other.midpoints, errors)

    def __truediv__(self, operand: Operand) -> FloatBalls:
        other = to_float_balls(operand)
        quotients = self.midpoints / other.midpoints
        min_divisors = other._get_min_magnitudes()
        errors = self.radii / min_divisors + np.abs(quotients) * (other.radii / min_divisors)
        return FloatBalls.from_rounded(quotients, errors)

    def __rtruediv__(self, operand: Operand) -> FloatBalls:
        return to_float_balls(operand) / self

    def __pow__(self, exponent: int) -> FloatBalls:
        if exponent < 0:
            return 1 / self**-exponent
        return self * self ** (exponent - 1) if exponent else to_float_balls(1)

    __radd__ = __add__
    __rmul__ = __mul__

    def log(self) -> FloatBalls:
        """Return the natural logarithm. It is summed here, because no error bound is known for ``np.log``."""
        mantissas, exponents = np.frexp(np.where(self.midpoints > 0, self.midpoints, np.nan))
        is_small = mantissas < 0.5**0.5
        mantissas = np.where(is_small, 2 * mantissas, mantissas)
        exponent_logs = (exponents - is_small) * _LOG_2
        ratios = (mantissas - 1) / (mantissas + 1)
        mantissa_logs = 2 * ratios * np.polyval(_ATANH_SERIES, ratios * ratios)
        errors = _LOG_ERROR * (np.abs(exponent_logs) + np.abs(mantissa_logs)) + self.radii / self._get_min_magnitudes()
        return FloatBalls.from_rounded(exponent_logs + mantissa_logs, errors)

    def _get_min_magnitudes(self) -> Floats:
        """Return the distance of each ball from 0, or NaN if its radius is not below half of its midpoint."""
        magnitudes = np.abs(self.midpoints)
        return np.where(2 * self.radii < magnitudes, magnitudes - self.radii, np.nan)


type Operand = FloatBalls | Fraction | int


def to_float_balls(value: Operand) -> FloatBalls:
    """Return ``value`` if it is an array of balls, and otherwise one ball around it."""
    return value if isinstance(value, FloatBalls) else FloatBalls.from_rounded(np.float64(to_float(Fraction(value))))
