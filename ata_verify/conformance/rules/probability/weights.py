"""The weights of the probability rules, as logarithms, so that they neither overflow nor underflow."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, inf, isfinite, isnan

from ata_verify.conformance.rules.rewards.expressions import Formula
from ata_verify.conformance.rules.rewards.statistics import Clock, RewardStatistics


class Weights(ABC):
    """The weights of one run, under one resolution of what its rule leaves free."""

    @abstractmethod
    def compute_logarithms(self, statistics: RewardStatistics) -> list[float]:
        """Return the logarithm of each control's weight; NaN for a negative or undefined weight."""

    def add_reward(self, control: int, reward: float, statistics: RewardStatistics) -> None:  # noqa: B027
        """Record an observation, if the weights have a state of their own."""

    def compute_probabilities(self, statistics: RewardStatistics) -> list[float] | None:
        """Return the normalised weights, or ``None`` if one is undefined or infinite, or all are 0."""
        logarithms = self.compute_logarithms(statistics)
        largest = max(logarithms)
        if not isfinite(largest) or any(map(isnan, logarithms)):
            return None
        # Only a weight of exactly 0 may have the probability 0, which forbids its control.
        weights = [exp(max(value - largest, -600)) if value > -inf else 0.0 for value in logarithms]
        total = sum(weights)
        return [weight / total for weight in weights]


@dataclass
class DeclaredWeights(Weights):
    """A formula in a control's statistics."""

    clock: Clock
    formula: Formula
    variances: Sequence[float] | None

    def compute_logarithms(self, statistics: RewardStatistics) -> list[float]:
        return list(map(self.formula.evaluate_log, statistics.generate_variables(self.clock, self.variances)))


class Exp3Weights(Weights):
    """Equal at first. A reward r multiplies the chosen weight by exp(γ·r / (p·K)), where p = (1 − γ)·w / Σw + γ/K."""

    def __init__(self, control_count: int, gamma: float, lowest: float = 0.0, highest: float = 1.0) -> None:
        self._logarithms = [0.0] * control_count
        self._gamma = gamma
        self._lowest, self._highest = lowest, highest  # The rewards that count as 0 and 1.

    def compute_logarithms(self, statistics: RewardStatistics) -> list[float]:
        return self._logarithms

    def add_reward(self, control: int, reward: float, statistics: RewardStatistics) -> None:
        if shares := self.compute_probabilities(statistics):
            probability = (1 - self._gamma) * shares[control] + self._gamma / len(shares)
            unit_reward = (reward - self._lowest) / (self._highest - self._lowest or 1.0)
            self._logarithms[control] += self._gamma * unit_reward / (probability * len(shares))
