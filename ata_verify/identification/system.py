"""A stable discrete-time system with one input and one output, with exact rational coefficients."""

import sys
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb, fmpq, fmpq_mat, fmpq_poly

from ata_verify.arithmetic.array_types import Floats
from ata_verify.arithmetic.log_sum import to_fmpq, to_fraction
from ata_verify.arithmetic.polynomial_roots import enclose_complex_roots
from ata_verify.arithmetic.precision import working_precision
from ata_verify.conversion import fields
from ata_verify.conversion.number_blocks import recover_values
from ata_verify.errors import InputError, format_value

MAX_ORDER = 256
_STABILITY_PRECISIONS = (2**8, 2**11, 2**14)


def _parse_coefficients(argument: Any, location: str) -> list[fmpq]:
    values = fields.require_list(argument, location) if fields.is_list(argument) else [argument]
    fields.require_within_limit(len(values), MAX_ORDER + 1, f"coefficients in {location}")
    return list(map(to_fmpq, recover_values(values, lambda index: f"{location}[{index}]")))


def _expand_roots(roots: Any, location: str) -> fmpq_poly:
    """Expand Π (z − root) exactly. Rounding would break the ties of an all-pass system."""
    if np.ndim(roots) != 1 or len(roots) > MAX_ORDER:
        raise InputError(f"{location}: expected one list of at most {MAX_ORDER}; pass one input and one output")
    counts = Counter(map(complex, roots))
    result = fmpq_poly([1])
    for root, count in counts.items():
        real, imaginary = _parse_coefficients([root.real, root.imag], location)
        if imaginary > 0:
            result *= fmpq_poly([real**2 + imaginary**2, -2 * real, 1]) ** count
        elif not imaginary:
            result *= fmpq_poly([-real, 1]) ** count
    upper_roots = np.sort_complex([root for root in counts.elements() if root.imag > 0])
    conjugates = np.sort_complex([root.conjugate() for root in counts.elements() if root.imag < 0])
    if len(upper_roots) != len(conjugates) or not np.allclose(upper_roots, conjugates, rtol=1e-12, atol=0):
        raise InputError(f"{location}: the complex roots are not in conjugate pairs, so the system is not real")
    return result


def _convert_scipy_system(system: Any) -> tuple[list[fmpq], list[fmpq]]:
    """Convert a ``scipy.signal.dlti``, which uses descending powers of z, to coefficients of z⁻¹."""
    if system.dt is None:
        raise InputError("the system is in continuous time; sample it first, as with system.to_discrete(dt)")
    if (system.inputs, system.outputs) != (1, 1):
        raise InputError("the system has several inputs or outputs; pass one channel")
    if hasattr(system, "A"):
        fields.require_within_limit(len(system.A) + 1, MAX_ORDER + 1, "coefficients")
        a, b, c, d = (
            fmpq_mat([_parse_coefficients(row, name) for row in getattr(system, name)]) for name in ("A", "B", "C", "D")
        )
        denominator = a.charpoly()
        numerator = (a - b * c).charpoly() + (d[0, 0] - 1) * denominator
    elif hasattr(system, "gain"):
        numerator = _expand_roots(system.zeros, "zeros") * _parse_coefficients(system.gain, "gain")[0]
        denominator = _expand_roots(system.poles, "poles")
    else:
        numerator, denominator = (
            fmpq_poly(_parse_coefficients(getattr(system, name), name)[::-1]) for name in ("num", "den")
        )
    powers = range(max(numerator.degree(), denominator.degree()), -1, -1)
    return [numerator[n] for n in powers], [denominator[n] for n in powers]


def _is_stable(denominator: fmpq_poly) -> bool:
    """Return whether every pole is strictly inside the unit circle. Rationals decide what balls cannot."""
    coefficients = denominator.coeffs()
    if denominator.gcd(fmpq_poly(coefficients[::-1])).degree() > 0:
        return False  # Some pole and its reciprocal are both poles, as is each pole on the circle.
    for bits in _STABILITY_PRECISIONS:
        with working_precision(bits):
            if (is_stable := _run_schur_cohn_test(list(map(arb, coefficients)))) is not None:
                return is_stable
    return bool(_run_schur_cohn_test(coefficients))


