"""OSSB and Track-and-Stop: their rules, their thresholds, and their runs in every class."""

from dataclasses import replace
from fractions import Fraction
from functools import partial
from math import comb, e, exp, log, pi

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import betaln, kl_div, lambertw, xlogy

import ata_verify as av
from ata_verify.model.goals import build_goal
from ata_verify.policies.allocation.ossb import OSSB
from ata_verify.policies.allocation.track_and_stop import TrackAndStop
from ata_verify.policies.protocol import get_tables, make_task
from ata_verify.simulation.environment import Environment
from ata_verify.simulation.experiment import CompiledBatch
from tests.policies.adaptive_cases import ABOVE, BEST_ARM, CASES, TOP_TWO, build_instance


def create_task(name, goal):
    return replace(make_task(build_instance(name)), goal=build_goal(**goal), delta=0.1 if goal else None)


@pytest.mark.parametrize(("name", "goal"), CASES.values(), ids=CASES)
def test_policy_finds_the_answer_in_every_class(name, goal):
    instance = build_instance(name)
    keywords = {"runs": 1, "parameters": ["t0"], "jobs": 1}
    # A function is stepped, which saves compiling a kernel for each case.
    if goal:
        (result,) = av.simulate(instance, lambda task: TrackAndStop(task, growth=30), delta=0.01, **keywords, **goal)
        assert (result.error_rate, result.unfinished_runs) == (0, 0)
    else:
        (result,) = av.simulate(
            instance, lambda task: OSSB(task, epsilon=0.1, gamma=1, growth=4), horizon=20000, **keywords
        )
        assert max(result.uses, key=result.uses.get) in av.solve(instance, ["t0"])["t0"].optimal


@pytest.mark.parametrize(
    "case",
    ["bernoulli-best-arm", "bernoulli-regret", "finite-gaussian-regret", "categorical-threshold", "bernoulli-top-m"],
)
def test_compiled_run_matches_stepping(case):
    name, goal = CASES[case]
    instance, factory = build_instance(name), TrackAndStop if goal else OSSB
    environment = Environment(instance, 0, np.random.Generator(np.random.SFC64(3)))
    batch = CompiledBatch(factory(create_task(name, goal)), environment, np.random.default_rng(0), 1)
    batch.advance(2000)

    environment = Environment(instance, 0, np.random.Generator(np.random.SFC64(3)))
    samplers, policy = environment.create_samplers(), factory(create_task(name, goal))
    for _, noise in zip(range(2000), environment.generate_noise(), strict=False):
        control = policy.select()
        policy.observe(control, samplers[control](noise))
        if goal and policy.should_stop():
            break
    assert batch.state.use_counts[0].tolist() == policy.kernel_state.use_counts


@pytest.mark.parametrize(("epsilon", "gamma"), [(0, 0), (0.2, 0.5)])
def test_ossb_follows_its_definition(epsilon, gamma):
    random = np.random.default_rng(2)
    instance = av.Instance([[0, 0.5, 1]], family="gaussian", variance=1, structure="unstructured")
    policy = OSSB(make_task(instance), epsilon=epsilon, gamma=gamma)
    counts, totals, exploration_count = np.zeros(3), np.zeros(3), 0
    for step in range(1500):
        expected = step
        if step >= 3:
            gaps = (totals / counts).max() - totals / counts
            coverage = np.where(gaps > 0, counts * gaps**2 / 2, np.inf)
            expected = gaps.argmin()
            if coverage.min() < (1 + gamma) * log(step):
                exploration_count += 1
                expected = counts.argmin() if counts.min() <= epsilon * exploration_count else coverage.argmin()
        assert policy.select() == expected
        observation = random.normal(expected / 2)
        policy.observe(expected, observation)
        counts[expected] += 1
        totals[expected] += observation
    assert exploration_count > 20


