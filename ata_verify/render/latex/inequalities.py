"""Build the rational inequalities of a printed proof, and verify each one exactly as it is printed.

Each divergence and logarithm is rounded in the direction that tightens its inequality. The precision increases until
the inequality holds.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ata_verify.arithmetic.decimals import Direction, format_rational, round_decimal
from ata_verify.arithmetic.log_sum import LogSum, to_fraction
from ata_verify.arithmetic.precision import working_precision
from ata_verify.bounds.program_builder import ProgramBuilder
from ata_verify.certificate.claims import AsymptoticClaim, HorizonClaim, IntervalClaim
from ata_verify.errors import Undecided
from ata_verify.model.instance import Instance
from ata_verify.optimization.covering_program import CoveringProgram

MAX_PRINTED_ROWS = 40
MAX_PRINTED_RATES = 60
MAX_PRINTED_NUMBERS = 400  # For each side of an abridged proof.
_MAX_DIGITS = 20_000


class Term(NamedTuple):
    """The product ``weight``·``value`` that belongs to the control or alternative ``key``."""

    key: int
    weight: Fraction
    value: Fraction


@dataclass(frozen=True)
class Inequality:
    """A sum of ``terms`` and the ``bound`` that it is compared with."""

    terms: list[Term]
    bound: Fraction


@dataclass(frozen=True)
class AsymptoticProof:
    """Feasibility of the rates c and the weights y of an asymptotic claim."""

    primal_constraints: dict[int, Inequality]  # By alternative: Σ c(u)·I^u ≥ 1.
    omitted_row_count: int
    dual_constraints: dict[int, Inequality] | None  # By control: Σ y·I^u ≤ d(u). None in an abridged proof.


@dataclass(frozen=True)
class HorizonProof:
    """The numbers for which n·(d(u) − J(u)) + [u in O]·W − K ≥ lower on every control u."""

    q: list[Fraction]  # By witness.
    W: Inequality  # Σ y·log w ≥ W.
    K: Inequality  # Σ y·log(1 − q + q·w) ≤ K.
    J: dict[int, Inequality]  # By control: Σ y·I^u ≤ J(u).


def estimate_precision(value: Fraction) -> int:
    """Estimate the number of decimal digits in the numerator of ``value``."""
    return value.numerator.bit_length() * 3 // 10


def build_asymptotic_proof(program: CoveringProgram, claim: AsymptoticClaim) -> AsymptoticProof:
    """Build the inequalities that show the rates and the weights of ``claim`` to be feasible."""
    weight_rows = program.alternatives.searchsorted(list(claim.dual))
    controls = program.controls.tolist()
    alternatives = program.alternatives.tolist()
    is_nonzero = program.matrix != 0

    rows = _select_printed_rows(program, claim)
    primal_constraints = {alternatives[row]: _prove_primal_constraint(program, claim, row) for row in rows}
    dual_constraints = {}
    for column, gap in enumerate(map(to_fraction, program.costs)):
        rows = weight_rows[is_nonzero[weight_rows, column]].tolist()
        if rows:
            divergences = {alternatives[row]: program.get_exact_entry(row, column) for row in rows}
            dual_constraints[controls[column]] = prove_bound(claim.dual, divergences, "up", gap, claim.lower)
    return AsymptoticProof(primal_constraints, len(alternatives) - len(primal_constraints), dual_constraints)


def build_abridged_proof(programs: ProgramBuilder, claim: AsymptoticClaim, alternative_count: int) -> AsymptoticProof:
    """Build a few binding constraints of a claim with many rates, whose dense matrix may not fit in memory."""
    alternatives = np.array(list(claim.dual)[:MAX_PRINTED_ROWS], dtype=np.intp)
    program = programs.build_subprogram(claim.theta, alternatives, np.array(sorted(claim.rates)))
    primal_constraints, number_count = {}, 0
    for row, alternative in enumerate(program.alternatives.tolist()):
        row_number_count = 2 * int(np.count_nonzero(program.matrix[row]))
        if number_count + row_number_count <= MAX_PRINTED_NUMBERS:
            primal_constraints[alternative] = _prove_primal_constraint(program, claim, row)
            number_count += row_number_count
    return AsymptoticProof(primal_constraints, alternative_count - len(primal_constraints), None)


def _prove_primal_constraint(program: CoveringProgram, claim: AsymptoticClaim, row: int) -> Inequality:
    columns = np.flatnonzero(program.matrix[row] != 0).tolist()
    controls = program.controls[columns].tolist()
    pairs = zip(controls, columns, strict=True)
    divergences = {control: program.get_exact_entry(row, column) for control, column in pairs if control in claim.rates}
    return prove_bound(claim.rates, divergences, "down", Fraction(1), claim.lower)


def build_horizon_proof(instance: Instance, claim: HorizonClaim) -> HorizonProof:
    """Build the inequalities that imply the bound of ``claim`` on the loss."""
    gaps = instance.get_gaps(claim.theta)
    optimal_controls = {control for control, gap in enumerate(gaps) if gap == 0}
    weights = {witness.alternative: witness.weight for witness in claim.witnesses}
    q_values, w_logs, k_logs = [], {}, {}
    for witness in claim.witnesses:
        alternative_gaps = instance.get_gaps(witness.alternative)
        q = claim.budget / (claim.horizon * min(alternative_gaps[control] for control in optimal_controls))
        q_values.append(q)
        w_logs[witness.alternative] = LogSum.log(witness.w)
        k_logs[witness.alternative] = LogSum.log(1 - q + q * witness.w)
    divergences = [_compute_divergences(instance, claim, control) for control in range(len(gaps))]

    def round_proof(digits: int) -> HorizonProof:
        return HorizonProof(
            q=q_values,
            W=_round_sum(weights, w_logs, digits, "down"),
            K=_round_sum(weights, k_logs, digits, "up"),
            J={control: _round_sum(weights, values, digits, "up") for control, values in enumerate(divergences)},
        )

    def implies_claim(proof: HorizonProof) -> bool:
        for control, gap in enumerate(gaps):
            loss = claim.horizon * (gap - proof.J[control].bound) - proof.K.bound
            if control in optimal_controls:
                loss += proof.W.bound
            if loss < claim.lower:
                return False
        return True

    candidates = map(round_proof, _iterate_precisions(claim.lower))
    return next(proof for proof in candidates if implies_claim(proof))


def prove_sample_bound(claim: IntervalClaim) -> Inequality | None:
    """Prove ``lower``·kl(δ, 1−δ) ≥ ``samples``; return ``None`` if ``claim`` has no positive bound on the samples."""
    delta = claim.goal.delta
    if delta is None or claim.samples is None or claim.samples <= 0:
        return None
    divergence = LogSum.log((1 - delta) / delta, 1 - 2 * delta)
    return prove_bound({0: claim.lower}, {0: divergence}, "down", claim.samples, claim.lower)


def _compute_divergences(instance: Instance, claim: HorizonClaim, control: int) -> dict[int, LogSum]:
    """Compute the nonzero divergences on ``control`` from the claim's parameter to each witness."""
    law = instance.get_law(claim.theta, control)
    divergences = {}
    for witness in claim.witnesses:
        alternative_law = instance.get_law(witness.alternative, control)
        if alternative_law != law:
            divergences[witness.alternative] = instance.law_family.compute_divergence(law, alternative_law) or LogSum()
    return divergences


