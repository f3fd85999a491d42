"""The base class of OSSB and Track-and-Stop."""

from math import log1p
from typing import Any, ClassVar

import numpy as np

from ata_verify.bounds.mean_formulas import BLOCK_COUNT
from ata_verify.policies.allocation.kernel import (
    NO_THRESHOLD,
    SCALAR_COUNT,
    STALE,
    STATUS,
    AllocationConstants,
    PlanHistory,
    StoppingThreshold,
)
from ata_verify.policies.allocation.planners import select_planner
from ata_verify.policies.kernel import KernelPolicy, KernelState, parse_constant
from ata_verify.policies.protocol import Task

DEFAULT_GROWTH = 1.5
MAX_BLOCK_SIZE = 64


class AllocationPolicy(KernelPolicy):
    """Follows the solution of ``task.program``. A scheduled fit waits for growth by ``growth**fit_exponent``."""

    fit_exponent: ClassVar[float]

    def __init__(
        self,
        task: Task,
        growth: Any,
        *,
        threshold: StoppingThreshold = NO_THRESHOLD,
        epsilon: float = 0.0,
        gamma: float = 0.0,
    ) -> None:
        program = self._program = task.program
        self._growth = parse_constant(growth, "growth", minimum=1, maximum=100)
        planner = self._planner = select_planner(program)
        table = planner.get_table(program)
        constants = AllocationConstants(
            planner=planner,
            threshold=threshold,
            top=program.top,
            level=program.level,
            table=np.zeros((1, 1, 1)) if table is None else table,
            fit_growth=self._growth**self.fit_exponent,
            epsilon=epsilon,
            gamma=gamma,
        )
        memory_size = BLOCK_COUNT * task.n_controls + planner.count_own_items(program) + SCALAR_COUNT
        super().__init__(task, constants, variances=program.variances.tolist(), initial_memory=[0.0] * memory_size)
        # The kernel is given state indices, since the program needs the laws and not only the rewards.
        self.reward_table = [[float(index) for index in range(len(row))] for row in self.reward_table]
        self._histories: dict[int, PlanHistory] = {}

    def observe(self, control: int, state: Any) -> None:
        super().observe(control, state)
        if self.kernel_state.memory[STATUS] == STALE:
            self._replan(self.kernel_state, 0)

    def resume_runs(self, batch: KernelState) -> bool:
        paused_runs = np.flatnonzero(batch.memory[:, STATUS] == STALE).tolist()
        for run in paused_runs:
            use_counts, reward_sums, memory = batch.use_counts[run], batch.reward_sums[run], batch.memory[run]
            self._replan(batch._replace(use_counts=use_counts, reward_sums=reward_sums, memory=memory), run)
        return bool(paused_runs)

    def estimate_progress(self, step: int, horizon: int) -> float:
        return log1p(step) / log1p(horizon) if self._planner.can_pause else step / horizon

    def _replan(self, state: KernelState, run: int) -> None:
        if run not in self._histories:
            self._histories[run] = PlanHistory(self._program, self._growth)
        state.memory[STATUS] = self._planner.replan(state, self._histories[run])
