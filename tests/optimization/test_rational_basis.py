"""Large rational bases are proved with balls, and their exact value is computed on request."""

import pickle
from fractions import Fraction

import numpy as np
import pytest

import ata_verify as av
from ata_verify.optimization import batch_solver, rational_basis


def solve_lipschitz(means):
    return av.lai_robbins(means, family="gaussian", variance=1, structure="lipschitz", lipschitz=f"3/{len(means)}")


@pytest.mark.parametrize("has_float_proof", [False, True])
@pytest.mark.parametrize(
    "means", [0.5 + 0.3 * np.sin(9 * np.arange(24) / 24), [0.5, 0.4, 0.4, 0.4, 0.5, 0.6, 0.5, 0.4, 0.4, 0.4, 0.5]]
)
def test_a_costly_basis_has_the_value_of_the_exact_solve(monkeypatch, means, has_float_proof):
    monkeypatch.setattr(batch_solver, "_MIN_FLOAT_PROOF_WORK", 1 if has_float_proof else np.inf)
    expected = solve_lipschitz(means).solution
    monkeypatch.setattr(rational_basis, "_MAX_CHEAP_SIZE", 0)
    monkeypatch.setattr(rational_basis, "_MAX_CHEAP_BITS", 0)
    bound = solve_lipschitz(means)
    assert bound.solution.rational is None
    assert bound.constant.lower <= expected.rational <= bound.constant.upper
    assert Fraction(bound.constant.exact.p, bound.constant.exact.q) == expected.rational
    assert bound.constant == expected.rational
    assert bound.alpha_unique == expected.is_unique
    assert bound.solution.binding.tolist() == expected.binding.tolist()
    assert av.check(av.certify(bound))
    assert pickle.loads(pickle.dumps(bound.solution)).rates == bound.solution.rates


def test_a_large_diagonal_basis_stays_exact():
    # Alternative k raises control k alone from 0 to 2, so each control adds gap / divergence = 1 / 2.
    table = np.column_stack([np.ones(151), np.vstack([np.zeros(150), 2 * np.eye(150)])])
    constant = av.solve(av.Instance(table, family="gaussian", variance=1), ["t0"])["t0"].constant
    assert constant.lower == constant.upper == 75
