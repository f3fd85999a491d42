"""UCB."""

from typing import Any

from ata_verify.errors import InputError
from ata_verify.model.families.gaussian import Gaussian
from ata_verify.policies.capabilities import Capabilities
from ata_verify.policies.classical.index import ExplorationConstants, IndexPolicy
from ata_verify.policies.kernel import parse_constant
from ata_verify.policies.protocol import Task
from ata_verify.policies.rewards import convert_rewards


class UCB(IndexPolicy):
    """Select the largest index m + w·sqrt(scale·log t / n), for a control with n uses and mean reward m.

    The width w is 1 for rewards in [0, 1], their range for other finite rewards, and σ for a Gaussian.

    Parameters
    ----------
    task : Task
        A problem with bounded or Gaussian rewards.
    scale : number or str, default 2
        The exploration constant, from 0 to 1e6.

    Raises
    ------
    InputError
        If the family is not supported, or ``scale`` is out of range.

    Examples
    --------
    >>> from ata_verify import Instance
    >>> from ata_verify.policies.protocol import make_task
    >>> ucb = UCB(make_task(Instance([[0.1, 0.6]], family="bernoulli")))
    >>> for control, state in [(0, 0)] + [(1, 1)] * 60 + [(1, 0)] * 40:
    ...     ucb.observe(control, state)
    >>> [round(index, 2) for index in ucb.indices()], ucb.select()
    ([3.04, 0.9], 0)
    """

    capabilities = Capabilities(conformance_rule="ucb", is_compiled=True)

    def __init__(self, task: Task, *, scale: Any = 2) -> None:
        if not task.instance.law_family.is_sub_gaussian:
            raise InputError(f"ucb is for bounded or Gaussian rewards, not the {task.family} family; use klucb")
        self.scale = parse_constant(scale, "scale")
        # The index equals that of KL-UCB for a Gaussian with these variances.
        variances = [self.scale * variance / 2 for variance in task.tables.get_or_build(convert_rewards).variances]
        super().__init__(task, ExplorationConstants(loglog=0.0, min_step=1), family=Gaussian(), variances=variances)
