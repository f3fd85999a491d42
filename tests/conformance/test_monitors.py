"""The monitors on histories derived step by step or published."""

from contextlib import nullcontext
from fractions import Fraction
from random import Random

import mpmath
import numpy as np
import pytest
from scipy.stats import binom

from ata_verify import Instance
from ata_verify.conformance.monitor import Violation
from ata_verify.conformance.rules.ata.monitor import SchemeMonitor
from ata_verify.conformance.rules.ata.parameter_table import get_parameter_table
from ata_verify.conformance.rules.frequency import FrequencyTest
from ata_verify.conformance.rules.rewards.divergences import compute_bernoulli_kl
from ata_verify.conformance.rules.thompson.posteriors import BetaPosterior
from ata_verify.policies.protocol import make_task
from tests.conformance.helpers import create_monitor

# ε(u1) = 0.4, so one sample places it. Under t0 a 0 from u1 multiplies Λ by 9.
DISTANT_LAWS = Instance([[0.5, 0.1], [0.5, 0.9]], family="bernoulli")


def replay_steps(monitor, steps):
    monitor.check_steps(steps)
    return monitor


def replay_scheme(instance, steps, **declared):
    return replay_steps(SchemeMonitor(make_task(instance), declared), steps)


def test_the_branches_of_a_run_derived_step_by_step():
    # n = 2: first draw, Λ = 9. n = 4: K(5) = 12.95, a free square. n = 6: K(7) = 26.5, so if that sample
    # stayed out of Λ there is a draw, and Λ = 81. It is above K(9) = 43.4 and K(11) = 63.2, not K(13) = 85.5.
    steps = [(0, 0), (1, 0), (1, 0), (0, 0), (1, 0), (0, 0), (1, 0), *[(0, 0)] * 5]
    monitor = replay_scheme(DISTANT_LAWS, steps)
    assert +monitor.branches == {"start": 2, "C2first": 1, "C2a": 5, "C2b2b": 2, "C2b1": 2}
    monitor.check_choice(1)
    assert frozenset() in monitor.variant_sets
    with pytest.raises(Violation, match=r"Λ = 81 .* K\(13\) = 85\.5"):
        replay_scheme(DISTANT_LAWS, [*steps, (0, 0)])
    # K(4) = 7.69 is below 9, which puts the free square off until n = 6.
    variant_sets = replay_scheme(DISTANT_LAWS, [*steps[:3], *[(0, 0)] * 4]).variant_sets
    assert frozenset() not in variant_sets and {"threshold-index"} in variant_sets


def test_a_measure_on_the_boundary_is_outside():
    # 1/2 is exactly 0.1 from 0.4 and from 0.6, though abs(0.5 - 0.4) < 0.1 in binary.
    instance = Instance([[0.5, 0.4], [0.5, 0.6]], family="bernoulli")
    monitor = replay_scheme(instance, [(0, 0), (1, 0), (1, 1)])
    assert monitor.measures.theta is None
    # C3's cycle has taken u1, so u0 is due; u1 is what t0 or t1 would call for.
    assert min(replay_steps(monitor, [(1, 0)]).variant_sets, key=len) == {"boundary"}


def test_ratio_within_rounding_of_the_threshold():
    theta = get_parameter_table(DISTANT_LAWS).get_parameter(0)
    with mpmath.workdps(50):  # The p at which K(12) = 81.
        p = Fraction(str(mpmath.log(mpmath.mpf(81) / 12) / mpmath.log(mpmath.log(12))))
    assert theta.ratio_exceeds_threshold([0, 0, 2, 0], 12, p - Fraction(1, 10**30))
    assert not theta.ratio_exceeds_threshold([0, 0, 2, 0], 12, p + Fraction(1, 10**30))


def test_any_optimal_alpha_is_legal_and_then_used():
    # The one alternative moves u1 and u2 alike, at the same cost: every mixture is optimal.
    instance = Instance([[0.5, 0.1, 0.1], [0.5, 0.9, 0.9]], family="bernoulli", rewards=[[0, 1], [0, 1], [0.01, 0.91]])
    start = [(0, 0), (1, 0), (2, 0)]
    for control in (1, 2):
        replay_scheme(instance, [*start, (control, 0)], alpha=[[0, 0.3, 0.7], None])
    with pytest.raises(Violation, match="C2first"):
        replay_scheme(instance, [*start, (2, 0)], alpha={"t0": {"u1": 1}})


@pytest.mark.parametrize(
    "declared",
    [
        {"epsilon": np.array([7, 0.4])},
        {"epsilon": ["1", "2/5"]},
        {"epsilon": {"u0": float("inf"), "u1": Fraction(1, 3)}},
        {"epsilon": [1, 0.4000000000000001]},
        {"exponent": np.float32(1.5)},
        {"alpha": np.array([[-1e-12, 1 + 1e-9], [np.nan, np.nan]])},
    ],
)
def test_legal_declarations(declared):
    assert replay_scheme(DISTANT_LAWS, [(0, 0), (1, 0), (1, 0)], **declared).branches["C2first"] == 1


