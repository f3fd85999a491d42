"""Version 2 of the certificate format: goals, regions, witnesses and multipliers."""

import copy
import json
import random
from fractions import Fraction
from functools import cache, partial
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import sympy

import ata_verify as av
from ata_verify import checker
from tests.checker import certificate_generator as generator
from tests.checker.certificate_editing import get_at_path, iterate_paths, make_non_json_values, mutate_section

SCHEMA = json.loads((Path(__file__).parents[2] / "certificates/schema.json").read_text())
REGRET, BEST_ARM = {"name": "regret"}, {"name": "best-arm"}


def make_instance(family, structure, entries, **keys):
    return {"family": family, "structure": structure, "parameters": [entries], **keys}


def make_regions(instance, goal, lower, upper, rates, witnesses=(), multipliers=()):
    return generator.build_certificate(
        instance,
        kind="regions",
        goal=goal,
        lower=lower,
        upper=upper,
        rates=rates,
        witnesses=list(witnesses),
        multipliers=list(multipliers),
    )


def make_threshold(threshold):
    return {"name": "threshold", "threshold": threshold}


def edit(original, instance=None, witness=None, multipliers_item=None, version=2, **claim_keys):
    """Return a copy with keys replaced in the instance, the claim, its first witness and its first multipliers."""
    certificate = copy.deepcopy(original) | {"version": version}
    claim = certificate["claims"][0]
    certificate["instance"] |= instance or {}
    claim |= claim_keys
    if witness:
        claim["witnesses"][0] |= witness
    if multipliers_item:
        claim["multipliers"][0] |= multipliers_item
    return certificate


