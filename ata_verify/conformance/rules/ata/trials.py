"""The scheme's trials: cases on fresh seeds, outside Hypothesis, which reuses seeds while it shrinks.

They supply the frequency test, and are long enough for faults that appear late.
"""

from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from itertools import cycle
from random import Random

from ata_verify.conformance.histories import Case, Leg, draw_seed
from ata_verify.conformance.rules.ata.parameter_table import get_parameter_table
from ata_verify.conformance.steering import Route
from ata_verify.model.instance import Instance
from ata_verify.policies.protocol import make_task


@cache
def _build_instance(*descriptions: str) -> Instance:
    """Build a Bernoulli instance from means in percent. ``40>60`` adds an alternative that raises 40 to 60."""
    parameters = {}
    for letter, description in zip("abcdefg", descriptions, strict=False):
        entries = [entry.split(">") for entry in description.split()]
        parameters[letter] = [f"{entry[0]}/100" for entry in entries]
        for u, entry in enumerate(entries):
            if len(entry) > 1:
                parameters[f"{letter}{u}"] = [*parameters[letter]]
                parameters[f"{letter}{u}"][u] = f"{entry[1]}/100"
    return Instance(parameters, family="bernoulli")


# Close laws keep Λ low, so that every other step is a draw. Each α is mixed and unequal, and far from what
# weighting by cost, reversing the divergences or taking another parameter's α would give.
_FREQUENT_DRAWS = (
    ("40>60 50 20>55", "40>80 70 55>75"),
    ("50 40>60 10 30>60 45>60",),
    ("1>20 5>15 10",),
    ("25>65 45>55 50",),
)
# Over a thousand shortfalls, to try late squares and underflow a float product; α has a share of 0.024.
_MANY_SHORTFALLS = ("50 45>55 20>80", "50 45 40")
_MANY_CONTROLS = 12
_FIRST_DRAWS = "5>95 25 20>70"  # One sample of each control is enough to land inside.


def _generate_edge_cases(rng: Random) -> Iterator[Case]:
    """Yield cases that the Hypothesis search generates too seldom."""
    for suspect in range(4):  # Each of four alternatives in turn is alone in holding Λ down.
        route = Route((Leg(0, 110, "suspect"),), seed=suspect)
        yield Case(_build_instance("50 10>90 20>90 10>80 20>80"), route, draw_seed(rng), exponent=1.25)
    wide = _build_instance("10 " * (_MANY_CONTROLS - 2) + "50 10>90")
    yield Case(wide, Route((Leg(0, 10, "skim"), Leg(0, 40, "leave"))), draw_seed(rng))
    siblings = _build_instance("50 20>80 10", "50 40 40")
    base, alternative, sibling = map(siblings.get_parameter_index, ("a", "a1", "b"))
    for other in (alternative, sibling) * 3:  # Counts and a cycle that must outlive C1 and another θ.
        visits = [(base, rng.randint(3, 9)), (other, rng.randint(2, 9)), (base, 90)]
        route = Route(tuple(Leg(theta, steps, "skim") for theta, steps in visits), draw_seed(rng))
        yield Case(siblings, route, draw_seed(rng), exponent=1.25)
    for _ in range(3):  # Squares on both sides of a period in C2b1.
        legs = [Leg(0, rng.randint(40, 70), manner) for manner in ("skim", "doubt") * 2]
        route = Route(tuple(legs), draw_seed(rng))
        yield Case(_build_instance("50 20>80 5 5 5", "50 20 45 45 45"), route, draw_seed(rng), exponent=1.25)
    for _ in range(12):  # Several free squares, with Λ so near K that each of their samples matters.
        legs = [Leg(0, rng.randint(5, 25), manner) for manner in ("doubt", "skim", "skim") * 2]
        legs.insert(rng.randint(1, 3), Leg(0, 5, "leave"))
        yield Case(_build_instance("50 20>70", "30 90"), Route(tuple(legs), draw_seed(rng)), draw_seed(rng))
    for factor in (Fraction(9_999, 10_000), Fraction(10_001, 10_000)):  # Measures very close to the boundary.
        route = Route((Leg(0, 60, "boundary"),) * 3, draw_seed(rng))
        yield Case(_build_instance("50 10>90 10", "10 50 10"), route, draw_seed(rng), (factor / 10,) * 3)
    # Λ falls below 1e-12, and then climbs to a K above 1e12, so that a floor or a ceiling on it shows.
    route = Route((Leg(0, 300, "doubt"), Leg(0, 450, "convince")), draw_seed(rng), 1000)
    yield Case(_build_instance("30 2>50"), route, draw_seed(rng), exponent=12.0)


