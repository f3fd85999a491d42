"""The ``Family`` base class.

A family states its divergence once. Up to a term that does not depend on the law q, the negative log-likelihood is
-log q(x) = Σ_j t_j(x)·s_j(q), with sufficient statistics t_j and coefficients s_j. Hence

    I(p, q) = Σ_j E_p[t_j] · (s_j(q) − s_j(p)).

Exact, interval, float and symbolic divergences are all derived from ``get_moments`` and ``get_coefficients``.

A family also owns its sampler and the scalar float formulas of the policies. The simulator compiles those
methods with Numba, so they may use only ``math``, NumPy, numeric attributes of ``self`` and each other.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from math import inf, sqrt
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from flint import fmpq

from ata_verify.arithmetic.array_types import Floats
from ata_verify.arithmetic.decimals import format_rational
from ata_verify.arithmetic.log_remainder import Numbers
from ata_verify.arithmetic.log_sum import LogSum
from ata_verify.arithmetic.number_arrays import Array
from ata_verify.arithmetic.precision import Number
from ata_verify.errors import InputError

if TYPE_CHECKING:
    from numpy.random import Generator

NEWTON_TOLERANCE = 1e-9  # Newton's method squares its error, so a relative step this small leaves only rounding.
MAX_NEWTON_STEPS = 50
_MAX_BISECTION_STEPS = 200
_MAX_UPPER_BOUND = 1e150  # Its square is finite.
_MINUS_ONE = Fraction(-1)

type Entry = tuple[Fraction, ...]
"""One cell of an instance: a mean, or the probabilities of a categorical law."""

type Law = tuple[Fraction, ...]
"""Probabilities by state in a family with states; otherwise the mean, then the variance if the family has one."""


@dataclass(frozen=True)
class Domain:
    """The interval of valid values for each number of an entry. ``None`` means unbounded."""

    lower: int | None = None
    upper: int | None = None
    excludes_lower: bool = False

    def __contains__(self, value: Fraction) -> bool:
        if self.lower is not None and (value <= self.lower if self.excludes_lower else value < self.lower):
            return False
        return self.upper is None or value <= self.upper

    def describe(self) -> str:
        """Return the predicate of a sentence that states the interval, such as "is above 0"."""
        if self.upper is not None:
            return f"lies between {self.lower} and {self.upper}"
        return f"is above {self.lower}" if self.excludes_lower else f"is {self.lower} or more"


class Conjugate(NamedTuple):
    """A lower bound ``value`` on the least value of c·I(p, q) + g·q, and the ``shift`` that proves it, if any."""

    value: Number
    shift: fmpq | None = None


class Family(ABC):
    """A set of laws that one control may follow.

    ``build_law``, ``get_moments`` and ``get_coefficients`` may use field arithmetic only, because
    they are also called with rational functions, and with arrays of balls, in place of fractions.

    Attributes
    ----------
    name : str
        The value of the instance key ``family``.
    title : str
        The name as it is written in a sentence.
    domain : Domain
        The valid values of a mean, or of a probability.
    divergence_latex : str
        I(p, q) in LaTeX, in terms of the means m and m'.
    has_states : bool
        Whether laws have finitely many states, so that the keys ``states`` and ``rewards`` apply.
    has_variance : bool
        Whether each control has a known variance, so that the keys ``variance`` and ``sd`` apply.
    is_scalar : bool
        Whether an entry is a single mean.
    is_integer_valued : bool
        Whether, in a family without states, every observation is an integer.
    has_rational_divergence : bool
        Whether divergences contain no logarithm.
    has_shifted_divergence : bool
        Whether ``compute_shifted_divergences`` is defined, as best-arm and top-m require in the unstructured class.
        It also speeds up Lai–Robbins constants and near-confusions.
    is_convex : bool
        Whether I(p, q) is convex in the entry of q, so that ``compute_offset_divergences`` and ``bound_conjugate``
        are defined and the convex classes apply.
    is_sub_gaussian : bool
        Whether rewards are bounded, or sub-Gaussian with the known variance, as UCB requires.
    has_closed_form_upper_bound : bool
        Whether ``compute_upper_bound`` costs no more than ``compute_float_divergence``.
    has_posterior : bool
        Whether ``sample_posterior_mean`` is defined, as Thompson sampling requires.
    has_proper_prior : bool
        Whether ``sample_posterior_mean`` is defined before the first observation.
    max_sampled_mean : float
        The largest mean for which ``sample`` is accurate.
    allocating_methods : tuple of str
        The compiled methods that may allocate memory, as some of Numba's samplers do. The others are faster.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    domain: ClassVar[Domain]
    divergence_latex: ClassVar[str]
    has_states: ClassVar[bool] = False
    has_variance: ClassVar[bool] = False
    is_scalar: ClassVar[bool] = True
    is_integer_valued: ClassVar[bool] = False
    has_rational_divergence: ClassVar[bool] = False
    has_shifted_divergence: ClassVar[bool] = False
    is_convex: ClassVar[bool] = False
    is_sub_gaussian: ClassVar[bool] = False
    has_closed_form_upper_bound: ClassVar[bool] = False
    has_posterior: ClassVar[bool] = False
    has_proper_prior: ClassVar[bool] = False
    max_sampled_mean: ClassVar[float] = inf
    allocating_methods: ClassVar[tuple[str, ...]] = ("sample",)

    @property
    def min_mean(self) -> float:
        """The lower end of ``domain`` as a float."""
        return -inf if self.domain.lower is None else float(self.domain.lower)

    @property
    def max_mean(self) -> float:
        """The upper end of ``domain`` as a float."""
        return inf if self.domain.upper is None else float(self.domain.upper)

    @property
    def title_with_article(self) -> str:
        """``title`` after "a" or "an"."""
        return f"{'an' if self.title[0].lower() in 'aeiou' else 'a'} {self.title}"

    def validate_entry(self, entry: Entry) -> None:
        """Raise ``InputError`` unless ``entry`` describes a law of this family."""
        (mean,) = entry
        if mean not in self.domain:
            requirement = f"{self.title_with_article} mean {self.domain.describe()}"
            raise InputError(f"{requirement}, but this is {format_rational(mean)}{self._suggest_mean(mean)}")

    def _suggest_mean(self, invalid_mean: Fraction) -> str:
        """Return a remedy to append to the error about ``invalid_mean``."""
        return ""

    def build_law(self, entry: Entry, variance: Fraction | None = None) -> Law:
        """Return the law of a valid ``entry``, for a control with the given known ``variance``."""
        return entry if variance is None else (*entry, variance)

    def get_entry(self, law: Law) -> Entry:
        """Return the entry that ``build_law`` maps to ``law``."""
        return law[:1]

    def get_moments(self, law: Law) -> tuple[Fraction, ...]:
        """Return the expectations E[t_j] of the sufficient statistics under ``law``."""
        return law[0], Fraction(1)

    @abstractmethod
    def get_coefficients(self, law: Law) -> tuple[LogSum | None, ...]:
        """Return the coefficients s_j of the negative log-likelihood of ``law``; ``None`` means +∞."""

    @abstractmethod
    def stabilize_variance(self, laws: Floats) -> Floats:
        """Map float laws, one per row, to points whose squared distance approximates the divergence of close laws."""

    def compute_standard_deviations(self, laws: Floats, rewards: Floats | None) -> Floats:
        """Return the reward's standard deviation under each float law. ``rewards`` is by law and state, or ``None``."""
        # The last number of a law is its variance if it has one, and is otherwise ignored.
        return np.sqrt([self.compute_variance(law[0], law[-1]) for law in laws.tolist()])

    def compute_divergence(self, p: Law, q: Law) -> LogSum | None:
        """Return the Kullback–Leibler number I(p, q) of (2.6) exactly; ``None`` means +∞.

        >>> from ata_verify.model.families import get_family
        >>> get_family("gaussian").compute_divergence((Fraction(0), Fraction(4)), (Fraction(1), Fraction(4))).rational
        Fraction(1, 8)
        """
        terms = zip(self.get_moments(p), self.get_coefficients(p), self.get_coefficients(q), strict=True)
        total = LogSum()
        for moment, p_coefficient, q_coefficient in terms:
            if not moment or p_coefficient == q_coefficient:
                continue
            if p_coefficient is None or q_coefficient is None:
                return None
            total += (q_coefficient - p_coefficient) * moment
        return total

    def compute_shifted_divergences(self, means: Numbers, shifts: Numbers) -> Numbers:
        """Return kl(mean, mean + shift) at unit variance, with full accuracy even for tiny ``shifts``."""
        raise NotImplementedError

    # Convex classes. These require `is_convex`.

    def compute_offset_divergences(self, means: Array, offsets: Array, variances: Array) -> tuple[Array, Array, Array]:
        """Return the divergence from each mean to mean + offset, and its first two derivatives in the offset.

        The arrays hold floats or balls. Where an entry is a list, each probability is one term of the divergence.
        """
        raise NotImplementedError

    def bound_conjugate(self, law: Sequence[fmpq], rate: fmpq, slopes: Sequence[fmpq], digits: int) -> Conjugate | None:
        """Bound the least value over the entries q of ``rate``·I(``law``, q) + ``slopes``·q; ``None`` means −∞.

        Call it inside ``working_precision``. A shift has ``digits`` significant digits.
        """
        raise NotImplementedError

    # Sampling

    def get_sampler_parameters(self, law: Law) -> list[float]:
        """Return the ``parameters`` argument of ``sample`` for ``law``."""
        return [float(value) for value in law]

    def sample_noise(self, random: Generator, size: int | None = None) -> Any:
        """Draw ``size`` variates, or one, for the ``noise`` argument of ``sample``.

        Override this if an observation is a function of one variate whose distribution is the same for every
        law. The simulator draws those in batches, which is several times faster than one call for each step.
        """
        if size is None:
            return 0.0
        return np.zeros(size)

    @abstractmethod
    def sample(self, parameters: Sequence[float], random: Generator, noise: float) -> float:
        """Return one observation, a state index or a value, computed from ``noise`` or drawn from ``random``."""

    def bind_sampler(self, law: Law, random: Generator) -> Callable[[float], Any]:
        """Return ``sample`` for ``law`` as a function of ``noise`` alone."""
        return partial(self.sample, self.get_sampler_parameters(law), random)

    def create_sampler(self, law: Law, random: Generator) -> Callable[[], Any]:
        """Return a function that draws one observation of ``law`` from ``random`` on each call."""
        sample = self.bind_sampler(law, random)
        return lambda: sample(self.sample_noise(random))

    def sample_posterior_mean(self, random: Generator, count: float, reward_sum: float, variance: float) -> float:
        """Draw the mean from its posterior after ``count`` rewards. This requires ``has_posterior``."""
        raise NotImplementedError

    # Float formulas. `variance` is the control's known variance; a family without one ignores it.

    @abstractmethod
    def compute_float_divergence(self, mean: float, other_mean: float, variance: float) -> float:
        """Return kl(``mean``, ``other_mean``). ``mean`` is empirical, so it may be an excluded end of ``domain``."""

    @abstractmethod
    def compute_variance(self, mean: float, variance: float) -> float:
        """Return the variance function V(``mean``), which satisfies ∂kl(m, q)/∂q = (q − m) / V(q)."""

    def compute_upper_bound(self, mean: float, level: float, variance: float) -> float:
        """Return the upper confidence bound max{q : kl(``mean``, q) ≤ ``level``}.

        The default brackets the root, and then applies Newton's method with bisection as a safeguard.

        >>> from ata_verify.model.families import get_family
        >>> round(get_family("bernoulli").compute_upper_bound(0.9, 0.1, 1.0), 5)
        0.98344
        """
        limit = min(self.max_mean, _MAX_UPPER_BOUND)
        if level <= 0 or mean >= limit:
            return mean
        lower = mean
        width = sqrt(2 * level * self.compute_variance(mean, variance)) or level
        upper = min(mean + width, limit)
        while self.compute_float_divergence(mean, upper, variance) < level:
            if upper == limit:
                return limit
            lower = upper
            width *= 4
            upper = min(mean + width, limit)

        bound = upper
        for _ in range(_MAX_BISECTION_STEPS):
            excess = self.compute_float_divergence(mean, bound, variance) - level
            if excess > 0:
                upper = bound
            else:
                lower = bound
            midpoint = (lower + upper) / 2
            if not lower < midpoint < upper:
                return lower
            step = excess * self.compute_variance(bound, variance) / (bound - mean)
            if abs(step) < NEWTON_TOLERANCE * min(bound - mean, limit - bound):
                return bound - step
            bound = bound - step if lower < bound - step < upper else midpoint
        return bound

    def _refine_upper_bound(self, mean: float, level: float, variance: float, start: float) -> float:
        """Apply Newton's method from a ``start`` above the bound. It converges if kl(``mean``, ·) is convex."""
        bound = start
        for _ in range(MAX_NEWTON_STEPS):
            if bound <= mean:
                break
            variance_at_bound = self.compute_variance(bound, variance)
            step = (self.compute_float_divergence(mean, bound, variance) - level) * variance_at_bound / (bound - mean)
            bound -= step
            if step < NEWTON_TOLERANCE * (bound - mean) and step < NEWTON_TOLERANCE * variance_at_bound:
                break
        return bound


def compute_negative_log(value: Fraction) -> LogSum | None:
    """Return -log(value); ``None`` means +∞."""
    return LogSum.log(value, _MINUS_ONE) if value else None


def compute_mass_divergences(masses: Array, offsets: Array) -> tuple[Array, Array, Array]:
    """Return m·log(m/q) − m + q at q = m + offset, and its first two derivatives in the offset."""
    # Where m = 0, each quotient is multiplied by 0. A ball that only contains 0 must give NaN, not that limit.
    divisors = np.where(masses == 0, masses + 1, masses)
    shifted = divisors + offsets
    ratios = masses / shifted
    return offsets - masses * np.log1p(offsets / divisors), (divisors - masses + offsets) / shifted, ratios / shifted
