"""Compare Λ with K(n) = n·log(n)^p: in floats if their error bound decides, and otherwise in intervals."""

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from math import inf, log
from operator import add

import numpy as np
from flint import arb, fmpq

from ata_verify.arithmetic.array_types import Floats, Indices
from ata_verify.arithmetic.floats import compute_log
from ata_verify.arithmetic.log_sum import MAX_BITS, to_fmpq
from ata_verify.arithmetic.precision import working_precision
from ata_verify.errors import Undecided
from ata_verify.model.instance import Instance
from ata_verify.policies.scheme.neighbourhoods import UNBOUNDED_STEPS

_ROUNDING_ERROR = 1e-15  # Several times the relative error of one float operation.
_INITIAL_BITS = 96
_MAX_FLOAT_TESTS = 6  # Float tests of Λ > K between two samples. After these, the exact last stage is cached.


class LogRatioTable:
    """log(p(x; u, θ) / p(x; u, θ')), with a row for each θ' in ``B`` and a column for each pair (u, x).

    Only the ``controls`` in the support of α have columns, and alternatives that agree on them share a row.
    """

    def __init__(self, instance: Instance, theta: int, B: Indices, controls: Sequence[int]) -> None:
        self._laws = instance.laws
        self._true_laws = instance.law_index[theta, controls].tolist()
        self._alternative_laws = np.unique(instance.law_index[B[:, None], controls], axis=0)
        self._exact_rows: dict[int, list[tuple[int, int]]] = {}

        law_indices, inverse = np.unique(np.vstack([self._true_laws, self._alternative_laws]), return_inverse=True)
        laws = [instance.laws[index] for index in law_indices.tolist()]
        # A state of probability 0 never occurs, so any finite value serves.
        logs_by_law = np.array([[compute_log(p) if p else 0.0 for p in law] for law in laws])
        logs = logs_by_law[inverse.reshape(-1, len(controls))]
        self.floats = (logs[0] - logs[1:]).reshape(len(self._alternative_laws), -1)

        state_count = len(laws[0])
        self.column_offsets = {control: index * state_count for index, control in enumerate(controls)}
        max_magnitude = 1 + max(log(p.denominator) for law in laws for p in law)
        self.error_per_sample = _ROUNDING_ERROR * max_magnitude * (self.floats.shape[1] + 8)

    def enclose_log_ratio(self, row: int, counts: Sequence[int], bits: int) -> arb:
        """Enclose the log likelihood ratio of ``counts`` against one alternative, at a precision of ``bits``."""
        if row not in self._exact_rows:
            self._exact_rows[row] = self._compute_exact_row(row)
        total = arb(0)
        for count, (numerator, denominator) in zip(counts, self._exact_rows[row], strict=True):
            if count:
                total += _enclose_log(numerator, denominator, bits) * count
        return total

    def _compute_exact_row(self, row: int) -> list[tuple[int, int]]:
        ratios = []
        for true_law, alternative_law in zip(self._true_laws, self._alternative_laws[row].tolist(), strict=True):
            for p, q in zip(self._laws[true_law], self._laws[alternative_law], strict=True):
                ratios.append((p / q).as_integer_ratio() if p else (1, 1))
        return ratios


