"""Verdicts under default settings: seeds, warm-ups, variances, kinds of reward, families and the time budget."""

import itertools
import random
import shlex
import sys
from math import inf, log, sqrt

import pytest

from ata_verify import InputError, Instance, solve
from ata_verify.bounds import asymptotic
from ata_verify.conformance import checks, conform
from ata_verify.conformance.execution import base
from ata_verify.conformance.runner import live, time_budget
from examples.policies.slides import KLUCB, UCB, Thompson
from examples.policies.textbook import EpsilonGreedy, Exp3
from tests.conformance.mutants import reward_policies, textbook_policies


def replace_generator(policy_class, create_generator):
    def create_policy(task):
        policy = policy_class(task)
        policy.rng = create_generator()
        return policy

    return create_policy


@pytest.mark.parametrize(
    ("policy_class", "rule"), [(reward_policies.RandomTiesUCB, "ucb"), (EpsilonGreedy, "epsilon-greedy")]
)
def test_unseeded_policy_is_a_variant(policy_class, rule):
    report = conform(replace_generator(policy_class, random.Random), rule, effort=0.05)
    assert (report.verdict, report.variants, bool(report)) == ("variant", ("unseeded",), True)


def test_unseeded_warmup_order_is_a_variant():
    class ShuffledUCB(UCB):
        def select(self):
            unused_controls = [u for u, count in enumerate(self.use_counts) if not count]
            return random.choice(unused_controls) if len(unused_controls) > 3 else super().select()

    assert conform(ShuffledUCB, "ucb", family="bernoulli", effort=0.02).variants == ("unseeded",)


def test_seed_check_compares_the_last_choice():
    class LateExplorer(EpsilonGreedy):
        """With odd seeds it explores once, at the choice that ends the first run of 4 + 500 steps."""

        def select(self):
            if self.unused_controls:
                return min(self.unused_controls)
            explores = sum(self.counts) == 504 and self.task.seed % 2
            return (min if explores else max)(range(len(self.counts)), key=self.compute_mean)

    for seed in range(4):
        report = conform(LateExplorer, "epsilon-greedy", options={"epsilon": 1e-4}, seed=seed, effort=0.001)
        assert report.failure is None


def test_unseeded_policy_is_still_judged():
    factory = replace_generator(textbook_policies.GreedyOnTotals, random.Random)
    assert conform(factory, "index", options={"index": "mean", "epsilon": 0.1}).failure.clause == "frequency"


@pytest.mark.parametrize(
    ("policy_class", "rule", "family"),
    [(EpsilonGreedy, "epsilon-greedy", None), (textbook_policies.UnitVarianceThompson, "thompson", "gaussian")],
)
def test_frozen_seed_is_a_fault(policy_class, rule, family):
    factory = replace_generator(policy_class, lambda: random.Random(1))
    assert conform(factory, rule, family=family).failure.clause == "seed"


@pytest.mark.parametrize(
    ("policy_class", "rule", "clause"), [(UCB, "ucb", "seed"), (Thompson, "thompson", "frequency")]
)
def test_shared_statistics_are_a_fault(policy_class, rule, clause):
    use_counts, reward_sums = [0] * 20, [0] * 20

    def create_policy(task):
        policy = policy_class(task)
        policy.use_counts, policy.reward_sums = use_counts, reward_sums
        policy.step_count = sum(use_counts)
        return policy

    assert conform(create_policy, rule, effort=0.1).failure.clause == clause


class BurnInUCB(UCB):
    def compute_index(self, u):
        return inf if self.use_counts[u] < 3 else super().compute_index(u)


class RoundsUCB(UCB):
    def select(self):
        return self.use_counts.index(min(self.use_counts)) if min(self.use_counts) < 3 else super().select()


class BurnInWithWrongScale(BurnInUCB, reward_policies.ScaleAppliedTwice):
    pass


class BurnInWithWrongCount(BurnInUCB, reward_policies.UseCountOffByOne):
    pass


