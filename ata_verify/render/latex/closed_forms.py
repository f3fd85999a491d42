"""Choose the most readable representation of a constant's closed form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ata_verify.bounds.closed_form import BlockClosedForm, ClosedForm, Divergence
from ata_verify.bounds.results import Bound
from ata_verify.certificate.claims import CheckedCertificate, IntervalClaim, RegionClaim
from ata_verify.model.divergence_table import DivergenceTable
from ata_verify.optimization.covering_program import CoveringProgram
from ata_verify.render.latex.escaping import MAX_UNBREAKABLE_NUMBER_LENGTH, format_number
from ata_verify.render.latex.expressions import format_expression, format_quotient
from ata_verify.render.latex.inequalities import MAX_PRINTED_RATES

_MAX_SIMPLIFIED_LENGTH = 200
_MAX_NAMED_LENGTH = 2000

type _MeanPair = tuple[Fraction, Fraction]
"""The arguments of kl: a control's mean under θ and under an alternative."""


class NamedDivergence(NamedTuple):
    """The definition of a ``symbol`` in a closed form. ``symbol`` and ``value`` are LaTeX."""

    symbol: str
    control: str
    alternative: str
    value: str


@dataclass(frozen=True)
class PrintedClosedForm:
    """LaTeX ``expressions`` that each equal the constant. If there is none, the optimal basis describes it."""

    expressions: Sequence[str] = ()
    divergences: Sequence[NamedDivergence] = ()
    rows: Sequence[int] = ()
    columns: Sequence[int] = ()


def build_closed_form(
    certificate: CheckedCertificate, claim: IntervalClaim, bound: Bound, costs: Mapping[int, Fraction]
) -> PrintedClosedForm | None:
    """Return the closed form of ``bound``, or ``None`` if none is known or it would only repeat ``claim``."""
    form = bound.constant.closed_form
    if form is None:
        return None
    instance = certificate.instance
    basis = None
    if isinstance(claim, RegionClaim):
        mean_pairs = _find_region_mean_pairs(bound, claim)
    elif len(claim.rates) > MAX_PRINTED_RATES:  # The basis would be too long to print, and may not fit in memory.
        is_lai_robbins = instance.laws_are_means and not instance.model_class.is_structured
        return PrintedClosedForm([_format_unstructured_sum(claim)]) if is_lai_robbins else None
    else:
        rows, columns = (np.array(labels, dtype=np.intp) for labels in (bound.solution.rows, bound.solution.columns))
        basis = certificate.get_programs(claim.goal).build_subprogram(claim.theta, rows, columns)
        mean_pairs = _find_diagonal_mean_pairs(bound, basis)

    simplified = form.simplified or ""
    # Logarithms of primes hide the structure of a constant, unless a finite set reduces it to a single one.
    max_log_count = 1 if instance.model_class.is_finite else 0
    if len(simplified) > _MAX_SIMPLIFIED_LENGTH or simplified.count("log") > max_log_count:
        simplified = ""
    expressions = []
    if mean_pairs and instance.laws_are_means and not instance.model_class.is_structured:
        expressions.append(_format_unstructured_sum(claim))
    if mean_pairs and len(mean_pairs) <= MAX_PRINTED_RATES and bound.solution.rational is None:
        quotients = (format_quotient(format_number(costs[u]), _format_kl(pair)) for u, pair in mean_pairs.items())
        expressions.append(" +\n  ".join(quotients))
    if simplified and (expressions or claim.lower != claim.upper):
        expressions.append(format_expression(simplified))
    if expressions:
        return PrintedClosedForm(expressions)
    if basis is None or claim.lower == claim.upper:
        return None
    basis_form = PrintedClosedForm(rows=bound.solution.rows, columns=bound.solution.columns)
    return _build_named_form(form, bound, basis, certificate.get_programs(claim.goal).labels) or basis_form


def _format_unstructured_sum(claim: IntervalClaim) -> str:
    """Format Σ Δ/kl, or its counterpart for a threshold, in symbols."""
    if claim.goal.is_exploration:
        return r"\sum_{\ataControl} \frac{1}{\ataKl(\ataMean(\ataControl), \xi)}"
    return (
        r"\sum_{\ataControl \notin \ataOptimal(\ataTruth)}"
        r" \frac{\ataGap{\ataControl}}{\ataKl(\ataMean(\ataControl), \ataMean^*)}"
    )


def _format_kl(pair: _MeanPair) -> str:
    first, second = map(format_number, pair)
    separator = ", " if len(first + second) <= MAX_UNBREAKABLE_NUMBER_LENGTH else r",\allowbreak "
    return rf"\ataKl({first}{separator}{second})"


def _find_region_mean_pairs(bound: Bound, claim: RegionClaim) -> dict[int, _MeanPair]:
    """Return the arguments of kl by control if each region moves one mean to a level, and otherwise nothing."""
    if claim.goal.compares_controls:
        return {}
    means = bound.instance.get_means(claim.theta)
    regions = (region for region in claim.regions if region.control in bound.solution.rates)
    return {region.control: (means[region.control], region.level) for region in regions}


def _find_diagonal_mean_pairs(bound: Bound, basis: CoveringProgram) -> dict[int, _MeanPair]:
    """Return the arguments of kl by control if ``basis`` is diagonal and the family scalar, and otherwise nothing."""
    columns, rows = np.nonzero(basis.matrix.T)
    if not bound.instance.law_family.is_scalar or len(rows) != len(basis.controls):
        return {}
    positions = zip(rows.tolist(), columns.tolist(), strict=True)
    return {basis.controls.item(column): _get_mean_pair(basis, row, column) for row, column in positions}


def _get_mean_pair(basis: CoveringProgram, row: int, column: int) -> _MeanPair:
    table = basis.entries
    assert isinstance(table, DivergenceTable)
    true_law, other_law = (table.laws[index] for index in divmod(basis.entry_keys.item(row, column), len(table.laws)))
    return table.family.get_entry(true_law)[0], table.family.get_entry(other_law)[0]


def _build_named_form(
    form: ClosedForm, bound: Bound, basis: CoveringProgram, labels: Sequence[str]
) -> PrintedClosedForm | None:
    """Return the closed form in the divergences I1, I2, ..., or ``None`` if it is too long."""
    if not isinstance(form, BlockClosedForm) or form.min_length > _MAX_NAMED_LENGTH:
        return None
    text, named_divergences = form.format_in_divergences(), form.name_divergences()
    length = len(text) + sum(len(divergence.text) for divergence in named_divergences.values())
    if "Determinant" in text or length > _MAX_NAMED_LENGTH:
        return None
    instance = bound.instance
    rows = {labels[alternative]: row for row, alternative in enumerate(basis.alternatives.tolist())}
    columns = {instance.controls[control]: column for column, control in enumerate(basis.controls.tolist())}

    def format_divergence(divergence: Divergence) -> str:
        if not instance.law_family.is_scalar or instance.law_family.has_rational_divergence:
            return format_expression(divergence.text)
        return _format_kl(_get_mean_pair(basis, rows[divergence.alternative], columns[divergence.control]))

    divergences = [
        NamedDivergence(format_expression(symbol), item.control, item.alternative, format_divergence(item))
        for symbol, item in named_divergences.items()
    ]
    return PrintedClosedForm([format_expression(text)], divergences)