def _select_printed_rows(program: CoveringProgram, claim: AsymptoticClaim) -> list[int]:
    """Select the rows with a positive weight, and the tightest of the others. Floats affect only this selection."""
    if len(program.alternatives) <= MAX_PRINTED_ROWS:
        return list(range(len(program.alternatives)))
    max_rate = max(claim.rates.values())
    scaled_rates = np.array([float(rate / max_rate) for rate in claim.rates.values()])
    row_sums = program.matrix[:, program.controls.searchsorted(list(claim.rates))] @ scaled_rates
    row_sums[program.alternatives.searchsorted(list(claim.dual))] = -1
    return sorted(np.argsort(row_sums, kind="stable")[: max(MAX_PRINTED_ROWS, len(claim.dual))].tolist())


def prove_bound(
    weights: Mapping[int, Fraction],
    values: Mapping[int, LogSum],
    direction: Direction,
    bound: Fraction,
    claimed_bound: Fraction,
) -> Inequality:
    """Round ``values`` "down" until their weighted sum is at least ``bound``, or "up" until it is at most ``bound``.

    The precision of ``claimed_bound`` indicates how many digits that takes.
    """

    def satisfies_bound(terms: list[Term]) -> bool:
        total = _sum_terms(terms)
        return total >= bound if direction == "down" else total <= bound

    candidates = (_round_terms(weights, values, digits, direction) for digits in _iterate_precisions(claimed_bound))
    return Inequality(next(terms for terms in candidates if satisfies_bound(terms)), bound)


def _iterate_precisions(claimed_bound: Fraction) -> Iterator[int]:
    """Yield 6 digits, which suffice where there is slack, and then increasing precisions from that of the claim."""
    yield 6
    digits = max(7, estimate_precision(claimed_bound))
    step = 1
    while digits <= _MAX_DIGITS:
        yield digits
        digits += step
        step += step // 2 + 1
    raise Undecided("an inequality of the certificate is too tight to print; use the .json certificate")


def _round_sum(
    weights: Mapping[int, Fraction], values: Mapping[int, LogSum], digits: int, direction: Direction
) -> Inequality:
    terms = _round_terms(weights, values, digits, direction)
    return Inequality(terms, round_decimal(_sum_terms(terms), digits, direction))


def _round_terms(
    weights: Mapping[int, Fraction], values: Mapping[int, LogSum], digits: int, direction: Direction
) -> list[Term]:
    return [Term(key, weights[key], _round_log_sum(value, digits, direction)) for key, value in values.items()]


def _round_log_sum(value: LogSum, digits: int, direction: Direction) -> Fraction:
    if not value.logs:
        # A sum that equals its bound needs exact terms, which it gets once `digits` is large enough.
        is_short = len(format_rational(value.rational)) <= 2 * digits
        return value.rational if is_short else round_decimal(value.rational, digits, direction)
    bits = 4 * digits + 64
    while True:  # This terminates because the value is nonzero.
        with working_precision(bits):
            enclosure = value.enclose()
            if enclosure.rel_accuracy_bits() > 4 * digits:
                return round_decimal(enclosure, digits, direction)
        bits *= 2


def _sum_terms(terms: list[Term]) -> Fraction:
    return sum((term.weight * term.value for term in terms), Fraction(0))
