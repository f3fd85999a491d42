"""Accumulate the results of the runs of one test."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from ata_verify.conformance.failure import Failure
from ata_verify.conformance.monitor import UNSEEDED, Monitor, VariantSet, select_fewest_variants
from ata_verify.conformance.report import Report
from ata_verify.conformance.rules.base import Rule

_UNSEEDED_DESCRIPTION = "the same task.seed and states gave other choices, so a run cannot be repeated exactly"
_UNSEEDED_HINT = (
    "the same task.seed and states gave other choices, so the policy either does not use the seed, "
    "or keeps state between runs; a replay repeats the whole test"
)


@dataclass
class Findings:
    """The branches visited, and the sets of variants that are consistent with every run so far."""

    rule: Rule
    branches: Counter[str] = field(default_factory=Counter)
    reachable_branches: set[str] = field(default_factory=set)
    variant_sets: set[VariantSet] | None = None  # None before the first run.
    unrefuted_variant_sets: set[VariantSet] | None = None
    required_variants: set[str] = field(default_factory=set)  # By at least one run.
    undecided: str = ""
    run_count: int = 0
    step_count: int = 0
    draw_count: int = 0
    failure: Failure | None = None
    departures: dict[str, Failure] = field(default_factory=dict)
    fits: dict[str, float] = field(default_factory=dict)
    further_failure: Failure | None = None
    further_options: dict[str, float] = field(default_factory=dict)
    rewards: list[str] = field(default_factory=list)
    untested: dict[str, str] = field(default_factory=dict)
    mishandled_rewards: list[str] = field(default_factory=list)
    undecided_rewards: list[str] = field(default_factory=list)  # For lack of time.
    hint: str = ""  # It replaces the rule's own.
    comparison_count: int = 0
    planned_step_count: int = 0
    skipped_step_count: int = 0  # Of the planned steps, for lack of time.
    is_interrupted: bool = False  # By the time budget.
    is_unseeded: bool = False

    def add_run(self, monitor: Monitor) -> None:
        """Add the run that ``monitor`` has finished checking."""
        self.run_count += 1
        self.step_count += monitor.step_count
        self.comparison_count += monitor.comparison_count
        self.branches += monitor.branches
        if not self.reachable_branches.issuperset(self.rule.branches):
            self.reachable_branches |= monitor.reachable_branches
        variant_sets = monitor.variant_sets
        self.required_variants |= select_fewest_variants(variant_sets)
        self.variant_sets = _intersect_sets(self.variant_sets, variant_sets)
        self.unrefuted_variant_sets = _intersect_sets(self.unrefuted_variant_sets, monitor.unrefuted_variant_sets)

    @property
    def variants(self) -> tuple[str, ...]:
        """``rule_variants``, and ``unseeded`` if it applies."""
        return tuple(sorted((*self.rule_variants, UNSEEDED))) if self.is_unseeded else self.rule_variants

    @property
    def is_complete_pass(self) -> bool:
        """Whether the test ran to its end, visited every branch and found no violation."""
        return not (self.failure or self.missed_branches or self.is_interrupted)

    @property
    def rule_variants(self) -> tuple[str, ...]:
        """The fewest of the rule's variants that are consistent with every run."""
        variant_sets = self.variant_sets or self.unrefuted_variant_sets
        return tuple(sorted(select_fewest_variants(variant_sets))) if variant_sets else ()

    @property
    def missed_branches(self) -> tuple[str, ...]:
        """The reachable branches with fewer than ``rule.min_visits`` visits."""
        reachable = self.reachable_branches or self.rule.branches
        return tuple(
            name for name in self.rule.branches if name in reachable and self.branches[name] < self.rule.min_visits
        )

    def describe_inconsistency(self) -> str:
        """Return the reason for the clause ``consistency``: each run fits a set of variants, but no set fits all."""
        variants = ", ".join(sorted(self.required_variants))
        return f"some runs fit only with a variant ({variants}) that other runs rule out"

    def _compute_completed_fraction(self) -> float:
        if not self.is_interrupted:
            return 1.0
        return min(max(1 - self.skipped_step_count / max(self.planned_step_count, 1), 0.0), 0.99)

    def _get_hint(self) -> str:
        if self.failure is None:
            return ""
        hints = [self.hint or self.rule.get_hint(self.failure.clause), _UNSEEDED_HINT if self.is_unseeded else ""]
        return "; ".join(filter(None, hints))

    def to_report(self, **attributes: Any) -> Report:
        """Return the findings as a report, with the given further ``attributes``."""
        rule = self.rule
        relevant_branches = [name for name in rule.branches if name in self.reachable_branches or self.branches[name]]
        return Report(
            rule=rule.name,
            options=rule.given_options,
            variants=() if self.failure or self.undecided else self.variants,
            undecided=self.undecided,
            branches={name: self.branches[name] for name in relevant_branches or rule.branches},
            missed=() if self.failure else (*self.missed_branches, *self.undecided_rewards),
            failure=self.failure,
            departures={} if self.failure else self.departures,
            fits=self.fits,
            runs=self.run_count,
            steps=self.step_count,
            draws=self.draw_count,
            further_failure=self.further_failure,
            further_options=self.further_options,
            rewards=tuple(self.rewards),
            untested=self.untested,
            mishandled_rewards=tuple(self.mishandled_rewards),
            comparisons=self.comparison_count,
            completed=self._compute_completed_fraction(),
            hint=self._get_hint(),
            variant_descriptions={**rule.variants, UNSEEDED: _UNSEEDED_DESCRIPTION},
            show_parameters=rule.depends_on_parameters,
            **attributes,
        )


def _intersect_sets(current: set[VariantSet] | None, new: set[VariantSet]) -> set[VariantSet]:
    return new if current is None else current & new
