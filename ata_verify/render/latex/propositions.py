"""Assemble the data that the templates need for each claim."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from ata_verify.arithmetic.log_sum import to_fraction
from ata_verify.bounds.results import Bound
from ata_verify.certificate.claims import (
    AsymptoticClaim,
    CheckedCertificate,
    Claim,
    HorizonClaim,
    IntervalClaim,
    RegionClaim,
)
from ata_verify.model.instance import Instance
from ata_verify.render.latex import inequalities, region_proofs
from ata_verify.render.latex.closed_forms import PrintedClosedForm, build_closed_form


@dataclass(frozen=True)
class IntervalProposition:
    """A claim about C or T*. ``proof`` is ``None`` if a program with explicit rows has no row."""

    claim: IntervalClaim
    answer: list[int]
    costs: Mapping[int, Fraction]  # By control that is not pinned.
    alternatives: list[int]  # Empty for a region claim, as is the next field.
    infinite_alternatives: list[int]
    proof: inequalities.AsymptoticProof | region_proofs.RegionProof | None
    sample_inequality: inequalities.Inequality | None
    closed_form: PrintedClosedForm | None


@dataclass(frozen=True)
class HorizonProposition:
    """A finite-horizon claim. ``proof`` is ``None`` if the claim has no witness."""

    claim: HorizonClaim
    optimal: list[int]
    gaps: Sequence[Fraction]
    proof: inequalities.HorizonProof | None


def build_interval_proposition(
    certificate: CheckedCertificate, claim: AsymptoticClaim | RegionClaim, bound: Bound | None
) -> IntervalProposition:
    """Build the proposition of ``claim``. ``bound`` is the solved program, which supplies the closed form."""
    instance, goal = certificate.instance, claim.goal
    controls = goal.get_columns(instance, claim.theta)
    exact_costs, _ = goal.get_costs(instance, claim.theta, controls)
    costs = dict(zip(controls.tolist(), map(to_fraction, exact_costs), strict=True))
    alternatives: list[int] = []
    infinite_alternatives: list[int] = []
    proof: inequalities.AsymptoticProof | region_proofs.RegionProof | None = None
    if isinstance(claim, RegionClaim):
        proof = region_proofs.build_region_proof(instance, claim, costs)
    else:
        programs = certificate.get_programs(goal)
        alternatives = programs.find_alternatives(claim.theta).tolist()
        if len(claim.rates) > inequalities.MAX_PRINTED_RATES:
            proof = inequalities.build_abridged_proof(programs, claim, len(alternatives))
        else:
            program = programs[claim.theta]
            infinite_alternatives = sorted(set(alternatives).difference(program.alternatives.tolist()))
            if len(program.alternatives):
                proof = inequalities.build_asymptotic_proof(program, claim)
    return IntervalProposition(
        claim=claim,
        answer=goal.get_answer(instance, claim.theta).tolist(),
        costs=costs,
        alternatives=alternatives,
        infinite_alternatives=infinite_alternatives,
        proof=proof,
        sample_inequality=inequalities.prove_sample_bound(claim),
        closed_form=build_closed_form(certificate, claim, bound, costs) if bound else None,
    )


def build_horizon_proposition(instance: Instance, claim: HorizonClaim) -> HorizonProposition:
    """Build the proposition of ``claim``."""
    return HorizonProposition(
        claim=claim,
        optimal=instance.is_optimal[claim.theta].nonzero()[0].tolist(),
        gaps=instance.get_gaps(claim.theta),
        proof=inequalities.build_horizon_proof(instance, claim) if claim.witnesses else None,
    )


def estimate_digit_count(certificate: CheckedCertificate, claim: Claim) -> int:
    """Estimate the number of digits in the printed proof of ``claim``."""
    digits_per_term = 2 * max(20, inequalities.estimate_precision(claim.lower))
    if isinstance(claim, HorizonClaim):
        return digits_per_term * (len(claim.witnesses) + 1) * (len(certificate.instance.controls) + 3)
    if isinstance(claim, RegionClaim):
        entry_count = sum(len(witness.entries) for witness in claim.witnesses)
        term_count = 2 * (len(claim.rates) + len(claim.regions) + entry_count)
        return digits_per_term * min(term_count, inequalities.MAX_PRINTED_NUMBERS)

    if len(claim.rates) > inequalities.MAX_PRINTED_RATES:
        return digits_per_term * inequalities.MAX_PRINTED_NUMBERS
    term_count = 2 * (len(claim.rates) + len(claim.dual))
    program = certificate.get_programs(claim.goal)[claim.theta]
    is_nonzero = program.matrix != 0
    primal_term_count = int(is_nonzero[:, program.controls.searchsorted(list(claim.rates))].sum())
    dual_term_count = int(is_nonzero[program.alternatives.searchsorted(list(claim.dual))].sum())
    printed_fraction = min(1, max(inequalities.MAX_PRINTED_ROWS, len(claim.dual)) / max(1, len(is_nonzero)))
    return digits_per_term * (round(primal_term_count * printed_fraction) + dual_term_count + term_count)
