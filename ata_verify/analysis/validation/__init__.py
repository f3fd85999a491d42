"""Check the bound's assumptions, and estimate what an experiment on the instance will need."""

from collections.abc import Iterable
from typing import Any

from ata_verify.analysis.answer_analysis import create_analysis
from ata_verify.analysis.validation import entry_checks, sample_sizes
from ata_verify.analysis.validation.confusion_checks import check_near_confusions, format_near_confusion_note
from ata_verify.analysis.validation.exploration import validate_exploration
from ata_verify.analysis.validation.results import (
    LARGEST_CONSTANT_COUNT,
    Finding,
    ParameterSummary,
    SampleSummary,
    Validation,
)
from ata_verify.analysis.validation.summaries import check_unsolved, summarize_parameters
from ata_verify.bounds.results import Bounds
from ata_verify.errors import InputError
from ata_verify.model.assumptions import compute_largest_epsilon
from ata_verify.model.goals import Goal, build_optional_goal
from ata_verify.model.instance import Instance
from ata_verify.parallel import Progress

__all__ = ["Finding", "ParameterSummary", "SampleSummary", "Validation", "format_near_confusion_note", "validate"]


def validate(
    instance: Instance,
    parameters: Iterable[str] | None = None,
    *,
    goal: str | Goal | None = None,
    top: int | None = None,
    threshold: Any = None,
    delta: Any = None,
    bounds: Bounds | None = None,
    progress: Progress | None = None,
) -> Validation[Any]:
    """Check the bound's assumptions, and summarise the constant and the sample sizes under each parameter.

    Parameters
    ----------
    instance : Instance
        The instance to check.
    parameters : iterable of str, optional
        The names of the parameters to summarise; by default, all. Named parameters are always solved.
    goal, top, threshold, delta : optional
        The goal, as in ``solve``; by default that of ``bounds``, or regret. An exploration goal assumes only that
        each answer is unique.
    bounds : Bounds, optional
        A result of ``solve`` for ``instance``, to avoid solving again.
    progress : callable, optional
        Called as ``progress(done, total)`` while programs are solved.

    Returns
    -------
    Validation
        The findings and summaries. It is false if a best control is tied or the common support (2.5) fails.

    Raises
    ------
    InputError
        If ``parameters`` is empty or has an unknown name, or ``bounds`` belongs to another instance.

    Examples
    --------
    >>> result = validate(Instance([[0.5, 0.4], [0.501, 0.6]], family="bernoulli"))
    >>> bool(result), result.parameters["t0"].loss, result.parameters["t0"].nearest
    (True, 'bounded', 't1')
    """
    if bounds is not None and bounds.instance is not instance and bounds.instance != instance:
        raise InputError("these belong to another instance; omit them", parameter="bounds")
    goal = build_optional_goal(goal, top=top, threshold=threshold, delta=delta)
    analysis = create_analysis(instance if bounds is None else bounds, goal, progress)
    instance = analysis.instance
    is_finite = instance.model_class.is_finite
    thetas = instance.select_parameters(parameters, allow_empty=False)
    if parameters is None:
        analysis.solve_global_maxima(LARGEST_CONSTANT_COUNT)
    else:
        analysis.solve_parameters(thetas)
    if analysis.goal.is_exploration:
        return validate_exploration(analysis, thetas)

    tie_findings = list(entry_checks.check_ties(instance))
    support_findings = list(entry_checks.check_support(instance))
    confusions = check_near_confusions(analysis.programs, thetas)
    summaries = summarize_parameters(analysis, thetas, confusions, has_common_support=not support_findings)
    findings = [
        *tie_findings,
        *support_findings,
        *confusions.findings,
        *entry_checks.check_duplicates(instance),
        *entry_checks.check_near_ties(instance),
        *entry_checks.check_idle_controls(analysis),
        *(Finding("rounded", "note", reading) for reading in instance.readings),
        *entry_checks.check_scope(instance),
        *sample_sizes.check_horizon(instance, summaries),
        *check_unsolved(summaries),
    ]

    epsilon = samples_to_settle = None
    if is_finite and instance.law_family.has_states:
        epsilon = dict(zip(instance.controls, compute_largest_epsilon(instance), strict=True))
        samples_to_settle, finding = sample_sizes.estimate_samples_to_settle(instance, epsilon)
        findings.append(finding)

    assumptions = {
        "finitely many parameters": is_finite,
        "finitely many states": instance.law_family.has_states,
        "a unique best control": not tie_findings,
    }
    if is_finite:
        assumptions["common support (2.5)"] = not support_findings
    summaries_by_name = {summary.name: summary for summary in summaries}
    return Validation(
        instance, assumptions, tuple(findings), summaries_by_name, epsilon, samples_to_settle, analysis.goal
    )
