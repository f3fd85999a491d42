"""The monitor of Section IV-B. It tracks every hidden state that is consistent with the choices so far."""

from collections import Counter
from collections.abc import Mapping
from math import inf, isqrt, log
from typing import Any, Final

from ata_verify.conformance.monitor import Monitor, VariantSet, Violation, select_fewest_variants
from ata_verify.conformance.rules.ata import hidden_states as flags
from ata_verify.conformance.rules.ata.constants import parse_constants
from ata_verify.conformance.rules.ata.draws import DrawRecorder
from ata_verify.conformance.rules.ata.hidden_states import (
    HiddenState,
    ParameterState,
    SampleCounts,
    get_variant_sets,
    merge_hidden_states,
)
from ata_verify.conformance.rules.ata.messages import RatioTest, explain_branch, explain_ratio_branch
from ata_verify.conformance.rules.ata.neighbourhoods import EmpiricalMeasures, NeighbourhoodClassifier
from ata_verify.conformance.rules.ata.parameter_table import Parameter, get_parameter_table
from ata_verify.conformance.rules.ata.ratios import RatioComparator
from ata_verify.conformance.rules.frequency import PROBABILITY_TOLERANCE, FrequencyTest
from ata_verify.errors import Undecided
from ata_verify.policies.protocol import Task

BRANCHES = ("start", "C3", "C1", "C2first", "C2a", "C2b1", "C2b2a", "C2b2b")
_PRUNED_STATE_COUNT = 16
_MERGE_INTERVAL = 16  # Steps.
_FREE = "free"  # The branch for a square shortfall count with U(S(θ)) empty, which the paper leaves undefined.
_DRAW_BRANCHES = ("C2first", "C2b2b")

# From a hidden state, with the measures assigned to θ, these configurations take this branch and allow these controls.
# It is a plain tuple because several are built at every step.
type Transition = tuple[HiddenState, Parameter | None, int, str, frozenset[int]]
_CONFIGS: Final = 2
_ALLOWED: Final = 4