@pytest.mark.parametrize(
    ("factory", "fits"),
    [(BurnInUCB, {"warmup": 3}), (RoundsUCB, {"warmup": 3}), (BurnInWithWrongScale, {"warmup": 3, "scale": 4})],
)
def test_fitting_warmup_is_reported(factory, fits):
    assert conform(factory, "ucb", effort=0.2).fits == fits
    assert conform(factory, "ucb", options=fits, effort=0.1).verdict == "conforms"


def test_other_clauses_are_judged_after_start_fails(in_process_cli):
    report = conform(BurnInWithWrongCount, "ucb", options={"warmup": 2}, effort=0.2)
    assert (report.failure.clause, report.further_failure.clause, report.fits) == ("start", "index", {})
    assert "warm-up fits warmup = 3" in str(report)
    replayed = in_process_cli(*shlex.split(report.replay(report.further_failure))[1:], "--json")
    assert replayed.json["failure"]["reason"] == report.further_failure.reason
    for check in checks(BurnInWithWrongCount, "ucb", effort=0.2)[1:3]:
        with pytest.raises(AssertionError):
            check()


class LongWarmupEpsilonGreedy(EpsilonGreedy):
    epsilon = 0.2

    def select(self):
        return self.counts.index(min(self.counts)) if min(self.counts) < 2_000 else self.choose_control()


def test_long_warmup_leaves_steps_for_the_other_clauses():
    options = {"index": "mean", "epsilon": 0.1, "warmup": 2_000}
    assert conform(LongWarmupEpsilonGreedy, "index", options=options, effort=0.1).failure.clause == "frequency"


def test_warmup_of_a_trace_is_fitted(tmp_path):
    instance = Instance([[0.9, 0.1]], family="bernoulli")
    (path := tmp_path / "run.csv").write_text("0,1\n" * 3 + "1,0\n" * 3 + "0,1\n" * 100)
    assert conform(trace=path, rule="index", options={"index": "mean"}, instance=instance).fits == {"warmup": 3}


class UnitVarianceKLUCB(KLUCB):
    def compute_index(self, u):
        count = self.use_counts[u]
        return self.compute_mean(u) + sqrt(2 * self.compute_level(self.step_count, count)) if count else inf


def test_assumed_variance_is_reported(in_process_cli):
    arguments = "conform", f"{__name__}:UnitVarianceKLUCB", "--rule=klucb", "--family=gaussian", "--effort=0.1"
    assert "add --variance 1" in in_process_cli(*arguments).out
    assert in_process_cli(*arguments, "--variance", "1").status == 0


def test_gaussian_frequency_failure_names_the_variance():
    report = conform(textbook_policies.UnitVarianceThompson, "thompson", family="gaussian", effort=0.2)
    assert report.fits == {"variance": 1} and len(report.failure.history) == 2
    assert "variance that is too small" in report.failure.reason


def transform_rewards(transform, *, reads_table):
    class TransformedUCB(UCB):
        def observe(self, u, state):
            super().observe(u, transform(self.task.rewards[u][state] if reads_table else state))

    return TransformedUCB


@pytest.mark.parametrize("reads_table", [False, True])
@pytest.mark.parametrize(("transform", "kind"), [(int, "fractional"), (round, "fractional"), (abs, "negative")])
def test_mishandled_rewards_are_caught_by_default(transform, kind, reads_table):
    factory = transform_rewards(transform, reads_table=reads_table)
    report = conform(factory, "ucb", effort=0.1)
    assert (report.failure.clause, report.rewards[-1]) == ("index", kind)
    assert conform(factory, "ucb", replay=report.failure.token).failure == report.failure
    assert conform(factory, "ucb", family="bernoulli", effort=0.05).rewards == ("0 and 1",)


@pytest.mark.parametrize(
    ("transform", "kinds"),
    [
        (float, ("fractional", "negative")),
        (lambda reward: min(max(reward, 0), 1), ("fractional",)),
        (lambda reward: reward == 1, ()),
        ({0: 0, 1: 1}.__getitem__, ()),
        (lambda reward: (0, 1)[int(reward)], ()),  # It fails on 2, but does not check the range.
    ],
)
def test_policy_for_bounded_or_binary_rewards_conforms(transform, kinds):
    report = conform(transform_rewards(transform, reads_table=False), "ucb", effort=0.1)
    assert (report.verdict, report.rewards, len(report.untested)) == ("conforms", ("0 and 1", *kinds), 2 - len(kinds))


