"""The rule ``probability`` and its presets."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from ata_verify.conformance.monitor import Monitor, VariantSet
from ata_verify.conformance.rules.base import parse_number_option
from ata_verify.conformance.rules.frequency import FrequencyTest
from ata_verify.conformance.rules.probability.monitor import ProbabilityMonitor
from ata_verify.conformance.rules.probability.weights import DeclaredWeights, Exp3Weights, Weights
from ata_verify.conformance.rules.rewards.expressions import (
    CONTROL_VARIABLES,
    TIME_VARIABLES,
    Expression,
    parse_formula,
)
from ata_verify.conformance.rules.rewards.options import parse_unit_fraction
from ata_verify.conformance.rules.scores.rule import (
    COMMON_PROBABILITIES,
    SCORE_OPTIONS,
    STATISTICS_OPTIONS,
    ScoreRule,
    find_nonunit_range,
    get_variances,
)
from ata_verify.errors import InputError
from ata_verify.policies.protocol import Task


class ProbabilityRule(ScoreRule):
    """After the warm-up, draw in proportion to the option ``weight``, or with probability ``epsilon`` uniformly."""

    name = "probability"
    clauses = ("start", "probability", "frequency")
    default_options: ClassVar[Mapping[str, Any]] = {"weight": None, "epsilon": 0, **STATISTICS_OPTIONS, **SCORE_OPTIONS}
    formula_option = "weight"
    formula_example = "exp(mean/0.2)"

    def _create_weights(self, task: Task) -> list[Weights]:
        """Return every legal interpretation of the weights."""
        formula = self.options["weight"]
        return [DeclaredWeights(clock, formula, get_variances(task)) for clock in self._list_clocks(formula)]

    def create_monitor(
        self,
        task: Task,
        declared: Mapping[str, Any],
        frequency_test: FrequencyTest | None,
        allowed_variants: VariantSet | None,
    ) -> Monitor:
        return ProbabilityMonitor(task, self.options, frequency_test, self._create_weights(task))


class SoftmaxRule(ProbabilityRule):
    """The weight is exp(m / temperature)."""

    name = "softmax"
    default_options: ClassVar[Mapping[str, Any]] = {"temperature": 0.1, **STATISTICS_OPTIONS, **SCORE_OPTIONS}
    formula_option = ""
    tunable_option = "temperature"
    common_values = (0.01, 0.02, 0.05, 0.1, 0.2, 0.25, 0.3, 0.5, 1.0, 2.0, 5.0)

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        self.options["weight"] = Expression(f"exp(mean / ({self.options['temperature']}))", CONTROL_VARIABLES)

    def parse_option(self, key: str, value: Any) -> Any:
        if key != "temperature":
            return super().parse_option(key, value)
        if callable(value):
            raise InputError(
                "option temperature: expected a number or an expression; a function needs the rule probability"
            )
        if parse_formula(key, value, TIME_VARIABLES).names:
            return value
        return parse_number_option(key, value, minimum=1e-6)


class Exp3Rule(ProbabilityRule):
    """EXP3, whose weights are exponential in the importance-weighted rewards."""

    name = "exp3"
    families = ("bernoulli", "categorical")
    default_options: ClassVar[Mapping[str, Any]] = {"gamma": 0.1, **SCORE_OPTIONS, "warmup": 0}
    formula_option = ""
    tunable_option = "gamma"
    common_values = COMMON_PROBABILITIES
    probed_rewards = ("fractional",)  # EXP3 is stated for rewards in [0, 1].
    probe_lengths = (150, 300)  # The weights change slowly.
    _allows_rescaling = True

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        self.options["epsilon"] = self.options["gamma"]

    def parse_option(self, key: str, value: Any) -> Any:
        return parse_unit_fraction(key, value) if key == "gamma" else super().parse_option(key, value)

    def create_probe_rule(self) -> Self:
        # Almost any policy has probabilities between those of unchanged and of rescaled rewards.
        rule = self.replace_options({})
        rule._allows_rescaling = False
        return rule

    def _create_weights(self, task: Task) -> list[Weights]:
        weights: list[Weights] = [Exp3Weights(task.n_controls, self.options["gamma"])]
        # Rewards outside [0, 1] may be left unchanged, or their range may be mapped to [0, 1].
        if self._allows_rescaling and (reward_range := find_nonunit_range(task)):
            weights.append(Exp3Weights(task.n_controls, self.options["gamma"], *reward_range))
        return weights
