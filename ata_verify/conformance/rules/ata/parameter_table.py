"""The notation of Section IV-A for one instance: u*, B, U(S) and likelihood ratios.

The monitor must be independent of the built-in scheme, so the sets are computed here from (4.2) to (4.4).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import cached_property

import numpy as np

from ata_verify.arithmetic.array_types import Floats, Indices
from ata_verify.caller_syntax import format_option
from ata_verify.errors import InputError, format_value
from ata_verify.model import assumptions
from ata_verify.model.instance import Instance
from ata_verify.policies.protocol import TaskTables, make_task


@dataclass(frozen=True, eq=False)
class Parameter:
    """One θ, which also represents its duplicates."""

    index: int
    name: str
    laws: tuple[int, ...]  # By control, an index into ``ParameterTable.laws[u]``.
    best_control: int
    B: Indices
    U_S: frozenset[int]
    parameter_table: ParameterTable

    @cached_property
    def log_ratios(self) -> Floats:
        """log p(x; u, θ)/p(x; u, θ') as ``[θ' in B, u·state_count + x]``; 0 at a state that cannot occur."""
        log_probabilities = self.parameter_table.log_probabilities
        return np.asarray(log_probabilities[self.index] - log_probabilities[self.B])

    def ratio_exceeds_threshold(self, counts: Sequence[int], stage: int, exponent: Fraction) -> bool:
        """Return whether Λ(θ) > K(stage), in 80 digits. Λ is rational and K is not, so they are never equal."""
        instance = self.parameter_table.instance
        state_count = self.parameter_table.state_count

        def compute_log_likelihood(theta: int) -> Decimal:
            total = Decimal()
            for cell, count in enumerate(counts):
                if count:
                    u, x = divmod(cell, state_count)
                    p = instance.get_law(theta, u)[x]
                    total += count * (Decimal(p.numerator) / p.denominator).ln()
            return total

        with localcontext(prec=80):
            log_ratio = compute_log_likelihood(self.index) - max(map(compute_log_likelihood, self.B.tolist()))
            log_stage = Decimal(stage).ln()
            return log_ratio > log_stage + log_stage.ln() * exponent.numerator / exponent.denominator


class ParameterTable:
    """The distinct laws of each control, and the parameter that has each combination of them."""

    def __init__(self, tables: TaskTables) -> None:
        self.instance = instance = tables.instance
        _validate_assumptions(instance)
        self.laws: list[list[tuple[Fraction, ...]]] = []
        columns = []
        for column in instance.law_index.T.tolist():
            sorted_laws = sorted(set(column), key=lambda index: instance.laws[index])
            indices = {law: i for i, law in enumerate(sorted_laws)}
            self.laws.append([instance.laws[law] for law in sorted_laws])
            columns.append([indices[law] for law in column])
        self.float_laws = [[tuple(map(float, law)) for law in laws] for laws in self.laws]
        self.first_probabilities = [[law[0] for law in laws] for laws in self.float_laws]
        self.supports = [[x for x, p in enumerate(laws[0]) if p] for laws in self.laws]
        self.state_count = len(self.laws[0][0])
        self.rows = np.array(columns).T
        self.best_control = instance.is_optimal.argmax(axis=1)
        self.duplicates: dict[tuple[int | None, ...], list[int]] = {}
        for theta, row in enumerate(self.rows.tolist()):
            self.duplicates.setdefault(tuple(row), []).append(theta)
        self._parameters: dict[int, Parameter] = {}

    @cached_property
    def log_probabilities(self) -> Floats:
        """log p(x; u, θ) as ``[θ, u·state_count + x]``."""
        probabilities = np.hstack([np.array(laws)[self.rows[:, u]] for u, laws in enumerate(self.float_laws)])
        return np.asarray(np.log(np.where(probabilities > 0, probabilities, 1)))

    def get_parameter(self, theta: int) -> Parameter:
        """Return the parameter of index ``theta``, or its first duplicate."""
        if theta not in self._parameters:
            row = self.rows[theta]
            best = int(self.best_control[theta])
            representative = self.duplicates[tuple(row.tolist())][0]
            if representative != theta:
                return self.get_parameter(representative)
            same_law_on_best = self.rows[:, best] == row[best]
            differs_in_S = (self.rows[same_law_on_best & (self.best_control == best)] != row).any(axis=0)
            self._parameters[theta] = Parameter(
                index=theta,
                name=self.instance.parameters[theta],
                laws=tuple(row.tolist()),
                best_control=best,
                B=np.flatnonzero(same_law_on_best & (self.best_control != best)),
                U_S=frozenset(np.flatnonzero(differs_in_S).tolist()),
                parameter_table=self,
            )
        return self._parameters[theta]

    def find_parameter(self, laws: tuple[int | None, ...]) -> Parameter | None:
        """Return the parameter that has ``laws``, if there is one."""
        group = self.duplicates.get(laws)
        return self.get_parameter(group[0]) if group else None

    @cached_property
    def confusable_parameters(self) -> list[Parameter]:
        """The parameters whose B is not empty."""
        parameters = [self.get_parameter(group[0]) for group in self.duplicates.values()]
        return [theta for theta in parameters if len(theta.B)]


def get_parameter_table(instance: Instance) -> ParameterTable:
    """Return the cached table of ``instance``. Raise ``InputError`` if the scheme is undefined on it."""
    return make_task(instance).tables.get_or_build(ParameterTable)


def create_not_finite_error(description: str) -> InputError:
    """Return the error for an instance, of the given ``description``, with infinitely many states or parameters."""
    return InputError(
        f"the rule ata needs finitely many parameters and states, but this instance is {description}; "
        f"list parameters with finitely many states, or change {format_option('rule')}"
    )


def _validate_assumptions(instance: Instance) -> None:
    if not instance.model_class.is_finite:
        raise create_not_finite_error(f"a continuous ({instance.model_class.name}) class")
    if not instance.law_family.has_states:
        raise create_not_finite_error(instance.family)
    for theta in assumptions.find_ties(instance)[:1].tolist():
        raise InputError(
            f"the rule ata needs a unique best control, but {format_value(instance.parameters[theta])} has a tie; "
            "break the tie or remove that parameter"
        )
    for violation in assumptions.find_support_violations(instance)[:1]:
        raise InputError(
            f"the rule ata needs (2.5), but control {format_value(instance.controls[violation.control])} has a state "
            f"that is impossible under {format_value(instance.parameters[violation.impossible[0]])} but not under "
            f"{format_value(instance.parameters[violation.possible[0]])}; give all its laws the same support"
        )
