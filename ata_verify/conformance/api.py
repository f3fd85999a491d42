"""``conform`` and ``judge``: validate the arguments, and run the test that they describe."""

import os
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import partial
from typing import Any

from ata_verify.caller_syntax import format_option
from ata_verify.conformance.execution.in_process import InProcessRunner
from ata_verify.conformance.execution.program import SubprocessRunner
from ata_verify.conformance.family_selection import parse_family_names, parse_variance, select_families
from ata_verify.conformance.histories import Case
from ata_verify.conformance.replay_tokens import MAX_SEED, decode_token
from ata_verify.conformance.report import Report
from ata_verify.conformance.rules.registry import select_rule
from ata_verify.conformance.runner.episodes import EpisodeRunner
from ata_verify.conformance.runner.live import LiveTest, run_live_test, run_single_case
from ata_verify.conformance.sources import identify_source
from ata_verify.conformance.traces.audit import audit_trace
from ata_verify.conversion.scalars import parse_integer, parse_rational
from ata_verify.errors import InputError, format_value
from ata_verify.files import PathLike
from ata_verify.io.loader import load
from ata_verify.model.instance import Instance
from ata_verify.parallel import Progress
from ata_verify.policies.protocol import Factory
from ata_verify.policies.watchdog import DEFAULT_TIMEOUT, parse_timeout

_MAX_EFFORT = 1000
_MAX_TIME_BUDGET = 86_400


