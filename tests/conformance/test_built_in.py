"""The built-in policies against the independent monitors, and the public strategies."""

from collections import Counter

import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st

import ata_verify as av
from ata_verify.conformance import checks, judge, strategies
from ata_verify.conformance.rules.ata.monitor import BRANCHES
from tests.conformance.mutants import reward_policies


def test_the_scheme_passes_under_hypothesis_and_visits_every_branch():
    visits = Counter()

    @settings(max_examples=100)
    @given(strategies.cases())
    def check_case(case):
        report = judge("ata", case)
        assert not report.failure and not report.variants, str(report)
        visits.update(report.branches)

    check_case()
    assert all(visits[branch] for branch in BRANCHES)


@pytest.mark.parametrize(
    ("rule", "family"),
    [
        ("ata", None),
        *((rule, family) for rule in ("ucb", "klucb", "thompson") for family in ("bernoulli", "gaussian")),
        ("klucb", "poisson"),
        ("klucb", "exponential"),
    ],
)
def test_a_built_in_policy_conforms(rule, family):
    report = av.conform(rule, rule, family=family, effort=0.4)
    assert report.verdict == "conforms", str(report)
    assert all(report.branches.values())


@pytest.mark.parametrize(
    ("rows", "branches"),
    [
        ([[0.5, 0.4], [0.5, 0.6]], set(BRANCHES) - {"C2b2a"}),
        ([[0.5, 0.48], [0.5, 0.52], [0.5, 0.2]], set(BRANCHES)),
        ([[0.1, 0.05, 0.05], [0.1, 0.15, 0.05], [0.1, 0.05, 0.15]], set(BRANCHES) - {"C2b2a"}),
        ([[0.9, 0.2], [0.2, 0.9]], {"start", "C1", "C3"}),
        ([[0.3], [0.7]], {"start", "C1", "C3"}),
        ([[0, 1]], {"start", "C1"}),
    ],
)
def test_only_reachable_branches_are_required(rows, branches):
    report = av.conform("ata", instance=av.Instance(rows, family="bernoulli"), effort=0.3)
    assert report.verdict == "conforms", str(report)
    assert set(report.branches) == branches


@pytest.mark.parametrize("rule", ["ucb", "klucb", "thompson"])
@pytest.mark.parametrize("keywords", [{"family": "bernoulli"}, {"family": "gaussian", "variance": "1e-4"}])
def test_laws_far_apart_do_not_leave_a_correct_policy_inconclusive(rule, keywords):
    assert av.conform(rule, instance=av.Instance([[0, 1]], **keywords), effort=0.1).verdict == "conforms"


def test_c3_is_not_required_where_every_sample_is_inside():
    instance = av.Instance([[0.95, 0.1], [0.95, 0.9]], family="bernoulli")
    report = av.conform("ata", instance=instance, options={"epsilon": [1, 0.4]}, effort=0.05)
    assert (report.verdict, set(report.branches)) == ("conforms", {"start", "C1"})


def test_a_branch_too_far_to_reach_makes_a_pass_inconclusive():
    # Λ gains about 2e-6 a draw, so C2b1 is millions of steps away.
    report = av.conform("ata", instance=av.Instance([[0.5, 0.4995], [0.5, 0.5005]], family="bernoulli"), effort=0.02)
    assert not report and report.verdict == "inconclusive" and "C2b1" in report.missed


def test_the_same_seed_gives_the_same_report():
    first, repeated, other = (av.conform("ata", seed=seed, effort=0.1) for seed in (5, 5, 6))
    assert first == repeated
    assert first.branches != other.branches


def test_working_directory_stays_empty(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    assert cli("conform", "ucb", "--effort", "0.1").status == 0
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "feature",
    [
        lambda bound: len(bound.B) >= 3,
        lambda bound: len(bound.U_S) >= 3 and bound.B,
        lambda bound: len({share for share in (bound.alpha or {}).values() if share}) >= 2,
    ],
)
def test_instances_have_structure(feature):
    generate_only = settings(phases=["generate"], max_examples=300)
    assert find(strategies.instances(), lambda i: any(map(feature, av.solve(i).values())), settings=generate_only)


@settings(max_examples=20)
@given(st.data())
def test_histories_can_be_drawn_for_a_given_instance(data):
    instance = av.Instance([[0.5, 0.2], [0.5, 0.8]], family="bernoulli")
    case = av.conformance.Case(instance, data.draw(strategies.histories(instance)))
    report = judge("ata", case)
    assert report.failure is None and report.steps > 2


@pytest.mark.parametrize("check", checks("ucb", rule="ucb", effort=0.2))
def test_named_checks(check):
    check()


def test_one_fault_fails_one_named_check():
    outcomes = {}
    for check in checks(reward_policies.ClippedIndex, rule="ucb"):
        with pytest.raises(Exception) as caught:
            check()
        outcomes[check.__name__] = caught.typename
    assert outcomes.pop("index") == "AssertionError"
    assert set(outcomes.values()) == {"SkipTest"}
