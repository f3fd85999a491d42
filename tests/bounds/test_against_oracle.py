from fractions import Fraction
from unittest import mock

import cvxpy
import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import ata_verify as av
from ata_verify.optimization import batch_solver, exact_simplex, float_simplex
from ata_verify.optimization.covering_program import CoveringProgram
from benchmarks import instances, peers
from tests import oracle
from tests.generated import instance_keys


def format_names(prefix, indices):
    return tuple(f"{prefix}{i}" for i in indices)


def are_close(a, b):
    return all(abs(x - y) <= abs(y) / 10**15 + Fraction(1, 10**100) for x, y in zip(a, b, strict=True))


def assert_matches_oracle(keys):
    bounds = av.solve(av.Instance(**keys))
    for theta, bound in enumerate(bounds.values()):
        expected = oracle.solve_reference(keys, theta)
        assert (format_names("t", expected.B), format_names("t", expected.S)) == (bound.B, bound.S)
        assert (bound.optimal, bound.U_S) == (format_names("u", expected.optimal), format_names("u", expected.U_S))
        assert expected.is_within(bound.constant.lower, bound.constant.upper)
        assert bound.constant.upper - bound.constant.lower <= bound.constant.upper / 10**15
        if not expected.alphas:
            assert bound.alpha is None
            continue
        vertices = [index for index, alpha in enumerate(expected.alphas) if are_close(bound.alpha.values(), alpha)]
        assert bound.binding in [format_names("t", expected.binding[index]) for index in vertices]
        max_difference = max(
            abs(x - y) for alpha in expected.alphas for x, y in zip(alpha, expected.alphas[0], strict=True)
        )
        assert bound.alpha_unique == (max_difference < Fraction(1, 10**100))
    assert av.check(av.certify(bounds))


@settings(max_examples=300)
@given(instance_keys())
def test_results_match_the_oracle(keys):
    assert_matches_oracle(keys)


@settings(max_examples=60)
@given(instance_keys(max_controls=5, max_parameters=8))
def test_wider_programs_match_the_oracle(keys):
    assert_matches_oracle(keys)


@settings(max_examples=150)
@given(instance_keys(), st.randoms(use_true_random=True), st.sampled_from([0, 1000]))
def test_results_do_not_depend_on_the_proposed_basis(keys, random, max_repair_pivots):
    def propose_random_basis(program, basis):
        size = random.randint(0, min(program.matrix.shape))
        return tuple(sorted(random.sample(range(count), size)) for count in program.matrix.shape)

    with (
        mock.patch.object(batch_solver, "_MIN_FLOAT_PROOF_WORK", float("inf")),
        mock.patch.object(batch_solver, "complete_proposal", propose_random_basis),
        mock.patch.object(exact_simplex, "_MAX_REPAIR_PIVOTS", max_repair_pivots),
    ):
        assert_matches_oracle(keys)


@settings(max_examples=40)
@given(instance_keys())
def test_cvxpy_proposals_match_the_oracle(keys):
    with mock.patch.object(float_simplex, "_MAX_DENSE_MULTIPLICATIONS", 0):
        assert_matches_oracle(keys)


@settings(max_examples=10)
@given(instance_keys(), st.sampled_from([cvxpy.SolverError, lambda **options: None]))
def test_results_survive_a_cvxpy_failure(keys, failure):
    with (
        mock.patch.object(float_simplex, "_MAX_DENSE_MULTIPLICATIONS", 0),
        mock.patch("cvxpy.Problem.solve", side_effect=failure),
    ):
        assert_matches_oracle(keys)


@settings(max_examples=60)
@given(instance_keys())
def test_closed_forms_match_the_oracle(keys):
    constant = av.solve(av.Instance(**keys))["t0"].constant
    expected = oracle.solve_reference(keys, 0).constant
    for form in (constant.exact, constant.exact.doit(), sympy.sympify(constant.closed_form.text)):
        value = sympy.Rational(form.evalf(30, maxn=1000))
        assert abs(Fraction(value.p, value.q) - expected) <= expected / 10**25


def test_an_unproved_zero_is_reported_and_the_interval_still_holds():
    # kl(1/2, 1/4) = kl(1/2, 3/4), so the two rows are equal, though their laws are not.
    rows = [["0.6", "0.5", "0.5"], ["0.6", "0.75", "0.25"], ["0.6", "0.25", "0.75"]]
    keys = {"family": "bernoulli", "parameters": rows}
    assert av.solve(av.Instance(**keys))["t0"].alpha_unique is False
    with mock.patch.object(CoveringProgram, "is_singular", return_value=None):
        bounds = av.solve(av.Instance(**keys))
    bound = bounds["t0"]
    assert (bound.alpha_unique, bound.constant.exact) == (None, None)
    assert oracle.solve_reference(keys, 0).is_within(bound.constant.lower, bound.constant.upper)
    assert av.check(av.certify(bounds))


@pytest.mark.parametrize("propose_with", [0, 1e99], ids=["cvxpy", "pivots"])
def test_a_large_rational_program_against_qsopt(program, propose_with):
    program("esolver")
    keys = instances.generate_dense_program(np.random.default_rng(0), 200, 40)
    with mock.patch.object(float_simplex, "_MAX_DENSE_MULTIPLICATIONS", propose_with):
        exact = av.solve(av.Instance(**keys), ["t0"])["t0"].constant.exact
    assert Fraction(exact.p, exact.q) == peers.solve_with_qsopt(keys)[0]
