"""Convert the upper side of a region claim to the multipliers of ``templates/multiplier_lemmas.v``.

Coq has a single rule for every region, so a closed-form cost is restated as the multipliers that are optimal at the
closest alternative. Nothing here is trusted: Coq rejects multipliers that do not prove the bound.
"""

from dataclasses import replace
from fractions import Fraction

from ata_verify.bounds.region_solution import RegionMultipliers
from ata_verify.certificate.claims import RegionClaim
from ata_verify.model.classes.constraints import Constraints
from ata_verify.model.goals import Region
from ata_verify.model.instance import Instance
from ata_verify.render.coq.mapping import SCORE_VARIANCES
from ata_verify.render.region_claims import combine_constraints, find_closest_mean

_ZERO = Fraction(0)


class MultiplierConverter:
    """Builds multipliers for each region of one claim. Their ``shifts`` refer to rewards, as Coq's do."""

    def __init__(self, instance: Instance, claim: RegionClaim) -> None:
        self._instance = instance
        self._claim = claim
        self._means = instance.get_means(claim.theta)
        self._constraints = instance.model_class.get_constraints(len(instance.controls)) or Constraints()
        self._pinned_controls = set(claim.goal.get_pinned_controls(instance, claim.theta).tolist())

    def build_multipliers(self, region: Region) -> RegionMultipliers:
        """Return multipliers that prove that ``region`` is empty or costs at least 1."""
        if self._is_outside_domain(region):
            multipliers = RegionMultipliers(region, Fraction(1), is_empty=True)
        else:
            multipliers = self._claim.multipliers.get(region) or self._convert_closed_form(region)
        return replace(multipliers, shifts=self._convert_shifts(multipliers))

    def _is_outside_domain(self, region: Region) -> bool:
        """Return whether no laws of the family satisfy the inequality of ``region``."""
        domain = self._instance.law_family.domain
        infimum = _ZERO
        for control, coefficient in zip(region.controls, region.coefficients, strict=True):
            if self._instance.rewards:
                infimum += min(coefficient * reward for reward in self._instance.rewards[control])
            elif coefficient > 0 and domain.lower is not None:
                infimum += domain.lower
            else:
                return False
        return infimum >= region.limit

    def _convert_closed_form(self, region: Region) -> RegionMultipliers:
        """Return the multipliers at which the level of ``region``, or its pooled mean, is stationary."""
        rates, means = self._claim.rates, self._means
        variances = self._instance.variance
        level = find_closest_mean(self._claim, region, means, variances)
        first = region.controls[0]
        weight = rates[first] / (variances[first] if variances else 1)
        scale = weight * abs(means[first] - level) / SCORE_VARIANCES[self._instance.family](level)
        shifts = {}
        if self._instance.rewards:
            shifts = {control: rates[control] * (1 - means[control]) / (1 - level) for control in region.controls}
        return RegionMultipliers(region, scale, shifts=shifts)

    def _convert_shifts(self, multipliers: RegionMultipliers) -> dict[int, Fraction]:
        """Return a shift for each control whose probabilities have a non-zero coefficient in the Lagrangian."""
        rewards = self._instance.rewards
        if not rewards:
            return {}
        region = multipliers.region
        signs = dict(zip(region.controls, region.coefficients, strict=True))
        class_coefficients = combine_constraints(multipliers, self._constraints)
        shifts = {}
        for control in sorted((signs.keys() | class_coefficients.keys()) - self._pinned_controls):
            coefficients = [multipliers.scale * signs.get(control, 0) * reward for reward in rewards[control]]
            if control in class_coefficients:
                coefficients[1] += class_coefficients[control]
            rate = _ZERO if multipliers.is_empty else self._claim.rates.get(control, _ZERO)
            if not rate or len(set(coefficients)) == 1:
                shifts[control] = rate - min(coefficients)
            elif self._instance.law_family.is_scalar:
                # The certificate's coordinate is the success probability, so its shift includes the other state.
                shifts[control] = multipliers.shifts[control] - coefficients[0]
            else:
                shifts[control] = multipliers.shifts[control]
        return shifts
