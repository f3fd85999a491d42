"""The internal state of the scheme, as far as it can be inferred from its choices.

A *configuration* sets six flags: each of the five variants, and whether the sample of a free choice enters Λ. A set
of the 64 configurations, ``configs``, is a bit mask. A ``HiddenState`` is one candidate for the policy's state,
with the configurations under which the history leads to it.
"""

from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from ata_verify.conformance.monitor import VariantSet
from ata_verify.conformance.rules.ata.parameter_table import Parameter

VARIANTS = {
    "boundary": "a measure exactly on a neighbourhood's boundary is classified either way",
    "threshold-index": "K(n) in place of K(n+1)",
    "all-samples": "Λ is taken over every sample",
    "least-used": "C3 takes a least-used control",
    "wide-cycle": "C2b2a cycles over a fixed superset of U(S(θ))",
}
_FLAGS = (*VARIANTS, "free sample enters")
_CONFIGS = range(2 ** len(_FLAGS))

ALL_CONFIGS = 2 ** len(_CONFIGS) - 1
_CONFIGS_WITH_FLAG = {flag: sum(1 << config for config in _CONFIGS if config >> i & 1) for i, flag in enumerate(_FLAGS)}
BOUNDARY, THRESHOLD_INDEX, ALL_SAMPLES, LEAST_USED, WIDE_CYCLE, FREE_SAMPLE_COUNTS = _CONFIGS_WITH_FLAG.values()


def get_allowed_configs(variants: VariantSet | None) -> int:
    """Return the configurations that use no variant outside ``variants``; all of them for ``None``."""
    configs: int = ALL_CONFIGS
    for name in () if variants is None else set(VARIANTS) - variants:
        configs &= ~_CONFIGS_WITH_FLAG[name]
    return configs


@cache
def get_variant_sets(configs: int) -> frozenset[VariantSet]:
    """Return the set of variants of each configuration in ``configs``."""
    return frozenset(
        frozenset(name for i, name in enumerate(VARIANTS) if config >> i & 1)
        for config in _CONFIGS
        if configs >> config & 1
    )


class Cycle(NamedTuple):
    """A round robin whose order is inferred from its choices. ``position`` is ``None`` until a control repeats."""

    order: tuple[int, ...] = ()
    position: int | None = None

    def get_next_controls(self, required: frozenset[int], permitted: frozenset[int]) -> frozenset[int]:
        """Return the possible next controls of a cycle that contains ``required`` and lies within ``permitted``."""
        if self.position is not None:
            return frozenset([self.order[self.position]])
        return permitted.difference(self.order).union(self.order[:1] if required.issubset(self.order) else ())

    def advance(self, control: int) -> Cycle:
        """Return the cycle after it selects ``control``."""
        if control in self.order:
            return Cycle(self.order, (self.order.index(control) + 1) % len(self.order))
        return Cycle((*self.order, control))


class SampleCounts(NamedTuple):
    """Counts indexed by ``u·state_count + x``, their log Λ, and the index in B(θ) that attains it."""

    counts: tuple[int, ...]
    log_ratio: float = 0.0
    closest_alternative: int = 0

    @staticmethod
    def from_counts(counts: list[int], theta: Parameter) -> SampleCounts:
        """Return ``counts`` with their likelihood ratio (4.7)."""
        ratios = theta.log_ratios.dot(counts)
        closest_alternative = int(ratios.argmin())
        return SampleCounts(tuple(counts), float(ratios[closest_alternative]), closest_alternative)

    def add_sample(self, cell: int, theta: Parameter) -> SampleCounts:
        """Return these counts with one more sample in ``cell``."""
        counts = list(self.counts)
        counts[cell] += 1
        return SampleCounts.from_counts(counts, theta)


