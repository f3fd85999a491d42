"""Approximate rates of a program with one row, by the scalar Newton iteration of Track-and-Stop."""

import numpy as np

from ata_verify.arithmetic.array_types import Floats
from ata_verify.bounds.mean_formulas import BLOCK_COUNT, MEANS, RATIOS, MeanFormulas
from ata_verify.bounds.solvers.pairs.program import PairProgram

_TOLERANCE = 1e-14


def propose_best_arm_rates(program: PairProgram) -> Floats | None:
    """Return nearly optimal rates of a float ``program``, or ``None`` if the iteration overflows."""
    # The iteration can weight equal means only through their variance, so in other families a node is repeated.
    counts = np.ones(len(program.costs), dtype=int) if program.family.has_variance else program.costs.astype(int)
    nodes = np.arange(len(counts)).repeat(counts)
    variances, size = (program.costs / counts)[nodes].tolist(), len(nodes)
    work = [0.0] * (BLOCK_COUNT * size)
    work[MEANS * size : (MEANS + 1) * size] = program.means[nodes].tolist()
    # For unit Gaussians these ratios give every pair the cost that the closest pair has at equal rates.
    squared_gaps = (program.offsets[0] + program.offsets[nodes[1:]]) ** 2
    ratios = squared_gaps[-1] / (2 * squared_gaps - squared_gaps[-1])
    work[RATIOS * size + 1 : (RATIOS + 1) * size] = ratios.tolist()
    try:
        MeanFormulas().solve_best_arm(program.family, variances, work, 0, _TOLERANCE)
    except ArithmeticError, ValueError:
        return None
    rates: Floats = np.bincount(nodes, work[:size]) / program.costs
    return rates if (np.isfinite(rates) & (rates > 0)).all() else None
