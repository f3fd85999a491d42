"""Build the JSON that the report's scripts read beside the certificate.

The laws, intervals, rates and dual weights are in the certificate, and are not repeated here. Parameters and controls
appear by index.
"""

from collections.abc import Hashable
from fractions import Fraction
from typing import Any

import numpy as np

from ata_verify.analysis.confusing_alternatives import find_confusing_alternatives
from ata_verify.analysis.validation import Validation
from ata_verify.analysis.validation.formatting import format_estimate
from ata_verify.arithmetic.array_types import Indices
from ata_verify.arithmetic.decimals import format_rational, format_rounded
from ata_verify.bounds import summaries
from ata_verify.bounds.results import Bound, Bounds
from ata_verify.caller_syntax import format_call
from ata_verify.formatting import escape_control_characters, escape_names
from ata_verify.model.instance import Instance
from ata_verify.render.figures import PALETTE

type _Json = dict[str, Any]

_MAX_DETAILED_ROWS = 1000  # A larger report omits the values that take milliseconds each.
_MAX_CHEAP_BASIS_SIZE = 3
_CLOSED_FORM_CHARACTER_BUDGET = 2_000_000  # Divided equally among the rows.
_MIN_CLOSED_FORM_LENGTH = 4000
_MEAN_DIGITS = 6


