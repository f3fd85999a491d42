"""Coq proofs of version 2 certificates. The templates compile once, and each test checks only Part 3 of a proof."""

import re
import subprocess

import pytest

import ata_verify as av
from ata_verify.bounds.program_builder import ProgramBuilder
from ata_verify.render import coq
from tests.checker.test_version_2 import DERIVED_CASES

PART_3 = "(** * Part 3."
DERIVED = {name: certificate for name, (certificate, _) in DERIVED_CASES.items()}
PRICES = [[0, 1], [0, 2], [0, 4]]


def certify(rows, family, options, **keys):
    return av.certify(av.Instance(rows, family=family, **keys), digits=4, **options)


def build_solved_certificates():
    """Return certificates from the solvers, for the families and classes that ``DERIVED`` lacks."""
    top_two, threshold = {"goal": "top-m", "top": 2, "delta": "0.1"}, {"goal": "threshold", "threshold": "0.45"}
    best_arm, means = {"goal": "best-arm"}, [[0.25, 0.5, 0.375]]
    matrix = {"constraint_matrix": [[1, 1, 0], [0, -1, 1]], "constraint_bounds": [0.8, 0]}
    return {
        "finite-top": certify([[0.5, 0.25, 0.75], [0.5, 0.6, 0.75], [0.25, 1, 0.5]], "bernoulli", top_two),
        "exponential-top": certify(means, "exponential", top_two, structure="unstructured"),
        "exponential-threshold": certify(means, "exponential", threshold, structure="unstructured"),
        "poisson-best": certify([[2, 0, 1]], "poisson", best_arm, structure="unstructured"),
        "lipschitz": certify(means, "bernoulli", best_arm, structure="lipschitz", lipschitz=0.3, positions=[2, 1, 0]),
        "polyhedral": certify(means, "bernoulli", threshold, structure="polyhedral", **matrix),
        "linear-bernoulli": certify(means, "bernoulli", {}, structure="linear", features=[[1, 0], [1, 2], [1, 1]]),
        "decreasing-prices": certify([[0.9, 0.6, 0.2]], "bernoulli", {}, structure="decreasing", rewards=PRICES),
        "unimodal-prices": certify([[0.9, 0.6, 0.2]], "bernoulli", {}, structure="unimodal", rewards=PRICES),
        "shifted-rewards": certify(
            means, "bernoulli", best_arm, structure="unstructured", rewards=[[1, 2], [3, 1], [1.5, 1.5]]
        ),
        "categorical-best": certify(
            [[[0.2, 0.4, 0.4], [0.5, 0.5, 0]]], "categorical", best_arm, structure="unstructured", states=[1, 2, 4]
        ),
    }


def get_part_3(certificate):
    text = coq.proof(certificate)
    return text[text.index(PART_3) :]


@pytest.fixture(scope="module")
def compile_part_3(program, tmp_path_factory):
    """Return a function that runs coqc on text that may use every template."""
    directory = tmp_path_factory.mktemp("coq")

    def run_coqc(file_name, text):
        (directory / file_name).write_text(text, encoding="utf-8")
        return subprocess.run([program("coqc"), file_name], cwd=directory, capture_output=True, text=True)

    # These two claims about one instance need every template.
    claims = DERIVED["decreasing-rewards"]["claims"] + DERIVED["decreasing-rewards-rows"]["claims"]
    text = coq.proof(DERIVED["decreasing-rewards"] | {"claims": claims})
    assert not re.search(r"\b(Admitted|admit|Axioms?|Parameters?|Hypothesis|Variables?|Conjecture)\b", text)
    result = run_coqc("Library.v", text)
    assert (result.returncode, result.stderr) == (0, "")
    imports = text[text.index("From Coq") : text.index("(** * Part 1.")]
    imports += "Require Import Library. Import Witnesses Multipliers.\n"
    return lambda part: run_coqc("proof.v", imports + part)


def test_coq_accepts_every_goal_family_and_class(compile_part_3):
    certificates = DERIVED | build_solved_certificates()
    modules = (
        f"Module Case{index}.\n{get_part_3(certificate)}End Case{index}.\n"
        for index, certificate in enumerate(certificates.values())
    )
    result = compile_part_3("".join(modules))
    assert (result.returncode, result.stderr) == (0, "")


# By name: a case of DERIVED, the theorem that must fail, and a text with its replacement.
MUTATIONS = {
    "lower raised": ("two-gaussians", "lower_bound", "Q2R 31.98 <=", "Q2R 31.99 <="),
    "weight too large": ("two-gaussians", "lower_bound", "(31.98, ", "(32, "),
    "witness on the tie": ("two-gaussians", "lower_bound", "[0.5001]", "[0.4999]"),
    "witness on the threshold": ("threshold", "lower_bound", "success 0.499999", "success 0.5"),
    "witness outside the class": ("increasing", "lower_bound", "Entries 1 [(1%N,", "Entries 0 [(0%N,"),
    "witness outside the span": ("linear", "lower_bound", "Coefficients 0 [-0.001]", "Entries 0 [(1%N, [0.999])]"),
    "witness changes a pinned law": ("linear-regret", "lower_bound", "0.72537", "0.72538"),
    "witness is not a law": ("unseen-state", "lower_bound", "0.1999", "0.2"),
    "witness at infinite divergence": ("threshold", "lower_bound", "success 0.499999", "success 0"),
    "upper lowered": ("two-gaussians", "upper_bound", "<= Q2R 32)", "<= Q2R 31.999)"),
    "rate too small": ("two-gaussians", "upper_bound", "[16; 16]", "[16; 15.999]"),
    "region omitted": ("empty-regions", "upper_bound", "Region Empty 1 [(0%N, 1)] [(1%N, 0)];", ""),
    "vector not orthogonal": ("linear", "upper_bound", "(1%N, -1)", "(1%N, -0.999)"),
    "region not empty": ("empty-regions", "upper_bound", "Decreasing control_count", "Unstructured"),
    "samples raised": ("samples", "samples_bound", "Q2R 84.746", "Q2R 84.747"),
    "truth outside the class": ("increasing", "in_class", "Increasing control", "Decreasing control"),
    "truth on the threshold": ("threshold", "no_tie", "0.45;", "0.5;"),
    "tie counted as an alternative": ("finite-set", "alternatives_are", "= [theta1].", "= [theta1; theta2]."),
    "finite lower raised": ("finite-set", "lower_bound", "Q2R 0.5 <=", "Q2R 0.5001 <="),
    "finite rate too small": ("finite-set", "upper_bound", "[0; 0.5]", "[0; 0.4999]"),
    "reward changed": ("decreasing-rewards-rows", "upper_bound", "[3; 1]", "[3.03; 0.99]"),
}


