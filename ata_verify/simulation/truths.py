"""The true parameters of a simulation, with the alternatives that ``confusable`` adds."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import cast

from ata_verify.bounds.asymptotic import solve
from ata_verify.bounds.region_solution import RegionSolution, RegionWitness
from ata_verify.bounds.results import Bound
from ata_verify.errors import InputError
from ata_verify.model.classes import ContinuousClass
from ata_verify.model.families.base import Entry
from ata_verify.model.goals import Goal, Region
from ata_verify.model.instance import Instance
from ata_verify.policies.protocol import get_tables

MAX_WITNESS_ENTRIES = 10_000_000
# How far past the boundary of its region a witness is moved, relative to its distance from θ.
_MARGINS = (*(Fraction(1, 2**exponent) for exponent in range(11)), Fraction(0))

type Changes = Mapping[int, Entry]


def select_truths(
    instance: Instance, parameters: Iterable[str] | None, confusable: bool, goal: Goal
) -> tuple[Instance, list[int]]:
    """Return the instance, extended by any witnesses, and the indices of the parameters under which to run."""
    goal.validate_table(instance)
    thetas = instance.select_parameters(parameters, allow_empty=False)
    tied = set(goal.find_tied_parameters(instance).tolist())
    if parameters is None:
        thetas = [theta for theta in thetas if theta not in tied] or thetas
    if not confusable or tied.intersection(thetas):  # The solver explains the tie.
        return instance, thetas
    if not instance.model_class.is_finite:
        return _add_witnesses(instance, thetas, goal)
    if parameters is not None:
        confusions = get_tables(instance).confusions
        alternatives = [other for theta in thetas for other in goal.find_alternatives(confusions, theta).tolist()]
        thetas += [other for other in alternatives if other not in tied]
    return instance, list(dict.fromkeys(thetas))


def _add_witnesses(instance: Instance, thetas: list[int], goal: Goal) -> tuple[Instance, list[int]]:
    """Add a parameter for each witness. A witness is almost tied, so it is moved further into its region."""
    rows = {name: instance.get_entries(theta) for theta, name in enumerate(instance.parameters)}
    bounds = solve(instance, [instance.parameters[theta] for theta in thetas], goal=goal).values()
    witnesses = [(bound.name, *witness) for bound in bounds for witness in _list_candidates(bound)]
    if (entry_count := len(witnesses) * len(instance.controls)) > MAX_WITNESS_ENTRIES:
        reason = f"witnesses × controls is {entry_count:,}, past the limit of {MAX_WITNESS_ENTRIES:,}"
        raise InputError(f"{reason}; list a few alternatives as parameters instead", parameter="confusable")
    family = instance.law_family
    for true_name, region_name, candidates in witnesses:
        for changes in candidates:
            if not all(family.min_mean <= value <= family.max_mean for entry in changes.values() for value in entry):
                continue  # Much faster than the complete test below.
            row = [changes.get(control, entry) for control, entry in enumerate(rows[true_name])]
            if _is_usable(instance, row, goal):
                name = f"{true_name}: {region_name}"
                while name in rows:
                    name += "'"
                rows[name] = row
                break
    return _replace_rows(instance, rows), [*thetas, *range(len(instance.parameters), len(rows))]


def _list_candidates(bound: Bound) -> Iterator[tuple[str, Iterator[Changes]]]:
    """Yield the name of each region that has a witness, and its alternatives from the furthest to the nearest."""
    instance, goal = bound.instance, bound.goal
    if isinstance(bound.solution, RegionSolution):
        entries = instance.get_entries(bound.theta)
        witnesses = sorted(bound.solution.witnesses, key=lambda witness: witness.weight, reverse=True)
        for witness in {witness.region: witness for witness in reversed(witnesses)}.values():
            yield goal.format_region(witness.region, instance.controls), _extrapolate(entries, witness)
    else:
        control_indices = {name: control for control, name in enumerate(instance.controls)}
        for name in bound.dual:
            yield name, _raise_control(instance, bound.theta, control_indices[name])


def _extrapolate(entries: Sequence[Entry], witness: RegionWitness) -> Iterator[Changes]:
    for margin in _MARGINS:
        yield {
            control: tuple(new + margin * (new - old) for new, old in zip(entry, entries[control], strict=True))
            for control, entry in witness.entries.items()
        }


def _raise_control(instance: Instance, theta: int, control: int) -> Iterator[Changes]:
    """Yield the closest members in which ``control`` exceeds the best mean, and the optimal controls keep theirs."""
    means = instance.get_means(theta)
    best_mean = means[int(instance.is_optimal[theta].argmax())]
    for margin in _MARGINS[:-1]:
        region = Region.above(control, best_mean + margin * (best_mean - means[control]))
        closest = cast(ContinuousClass, instance.model_class).find_closest_alternatives(means, [region])[control]
        if not instance.is_optimal[theta, list(closest)].any():
            rewards = {u: instance.rewards[u] if instance.rewards else (0, 1) for u in closest}
            yield {u: ((mean - rewards[u][0]) / (rewards[u][1] - rewards[u][0]),) for u, mean in closest.items()}


def _replace_rows(instance: Instance, rows: Mapping[str, Sequence[Entry]]) -> Instance:
    is_scalar = instance.law_family.is_scalar
    parameters = {name: [entry[0] if is_scalar else list(entry) for entry in row] for name, row in rows.items()}
    return Instance.from_dict(instance.to_dict() | {"parameters": parameters})


def _is_usable(instance: Instance, row: Sequence[Entry], goal: Goal) -> bool:
    """Return whether ``row`` is in the class, and has a unique answer."""
    try:
        return not len(goal.find_tied_parameters(_replace_rows(instance, {"t0": row})))
    except InputError:
        return False
