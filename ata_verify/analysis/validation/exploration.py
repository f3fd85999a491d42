"""Validate an instance for an exploration goal, which assumes only that each answer is unique."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from ata_verify.analysis.instance_analysis import InstanceAnalysis
from ata_verify.analysis.validation import entry_checks
from ata_verify.analysis.validation.formatting import format_names, format_short_name, join_truncated
from ata_verify.analysis.validation.results import LARGEST_CONSTANT_COUNT, Finding, SampleSummary, Validation
from ata_verify.caller_syntax import format_function, format_option
from ata_verify.errors import format_value


def validate_exploration(analysis: InstanceAnalysis, thetas: Sequence[int]) -> Validation[SampleSummary]:
    """Return the findings, with a summary for each of ``thetas``. They must be solved or screened."""
    instance = analysis.instance
    summaries = {instance.parameters[theta]: _summarize_parameter(analysis, theta) for theta in thetas}
    tie_findings = list(_check_ties(analysis))
    findings = (
        *tie_findings,
        *_check_zero_constants(analysis, summaries),
        *entry_checks.check_duplicates(instance),
        *(Finding("rounded", "note", reading) for reading in instance.readings),
        *_check_unsolved(analysis, thetas),
    )
    return Validation(instance, {"a unique answer": not tie_findings}, findings, summaries, None, None, analysis.goal)


def _summarize_parameter(analysis: InstanceAnalysis, theta: int) -> SampleSummary:
    name, answer = analysis.instance.parameters[theta], analysis.get_answer(theta)
    if answer is None:
        return SampleSummary(name, None, "the answer is not unique")
    if analysis.is_screened_out(theta):
        return SampleSummary(name, answer, f"{analysis.goal.symbol} is positive, and not among the largest")
    bound = analysis.bounds.get(theta)
    if bound is None or not bound.solution.rates:
        is_dropped = bound is not None and bound.solution.dropped_row_count
        why = "every alternative is at infinite divergence" if is_dropped else "no other answer is possible"
        return SampleSummary(name, answer, why, Fraction(0), None if analysis.goal.delta is None else Fraction(0))
    weights, samples = bound.dual, bound.samples
    max_weight_alternative = max(weights, key=weights.__getitem__)
    why = f"the hardest alternative is {format_short_name(max_weight_alternative)}"
    return SampleSummary(name, answer, why, bound.solution.upper, None if samples is None else samples.lower)


def _check_ties(analysis: InstanceAnalysis) -> Iterator[Finding]:
    instance, goal = analysis.instance, analysis.goal
    if tied := goal.find_tied_parameters(instance).tolist():
        names = tuple(instance.parameters[theta] for theta in tied)
        examples = (
            f"under {format_value(name)}, {goal.describe_tie(instance, theta)}"
            for name, theta in zip(names, tied, strict=True)
        )
        message = (
            f"{join_truncated(examples, len(tied), separator='; ')}. "
            f"Such a parameter has no {goal.symbol}; the bounds of the others still hold."
        )
        yield Finding("tie", "error", message, names)


def _check_unsolved(analysis: InstanceAnalysis, thetas: Sequence[int]) -> Iterator[Finding]:
    if unsolved_count := sum(map(analysis.is_screened_out, thetas)):
        symbol = analysis.goal.symbol
        message = (
            f"{symbol} is omitted for {unsolved_count:,} of the {len(thetas):,} parameters, whose upper bounds exclude "
            f"them from the {LARGEST_CONSTANT_COUNT} largest; name any with {format_option('parameters')}, "
            f"or run `{format_function('solve')}` for every {symbol}."
        )
        yield Finding("sampled", "note", message)


def _check_zero_constants(analysis: InstanceAnalysis, summaries: dict[str, SampleSummary]) -> Iterator[Finding]:
    if names := tuple(name for name, summary in summaries.items() if summary.constant == 0):
        message = (
            f"{analysis.goal.symbol} = 0 under {format_names(names)}: "
            "no model with another answer is at a finite divergence."
        )
        if analysis.instance.model_class.is_finite and analysis.instance.laws_are_means:
            message += f" For the bound over all means, use {format_option('structure', 'unstructured')}."
        yield Finding("no-alternative", "warning", message, names)