class SchemeMonitor(Monitor):
    """Check a run of the 1989 scheme.

    In most steps of a long run every hidden state selects u*(θ). The monitor detects such an *exploit phase* in
    advance, and only counts its steps.
    """

    def __init__(
        self,
        task: Task,
        declared: Mapping[str, Any],
        frequency_test: FrequencyTest | None = None,
        allowed_variants: VariantSet | None = None,
    ) -> None:
        super().__init__(task)
        self.parameter_table = get_parameter_table(task.instance)
        self.constants = parse_constants(task, declared)
        self.classifier = NeighbourhoodClassifier(self.parameter_table, self.constants.epsilon)
        self.measures = EmpiricalMeasures(self.classifier)
        self.ratios = RatioComparator(self.constants.exponent, self.measures.counts, self.use_counts)
        self.hidden_states = [HiddenState(flags.get_allowed_configs(allowed_variants))]
        self._draws = frequency_test and DrawRecorder(self.constants, frequency_test)
        self._controls = frozenset(range(task.n_controls))
        self._unused_controls = set(self._controls)
        self._singletons = [frozenset([u]) for u in range(task.n_controls)]
        self._supports: dict[Parameter, frozenset[int]] = {}
        self._pending_samples: list[tuple[HiddenState, Parameter, str]] = []
        self._is_pruned = False
        self._exploit_theta: Parameter | None = None
        self._exploit_control = self._exploit_until = self._exploit_steps = 0

    def check_choice(self, control: int) -> None:
        if self.step_count < self._exploit_until and control == self._exploit_control:
            self._exploit_steps += 1
            return
        if self._unused_controls:
            self._check_first_use(control)
            return
        if self._exploit_until:
            self._end_exploit_phase()
        transitions: list[Transition] = []
        for hidden_state in self.hidden_states:
            for theta, candidate_configs in self.measures.candidates:
                if configs := hidden_state.configs & candidate_configs:
                    self._add_transitions(transitions, hidden_state, theta, configs)
        matching = [transition for transition in transitions if control in transition[_ALLOWED]]
        if not matching:
            raise self._create_violation(transitions, control)
        hidden_state, theta, configs, branch, _ = matching[0]
        if theta and branch in _DRAW_BRANCHES:
            self._record_draw(transitions, theta, branch, control)
        if len(matching) == 1:
            self.hidden_states = [self._advance(hidden_state, theta, configs, branch, control)]
        else:
            self._advance_all(matching, control)
        if theta and branch in ("C1", "C2b1") and self.measures.boundary_key is None:
            self._begin_exploit_phase(theta)

    def _check_first_use(self, control: int) -> None:
        if control not in self._unused_controls:
            raise Violation(
                "start",
                "each control is used once before any is used again",
                chosen=control,
                allowed=self._unused_controls,
            )
        self._unused_controls.remove(control)
        self._branch_counts["start"] += 1

    def _begin_exploit_phase(self, theta: Parameter) -> None:
        """Find a stage up to which K stays below Λ(θ) in every configuration."""
        log_ratio = inf
        for hidden_state in self.hidden_states if len(theta.B) else ():
            parameter_state = hidden_state.parameter_states[theta.index]
            for _, samples in self.ratios.generate_samples(hidden_state.configs, theta, parameter_state):
                log_ratio = min(log_ratio, samples.log_ratio)
        self._exploit_theta, self._exploit_control = theta, theta.best_control
        self._exploit_until = self.step_count + self.ratios.count_stages_below(log_ratio, self.step_count + 2)

    def _end_exploit_phase(self) -> None:
        """Add the visits of the exploit phase to each hidden state."""
        if self._exploit_steps and self._exploit_theta:
            for hidden_state in self.hidden_states:
                hidden_state.count_exploits(self._exploit_theta, self._exploit_steps)
        self._exploit_steps = self._exploit_until = 0

    def _add_transitions(
        self, transitions: list[Transition], hidden_state: HiddenState, theta: Parameter | None, configs: int
    ) -> None:
        """Append the branches that ``configs`` take from ``hidden_state`` when the measures fit ``theta``."""
        if theta is None:
            if cycle_configs := configs & ~flags.LEAST_USED:
                controls = hidden_state.cycle.get_next_controls(self._controls, self._controls)
                transitions.append((hidden_state, None, cycle_configs, "C3", controls))
            if least_used_configs := configs & flags.LEAST_USED:
                minimum = min(self.use_counts)
                controls = frozenset([u for u, count in enumerate(self.use_counts) if count == minimum])
                transitions.append((hidden_state, None, least_used_configs, "C3", controls))
        elif theta.index in hidden_state.odd_visit_parameters:
            transitions.append((hidden_state, theta, configs, "C2a", self._singletons[theta.best_control]))
        elif not len(theta.B):
            transitions.append((hidden_state, theta, configs, "C1", self._singletons[theta.best_control]))
        elif theta.index not in hidden_state.parameter_states:
            transitions.append((hidden_state, theta, configs, "C2first", self._get_alpha_support(theta)))
        else:
            self._add_ratio_transitions(transitions, hidden_state, theta, configs)

    def _add_ratio_transitions(
        self, transitions: list[Transition], hidden_state: HiddenState, theta: Parameter, configs: int
    ) -> None:
        """Append the branches of C2b, which depend on the comparison of Λ(θ) with K."""
        parameter_state = hidden_state.parameter_states[theta.index]
        above_threshold = self.ratios.find_configs_above_threshold(configs, theta, parameter_state, self.step_count)
        if above_threshold:
            transitions.append((hidden_state, theta, above_threshold, "C2b1", self._singletons[theta.best_control]))
        below_threshold = configs & ~above_threshold
        if not below_threshold:
            return
        shortfall_count = parameter_state.shortfall_count + 1
        if isqrt(shortfall_count) ** 2 != shortfall_count:
            transitions.append((hidden_state, theta, below_threshold, "C2b2b", self._get_alpha_support(theta)))
        elif not theta.U_S:
            transitions.append((hidden_state, theta, below_threshold, _FREE, self._controls))
        else:
            for mask, permitted in ((~flags.WIDE_CYCLE, theta.U_S), (flags.WIDE_CYCLE, self._controls)):
                if subset := below_threshold & mask:
                    controls = parameter_state.cycle.get_next_controls(theta.U_S, permitted)
                    transitions.append((hidden_state, theta, subset, "C2b2a", controls))

    def _get_alpha_support(self, theta: Parameter) -> frozenset[int]:
        if theta not in self._supports:
            self._supports[theta] = frozenset(u for u, a in enumerate(self.constants.get_alpha(theta)) if a > 0)
        return self._supports[theta]

    def _advance(
        self, hidden_state: HiddenState, theta: Parameter | None, configs: int, branch: str, control: int
    ) -> HiddenState:
        """Update ``hidden_state`` in place for the choice of ``control`` in ``branch``, and return it."""
        hidden_state.configs = configs
        if self.measures.boundary_key is not None:
            hidden_state.record_classification(self.measures.boundary_key, theta)
        hidden_state.branches[branch] += 1
        if theta is None:
            if configs & ~flags.LEAST_USED:
                hidden_state.cycle = hidden_state.cycle.advance(control)
        elif branch == "C2a":
            hidden_state.odd_visit_parameters.remove(theta.index)
        elif branch != "C1":
            hidden_state.odd_visit_parameters.add(theta.index)
            if branch == "C2first":
                no_samples = SampleCounts((0,) * (len(self.use_counts) * self.parameter_table.state_count))
                hidden_state.parameter_states[theta.index] = ParameterState(no_samples, no_samples)
            elif branch != "C2b1":
                hidden_state.add_shortfall(theta, control, advances_cycle=branch == "C2b2a")
            if branch in _DRAW_BRANCHES or branch == _FREE:
                self._pending_samples.append((hidden_state, theta, branch))
        return hidden_state

    def _advance_all(self, matching: list[Transition], control: int) -> None:
        """Apply several transitions. A hidden state is copied only where its configurations take different branches."""
        groups: dict[int, tuple[HiddenState, dict[tuple[Parameter | None, str], int]]] = {}
        for hidden_state, theta, configs, branch, _ in matching:
            _, configs_by_branch = groups.setdefault(id(hidden_state), (hidden_state, {}))
            configs_by_branch[theta, branch] = configs_by_branch.get((theta, branch), 0) | configs
        self.hidden_states = []
        for hidden_state, configs_by_branch in groups.values():
            copies = [hidden_state, *(hidden_state.copy() for _ in range(len(configs_by_branch) - 1))]
            for copy, ((theta, branch), configs) in zip(copies, configs_by_branch.items(), strict=True):
                self.hidden_states.append(self._advance(copy, theta, configs, branch, control))

    def _record_draw(self, transitions: list[Transition], theta: Parameter, branch: str, control: int) -> None:
        """Add a draw from α(θ) to the frequency test, if every hidden state agrees that it is one."""
        support = self._get_alpha_support(theta)
        # Whether a choice counts as a draw must not depend on how it came out, or the test would be biased.
        is_ambiguous = any(
            controls & support and (other_theta is not theta or other_branch not in _DRAW_BRANCHES)
            for _, other_theta, _, other_branch, controls in transitions
        )
        if len(support) < 2 or is_ambiguous:
            if self._draws:
                self._draws.skip_draw(theta)
            return
        self.surprisal -= log(min(1, self.constants.get_alpha(theta)[control] + PROBABILITY_TOLERANCE))
        if self._draws:
            self._draws.add_draw(theta, branch, support, control)

    def observe(self, control: int, state: int) -> None:
        measures = self.measures
        self.step_count += 1
        self.use_counts[control] = use_count = self.use_counts[control] + 1
        measures.counts[control][state] += 1
        while self._pending_samples:
            hidden_state, theta, branch = self._pending_samples.pop()
            hidden_state.add_sample(theta, control * self.parameter_table.state_count + state, is_free=branch == _FREE)
        if use_count >= measures.next_classification[control] and measures.classify_measure(control):
            self._end_exploit_phase()
        if len(self.hidden_states) > 1:
            is_merge_due = self.step_count % _MERGE_INTERVAL == 0 and not self._exploit_until
            if is_merge_due or measures.boundary_key is not None:
                self._merge_hidden_states()

    def _merge_hidden_states(self) -> None:
        self.hidden_states = merge_hidden_states(self.hidden_states)
        if len(self.hidden_states) > self.max_hidden_states:
            # No violation can be proved from here on, so a few states are enough.
            self.max_hidden_states = _PRUNED_STATE_COUNT
            self._is_pruned = True
            del self.hidden_states[_PRUNED_STATE_COUNT:]

    def _create_violation(self, transitions: list[Transition], control: int) -> Exception:
        """Return the exception for a choice that no transition allows, explained under the fewest variants."""
        if self._is_pruned:
            return Undecided("its measures lay on boundaries too often for every hidden state to be tracked")
        assuming = select_fewest_variants(self.variant_sets)
        hidden_state, theta, configs, branch, allowed = next(
            transition for transition in transitions if assuming in get_variant_sets(transition[_CONFIGS])
        )
        if theta and branch.startswith("C2b"):
            _, samples = next(self.ratios.generate_samples(configs, theta, hidden_state.parameter_states[theta.index]))
            stage = self.step_count + 1 if configs & ~flags.THRESHOLD_INDEX else self.step_count
            test = RatioTest(samples, stage, self.ratios.compute_log_threshold(stage))
            reason = explain_ratio_branch(self.constants, hidden_state, theta, branch, test)
        else:
            reason = explain_branch(self.constants, hidden_state, theta, configs, branch)
        return Violation(branch, reason, chosen=control, allowed=allowed, assuming=assuming)

    @property
    def variant_sets(self) -> set[VariantSet]:
        return {variants for hidden_state in self.hidden_states for variants in get_variant_sets(hidden_state.configs)}

    @property
    def unrefuted_variant_sets(self) -> set[VariantSet]:
        return self.variant_sets.union(get_variant_sets(flags.BOUNDARY) if self._is_pruned else ())

    @property
    def branches(self) -> Counter[str]:
        self._end_exploit_phase()
        simplest = select_fewest_variants(self.variant_sets)
        hidden_state = next(
            candidate for candidate in self.hidden_states if simplest in get_variant_sets(candidate.configs)
        )
        visits = self._branch_counts + hidden_state.branches
        visits["C2b2b"] += visits.pop(_FREE, 0)
        return visits

    @property
    def reachable_branches(self) -> set[str]:
        return self.classifier.find_reachable_branches()
