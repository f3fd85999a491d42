"""Enclosures of the gain |G(e^{iω})| of a system."""

from collections.abc import Iterable
from math import pi

from flint import acb, acb_poly, arb, fmpq, fmpq_poly, fmpz_poly

from ata_verify.arithmetic.precision import working_precision
from ata_verify.identification.system import System


def compute_autocorrelation(polynomial: fmpq_poly) -> list[fmpq]:
    """Return r₀, r₁, ... such that the squared modulus on the unit circle is r₀ + 2·Σ r_n·cos(nω)."""
    coefficients = polynomial.coeffs()
    return (polynomial * fmpq_poly(coefficients[::-1])).coeffs()[len(coefficients) - 1 :]


def compute_squared_modulus(polynomial: fmpq_poly) -> fmpq_poly:
    """Return the squared modulus on the unit circle as a polynomial in cos ω."""
    total = fmpq_poly()
    for lag, coefficient in enumerate(compute_autocorrelation(polynomial)):
        total += fmpq_poly(fmpz_poly.chebyshev_t(lag)) * coefficient * (2 if lag else 1)
    return total


def enclose_gains(system: System, period: int, harmonics: Iterable[int]) -> list[arb]:
    """Enclose |G| at the frequency 2πk/``period`` for each k in ``harmonics``, at the working precision."""
    numerator = acb_poly(system.num)
    denominator = acb_poly(system.den)
    points = (acb(arb(fmpq(2 * k, period))).exp_pi_i() for k in harmonics)
    return [abs(numerator(z)) / abs(denominator(z)) for z in points]


def sample_gain_curve(system: System, step_count: int = 1000) -> list[tuple[float, float]]:
    """Return (frequency, gain) pairs from 0 to π, for a plot."""
    with working_precision(128 + 8 * system.order):
        gains = enclose_gains(system, 2 * step_count, range(step_count + 1))
    return [(pi * k / step_count, float(gain)) for k, gain in enumerate(gains)]
