"""The stand-alone checker accepts valid certificates, and reports the violated rule of invalid ones."""

import ast
import copy
import json
import re
import shutil
import subprocess
import sys
from fractions import Fraction
from itertools import product
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ata_verify as av
from ata_verify import checker
from ata_verify.certificate import dumps
from tests import oracle
from tests.checker import test_version_2
from tests.checker.certificate_editing import get_at_path, iterate_paths, make_non_json_values, mutate_section
from tests.generated import instance_keys

ROOT = Path(__file__).parents[2]
SCHEMA = json.loads((ROOT / "certificates/schema.json").read_text())

# The templates' values are derived in their comments, independently of the solver.
# At t0 the gaps are 1 and 2, and the rows t1 = (2, 0) and t2 = (0, 8) give C = 1/2 + 1/4.
GAUSSIAN = {
    "instance": {
        "family": "gaussian",
        "sd": 1,
        "parameters": [[1, 0, -1], [1, 2, -1], [1, 0, 3], [1, 1, 1], [0, 5, 5]],
    },
    "claims": [
        {
            "kind": "asymptotic",
            "parameter": "t0",
            "lower": "3/4",
            "upper": "0.75",
            "rates": {"u1": "1/2", "u2": "1/8"},
            "dual": {"t1": "1/2", "t2": "1/4"},
        }
    ],
}
# I = log(3)/2, so c = 1.8204784… and C = 0.4551196…; t2 is at infinite divergence.
BERNOULLI = {
    "instance": {"family": "bernoulli", "parameters": [["1/2", "1/4"], ["1/2", "3/4"], ["1/2", "1"]]},
    "claims": [
        {
            "kind": "asymptotic",
            "parameter": "t0",
            "lower": "0.45511",
            "upper": "0.45512",
            "rates": {"u1": "1.82048"},
            "dual": {"t1": "0.45511"},
        }
    ],
}


def make_certificate(template, instance_overrides=None, **claim_overrides):
    """Return a copy of a template, with keys of its instance and of its one claim replaced."""
    certificate = {"format": "ata-certificate", "version": 1, **copy.deepcopy(template)}
    certificate["instance"] |= instance_overrides or {}
    certificate["claims"][0] |= claim_overrides
    return certificate


def make_class_certificate(structure, means, **structure_keys):
    """Return a certificate for a continuous Gaussian class. Its claim holds for the means (1, 0, -1)."""
    instance = {"family": "gaussian", "sd": 1, "structure": structure, "parameters": [means], **structure_keys}
    return make_certificate(GAUSSIAN, instance, dual={"u1": "2"}, lower="2", rates={"u1": "2", "u2": "2"}, upper="9")


# q = 1/100, and the weight 0.4 proves 0.4·(log 100 − log 1.99) = 1.5668…
FINITE_HORIZON = {
    "instance": BERNOULLI["instance"] | {"parameters": [*BERNOULLI["instance"]["parameters"], ["1/2", "1/2"]]},
    "claims": [
        {
            "kind": "finite-horizon",
            "parameter": "t0",
            "horizon": "4000",
            "budget": "10",
            "lower": "1.5668",
            "witnesses": {"t1": {"w": "100", "weight": "0.4"}},
        }
    ],
}


def make_horizon_certificate(witness_name="t1", w="100", weight="0.4", **claim_overrides):
    return make_certificate(FINITE_HORIZON, witnesses={witness_name: {"w": w, "weight": weight}}, **claim_overrides)


