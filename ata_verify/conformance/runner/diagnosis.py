"""Explain a failure: illustrate it, and look for the constants with which the policy passes."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from random import Random

from ata_verify.conformance.failure import Failure
from ata_verify.conformance.findings import Findings
from ata_verify.conformance.histories import Case
from ata_verify.conformance.monitor import Step
from ata_verify.conformance.rules.base import Recording, Rule
from ata_verify.conformance.rules.rewards.warmup import count_deciding_steps
from ata_verify.conformance.runner.stages import StagedTest
from ata_verify.errors import InputError

_COMMON_VARIANCES = (1.0, 0.25)  # The second is the largest variance of a reward in [0, 1].
_WARMUP_RECORDING_COUNT = 6
_MAX_WARMUP_PROPOSALS = 3
# Recordings are checked again for each candidate value, outside the time budget. The unit is one control in one step.
_MAX_RECORDING_COST = 2_000_000
_BASE_STEP_COST = 20


class Diagnosis:
    """The search for the cause of the failure of ``test``."""

    def __init__(self, test: StagedTest) -> None:
        self._test = test
        self.episode_runner, self.instance, self.family = test.episode_runner, test.instance, test.family

    def explain_failure(self, findings: Findings) -> None:
        """Add a history to ``findings.failure`` if it has none, and set the fits and the further failure."""
        rule, failure = self.episode_runner.rule, findings.failure
        if failure is None or failure.protocol:
            return
        findings.failure = self._illustrate_failure(rule, failure)
        if failure.clause == "start":
            self._continue_after_warmup(rule, findings)
        else:
            findings.fits = self._fit_constant(rule, failure) or self._fit_longer_warmup(rule)

    def _illustrate_failure(self, rule: Rule, failure: Failure) -> Failure:
        runner = replace(self.episode_runner, rule=rule)

        def run_case(case: Case) -> list[Step] | None:
            episode = runner.run(case)
            return None if episode.violation or episode.is_interrupted else episode.steps

        with runner.time_budget.limit_to(0.6):
            return rule.add_counterexample(failure, self.instance, self.family, run_case, self._test.seed)

    def _create_test(self, rule: Rule, *, shrink: bool = False) -> StagedTest:
        runner = replace(self.episode_runner, rule=rule)
        return StagedTest(runner, self.instance, self.family, self._test.seed, self._test.effort, shrink=shrink)

    def _record_trials(self, rule: Rule, count: int, *, only_warmup: bool = False) -> list[Recording] | None:
        """Return up to ``count`` unchecked runs, or ``None`` if the policy breaks the protocol in one."""
        recordings: list[Recording] = []
        remaining_cost = _MAX_RECORDING_COST
        for case in islice(rule.generate_trials(self.instance, self.family, Random(self._test.seed)), count):
            case = rule.apply_options(case)
            control_count = len(case.instance.controls)
            step_cost = _BASE_STEP_COST + control_count
            horizon = remaining_cost // step_cost
            if only_warmup:
                horizon = min(horizon, count_deciding_steps(control_count))
            episode = self.episode_runner.run(case, horizon=horizon, check_choices=False)
            if episode.violation:
                return None
            recordings.append((case.task, episode.steps))
            remaining_cost -= step_cost * len(episode.steps)
        return recordings

    def _fit_constant(self, rule: Rule, failure: Failure) -> dict[str, float]:
        return self._fit_variance(rule) or self._fit_tunable_option(rule, failure)

    def _fit_variance(self, rule: Rule) -> dict[str, float]:
        """Return a Gaussian variance with which the policy passes, because it assumes that one."""
        if self.instance is None and self.family.has_variance and rule.variance is None:
            for variance in _COMMON_VARIANCES:
                if self._create_test(rule.replace_options({"variance": variance})).run().is_complete_pass:
                    return {"variance": variance}
        return {}

    def _fit_tunable_option(self, rule: Rule, failure: Failure) -> dict[str, float]:
        if not rule.can_fit_option(failure, self.family):
            return {}
        recordings = self._record_trials(rule, rule.recording_count)
        if recordings is None:
            return {}

        def passes_test(other_rule: Rule) -> bool:
            test = self._create_test(other_rule)
            findings = test.run()
            failed = test.failing_episode
            if failed and failed.violation and failed.violation.chosen is not None:
                recordings.append((failed.case.task, [*failed.steps, (failed.violation.chosen, 0)]))
            # A value that leaves the formula undefined would pass by forbidding nothing.
            return findings.is_complete_pass and not findings.rule_variants and not findings.branches["undefined"]

        return rule.fit_option(recordings, passes_test)

    def _list_warmup_rules(self, rule: Rule) -> Mapping[int, Rule]:
        """Return ``rule`` with each other warm-up that fits a few runs."""
        if "warmup" not in rule.options:
            return {}
        recordings = self._record_trials(rule, _WARMUP_RECORDING_COUNT, only_warmup=True)
        rules = {}
        for warmup in rule.propose_warmups(recordings, self.family)[-_MAX_WARMUP_PROPOSALS:] if recordings else ():
            try:
                other_rule = rule.replace_options({"warmup": warmup})
                other_rule.validate_options([self.family])
            except InputError:
                continue
            rules[warmup] = other_rule
        return rules

    def _fit_longer_warmup(self, rule: Rule) -> dict[str, float]:
        """Return a warm-up that passes. One that goes in rounds satisfies ``start``, and breaks a later clause."""
        for warmup, other_rule in self._list_warmup_rules(rule).items():
            if warmup == 0:  # The policy met the current warm-up.
                continue
            findings = self._create_test(other_rule).run()
            if findings.is_complete_pass:
                return {"warmup": float(warmup)}
            failure = findings.failure
            if failure and failure.clause != "start" and (fits := self._fit_constant(other_rule, failure)):
                return {"warmup": float(warmup), **fits}
        return {}

    def _continue_after_warmup(self, rule: Rule, findings: Findings) -> None:
        """Test the other clauses under the warm-up that the policy has."""
        for warmup, other_rule in self._list_warmup_rules(rule).items():
            other_findings = self._create_test(other_rule, shrink=True).run()
            failure = other_findings.failure
            if failure and failure.clause == "start":
                continue
            fits = {"warmup": float(warmup)}
            if failure:
                findings.further_failure = self._illustrate_failure(other_rule, failure)
                findings.further_options = fits
                other_fits = self._fit_constant(other_rule, failure)
                findings.fits = fits | other_fits if other_fits else {}
            elif other_findings.is_complete_pass:
                findings.fits = fits
            return