# T* = 8·variance/gap² = 32. At the pooled mean 1/2 the cost is exactly 1. kl(0.05, 0.95) = 2.649995…
TWO_GAUSSIANS = make_regions(
    make_instance("gaussian", "unstructured", [1, 0], variance=4),
    BEST_ARM,
    "31.98",
    "32",
    {"u0": "16", "u1": "16"},
    [{"region": ["u0", "u1"], "weight": "31.98", "entries": {"u0": "0.4999", "u1": "0.5001"}}],
)
WITH_SAMPLES = edit(TWO_GAUSSIANS, samples={"delta": "0.05", "lower": "84.746"})
# T* = 2·(sd0 + sd1)²/gap² = 18, with rates in proportion to sd and the pooled mean 2/3.
UNEQUAL_VARIANCES = edit(
    TWO_GAUSSIANS,
    {"variance": [1, 4]},
    {"weight": "17.99", "entries": {"u0": "0.6666", "u1": "0.6667"}},
    lower="17.99",
    upper="18",
    rates={"u0": "6", "u1": "12"},
)
# Both means move to 1/2 at the divergence log 2, so T* = 1/log 2.
EXTREME_MEANS = make_regions(
    make_instance("bernoulli", "unstructured", [1, 0]),
    BEST_ARM,
    "1.442",
    "1.4428",
    {"u0": "0.7214", "u1": "0.7214"},
    [{"region": ["u0", "u1"], "weight": "1.442", "entries": {"u0": "0.4999", "u1": "0.5001"}}],
)
# T* = Σ 1/kl(mean, 1/2) = 5.18822… + 199.66586… + 12.15320…
THRESHOLD = make_regions(
    make_instance("bernoulli", "unstructured", ["0.2", "0.45", "0.7"]),
    make_threshold("1/2"),
    "216.9",
    "217.01",
    {"u0": "5.189", "u1": "199.667", "u2": "12.154"},
    [
        {"region": ["u0"], "weight": "5.18", "entries": {"u0": "0.500001"}},
        {"region": ["u1"], "weight": "199.6", "entries": {"u1": "0.500001"}},
        {"region": ["u2"], "weight": "12.15", "entries": {"u2": "0.499999"}},
    ],
)
# The means are (x, 2x), and the answer changes at x = 0. All samples go to u1, with divergence 2, so T* = 1/2.
# Here g = (0, 1), and the value is 1·2 − 1/(2·1/2) = 1.
LINEAR = make_regions(
    make_instance("gaussian", "linear", [1, 2], variance=1, features=[[1], [2]]),
    BEST_ARM,
    "0.499",
    "1/2",
    {"u1": "1/2"},
    [{"region": ["u1", "u0"], "weight": "0.499", "coefficients": ["-0.001"]}],
    [{"region": ["u1", "u0"], "scale": "2", "orthogonal": {"u0": "2", "u1": "-1"}}],
)
# The features have full rank and the gap is 0.52, so C = 2/0.52. The coefficients (1, 0) + t·(−0.29, 0.83) keep
# the mean of u0 and raise that of u1 by 0.5492·t; the witness has t = 0.947.
LINEAR_REGRET = make_regions(
    make_instance("gaussian", "linear", ["0.83", "0.31"], variance=1, features=[["0.83", "0.29"], ["0.31", "0.77"]]),
    REGRET,
    "3.844",
    "50/13",
    {"u1": "1250/169"},
    [{"region": ["u1"], "weight": "3.844", "coefficients": ["0.72537", "0.78601"]}],
    [{"region": ["u1"], "scale": "50/13"}],
)
# If u0 exceeds 3 then so does u1. Thus T* = 1/I(2, 3) = 1/(1 − 2·log 1.5), and the best multiplier is c/3.
INCREASING = make_regions(
    make_instance("poisson", "increasing", [1, 2]),
    make_threshold(3),
    "5.288",
    "5.2893",
    {"u1": "5.2893"},
    [{"region": ["u1"], "weight": "5.288", "entries": {"u1": "3.0001"}}],
    [{"region": ["u0"], "scale": "1.7631", "constraints": {"0": "1.7631"}}, {"region": ["u1"], "scale": "1.7631"}],
)
# I(0, q) = q, so C = 2/2. The multiplier has c + g = 0, which only a mean of 0 allows.
POISSON_ZERO = make_regions(
    make_instance("poisson", "unstructured", [2, 0]),
    REGRET,
    "0.999",
    "1",
    {"u1": "1/2"},
    [{"region": ["u1"], "weight": "0.999", "entries": {"u1": "2.001"}}],
    [{"region": ["u1"], "scale": "1/2"}],
)
# No control can exceed u0, although each can tie with it.
EMPTY_REGIONS = make_regions(
    make_instance("bernoulli", "decreasing", ["0.7", "0.5", "0.2"]),
    REGRET,
    "0",
    "0",
    {},
    multipliers=[
        {"region": ["u1"], "scale": "1", "constraints": {"0": "1"}, "empty": True},
        {"region": ["u2"], "scale": "1", "constraints": {"0": "1", "1": "1"}, "empty": True},
    ],
)
# The closest law of mean 0.6 is (0.2, 0.4, 0.4), so K_inf = log(2.5·1.25)/2. The scale and the shift are 2.5·c.
UNSEEN_STATE = make_regions(
    make_instance("categorical", "unstructured", [["0.2", "0.4", "0.4"], ["0.5", "0.5", 0]], states=[0, "0.5", 1]),
    REGRET,
    "0.614",
    "0.6144",
    {"u1": "1.7553"},
    [{"region": ["u1"], "weight": "0.614", "entries": {"u1": ["0.1999", "0.4", "0.4001"]}}],
    [{"region": ["u1"], "scale": "4.38825", "shifts": {"u1": "4.38825"}}],
)
# R(u1) = 3 − 2·λ exceeds the constant reward 2 if λ < 1/2, and u2 is constant. C = (1/2)/kl(3/4, 1/2) = 3.82227…
# With c = 7.65 and g = 2·scale, the shift is c·(1/4)/(1/2) and shift + g = c·(3/4)/(1/2).
DECREASING_REWARDS = make_regions(
    make_instance("bernoulli", "unstructured", ["0.1", "0.75", "0.5"], rewards=[[2, 2], [3, 1], [1, 1]]),
    REGRET,
    "3.81",
    "3.825",
    {"u1": "7.65"},
    [{"region": ["u1"], "weight": "3.81", "entries": {"u1": "0.4999"}}],
    [{"region": ["u1"], "scale": "3.825", "shifts": {"u1": "3.825"}}],
)
DECREASING_REWARDS_ROWS = generator.build_certificate(
    DECREASING_REWARDS["instance"],
    kind="asymptotic",
    lower="3.82",
    upper="3.825",
    rates={"u1": "7.65"},
    dual={"u1": "3.82"},
)
# t1 is at divergence (0, 2) and t2 only ties, so T* = 1/2.
FINITE_SET = generator.build_certificate(
    {"family": "gaussian", "sd": 1, "parameters": [[1, 0], [1, 2], [1, 1]]},
    kind="finite-alternatives",
    goal=BEST_ARM,
    lower="1/2",
    upper="1/2",
    rates={"u1": "1/2"},
    dual={"t1": "1/2"},
)


