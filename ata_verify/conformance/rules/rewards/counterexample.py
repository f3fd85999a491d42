"""Illustrate a frequency failure by the shortest history after which it is significant.

The policy is run on a few short scripts with many seeds. The verdict does not depend on the result.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle, islice
from math import sqrt
from random import Random
from typing import Any

from ata_verify.conformance.histories import Case, Script, draw_seed
from ata_verify.conformance.monitor import Step
from ata_verify.conformance.rules.base import CaseRunner, Rule
from ata_verify.conformance.rules.rewards.monitor import format_interval, list_possible_rewards
from ata_verify.model.instance import Instance

_SIGNIFICANCE_LEVEL = 1e-6
_SUSPICION_LEVEL = 0.05
_MAX_REPEATED_HISTORIES = 2
_REPEAT_COUNT = 1500
_PROBABILITY_TOLERANCE = 1e-3
_MIN_RUN_COUNT = 12  # Of the runs that share a history, for it to be tested.
_MAX_TESTED_HISTORIES = 100
_MAX_INITIAL_STEPS = 50  # After a longer warm-up no history is short, and thousands of runs would take minutes.
# Each round has a run count, a history length and its scripts. A script gives the first control's pattern of low (0)
# and high (1) states, and the other controls' pattern.
_ROUNDS = (
    (2000, 3, (((0,), (0,)), ((1,), (0,)), ((0,), (1,)), ((1,), (1,)))),
    (1200, 6, (((1,), (1, 0, 0)), ((1, 0, 0), (1,)), ((1, 1, 0), (0, 1)), ((0, 1), (1, 1, 0)))),
)

type _ChoiceCounts = dict[tuple[Step, ...], Counter[int]]


@dataclass(frozen=True)
class Discrepancy:
    """After ``history``, the rule selects ``control`` with a probability from ``lower`` to ``upper``."""

    instance: Instance
    history: tuple[Step, ...]
    control: int
    lower: float
    upper: float
    choice_count: int
    run_count: int

    @property
    def frequency(self) -> float:
        """The fraction of the runs in which the policy selected ``control``."""
        return self.choice_count / self.run_count

    @cached_property
    def p_value(self) -> float:
        """The probability under the rule of a count at least this far from its expectation, on the same side."""
        from scipy.special import bdtr, bdtrc

        too_few = bdtr(self.choice_count, self.run_count, max(self.lower - _PROBABILITY_TOLERANCE, 0))
        too_many = bdtrc(self.choice_count - 1, self.run_count, min(self.upper + _PROBABILITY_TOLERANCE, 1))
        return float(min(too_few, too_many))

    def __str__(self) -> str:
        return (
            f"After the history below, the rule selects {self.instance.controls[self.control]} with probability "
            f"{format_interval(self.lower, self.upper, 3)}, but the policy did so in {self.choice_count:,} of "
            f"{self.run_count:,} runs ({self.frequency:.3f})"
        )


def find_discrepancy(rule: Rule, instances: Sequence[Instance], run_case: CaseRunner, seed: int) -> Discrepancy | None:
    """Return a short history on one of ``instances`` after which a frequency is wrong, if one is found."""
    rng = Random(seed)
    for run_count, length, patterns in _ROUNDS:
        for instance in instances:
            initial_step_count = rule.count_initial_steps(instance)
            if initial_step_count > _MAX_INITIAL_STEPS:
                continue
            scripts = [_create_script(instance, pattern, initial_step_count + length) for pattern in patterns]
            cases = (Case(instance, script, draw_seed(rng)) for script in islice(cycle(scripts), run_count))
            candidates = list(_generate_discrepancies(rule, instance, _count_choices(cases, run_case)))
            for candidate in _select_candidates(candidates):
                if candidate.p_value >= _SIGNIFICANCE_LEVEL:
                    candidate = _repeat_history(candidate, run_case, rng)
                if candidate.p_value < _SIGNIFICANCE_LEVEL:
                    return candidate
    return None


def _select_candidates(discrepancies: list[Discrepancy]) -> list[Discrepancy]:
    """Return the first significant discrepancy, or else the few that more runs are most likely to confirm."""
    if significant := [item for item in discrepancies if item.p_value < _SIGNIFICANCE_LEVEL]:
        return significant[:1]
    suspects = {item.history: item for item in discrepancies if item.p_value < _SUSPICION_LEVEL}
    return sorted(suspects.values(), key=lambda item: item.p_value)[:_MAX_REPEATED_HISTORIES]


def _repeat_history(discrepancy: Discrepancy, run_case: CaseRunner, rng: Random) -> Discrepancy:
    """Return ``discrepancy`` with the counts of new runs that all aim at its history."""
    instance, history = discrepancy.instance, discrepancy.history
    # The script must also answer the choice after the history, or that choice would not be recorded.
    sequences = Script.from_steps(history, len(instance.controls)).sequences
    pairs = zip(sequences, _list_extreme_states(instance), strict=True)
    script = Script(tuple((*sequence, low) for sequence, (low, _) in pairs), len(history) + 1)
    cases = (Case(instance, script, draw_seed(rng)) for _ in range(_REPEAT_COUNT))
    counts = _count_choices(cases, run_case).get(history, Counter())
    return replace(discrepancy, choice_count=counts[discrepancy.control], run_count=counts.total())


def _count_choices(cases: Iterator[Case], run_case: CaseRunner) -> _ChoiceCounts:
    """Return how often each control was selected after each history, up to the first run that is cut short."""
    choice_counts: _ChoiceCounts = defaultdict(Counter)
    for case in cases:
        steps = run_case(case)
        if steps is None:
            break
        for t, (control, _) in enumerate(steps):
            choice_counts[tuple(steps[:t])][control] += 1
    return choice_counts


def _create_script(instance: Instance, patterns: tuple[tuple[int, ...], ...], length: int) -> Script:
    sequences = []
    for u, states in enumerate(_list_extreme_states(instance)):
        sequences.append(tuple(states[level] for level in patterns[min(u, 1)]))
    return Script(tuple(sequences), length)


def _list_extreme_states(instance: Instance) -> list[tuple[Any, Any]]:
    """Return a state with a low reward and one with a high reward, for each control."""
    if instance.rewards:
        pairs = zip(instance.rewards, list_possible_rewards(instance), strict=True)
        return [(rewards.index(min(possible)), rewards.index(max(possible))) for rewards, possible in pairs]
    low, high = (0, 3) if instance.law_family.is_integer_valued else (0.5, 3.0)
    if instance.variance:
        low, high = 0.0, float(f"{1.5 * sqrt(max(instance.variance)):.2g}")
    return [(low, high)] * len(instance.controls)


def _generate_discrepancies(rule: Rule, instance: Instance, choice_counts: _ChoiceCounts) -> Iterator[Discrepancy]:
    histories = [history for history, counts in choice_counts.items() if counts.total() >= _MIN_RUN_COUNT]
    histories.sort(key=lambda history: (len(history), -choice_counts[history].total()))
    task = rule.create_task(Case(instance, Script((), 0)))
    for history in histories[:_MAX_TESTED_HISTORIES]:
        monitor = rule.create_monitor(task, {}, None, None)
        monitor.check_steps(history)
        run_count = choice_counts[history].total()
        for control, (lower, upper) in enumerate(zip(*monitor.predict_choice() or (), strict=True)):
            yield Discrepancy(instance, history, control, lower, upper, choice_counts[history][control], run_count)
