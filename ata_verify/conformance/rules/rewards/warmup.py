"""The clause ``start``: a control with fewer uses than ``warmup`` is selected first."""

from collections.abc import Sequence
from math import ceil

from ata_verify.conformance.monitor import Step, Violation
from ata_verify.conformance.rules.rewards.expressions import Formula
from ata_verify.conformance.rules.rewards.options import Schedule, evaluate_schedule
from ata_verify.conformance.rules.rewards.statistics import Clock, RewardStatistics

_MAX_FITTED_WARMUP = 100


class WarmupMonitor:
    """Checks the warm-up of one run. ``use_counts`` is the enclosing monitor's list, which that monitor updates."""

    def __init__(self, warmup: Schedule, statistics: RewardStatistics, use_counts: list[int]) -> None:
        self._warmup = warmup
        self._statistics = statistics
        self._is_constant = not isinstance(warmup, Formula)
        self.is_complete = False  # No control will be due again.
        clocks = statistics.clocks[:1] if self._is_constant else statistics.clocks
        # A policy may or may not count the uses in an incomplete batch.
        count_lists = [use_counts, statistics.use_counts] if statistics.batch_size > 1 else [use_counts]
        self._interpretations = [(clock, counts) for clock in clocks for counts in count_lists]

    def _compute_required_count(self, clock: Clock) -> float:
        return evaluate_schedule(self._warmup, self._statistics.get_time(clock), len(self._statistics.counts))

    def find_due_controls(self) -> list[list[int]]:
        """Return the controls that are due under each interpretation, or an empty list if none has any."""
        if self.is_complete:
            return []
        due_controls = []
        for clock, counts in self._interpretations:
            required_count = self._compute_required_count(clock)
            due_controls.append([u for u, count in enumerate(counts) if count < required_count])
        if any(due_controls):
            return due_controls
        self.is_complete = self._is_constant
        return []

    def check_choice(self, control: int) -> bool:
        """Return whether the warm-up may govern this step. Raise ``Violation`` if it forbids ``control``."""
        if all(counts[control] < self._compute_required_count(clock) for clock, counts in self._interpretations):
            return True
        due_controls = self.find_due_controls()
        if not due_controls:
            return False
        pairs = zip(self._interpretations, due_controls, strict=True)
        consistent = [interpretation for interpretation, due in pairs if control in due or not due]
        if not consistent:
            raise Violation("start", self._describe_requirement(), chosen=control, allowed=due_controls[0])
        self._interpretations = consistent
        return True

    def _describe_requirement(self) -> str:
        clock, _ = self._interpretations[0]
        required_count = self._compute_required_count(clock)
        if required_count == 1:
            return "each control is used once before any is used again"
        return f"a control with fewer than warmup = {required_count:g} uses is selected first"


def count_deciding_steps(control_count: int) -> int:
    """Return the number of steps after which no choice can refute another of the fitted warm-ups."""
    return _MAX_FITTED_WARMUP * control_count + 1


def list_consistent_warmups(runs: Sequence[tuple[int, Sequence[Step]]], current: Schedule) -> list[int]:
    """Return the constant warm-ups other than ``current`` that fit ``runs``, each a control count with its steps.

    A warm-up w fits if no control is used more than w times before all have w uses. The longest is first, and 0 last.
    """
    candidates = set(range(1, _MAX_FITTED_WARMUP + 1))
    for control_count, steps in runs:
        use_counts = [0] * control_count
        for control, _ in steps[: count_deciding_steps(control_count)]:
            candidates.difference_update(range(min(use_counts) + 1, use_counts[control] + 1))
            use_counts[control] += 1
    # A warm-up in rounds also fits every shorter one. A policy that never leaves its rounds has no warm-up to report.
    maximal_counts = [count for count in candidates if count < _MAX_FITTED_WARMUP and count + 1 not in candidates]
    warmups = [*sorted(maximal_counts, reverse=True), 0]
    return [count for count in warmups if isinstance(current, Formula) or count != ceil(current)]
