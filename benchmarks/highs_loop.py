"""The unproved peer: float programs from NumPy, solved by one reused HiGHS solver.

As a script it solves every parameter of a ``.npy`` table of Bernoulli means. It prints the CPU seconds of the loop
and the sum of the constants.
"""

import sys
import time

import highspy
import numpy as np


def compute_relative_entropy(p, q):
    return (p * np.log(p / q)).sum(axis=-1)


DIVERGENCE_BY_FAMILY = {
    "bernoulli": lambda p, q: p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q)),
    "categorical": compute_relative_entropy,
    "exponential": lambda p, q: np.log(q / p) + p / q - 1,
    "gaussian": lambda p, q: (p - q) ** 2 / 2,
    "poisson": lambda p, q: p * np.log(p / q) + q - p,
}


def iterate_float_programs(keys, thetas):
    """Yield the float matrix and the gaps of each θ. The matrix has no rows if B is empty."""
    table = means = keys["parameters"]
    if table.ndim == 3:
        means = np.round((table * keys.get("rewards", np.arange(table.shape[2]))).sum(axis=2), 9)
    best = means.max(axis=1)
    for theta in thetas:
        is_optimal = means[theta] == best[theta]
        is_match = (table[:, is_optimal] == table[theta, is_optimal]).reshape(len(table), -1).all(axis=1)
        alternatives = table[is_match & (best > best[theta])][:, ~is_optimal]
        matrix = DIVERGENCE_BY_FAMILY[keys["family"]](table[theta, ~is_optimal], alternatives)
        yield matrix, best[theta] - means[theta, ~is_optimal]


class ReusedHighs:
    """One highspy solver for all programs, with presolve off."""

    def __init__(self):
        self.solver = highspy.Highs()
        for option, value in (("output_flag", False), ("presolve", "off")):
            self.solver.setOptionValue(option, value)

    def __call__(self, matrix, gaps):
        rows, columns = matrix.shape
        nonzero = matrix.nonzero()
        starts = np.searchsorted(nonzero[0], np.arange(rows)).astype(np.int32)
        self.solver.clearModel()
        self.solver.addVars(columns, np.zeros(columns), np.full(columns, np.inf))
        self.solver.changeColsCost(columns, np.arange(columns, dtype=np.int32), gaps)
        self.solver.addRows(
            rows,
            np.ones(rows),
            np.full(rows, np.inf),
            len(nonzero[0]),
            starts,
            nonzero[1].astype(np.int32),
            matrix[nonzero],
        )
        self.solver.run()
        return self.solver.getObjectiveValue()


def main(path):
    table = np.load(path)
    programs = iterate_float_programs({"parameters": table, "family": "bernoulli"}, range(len(table)))
    programs = [(matrix, gaps) for matrix, gaps in programs if len(matrix)]
    start = time.process_time()
    solve = ReusedHighs()
    total = sum(solve(*program) for program in programs)
    print(time.process_time() - start, total)


if __name__ == "__main__":
    main(sys.argv[1])
