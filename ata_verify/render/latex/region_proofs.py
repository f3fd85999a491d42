"""Build the printed proof of a region claim: witnesses for the lower bound, and a bound in each region for the upper.

Write a region as f(θ') < 0 and the class as G·λ ≤ h. With multipliers ρ, ν and v, let g be the coefficients of λ in
ρ·f + ν·G·λ + v·λ. If ψ(u) ≥ g(u)·(μ(u) − λ(u)) − c(u)·I^u for every law of u, then throughout the region

    Σ c(u)·I^u  ≥  ρ·f(θ) − ν·(h − G·μ) − Σ ψ(u).

This is the value of docs/certificates.md, with ψ = g·μ − φ, which avoids cancellation between the printed terms.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import chain

from ata_verify.arithmetic.log_sum import LogSum
from ata_verify.bounds.region_solution import RegionMultipliers, RegionWitness
from ata_verify.certificate.claims import RegionClaim
from ata_verify.model.classes.constraints import Constraints
from ata_verify.model.families.base import Entry
from ata_verify.model.goals import Region
from ata_verify.model.instance import Instance
from ata_verify.render.latex.inequalities import MAX_PRINTED_NUMBERS, MAX_PRINTED_ROWS, Inequality, prove_bound
from ata_verify.render.region_claims import combine_constraints, find_closest_mean

_MAX_SAMPLE_WITNESSES = 5
_NEGLIGIBLE_RATIO = Fraction(1, 10**6)
_SLACK_KEY = -1
_ZERO, _ONE = Fraction(0), Fraction(1)


@dataclass(frozen=True)
class MultiplierBound:
    """ρ·``margin`` − ``slack`` − Σ ``penalties`` is at least 1, or at least 0 if the region is empty."""

    multipliers: RegionMultipliers
    margin: Fraction  # f(θ).
    slack: Fraction  # At least ν·(h − G·μ).
    penalties: dict[int, Fraction]  # The non-zero ψ(u), rounded up.


@dataclass(frozen=True)
class RegionProof:
    """The printed part of the proof of a region claim."""

    witnesses: list[RegionWitness]  # By decreasing weight.
    dual_constraints: dict[int, Inequality] | None  # By control, with witness indices; None if witnesses are omitted.
    closest_bounds: dict[Region, Inequality]  # Σ c(u)·I^u ≥ 1 at the closest model of the region's boundary.
    multiplier_bounds: dict[Region, MultiplierBound]
    omitted_region_count: int


def build_region_proof(instance: Instance, claim: RegionClaim, costs: Mapping[int, Fraction]) -> RegionProof:
    """Build the inequalities of ``claim``. ``costs`` has the cost of each control that is not pinned."""
    prover = _RegionProver(instance, claim, costs)
    witnesses = sorted(claim.witnesses, key=lambda witness: witness.weight, reverse=True)
    regions = _select_regions(claim, witnesses)
    closest_bounds, multiplier_bounds = {}, {}
    for region in regions:
        if multipliers := claim.multipliers.get(region) or prover.find_emptiness_multipliers(region):
            multiplier_bounds[region] = prover.prove_multiplier_bound(multipliers)
        else:
            closest_bounds[region] = prover.prove_closest_bound(region)

    dual_constraints = None
    if len(witnesses) <= MAX_PRINTED_ROWS and sum(map(_count_witness_numbers, witnesses)) <= MAX_PRINTED_NUMBERS:
        dual_constraints = prover.prove_dual_constraints(witnesses)
    else:
        max_number_count = MAX_PRINTED_NUMBERS // _MAX_SAMPLE_WITNESSES
        witnesses = [item for item in witnesses if _count_witness_numbers(item) <= max_number_count]
        witnesses = witnesses[:_MAX_SAMPLE_WITNESSES]
    return RegionProof(
        witnesses, dual_constraints, closest_bounds, multiplier_bounds, len(claim.regions) - len(regions)
    )


def _count_witness_numbers(witness: RegionWitness) -> int:
    return 1 + len(witness.coefficients or ()) + sum(map(len, witness.entries.values()))


def _select_regions(claim: RegionClaim, witnesses: Iterable[RegionWitness]) -> list[Region]:
    """Select the regions to print, within the limits on rows and numbers. Those of ``witnesses`` have priority."""
    candidates = dict.fromkeys(chain((witness.region for witness in witnesses), claim.regions[:MAX_PRINTED_ROWS]))
    selected, number_count = [], 0
    for region in list(candidates)[:MAX_PRINTED_ROWS]:
        region_number_count = 2 * len(region.controls)
        if item := claim.multipliers.get(region):
            region_number_count += 2 * (len(item.constraints) + len(item.orthogonal)) + len(item.shifts)
        if number_count + region_number_count <= MAX_PRINTED_NUMBERS:
            selected.append(region)
            number_count += region_number_count
    return sorted(selected, key=lambda region: region.controls)


def _drop_negligible_multipliers(multipliers: RegionMultipliers) -> RegionMultipliers:
    min_value = _NEGLIGIBLE_RATIO * multipliers.scale
    constraints = {row: value for row, value in multipliers.constraints.items() if value >= min_value}
    return replace(multipliers, constraints=constraints)


class _RegionProver:
    """Computes the exact terms of one claim, and rounds them into inequalities."""

    def __init__(self, instance: Instance, claim: RegionClaim, costs: Mapping[int, Fraction]) -> None:
        self._instance = instance
        self._family = instance.law_family
        self._claim = claim
        self._costs = costs
        self._mean_rewards = instance.get_means(claim.theta)
        self._constraints = instance.model_class.get_constraints(len(instance.controls)) or Constraints()

    def prove_dual_constraints(self, witnesses: list[RegionWitness]) -> dict[int, Inequality]:
        """Prove Σ y·I^u ≤ cost(u) for each control u that some witness changes."""
        weights = {index: witness.weight for index, witness in enumerate(witnesses)}
        divergences: dict[int, dict[int, LogSum]] = defaultdict(dict)
        for index, witness in enumerate(witnesses):
            for control, entry in witness.entries.items():
                divergences[control][index] = self._compute_divergence(control, entry)
        return {
            control: prove_bound(weights, divergences[control], "up", self._costs[control], self._claim.lower)
            for control in sorted(divergences)
        }

    def prove_closest_bound(self, region: Region) -> Inequality:
        """Prove Σ c(u)·I^u ≥ 1 where the region's controls have its level or their pooled mean."""
        mean = find_closest_mean(self._claim, region, self._mean_rewards, self._instance.variance)
        divergences = {control: self._compute_divergence(control, (mean,)) for control in region.controls}
        return prove_bound(self._claim.rates, divergences, "down", _ONE, self._claim.lower)

    def find_emptiness_multipliers(self, region: Region) -> RegionMultipliers | None:
        """Return the multiplier ρ = 1 if the inequality of ``region`` has no solution in the family's domain."""
        multipliers = RegionMultipliers(region, _ONE, is_empty=True)
        value = self._compute_margin(region)
        for control, slope in self._compute_slopes(multipliers).items():
            penalty = self._compute_unsampled_penalty(control, slope)
            if penalty is None:
                return None
            value -= penalty
        return multipliers if value >= 0 else None

    def prove_multiplier_bound(self, multipliers: RegionMultipliers) -> MultiplierBound:
        """Prove that the value of ``multipliers`` is at least 1, or at least 0 for an empty region."""
        margin = self._compute_margin(multipliers.region)
        max_total = multipliers.scale * margin - (0 if multipliers.is_empty else 1)
        # An interior-point solver leaves tiny multipliers on inactive rows, which the proof can often do without.
        sparse_multipliers = _drop_negligible_multipliers(multipliers)
        values = self._compute_deductions(sparse_multipliers)
        if values is not None and sum(values.values(), LogSum(-max_total)).get_sign() <= 0:
            multipliers = sparse_multipliers
        else:
            values = self._compute_deductions(multipliers)
            assert values is not None  # By R23.
        slack, *terms = prove_bound(dict.fromkeys(values, _ONE), values, "up", max_total, self._claim.lower).terms
        penalties = {control: value for control, _, value in terms if value}
        shifts = {u: s for u, s in multipliers.shifts.items() if u in values and u in self._claim.rates}
        multipliers = replace(multipliers, shifts=shifts if self._family.has_states else {})
        return MultiplierBound(multipliers, margin, slack.value, penalties)

    def _compute_deductions(self, multipliers: RegionMultipliers) -> dict[int, LogSum] | None:
        """Return ν·(h − G·μ) at ``_SLACK_KEY`` and then ψ by control, or ``None`` if some ψ is not defined."""
        values = {_SLACK_KEY: LogSum(self._compute_slack(multipliers))}
        for control, slope in self._compute_slopes(multipliers).items():
            penalty = self._compute_penalty(control, slope, multipliers)
            if penalty is None:
                return None
            values[control] = penalty
        return values

    def _compute_divergence(self, control: int, entry: Entry) -> LogSum:
        variances = self._instance.variance
        law = self._family.build_law(entry, variances[control] if variances else None)
        divergence = self._family.compute_divergence(self._instance.get_law(self._claim.theta, control), law)
        assert divergence is not None  # By R20 and R24.
        return divergence

    def _get_coordinate(self, control: int) -> Fraction:
        """Return μ(u): the entry of a scalar family, and otherwise the mean reward."""
        if self._family.is_scalar:
            return self._family.get_entry(self._instance.get_law(self._claim.theta, control))[0]
        return self._mean_rewards[control]

    def _get_state_values(self, control: int) -> tuple[Fraction, ...]:
        """Return t(x) for each state x, such that the coordinate is its expectation."""
        rewards = self._instance.rewards
        return (_ZERO, _ONE) if self._family.is_scalar or rewards is None else rewards[control]

    def _compute_margin(self, region: Region) -> Fraction:
        terms = zip(region.controls, region.coefficients, strict=True)
        return sum(sign * self._mean_rewards[control] for control, sign in terms) - region.limit

    def _compute_slack(self, multipliers: RegionMultipliers) -> Fraction:
        total = _ZERO
        for row, multiplier in multipliers.constraints.items():
            left_side = sum(value * self._get_coordinate(u) for u, value in self._constraints.rows[row].items())
            total += multiplier * (self._constraints.bounds[row] - left_side)
        return total

    def _compute_slopes(self, multipliers: RegionMultipliers) -> dict[int, Fraction]:
        """Return the non-zero g(u) of the controls that are not pinned."""
        slopes = combine_constraints(multipliers, self._constraints)
        region, rewards = multipliers.region, self._instance.rewards
        for control, sign in zip(region.controls, region.coefficients, strict=True):
            reward_slope = rewards[control][1] - rewards[control][0] if rewards and self._family.is_scalar else 1
            slopes[control] += multipliers.scale * sign * reward_slope
        return {control: slope for control, slope in sorted(slopes.items()) if slope and control in self._costs}

    def _compute_unsampled_penalty(self, control: int, slope: Fraction) -> Fraction | None:
        """Return the supremum of g·(μ − λ) on the domain, or ``None`` if it is infinite."""
        endpoint: Fraction | int | None = self._family.domain.lower if slope > 0 else self._family.domain.upper
        if self._family.has_states:
            endpoint = (min if slope > 0 else max)(self._get_state_values(control))
        return None if endpoint is None else slope * (self._get_coordinate(control) - endpoint)

    def _compute_penalty(self, control: int, slope: Fraction, multipliers: RegionMultipliers) -> LogSum | None:
        """Return ψ(u), or ``None`` if it is not defined."""
        rate = None if multipliers.is_empty else self._claim.rates.get(control)
        if rate is None:
            supremum = self._compute_unsampled_penalty(control, slope)
            return None if supremum is None else LogSum(supremum)
        if variances := self._instance.variance:
            return LogSum(slope**2 * variances[control] / (2 * rate))
        # The Poisson formula is that of one state with the value 1 and the shift c.
        shift = multipliers.shifts.get(control) if self._family.has_states else rate
        if shift is None:
            return None
        values = self._get_state_values(control) if self._family.has_states else (_ONE,)
        penalty = LogSum(slope * self._get_coordinate(control) + shift - rate)
        for mass, value in zip(self._instance.get_law(self._claim.theta, control), values, strict=True):
            argument = (shift + slope * value) / rate
            if argument < 0 or (argument == 0 and mass):
                return None
            penalty -= LogSum.log(argument, rate * mass)
        return penalty
