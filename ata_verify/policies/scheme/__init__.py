"""The adaptive control scheme of Section IV-B of the 1989 paper, with every decision exact."""

from bisect import bisect
from collections import deque
from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate, batched
from math import isqrt, log
from operator import add, sub
from random import Random
from typing import Any, NamedTuple

import numpy as np

from ata_verify.errors import InputError, format_value
from ata_verify.policies.capabilities import Capabilities
from ata_verify.policies.protocol import Alpha, Task, TaskTables, Use, build_observation_error
from ata_verify.policies.scheme.likelihood import LikelihoodRatio, LogRatioTable
from ata_verify.policies.scheme.lookahead import DrawSource, Lookahead
from ata_verify.policies.scheme.neighbourhoods import NO_LAW, Neighbourhoods
from ata_verify.policies.scheme.requirements import parse_epsilon, parse_exponent, validate_instance

BRANCHES = ("start", "C1", "C2first", "C2a", "C2b1", "C2b2a", "C2b2b", "C3")
_MIN_SKIP_LENGTH = 4  # Fewer steps are faster one at a time.


def _estimate_move_count(scheme: Scheme, task: Task, theta: int, horizon: int) -> float:
    """Estimate the steps and skips of one run: to enter the neighbourhoods, to use u*(θ), and to draw from α."""
    (exploration,) = task.tables.get_explorations([theta])
    best_control = int(task.instance.is_optimal[theta].argmax())
    radii = [max(float(min(radius, Fraction(1))), horizon**-0.5) for radius in scheme.epsilon]
    initial_moves = 20 * len(radii) / min(radii)
    skips = log(horizon) / radii[best_control] / 2
    draws = sum(exploration.rates.values()) * log(horizon)
    return float(min(horizon, initial_moves + skips + 2 * draws))


