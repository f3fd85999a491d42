"""The description of a failure, as data and as text."""

import json
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Self

from ata_verify.conformance.monitor import ProtocolError, Violation
from ata_verify.formatting import format_count

NONBREAKING_SPACE = "\0"  # A placeholder that ``format_field`` replaces after wrapping.
_LINE_WIDTH = 110
_INDENT = " " * 12
_MAX_PARAMETERS = 12
_MAX_CONTROLS = 20
_MAX_STEP_GROUPS = 150
_MAX_VALUE_LENGTH = 400


@dataclass(frozen=True)
class Failure:
    """A point at which a policy departs from its rule. Controls and states are indices, as the policy sees them.

    Attributes
    ----------
    clause, reason : str
        The name of the broken clause, and what it requires.
    protocol : bool
        Whether the policy broke the protocol rather than its rule.
    instance : mapping or None
        The instance, as from ``Instance.to_dict``.
    seed, step, line : int or None
        The task's seed, the number of observations before the choice, and the choice's line in a trace.
    history : tuple of (int, object)
        The (control, state) pairs before the choice: all ``step`` of them, or the most recent in a long trace.
    chosen : int or None
        The control that the policy selected.
    allowed : tuple of int
        The controls that the rule allows.
    assuming : tuple of str
        The variants that the earlier choices require.
    token : str
        The value of ``replay`` that reproduces the failure.
    """

    clause: str
    reason: str
    protocol: bool = False
    instance: Mapping[str, Any] | None = None
    seed: int | None = None
    step: int | None = None
    line: int | None = None
    history: tuple[tuple[int, Any], ...] = ()
    chosen: int | None = None
    allowed: tuple[int, ...] = ()
    assuming: tuple[str, ...] = ()
    token: str = ""

    @classmethod
    def from_violation(cls, violation: Violation, **location: Any) -> Self:
        """Return ``violation`` as a failure. ``location`` gives the attributes that say where it occurred."""
        if violation.instance:
            location["instance"] = violation.instance.to_dict()
        return cls(
            violation.clause,
            violation.reason,
            protocol=isinstance(violation, ProtocolError),
            chosen=violation.chosen,
            allowed=violation.allowed,
            assuming=tuple(sorted(violation.assuming)),
            **location,
        )


def format_field(label: str, text: str) -> list[str]:
    """Return the lines of ``text``, wrapped beside ``label``."""
    lines = textwrap.wrap(
        text, _LINE_WIDTH, initial_indent=f"  {label:<9} ", subsequent_indent=_INDENT, break_on_hyphens=False
    )
    return [line.replace(NONBREAKING_SPACE, " ") for line in lines]


def format_failure(failure: Failure, replay_command: str | None, *, show_parameters: bool) -> list[str]:
    """Return the lines that describe ``failure`` in a report."""
    names = failure.instance["controls"] if failure.instance else []
    lines = format_field("fault" if failure.protocol else "clause", f"{failure.clause}: {failure.reason}")
    if failure.assuming:
        lines += format_field("assuming", f"{', '.join(failure.assuming)}, which its earlier choices need")
    if failure.instance and failure.line is None:
        lines += _format_instance(failure.instance, show_parameters)
    if failure.step is not None:
        lines += format_field("history", _format_history(failure, names))
    if failure.chosen is not None:
        location = f", on line {failure.line:,}" if failure.line else ""
        lines += format_field("chose", names[failure.chosen] + location)
    elif failure.line:
        lines += format_field("line", f"{failure.line:,}")
    if failure.allowed:
        allowed = [names[u] for u in failure.allowed[:_MAX_CONTROLS]]
        if len(failure.allowed) > _MAX_CONTROLS:
            allowed.append("...")
        lines += format_field("allowed", ", ".join(allowed))
    return [*lines, f"  {'replay':<9} {replay_command}"]  # Not wrapped, so that it can be pasted.


def _format_history(failure: Failure, names: list[str]) -> str:
    if not failure.step:
        return "nothing observed yet"
    groups = [(step, len(list(repeats))) for step, repeats in groupby(failure.history)][-_MAX_STEP_GROUPS:]
    items = [f"{names[u]}→{x}×{count}" if count > 1 else f"{names[u]}→{x}" for (u, x), count in groups]
    if sum(count for _, count in groups) < failure.step:
        items.insert(0, "...")
    return f"{format_count(failure.step, 'observation')} (control→state): {' '.join(items)}"


def _format_instance(document: Mapping[str, Any], show_parameters: bool) -> list[str]:
    items = [f"{document['family']}, controls {', '.join(document['controls'][:_MAX_CONTROLS])}"]
    items += [f"{key} {_format_array(document[key])}" for key in ("variance", "rewards") if key in document]
    lines = format_field("instance", "; ".join(items))
    parameters = document["parameters"]
    if show_parameters and len(parameters) <= _MAX_PARAMETERS:
        lines += [f"{_INDENT}{name} = {_format_array(row)}" for name, row in parameters.items()]
    return lines


def _format_array(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False).replace('"', "")[:_MAX_VALUE_LENGTH]