def make_zero_claim(family, means, goal):
    return make_regions(make_instance(family, "unstructured", means), goal, "0", "0", {})


# By name, a certificate and its true value.
DERIVED_CASES = {
    "two-gaussians": (TWO_GAUSSIANS, 32),
    "samples": (WITH_SAMPLES, 32),
    "unequal-variances": (UNEQUAL_VARIANCES, 18),
    "extreme-means": (EXTREME_MEANS, 1 / np.log(2)),
    "threshold": (THRESHOLD, 217.00729042072),
    "linear": (LINEAR, 0.5),
    "linear-dependent-columns": (
        edit(LINEAR, {"features": [[0, 1, "1/3"], [0, 2, "2/3"]]}, {"coefficients": [7, "-1.001", 3]}),
        0.5,
    ),
    "linear-regret": (LINEAR_REGRET, 50 / 13),
    "increasing": (INCREASING, 1 / (1 - 2 * np.log(1.5))),
    "poisson-zero": (POISSON_ZERO, 1),
    "empty-regions": (EMPTY_REGIONS, 0),
    "unseen-state": (UNSEEN_STATE, 0.61433994950657),
    "decreasing-rewards": (DECREASING_REWARDS, 0.5 / (0.75 * np.log(3) - np.log(2))),
    "decreasing-rewards-rows": (DECREASING_REWARDS_ROWS, 0.5 / (0.75 * np.log(3) - np.log(2))),
    "finite-set": (FINITE_SET, 0.5),
    "finite-threshold": (edit(FINITE_SET, {"parameters": [[3, 0], [3, 2], [3, 1]]}, goal=make_threshold(1)), 0.5),
    "threshold-at-supremum": (make_zero_claim("bernoulli", ["0.2", 0], make_threshold(1)), 0),
    "threshold-below-domain": (make_zero_claim("poisson", [2, 0], make_threshold(-1)), 0),
    "threshold-at-infimum": (make_zero_claim("exponential", [2, 1], make_threshold(0)), 0),
    "best-mean-at-supremum": (make_zero_claim("bernoulli", [1, "0.5"], REGRET), 0),
}


def generate_rate_adaptation(structure, generate, *arguments):
    entries = ["0.95", "0.9", "0.8", "0.65", "0.45", "0.25", "0.15", "0.1"]
    rewards = [[0, rate] for rate in (6, 9, 12, 18, 24, 36, 48, 54)]
    return generate(make_instance("bernoulli", structure, entries, rewards=rewards), *arguments)


def generate_pooled(family, means, goal):
    return generator.generate_pooled_certificate(make_instance(family, "unstructured", means), goal)


def generate_decreasing():
    matrix = np.diff(np.eye(8), axis=0)
    return generate_rate_adaptation("decreasing", generator.generate_polyhedral_certificate, REGRET, matrix, [0] * 7)


def generate_bounded_sum():
    keys = {"constraint_matrix": [[1, 1, 1, 1]], "constraint_bounds": ["1.6"]}
    instance = make_instance("bernoulli", "polyhedral", ["0.6", "0.4", "0.3", "0.25"], **keys)
    return generator.generate_polyhedral_certificate(instance, REGRET, [[1, 1, 1, 1]], [1.6])


def generate_lipschitz():
    instance = make_instance("bernoulli", "lipschitz", ["0.3", "0.45", "0.6", "0.5", "0.42"], lipschitz="0.2")
    matrix = [sign * row for row in np.diff(np.eye(5), axis=0) for sign in (-1, 1)]
    return generator.generate_polyhedral_certificate(instance, BEST_ARM, matrix, [0.2] * 8)


def generate_finite_set():
    rows = ["0.5 0.4 0.1", "0.45 0.6 0.1", "0.5 0.4 0.7", "0.6 0.1 0.2", "0.4 0.4 0.3"]
    instance = {"family": "bernoulli", "parameters": [row.split() for row in rows]}
    return generator.generate_finite_certificate(instance, BEST_ARM, [1, 2])


