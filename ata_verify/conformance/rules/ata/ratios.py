"""Compare the likelihood ratio Λ(θ) of (4.7) with the threshold K, in each configuration."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import chain
from math import log

from ata_verify.conformance.rules.ata.hidden_states import (
    ALL_SAMPLES,
    FREE_SAMPLE_COUNTS,
    THRESHOLD_INDEX,
    ParameterState,
    SampleCounts,
)
from ata_verify.conformance.rules.ata.parameter_table import Parameter


class RatioComparator:
    """The comparisons of one run, with K(n) = n·log(n)^``exponent``. The monitor updates both lists of counts."""

    def __init__(self, exponent: Fraction, counts: list[list[int]], use_counts: list[int]) -> None:
        self._exact_exponent = exponent
        self._exponent = float(exponent)
        self._counts = counts
        self._use_counts = use_counts
        self._all_samples_key: object = None
        self._all_samples = SampleCounts(())

    def compute_log_threshold(self, stage: int) -> float:
        """Return log K(stage)."""
        return log(stage) + self._exponent * log(log(stage))

    def count_stages_below(self, log_ratio: float, stage: int) -> int:
        """Return a number of stages from ``stage`` on, during which log K stays below ``log_ratio``."""
        # log K is concave, so its tangent lies above it. Half of the margin is reserved for rounding.
        log_margin = min(1, log_ratio - self.compute_log_threshold(stage))
        return int(log_margin / 2 * stage / (1 + self._exponent / log(stage)))

    def generate_samples(
        self, configs: int, theta: Parameter, parameter_state: ParameterState
    ) -> Iterator[tuple[int, SampleCounts]]:
        """Yield the samples over which Λ(θ) is taken, each with the subset of ``configs`` that uses them."""
        if subset := configs & ~ALL_SAMPLES:
            if parameter_state.drawn is parameter_state.drawn_and_free:
                yield subset, parameter_state.drawn
            else:
                if without_free := subset & ~FREE_SAMPLE_COUNTS:
                    yield without_free, parameter_state.drawn
                if with_free := subset & FREE_SAMPLE_COUNTS:
                    yield with_free, parameter_state.drawn_and_free
        if subset := configs & ALL_SAMPLES:
            # Samples of u*(θ) leave Λ(θ) as it is.
            key = theta, sum(self._use_counts) - self._use_counts[theta.best_control]
            if key != self._all_samples_key:
                self._all_samples_key = key
                self._all_samples = SampleCounts.from_counts(list(chain.from_iterable(self._counts)), theta)
            yield subset, self._all_samples

    def find_configs_above_threshold(
        self, configs: int, theta: Parameter, parameter_state: ParameterState, step_count: int
    ) -> int:
        """Return the subset of ``configs`` in which Λ(θ) > K after ``step_count`` observations."""
        above_threshold = 0
        for subset, samples in self.generate_samples(configs, theta, parameter_state):
            if self._exceeds_threshold(theta, samples, step_count + 1):
                above_threshold |= subset
            elif subset & THRESHOLD_INDEX and self._exceeds_threshold(theta, samples, step_count):
                above_threshold |= subset & THRESHOLD_INDEX
        return above_threshold

    def _exceeds_threshold(self, theta: Parameter, samples: SampleCounts, stage: int) -> bool:
        difference = samples.log_ratio - self.compute_log_threshold(stage)
        if abs(difference) > 1e-13 * (stage + 100):
            return difference > 0
        return theta.ratio_exceeds_threshold(samples.counts, stage, self._exact_exponent)
