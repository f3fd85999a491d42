"""The rules ``index``, ``probability`` and ``stopping``, their presets, and the priors of ``thompson``."""

import json
import re
import shlex
import sys
from math import exp, log, sqrt
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from scipy.stats import binom

from ata_verify import InputError, Instance
from ata_verify.conformance import conform, judge, strategies
from ata_verify.conformance.rules.frequency import FrequencyTest
from ata_verify.policies.protocol import make_task
from examples.policies.slides import UCB
from examples.policies.textbook import Softmax
from tests.conformance.helpers import TWO_CONTROLS, create_monitor, run_stages
from tests.conformance.mutants import textbook_policies as mutants
from tests.conformance.mutants.registry import EXAMPLES

# The four publicly reported faults, and a mutant of each other clause.
SWEPT_POLICIES = (
    mutants.TotalDividedTwice,
    mutants.MeansRescaledByRange,
    mutants.UniformShareOnFirstControl,
    mutants.AgedOnlyWhenUsed,
    mutants.ForcedExplorationTooRare,
    mutants.ExposedTemperatureOnePercentTooLarge,
    mutants.FirstOfTiedControls,
    mutants.ThresholdOmitsControlCount,
    mutants.RecommendsMostUsedControl,
)


def run_mutant(mutant, seed, effort=1):
    specification = mutant.specification
    return run_stages(
        mutant.policy,
        specification.rule,
        seed,
        options=specification.options,
        family=specification.family,
        effort=effort,
    )


@pytest.mark.parametrize("mutant", mutants.VIOLATING, ids=str)
def test_violating_mutant_breaks_its_clause(mutant):
    assert run_mutant(mutant, 0).failure.clause == mutant.clause


@pytest.mark.slow
@pytest.mark.parametrize("mutant", [mutant for mutant in mutants.VIOLATING if mutant.policy in SWEPT_POLICIES], ids=str)
def test_violating_mutant_is_caught_on_twenty_seeds(mutant):
    assert [seed for seed in range(1, 20) if not run_mutant(mutant, seed).failure] == []


@pytest.mark.parametrize("mutant", mutants.PASSING, ids=str)
def test_passing_mutant_has_exactly_its_variants(mutant):
    findings = run_mutant(mutant, mutants.PASSING.index(mutant), effort=0.1)
    assert (findings.failure, findings.missed_branches, findings.variants) == (None, (), mutant.variants)


@pytest.mark.parametrize(
    ("rule", "options", "counts", "expected"),
    [
        ("epsilon-greedy", {}, ((9, 10), (1, 2)), [0.95, 0.05]),
        ("softmax", {"temperature": 0.2}, ((5, 10), (6, 10)), [0.378, 0.622]),
        ("softmax", {"temperature": 1e-4}, ((5, 10), (6, 10)), [0, 1]),
        ("probability", {"weight": "n", "epsilon": 0.2}, ((0, 1), (0, 3)), [0.3, 0.7]),
        # One success at p = 1/2 multiplies the weight by exp(γ).
        ("exp3", {"gamma": 0.5}, ((1, 1),), [0.25 + 0.5 / (1 + exp(-0.5)), 0.25 + 0.5 / (1 + exp(0.5))]),
        # Beta(2, 1) beats a uniform draw with probability 2/3.
        ("thompson", {"prior": "1,1"}, ((1, 1),), [2 / 3, 1 / 3]),
    ],
)
def test_probabilities_of_derived_cases(rule, options, counts, expected):
    lower, upper = create_monitor(rule, *counts, options=options).predict_choice()
    assert lower == pytest.approx(expected, abs=1e-3) and upper == pytest.approx(expected, abs=1e-3)


def test_stopping_statistic_of_derived_cases():
    assert create_monitor("stopping", (4, 4), (0, 4)).compute_statistic() == pytest.approx(8 * log(2))
    # For Gaussians it is gap² / (2·(v₁/n₁ + v₂/n₂)).
    instance = Instance([[0, 0]], family="gaussian", variance=[1, 4])
    monitor = create_monitor("stopping", (2, 2), (0, 8), instance=instance)
    assert monitor.compute_statistic() == pytest.approx(1 / (2 * (1 / 2 + 4 / 8)))


