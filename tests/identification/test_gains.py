import pickle
from fractions import Fraction
from math import cos, sin

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from ata_verify.errors import InputError
from ata_verify.identification import System, hinf


def compute_bounds(*system, frequencies=10, variance=1):
    return hinf(*system, frequencies=frequencies, variance=variance)


def encloses_tightly(enclosure, value):
    return enclosure.lower <= Fraction(str(value)) <= enclosure.upper <= enclosure.lower * (1 + Fraction("1e-15"))


@pytest.mark.parametrize("r", [0.8, 0.999, 0.999999])
def test_narrow_resonance_matches_its_closed_form_norm(r):
    result = compute_bounds([0.2], [1, -2 * r * cos(1), r * r])
    assert float(result.norm) == pytest.approx(0.2 / ((1 - r * r) * sin(1)), rel=1e-9)
    assert result.grid_norm.upper < result.norm.lower
    assert r != 0.8 or round(float(result.norm), 11) == 0.66021950321


@pytest.mark.parametrize(("pole", "frequency"), [(0.5, 0), (-0.5, np.pi)])
def test_peak_at_an_endpoint(pole, frequency):
    result = compute_bounds([1], [1, -pole])
    assert (result.norm.lower, result.norm.upper, result.peak_frequency) == (2, 2, frequency)


def test_norm_at_a_high_order():
    # G(z³²) has the norm of the resonance G, 0.2 / ((1 − r²)·sin φ) with r = 0.5 and cos φ = 0.6, at 32 peaks.
    den = np.zeros(65)
    den[::32] = 1, -0.6, 0.25
    assert encloses_tightly(compute_bounds([0.2], den).norm, Fraction(1, 3))
    # An all-pass factor keeps the gain, but the system is no longer a function of z³².
    assert encloses_tightly(compute_bounds([0.1, 0.2], np.convolve(den, [1, 0.5])).norm, Fraction(1, 3))
    average = compute_bounds([1] * 257, [1])
    assert (average.norm.lower, average.norm.upper, average.peak_frequency) == (257, 257, 0)


def test_delayed_comb_filter_at_the_order_limit():
    # |1 + 0.999999·z⁻²⁵⁶| is smallest where z⁻²⁵⁶ = −1.
    result = compute_bounds([0, 0, 0, 1], [1, *[0] * 255, "0.999999"])
    assert (result.norm.lower, result.norm.upper) == (10**6, 10**6)
    assert cos(256 * result.peak_frequency) == pytest.approx(-1)


def test_highest_of_many_narrow_resonances_is_found():
    # The comb has its peaks of 10³⁰ at the odd multiples of π/32, and |1 + z⁻¹/2| is largest at the first.
    result = compute_bounds([1, 0.5], [1, *[0] * 31, "0." + "9" * 30])
    with mpmath.workdps(60):
        assert encloses_tightly(result.norm, mpmath.nstr(10**30 * abs(1 + mpmath.expjpi(1 / 32) / 2), 40))
    assert result.peak_frequency == pytest.approx(np.pi / 32)


def test_repeated_pole_with_a_wide_range_of_gains():
    assert encloses_tightly(compute_bounds(signal.dlti([], [0.9] * 90, 1)).norm, 10**90)


@pytest.mark.parametrize("num", [[1, 0, -1], [1, 0, 0, 1], [1, 0, 0, 0, 0, 0, 0, 1]])
def test_peak_at_a_simple_cosine_is_exact(num):
    norm = compute_bounds(np.convolve(num, [0.5, 1]), [1, 0.5]).norm  # The all-pass factor makes the stride 1.
    assert (norm.lower, norm.upper) == (2, 2)


def test_interior_peak_slightly_above_an_endpoint_is_found():
    # |1 + z⁻³ − ε·z⁻¹| is 2 − ε at ω = 0, and 2 + ε/2 + O(ε²) at ω = 2π/3.
    result = compute_bounds([1, "-1e-40", 0, 1], [1])
    assert 2 + Fraction("0.49e-40") < result.norm < 2 + Fraction("0.51e-40")


@settings(max_examples=25)
@given(st.lists(st.integers(-9, 9), min_size=1, max_size=6).filter(any), st.lists(st.integers(-3, 3), max_size=3))
def test_enclosures_contain_the_mpmath_values(num, feedback):
    den, count = [10, *feedback], 7
    result = compute_bounds(num, den, frequencies=count, variance="0.3")
    with mpmath.workdps(60):

        def compute_gain(w):
            return abs(mpmath.polyval(num[::-1], mpmath.expj(w)) / mpmath.polyval(den[::-1], mpmath.expj(w)))

        gains = [compute_gain(2 * mpmath.pi * k / (2 * count + 1)) for k in range(1, count + 1)]
        gaps = [max(gains) - g for g in gains if max(gains) - g > 1e-50]
        assert encloses_tightly(result.grid_norm, mpmath.nstr(max(gains), 40))
        assert encloses_tightly(
            result.constant, mpmath.nstr(sum(mpmath.mpf("0.6") / (2 * count + 1) / d for d in gaps), 40)
        )
        assert float(compute_gain(result.peak_frequency)) == pytest.approx(float(result.norm), rel=1e-12)
    assert np.abs(signal.freqz(num, den, 4096)[1]).max() <= float(result.norm) * (1 + 1e-12)


