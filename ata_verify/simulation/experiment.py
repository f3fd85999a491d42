"""One policy under one true parameter, run by its compiled kernel or step by step."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ata_verify.arithmetic.array_types import Floats, Mask
from ata_verify.errors import InputError, Undecided, format_value
from ata_verify.parallel import report_progress
from ata_verify.policies.capabilities import Capabilities, get_capabilities
from ata_verify.policies.kernel import KernelPolicy
from ata_verify.policies.loading import describe_exception
from ata_verify.policies.protocol import Factory, Task
from ata_verify.simulation.environment import Environment
from ata_verify.simulation.stepping import ProtocolError, StepRunner, seed_global_generators

# Work is counted as steps × controls.
_MAX_WORK_PER_KERNEL_CALL = 2**22  # Only Python code can handle an interrupt.
_COMPILED_WORK_PER_BLOCK = 2**23
_MAX_COMPILED_BLOCK_SIZE = 2**12
_STEPS_PER_STEPPED_BLOCK = 2**12
_MAX_USE_COUNTS_PER_BLOCK = 2**16


class PolicyFault(RuntimeError):
    """A policy raised an exception, or violated the protocol."""


class Outcomes(NamedTuple):
    """What a block of runs did. Each array has a row for each run."""

    losses: Floats  # By horizon.
    use_counts: NDArray[Any]
    has_stopped: Mask
    answers: Mask  # By control, whether it is in the answer.


@dataclass(frozen=True, eq=False)
class PolicyTrial(ABC):
    """One policy under the true parameter ``theta``, as a ``Trial`` for ``run_replications``."""

    policy_name: str
    factory: Factory
    task: Task  # Its caches can identify `theta`.
    theta: int
    horizons: Sequence[int]
    policy_task: Task  # The task that the policy receives.
    timeout: float | None  # The seconds allowed for one step.

    def __call__(self, random: Generator, run_count: int) -> Floats:
        """Return a row of numbers for each of ``run_count`` runs."""
        environment = Environment(self.task.instance, self.theta, random)
        run_block = self._run_compiled if self.capabilities.is_compiled else self._run_stepped
        return self.build_rows(run_block(environment, random, run_count))

    @abstractmethod
    def build_rows(self, outcomes: Outcomes) -> Floats:
        """Return the numbers to average, with a row for each run."""

    def rescale_progress(self, progress: float) -> float:
        """Convert ``progress``, relative to a run of ``expected_length``, to the completed fraction of the run."""
        return progress

    @cached_property
    def capabilities(self) -> Capabilities:
        """What the policy declares."""
        return get_capabilities(self.factory)

    @property
    def expected_length(self) -> int:
        """The approximate number of steps in a run."""
        return self.horizons[-1]

    @property
    def block_size(self) -> int:
        """The number of runs in one call: enough to amortise the set-up, and few enough to balance the workers."""
        length = self.expected_length
        control_count = self.task.n_controls
        if self.capabilities.is_compiled:
            max_size = self.capabilities.max_block_size or _MAX_COMPILED_BLOCK_SIZE
            size = min(max_size, _COMPILED_WORK_PER_BLOCK // (length * control_count))
        else:
            size = min(_STEPS_PER_STEPPED_BLOCK // length, _MAX_USE_COUNTS_PER_BLOCK // control_count)
        return max(self.capabilities.min_block_size, size)

    def _run_compiled(self, environment: Environment, random: Generator, run_count: int) -> Outcomes:
        policy = cast(KernelPolicy, self.factory(self.policy_task))
        batch = CompiledBatch(policy, environment, random, run_count)
        losses = np.empty((run_count, len(self.horizons)))
        for column, horizon in enumerate(self.horizons):
            while batch.step < horizon and not policy.find_stopped_runs(batch.state).all():
                batch.advance(horizon)
                report_progress(self.rescale_progress(policy.estimate_progress(batch.step, self.expected_length)))
            losses[:, column] = (batch.state.use_counts * environment.gaps).sum(axis=1)
        state = batch.state
        return Outcomes(losses, state.use_counts, policy.find_stopped_runs(state), policy.read_answers(state))

    def _run_stepped(self, environment: Environment, random: Generator, run_count: int) -> Outcomes:
        *run_seeds, global_seed = random.integers(2**31, size=run_count + 1).tolist()
        runner = StepRunner(environment, self.timeout)
        losses = np.empty((run_count, len(self.horizons)))
        use_counts = np.empty((run_count, self.task.n_controls), dtype=np.int64)
        has_stopped = np.zeros(run_count, dtype=bool)
        answers = np.zeros(use_counts.shape, dtype=bool)
        with seed_global_generators(global_seed), runner:
            for run, seed in enumerate(run_seeds):
                with self._wrap_policy_exception(runner):
                    runner.start_run(self.factory, self.policy_task.with_seed(seed))
                use_counts_by_horizon = []
                for horizon in self.horizons:
                    while runner.answer is None and runner.step_count < horizon:
                        with self._wrap_policy_exception(runner):
                            runner.advance(horizon)
                        progress = self.rescale_progress(runner.estimate_progress(self.expected_length))
                        report_progress((run + progress) / run_count)
                    use_counts_by_horizon.append(runner.use_counts.copy())
                losses[run] = (np.array(use_counts_by_horizon) * environment.gaps).sum(axis=1)
                use_counts[run] = runner.use_counts
                if runner.answer is not None:
                    has_stopped[run] = answers[run, runner.answer] = True
        return Outcomes(losses, use_counts, has_stopped, answers)

    @contextmanager
    def _wrap_policy_exception(self, runner: StepRunner) -> Iterator[None]:
        """Convert an exception from the policy to ``PolicyFault``."""
        try:
            yield
        except (Exception, SystemExit) as error:
            rejects_task = isinstance(error, InputError) and runner.step_count == 0
            if rejects_task or isinstance(error, Undecided):
                raise
            cause = error if isinstance(error, ProtocolError) else f"it raised {describe_exception(error)}"
            parameter_name = self.task.instance.parameters[self.theta]
            raise PolicyFault(
                f"policy {format_value(self.policy_name, 200)} failed under {format_value(parameter_name)}, "
                f"with task.seed {runner.seed}, after {runner.step_count:,} observations: {cause}"
            ) from error


class CompiledBatch:
    """Runs of one compiled kernel that advance together. The mutable arrays of ``state`` have a row for each run."""

    def __init__(self, policy: KernelPolicy, environment: Environment, random: Generator, run_count: int) -> None:
        from ata_verify.simulation.compilation import compile_advance

        state = policy.kernel_state
        self._policy = policy
        self.step = 0
        self.state = state._replace(
            variances=np.array(state.variances),
            use_counts=np.zeros((run_count, len(state.use_counts))),
            reward_sums=np.zeros((run_count, len(state.use_counts))),
            memory=np.tile(np.array(state.memory, dtype=float), (run_count, 1)),
            random=Generator(np.random.SFC64(random.integers(2**63))),
        )
        self._advance = compile_advance(
            policy.kernel, self.state, environment.create_reward_source(policy.reward_table)
        )

    def advance(self, horizon: int) -> None:
        """Advance every run by a bounded amount of work, and not past ``horizon``."""
        stop = min(horizon, self.step + max(1, _MAX_WORK_PER_KERNEL_CALL // self.state.use_counts.size))
        self._advance(self.step, stop)
        while self._policy.resume_runs(self.state):
            self._advance(self.step, stop)
        self.step = stop


@dataclass(frozen=True, eq=False)
class Experiment(PolicyTrial):
    """The loss of one policy under one true parameter."""

    slope_weights: Floats

    @property
    def best_control(self) -> int:
        """An optimal control. Its use count is stored as an offset from the horizon, since floats would round it."""
        return int(self.task.instance.is_optimal[self.theta].argmax())

    def build_rows(self, outcomes: Outcomes) -> Floats:
        """Return a row for each run: its loss at each horizon, its final use counts, and its slope."""
        losses, use_counts, _, _ = outcomes
        use_counts[:, self.best_control] -= self.horizons[-1]
        slopes = ((losses - losses[:, -1:]) * self.slope_weights).sum(axis=1)
        return np.column_stack([losses, use_counts, slopes])