def create_close_laws_case(rng: Random) -> Case:
    """Return a case with laws 1e-6 apart, which a comparison with a tolerance treats as equal."""
    rows = [["0.499999", "0.5", "0.25"], ["0.499999", "0.500001", "0.75"]]
    return Case(Instance(rows, family="bernoulli"), Route((Leg(0, 60, "centre"),), draw_seed(rng)), draw_seed(rng))


def generate_trials(instance: Instance | None, rng: Random) -> Iterator[Case]:
    """Yield a few long or rare cases, then without end cases that draw from α as often as possible."""
    if instance is None:
        targets = []
        for descriptions in _FREQUENT_DRAWS:
            generated = _build_instance(*descriptions)
            targets += [(generated, generated.get_parameter_index(name)) for name in "ab"[: len(descriptions)]]
        first_draw_targets = [(_build_instance(_FIRST_DRAWS), 0)] * 5
    else:
        confusable_parameters = [theta.index for theta in get_parameter_table(instance).confusable_parameters]
        mixed = [
            t for t in confusable_parameters if sum(factor > 0 for factor in make_task(instance).alpha[t] or ()) > 1
        ]
        pool = mixed or confusable_parameters or [0]
        targets = [(instance, theta) for theta in rng.sample(pool, min(6, len(pool)))]
        first_draw_targets = targets[:1] * 3

    def create_case(target: tuple[Instance, int], *legs: tuple[int, str]) -> Case:
        route = Route(tuple(Leg(target[1], *leg) for leg in legs), draw_seed(rng), 4000)
        # Few measures land on the boundaries of this ε, so the monitor is sure which choices are draws.
        epsilon = tuple(radius * Fraction(97, 100) for radius in make_task(target[0]).epsilon or ())
        return Case(target[0], route, draw_seed(rng), epsilon)

    yield create_case(targets[0], (400, "doubt"))
    yield create_case(targets[-1], (700, "skim"), (200, "leave"), (1400, "skim"))
    last_instance, _ = targets[-1]
    top_parameter = int(last_instance.best_rank.argmax())  # It has the largest best mean, so its B is empty.
    yield create_case((last_instance, top_parameter), (300, "wander"))
    if instance is None:
        yield from _generate_edge_cases(rng)
        yield create_case((_build_instance(*_MANY_SHORTFALLS), 0), (2500, "doubt"), (700, "skim"))
    for target in cycle(targets):
        yield create_case(target, (160, "doubt"))
        yield from (create_case(short_target, (1, "doubt")) for short_target in first_draw_targets)


def create_coverage_case(instance: Instance | None, branch: str, steps: int, rng: Random) -> Case:
    """Return a case of about ``steps`` steps that is steered to ``branch``."""
    instance = instance or _build_instance("50 20>80", "50 40")
    confusable_parameters = [
        theta for theta in get_parameter_table(instance).confusable_parameters if theta.U_S or branch != "C2b2a"
    ]
    if branch in ("C1", "C3") or not confusable_parameters:
        manner = "centre" if branch == "C1" else rng.choice(["boundary", "leave"])
        theta = int(instance.best_rank.argmax()) if branch == "C1" else rng.randrange(len(instance.parameters))
        legs = [Leg(theta, 20 if branch == "C1" else steps // 20, manner)]
    else:
        # Λ rises fastest where even the closest alternative is far.
        theta = max(confusable_parameters[:200], key=lambda candidate: candidate.log_ratios.max(axis=1).min()).index
        legs = [Leg(theta, 40, "doubt")]
        if branch == "C2b1":
            legs = [Leg(theta, steps, "convince"), Leg(theta, steps // 2, "sample")]
    return Case(instance, Route(tuple(legs), draw_seed(rng), 2 * steps), draw_seed(rng), exponent=1.25)