# By name, a function that generates a certificate, and the true value from a separate computation.
GENERATED_CASES = {
    "best-arm": (partial(generate_pooled, "bernoulli", ["0.5", "0.45", "0.43", "0.4"], BEST_ARM), 989.792140262),
    "poisson": (partial(generate_pooled, "poisson", [3, 2, 1], BEST_ARM), 21.055561471852),
    "exponential": (partial(generate_pooled, "exponential", [3, 2, 1], BEST_ARM), 51.214569234794),
    "top-two": (
        partial(generate_pooled, "bernoulli", ["0.8", "0.7", "0.5", "0.45", "0.2"], {"name": "top-m", "top": 2}),
        67.256996,
    ),
    "rates-unstructured": (
        partial(generate_rate_adaptation, "unstructured", generator.generate_rewards_certificate, [2, 4, 5, 6, 7]),
        830.31842,
    ),
    "rates-unimodal": (
        partial(generate_rate_adaptation, "unimodal", generator.generate_rewards_certificate, [2, 4]),
        327.25005,
    ),
    "rates-decreasing": (generate_decreasing, 759.13301),
    "bounded-sum": (generate_bounded_sum, 3.8501385),
    "lipschitz": (generate_lipschitz, 247.47592),
    "finite-bernoulli": (generate_finite_set, 13.590709),
}
CASE_NAMES = [*DERIVED_CASES, *GENERATED_CASES]


@cache
def get_case(name):
    if name in DERIVED_CASES:
        return DERIVED_CASES[name]
    generate, expected = GENERATED_CASES[name]
    return generate(), expected


def make_large_certificate(structure, control_count, **keys):
    return edit(TWO_GAUSSIANS, make_instance("gaussian", structure, list(range(control_count)), **keys))


