"""Version 2 certificates from SciPy and CVXPY, independently of the package. Each interval is about 1% wide."""

from itertools import product

import cvxpy as cp
import numpy as np
from scipy.optimize import linprog, minimize
from scipy.special import kl_div, rel_entr

SLACK = 1.005
DIVERGENCES = {
    "bernoulli": lambda p, q: rel_entr(p, q) + rel_entr(1 - p, 1 - q),
    "poisson": kl_div,
    "exponential": lambda p, q: p / q - 1 - np.log(p / q),
}


def format_number(value):
    return f"{value:.12f}"


def format_by_control(values):
    return {f"u{control}": format_number(value) for control, value in values}


def format_region(controls):
    return [f"u{control}" for control in controls]


def build_certificate(instance, **claim):
    return {"format": "ata-certificate", "version": 2, "instance": instance, "claims": [{"parameter": "t0", **claim}]}


def get_table(instance):
    return np.array(instance["parameters"], dtype=float)


def solve_covering_program(rows, costs):
    """Return the value, and the rates and dual weights with slack, of min costs·c subject to rows·c ≥ 1."""
    result = linprog(costs, A_ub=-np.array(rows), b_ub=-np.ones(len(rows)))
    return result.fun, np.abs(result.x) * SLACK, np.abs(result.ineqlin.marginals) / SLACK


def format_bounds(value):
    return {"lower": format_number(value / SLACK**2), "upper": format_number(value * SLACK**2)}


def list_pairs(means, top):
    ranking = np.argsort(-means)
    return list(product(ranking[:top], ranking[top:]))


def generate_finite_certificate(instance, goal, alternatives):
    """Return an exploration certificate for a finite set, given the indices of the alternatives."""
    table = get_table(instance)
    rows = DIVERGENCES[instance["family"]](table[0], table[alternatives])
    value, rates, weights = solve_covering_program(rows, np.ones(table.shape[1]))
    dual = {f"t{index}": format_number(weight) for index, weight in zip(alternatives, weights, strict=True)}
    rates = format_by_control(enumerate(rates))
    return build_certificate(
        instance, kind="finite-alternatives", goal=goal, rates=rates, dual=dual, **format_bounds(value)
    )


def generate_rewards_certificate(instance, raised_controls):
    """Return an asymptotic certificate for Bernoulli controls whose rewards are (0, price)."""
    entries, prices = get_table(instance)[0], np.array(instance["rewards"])[:, 1]
    best_mean, gaps = max(entries * prices), max(entries * prices) - entries * prices
    divergences = {u: DIVERGENCES["bernoulli"](entries[u], best_mean / prices[u]) for u in raised_controls}
    return build_certificate(
        instance,
        kind="asymptotic",
        rates=format_by_control((u, SLACK / divergence) for u, divergence in divergences.items()),
        dual=format_by_control((u, gaps[u] / divergence / SLACK) for u, divergence in divergences.items()),
        **format_bounds(sum(gaps[u] / divergence for u, divergence in divergences.items())),
    )


def generate_pooled_certificate(instance, goal):
    """Return a best-arm or top-m certificate for the unstructured class."""
    means, divergence = get_table(instance)[0], DIVERGENCES[instance["family"]]
    pairs = list_pairs(means, goal.get("top", 1))

    def find_witnesses(rates, margin):
        witnesses = np.tile(means, (len(pairs), 1))
        for witness, (i, j) in zip(witnesses, pairs, strict=True):
            pooled_mean = np.average(means[[i, j]], weights=rates[[i, j]])
            witness[[i, j]] = pooled_mean - margin, pooled_mean + margin
        return witnesses

    constraint = {"type": "ineq", "fun": lambda rates: divergence(means, find_witnesses(rates, 0)) @ rates - 1}
    bounds = [(1e-3, None)] * len(means)
    rates = minimize(np.sum, np.full(len(means), 100), bounds=bounds, constraints=constraint, tol=1e-10).x
    witnesses = find_witnesses(rates, 1e-8)
    value, _, weights = solve_covering_program(divergence(means, witnesses), np.ones(len(means)))
    witness_fields = [
        {
            "region": format_region(pair),
            "weight": format_number(weight),
            "entries": format_by_control((u, witness[u]) for u in pair),
        }
        for pair, weight, witness in zip(pairs, weights, witnesses, strict=True)
    ]
    rates = format_by_control(enumerate(rates * SLACK))
    return build_certificate(
        instance, kind="regions", goal=goal, rates=rates, witnesses=witness_fields, **format_bounds(value)
    )


