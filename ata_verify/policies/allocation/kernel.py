"""What OSSB and Track-and-Stop share: a planner keeps the rates and the answer current, and a kernel follows them.

A run's memory starts with the blocks of ``mean_formulas``, continues with the planner's own items, and ends with the
scalars below. A planner that needs Python sets the status ``STALE``. A compiled run then pauses until ``replan``.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from math import inf, log
from typing import Any, ClassVar, NamedTuple

from ata_verify.arithmetic.array_types import Floats
from ata_verify.bounds.mean_formulas import MeanFormulas
from ata_verify.policies.kernel import Kernel, KernelPart, KernelState, RewardSource
from ata_verify.policies.programs import FloatProgram

STEP = -1  # The number of observations.
STATUS = -2
USED_CONTROL_COUNT = -3
EXPLORATION_COUNT = -4
PLAN_KEY = -5  # For the planner's own use.
SCALAR_COUNT = 5

RUNNING = 0.0
STALE = 1.0
STOPPED = 2.0


class StoppingThreshold(NamedTuple):
    """β(t) = ``offset`` + ``log_weight``·log(``log_shift`` + t) + ``loglog_weight``·log(1 + log(t / ``rank``))."""

    offset: float
    log_weight: float = 0.0
    log_shift: float = 0.0
    loglog_weight: float = 0.0
    rank: float = 1.0


NO_THRESHOLD = StoppingThreshold(inf)


class AllocationConstants(NamedTuple):
    """The planner, its tables, and the options of the policy."""

    planner: Planner
    threshold: StoppingThreshold
    top: int
    level: float
    table: Floats  # Three-dimensional, for the planner.
    fit_growth: float  # The factor by which a use count grows between two fits.
    epsilon: float
    gamma: float


@dataclass
class PlanHistory:
    """What ``replan`` needs for one run, and keeps between its calls."""

    program: FloatProgram
    growth: float  # The factor by which the use counts grow between two costly solves.
    plans: dict[Any, Any] = field(default_factory=dict)


class Planner(MeanFormulas, KernelPart, ABC):
    """Maintains the ``RATES`` and the ``ANSWER`` of a run, and stops it."""

    can_pause: ClassVar[bool] = True

    def count_own_items(self, program: FloatProgram) -> int:
        """Return the number of floats that the planner needs after the blocks."""
        return 0

    def get_table(self, program: FloatProgram) -> Floats | None:
        """Return ``AllocationConstants.table``, if the planner has one."""
        return None

    def record(self, state: KernelState, control: int, observation: float) -> None:
        """Update the planner's own statistics. This is compiled."""

    @abstractmethod
    def refresh(self, state: KernelState, control: int) -> float:
        """Update the plan after a use of ``control``, once every control has been used. Return the run's status."""

    def replan(self, state: KernelState, history: PlanHistory) -> float:
        """Update a ``STALE`` plan, and return the run's status. This is never compiled."""
        raise NotImplementedError

    def compute_threshold(self, state: KernelState) -> float:
        """Return β at the current step."""
        offset, log_weight, log_shift, loglog_weight, rank = state.constants.threshold
        step = state.memory[STEP]
        value: float = offset
        if log_weight:
            value += log_weight * log(log_shift + step)
        if loglog_weight:
            value += loglog_weight * log(1 + log(step / rank))
        return value


class AllocationKernel(Kernel):
    """A kernel whose runs count their own steps, so that each can pause or stop. Its rewards are the observations."""

    def update(self, state: KernelState, control: int, reward: float) -> None:
        memory = state.memory
        memory[STEP] += 1
        if state.use_counts[control] == 1:
            memory[USED_CONTROL_COUNT] += 1
        state.constants.planner.record(state, control, reward)
        if memory[USED_CONTROL_COUNT] == len(state.use_counts):
            memory[STATUS] = state.constants.planner.refresh(state, control)

    def advance(self, state: KernelState, source: RewardSource, start: int, stop: int) -> None:
        for step in range(int(state.memory[STEP]), stop):
            if state.memory[STATUS] != RUNNING:
                break
            control = step if step < len(state.use_counts) else self.select(state, step)
            observation = self.sample_reward(source, control)
            state.use_counts[control] += 1
            state.reward_sums[control] += observation
            self.update(state, control, observation)

    def find_least_used(self, state: KernelState) -> int:
        """Return the first control with the fewest uses."""
        least_used = 0
        for control in range(1, len(state.use_counts)):
            if state.use_counts[control] < state.use_counts[least_used]:
                least_used = control
        return least_used