# Pairs of the first violated rule and the certificate.
INVALID_CERTIFICATES = [
    (2, edit(TWO_GAUSSIANS, version=1)),
    (2, edit(FINITE_SET, version=1)),
    (2, edit(LINEAR, version=1)),
    (2, edit(DECREASING_REWARDS_ROWS, goal=REGRET)),
    (2, edit(TWO_GAUSSIANS, goal={"name": "best-arm", "top": 1})),
    (2, edit(TWO_GAUSSIANS, goal={"name": "top-m"})),
    (2, edit(TWO_GAUSSIANS, goal={"name": "worst-arm"})),
    (2, edit(LINEAR, witness={"entries": {"u1": "0"}})),
    (2, edit(EMPTY_REGIONS, multipliers_item={"empty": 1})),
    (3, edit(TWO_GAUSSIANS, goal={"name": "top-m", "top": True})),
    (4, edit(INCREASING, version=1)),
    (4, edit(DECREASING_REWARDS_ROWS, version=1)),
    (4, edit(UNSEEN_STATE, version=1)),
    (4, edit(UNSEEN_STATE, {"structure": "increasing"})),
    (4, edit(INCREASING, {"family": "exponential"})),
    (4, edit(INCREASING, {"features": [[1], [2]]})),
    (4, edit(INCREASING, multipliers_item={"constraints": {"1": "1"}})),
    (4, edit(INCREASING, multipliers_item={"constraints": {"-1": "1"}})),
    (4, edit(INCREASING, multipliers_item={"constraints": {"00": "1"}})),
    (4, edit(LINEAR, {"features": [[1], [2, 0]]})),
    (4, edit(LINEAR, {"features": [[1] * 101] * 2})),
    (4, edit(LINEAR, witness={"coefficients": ["-1", "0"]})),
    (4, edit(TWO_GAUSSIANS, witness={"entries": {"u9": "1"}})),
    (4, make_large_certificate("unstructured", 100_001)),
    (4, make_large_certificate("increasing", 1001)),
    (4, edit(make_large_certificate("increasing", 1000), witnesses=[{}] * 50_001)),
    (4, make_large_certificate("linear", 5001, features=[[index] for index in range(5001)])),
    (4, make_large_certificate("polyhedral", 2, constraint_matrix=[[0, 0]] * 10_001, constraint_bounds=[0] * 10_001)),
    (4, edit(make_large_certificate("unstructured", 2001), goal={"name": "top-m", "top": 1000})),
    (5, edit(THRESHOLD, witness={"entries": {"u0": "1.5"}})),
    (5, edit(UNSEEN_STATE, witness={"entries": {"u1": ["0.2", "0.4", "0.5"]}})),
    (6, edit(LINEAR, {"parameters": [[1, "2.000001"]]})),
    (6, edit(INCREASING, {"structure": "decreasing"})),
    (6, make_large_certificate("polyhedral", 2, constraint_matrix=[[1, "1/3"]], constraint_bounds=["0.333"])),
    (8, edit(TWO_GAUSSIANS, witness={"weight": "-1"})),
    (9, edit(POISSON_ZERO, rates={"u0": "1", "u1": "1/2"})),
    (10, edit(FINITE_SET, dual={"t2": "1/2"})),
    (10, edit(DECREASING_REWARDS_ROWS, dual={"u2": "1"})),
    (11, edit(FINITE_SET, rates={"u0": "1/2"})),
    (11, edit(DECREASING_REWARDS_ROWS, rates={"u1": "7.64"})),
    (12, edit(TWO_GAUSSIANS, upper="31." + "9" * 200)),
    (13, edit(TWO_GAUSSIANS, witness={"weight": "32"})),
    (13, edit(DECREASING_REWARDS_ROWS, dual={"u1": "3.823"})),
    (14, edit(TWO_GAUSSIANS, lower="31.981")),
    (17, edit(TWO_GAUSSIANS, {"structure": "unimodal"})),
    (17, edit(INCREASING, {"family": "exponential", "structure": "lipschitz", "lipschitz": 1})),
    (17, edit(TWO_GAUSSIANS | {"instance": FINITE_SET["instance"]})),
    (17, edit(FINITE_SET, goal=REGRET)),
    (17, edit(FINITE_SET, {"structure": "unstructured"})),
    (17, edit(DECREASING_REWARDS_ROWS, {"structure": "lipschitz", "lipschitz": 1})),
    *((17, edit(DECREASING_REWARDS_ROWS | {"instance": case["instance"]})) for case in (LINEAR, UNSEEN_STATE)),
    (18, edit(TWO_GAUSSIANS, {"parameters": [[1, 1]]})),
    (18, edit(TWO_GAUSSIANS, {"parameters": [[2, 1, 1]]}, goal={"name": "top-m", "top": 2})),
    *((18, edit(TWO_GAUSSIANS, goal={"name": "top-m", "top": top})) for top in (-1, 0, 2)),
    (18, edit(THRESHOLD, goal=make_threshold("0.45"))),
    (19, edit(TWO_GAUSSIANS, witness={"region": ["u1", "u0"], "entries": {}})),
    (19, edit(POISSON_ZERO, multipliers_item={"region": ["u0"]})),
    (19, edit(INCREASING, multipliers_item={"region": ["u1"], "constraints": {}})),
    (20, edit(INCREASING, witness={"region": ["u0"], "entries": {"u0": "3.1"}})),
    (20, edit(POISSON_ZERO, witness={"entries": {"u0": "1", "u1": "2.001"}})),
    (20, edit(THRESHOLD, witness={"entries": {"u0": "1"}})),
    # Witnesses on the tie.
    (21, edit(TWO_GAUSSIANS, witness={"entries": {"u0": "1/2", "u1": "1/2"}})),
    (21, edit(LINEAR, witness={"coefficients": [0]})),
    (21, edit(EMPTY_REGIONS, lower="1", witnesses=[{"region": ["u1"], "weight": "1", "entries": {"u1": "0.7"}}])),
    (22, edit(LINEAR, multipliers_item={"scale": "-2"})),
    (22, edit(LINEAR, multipliers_item={"orthogonal": {"u0": "2"}})),
    (22, edit(INCREASING, multipliers_item={"constraints": {"0": "-1"}})),
    (22, edit(INCREASING, multipliers_item={"orthogonal": {"u0": "1"}})),
    (22, edit(EMPTY_REGIONS, multipliers_item={"scale": "0", "constraints": {}})),
    (22, edit(EMPTY_REGIONS, multipliers_item={"shifts": {"u1": "1"}})),
    (23, edit(LINEAR, rates={"u1": "0.4" + "9" * 200})),
    (23, edit(LINEAR, multipliers_item={"orthogonal": {}})),  # A Gaussian without a rate needs g = 0.
    (23, edit(POISSON_ZERO, multipliers_item={"scale": "0.6"})),
    (23, edit(POISSON_ZERO, {"parameters": [[2, 1]]})),
    (23, edit(POISSON_ZERO, multipliers_item={"empty": True})),
    (23, edit(EMPTY_REGIONS, multipliers_item={"constraints": {}})),
    (23, edit(UNSEEN_STATE, multipliers_item={"shifts": {}})),
    (23, edit(UNSEEN_STATE, multipliers_item={"shifts": {"u1": "4.38824"}})),  # Negative on the unseen state.
    # Regions left out.
    (24, edit(INCREASING, multipliers=INCREASING["claims"][0]["multipliers"][1:])),
    (24, edit(UNSEEN_STATE, multipliers=[])),
    (24, edit(DECREASING_REWARDS, multipliers=[])),
    (24, edit(THRESHOLD, rates={"u0": "5.189", "u1": "199.667"})),
    (24, edit(TWO_GAUSSIANS, rates={"u0": "16.001", "u1": "15.999"})),
    (24, edit(EXTREME_MEANS, rates={"u0": "1.4"})),
    (24, make_zero_claim("poisson", [2, 0], make_threshold(1))),
    (25, edit(TWO_GAUSSIANS, samples={"delta": "0.05", "lower": "84.747"})),
    *((25, edit(TWO_GAUSSIANS, samples={"delta": delta, "lower": "0"})) for delta in ("0", "1/2", "0.95")),
    (25, edit(POISSON_ZERO, samples={"delta": "0.05", "lower": "0"})),
]


