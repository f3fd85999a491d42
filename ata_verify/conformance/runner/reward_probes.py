"""Try fractional and negative rewards on a policy that has passed on rewards of 0 and 1.

A policy may be written for 0 and 1 only, so a failure on other rewards is not a fault by itself. It is one if the
policy follows the rule on the integers 0 to 3, and so accepts general rewards, or if it checks that a reward is at most
1 but accepts fractions. The rewards are offered both as a table in ``task.rewards`` and as Gaussian observations,
because a policy may read either, and treat them differently.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache
from math import ceil
from random import Random

from ata_verify.caller_syntax import format_option
from ata_verify.conformance.execution.base import PolicyRunner
from ata_verify.conformance.failure import Failure
from ata_verify.conformance.findings import Findings
from ata_verify.conformance.histories import Case, Script, draw_seed
from ata_verify.conformance.monitor import FrequencyViolation
from ata_verify.conformance.replay_tokens import encode_token
from ata_verify.conformance.report import MIN_COMPLETED_FRACTION
from ata_verify.conformance.rules.base import Rule
from ata_verify.conformance.runner.episodes import Episode, EpisodeRunner
from ata_verify.conformance.runner.shrinking import Shrinker
from ata_verify.conformance.runner.time_budget import TimeBudget
from ata_verify.model.instance import Instance

# Each set is out of order, so that a state's index is no proxy for its reward. The two that are tested have the range
# 1, so that a bonus is the same whether or not it is rescaled.
_REWARDS = {
    "fractional": (0.75, 0.0, 1.0, 0.25),
    "negative": (-0.25, -1.0, 0.0, -0.75),
    "integer": (2.0, 0.0, 3.0, 1.0),
    "reversed": (1.0, 0.0),
}
_STATE_WEIGHTS = (0, 0, 1, 1, 4)
_SIGNIFICANCE_LEVEL = 1e-8  # At most four probes can fail a policy.
_STEP_COUNT = 800
_RANDOMIZED_STEP_COUNT = 5_000
_REPETITION_EFFORT = 0.25  # For a kind of reward that has passed as a table.
_FIRST_EVALUATION_DRAW_COUNT = 50
_SHRINK_STEPS = 6_000
_RANGE_CHECK_STEP_COUNT = 8


@dataclass
class _ProbeResult:
    """The outcome of one probe. ``episode`` is the run that shows ``failure``, if a single run does."""

    planned_step_count: int
    step_count: int = 0
    undefined_count: int = 0
    failure: Failure | None = None
    episode: Episode | None = None

    @property
    def is_complete(self) -> bool:
        return self.step_count >= self.planned_step_count

    @property
    def is_too_short(self) -> bool:
        return not self.failure and self.step_count < MIN_COMPLETED_FRACTION * self.planned_step_count

    @property
    def is_pass(self) -> bool:
        return not self.failure and not self.is_too_short and self.undefined_count <= self.step_count / 2

    @property
    def breaks_rule(self) -> bool:
        return self.failure is not None and not self.failure.protocol


@dataclass
class RewardProbes:
    """The probes of one policy. Each restarts it, because a program may exit on unexpected rewards."""

    create_policy_runner: Callable[[], PolicyRunner]
    rule: Rule
    seed: int
    effort: float
    time_budget: TimeBudget
    _integer_results: dict[bool, _ProbeResult] = field(default_factory=dict, init=False)  # By `uses_table`.

    def run(self, findings: Findings) -> None:
        """Add to ``findings`` the result on each kind of reward, up to the first failure."""
        kinds = self.rule.probed_rewards
        for index, kind in enumerate(kinds):
            with self.time_budget.limit_to(1 / (len(kinds) - index)):
                self._test_kind(kind, findings)
            if findings.failure:
                return

    def _test_kind(self, kind: str, findings: Findings) -> None:
        results: list[_ProbeResult] = []
        is_undecided = False
        for uses_table in (True, False):
            effort = self.effort * (_REPETITION_EFFORT if results and results[0].is_pass else 1)
            with self.time_budget.limit_to(0.5 if uses_table else 1):
                result = self._run_probe(kind, uses_table, effort)
            results.append(result)
            if not result.failure:
                findings.planned_step_count += result.planned_step_count
                findings.skipped_step_count += max(result.planned_step_count - result.step_count, 0)
                findings.is_interrupted |= not result.is_complete
                is_undecided |= result.is_too_short
            elif result.breaks_rule:
                if evidence := self._find_evidence_of_support(kind, uses_table):
                    findings.rewards.append(kind)
                    findings.failure = self._shrink_failure(result)
                    findings.hint = evidence
                    return
                integer_result = self._get_integer_result(uses_table)
                is_undecided |= not (integer_result.failure or integer_result.is_complete)

        if is_undecided:
            findings.is_interrupted = True
            findings.undecided_rewards.append(f"{kind} rewards")
            findings.untested[f"{kind} rewards"] = "the time budget was spent"
        elif any(result.is_pass for result in results):
            findings.rewards.append(kind)
        elif all(result.breaks_rule for result in results) or self._mishandles_table(results[0]):
            findings.mishandled_rewards.append(kind)
            findings.untested[f"{kind} rewards"] = (
                "the policy accepts them and breaks the rule, but it fails on the integers 0 to 3 as well, "
                "so it may not be written for them"
            )
        else:
            errors = [result.failure.reason for result in results if result.failure and result.failure.protocol]
            findings.untested[f"{kind} rewards"] = errors[-1] if errors else "the formula is undefined on them"

    def _find_evidence_of_support(self, kind: str, uses_table: bool) -> str:
        """Return what shows that the policy is meant for rewards of this ``kind``, or an empty string."""
        integer_result = self._get_integer_result(uses_table)
        if integer_result.is_pass and integer_result.is_complete:
            return f"the policy follows the rule on the integers 0 to 3, but not on {kind} rewards"
        # Code for 0 and 1 that indexes a pair with int(reward) also fails on 2, but not on 1.25.
        if (
            kind == "fractional"
            and self._refuses_reward(1.25, uses_table)
            and not self._refuses_reward(0.75, uses_table)
        ):
            return (
                "the policy refuses the reward 1.25 and accepts 0.75, so it must follow the rule on [0, 1]; "
                f"if it is written for 0 and 1 only, add {format_option('family', 'bernoulli')}"
            )
        return ""

    def _refuses_reward(self, reward: float, uses_table: bool) -> bool:
        """Return whether the policy raises an exception or exits when every fourth reward of a control is ``reward``.

        The others are 0. A mean above 1 could cause a domain error, as in √(m·(1 − m)), in a policy with no check.
        """
        instance = _build_instance(2, (0.0, reward) if uses_table else None)
        states = (0, 0, 0, 1) if uses_table else (0.0, 0.0, 0.0, reward)
        script = Script((states, states), _RANGE_CHECK_STEP_COUNT)
        with self.create_policy_runner() as policy_runner:
            runner = EpisodeRunner(policy_runner, self.rule)  # No time budget: an interrupted run refuses nothing.
            return runner.run(Case(instance, script), check_choices=False).is_refused

    def _mishandles_table(self, result: _ProbeResult) -> bool:
        """Return whether ``result``, of a table, is the fault of a policy that reads the rewards from it."""
        return result.breaks_rule and self._run_probe("reversed", True, self.effort * _REPETITION_EFFORT).is_pass

    def _get_integer_result(self, uses_table: bool) -> _ProbeResult:
        if uses_table not in self._integer_results:
            self._integer_results[uses_table] = self._run_probe("integer", uses_table, self.effort)
        return self._integer_results[uses_table]

    def _run_probe(self, kind: str, uses_table: bool, effort: float) -> _ProbeResult:
        frequency_test = self.rule.create_frequency_test(self.seed)
        frequency_test.significance_level = _SIGNIFICANCE_LEVEL
        result = _ProbeResult(ceil(effort * (_RANDOMIZED_STEP_COUNT if self.rule.is_randomized else _STEP_COUNT)))
        with self.create_policy_runner() as policy_runner:
            runner = EpisodeRunner(policy_runner, self.rule, time_budget=self.time_budget)
            try:
                for case in self._generate_cases(kind, uses_table):
                    if result.is_complete or self.time_budget.is_spent():
                        break
                    episode = runner.run(case, frequency_test=frequency_test)
                    if episode.violation:
                        return replace(result, failure=episode.to_failure(), episode=episode)
                    assert episode.monitor
                    result.step_count += len(episode.steps)
                    result.undefined_count += episode.monitor.branches["undefined"]
                    frequency_test.evaluate_if_due(_FIRST_EVALUATION_DRAW_COUNT)
                frequency_test.evaluate()
            except FrequencyViolation as violation:
                result.failure = Failure.from_violation(violation, token=encode_token(self.seed, None))
        return result

    def _shrink_failure(self, result: _ProbeResult) -> Failure | None:
        if result.episode is None:
            return result.failure
        with self.create_policy_runner() as policy_runner:
            runner = EpisodeRunner(policy_runner, self.rule, time_budget=self.time_budget)
            return Shrinker(runner, result.episode).minimize(_SHRINK_STEPS, keep_instance=False).to_failure()

    def _generate_cases(self, kind: str, uses_table: bool) -> Iterator[Case]:
        rng = Random(self.seed)
        states = range(len(_REWARDS[kind])) if uses_table else _REWARDS[kind]
        table = _REWARDS[kind] if uses_table else None
        # Errors in opposite directions cancel in a frequency, so the first runs compare two constant rewards.
        for state in states[1:3]:
            instance = _build_instance(2, table)
            length = self.rule.compute_run_length(instance, max(self.rule.probe_lengths))
            yield Case(instance, Script(((states[0],), (state,)), length), draw_seed(rng))
        while True:
            instance = _build_instance(rng.choice([2, 3, 4]), table)
            length = self.rule.compute_run_length(instance, rng.choice(self.rule.probe_lengths))
            sequences = []
            for _ in instance.controls:
                weights = [rng.choice(_STATE_WEIGHTS) + 0.01 for _ in states]
                sequences.append(tuple(rng.choices(states, weights, k=length)))
            yield Case(instance, Script(tuple(sequences), length), draw_seed(rng))


@cache
def _build_instance(control_count: int, rewards: tuple[float, ...] | None) -> Instance:
    if rewards is None:
        return Instance([[0] * control_count], family="gaussian", variance=1)
    uniform_law = [Fraction(1, len(rewards))] * len(rewards)
    return Instance([[uniform_law] * control_count], family="categorical", rewards=[rewards] * control_count)
