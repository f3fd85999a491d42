"""Report near-confusions, and their effect on C."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from ata_verify.analysis.instance_analysis import get_optimal_controls
from ata_verify.analysis.near_confusions import NearConfusion, find_near_confusions, find_nearest_confusions
from ata_verify.analysis.sensitivity import find_significant_effect, solve_with_added_rows
from ata_verify.analysis.validation.formatting import format_estimate, format_names, join_truncated
from ata_verify.analysis.validation.results import Finding
from ata_verify.analysis.validation.zero_constants import build_zero_constant_finding
from ata_verify.arithmetic.decimals import format_rounded
from ata_verify.bounds.program_builder import ProgramBuilder
from ata_verify.bounds.results import Bounds
from ata_verify.caller_syntax import format_function, format_option
from ata_verify.errors import format_value
from ata_verify.formatting import escape_control_characters
from ata_verify.model.instance import Instance

_MAX_DETAILED_PARAMETERS = 50  # Above this, only the first _TRUNCATED_FINDING_COUNT get a finding of their own.
_TRUNCATED_FINDING_COUNT = 5
_MAX_CONVERTED_LAWS = 20_000  # Each distinct law in a program costs an exact conversion.
_MAX_ADDED_ROWS = 200  # Applies above _MAX_CONVERTED_LAWS.


@dataclass
class ConfusionReport:
    """The findings on near-confusions, and by parameter index the values behind them."""

    findings: list[Finding] = field(default_factory=list)
    nearest: dict[int, NearConfusion] = field(default_factory=dict)
    constants_if_equal: dict[int, Fraction] = field(default_factory=dict)


def check_near_confusions(programs: ProgramBuilder, thetas: Sequence[int]) -> ConfusionReport:
    """Find the nearest confusion of each of ``thetas``, and explain those that need the most samples."""
    instance = programs.instance
    if not instance.model_class.is_finite:
        return ConfusionReport()
    report = ConfusionReport()
    report.nearest = {confusion.theta: confusion for confusion in find_nearest_confusions(programs, thetas)}
    ranked_thetas = list(report.nearest)
    detailed_count = len(ranked_thetas) if len(ranked_thetas) <= _MAX_DETAILED_PARAMETERS else _TRUNCATED_FINDING_COUNT
    is_expensive = len(thetas) > _MAX_DETAILED_PARAMETERS and len(instance.laws) > _MAX_CONVERTED_LAWS

    zero_constant_names = []
    for theta in ranked_thetas[:detailed_count]:
        confusions = find_near_confusions(programs, theta)
        added = confusions[:_MAX_ADDED_ROWS] if is_expensive else confusions
        constant = solve_with_added_rows(programs, theta, [confusion.other for confusion in added]).upper
        report.nearest[theta] = confusions[0]
        report.constants_if_equal[theta] = constant
        actual_constant = solve_with_added_rows(programs, theta, []).upper
        report.findings.append(_build_finding(instance, confusions, len(added), constant, actual_constant))
        if constant and not actual_constant:
            zero_constant_names.append(instance.parameters[theta])

    if omitted_names := tuple(instance.parameters[theta] for theta in ranked_thetas[detailed_count:]):
        message = (
            f"{len(omitted_names):,} more parameters have a near-confusion; "
            f"name one with {format_option('parameters')} for its details."
        )
        report.findings.append(Finding("near-confusable", "warning", message, omitted_names))
    if zero_constant_names:
        report.findings.append(build_zero_constant_finding(instance, zero_constant_names))
    return report


def _build_finding(
    instance: Instance,
    confusions: Sequence[NearConfusion],
    added_count: int,
    constant_if_equal: Fraction,
    constant: Fraction,
) -> Finding:
    """Describe one parameter's ``confusions``, whose first ``added_count`` give ``constant_if_equal``."""
    nearest, *remaining = confusions
    name = instance.parameters[nearest.theta]
    other_names = [instance.parameters[confusion.other] for confusion in confusions]
    optimal = get_optimal_controls(instance, nearest.theta)
    message = (
        f"{format_value(name)} and {format_value(other_names[0])} have different best controls, "
        f"and distinguishing them takes about {format_estimate(nearest.samples)} samples of {format_names(optimal)}."
    )
    if remaining:
        descriptions = (
            f"{format_value(instance.parameters[confusion.other])} ({format_estimate(confusion.samples)})"
            for confusion in remaining
        )
        message += f" Also near: {join_truncated(descriptions, len(remaining), max_items=2)}."
    subject = "they" if added_count == len(confusions) else f"the nearest {added_count}"
    value = format_rounded(constant_if_equal)
    effect = f"remain {value}" if value == format_rounded(constant) else f"be {value}"
    message += f" If {subject} were equal there, C would {effect}."
    return Finding("near-confusable", "warning", message, (name, *other_names), optimal)


def format_near_confusion_note(
    instance: Instance, parameters: Iterable[str] | None = None, *, bounds: Bounds | None = None
) -> str | None:
    """Return a note if a near-confusion would raise a constant by more than a tenth.

    Passing ``bounds`` from ``solve`` avoids solving again.
    """
    if not instance.model_class.is_finite:
        return None
    thetas = instance.select_parameters(parameters)
    solved = {bound.theta: bound for bound in bounds.values()} if bounds else {}
    programs = next(iter(solved.values())).programs if solved else ProgramBuilder(instance)
    effect = find_significant_effect(programs, thetas, solved) if thetas else None
    if effect is None:
        return None
    name = instance.parameters[effect.confusion.theta]
    other_name = instance.parameters[effect.confusion.other]
    option = format_option("parameters", [name if name.isprintable() else "NAME"])
    note = (
        f"note: {format_value(name)} is near-confusable with {format_value(other_name)}: its best control needs about "
        f"{format_estimate(effect.confusion.samples)} samples to distinguish them, and if they were equal there "
        f"C would be {format_rounded(effect.constant_if_equal)}, not {format_rounded(effect.constant)}. "
        f"Run `{format_function('validate')}` on this instance with `{option}`."
    )
    if effect.constant:  # A smaller effect may still raise a constant from 0.
        zero_thetas = [theta for theta, bound in solved.items() if not bound.solution.upper]
        effect = find_significant_effect(programs, zero_thetas, solved) if zero_thetas else None
    if effect is None:
        return note
    finding = build_zero_constant_finding(instance, [instance.parameters[effect.confusion.theta]])
    return f"{note}\nnote: {finding.message}\n    {escape_control_characters(str(finding.command))}"
