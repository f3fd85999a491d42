"""Summarise each parameter: whether its loss is bounded or logarithmic, and why."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from ata_verify.analysis.instance_analysis import InstanceAnalysis, get_constant, get_optimal_controls, sum_rates
from ata_verify.analysis.near_confusions import NearConfusion
from ata_verify.analysis.validation.confusion_checks import ConfusionReport
from ata_verify.analysis.validation.formatting import format_short_name
from ata_verify.analysis.validation.results import LARGEST_CONSTANT_COUNT, Finding, ParameterSummary
from ata_verify.analysis.validation.sample_sizes import compute_min_horizon
from ata_verify.caller_syntax import format_function, format_option


def summarize_parameters(
    analysis: InstanceAnalysis, thetas: Sequence[int], confusions: ConfusionReport, *, has_common_support: bool
) -> list[ParameterSummary]:
    """Summarise each of ``thetas``. The kind of loss is decided even for those that screening left unsolved."""
    instance = analysis.instance
    optimal_by_class = [get_optimal_controls(instance, theta) for theta in analysis.representatives.tolist()]
    summaries = []
    for theta, row_count in zip(thetas, analysis.count_rows(thetas).tolist(), strict=True):
        constant: Fraction | None
        if bound := analysis.bounds.get(theta):
            is_logarithmic = bool(bound.solution.rates)
            constant = get_constant(bound)
            horizon = compute_min_horizon(sum_rates(bound))
        else:
            is_logarithmic = row_count > 0 and (has_common_support or _has_finite_row(analysis, theta))
            constant = None if is_logarithmic else Fraction(0)
            horizon = None
        nearest = confusions.nearest.get(theta)
        summaries.append(
            ParameterSummary(
                name=instance.parameters[theta],
                optimal=optimal_by_class[analysis.class_index.item(theta)],
                loss="logarithmic" if is_logarithmic else "bounded",
                why=_explain_loss(analysis, theta, row_count, is_logarithmic, nearest),
                constant=constant,
                horizon=horizon,
                nearest=instance.parameters[nearest.other] if nearest else None,
                samples=nearest.samples if nearest else None,
                constant_if_equal=confusions.constants_if_equal.get(theta),
            )
        )
    return summaries


def check_unsolved(summaries: Sequence[ParameterSummary]) -> Iterator[Finding]:
    """Report how many parameters screening left unsolved."""
    if unsolved_count := sum(summary.constant is None for summary in summaries):
        message = (
            f"C and the horizon are omitted for {unsolved_count:,} of the {len(summaries):,} parameters, whose upper "
            f"bounds exclude them from the {LARGEST_CONSTANT_COUNT} largest C and the longest horizon; "
            f"name any with {format_option('parameters')}, or run `{format_function('solve')}` for every C."
        )
        yield Finding("sampled", "note", message)


def _has_finite_row(analysis: InstanceAnalysis, theta: int) -> bool:
    """Return whether some member of B(θ) is at a finite divergence on every control."""
    laws, alternatives = analysis.instance.law_index, analysis.get_B(theta)
    for rows in (alternatives[:4], alternatives[4:]):  # The first few rows nearly always suffice.
        divergences = analysis.programs.divergences.get_floats(laws[theta], laws[rows])
        if not np.isinf(divergences).any(axis=1).all():
            return True
    return False


def _explain_loss(
    analysis: InstanceAnalysis, theta: int, row_count: int, is_logarithmic: bool, nearest: NearConfusion | None
) -> str:
    names = analysis.instance.parameters
    if not analysis.instance.model_class.is_finite:
        return "a worse control could be the best" if is_logarithmic else "C = 0 in this class"
    if not row_count:
        if nearest:
            return f"B is empty, but {format_short_name(names[nearest.other])} is near"
        return "B is empty: no need to explore"
    if not is_logarithmic:
        return "all of B is at infinite divergence"
    bound = analysis.bounds.get(theta)
    alternative = bound.solution.rows[0] if bound else analysis.get_B(theta)[0]
    suffix = f" +{row_count - 1:,}" if row_count > 1 else ""
    return f"its best control cannot rule out {format_short_name(names[alternative])}{suffix}"
