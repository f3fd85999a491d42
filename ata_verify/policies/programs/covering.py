"""A covering program with explicit rows, solved by the float simplex method that proposes the proved bounds."""

import numpy as np

from ata_verify.arithmetic.array_types import Floats
from ata_verify.errors import Undecided
from ata_verify.optimization.float_simplex import solve_in_floats


def solve_covering(costs: Floats, matrix: Floats) -> Floats:
    """Return the c ≥ 0 that minimizes ``costs``·c subject to ``matrix``·c ≥ 1. A control of cost 0 gets the rate 0.

    A row with an infinite entry leaves the program, and so does a row that has underflowed to 0.

    >>> solve_covering(np.array([1.0, 1.0]), np.array([[2.0, 0.0], [1.0, 0.25]])).round(9).tolist()
    [1.0, 0.0]
    """
    rates = np.zeros(len(costs))
    columns = np.flatnonzero(costs > 0)
    scaled = np.maximum(matrix[:, columns], 0) / costs[columns]
    scaled = scaled[np.isfinite(scaled).all(axis=1) & scaled.any(axis=1)]
    if not len(scaled):
        return rates
    scale = scaled.max(axis=1).min()  # The optimum is then at least 1, and at most the number of columns.
    point = solve_in_floats(scaled / scale)
    if point is None:
        raise Undecided("the float simplex method did not converge at the estimate")
    rates[columns] = point / (scale * costs[columns])
    return rates
