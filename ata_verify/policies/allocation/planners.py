"""The planners: how each kind of program keeps its solution current during a run."""

from collections.abc import Callable
from math import inf
from typing import ClassVar, NamedTuple, cast

import numpy as np

from ata_verify.arithmetic.array_types import Floats
from ata_verify.bounds.mean_formulas import ANSWER, BLOCK_COUNT, MEANS
from ata_verify.policies.allocation.kernel import PLAN_KEY, RUNNING, STALE, STEP, STOPPED, PlanHistory, Planner
from ata_verify.policies.kernel import KernelState
from ata_verify.policies.programs import Allocation, Estimate, FloatProgram
from ata_verify.policies.programs.finite import FiniteProgram
from ata_verify.policies.programs.unstructured import UnstructuredProgram

_NEWTON_TOLERANCE = 1e-6
_SOLVE_TOLERANCE = 1e-2  # The sampling error of the estimate is larger.
_STEP_GROWTH_EXPONENT = 4
_MAX_SEPARATE_CONTROLS = 24  # With more, the controls share their fits, so that K does not multiply the fit count.


class MeanPlanner(Planner):
    """Keeps the empirical means, for the unstructured class of a one-parameter family."""

    can_pause: ClassVar[bool] = False

    def record(self, state: KernelState, control: int, observation: float) -> None:
        state.memory[MEANS * len(state.use_counts) + control] = state.reward_sums[control] / state.use_counts[control]


class RegretPlanner(MeanPlanner):
    """Evaluates the rates of Lai and Robbins at every step."""

    def refresh(self, state: KernelState, control: int) -> float:
        self.solve_regret(state.family, state.variances, state.memory)
        return RUNNING


class ThresholdPlanner(MeanPlanner):
    """Evaluates the rates and the statistic of the threshold goal at every step."""

    def refresh(self, state: KernelState, control: int) -> float:
        level = state.constants.level
        statistic = self.solve_threshold(state.family, state.variances, state.memory, state.use_counts, level)
        return STOPPED if statistic > self.compute_threshold(state) else RUNNING


class BestArmPlanner(MeanPlanner):
    """Solves for w* at every step, from the solution of the step before."""

    def refresh(self, state: KernelState, control: int) -> float:
        best = self.mark_top(state.memory, len(state.use_counts), 1)
        self.solve_best_arm(state.family, state.variances, state.memory, best, _NEWTON_TOLERANCE)
        return STOPPED if self.is_separated(state) else RUNNING

    def is_separated(self, state: KernelState) -> bool:
        """Return whether the statistic of the marked answer exceeds the threshold."""
        threshold = self.compute_threshold(state)
        family, variances, _, _, use_counts, _, memory, _ = state
        return self.compute_pair_statistic(family, variances, memory, use_counts, threshold) > threshold


class TopPlanner(BestArmPlanner):
    """Evaluates the statistic of top-m at every step, and solves for w* on a geometric schedule."""

    can_pause = True

    def refresh(self, state: KernelState, control: int) -> float:
        self.mark_top(state.memory, len(state.use_counts), state.constants.top)
        if self.is_separated(state):
            return STOPPED
        return STALE if state.memory[STEP] >= state.memory[PLAN_KEY] else RUNNING

    def replan(self, state: KernelState, history: PlanHistory) -> float:
        estimate = history.program.fit(state.use_counts, state.reward_sums)
        _write_plan(state, history.program, estimate, history.program.solve(estimate))
        state.memory[PLAN_KEY] = state.memory[STEP] * history.growth**0.5
        return RUNNING


class FinitePlanner(Planner):
    """Updates every likelihood at every step, and replans when another parameter becomes the likeliest.

    Its own items are each parameter's negative log-likelihood, and then whether each is an alternative to the
    estimate. ``PLAN_KEY`` is the index of the estimate plus 1.
    """

    def count_own_items(self, program: FloatProgram) -> int:
        return 2 * len(program.instance.parameters)

    def get_table(self, program: FloatProgram) -> Floats:
        return cast(FiniteProgram, program).likelihood_table

    def record(self, state: KernelState, control: int, observation: float) -> None:
        family, variances, constants, _, use_counts, _, memory, _ = state
        start = BLOCK_COUNT * len(use_counts)
        row = constants.table[control, int(observation) if family.has_states else 0]
        for theta in range(len(row)):
            if family.has_states:
                memory[start + theta] += row[theta]
            else:  # The divergence differs from the negative log-density by a term that is the same for every θ.
                memory[start + theta] += family.compute_float_divergence(observation, row[theta], variances[control])

    def refresh(self, state: KernelState, control: int) -> float:
        memory = state.memory
        start = BLOCK_COUNT * len(state.use_counts)
        parameter_count = state.constants.table.shape[2]
        likeliest = 0
        least_misfit = alternative_misfit = inf
        for theta in range(parameter_count):
            misfit = memory[start + theta]
            if misfit < least_misfit:
                likeliest, least_misfit = theta, misfit
            if memory[start + parameter_count + theta] and misfit < alternative_misfit:
                alternative_misfit = misfit
        if memory[PLAN_KEY] != likeliest + 1:
            memory[PLAN_KEY] = likeliest + 1
            return STALE
        return STOPPED if alternative_misfit > least_misfit + self.compute_threshold(state) else RUNNING

    def replan(self, state: KernelState, history: PlanHistory) -> float:
        program = cast(FiniteProgram, history.program)
        theta = int(state.memory[PLAN_KEY]) - 1
        estimate, allocation, is_alternative = program.get_solution(theta)
        _write_plan(state, program, estimate, allocation)
        if not program.goal.is_exploration:
            return RUNNING
        start = BLOCK_COUNT * program.control_count + len(is_alternative)
        state.memory[start : start + len(is_alternative)] = is_alternative.tolist()
        misfits = np.array(state.memory[start - len(is_alternative) : start])
        is_separated = misfits[is_alternative].min(initial=inf) > misfits[theta] + self.compute_threshold(state)
        return STOPPED if is_separated else RUNNING


