"""Convex classes: proved bounds against an unproved CVXPY script, and larger programs. One core, CPU time."""

import cvxpy as cp
import numpy as np

import ata_verify as av
from benchmarks.measure import print_table, time_call

COMPARED_SIZES = ((50, 10), (200, 10))


def generate_linear(control_count, feature_count):
    random = np.random.default_rng(0)
    features, coefficients = random.normal(size=(control_count, feature_count)), random.normal(size=feature_count)
    return {
        "family": "gaussian",
        "variance": 1,
        "structure": "linear",
        "features": features,
        "coefficients": coefficients,
    }


def generate_polyhedral(control_count, constraint_count):
    random = np.random.default_rng(0)
    means = random.uniform(0.1, 0.9, control_count).round(3)
    matrix = random.integers(-3, 4, size=(constraint_count, control_count))
    bounds = (matrix @ means + random.uniform(0, 0.5, constraint_count)).round(3)
    constraints = {"constraint_matrix": matrix, "constraint_bounds": bounds}
    return {"family": "bernoulli", "structure": "polyhedral", "parameters": [means], **constraints}


def generate_decreasing(control_count):
    """Return success probabilities that fall as the reward rises, as in rate adaptation."""
    means = np.sort(np.random.default_rng(0).uniform(0.1, 0.9, control_count))[::-1]
    rewards = [[0, 1 + control] for control in range(control_count)]
    return {"family": "bernoulli", "structure": "decreasing", "parameters": [means], "rewards": rewards}


def generate_ratings(control_count):
    random = np.random.default_rng(0)
    counts = random.multinomial(1000, random.dirichlet(np.ones(5), control_count))
    return {"family": "categorical", "structure": "unstructured", "parameters": [counts / 1000]}


def solve_with_matrix_frac(features, coefficients):
    """Solve the program of Lattimore and Szepesvári as it is usually written. The best control's uses are free."""
    means = features @ coefficients
    best = means.argmax()
    gaps = means[best] - means
    rates = cp.Variable(len(means), nonneg=True)
    design = features.T @ cp.diag(rates) @ features
    constraints = [
        cp.matrix_frac(features[best] - features[control], design) <= gaps[control] ** 2 / 2
        for control in np.flatnonzero(gaps)
    ]
    return cp.Problem(cp.Minimize(gaps @ rates), constraints).solve(solver=cp.CLARABEL)


def prove_bounds(keys):
    return av.solve(av.Instance(**keys), jobs=1)


def main():
    small_keys = generate_linear(4, 2)  # Imports.
    prove_bounds(small_keys)
    solve_with_matrix_frac(small_keys["features"], small_keys["coefficients"])
    rows = []
    for size in COMPARED_SIZES:
        keys = generate_linear(*size)
        script_seconds, value = time_call(solve_with_matrix_frac, keys["features"], keys["coefficients"])
        seconds, bounds = time_call(prove_bounds, keys)
        error = abs(value / float(bounds["t0"].constant) - 1)
        cells = f"{script_seconds:.2f} s", f"{error:.0e}", f"{seconds:.2f} s", f"{script_seconds / seconds:.0f}×"
        rows.append(["{} × {}".format(*size), *cells])
    print_table(["controls × features", "`matrix_frac`", "its relative error", "proved", "speed-up"], rows)

    problems = {
        "linear, 1,000 controls × 20 features": generate_linear(1000, 20),
        "polyhedral, 30 controls × 60 constraints": generate_polyhedral(30, 60),
        "polyhedral, 100 controls × 1,000 constraints": generate_polyhedral(100, 1000),
        "decreasing, 200 controls with rewards": generate_decreasing(200),
        "K_inf, 5,000 controls × 5 states": generate_ratings(5000),
    }
    rows = []
    for name, keys in problems.items():
        seconds, bounds = time_call(prove_bounds, keys)
        rows.append([name, f"{seconds:.1f} s", f"{time_call(av.certify, bounds)[0]:.1f} s"])
    print_table(["class", "load and solve", "write and check the certificate"], rows)
