"""Baseline solvers. They receive prebuilt matrices, so only their solving is timed."""

import subprocess
import tempfile
import time
from fractions import Fraction
from pathlib import Path

import cvxpy

SCRIPT = """
import cvxpy as cp, numpy as np
from scipy.special import rel_entr
p = np.array([[0.5, 0.4, 0.25], [0.5, 0.6, 0.75]])
gaps = np.array([0.1, 0.01])
A = (rel_entr(p[0], p[1:]) + rel_entr(1 - p[0], 1 - p[1:]))[:, 1:]
c = cp.Variable(2, nonneg=True)
print(cp.Problem(cp.Minimize(gaps @ c), [A @ c >= 1]).solve())
"""


def solve_with_cvxpy(matrix, gaps):
    rates = cvxpy.Variable(len(gaps), nonneg=True)
    return cvxpy.Problem(cvxpy.Minimize(gaps @ rates), [matrix @ rates >= 1]).solve(solver=cvxpy.HIGHS)


def solve_with_qsopt(keys):
    """Return the exact constant of the first parameter of a dense Gaussian program, and the elapsed seconds."""
    table = [[Fraction(str(mean)) for mean in row] for row in keys["parameters"].tolist()]
    truth = table[0]
    lines = [
        "Minimize",
        " cost: " + " + ".join(f"{1 - m} c{u}" for u, m in enumerate(truth) if u),
        "Subject To",
    ]
    for i, row in enumerate(table[1:]):
        terms = (f"{(m - n) ** 2 / 2} c{u}" for u, (m, n) in enumerate(zip(truth, row, strict=True)) if m != n)
        lines.append(f" r{i}: {' + '.join(terms)} >= 1")
    with tempfile.TemporaryDirectory() as directory:
        program, solution = Path(directory, "program.lp"), Path(directory, "program.sol")
        program.write_text("\n".join([*lines, "End", ""]))
        start = time.perf_counter()
        subprocess.run(["esolver", "-L", "-O", solution, program], check=True, capture_output=True, cwd=directory)
        seconds = time.perf_counter() - start
        value = next(line for line in solution.read_text().splitlines() if "Value" in line)
    return Fraction(value.split("=")[1].strip()), seconds
