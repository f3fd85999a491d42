"""The terms of a region claim that a certificate leaves implicit, and that both LaTeX and Coq state."""

from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction

from ata_verify.bounds.region_solution import RegionMultipliers
from ata_verify.certificate.claims import RegionClaim
from ata_verify.model.classes.constraints import Constraints
from ata_verify.model.goals import Region


def find_closest_mean(
    claim: RegionClaim, region: Region, means: Sequence[Fraction], variances: Sequence[Fraction] | None
) -> Fraction:
    """Return the mean of the controls of ``region`` in its closest model: its level, or their pooled mean."""
    if len(region.controls) == 1:
        return region.level
    weights = {u: claim.rates[u] / (variances[u] if variances else 1) for u in region.controls}
    return sum((weight * means[u] for u, weight in weights.items()), Fraction(0)) / sum(weights.values())


def combine_constraints(multipliers: RegionMultipliers, constraints: Constraints) -> defaultdict[int, Fraction]:
    """Return the coefficient that the class contributes to each control's coordinate in the Lagrangian."""
    coefficients = defaultdict(Fraction, multipliers.orthogonal)
    for row, multiplier in multipliers.constraints.items():
        for control, coefficient in constraints.rows[row].items():
            coefficients[control] += multiplier * coefficient
    return coefficients
