"""The ``Rule`` base class."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from random import Random
from typing import TYPE_CHECKING, Any, ClassVar, Self

from ata_verify.conformance.failure import Failure
from ata_verify.conformance.histories import Case, History, Responder
from ata_verify.conformance.monitor import Monitor, Step, VariantSet
from ata_verify.conformance.rules.frequency import FrequencyTest
from ata_verify.conversion.scalars import parse_rational
from ata_verify.errors import InputError, format_value, suggest_name
from ata_verify.model.families import FAMILIES, Family
from ata_verify.model.instance import Instance
from ata_verify.policies.protocol import Task, get_tables

if TYPE_CHECKING:  # A trace or a replay does not load Hypothesis.
    from hypothesis.strategies import SearchStrategy

type Recording = tuple[Task, Sequence[Step]]
"""The steps of one run, with its task."""

type CaseRunner = Callable[[Case], Sequence[Step] | None]
"""Runs the policy on a case. Returns the steps, or ``None`` after a violation or once the time budget is spent."""


class Rule(ABC):
    """A specification of a policy, with the means to test it: options, cases and a monitor.

    To add a rule, subclass this (or ``RewardRule``) and list the class in ``registry.RULES``. Rules are pickled.

    Parameters
    ----------
    options : mapping
        Values for keys of ``default_options``.

    Attributes
    ----------
    name : str
        The value of ``rule`` that selects this class.
    branches, clauses : tuple of str
        What the monitor counts for coverage, and the clauses that it can report as broken.
    variants : mapping of str to str
        The tolerated departures from the rule, with their descriptions.
    branching_variants : tuple of str
        The variants that can multiply a monitor's hidden states until it raises ``Undecided``.
    default_options : mapping
        Every option, with its default.
    declarable_options : tuple of str
        The options that a policy may choose itself and expose as attributes.
    tunable_option : str
        The option for which another value is sought after a failure, if there is one.
    recording_count : int
        The number of unchecked trials that ``propose_option_values`` needs.
    foci : tuple
        The values of ``focus`` through which the search cycles.
    depends_on_parameters : bool
        Whether choices depend on the instance's parameters, so that a report must list them.
    search_steps, trial_steps : int
        The steps at the default effort, under Hypothesis and in trials.
    min_visits : int
        The visits to each branch that a pass requires.
    probed_rewards : tuple of str
        The kinds of reward other than 0 and 1 that a default test also tries: ``fractional`` and ``negative``.
    probe_lengths : tuple of int
        The step counts, after the warm-up, of the runs on those rewards.
    variance : Fraction or None
        The variance of every generated Gaussian control. By default the variances vary.
    """

    name: ClassVar[str]
    branches: tuple[str, ...]
    clauses: tuple[str, ...]
    variants: Mapping[str, str] = {}
    branching_variants: tuple[str, ...] = ()
    default_options: ClassVar[Mapping[str, Any]]
    declarable_options: ClassVar[tuple[str, ...]] = ()
    tunable_option: ClassVar[str] = ""
    recording_count: ClassVar[int] = 0
    foci: ClassVar[tuple[str | None, ...]] = (None,)
    depends_on_parameters: ClassVar[bool] = False
    search_steps: int
    trial_steps: int
    min_visits: int = 1
    probed_rewards: tuple[str, ...] = ()
    probe_lengths: ClassVar[tuple[int, ...]] = (20, 40, 80)
    variance: Fraction | None = None

    # Options.

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.given_options = dict(options)
        self.options = dict(self.default_options)
        for key, value in options.items():
            if key not in self.default_options:
                remedy = suggest_name(key, self.default_options)
                raise InputError(f"the rule {self.name} has no option {format_value(key)}; {remedy}")
            self.options[key] = self.parse_option(key, value)

    def parse_option(self, key: str, value: Any) -> Any:
        """Return the validated ``value`` of option ``key``."""
        return parse_number_option(key, value, minimum=0)

    def replace_options(self, options: Mapping[str, Any]) -> Self:
        """Return this rule with ``options`` changed. The key ``variance`` sets that attribute."""
        changes = dict(options)
        variance = changes.pop("variance", self.variance)
        rule = type(self)(self.given_options | changes)
        rule.variance = variance and Fraction(variance)
        return rule

    def apply_options(self, case: Case) -> Case:
        """Return a generated ``case`` with the constants that the options fix."""
        return case

    # Where the rule is defined.

    @abstractmethod
    def validate_instance(self, instance: Instance) -> None:
        """Raise ``InputError`` if the rule is undefined on ``instance``."""

    @abstractmethod
    def validate_generation(self, family: Family) -> None:
        """Raise ``InputError`` unless the rule, with its options, can be tested on generated instances."""

    def validate_options(self, families: Sequence[Family]) -> None:  # noqa: B027
        """Raise ``InputError`` if an option applies to none of the ``families`` that are tested."""

    # One run.

    def create_task(self, case: Case) -> Task:
        """Return the task that the policy receives in ``case``."""
        return case.task

    def create_trace_task(self, instance: Instance) -> Task:
        """Return the task of a run that was recorded on ``instance``."""
        return Task(get_tables(instance), seed=0)

    @abstractmethod
    def create_monitor(
        self,
        task: Task,
        declared: Mapping[str, Any],
        frequency_test: FrequencyTest | None,
        allowed_variants: VariantSet | None,
    ) -> Monitor:
        """Return a monitor for one run.

        ``declared`` holds the policy's values of ``declarable_options``. Random choices are added to
        ``frequency_test``, if there is one. With ``allowed_variants=None`` every variant is allowed.
        """

    def create_responder(self, history: History, monitor: Monitor) -> Responder:
        """Return the function that responds to the policy's choices in the run that ``monitor`` checks."""
        return history.create_responder(monitor)

    def create_frequency_test(self, seed: int) -> FrequencyTest:
        """Return a new frequency test, to be shared by the monitors of the trials."""
        return FrequencyTest()

    @property
    def is_randomized(self) -> bool:
        """Whether the rule prescribes random choices."""
        return "frequency" in self.clauses

    # Cases.

    @abstractmethod
    def create_instance_strategy(self, family: Family, focus: str | None) -> SearchStrategy[Instance]:
        """Return the strategy behind ``strategies.instances``."""

    @abstractmethod
    def create_history_strategy(self, instance: Instance, focus: str | None, stretch: int) -> SearchStrategy[History]:
        """Return the strategy behind ``strategies.histories``."""

    @abstractmethod
    def create_case_strategy(
        self, instance: Instance | None, family: Family, focus: str | None, stretch: int
    ) -> SearchStrategy[Case]:
        """Return the strategy behind ``strategies.cases``."""

    @abstractmethod
    def generate_trials(
        self, instance: Instance | None, family: Family, rng: Random, first_monitor: Monitor | None = None
    ) -> Iterator[Case]:
        """Yield cases on fresh seeds without end, for the frequency test and for faults that appear late.

        The first must contain many random choices. ``first_monitor`` has checked an earlier run of the same policy,
        if one exists, so that a trial can depend on the constants that it declared.
        """

    @abstractmethod
    def create_coverage_case(
        self, instance: Instance | None, family: Family, branch: str, step_count: int, rng: Random
    ) -> Case:
        """Return a case of about ``step_count`` steps that aims at the unvisited ``branch``."""

    def create_tie_case(self, instance: Instance | None, family: Family, rng: Random) -> Case | None:
        """Return a short case in which many choices are free, if the first trial may have few."""
        return None

    def create_probe_rule(self) -> Self:
        """Return the rule for ``probed_rewards``, without any freedom that makes integer rewards easier to pass."""
        return self

    def count_initial_steps(self, instance: Instance) -> int:
        """Return the number of steps that the warm-up can take."""
        return len(instance.controls)

    def compute_run_length(self, instance: Instance, step_count: int) -> int:
        """Return the length of a run with at least ``step_count`` steps after the warm-up.

        A test has a fixed number of steps, so a long warm-up gets a longer run: a third of it tests the other clauses.
        """
        initial_step_count = self.count_initial_steps(instance)
        return initial_step_count + max(step_count, initial_step_count // 2)

    def list_generated_families(self) -> list[Family]:
        """Return the one-parameter families in which the rule, with its options, can generate instances."""
        families = []
        for family in FAMILIES.values():
            if not family.is_scalar:
                continue
            with suppress(InputError):
                self.validate_generation(family)
                families.append(family)
        return families

    def describe_rewards(self, instance: Instance | None, family: Family) -> str:
        """Return which rewards a test on ``instance``, or else on generated instances of ``family``, tries."""
        return "those of the instance" if instance else "those of generated Bernoulli and categorical instances"

    # Diagnosis of a failure.

    def get_hint(self, clause: str) -> str:
        """Return advice to print under a violation of ``clause``, or an empty string."""
        return ""

    def add_counterexample(
        self, failure: Failure, instance: Instance | None, family: Family, run_case: CaseRunner, seed: int
    ) -> Failure:
        """Return ``failure`` with a short history that illustrates it, if it has none and one is found."""
        return failure

    def propose_warmups(self, recordings: Sequence[Recording], family: Family) -> list[int]:
        """Return the other values of the option ``warmup`` that fit ``recordings``, the most likely first."""
        return []

    def can_fit_option(self, failure: Failure, family: Family) -> bool:
        """Return whether another value of ``tunable_option`` could account for ``failure``."""
        return bool(self.tunable_option) and not failure.protocol and failure.clause != "start"

    def propose_option_values(self, recordings: Sequence[Recording]) -> Iterator[float]:
        """Yield candidate values of ``tunable_option``. ``recordings`` may grow between candidates."""
        return iter(())

    def replace_tunable_option(self, value: float) -> Self:
        """Return this rule with ``tunable_option`` set to ``value``."""
        return self.replace_options({self.tunable_option: value})

    def fit_option(self, recordings: Sequence[Recording], passes_test: Callable[[Rule], bool]) -> dict[str, float]:
        """Return ``{tunable_option: value}`` for the first proposed value that ``passes_test``, or else ``{}``."""
        for value in self.propose_option_values(recordings):
            if passes_test(self.replace_tunable_option(value)):
                return {self.tunable_option: value}
        return {}


def parse_number_option(key: str, value: Any, *, minimum: float) -> float:
    """Return the ``value`` of option ``key`` as a float from ``minimum`` to 1e6."""
    number = parse_rational(value, f"option {key}")
    if not minimum <= number <= 1e6:
        raise InputError(f"option {key}: expected a number from {minimum:g} to 1e6, not {format_value(value)}")
    return float(number)


def parse_declaration(value: Any, location: str) -> Any:
    """Parse a constant that is typed as one number, comma-separated numbers or JSON. Other values pass through."""
    if not isinstance(value, str):
        return value
    if not value.lstrip().startswith(("[", "{")):
        entries = [parse_rational(entry, location) for entry in value.split(",")]
        return entries if len(entries) > 1 else entries[0]
    try:
        return json.loads(value)
    except ValueError, RecursionError:
        raise InputError(f'{location}: {format_value(value)} is not JSON; write a list such as [0.1, "1/6"]') from None