class Scheme:
    """The asymptotically efficient scheme of Agrawal, Teneketzis and Anantharam (1989).

    It finds the θ whose laws are within ε of the empirical measures, and draws controls from α(θ) until the
    likelihood ratio Λ(θ) exceeds K(n) = n·log(n)^p. Otherwise it uses the optimal control u*(θ).

    Parameters
    ----------
    task : Task
        A problem with a finite Θ, finitely many states, unique optimal controls and assumption (2.5).
    epsilon : number or sequence of numbers, optional
        One radius, or one for each control. The default is ``task.epsilon``.
    exponent : number, optional
        The exponent p, above 1 and at most 1,000. The default is ``task.exponent``.

    Attributes
    ----------
    branch : str or None
        The case that applied in the most recent ``select``: one of ``BRANCHES``.

    Raises
    ------
    InputError
        If ``task`` does not meet the requirements, or an option is out of range.

    Examples
    --------
    >>> from ata_verify import Instance
    >>> from ata_verify.policies.protocol import make_task
    >>> scheme = Scheme(make_task(Instance([["1/2", "1/4"], ["1/2", "3/4"]], family="bernoulli")))
    >>> for state in (1, 0, 0, 1, 1, 0, 0, 1, 0):
    ...     control = scheme.select()
    ...     print(scheme.branch, control)
    ...     scheme.observe(control, state)
    start 0
    start 1
    C3 0
    C3 1
    C3 0
    C3 1
    C2first 1
    C2a 0
    C2b2b 1
    """

    capabilities = Capabilities(
        conformance_rule="ata", can_look_ahead=True, min_block_size=8, estimate_move_count=_estimate_move_count
    )

    def __init__(self, task: Task, *, epsilon: Any = None, exponent: Any = None) -> None:
        self._theta_by_laws = task.tables.get_or_build(_index_parameters)
        self.epsilon = parse_epsilon(task, task.given_epsilon if epsilon is None else epsilon)
        self.exponent = parse_exponent(task.exponent if exponent is None else exponent)
        self.branch: str | None = None

        self._task = task
        self._control_count = control_count = task.n_controls
        self._draw_uniform = Random(int(task.seed)).random
        self._neighbourhoods = task.tables.get_or_build(_build_neighbourhoods, self.epsilon)

        self._step = 0
        self._state_counts = [[0] * len(task.instance.states or ()) for _ in range(control_count)]
        self._use_counts = [0] * control_count
        self._unused_controls = deque(range(control_count))
        self._cycle_position = 0
        # By control: the law whose neighbourhood contains q(u), and the use count up to which that is certain.
        self._matched_laws = [NO_LAW] * control_count
        self._match_valid_until = [0] * control_count
        self._records: dict[int, _ParameterRecord] = {}
        self._current_record: _ParameterRecord | None = None  # For the θ of C1(θ) or C2(θ).
        self._pending_draw: tuple[int, LikelihoodRatio] | None = None

    def select(self) -> int:
        """Return the index of the next control, and set ``branch``."""
        if self._unused_controls:
            self.branch = "start"
            return self._unused_controls[0]
        record = self._current_record
        if record is None:
            self.branch = "C3"
            control = self._cycle_position
            self._cycle_position = (control + 1) % self._control_count
            return control
        if record.likelihood_ratio is None:
            self.branch = "C1"
            return record.best_control
        record.visit_count += 1
        if record.visit_count == 1:
            self.branch = "C2first"
            return self._draw_control(record, record.likelihood_ratio)
        if record.visit_count % 2 == 0:
            self.branch = "C2a"
            return record.best_control
        if record.likelihood_ratio.count_stages_above_threshold(self._step + 1, 1):
            self.branch = "C2b1"
            return record.best_control
        record.below_threshold_count += 1
        if record.U_S:
            root = isqrt(record.below_threshold_count)
            if root * root == record.below_threshold_count:
                self.branch = "C2b2a"
                return record.U_S[(root - 1) % len(record.U_S)]
        self.branch = "C2b2b"
        return self._draw_control(record, record.likelihood_ratio)

    def observe(self, control: int, state: int) -> None:
        """Count ``state``. It enters Λ only if ``select`` has just drawn ``control`` from α."""
        try:
            if control < 0 or state < 0:
                raise IndexError
            self._state_counts[control][state] += 1
        except IndexError, TypeError:
            raise build_observation_error(self._task, control, state) from None
        if self._pending_draw:
            drawn_control, likelihood_ratio = self._pending_draw
            if drawn_control == control:
                likelihood_ratio.add_sample(control, state)
            self._pending_draw = None
        self._record_uses(control, 1)

    def skip_ahead(self, limit: int, use: Use) -> int:
        """Take steps whose controls no observation could change. The run has the same law as a stepped one.

        Those are the uses of u*(θ) until its measure could leave its neighbourhood or K exceeds Λ, and the
        whole cycles of C3 until some θ could match.

        Parameters
        ----------
        limit : int
            The maximum number of steps.
        use : callable
            ``use(control, times)`` returns the count of each state in ``times`` uses of ``control``.

        Returns
        -------
        int
            The number of steps taken, which may be 0.
        """
        if self._control_count == 1:
            self._repeat_control(0, limit, use)
            return limit
        record = self._current_record
        if record is None:
            return self._skip_cycles(limit // self._control_count, use)
        # One step more than the margin, since the last sample affects none of these choices.
        control = record.best_control
        step_count = min(limit, self._match_valid_until[control] - self._use_counts[control] + 1)
        if record.likelihood_ratio is not None and step_count >= _MIN_SKIP_LENGTH:
            if not record.visit_count:
                return 0
            step_count = record.likelihood_ratio.count_stages_above_threshold(self._step + 1, step_count)
        if step_count < _MIN_SKIP_LENGTH:
            return 0
        record.visit_count += step_count
        self._repeat_control(control, step_count, use)
        return step_count

    def skip_with_lookahead(self, source: DrawSource, limit: int, use: Use) -> int:
        """Do as ``skip_ahead``, and also take long stretches of draws from α, which ``source`` samples in advance."""
        record = self._current_record
        if record is None or record.lookahead is None or record.likelihood_ratio is None or not record.visit_count:
            return self.skip_ahead(limit, use)
        best_control = record.best_control
        max_steps = min(limit, self._match_valid_until[best_control] - self._use_counts[best_control])
        max_draws = (max_steps - 1) // 2
        if record.U_S:  # Stop before the next square, which is case C2b2a.
            next_square = (isqrt(record.below_threshold_count) + 1) ** 2
            max_draws = min(max_draws, next_square - record.below_threshold_count - 1)
        if max_draws < record.lookahead.min_draw_count:
            return self.skip_ahead(limit, use)
        stages = range(self._step + 1 + record.visit_count % 2, self._step + max_steps + 1)
        state_counts = [count for control in record.alpha_support for count in self._state_counts[control]]
        stretch = record.lookahead.sample_stretch(record.likelihood_ratio, state_counts, stages, max_draws, source)
        if stretch is None:
            return self.skip_ahead(limit, use)

        step_count = stretch.last_stage - self._step
        draw_count = sum(stretch.column_counts)
        record.visit_count += step_count
        record.below_threshold_count += draw_count
        record.likelihood_ratio.add_samples(stretch.column_counts)
        if step_count > draw_count:
            self._repeat_control(best_control, step_count - draw_count, use)
        counts_by_control = batched(stretch.column_counts, len(self._state_counts[0]), strict=True)
        for control, counts in zip(record.alpha_support, counts_by_control, strict=True):
            if times := sum(counts):
                source.record_uses(control, times)
                self._state_counts[control] = list(map(add, self._state_counts[control], counts))
                self._record_uses(control, times)
        return step_count

    def _skip_cycles(self, max_cycles: int, use: Use) -> int:
        if self._unused_controls or self._cycle_position:
            return 0
        margins = list(map(sub, self._match_valid_until, self._use_counts))
        # No θ matches while one measure stays outside every neighbourhood, or while no match changes.
        unmatched_margins = [margins[u] for u, law in enumerate(self._matched_laws) if law == NO_LAW]
        cycle_count = min(max_cycles, max(unmatched_margins) if unmatched_margins else min(margins))
        if cycle_count < _MIN_SKIP_LENGTH:
            return 0
        for control in range(self._control_count):
            self._repeat_control(control, cycle_count, use)
        return cycle_count * self._control_count

    def _repeat_control(self, control: int, times: int, use: Use) -> None:
        state_counts = self._state_counts[control]
        for state, count in enumerate(use(control, times)):
            state_counts[state] += int(count)
        self._record_uses(control, times)

    def _draw_control(self, record: _ParameterRecord, likelihood_ratio: LikelihoodRatio) -> int:
        control = record.alpha_support[bisect(record.cumulative_alpha, self._draw_uniform())]
        self._pending_draw = control, likelihood_ratio
        return control

    def _record_uses(self, control: int, times: int) -> None:
        """Count the uses of ``control``, and update its matched law and the current θ."""
        self._step += times
        use_count = self._use_counts[control] = self._use_counts[control] + times
        if use_count < self._match_valid_until[control]:
            return
        if use_count == times:
            self._unused_controls.remove(control)
        previous_law = self._matched_laws[control]
        law, margin = self._neighbourhoods[control].locate_measure(self._state_counts[control], use_count, previous_law)
        self._match_valid_until[control] = use_count + margin
        if law != previous_law:
            self._matched_laws[control] = law
            self._current_record = None if law == NO_LAW else self._find_matching_record()

    def _find_matching_record(self) -> _ParameterRecord | None:
        theta = self._theta_by_laws.get(tuple(self._matched_laws))
        if theta is None:
            return None
        if theta not in self._records:
            self._records[theta] = _ParameterRecord(self._task, theta, self.exponent, self.epsilon)
        return self._records[theta]


class _ParameterRecord:
    """The scheme's state for one θ, which is never reset. ``likelihood_ratio`` is None if B(θ) is empty."""

    def __init__(self, task: Task, theta: int, exponent: Fraction, epsilon: Sequence[Fraction]) -> None:
        confusion_sets = task.tables.confusions[theta]
        self.best_control = int(confusion_sets.optimal[0])
        self.visit_count = 0
        self.below_threshold_count = 0
        self.likelihood_ratio: LikelihoodRatio | None = None
        self.lookahead: Lookahead | None = None
        if len(confusion_sets.B):
            table = task.tables.get_or_build(_build_draw_table, theta, task.alpha_of(theta), epsilon)
            self.U_S: list[int] = confusion_sets.U_S.tolist()
            self.alpha_support = table.support
            self.cumulative_alpha = table.cumulative_alpha
            self.likelihood_ratio = LikelihoodRatio(table.log_ratios, exponent)
            self.lookahead = table.lookahead


class _DrawTable(NamedTuple):
    """What every run needs to draw from α(θ) and to update Λ(θ)."""

    support: list[int]
    cumulative_alpha: list[float]  # Without the final 1.
    log_ratios: LogRatioTable
    lookahead: Lookahead | None  # None if single steps are faster.


def _build_draw_table(tables: TaskTables, theta: int, alpha: Alpha, epsilon: Sequence[Fraction]) -> _DrawTable:
    weights = {control: weight for control, weight in enumerate(alpha or ()) if weight > 0}
    if not weights:
        name = format_value(tables.instance.parameters[theta])
        raise InputError(f"alpha of {name}: at least one control must have a positive weight")
    support = list(weights)
    *partial_sums, total = accumulate(weights.values())
    log_ratios = LogRatioTable(tables.instance, theta, tables.confusions[theta].B, support)
    laws = [tables.instance.get_law(theta, control) for control in support]
    lookahead = Lookahead(log_ratios, list(weights.values()), laws, [epsilon[control] for control in support])
    # A lookahead does not follow the steps of u*(θ), so they must not affect the measures that it follows.
    is_usable = lookahead.is_worthwhile and int(tables.confusions[theta].optimal[0]) not in support
    cumulative_alpha = [partial_sum / total for partial_sum in partial_sums]
    return _DrawTable(support, cumulative_alpha, log_ratios, lookahead if is_usable else None)


def _build_neighbourhoods(tables: TaskTables, epsilon: Sequence[Fraction]) -> list[Neighbourhoods]:
    instance = tables.instance
    return [
        Neighbourhoods({law: instance.laws[law] for law in np.unique(column).tolist()}, radius)
        for column, radius in zip(instance.law_index.T, epsilon, strict=True)
    ]


def _index_parameters(tables: TaskTables) -> dict[tuple[int, ...], int]:
    """Validate the instance, and map each row of law indices to the first θ that has it."""
    validate_instance(tables.instance)
    theta_by_laws: dict[tuple[int, ...], int] = {}
    for theta, laws in enumerate(tables.instance.law_index.tolist()):
        theta_by_laws.setdefault(tuple(laws), theta)
    return theta_by_laws
