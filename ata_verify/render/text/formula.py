"""Formulas as terminal text."""

from collections.abc import Iterator
from typing import Any

from ata_verify.arithmetic.decimals import format_rational, format_rounded
from ata_verify.caller_syntax import format_option
from ata_verify.formatting import escape_names, format_count, format_list
from ata_verify.model.goals import Goal
from ata_verify.render.text.formatting import format_heading
from ata_verify.symbolic import Breakpoint, Formula, Formulas, Interval, Piece
from ata_verify.symbolic.output.printing import LongNumberPrinter

_OPERATORS = {">=": "≥", "<=": "≤", "==": "=", "!=": "≠"}
_LINE_WIDTH = 80
_MAX_INLINED_DIVERGENCES = 4
_MAX_INLINED_LENGTH = 60
_MAX_EXACT_LENGTH = 200
_MAX_SORTED_TERMS = 5  # Sorting the terms of a longer expression is slow.
_MAX_SORTED_CONSTANT_TERMS = 50
MAX_COORDINATE_LENGTH = 20


def format_formulas(formulas: Formulas) -> str:
    """Format the pieces of every parameter."""
    goal = formulas.goal
    context = [f"goal {goal.describe()}"] if goal.is_exploration else []
    if formulas.sweep:
        context.append(f"{formulas.sweep.symbol} from {formulas.sweep.lower} to {formulas.sweep.upper}")
    if formulas.settings:
        context.append(f"at {format_settings(formulas)}")
    heading = [format_heading(formulas.instance)]
    if context:
        heading.append(", ".join(context))
    blocks = [heading]
    for formula in formulas.values():
        lines = _format_sweep(formula, formulas.sweep.symbol, goal) if formulas.sweep else _format_point(formula, goal)
        blocks.append([*lines, *_format_definitions(formula)])
    if formulas.tied:
        blocks.append([f"no {goal.symbol}, because the answer is tied: {format_list(formulas.tied)}"])
    return "\n\n".join("\n".join(map(escape_names, block)) for block in blocks)


def format_settings(formulas: Formulas) -> str:
    """Format the values of the symbols that are not swept."""
    return ", ".join(f"{symbol} = {value}" for symbol, value in formulas.settings.items())


def describe_undefined(goal: Goal) -> str:
    """Return the label of the intervals of a sweep that have no formula."""
    return "a tied answer or not an instance" if goal.is_exploration else "not an instance"


def format_expression(expression: Any, order: str | None = None) -> str:
    """Format a SymPy expression, with its terms in SymPy's ``order``."""
    return str(LongNumberPrinter({"order": order}).doprint(expression))


