import copy
import json
import re
from fractions import Fraction

import mpmath
import pytest

import ata_verify as av
from ata_verify.certificate.claims import read_certificate
from ata_verify.render import latex
from ata_verify.render.latex.inequalities import build_asymptotic_proof, build_horizon_proof
from tests.render.cases import CASES, NAMES, get_certificate
from tests.render.latex_tools import parse_inequalities


@pytest.mark.parametrize("case", ["names", "horizon", "example_probe", "example_ratings"])
def test_document_compiles(case, pdflatex):
    text = pdflatex(latex.document(get_certificate(case)))
    assert text.count("Proposition") == len(get_certificate(case)["claims"])
    assert av.check(get_certificate(case)).sha256 in text


@pytest.mark.parametrize("preamble", ["", r"\usepackage{amsmath,amsthm}\newtheorem{proposition}{Proposition}[section]"])
def test_fragments_can_be_input_into_a_paper(preamble, pdflatex, tmp_path):
    for case in ("names", "horizon", "example_three_states"):
        (tmp_path / f"{case}.tex").write_text(latex.document(get_certificate(case), fragment=True))
    body = r"\section{Appendix}\input{names}\input{horizon}\input{example_three_states}"
    text = pdflatex(
        rf"\documentclass{{article}}\usepackage{{booktabs}}{preamble}\begin{{document}}{body}\end{{document}}"
    )
    assert ("Proposition 1.1" in text) == bool(preamble)
    assert "<b>" in text


def test_names_are_typeset_as_text(pdflatex):
    text = pdflatex(latex.document(get_certificate("names")))
    text_without_spaces = re.sub(r"\s", "", text)
    for name in [NAMES[0], "θ1", *NAMES[2:7], r"é--ß [U+4E2D]\x1b", NAMES[8]]:
        assert name.replace(" ", "") in text_without_spaces


def test_long_names_and_wide_tables_fit_the_page_width(pdflatex):
    controls = [f"a_rather_long_name_for_control_number_{u}" for u in range(9)]
    rows = {"W" * 300 + str(t): [0.5] + [Fraction(u + 9 * t, 23) for u in range(8)] for t in range(2)}
    assert "Proposition 2" in pdflatex(
        latex.document(av.certify(av.Instance(rows, family="bernoulli", controls=controls)))
    )


@pytest.mark.parametrize("case", CASES)
def test_every_printed_inequality_is_true(case):
    inequalities = list(parse_inequalities(latex.document(get_certificate(case))))
    assert len(inequalities) >= 4 * sum(claim["lower"] != "0" for claim in get_certificate(case)["claims"])
    for left, relation, right in inequalities:
        assert left <= right if relation == "l" else left >= right


def to_mpf(x):
    return mpmath.mpf(x.numerator) / x.denominator


def compute_divergence(p, q):
    return sum(to_mpf(a) * mpmath.log(to_mpf(a / b)) for a, b in zip(p, q, strict=True) if a)


@pytest.mark.parametrize("case", ["ties", "many_digits", "large_B", "example_three_states"])
def test_divergences_are_rounded_against_their_inequality(case):
    checked = read_certificate(get_certificate(case))
    claim, get_law = checked.claims[0], checked.instance.get_law
    proof = build_asymptotic_proof(checked.programs[claim.theta], claim)
    assert proof.primal_constraints
    assert proof.dual_constraints
    with mpmath.workdps(400):
        for alternative, row in proof.primal_constraints.items():
            assert all(
                to_mpf(lower) < compute_divergence(get_law(claim.theta, u), get_law(alternative, u))
                for u, _, lower in row.terms
            )
        for u, row in proof.dual_constraints.items():
            assert all(
                to_mpf(upper) > compute_divergence(get_law(claim.theta, u), get_law(other, u))
                for other, _, upper in row.terms
            )


