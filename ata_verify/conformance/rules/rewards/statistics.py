"""The statistics of each control's rewards, with optional discounting and batched updates."""

from collections.abc import Iterator, Sequence
from math import nan
from typing import NamedTuple

from ata_verify.conformance.rules.rewards.expressions import Variables


class Clock(NamedTuple):
    """One legal definition of ``t``: with an ``offset`` of 0 or 1, and with or without the incomplete batch."""

    offset: int
    counts_pending: bool


def list_clocks(batch_size: int) -> list[Clock]:
    """Return the definitions of ``t`` that a policy may use, the plainest first."""
    clocks = [Clock(0, False), Clock(1, False)]
    return clocks if batch_size == 1 else [*clocks, Clock(0, True), Clock(1, True)]


class RewardStatistics:
    """The values on which a policy bases its next choice.

    Attributes
    ----------
    counts, totals, sum_squares, means : list of float
        By control, discounted, as of the last complete batch. An unused control has the mean 0.
    use_counts : list of int
        By control, undiscounted, as of the last complete batch.
    clocks : list of Clock
        The definitions of ``t`` that a policy may use.
    """

    def __init__(self, control_count: int, discount: float = 1, batch_size: int = 1) -> None:
        self.counts = [0.0] * control_count
        self.totals = [0.0] * control_count
        self.sum_squares = [0.0] * control_count
        self.means = [0.0] * control_count
        self.use_counts = [0] * control_count
        self.clocks = list_clocks(batch_size)
        self.batch_size = batch_size
        self._discount = discount
        self._pending: list[tuple[int, float]] = []
        self._time = self._time_with_pending = 0.0
        self._update_count = 0

    def get_time(self, clock: Clock) -> float:
        """Return ``t`` by ``clock``."""
        return clock.offset + (self._time_with_pending if clock.counts_pending else self._time)

    def count_other_updates(self, control: int) -> int:
        """Return the number of updates so far that changed the statistics of a control other than ``control``."""
        return self._update_count - self.use_counts[control] if self._discount == 1 else self._update_count

    def add_reward(self, control: int, reward: float) -> None:
        """Record an observation, and update the statistics if it completes a batch."""
        self._time_with_pending = self._discount * self._time_with_pending + 1
        if len(self._pending) + 1 < self.batch_size:
            self._pending.append((control, reward))
            return
        if self._pending:
            for observation in self._pending:
                self._apply_reward(*observation)
            self._pending.clear()
        self._apply_reward(control, reward)
        self._time = self._time_with_pending

    def _apply_reward(self, control: int, reward: float) -> None:
        if self._discount != 1:
            for values in (self.counts, self.totals, self.sum_squares):
                values[:] = [self._discount * value for value in values]
        self._update_count += 1
        self.use_counts[control] += 1
        self.counts[control] += 1
        self.totals[control] += reward
        self.sum_squares[control] += reward * reward
        self.means[control] = self.totals[control] / self.counts[control]

    def generate_variables(self, clock: Clock, variances: Sequence[float] | None) -> Iterator[Variables]:
        """Yield the variables of a formula for each control."""
        t, control_count = self.get_time(clock), len(self.counts)
        for u in range(control_count):
            yield {
                "t": t,
                "n_controls": control_count,
                "n": self.counts[u],
                "mean": self.means[u],
                "total": self.totals[u],
                "sum_squares": self.sum_squares[u],
                "variance": variances[u] if variances else nan,
            }

    def has_constant_rewards(self, control: int) -> bool:
        """Return whether every reward of ``control`` was the same, so that any way to average them is exact."""
        return self.sum_squares[control] * self.counts[control] == self.totals[control] * self.totals[control]
