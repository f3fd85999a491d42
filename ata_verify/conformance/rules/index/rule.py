"""The rule ``index`` and its presets."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle, product
from random import Random
from typing import Any, ClassVar

from ata_verify.conformance.histories import Case
from ata_verify.conformance.monitor import Monitor, VariantSet
from ata_verify.conformance.rules.base import Recording
from ata_verify.conformance.rules.frequency import FrequencyTest
from ata_verify.conformance.rules.index.fitting import propose_constants
from ata_verify.conformance.rules.index.formulas import DeclaredIndex, IMEDIndex, Index, KLUCBIndex, UCBIndex
from ata_verify.conformance.rules.index.monitor import IndexMonitor
from ata_verify.conformance.rules.rewards.divergences import DIVERGENCES, compute_squared_distance, get_divisors
from ata_verify.conformance.rules.rewards.expressions import CONTROL_VARIABLES, Expression, Formula
from ata_verify.conformance.rules.rewards.monitor import list_possible_rewards
from ata_verify.conformance.rules.rewards.rule import MANY_CONTROLS
from ata_verify.conformance.rules.rewards.statistics import Clock, list_clocks
from ata_verify.conformance.rules.scores.rule import (
    COMMON_PROBABILITIES,
    SCORE_OPTIONS,
    STATISTICS_OPTIONS,
    ScoreRule,
    find_nonunit_range,
    get_variances,
)
from ata_verify.model.families import Family
from ata_verify.model.instance import Instance
from ata_verify.policies.protocol import Task

_INDEX_OPTIONS = {**SCORE_OPTIONS, "ties": "free"}

# Means in percent, and step counts. The indices converge in long runs, at central means and at both extremes.
_TRIALS: tuple[tuple[tuple[int, ...], int], ...] = (
    ((50, 50, 50), 100),
    ((90, 80, 10), 1200),
    ((50,) * MANY_CONTROLS, 150),
    ((0, 1), 2500),
    ((100, 99, 97), 600),
    ((55, 50), 1500),
)
_TIE_TRIALS: tuple[tuple[tuple[int, ...], int], ...] = (
    ((0, 0), 20),
    ((100, 100, 100), 30),
    ((0,) * 6, 90),
    ((10, 10, 10), 20),
) * 10


class IndexRule(ScoreRule):
    """After the warm-up, select a control with the largest index, or with probability ``epsilon`` a uniform one."""

    clauses: tuple[str, ...] = ("start", "index")

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        if self.options.get("epsilon", 0) != 0:
            self.clauses += ("probability", "frequency")
        else:
            self.search_steps, self.trial_steps = 14_000, 5_900
        if self.options["ties"] == "fair":
            self.clauses += ("ties",)
            self.trial_steps += sum(step_count for _, step_count in _TIE_TRIALS)

    @abstractmethod
    def _create_indices(self, task: Task, allowed_variants: VariantSet | None) -> list[Index]:
        """Return every legal interpretation of the index, the plainest first."""

    def _is_exploring(self, task: Task) -> bool:
        """Return whether the rule is known to select, on some history, a control with a lower mean."""
        epsilon = self.options.get("epsilon", 0)
        return not isinstance(epsilon, Formula) and epsilon > 0

    def _create_declared_indices(self, formula: Formula, variances: Sequence[float] | None) -> list[Index]:
        tolerance = self.options["tolerance"]
        return [DeclaredIndex(clock, tolerance, formula, variances) for clock in self._list_clocks(formula)]

    def create_monitor(
        self,
        task: Task,
        declared: Mapping[str, Any],
        frequency_test: FrequencyTest | None,
        allowed_variants: VariantSet | None,
    ) -> Monitor:
        indices = self._create_indices(task, allowed_variants)
        return IndexMonitor(task, self.options, frequency_test, indices, explores=self._is_exploring(task))

    def create_tie_case(self, instance: Instance | None, family: Family, rng: Random) -> Case:
        return self.create_sampled_case(instance, family, (0,) * MANY_CONTROLS, 2 * MANY_CONTROLS, rng)

    def generate_trials(
        self, instance: Instance | None, family: Family, rng: Random, first_monitor: Monitor | None = None
    ) -> Iterator[Case]:
        if self.options["ties"] == "fair" and first_monitor:
            for percents, step_count in _TIE_TRIALS:
                yield self.create_sampled_case(instance, family, percents, step_count, rng)
        if self.is_randomized:
            yield from super().generate_trials(instance, family, rng)
        for percents, step_count in cycle(_TRIALS):
            yield self.create_sampled_case(instance, family, percents, step_count, rng)


class DeclaredIndexRule(IndexRule):
    """The index is the formula in the option ``index``."""

    name = "index"
    default_options: ClassVar[Mapping[str, Any]] = {
        "index": None,
        "epsilon": 0,
        **STATISTICS_OPTIONS,
        **_INDEX_OPTIONS,
    }
    formula_option = "index"
    formula_example = "mean+sqrt(2*log(t)/n)"

    def _create_indices(self, task: Task, allowed_variants: VariantSet | None) -> list[Index]:
        return self._create_declared_indices(self.options["index"], get_variances(task))


class EpsilonGreedyRule(IndexRule):
    """The index is the mean, and ``epsilon`` is positive by default."""

    name = "epsilon-greedy"
    default_options: ClassVar[Mapping[str, Any]] = {"epsilon": 0.1, **STATISTICS_OPTIONS, **_INDEX_OPTIONS}
    tunable_option = "epsilon"
    common_values = COMMON_PROBABILITIES
    _formula = Expression("mean", CONTROL_VARIABLES)

    def _create_indices(self, task: Task, allowed_variants: VariantSet | None) -> list[Index]:
        return self._create_declared_indices(self._formula, None)


class ConfidenceBoundRule(IndexRule):
    """An index that grows with the constant in ``tunable_option``, most for the controls that were used least."""

    recording_count = 2

    def propose_option_values(self, recordings: Sequence[Recording]) -> Iterator[float]:
        return propose_constants(self, recordings)


class UCBRule(ConfidenceBoundRule):
    """The index is m + sqrt(scale · log t / n)."""

    name = "ucb"
    families = ("bernoulli", "categorical", "gaussian")
    default_options: ClassVar[Mapping[str, Any]] = {"scale": 2.0, **STATISTICS_OPTIONS, **_INDEX_OPTIONS}
    tunable_option = "scale"

    def _create_indices(self, task: Task, allowed_variants: VariantSet | None) -> list[Index]:
        # The slides' bonus suits rewards in [0, 1]. For other rewards it may be rescaled, or left unchanged.
        unit_variances = [1.0] * task.n_controls
        variances = get_variances(task) or unit_variances
        if reward_range := find_nonunit_range(task):
            lowest, highest = reward_range
            variances = [(highest - lowest) ** 2 or 1.0] * task.n_controls
        variance_choices = [variances] if variances == unit_variances else [variances, unit_variances]
        scale, tolerance = self.options["scale"], self.options["tolerance"]
        return [
            UCBIndex(clock, tolerance, compute_squared_distance, [scale * variance for variance in choice])
            for choice, clock in product(variance_choices, list_clocks(self.options["batch"]))
        ]

    def _is_exploring(self, task: Task) -> bool:
        return bool(self.options["scale"])


class KLUCBRule(ConfidenceBoundRule):
    """The index is the largest q with n · kl(m, q) ≤ log t + loglog · log log t."""

    name = "klucb"
    requires_binary_rewards = True
    clauses = ("start", "index", "consistency")
    variants: Mapping[str, str] = {"no-loglog": "the level is log t, with no log log t term"}
    default_options: ClassVar[Mapping[str, Any]] = {"loglog": 3.0, **_INDEX_OPTIONS}
    tunable_option = "loglog"

    def _create_indices(self, task: Task, allowed_variants: VariantSet | None) -> list[Index]:
        constants: dict[VariantSet, float] = {frozenset(): self.options["loglog"]}
        if self.options["loglog"] and (allowed_variants is None or "no-loglog" in allowed_variants):
            constants[frozenset(["no-loglog"])] = 0.0
        # log log 2 is negative, so where t = 2 can occur a policy may take t as 3 or clip the level at 0.
        levels = [(Clock(0, False), False), (Clock(1, False), False)]
        if task.n_controls <= 2:
            levels.append((Clock(0, False), True))
        if task.n_controls == 1:
            levels.append((Clock(1, False), True))
        tolerance, divergence, divisors = self.options["tolerance"], DIVERGENCES[task.family], get_divisors(task)
        return [
            KLUCBIndex(clock, tolerance, divergence, divisors, loglog, clips_level, variants=variants)
            for (variants, loglog), (clock, clips_level) in product(constants.items(), levels)
        ]

    def _is_exploring(self, task: Task) -> bool:
        return not _has_certain_success(task)


class IMEDRule(IndexRule):
    """Select the least n · kl(m, m*) + log n, where m* is the highest mean."""

    name = "imed"
    requires_binary_rewards = True
    default_options: ClassVar[Mapping[str, Any]] = _INDEX_OPTIONS

    def _create_indices(self, task: Task, allowed_variants: VariantSet | None) -> list[Index]:
        return [IMEDIndex(Clock(0, False), self.options["tolerance"], DIVERGENCES[task.family], get_divisors(task))]

    def _is_exploring(self, task: Task) -> bool:
        return not _has_certain_success(task)

    def get_hint(self, clause: str) -> str:
        if clause == "index":
            return "the index shown is −(n·kl(m, m*) + log n), where m* is the highest mean"
        return super().get_hint(clause)


def _has_certain_success(task: Task) -> bool:
    """Return whether some control always has the reward 1, so that kl rules out every control with a lower mean."""
    return {1} in list_possible_rewards(task.instance)
