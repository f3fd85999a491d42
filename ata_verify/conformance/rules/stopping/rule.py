"""The rule ``stopping``."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from itertools import cycle
from random import Random
from typing import Any, ClassVar

from ata_verify.caller_syntax import format_option
from ata_verify.conformance.histories import Case
from ata_verify.conformance.monitor import Monitor, VariantSet
from ata_verify.conformance.rules.frequency import FrequencyTest
from ata_verify.conformance.rules.rewards.expressions import TIME_VARIABLES, Expression, parse_formula
from ata_verify.conformance.rules.rewards.options import DEFAULT_TOLERANCE
from ata_verify.conformance.rules.rewards.rule import RewardRule
from ata_verify.conformance.rules.stopping.monitor import BRANCHES, CONSERVATIVE, StoppingMonitor
from ata_verify.conversion.scalars import parse_rational
from ata_verify.errors import InputError, format_value
from ata_verify.io.loader import build_instance
from ata_verify.model.families import Family
from ata_verify.model.goals import BestArm
from ata_verify.model.instance import Instance
from ata_verify.policies.protocol import Task

_THRESHOLD_VARIABLES = (*TIME_VARIABLES, "delta")
_DELTAS = (Fraction(1, 10), Fraction(1, 100), Fraction(1, 20), Fraction(3, 10))  # Varied, to expose a hard-coded δ.
# Means in percent. Most runs stop soon, with the best control in any position; equal means test for a false stop.
_TRIAL_PERCENTS = (
    (90, 10),
    (20, 80, 30),
    (0, 100),
    (10, 10, 40, 95),
    (70, 40),
    (100, 0, 50),
    (50, 50),
    (5, 90, 5, 5, 30, 5),
)
_TRIAL_LENGTH = 800
_UNSTRUCTURED = "unstructured"


class StoppingRule(RewardRule):
    """Stop once the best-arm statistic exceeds ``threshold``, and recommend a control with the highest mean."""

    name = "stopping"
    requires_binary_rewards = True
    branches = BRANCHES
    clauses = ("stop", "recommend")
    variants: Mapping[str, str] = {CONSERVATIVE: "the policy stops later than the threshold allows, which is safe"}
    default_options: ClassVar[Mapping[str, Any]] = {
        "threshold": Expression("log(2 * t * (n_controls - 1) / delta)", _THRESHOLD_VARIABLES),
        "delta": None,
        "tolerance": DEFAULT_TOLERANCE,
    }
    search_steps = 6_000
    trial_steps = 12_000
    min_visits = 5

    def parse_option(self, key: str, value: Any) -> Any:
        if key == "threshold":
            return parse_formula(key, value, _THRESHOLD_VARIABLES)
        if key == "delta":
            delta = parse_rational(value, "option delta")
            if not 1e-300 < delta < 1:
                raise InputError(f"option delta: expected a number between 0 and 1, not {format_value(value)}")
            return delta
        return super().parse_option(key, value)

    def validate_instance(self, instance: Instance) -> None:
        super().validate_instance(instance)
        if len(instance.controls) < 2:
            raise InputError("the rule stopping needs at least 2 controls, but the instance has 1")
        if not instance.model_class.is_finite and instance.model_class.name != _UNSTRUCTURED:
            raise InputError("the rule stopping has the statistic of the unstructured class; remove the structure")

    def apply_options(self, case: Case) -> Case:
        # In a finite set, a policy could rightly stop sooner than this statistic allows.
        case = super().apply_options(case)
        return replace(case, instance=_make_unstructured(case.instance))

    def create_task(self, case: Case) -> Task:
        return replace(
            case.task, goal=BestArm(), delta=float(self.options["delta"] or _DELTAS[case.seed % len(_DELTAS)])
        )

    def create_trace_task(self, instance: Instance) -> Task:
        if self.options["delta"] is None:
            remedy = f"add it as in {format_option('options', {'delta': 0.05})}"
            raise InputError(f"a trace does not record the delta that the policy was given; {remedy}")
        return replace(super().create_trace_task(instance), goal=BestArm(), delta=float(self.options["delta"]))

    def create_monitor(
        self,
        task: Task,
        declared: Mapping[str, Any],
        frequency_test: FrequencyTest | None,
        allowed_variants: VariantSet | None,
    ) -> Monitor:
        allows_late_stop = allowed_variants is None or CONSERVATIVE in allowed_variants
        return StoppingMonitor(task, self.options, allows_late_stop=allows_late_stop)

    def generate_trials(
        self, instance: Instance | None, family: Family, rng: Random, first_monitor: Monitor | None = None
    ) -> Iterator[Case]:
        # Outside the finite families the noise is larger, so the means are further apart.
        scale = 1 if family.has_states else 4
        for percents in cycle(_TRIAL_PERCENTS):
            scaled_percents = tuple(scale * percent for percent in percents)
            yield self.create_sampled_case(instance, family, scaled_percents, _TRIAL_LENGTH, rng)


@lru_cache(maxsize=1024)
def _make_unstructured(instance: Instance) -> Instance:
    return build_instance(instance.to_dict() | {"structure": _UNSTRUCTURED})
