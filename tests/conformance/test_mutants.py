"""Mutation tests of the tester: every fault is caught, every freedom conforms, and every variant is named."""

import os
import re
from collections import Counter
from math import inf, sqrt

import pytest

from ata_verify.conformance import conform
from examples.policies.scheme import Scheme
from examples.policies.slides import Thompson
from tests.conformance.helpers import run_stages
from tests.conformance.mutants import reward_policies, scheme_faults, scheme_variants
from tests.conformance.mutants.registry import PASSING, VIOLATING, get_rule_name

SEED_COUNT = int(os.environ.get("MUTANT_SEED_COUNT", "2"))


@pytest.mark.slow
@pytest.mark.parametrize("mutant", VIOLATING, ids=str)
def test_violating_mutant_is_caught_on_every_seed(mutant):
    assert [seed for seed in range(SEED_COUNT) if not run_stages(mutant.policy, mutant.rule, seed).failure] == []


@pytest.mark.slow
@pytest.mark.parametrize("mutant", PASSING, ids=str)
def test_passing_mutant_has_exactly_its_variants(mutant):
    report = conform(mutant.policy, mutant.rule, seed=PASSING.index(mutant), effort=0.4)
    assert report.verdict == ("variant" if mutant.variants else "conforms"), str(report)
    assert report.variants == mutant.variants
    assert tuple(report.departures) == mutant.variants


def test_docs_count_the_mutants_of_each_part(pytestconfig):
    page = (pytestconfig.rootpath / "docs" / "conformance-mutants.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(\w+)` \| (.+?) \| (\d+) \|", page, re.MULTILINE)
    assert {(rule, part): int(count) for rule, part, count in rows} == Counter((m.rule, m.part) for m in VIOLATING)
    assert f"{len(PASSING)} correct implementations" in page


@pytest.mark.parametrize(
    ("factory", "clause", "max_length"),
    [
        (scheme_faults.LastControlHasNoFirstUse, "start", 2),
        (scheme_faults.C3SkipsLastControl, "C3", 4),
        (scheme_faults.SwappedParity, "C2a", 4),
        (scheme_faults.DeclaredEpsilonTooLarge, "epsilon", 0),
        (scheme_faults.DeclaredExponentOne, "exponent", 0),
        (scheme_faults.DeclaredAlphaNotOptimal, "alpha", 0),
        (scheme_faults.MaximumRatio, None, 40),
    ],
)
def test_a_failure_is_short_and_replays(factory, clause, max_length):
    failure = conform(factory).failure
    assert failure.clause == (clause or failure.clause)
    assert failure.step == len(failure.history) <= max_length
    assert failure.chosen not in failure.allowed
    assert conform(factory, replay=failure.token).failure == failure
    assert conform("ata", replay=failure.token).failure is None


def test_a_variant_fails_only_under_strict():
    factory = reward_policies.NoLogLog
    report = conform(factory, "klucb", effort=0.2)
    assert report and report.variants == ("no-loglog",)
    replayed = conform(factory, "klucb", strict=True, replay=report.departures["no-loglog"].token)
    assert not replayed and replayed.verdict == "variant"
    assert conform(factory, "klucb", options={"loglog": 0}, effort=0.2).verdict == "conforms"


@pytest.mark.parametrize(
    ("factory", "fits"),
    [
        (reward_policies.ScaleAppliedTwice, {"scale": 4}),  # √2 · √(2 log t / n)
        (reward_policies.ScaleTwoPercentTooLarge, {"scale": 2.04}),
        (reward_policies.LogLogCoefficientOne, {"loglog": 1}),
        (reward_policies.JeffreysPrior, {"prior": 0.5}),
        (reward_policies.ClippedIndex, {}),
        (reward_policies.UseCountOffByOne, {}),
    ],
)
def test_fitting_constant_is_reported(factory, fits):
    rule = get_rule_name(factory)
    report = conform(factory, rule, effort=0.5 if rule == "thompson" else 0.2)
    assert (report.verdict, report.fits) == ("violates", fits)


@pytest.mark.parametrize(
    ("get_variance", "clause"),
    [
        (lambda task, u: task.variance[u], None),
        (lambda task, u: task.variance[u] ** 2, "frequency"),
        (lambda task, u: task.variance[0], "frequency"),
    ],
)
def test_gaussian_thompson_sampling_must_use_each_variance(get_variance, clause):
    class GaussianThompson(Thompson):
        def compute_index(self, u):
            if self.use_counts[u] == 0:
                return inf
            return self.rng.gauss(self.compute_mean(u), sqrt(get_variance(self.task, u) / self.use_counts[u]))

    findings = run_stages(GaussianThompson, "thompson", 0, family="gaussian", effort=0.3)
    assert (findings.failure and findings.failure.clause) == clause
    assert clause or findings.is_complete_pass


def test_gross_frequency_fault_ends_the_test_early():
    assert run_stages(reward_policies.SwappedOutcomes, "thompson", 0).draw_count < 2_000


def test_frequency_failure_has_a_short_history():
    failure = conform(reward_policies.UseCountForFailures, "thompson").failure
    # After one success, Beta(2, 1) beats a uniform draw with probability 2/3.
    assert failure.clause == "frequency"
    assert [state for _, state in failure.history] == [1]
    assert re.search("probability 0.(667|333)", failure.reason)


def test_variant_in_only_some_runs_is_inconsistent():
    variant = scheme_variants.PreviousStageThreshold
    report = conform(lambda task: (variant if task.seed % 2 else Scheme)(task), effort=0.2)
    assert report.failure.clause == "consistency"
    assert "threshold-index" in report.failure.reason
