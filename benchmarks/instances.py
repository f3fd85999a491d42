"""Random instances for the benchmarks, as keyword arguments of ``Instance``."""

from itertools import product

import numpy as np


def generate_pooled(rng, parameter_count, control_count, *, family="bernoulli", full_precision=False):
    """Each control draws its mean from a pool of five to eight, so that B is large."""
    columns = []
    for _ in range(control_count):
        size = rng.integers(5, 9)
        pool = rng.uniform(0.05, 0.95, size) if full_precision else rng.choice(np.arange(50, 951), size, False) / 1000
        columns.append(rng.choice(pool, parameter_count))
    keys = {"parameters": np.column_stack(columns), "family": family}
    return keys | {"variance": 1} if family == "gaussian" else keys


def generate_categorical(rng, parameter_count, control_count, state_count):
    """Each control draws its law from a pool of five to eight categorical laws."""
    columns = []
    for _ in range(control_count):
        size, total = rng.integers(5, 9), 1000 if state_count <= 50 else 10_000
        pool = (1 + rng.multinomial(total - state_count, rng.dirichlet(np.ones(state_count), size))) / total
        columns.append(pool[rng.integers(size, size=parameter_count)])
    return {"parameters": np.stack(columns, axis=1), "family": "categorical"}


def generate_grid(rng, value_count, control_count):
    """Return the product set of ``value_count`` means for each control."""
    means = np.sort(rng.choice(np.arange(5, 96), value_count, False)) / 100
    return {"parameters": np.array(list(product(means, repeat=control_count))), "family": "bernoulli"}


def generate_cheating_code(rng, bit_count, family="gaussian"):
    """Jun and Zhang's cheating code: 2^bit_count nearly equal arms, and poor arms that encode the best index."""
    arm_count, step = 2**bit_count, int(rng.integers(1, 10)) / 1000
    rows = []
    for base, best in product(range(arm_count), repeat=2):
        row = [round(0.8 - step, 3)] * arm_count
        row[best], row[base] = round(0.8 + step, 3), 0.8
        rows.append(row + [0.5 if best >> bit & 1 else 0.1 for bit in range(bit_count)])
    keys = {"parameters": np.array(rows), "family": family}
    return keys | {"variance": 1} if family == "gaussian" else keys


def generate_one_class(rng, parameter_count, control_count, *, decimal_count=3):
    """Control 0 has one mean, and is the best in half of the parameters. The other half are B for all of those."""
    table = rng.uniform(0.05, 0.55, (parameter_count, control_count))
    table[:, 0] = 0.6
    better = np.arange(parameter_count // 2, parameter_count)
    table[better, rng.integers(1, control_count, len(better))] = rng.uniform(0.61, 0.9, len(better))
    return {"parameters": table.round(decimal_count), "family": "bernoulli"}


def generate_from_levels(rng, parameter_count, control_count, level_count):
    """All controls draw from the same evenly spaced means, so that few levels give many ties."""
    levels = rng.integers(1, level_count + 1, (parameter_count, control_count))
    return {"parameters": levels / (level_count + 1), "family": "bernoulli"}


def generate_degenerate(rng, parameter_count, control_count):
    """Return ``generate_one_class`` with three means besides that of control 0, so that optima are rarely unique."""
    table = generate_one_class(rng, parameter_count, control_count)["parameters"]
    return {
        "parameters": np.select([table < 0.3, table < 0.6, table > 0.6], [0.2, 0.4, 0.7], 0.6),
        "family": "bernoulli",
    }


def generate_dense_program(rng, rows, columns):
    """A Gaussian instance whose first parameter has a dense program of that size."""
    table = np.round(rng.uniform(0, 0.9, (rows + 1, columns + 1)), 3)
    table[:, 0] = 1
    table[np.arange(1, rows + 1), rng.integers(1, columns + 1, rows)] = np.round(rng.uniform(1.01, 1.3, rows), 3)
    return {"parameters": table, "family": "gaussian", "variance": 1}
