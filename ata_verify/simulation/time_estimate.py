"""Estimate the running time of a simulation from a short pilot run, and enforce the limit on it."""

from collections.abc import Sequence
from contextlib import suppress
from time import perf_counter
from typing import NamedTuple

from ata_verify.caller_syntax import format_option
from ata_verify.errors import InputError
from ata_verify.formatting import format_count
from ata_verify.parallel import count_cores, listen_for_progress
from ata_verify.policies.capabilities import get_capabilities
from ata_verify.simulation.experiment import PolicyTrial
from ata_verify.simulation.runs import create_generator

_MAX_STEPS_WITHOUT_PILOT = 10**6  # These take a day only if each takes a tenth of a second.
_SHORT_PILOT_SECONDS = 0.05
_LONG_PILOT_SECONDS = 1.0
_LATE_REPORT_LIMIT = 3  # So that one slow step does not end a pilot run.
_SECONDS_PER_MOVE = 2e-6
_SECONDS_PER_UNIT = {"years": 31_557_600, "days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}

type ExperimentsByPolicy = Sequence[Sequence[PolicyTrial]]


class _PilotTimeout(Exception):
    """Ends a pilot run."""


class _ProgressReport(NamedTuple):
    time: float
    fraction: float


def estimate_seconds(by_policy: ExperimentsByPolicy, run_count: int, max_seconds: float) -> float:
    """Estimate the seconds on one core. An estimate above ``max_seconds`` is repeated with a longer pilot run."""
    seconds = sum(_estimate_policy_seconds(group, run_count, _SHORT_PILOT_SECONDS) for group in by_policy)
    if seconds <= max_seconds or all(group[0].capabilities.is_compiled for group in by_policy):
        return seconds
    return sum(_estimate_policy_seconds(group, run_count, _LONG_PILOT_SECONDS) for group in by_policy)


def require_within_time_limit(
    seconds: float, max_seconds: float, block_count: int, jobs: int | None, cluster_threads: int | None
) -> None:
    """Raise ``InputError`` unless the workers can share ``seconds`` of work and finish within ``max_seconds``."""
    if seconds <= max_seconds:
        return
    worker_count = cluster_threads or min(jobs or count_cores(), count_cores())
    worker_count = min(worker_count, block_count)  # A block cannot be split.
    if seconds / worker_count > max_seconds:
        raise InputError(
            f"this would take about {format_duration(seconds / worker_count)} on {format_count(worker_count, 'core')}, "
            f"and the limit is {format_duration(max_seconds)}; lower the horizon or the runs, name fewer parameters, "
            f"or raise {format_option('max_hours')}"
        )


def format_duration(seconds: float) -> str:
    """Format ``seconds`` to two significant digits, in the largest unit of which it has at least two.

    >>> format_duration(3 * 86400), format_duration(1e12)
    ('3 days', '32,000 years')
    """
    unit = next((name for name, size in _SECONDS_PER_UNIT.items() if seconds >= 2 * size), "seconds")
    rounded = float(f"{seconds / _SECONDS_PER_UNIT[unit]:.2g}")
    return f"{rounded:,g} {unit}"


def _estimate_policy_seconds(experiments: Sequence[PolicyTrial], run_count: int, timeout: float) -> float:
    """Estimate the seconds for all the ``experiments`` of one policy from a pilot run of the first."""
    first = experiments[0]
    horizon = first.expected_length
    if horizon * run_count * len(experiments) <= _MAX_STEPS_WITHOUT_PILOT:
        return 0.0
    seconds_per_run = _measure_seconds_per_run(first, min(run_count, first.block_size), timeout)
    policy = first.factory(first.policy_task)
    estimate_move_count = get_capabilities(type(policy)).estimate_move_count
    if estimate_move_count is None:
        return run_count * len(experiments) * seconds_per_run
    move_counts = [estimate_move_count(policy, each.task, each.theta, horizon) for each in experiments]
    return run_count * sum(max(seconds_per_run, _SECONDS_PER_MOVE * move_count) for move_count in move_counts)


def _measure_seconds_per_run(experiment: PolicyTrial, run_count: int, timeout: float) -> float:
    """Run ``experiment`` for about ``timeout`` seconds, and extrapolate its progress."""
    reports: list[_ProgressReport] = []
    late_report_count = 0

    def record_progress(fraction: float) -> None:
        nonlocal late_report_count
        reports.append(_ProgressReport(perf_counter(), fraction))
        if reports[-1].time > reports[0].time + timeout:  # Timing from the first report excludes compilation.
            late_report_count += 1
        if late_report_count == _LATE_REPORT_LIMIT:
            raise _PilotTimeout

    with listen_for_progress(record_progress), suppress(_PilotTimeout):
        experiment(create_generator(0, 0), run_count)

    # Early steps are often the slowest, so extrapolate from the last quarter of the progress.
    first, last = reports[0], reports[-1]
    earlier_reports = [report for report in reports if report.fraction < 0.75 * last.fraction]
    reference = earlier_reports[-1] if earlier_reports else _ProgressReport(first.time, 0.0)
    remaining_seconds = (1 - last.fraction) * (last.time - reference.time) / (last.fraction - reference.fraction)
    return (last.time - first.time + remaining_seconds) / run_count
