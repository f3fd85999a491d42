"""Repair a large proposed basis in floats, because each exact pivot on it takes seconds. This proves nothing.

The dense simplex method measures a violation against the objective, so it misses a row whose controls have small rates
when another control has a huge one. Here each pivot starts from a new solve, and each row has its own tolerance.
"""

from contextlib import suppress

import numpy as np

from ata_verify.arithmetic.array_types import Floats
from ata_verify.optimization.covering_program import Basis

_MAX_PIVOTS = 100
_TOLERANCE = 1e-11


def repair_basis(matrix: Floats, costs: Floats, basis: Basis) -> Basis:
    """Return the optimal basis that dual simplex pivots reach from ``basis``, or ``basis`` if they reach none."""
    column_count = len(costs)
    # A vertex has one active constraint for each column: rows of `matrix`, and the bounds of the other columns.
    constraints = np.vstack((np.eye(column_count), matrix))
    right_sides = np.append(np.zeros(column_count), np.ones(len(matrix)))
    active = np.append(
        np.setdiff1d(np.arange(column_count), basis[1]), np.array(basis[0], dtype=np.intp) + column_count
    )
    with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
        for _ in range(_MAX_PIVOTS):
            rates = np.linalg.solve(constraints[active], right_sides[active])
            # A rate is measured by its largest effect on a row.
            surpluses = np.append(rates * matrix.max(axis=0), matrix @ rates - 1)
            surpluses[active] = 0
            entering = surpluses.argmin()
            if surpluses[entering] > -_TOLERANCE:
                rows = np.sort(active[active >= column_count]) - column_count
                return rows.tolist(), np.setdiff1d(np.arange(column_count), active).tolist()
            vectors = np.column_stack((costs, constraints[entering]))
            weights, decreases = np.linalg.solve(constraints[active].T, vectors).T
            ratios = np.where(decreases > _TOLERANCE * np.abs(decreases).max(), weights / decreases, np.inf)
            if not np.isfinite(ratios.min()):
                break
            active[ratios.argmin()] = entering
    return basis
