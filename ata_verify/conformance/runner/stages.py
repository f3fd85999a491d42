"""The stages of a conformance test: seed checks, a steered search, trials on fresh seeds, and coverage."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import cycle
from math import ceil
from random import Random

from hypothesis.strategies import SearchStrategy

from ata_verify.conformance.failure import Failure
from ata_verify.conformance.findings import Findings
from ata_verify.conformance.histories import Case, draw_seed
from ata_verify.conformance.monitor import Monitor, Violation
from ata_verify.conformance.replay_tokens import encode_token
from ata_verify.conformance.runner.episodes import Episode, EpisodeRunner
from ata_verify.conformance.runner.search import SearchBudgetExhausted, search_cases
from ata_verify.conformance.runner.seed_checks import SeedChecks
from ata_verify.conformance.runner.shrinking import GENERATED_CASE_COST, Shrinker
from ata_verify.model.families import Family
from ata_verify.model.instance import Instance
from ata_verify.parallel import Progress

_COVERAGE_STEP_COUNTS = (1_000, 1_000, 5_000, 25_000, 100_000)  # Tried in turn while a branch is unvisited.
_FIRST_EVALUATION_DRAW_COUNT = 1_000
_MAX_TRIED_CASES = 1_000  # Each keeps its instance and that instance's tables in memory.
_SHRINK_STEPS = 9_000  # For Hypothesis's own shrinking. Each of the two later phases gets twice as many.


class _EpisodeFailed(Exception):
    """Ends the test. ``StagedTest.failing_episode`` holds the run."""


@dataclass
class StagedTest:
    """One test of one policy. With ``shrink=False`` a failure is reported as it was found.

    The tests of several families add to the same ``earlier_findings``, and each has a ``significance_share`` of the
    probability of a false alarm.
    """

    episode_runner: EpisodeRunner
    instance: Instance | None
    family: Family
    seed: int
    effort: float = 1.0
    progress: Progress | None = None
    shrink: bool = True
    earlier_findings: Findings | None = None
    significance_share: float = 1.0

    def __post_init__(self) -> None:
        self.rule = self.episode_runner.rule
        self.findings = self.earlier_findings or Findings(self.rule)
        self._time_budget = self.episode_runner.time_budget
        self.failing_episode: Episode | None = None
        self._witnesses: dict[str, Episode] = {}  # The shortest run that requires each variant.
        self._rng = Random(self.seed)
        self._foci = cycle(self.rule.foci)

    def run(self) -> Findings:
        """Run the stages in order, up to the first that fails."""
        findings = self.findings
        findings.planned_step_count += int(self.effort * (self.rule.search_steps + self.rule.trial_steps))
        interruption_count = self._time_budget.interruption_count
        try:
            self._run_stages()
        except _EpisodeFailed:
            assert self.failing_episode
            findings.failure = self._shrink_episode(self.episode_runner, self.failing_episode).to_failure()
        except Violation as violation:  # No single run shows it, so its replay is the whole test.
            findings.failure = Failure.from_violation(violation, token=encode_token(self.seed, self.instance))
        else:
            findings.is_interrupted |= self._time_budget.interruption_count > interruption_count
            self._find_departures(findings.rule_variants)
            if findings.unrefuted_variant_sets == set():
                findings.failure = self._create_consistency_failure()
        return findings

    def _run_stages(self) -> None:
        """Run each stage within its fraction of the remaining time, so that a slow policy still meets them all."""
        limit_time = self._time_budget.limit_to
        seed_checks = SeedChecks(self.episode_runner, self.findings, self._record_episode)
        with self._time_budget.pause():  # This may solve every parameter of a large instance.
            first_case, tie_case = next(self._generate_trials()), self._create_tie_case()
        with limit_time(0.3):
            first_episode = seed_checks.check_reproducibility(first_case, tie_case)
        # A wrong choice is easier to debug than a wrong frequency, so part of the search comes first.
        with limit_time(0.25):
            self._run_search(self.rule.search_steps // 6)
        self._record_episode(first_episode)
        if self.rule.is_randomized and not self.findings.is_unseeded:
            with limit_time(0.3):
                seed_checks.check_dependence(first_episode, draw_seed(self._rng))
        with limit_time(0.85 if self.rule.trial_steps > 4 * self.rule.search_steps else 0.55):
            self._run_trials(first_episode.monitor)
        with limit_time(0.9):
            self._run_search(self.rule.search_steps * 5 // 6)
        self._cover_missed_branches()

    def _generate_trials(self, first_monitor: Monitor | None = None) -> Iterator[Case]:
        trials = self.rule.generate_trials(self.instance, self.family, self._rng, first_monitor)
        return map(self.rule.apply_options, trials)

    def _create_tie_case(self) -> Case | None:
        case = self.rule.create_tie_case(self.instance, self.family, Random(self.seed))
        return case and self.rule.apply_options(case)

    def _create_strategy(self, focus: str | None) -> SearchStrategy[Case]:
        return self.rule.create_case_strategy(self.instance, self.family, focus, 1).map(self.rule.apply_options)

    def _record_episode(self, episode: Episode) -> None:
        """Add ``episode`` to the findings, and end the test if it has a violation."""
        if episode.monitor:
            self.findings.add_run(episode.monitor)
        if episode.violation:
            self.failing_episode = episode
            raise _EpisodeFailed
        if episode.monitor:
            for variant in frozenset.intersection(*episode.monitor.unrefuted_variant_sets):
                witness = self._witnesses.get(variant)
                if witness is None or len(episode.steps) < len(witness.steps):
                    self._witnesses[variant] = episode
        if self.progress:
            planned_steps = self.findings.planned_step_count
            step_count = self.findings.step_count
            self.progress(step_count, max(planned_steps, step_count + planned_steps // 20))

    def _run_search(self, step_count: int) -> None:
        """Run cases from Hypothesis for about ``step_count`` steps, and let it shrink the first that fails."""
        step_limit = self.findings.step_count + self.effort * step_count
        shrinker: Shrinker | None = None
        tried_cases: set[Case] = set()

        def is_failing(case: Case) -> bool:
            nonlocal shrinker
            if shrinker:
                return shrinker.try_case(case, cost=GENERATED_CASE_COST)
            if self.findings.step_count >= step_limit or self._time_budget.is_spent():
                raise SearchBudgetExhausted
            if case in tried_cases:  # Every batch starts with the simplest case.
                return False
            if len(tried_cases) >= _MAX_TRIED_CASES:
                tried_cases.clear()
            tried_cases.add(case)
            episode = self.episode_runner.run(case)
            try:
                self._record_episode(episode)
            except _EpisodeFailed:
                if not (self.shrink and self.episode_runner.can_repeat(episode.violation)):
                    raise
                shrinker = Shrinker(self.episode_runner, episode)
                shrinker.set_budget(_SHRINK_STEPS)
            return shrinker is not None

        with suppress(SearchBudgetExhausted):
            while not shrinker:
                search_cases(self._create_strategy(next(self._foci)), is_failing, self._rng)
        if shrinker:
            self.failing_episode = shrinker.best
            raise _EpisodeFailed
        self._count_skipped_steps(step_limit)

    def _count_skipped_steps(self, step_limit: float) -> None:
        self.findings.skipped_step_count += max(ceil(step_limit) - self.findings.step_count, 0)

    def _run_trials(self, first_monitor: Monitor | None) -> None:
        frequency_test = self.rule.create_frequency_test(self._rng.getrandbits(64))
        frequency_test.significance_level *= self.significance_share
        step_limit = self.findings.step_count + self.effort * self.rule.trial_steps
        try:
            for case in self._generate_trials(first_monitor):
                if self.findings.step_count >= step_limit or self._time_budget.is_spent():
                    break
                self._record_episode(self.episode_runner.run(case, frequency_test=frequency_test))
                frequency_test.evaluate_if_due(_FIRST_EVALUATION_DRAW_COUNT)
            frequency_test.evaluate()
            self._count_skipped_steps(step_limit)
        finally:
            self.findings.draw_count += frequency_test.draw_count

    def _cover_missed_branches(self) -> None:
        for base_step_count in _COVERAGE_STEP_COUNTS:
            step_count = int(self.effort * base_step_count)
            for branch in self.findings.missed_branches[:2]:
                if branch in self.findings.missed_branches:  # The previous case may have visited it.
                    case = self.rule.create_coverage_case(self.instance, self.family, branch, step_count, self._rng)
                    self._record_episode(self.episode_runner.run(self.rule.apply_options(case)))

    def _shrink_episode(self, episode_runner: EpisodeRunner, episode: Episode, budget_fraction: float = 1) -> Episode:
        if not (self.shrink and episode_runner.can_repeat(episode.violation)):
            return episode
        budget = int(budget_fraction * 2 * _SHRINK_STEPS)
        shrinker = Shrinker(episode_runner, episode)
        shrinker.set_budget(budget)
        shrinker.search_shorter_cases(self._create_strategy(None), self._rng)
        return shrinker.minimize(budget, keep_instance=self.instance is not None)

    def _create_consistency_failure(self) -> Failure:
        """Return the failure for runs that each fit some set of variants, although no set fits all."""
        variant = min(self.findings.required_variants)
        self._find_departures([variant])
        example = self.findings.departures.get(variant, Failure("", ""))
        reason = self.findings.describe_inconsistency()
        if example.reason:
            reason += f". In this one, {example.reason}"
        return replace(example, clause="consistency", reason=reason, token=encode_token(self.seed, self.instance))

    def _find_departures(self, variants: Sequence[str]) -> None:
        """Find for each of ``variants`` a short history that the others do not allow."""
        if not self.shrink:
            return
        for variant in variants:
            if variant not in self._witnesses:
                continue
            strict_runner = replace(self.episode_runner, allowed_variants=frozenset(variants) - {variant})
            episode = strict_runner.run(self._witnesses[variant].scripted_case)
            if failure := self._shrink_episode(strict_runner, episode, 0.3 / len(variants)).to_failure():
                self.findings.departures[variant] = failure