def contains_value(claim, expected):
    tolerance = 1e-7 * expected  # The rounding error of the expected values.
    return Fraction(claim["lower"]) <= expected + tolerance and expected - tolerance <= Fraction(claim["upper"])


@pytest.mark.parametrize("name", CASE_NAMES)
def test_valid_certificate_is_proved_and_matches_schema(name):
    certificate, expected = get_case(name)
    verdict = av.check(certificate)
    assert verdict, verdict.reason
    assert contains_value(certificate["claims"][0], expected)
    jsonschema.validate(certificate, SCHEMA)


@pytest.mark.parametrize("certificate", [FINITE_SET, TWO_GAUSSIANS, edit(DECREASING_REWARDS_ROWS, {"features": [[1]]})])
def test_schema_rejects_new_keys_in_version_1(certificate):
    assert not jsonschema.Draft202012Validator(SCHEMA).is_valid(certificate | {"version": 1})


@pytest.mark.parametrize(("rule", "certificate"), INVALID_CERTIFICATES)
def test_invalid_certificate_reports_violated_rule(rule, certificate):
    verdict = av.check(certificate)
    assert (verdict.rule, verdict.outcome) == (rule, "malformed" if rule <= 5 else "refuted"), verdict.reason


@pytest.mark.parametrize(
    ("certificate", "expected"),
    [
        (WITH_SAMPLES, "31.98 <= T* <= 32 for best-arm; expected samples >= 84.746 at delta 0.05"),
        (edit(FINITE_SET, goal={"name": "top-m", "top": 1}), "1/2 <= T* <= 1/2 for top-m 1"),
        (THRESHOLD, "216.9 <= T* <= 217.01 for threshold 1/2"),
        (LINEAR_REGRET, "3.844 <= C <= 50/13"),
    ],
)
def test_statement_names_the_goal(certificate, expected):
    assert av.check(certificate).proved == (("t0", expected),)


def force_false_bound(claim, expected, generator_state):
    """Scale one side's proof together with its bound, so that the bound is false but its objective rule holds."""
    if generator_state.random() < 0.5:
        factor = Fraction(expected * 0.9999) / Fraction(claim["upper"])
        fields = [(claim, "upper"), *((claim["rates"], name) for name in claim["rates"])]
    else:
        factor = Fraction(expected * 1.0001) / Fraction(claim["lower"])
        fields = [(claim, "lower"), *((witness, "weight") for witness in claim.get("witnesses", []))]
        fields += [(claim["dual"], name) for name in claim.get("dual", {})]
    for parent, key in fields:
        parent[key] = str(Fraction(parent[key]) * factor)


