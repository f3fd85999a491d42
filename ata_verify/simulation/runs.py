"""Replicate a random experiment: seeds, blocks of runs, and means with standard errors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from math import ceil
from operator import add
from typing import Any, NamedTuple

import numpy as np

from ata_verify.arithmetic.array_types import Floats
from ata_verify.conversion.fields import is_list, require_list
from ata_verify.conversion.scalars import parse_integer
from ata_verify.errors import InputError
from ata_verify.parallel import Progress, map_parallel, track_subtask

type Trial = Callable[[np.random.Generator, int], Floats]
"""``trial(random, run_count)`` makes independent runs, and returns a row of numbers for each."""

MAX_RUNS = 10**9
MAX_CHECKPOINTS = 1000
_MAX_WORK_ITEMS_PER_TRIAL = 512  # Bounds the memory that partial results take.


def parse_seed(seed: object) -> int:
    """Return ``seed`` as an integer from 0 to 2**128 − 1."""
    return parse_integer(seed, "seed", minimum=0, maximum=2**128 - 1)


def build_horizon_grid(horizon: int) -> tuple[int, ...]:
    """Return round numbers, about evenly spaced on a logarithmic scale, that end at ``horizon``.

    >>> build_horizon_grid(64)
    (1, 2, 3, 5, 7, 10, 20, 30, 50, 64)
    """
    candidates = [digit * 10**exponent for exponent in range(len(str(horizon))) for digit in (1, 2, 3, 5, 7)]
    return (*(candidate for candidate in candidates if candidate < horizon), horizon)


def parse_checkpoints(checkpoints: object, horizon: int) -> tuple[int, ...]:
    """Return the distinct ``checkpoints`` and ``horizon`` in increasing order. ``None`` selects the default grid.

    >>> parse_checkpoints(["1e2", 10], 500)
    (10, 100, 500)
    """
    if checkpoints is None:
        return build_horizon_grid(horizon)
    items = require_list(checkpoints, "checkpoints") if is_list(checkpoints) else [checkpoints]
    if len(items) > MAX_CHECKPOINTS:
        raise InputError(f"{len(items):,} are past the limit of {MAX_CHECKPOINTS:,}", parameter="checkpoints")
    return tuple(sorted({horizon, *(parse_integer(item, "checkpoints", maximum=horizon) for item in items)}))


def create_generator(seed: int, block: int) -> np.random.Generator:
    """Return the generator for one block of runs, which is independent of every other block's."""
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=(block,))))


@dataclass(frozen=True, eq=False)
class Moments:
    """The mean of each column over some runs, and its sum of squared deviations. Addition pools the runs.

    ``kept_rows`` holds the leading columns of every run, in blocks, if they were requested.

    >>> pooled = Moments.from_rows(np.array([[1.0], [2.0]])) + Moments.from_rows(np.array([[6.0]]))
    >>> pooled.mean.tolist(), (pooled.stderr**2).round(9).tolist()
    ([3.0], [2.333333333])
    """

    run_count: int
    mean: Floats
    squared_deviations: Floats
    kept_rows: tuple[Floats, ...] = ()

    @staticmethod
    def from_rows(rows: Floats) -> Moments:
        """Return the moments of ``rows``, one for each run."""
        shifted = rows - rows[0]  # Equal rows then have exactly their own mean, and no deviation.
        shifted_mean = shifted.mean(axis=0)
        return Moments(len(rows), rows[0] + shifted_mean, ((shifted - shifted_mean) ** 2).sum(axis=0))

    def __add__(self, other: Moments) -> Moments:
        run_count = self.run_count + other.run_count
        difference = other.mean - self.mean
        mean = self.mean + difference * (other.run_count / run_count)
        between_groups = difference**2 * (self.run_count * other.run_count / run_count)
        squared_deviations = self.squared_deviations + other.squared_deviations + between_groups
        return Moments(run_count, mean, squared_deviations, self.kept_rows + other.kept_rows)

    @property
    def stderr(self) -> Floats:
        """The standard error of each mean; NaN after a single run."""
        if self.run_count < 2:
            return np.full_like(self.mean, np.nan)
        return np.sqrt(self.squared_deviations / (self.run_count * (self.run_count - 1)))

    def list_stderrs(self) -> list[float | None]:
        """Return ``stderr`` as a list, with None after a single run."""
        return [stderr if self.run_count > 1 else None for stderr in self.stderr.tolist()]

    @property
    def confidence_half_width(self) -> Floats:
        """Half the width of each mean's 95% confidence interval, by Student's t."""
        from scipy.special import stdtrit

        return self.stderr * float(stdtrit(max(self.run_count - 1, 1), 0.975))


class _WorkItem(NamedTuple):
    """Consecutive blocks of one trial."""

    trial_index: int
    block_size: int
    blocks: range


def run_replications(
    trials: Sequence[Trial],
    *,
    runs: int,
    seed: int,
    block_size: int | Sequence[int] = 1,
    kept_column_count: int = 0,
    jobs: int | str | None = None,
    client: Any = None,
    progress: Progress | None = None,
) -> list[Moments]:
    """Return the moments of each trial over ``runs`` runs, made ``block_size`` at a time (one size, or one each).

    A trial's result depends only on ``seed`` and its block size: not on the other trials, nor on ``jobs`` or
    ``client``. A long trial should call ``parallel.report_progress``. The first ``kept_column_count`` numbers of each
    run are returned in ``kept_rows``.
    """
    block_sizes = [block_size] * len(trials) if isinstance(block_size, int) else block_size
    items = []
    for trial_index, size in enumerate(block_sizes):
        blocks = range(ceil(runs / size))
        blocks_per_item = ceil(len(blocks) / _MAX_WORK_ITEMS_PER_TRIAL)
        for start in blocks[::blocks_per_item]:
            items.append(_WorkItem(trial_index, size, blocks[start : start + blocks_per_item]))
    # Interleave the trials, so that progress is even and a faulty trial fails early.
    items.sort(key=lambda item: item.blocks.start)

    run_item = partial(_run_work_item, trials, runs, seed, kept_column_count)
    item_moments = map_parallel(run_item, items, jobs=jobs, client=client, progress=progress, resolution=1000)
    moments_by_trial: list[list[Moments]] = [[] for _ in trials]
    for item, moments in zip(items, item_moments, strict=True):
        moments_by_trial[item.trial_index].append(moments)
    return [reduce(add, parts) for parts in moments_by_trial]


def _run_work_item(
    trials: Sequence[Trial], total_runs: int, seed: int, kept_column_count: int, item: _WorkItem
) -> Moments:
    trial = trials[item.trial_index]

    def run_block(block: int) -> Moments:
        run_count = min(item.block_size, total_runs - block * item.block_size)
        with track_subtask(block - item.blocks.start, len(item.blocks)):
            rows = trial(create_generator(seed, block), run_count)
        kept_rows = (rows[:, :kept_column_count].copy(),) if kept_column_count else ()
        return replace(Moments.from_rows(rows), kept_rows=kept_rows)

    return reduce(add, map(run_block, item.blocks))
