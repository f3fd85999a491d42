"""The rule ``thompson``."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import NormalDist
from typing import Any, ClassVar

from ata_verify.conformance.failure import Failure
from ata_verify.conformance.monitor import Monitor, VariantSet
from ata_verify.conformance.rules.base import Recording, parse_number_option
from ata_verify.conformance.rules.frequency import FrequencyTest
from ata_verify.conformance.rules.rewards.counterexample import Discrepancy
from ata_verify.conformance.rules.rewards.rule import RewardRule
from ata_verify.conformance.rules.thompson.monitor import BRANCHES, PosteriorFrequencyTest, ThompsonMonitor
from ata_verify.conformance.rules.thompson.posteriors import create_posterior
from ata_verify.errors import InputError, format_value
from ata_verify.model.families import Family
from ata_verify.policies.protocol import Task

_COMMON_PRIORS = (1.0, 0.5, 2.0)  # Uniform, Jeffreys's, and uniform counted twice.
_NORMAL_OPTIONS = ("prior_mean", "prior_variance")


class ThompsonRule(RewardRule):
    """Select the control with the largest draw from the posterior of its mean."""

    name = "thompson"
    requires_binary_rewards = True
    branches = ("start", *BRANCHES)
    clauses = ("start", "frequency")
    default_options: ClassVar[Mapping[str, Any]] = {
        "prior": (1.0, 1.0),
        "prior_mean": 0.0,
        "prior_variance": None,
        "warmup": None,
    }
    tunable_option = "prior"
    first_trial_percents = (0, 0, 0, 0)  # Equal posteriors let the seed check bound the chance of equal choices.
    search_steps = 2_000
    trial_steps = 90_000
    min_visits = 10

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        if "prior_mean" in options and "prior_variance" not in options:
            raise InputError("option prior_mean has no effect on a flat prior; add the option prior_variance")

    def parse_option(self, key: str, value: Any) -> Any:
        if key == "prior":
            return _parse_prior(value)
        if key in _NORMAL_OPTIONS:
            return parse_number_option(key, value, minimum=-1e6 if key == "prior_mean" else 1e-6)
        return super().parse_option(key, value)

    def validate_options(self, families: Sequence[Family]) -> None:
        names = " or ".join(family.name for family in families)
        has_gaussian = any(family.has_variance for family in families)
        if "prior" in self.given_options and all(family.has_variance for family in families):
            raise InputError(f"option prior does not apply to the {names} family; use prior_mean and prior_variance")
        for key in _NORMAL_OPTIONS:
            if key in self.given_options and not has_gaussian:
                raise InputError(f"option {key} applies to the gaussian family, not {names}; use prior=A,B")
        warmup = self.options["warmup"]
        if has_gaussian and not self.options["prior_variance"] and not (warmup is None or self._is_positive(warmup)):
            raise InputError("option warmup: a flat prior needs a constant warmup of at least 1; add prior_variance")

    @staticmethod
    def _is_positive(warmup: object) -> bool:
        return isinstance(warmup, int | float) and warmup > 0

    def get_warmup(self, family: Family) -> Any:
        if self.options["warmup"] is not None:
            return self.options["warmup"]
        has_flat_prior = family.has_variance and not self.options["prior_variance"]
        return 1 if has_flat_prior else 0

    def create_frequency_test(self, seed: int) -> FrequencyTest:
        return PosteriorFrequencyTest(seed)

    def create_monitor(
        self,
        task: Task,
        declared: Mapping[str, Any],
        frequency_test: FrequencyTest | None,
        allowed_variants: VariantSet | None,
    ) -> Monitor:
        options = {"warmup": self.get_warmup(task.instance.law_family)}
        return ThompsonMonitor(task, options, create_posterior(task, self.options), frequency_test)

    def describe_cause(self, discrepancy: Discrepancy) -> str:
        expected, observed = discrepancy.lower, discrepancy.frequency
        variances = discrepancy.instance.variance
        if abs(expected - 0.5) < 0.02 or len(discrepancy.instance.controls) != 2:
            return ""
        if (expected - 0.5) * (observed - 0.5) < 0 and abs(observed - 0.5) > 0.1:
            return "The policy favours the lower posterior mean; check the order of the posterior's parameters"
        is_too_wide = abs(observed - 0.5) < abs(expected - 0.5)
        if not variances or self.options["prior_variance"]:
            width = "wider" if is_too_wide else "narrower"
            return f"The policy acts as if its posterior were {width}; the likely cause is another prior or update"
        cause = f"The likely cause is a variance that is too {'large' if is_too_wide else 'small'}"
        if min(expected, observed) > 0.01 and max(expected, observed) < 0.99 and abs(observed - 0.5) > 0.03:
            ratio = (NormalDist().inv_cdf(expected) / NormalDist().inv_cdf(observed)) ** 2
            cause += f", by a factor of about {ratio if is_too_wide else 1 / ratio:.2g}"
        return cause

    def can_fit_option(self, failure: Failure, family: Family) -> bool:
        return not family.has_variance and super().can_fit_option(failure, family)

    def propose_option_values(self, recordings: Sequence[Recording]) -> Iterator[float]:
        return (prior for prior in _COMMON_PRIORS if (prior, prior) != self.options["prior"])


def _parse_prior(value: Any) -> tuple[float, float]:
    """Return A and B from ``"A,B"``, from a pair, or from one number that stands for both."""
    if isinstance(value, str):
        entries = [entry.strip() for entry in value.strip("[]() ").split(",")]
    else:
        entries = list(value) if isinstance(value, Sequence) else [value]
    if len(entries) not in (1, 2):
        raise InputError(f"option prior: expected A,B or one number, not {format_value(value)}")
    numbers = [parse_number_option("prior", entry, minimum=1e-6) for entry in entries]
    return numbers[0], numbers[-1]
