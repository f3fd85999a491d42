"""The gains on the frequency grid of an experiment, their exact ties, and the regret constant."""

from dataclasses import dataclass
from fractions import Fraction
from functools import partial

from flint import arb, fmpq_poly, fmpz_poly

from ata_verify.arithmetic.log_sum import to_fmpq
from ata_verify.arithmetic.polynomial_roots import iterate_precisions
from ata_verify.arithmetic.precision import working_precision
from ata_verify.identification.enclosure import ACCURACY_BITS, Enclosure
from ata_verify.identification.gains import compute_autocorrelation, compute_squared_modulus, enclose_gains
from ata_verify.identification.system import System


class _CyclotomicGains:
    """Exact tests on the gains at 2πk/N, in the field of the N-th roots of unity."""

    def __init__(self, system: System, period: int) -> None:
        self._period = period
        self._autocorrelations = compute_autocorrelation(system.num), compute_autocorrelation(system.den)
        self._modulus = fmpq_poly(fmpz_poly.cyclotomic(period))
        numerator = compute_squared_modulus(system.num)
        denominator = compute_squared_modulus(system.den)
        leading_ratio = numerator.leading_coefficient() / denominator.leading_coefficient()
        self._is_all_pass = numerator == denominator * leading_ratio

    def _compute_squared_gain(self, k: int) -> list[fmpq_poly]:
        """Return the numerator and the denominator of the squared gain, as polynomials in e^{2πi/N}."""
        polynomials = []
        for autocorrelation in self._autocorrelations:
            polynomial = fmpq_poly()
            for lag in range(1 - len(autocorrelation), len(autocorrelation)):
                polynomial[lag * k % self._period] += autocorrelation[abs(lag)]
            polynomials.append(polynomial)
        return polynomials

    def is_zero(self, k: int) -> bool:
        numerator, _ = self._compute_squared_gain(k)
        return (numerator % self._modulus).is_zero()

    def are_equal(self, j: int, k: int) -> bool:
        if self._is_all_pass or j == k:
            return True
        numerator, denominator = self._compute_squared_gain(j)
        other_numerator, other_denominator = self._compute_squared_gain(k)
        return ((numerator * other_denominator - other_numerator * denominator) % self._modulus).is_zero()


@dataclass(frozen=True)
class FrequencyGrid:
    """The gains at 2πk/(2K + 1) for k = 1..K. ``gaps`` holds g* − g_k, which is exactly 0 for a tie."""

    system: System
    peak: arb
    gaps: list[arb]

    @staticmethod
    def from_system(system: System, frequency_count: int) -> FrequencyGrid:
        """Enclose the peak and the gaps to ``ACCURACY_BITS`` bits."""
        period = 2 * frequency_count + 1
        exact_gains = _CyclotomicGains(system, period)
        for bits in iterate_precisions("the order of the gains"):
            with working_precision(bits + 2 * system.order):
                gains = enclose_gains(system, period, range(1, frequency_count + 1))
                if not all(gain.is_finite() for gain in gains):
                    continue
                best_index = max(range(frequency_count), key=lambda index: gains[index].mid())
                peak = gains[best_index]
                gaps = [peak - gain for gain in gains]
                for index, gap in enumerate(gaps):
                    if gap.contains(0) and exact_gains.are_equal(best_index + 1, index + 1):
                        gaps[index] = arb(0)
                if not all(gap.is_zero() or (gap > 0 and gap.rel_accuracy_bits() >= ACCURACY_BITS) for gap in gaps):
                    continue
                if peak.contains(0) and exact_gains.is_zero(best_index + 1):
                    peak = arb(0)
                if peak.rel_accuracy_bits() >= ACCURACY_BITS:
                    break
        return FrequencyGrid(system, peak, gaps)

    @property
    def period(self) -> int:
        """The number N = 2K + 1 of samples in a batch."""
        return 2 * len(self.gaps) + 1

    @property
    def best_indices(self) -> tuple[int, ...]:
        """The indices of the frequencies that attain the peak."""
        return tuple(index for index, gap in enumerate(self.gaps) if gap.is_zero())

    def enclose_peak(self) -> Enclosure:
        """Return the largest gain on the grid."""
        return Enclosure.from_ball(self.peak, partial(_refine_peak, self.system, self.period, self.best_indices[0]))

    def compute_regret_constant(self, variance: Fraction) -> Enclosure:
        """Return C = Σ σ²/(g* − g_k), where σ² = 2V/N: the Lai–Robbins constant of Gaussians with variance V/N."""
        gaps = [gap for gap in self.gaps if not gap.is_zero()]
        if not gaps or not variance:
            return Enclosure(Fraction(0), Fraction(0))
        arm_variance = variance / self.period
        with working_precision(2 * ACCURACY_BITS):
            constant = _sum_regret_terms(gaps, arm_variance)
        compute_ball = partial(_refine_constant, self.system, self.period, self.best_indices, arm_variance)
        return Enclosure.from_ball(constant, compute_ball)

    def to_floats(self, unit: Fraction) -> tuple[float, list[float]]:
        """Return the peak and the gaps in multiples of ``unit``."""
        with working_precision(128):
            peak, *gaps = (float(value / to_fmpq(unit)) for value in (self.peak, *self.gaps))
        return peak, gaps


def _refine_peak(system: System, period: int, best_index: int, bits: int) -> arb:
    with working_precision(bits + 2 * system.order):
        return enclose_gains(system, period, [best_index + 1])[0]


def _refine_constant(system: System, period: int, best_indices: tuple[int, ...], variance: Fraction, bits: int) -> arb:
    with working_precision(bits + 2 * system.order):
        gains = enclose_gains(system, period, range(1, period // 2 + 1))
        peak = gains[best_indices[0]]
        suboptimal_indices = sorted(set(range(len(gains))).difference(best_indices))
        return _sum_regret_terms([peak - gains[index] for index in suboptimal_indices], variance)


def _sum_regret_terms(gaps: list[arb], variance: Fraction) -> arb:
    return sum((1 / gap for gap in gaps), arb(0)) * to_fmpq(2 * variance)
