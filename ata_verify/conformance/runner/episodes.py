"""One run of a policy on one case, checked by a monitor."""

from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from math import inf

from ata_verify.conformance.execution.base import PolicyRunner
from ata_verify.conformance.failure import Failure
from ata_verify.conformance.histories import Case, Script
from ata_verify.conformance.monitor import FrequencyViolation, Monitor, ProtocolError, Step, VariantSet, Violation
from ata_verify.conformance.replay_tokens import encode_token
from ata_verify.conformance.rules.base import Rule
from ata_verify.conformance.rules.frequency import FrequencyTest
from ata_verify.conformance.runner.time_budget import TimeBudget
from ata_verify.errors import Undecided
from ata_verify.policies.protocol import get_tables, redact_tables


@dataclass
class Episode:
    """The record of one run. ``monitor`` is ``None`` if the policy failed before its first choice."""

    case: Case
    steps: list[Step] = field(default_factory=list)
    monitor: Monitor | None = None
    violation: Violation | None = None
    last_choice: int | None = None  # A history ends with a choice that is checked, but gets no state.
    is_interrupted: bool = False  # By the time budget.

    @property
    def is_refused(self) -> bool:
        """Whether the policy raised an exception or exited."""
        return self.violation is not None and self.violation.clause in ("exception", "exit")

    @property
    def script(self) -> Script:
        """The states that each control produced."""
        return Script.from_steps(self.steps, len(self.case.instance.controls))

    @property
    def scripted_case(self) -> Case:
        """The case that repeats this run exactly, without steering."""
        return replace(self.case, history=self.script)

    def to_failure(self) -> Failure | None:
        """Return the violation, if any, with its history and a replay token."""
        if self.violation is None:
            return None
        return Failure.from_violation(
            self.violation,
            instance=self.case.instance.to_dict(),
            seed=self.case.seed,
            step=len(self.steps),
            history=tuple(self.steps),
            token=encode_token(self.case.seed, self.case.instance, self.scripted_case),
        )


@dataclass
class EpisodeRunner:
    """Runs one policy under one rule. Any variant outside ``allowed_variants``, if given, is a violation."""

    policy_runner: PolicyRunner
    rule: Rule
    allowed_variants: VariantSet | None = None
    time_budget: TimeBudget = field(default_factory=TimeBudget)

    def run(
        self,
        case: Case,
        *,
        horizon: float = inf,
        frequency_test: FrequencyTest | None = None,
        check_choices: bool = True,
    ) -> Episode:
        """Run until the history ends, the policy stops, ``horizon`` is reached or a violation occurs.

        A ``FrequencyViolation`` is raised, because it does not belong to this run.
        """
        episode = Episode(case)
        try:
            episode.monitor = self._start_run(case, frequency_test)
            self._run_steps(episode, episode.monitor, horizon, check_choices)
        except FrequencyViolation:
            raise
        except Violation as violation:
            episode.violation = violation
        except Undecided:
            pass  # The monitor can no longer decide, so the run ends without a violation.
        return episode

    def _start_run(self, case: Case, frequency_test: FrequencyTest | None) -> Monitor:
        """Start the policy on tables that do not reveal the truth, and return the monitor of the run."""
        # The first start may import a library, or solve a large instance.
        with nullcontext() if self.policy_runner.has_started else self.time_budget.pause():
            task = self.rule.create_task(case)
            tables = get_tables(case.instance)
            policy_task = replace(task, tables=tables.get_or_build(redact_tables))
            declared = self.policy_runner.start(policy_task, self.rule.declarable_options)
        return self.rule.create_monitor(replace(task, tables=tables), declared, frequency_test, self.allowed_variants)

    def _run_steps(self, episode: Episode, monitor: Monitor, horizon: float, check_choices: bool) -> None:
        policy_runner, steps = self.policy_runner, episode.steps
        respond = self.rule.create_responder(episode.case.history, monitor)
        while True:
            episode.last_choice = control = policy_runner.select()
            if check_choices:
                monitor.check_choice(control)
                if policy_runner.exposed_names:
                    self._compare_exposed_values(monitor, control)
            if len(steps) >= horizon or (state := respond(control)) is None:
                return
            if self.time_budget.is_spent():
                episode.is_interrupted = True
                return
            steps.append((control, state))
            policy_runner.observe(control, state)
            monitor.observe(control, state)
            if monitor.judges_stopping:
                recommendation = policy_runner.get_recommendation()
                if check_choices:
                    monitor.check_stop(recommendation)
                if recommendation is not None:
                    return

    def _compare_exposed_values(self, monitor: Monitor, control: int) -> None:
        for name in monitor.get_compared_names():
            if name in self.policy_runner.exposed_names and (values := self.policy_runner.get_exposed_values(name)):
                monitor.check_exposed_values(name, values, control)

    def can_repeat(self, violation: Violation | None) -> bool:
        """Return whether ``violation`` can be provoked again, because the policy still responds after it."""
        if isinstance(violation, ProtocolError):
            return violation.clause in ("exception", "control") and self.policy_runner.survives_errors
        return violation is not None
