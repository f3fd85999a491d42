"""Small convex programs whose scales differ by more than floats resolve."""

from dataclasses import replace
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from flint import fmpq

import ata_verify as av
from ata_verify.arithmetic.number_arrays import to_balls
from ata_verify.arithmetic.precision import working_precision
from ata_verify.bounds.solvers.convex import solver
from ata_verify.bounds.solvers.convex.solver import build_problem
from ata_verify.model.families import get_family
from ata_verify.model.goals import build_goal
from tests.bounds.convex.test_values import prove_bound

CONSTANT_REWARDS = ["1/2", "1/2"]


def compute_reciprocal_divergence(mean, other_mean):
    with mpmath.workdps(120):
        p, q = mpmath.mpf(mean), mpmath.mpf(other_mean)
        return Fraction(str(1 / (p * mpmath.log(p / q) + (1 - p) * mpmath.log((1 - p) / (1 - q)))))


# In each case every alternative moves one control from `mean` past `boundary`, and some alternative moves no other.
@pytest.mark.parametrize(
    ("structure", "means", "keys", "options", "mean", "boundary"),
    [
        ("increasing", [0, "1e-36"], {}, {"goal": "threshold", "threshold": "6e-31"}, "1e-36", "6e-31"),
        (
            "decreasing",
            ["5.00001e-7", "1e-12", 0, 0],
            {},
            {"goal": "threshold", "threshold": "2e-6"},
            "5.00001e-7",
            "2e-6",
        ),
        (
            "decreasing",
            ["0.999999", "1e-6", "1e-6"],
            {"rewards": [[0, 2], CONSTANT_REWARDS, CONSTANT_REWARDS]},
            {"goal": "best-arm"},
            "0.999999",
            "0.25",
        ),
    ],
)
def test_probabilities_near_the_ends_of_the_domain(structure, means, keys, options, mean, boundary):
    constant = prove_bound(av.Instance([means], family="bernoulli", structure=structure, **keys), **options).constant
    assert constant.lower <= compute_reciprocal_divergence(mean, boundary) <= constant.upper


@pytest.mark.parametrize(
    ("family", "means"),
    [
        ("poisson", ["0.5000000001", "0.5"]),
        ("poisson", ["0.5000000001", "0.5", "1/3", "1e-6", 0]),
        ("bernoulli", ["1e-12", "7.5e-13", "7.5e-13", "5e-13"]),
    ],
)
def test_the_first_of_decreasing_means_is_best_without_sampling(family, means):
    assert prove_bound(av.Instance([means], family=family, structure="decreasing"), goal="best-arm").constant.upper == 0


@pytest.mark.parametrize("exponent", [9, 12, 20])
def test_a_class_between_two_nearly_opposite_constraints(exponent):
    # Here u1 ≤ u0 ≤ slope·u1. Exploring u0 at the rate 2 excludes u0 > 1, and therefore u1 > 1.
    slope = 1 + Fraction(1, 10**exponent)
    keys = {"structure": "polyhedral", "constraint_matrix": [[1, -slope, 0], [-1, 1, 0]], "constraint_bounds": [0, 0]}
    constant = prove_bound(av.Instance([[0, 0, 1]], family="gaussian", variance=1, **keys)).constant
    assert constant.lower <= 2 <= constant.upper


def test_a_witness_in_a_thin_class_keeps_more_digits(monkeypatch):
    # Both probabilities must fall below 1/4, where the constant reward 1/2 overtakes the first control.
    monkeypatch.setattr(solver, "_MAX_EXHAUSTIVE_PROGRAM_SIZE", 0)
    keys = {"structure": "lipschitz", "lipschitz": "1e-16", "rewards": [[0, 2], CONSTANT_REWARDS]}
    constant = prove_bound(av.Instance([["0.6", "0.6"]], family="bernoulli", **keys), goal="best-arm").constant
    assert constant.lower <= compute_reciprocal_divergence("0.6", "0.25") <= constant.upper


def test_a_program_on_which_long_steps_diverge():
    instance = av.Instance(
        [["0.999999", 0, "1/3"]],
        family="gaussian",
        variance=["1e-6", 1, "1e6"],
        structure="polyhedral",
        constraint_matrix=[[0, 1, 0], [0, 2, 0], [0, 1, 2], [1000, 0, 0]],
        constraint_bounds=["1e-6", "1/6", "2/3", "999.999"],
    )
    bound = prove_bound(instance, goal="best-arm")
    # Lowering u0 to 1/3 is an alternative, and the class is a subset of the unstructured one.
    assert 2 * Fraction("1e-6") / (Fraction("0.999999") - Fraction(1, 3)) ** 2 <= bound.constant.upper
    assert bound.constant.lower <= bound.unstructured.upper


def test_a_probability_that_balls_cannot_separate_from_zero_gives_no_false_enclosure():
    # Halving a failure probability m costs about m·(log 2 − 1/2).
    mass = fmpq(1, 10**100)
    with working_precision(128):
        means, offsets = to_balls(np.array([1 - mass])), to_balls(np.array([mass / 2]))
        (divergence,), _, _ = get_family("categorical").compute_offset_divergences(1 - means, -offsets, means)
        assert not divergence < 0


def test_negative_multipliers_prove_no_cost():
    instance = av.Instance([["0.6", "0.4"]], family="bernoulli", structure="decreasing")
    problem = build_problem(instance, build_goal("best-arm"), 0)
    (point,) = problem.empty_regions
    assert problem.bound_cost(point, {}, 0) is not None
    assert problem.bound_cost(replace(point, scale=-point.scale), {}, 0) is None
    assert problem.bound_cost(replace(point, constraints={0: fmpq(-1)}), {}, 0) is None


def test_a_bound_survives_an_unstructured_comparison_past_its_limit():
    means = list(range(2002))
    instance = av.Instance([means, means[::-1]], family="gaussian", variance=1)
    bound = av.solve(instance, ["t0"], goal="top-m", top=1001)["t0"]
    assert bound.unstructured is None and bound.to_dict()
    assert bound.constant == Fraction(2, 2001**2)
