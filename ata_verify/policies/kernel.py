"""Base classes for a policy that is written once, and runs both step by step and compiled.

Such a policy is a ``Kernel``, which makes the decisions, and a ``KernelPolicy``, which validates the options.
Stepping calls the kernel as ordinary Python on lists. The simulator compiles the same methods for arrays.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from fractions import Fraction
from math import inf
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ata_verify.arithmetic.array_types import Mask
from ata_verify.conversion.scalars import parse_rational
from ata_verify.errors import InputError, format_value
from ata_verify.model.families import Family
from ata_verify.policies.protocol import Task, build_observation_error
from ata_verify.policies.rewards import convert_rewards

MAX_CONSTANT = 10**6

type Vector = Any  # A list when stepping, and a one-dimensional array when compiled.


class KernelState(NamedTuple):
    """Everything that a kernel reads and writes during one run."""

    family: Family  # Supplies the float formulas.
    variances: Vector  # By control: the `variance` argument of those formulas.
    constants: Any  # The policy's options, as a named tuple of numbers and arrays.
    has_first_round: bool  # Whether each control is used once before `select` is first called.
    use_counts: Vector
    reward_sums: Vector
    memory: Vector  # Floats for the kernel's own use: `initial_memory`, or else `get_memory_size` zeros.
    random: Any  # The policy's NumPy generator, if the kernel is randomised.


class RewardSource(NamedTuple):
    """The true laws, which only a compiled run has."""

    family: Family
    sampler_parameters: Any  # An array with a row for each control.
    reward_table: Any  # An array of r(x, u) as `[u, x]`.
    random: Any


class KernelPart:
    """An object in ``KernelState.constants`` whose methods a kernel calls. The rules of ``Kernel`` apply to it."""

    allocating_methods: ClassVar[tuple[str, ...]] = ()


class Kernel(ABC):
    """The decisions of a policy, as methods that Numba can compile.

    A kernel has no instance attributes. Its methods may call each other, the family's float formulas, ``math``
    and compiled functions. Only those named in ``allocating_methods`` may create arrays, and they must return scalars.
    """

    is_randomized: ClassVar[bool] = False
    allocating_methods: ClassVar[tuple[str, ...]] = ()

    def get_memory_size(self, control_count: int) -> int:
        """Return the length of ``KernelState.memory``."""
        return 0

    @abstractmethod
    def select(self, state: KernelState, step: int) -> int:
        """Return the control to use after ``step`` observations."""

    def update(self, state: KernelState, control: int, reward: float) -> None:  # noqa: B027 - an optional hook.
        """Update ``state.memory``. The use count and the reward sum already include ``reward``."""

    def advance(self, state: KernelState, source: RewardSource, start: int, stop: int) -> None:
        """Advance a compiled run from ``start`` observations to ``stop``. An override must make the same choices."""
        for step in range(start, stop):
            is_first_round = state.has_first_round and step < len(state.use_counts)
            control = step if is_first_round else self.select(state, step)
            reward = self.sample_reward(source, control)
            state.use_counts[control] += 1
            state.reward_sums[control] += reward
            self.update(state, control, reward)

    def sample_reward(self, source: RewardSource, control: int) -> Any:
        """Draw one reward of ``control`` in a compiled run."""
        noise = source.family.sample_noise(source.random, None)
        observation = source.family.sample(source.sampler_parameters[control], source.random, noise)
        if source.family.has_states:
            return source.reward_table[control, int(observation)]
        return float(observation)

    # The statistics of one control, by the family's formulas. `FiniteRewardKernel` overrides them all.

    def count_reward(self, state: KernelState, control: int, reward: float) -> None:  # noqa: B027 - an optional hook.
        """Record what the methods below need besides the use count and the reward sum. Call it from ``update``."""

    def compute_control_mean(self, state: KernelState, control: int) -> float:
        """Return the mean reward of ``control``, which must have been used."""
        mean: float = state.reward_sums[control] / state.use_counts[control]
        return mean

    def compute_control_divergence(self, state: KernelState, control: int, mean: float, other_mean: float) -> float:
        """Return K_inf: the least divergence from the empirical law, with ``mean``, to a higher ``other_mean``."""
        return state.family.compute_float_divergence(mean, other_mean, state.variances[control])

    def compute_control_upper_bound(self, state: KernelState, control: int, mean: float, level: float) -> float:
        """Return the largest mean whose K_inf from the empirical law, with ``mean``, is at most ``level``."""
        return state.family.compute_upper_bound(mean, level, state.variances[control])

    def sample_control_mean(self, state: KernelState, control: int) -> float:
        """Draw the mean of ``control`` from its posterior."""
        count, reward_sum = state.use_counts[control], state.reward_sums[control]
        return state.family.sample_posterior_mean(state.random, count, reward_sum, state.variances[control])


class KernelPolicy:
    """A policy whose decisions are made by the attribute ``kernel``, which is set before ``__init__`` runs.

    Parameters
    ----------
    task : Task
        The problem.
    constants : tuple, optional
        The validated options, for ``KernelState.constants``.
    family : Family, optional
        The family whose formulas the kernel uses. The default is that of ``task``.
    variances : sequence of float, optional
        The variance of each control in those formulas. The default is ``FloatRewards.variances``.
    has_first_round : bool, default True
        Whether unused controls are selected first, in order.
    initial_memory : sequence of float, optional
        ``KernelState.memory`` at the start of each run. The default is ``Kernel.get_memory_size`` zeros.
    """

    kernel: Kernel

    def __init__(
        self,
        task: Task,
        constants: tuple[Any, ...] = (),
        *,
        family: Family | None = None,
        variances: Sequence[float] | None = None,
        has_first_round: bool = True,
        initial_memory: Sequence[float] = (),
    ) -> None:
        rewards = task.tables.get_or_build(convert_rewards)
        task_family = task.instance.law_family
        self.kernel_state = KernelState(
            family=family or task_family,
            variances=variances or rewards.variances,
            constants=constants,
            has_first_round=has_first_round,
            use_counts=[0] * task.n_controls,
            reward_sums=[0.0] * task.n_controls,
            memory=list(initial_memory) or [0.0] * self.kernel.get_memory_size(task.n_controls),
            random=np.random.default_rng(task.seed) if self.kernel.is_randomized else None,
        )
        self._step = 0
        self._task = task
        self.reward_table = rewards.table
        self._min_observation = -inf if task_family.domain.lower is None else task_family.domain.lower
        self._is_first_round = has_first_round

    def select(self) -> int:
        """Return the index of the next control."""
        if self._is_first_round:
            if 0 in self.kernel_state.use_counts:
                return int(self.kernel_state.use_counts.index(0))
            self._is_first_round = False
        return self.kernel.select(self.kernel_state, self._step)

    def observe(self, control: int, state: Any) -> None:
        """Record the reward of ``state``: a state index or, in a family without states, the value itself."""
        kernel_state = self.kernel_state
        try:
            if control < 0 or not self._min_observation <= state < inf:
                raise IndexError
            reward = self.reward_table[control][state] if self.reward_table else float(state)
            kernel_state.reward_sums[control] += reward
        except IndexError, TypeError:
            raise build_observation_error(self._task, control, state) from None
        kernel_state.use_counts[control] += 1
        self._step += 1
        self.kernel.update(kernel_state, control, reward)

    # Hooks for a compiled batch, whose mutable arrays have a row for each run.

    def resume_runs(self, batch: KernelState) -> bool:
        """Do the uncompiled work for which runs have paused. Return whether any had, so that it must advance again."""
        return False

    def find_stopped_runs(self, batch: KernelState) -> Mask:
        """Return whether each run has stopped."""
        return np.zeros(len(batch.use_counts), dtype=bool)

    def read_answers(self, batch: KernelState) -> Mask:
        """Return, by run and control, whether the control is in the run's answer."""
        return np.zeros(batch.use_counts.shape, dtype=bool)

    def estimate_progress(self, step: int, horizon: int) -> float:
        """Estimate the fraction of the work up to ``horizon`` that the first ``step`` steps take."""
        return step / horizon


def parse_constant(value: Any, name: str, *, minimum: Fraction | int = 0, maximum: int = MAX_CONSTANT) -> float:
    """Return the option ``name`` as a float; raise ``InputError`` unless it is from ``minimum`` to ``maximum``."""
    constant = parse_rational(value, name)
    if not minimum <= constant <= maximum:
        raise InputError(f"{name} is {format_value(value)}; it must lie between {float(minimum):g} and {maximum:,}")
    return float(constant)