VALID_CERTIFICATES = [
    make_certificate(GAUSSIAN),
    make_certificate(BERNOULLI),
    make_certificate(BERNOULLI, {"rewards": [0, 1], "states": ["lose", "win"]}),
    make_certificate(FINITE_HORIZON),
    make_class_certificate("unstructured", [1, 0, -1]),
    make_class_certificate("unimodal", [1, 0, -1]),
    make_class_certificate("lipschitz", [1, 0, -1], lipschitz=2),
]
# Pairs of the first violated rule and the certificate.
INVALID_CERTIFICATES = [
    (2, make_certificate(GAUSSIAN) | {"comment": "trust me"}),
    (2, make_certificate(GAUSSIAN) | {"version": 3}),
    (2, make_certificate(GAUSSIAN) | {"version": True}),
    (2, make_certificate(GAUSSIAN) | {"format": "other"}),
    (2, make_certificate(GAUSSIAN, alpha={"u1": "1"})),
    (2, make_certificate(GAUSSIAN, kind="obvious")),
    (2, make_certificate(GAUSSIAN, {"varience": 1})),
    (2, make_certificate(FINITE_HORIZON, upper="2")),
    (2, make_certificate(GAUSSIAN, parameter=None)),
    (3, make_certificate(GAUSSIAN, upper="abc", rates={})),
    (
        3,
        make_certificate(
            BERNOULLI, {"family": "categorical", "parameters": [[[f"1/{10**398 + k}" for k in range(5000)]]]}
        ),
    ),
    (4, make_certificate(GAUSSIAN, {"controls": ["u0", "u1", "x" * 1001]})),
    (4, make_class_certificate("unimodal", [0] * 5001)),
    (4, make_class_certificate("lipschitz", [0] * 1001, lipschitz=1)),
    (3, make_certificate(GAUSSIAN, lower=0.75)),
    (3, make_certificate(GAUSSIAN, lower="1e999999999")),
    (3, make_certificate(GAUSSIAN, lower="1/0")),
    (3, make_certificate(GAUSSIAN, lower="nan")),
    (3, make_certificate(GAUSSIAN, lower="0.5\n")),
    (3, make_certificate(GAUSSIAN, lower=False)),
    (3, make_certificate(GAUSSIAN, {"sd": "1e-500"})),
    (3, make_certificate(GAUSSIAN, {"parameters": [[1, 0, -1], [True, 2, -1]]})),
    (3, make_certificate(GAUSSIAN, {"parameters": [[1, 0, [-1]]]})),
    (4, make_certificate(GAUSSIAN, {"family": "cauchy"})),
    (4, make_certificate(GAUSSIAN, {"parameters": [[1, 0, -1], [1, 2]]})),
    (4, make_certificate(GAUSSIAN, {"parameters": [[0] * 10_001]})),
    (4, make_certificate(GAUSSIAN, {"controls": ["u0", "u1", "u1"]})),
    (4, make_certificate(GAUSSIAN, {"variance": 1})),
    (4, make_certificate(GAUSSIAN, {"rewards": [0, 1]})),
    (4, make_certificate(GAUSSIAN, {"lipschitz": 1})),
    (4, make_certificate(BERNOULLI, {"rewards": {"u7": [0, 1]}})),
    (4, make_certificate(BERNOULLI, {"rewards": [1, 0], "structure": "unstructured"})),
    (4, make_class_certificate("unimodal", [1, 0, -1], edges=[[0, 1], [1, -1]])),
    (4, make_class_certificate("lipschitz", [1, 0, -1], lipschitz=-2)),
    (5, make_certificate(GAUSSIAN, {"sd": -1})),
    (5, make_certificate(BERNOULLI, {"parameters": [["1/2", "1/4"], ["1/2", "5/4"]]})),
    (5, make_certificate(BERNOULLI, {"family": "categorical", "parameters": [[["0.333"] * 3]]})),
    (5, make_certificate(BERNOULLI, {"family": "exponential", "parameters": [[1, 0]]})),
    (6, make_class_certificate("unimodal", [1, 0, "1/2"])),
    (6, make_class_certificate("unimodal", [1, 0, 0])),
    (6, make_class_certificate("unimodal", [1, 0, -1], edges=[[0, 1]])),
    (6, make_class_certificate("lipschitz", [1, 0, -1], lipschitz="0.99")),
    (6, make_class_certificate("lipschitz", [1, 0, -1], lipschitz=1, positions=[0, 2, 1])),
    (7, make_certificate(GAUSSIAN) | {"claims": []}),
    (7, make_certificate(GAUSSIAN, parameter="t9")),
    (8, make_certificate(GAUSSIAN, rates={"u1": "9", "u2": "-1/8"})),
    (8, make_certificate(GAUSSIAN, dual={"t1": "-1"}, lower="-1")),
    (8, make_horizon_certificate(weight="-1")),
    (9, make_certificate(GAUSSIAN, rates={"u0": "1", "u1": "1/2", "u2": "1/8"})),
    (10, make_certificate(GAUSSIAN, dual={"t3": "1/2"})),  # t3 only ties the best mean.
    (10, make_certificate(GAUSSIAN, dual={"t4": "1/100"})),  # t4 differs on the optimal control.
    (10, make_certificate(GAUSSIAN, dual={"t0": "1"})),
    (10, make_certificate(BERNOULLI, dual={"t2": "1"})),
    (10, make_class_certificate("unimodal", [1, -1, 0], edges=[[0, 2], [2, 1]])),
    (10, make_horizon_certificate("t2")),
    (10, make_horizon_certificate("t9")),
    (11, make_certificate(GAUSSIAN, rates={"u1": "1/2"})),
    (11, make_certificate(GAUSSIAN, rates={})),
    (11, make_certificate(GAUSSIAN, rates={"u1": "0." + "4" + "9" * 200, "u2": "1/8"})),
    (11, make_certificate(BERNOULLI, rates={"u1": "1.82047"})),
    (12, make_certificate(GAUSSIAN, upper="0.7499999999999999999999")),
    (13, make_certificate(GAUSSIAN, dual={"t1": "0.5" + "0" * 200 + "1", "t2": "1/4"})),
    (13, make_certificate(BERNOULLI, dual={"t1": "0.45512"})),
    (14, make_certificate(GAUSSIAN, lower="0.7500000000000000000001")),
    (14, make_certificate(GAUSSIAN, parameter="t4", rates={}, dual={})),
    (15, make_horizon_certificate(w="1/2")),
    (15, make_horizon_certificate("t3")),
    (15, make_horizon_certificate(budget="1000")),
    (15, make_horizon_certificate(budget="0")),
    (15, make_horizon_certificate(horizon="4000.5")),
    (15, make_certificate(FINITE_HORIZON, {"structure": "unstructured"})),
    (16, make_horizon_certificate(lower="1.5669")),
    (16, make_horizon_certificate(weight="0.46")),
    (16, make_horizon_certificate(budget="11")),
    (16, make_certificate(FINITE_HORIZON, witnesses={})),
]
VALID_TEXT = json.dumps(make_certificate(GAUSSIAN))
INVALID_JSON_TEXTS = [
    VALID_TEXT[:-1],
    VALID_TEXT.replace('"0.75"', "0.75"),
    VALID_TEXT.replace('"0.75"', "NaN"),
    VALID_TEXT.replace('"0.75"', "1e999999999"),
    VALID_TEXT.replace('"0.75"', "9" * 5000),
    VALID_TEXT.replace('"lower"', '"lower": "9", "lower"'),
    "[" * 100_000,
]


