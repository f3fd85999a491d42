"""Map each family, class and goal to its counterpart in the Coq definitions of ``templates/``."""

from collections.abc import Callable
from fractions import Fraction
from itertools import pairwise
from typing import Any

from ata_verify.arithmetic.decimals import format_rational
from ata_verify.errors import InputError
from ata_verify.model.classes import Linear, Lipschitz, Unimodal
from ata_verify.model.classes.polyhedral import Polyhedral
from ata_verify.model.goals import Goal
from ata_verify.model.instance import Instance
from ata_verify.render.coq.syntax import format_list, format_matrix, format_number, format_numbers


def _format_unimodal_arguments(model_class: Unimodal, control_count: int) -> dict[str, str]:
    if model_class.edges == tuple(pairwise(range(control_count))):
        return {"edges": f"path {control_count}"}
    return {"edges": format_list(f"({first},{second})" for first, second in model_class.edges) + "%N"}


def _format_lipschitz_arguments(model_class: Lipschitz, control_count: int) -> dict[str, str]:
    return {"L": format_rational(model_class.constant), "positions": format_numbers(model_class.positions)}


def _format_monotone_arguments(model_class: object, control_count: int) -> dict[str, str]:
    return {"control_count": f"{control_count}%N"}


def _format_polyhedral_arguments(model_class: Polyhedral, control_count: int) -> dict[str, str]:
    return {
        "constraint_matrix": format_matrix(model_class.constraint_matrix),
        "constraint_bounds": format_numbers(model_class.constraint_bounds),
    }


def _format_linear_arguments(model_class: Linear, control_count: int) -> dict[str, str]:
    return {"features": format_matrix(model_class.features)}


LAW_CONSTRUCTORS = {
    "categorical": "Finite",
    "bernoulli": "Bernoulli",
    "gaussian": "Gaussian",
    "poisson": "Poisson",
    "exponential": "Exponential",
}
"""By family: the Coq function that builds a law from a control's rewards or variance, if any, and an entry."""

SCORE_VARIANCES: dict[str, Callable[[Fraction], Fraction]] = {
    "bernoulli": lambda mean: mean * (1 - mean),
    "gaussian": lambda mean: Fraction(1),
    "poisson": lambda mean: mean,
    "exponential": lambda mean: Fraction(1),
}
"""By family: V(z) such that the derivative of I(μ, z) in Coq's ``score`` is (z − μ) / V(z), at unit variance."""

CLASS_ARGUMENTS: dict[str, Callable[[Any, int], dict[str, str]]] = {
    "finite": lambda model_class, control_count: {},
    "unstructured": lambda model_class, control_count: {},
    "unimodal": _format_unimodal_arguments,
    "lipschitz": _format_lipschitz_arguments,
    "increasing": _format_monotone_arguments,
    "decreasing": _format_monotone_arguments,
    "polyhedral": _format_polyhedral_arguments,
    "linear": _format_linear_arguments,
}
"""By class: its Coq arguments. The function of that name lists closest alternatives; capitalized, it is the class."""

CONTROL_PAIR_WORK = {"unimodal": 1 / 500, "lipschitz": 1 / 8}
"""By class whose Coq functions visit every pair of controls: the cost of a pair, in the units of ``estimate_work``."""

GOAL_TERMS: dict[str, Callable[[Any], str]] = {
    "regret": lambda goal: "Regret",
    "best-arm": lambda goal: "BestArm",
    "top-m": lambda goal: f"Top {goal.top}",
    "threshold": lambda goal: f"Threshold {format_number(goal.threshold)}",
}
"""By goal: the function that formats it as a Coq term."""


def get_law_constructor(instance: Instance) -> str:
    """Return the Coq constructor of the instance's laws, or raise ``InputError`` if its family has none."""
    if instance.family not in LAW_CONSTRUCTORS:
        raise InputError(f"the {instance.family} family has no Coq definition; use the .json certificate")
    return LAW_CONSTRUCTORS[instance.family]


def format_class_arguments(instance: Instance) -> dict[str, str]:
    """Return the Coq arguments of the instance's class by name, or raise ``InputError`` if it has no definition."""
    model_class = instance.model_class
    if model_class.name not in CLASS_ARGUMENTS:
        raise InputError(f"the {model_class.name} class has no Coq definition; use the .json certificate")
    return CLASS_ARGUMENTS[model_class.name](model_class, len(instance.controls))


def format_goal(goal: Goal) -> str:
    """Format ``goal`` as a Coq term, or raise ``InputError`` if it has no definition."""
    if goal.name not in GOAL_TERMS:
        raise InputError(f"the goal {goal.name} has no Coq definition; use the .json certificate")
    return GOAL_TERMS[goal.name](goal)


def has_custom_closest_alternatives(instance: Instance) -> bool:
    """Return whether closest alternatives need ``templates/reward_definitions.v``."""
    return not instance.model_class.is_finite and not instance.laws_are_means
