"""Track-and-Stop (Garivier and Kaufmann 2016)."""

from math import inf, sqrt
from typing import Any

import numpy as np

from ata_verify.arithmetic.array_types import Mask
from ata_verify.bounds.mean_formulas import ANSWER
from ata_verify.caller_syntax import format_option
from ata_verify.errors import InputError, format_value, suggest_name
from ata_verify.policies.allocation.kernel import STATUS, STOPPED, AllocationKernel
from ata_verify.policies.allocation.policy import DEFAULT_GROWTH, MAX_BLOCK_SIZE, AllocationPolicy
from ata_verify.policies.allocation.thresholds import THRESHOLDS
from ata_verify.policies.capabilities import Capabilities
from ata_verify.policies.kernel import KernelState
from ata_verify.policies.protocol import Task


class TrackingKernel(AllocationKernel):
    """Take a least-used control while some n < √t − K/2, and otherwise the largest t·w*(u) − n."""

    def select(self, state: KernelState, step: int) -> int:
        _, _, _, _, use_counts, _, memory, _ = state
        size = len(use_counts)
        total_rate = 0.0
        for control in range(size):
            total_rate += memory[control]
        least_used = self.find_least_used(state)
        if use_counts[least_used] < sqrt(step) - size / 2 or not total_rate > 0:
            return least_used
        most_lagging = 0
        largest_deficit = -inf
        for control in range(size):
            deficit = step * memory[control] / total_rate - use_counts[control]
            if deficit > largest_deficit:
                most_lagging, largest_deficit = control, deficit
        return most_lagging


class TrackAndStop(AllocationPolicy):
    """Track w* at the likeliest member of the class, and stop when the likelihood ratio exceeds β(t, δ).

    Parameters
    ----------
    task : Task
        A pure-exploration problem with a ``delta``, in any family and class.
    threshold : {"proved", "heuristic"}, default "proved"
        The β under which the error probability is at most δ, or log((log t + 1) / δ), which has no proof.
    growth : number or str, default 1.5
        Sets how often a costly program is fitted and solved. At 1 that is every step.

    Raises
    ------
    InputError
        If the goal is regret, the task has no ``delta``, or an option is invalid.

    Examples
    --------
    With observations that never vary, Z = t·log 2 at even t, which passes log(2t / δ) at t = 8.

    >>> import ata_verify as av
    >>> instance = av.Instance([[1, 0]], family="bernoulli", structure="unstructured")
    >>> av.simulate(instance, "track-and-stop", goal="best-arm", delta=0.1, runs=2)[0].stopping_time
    8.0
    """

    capabilities = Capabilities(conformance_rule="stopping", is_compiled=True, max_block_size=MAX_BLOCK_SIZE)
    kernel = TrackingKernel()
    fit_exponent = 1 / 20

    def __init__(self, task: Task, *, threshold: str = "proved", growth: Any = DEFAULT_GROWTH) -> None:
        if not task.goal.is_exploration or task.delta is None:
            raise InputError(
                "track-and-stop is for pure exploration; give a goal and an error probability, as in "
                f"{format_option('goal', 'best-arm')} with {format_option('delta', 0.05)}"
            )
        if not isinstance(threshold, str) or threshold not in THRESHOLDS:
            raise InputError(f"threshold is {format_value(threshold)}; {suggest_name(threshold, THRESHOLDS)}")
        super().__init__(task, growth, threshold=THRESHOLDS[threshold](task.program, task.delta))

    def should_stop(self) -> bool:
        """Return whether the statistic exceeds the threshold."""
        return bool(self.kernel_state.memory[STATUS] == STOPPED)

    def recommend(self) -> int | list[int]:
        """Return the estimate's best control; or its top m, or its controls above the threshold."""
        size = self._program.control_count
        answer = [control for control in range(size) if self.kernel_state.memory[ANSWER * size + control]]
        is_single = self._program.goal.compares_controls and self._program.top == 1
        return answer[0] if is_single and answer else answer

    def find_stopped_runs(self, batch: KernelState) -> Mask:
        return np.asarray(batch.memory[:, STATUS] == STOPPED)

    def read_answers(self, batch: KernelState) -> Mask:
        size = self._program.control_count
        return np.asarray(batch.memory[:, ANSWER * size : (ANSWER + 1) * size] > 0)
