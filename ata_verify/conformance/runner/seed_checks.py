"""Check that the seed determines a policy's choices, and that other seeds give other draws."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ata_verify.conformance.findings import Findings
from ata_verify.conformance.histories import Case
from ata_verify.conformance.monitor import ProtocolError
from ata_verify.conformance.runner.episodes import Episode, EpisodeRunner

_MIN_SEED_SURPRISAL = 21  # Different seeds agree by chance with probability below e^−21.
_SHARED_STATE_REPEAT_COUNT = 20


@dataclass
class SeedChecks:
    """Runs outside Hypothesis, which seeds ``random``. ``record_episode`` ends the test if a run has a violation."""

    episode_runner: EpisodeRunner
    findings: Findings
    record_episode: Callable[[Episode], None]

    def check_reproducibility(self, case: Case, tie_case: Case | None) -> Episode:
        """Run each case twice, set ``findings.is_unseeded`` if the choices differ, and return the first run.

        A policy that draws only to break ties may seldom draw in ``case``, so ``tie_case`` has many.
        """
        first, second = self._run_twice(case)
        if _has_same_prefix(first, second) and (second.is_interrupted or len(first.steps) == len(second.steps)):
            if tie_case and not _has_same_prefix(*self._run_twice(tie_case)):
                self.findings.is_unseeded = True
            return first
        if second.violation and not first.violation and self._always_fails_early(second):
            raise ProtocolError(
                "seed",
                f"a run of {len(first.steps)} steps followed the rule, but each repetition with the same seed and the "
                f"same states broke the clause {second.violation.clause} at once; keep no state between runs",
            )
        self.findings.is_unseeded = True
        self.record_episode(second)
        return first

    def check_dependence(self, first: Episode, seed: int) -> None:
        """Require other choices than in ``first`` from the seeds from ``seed`` on, where they almost surely differ."""
        surprisal = first.monitor.surprisal if first.monitor else 0
        if surprisal <= 1:
            return
        for repeat in range(int(_MIN_SEED_SURPRISAL / surprisal) + 1):
            other = self.episode_runner.run(replace(first.case, seed=(seed + repeat) % 2**31))
            self.record_episode(other)
            if (other.steps, other.last_choice) != (first.steps, first.last_choice) or other.is_interrupted:
                return
        raise ProtocolError(
            "seed",
            f"different seeds gave the same {len(first.steps)} choices, where the rule draws at random; "
            "either the policy does not draw, or its generator is not seeded with task.seed",
        )

    def _run_twice(self, case: Case) -> list[Episode]:
        """Return two runs of ``case``. The test ends only if the policy breaks the protocol."""
        episodes = []
        for _ in range(2):
            episodes.append(episode := self.episode_runner.run(case))
            if isinstance(episode.violation, ProtocolError):
                self.record_episode(episode)
        return episodes

    def _always_fails_early(self, failed: Episode) -> bool:
        """Return whether ``failed`` and every repetition fail early, as they do if runs share their statistics."""
        horizon = 3 * len(failed.case.instance.controls)
        repetitions = (self.episode_runner.run(failed.case, horizon=horizon) for _ in range(_SHARED_STATE_REPEAT_COUNT))
        return len(failed.steps) <= horizon and all(episode.violation for episode in repetitions)


def _has_same_prefix(first: Episode, second: Episode) -> bool:
    """Return whether the steps agree until the shorter run ends."""
    return all(step == other_step for step, other_step in zip(first.steps, second.steps, strict=False))