def test_mutated_proofs_are_rejected(compile_part_3):
    # Coq's Fail command succeeds only if Qed fails, so one run of coqc tests every mutation.
    modules = []
    for index, (mutation, (case, theorem, original, replacement)) in enumerate(MUTATIONS.items()):
        text = get_part_3(DERIVED[case])
        assert text.count(original) == 1, mutation
        text = text.replace(original, replacement)
        text = text[: text.index("Qed.", text.index(f"Theorem {theorem} "))]
        if theorem == "upper_bound":  # The mutation may also invalidate the lower bound.
            text = re.sub(r"Theorem lower_bound .*?Qed\.", "", text, flags=re.DOTALL)
        modules.append(f"Module Case{index}.\n{text}Fail Qed. Abort.\nEnd Claim1.\nEnd Case{index}.\n")
    result = compile_part_3("".join(modules))
    assert result.returncode == 0, result.stdout + result.stderr


def test_real_divergences_match_derived_values_and_axioms_are_from_libraries(compile_part_3):
    expected_values = {
        "real_divergence (Bernoulli [0; 1]%Q 0.25) [1 / 4; 3 / 4]": "ln 3 / 2",
        "real_divergence (Gaussian 4 0) [sqrt 2]": "1 / 4",
        "real_divergence (Poisson 1) [2]": "1 - ln 2",
        "real_divergence (Exponential 1) [2]": "ln 2 - 1 / 2",
        "confidence 0.25": "ln 3 / 2",
    }
    text = "From Interval Require Import Tactic.\nOpen Scope R_scope.\n"
    for term, value in expected_values.items():
        text += f"Goal Rabs ({term} - ({value})) <= 1e-9.\n"
        text += "Proof. cbv -[Rabs Rle ln sqrt Rplus Rminus Rmult Rdiv Rinv IZR]. interval. Qed.\n"
    text += "Definition theorems := (by_witnesses, by_multipliers, Goals.by_weights, Goals.by_rates,\n"
    result = compile_part_3(text + "  @Goals.by_scaling, by_coefficients).\nPrint Assumptions theorems.\n")
    assert result.returncode == 0, result.stderr
    axioms = set(re.findall(r"^([\w.']+)(?= :|$)", result.stdout, re.MULTILINE))
    libraries = {"ClassicalDedekindReals", "Classical_Prop", "FunctionalExtensionality", "PrimInt63", "Uint63"}
    assert axioms
    assert {name.split(".")[0] for name in axioms} <= libraries


def test_command_writes_a_whole_proof_for_a_finite_set(cli, program, tmp_path):
    instance_path, proof_path = tmp_path / "pair.toml", tmp_path / "pair.v"
    instance_path.write_text(
        'family = "gaussian"\nsd = 1\ncontrols = ["a*)", "(*b"]\n[parameters]\n"x*)" = [1, 0]\ny = [1, 2]\n',
        encoding="utf-8",
    )
    assert cli("certify", instance_path, "--goal", "best-arm", "--delta", "0.05", "-o", proof_path).status == 0
    result = subprocess.run([program("coqc"), proof_path.name], cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert "Theorem samples_bound" in proof_path.read_text(encoding="utf-8")


def test_header_uses_the_terms_of_the_goal():
    header = coq.proof(DERIVED["samples"]).partition("From Coq")[0]
    proved, _, omitted = header.partition("WHAT IS NOT PROVED")
    assert "So T* lies between them" in proved
    assert "samples on average" in omitted
    assert not re.search("loss|Regret|log n", header)


def test_proof_includes_only_the_templates_that_it_needs():
    assert "Module Goals" not in coq.proof(DERIVED["decreasing-rewards-rows"])
    assert "Module Witnesses" not in coq.proof(DERIVED["finite-set"])


def test_the_work_limit_counts_the_test_of_a_truth_against_its_class(monkeypatch):
    # The claim has one divergence, but Coq compares each control with each edge.
    monkeypatch.setattr(coq, "MAX_WORK", 100)
    certificate = av.certify(av.Instance([list(range(300))], family="gaussian", sd=1, structure="unimodal"))
    with pytest.raises(av.InputError, match=r"too large.*limit is 100;"):
        coq.proof(certificate)


@pytest.mark.parametrize("options", [{}, {"goal": "threshold", "threshold": "1/2"}])
def test_claim_beyond_the_work_limit_is_refused_before_its_program_is_built(options, monkeypatch):
    instance = av.Instance([list(range(3500))], family="gaussian", sd=1, structure="unstructured")
    certificate = av.certify(instance, digits=1, **options)
    monkeypatch.delattr(ProgramBuilder, "__getitem__")
    with pytest.raises(av.InputError, match=r"too large.*limit is 100,000.*\.json"):
        coq.proof(certificate)
