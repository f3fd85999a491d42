"""Dense programs, where a warm start, a narrowed root search and an irreducibility test save most of the work."""

from fractions import Fraction
from itertools import pairwise

import pytest

from ata_verify.bounds.asymptotic import solve
from ata_verify.io.loader import build_instance
from ata_verify.io.symbolic_document import substitute_symbols
from ata_verify.symbolic import formulas, simplex
from ata_verify.symbolic.algebra.rational_functions import RationalFunction, factorize
from benchmarks.formula import build_dense_document

DOCUMENTS = {
    "bernoulli": build_dense_document(9, 5, family="bernoulli"),
    "gaussian": build_dense_document(20, 6, family="gaussian", variance=1),
}


def solve_at(keys, eps):
    return solve(build_instance(substitute_symbols(keys, {"eps": eps})), ["t0"])["t0"]


@pytest.mark.parametrize("family", DOCUMENTS)
def test_each_piece_of_a_sweep_equals_the_bound(family):
    keys = DOCUMENTS[family]
    formula = formulas(keys, ["t0"], sweep=("eps", 0, "1/5"))["t0"]
    assert formula.breakpoints
    for piece in formula.pieces:
        for interval in piece.intervals:
            for eps, value in piece.sample_constant(interval, 8):
                assert float(value) == pytest.approx(float(solve_at(keys, eps).constant), rel=2e-5)

    # The solver's basis changes at each breakpoint, and nowhere between them.
    offset = Fraction(1, 10**9)
    endpoints = [Fraction(0), *(point.lower for point in formula.breakpoints), Fraction(1, 5)]
    bases = []
    for lower, upper in pairwise(endpoints):
        bounds = (solve_at(keys, lower + offset + (upper - lower - 2 * offset) * k / 6) for k in range(7))
        (basis,) = {(frozenset(bound.rates), frozenset(bound.dual)) for bound in bounds}
        bases.append(basis)
    assert all(a != b for a, b in pairwise(bases))


@pytest.mark.parametrize("incorrect_basis", [set(), {1, 2, 5, 6}, {5, 6, 7, 8}, {2, 9, 11, 12}])
def test_an_incorrect_warm_start_does_not_change_the_result(incorrect_basis, monkeypatch):
    keys = DOCUMENTS["bernoulli"]
    pivot_to_basis = simplex._Dictionary.pivot_to_basis
    requested_bases = []

    def pivot_to_incorrect_basis(self, basis):
        requested_bases.append(basis)
        return pivot_to_basis(self, incorrect_basis)

    monkeypatch.setattr(simplex._Dictionary, "pivot_to_basis", pivot_to_incorrect_basis)
    lower, upper = formulas(keys, ["t0"], set={"eps": "1/50"})["t0"].value
    constant = solve_at(keys, Fraction(1, 50)).constant
    assert requested_bases and lower <= constant.upper and constant.lower <= upper


@pytest.mark.parametrize("family", DOCUMENTS)
def test_a_float_proposal_gives_the_same_formula(family, monkeypatch):
    def derive_terms():
        (piece,) = formulas(DOCUMENTS[family], ["t0"], set={"eps": "1/50"})["t0"].pieces
        return piece._vertices[0].terms

    expected = derive_terms()
    monkeypatch.setattr(simplex, "_MAX_RATIONAL_OPERATIONS", 0)
    monkeypatch.delattr(simplex._Dictionary, "optimize")  # The proposal is optimal, so no search follows.
    assert derive_terms() == expected


def test_long_polynomials_are_factored():
    x, y, z, w = map(RationalFunction.from_variable, "wxyz")
    # Each is linear in w with a constant coefficient, and so irreducible.
    first, second = (x + y + z + 1) ** 10 + w, (x - 2 * y + z) ** 3 + 3 * w
    scale = Fraction(-6, 35)
    constant, factors = factorize(first * scale)
    assert (constant, factors) == (scale, ((first, 1),))
    constant, factors = factorize(first * second * scale)
    assert (constant, dict(factors)) == (scale, {first: 1, second: 1})
