"""Thompson sampling."""

from math import inf
from typing import NamedTuple

from ata_verify.errors import InputError
from ata_verify.policies.capabilities import Capabilities
from ata_verify.policies.finite_rewards import FiniteRewardKernel, RewardLevels, get_reward_levels
from ata_verify.policies.kernel import Kernel, KernelPolicy, KernelState
from ata_verify.policies.protocol import Task


class ThompsonConstants(NamedTuple):
    """The reward levels."""

    levels: RewardLevels


class ThompsonKernel(Kernel):
    """Select the largest draw from the posteriors of the means."""

    is_randomized = True

    def select(self, state: KernelState, step: int) -> int:
        best_control = 0
        best_draw = -inf
        for control in range(len(state.use_counts)):
            draw = self.sample_control_mean(state, control)
            if draw > best_draw:
                best_control = control
                best_draw = draw
        return best_control

    def update(self, state: KernelState, control: int, reward: float) -> None:
        self.count_reward(state, control, reward)


class FiniteRewardThompsonKernel(FiniteRewardKernel, ThompsonKernel):
    """Multinomial Thompson sampling (Riou and Honda 2020) over each control's reward levels."""


class Thompson(KernelPolicy):
    """Select the largest draw from Beta(1 + successes, 1 + failures) or, after one use of each, from N(m, σ²/n).

    For finite rewards other than 0 and 1, the draw is the mean of a law from Dirichlet(1 + counts) on the
    control's distinct rewards.

    Parameters
    ----------
    task : Task
        A problem with finitely many states, or Gaussian rewards. Its ``seed`` determines the draws.

    Raises
    ------
    InputError
        If the family is not supported.

    Examples
    --------
    >>> from ata_verify import Instance
    >>> from ata_verify.policies.protocol import make_task
    >>> thompson = Thompson(make_task(Instance([[0.1, 0.6]], family="bernoulli")))
    >>> for control, state in [(0, 0), (1, 1)] * 50:
    ...     thompson.observe(control, state)
    >>> thompson.select()
    1
    """

    capabilities = Capabilities(conformance_rule="thompson", is_compiled=True)

    def __init__(self, task: Task) -> None:
        family = task.instance.law_family
        if not family.has_posterior:
            raise InputError(f"thompson has no posterior for the {family.name} family; use klucb")
        levels = get_reward_levels(task)
        self.kernel = FiniteRewardThompsonKernel() if len(levels.values) else ThompsonKernel()
        memory = [0.0] * len(levels.values)
        has_first_round = not family.has_proper_prior
        super().__init__(task, ThompsonConstants(levels), has_first_round=has_first_round, initial_memory=memory)