@pytest.mark.parametrize("probability", [0.2, 0.25, 0.3])
def test_interval_e_value_has_mean_at_most_its_weight(probability):
    mean = 0
    for occurrence_count in range(61):
        frequency_test = FrequencyTest()
        frequency_test.add_interval_trials("event", np.full(60, 0.2), np.full(60, 0.3), occurrence_count, 0)
        e_value = np.exp(frequency_test._events["event"].log_e_values).sum()
        mean += binom.pmf(occurrence_count, 60, probability) * e_value
    assert mean <= 1 / 41


def test_function_serves_as_index():
    options = {"index": lambda mean, n, t: mean + sqrt(2 * log(t) / n)}
    assert conform(UCB, "index", options=options, effort=0.1).verdict == "conforms"
    options = {"index": lambda mean, n, **variables: mean + sqrt(log(variables["t"]) / n)}
    report = conform(UCB, "index", options=options, effort=0.1)
    assert report.failure.clause == "index" and report.replay().startswith("av.conform(")
    assert conform(UCB, "index", options=options, replay=report.failure.token).failure == report.failure


UCB_OPTIONS = {"index": "mean + sqrt(2*log(t)/n)"}


@settings(max_examples=5)
@given(strategies.cases("index", options=UCB_OPTIONS))
def test_cases_can_be_drawn_for_a_declared_rule(case):
    assert judge(UCB, case, rule="index", options=UCB_OPTIONS).failure is None


def test_formula_that_is_never_defined_cannot_pass():
    report = conform(UCB, "index", options={"index": "sqrt(-1 - n)"}, family="bernoulli", effort=0.002)
    assert report.verdict == "inconclusive" and report.branches["undefined"] > 0


def test_declared_index_replays_from_the_command_line(cli):
    arguments = ["--rule", "index", "--option", "index=mean + sqrt(2*log(t)/n)", "--option", "discount=0.9", "--json"]
    failure = cli("conform", f"{EXAMPLES / 'textbook.py'}:DiscountedUCB", *arguments).json["failure"]
    assert failure["clause"] == "index" and failure["step"] < 12
    assert cli(*shlex.split(failure["replay"])[1:], "--json").json["failure"] == failure


def test_frequency_failure_shows_both_probabilities():
    failure = conform(mutants.MeansRescaledByRange, "softmax", options={"temperature": 0.2}).failure
    expected, observed = map(float, re.search(r"probability (0\.\d+), .* runs \((.*?)\)", failure.reason).groups())
    rewards = [[state for control, state in failure.history if control == u] for u in (0, 1)]
    gap = (np.mean(rewards[0]) - np.mean(rewards[1])) * (1 if "selects u0" in failure.reason else -1)
    assert expected == pytest.approx(1 / (1 + exp(-gap / 0.2)), abs=1e-3) and abs(observed - expected) > 0.03


def test_other_temperature_is_fitted():
    assert conform(Softmax, "softmax", effort=0.1).fits == {"temperature": 0.2}


def write_softmax_trace(path, transform, *, as_json=False):
    policy, rng = mutants.ExposedSoftmax(make_task(TWO_CONTROLS)), Random(0)
    lines = [] if as_json else ["arm,reward,propensity"]
    for step in range(300):
        control, state = policy.select(), int(rng.random() < 0.5)
        propensity = transform(policy.probabilities()[control]) if step >= 2 else ""
        row = {"arm": control, "reward": state, "propensity": propensity}
        lines.append(json.dumps(row) if as_json else f"{control},{state},{propensity}")
        policy.observe(control, state)
    path.write_text("\n".join(lines))
    return conform(trace=path, rule="softmax", options={"temperature": 0.2}, instance=TWO_CONTROLS)


@pytest.mark.parametrize("transform", [float, "{:.2f}".format, "{:.3e}".format, "{:.1%}".format])
def test_logged_propensities_conform_however_they_are_rounded(tmp_path, transform):
    report = write_softmax_trace(tmp_path / "run.csv", transform)
    assert (report.verdict, report.comparisons) == ("conforms", 298)


@pytest.mark.parametrize("as_json", [False, True])
def test_wrong_propensity_is_located(tmp_path, as_json):
    failure = write_softmax_trace(tmp_path / "run", lambda p: 0.98 * p, as_json=as_json).failure
    assert (failure.clause, failure.line) == ("probability", 3 if as_json else 4)


