import copy
import re
import subprocess

import pytest

import ata_verify as av
from ata_verify.render import coq
from ata_verify.render.coq import mapping
from tests.render.cases import CASES, NAMES, get_certificate


@pytest.fixture
def coqc(program, tmp_path):
    def compile_coq(text):
        (tmp_path / "proof.v").write_text(text, encoding="utf-8")
        return subprocess.run([program("coqc"), "proof.v"], cwd=tmp_path, capture_output=True, text=True)

    return compile_coq


@pytest.mark.parametrize("case", CASES)
def test_coq_accepts_the_proof_without_a_warning(case, coqc):
    text = coq.proof(get_certificate(case))
    assert not re.search(r"\b(Admitted|admit|Axioms?|Parameters?|Hypothesis|Variables?|Conjecture)\b", text)
    assert text.count("\nModule Claim") == len(get_certificate(case)["claims"])
    result = coqc(text)
    assert (result.returncode, result.stderr) == (0, "")


MUTATIONS = {
    "lower raised": ("example_probe", "Q2R {lower} <=", "Q2R ({lower} * 1.0000001) <="),
    "upper lowered": ("example_probe", "<= Q2R {upper})", "<= Q2R ({upper} * 0.9999999))"),
    "exact lower raised": ("gaussian", "Q2R ({lower}) <=", "Q2R ({lower} + 1e-40) <="),
    "alternative nearer": ("example_probe", "[0.5; 0.6; 0.75]", "[0.5; 0.6; 0.7499999]"),
    "alternative farther": ("example_probe", "[0.5; 0.6; 0.75]", "[0.5; 0.6; 0.7500001]"),
    "alternative leaves B": ("example_probe", "[0.5; 0.6; 0.75]", "[0.5000001; 0.6; 0.75]"),
    "divergence infinite": ("example_probe", "[0.5; 0.6; 0.75]", "[0.5; 1; 0.75]"),
    "reward changed": ("example_probe", "[0.49; 0.49]", "[0.48; 0.48]"),
    "not a law": ("ties", "[0.5; 0.25; 2/3]", "[0.5; 0.25; 4/3]"),
    "not unimodal": ("unimodal_path", "path 5", "[(1,2); (2,3); (3,4)]%N"),
    "wider class": ("lipschitz", "L := 2/3", "L := 1"),
    "loss raised": ("horizon", "Q2R {lower} <=", "Q2R ({lower} * 1.0000001) <="),
    "budget raised": ("horizon_near", "Theta 10000 100 theta0", "Theta 10000 101 theta0"),
}


@pytest.mark.parametrize("mutation", MUTATIONS)
def test_mutated_proof_is_rejected(mutation, coqc):
    case, original, replacement = MUTATIONS[mutation]
    text, claim = coq.proof(get_certificate(case)), get_certificate(case)["claims"][0]
    assert original.format(**claim) in text
    result = coqc(text.replace(original.format(**claim), replacement.format(**claim)))
    assert result.returncode != 0
    # The error must come from a theorem about the instance, not from the parser.
    line = int(re.search(r"line (\d+)", result.stderr)[1])
    assert line > text[: text.index("Theorem laws_are_valid")].count("\n")
    assert text.split("\n")[line - 1].endswith("Qed.")


def test_divergences_match_derived_values_and_axioms_are_from_libraries(coqc):
    # The values are derived from the definition of the divergence, and proved by Interval's own tactic.
    expected_divergences = {
        "(Bernoulli [0; 1] 0.25) (Bernoulli [0; 1] 0.75)": "ln 3 / 2",
        "(Finite [0; 1; 2] [0.5; 0.5; 0]) (Finite [0; 1; 2] [0.25; 0.25; 0.5])": "ln 2",
        "(Gaussian 4 0) (Gaussian 4 1)": "1 / 8",
        "(Poisson 1) (Poisson 2)": "1 - ln 2",
        "(Poisson 0) (Poisson 2)": "2",
        "(Exponential 1) (Exponential 2)": "ln 2 - 1 / 2",
    }
    text = coq.proof(get_certificate("example_probe")) + "From Interval Require Import Tactic.\n"
    for laws, value in expected_divergences.items():
        divergence = "divergence " + laws.replace("]", "]%Q")
        text += f"Goal (Rabs ({divergence} - ({value})) <= 1e-9)%R.\n"
        text += "Proof. cbv -[Rabs Rle ln Rplus Rminus Rmult Rdiv Rinv IZR]. "
        text += "rewrite ?Rmult_0_l. interval. Qed.\n"
    text += "Definition both := (Claim1.lower_bound, Claim1.upper_bound, Duality.by_witnesses).\n"
    result = coqc(text + "Print Assumptions both.\n")
    assert result.returncode == 0, result.stderr
    axioms = set(re.findall(r"^([\w.']+)(?= :|$)", result.stdout, re.MULTILINE))
    libraries = {
        "ClassicalDedekindReals",
        "Classical_Prop",
        "FunctionalExtensionality",
        "PrimInt63",
        "Uint63",
    }
    assert axioms
    assert {name.split(".")[0] for name in axioms} <= libraries


def test_names_are_string_literals():
    text = coq.proof(get_certificate("names"))
    for name in NAMES[:4]:
        assert f'Definition name := "{name}"%string.' in text
    assert "\x1b" not in text


def test_proof_states_its_scope_and_hash():
    text = coq.proof(get_certificate("example_probe"))
    assert "Theorem 3.1" in text.partition("WHAT IS NOT PROVED")[2]
    assert av.check(get_certificate("example_probe")).sha256 in text


def test_false_certificate_is_rejected():
    false_certificate = copy.deepcopy(get_certificate("example_probe"))
    false_certificate["claims"][0]["lower"] = "0.0183"
    with pytest.raises(av.InputError, match="does not hold"):
        coq.proof(false_certificate)
    with pytest.raises(av.InputError, match=r"av\.certify"):
        coq.proof("probe.json")


@pytest.mark.parametrize(
    ("limit", "remedy"), [("MAX_WORK", 'parameters="NAME"'), ("MAX_NUMBERS", ".json"), ("MAX_PARAMETERS", ".json")]
)
def test_too_much_work_is_refused(limit, remedy, monkeypatch):
    monkeypatch.setattr(coq, limit, 1)
    with pytest.raises(av.InputError, match=remedy):
        coq.proof(get_certificate("ties"))


@pytest.mark.parametrize(
    ("table", "name", "kind"),
    [(mapping.LAW_CONSTRUCTORS, "poisson", "family"), (mapping.CLASS_ARGUMENTS, "unimodal", "class")],
)
def test_family_or_class_without_coq_definition_is_rejected(table, name, kind, monkeypatch):
    monkeypatch.delitem(table, name)
    with pytest.raises(av.InputError, match=f"the {name} {kind} has no Coq definition"):
        coq.proof(get_certificate("unimodal_path"))