@pytest.mark.parametrize(
    "system",
    [
        ([0, 0, 0, 1], [1]),
        ([-0.3, 1], [1, -0.3]),
        ([0], [1]),
        (signal.dlti([2 + 1j, 2 - 1j], [0.4 + 0.2j, 0.4 - 0.2j], 0.7),),
        (signal.dlti([[0.6]], [[0.8]], [[0.8]], [[-0.6]]),),
    ],
)
def test_equal_gains_give_a_zero_constant(system):
    result = compute_bounds(*system)
    assert (result.constant.upper, len(result.best)) == (0, 10)


def test_exact_ties_are_distinguished_from_near_ties():
    # |1 + z⁻⁵/2| is 3/2 at two of the frequencies 2πk/15, and √3/2 at the other five.
    comb = compute_bounds([1, 0, 0, 0, 0, 0.5], [1], frequencies=7)
    assert comb.best == (2, 5)
    assert float(comb.constant) == pytest.approx(5 * (2 / 15) / (1.5 - 3**0.5 / 2), rel=1e-14)
    near = compute_bounds([1, "1e-60", 0, 0, 0, 0.5], [1], frequencies=7)
    assert near.best == (2,) and 10**58 < near.constant.lower < 10**61


def test_comparisons_refine_the_enclosures():
    # G = (1 + z⁻¹)/(1 + z⁻²/2) has |G|² = (2 + 2c)/(1/4 + 2c²) with c = cos ω, which peaks at c = 3√2/4 − 1.
    result = compute_bounds([1, 1], [1, 0, 0.5], frequencies=3)
    with mpmath.workdps(90):

        def compute_gain(cosine):
            return mpmath.sqrt((2 + 2 * cosine) / (0.25 + 2 * cosine**2))

        *others, peak = sorted(compute_gain(mpmath.cos(2 * mpmath.pi * k / 7)) for k in (1, 2, 3))
        references = compute_gain(3 * mpmath.sqrt(2) / 4 - 1), peak, sum(2 / (7 * (peak - other)) for other in others)
        expected_values = [Fraction(mpmath.nstr(reference, 80)) for reference in references]
    epsilon = Fraction(1, 10**70)
    for actual, expected in zip((result.norm, result.grid_norm, result.constant), expected_values, strict=True):
        assert actual.lower < expected - epsilon < actual < expected + epsilon < actual.upper
        assert actual != float(actual)
        assert expected - epsilon < pickle.loads(pickle.dumps(actual)) < expected + epsilon


def test_grid_with_only_zero_gains():
    result = compute_bounds([1, 1, 1], [1], frequencies=1)
    assert (result.norm.upper, result.grid_norm.upper, result.constant.upper) == (3, 0, 0)


def test_scipy_systems_use_descending_powers_of_z():
    plant = signal.dlti([1, 0.25], [1, -1, 0.5], dt=0.1)
    expected = signal.dimpulse(plant, n=12)[1][0].ravel()
    for form in (plant, plant.to_zpk(), plant.to_ss(), ([0, 1, 0.25], [1, -1, 0.5])):
        assert System(form).compute_impulse_response(12) == pytest.approx(expected)


def test_stability_is_decided_exactly_and_after_cancelling():
    assert compute_bounds([1], [1, "-0." + "9" * 30]).norm.lower == pytest.approx(10**30)
    assert compute_bounds([1, 0, 0, 0, -1], [1, -1]).norm.upper == 4


@pytest.mark.parametrize(
    ("system", "message"),
    [
        (([1], [1, -1.5]), "unstable.*1.5"),
        (([1], [1, -1.1, 0.1]), "unstable"),
        (([1], [1, 0.3, 1]), "unstable"),
        (([1], [0, 1]), "not causal"),
        (([1], [0, 0]), "den is zero"),
        (([], [1]), "no coefficients"),
        (([float("nan")], [1]), r"num\[0\]"),
        (([1j], [1]), "not a number"),
        (([[1, 2]], [1]), "not a number"),
        (([1] * 1000, [1]), "limit"),
        (([1, 2],), "num and den"),
        ((signal.lti([1], [1, 1]),), "continuous"),
        ((signal.dlti([1, 0, 0], [1, 0.5]),), "not causal"),
        ((signal.dlti([], [0.5j], 1),), "conjugate"),
        ((signal.dlti([[0.5]], [[1, 1]], [[1]], [[0, 0]]),), "several inputs"),
    ],
)
def test_invalid_system_is_rejected(system, message):
    with pytest.raises(InputError, match=message):
        compute_bounds(*system)


def test_too_many_power_iterations_are_rejected():
    with pytest.raises(InputError, match="power is 1,000,000,000"):
        hinf([1], [1], frequencies=1, variance=1, rounds=10**9 + 1, runs=1)