def test_invalid_propensity_is_bad_input(tmp_path):
    with pytest.raises(InputError, match="line 4: expected a propensity from 0 to 1"):
        write_softmax_trace(tmp_path / "run.csv", lambda p: 1.5)


PROGRAM = """
import json, sys
from types import SimpleNamespace
sys.path.insert(0, sys.argv[1])
from textbook import Softmax, UniformBestArm

for line in sys.stdin:
    message = json.loads(line)
    if message["type"] == "start":
        task = SimpleNamespace(**message["task"] | {"rewards": None})
        policy = UniformBestArm(task) if "delta" in message["task"] else Softmax(task)
        reply = {"version": 1}
    elif message["type"] == "observe":
        policy.observe(message["control"], message["state"])
        continue
    elif message["type"] == "should_stop":
        reply = {"stop": True, "recommendation": policy.recommend()} if policy.should_stop() else {"stop": False}
    else:
        reply = {"control": policy.select()}
        if isinstance(policy, Softmax) and not policy.unused_controls:
            weights = policy.compute_weights()
            reply["probabilities"] = [weight / sum(weights) for weight in weights]
    print(json.dumps(reply), flush=True)
"""


@pytest.mark.parametrize(
    ("rule", "options", "clause"),
    [
        ("softmax", {"temperature": 0.2}, None),
        ("probability", {"weight": "exp(mean/0.201)"}, "probability"),
        ("stopping", {}, None),
        ("stopping", {"threshold": "log(4*t*n_controls/delta)"}, "stop"),
    ],
)
def test_program_uses_the_optional_messages(rule, options, clause):
    report = conform(command=[sys.executable, "-c", PROGRAM, EXAMPLES], rule=rule, options=options, effort=0.03)
    assert (report.failure and report.failure.clause) == clause
    assert clause or report.verdict == "conforms"


def test_stopping_needs_its_methods():
    assert "no method should_stop" in conform(UCB, "stopping").failure.reason


def test_exposed_values_can_be_ignored_and_must_be_numbers():
    class ExposedRanks(UCB):
        def indices(self):
            return list(self.controls)

    class ExposedText(UCB):
        def indices(self):
            return "ab"

    assert conform(ExposedRanks, "ucb", effort=0.05).failure.clause == "index"
    assert conform(ExposedRanks, "ucb", options={"exposed": "ignore"}, effort=0.05)
    assert conform(ExposedText, "ucb", effort=0.05).failure.clause == "output"


@pytest.mark.parametrize(
    ("rule", "keywords", "message"),
    [
        ("index", {}, "needs the option index"),
        ("index", {"options": {"index": "mean + sqrt(variance/n)"}}, "no known variance"),
        ("index", {"options": {"index": lambda count: 1}}, "'count' is not a variable"),
        ("index", {"options": {"index": lambda n: None}}, "the function raised TypeError"),
        ("index", {"options": {"index": "mean", "epsilon": "n"}}, "'n' is not a variable"),
        ("epsilon-greedy", {"options": {"epsilon": 2}}, "from 0 to 1"),
        ("ucb", {"options": {"discount": 0}}, "above 0"),
        ("ucb", {"options": {"batch": 1.5}}, "batch"),
        ("ucb", {"options": {"ties": "yes"}}, "free or fair"),
        ("imed", {"options": {"epsilon": 0.1}}, "no option 'epsilon'"),
        ("softmax", {"options": {"temperature": 0}}, "from 1e-06"),
        ("thompson", {"options": {"prior": 50}, "family": "gaussian"}, "does not apply to the gaussian"),
        ("thompson", {"options": {"prior_variance": 1}}, "applies to the gaussian family"),
        ("thompson", {"options": {"prior_mean": 1}, "family": "gaussian"}, "add the option prior_variance"),
        ("thompson", {"options": {"warmup": 0}, "family": "gaussian"}, "flat prior"),
        ("thompson", {"options": {"prior": "1,2,3"}}, "A,B"),
        ("stopping", {"options": {"delta": 1}}, "between 0 and 1"),
    ],
)
def test_invalid_option_is_refused(rule, keywords, message):
    with pytest.raises(InputError, match=message):
        conform(UCB, rule, **keywords)
