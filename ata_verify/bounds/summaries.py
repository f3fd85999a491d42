"""Text summaries of a bound, shared by the terminal, the report and notebooks. Callers escape the names."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from math import floor

import numpy as np

from ata_verify.arithmetic.decimals import format_rational, format_rounded, round_decimal
from ata_verify.bounds.constants import Samples
from ata_verify.bounds.solved_parameter import SolvedParameter
from ata_verify.bounds.unstructured import enclose_constants_in_floats
from ata_verify.caller_syntax import format_function, format_option
from ata_verify.formatting import format_count, format_list

_UNIQUENESS_TEXT = {True: "unique", False: "one of many that are optimal", None: "its uniqueness is undecided"}
RELIANCE_TEXT = {
    "tie": "a tie for the best control, which counts in S and not in B",
    "infinite-divergence": "an alternative at infinite divergence, which costs nothing to rule out",
}
_CONSTANT_DIGITS = 7
_SHARE_DIGITS = 6
_SPLIT_DIGITS = 4


def format_constant(bound: SolvedParameter) -> str:
    """Format the constant to a few digits, and never to more than are proved."""
    midpoint = (bound.solution.lower + bound.solution.upper) / 2
    return format_rounded(midpoint, min(_CONSTANT_DIGITS, bound.digits))


def format_unstructured(bound: SolvedParameter, digits: int = _CONSTANT_DIGITS) -> str | None:
    """Format the unstructured constant, if there is one, to ``digits`` digits or as many as are proved."""
    constant = bound.unstructured
    return None if constant is None else format_rounded(constant.upper, min(digits, bound.digits))


def format_lai_robbins_constants(bounds: Sequence[SolvedParameter]) -> dict[int, str]:
    """Return ``format_unstructured`` by θ, wherever floats prove its digits. They nearly always do, and are faster."""
    proved_digits = bounds[0].digits
    thetas = np.array([bound.theta for bound in bounds])
    lower, upper = enclose_constants_in_floats(bounds[0].programs, thetas)
    upper *= 1 + 10.0 ** -(min(proved_digits, 13) + 1)  # It then exceeds the decimal `unstructured.upper` too.
    texts = {}
    for theta, *endpoints in zip(thetas.tolist(), lower.tolist(), upper.tolist(), strict=True):
        lower_text, upper_text = (f"{endpoint:.{min(_CONSTANT_DIGITS, proved_digits)}g}" for endpoint in endpoints)
        if lower_text == upper_text != "nan":
            texts[theta] = format_rational(Fraction(lower_text))
    return texts


def format_samples(samples: Samples) -> str:
    """Format the proved number of samples, rounded down."""
    if 10 ** (_SHARE_DIGITS - 2) <= samples.lower < 10**15:
        return f"{floor(samples.lower):,}"
    return format_rounded(samples.lower, _SHARE_DIGITS, "down")


def format_tie_note(tied: Sequence[str]) -> list[str]:
    """Return a sentence on the ``tied`` parameters, or no sentence if there are none."""
    if not tied:
        return []
    return [f"No unique answer, and so no bound, for {format_count(len(tied), 'parameter')}: {format_list(tied, 3)}."]


def format_shares(values: Mapping[str, Fraction], digits: int, max_items: int) -> str:
    """Format the positive ``values`` in decreasing order."""
    rounded = [(name, round_decimal(value, digits)) for name, value in values.items() if value]
    # Decimals compare faster than fractions and, unlike floats, do not overflow.
    rounded.sort(key=lambda item: Decimal(item[1].numerator) / item[1].denominator, reverse=True)
    return format_list([f"{name}: {format_rational(value)}" for name, value in rounded], max_items)


def format_allocation(bound: SolvedParameter, digits: int = 3, max_items: int = 4) -> str:
    """Format the positive shares of the allocation."""
    return format_shares(bound.alpha or {}, digits, max_items)


def describe_uniqueness(bound: SolvedParameter) -> str | None:
    """State whether the allocation is unique. Return ``None`` for a convex program, whose solution is near-optimal."""
    if bound.alpha_unique is None and bound.has_regions:
        return None
    return _UNIQUENESS_TEXT[bound.alpha_unique]


def format_closed_form(bound: SolvedParameter, max_length: int) -> list[str]:
    """Return a line with the closed form, and a line for each divergence that it names; none for a convex program."""
    form = bound.constant.closed_form
    if form is None:
        return [] if bound.has_regions else ["undecided; the interval is still proved"]
    if form.min_length <= max_length and len(form.named) <= max_length:
        lines = [form.named]
        for name, divergence in form.divergences.items():
            alternative = divergence.alternative
            if not bound.has_regions:
                alternative = bound.programs.row_source.describe_alternative(alternative)
            lines.append(f"{name} = {divergence.text}  (on {divergence.control}, against {alternative})")
        if sum(map(len, lines)) <= max_length:
            return lines
    return [f"too long to show here; see {format_function('solve')} {format_option('parameters', 'NAME')}"]


def list_closed_form(bound: SolvedParameter, label: str, max_length: int) -> list[tuple[str, str]]:
    """Return the lines of ``format_closed_form``, the first with ``label``."""
    return [("" if index else label, line) for index, line in enumerate(format_closed_form(bound, max_length))]


def list_facts(bound: SolvedParameter, max_items: int) -> list[tuple[str, str]]:
    """Return labelled facts other than the closed form and the sets. Lists stop after ``max_items`` items."""
    goal, solution = bound.goal, bound.solution
    facts = [("Proved", f"{format_rational(solution.lower)} ≤ {goal.symbol} ≤ {format_rational(solution.upper)}")]
    allocation_label = f"Allocation {goal.allocation_symbol}"
    if solution.rates:
        digits = min(_SHARE_DIGITS, bound.digits)
        allocation = format_allocation(bound, digits, max_items)
        if uniqueness := describe_uniqueness(bound):
            allocation += f" ({uniqueness})"
        is_binding_proved = solution.is_proved_optimal and not bound.has_regions
        facts += [
            (f"{allocation_label} ≈", allocation),
            (f"{goal.rate_unit.capitalize()} ≈", format_shares(bound.rates, digits, max_items)),
            ("Binding" if is_binding_proved else "Binding ≈", format_list(bound.binding, max_items)),
        ]
    else:
        facts.append((allocation_label, "undefined: nothing needs exploring"))
    if (samples := bound.samples) is not None:
        facts.append(("Samples ≥", f"{format_samples(samples)} on average, at δ = {format_rational(samples.delta)}"))
        if solution.rates:
            factor = samples.lower / solution.upper
            split = {control: rate * factor for control, rate in bound.rates.items()}
            facts.append(("Split ≈", format_shares(split, min(_SPLIT_DIGITS, bound.digits), max_items)))
    if not goal.is_exploration:
        facts.append(("Gaps ≈", format_shares(bound.gaps, _SHARE_DIGITS, max_items)))
    if bound.instance.model_class.is_structured and (unstructured := format_unstructured(bound)):
        facts.append((f"Unstructured {goal.symbol} ≈", unstructured))
    return facts + [("Beyond the paper", RELIANCE_TEXT[case]) for case in bound.relies_on]


def list_sets(bound: SolvedParameter, max_items: int) -> list[tuple[str, str]]:
    """Return B, S and U(S) with their labels. A continuous class has none of them."""
    sets = {"B": bound.B, "S": bound.S, "U(S)": bound.U_S}
    return [
        (label, format_list(names, max_items) if names else "empty")
        for label, names in sets.items()
        if names is not None
    ]