def truncate_unit_reward(reward):
    if not 0 <= reward <= 1:
        raise ValueError("a reward must be in [0, 1]")
    return int(reward)


@pytest.mark.parametrize("reads_table", [False, True])
def test_policy_that_checks_for_the_unit_interval_must_handle_fractions(reads_table):
    factory = transform_rewards(truncate_unit_reward, reads_table=reads_table)
    report = conform(factory, "ucb", effort=0.1)
    assert (report.failure.clause, report.rewards[-1]) == ("index", "fractional")
    assert "refuses the reward 1.25" in str(report)
    assert conform(factory, "ucb", replay=report.failure.token).failure == report.failure


def test_domain_error_on_a_mean_above_one_is_not_a_range_check():
    class BernoulliVarianceUCB(UCB):
        def compute_index(self, u):
            if not self.use_counts[u]:
                return inf
            mean, level = self.compute_mean(u), log(self.step_count) / self.use_counts[u]
            return mean + sqrt(mean * (1 - mean) * level) + level

    options = {"index": "mean + sqrt((sum_squares/n - mean**2)*log(t)/n) + log(t)/n"}
    report = conform(BernoulliVarianceUCB, "index", options=options, effort=0.02)
    assert (report.verdict, report.mishandled_rewards) == ("conforms", ("fractional",))


def test_truncation_of_gaussian_observations_only_is_caught():
    class TruncatedStateUCB(UCB):
        def observe(self, u, state):
            super().observe(u, self.task.rewards[u][state] if self.task.rewards else int(state))

    assert conform(TruncatedStateUCB, "ucb", effort=0.1).failure.instance["family"] == "gaussian"


@pytest.mark.parametrize(
    ("transform", "kinds"),
    [(lambda reward: int(min(reward, 1)), ("fractional", "negative")), ({0: 0, 1: 1}.__getitem__, ())],
)
def test_silently_mishandled_rewards_are_in_the_headline(transform, kinds):
    report = conform(transform_rewards(transform, reads_table=False), "ucb", effort=0.1)
    assert report.mishandled_rewards == kinds
    assert ("mishandles" in str(report).splitlines()[0]) == bool(kinds)


@pytest.mark.parametrize(
    ("get_reward", "verdict", "rewards"),
    [
        (lambda table, state: state, "conforms", ("0 and 1", "fractional")),
        (lambda table, state: float(table[state] == 1), "conforms", ("0 and 1",)),
        (lambda table, state: int(table[state]), "violates", ("0 and 1", "fractional")),
    ],
)
def test_exp3_on_fractional_rewards(get_reward, verdict, rewards):
    class TransformedExp3(Exp3):
        def observe(self, u, state):
            self.update_statistics(u, get_reward(self.task.rewards and self.task.rewards[u], state))

    report = conform(TransformedExp3, "exp3", effort=0.1)
    assert (report.verdict, report.rewards) == (verdict, rewards)


def test_program_may_exit_on_other_rewards():
    program = """
import json, sys
for line in sys.stdin:
    message = json.loads(line)
    if message["type"] == "start":
        if message["task"]["family"] != "bernoulli":
            sys.exit(1)
        counts = [0] * message["task"]["n_controls"]
        print('{"version": 1}', flush=True)
    elif message["type"] == "select":
        print(json.dumps({"control": counts.index(min(counts))}), flush=True)
    else:
        counts[message["control"]] += 1
"""
    report = conform(command=[sys.executable, "-c", program], rule="index", options={"index": "-n"}, effort=0.02)
    assert (report.verdict, report.rewards) == ("conforms", ("0 and 1",))


def test_every_claimed_family_is_tested():
    report = conform("thompson", family="all", effort=0.03)
    assert report.verdict == "conforms" and len(report.rewards) == 2
    assert set(report.untested) == {"the poisson family", "the exponential family"}
    report = conform(UnitVarianceKLUCB, "klucb", family=["gaussian", "poisson"], variance=1, effort=0.05)
    assert report.failure.instance["family"] == "poisson"