class _Plan(NamedTuple):
    """A costly solution, and the counts at which it expires."""

    allocation: Allocation
    max_step: float
    max_costly_uses: float


class ScheduledPlanner(Planner):
    """Fits when a use count has grown by ``fit_growth``, and solves less often if that is costly.

    Its own items are the use count of each control at which to fit again, and then the counts of its states.
    ``PLAN_KEY`` counts down the uses of suboptimal controls that must precede a fit for one of them.
    """

    def count_own_items(self, program: FloatProgram) -> int:
        return program.control_count + program.reward_slopes.size

    def get_table(self, program: FloatProgram) -> Floats:
        return program.reward_table[:, :, None].copy()

    def record(self, state: KernelState, control: int, observation: float) -> None:
        if not state.family.is_scalar:
            start = (BLOCK_COUNT + 1) * len(state.use_counts)
            state.memory[start + control * state.constants.table.shape[1] + int(observation)] += 1

    def refresh(self, state: KernelState, control: int) -> float:
        memory, size = state.memory, len(state.use_counts)
        if not memory[ANSWER * size + control]:
            memory[PLAN_KEY] -= 1
            if memory[PLAN_KEY] > 0:
                return RUNNING
        return STALE if state.use_counts[control] >= memory[BLOCK_COUNT * size + control] else RUNNING

    def replan(self, state: KernelState, history: PlanHistory) -> float:
        program, size = history.program, history.program.control_count
        counts = np.array(state.use_counts, dtype=float)
        if program.family.is_scalar:
            entries = np.array(state.reward_sums) / counts
        else:
            start = (BLOCK_COUNT + 1) * size
            entries = np.reshape(state.memory[start : start + program.reward_slopes.size], (size, -1)) / counts[:, None]
        estimate = program.fit_entries(counts, entries)
        _write_plan(state, program, estimate, self._get_allocation(history, estimate, counts))
        return self.finish_fit(state, program, counts, entries, estimate)

    def finish_fit(
        self, state: KernelState, program: FloatProgram, counts: Floats, entries: Floats, estimate: Estimate
    ) -> float:
        """Schedule the next fit, and return the run's status."""
        size, growth = program.control_count, state.constants.fit_growth
        state.memory[BLOCK_COUNT * size : (BLOCK_COUNT + 1) * size] = (counts * growth).tolist()
        if size > _MAX_SEPARATE_CONTROLS:
            suboptimal_uses = float(counts[~program.build_answer_mask(estimate)].sum())
            state.memory[PLAN_KEY] = suboptimal_uses * (growth - 1) / _MAX_SEPARATE_CONTROLS
        return RUNNING

    def _get_allocation(self, history: PlanHistory, estimate: Estimate, counts: Floats) -> Allocation:
        """Return the last solution that had the answer of ``estimate`` or, if that has expired, a new one."""
        program = history.program
        if not program.is_costly or program.find_ties(estimate).any():
            return program.solve(estimate)
        step, costly_uses = counts.sum(), counts[program.compute_costs(estimate) > 0].sum()
        plan = history.plans.get(estimate.answer)
        if plan is None or step >= plan.max_step or costly_uses >= plan.max_costly_uses:
            allocation = program.solve(estimate, start=plan and plan.allocation, tolerance=_SOLVE_TOLERANCE)
            plan = _Plan(allocation, step * history.growth**_STEP_GROWTH_EXPONENT, costly_uses * history.growth)
            history.plans[estimate.answer] = plan
        return plan.allocation


class ScheduledStoppingPlanner(ScheduledPlanner):
    """Fits and tests for stopping when t has grown by ``fit_growth``. ``PLAN_KEY`` is the step of the next fit."""

    def refresh(self, state: KernelState, control: int) -> float:
        return STALE if state.memory[STEP] >= state.memory[PLAN_KEY] else RUNNING

    def finish_fit(
        self, state: KernelState, program: FloatProgram, counts: Floats, entries: Floats, estimate: Estimate
    ) -> float:
        state.memory[PLAN_KEY] = state.memory[STEP] * state.constants.fit_growth
        if program.find_ties(estimate).any():
            return RUNNING
        threshold = self.compute_threshold(state)
        return STOPPED if program.measure_evidence(counts, entries, estimate, threshold) > threshold else RUNNING


def _select_mean_planner(program: FloatProgram) -> Planner:
    if not program.goal.is_exploration:
        return RegretPlanner()
    if not program.goal.compares_controls:
        return ThresholdPlanner()
    return BestArmPlanner() if program.top == 1 else TopPlanner()


_STEPWISE_PLANNERS: dict[type[FloatProgram], Callable[[FloatProgram], Planner]] = {
    FiniteProgram: lambda _: FinitePlanner(),
    UnstructuredProgram: _select_mean_planner,
}


def select_planner(program: FloatProgram) -> Planner:
    """Return the planner that is registered for the type of ``program``. A schedule suits every program."""
    if create_planner := _STEPWISE_PLANNERS.get(type(program)):
        return create_planner(program)
    return ScheduledStoppingPlanner() if program.goal.is_exploration else ScheduledPlanner()


def _write_plan(state: KernelState, program: FloatProgram, estimate: Estimate, allocation: Allocation) -> None:
    size = program.control_count
    state.memory[:size] = (allocation.weights if program.goal.is_exploration else allocation.rates).tolist()
    state.memory[ANSWER * size : (ANSWER + 1) * size] = program.build_answer_mask(estimate).tolist()
