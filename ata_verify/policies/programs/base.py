"""The ``FloatProgram`` base class, and its results."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from math import inf, isfinite
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ata_verify.arithmetic.array_types import Floats, Mask
from ata_verify.errors import InputError
from ata_verify.model.goals import Goal
from ata_verify.model.instance import Instance

_TIE_TOLERANCE = 1e-12  # Relative to the largest mean reward.


@dataclass(frozen=True, eq=False)
class Estimate:
    """A member of the class, in floats.

    Attributes
    ----------
    entries : numpy.ndarray
        By control, the family's mean or, for categorical laws, a row of probabilities.
    means : numpy.ndarray
        By control, the mean reward.
    answer : tuple of int
        Its optimal controls or, in pure exploration, its answer. A tie there goes to the lower index.
    parameter : int or None
        Its index, in a finite set.
    """

    entries: Floats
    means: Floats
    answer: tuple[int, ...]
    parameter: int | None = None


@dataclass(frozen=True, eq=False)
class Allocation:
    """An approximate solution of the program at an estimate. ``is_proved`` is always False.

    Attributes
    ----------
    constant : float
        C or T*. It is infinite if the estimate has no unique answer.
    rates : numpy.ndarray
        c(u) by control. For regret it is 0 at the optimal controls. Without a unique answer it is infinite at the
        tied controls.
    weights : numpy.ndarray
        α or w*: the rates divided by their sum. They are equal if every rate is 0.
    warm_start : object
        The solver's state, for the next call of ``solve``.
    """

    is_proved: ClassVar[bool] = False

    constant: float
    rates: Floats
    weights: Floats
    warm_start: Any = field(default=None, repr=False)


class FloatProgram(ABC):
    """Fits the class to data, and solves the program of the goal at the fit. A policy gets it as ``task.program``.

    The data are ``counts``, the uses of each control, and ``totals``. A total is the sum of a control's observations
    (for Bernoulli laws, the number of 1s, whatever the rewards) or, for categorical laws, the count of each state.

    Attributes
    ----------
    top : int
        The size of the answer, if the goal compares controls.
    level : float
        The threshold of the goal, if it has one.
    is_costly : bool
        Whether ``solve`` takes much longer than ``fit``.

    Examples
    --------
    The empirical means (0.1, 0.9) are not Lipschitz with L = 0.4.

    >>> from ata_verify.policies.protocol import make_task
    >>> instance = Instance([[0, 0]], family="gaussian", variance=1, structure="lipschitz", lipschitz=0.4)
    >>> program = make_task(instance).program
    >>> estimate = program.fit([10, 10], [1.0, 9.0])
    >>> estimate.means.round(6).tolist(), estimate.answer
    ([0.3, 0.7], (1,))
    >>> allocation = program.solve(estimate)
    >>> allocation.rates.round(6).tolist(), allocation.is_proved
    ([12.5, 0.0], False)
    """

    is_costly: ClassVar[bool] = False

    def __init__(self, instance: Instance, goal: Goal) -> None:
        self.instance = instance
        self.goal = goal
        self.family = instance.law_family
        self.control_count = len(instance.controls)
        self.variances = np.array(instance.variance or [1] * self.control_count, dtype=float)
        self.top: int = getattr(goal, "top", 1)
        self.level = float(getattr(goal, "threshold", 0))

        # A mean reward is affine in the entry.
        self.reward_table = np.array(instance.rewards or [(0, 1)] * self.control_count, dtype=float)
        self.reward_offsets = np.zeros(self.control_count)
        self.reward_slopes = self.reward_table
        if self.family.is_scalar:
            self.reward_offsets = self.reward_table[:, 0]
            self.reward_slopes = self.reward_table[:, 1] - self.reward_offsets

    @classmethod
    @abstractmethod
    def accepts(cls, instance: Instance, goal: Goal) -> bool:
        """Return whether this class can solve ``goal`` in the class of ``instance``."""

    def fit(self, counts: ArrayLike, totals: ArrayLike) -> Estimate:
        """Return the member of the class with the greatest likelihood. Invalid data raise ``InputError``."""
        return self.fit_entries(*self._parse_data(counts, totals))

    def solve(self, estimate: Estimate, *, start: Allocation | None = None, tolerance: float = 1e-4) -> Allocation:
        """Solve the program at ``estimate``.

        Parameters
        ----------
        estimate : Estimate
            A result of ``fit``.
        start : Allocation, optional
            The solution at a nearby estimate, from which an iterative method starts.
        tolerance : float, default 1e-4
            The relative error in the constant at which an iterative method stops.

        Returns
        -------
        Allocation
            The rates and the weights, unproved.

        Raises
        ------
        Undecided
            If the numerical method fails.
        """
        is_tied = self.find_ties(estimate)
        if is_tied.any():
            return Allocation(inf, np.where(is_tied, inf, 0.0), is_tied / is_tied.sum())
        rates, warm_start = self.compute_rates(estimate, start and start.warm_start, tolerance)
        total = rates.sum()
        weights = rates / total if 0 < total < inf else np.full(self.control_count, 1 / self.control_count)
        return Allocation(float(self.compute_costs(estimate) @ rates), rates, weights, warm_start)

    def compute_statistic(self, counts: ArrayLike, totals: ArrayLike) -> float:
        """Return Z, the log-likelihood ratio of the fit to the likeliest member under which its answer is wrong."""
        if not self.goal.is_exploration:
            raise InputError("the stopping statistic belongs to pure exploration, but the task's goal is regret")
        use_counts, entries = self._parse_data(counts, totals)
        estimate = self.fit_entries(use_counts, entries)
        return 0.0 if self.find_ties(estimate).any() else self.measure_evidence(use_counts, entries, estimate, -inf)

    def fit_entries(self, counts: Floats, entries: Floats) -> Estimate:
        """Return the fit to the empirical ``entries``. The default suits a class without constraints."""
        return self.build_estimate(entries)

    @abstractmethod
    def compute_rates(self, estimate: Estimate, warm_start: Any, tolerance: float) -> tuple[Floats, Any]:
        """Return the rates at an ``estimate`` without ties, and the next warm start."""

    def measure_evidence(self, counts: Floats, entries: Floats, estimate: Estimate, cutoff: float) -> float:
        """Return the statistic or, if it is at most ``cutoff``, any number that is. ``entries`` are empirical."""
        raise NotImplementedError

    def build_estimate(self, entries: Floats) -> Estimate:
        """Return ``entries`` with their mean rewards and their answer."""
        means = self.reward_offsets + (self.reward_slopes * entries).reshape(self.control_count, -1).sum(axis=1)
        if not self.goal.is_exploration:
            answer = np.flatnonzero(means >= means.max() - _TIE_TOLERANCE * np.abs(means).max())
        elif self.goal.compares_controls:
            answer = np.sort(np.argsort(-means, kind="stable")[: self.top])
        else:
            answer = np.flatnonzero(means > self.level)
        return Estimate(entries, means, tuple(answer.tolist()))

    def build_answer_mask(self, estimate: Estimate) -> Mask:
        """Return whether each control is in the answer of ``estimate``."""
        is_in_answer = np.zeros(self.control_count, dtype=bool)
        is_in_answer[list(estimate.answer)] = True
        return is_in_answer

    def compute_costs(self, estimate: Estimate) -> Floats:
        """Return the cost of one use of each control: its gap, or 1 in pure exploration."""
        if self.goal.is_exploration:
            return np.ones(self.control_count)
        return np.where(self.build_answer_mask(estimate), 0.0, estimate.means.max() - estimate.means)

    def find_ties(self, estimate: Estimate) -> Mask:
        """Return whether each control is tied at the edge of the answer. Regret has no such edge."""
        means = estimate.means
        if not self.goal.is_exploration:
            return np.zeros(self.control_count, dtype=bool)
        tolerance = _TIE_TOLERANCE * np.abs(means).max()
        if not self.goal.compares_controls:
            return np.asarray(np.abs(means - self.level) <= tolerance)
        is_in_answer = self.build_answer_mask(estimate)
        is_tied_above = means <= means[~is_in_answer].max() + tolerance
        is_tied_below = means >= means[is_in_answer].min() - tolerance
        return np.asarray(np.where(is_in_answer, is_tied_above, is_tied_below))

    def _parse_data(self, counts: ArrayLike, totals: ArrayLike) -> tuple[Floats, Floats]:
        """Return the counts and the empirical entries. An unused control gets an entry inside the domain."""
        shape = self.reward_slopes.shape
        try:
            use_counts, sums = np.array(counts, dtype=float), np.array(totals, dtype=float)
        except TypeError, ValueError:
            raise InputError("counts and totals must be arrays of numbers") from None
        if use_counts.shape != shape[:1] or sums.shape != shape:
            raise InputError(
                f"expected counts of shape {shape[:1]} and totals of shape {shape}, "
                f"got {use_counts.shape} and {sums.shape}"
            )
        if not isfinite(use_counts.sum() + sums.sum()) or use_counts.min() < 0:
            raise InputError("counts and totals must be finite, and counts must be 0 or more")
        divisors = use_counts if self.family.is_scalar else use_counts[:, None]
        entries = np.full(shape, 1 / self.reward_table.shape[1])
        np.divide(sums, divisors, out=entries, where=divisors > 0)
        domain = self.family.domain
        if entries.min() < self.family.min_mean or entries.max() > self.family.max_mean:
            raise InputError(
                f"totals / counts is out of range: {self.family.title_with_article} entry {domain.describe()}"
            )
        if not self.family.is_scalar and not np.allclose(entries.sum(axis=1), 1):
            raise InputError("each row of totals must sum to the control's count")
        return use_counts, entries