@pytest.mark.parametrize("name", CASE_NAMES)
def test_accepted_mutants_state_only_true_claims(name):
    original, expected = get_case(name)
    generator_state = random.Random(name)
    for iteration in range(150):
        mutant = copy.deepcopy(original)
        claim = mutant["claims"][0]
        if expected and iteration % 2:
            force_false_bound(claim, expected, generator_state)
        for _ in range(generator_state.randint(1, 3)):
            mutate_section(claim, generator_state)
        # The expected value belongs to the original goal and parameter.
        claim |= {key: value for key, value in original["claims"][0].items() if key in ("goal", "parameter")}
        assert not av.check(mutant) or contains_value(claim, expected), mutant


@pytest.mark.parametrize("original", [WITH_SAMPLES, LINEAR, INCREASING, EMPTY_REGIONS, UNSEEN_STATE, FINITE_SET])
def test_non_json_value_at_any_path_is_malformed(original):
    for value in make_non_json_values():
        for *parent_path, last_key in iterate_paths(original):
            certificate = copy.deepcopy(original)
            get_at_path(certificate, parent_path)[last_key] = value
            assert av.check(certificate).outcome == "malformed", (parent_path, last_key, type(value))


@pytest.mark.parametrize("seed", range(40))
def test_linear_membership_agrees_with_exact_rank(seed):
    rng = np.random.default_rng(seed)
    control_count, rank, feature_count = rng.integers(1, 7, size=3)
    product = rng.integers(-3, 4, (control_count, rank)) @ rng.integers(-3, 4, (rank, feature_count))
    features = sympy.Matrix([[sympy.Rational(value, 1 + u) for value in row] for u, row in enumerate(product)])
    means = features * sympy.Matrix(rng.integers(-9, 9, feature_count)) / 7
    means[int(rng.integers(control_count))] += seed % 2
    instance = make_instance("gaussian", "linear", list(map(str, means)), sd=1)
    instance["features"] = [list(map(str, row)) for row in features.tolist()]
    is_member = av.check(generator.build_certificate(instance)).rule != 6
    assert is_member == (features.row_join(means).rank() == features.rank())


def test_hash_covers_every_key_of_a_class():
    base = {"family": "gaussian", "sd": 1, "parameters": [[1, 1]]}
    polyhedron = {"structure": "polyhedral", "constraint_matrix": [[1, 0]], "constraint_bounds": [2]}
    variants = [
        {"structure": "increasing"},
        {"structure": "decreasing"},
        {"structure": "linear", "features": [[1], [1]]},
        {"structure": "linear", "features": [[1, 0], [0, 1]]},
        polyhedron,
        polyhedron | {"constraint_matrix": [[0, 1]]},
        polyhedron | {"constraint_bounds": [3]},
    ]
    hashes = [checker.parse_model(base | variant).compute_sha256() for variant in variants]
    assert len(set(hashes)) == len(variants)
    assert checker.parse_model(base | polyhedron | {"constraint_bounds": ["4/2"]}).compute_sha256() == hashes[4]


def test_version_2_gives_a_version_1_certificate_the_same_verdict():
    certificate = json.loads((Path(__file__).parents[1] / "formats/1/lipschitz.json").read_bytes())
    assert av.check(certificate | {"version": 2}) == av.check(certificate)


def test_version_1_admits_a_large_unstructured_class():
    # Each of the suboptimal controls has gap 1 and divergence 1/2.
    weights = {f"u{control}": 2 for control in range(1, 10_002)}
    instance = make_instance("gaussian", "unstructured", [1] + [0] * len(weights), sd=1)
    claim = {"kind": "asymptotic", "lower": 20_002, "upper": 20_002, "rates": weights, "dual": weights}
    assert av.check(generator.build_certificate(instance, **claim) | {"version": 1})


@pytest.mark.parametrize("field", ["witnesses", "parameters"])
def test_a_dense_class_limits_the_models_to_test(field):
    # Each model takes 1,000 × (100 + 1) products, so 10^9 products allow 9,900 models.
    keys = {"constraint_matrix": [[-1] * 100] * 1000, "constraint_bounds": [0] * 1000}
    certificate = make_large_certificate("polyhedral", 100, variance=1, **keys)
    section = certificate["claims"][0] if field == "witnesses" else certificate["instance"]
    section[field] *= 9901
    assert f"R4: {field} may have 9900 items" in av.check(certificate).reason
