"""The frequency test of the rules that bound the probability of each control at each step.

A rule leaves some things free, such as tie-breaks, so an event's probability is known only to lie in an interval. Each
likelihood ratio uses the end of the interval that is closer to its alternative, and so has a mean of at most 1.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ata_verify.arithmetic.array_types import Floats
from ata_verify.conformance.rules.frequency import FrequencyTest

type _ControlMask = NDArray[np.bool_]  # By step and control.

_MAX_BUFFER_SIZE = 200_000
_CONTEXT_SIZE = 4  # The choice, the step, the previous control and its reward.
_PROBABILITY_RANGES = ((0, 0.003), (0.003, 0.03), (0.03, 0.15), (0.15, 0.4), (0.4, 0.7))
_POOLED_PROBABILITY_LIMITS = (0.03, 0.1, 0.25)


class ChoiceFrequencyTest(FrequencyTest):
    """Buffers the choices of many runs, and tests them in vectorised batches."""

    def __init__(self, tolerance: float) -> None:
        super().__init__()
        self._tolerance = tolerance
        self._buffers: dict[int, list[float]] = {}  # By control count.

    def add_choice(self, context: Sequence[float], *columns: Sequence[float]) -> None:
        """Buffer one choice. The ``columns`` are the lower bounds, upper bounds, means and use counts."""
        buffer = self._buffers.setdefault(len(columns[0]), [])
        buffer += context
        for column in columns:
            buffer += column
        self.draw_count += 1
        if len(buffer) > _MAX_BUFFER_SIZE:
            self.evaluate()

    def add_tie(self, tied_controls: Sequence[int], control: int) -> None:
        """Buffer a choice of ``control`` that should be uniform among ``tied_controls``."""
        self.draw_count += 1
        # A coin flip for each pair is fair between two controls, and only there.
        size = "two" if len(tied_controls) == 2 else "three or more"
        for position, index in (("first", 0), ("last", -1)):
            event = f"among {size} controls with equal indices, the choice was the {position}"
            self.clauses[event] = "ties"
            self.add_trial(event, 1 / len(tied_controls), control == tied_controls[index])

    def evaluate(self) -> None:
        """Test the buffered choices, then raise ``Violation`` if the frequencies are rejected."""
        for control_count, buffer in self._buffers.items():
            if buffer:
                # Rows are short, so sums over the controls are faster in column order.
                table = np.asfortranarray(np.array(buffer).reshape(-1, _CONTEXT_SIZE + 4 * control_count))
                buffer.clear()
                self._test_batch(table[:, :_CONTEXT_SIZE], *np.hsplit(table[:, _CONTEXT_SIZE:], 4))
        super().evaluate()

    def _test_batch(self, context: Floats, *columns: Floats) -> None:
        lower, upper, means, use_counts = columns
        chosen = np.asfortranarray(context[:, :1] == np.arange(lower.shape[1]))
        t = context[:, 1]
        periods = {"before step 16": t < 16, "in steps 16 to 127": (t >= 16) & (t < 128), "from step 128 on": t >= 128}
        events = [(event, members, periods) for event, members in _generate_events(context, upper, means, use_counts)]
        # A slightly wrong constant shifts every small probability the same way, so these events pool all the steps.
        for limit in _POOLED_PROBABILITY_LIMITS:
            events.append((f"a control of probability below {limit:g}", upper < limit, {"over all steps": t >= 0}))
        for event, members, event_periods in events:
            members = np.asfortranarray(members)
            # The probabilities sum to 1, so the other controls' bounds also bound the event.
            event_lower = np.maximum((lower * members).sum(axis=1), 1 - (upper * ~members).sum(axis=1))
            event_upper = np.minimum((upper * members).sum(axis=1), 1 - (lower * ~members).sum(axis=1))
            occurred = (chosen & members).any(axis=1)
            is_informative = members.any(axis=1) & ~members.all(axis=1) & (event_upper - event_lower < 0.25)
            for period, in_period in event_periods.items():
                # An event without rows is added too, so that its weight does not depend on the choices.
                name, rows = f"{period}, the choice was {event}", is_informative & in_period
                self.add_interval_trials(
                    name, event_lower[rows], event_upper[rows], int(occurred[rows].sum()), self._tolerance
                )


def _generate_events(
    context: Floats, upper: Floats, means: Floats, use_counts: Floats
) -> Iterator[tuple[str, _ControlMask]]:
    """Yield named sets of controls, by step, to which incorrect policies tend to give the wrong probability."""
    controls = np.arange(upper.shape[1])
    is_most_probable = upper >= upper.max(axis=1, keepdims=True) - 1e-9
    is_best = means == means.max(axis=1, keepdims=True)
    previous_control, previous_reward = context[:, 2:3], context[:, 3:4]
    is_previous = previous_control == controls
    is_least_used = use_counts == use_counts.min(axis=1, keepdims=True)
    yield "a control that the rule makes most probable", is_most_probable
    yield "a control with the highest mean", is_best
    yield "a control with the lowest mean", means == means.min(axis=1, keepdims=True)
    yield "a least-used control", is_least_used
    yield "an unused control", use_counts == 0
    yield "the first control", np.broadcast_to(controls == 0, upper.shape)
    yield "the last control", np.broadcast_to(controls == controls[-1], upper.shape)
    yield "the same again after a reward above its mean", is_previous & (previous_reward > means)
    yield "the same again after a reward of at most its mean", is_previous & (previous_reward <= means)
    for low, high in _PROBABILITY_RANGES:
        yield f"a control of probability {low:g} to {high:g}", (upper >= low) & (upper < high)

    is_less_probable = ~is_most_probable
    has_just_explored = (is_previous & is_less_probable).any(axis=1, keepdims=True)
    runner_up_mean = np.where(is_less_probable, means, -np.inf).max(axis=1, keepdims=True)
    yield "a less probable control twice in a row", is_less_probable & has_just_explored
    yield "a less probable control, with two controls", is_less_probable & (len(controls) == 2)
    yield "a less probable control, with more than five controls", is_less_probable & (len(controls) > 5)
    yield "the best of the less probable controls", is_less_probable & (means == runner_up_mean)
    yield "the first control, when less probable", is_less_probable & (controls == 0)
    yield "the last control, when less probable", is_less_probable & (controls == controls[-1])
    yield "the previous control, when less probable", is_less_probable & is_previous
    yield "the control after the previous one, when less probable", is_less_probable & np.roll(is_previous, 1, axis=1)
