"""The base class of the rules that score each control, by an index or a weight."""

from collections.abc import Iterator, Mapping, Sequence
from math import inf
from typing import Any, ClassVar

from ata_verify.caller_syntax import format_option
from ata_verify.conformance.monitor import Violation
from ata_verify.conformance.rules.base import Recording
from ata_verify.conformance.rules.frequency import FrequencyTest
from ata_verify.conformance.rules.rewards.expressions import CONTROL_VARIABLES, Formula, parse_formula
from ata_verify.conformance.rules.rewards.options import DEFAULT_TOLERANCE
from ata_verify.conformance.rules.rewards.rule import RewardRule
from ata_verify.conformance.rules.rewards.statistics import Clock, list_clocks
from ata_verify.conformance.rules.scores.frequency import ChoiceFrequencyTest
from ata_verify.conformance.rules.scores.monitor import BRANCHES
from ata_verify.errors import InputError
from ata_verify.model.families import Family
from ata_verify.policies.protocol import Task

SCORE_OPTIONS: Mapping[str, Any] = {"warmup": 1, "tolerance": DEFAULT_TOLERANCE, "exposed": "compare"}
STATISTICS_OPTIONS: Mapping[str, Any] = {"discount": 1, "batch": 1}
COMMON_PROBABILITIES = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 1.0)
_MAX_PROPOSALS = 2


class ScoreRule(RewardRule):
    """A rule whose monitor is a ``ScoreMonitor``.

    Attributes
    ----------
    formula_option, formula_example : str
        The required option in which the user declares the score, if there is one, and a value for error messages.
    common_values : tuple of float
        The values of ``tunable_option`` to try after a failure.
    """

    formula_option: ClassVar[str] = ""
    formula_example: ClassVar[str] = ""
    common_values: ClassVar[tuple[float, ...]] = ()
    # A floor on the probabilities shows only on a control that is far behind, so each position has such a control.
    long_trial_percents = (*RewardRule.long_trial_percents, (100, 0), (100, 10, 10), (10, 100, 0, 20), (0, 0, 100))
    recording_count = 45
    branches = BRANCHES
    search_steps = 3_000
    trial_steps = 60_000

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        if self.formula_option and self.options[self.formula_option] is None:
            example = format_option("options", {self.formula_option: self.formula_example})
            raise InputError(f"the rule {self.name} needs the option {self.formula_option}, as in {example}")

    def parse_option(self, key: str, value: Any) -> Any:
        if key == self.formula_option:
            return parse_formula(key, value, CONTROL_VARIABLES)
        return super().parse_option(key, value)

    def _validate_family(self, family: Family) -> None:
        super()._validate_family(family)
        if self.formula_option and "variance" in self.options[self.formula_option].names and not family.has_variance:
            raise InputError(
                f"option {self.formula_option}: the {family.name} family has no known variance; "
                f"use {format_option('family', 'gaussian')}, or the empirical variance sum_squares/n - mean**2"
            )

    def _list_clocks(self, formula: Formula) -> list[Clock]:
        """Return the definitions of ``t`` that can give ``formula`` different values."""
        clocks = list_clocks(self.options.get("batch", 1))
        return clocks if formula.may_use("t") else clocks[:1]

    def create_frequency_test(self, seed: int) -> FrequencyTest:
        return ChoiceFrequencyTest(self.options["tolerance"])

    def propose_option_values(self, recordings: Sequence[Recording]) -> Iterator[float]:
        """Yield the common values that make ``recordings`` most likely, if they do better than the current one."""
        surprisals = {
            value: self.replace_tunable_option(value)._sum_surprisals(recordings) for value in self.common_values
        }
        current_surprisal = self._sum_surprisals(recordings)
        likely_values = sorted(surprisals, key=surprisals.__getitem__)[:_MAX_PROPOSALS]
        return (value for value in likely_values if surprisals[value] < current_surprisal)

    def _sum_surprisals(self, recordings: Sequence[Recording]) -> float:
        total = 0.0
        for task, steps in recordings:
            monitor = self.create_monitor(task, {}, None, None)
            try:
                monitor.check_steps(steps)
            except Violation:
                return inf
            total += monitor.surprisal
        return total

    def get_hint(self, clause: str) -> str:
        key = self.tunable_option
        if clause in ("frequency", "probability") and self.common_values and key not in self.given_options:
            return f"the rule assumed {key} = {self.options[key]}; if the policy has another value, set that option"
        return ""


def get_variances(task: Task) -> list[float] | None:
    """Return the known variance of each control, if the family has one."""
    return [float(variance) for variance in task.variance] if task.variance else None


def find_nonunit_range(task: Task) -> tuple[float, float] | None:
    """Return the lowest and the highest reward in ``task.rewards``, or ``None`` if all lie in [0, 1]."""
    rewards = [float(reward) for row in task.rewards or () for reward in row]
    return None if all(0 <= reward <= 1 for reward in rewards) else (min(rewards), max(rewards))
