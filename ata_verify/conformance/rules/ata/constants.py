"""Parse and validate the ε, p and α that a policy declares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from math import inf
from typing import Any

import numpy as np

from ata_verify.arithmetic.decimals import format_rational
from ata_verify.conformance.monitor import Violation
from ata_verify.conformance.rules.ata.neighbourhoods import ROUNDING
from ata_verify.conformance.rules.ata.parameter_table import Parameter, ParameterTable, get_parameter_table
from ata_verify.conversion.scalars import parse_rational
from ata_verify.errors import InputError, format_value
from ata_verify.policies.protocol import Task, make_task

DECLARABLE_OPTIONS = ("epsilon", "exponent", "alpha")
ALPHA_TOLERANCE = 1e-4
"""A declared α may miss a sum of 1, and the optimal cost for the information, by this fraction."""


@dataclass(frozen=True)
class Constants:
    """The constants of one run: those that the policy declares, and the task's for the rest."""

    task: Task
    epsilon: tuple[Fraction, ...]
    exponent: Fraction
    declared_alpha: dict[int, tuple[float, ...]] = field(default_factory=dict)

    @property
    def is_task_epsilon(self) -> bool:
        """Whether the policy uses the task's ε rather than its own."""
        return self.epsilon == self.task.epsilon

    def get_alpha(self, theta: Parameter) -> tuple[float, ...]:
        """Return α(θ), for a θ whose B(θ) is not empty."""
        return self.declared_alpha.get(theta.index) or self.task.alpha_of(theta.index) or ()


def parse_constants(task: Task, declared: Mapping[str, Any]) -> Constants:
    """Return the constants in force. An illegal one raises ``Violation``, with its name as the clause."""
    parameter_table = get_parameter_table(task.instance)
    values: dict[str, Any] = {"epsilon": task.epsilon, "exponent": parse_rational(task.exponent), "alpha": {}}
    for name, parse in zip(DECLARABLE_OPTIONS, (_parse_epsilon, _parse_exponent, _parse_alpha), strict=True):
        if declared.get(name) is not None:
            try:
                values[name] = parse(declared[name], task, parameter_table)
            except InputError as error:
                raise Violation(name, str(error)) from None
    return Constants(task, values["epsilon"], values["exponent"], values["alpha"])


def _parse_list(value: Any, names: Sequence[str], description: str, missing: Any = None) -> list[Any]:
    """Return one entry for each of ``names``, from a sequence, an array, or a mapping by index or by name."""
    if isinstance(value, Mapping):
        return [value.get(i, value.get(name, value.get(str(i), missing))) for i, name in enumerate(names)]
    if isinstance(value, np.ndarray) and value.ndim:
        value = list(value)
    if isinstance(value, str) or not isinstance(value, Sequence) or len(value) != len(names):
        raise InputError(f"expected a list of {len(names)} entries for {description}, not {format_value(value)}")
    return list(value)


def _parse_epsilon(value: Any, task: Task, parameter_table: ParameterTable) -> tuple[Fraction, ...]:
    controls = task.instance.controls
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value[()]
    if isinstance(value, str) or not isinstance(value, Mapping | Sequence | np.ndarray):
        value = [value] * len(controls)
    radii = []
    for u, entry in enumerate(_parse_list(value, controls, "ε, one for each control")):
        location = f"ε of {controls[u]}"
        has_one_law = len(parameter_table.laws[u]) == 1
        radius = Fraction(2) if has_one_law and entry in (inf, "inf") else parse_rational(entry, location)
        largest = (make_task(task.instance).epsilon or ())[u]
        if isinstance(entry, float) and 0 < radius - largest <= ROUNDING:
            radius = largest  # The largest legal ε, computed in floats.
        if radius <= 0:
            raise InputError(f"{location} is {format_rational(radius)}, but it must be above 0")
        if not has_one_law and radius > largest:
            raise InputError(
                f"{location} is {format_rational(radius)}, so neighbourhoods overlap; "
                f"the maximum is {format_rational(largest)}"
            )
        radii.append(radius)
    return tuple(radii)


def _parse_exponent(value: Any, task: Task, parameter_table: ParameterTable) -> Fraction:
    exponent = parse_rational(value, "the exponent p")
    if not 1 < exponent < 1e300:
        formatted = format_value(format_rational(exponent)).strip("'")
        raise InputError(f"the exponent p is {formatted}, but K(n) = n·log(n)^p needs p > 1")
    return exponent


def _parse_alpha(value: Any, task: Task, parameter_table: ParameterTable) -> dict[int, tuple[float, ...]]:
    rows = _parse_list(value, task.instance.parameters, "α, one for each parameter")
    result = {}
    for theta in parameter_table.confusable_parameters:
        declared_rows = [
            rows[duplicate] for duplicate in parameter_table.duplicates[theta.laws] if rows[duplicate] is not None
        ]
        if not declared_rows:
            raise InputError(f"α({theta.name}) is missing, though B({theta.name}) is not empty")
        entries = _parse_list(declared_rows[0], task.instance.controls, f"α({theta.name}), one for each control", 0)
        weights = tuple(_parse_weight(entry, f"α({theta.name})") for entry in entries)
        optimal = make_task(task.instance).alpha_of(theta.index) or ()
        result[theta.index] = weights if weights == optimal else _validate_alpha(weights, optimal, theta, task)
    return result


def _parse_weight(entry: Any, location: str) -> float:
    if isinstance(entry, float):
        return entry
    weight = parse_rational(entry, location)
    return float(weight) if abs(weight) < 1e300 else inf


def _validate_alpha(
    weights: tuple[float, ...], optimal: tuple[float, ...], theta: Parameter, task: Task
) -> tuple[float, ...]:
    """Return ``weights`` normalised, if they attain the min-max of (3.3) as ``optimal`` does."""
    formatted = f"α({theta.name}) = ({', '.join(f'{weight:.6g}' for weight in weights)})"
    alpha = np.array(weights)
    if not (alpha.min() >= -ALPHA_TOLERANCE and abs(alpha.sum() - 1) <= ALPHA_TOLERANCE):
        raise InputError(f"{formatted} is not a probability vector")
    if alpha[theta.best_control] > ALPHA_TOLERANCE:
        raise InputError(f"{formatted} gives weight to the best control, {task.instance.controls[theta.best_control]}")
    alpha[theta.best_control] = 0
    alpha = alpha.clip(0) / alpha.clip(0).sum()

    parameter_table = theta.parameter_table
    probabilities = np.concatenate([parameter_table.float_laws[u][law] for u, law in enumerate(theta.laws)])
    divergences = (
        (theta.log_ratios * probabilities).reshape(len(theta.B), len(weights), parameter_table.state_count).sum(axis=2)
    )
    exact_gaps = task.instance.get_gaps(theta.index)
    gaps = np.array([float(gap / max(exact_gaps)) for gap in exact_gaps])
    # The information against the closest alternative, per unit of loss.
    efficiency, optimal_efficiency = ((divergences @ a).min() / (gaps @ a) for a in (alpha, np.array(optimal)))
    if efficiency * (1 + ALPHA_TOLERANCE) < optimal_efficiency:
        cost = (
            f"costs {optimal_efficiency / efficiency:.6g} times the constant C"
            if efficiency > 0
            else "never tests some of B"
        )
        raise InputError(f"{formatted} {cost}; an optimal α is ({', '.join(f'{weight:.6g}' for weight in optimal)})")
    return tuple(alpha.tolist())
