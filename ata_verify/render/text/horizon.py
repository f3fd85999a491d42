"""Format finite-horizon bounds for the terminal."""

from collections.abc import Sequence
from fractions import Fraction
from math import log

from ata_verify.arithmetic.decimals import format_rational, format_rounded
from ata_verify.bounds.finite_horizon import HorizonBounds
from ata_verify.bounds.horizon_search import DEFAULT_DIGITS
from ata_verify.bounds.minimax import MinimaxBound
from ata_verify.bounds.results import Bounds
from ata_verify.caller_syntax import format_option
from ata_verify.formatting import escape_names, format_list
from ata_verify.render.text.bounds import format_truncation_note, select_largest
from ata_verify.render.text.formatting import format_heading, format_table

_EARLIER_HORIZON_NOTE = "Loss never decreases, so a bound that is proved at an earlier n also holds at the horizon."


def format_horizon_bounds(results: Sequence[HorizonBounds], asymptotic: Bounds, *, named: bool = False) -> str:
    """Format ``results``, which are ordered by increasing horizon, with C·log n for comparison."""
    last = results[-1]
    goal = asymptotic.goal
    names = list(last)
    if not named:
        names = select_largest(names, lambda name: max(bounds[name].lower for bounds in results))
    digits = 7 if last.digits <= DEFAULT_DIGITS else last.digits
    headers = [
        "parameter",
        "horizon n",
        f"{goal.quantity} ≥",
        f"{goal.symbol}·{goal.scale} ≈",
        "proved at n",
        "binding",
    ]
    rows = []
    for name in names:
        for bounds in results:
            bound = bounds[name]
            lower = format_rounded(bound.lower, digits, "down")
            asymptote = format_rounded(asymptotic[name].constant.upper * Fraction(log(bound.horizon)))
            binding = format_list(list(bound.witnesses), 3)
            rows.append([name, f"{bound.horizon:,}", lower, asymptote, f"{bound.best_horizon:,}", binding])
    lines = [format_heading(last.instance), "", format_table(headers, rows)]
    if len(names) < len(last):
        lines.append(format_truncation_note(len(names), len(last), "bounds"))
    budget = format_rational(last[names[0]].budget)
    lines += ["", f"Proved for every scheme that loses at most {budget} by that horizon, under every parameter."]
    if any(bounds[name].best_horizon < bounds[name].horizon for bounds in results for name in names):
        lines.append(_EARLIER_HORIZON_NOTE)
    for bounds in results:
        if over_budget := [bound for bound in bounds.values() if bound.exceeds_budget]:
            horizon = over_budget[0].horizon
            parameters = escape_names(format_list([bound.name for bound in over_budget], 3))
            lines.append(f"No scheme meets this budget at horizon {horizon:,}: it loses more under {parameters}.")
    return "\n".join(lines)


def format_minimax_bounds(results: Sequence[MinimaxBound]) -> str:
    """Format ``results``, which are ordered by increasing horizon."""
    headers = ["horizon n", "minimax loss ≥", "proved at n", "parameter", "binding"]
    rows = [
        [
            f"{bound.max_horizon:,}",
            format_rounded(bound.lower, 7, "down"),
            f"{bound.horizon:,}",
            bound.parameter,
            format_list(list(bound.proof.witnesses), 3),
        ]
        for bound in results
    ]
    lines = [format_heading(results[-1].instance), "", format_table(headers, rows), ""]
    lines.append("Proved: by that horizon, every scheme loses at least this much under some parameter.")
    if any(bound.horizon < bound.max_horizon for bound in results):
        lines.append(_EARLIER_HORIZON_NOTE)
    lines.append(
        f"For a bound under each parameter, add {format_option('budget', 'G')}: the most that a scheme may lose."
    )
    return "\n".join(lines)