@pytest.mark.parametrize("certificate", VALID_CERTIFICATES)
def test_valid_certificate_is_proved_and_matches_schema(certificate):
    assert av.check(certificate)
    jsonschema.validate(certificate, SCHEMA)


@pytest.mark.parametrize(("rule", "certificate"), INVALID_CERTIFICATES)
def test_invalid_certificate_reports_violated_rule(rule, certificate):
    verdict = av.check(certificate)
    assert not verdict
    assert (verdict.rule, verdict.outcome) == (rule, "malformed" if rule <= 5 else "refuted")


@pytest.mark.parametrize("text", INVALID_JSON_TEXTS, ids=range(len(INVALID_JSON_TEXTS)))
def test_invalid_json_violates_r1(text, tmp_path):
    (tmp_path / "c.json").write_text(text)
    assert av.check(tmp_path / "c.json").rule == 1


def read_documented_rules():
    page = (ROOT / "docs/certificates.md").read_text(encoding="utf-8")
    return {int(rule) for rule in re.findall(r"^\| R(\d+) ", page, re.MULTILINE)}


def test_every_documented_rule_has_an_invalid_certificate():
    # INVALID_JSON_TEXTS covers R1.
    invalid_certificates = INVALID_CERTIFICATES + test_version_2.INVALID_CERTIFICATES
    assert read_documented_rules() == {1} | {rule for rule, _ in invalid_certificates}


