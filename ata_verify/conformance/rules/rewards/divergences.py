"""The monitors' Kullback–Leibler divergences between two means, written independently of the families' own."""

from collections.abc import Callable
from math import inf, log, log1p, sqrt

from ata_verify.policies.protocol import Task

type Divergence = Callable[[float, float], float]


def compute_bernoulli_kl(m: float, q: float) -> float:
    """Return kl(m, q) for Bernoulli laws."""
    if not 0 < q < 1:
        return 0.0 if m == q else inf
    success_term = m * log(m / q) if m > 0 else 0
    failure_term = (1 - m) * (log1p(-m) - log1p(-q)) if m < 1 else 0
    return success_term + failure_term


def _compute_poisson_kl(m: float, q: float) -> float:
    if not m:
        return q
    # log(m / q) would carry a rounding error that a large m multiplies.
    return (q - m) - m * log1p((q - m) / m) if q > m * 1e-15 else inf


def _compute_exponential_kl(m: float, q: float) -> float:
    if m == q:
        return 0.0
    ratio = m / q if q else 0  # It is also 0 if q is infinite, or so large that the division underflows.
    return ratio - 1 - log(ratio) if ratio else inf


def compute_squared_distance(m: float, q: float) -> float:
    """Return (q − m)², which is kl(m, q) for Gaussian laws of variance 1/2."""
    return (q - m) * (q - m)


DIVERGENCES: dict[str, Divergence] = {
    "bernoulli": compute_bernoulli_kl,
    "categorical": compute_bernoulli_kl,  # Its rewards are 0 and 1.
    "gaussian": compute_squared_distance,
    "poisson": _compute_poisson_kl,
    "exponential": _compute_exponential_kl,
}
"""By family name. For control u, kl(m, q) is this function divided by ``get_divisors(task)[u]``."""


def get_divisors(task: Task) -> list[float]:
    """Return twice the variance of each Gaussian control, and otherwise 1."""
    return [2 * float(variance) for variance in task.variance] if task.variance else [1.0] * task.n_controls


def invert_divergence(divergence: Divergence, mean: float, level: float) -> float:
    """Return the largest q with divergence(mean, q) ≤ level.

    >>> round(invert_divergence(compute_bernoulli_kl, 0.9, 0.1), 5)
    0.98344
    """
    if divergence is compute_squared_distance:
        return mean + sqrt(level)
    from scipy.optimize import brentq

    def compute_excess(q: float) -> float:
        return min(divergence(mean, q), 1e300) - level if q > mean else -level

    high = 1 - 1e-15 if divergence is compute_bernoulli_kl else 2 * mean + 1
    while compute_excess(high) <= 0:
        if divergence is compute_bernoulli_kl or high > 1e300:
            return max(mean, high)
        high *= 16
    return float(brentq(compute_excess, mean, high, xtol=1e-13, maxiter=2000))
