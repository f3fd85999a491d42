"""Float upper bounds on C and on Σc, which cost far less than solving the programs.

The programs of one class share their rows B. A *term* is a distinct pair (control, law) that occurs in B, so each row
is a selection of one term per control, and one sparse product evaluates every row for many parameters at once.
That product is in single precision, which halves its time.
"""

from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.typing import NDArray

from ata_verify.arithmetic.array_types import Floats, Indices
from ata_verify.arithmetic.ranking import index_distinct
from ata_verify.bounds.program_builder import ProgramBuilder
from ata_verify.model.instance import Instance

type _ShortFloats = NDArray[np.float32]

_CHUNK_ENTRIES = 1_000_000  # Keeps the arrays of a chunk of parameters in the processor's cache.
ROWS_PER_REFINEMENT = 64
_UPDATES_PER_REFINEMENT = 20
_ROW_WEIGHT_SQUARINGS = 4  # Repeated squaring is several times faster than a float power.
_MIN_ROW_RATIO = 0.05  # Keeps the row weights out of the subnormal range, where arithmetic is slow.
_STEP_EXPONENT = 0.2
_MIN_SHARE = 1e-6
_SAFETY_FACTOR = 1 + 1e-6  # Far above the relative error of the float divergences and of their sums.
_MAX_EFFICIENCY = 1e30  # A larger efficiency is lowered to this, so that no sum overflows in single precision.
_MIN_INFORMATION = 1e-25  # Above this, underflow in single precision is negligible.


@dataclass(frozen=True)
class UpperBounds:
    """For each parameter, upper bounds on C and on Σc at any optimum; inf outside the float range."""

    constants: Floats
    total_rates: Floats


class _TermTable:
    """The terms of the rows ``alternatives`` on ``controls``, ordered by column.

    The rows are dealt into ``segment_count`` consecutive segments of equal length, and repeated to fill the last.
    """

    def __init__(self, instance: Instance, alternatives: Indices, controls: Indices) -> None:
        from scipy.sparse import csr_array

        self.segment_count = min(len(alternatives), ROWS_PER_REFINEMENT)
        rows = np.resize(alternatives, (ceil(len(alternatives) / self.segment_count), self.segment_count)).T.ravel()
        column_count = len(controls)
        codes = instance.law_index[rows][:, controls] + np.arange(column_count) * len(instance.laws)
        terms, term_indices = index_distinct(codes.ravel())
        self.columns, self.laws = np.divmod(terms, len(instance.laws))
        self.column_starts = self.columns.searchsorted(np.arange(column_count))
        self.indices_by_row = term_indices.reshape(codes.shape)
        ones = np.ones(codes.size, dtype=np.float32)
        self.selection = csr_array((ones, term_indices, np.arange(len(rows) + 1) * column_count))


