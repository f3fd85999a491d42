"""Shrink a failing run to a short one on a small instance. Budgets count steps, so results are reproducible."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise, product
from random import Random
from typing import Any

from hypothesis.strategies import SearchStrategy

from ata_verify.conformance.histories import Case, Script
from ata_verify.conformance.monitor import ProtocolError
from ata_verify.conformance.rules.base import Rule
from ata_verify.conformance.runner.episodes import Episode, EpisodeRunner
from ata_verify.conformance.runner.search import SearchBudgetExhausted, search_cases
from ata_verify.errors import InputError
from ata_verify.model.instance import Instance

_START_COST = 15  # Starting a run costs about as much as this many steps.
GENERATED_CASE_COST = 100  # So does building and solving an instance.
_SEARCH_BATCH_COUNT = 20


class Shrinker:
    """Keeps the smallest failing episode among the cases that it tries."""

    def __init__(self, episode_runner: EpisodeRunner, episode: Episode) -> None:
        self.episode_runner = episode_runner
        self.best = episode
        self._budget = 0

    def set_budget(self, steps: int) -> None:
        """Allow ``steps`` further steps, or none if the policy no longer responds."""
        self._budget = steps if self.episode_runner.can_repeat(self.best.violation) else 0

    def try_case(self, case: Case, *, shorter: bool = False, cost: int = _START_COST) -> bool:
        """Return whether ``case`` fails in the same way as ``best``, and no later (with ``shorter``, earlier).

        Raises ``SearchBudgetExhausted`` once the budget is spent.
        """
        if self._budget <= 0 or self.episode_runner.time_budget.is_spent():
            raise SearchBudgetExhausted
        horizon = len(self.best.steps) - 1 if shorter else len(self.best.steps)
        episode = self.episode_runner.run(self.episode_runner.rule.apply_options(case), horizon=horizon)
        self._budget -= len(episode.steps) + cost
        violation = episode.violation
        if violation and not self.episode_runner.can_repeat(violation):
            self.best, self._budget = episode, 0
            raise SearchBudgetExhausted
        if not violation or isinstance(violation, ProtocolError) != isinstance(self.best.violation, ProtocolError):
            return False
        self.best = min(self.best, episode, key=_measure_size)
        return True

    def search_shorter_cases(self, strategy: SearchStrategy[Case], rng: Random) -> None:
        """Search new cases for an earlier failure, because the simplest case need not be the one that fails soonest."""
        if len(self.best.steps) <= 2:
            return

        def try_shorter_case(case: Case) -> bool:
            self.try_case(case, shorter=True, cost=GENERATED_CASE_COST)
            return False

        with suppress(SearchBudgetExhausted):
            for _ in range(_SEARCH_BATCH_COUNT):
                search_cases(strategy, try_shorter_case, rng)

    def minimize(self, steps: int, *, keep_instance: bool) -> Episode:
        """Shrink ``best`` by editing its instance and its states, within ``steps`` steps, and return it."""
        self.set_budget(steps)
        previous_best = None
        with suppress(SearchBudgetExhausted):
            while previous_best is not self.best:
                previous_best = self.best
                if not keep_instance:
                    self._improve_repeatedly(lambda: _generate_smaller_instances(self.best, self.episode_runner.rule))
                self._improve_repeatedly(self._generate_other_histories)
        return self.best

    def _improve_repeatedly(self, generate_candidates: Callable[[], Iterator[Case]]) -> None:
        """Try the candidates, and generate them anew after each that replaces ``best``."""
        previous_best = None
        while previous_best is not self.best:
            previous_best = self.best
            for case in generate_candidates():
                self.try_case(case)
                if self.best is not previous_best:
                    break

    def _generate_other_histories(self) -> Iterator[Case]:
        """Yield histories with one state for each control, which often fail soonest, and then edits of ``best``."""
        best, instance = self.best, self.best.case.instance
        states = [
            sorted(set(sequence) | set(_list_possible_states(instance, u)))
            for u, sequence in enumerate(best.script.sequences)
        ]
        if instance.law_family.has_states and len(instance.controls) <= 3:
            for constant in product(*(choices[:1] + choices[1:][-1:] for choices in states)):
                yield replace(best.case, history=Script(tuple((x,) for x in constant), len(best.steps)))
        yield from _generate_edited_histories(best)


def _measure_size(episode: Episode) -> tuple[Any, ...]:
    case, instance = episode.case, episode.case.instance
    non_default_constants = (case.epsilon is not None) + (case.exponent != Case.exponent)
    state_changes = sum(a != b for sequence in episode.script.sequences for a, b in pairwise(sequence))
    return len(episode.steps), len(instance.controls), len(instance.parameters), non_default_constants, state_changes


def _list_possible_states(instance: Instance, u: int) -> list[Any]:
    """Return the states that control ``u`` can produce under the first parameter."""
    law = instance.get_law(0, u)
    return [x for x, p in enumerate(law) if p] if instance.law_family.has_states else []


def _generate_edited_histories(episode: Episode) -> Iterator[Case]:
    """Yield the run with a range of steps removed, for all controls or for one, or with states changed."""
    steps, script, instance = episode.steps, episode.script, episode.case.instance

    def replace_sequences(sequences: Any) -> Case:
        nonempty = tuple(tuple(new) or old for new, old in zip(sequences, script.sequences, strict=True))
        return replace(episode.case, history=Script(nonempty, len(steps)))

    def replace_sequence(u: int, sequence: Any) -> Case:
        return replace_sequences([sequence if v == u else old for v, old in enumerate(script.sequences)])

    width = len(steps) // 2
    while width:
        for start in range(0, len(steps), width):
            yield replace_sequences(
                Script.from_steps(steps[:start] + steps[start + width :], len(script.sequences)).sequences
            )
        for u, sequence in enumerate(script.sequences):
            for start in range(0, len(sequence) - width + 1, width):
                yield replace_sequence(u, sequence[:start] + sequence[start + width :])
        width //= 2
    for u, sequence in enumerate(script.sequences):
        yield replace_sequence(u, sorted(sequence))
        yield replace_sequence(u, sorted(sequence, reverse=True))
        for start, state in product(range(len(sequence)), _list_possible_states(instance, u)):
            if state != sequence[start]:
                yield replace_sequence(u, (*sequence[:start], state, *sequence[start + 1 :]))


def _generate_smaller_instances(episode: Episode, rule: Rule) -> Iterator[Case]:
    """Yield the run without one control, without one parameter, and with the default constants."""
    case, script = episode.scripted_case, episode.script
    document = case.instance.to_dict()
    rows, controls = list(document["parameters"].values()), document["controls"]
    # Fewer laws would widen the default ε, and so change the run.
    epsilon = case.task.epsilon if "epsilon" in rule.declarable_options else None

    def restrict_instance(parameters: list[int], kept_controls: list[int]) -> Iterator[Case]:
        def select_controls(values: Any) -> Any:
            return values and tuple(values[u] for u in kept_controls)

        rewards = select_controls(case.instance.rewards) if "rewards" in document else None
        table = [select_controls(rows[theta]) for theta in parameters]
        try:
            smaller = Instance(
                table, family=document["family"], rewards=rewards, variance=select_controls(case.instance.variance)
            )
            rule.validate_instance(smaller)
        except InputError:
            return
        for radii in dict.fromkeys([None, select_controls(epsilon)]):
            yield replace(
                case, instance=smaller, history=Script(select_controls(script.sequences), script.length), epsilon=radii
            )

    every_parameter, every_control = list(range(len(rows))), list(range(len(controls)))
    for u in every_control if len(controls) > 2 else ():
        yield from restrict_instance(every_parameter, [v for v in every_control if v != u])
    for theta in every_parameter if len(rows) > 1 else ():
        yield from restrict_instance([t for t in every_parameter if t != theta], every_control)
    if case.epsilon is not None:
        yield replace(case, epsilon=None)
    if case.exponent != Case.exponent:
        yield replace(case, exponent=Case.exponent)