def test_every_rule_after_parsing_has_a_named_function():
    function_rules = {int(match[1]) for name in vars(checker) if (match := re.match(r"check_r(\d+)_", name))}
    parsing_rules = {1, 2, 3, 4, 5}
    assert function_rules - parsing_rules == read_documented_rules() - parsing_rules


def convert_to_oracle_instance(instance):
    """Return the instance in the oracle's form, with parameters and rewards as lists."""
    rows = list(instance["parameters"].values())
    converted = instance | {"parameters": rows}
    if instance["family"] in ("bernoulli", "categorical"):
        controls = instance.get("controls", [f"u{index}" for index in range(len(rows[0]))])
        default_rewards = range(2 if instance["family"] == "bernoulli" else len(rows[0][0]))
        converted["rewards"] = [instance.get("rewards", {}).get(control, default_rewards) for control in controls]
    return converted


@settings(max_examples=150)
@given(instance_keys(max_parameters=5), st.randoms(use_true_random=True))
def test_accepted_mutants_state_only_true_claims(instance_arguments, random):
    original = av.certify(av.Instance(**instance_arguments), ["t0"])
    for _ in range(25):
        mutant = copy.deepcopy(original)
        for _ in range(random.randint(1, 3)):
            mutate_section(mutant[random.choice(["instance", "claims", "claims"])], random)
        if not av.check(mutant):
            continue
        oracle_instance = convert_to_oracle_instance(mutant["instance"])
        parameter_names = list(mutant["instance"]["parameters"])
        for claim in mutant["claims"]:
            expected = oracle.solve_reference(oracle_instance, parameter_names.index(claim["parameter"]))
            assert expected.is_within(Fraction(claim["lower"]), Fraction(claim["upper"]))


@given(st.integers(1, 10**60), st.sampled_from([1, 8, 64, 300]))
def test_log_bounds_are_valid_and_tight(n, bits):
    lower, upper = checker.bound_log(n, bits)
    assert lower <= Fraction(oracle.compute_log(Fraction(n))) * 2**bits <= upper
    assert upper - lower <= (4 * bits + 20) * n.bit_length()


@pytest.mark.parametrize(
    ("family", "entries"),
    [
        ("gaussian", ["-3", "0", "1/7", "9000"]),
        ("exponential", ["1e-9", "1/3", "2"]),
        ("poisson", ["0", "1/3", "2", "2.000001"]),
        ("bernoulli", ["0", "1e-9", "1/3", "1"]),
        ("categorical", [["0", "1/2", "1/2"], ["1/6", "1/3", "1/2"], ["1", "0", "0"]]),
    ],
)
def test_screening_bounds_agree_with_exact_divergences(family, entries):
    instance = {"family": family, "parameters": [[entry] for entry in entries]}
    model = checker.parse_model(instance | {"variance": 3} if family == "gaussian" else instance)
    table = model.law_table
    for p, q in product(range(len(entries)), repeat=2):
        if table.is_divergence_finite(p, q):
            exact_lower, exact_upper = checker.bound_log_sum(table.compute_divergence(p, q), 200)
            lower, upper = table.bound_divergence(p, q, 100)
            assert lower << 100 <= exact_upper
            assert exact_lower <= upper << 100
            assert model.screen.round_divergence_down(p, q) << (200 - model.screen.DIVERGENCE_BITS) <= exact_upper