def conform(
    policy: str | Factory | None = None,
    rule: str | None = None,
    *,
    command: str | Sequence[str] | None = None,
    trace: PathLike | None = None,
    instance: Instance | PathLike | None = None,
    family: str | Sequence[str] | None = None,
    variance: Any = None,
    options: Mapping[str, Any] | None = None,
    seed: int = 0,
    strict: bool = False,
    effort: float = 1,
    timeout: float = DEFAULT_TIMEOUT,
    time_budget: float | None = None,
    replay: str | None = None,
    isolate: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Test whether a policy follows a rule. Give exactly one of ``policy``, ``command`` and ``trace``.

    Parameters
    ----------
    policy : str or callable, optional
        A factory that takes a task, a built-in name, ``"module:factory"`` or ``"path.py:factory"``.
    rule : str, optional
        ``ata``, ``ucb``, ``klucb``, ``thompson``, ``epsilon-greedy``, ``softmax``, ``exp3``, ``imed``, ``index``,
        ``probability`` or ``stopping``. The default is a built-in policy's own rule, and otherwise ``"ata"``.
    command : str or sequence of str, optional
        A program that implements the JSON-lines protocol.
    trace : path, optional
        A recorded run, as CSV or JSON lines. It requires ``instance``.
    instance : Instance or path, optional
        The instance to test on. By default instances are generated.
    family : str or sequence of str, optional
        The families of the generated instances, or ``"all"`` for every family that the policy accepts. The default is
        Bernoulli, followed by fractional and negative rewards where the rule is defined on them.
    variance : number, optional
        The variance of every generated Gaussian control. By default the variances vary.
    options : mapping, optional
        Constants and formulas of the rule, such as ``{"scale": 1}`` or ``{"index": "mean + 1/sqrt(n)"}``.
    seed : int, optional
        The same seed gives the same report.
    strict : bool, optional
        Whether a variant makes the report falsy.
    effort : float, optional
        A factor on the number of steps.
    timeout : float, optional
        The seconds allowed for each call into the policy.
    time_budget : float, optional
        The seconds after which the test ends early, not counting the policy's start-up or solving the instance. By
        default it ends once the calls into the policy have taken 30 s, or the whole test 60 s of CPU time, times
        ``effort`` if that is above 1.
    replay : str, optional
        A token from a report. Only that failure is run.
    isolate : bool, optional
        Whether to run the policy, which must then be picklable, in a separate process, as the command line does.
    progress : callable, optional
        Called with the amount of work done and the total.

    Returns
    -------
    Report
        The verdict and its evidence. It is falsy unless the policy passed.

    Raises
    ------
    InputError
        If an argument is invalid, or the rule is undefined on the instance or family.

    Examples
    --------
    >>> conform("ucb", rule="ucb").verdict
    'conforms'
    """
    if sum(source is not None for source in (policy, command, trace)) != 1:
        raise InputError(f"give exactly one of a policy, {format_option('command')} and {format_option('trace')}")
    selected_rule = select_rule(policy, rule, options)
    seed = parse_integer(seed, "seed", minimum=0, maximum=MAX_SEED)
    effort = _parse_positive(effort, "effort", _MAX_EFFORT)
    timeout = parse_timeout(timeout)
    if time_budget is not None:
        time_budget = _parse_positive(time_budget, "time_budget", _MAX_TIME_BUDGET)
    family_names = parse_family_names(family)
    instance_path = None
    if instance is not None and not isinstance(instance, Instance):
        instance_path = _parse_path(instance, "instance")
        instance = load(instance_path)
    trace_path = None if trace is None else _parse_path(trace, "trace")
    source = identify_source(policy, command, trace_path)
    if variance is not None:
        selected_rule.variance = parse_variance(variance, instance, family_names)

    token_instance, case = instance, None
    if replay is not None:
        if trace is not None:
            raise InputError(f"a trace needs no token to be replayed; remove {format_option('replay')}")
        seed, token_instance, case = decode_token(replay, instance)
    if token_instance is instance:
        selection = select_families(selected_rule, instance, family_names)
        selected_rule.validate_options(selection.families)
    else:  # The token's instance belongs to one of the families that were tested.
        selection = select_families(selected_rule, token_instance, [])

    if trace_path is None:
        runner_type: Any = InProcessRunner if command is None else SubprocessRunner
        create_runner = partial(runner_type, policy if command is None else command, timeout)
        test = LiveTest(create_runner, selected_rule, token_instance, selection, seed, effort, case, time_budget)
        findings = run_live_test(test, timeout, progress, isolate=isolate, is_program=command is not None)
    elif instance is None:
        raise InputError(f"a trace needs the instance that it was recorded on; add {format_option('instance')}")
    elif time_budget is not None:
        raise InputError("does not apply to a trace, which is always read whole; remove it", parameter="time_budget")
    else:
        findings = audit_trace(trace_path, instance, selected_rule, seed, progress)

    arguments = source.build_replay_arguments(
        selected_rule.name,
        selected_rule.given_options,
        instance=instance_path,
        family=",".join(family_names),
        variance=variance,
        timeout=None if timeout == DEFAULT_TIMEOUT else f"{timeout:g}",
        time_budget=time_budget and f"{time_budget:g}",
        effort=None if effort == 1 else f"{effort:g}",
        seed=None if trace is None else seed,  # Otherwise the token contains it.
    )
    generation_keywords = {"family": family, "variance": variance}
    return findings.to_report(
        policy=source.name,
        seed=seed,
        strict=bool(strict),
        arguments=arguments,
        generation_keywords={key: value for key, value in generation_keywords.items() if value is not None},
    )


def judge(
    policy: str | Factory, case: Case, *, rule: str | None = None, options: Mapping[str, Any] | None = None
) -> Report:
    """Run a policy on one case. Frequencies are not tested.

    Parameters
    ----------
    policy, rule, options
        As in ``conform``.
    case : Case
        Written by hand, or drawn from ``strategies.cases``.

    Returns
    -------
    Report
        Check its ``failure``. One run seldom visits every branch, so a pass is usually ``inconclusive``.

    Raises
    ------
    InputError
        If an argument is invalid, or the rule is undefined on the case's instance.

    Examples
    --------
    >>> from ata_verify.conformance import Drift, Leg
    >>> case = Case(Instance([[0.4, 0.5]], family="bernoulli"), Drift((Leg(theta=0, steps=50),)))
    >>> judge("ucb", case).failure is None
    True
    """
    selected_rule = select_rule(policy, rule, options)
    selected_rule.validate_instance(case.instance)
    selected_rule.validate_options([case.instance.law_family])
    with InProcessRunner(policy) as policy_runner:
        findings = run_single_case(EpisodeRunner(policy_runner, selected_rule), selected_rule.apply_options(case))
    source = identify_source(policy)
    arguments = source.build_replay_arguments(selected_rule.name, selected_rule.given_options)
    return findings.to_report(policy=source.name, arguments=arguments)


def _parse_positive(value: object, parameter: str, maximum: float) -> float:
    number = parse_rational(value, parameter)
    if not Fraction(1, 1000) <= number <= maximum:
        raise InputError(f"expected a number from 0.001 to {maximum:,}, not {format_value(value)}", parameter=parameter)
    return float(number)


def _parse_path(value: Any, parameter: str) -> str:
    if not isinstance(value, str | os.PathLike) or not os.fspath(value):
        raise InputError(f"expected the path of a file, not {format_value(value)}", parameter=parameter)
    return str(os.fspath(value))