class ParameterState(NamedTuple):
    """The scheme's state for one θ, apart from the parity of its visits.

    ``drawn`` counts the samples of draws from α(θ), and ``drawn_and_free`` also those of free choices. A *shortfall*
    is an odd-numbered visit at which Λ ≤ K. ``cycle`` is the round robin over U(S(θ)).
    """

    drawn: SampleCounts
    drawn_and_free: SampleCounts
    shortfall_count: int = 0
    cycle: Cycle = Cycle()


@dataclass(slots=True)
class HiddenState:
    """One candidate for the policy's state. A θ is in ``parameter_states`` from its first visit on.

    ``classifications`` records how each boundary point so far was classified. It becomes ``None`` once one point has
    been classified in two ways.
    """

    configs: int
    cycle: Cycle = field(default_factory=Cycle)
    odd_visit_parameters: set[int] = field(default_factory=set)
    parameter_states: dict[int, ParameterState] = field(default_factory=dict)
    branches: Counter[str] = field(default_factory=Counter)
    classifications: dict[object, Parameter | None] | None = field(default_factory=dict)

    def copy(self) -> HiddenState:
        """Return an independent copy."""
        classifications = None if self.classifications is None else dict(self.classifications)
        return HiddenState(
            self.configs,
            self.cycle,
            set(self.odd_visit_parameters),
            dict(self.parameter_states),
            self.branches.copy(),
            classifications,
        )

    def record_classification(self, point: object, theta: Parameter | None) -> None:
        """Record that the measures at the boundary ``point`` were assigned to ``theta``."""
        if self.classifications is not None and self.classifications.setdefault(point, theta) is not theta:
            self.classifications = None

    def add_shortfall(self, theta: Parameter, control: int, *, advances_cycle: bool) -> None:
        """Count a shortfall at θ, at which ``control`` was selected."""
        drawn, drawn_and_free, shortfall_count, cycle = self.parameter_states[theta.index]
        if advances_cycle:
            cycle = cycle.advance(control)
        self.parameter_states[theta.index] = ParameterState(drawn, drawn_and_free, shortfall_count + 1, cycle)

    def add_sample(self, theta: Parameter, cell: int, *, is_free: bool) -> None:
        """Add to Λ(θ) the sample in ``cell``, from a draw or a free choice."""
        drawn, drawn_and_free, shortfall_count, cycle = self.parameter_states[theta.index]
        has_no_free_sample = drawn is drawn_and_free
        drawn_and_free = drawn_and_free.add_sample(cell, theta)
        if not is_free:
            drawn = drawn_and_free if has_no_free_sample else drawn.add_sample(cell, theta)
        self.parameter_states[theta.index] = ParameterState(drawn, drawn_and_free, shortfall_count, cycle)

    def count_exploits(self, theta: Parameter, visit_count: int) -> None:
        """Add ``visit_count`` visits to θ, at each of which the rule selects u*(θ)."""
        if len(theta.B):
            even_visits = (visit_count + (theta.index in self.odd_visit_parameters)) // 2
            self.branches.update({"C2a": even_visits, "C2b1": visit_count - even_visits})
            if visit_count % 2:
                self.odd_visit_parameters ^= {theta.index}
        else:
            self.branches["C1"] += visit_count


def merge_hidden_states(hidden_states: list[HiddenState]) -> list[HiddenState]:
    """Merge equal states, and sort the plausible ones first: float code classifies a point consistently."""
    distinct: dict[object, HiddenState] = {}
    for hidden_state in hidden_states:
        classifications = (
            None if hidden_state.classifications is None else frozenset(hidden_state.classifications.items())
        )
        key = (
            hidden_state.cycle,
            frozenset(hidden_state.odd_visit_parameters),
            frozenset(hidden_state.parameter_states.items()),
            classifications,
        )
        distinct.setdefault(key, hidden_state).configs |= hidden_state.configs
    return sorted(
        distinct.values(),
        key=lambda hidden_state: (not hidden_state.configs & ~BOUNDARY, hidden_state.classifications is None),
    )
