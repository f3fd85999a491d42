"""The H∞ norm: the maximum of a ratio of polynomials in cos ω, by branch and bound in ball arithmetic."""

from functools import partial
from heapq import heappop, heappush
from math import gcd
from typing import NamedTuple

from flint import arb, arb_poly, fmpq, fmpq_poly

from ata_verify.arithmetic.polynomial_roots import iterate_precisions
from ata_verify.arithmetic.precision import working_precision
from ata_verify.identification.enclosure import Enclosure
from ata_verify.identification.gains import compute_squared_modulus
from ata_verify.identification.system import System

_ACCURACY_BITS = 96  # The position of the peak is accurate to about half of this.
_GUARD_BITS = 24


class _Maximum(NamedTuple):
    """An enclosure of a maximum, and a point at which the function is within that enclosure."""

    value: arb
    point: arb


class _Interval(NamedTuple):
    """The points ``center`` + ``radius``·t for |t| ≤ 1, and polynomials in t that enclose both functions there."""

    priority: arb  # The interval with the highest ratio at its center is first.
    center: arb
    radius: arb
    numerator: arb_poly
    denominator: arb_poly


def compute_norm(system: System) -> tuple[Enclosure, float]:
    """Return max |G(e^{iω})|, and a frequency in [0, π] that attains it.

    >>> compute_norm(System([1], [1, 0.5]))
    (Enclosure(lower=2, upper=2), 3.141592653589793)
    """
    norm, cosine = _maximize_gain(system, _ACCURACY_BITS)
    with working_precision(2 * _ACCURACY_BITS):
        frequency = float(cosine.acos() / _find_stride(system))
    return Enclosure.from_ball(norm, partial(_enclose_norm, system)), frequency


def _enclose_norm(system: System, bits: int) -> arb:
    return _maximize_gain(system, bits).value


def _find_stride(system: System) -> int:
    """Return the largest k for which G(z) is a delay times some H(z^k). The gain then repeats each peak of H."""
    supports = [[n for n, value in enumerate(part.coeffs()) if value] for part in (system.num, system.den)]
    return gcd(*(n - support[0] for support in supports for n in support)) or 1


def _maximize_gain(system: System, bits: int) -> _Maximum:
    """Return the norm to about ``bits`` bits, and cos kω at a peak, where k is the stride of ``system``."""
    stride = _find_stride(system)
    numerator, denominator = (
        compute_squared_modulus(fmpq_poly(part.coeffs()[::-stride][::-1])) for part in (system.num, system.den)
    )
    if numerator * denominator(1) == denominator * numerator(1):  # The gain is constant.
        with working_precision(bits + _GUARD_BITS):
            return _Maximum(arb(numerator(1) / denominator(1)).sqrt(), arb(1))
    square, point = _maximize_ratio(numerator, denominator, bits)
    # A peak at a simple rational cosine, such as ±1, has an exact value.
    simple_points = fmpq(1), fmpq(-1), fmpq(round(float(point) * 256), 256)
    simple_point = max(simple_points, key=lambda point: numerator(point) / denominator(point))
    simple_square = numerator(simple_point) / denominator(simple_point)
    with working_precision(bits + _GUARD_BITS):
        if square.overlaps(arb(simple_square)):
            point = arb(simple_point)
            if _is_upper_bound(simple_square, numerator, denominator, bits):
                square = arb(simple_square)
        return _Maximum(square.sqrt(), point)


def _is_upper_bound(value: fmpq, numerator: fmpq_poly, denominator: fmpq_poly, bits: int) -> bool:
    """Return whether the ratio, which may attain ``value``, provably does not exceed it on [−1, 1]."""
    # Remove the factors of the difference that are not negative there, and prove that the rest is positive.
    difference = denominator * value - numerator
    for factor, multiplicity in difference.factor_squarefree()[1]:
        difference //= (factor / factor.leading_coefficient()) ** (multiplicity - multiplicity % 2)
    for end in (1, -1):
        if difference(end) == 0:
            difference //= fmpq_poly([1, -end])
    maximum = _maximize_ratio(denominator * value - difference, denominator, bits, floor=value / 2)
    return bool(maximum.value < value)


