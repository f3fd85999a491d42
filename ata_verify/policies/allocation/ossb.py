"""Optimal Sampling for Structured Bandits (Combes, Magureanu and Proutière 2017)."""

from fractions import Fraction
from math import inf, log
from typing import Any

from ata_verify.bounds.mean_formulas import ANSWER
from ata_verify.model.goals import require_regret
from ata_verify.policies.allocation.kernel import EXPLORATION_COUNT, AllocationKernel
from ata_verify.policies.allocation.policy import DEFAULT_GROWTH, MAX_BLOCK_SIZE, AllocationPolicy
from ata_verify.policies.capabilities import Capabilities
from ata_verify.policies.kernel import KernelState, parse_constant
from ata_verify.policies.protocol import Task


class OssbKernel(AllocationKernel):
    """Exploit if every control has been used at its rate, and otherwise explore."""

    def select(self, state: KernelState, step: int) -> int:
        _, _, constants, _, use_counts, _, memory, _ = state
        size = len(use_counts)
        optimal = most_lagging = 0
        optimal_uses = least_coverage = inf
        for control in range(size):
            if memory[ANSWER * size + control] and use_counts[control] < optimal_uses:
                optimal, optimal_uses = control, use_counts[control]
            rate = memory[control]
            if rate > 0 and use_counts[control] < least_coverage * rate:
                most_lagging, least_coverage = control, use_counts[control] / rate
        if least_coverage >= (1 + constants.gamma) * log(step):
            return optimal
        memory[EXPLORATION_COUNT] += 1
        least_used = self.find_least_used(state)
        return least_used if use_counts[least_used] <= constants.epsilon * memory[EXPLORATION_COUNT] else most_lagging


def _count_moves(policy: Any, task: Task, theta: int, horizon: int) -> float:
    """Return the compiled work of a run as a number of interpreted steps, since a pilot run sees mostly solves."""
    return horizon * task.n_controls / 500


class OSSB(AllocationPolicy):
    """Solve the regret program at the likeliest member of the class, and use each control at its rate c(u).

    If every control has n ≥ (1 + ``gamma``)·c(u)·log t, it takes the least-used optimal control. Otherwise it explores:
    it takes the least-used control if its n is at most ``epsilon`` times the number of exploring steps, and else the
    control with the least n / c(u).

    Parameters
    ----------
    task : Task
        A regret problem, in any family and class.
    epsilon : number or str, optional
        The share of forced exploration for each of the K controls, from 0 to 1. The default is 1 / (5K).
    gamma : number or str, default 0
        The excess of exploration, from 0 to 1e6.
    growth : number or str, default 1.5
        Sets how often a costly program is fitted and solved. At 1 that is every step.

    Raises
    ------
    InputError
        If the goal is not regret, or an option is out of range.

    Examples
    --------
    The third control is the worst, but it alone tells the parameters apart cheaply.

    >>> import ata_verify as av
    >>> instance = av.Instance([[1, 0.99, 0], [1, 1.01, -3]], family="gaussian", variance=1)
    >>> av.simulate(instance, "ossb", horizon=1000, runs=1, parameters=["t0"])[0].uses
    {'u0': 997.0, 'u1': 1.0, 'u2': 2.0}
    """

    capabilities = Capabilities(is_compiled=True, max_block_size=MAX_BLOCK_SIZE, estimate_move_count=_count_moves)
    kernel = OssbKernel()
    fit_exponent = 1 / 4

    def __init__(self, task: Task, *, epsilon: Any = None, gamma: Any = 0, growth: Any = DEFAULT_GROWTH) -> None:
        require_regret(task.goal, "the policy ossb")
        if epsilon is None:
            epsilon = Fraction(1, 5 * task.n_controls)
        epsilon, gamma = parse_constant(epsilon, "epsilon", maximum=1), parse_constant(gamma, "gamma")
        super().__init__(task, growth, epsilon=epsilon, gamma=gamma)
