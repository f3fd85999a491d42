import numpy as np
import pytest
from scipy.optimize import linprog

from ata_verify.optimization.basis_repair import repair_basis


@pytest.mark.parametrize("seed", range(5))
def test_pivots_from_the_empty_basis_reach_the_optimum(seed):
    generator = np.random.default_rng(seed)
    matrix, costs = generator.random((12, 8)) ** 4, generator.uniform(0.5, 1, 8)
    rows, columns = repair_basis(matrix, costs, ([], []))
    rates = np.linalg.solve(matrix[np.ix_(rows, columns)], np.ones(len(rows)))
    assert costs[columns] @ rates == pytest.approx(linprog(costs, -matrix, -np.ones(12)).fun)


def test_a_slightly_violated_row_is_found_beside_a_huge_rate():
    # Rate 0 is 1e15. The basis leaves row 2 short by 1e-7, which only column 2 can supply cheaply.
    matrix = np.array([[1e-15, 0, 0], [0, 1, 0], [0, 1 - 1e-7, 1]])
    assert repair_basis(matrix, np.array([1e-8, 2, 1]), ([0, 1], [0, 1])) == ([0, 1, 2], [0, 1, 2])


def test_a_singular_basis_is_returned_unchanged():
    assert repair_basis(np.ones((2, 2)), np.ones(2), ([0, 1], [0, 1])) == ([0, 1], [0, 1])
