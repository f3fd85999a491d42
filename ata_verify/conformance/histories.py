"""Test cases and their histories.

The policy chooses the controls, so a history is not a list of steps. It is a plan for responding to any control.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate, cycle, repeat
from math import floor, log10
from random import Random
from typing import Any, NamedTuple, Protocol

import numpy as np

from ata_verify.conformance.monitor import Monitor, Step
from ata_verify.model.instance import Instance
from ata_verify.policies.protocol import DEFAULT_EXPONENT, Task, make_task

type Responder = Callable[[int], Any]
"""Maps the control just selected to the state that it produces, or to ``None`` to end the run."""

type Sampler = Callable[[], Any]


class History(Protocol):
    """A plan for responding to a policy's choices."""

    def create_responder(self, monitor: Monitor) -> Responder:
        """Return the responder for one run. It may depend on what ``monitor`` has observed."""


@dataclass(frozen=True)
class Case:
    """One run of a policy: its task, and the history that responds to its choices.

    Parameters
    ----------
    instance : Instance
        The problem that the policy is given.
    history : History
        A ``Route``, ``Drift`` or ``Script``.
    seed : int, optional
        The value of ``task.seed``.
    epsilon : tuple of Fraction, optional
        The value of ``task.epsilon``. The default is the largest legal ε of each control.
    exponent : float, optional
        The value of ``task.exponent``: p in K(n) = n·log(n)^p.

    Examples
    --------
    >>> Case(Instance([[0.4, 0.5]], family="bernoulli"), Drift((Leg(theta=0, steps=20),)), seed=7).task.seed
    7
    """

    instance: Instance
    history: History
    seed: int = 0
    epsilon: tuple[Fraction, ...] | None = None
    exponent: float = DEFAULT_EXPONENT

    @property
    def task(self) -> Task:
        """The argument of the policy's factory."""
        return make_task(self.instance, self.seed, epsilon=self.epsilon, exponent=self.exponent)


@dataclass(frozen=True)
class Script:
    """A history of fixed states.

    Parameters
    ----------
    sequences : tuple of tuple
        The states of each control, repeated as needed. Selecting a control that has none ends the run.
    length : int
        The maximum number of observations.
    """

    sequences: tuple[tuple[Any, ...], ...]
    length: int

    @staticmethod
    def from_steps(steps: Sequence[Step], control_count: int) -> Script:
        """Return the script that responds to the choices in ``steps`` with the same states."""
        sequences: list[list[Any]] = [[] for _ in range(control_count)]
        for control, state in steps:
            sequences[control].append(state)
        return Script(tuple(map(tuple, sequences)), len(steps))

    def create_responder(self, monitor: Monitor) -> Responder:
        """Return a responder that cycles through each control's sequence."""
        iterators = [cycle(sequence) for sequence in self.sequences]
        return lambda control: next(iterators[control], None) if monitor.step_count < self.length else None


class Leg(NamedTuple):
    """A segment of a ``Route`` or a ``Drift``.

    Parameters
    ----------
    theta : int
        The index of the parameter that the responses imitate.
    steps : int
        The number of steps.
    manner : str, optional
        In a ``Route``, a key of ``steering.MANNERS``. In a ``Drift``, ``"sample"``, or ``"alike"`` to give the
        controls one common law where their supports allow it.
    """

    theta: int
    steps: int
    manner: str = "sample"


@dataclass(frozen=True)
class Drift:
    """A history that samples under one parameter after another, to expose stale or discarded statistics.

    Parameters
    ----------
    legs : tuple of Leg
        The parameters, in order, each with its number of steps.
    seed : int, optional
        The seed of the samples.
    """

    legs: tuple[Leg, ...]
    seed: int = 0

    def create_responder(self, monitor: Monitor) -> Responder:
        """Return a responder that samples the laws of each leg in turn."""
        samplers_by_step = self._generate_samplers(monitor.instance)

        def respond(control: int) -> Any:
            samplers = next(samplers_by_step, None)
            return samplers[control]() if samplers else None

        return respond

    def _generate_samplers(self, instance: Instance) -> Iterator[list[Sampler]]:
        rng = Random(self.seed)
        for theta, step_count, manner in self.legs:
            sources = list(range(len(instance.controls)))
            if manner == "alike":
                common = rng.choice(sources)
                sources = [common if _contains_support(instance, theta, u, common) else u for u in sources]
            yield from repeat([create_sampler(instance, theta, u, rng) for u in sources], step_count)


def draw_seed(rng: Random) -> int:
    """Return a 31-bit seed, which the generator of any language accepts."""
    return rng.getrandbits(31)


def create_sampler(instance: Instance, theta: int, control: int, rng: Random) -> Sampler:
    """Return a function that draws independent states from p(·; control, θ)."""
    family = instance.law_family
    law = instance.get_law(theta, control)
    if family.has_states:
        states = range(len(law))
        cumulative_weights = list(accumulate(map(float, law)))
        return lambda: rng.choices(states, cum_weights=cumulative_weights)[0]
    if law[0] > family.max_sampled_mean:
        law = (Fraction(family.max_sampled_mean), *law[1:])
    sample = family.create_sampler(law, np.random.default_rng(rng.getrandbits(64)))
    if family.is_integer_valued:
        return sample
    # Observations are rounded, so that a report can print them in full.
    if family.has_variance:
        _, variance = law
        decimal_places = 3 - floor(log10(variance) / 2)
        return lambda: round(sample(), decimal_places)
    return lambda: float(f"{sample():.4g}")


def _contains_support(instance: Instance, theta: int, control: int, other: int) -> bool:
    """Return whether ``control`` can produce every state that ``other`` can."""
    if instance.law_family.domain.lower is None:
        return True
    pairs = zip(instance.get_law(theta, control), instance.get_law(theta, other), strict=True)
    return all(p or not q for p, q in pairs)
