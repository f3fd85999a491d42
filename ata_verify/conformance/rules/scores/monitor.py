"""The base class of the monitors that score each control, by an index or a weight, and mix in a uniform choice."""

from collections.abc import Mapping, Sequence
from math import isnan, log
from typing import Any

from ata_verify.conformance.monitor import Bounds, Violation
from ata_verify.conformance.rules.frequency import FrequencyTest
from ata_verify.conformance.rules.rewards.expressions import Formula
from ata_verify.conformance.rules.rewards.monitor import RewardMonitor, format_interval
from ata_verify.conformance.rules.rewards.options import evaluate_schedule
from ata_verify.conformance.rules.scores.frequency import ChoiceFrequencyTest
from ata_verify.policies.protocol import Task

BRANCHES = ("start", "exploit", "explore", "undefined")

# Exposed values are compared at every step up to the first count, and then at intervals of the second.
_COMPARED_STEP_COUNT = 40
_COMPARISON_INTERVAL = 7


class ScoreMonitor(RewardMonitor):
    """Tests random choices, exposed probabilities and logged propensities against the rule's probabilities."""

    def __init__(self, task: Task, options: Mapping[str, Any], frequency_test: FrequencyTest | None) -> None:
        super().__init__(task, options)
        self._tolerance: float = options["tolerance"]
        self._epsilon = options.get("epsilon", 0)
        self._compares_exposed_values = options["exposed"] == "compare"
        self.compares_propensities = self._compares_exposed_values and ("weight" in options or self._epsilon != 0)
        self._frequency_test = frequency_test if isinstance(frequency_test, ChoiceFrequencyTest) else None

    def _mix_uniform_choice(self, lower: Sequence[float], upper: Sequence[float]) -> Bounds:
        """Return the bounds on (1 − ε)·p + ε/K, given those on p. They hold for every legal definition of t."""
        control_count = len(lower)
        epsilons = [self._epsilon]
        if isinstance(self._epsilon, Formula):
            times = map(self.statistics.get_time, self.statistics.clocks)
            values = [evaluate_schedule(self._epsilon, t, control_count) for t in times]
            epsilons = [0, 1] if any(map(isnan, values)) else [min(max(value, 0), 1) for value in values]
        uniform = 1 / control_count
        smallest, largest = min(epsilons), max(epsilons)
        return (
            [p + (largest if p > uniform else smallest) * (uniform - p) for p in lower],
            [p + (smallest if p > uniform else largest) * (uniform - p) for p in upper],
        )

    def _record_random_choice(self, control: int, bounds: Bounds) -> None:
        lower, upper = bounds
        self.surprisal -= log(min(upper[control] + self._tolerance + 1e-12, 1))
        if self._frequency_test:
            context = (control, self.step_count, *self.previous_step)
            self._frequency_test.add_choice(context, lower, upper, self.statistics.means, self.use_counts)

    def _count_branch(self, control: int) -> None:
        means = self.statistics.means
        self._branch_counts["explore" if means[control] < max(means) - self._tolerance else "exploit"] += 1

    def _is_comparison_due(self) -> bool:
        if self.is_warming_up or not self._compares_exposed_values:
            return False
        steps_after_warmup = self.step_count - self._branch_counts["start"]
        return steps_after_warmup < _COMPARED_STEP_COUNT or self.step_count % _COMPARISON_INTERVAL == 0

    def _check_exposed_probabilities(self, probabilities: Sequence[float], control: int) -> None:
        bounds = self._compute_bounds()
        if bounds is None:
            return
        self.comparison_count += 1
        for u, probability in enumerate(probabilities):
            self._check_probability(u, probability, bounds, self._tolerance, "the policy exposes", control)
        if abs(sum(probabilities) - 1) > self._tolerance * len(probabilities) + 1e-9:
            reason = f"the exposed probabilities sum to {sum(probabilities):.6g}, not 1"
            raise Violation("probability", reason, chosen=control)

    def check_propensity(self, control: int, propensity: float, rounding_error: float) -> None:
        if not self.is_warming_up and (bounds := self._compute_bounds()):
            self.comparison_count += 1
            tolerance = self._tolerance + rounding_error
            self._check_probability(control, propensity, bounds, tolerance, "the trace logs", control)

    def _check_probability(
        self, u: int, probability: float, bounds: Bounds, tolerance: float, source: str, control: int
    ) -> None:
        lower, upper = bounds[0][u], bounds[1][u]
        if lower - tolerance - 1e-12 <= probability <= upper + tolerance + 1e-12:
            return
        reason = (
            f"{source} the probability {probability:.5f} for {self.instance.controls[u]}, where the rule gives "
            f"{format_interval(lower, upper, 5)}; the rewards/uses are {self._format_statistics()}"
        )
        raise Violation("probability", reason, chosen=control)