def format_coordinate(point: Breakpoint) -> str:
    """Format the value of a breakpoint exactly if that is short, and otherwise rounded."""
    if point.exact_text and len(point.exact_text) < MAX_COORDINATE_LENGTH:
        return point.exact_text
    # A long bracket means that another breakpoint is near, so more digits are needed.
    digits = max(8, 24 * (len(format_rational(point.lower)) // 30))
    return format_rounded(point.lower, digits) + "…"


def _format_point(formula: Formula, goal: Goal) -> Iterator[str]:
    (piece,) = formula.pieces
    facts = [f"{goal.answer_label} {format_list(piece.optimal or ())}"]
    if piece.B is not None:
        facts.append(f"{'alternatives' if goal.is_exploration else 'B'}: {format_list(piece.B)}")
    if formula.value and piece.alpha:
        facts.append(f"here {goal.symbol} ≈ {format_rounded(formula.value[0], 10)}")
    yield f"{formula.name}: {'; '.join(facts)}"
    yield from (f"  {line}" for line in _format_piece(piece, goal))


def _format_sweep(formula: Formula, symbol: str, goal: Goal) -> Iterator[str]:
    yield f"{formula.name}: {format_count(len(formula.pieces), 'piece')}"
    for number, piece in enumerate(formula.pieces, 1):
        yield f"  {number}. " + ", and ".join(_format_interval(interval, symbol) for interval in piece.intervals)
        yield from (f"     {line}" for line in _format_piece(piece, goal))
    for point in formula.breakpoints:
        yield f"  breakpoint: {_format_breakpoint(point, symbol)}"
    for interval in formula.undefined:
        yield f"  {describe_undefined(goal)} for {_format_interval(interval, symbol)}"


def _format_definitions(formula: Formula) -> Iterator[str]:
    definitions = {name: value for piece in formula.pieces for name, value in piece.named.divergences.items()}
    for index, symbol in enumerate(sorted(definitions, key=lambda symbol: (len(symbol.name), symbol.name))):
        prefix = "" if index else "where"
        yield f"  {prefix:5} {symbol} = {format_expression(definitions[symbol])}"


def _format_piece(piece: Piece, goal: Goal) -> Iterator[str]:
    named = piece.named
    constant = _format_sum(named.constant, _MAX_SORTED_CONSTANT_TERMS)
    if 0 < len(named.divergences) <= _MAX_INLINED_DIVERGENCES:
        inlined = format_expression(piece.constant)
        if inlined != constant and len(inlined) <= _MAX_INLINED_LENGTH:
            constant += f" = {inlined}"
    yield f"{goal.symbol} = {constant}"
    alpha = named.alpha or {}
    proportions = [
        f"{goal.allocation_symbol}({control}) = {format_expression(value)}"
        for control, value in alpha.items()
        if value != 0
    ]
    if 0 < sum(map(len, proportions)) < _LINE_WIDTH:
        yield ", ".join(proportions)
    else:
        yield from proportions
    for symbol, total in named.totals.items():
        yield f"  with {symbol} = {_format_sum(total)}"
    for index, branch in enumerate(named.branches):
        yield from _format_branch(branch, "or if" if index else "if")


def _format_branch(branch: list[list[Any]], keyword: str) -> list[str]:
    clauses = []
    for clause in branch:
        text = " or ".join(map(_format_relation, clause))
        clauses.append(f"({text})" if len(clause) > 1 and len(branch) > 1 else text)
    if not clauses:
        return ["for all values of the symbols"]
    if sum(map(len, clauses)) < _LINE_WIDTH:
        return [f"{keyword} {' and '.join(clauses)}"]
    return [f"{keyword} {clauses[0]}", *(f"  and {clause}" for clause in clauses[1:])]


def _format_sum(expression: Any, max_sorted_terms: int = _MAX_SORTED_TERMS) -> str:
    return format_expression(expression, "none" if len(expression.args) > max_sorted_terms else None)


def _format_relation(relation: Any) -> str:
    left, right = map(_format_sum, relation.args)
    return f"{left} {_OPERATORS.get(relation.rel_op, relation.rel_op)} {right}"


def _format_interval(interval: Interval, symbol: str) -> str:
    start, stop = format_coordinate(interval.start), format_coordinate(interval.stop)
    if interval.start is interval.stop:
        return f"{symbol} = {start}"
    return f"{start} {'≤' if interval.has_start else '<'} {symbol} {'≤' if interval.has_stop else '<'} {stop}"


def _format_breakpoint(point: Breakpoint, symbol: str) -> str:
    forms = [] if point.formula is None else [format_expression(point.formula)]
    if point.exact_text is None:
        subject = f"{symbol} = {forms[0]}," if forms else symbol
        return f"{subject} in [{format_rational(point.lower)}, {format_rational(point.upper)}] (bracketed)"
    if len(point.exact_text) >= _MAX_EXACT_LENGTH:
        forms.append(f"a root of a long polynomial (see {format_option('json', True)})")
    elif point.exact_text not in forms:
        forms.append(point.exact_text)
    approximation = "" if point.lower == point.upper else f" ≈ {format_rounded(point.lower, 10)}"
    return f"{symbol} = {' = '.join(forms)}{approximation} (exact)"
