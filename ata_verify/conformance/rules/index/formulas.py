"""The indices of the index rules. An object fixes, for one run, one resolution of what its rule leaves free."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf, isfinite, isnan, log

from ata_verify.conformance.monitor import VariantSet
from ata_verify.conformance.rules.rewards.divergences import Divergence, invert_divergence
from ata_verify.conformance.rules.rewards.expressions import Formula
from ata_verify.conformance.rules.rewards.statistics import Clock, RewardStatistics

_RELATIVE_TOLERANCE = 4e-6  # The rounding error of a long sum in float32.


@dataclass
class Index(ABC):
    """An index of which the rule takes a largest, to within ``tolerance``."""

    clock: Clock
    tolerance: float
    variants: VariantSet = field(default=frozenset(), kw_only=True)

    @abstractmethod
    def compute_values(self, statistics: RewardStatistics) -> list[float]:
        """Return the index of each control; NaN where it is undefined."""

    def get_tolerance(self, value: float, statistics: RewardStatistics) -> float:
        """Return the error allowed in an index of about ``value``."""
        return self.tolerance + _RELATIVE_TOLERANCE * abs(value)

    def find_best_controls(self, values: Sequence[float], statistics: RewardStatistics) -> list[int]:
        """Return the controls that may have the largest of ``values``, including any whose value is undefined."""
        largest = max((value for value in values if not isnan(value)), default=-inf)
        cutoff = largest - self.get_tolerance(largest, statistics) if isfinite(largest) else largest
        return [u for u, value in enumerate(values) if not value < cutoff]

    def judge_choice(self, control: int, statistics: RewardStatistics) -> bool | None:
        """Return whether ``control`` has a largest index, or ``None`` if its own is undefined."""
        values = self.compute_values(statistics)
        if values[control] >= max(values):
            return True
        return None if isnan(values[control]) else control in self.find_best_controls(values, statistics)

    def find_mismatch(self, exposed: Sequence[float], statistics: RewardStatistics) -> int | None:
        """Return a control whose ``exposed`` index is wrong, if there is one. Only finite indices are compared."""
        for u, value in enumerate(self.compute_values(statistics)):
            if isfinite(value) and not abs(exposed[u] - value) <= self.get_tolerance(value, statistics):
                return u
        return None


@dataclass
class DeclaredIndex(Index):
    """A formula in a control's statistics, and in its entry of ``variances``."""

    formula: Formula
    variances: Sequence[float] | None

    def compute_values(self, statistics: RewardStatistics) -> list[float]:
        return list(map(self.formula.evaluate, statistics.generate_variables(self.clock, self.variances)))


@dataclass
class IMEDIndex(Index):
    """−(n·kl(m, m*) + log n), where m* is the highest mean. IMED takes the least of the unnegated values."""

    divergence: Divergence
    divisors: Sequence[float]

    def compute_values(self, statistics: RewardStatistics) -> list[float]:
        rows = list(zip(statistics.counts, statistics.means, self.divisors, strict=True))
        best_mean = max((mean for count, mean, _ in rows if count), default=0)
        return [
            -(count * self.divergence(mean, best_mean) / divisor + log(count)) if count else inf
            for count, mean, divisor in rows
        ]

    def get_tolerance(self, value: float, statistics: RewardStatistics) -> float:
        # The count multiplies the rounding error of kl.
        return super().get_tolerance(value, statistics) + _RELATIVE_TOLERANCE * max(statistics.counts)

    def find_mismatch(self, exposed: Sequence[float], statistics: RewardStatistics) -> int | None:
        # A policy may expose the quantity that it minimises, which is never negative, or its negation.
        return super().find_mismatch([-abs(value) for value in exposed], statistics)


@dataclass
class ConfidenceBoundIndex(Index):
    """max {q : n · divergence(m, q) / divisor ≤ level}, with each control's entry of ``divisors``.

    A pivot that separates the chosen index from the others usually still does so at the next step. Checking that takes
    one divergence, where the indices take one equation each.
    """

    divergence: Divergence
    divisors: Sequence[float]
    _pivot: float = field(default=0.0, init=False)
    _max_level: float = field(default=-inf, init=False)  # Up to which no other index exceeds the pivot.
    _cache_key: tuple[int, int] | None = field(default=None, init=False)  # Of `_max_level`.

    @abstractmethod
    def _compute_level(self, t: float) -> float:
        """Return the level at time ``t``."""

    def _compute_value(self, u: int, level: float, statistics: RewardStatistics) -> float:
        count = statistics.counts[u]
        if not count:
            return inf
        return invert_divergence(self.divergence, statistics.means[u], level * self.divisors[u] / count)

    def compute_values(self, statistics: RewardStatistics) -> list[float]:
        level = self._compute_level(statistics.get_time(self.clock))
        return [self._compute_value(u, level, statistics) for u in range(len(self.divisors))]

    def find_mismatch(self, exposed: Sequence[float], statistics: RewardStatistics) -> int | None:
        # Two divergences show that an index is within the tolerance of its exposed value, with no equation to solve.
        level = self._compute_level(statistics.get_time(self.clock))
        rows = zip(exposed, statistics.means, statistics.counts, self.divisors, strict=True)
        for value, mean, count, divisor in rows:
            if not count:  # Its index is infinite, and so is not compared.
                continue
            low, high = value - self.tolerance, value + self.tolerance
            is_above_low = low <= mean or count * self.divergence(mean, low) <= level * divisor
            is_below_high = high > mean and count * self.divergence(mean, high) > level * divisor
            if not (is_above_low and is_below_high):
                return super().find_mismatch(exposed, statistics)
        return None

    def _compute_max_level(self, control: int, statistics: RewardStatistics) -> float:
        """Return the largest level at which no control other than ``control`` has an index above the pivot."""
        max_level = inf
        for u, mean in enumerate(statistics.means):
            if u == control:
                continue
            if self._pivot < mean or not statistics.counts[u]:
                return -inf
            if self.divisors[u]:
                level = statistics.counts[u] * self.divergence(mean, self._pivot or 1e-300) / self.divisors[u]
                max_level = level if level < max_level else max_level
        return max_level

    def judge_choice(self, control: int, statistics: RewardStatistics) -> bool | None:
        mean, count = statistics.means[control], statistics.counts[control]
        if not count:
            return True
        level = self._compute_level(statistics.get_time(self.clock))
        cache_key = control, statistics.count_other_updates(control)
        floor = self._pivot - self.tolerance
        if floor <= mean or count * self.divergence(mean, floor) <= level * self.divisors[control]:
            if cache_key != self._cache_key:
                self._cache_key, self._max_level = cache_key, self._compute_max_level(control, statistics)
            if level <= self._max_level:
                return True
        self._pivot = self._compute_value(control, level, statistics) + self.tolerance / 2
        self._cache_key, self._max_level = cache_key, self._compute_max_level(control, statistics)
        return level <= self._max_level or super().judge_choice(control, statistics)


class UCBIndex(ConfidenceBoundIndex):
    """The level is log t. With the squared distance as the divergence, the index is m + sqrt(divisor · log t / n)."""

    def _compute_level(self, t: float) -> float:
        return log(t or 1)


@dataclass
class KLUCBIndex(ConfidenceBoundIndex):
    """The level is log t + loglog · log log t. Below 3, t is taken as 3, or with ``clips_level`` as 2."""

    loglog: float
    clips_level: bool

    def _compute_level(self, t: float) -> float:
        if t < 3 and self.clips_level:
            return max(0, log(2) + self.loglog * log(log(2)))
        log_time = log(t if t > 3 else 3)
        return log_time + self.loglog * log(log_time)
