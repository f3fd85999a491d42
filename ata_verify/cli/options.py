"""Options that several commands share. The library functions that receive their values validate them."""

import argparse
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ata_verify.errors import InputError, format_value

if TYPE_CHECKING:
    from ata_verify.model.goals import Goal


def add_json_option(parser: argparse.ArgumentParser) -> None:
    """Add ``--json``."""
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def add_theta_option(parser: argparse.ArgumentParser) -> None:
    """Add ``--theta``, which selects parameters."""
    parser.add_argument("--theta", action="append", metavar="NAME", help="only this parameter; may be repeated")


def add_digits_option(parser: argparse.ArgumentParser) -> None:
    """Add ``--digits``."""
    parser.add_argument(
        "--digits", metavar="N", help="significant digits to prove (default: 15; 6 for convex programs)"
    )


def add_goal_options(parser: argparse.ArgumentParser, *, has_delta: bool = True, has_delta_list: bool = False) -> None:
    """Add ``--goal`` and the options that belong to some goal."""
    from ata_verify.model.goals import GOALS

    group = parser.add_argument_group("the goal")
    exploration_names = ", ".join(name for name, goal_type in GOALS.items() if goal_type.is_exploration)
    goal_help = f"regret (default), or an exploration goal: {exploration_names}"
    group.add_argument("--goal", metavar="NAME", help=goal_help)
    group.add_argument("--top", metavar="M", help="for top-m: the number of controls to find")
    group.add_argument("--threshold", metavar="X", help="for threshold: find the controls with a mean reward above X")
    if has_delta:
        detail = "or several: D,D,..." if has_delta_list else "which gives a number of samples"
        group.add_argument("--delta", metavar="D", help=f"for an exploration goal: the error probability, {detail}")


def parse_goal(arguments: argparse.Namespace) -> Goal:
    """Return the goal that the options of ``add_goal_options`` state."""
    from ata_verify.model.goals import build_goal

    delta = getattr(arguments, "delta", None)
    return build_goal(arguments.goal, top=arguments.top, threshold=arguments.threshold, delta=delta)


def add_runs_option(parser: argparse.ArgumentParser) -> None:
    """Add ``--runs``."""
    parser.add_argument("--runs", default=100, metavar="R", help="independent runs (default: 100)")


def add_seed_option(parser: argparse.ArgumentParser) -> None:
    """Add ``--seed``."""
    parser.add_argument("--seed", default=0, metavar="N", help="the same seed gives the same result (default: 0)")


def add_jobs_option(parser: argparse.ArgumentParser) -> None:
    """Add ``--jobs``."""
    parser.add_argument("--jobs", metavar="J", help="processes to use (default: every core, for long jobs)")


def add_timeout_option(parser: argparse.ArgumentParser) -> None:
    """Add ``--timeout``."""
    from ata_verify.policies.watchdog import DEFAULT_TIMEOUT

    help_text = f"seconds allowed for each call of your own policy (default: {DEFAULT_TIMEOUT:g})"
    parser.add_argument("--timeout", default=DEFAULT_TIMEOUT, metavar="S", help=help_text)


def parse_list(text: str) -> list[str]:
    """Split a list that commas separate."""
    return [item.strip() for item in text.split(",")]


def parse_assignments(assignments: Iterable[str] | None, flag: str, *, key_noun: str, example: str) -> dict[str, str]:
    """Parse the KEY=VALUE arguments of a repeatable ``flag``. ``key_noun`` and ``example`` appear in errors.

    >>> parse_assignments(["a = 1", "b=x>=2"], "--set", key_noun="symbol", example="eps=1/100")
    {'a': '1', 'b': 'x>=2'}
    """
    values: dict[str, str] = {}
    for assignment in assignments or ():
        key, _, value = map(str.strip, assignment.partition("="))
        if not key or not value:
            remedy = f"write a {key_noun} and its value, as in {flag} {example}"
            raise InputError(f"{flag} {format_value(assignment)}: {remedy}")
        if key in values:
            raise InputError(f"{flag}: {format_value(key)} is given twice; keep one value")
        values[key] = value
    return values
