"""The result for a program with infinitely many rows."""

import heapq
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from operator import mul
from typing import Any

from ata_verify.arithmetic.decimals import format_rational, format_rounded
from ata_verify.bounds.region_solution import RegionSolution, RegionWitness, format_entry
from ata_verify.bounds.results import Bound, format_values
from ata_verify.formatting import format_list
from ata_verify.model.families.base import Entry
from ata_verify.model.goals import Region

_MAX_LISTED_ALTERNATIVES = 3


@dataclass(frozen=True)
class Alternative:
    """One of the models that are hardest to tell from θ.

    Attributes
    ----------
    region : str
        The name of the region that contains it, as in ``Bound.binding``.
    weight : Fraction
        Its dual weight. The weights sum to at least the constant's lower end.
    means : dict of str to Fraction
        The mean rewards of the controls whose law differs from θ's.
    coefficients : tuple of Fraction or None
        Its coefficients, in a linear class.
    entries : dict of str to tuple of Fraction, or None
        The probabilities of those controls, with categorical laws or custom rewards. Bernoulli laws have one.
    """

    region: str
    weight: Fraction
    means: dict[str, Fraction]
    coefficients: tuple[Fraction, ...] | None
    entries: dict[str, Entry] | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form."""
        document: dict[str, Any] = {
            "region": self.region,
            "weight": format_rational(self.weight),
            "means": format_values(self.means),
        }
        if self.entries is not None:
            document["entries"] = {control: format_entry(entry) for control, entry in self.entries.items()}
        if self.coefficients is None:
            return document
        return document | {"coefficients": list(map(format_rational, self.coefficients))}


@dataclass(frozen=True, eq=False, repr=False)
class RegionBound(Bound):
    """A ``Bound`` whose program has infinitely many rows. ``binding`` and ``dual`` name regions of the goal."""

    solution: RegionSolution

    @property
    def sets(self) -> None:
        """``None``, since the class is continuous."""
        return None

    @property
    def binding(self) -> tuple[str, ...]:
        """The regions whose constraint holds with equality, such as ``"u1 > u0"``."""
        return tuple(map(self._format_region, self.solution.binding_regions))

    @property
    def dual(self) -> dict[str, Fraction]:
        """The total weight of the witnesses in each region that has any."""
        weights: dict[str, Fraction] = {}
        for witness in self.solution.witnesses:
            region = self._format_region(witness.region)
            weights[region] = weights.get(region, 0) + witness.weight
        return weights

    @property
    def alternatives(self) -> tuple[Alternative, ...]:
        """The most confusing alternatives, by decreasing weight."""
        witnesses = sorted(self.solution.witnesses, key=lambda witness: witness.weight, reverse=True)
        return tuple(map(self._build_alternative, witnesses))

    def list_alternatives(self, max_items: int) -> list[tuple[str, str]]:
        """Return a labelled line for each of the most confusing alternatives."""
        witnesses = heapq.nlargest(_MAX_LISTED_ALTERNATIVES, self.solution.witnesses, key=lambda item: item.weight)
        lines = []
        for alternative in map(self._build_alternative, witnesses):
            means = [f"{control}: {format_rounded(mean)}" for control, mean in alternative.means.items()]
            lines.append(f"{format_list(means, max_items)}  (for {alternative.region})")
            if alternative.entries is not None:
                entries = [
                    f"{control}: {format_list(list(map(format_rounded, entry)), max_items)}"
                    for control, entry in islice(alternative.entries.items(), max_items)
                ]
                lines.append(f"  probabilities {'; '.join(entries)}")
            if alternative.coefficients is not None:
                lines.append(
                    f"  coefficients {format_list(list(map(format_rounded, alternative.coefficients)), max_items)}"
                )
        return [("" if index else "Most confusing ≈", line) for index, line in enumerate(lines)]

    def _format_region(self, region: Region) -> str:
        return self.goal.format_region(region, self.instance.controls)

    def _build_alternative(self, witness: RegionWitness) -> Alternative:
        instance = self.instance
        means = {}
        for control, entry in sorted(witness.entries.items()):
            mean = entry[0]
            if instance.rewards and not instance.laws_are_means:
                mean = sum(map(mul, instance.law_family.build_law(entry), instance.rewards[control]), Fraction(0))
            means[instance.controls[control]] = mean
        entries = {instance.controls[control]: entry for control, entry in sorted(witness.entries.items())}
        region = self._format_region(witness.region)
        return Alternative(
            region, witness.weight, means, witness.coefficients, None if instance.laws_are_means else entries
        )

    def to_claim(self) -> dict[str, Any]:
        """Return this bound as a claim of a certificate."""
        controls = self.instance.controls
        return self._build_goal_claim("regions") | {
            "witnesses": [witness.to_dict(controls) for witness in self.solution.witnesses],
            "multipliers": [multipliers.to_dict(controls) for multipliers in self.solution.build_multipliers()],
        }

    def to_dict(self, *, max_form_length: int | None = None) -> dict[str, Any]:
        """Return the JSON form. A closed form of more than ``max_form_length`` characters is omitted."""
        alternatives = [alternative.to_dict() for alternative in self.alternatives]
        return super().to_dict(max_form_length=max_form_length) | {"alternatives": alternatives}
