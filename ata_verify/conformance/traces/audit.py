"""Check a recorded run against a rule, in constant memory."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

from ata_verify.conformance.failure import Failure
from ata_verify.conformance.findings import Findings
from ata_verify.conformance.monitor import FrequencyViolation, Monitor, Step, VariantSet, Violation
from ata_verify.conformance.rules.base import Rule
from ata_verify.conformance.traces.reader import TraceReader
from ata_verify.conformance.traces.rows import Row
from ata_verify.errors import InputError, Undecided, format_value
from ata_verify.files import PathLike
from ata_verify.model.instance import Instance
from ata_verify.parallel import Progress

_MAX_HISTORY_LENGTH = 200
_PROGRESS_INTERVAL = 20_000  # Lines.
_MIN_FITTED_STEPS = 100  # A shorter trace fits many constants, so naming one would mislead.
_MAX_FITTED_STEPS = 5_000
_RETRY_MAX_HIDDEN_STATES = 3_000


def audit_trace(
    path: PathLike, instance: Instance, rule: Rule, seed: int, progress: Progress | None = None
) -> Findings:
    """Check every row. A regular file is then reread, to locate each variant or to fit another constant."""
    check_trace = partial(_check_trace, path, instance, seed)
    if not os.path.isfile(path):
        return check_trace(rule)
    findings = check_trace(rule, progress)
    if findings.undecided:
        findings = check_trace(rule, progress, max_hidden_states=_RETRY_MAX_HIDDEN_STATES)

    if not findings.failure:
        for variant in rule.branching_variants if findings.undecided else findings.variants:
            other_variants = frozenset(findings.variants) - {variant}
            if failure := check_trace(rule, allowed_variants=other_variants).failure:
                findings.departures[variant] = failure
    else:
        with suppress(InputError):  # A malformed later row does not cancel the violation before it.
            _fit_options(path, instance, findings, check_trace)
    return findings


def _fit_options(
    path: PathLike, instance: Instance, findings: Findings, check_trace: Callable[[Rule], Findings]
) -> None:
    """Set the constant or the warm-up with which the trace passes, or the failure that follows a wrong warm-up."""
    rule, failure, family = findings.rule, findings.failure, instance.law_family
    if failure is None or not (rule.tunable_option or "warmup" in rule.options):
        return
    with TraceReader(path, instance) as trace:
        steps = [step for _, step, _, _ in islice(next(trace.read_runs()), _MAX_FITTED_STEPS)]
    if len(steps) < _MIN_FITTED_STEPS:
        return
    recordings = [(rule.create_trace_task(instance), steps)]
    if failure.clause != "start":
        if rule.can_fit_option(failure, family):
            findings.fits = rule.fit_option(recordings, lambda other_rule: not check_trace(other_rule).failure)
        return
    for warmup in rule.propose_warmups(recordings, family):
        other_rule = rule.replace_options({"warmup": warmup})
        other_rule.validate_options([family])
        further_failure = check_trace(other_rule).failure
        if further_failure is None:
            findings.fits = {"warmup": float(warmup)}
            return
        if further_failure.clause != "start":
            findings.further_failure, findings.further_options = further_failure, {"warmup": float(warmup)}
            return


def _check_trace(
    path: PathLike,
    instance: Instance,
    seed: int,
    rule: Rule,
    progress: Progress | None = None,
    *,
    allowed_variants: VariantSet | None = None,
    max_hidden_states: int = 0,
) -> Findings:
    """Read the trace once, up to its first violation."""
    findings = Findings(rule, rewards=[rule.describe_rewards(instance, instance.law_family)])
    frequency_test = rule.create_frequency_test(seed)
    task = rule.create_trace_task(instance)
    impossible_steps = _find_impossible_steps(instance) if rule.depends_on_parameters else set()
    with TraceReader(path, instance) as trace:
        declared = {key: rule.options[key] for key in rule.declarable_options if rule.options[key] is not None}
        if duplicates := declared.keys() & trace.declared.keys():
            raise InputError(f"{path} already declares {min(duplicates)}; change it there, or remove the option")
        try:
            for rows in trace.read_runs():
                monitor = rule.create_monitor(task, declared | trace.declared, frequency_test, allowed_variants)
                monitor.max_hidden_states = max(monitor.max_hidden_states, max_hidden_states)
                try:
                    findings.failure = _check_run(monitor, rows, trace, impossible_steps, progress)
                except Undecided as error:
                    findings.undecided = str(error)
                findings.add_run(monitor)
                if findings.failure or findings.undecided:
                    break
            else:
                frequency_test.evaluate()
                if monitor.judges_stopping and not findings.branches["stop"]:
                    raise InputError(
                        f"{path} records no stop; add a column recommendation, "
                        "with the recommended control in the last row of each run that stopped"
                    )
                if not findings.unrefuted_variant_sets:
                    raise Violation("consistency", findings.describe_inconsistency())
        except Violation as violation:
            findings.failure = Failure.from_violation(violation)
        trace.verify_encoding()
    findings.draw_count = frequency_test.draw_count
    return findings


def _check_run(
    monitor: Monitor, rows: Iterator[Row], trace: TraceReader, impossible_steps: set[Step], progress: Progress | None
) -> Failure | None:
    """Pass the ``rows`` of one run to ``monitor``, and return the first violation."""
    recent_steps: deque[Step] = deque(maxlen=_MAX_HISTORY_LENGTH)
    compares_propensities, judges_stopping = monitor.compares_propensities, monitor.judges_stopping
    try:
        for _, step, propensity_cell, recommendation_cell in rows:
            control, state = step
            monitor.check_choice(control)
            if (
                compares_propensities
                and propensity_cell is not None
                and (propensity := trace.read_propensity(propensity_cell))
            ):
                monitor.check_propensity(control, *propensity)
            if step in impossible_steps:
                name = format_value(monitor.instance.controls[control])
                raise trace.locate_error(
                    f"no parameter lets control {name} show the state {state}; is this the right instance?"
                )
            monitor.observe(control, state)
            recent_steps.append(step)
            if judges_stopping:
                _check_stop(monitor, recommendation_cell, rows, trace)
            if progress and trace.line_number % _PROGRESS_INTERVAL == 0:
                progress(trace.bytes_read, os.path.getsize(trace.path))
    except FrequencyViolation as violation:
        return Failure.from_violation(violation)
    except Violation as violation:
        return Failure.from_violation(
            violation,
            instance=monitor.instance.to_dict(),
            step=monitor.step_count,
            line=trace.line_number,
            history=tuple(recent_steps),
        )
    return None


def _check_stop(monitor: Monitor, recommendation_cell: Any, later_rows: Iterator[Row], trace: TraceReader) -> None:
    """Check the decision after the most recent row. A recommendation must end its run."""
    recommendation = trace.read_recommendation(recommendation_cell)
    if recommendation is None:
        monitor.check_stop(None)
        return
    stop_line_number = trace.line_number
    if next(later_rows, None):
        raise trace.locate_error(
            f"the run continues after the recommendation on line {stop_line_number}; "
            "write one only where the policy stops, and tell runs apart by a column named run"
        )
    next_line_number, trace.line_number = trace.line_number, stop_line_number
    monitor.check_stop(recommendation)  # A violation is located at the stop, not at the row that was read ahead.
    trace.line_number = next_line_number


def _find_impossible_steps(instance: Instance) -> set[Step]:
    """Return the (control, state) pairs of probability 0. By (2.5) they are the same under every parameter."""
    return {(u, x) for u in range(len(instance.controls)) for x, p in enumerate(instance.get_law(0, u)) if not p}