@pytest.fixture
def slow_down(monkeypatch):
    """Return a function that makes each ``select`` of a class take ``seconds`` on a simulated clock."""
    now = 0.0
    monkeypatch.setattr(base, "monotonic", lambda: now)
    monkeypatch.setattr(time_budget, "thread_time", lambda: 0)
    monkeypatch.setattr(live, "DEFAULT_TIME_BUDGET", 30)

    def create_slow_class(policy_class, seconds):
        class SlowPolicy(policy_class):
            def select(self):
                nonlocal now
                now += seconds(self.task) if callable(seconds) else seconds
                return super().select()

        return SlowPolicy

    return create_slow_class


def test_interrupted_pass_states_its_fraction(slow_down):
    # 30 s at 0.01 s a step are 3,000 of about 22,000 steps.
    report = conform(slow_down(UCB, 0.01), "ucb")
    assert report.verdict == "conforms" and 0.08 < report.completed < 0.14
    assert "the time budget allowed only" in str(report).splitlines()[0]


def test_very_slow_policy_is_inconclusive(slow_down):
    assert conform(slow_down(UCB, 0.1), "ucb").verdict == "inconclusive"


@pytest.mark.parametrize("transform", [int, float])
def test_no_pass_without_time_for_the_reward_probes(slow_down, transform):
    policy_class = transform_rewards(transform, reads_table=False)
    report = conform(slow_down(policy_class, lambda task: 0 if task.family == "bernoulli" else 1), "ucb", effort=0.3)
    assert report.verdict == "inconclusive" and "fractional rewards" in report.missed


@pytest.mark.parametrize(("cpu_seconds", "lowest", "highest"), [(0.04, 0.16, 0.28), (0, 1, 1)])
def test_default_time_budget_limits_the_cpu_time_of_the_tester(monkeypatch, cpu_seconds, lowest, highest):
    # The policy takes no time, and the tester 1 s of wall time a step. 60 s at 0.04 s are 1,500 of about 5,500 steps.
    monkeypatch.setattr(base, "monotonic", lambda: 0)
    monkeypatch.setattr(time_budget, "monotonic", itertools.count().__next__)
    monkeypatch.setattr(time_budget, "thread_time", itertools.count(step=cpu_seconds).__next__)
    monkeypatch.setattr(live, "DEFAULT_TIME_BUDGET", 30)
    assert lowest <= conform(UCB, "ucb", effort=0.25).completed <= highest


def test_solving_the_instance_does_not_count_towards_the_time_budget(monkeypatch):
    now = 0

    def solve_slowly(*arguments, **keywords):
        nonlocal now
        now = 1_000
        return solve(*arguments, **keywords)

    monkeypatch.setattr(asymptotic, "solve", solve_slowly)
    monkeypatch.setattr(time_budget, "monotonic", itertools.count().__next__)
    monkeypatch.setattr(time_budget, "thread_time", lambda: now)
    monkeypatch.setattr(live, "DEFAULT_TIME_BUDGET", 30)
    report = conform("ata", instance=Instance([[0.5, 0.1], [0.5, 0.9]], family="bernoulli"), effort=0.02)
    assert (now, report.completed) == (1_000, 1)


def test_explicit_time_budget_is_wall_time():
    report = conform("ucb", effort=1000, time_budget=0.05)
    assert report.verdict == "inconclusive" and "time budget" in str(report)


def test_mostly_undefined_formula_is_stated():
    report = conform(UCB, "index", options={"index": "mean + sqrt(2*log(t)/n) + 0*sqrt(10 - t)"}, effort=0.05)
    assert "the formula was undefined" in str(report).splitlines()[0]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"variance": 1}, "applies to Gaussian"),
        ({"variance": [1, 2], "family": "gaussian"}, "one number"),
        ({"variance": 0, "family": "gaussian"}, "one number"),
        ({"family": []}, "one or more"),
        ({"family": "bernoulli,poisson"}, "not poisson"),
        ({"time_budget": 0}, "time_budget"),
    ],
)
def test_invalid_argument_is_refused(keywords, message):
    with pytest.raises(InputError, match=message):
        conform("ucb", **keywords)