class LikelihoodRatio:
    """Λ(θ) of (4.7): the minimum over B(θ) of the likelihood ratio of the samples drawn from α(θ)."""

    def __init__(self, table: LogRatioTable, exponent: Fraction) -> None:
        self._table = table
        self._exponent = to_fmpq(exponent)
        self._float_exponent = float(exponent)
        self._threshold_error = 1e-13 * (1 + self._float_exponent)
        self._counts = [0] * table.floats.shape[1]
        # Any one row bounds Λ from above, so only the most recent minimiser is updated with each sample.
        self._tracked_row: list[float] = table.floats[0].tolist()
        self._log_upper_bound = 0.0
        self._min_log_threshold = -inf  # A lower bound on log K at every later stage.
        self._last_stage: int | None = None  # The largest n with K(n) < Λ, if it is known.
        self._float_test_count = 0

    def add_sample(self, control: int, state: int) -> None:
        """Include one sample in Λ."""
        column = self._table.column_offsets[control] + state
        self._counts[column] += 1
        self._log_upper_bound += (
            self._tracked_row[column] + self._table.error_per_sample + _ROUNDING_ERROR * abs(self._log_upper_bound)
        )
        self._last_stage = None
        self._float_test_count = 0

    def add_samples(self, column_counts: Sequence[int]) -> None:
        """Include many samples in Λ, given their count in each column of the table."""
        self._counts = list(map(add, self._counts, column_counts))
        self._track_minimum()
        self._last_stage = None
        self._float_test_count = 0

    def estimate_log_ratio(self) -> float:
        """Return a cheap upper bound on log Λ, which is usually tight."""
        return self._log_upper_bound

    def compute_log_ratios(self) -> Floats:
        """Return the log likelihood ratio against each alternative, in floats."""
        return np.asarray(self._table.floats.dot(self._counts))

    def bound_error(self, sample_count: int) -> float:
        """Bound the error of log Λ − log K in floats, after ``sample_count`` more samples are added one at a time."""
        term_count = sum(self._counts) + sample_count * (sample_count + 1)
        return float(self._table.error_per_sample * term_count + self._threshold_error)

    def find_last_stage(self, column_counts: Sequence[int]) -> int:
        """Return the largest n with K(n) < Λ, were the samples of ``column_counts`` included."""
        counts = list(map(add, self._counts, column_counts))
        return self._compute_last_stage(counts, self._table.floats.dot(counts))

    def count_stages_above_threshold(self, stage: int, limit: int) -> int:
        """Count up to ``limit`` stages from ``stage`` on with Λ > K, given no new sample. ``stage`` never decreases."""
        if self._last_stage is None:
            # Three tests for Λ < K, in order of cost.
            if self._log_upper_bound < self._min_log_threshold:
                return 0
            self._min_log_threshold = self.compute_log_threshold(stage) - self._threshold_error
            if self._log_upper_bound < self._min_log_threshold:
                return 0
            log_ratios = self._track_minimum()
            if self._log_upper_bound < self._min_log_threshold:
                return 0
            log_lower_bound = self._log_upper_bound - 2 * self.bound_error(0)
            is_above = log_lower_bound > self.compute_log_threshold(stage + limit - 1)
            if is_above and self._float_test_count < _MAX_FLOAT_TESTS:
                self._float_test_count += 1
                return limit
            self._last_stage = self._compute_last_stage(self._counts, log_ratios)
        return min(self._last_stage - stage + 1, limit) if stage <= self._last_stage else 0

    def _track_minimum(self) -> Floats:
        """Track the row that minimises the log likelihood ratio, and return the ratios of all rows."""
        log_ratios: Floats = self._table.floats.dot(self._counts)
        min_row = log_ratios.argmin()
        self._tracked_row = self._table.floats[min_row].tolist()
        self._log_upper_bound = log_ratios.item(min_row) + self._table.error_per_sample * sum(self._counts)
        return log_ratios

    def compute_log_threshold(self, stage: int) -> float:
        """Return log K(``stage``) in floats."""
        log_stage = log(stage)
        return log_stage + self._float_exponent * log(log_stage)

    def _compute_last_stage(self, counts: list[int], log_ratios: Floats) -> int:
        """Return the largest n with K(n) < Λ. With Lambert's W, K(n) = Λ at log n = p·W(Λ^(1/p) / p)."""
        error = self._table.error_per_sample * sum(counts)
        min_log_ratio = log_ratios.item(log_ratios.argmin())
        if min_log_ratio - error > self.compute_log_threshold(UNBOUNDED_STEPS):
            return UNBOUNDED_STEPS
        candidate_rows = (log_ratios <= min_log_ratio + 2 * error).nonzero()[0].tolist()
        p = self._exponent
        bits = _INITIAL_BITS
        while bits <= MAX_BITS:
            with working_precision(bits):
                log_ratio = self._table.enclose_log_ratio(candidate_rows[0], counts, bits)
                for row in candidate_rows[1:]:
                    log_ratio = log_ratio.min(self._table.enclose_log_ratio(row, counts, bits))
                log_stage = ((log_ratio / p).exp() / p).lambertw() * p
                stage = log_stage.exp().floor().unique_fmpz()
            if stage is not None:
                return int(stage)
            bits *= 2
        raise Undecided(f"Λ and K cannot be separated at a precision of {MAX_BITS} bits")


@lru_cache(maxsize=2**14)
def _enclose_log(numerator: int, denominator: int, bits: int) -> arb:
    with working_precision(bits):
        return arb(fmpq(numerator, denominator)).log()
