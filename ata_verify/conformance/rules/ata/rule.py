"""The ``Rule`` of the 1989 scheme."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from random import Random
from typing import TYPE_CHECKING, Any, ClassVar

from ata_verify.caller_syntax import format_option
from ata_verify.conformance.histories import Case, History, Responder
from ata_verify.conformance.monitor import Monitor, VariantSet, Violation
from ata_verify.conformance.rules.ata import trials
from ata_verify.conformance.rules.ata.constants import DECLARABLE_OPTIONS, parse_constants
from ata_verify.conformance.rules.ata.foci import FOCI
from ata_verify.conformance.rules.ata.hidden_states import VARIANTS
from ata_verify.conformance.rules.ata.monitor import BRANCHES, SchemeMonitor
from ata_verify.conformance.rules.ata.parameter_table import create_not_finite_error, get_parameter_table
from ata_verify.conformance.rules.ata.route_controller import RouteController
from ata_verify.conformance.rules.base import Rule, parse_declaration
from ata_verify.conformance.rules.frequency import FrequencyTest
from ata_verify.conformance.steering import Route
from ata_verify.conversion.scalars import parse_rational
from ata_verify.errors import InputError
from ata_verify.model.families import Family
from ata_verify.model.instance import Instance
from ata_verify.policies.protocol import Task, make_task

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


class SchemeRule(Rule):
    """The scheme of Section IV-B, with any legal ε, p and α."""

    name = "ata"
    branches = BRANCHES
    clauses = (*DECLARABLE_OPTIONS, *BRANCHES, "frequency", "consistency")
    variants = VARIANTS
    branching_variants = ("boundary",)
    default_options: ClassVar[Mapping[str, Any]] = dict.fromkeys(DECLARABLE_OPTIONS)
    declarable_options = DECLARABLE_OPTIONS
    foci = tuple(FOCI)
    depends_on_parameters = True
    search_steps = 32_000
    trial_steps = 24_000

    def parse_option(self, key: str, value: Any) -> Any:
        # Legality depends on the instance, so it is checked in ``_resolve_options``.
        if key != "exponent":
            return parse_declaration(value, f"option {key}")
        parse_rational(value, "option exponent")
        return value

    def _resolve_options(self, instance: Instance) -> dict[str, Any]:
        """Return ε, p and α on ``instance``, as the keywords of ``make_task``."""
        try:
            constants = parse_constants(make_task(instance), self.options)
        except Violation as violation:
            raise InputError(f"option {violation.clause}: {violation.reason}") from None
        alpha = None
        if constants.declared_alpha:
            table = get_parameter_table(instance)
            representatives = map(table.get_parameter, range(len(instance.parameters)))
            alpha = [constants.declared_alpha.get(theta.index) for theta in representatives]
        return {"epsilon": constants.epsilon, "exponent": float(constants.exponent), "alpha": alpha}

    def apply_options(self, case: Case) -> Case:
        keys = [key for key in ("epsilon", "exponent") if self.options[key] is not None]
        if not keys:
            return case
        values = self._resolve_options(case.instance)
        return replace(case, **{key: values[key] for key in keys})

    def validate_instance(self, instance: Instance) -> None:
        get_parameter_table(instance)

    def validate_generation(self, family: Family) -> None:
        for key in ("epsilon", "alpha"):
            if self.options[key] is not None:
                remedy = f"add {format_option('instance')}, or let the policy declare it"
                raise InputError(f"option {key} is specific to one instance; {remedy}")
        if not family.has_states:
            raise create_not_finite_error(family.name)

    def create_task(self, case: Case) -> Task:
        # α is computed here, so that solving for it does not count towards the policy's timeout.
        alpha = case.task.alpha if self.options["alpha"] is None else self._resolve_options(case.instance)["alpha"]
        return make_task(case.instance, case.seed, epsilon=case.epsilon, exponent=case.exponent, alpha=alpha or None)

    def create_monitor(
        self,
        task: Task,
        declared: Mapping[str, Any],
        frequency_test: FrequencyTest | None,
        allowed_variants: VariantSet | None,
    ) -> Monitor:
        return SchemeMonitor(task, declared, frequency_test, allowed_variants)

    def create_responder(self, history: History, monitor: Monitor) -> Responder:
        if isinstance(history, Route) and isinstance(monitor, SchemeMonitor):
            return RouteController(history, monitor).respond
        return super().create_responder(history, monitor)

    def create_instance_strategy(self, family: Family, focus: str | None) -> SearchStrategy[Instance]:
        from ata_verify.conformance.rules.ata import strategies

        return strategies.choose_focus(focus).flatmap(strategies.draw_instance)

    def create_history_strategy(self, instance: Instance, focus: str | None, stretch: int) -> SearchStrategy[History]:
        from ata_verify.conformance.rules.ata import strategies

        return strategies.choose_focus(focus).flatmap(lambda drawn: strategies.draw_route(instance, drawn, stretch))

    def create_case_strategy(
        self, instance: Instance | None, family: Family, focus: str | None, stretch: int
    ) -> SearchStrategy[Case]:
        from ata_verify.conformance.rules.ata import strategies

        return strategies.draw_case(instance, strategies.choose_focus(focus), stretch)

    def generate_trials(
        self, instance: Instance | None, family: Family, rng: Random, first_monitor: Monitor | None = None
    ) -> Iterator[Case]:
        # A fixed ε that the policy declares would be illegal between laws that are this close.
        uses_task_epsilon = isinstance(first_monitor, SchemeMonitor) and first_monitor.constants.is_task_epsilon
        if instance is None and uses_task_epsilon:
            yield trials.create_close_laws_case(rng)
        yield from trials.generate_trials(instance, rng)

    def create_coverage_case(
        self, instance: Instance | None, family: Family, branch: str, step_count: int, rng: Random
    ) -> Case:
        return trials.create_coverage_case(instance, branch, step_count, rng)

    def get_hint(self, clause: str) -> str:
        if clause in BRANCHES and clause != "start":
            return "a policy that picks its own epsilon, exponent or alpha must declare them"
        return ""
