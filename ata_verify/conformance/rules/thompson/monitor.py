"""The monitor of Thompson sampling: compare the frequencies of choices with the posterior probability of being best.

That probability is an integral at every step. The monitor instead draws ``REFERENCE_COUNT`` choices of its own from
the same posterior. Under the rule they are exchangeable with the policy's choice. So, given the fraction of all these
choices for which an event occurs, it occurs for the policy's choice with exactly that probability.
"""

from collections.abc import Iterator, Mapping
from math import log
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ata_verify.arithmetic.array_types import Floats
from ata_verify.conformance.monitor import Bounds
from ata_verify.conformance.rules.frequency import FrequencyTest
from ata_verify.conformance.rules.rewards.monitor import RewardMonitor
from ata_verify.conformance.rules.thompson.posteriors import BetaPosterior, Posterior
from ata_verify.policies.protocol import Task

BRANCHES = ("exploit", "explore")
REFERENCE_COUNT = 15

_CONDITIONAL_PROBABILITIES = np.arange(1, REFERENCE_COUNT + 1) / (REFERENCE_COUNT + 1)
_MAX_BUFFER_SIZE = 60_000
type _ControlMask = NDArray[np.bool_]  # By step and control.


class PosteriorFrequencyTest(FrequencyTest):
    """A frequency test that buffers the steps of many runs, and tests them in vectorised batches."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        # A stream of its own, which a policy that uses the same seed does not share.
        self._rng = np.random.default_rng([seed, 0x7E57])
        self._buffers: dict[tuple[int, Posterior], list[float]] = {}

    def get_buffer(self, control_count: int, posterior: Posterior) -> list[float]:
        """Return the flat list to which a monitor appends each step: choice, previous step, totals and use counts."""
        return self._buffers.setdefault((control_count, posterior), [])

    def evaluate(self) -> None:
        """Test the buffered steps, then raise ``Violation`` if the frequencies are rejected."""
        for (control_count, posterior), buffer in self._buffers.items():
            if buffer:
                table = np.array(buffer).reshape(-1, 3 + 2 * control_count)
                buffer.clear()
                totals, use_counts = np.hsplit(table[:, 3:], 2)
                self._test_batch(table[:, :3], totals, use_counts, posterior)
        super().evaluate()

    def _test_batch(self, choices: Floats, totals: Floats, use_counts: Floats, posterior: Posterior) -> None:
        draws, posterior_mean, posterior_sd = posterior.sample_scores(totals, use_counts, REFERENCE_COUNT, self._rng)
        controls = np.arange(use_counts.shape[1])
        chosen = choices[:, :1] == controls
        choice_counts = (draws.argmax(axis=2)[..., None] == controls).sum(axis=0) + chosen

        t = use_counts.sum(axis=1)
        periods = {
            "before step 8": t < 8,
            "in steps 8 to 63": (t >= 8) & (t < 64),
            "from step 64 on": t >= 64,
        }
        events = dict(_generate_rank_events(choices, use_counts, posterior_mean, posterior_sd))
        events["an unused control"] = use_counts == 0
        if isinstance(posterior, BetaPosterior):
            events.update(_generate_count_events(totals, use_counts - totals))
        for event, members in events.items():
            event_counts, occurred = (choice_counts * members).sum(axis=1), (chosen & members).any(axis=1)
            # Where all the choices agree, the likelihood ratio is 1.
            is_informative = (event_counts > 0) & (event_counts <= REFERENCE_COUNT)
            for period, in_period in periods.items():
                name, is_possible = f"{period}, the choice was {event}", in_period & members.any(axis=1)
                trials = np.bincount(event_counts[in_period & is_informative] - 1, minlength=REFERENCE_COUNT)
                self.update_e_value(
                    name, _CONDITIONAL_PROBABILITIES, trials, int(occurred[in_period & is_informative].sum())
                )
                expected = float((event_counts - occurred)[is_possible].sum()) / REFERENCE_COUNT
                self.add_totals(name, int(is_possible.sum()), int(occurred[is_possible].sum()), expected)


def _generate_rank_events(
    choices: Floats, use_counts: Floats, posterior_mean: Floats, posterior_sd: Floats
) -> Iterator[tuple[str, _ControlMask]]:
    """Yield named sets of controls, by step, to which incorrect samplers tend to give the wrong probability."""
    controls = np.arange(use_counts.shape[1])
    best_mean = posterior_mean.max(axis=1, keepdims=True)
    is_leader = posterior_mean == best_mean
    z_score = (best_mean - posterior_mean) / np.hypot(
        posterior_sd, (posterior_sd * is_leader).max(axis=1, keepdims=True)
    )
    is_previous = choices[:, 1:2] == controls
    yield "a control with the highest posterior mean", is_leader
    yield "a control 1 to 2.5 standard deviations behind", (z_score > 1) & (z_score <= 2.5)
    yield "a control 2.5 to 4 standard deviations behind", (z_score > 2.5) & (z_score <= 4)
    yield "a control more than 4 standard deviations behind", z_score > 4
    for name, side in (("below 1/2", best_mean < 0.5), ("of 1/2 or more", best_mean >= 0.5)):
        yield (
            f"a least-used control, at a best mean {name}",
            side & (use_counts == use_counts.min(axis=1, keepdims=True)),
        )
    yield "the same again after a reward above its mean", is_previous & (choices[:, 2:3] > posterior_mean)
    yield "the same again after a reward below its mean", is_previous & (choices[:, 2:3] <= posterior_mean)
    yield "the first control", np.broadcast_to(controls == 0, use_counts.shape)
    yield "the last control", np.broadcast_to(controls == controls[-1], use_counts.shape)


def _generate_count_events(successes: Floats, failures: Floats) -> Iterator[tuple[str, _ControlMask]]:
    """Yield named sets of controls with few successes or failures, where an incorrect prior matters most."""
    for name, own, other in (("successes", successes, failures), ("failures", failures, successes)):
        yield f"a control with no {name} in 1 or 2 uses", (own == 0) & (other > 0) & (other < 3)
        yield f"a control with no {name} in 3 uses or more", (own == 0) & (other >= 3)
        yield f"a control with 1 or 2 {name} in 6 uses or more", (own > 0) & (own < 3) & (own + other >= 6)


class ThompsonMonitor(RewardMonitor):
    """Pass each choice after the warm-up to the frequency test, with the statistics that determine ``posterior``."""

    def __init__(
        self, task: Task, options: Mapping[str, Any], posterior: Posterior, frequency_test: FrequencyTest | None
    ) -> None:
        super().__init__(task, options)
        self._posterior = posterior
        self._frequency_test = frequency_test
        self._buffer = None
        if isinstance(frequency_test, PosteriorFrequencyTest):
            self._buffer = frequency_test.get_buffer(task.n_controls, posterior)
        self._variances = task.variance or (0,) * task.n_controls
        self._estimates = [posterior.estimate_mean(u, 0, 0) for u in range(task.n_controls)]

    def _check_choice_after_warmup(self, control: int) -> None:
        estimates, totals = self._estimates, self.statistics.totals
        self._branch_counts["explore" if estimates[control] < max(estimates) else "exploit"] += 1
        if estimates.count(estimates[control]) > 1:
            # Controls with the same posterior are equally likely.
            posteriors = list(zip(totals, self.use_counts, self._variances, strict=True))
            self.surprisal += log(posteriors.count(posteriors[control]))
        elif self.instance.variance and estimates[control] < max(estimates):
            self.surprisal += log(2)  # A Gaussian draw beats one of higher mean with probability below 1/2.
        if self._frequency_test and self._buffer is not None:
            self._buffer += (control, *self.previous_step, *totals, *self.use_counts)
            self._frequency_test.draw_count += 1
            if len(self._buffer) > _MAX_BUFFER_SIZE:
                self._frequency_test.evaluate()

    def observe(self, control: int, state: Any) -> None:
        super().observe(control, state)
        total = self.statistics.totals[control]
        self._estimates[control] = self._posterior.estimate_mean(control, total, self.use_counts[control])

    def _compute_bounds(self) -> Bounds:
        totals, counts = np.array(self.statistics.totals), np.array(self.statistics.counts)
        probabilities = self._posterior.compute_win_probabilities(totals, counts)
        return probabilities, probabilities

    @property
    def reachable_branches(self) -> set[str]:
        return set(BRANCHES) if len(self.use_counts) > 1 else {"exploit"}