def _run_schur_cohn_test(coefficients: list[Any]) -> bool | None:
    """Return whether every reflection coefficient is below 1 in magnitude; None if a ball is too wide to tell."""
    while len(coefficients) > 1:
        reflection = coefficients[-1] / coefficients[0]
        if not abs(reflection) < 1:
            return False if abs(reflection) >= 1 else None
        pairs = zip(coefficients[:-1], coefficients[:0:-1], strict=True)
        coefficients = [coefficient - reflection * mirrored for coefficient, mirrored in pairs]
    return True


class System:
    """The transfer function G = (b₀ + b₁z⁻¹ + ...)/(a₀ + a₁z⁻¹ + ...), in lowest terms.

    Parameters
    ----------
    num, den : sequence of numbers
        The coefficients b and a. A rounded value such as ``0.1 + 0.2`` is read as in an instance.
        Alternatively, pass the pair ``(num, den)`` or a ``scipy.signal.dlti`` as the only argument.

    Raises
    ------
    InputError
        If the system is unstable or not causal, or its order exceeds 256.

    Examples
    --------
    >>> System([1], [1, -0.5]).compute_impulse_response(3).tolist()
    [1.0, 0.5, 0.25]
    """

    def __init__(self, num: Any, den: Any = None) -> None:
        signal = sys.modules.get("scipy.signal")  # A caller who has a SciPy system has already imported this.
        if den is None and signal and isinstance(num, signal.dlti | signal.lti):
            b, a = _convert_scipy_system(num)
        elif den is not None:
            b, a = _parse_coefficients(num, "num"), _parse_coefficients(den, "den")
        elif isinstance(num, Sequence) and len(num) == 2 and all(map(fields.is_list, num)):
            b, a = _parse_coefficients(num[0], "num"), _parse_coefficients(num[1], "den")
        else:
            raise InputError(
                f"expected the lists num and den, or a scipy.signal.dlti, not {format_value(num)}; "
                "a filter with no poles has den = [1]"
            )
        numerator = fmpq_poly(b)
        denominator = fmpq_poly(a)
        if denominator.is_zero():
            raise InputError("den is zero; a filter with no poles has den = 1")
        common_factor = numerator.gcd(denominator) if not numerator.is_zero() else fmpq_poly([1])
        numerator //= common_factor
        denominator //= common_factor
        if not denominator[0]:
            raise InputError(
                "the system is not causal: den begins with 0, so the output would precede the input; "
                "list the coefficients of 1, z⁻¹, z⁻², ... in that order"
            )
        if not _is_stable(denominator):
            with working_precision(64):
                radius = max(float(1 / abs(root)) for root in enclose_complex_roots(denominator))
            raise InputError(
                f"the system is unstable: it has a pole of modulus {radius:.6g}, and all must lie below 1; "
                "check that den lists the coefficients of 1, z⁻¹, z⁻², ... in that order"
            )
        self.num = numerator / denominator[0]
        self.den = denominator / denominator[0]

    @property
    def order(self) -> int:
        """The larger of the degrees of ``num`` and ``den``."""
        return max(self.num.degree(), self.den.degree())

    @property
    def scale(self) -> Fraction:
        """The largest magnitude of a coefficient of ``num``."""
        return to_fraction(max(map(abs, self.num.coeffs()), default=fmpq(0)))

    def compute_impulse_response(self, length: int, unit: Fraction = Fraction(1)) -> Floats:
        """Return ``length`` samples, in multiples of ``unit``. Clustered poles require high precision."""
        with working_precision(128 + 8 * self.den.degree()):
            feedback = [arb(a) for a in self.den.coeffs()[1:]]
            samples: list[arb] = []
            for t in range(length):
                feedback_sum = sum((a * h for a, h in zip(feedback, reversed(samples), strict=False)), arb(0))
                samples.append((self.num[t] / to_fmpq(unit) - feedback_sum).mid())
        return np.array([float(sample) for sample in samples])

    def __getstate__(self) -> tuple[list[fmpq], list[fmpq]]:
        return self.num.coeffs(), self.den.coeffs()  # An fmpq_poly cannot be pickled.

    def __setstate__(self, state: tuple[list[fmpq], list[fmpq]]) -> None:
        self.num, self.den = map(fmpq_poly, state)

    def __repr__(self) -> str:
        return f"System({[str(b) for b in self.num.coeffs()]}, {[str(a) for a in self.den.coeffs()]})"
