"""Laws on finitely many states: the categorical family and its two-state case."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from itertools import accumulate
from math import expm1, inf, log, log1p, sqrt
from typing import TYPE_CHECKING, Any

import numpy as np
from flint import arb, fmpq

from ata_verify.arithmetic.array_types import Floats
from ata_verify.arithmetic.decimals import format_rational, round_decimal
from ata_verify.arithmetic.log_remainder import Numbers, compute_log_remainder
from ata_verify.arithmetic.log_sum import LogSum, to_fmpq
from ata_verify.arithmetic.number_arrays import Array
from ata_verify.errors import InputError, format_value
from ata_verify.model.families.base import (
    Conjugate,
    Domain,
    Entry,
    Family,
    Law,
    compute_mass_divergences,
    compute_negative_log,
)

if TYPE_CHECKING:
    from numpy.random import Generator

_MAX_SHIFT_STEPS = 200
_MAX_SUGGESTED_PROBABILITIES = 8
_SUGGESTION_TOLERANCE = Fraction(1, 200)


class FiniteFamily(Family):
    """A family whose laws are vectors of probabilities: I(p, q) = Σ p(x)·log(p(x)/q(x)).

    A mean reward determines the distribution of the reward only if every reward is 0 or 1. The float formulas
    and the posterior are for that case.
    """

    domain = Domain(lower=0, upper=1)
    has_states = True
    is_convex = True
    is_sub_gaussian = True
    has_posterior = True
    has_proper_prior = True
    allocating_methods = ()

    def get_moments(self, law: Law) -> tuple[Fraction, ...]:
        return law

    def get_coefficients(self, law: Law) -> tuple[LogSum | None, ...]:
        return tuple(map(compute_negative_log, law))

    def stabilize_variance(self, laws: Floats) -> Floats:
        return np.sqrt(2 * laws)

    def compute_standard_deviations(self, laws: Floats, rewards: Floats | None) -> Floats:
        assert rewards is not None
        deviations = rewards - (laws * rewards).sum(axis=1, keepdims=True)
        return np.asarray(np.sqrt((laws * deviations**2).sum(axis=1)))

    def compute_offset_divergences(self, means: Array, offsets: Array, variances: Array) -> tuple[Array, Array, Array]:
        return compute_mass_divergences(means, offsets)

    def get_state_slopes(self, slopes: Sequence[fmpq]) -> Sequence[fmpq]:
        """Convert the coefficients of a linear function of an entry to coefficients of the law's probabilities."""
        return slopes

    def bound_conjugate(self, law: Sequence[fmpq], rate: fmpq, slopes: Sequence[fmpq], digits: int) -> Conjugate | None:
        state_slopes = self.get_state_slopes(slopes)
        if not rate:
            return Conjugate(min(state_slopes))
        terms = [
            (rate * probability, slope) for probability, slope in zip(law, state_slopes, strict=True) if probability
        ]
        shift = _find_shift(terms, -min(state_slopes), digits)
        logarithms = [arb((shift + slope) / rate - 1).log1p() * mass for mass, slope in terms]
        return Conjugate(sum(logarithms, arb(rate - shift)), shift)

    def get_sampler_parameters(self, law: Law) -> list[float]:
        return [float(cumulative_probability) for cumulative_probability in accumulate(law[:-1])]

    def sample_noise(self, random: Generator, size: int | None = None) -> Any:
        return random.random(size)

    def sample(self, parameters: Sequence[float], random: Generator, noise: float) -> int:
        return bisect(parameters, noise)

    def bind_sampler(self, law: Law, random: Generator) -> Callable[[float], Any]:
        return partial(bisect, self.get_sampler_parameters(law))  # `sample`, without the cost of a Python frame.

    def sample_posterior_mean(self, random: Generator, count: float, reward_sum: float, variance: float) -> float:
        return sample_beta(random, 1 + reward_sum, 1 + count - reward_sum)

    def compute_float_divergence(self, mean: float, other_mean: float, variance: float) -> float:
        # Each branch passes a positive argument to log1p, where it is accurate.
        difference = other_mean - mean
        if difference > 0:
            success_term = mean * log1p(difference / mean) if mean > 0 else 0.0
            return (1 - mean) * log1p(difference / (1 - other_mean)) - success_term if other_mean < 1 else inf
        if difference == 0:
            return 0.0
        failure_term = (1 - mean) * log1p(-difference / (1 - mean)) if mean < 1 else 0.0
        return mean * log1p(-difference / other_mean) - failure_term if other_mean > 0 else inf

    def compute_variance(self, mean: float, variance: float) -> float:
        return mean * (1 - mean)

    def compute_upper_bound(self, mean: float, level: float, variance: float) -> float:
        if level <= 0 or mean >= 1:
            return mean
        # Each of three lower bounds on kl gives a start above the root.
        poisson_start = mean + level + sqrt(level * (level + 2 * mean))
        pinsker_start = mean + sqrt(level * min(0.5, 2 * (1 - mean)))
        mean_log_mean = mean * log(mean) if mean > 0 else 0.0
        tail_start = mean - (1 - mean) * expm1((mean_log_mean - level) / (1 - mean))
        start = min(poisson_start, pinsker_start, tail_start)
        return self._refine_upper_bound(mean, level, variance, start) if start < 1 else 1.0


