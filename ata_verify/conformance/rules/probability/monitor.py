"""The monitor of every probability rule: with probability 1 − ε, draw a control in proportion to its weight."""

from collections.abc import Mapping, Sequence
from typing import Any

from ata_verify.conformance.monitor import Bounds, Violation
from ata_verify.conformance.rules.frequency import FrequencyTest
from ata_verify.conformance.rules.probability.weights import Weights
from ata_verify.conformance.rules.scores.monitor import ScoreMonitor
from ata_verify.policies.protocol import Task


class ProbabilityMonitor(ScoreMonitor):
    """Check that the choices have the probabilities of one of ``interpretations``."""

    def __init__(
        self,
        task: Task,
        options: Mapping[str, Any],
        frequency_test: FrequencyTest | None,
        interpretations: list[Weights],
    ) -> None:
        super().__init__(task, options, frequency_test)
        self._interpretations = interpretations

    def _check_choice_after_warmup(self, control: int) -> None:
        bounds = self._compute_bounds()
        if bounds is None:
            self._branch_counts["undefined"] += 1
            return
        _, upper = bounds
        if upper[control] == 0:
            reason = f"a control of weight 0 is never selected; the rewards/uses are {self._format_statistics()}"
            raise Violation("probability", reason, chosen=control, allowed=(u for u, p in enumerate(upper) if p))
        self._record_random_choice(control, bounds)
        self._count_branch(control)

    def _compute_bounds(self) -> Bounds | None:
        distributions = []
        for weights in self._interpretations:
            probabilities = weights.compute_probabilities(self.statistics)
            if probabilities is None:
                return None
            distributions.append(probabilities)
        if len(distributions) == 1:
            return self._mix_uniform_choice(distributions[0], distributions[0])
        return self._mix_uniform_choice(list(map(min, *distributions)), list(map(max, *distributions)))

    def observe(self, control: int, state: Any) -> None:
        super().observe(control, state)
        for weights in self._interpretations:
            weights.add_reward(*self.previous_step, self.statistics)

    def get_compared_names(self) -> tuple[str, ...]:
        return ("probabilities",) if self._is_comparison_due() else ()

    def check_exposed_values(self, name: str, values: Sequence[float], control: int) -> None:
        self._check_exposed_probabilities(values, control)

    @property
    def reachable_branches(self) -> set[str]:
        # A control with a lower mean may have a negligible weight, so a pass does not require `explore`.
        return self._add_start_branch({"exploit"})
