"""Format bounds for the terminal: a table of limited length, and details for a few parameters."""

import heapq
from collections.abc import Callable, Iterator
from fractions import Fraction

from ata_verify.arithmetic.decimals import format_rational, format_rounded
from ata_verify.bounds import summaries
from ata_verify.bounds.results import Bound, Bounds
from ata_verify.caller_syntax import format_option
from ata_verify.formatting import escape_names, format_count, format_list
from ata_verify.render.text.formatting import format_heading, format_table

_MAX_ROWS = 20
_MAX_DETAILED_BOUNDS = 3
_MAX_CLOSED_FORM_LENGTH = 800
_MAX_REQUESTED_CLOSED_FORM_LENGTH = 100_000
_DEFAULT_DIGITS = 15
_DEFAULT_TABLE_DIGITS = 6


def format_bounds(bounds: Bounds, *, named: bool = False) -> str:
    """Format asymptotic bounds. ``named`` means that the user selected these parameters, so all get details."""
    all_bounds = list(bounds.values())
    positive_bounds = [bound for bound in all_bounds if bound.solution.rates]
    shown_bounds = all_bounds if named else select_largest(all_bounds, lambda bound: bound.solution.upper)
    columns = _build_columns(bounds)
    rows = ([format_cell(bound) for format_cell in columns.values()] for bound in shown_bounds)
    lines = [format_heading(bounds.instance), "", format_table(list(columns), rows)]
    if len(shown_bounds) < len(all_bounds):
        lines.append(format_truncation_note(len(shown_bounds), len(all_bounds), "constants"))

    has_details = named or len(positive_bounds) <= _MAX_DETAILED_BOUNDS
    if has_details:
        for bound in all_bounds if named else positive_bounds:
            lines += ["", escape_names(bound.name), *_format_details(bound, named)]
    statement = bounds.goal.statement
    if len(all_bounds) > _MAX_ROWS:
        statement += f" {bounds.goal.symbol} > 0 for {format_count(len(positive_bounds), 'parameter')}."
    lines += ["", statement]
    if bounds.goal.is_exploration:
        lines.append(_format_sample_advice(bounds))
    lines += map(escape_names, summaries.format_tie_note(bounds.tied))
    if not has_details:
        options = f"{format_option('parameters', 'NAME')} or {format_option('json', True)}"
        lines.append(f"For proved intervals and closed forms, add {options}.")
    lines += map(escape_names, _format_notes(all_bounds))
    return "\n".join(lines)


def _build_columns(bounds: Bounds) -> dict[str, Callable[[Bound], str]]:
    """Map each column header to the function that formats its cell."""
    instance = bounds.instance
    goal = bounds.goal
    digits = _DEFAULT_TABLE_DIGITS if bounds.digits == _DEFAULT_DIGITS else bounds.digits
    columns: dict[str, Callable[[Bound], str]] = {
        "parameter": lambda bound: bound.name,
        goal.answer_label: lambda bound: format_list(bound.optimal, 2),
        f"{goal.symbol} ≈": lambda bound: format_rounded((bound.constant.lower + bound.constant.upper) / 2, digits),
    }
    if instance.model_class.is_structured and (instance.laws_are_means or not instance.model_class.is_finite):
        columns["unstructured ≈"] = lambda bound: summaries.format_unstructured(bound, _DEFAULT_TABLE_DIGITS) or ""
    if goal.delta is not None:
        columns[f"{goal.quantity} ≥"] = _format_samples
    columns[f"explore ({goal.allocation_symbol})"] = lambda bound: summaries.format_allocation(bound, 3, 3)
    if instance.model_class.is_finite and goal.is_exploration:
        columns["binding"] = lambda bound: format_list(bound.binding, 3)
    elif instance.model_class.is_finite:
        columns["must rule out (B)"] = lambda bound: format_list(bound.B or (), 3)
    return columns


def _format_samples(bound: Bound) -> str:
    samples = bound.samples
    return "" if samples is None else summaries.format_samples(samples)


def _format_sample_advice(bounds: Bounds) -> str:
    """Return the number of samples as a sentence if there is one bound, or say how to request that number."""
    delta = bounds.goal.delta
    if delta is None:
        return f"For a number of samples, add the error probability, such as {format_option('delta', 0.05)}."
    if len(bounds) == 1 and (bound := next(iter(bounds.values()))).solution.rates:
        return (
            f"At δ = {format_rational(delta)} this experiment needs at least {_format_samples(bound)} samples "
            f"on average, split as {escape_names(summaries.format_allocation(bound))}."
        )
    return f"The samples are for δ = {format_rational(delta)}."


def select_largest[Item](items: list[Item], key: Callable[[Item], Fraction]) -> list[Item]:
    """Return all ``items`` if they fit the table, and otherwise those with the largest ``key``."""
    return items if len(items) <= _MAX_ROWS else heapq.nlargest(_MAX_ROWS // 2, items, key=key)


def format_truncation_note(shown_count: int, total_count: int, noun: str) -> str:
    """Format the note below a table that ``select_largest`` has truncated."""
    return (
        f"Showing the {shown_count} largest {noun} of {total_count:,}. "
        f"Use {format_option('parameters', 'NAME')} for any one, or {format_option('json', True)} for all."
    )


def _format_details(bound: Bound, named: bool) -> Iterator[str]:
    max_length = _MAX_REQUESTED_CLOSED_FORM_LENGTH if named else _MAX_CLOSED_FORM_LENGTH
    max_items = 30 if named else 8
    facts = summaries.list_closed_form(bound, "Closed form", max_length)
    facts += summaries.list_facts(bound, max_items)
    facts += bound.list_alternatives(max_items)
    for label, value in facts:
        yield f"  {label:<18}{escape_names(value)}"


def _format_notes(bounds: list[Bound]) -> Iterator[str]:
    reliances = {bound.name: bound.relies_on for bound in bounds}
    for case, explanation in summaries.RELIANCE_TEXT.items():
        if names := [name for name, cases in reliances.items() if case in cases]:
            yield f"note: beyond the paper's assumptions, and still valid for {format_list(names, 3)}: {explanation}"
    if names := [bound.name for bound in bounds if not bound.solution.is_proved_optimal]:
        yield f"note: for {format_list(names, 3)} the interval is proved, but the exact vertex is undecided"
