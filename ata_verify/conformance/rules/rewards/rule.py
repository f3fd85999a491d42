"""The base class of the rules that depend only on each control's rewards, and its trials."""

from abc import ABC
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache, lru_cache
from random import Random
from typing import TYPE_CHECKING, Any, ClassVar

from ata_verify.caller_syntax import format_option
from ata_verify.conformance.failure import Failure
from ata_verify.conformance.histories import Case, Drift, History, Leg, draw_seed
from ata_verify.conformance.monitor import Monitor
from ata_verify.conformance.rules.base import CaseRunner, Recording, Rule
from ata_verify.conformance.rules.rewards.counterexample import Discrepancy, find_discrepancy
from ata_verify.conformance.rules.rewards.expressions import Formula
from ata_verify.conformance.rules.rewards.monitor import list_possible_rewards
from ata_verify.conformance.rules.rewards.options import SHARED_OPTION_PARSERS, Schedule
from ata_verify.conformance.rules.rewards.warmup import list_consistent_warmups
from ata_verify.conversion.scalars import format_literal
from ata_verify.errors import InputError
from ata_verify.model.families import Family
from ata_verify.model.instance import Instance

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

MANY_CONTROLS = 12
KL_FAMILIES = ("bernoulli", "categorical", "gaussian", "poisson", "exponential")
"""The families of the rule ``klucb``, which an error about another rule suggests."""

_SHORT_TRIAL_COUNT = 40
_MAX_ILLUSTRATED_CONTROLS = 8


