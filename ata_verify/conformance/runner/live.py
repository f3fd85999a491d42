"""Test a policy that can be run: execute the stages, diagnose a failure, and verify its replay token."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from random import Random

from ata_verify.conformance.execution import isolation
from ata_verify.conformance.execution.base import CallTimer, PolicyRunner
from ata_verify.conformance.failure import Failure
from ata_verify.conformance.family_selection import FamilySelection
from ata_verify.conformance.findings import Findings
from ata_verify.conformance.histories import Case
from ata_verify.conformance.monitor import ProtocolError
from ata_verify.conformance.replay_tokens import decode_token, encode_token
from ata_verify.conformance.rules.base import Rule
from ata_verify.conformance.runner.episodes import EpisodeRunner
from ata_verify.conformance.runner.time_budget import CpuTimer, TimeBudget
from ata_verify.model.families import Family
from ata_verify.model.instance import Instance
from ata_verify.parallel import Progress

DEFAULT_TIME_BUDGET = 30.0
"""Seconds in the policy's calls. The whole test may use twice as much CPU time, which bounds the monitors' work."""

_STAGES_TIME_FRACTION = 0.85  # The rest is for the reward probes, or for the diagnosis of a failure.


def run_single_case(episode_runner: EpisodeRunner, case: Case) -> Findings:
    """Return the findings of one run, with an example of each variant that it requires."""
    episode = episode_runner.run(case)
    findings = Findings(episode_runner.rule, failure=episode.to_failure())
    if episode.monitor:
        findings.add_run(episode.monitor)
    if findings.failure:
        return findings
    for variant in findings.variants:
        strict_runner = replace(episode_runner, allowed_variants=frozenset(findings.variants) - {variant})
        if failure := strict_runner.run(case).to_failure():
            findings.departures[variant] = failure
    return findings


@dataclass
class LiveTest:
    """The whole test of a factory or a program, or only the run of ``case`` if one is given. It can be pickled.

    The stages are imported when they run, so that a trace or a replay does not load Hypothesis.
    """

    create_policy_runner: Callable[[], PolicyRunner]
    rule: Rule
    instance: Instance | None
    selection: FamilySelection
    seed: int
    effort: float
    case: Case | None
    time_budget: float | None = None  # Seconds of wall time.
    _call_timer: CallTimer = field(default_factory=CallTimer, init=False)

    def __call__(self, progress: Progress | None) -> Findings:
        if self.case is None:
            return self._run_whole_test(progress)
        with self.create_policy_runner() as policy_runner:
            findings = run_single_case(EpisodeRunner(policy_runner, self.rule), self.case)
            if not findings.failure:
                policy_runner.finish()
        return findings

    def _run_whole_test(self, progress: Progress | None) -> Findings:
        from ata_verify.conformance.runner.reward_probes import RewardProbes

        findings = Findings(self.rule)
        families = self._list_claimed_families(findings)
        time_budget = self._create_time_budget()
        with self._create_timed_runner() as policy_runner:
            self._test_families(
                EpisodeRunner(policy_runner, self.rule, None, time_budget), families, findings, progress
            )
            if findings.failure:
                return findings
            policy_runner.finish()
        if self.selection.probes_rewards:
            probe_rule = self.rule.create_probe_rule()
            RewardProbes(self._create_timed_runner, probe_rule, self.seed, self.effort, time_budget).run(findings)
        return findings

    def _create_time_budget(self) -> TimeBudget:
        if self.time_budget is not None:
            return TimeBudget(self.time_budget)
        cpu_timer = CpuTimer()  # By wall time, a busy machine would skip steps and pass a faulty policy.

        def get_seconds() -> float:
            return max(self._call_timer.seconds, cpu_timer.get_seconds() / 2)

        return TimeBudget(DEFAULT_TIME_BUDGET * max(self.effort, 1), get_seconds)

    def _create_timed_runner(self) -> PolicyRunner:
        policy_runner = self.create_policy_runner()
        policy_runner.call_timer = self._call_timer
        return policy_runner

    def _list_claimed_families(self, findings: Findings) -> tuple[Family, ...]:
        """Return the families to test, and note in ``findings`` those on which the policy fails to take a few steps."""
        families = self.selection.families
        if not self.selection.skips_refused:
            return families
        refusals = {}
        for family in families:
            case = self.rule.apply_options(next(self.rule.generate_trials(None, family, Random(self.seed))))
            with self.create_policy_runner() as policy_runner:
                episode = EpisodeRunner(policy_runner, self.rule).run(case, horizon=1, check_choices=False)
            if episode.violation and episode.is_refused:
                refusals[family] = episode.violation.reason
        if len(refusals) == len(families):  # The test then reports the fault.
            return families
        findings.untested |= {f"the {family.name} family": reason for family, reason in refusals.items()}
        return tuple(family for family in families if family not in refusals)

    def _test_families(
        self, runner: EpisodeRunner, families: tuple[Family, ...], findings: Findings, progress: Progress | None
    ) -> None:
        from ata_verify.conformance.runner.diagnosis import Diagnosis
        from ata_verify.conformance.runner.stages import StagedTest

        for index, family in enumerate(families):
            findings.rewards.append(self.rule.describe_rewards(self.instance, family))
            test = StagedTest(
                runner,
                self.instance,
                family,
                self.seed,
                self.effort,
                progress,
                earlier_findings=findings,
                significance_share=1 / len(families),
            )
            with runner.time_budget.limit_to(_STAGES_TIME_FRACTION / (len(families) - index)):
                test.run()
            if findings.failure:
                Diagnosis(test).explain_failure(findings)
                return


def run_live_test(
    test: LiveTest, timeout: float, progress: Progress | None, *, isolate: bool, is_program: bool
) -> Findings:
    """Run ``test``, in a separate process if ``isolate``, and give a failure a token that reproduces it."""
    isolate = isolate and isolation.AVAILABLE
    whole_test_token = encode_token(test.seed, test.instance, test.case)

    def run_test(test: LiveTest, progress: Progress | None) -> Findings:
        try:
            return isolation.run_isolated(test, timeout, progress) if isolate else test(progress)
        except ProtocolError as error:
            return Findings(test.rule, failure=Failure.from_violation(error, token=whole_test_token))

    findings = run_test(test, progress)
    failure = findings.failure
    if not failure or test.case or failure.token == whole_test_token:
        return findings
    if findings.is_unseeded:
        findings.failure = replace(failure, token=whole_test_token)
        return findings
    # A failure may depend on state left by earlier runs. Repeating it in a fresh process decides that.
    if (isolate or is_program) and failure.clause != "hang":
        _, _, case = decode_token(failure.token, test.instance)
        repeated_failure = run_test(replace(test, case=case), None).failure
        if not repeated_failure or repeated_failure.clause != failure.clause:
            reason = f"{failure.reason}. It does not recur in a fresh process, so it depends on earlier runs"
            findings.failure = replace(failure, reason=reason, token=whole_test_token)
    elif failure.protocol:
        findings.failure = replace(failure, token=whole_test_token)
    return findings
