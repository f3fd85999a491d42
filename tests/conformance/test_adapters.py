"""The verdicts that docs/libraries.md publishes, against the real packages."""

import os
import sys
from importlib.util import find_spec
from math import exp

import pytest
from scipy.stats import beta

from ata_verify import InputError, Instance
from ata_verify.conformance import conform
from ata_verify.policies import adapters
from ata_verify.policies.protocol import make_task

PACKAGES = {"river": "river", "mabwiser": "mabwiser", "smpybandits": "SMPyBandits"}


def get_adapter(name):
    package = PACKAGES[name.partition("_")[0]]
    if not find_spec(package):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{package} is not installed")
    return getattr(adapters, name)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "rule", "verdict", "detail"),
    [
        ("river_ucb", "ucb", "conforms", ()),
        ("river_thompson", "thompson", "conforms", ()),
        ("mabwiser_ucb", "ucb", "violates", ("start",)),
        ("mabwiser_ucb_warm", "ucb", "conforms", ()),
        ("mabwiser_thompson", "thompson", "conforms", ()),
        ("smpybandits_ucb", "ucb", "conforms", ()),
        ("smpybandits_klucb", "klucb", "variant", ("no-loglog",)),
        ("smpybandits_klucb_loglog", "klucb", "violates", ("index", ("loglog", 1))),
        ("smpybandits_thompson", "thompson", "conforms", ()),
        ("river_epsilon_greedy", "epsilon-greedy", "conforms", ()),
        ("river_exp3", "exp3", "conforms", ()),
        ("mabwiser_epsilon_greedy", "epsilon-greedy", "conforms", ()),
        ("mabwiser_softmax", "softmax", "violates", ("frequency",)),
        ("smpybandits_epsilon_greedy", "epsilon-greedy", "violates", ("start",)),
        ("smpybandits_softmax", "softmax", "violates", ("frequency",)),
        ("smpybandits_exp3", "exp3", "violates", ("frequency", ("warmup", 1))),
        ("smpybandits_imed", "imed", "violates", ("index",)),
    ],
)
def test_published_verdict(name, rule, verdict, detail):
    report = conform(get_adapter(name), rule)
    assert report.verdict == verdict, str(report)
    assert (
        *report.variants,
        *([report.failure.clause] if report.failure else []),
        *report.fits.items(),
    ) == detail


def test_mabwiser_from_a_cold_start_keeps_to_one_control():
    policy = get_adapter("mabwiser_ucb")(make_task(Instance([[0.1, 0.9]], family="bernoulli")))
    for _ in range(200):
        assert policy.select() == 0
        policy.observe(0, 0)


def observe_counts(name, *counts):
    """Return the adapter's policy after its first round, and after the given (successes, uses) of each control."""
    policy = get_adapter(name)(make_task(Instance([[0.5] * len(counts)], family="bernoulli")))
    for control, (successes, uses) in enumerate(counts):
        policy.select()
        for use in range(uses):
            policy.observe(control, int(use < successes))
    return policy


def test_mabwiser_softmax_selects_the_largest_dirichlet_entry():
    documented = 1 / (1 + exp(-1))
    actual = beta.sf(0.5, documented, 1 - documented)
    assert (documented, actual) == pytest.approx((0.731, 0.761), abs=5e-4)
    policy = observe_counts("mabwiser_softmax", (6, 10), (5, 10))
    assert sum(policy.select() == 0 for _ in range(10_000)) / 10_000 == pytest.approx(actual, abs=0.015)


def test_smpybandits_epsilon_greedy_never_explores_the_last_control():
    policy = observe_counts("smpybandits_epsilon_greedy", (1, 1), (0, 0))
    assert {policy.select() for _ in range(1000)} == {0}


def test_smpybandits_softmax_follows_its_own_weight():
    options = {"weight": "exp(total/(0.1*(n+1)))"}
    assert conform(get_adapter("smpybandits_softmax"), "probability", options=options, effort=0.1).verdict == "conforms"


def test_smpybandits_imed_uses_the_controls_equally():
    policy, use_counts = observe_counts("smpybandits_imed", (1, 1), (0, 1), (0, 1)), [1, 1, 1]
    for _ in range(297):
        control = policy.select()
        policy.observe(control, int(control == 0))
        use_counts[control] += 1
    assert use_counts == [100, 100, 100]


def test_river_burn_in_is_reported_as_the_warmup():
    get_adapter("river_ucb")
    from river.bandit import UCB

    report = conform(lambda task: adapters.River(task, UCB(delta=1, burn_in=3, seed=task.seed)), "ucb", effort=0.2)
    assert report.fits == {"warmup": 3}


def test_a_missing_library_is_bad_input_and_no_verdict(monkeypatch):
    monkeypatch.setitem(sys.modules, "river.bandit", None)
    with pytest.raises(InputError, match="pip install river"):
        conform(adapters.river_ucb, "ucb")
