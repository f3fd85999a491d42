"""Refuse, from a sample of its parameters, a certificate that would be far too large. This runs before solving."""

import json
import random
from collections.abc import Iterable, Sequence

from ata_verify import checker
from ata_verify.bounds.asymptotic import parse_solve_arguments, separate_tied, solve
from ata_verify.caller_syntax import format_option
from ata_verify.conversion.scalars import format_literal
from ata_verify.errors import InputError
from ata_verify.model.goals import Goal
from ata_verify.model.instance import Instance

_MIN_SAMPLED_PARAMETERS = 1000  # With fewer, the sample would be a large part of the work.
_SAMPLE_SIZE = 64
_IGNORED_COUNT = 8  # The largest sizes in the sample count as 0, so that outliers do not cause a refusal.
_BYTES_BESIDE_DIGITS = 40  # For each number of a claim: its key, its guard digits and its exponent.


def require_estimated_size(
    instance: Instance, parameters: Iterable[str] | None, goal: Goal, digits: int | None
) -> None:
    """Raise ``InputError`` if the certificate of ``solve`` with these arguments would clearly exceed 512 MiB."""
    thetas, digit_count = parse_solve_arguments(instance, parameters, digits)
    parameter_count = len(instance.parameters)
    if parameter_count < _MIN_SAMPLED_PARAMETERS:
        return
    row_sizes = [_measure_row(instance, theta) for theta in _sample_parameters(range(parameter_count))]
    size = _extrapolate_total(row_sizes, parameter_count)
    _require_size(size, "it contains the whole instance, so list fewer parameters or round their values")

    # A claim has two ends, and at most one rate and one dual weight for each control.
    max_claim_size = (2 + 2 * len(instance.controls)) * (digit_count + _BYTES_BESIDE_DIGITS)
    if len(thetas) < _MIN_SAMPLED_PARAMETERS or size + len(thetas) * max_claim_size <= checker.MAX_BYTES:
        return
    goal.validate_table(instance)
    thetas, _ = separate_tied(instance, goal, thetas, is_selected=parameters is not None)
    names = [instance.parameters[theta] for theta in _sample_parameters(thetas)]
    bounds = solve(instance, names, goal=goal, digits=digits, jobs=1)
    size += _extrapolate_total([len(json.dumps(bound.to_claim())) for bound in bounds.values()], len(thetas))
    _require_size(
        size, f"select fewer parameters with {format_option('parameters')}, or lower {format_option('digits')}"
    )


def _sample_parameters(thetas: Sequence[int]) -> list[int]:
    return random.Random(0).sample(thetas, min(len(thetas), _SAMPLE_SIZE))


def _measure_row(instance: Instance, theta: int) -> int:
    entries = (instance.law_family.get_entry(instance.laws[law]) for law in instance.law_index[theta].tolist())
    return len(json.dumps([format_literal(value) for entry in entries for value in entry]))


def _extrapolate_total(sample_sizes: list[int], population_count: int) -> int:
    return sum(sorted(sample_sizes)[:-_IGNORED_COUNT]) * population_count // len(sample_sizes)


def _require_size(size: int, remedy: str) -> None:
    if size > checker.MAX_BYTES:
        raise InputError(f"the certificate would have about {size >> 20:,} MiB, past the limit of 512 MiB; {remedy}")
