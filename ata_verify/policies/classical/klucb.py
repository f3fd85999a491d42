"""KL-UCB."""

from typing import Any

from ata_verify.policies.capabilities import Capabilities
from ata_verify.policies.classical.index import ExplorationConstants, IndexKernel, IndexPolicy
from ata_verify.policies.finite_rewards import FiniteRewardKernel, get_reward_levels
from ata_verify.policies.kernel import parse_constant
from ata_verify.policies.protocol import Task


class FiniteRewardIndexKernel(FiniteRewardKernel, IndexKernel):
    """Empirical KL-UCB (Cappé, Garivier, Maillard, Munos and Stoltz 2013) over each control's reward levels."""


class KLUCB(IndexPolicy):
    """Select the largest index max{q : n·kl(m, q) ≤ log t + loglog·log log t}, where t is at least 3.

    For finite rewards other than 0 and 1, kl(m, q) is replaced by K_inf: the least divergence from the control's
    empirical law to a law on its own rewards with the mean q.

    Parameters
    ----------
    task : Task
        A problem in any family, with any rewards.
    loglog : number or str, default 3
        The coefficient of log log t, from 0 to 1e6.

    Raises
    ------
    InputError
        If ``loglog`` is out of range.

    Examples
    --------
    >>> from ata_verify import Instance
    >>> from ata_verify.policies.protocol import make_task
    >>> klucb = KLUCB(make_task(Instance([[0.1, 0.6]], family="bernoulli")), loglog=0)
    >>> for control, state in [(0, 0)] + [(1, 1)] * 9:
    ...     klucb.observe(control, state)
    >>> [round(index, 2) for index in klucb.indices()]
    [0.9, 1.0]
    """

    capabilities = Capabilities(conformance_rule="klucb", is_compiled=True)

    def __init__(self, task: Task, *, loglog: Any = 3) -> None:
        self.loglog = parse_constant(loglog, "loglog")
        levels = get_reward_levels(task)
        if len(levels.values):
            self.kernel = FiniteRewardIndexKernel()
        memory = [0.0] * (len(levels.values) + self.kernel.get_memory_size(task.n_controls))
        super().__init__(task, ExplorationConstants(self.loglog, min_step=3, levels=levels), initial_memory=memory)
