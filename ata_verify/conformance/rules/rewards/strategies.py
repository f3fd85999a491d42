"""Hypothesis strategies for a ``RewardRule``."""

from fractions import Fraction

from hypothesis import strategies as st

from ata_verify.conformance.histories import Case, Drift, History, Leg
from ata_verify.conformance.rules.base import Rule
from ata_verify.conformance.rules.common_strategies import SEEDS, choose_from, get_cached_instance
from ata_verify.model.families import Domain, Family
from ata_verify.model.instance import Instance

_MEAN_REGIMES = (  # In percent of the range of means.
    (50, 20, 80, 35, 65, 10, 90),  # Spread out.
    (50, 45, 55, 60, 40),  # Close together.
    (0, 2, 5, 10),  # Rare successes.
    (100, 98, 95, 90),  # Rare failures.
    (0, 100, 50, 90, 60),  # Deterministic controls.
)


def _get_mean_range(domain: Domain) -> tuple[int, int]:
    """Return a bounded interval of valid means."""
    if domain.lower is None:
        return -1, 2
    if domain.upper is not None:
        return domain.lower, domain.upper
    return (domain.lower + 1, domain.lower + 3) if domain.excludes_lower else (domain.lower, domain.lower + 4)


@st.composite
def draw_instance(draw: st.DrawFn, family: Family) -> Instance:
    """Draw an instance with one to three parameters, whose means come from one regime."""
    controls = range(draw(choose_from([2, 2, 2, 3, 3, 4, 5, 8])))
    percents = choose_from(draw(choose_from(_MEAN_REGIMES)))
    low, high = _get_mean_range(family.domain)
    rows = tuple(
        tuple(low + (high - low) * Fraction(draw(percents), 100) for _ in controls)
        for _ in range(draw(st.integers(1, 3)))
    )
    variance = tuple(draw(choose_from([1, 0.25, 4])) for _ in controls) if family.has_variance else None
    return get_cached_instance(family.name, rows, None, variance)


@st.composite
def draw_drift(draw: st.DrawFn, rule: Rule, instance: Instance, stretch: int) -> History:
    """Draw one to three legs, after a leg for the warm-up of ``rule``."""
    legs = [
        Leg(
            theta=draw(choose_from(range(len(instance.parameters)))),
            steps=stretch * draw(choose_from([4, 10, 25, 60, 150])),
            manner=draw(choose_from(["sample", "sample", "alike"])),
        )
        for _ in range(draw(st.integers(1, 3)))
    ]
    warmup_leg = legs[0]._replace(steps=rule.count_initial_steps(instance))
    return Drift((warmup_leg, *legs), draw(SEEDS))


@st.composite
def draw_case(draw: st.DrawFn, rule: Rule, instance: Instance | None, family: Family, stretch: int) -> Case:
    """Draw a drift and a seed, and an instance unless one is given."""
    instance = instance or draw(draw_instance(family))
    return Case(instance, draw(draw_drift(rule, instance, stretch)), draw(SEEDS))