class RewardRule(Rule, ABC):
    """A rule that is tested on ``Drift`` histories, over instances of any family that its monitor supports.

    Attributes
    ----------
    families : tuple of str
        The names of the families for which the monitor has formulas.
    requires_binary_rewards : bool
        Whether, on finitely many states, every reward must be 0 or 1.
    first_trial_percents : tuple of int
        The means of the first trial, in percent.
    long_trial_percents : tuple of tuple of int
        The means of the long trials.
    """

    families: ClassVar[tuple[str, ...]] = KL_FAMILIES
    requires_binary_rewards: ClassVar[bool] = False
    first_trial_percents: ClassVar[tuple[int, ...]] = (20, 40, 60, 50)
    long_trial_percents: ClassVar[tuple[tuple[int, ...], ...]] = (
        (90, 80),
        (10, 5, 20),
        (50, 50, 45, 20),
        (0, 100, 90),
        (0, 100),
        (50,) * MANY_CONTROLS,
    )
    probed_rewards: tuple[str, ...] = ("fractional", "negative")

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        if self.requires_binary_rewards:
            self.probed_rewards = ()

    def parse_option(self, key: str, value: Any) -> Any:
        return SHARED_OPTION_PARSERS.get(key, super().parse_option)(key, value)

    def get_warmup(self, family: Family) -> Schedule:
        """Return the number of uses of each control that come first, in ``family``."""
        warmup: Schedule = self.options.get("warmup", 0)
        return warmup

    def apply_options(self, case: Case) -> Case:
        if self.variance is None or not case.instance.variance:
            return case
        return replace(case, instance=_replace_variance(case.instance, self.variance))

    def _validate_family(self, family: Family) -> None:
        if family.name in self.families:
            return
        remedy = "use another family"
        if family.name in KL_FAMILIES:
            remedy = f"use {format_option('rule', 'klucb')}, or another family"
        names = ", ".join(self.families)
        raise InputError(f"the rule {self.name} is defined for the families {names}, not {family.name}; {remedy}")

    def validate_instance(self, instance: Instance) -> None:
        self._validate_family(instance.law_family)
        rewards = {reward for row in instance.rewards or () for reward in row}
        if self.requires_binary_rewards and not rewards <= {0, 1}:
            raise InputError(
                f"on finitely many states the rule {self.name} needs rewards of 0 and 1; "
                f"remove the instance's other rewards, or use {format_option('rule', 'ucb')}"
            )

    def validate_generation(self, family: Family) -> None:
        self._validate_family(family)
        if not family.is_scalar:
            remedy = f"add {format_option('instance')}"
            raise InputError(f"no {family.name} instances are generated for {self.name}; {remedy}")

    def create_instance_strategy(self, family: Family, focus: str | None) -> SearchStrategy[Instance]:
        from ata_verify.conformance.rules.rewards import strategies

        self.validate_generation(family)
        return strategies.draw_instance(family)

    def create_history_strategy(self, instance: Instance, focus: str | None, stretch: int) -> SearchStrategy[History]:
        from ata_verify.conformance.rules.rewards import strategies

        return strategies.draw_drift(self, instance, stretch)

    def create_case_strategy(
        self, instance: Instance | None, family: Family, focus: str | None, stretch: int
    ) -> SearchStrategy[Case]:
        from ata_verify.conformance.rules.rewards import strategies

        if instance is None:
            self.validate_generation(family)
        return strategies.draw_case(self, instance, family, stretch)

    def create_coverage_case(
        self, instance: Instance | None, family: Family, branch: str, step_count: int, rng: Random
    ) -> Case:
        # Only the length matters: a control with a much lower mean is explored after many steps.
        return self.create_sampled_case(instance, family, (60, 40), step_count, rng)

    def generate_trials(
        self, instance: Instance | None, family: Family, rng: Random, first_monitor: Monitor | None = None
    ) -> Iterator[Case]:
        """Yield many short runs, in which each observation matters, and some long ones."""
        yield self.create_sampled_case(instance, family, self.first_trial_percents, 500, rng)
        while True:
            for _ in range(_SHORT_TRIAL_COUNT):
                control_count = rng.choice([2, 2, 3, 5])
                percents = tuple(rng.choice([0, 50, 100]) for _ in range(control_count))
                yield self.create_sampled_case(instance, family, percents, rng.choice([4, 8, 25]), rng)
            for percents in self.long_trial_percents:
                yield self.create_sampled_case(instance, family, percents, rng.choice([80, 80, 250, 600]), rng)

    def create_sampled_case(
        self, instance: Instance | None, family: Family, percents: Sequence[int], step_count: int, rng: Random
    ) -> Case:
        """Return ``step_count`` samples after the warm-up, on ``instance`` or else on means given by ``percents``."""
        # The laws of a user's instance may be so far apart that no choice is ever close.
        manner = rng.choice(["sample", "alike"]) if instance else "sample"
        instance = instance or _build_instance(family, percents)
        leg = Leg(rng.randrange(len(instance.parameters)), self.compute_run_length(instance, step_count), manner)
        return Case(instance, Drift((leg,), draw_seed(rng)), draw_seed(rng))

    def count_initial_steps(self, instance: Instance) -> int:
        """Return the number of steps that the warm-up and the first batch can take."""
        warmup = self.get_warmup(instance.law_family)
        use_count = 1 if isinstance(warmup, Formula) else max(1, int(warmup))
        batch_size: int = self.options.get("batch", 1)
        return use_count * len(instance.controls) + batch_size - 1

    def describe_rewards(self, instance: Instance | None, family: Family) -> str:
        if family.has_states:
            rewards = sorted(set().union(*list_possible_rewards(instance))) if instance else [Fraction(0), Fraction(1)]
            if len(rewards) > 2:
                return f"{len(rewards)} values from {format_literal(rewards[0])} to {format_literal(rewards[-1])}"
            return " and ".join(map(format_literal, rewards))
        if instance or not family.has_variance:
            return family.name
        return f"gaussian, of variance {format_literal(self.variance) if self.variance else '0.25, 1 and 4'}"

    def propose_warmups(self, recordings: Sequence[Recording], family: Family) -> list[int]:
        if "warmup" not in self.options:
            return []
        runs = [(task.n_controls, steps) for task, steps in recordings]
        return list_consistent_warmups(runs, self.get_warmup(family))

    def add_counterexample(
        self, failure: Failure, instance: Instance | None, family: Family, run_case: CaseRunner, seed: int
    ) -> Failure:
        if failure.clause != "frequency" or (instance and len(instance.controls) > _MAX_ILLUSTRATED_CONTROLS):
            return failure
        instances = [instance] if instance else self._list_example_instances(family)
        discrepancy = find_discrepancy(self, instances, run_case, seed)
        if discrepancy is None:
            return failure
        sentences = [failure.reason, str(discrepancy), self.describe_cause(discrepancy)]
        return replace(
            failure,
            reason=". ".join(filter(None, sentences)),
            instance=discrepancy.instance.to_dict(),
            step=len(discrepancy.history),
            history=discrepancy.history,
        )

    def _list_example_instances(self, family: Family) -> list[Instance]:
        instance = _build_instance(family, (50, 50))
        if not family.has_variance:
            return [instance]
        if self.variance:
            return [_replace_variance(instance, self.variance)]
        return [_replace_variance(instance, Fraction(4)), _build_instance(family, (50, 50, 50))]

    def describe_cause(self, discrepancy: Discrepancy) -> str:
        """Return the likely cause of ``discrepancy``, or an empty string."""
        return ""


@lru_cache(maxsize=1024)
def _replace_variance(instance: Instance, variance: Fraction) -> Instance:
    rows = [instance.get_means(theta) for theta in range(len(instance.parameters))]
    return Instance(rows, family=instance.family, variance=variance)


@cache
def _build_instance(family: Family, percents: Sequence[int]) -> Instance:
    offset = (family.domain.lower or 0) + (1 if family.domain.excludes_lower else 0)
    means = [offset + Fraction(percent, 100) for percent in percents]
    variance = [(4, 0.25, 1)[u % 3] for u in range(len(means))] if family.has_variance else None
    return Instance([means], family=family.name, variance=variance)
