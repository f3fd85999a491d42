"""Estimate the time that ``coqc`` needs for a claim, in units of one logarithm at the default precision."""

from collections.abc import Iterable
from fractions import Fraction

from ata_verify.bounds.program_builder import ProgramBuilder
from ata_verify.certificate.claims import AsymptoticClaim, CheckedCertificate, Claim, RegionClaim
from ata_verify.model.classes.constraints import Constraints
from ata_verify.model.instance import Instance
from ata_verify.render.coq.mapping import CONTROL_PAIR_WORK

_SKIPPED_ENTRIES_PER_UNIT = 200
_COMPARED_LAWS_PER_UNIT = 100
_PRODUCTS_PER_UNIT = 10
_UNITS_PER_STATE = 3  # In a region claim, Coq also parses the numbers of each state and tests their signs.
_SHORT_NUMBER_BITS = 250


def estimate_work(checked: CheckedCertificate, claim: Claim, limit: int) -> int:
    """Estimate Coq's cost for ``claim``. An estimate above ``limit`` may omit part of the cost."""
    instance = checked.instance
    law_length = len(instance.get_law(0, 0))
    precision_factor = max(1.0, claim.lower.numerator.bit_length() / 100) ** 2.5
    if isinstance(claim, RegionClaim):
        return int(_estimate_region_work(instance, claim, precision_factor))
    if isinstance(claim, AsymptoticClaim):
        programs = checked.get_programs(claim.goal)
        # The dense program of a large unstructured class does not fit in memory, so its shape is tested first.
        if (minimum_work := estimate_unsolved_work(programs, claim.theta, limit)) > limit:
            return minimum_work
        program = programs[claim.theta]
        columns = program.controls.searchsorted(list(claim.rates))
        rows = program.alternatives.searchsorted(list(claim.dual))
        divergence_count = int((program.matrix[:, columns] != 0).sum() + (program.matrix[rows] != 0).sum())
        divergence_count += program.matrix.size // _SKIPPED_ENTRIES_PER_UNIT
        return int(divergence_count * law_length * precision_factor + _estimate_class_work(instance))
    return int(2 * len(claim.witnesses) * len(instance.controls) * law_length * precision_factor)


def estimate_unsolved_work(programs: ProgramBuilder, theta: int, limit: int) -> int:
    """Return the part of ``estimate_work`` that depends only on the shape of the program of ``theta``."""
    instance, goal = programs.instance, programs.goal
    column_count = len(goal.get_columns(instance, theta))
    if not instance.model_class.has_explicit_rows(goal, instance):
        min_region_count = max(column_count - 1, 0)
        return min_region_count * len(instance.controls) // _SKIPPED_ENTRIES_PER_UNIT
    work = int(_estimate_class_work(instance))
    if work > limit:  # Listing the alternatives is slow too.
        return work
    entry_count = len(programs.find_alternatives(theta)) * column_count
    return work + entry_count // _SKIPPED_ENTRIES_PER_UNIT * len(instance.get_law(0, 0))


def _estimate_class_work(instance: Instance) -> float:
    """Estimate the cost of listing the alternatives of one parameter, and of proving that it is in its class."""
    control_count = len(instance.controls)
    if instance.model_class.is_finite:
        return len(instance.parameters) * control_count / _COMPARED_LAWS_PER_UNIT
    return control_count**2 * CONTROL_PAIR_WORK.get(instance.model_class.name, 0)


def _estimate_region_work(instance: Instance, claim: RegionClaim, precision_factor: float) -> float:
    control_count = len(instance.controls)
    constraints = instance.model_class.get_constraints(control_count) or Constraints()
    control_cost = _UNITS_PER_STATE * (len(instance.rewards[0]) if instance.rewards else 1)
    span_cost = sum(map(len, constraints.features or ())) / _PRODUCTS_PER_UNIT
    membership_cost = span_cost + sum(map(len, constraints.rows)) / _PRODUCTS_PER_UNIT

    work = (len(claim.witnesses) + len(claim.regions)) * control_count / _SKIPPED_ENTRIES_PER_UNIT
    work += sum(len(region.controls) for region in claim.regions) * control_cost * precision_factor
    for witness in claim.witnesses:
        size_factor = _get_size_factor(number for entry in witness.entries.values() for number in entry)
        work += (len(witness.entries) * control_cost + membership_cost) * max(precision_factor, size_factor)
    for item in claim.multipliers.values():
        term_count = len(item.orthogonal) + sum(len(constraints.rows[row]) for row in item.constraints)
        cost = min(term_count, control_count) * control_cost + term_count / _PRODUCTS_PER_UNIT + span_cost
        work += cost * max(precision_factor, _get_size_factor([*item.constraints.values(), *item.orthogonal.values()]))
    return work


def _get_size_factor(numbers: Iterable[Fraction]) -> float:
    """Return the factor by which the longest of ``numbers`` slows Coq's quadratic arithmetic."""
    bit_count = max((max(abs(number.numerator), number.denominator).bit_length() for number in numbers), default=0)
    return max(1.0, bit_count / _SHORT_NUMBER_BITS) ** 2
