"""The best Bernoulli arm in floats, by the two nested searches of Garivier and Kaufmann (2016, section 2.2)."""

from math import log

from scipy.optimize import brentq


def compute_divergence(p, q):
    return (p * log(p / q) if p else 0) + ((1 - p) * log((1 - p) / (1 - q)) if p < 1 else 0)


def solve_with_brentq(means, tolerance):
    """Return the rate of each control in floats, for a unique best mean. They sum to T*."""
    best = max(means)
    others = [mean for mean in means if mean < best]

    def compute_terms(mean, ratio):
        pooled = (best + ratio * mean) / (1 + ratio)
        return compute_divergence(best, pooled), compute_divergence(mean, pooled)

    def compute_excess(ratio, mean, level):
        if not ratio:
            return -level
        best_term, own_term = compute_terms(mean, ratio)
        return best_term + ratio * own_term - level

    def find_ratio(mean, level):
        upper = 1
        while compute_excess(upper, mean, level) < 0:
            upper *= 2
        return brentq(compute_excess, 0, upper, args=(mean, level), xtol=1e-300, rtol=tolerance, disp=False)

    def compute_balance(level):
        terms = [compute_terms(mean, find_ratio(mean, level)) for mean in others]
        return sum(best_term / own_term for best_term, own_term in terms) - 1

    max_level = compute_divergence(best, max(max(others), 1e-12))
    level = brentq(compute_balance, 0.01 * max_level, 0.95 * max_level, xtol=1e-300, rtol=tolerance)
    return [(find_ratio(mean, level) if mean < best else 1) / level for mean in means]