class Categorical(FiniteFamily):
    """Any law on finitely many states: the model of the 1989 paper."""

    name = "categorical"
    title = "categorical"
    divergence_latex = r"\sum_x p(x) \log(p(x)/p'(x))"
    is_scalar = False

    def validate_entry(self, entry: Entry) -> None:
        if (minimum := min(entry)) < 0:
            raise InputError(f"the probability {_format_probability(minimum)} is negative; use 0 or more")
        if (total := sum(entry, Fraction(0))) != 1:
            remedy = _suggest_probabilities(entry)
            raise InputError(f"the probabilities sum to {_format_probability(total)}, not 1; {remedy}")

    def get_entry(self, law: Law) -> Entry:
        return law


class Bernoulli(FiniteFamily):
    """The states 0 and 1. An entry is the probability of state 1."""

    name = "bernoulli"
    title = "Bernoulli"
    divergence_latex = r"m \log(m/m') + (1-m) \log((1-m)/(1-m'))"
    has_shifted_divergence = True

    def compute_shifted_divergences(self, means: Numbers, shifts: Numbers) -> Numbers:
        return compute_log_remainder(means, shifts) + compute_log_remainder(1 - means, -shifts)

    def _suggest_mean(self, invalid_mean: Fraction) -> str:
        if 1 < invalid_mean <= 100:
            return f"; for {format_rational(invalid_mean)}% write {format_rational(invalid_mean / 100)}"
        return ""

    def build_law(self, entry: Entry, variance: Fraction | None = None) -> Law:
        (mean,) = entry
        return 1 - mean, mean

    def get_entry(self, law: Law) -> Entry:
        return law[1:]

    def compute_offset_divergences(self, means: Array, offsets: Array, variances: Array) -> tuple[Array, Array, Array]:
        successes, failures = compute_mass_divergences(means, offsets), compute_mass_divergences(1 - means, -offsets)
        return successes[0] + failures[0], successes[1] - failures[1], successes[2] + failures[2]

    def get_state_slopes(self, slopes: Sequence[fmpq]) -> Sequence[fmpq]:
        return fmpq(0), *slopes


def _find_shift(terms: Sequence[tuple[fmpq, fmpq]], minimum: fmpq, digits: int) -> fmpq:
    """Return about the least s ≥ ``minimum`` with Σ mass / (s + slope) ≤ 1. Each s + slope is then positive."""
    start = max(minimum, *(mass - slope for mass, slope in terms))
    balls = [(arb(mass), arb(start + slope)) for mass, slope in terms]
    tolerance = arb(10) ** -(digits // 2 + 1)
    increase = arb(0)
    # The reciprocal of the sum is concave and increasing, so Newton's method on it rises to the root.
    for _ in range(_MAX_SHIFT_STEPS):
        total = derivative = arb(0)
        for mass, denominator in balls:
            quotient = mass / (denominator + increase)
            total += quotient
            derivative += quotient / (denominator + increase)
        if total > 1:
            increase = (increase + (total - 1) * total / derivative).mid()
        if not total > 1 + tolerance:
            break
    return to_fmpq(round_decimal(increase + start, digits, "up"))


def _format_probability(value: Fraction) -> str:
    return format_value(format_rational(value)).strip("'")


def _suggest_probabilities(entry: Entry) -> str:
    """Return a remedy for probabilities that do not sum to 1: nearby simple fractions that do, if any exist."""
    for max_denominator in (12, 100):
        candidate = [probability.limit_denominator(max_denominator) for probability in entry]
        max_change = max(abs(new - old) for new, old in zip(candidate, entry, strict=True))
        if sum(candidate) == 1 and max_change <= _SUGGESTION_TOLERANCE:
            items = [f'"{probability}"' for probability in candidate[:_MAX_SUGGESTED_PROBABILITIES]]
            if len(candidate) > len(items):
                items.append("...")
            return f"did you mean [{', '.join(items)}]? A quoted fraction is exact"
    return 'correct an entry, or write quoted fractions such as "1/3"'


def sample_beta(random: Generator, a: float, b: float) -> float:
    """Draw from Beta(``a``, ``b``), where both are at least 1. Compiled kernels substitute a faster sampler."""
    return random.beta(a, b)