def compute_upper_bounds(programs: ProgramBuilder, thetas: Indices, refinement_count: int = 0) -> UpperBounds:
    """Bound C and Σc for parameters that share one non-empty B.

    The bound on C is the cost of a feasible point. Each refinement improves that point, at about twice the cost of
    the unrefined bound.
    """
    instance = programs.instance
    sets = programs.confusions[thetas.item(0)]
    terms = _TermTable(instance, sets.B, sets.suboptimal)
    all_gaps = compute_float_gaps(instance, thetas, sets.suboptimal).T
    all_laws = instance.law_index[np.ix_(thetas, sets.suboptimal)].T

    constants = np.empty(len(thetas))
    total_rates = np.empty(len(thetas))
    working_set_entries = refinement_count * terms.segment_count * len(sets.suboptimal)
    chunk_size = max(_CHUNK_ENTRIES // max(len(sets.B), len(terms.laws), working_set_entries), 1)
    for start in range(0, len(thetas), chunk_size):
        chunk = slice(start, start + chunk_size)
        gaps = all_gaps[:, chunk]
        divergences = programs.divergences.get_floats(all_laws[terms.columns, chunk], terms.laws[:, None])
        with np.errstate(all="ignore"):
            constants[chunk] = _compute_feasible_costs(terms, divergences / gaps[terms.columns], refinement_count)
            # At an optimum, a control with c > 0 has a positive divergence in some tight row.
            positive_divergences = np.where(divergences == 0, np.inf, divergences)
            max_rates = 1 / np.minimum.reduceat(positive_divergences, terms.column_starts)
            total_rates[chunk] = _bound_total_rates(gaps, max_rates, constants[chunk])
    return UpperBounds(add_margin(constants), add_margin(total_rates))


def compute_float_gaps(instance: Instance, thetas: Indices, controls: Indices) -> Floats:
    """Return the gaps by parameter and control, for parameters that share their best mean."""
    best_rank = instance.best_rank.item(thetas.item(0))
    ranks, rank_indices = np.unique(instance.mean_rank[np.ix_(thetas, controls)], return_inverse=True)
    distinct_gaps = np.array([instance.mean_differences[best_rank, rank][1] for rank in ranks.tolist()])
    return np.asarray(distinct_gaps[rank_indices])


def _compute_feasible_costs(terms: _TermTable, efficiencies: Floats, refinement_count: int) -> Floats:
    """Return the cost of a feasible point for each column of ``efficiencies`` (divergence per unit cost, by term).

    Any positive split of the cost among the controls is feasible once scaled to satisfy its least informative row.
    A refinement adds the least informative row of each segment to a working set, and optimises the split on that set.
    """
    row_count, column_count = len(terms.indices_by_row), len(terms.column_starts)
    parameter_count = efficiencies.shape[1]
    segment_starts = np.arange(0, row_count, row_count // terms.segment_count)
    short_efficiencies = np.minimum(efficiencies, _MAX_EFFICIENCY).astype(np.float32)
    shares = np.ones((parameter_count, column_count), dtype=np.float32)
    working_set = np.empty((parameter_count, 0, column_count), dtype=np.float32)
    costs = np.full(parameter_count, np.inf)
    for refinement in range(refinement_count + 1):
        information = terms.selection @ (short_efficiencies * shares.T[terms.columns])
        # Each efficiency, product and sum is rounded once.
        min_information = information.min(axis=0).astype(float) * (1 - (column_count + 2) * 2.0**-23)
        min_information[min_information < _MIN_INFORMATION] = 0
        costs = np.fmin(costs, shares.sum(axis=1, dtype=float) / min_information)
        if refinement < refinement_count:
            rows = segment_starts + information.T.reshape(parameter_count, terms.segment_count, -1).argmin(axis=2)
            added_rows = short_efficiencies.T[np.arange(parameter_count)[:, None, None], terms.indices_by_row[rows]]
            working_set = np.concatenate([working_set, added_rows], axis=1)
            shares = optimize_shares(working_set, shares)
    return costs


def optimize_shares(matrices: _ShortFloats, shares: _ShortFloats) -> _ShortFloats:
    """Shift each parameter's ``shares`` multiplicatively to the controls that its least informative rows need."""
    for _ in range(_UPDATES_PER_REFINEMENT):
        information = np.matvec(matrices, shares)
        row_weights = np.maximum(information.min(axis=1, keepdims=True) / information, _MIN_ROW_RATIO)
        for _ in range(_ROW_WEIGHT_SQUARINGS):
            row_weights *= row_weights
        shares = shares * np.vecmat(row_weights / information, matrices) ** _STEP_EXPONENT
        shares = np.maximum(shares / shares.max(axis=1, keepdims=True), _MIN_SHARE)
    return shares


def _bound_total_rates(gaps: Floats, max_rates: Floats, budgets: Floats) -> Floats:
    """Bound max Σc subject to gaps·c ≤ budget and c ≤ max_rates, for each column, by weak duality."""
    bounds = max_rates.sum(axis=0)
    for gap in gaps:
        bounds = np.minimum(bounds, budgets / gap + (max_rates * np.maximum(1 - gaps / gap, 0)).sum(axis=0))
    return np.asarray(bounds + max_rates.sum(axis=0) * 1e-12)  # Covers cancellation in 1 − gaps/gap.


def add_margin(bounds: Floats) -> Floats:
    """Widen upper ``bounds`` by the error of their float evaluation, and replace NaN with inf."""
    return np.where(np.isnan(bounds), np.inf, bounds * _SAFETY_FACTOR)