def build_page_data(bounds: Bounds, validation: Validation[Any]) -> _Json:
    """Return the names, a row for each bound, and the groups of rows that share their alternatives."""
    instance, goal = bounds.instance, bounds.goal
    max_form_length = max(_CLOSED_FORM_CHARACTER_BUDGET // len(bounds), _MIN_CLOSED_FORM_LENGTH)
    group_indices: dict[Hashable, int] = {}
    groups: list[_Json] = []
    is_detailed = len(bounds) <= _MAX_DETAILED_ROWS
    unstructured_texts = _format_unstructured_constants(bounds, is_detailed=is_detailed)
    rows = []
    for bound in bounds.values():
        row = _build_row(bound, max_form_length, is_detailed=is_detailed)
        if unstructured_text := unstructured_texts.get(bound.theta):
            row["unstructured"] = unstructured_text
        if instance.model_class.is_finite:
            key = bound.sets or bound.programs.groups.indices.item(bound.theta)
            if key not in group_indices:
                group_indices[key] = len(groups)
                groups.append(_build_group(bound))
            row |= {"group": group_indices[key], "binding": bound.solution.binding.tolist()}
            row |= _describe_nearest(instance, validation, bound)
        else:
            row |= {"regions": list(map(escape_names, bound.binding)), "witnesses": _build_witnesses(bound)}
        rows.append(row)

    goal_keywords = {"goal" if key == "name" else key: value for key, value in goal.to_dict().items()}
    return {
        "goal": {
            "symbol": goal.symbol,
            "allocationSymbol": goal.allocation_symbol,
            "answerLabel": goal.answer_label,
            "scale": goal.scale,
            "isExploration": goal.is_exploration,
            "hasSamples": goal.delta is not None,
        },
        "isFinite": instance.model_class.is_finite,
        "digits": bounds.digits,
        "palette": PALETTE,
        "parameters": _list_names(instance.parameters),
        "controls": _list_names(instance.controls),
        "answers": _list_answers(bounds),
        "means": None if instance.laws_are_means else _build_mean_table(instance),
        "attributes": _list_control_attributes(instance),
        "ties": {theta: _describe_tie(bounds, theta) for theta in goal.find_tied_parameters(instance).tolist()},
        "rows": rows,
        "groups": groups,
        "command": escape_control_characters(
            format_call("solve", parameters=["NAME"], **(goal_keywords if goal.is_exploration else {}))
        ),
    }


def _list_names(names: tuple[str, ...]) -> _Json:
    """Return the names as the certificate has them, and as they are displayed."""
    return {"keys": names, "labels": list(map(escape_names, names))}


def _list_answers(bounds: Bounds) -> list[list[int]]:
    instance = bounds.instance
    return [bounds.goal.get_answer(instance, theta).tolist() for theta in range(len(instance.parameters))]


def _describe_tie(bounds: Bounds, theta: int) -> str:
    return escape_control_characters(bounds.goal.describe_tie(bounds.instance, theta))


def _build_mean_table(instance: Instance) -> _Json:
    return {"levels": list(map(format_rational, instance.mean_levels)), "ranks": instance.mean_rank.tolist()}


def _list_control_attributes(instance: Instance) -> list[tuple[str, list[str]]]:
    attributes = {"variance": instance.variance, **instance.model_class.get_control_attributes()}
    return [(label, list(map(format_rational, values))) for label, values in attributes.items() if values]


def _build_row(bound: Bound, max_form_length: int, *, is_detailed: bool) -> _Json:
    solution = bound.solution
    row: _Json = {"theta": bound.theta}
    if solution.upper:
        row["uniqueness"] = summaries.describe_uniqueness(bound)
        if is_detailed or _is_closed_form_cheap(bound):
            row["closedForm"] = list(map(escape_names, summaries.format_closed_form(bound, max_form_length)))
    if cases := bound.relies_on:
        row["reliesOn"] = [summaries.RELIANCE_TEXT[case] for case in cases]
    return row


def _is_closed_form_cheap(bound: Bound) -> bool:
    if bound.has_regions:
        return len(bound.solution.rates) <= _MAX_CHEAP_BASIS_SIZE or bound.constant.closed_form is None
    return len(bound.solution.rows) <= _MAX_CHEAP_BASIS_SIZE


def _format_unstructured_constants(bounds: Bounds, *, is_detailed: bool) -> dict[int, str | None]:
    """Return the rounded unstructured constant of each parameter that shows one."""
    instance = bounds.instance
    is_lai_robbins = instance.laws_are_means and not bounds.goal.is_exploration
    is_affordable = is_detailed or is_lai_robbins or not instance.model_class.is_finite
    if not (instance.model_class.is_structured and is_affordable):
        return {}
    texts = summaries.format_lai_robbins_constants(list(bounds.values())) if is_lai_robbins and not is_detailed else {}
    return {bound.theta: texts.get(bound.theta) or summaries.format_unstructured(bound) for bound in bounds.values()}


def _build_group(bound: Bound) -> _Json:
    parameter_count = len(bound.instance.parameters)
    group: _Json = {"alternatives": _encode_set(bound.programs.find_alternatives(bound.theta), parameter_count)}
    if sets := bound.sets:
        group |= {"S": _encode_set(sets.S, parameter_count), "US": sets.U_S.tolist()}
    return group


def _encode_set(members: Indices, parameter_count: int) -> _Json:
    """List the members or their complement, whichever is shorter. An exploration goal's sets are nearly full."""
    if 2 * len(members) <= parameter_count:
        return {"indices": members.tolist(), "isComplement": False}
    return {"indices": np.delete(np.arange(parameter_count), members).tolist(), "isComplement": True}


def _describe_nearest(instance: Instance, validation: Validation[Any], bound: Bound) -> _Json:
    if bound.goal.is_exploration or (summary := validation.parameters[bound.name]).nearest is None:
        return {}
    theta = instance.get_parameter_index(summary.nearest)
    return {"nearest": {"theta": theta, "samples": format_estimate(summary.samples)}}


def _build_witnesses(bound: Bound) -> list[_Json]:
    """Return the most confusing alternatives in a continuous class, by decreasing dual weight."""
    return [
        {
            "region": escape_names(alternative.region),
            "weight": _format_number(alternative.weight),
            "means": [(control, _format_number(mean)) for control, mean in alternative.means.items()],
            "coefficients": alternative.coefficients and list(map(_format_number, alternative.coefficients)),
        }
        for alternative in find_confusing_alternatives(bound)
    ]


def _format_number(value: Fraction) -> str:
    return format_rounded(value, _MEAN_DIGITS)
