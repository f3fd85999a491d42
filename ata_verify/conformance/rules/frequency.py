"""An anytime-valid test that random choices have the frequencies that their rule prescribes.

An *event* is a predicate of a choice, fixed before the choice is made, that holds with probability p under the rule.
The likelihood ratio for the alternative that its odds are g times as large is

    g^occurred / (1 − p + p·g),

which has mean 1. The e-value is a mixture of products of these ratios, over the events and a grid of g, with weights
that sum to at most 1. By Ville's inequality it ever reaches 1 / SIGNIFICANCE_LEVEL with probability at most
SIGNIFICANCE_LEVEL, however long the test runs and however often it is evaluated.
"""

from collections import Counter
from dataclasses import dataclass
from math import log

import numpy as np

from ata_verify.arithmetic.array_types import Floats, Indices
from ata_verify.conformance.monitor import FrequencyViolation
from ata_verify.model.instance import Instance

SIGNIFICANCE_LEVEL = 9e-7  # The seed check and the reward probes have the rest of 1e-6.
PROBABILITY_TOLERANCE = 1e-4  # How far a float α may be from the probabilities that a policy draws by.

_LOG_ODDS_RATIOS = np.array([sign * 0.04 * 1.7**i for sign in (-1, 1) for i in range(10)])
_ODDS_RATIOS = np.exp(_LOG_ODDS_RATIOS)[:, None]
_WEIGHT_SCALE = 40  # The j-th event to appear has the weight 40 / ((40 + j)(41 + j)); these sum to 1.


@dataclass
class _EventStatistics:
    log_e_values: Floats
    trial_count: int = 0
    occurrence_count: int = 0
    expected_count: float = 0.0


class FrequencyTest:
    """The e-value of one conformance test. An event is identified by a sentence that a report can quote."""

    def __init__(self) -> None:
        self.draw_count = 0
        self.instances: dict[str, Instance] = {}  # For the events that concern one instance.
        self.clauses: dict[str, str] = {}  # For the events that test a clause other than `frequency`.
        self.significance_level = SIGNIFICANCE_LEVEL
        self._evaluated_draw_count = 0
        self._events: dict[str, _EventStatistics] = {}
        self._pending_trials: Counter[tuple[str, float, bool]] = Counter()

    def add_trial(self, event: str, probability: float, occurred: bool) -> None:
        """Buffer one trial of ``event`` until the next ``evaluate``."""
        self._pending_trials[event, probability, occurred] += 1

    def update_e_value(
        self, event: str, probabilities: Floats, trial_count: Indices, occurrence_count: int, tolerance: float = 0
    ) -> None:
        """Add ``trial_count[i]`` trials at ``probabilities[i]`` ± ``tolerance``, with their total occurrences."""
        conservative = np.clip(probabilities + tolerance * np.sign(_ODDS_RATIOS - 1), 0, 1)
        self._get_statistics(event).log_e_values += (
            occurrence_count * _LOG_ODDS_RATIOS - np.log1p(conservative * (_ODDS_RATIOS - 1)) @ trial_count
        )

    def add_interval_trials(
        self, event: str, lower: Floats, upper: Floats, occurrence_count: int, tolerance: float
    ) -> None:
        """Add one trial for each probability in [``lower[i]``, ``upper[i]``] ± ``tolerance``."""
        statistics = self._get_statistics(event)
        if not len(lower):
            return
        conservative = np.where(_ODDS_RATIOS > 1, (upper + tolerance).clip(0, 1), (lower - tolerance).clip(0, 1))
        log_normalizers = np.log1p(conservative * (_ODDS_RATIOS - 1)).sum(axis=1)
        statistics.log_e_values += occurrence_count * _LOG_ODDS_RATIOS - log_normalizers
        self.add_totals(event, len(lower), occurrence_count, float((lower + upper).sum()) / 2)

    def _get_statistics(self, event: str) -> _EventStatistics:
        if event not in self._events:
            j = len(self._events)
            weight = _WEIGHT_SCALE / ((_WEIGHT_SCALE + j) * (_WEIGHT_SCALE + j + 1)) / len(_LOG_ODDS_RATIOS)
            self._events[event] = _EventStatistics(np.full(len(_LOG_ODDS_RATIOS), log(weight)))
        return self._events[event]

    def add_totals(self, event: str, trial_count: int, occurrence_count: int, expected_count: float) -> None:
        """Add to the counts that a report quotes for ``event``. They do not affect the test."""
        statistics = self._events[event]
        statistics.trial_count += trial_count
        statistics.occurrence_count += occurrence_count
        statistics.expected_count += expected_count

    def evaluate_if_due(self, min_draw_count: int) -> None:
        """Evaluate at ``min_draw_count`` draws and after each doubling, so that a gross fault ends a test early."""
        if self.draw_count >= max(min_draw_count, 2 * self._evaluated_draw_count):
            self._evaluated_draw_count = self.draw_count
            self.evaluate()

    def evaluate(self) -> None:
        """Raise ``FrequencyViolation`` if the evidence so far refutes the prescribed frequencies."""
        for (event, probability, occurred), trial_count in self._pending_trials.items():
            self.update_e_value(
                event, np.array([probability]), np.array([trial_count]), trial_count * occurred, PROBABILITY_TOLERANCE
            )
            self.add_totals(event, trial_count, trial_count * occurred, trial_count * probability)
        self._pending_trials.clear()
        if not self._events:
            return
        totals = np.logaddexp.reduce([statistics.log_e_values for statistics in self._events.values()], axis=1)
        if np.logaddexp.reduce(totals) >= -log(self.significance_level):
            event, statistics = list(self._events.items())[int(totals.argmax())]
            raise FrequencyViolation(
                self.clauses.get(event, "frequency"),
                f"{event}: {statistics.occurrence_count:,} times in {statistics.trial_count:,}, "
                f"where the rule expects about {statistics.expected_count:,.0f}",
                instance=self.instances.get(event),
            )
