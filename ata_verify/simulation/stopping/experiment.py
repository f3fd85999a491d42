"""One pure-exploration policy under one true parameter and one δ."""

from dataclasses import dataclass

import numpy as np

from ata_verify.arithmetic.array_types import Floats
from ata_verify.simulation.experiment import Outcomes, PolicyTrial

OUTCOME_COLUMN_COUNT = 3


def build_doubling_horizons(cutoff: int) -> tuple[int, ...]:
    """Return the steps, up to ``cutoff``, at which a compiled block checks whether all its runs have stopped.

    >>> build_doubling_horizons(200)
    (16, 48, 112, 200)
    """
    steps = (16 * (2**exponent - 1) for exponent in range(1, cutoff.bit_length()))
    return (*(step for step in steps if step < cutoff), cutoff)


@dataclass(frozen=True, eq=False)
class StoppingExperiment(PolicyTrial):
    """Runs that end when the policy stops, or are cut off at the last of ``horizons``."""

    typical_length: int

    @property
    def expected_length(self) -> int:
        return min(self.typical_length, self.horizons[-1])

    def rescale_progress(self, progress: float) -> float:
        return progress / (1 + progress)  # A run may be much longer than expected.

    def build_rows(self, outcomes: Outcomes) -> Floats:
        """Return a row for each run: its length, whether it erred, whether it was cut off, and each control's share."""
        _, use_counts, has_stopped, answers = outcomes
        true_answer = np.zeros(self.task.n_controls, dtype=bool)
        true_answer[self.task.goal.get_answer(self.task.instance, self.theta)] = True
        has_erred = has_stopped & (answers != true_answer).any(axis=1)
        lengths = use_counts.sum(axis=1)
        return np.column_stack([lengths, has_erred, ~has_stopped, use_counts / lengths[:, None]])
