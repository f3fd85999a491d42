"""The ``Monitor`` base class, and the exceptions that describe a failure."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from ata_verify.model.instance import Instance
from ata_verify.policies.protocol import Task

type VariantSet = frozenset[str]
"""The variants that, taken together, account for a policy's choices. The empty set is the rule as written."""

UNSEEDED = "unseeded"
"""The variant, under any rule, of a policy whose choices the seed does not determine."""

type Step = tuple[int, Any]
"""A control's index, and a state's index or, outside the finite families, the value observed."""

type Bounds = tuple[list[float], list[float]]
"""A lower and an upper bound on the probability of selecting each control."""


class Violation(Exception):
    """A policy has broken a clause of its rule.

    Attributes
    ----------
    clause, reason : str
        The name of the clause, and what it requires at this step.
    chosen : int or None
        The control that the policy selected, if one choice is at fault.
    allowed : tuple of int
        The controls that the rule allows instead.
    assuming : frozenset of str
        The variants that the policy's earlier choices require.
    instance : Instance or None
        The instance concerned, for a violation that belongs to no single run.
    """

    def __init__(
        self,
        clause: str,
        reason: str,
        *,
        chosen: int | None = None,
        allowed: Iterable[int] = (),
        assuming: VariantSet = frozenset(),
        instance: Instance | None = None,
    ) -> None:
        super().__init__(clause, reason)
        self.clause = clause
        self.reason = reason
        self.chosen = chosen
        self.allowed = tuple(sorted(allowed))
        self.assuming = assuming
        self.instance = instance


class ProtocolError(Violation):
    """A policy has broken the protocol, whatever its rule: exception, hang, exit, control, output or seed."""


class FrequencyViolation(Violation):
    """The frequencies of a policy's choices refute its rule. No single run shows that."""


def select_fewest_variants(variant_sets: Iterable[VariantSet]) -> VariantSet:
    """Return the smallest set of variants; ties are broken alphabetically."""
    return min(variant_sets, key=lambda variants: (len(variants), sorted(variants)))


class Monitor(ABC):
    """Check one run against a rule, from the choices alone. ``check_choice`` and ``observe`` alternate.

    Attributes
    ----------
    step_count : int
        The number of observations so far.
    use_counts : list of int
        The number of observations of each control.
    surprisal : float
        A lower bound on −log of the probability that another seed repeats every choice so far.
    max_hidden_states : int
        The number of candidate hidden states above which the monitor discards the unlikely ones.
    comparison_count : int
        The number of steps at which exposed or logged values were compared with the rule's.
    judges_stopping : bool
        Whether the policy is asked after each observation if it stops, and ``check_stop`` gets the answer.
    compares_propensities : bool
        Whether ``check_propensity`` gets the propensities that a trace logs.
    """

    judges_stopping = False
    compares_propensities = False

    def __init__(self, task: Task) -> None:
        self.instance = task.instance
        self.step_count = 0
        self.use_counts = [0] * task.n_controls
        self.surprisal = 0.0
        self.comparison_count = 0
        self.max_hidden_states = 128
        self._branch_counts: Counter[str] = Counter()

    @abstractmethod
    def check_choice(self, control: int) -> None:
        """Raise ``Violation`` unless the rule, or an allowed variant, permits selecting ``control`` now."""

    def observe(self, control: int, state: Any) -> None:
        """Record that ``control``, the choice just checked, produced ``state``."""
        self.step_count += 1
        self.use_counts[control] += 1

    def check_steps(self, steps: Iterable[Step]) -> None:
        """Check and record each of ``steps``."""
        for control, state in steps:
            self.check_choice(control)
            self.observe(control, state)

    def predict_choice(self) -> Bounds | None:
        """Return bounds on the probabilities of the next choice, or ``None`` if they are not known."""
        return None

    def get_compared_names(self) -> tuple[str, ...]:
        """Return which of ``indices`` and ``probabilities`` to compare at the choice just checked."""
        return ()

    def check_exposed_values(self, name: str, values: Sequence[float], control: int) -> None:  # noqa: B027
        """Raise ``Violation`` unless the ``values`` that the policy exposed with ``control`` are the rule's."""

    def check_propensity(self, control: int, propensity: float, rounding_error: float) -> None:  # noqa: B027
        """Raise ``Violation`` unless ``control``, the choice just checked, had the probability ``propensity``."""

    def check_stop(self, recommendation: int | None) -> None:  # noqa: B027
        """Raise ``Violation`` unless the policy may stop with ``recommendation``, or with ``None`` continue."""

    @property
    def variant_sets(self) -> set[VariantSet]:
        """Every set of variants that is consistent with the run so far."""
        return {frozenset()}

    @property
    def unrefuted_variant_sets(self) -> set[VariantSet]:
        """``variant_sets``, and any set whose hidden states the monitor discarded unrefuted."""
        return self.variant_sets

    @property
    def branches(self) -> Counter[str]:
        """The visit count of each branch of the rule."""
        return self._branch_counts

    @property
    @abstractmethod
    def reachable_branches(self) -> set[str]:
        """The branches that some history on this instance leads to."""
