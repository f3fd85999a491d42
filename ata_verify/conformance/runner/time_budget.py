"""A limit on the duration of a test, which its stages share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import inf
from time import monotonic, thread_time

_CPU_SAMPLING_INTERVAL = 0.01  # Seconds of wall time.


class CpuTimer:
    """The CPU time of this thread since creation. Reading it is a system call, so a recent value is reused."""

    def __init__(self) -> None:
        self._start = thread_time()
        self._seconds = 0.0
        self._next_sample_time = -inf

    def get_seconds(self) -> float:
        """Return the CPU time so far."""
        if (now := monotonic()) >= self._next_sample_time:
            self._seconds = thread_time() - self._start
            self._next_sample_time = now + _CPU_SAMPLING_INTERVAL
        return self._seconds


class TimeBudget:
    """Allows ``seconds`` by ``clock``. ``interruption_count`` counts the calls of ``is_spent`` that were true."""

    def __init__(self, seconds: float = inf, clock: Callable[[], float] = monotonic) -> None:
        self._clock = clock
        self._deadline = clock() + seconds
        self._paused_seconds = 0.0
        self.interruption_count = 0

    def _get_time(self) -> float:
        return self._clock() - self._paused_seconds

    def is_spent(self) -> bool:
        """Return whether the caller must stop."""
        if self._get_time() < self._deadline:
            return False
        self.interruption_count += 1
        return True

    @contextmanager
    def limit_to(self, fraction: float) -> Iterator[None]:
        """Allow the block only ``fraction`` of the remaining time. What it does not use stays available."""
        deadline, now = self._deadline, self._get_time()
        self._deadline = now + fraction * (deadline - now)
        try:
            yield
        finally:
            self._deadline = deadline

    @contextmanager
    def pause(self) -> Iterator[None]:
        """Do not count the time that the block takes."""
        start = self._clock()
        try:
            yield
        finally:
            self._paused_seconds += self._clock() - start