def _maximize_ratio(numerator: fmpq_poly, denominator: fmpq_poly, bits: int, floor: fmpq | int = 0) -> _Maximum:
    """Enclose the larger of ``floor`` and the maximum of the ratio on [−1, 1], where ``denominator`` is positive."""
    degree = max(numerator.degree(), denominator.degree())
    precisions = iterate_precisions("the norm")
    while True:
        range_bits = next(precisions)
        with working_precision(bits + range_bits + 3 * degree):  # Powers of cos ω cancel.
            level = arb(floor).lower()
            if maximum := _branch_and_bound(arb_poly(numerator), arb_poly(denominator), level, bits, range_bits):
                return maximum


def _branch_and_bound(
    numerator: arb_poly, denominator: arb_poly, level: arb, bits: int, range_bits: int
) -> _Maximum | None:
    """Bisect until the ratio is at most (1 + 2^−``bits``)·``level`` everywhere. None if the precision is too low.

    The precision may be too low if ``denominator`` falls below 2^−``range_bits`` of its value at 0.
    """
    # Throughout, `level` is the initial value or a lower bound on the ratio at `best_point`.
    best_point = arb(1)
    node_count = max(numerator.degree(), 1)
    for node in range(node_count + 1):  # The numerator cannot vanish at all of these.
        point = arb.cos_pi_fmpq(fmpq(node, node_count)).mid()
        if (ratio := numerator(point) / denominator(point)) > level:
            level, best_point = ratio.lower(), point

    tolerance = arb(2) ** -bits
    assumed_min_denominator = denominator[0].lower() / 2**range_bits
    pending = [_Interval(arb(0), arb(0), arb(1), numerator, denominator)]
    while pending:
        _, center, radius, numerator, denominator = heappop(pending)
        if _is_non_positive(numerator - denominator * (level * (1 + tolerance))):
            continue
        # Truncation only widens the balls, so a wrong assumption costs a retry and never the proof.
        min_denominator = max(assumed_min_denominator, (denominator[0] - _bound_variation(denominator)).lower())
        max_error = min_denominator * tolerance / 2**_GUARD_BITS
        numerator, denominator = _truncate(numerator, max_error * level), _truncate(denominator, max_error)
        for sign in (1, -1):
            half = arb_poly([fmpq(sign, 2), fmpq(1, 2)])
            half_numerator, half_denominator = numerator(half), denominator(half)
            ratio, half_center = half_numerator[0] / half_denominator[0], (center + sign * radius / 2).mid()
            if ratio > level:
                level, best_point = ratio.lower(), half_center
            if not (ratio < level / 2 or 8 * ratio.rad() < tolerance * level):
                return None
            heappush(pending, _Interval((-ratio).mid(), half_center, radius / 2, half_numerator, half_denominator))
    return _Maximum(level.union(level * (1 + tolerance)), best_point)


def _is_non_positive(polynomial: arb_poly) -> bool:
    """Return whether p(t) ≤ 0 is proved for |t| ≤ 1."""
    if not polynomial[0] <= 0:
        return False
    if polynomial[0] + _bound_variation(polynomial) <= 0:
        return True
    # Descartes' rule of signs, on (1 + s)ⁿ·p((1 − s)/(1 + s)) for s ≥ 0. It is far tighter where p is steep.
    reversed_polynomial = arb_poly(polynomial(arb_poly([-1, 2])).coeffs()[::-1])
    return all(coefficient <= 0 for coefficient in reversed_polynomial(arb_poly([1, 1])).coeffs())


def _bound_variation(polynomial: arb_poly) -> arb:
    """Bound |p(t) − p(0)| for |t| ≤ 1."""
    return sum(map(abs, polynomial.coeffs()[1:]), arb(0))


def _truncate(polynomial: arb_poly, max_error: arb) -> arb_poly:
    """Move the highest terms, up to ``max_error`` in all, into the radius of the constant term, for |t| ≤ 1."""
    coefficients = polynomial.coeffs()
    error = arb(0)
    while len(coefficients) > 1 and error + abs(coefficients[-1]) < max_error:
        error += abs(coefficients.pop())
    return arb_poly(coefficients) + arb(0, error.upper())