def test_packed_screen_never_carries_between_alternatives():
    assert checker.MAX_CONTROLS * checker.PackedScreen.MAX_FACTOR**2 < 2**64
    # t1 and t3 have huge sums, and the rates give no information against t2 between them.
    instance = {"parameters": [[1, 0, 0], [1, 10**30, 0], [1, 0, 2], [1, 10**31, 0]]}
    verdict = av.check(make_certificate(GAUSSIAN, instance, rates={"u1": "1e30"}, upper="1e30", dual={}, lower="0"))
    assert verdict.rule == 11
    assert "'t2'" in verdict.reason


@pytest.mark.parametrize("literal", ["-0.5", "-0.050", "007.10", "1.5e-3", "9" * 4300 + "." + "9" * 4300], ids=range(5))
def test_decimal_literal_has_its_exact_value(literal):
    assert checker.parse_rational(literal) == Fraction(literal)


def test_equality_of_logarithms_is_undecided(monkeypatch):
    monkeypatch.setattr(checker, "COMPARISON_BITS", (256, 1024))
    log_4_minus_2_log_2 = checker.LogSum(Fraction(0), ((Fraction(1), Fraction(4)), (Fraction(-2), Fraction(2))))
    with pytest.raises(checker.Rejected) as raised:
        checker.compare_log_sum(log_4_minus_2_log_2, Fraction(0), checker.R11)
    assert (raised.value.rule, raised.value.status) == (11, 3)


def test_checker_uses_only_standard_library_and_no_floats():
    nodes = list(ast.walk(ast.parse(Path(checker.__file__).read_text(encoding="utf-8"))))
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    assert {name.split(".")[0] for name in imported} <= sys.stdlib_module_names
    assert not [node for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, float)]


def test_checker_has_python_3_11_syntax():
    assert ast.parse(Path(checker.__file__).read_text(encoding="utf-8"), feature_version=(3, 11)).body


@pytest.mark.parametrize(
    ("text", "expected_status"),
    [(VALID_TEXT, 0), (VALID_TEXT.replace("3/4", "4/5"), 1), (VALID_TEXT[:-1], 2)],
    ids=["valid", "false-claim", "truncated"],
)
def test_copied_checker_runs_in_isolated_mode(text, expected_status, tmp_path):
    shutil.copy(checker.__file__, tmp_path)
    (tmp_path / "c.json").write_text(text)
    process = subprocess.run([sys.executable, "-I", "-S", "checker.py", "c.json"], cwd=tmp_path, capture_output=True)
    assert process.returncode == expected_status
    assert b"Traceback" not in process.stderr
    assert (b"SHA-256" in process.stdout) == (expected_status == 0)


def test_verdict_lists_broken_assumptions():
    assert av.check(make_certificate(BERNOULLI)).broken_assumptions == ("laws differ in support (2.5) on 'u1'",)
    assert av.check(make_certificate(GAUSSIAN)).broken_assumptions == (
        "the best control is not unique under 't3' and 1 more",
    )


def test_summary_names_the_tested_assumptions():
    finite_set = av.check(make_certificate(BERNOULLI))
    assert "tested: a unique best control, common support (2.5); broken: laws differ" in str(finite_set)
    continuous_class = av.check(make_class_certificate("unstructured", [1, 0, -1]))
    assert "assumptions tested: a unique best control; broken: none" in str(continuous_class)
    assert continuous_class.to_dict()["tested_assumptions"] == ("a unique best control",)