@pytest.mark.parametrize(
    "declared",
    [
        {"epsilon": [1, 0.4000001]},
        {"epsilon": 0},
        {"epsilon": [0.1]},
        {"epsilon": float("nan")},
        {"exponent": 1},
        {"exponent": [2]},
        {"alpha": [[0.5, 0.5], None]},
        {"alpha": [[0, 0.9], None]},
        {"alpha": [[0, float("nan")], None]},
        {"alpha": [None, None]},
        {"alpha": 0.5},
    ],
)
def test_illegal_declarations(declared):
    with pytest.raises(Violation) as caught:
        replay_scheme(DISTANT_LAWS, [], **declared)
    assert [caught.value.clause] == list(declared)


@pytest.mark.parametrize(
    ("counts", "expected", "indices"),
    [
        (((0, 1), (60, 100)), 0, "3.038.* 0.903"),
        (((0, 1), (90, 100)), 0, "3.038.* 1.203"),
        (((1, 10), (90, 100)), 1, "1.069.* 1.206"),
    ],
)
def test_the_publicly_reported_ucb_cases(counts, expected, indices):
    create_monitor("ucb", *counts).check_choice(expected)
    with pytest.raises(Violation, match=indices):
        create_monitor("ucb", *counts).check_choice(1 - expected)


@pytest.mark.parametrize(
    ("error", "is_legal"), [(0, True), (1.9e-4, True), (-1.9e-4, True), (3e-4, False), (-3e-4, False), (np.nan, False)]
)
def test_exposed_klucb_index_must_be_within_the_tolerance(error, is_legal):
    # With no success in n uses, n·kl(0, q) = level gives q = 1 − exp(−level / n).
    level = np.log(30) + 3 * np.log(np.log(30))
    indices = [1 - np.exp(-level / 10), 1 - np.exp(-level / 20) + error]
    monitor = create_monitor("klucb", (0, 10), (0, 20))
    with nullcontext() if is_legal else pytest.raises(Violation, match="the policy exposes"):
        monitor.check_exposed_values("indices", indices, 0)


@pytest.mark.parametrize("family", ["bernoulli", "poisson", "exponential"])
def test_infinite_exposed_index_of_a_used_control_is_a_violation(family):
    monitor = create_monitor("klucb", (5, 10), (5, 20), instance=Instance([[0.5, 0.6]], family=family))
    with pytest.raises(Violation, match="the policy exposes"):
        monitor.check_exposed_values("indices", [np.inf, np.inf], 0)


def test_published_figures():
    assert compute_bernoulli_kl(0, 0.001) == pytest.approx(0.0010005, abs=1e-9)
    assert BetaPosterior(1, 1).compute_win_probabilities(np.array([90, 80]), np.array([190, 180]))[0] == pytest.approx(
        0.713, abs=5e-4
    )


def test_t_or_t_plus_one_but_not_both():
    def find_best_control(time_offset, counts):
        t = sum(uses for _, uses in counts) + time_offset
        indices = [successes / uses + (2 * np.log(t) / uses) ** 0.5 for successes, uses in counts]
        return int(np.argmax(indices)) if abs(indices[0] - indices[1]) > 1e-3 else None

    table = [((a, m), (b, n)) for m in (1, 2, 3) for n in range(1, 12) for a in range(m + 1) for b in range(n + 1)]
    disagreements = [
        counts for counts in table if {find_best_control(0, counts), find_best_control(1, counts)} == {0, 1}
    ]
    assert disagreements
    for counts in disagreements:
        for time_offset in (0, 1):
            monitor = create_monitor("ucb", *counts)
            monitor.check_choice(find_best_control(time_offset, counts))
            with pytest.raises(Violation):
                monitor.check_choice(find_best_control(1 - time_offset, counts))


def test_e_value_is_valid_and_has_power():
    # The mean of the e-value after any fixed number of fair trials is at most 1: sum over all outcomes.
    mean = 0
    for occurrence_count in range(61):
        frequency_test = FrequencyTest()
        frequency_test.update_e_value("event", np.array([0.3]), np.array([60]), occurrence_count)
        mean += binom.pmf(occurrence_count, 60, 0.3) * np.exp(frequency_test._events["event"].log_e_values).sum()
    assert mean == pytest.approx(1 / 41)

    frequency_test, random = FrequencyTest(), Random(0)
    for _ in range(4000):
        frequency_test.add_trial("event", 0.3, random.random() < 0.37)
    with pytest.raises(Violation, match="times in 4,000, where the rule expects about 1,200"):
        frequency_test.evaluate()