def test_logarithms_at_a_finite_horizon_are_rounded_against_their_inequality():
    checked = read_certificate(get_certificate("horizon"))
    claim, get_law = checked.claims[0], checked.instance.get_law
    proof = build_horizon_proof(checked.instance, claim)
    q = Fraction(100, 10**15) / Fraction(1, 4)
    assert proof.q == [q, q]
    with mpmath.workdps(100):
        for witness, w_term, k_term in zip(claim.witnesses, proof.W.terms, proof.K.terms, strict=True):
            assert to_mpf(w_term.value) < mpmath.log(to_mpf(witness.w))
            assert to_mpf(k_term.value) > mpmath.log(to_mpf(1 - q + q * witness.w))
        for u, row in proof.J.items():
            assert all(
                to_mpf(upper) > compute_divergence(get_law(0, u), get_law(other, u)) for other, _, upper in row.terms
            )


def test_document_states_its_scope():
    text = latex.document(get_certificate("example_probe"))
    assert "$[0.01820478,\\allowbreak 0.01820479]$" in text
    assert "cited here, not proved" in text
    assert "outside the paper's assumptions" not in text
    assert "outside the paper's assumptions" in latex.document(get_certificate("ties"))
    assert "there is no such scheme" in latex.document(get_certificate("horizon_unmet"))
    assert "other $\\ataAlternative$, which are too many to print" in latex.document(get_certificate("large_B"))


@pytest.mark.parametrize("keys", [{"structure": "unstructured"}, {"structure": "lipschitz", "lipschitz": "0.3"}])
def test_a_proof_with_many_rates_is_abridged(keys, pdflatex):
    means = [Fraction(9, 10), *(Fraction(6000 + k, 10_000) for k in range(150))]
    text = latex.document(av.certify(av.Instance([means], family="bernoulli", **keys)))
    inequalities = list(parse_inequalities(text))
    assert len(inequalities) == 40
    assert all(left >= right == 1 for left, _, right in inequalities)
    assert r"The same holds for the 110 other $\ataAlternative$ (except any that an infinite divergence" in text
    assert text.count("and 90 more in the certificate") == 2  # The rates and the weights.
    assert (r"\frac{\ataGap{\ataControl}}" in text) == (keys["structure"] == "unstructured")
    assert "Proposition 1" in pdflatex(text)


def test_false_certificate_is_rejected():
    false_certificate = copy.deepcopy(get_certificate("example_probe"))
    false_certificate["claims"][0]["upper"] = "0.0182"
    with pytest.raises(av.InputError, match="does not hold"):
        latex.document(false_certificate)


def test_too_many_digits_are_refused(monkeypatch):
    monkeypatch.setattr(latex, "MAX_DIGITS_PRINTED", 1000)
    with pytest.raises(av.InputError, match="parameters="):
        latex.document(get_certificate("many_digits"))


@pytest.mark.parametrize("suffix", [".tex", ".v"])
def test_too_many_claims_are_rejected_and_theta_is_suggested(suffix, cli, tmp_path):
    source, output = tmp_path / "many.json", tmp_path / f"proof{suffix}"
    source.write_text(json.dumps({"family": "gaussian", "sd": 1, "parameters": [[0, k - 1] for k in range(600)]}))
    output.write_text("kept")
    outcome = cli("certify", source, "-o", output)
    assert (outcome.status, output.read_text()) == (2, "kept")
    assert "--theta" in outcome.err
    assert cli("certify", source, "-o", output, "--theta", "t0").status == 0
    assert "SHA-256" in output.read_text()


def test_long_decimals_in_a_certificate_are_read_exactly():
    # Float recovery would read this decimal as 1/3.
    mean = "0.3333333333333333"
    certificate = av.certify(av.Instance([[1, Fraction(mean)], [1, 2]], family="gaussian", variance=1))
    certificate["instance"]["parameters"]["t0"][1] = mean
    assert f"${mean}$" in latex.document(certificate)
