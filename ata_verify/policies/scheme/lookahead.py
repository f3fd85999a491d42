"""Take a long stretch of draws from α(θ) at once, from a sequence of draws that the simulator samples in advance.

While θ matches, draws happen on odd visits, each as soon as Λ ≤ K. So the sequence of draws does not depend on
their stages, and can be sampled first. A prefix is accepted, and the rest is not read. Whether a draw is accepted
depends only on the draws before it, so the run has the same law as a stepped one.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from math import inf
from typing import NamedTuple, Protocol

import numpy as np

from ata_verify.arithmetic.array_types import Floats, Indices
from ata_verify.model.families import Law
from ata_verify.policies.lazy_kernel import LazyKernel
from ata_verify.policies.scheme.likelihood import LikelihoodRatio, LogRatioTable

# Outside these limits, single steps are faster.
MAX_DRIFT = 0.1
MIN_DRAW_COUNT = 6
_MAX_ROW_COUNT = 1024
_MAX_DRAW_COUNT = 2**14
_RELATIVE_ERROR = 1e-14  # Far above the rounding error of one float operation on a count.


class DrawSource(Protocol):
    """The simulator's side of ``Scheme.skip_with_lookahead``. Its samples reveal the true laws."""

    def sample_draws(self, controls: tuple[int, ...], weights: tuple[float, ...], draw_count: int) -> Indices:
        """Return independent pairs of a control and its state, as (index in ``controls``)·(state count) + state.

        Pairs that are not accepted may be returned again.
        """

    def record_uses(self, control: int, times: int) -> None:
        """Count ``times`` accepted draws of ``control`` as steps of the run."""


class Stretch(NamedTuple):
    """The accepted draws, by column of the ``LogRatioTable``, and the stage at which the stretch ends."""

    column_counts: list[int]
    last_stage: int


class Lookahead:
    """The random walks that the draws from one α(θ) drive: log Λ for each alternative, and each boundary's slack.

    ``laws`` and ``radii`` give the neighbourhood of each control in the support of α, whose weights are ``weights``.
    """

    def __init__(
        self, table: LogRatioTable, weights: Sequence[float], laws: Sequence[Law], radii: Sequence[Fraction]
    ) -> None:
        self.min_draw_count = MIN_DRAW_COUNT
        self._table = table
        self._controls = tuple(table.column_offsets)
        self._weights = tuple(weights)
        probabilities = np.array(laws, dtype=float)
        column_probabilities = (probabilities * np.array(weights)[:, None]).ravel() / sum(weights)
        self._drift = max(float((table.floats @ column_probabilities).min()), 1e-9)
        self.is_worthwhile = self._drift < MAX_DRIFT and len(table.floats) + 2 * probabilities.size <= _MAX_ROW_COUNT
        if self.is_worthwhile:
            self._boundary_rows = _build_boundary_rows(probabilities, radii)
            self._increments = np.vstack((table.floats, self._boundary_rows)).T.copy()

    def sample_stretch(
        self, ratio: LikelihoodRatio, state_counts: list[int], stages: range, max_draws: int, source: DrawSource
    ) -> Stretch | None:
        """Accept at most ``max_draws`` draws that certainly happen within ``stages``; None if too few are expected.

        ``stages`` starts at the next odd visit, and has two stages for each draw. ``state_counts`` are the
        empirical counts, by column.
        """
        end = stages.stop - 1
        end_threshold = ratio.compute_log_threshold(end)
        expected_count = (end_threshold - ratio.estimate_log_ratio()) / self._drift
        if expected_count < self.min_draw_count:
            return None
        draw_count = min(int(2 * expected_count) + 32, max_draws, _MAX_DRAW_COUNT)
        # While log Λ is below this, every one of the draws happens by the stage `end`.
        error = ratio.bound_error(draw_count)
        safe_threshold = ratio.compute_log_threshold(end - 2 * draw_count + 1) - error
        initial_ratios = ratio.compute_log_ratios()
        initial_ratio = initial_ratios.item(initial_ratios.argmin())
        if initial_ratio >= safe_threshold:
            return None

        columns = source.sample_draws(self._controls, self._weights, draw_count)
        boundary_error = _RELATIVE_ERROR * (sum(state_counts) + draw_count) * draw_count
        positions = np.concatenate((initial_ratios, self._boundary_rows.dot(state_counts) + boundary_error))
        log_ratios = np.empty(draw_count + 1)  # Before each draw, and after the last.
        log_ratios[0] = initial_ratio
        draw_count, has_exit = _run_walk(
            columns, self._increments, positions, len(initial_ratios), safe_threshold, log_ratios[1:]
        )
        column_counts = self._count_columns(columns[:draw_count])
        if not has_exit and log_ratios[draw_count] > end_threshold + error:
            return Stretch(column_counts, end)  # Every step after the last draw uses u*(θ).
        last_stage = self._find_last_stage(ratio, columns, log_ratios[:draw_count], stages.start, error)
        return Stretch(column_counts, last_stage)

    def _find_last_stage(
        self, ratio: LikelihoodRatio, columns: Indices, log_ratios: Floats, first_stage: int, error: float
    ) -> int:
        """Return the exact stage of the last draw. ``log_ratios`` has log Λ before each draw, to within ``error``."""
        # A draw waits for K to reach Λ, and delays all later draws with it. Only a running maximum of Λ can wait.
        last = len(log_ratios) - 1
        last_stage = first_stage + 2 * last
        first_threshold = ratio.compute_log_threshold(first_stage)
        if log_ratios.item(log_ratios.argmax()) + error < first_threshold:
            return last_stage
        lower_bounds = np.maximum(np.maximum.accumulate(log_ratios), first_threshold)
        indices = (log_ratios >= lower_bounds - 2 * error).nonzero()[0]
        # The highest Λ, and among equals the earliest, usually decides the result. Floats then rule out the others.
        priorities = log_ratios[indices] - indices * (2 / last_stage)
        for index in indices[np.argsort(-priorities)].tolist():
            later_steps = 2 * (last - index)
            if log_ratios[index] + error >= ratio.compute_log_threshold(last_stage - later_steps):
                stage = ratio.find_last_stage(self._count_columns(columns[:index])) + 1
                stage += (stage - first_stage) % 2
                last_stage = max(last_stage, stage + later_steps)
        return last_stage

    def _count_columns(self, columns: Indices) -> list[int]:
        counts: list[int] = np.bincount(columns, minlength=self._table.floats.shape[1]).tolist()
        return counts