def generate_polyhedral_certificate(instance, goal, matrix, bounds):
    """Return a regret or best-arm certificate for the Bernoulli class matrix·λ ≤ bounds, with an interior truth.

    The variables of the conic program are each witness's weight y and y·λ. Its duals are the rates and multipliers.
    """
    truth, matrix, bounds = get_table(instance)[0], np.array(matrix), np.array(bounds)
    prices = np.array(instance["rewards"])[:, 1] if "rewards" in instance else np.ones(len(truth))
    means, reward_rows = truth * prices, np.diag(prices)
    if goal["name"] == "regret":
        costs = max(means) - means
        # Without a price above the best mean, the region is empty by its own inequality.
        regions = {(j,): (-reward_rows[j], -max(means)) for j in np.flatnonzero(costs) if prices[j] > max(means)}
    else:
        costs = np.ones(len(truth))
        regions = {(i, j): (reward_rows[i] - reward_rows[j], 0) for i, j in list_pairs(means, 1)}
    is_free = costs > 0

    blocks, pins, information = {}, [], 0
    for key, (a, b) in regions.items():
        y, z = cp.Variable(nonneg=True), cp.Variable(len(truth))
        blocks[key] = y, z, a @ z <= (b - 5e-6 * max(prices)) * y, matrix @ z <= bounds * y
        pins += [z[u] == y * truth[u] for u in np.flatnonzero(~is_free)]
        p, q = truth[is_free], z[is_free]
        information += cp.rel_entr(y * p, q) + cp.rel_entr(y * (1 - p), y - q)
    budget = information <= costs[is_free]
    constraints = [budget, *pins, *(constraint for block in blocks.values() for constraint in block[2:])]
    value = cp.Problem(cp.Maximize(sum(block[0] for block in blocks.values())), constraints).solve(cp.CLARABEL)
    rates = np.zeros(len(truth))
    rates[is_free] = budget.dual_value * SLACK + 1e-6

    witnesses, multipliers = [], []
    for key, (y, z, region_constraint, class_constraint) in blocks.items():
        if y.value > 1e-4 * value:
            entries = z.value / y.value * (1 - 1e-5) + truth * 1e-5
            entries = format_by_control((u, entries[u]) for u in np.flatnonzero(is_free))
            witnesses.append(
                {"region": format_region(key), "weight": format_number(y.value / SLACK), "entries": entries}
            )
        scale, m = region_constraint.dual_value * SLACK, np.abs(class_constraint.dual_value) * SLACK
        g = scale * regions[key][0] + m @ matrix
        # The best shift s solves c·(1 − p)/s + c·p/(s + g) = 1.
        shifts = (rates - g + np.sqrt((rates - g) ** 2 + 4 * rates * (1 - truth) * g)) / 2
        multipliers.append(
            {
                "region": format_region(key),
                "scale": format_number(scale),
                "constraints": {str(row): format_number(multiplier) for row, multiplier in enumerate(m)},
                "shifts": format_by_control((u, shifts[u] + 1e-9) for u in np.flatnonzero(is_free)),
            }
        )
    rates = format_by_control((u, rates[u]) for u in np.flatnonzero(is_free))
    return build_certificate(
        instance,
        kind="regions",
        goal=goal,
        rates=rates,
        witnesses=witnesses,
        multipliers=multipliers,
        **format_bounds(value),
    )
