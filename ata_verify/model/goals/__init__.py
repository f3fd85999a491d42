"""Goals of a policy: the ``Goal`` extension point and its registry."""

from ata_verify.caller_syntax import format_option
from ata_verify.errors import InputError, format_value, suggest_name
from ata_verify.model.goals.base import Goal, Region
from ata_verify.model.goals.exploration import ExplorationGoal
from ata_verify.model.goals.regret import Regret
from ata_verify.model.goals.threshold import Threshold
from ata_verify.model.goals.top_m import BestArm, TopM

__all__ = [
    "GOALS",
    "BestArm",
    "ExplorationGoal",
    "Goal",
    "Region",
    "Regret",
    "Threshold",
    "TopM",
    "build_goal",
    "build_optional_goal",
    "require_regret",
]

GOALS: dict[str, type[Goal]] = {goal_type.name: goal_type for goal_type in (Regret, BestArm, TopM, Threshold)}


def build_goal(goal: object = None, *, top: object = None, threshold: object = None, delta: object = None) -> Goal:
    """Build the goal that the keywords of ``solve`` state. ``goal`` is a name, a ``Goal``, or ``None`` for regret.

    >>> build_goal("top-m", top=2).to_dict()
    {'name': 'top-m', 'top': 2}
    """
    keywords = {"top": top, "threshold": threshold, "delta": delta}
    given = [keyword for keyword, value in keywords.items() if value is not None]
    if isinstance(goal, Goal):
        if given:
            raise InputError(f"a Goal object has its own value; give the name {goal.name!r}", parameter=given[0])
        return goal
    goal_type = Regret if goal is None else _get_goal_type(goal)
    for keyword in given:
        if keyword not in goal_type.keywords:
            owner = next(name for name, other in GOALS.items() if keyword in other.keywords)
            reason = f"does not apply to the goal {goal_type.name}; use {format_option('goal', owner)}, or remove it"
            raise InputError(reason, parameter=keyword)
    return goal_type.from_keywords(**keywords)


def build_optional_goal(goal: object, **keywords: object) -> Goal | None:
    """Return the result of ``build_goal``, or ``None`` if no argument is given."""
    is_given = goal is not None or any(value is not None for value in keywords.values())
    return build_goal(goal, **keywords) if is_given else None


def require_regret(goal: Goal, subject: str) -> None:
    """Raise ``InputError`` if ``goal`` is an exploration goal, for which there is no ``subject``."""
    if goal.is_exploration:
        raise InputError(f"{subject} is available for regret only, not for {goal.name}", parameter="goal")


def _get_goal_type(goal: object) -> type[Goal]:
    name = goal.strip().lower().replace("_", "-") if isinstance(goal, str) else None
    if name not in GOALS:
        raise InputError(f"{format_value(goal)} is unknown; {suggest_name(goal, GOALS)}", parameter="goal")
    return GOALS[name]