@pytest.mark.parametrize(("factory", "goal"), [(OSSB, {}), (TrackAndStop, {"goal": "threshold", "threshold": 0.5})])
def test_fit_count_does_not_grow_with_the_control_count(factory, goal, monkeypatch):
    laws = [[0.75 - index / 800, 0.25, index / 800] for index in range(400)]
    instance = av.Instance([laws], family="categorical", states=[0, 0.5, 1], structure="unstructured")
    task = replace(make_task(instance), goal=build_goal(**goal), delta=0.1 if goal else None)
    policy, fits = factory(task, growth=16), []
    fit_entries = task.program.fit_entries
    monkeypatch.setattr(task.program, "fit_entries", lambda *data: fits.append(1) or fit_entries(*data))
    for step in range(1600):
        policy.observe(step % 400, step // 400 % 3)
    # Each control's count doubles twice, so a fit for each doubling would make 800.
    assert 5 < len(fits) < 200


def test_ossb_reads_the_cheating_code(request):
    instance = av.load(request.config.rootpath / "examples/cheating_code.toml")
    (result,) = av.simulate(instance, "ossb", horizon=10**5, runs=40, parameters=["t0"], jobs=1)
    assert result.loss[-1] == pytest.approx(result.bound[-1], rel=0.5)
    assert min(result.uses["bit0"], result.uses["bit1"]) > 50


def test_heuristic_stopping_time_matches_the_publication():
    # Garivier and Kaufmann's figure is about 4,050; an independent implementation gave 4,215 ± 110.
    instance = av.Instance([[0.5, 0.45, 0.43, 0.4]], family="bernoulli", structure="unstructured")
    (result,) = av.simulate(instance, "track-and-stop(threshold=heuristic)", **BEST_ARM, delta=0.1, runs=400, jobs=1)
    assert result.stopping_time == pytest.approx(4050, abs=3 * result.stopping_time_stderr)
    assert result.shares == pytest.approx({"u0": 0.417, "u1": 0.390, "u2": 0.136, "u3": 0.057}, abs=0.07)


@pytest.mark.parametrize(
    ("policy", "options"),
    [("track-and-stop", {}), ("track-and-stop(threshold=heuristic)", {"threshold": "log((log(t) + 1) / delta)"})],
)
def test_track_and_stop_conforms_to_the_stopping_rule(policy, options):
    report = av.conform(policy, options=options)
    assert report and not report.variants


def invert_h(value):
    return -lambertw(-exp(-value), -1).real


def calibrate(value):
    argument = (invert_h(1 + value) + log(pi**2 / 3)) / 2
    search = {"bounds": (1.0001, 1.5), "method": "bounded", "options": {"xatol": 1e-9}}
    return 2 * minimize_scalar(lambda ratio: ratio * (argument - log(log(ratio))), **search).fun


@pytest.mark.parametrize(
    ("name", "goal", "expected"),
    [
        ("bernoulli", BEST_ARM, log(2 * 1000 * 3 / 0.1)),
        ("finite", TOP_TWO, log(3 / 0.1)),
        ("gaussian", BEST_ARM, 6 * log(1 + log(500)) + 2 * calibrate(log(30) / 2)),
        ("bernoulli", TOP_TWO, 6 * log(1 + log(500)) + 2 * calibrate(log(40) / 2)),
        ("prices", BEST_ARM, 6 * log(1 + log(500)) + 2 * calibrate(log(30) / 2)),
        ("poisson", ABOVE, 3 * log(1 + log(1000)) + calibrate(log(40))),
        ("linear", BEST_ARM, 1.1 * log((1 + 1000 / 0.2) / 0.1)),
        ("lipschitz", BEST_ARM, 12 * log(1 + log(250)) + 4 * calibrate(log(10) / 4)),
        ("categorical", BEST_ARM, 4 * log(e * (1 + 500)) + 2 * invert_h(1 + log(30) / 2)),
    ],
)
def test_proved_threshold_has_the_documented_value(name, goal, expected):
    state = TrackAndStop(create_task(name, goal)).kernel_state
    state.memory[-1] = 1000
    assert state.constants.planner.compute_threshold(state) == pytest.approx(expected, rel=1e-6)


def test_bernoulli_deviation_is_bounded_by_a_martingale():
    # The likelihood at the empirical mean is at most 2·√n times its Beta(1/2, 1/2) mixture.
    for n in (1, 2, 3, 10, 1000):
        successes, failures = np.arange(n + 1), np.arange(n, -1, -1)
        log_likelihoods = xlogy(successes, successes / n) + xlogy(failures, failures / n)
        log_mixtures = betaln(successes + 0.5, failures + 0.5) - log(pi)
        assert (log_likelihoods - log_mixtures).max() <= log(2 * n**0.5) + 1e-12


def test_multinomial_deviation_is_bounded_by_a_martingale():
    # The uniform mixture of likelihood ratios is at least exp(n·KL) / (e·(1 + n/2))², whatever the counts.
    for n in (1, 2, 5, 40):
        for counts in ((a, b, n - a - b) for a in range(n + 1) for b in range(n + 1 - a)):
            mixture = Fraction(1, comb(n + 2, 2) * comb(n, counts[0]) * comb(n - counts[0], counts[1]))
            deviation = n * kl_div(np.array(counts) / n, 1 / 3).sum()
            assert log(mixture * 3**n) >= deviation - 2 * log(e * (1 + n / 2))


def test_program_size_limit_is_checked():
    def build_task(control_count):
        keys = {"family": "gaussian", "variance": 1, "structure": "lipschitz", "lipschitz": 2}
        return replace(make_task(av.Instance([range(control_count)], **keys)), goal=build_goal(**BEST_ARM), delta=0.1)

    assert TrackAndStop(build_task(271)).select() == 0
    with pytest.raises(av.InputError, match="20,123,648, past the limit of 20,000,000"):  # 272³
        TrackAndStop(build_task(272))


def test_task_of_a_class_holds_no_truth():
    program = create_task("linear", BEST_ARM).program
    assert program.instance.parameters == () and not len(program.instance.laws)
    assert get_tables(program.instance).means == ()


@pytest.mark.parametrize(
    ("factory", "goal", "message"),
    [
        (OSSB, BEST_ARM, "regret only"),
        (TrackAndStop, {}, "pure exploration"),
        (partial(OSSB, epsilon=2), {}, "epsilon"),
        (partial(OSSB, growth=0.5), {}, "growth"),
        (partial(TrackAndStop, threshold="heuristics"), BEST_ARM, "heuristic"),
    ],
)
def test_invalid_task_or_option_is_rejected(factory, goal, message):
    with pytest.raises(av.InputError, match=message):
        factory(create_task("bernoulli", goal))