def _run_walk_in_arrays(
    columns: Indices, increments: Floats, positions: Floats, ratio_count: int, level: float, log_ratios: Floats
) -> tuple[int, bool]:
    """Do as ``_run_walk``, with the same floats, in NumPy. A small simulation then need not load Numba."""
    walks = increments.T.take(columns, axis=1)
    walks[:, 0] += positions
    walks.cumsum(axis=1, out=walks)
    walks[:ratio_count].min(axis=0, out=log_ratios)
    has_exit = (walks[ratio_count:] >= 0).any(axis=0)
    is_last = has_exit | (log_ratios >= level)
    is_last[-1] = True
    last = int(is_last.argmax())
    return last + 1, bool(has_exit[last])


@partial(LazyKernel, interpreted=_run_walk_in_arrays)
def _run_walk(
    columns: Indices, increments: Floats, positions: Floats, ratio_count: int, level: float, log_ratios: Floats
) -> tuple[int, bool]:
    """Add the row of ``increments`` for each of ``columns`` to ``positions``, until a stopping condition holds.

    The first ``ratio_count`` positions are log likelihood ratios. Their minimum after each draw is written to
    ``log_ratios``, and the walk stops when it reaches ``level``. It also stops, with an exit, when any other
    position reaches 0. Return the number of draws, and whether the last was an exit.
    """
    for draw in range(len(columns)):
        column = columns[draw]
        log_ratio = inf
        for row in range(ratio_count):
            positions[row] += increments[column, row]
            log_ratio = min(log_ratio, positions[row])
        has_exit = False
        for row in range(ratio_count, len(positions)):
            positions[row] += increments[column, row]
            has_exit |= positions[row] >= 0
        log_ratios[draw] = log_ratio
        if has_exit or log_ratio >= level:
            return draw + 1, has_exit
    return len(columns), False


def _build_boundary_rows(probabilities: Floats, radii: Sequence[Fraction]) -> Floats:
    """Return rows whose products with the counts are all negative exactly if each measure is in its neighbourhood."""
    control_count, state_count = probabilities.shape
    rows = []
    for index, radius in enumerate(radii):
        for state in range(1 if state_count == 2 else state_count):  # With two states, one condition implies the other.
            deviations = np.eye(state_count)[state] - probabilities[index, state]
            for sign in (1, -1):
                row = np.zeros((control_count, state_count))
                row[index] = sign * deviations - float(min(radius, Fraction(2)))
                rows.append(row.ravel())
    return np.array(rows)
