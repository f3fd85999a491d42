"""Format the result of ``validate`` as terminal text of bounded length."""

import heapq
import textwrap
from collections.abc import Iterator
from fractions import Fraction
from itertools import groupby
from typing import Any

from ata_verify.analysis.validation.formatting import format_estimate
from ata_verify.analysis.validation.results import LARGEST_CONSTANT_COUNT, ParameterSummary, SampleSummary, Validation
from ata_verify.arithmetic.decimals import format_rounded
from ata_verify.caller_syntax import format_option
from ata_verify.formatting import escape_control_characters, escape_names, format_count, format_list
from ata_verify.model.goals import Goal
from ata_verify.render.text.bounds import format_truncation_note, select_largest
from ata_verify.render.text.formatting import format_heading, format_table

_MAX_ROWS = 20
_MAX_FINDINGS_PER_CODE = 6
_LINE_WIDTH = 100
_HEADERS = ["parameter", "best", "loss", "C ≈", "fits from n ≈", "why"]


def format_validation(result: Validation[Any], *, show_all: bool = False) -> str:
    """Format ``result``. Unless ``show_all``, a long table is cut to the parameters with the largest constants."""
    goal = result.goal
    title = f"The assumptions of {goal.describe()}" if goal.is_exploration else "The paper's assumptions"
    lines = [format_heading(result.instance), "", title]
    lines += [f"  {'yes' if holds else 'no':<5}{name}" for name, holds in result.assumptions.items()]
    summaries = list(result.parameters.values())
    if goal.is_exploration:
        lines += ["", *_format_sample_summaries(goal, summaries, show_all)]
    else:
        lines += ["", *_format_summaries(summaries, show_all)]
    if result.epsilon:
        values = [
            f"{control} {format_rounded(epsilon, 6, 'down') if epsilon else 'any'}"
            for control, epsilon in result.epsilon.items()
        ]
        lines += ["", escape_names(f"Largest legal ε: {format_list(values, 6)}")]
    lines += ["", *_format_findings(result)]
    return "\n".join(lines).rstrip()


def _format_summaries(summaries: list[ParameterSummary], show_all: bool) -> Iterator[str]:
    if show_all or len(summaries) <= _MAX_ROWS:
        yield format_table(_HEADERS, map(_format_row, summaries))
        return
    hardest = heapq.nlargest(
        LARGEST_CONSTANT_COUNT, summaries, key=lambda summary: (summary.constant or 0, summary.samples or 0)
    )
    yield format_table(_HEADERS, map(_format_row, hardest))
    logarithmic_count = sum(summary.loss == "logarithmic" for summary in summaries)
    yield (
        f"The loss is logarithmic for {format_count(logarithmic_count, 'parameter')} "
        f"and bounded for {len(summaries) - logarithmic_count:,}. "
        f"Showing the {len(hardest)} hardest; see {format_option('parameters')} and {format_option('json', True)}."
    )


def _format_sample_summaries(goal: Goal, summaries: list[SampleSummary], show_all: bool) -> Iterator[str]:
    shown = summaries if show_all else select_largest(summaries, lambda summary: summary.constant or Fraction(0))
    columns = {
        "parameter": [summary.name for summary in shown],
        goal.answer_label: [format_list(summary.optimal or (), 2) for summary in shown],
        f"{goal.symbol} ≈": ["-" if item.constant is None else format_rounded(item.constant) for item in shown],
    }
    if goal.delta is not None:
        samples = ["-" if item.samples is None else format_rounded(item.samples, 6, "down") for item in shown]
        columns[f"{goal.quantity} ≥"] = samples
    columns["why"] = [summary.why for summary in shown]
    yield format_table(list(columns), zip(*columns.values(), strict=True))
    if any(summary.optimal is not None and summary.constant is None for summary in summaries):
        yield f"Showing the {len(shown)} largest constants of {len(summaries):,}."  # JSON omits the same constants.
    elif len(shown) < len(summaries):
        yield format_truncation_note(len(shown), len(summaries), "constants")


def _format_row(summary: ParameterSummary) -> list[str]:
    return [
        summary.name,
        format_list(summary.optimal, 2),
        summary.loss,
        "" if summary.constant is None else format_rounded(summary.constant),
        format_estimate(summary.horizon) if summary.horizon else "-",
        summary.why,
    ]


def _format_findings(result: Validation) -> Iterator[str]:
    for code, group in groupby(result.findings, lambda finding: finding.code):
        findings = list(group)
        for finding in findings[:_MAX_FINDINGS_PER_CODE]:
            line = escape_control_characters(f"{finding.severity} [{code}]: {finding.message}")
            yield textwrap.fill(line, _LINE_WIDTH, subsequent_indent="    ", break_on_hyphens=False)
            if finding.command:  # On one line, so that it can be pasted.
                yield f"    {escape_control_characters(finding.command)}"
        if len(findings) > _MAX_FINDINGS_PER_CODE:
            omitted_count = len(findings) - _MAX_FINDINGS_PER_CODE
            yield f"    and {omitted_count:,} more like these; {format_option('json', True)} lists them all"