@pytest.mark.parametrize(
    ("literal", "is_valid"),
    [(literal, True) for literal in (0, -3, "0/1", "1/10", "1/01", "1/100", "-0.5", "1e-3", "1.5E+10")]
    + [(literal, False) for literal in ("1/0", "0/0", "-1/000", "1/0\n", "1\n", " 1", "1/-2", "1.", "", "٣", True)],
)
def test_schema_and_checker_accept_the_same_number_literals(literal, is_valid):
    certificate = make_certificate(GAUSSIAN, lower=literal)
    assert jsonschema.Draft202012Validator(SCHEMA).is_valid(certificate) == is_valid
    assert (av.check(certificate).outcome != "malformed") == is_valid


@pytest.mark.parametrize("original", VALID_CERTIFICATES)
def test_non_json_value_at_any_path_is_malformed(original):
    for value in make_non_json_values():
        for *parent_path, last_key in iterate_paths(original):
            certificate = copy.deepcopy(original)
            get_at_path(certificate, parent_path)[last_key] = value
            outcome = av.check(certificate).outcome
            assert outcome == "malformed", (parent_path, last_key, type(value))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_nesting_limit_counts_only_brackets_outside_strings(encoding, tmp_path):
    path = tmp_path / "certificate.json"
    for depth, expected_rule in [(32, 2), (33, 1), (1_000_000, 1)]:
        path.write_text('["]\\\\", "\\"]", ' + "[" * (depth - 1) + "]" * depth, encoding=encoding)
        verdict = av.check(path)
        assert verdict.rule == expected_rule
        assert ("nesting depth" in verdict.reason) == (depth > 32)
    path.write_text(json.dumps(make_certificate(GAUSSIAN, {"name": '\\"' + "[{" * 100})), encoding=encoding)
    assert av.check(path)


def test_instance_comparison_depends_only_on_meaning():
    certificate, arguments = make_certificate(GAUSSIAN), GAUSSIAN["instance"]
    reversed_rows = reversed(list(enumerate(arguments["parameters"])))
    equivalent_rows = {f"t{index}": [f"{2 * mean}/2" for mean in row] for index, row in reversed_rows}
    assert av.check(certificate, av.Instance(equivalent_rows, family="gaussian", variance=[1, 1, 1], name="other"))
    for overrides in ({"sd": 2}, {"controls": ["a", "b", "c"]}, {"parameters": arguments["parameters"][:-1]}):
        assert av.check(certificate, av.Instance(**(arguments | overrides))).outcome == "refuted"


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.toml")), ids=lambda path: path.stem)
def test_stored_example_certificate_is_up_to_date(example):
    stored_path = ROOT / "certificates" / f"{example.stem}.json"
    certificate = av.certify(av.load(example))
    if certificate["version"] == 1:
        assert dumps(certificate).encode() == stored_path.read_bytes()
    else:  # The last digits of a convex proposal depend on the processor's floating-point kernels.
        for claim, stored_claim in zip(
            certificate["claims"], json.loads(stored_path.read_bytes())["claims"], strict=True
        ):
            assert Fraction(claim["lower"]) <= Fraction(stored_claim["upper"])
            assert Fraction(stored_claim["lower"]) <= Fraction(claim["upper"])
    assert av.check(stored_path, example)
    jsonschema.validate(json.loads(stored_path.read_bytes()), SCHEMA)


@pytest.mark.parametrize("path", sorted(ROOT.glob("tests/formats/*/*.json")), ids=lambda path: path.stem)
def test_released_format_sample_is_proved(path):
    assert av.check(path, path.with_suffix(".toml"))


@pytest.mark.parametrize("keywords", [{}, {"horizon": 1000, "budget": 100}])
def test_certify_takes_jobs_and_reports_progress(keywords):
    instance = av.Instance([[0.5, 0.25], [0.5, 0.75]], family="bernoulli")
    calls = []
    certificate = av.certify(instance, jobs=1, progress=lambda *counts: calls.append(counts), **keywords)
    assert certificate == av.certify(instance, **keywords)
    assert calls and all(completed <= total for completed, total in calls)
    with pytest.raises(av.InputError, match="jobs"):
        av.certify(instance, jobs="many", **keywords)
