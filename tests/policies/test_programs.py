"""``task.program`` against the proved solvers, and its fits against SciPy and derivations."""

from dataclasses import replace
from math import inf, log

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import kl_div

import ata_verify as av
from ata_verify.model.goals import build_goal
from ata_verify.policies.protocol import make_task
from tests.policies.adaptive_cases import BEST_ARM, CASES, build_instance


def create_program(instance, **goal):
    return replace(make_task(instance), goal=build_goal(**goal)).program


def get_true_entries(instance):
    laws = [instance.get_law(0, control) for control in range(len(instance.controls))]
    entries = np.array([instance.law_family.get_entry(law) for law in laws], dtype=float)
    return entries[:, 0] if instance.law_family.is_scalar else entries


@pytest.mark.parametrize(("name", "goal"), CASES.values(), ids=CASES)
def test_solution_at_the_truth_matches_the_proved_bound(name, goal):
    instance = build_instance(name)
    bound = av.solve(instance, ["t0"], **goal)["t0"]
    program = create_program(instance, **goal)
    estimate = program.fit([100] * 4, 100 * get_true_entries(instance))
    assert [instance.controls[control] for control in estimate.answer] == list(bound.optimal)
    allocation = program.solve(estimate)
    for solution in allocation, program.solve(estimate, start=allocation):
        assert solution.constant == pytest.approx(float(bound.constant), rel=2e-3, abs=2e-3)
        assert solution.weights.sum() == pytest.approx(1) and not solution.is_proved
    if goal and allocation.constant:  # At the optimal rates, the least region cost is 1.
        counts = 1e4 * allocation.rates
        totals = (get_true_entries(instance).T * counts).T
        assert program.compute_statistic(counts, totals) == pytest.approx(1e4, rel=2e-3)


@pytest.mark.parametrize("family", ["bernoulli", "poisson", "exponential", "gaussian"])
def test_best_arm_newton_method_converges_from_any_start(family):
    random = np.random.default_rng(0)
    variance = [1e-2, 5, 1, 30, 1] if family == "gaussian" else None
    allocation = None
    for _ in range(12):
        means = (random.permutation(1000)[:5] + 1) / 1000
        means[means.argmin()] = random.choice([means.min(), means.max() - 1e-6, 1e-6])
        instance = av.Instance([means], family=family, variance=variance, structure="unstructured")
        program = create_program(instance, **BEST_ARM)
        allocation = program.solve(program.fit([1] * 5, means), start=allocation, tolerance=1e-9)
        assert allocation.constant == pytest.approx(float(av.solve(instance, **BEST_ARM)["t0"].constant), rel=1e-5)


def compute_bernoulli_misfit(means, counts, empirical):
    return counts @ (kl_div(empirical, means) + kl_div(1 - empirical, 1 - means))


def minimize_misfit(counts, empirical, matrix, bounds):
    constraint = {"type": "ineq", "fun": lambda means: bounds - matrix @ means}
    options = {"constraints": constraint, "bounds": [(1e-9, 1 - 1e-9)] * len(counts), "options": {"ftol": 1e-12}}
    return minimize(compute_bernoulli_misfit, np.full(len(counts), 0.5), (counts, empirical), **options).fun


@pytest.mark.parametrize("structure", ["lipschitz", "unimodal"])
def test_fit_has_the_greatest_likelihood(structure):
    keys = {"lipschitz": 0.1} if structure == "lipschitz" else {}
    program = create_program(av.Instance([[0.1, 0.2, 0.3, 0.2, 0.1]], family="bernoulli", structure=structure, **keys))
    differences = np.diff(np.eye(5), axis=0)
    parts = [(np.vstack([differences, -differences]), 0.1)]
    if structure == "unimodal":
        parts = [(differences * np.where(np.arange(4) < peak, -1, 1)[:, None], 0) for peak in range(5)]
    random = np.random.default_rng(1)
    for max_count in [2, 5, 100] * 4:
        counts = random.integers(1, max_count, 5)
        totals = random.binomial(counts, random.random(5))
        means = program.fit(counts, totals).means
        assert any((matrix @ means <= bounds + 1e-8).all() for matrix, bounds in parts)
        expected = min(minimize_misfit(counts, totals / counts, *part) for part in parts)
        assert compute_bernoulli_misfit(means, counts, totals / counts) == pytest.approx(expected, abs=1e-5)


CHAINS = {
    "lipschitz": {"structure": "lipschitz", "lipschitz": 0.05, "positions": [3, 0, 7, 1, 2.5, 4]},
    "increasing": {"structure": "increasing"},
    "decreasing": {"structure": "decreasing"},
}


@pytest.mark.parametrize("name", CHAINS)
@pytest.mark.parametrize("family", ["bernoulli", "poisson", "gaussian"])
def test_chain_fit_is_as_likely_as_the_dense_fit(name, family):
    variance = [1, 0.1, 3, 1, 2, 9] if family == "gaussian" else None
    program = create_program(av.Instance([[0.5] * 6], family=family, variance=variance, **CHAINS[name]))
    polyhedron, random = program.polyhedron, np.random.default_rng(2)
    assert program.chain is not None
    for max_count in [2, 4, 1000] * 4:
        counts = random.integers(0, max_count, 6)
        totals = random.binomial(counts, random.random(6))
        entries = program.fit(counts, totals).entries
        assert (polyhedron.matrix @ polyhedron.get_point(entries) <= polyhedron.bounds + 1e-12).all()
        misfit = program.build_misfit(counts, totals / np.maximum(counts, 1))
        tolerance = 1e-7 if counts.all() else 1e-3  # With an unused control, the dense fit is slightly infeasible.
        with np.errstate(all="ignore"):
            assert misfit.evaluate(entries)[0] <= misfit.minimize(polyhedron, np.zeros(6))[1] + tolerance


@pytest.mark.parametrize(
    ("matrix", "bounds"),
    [
        ([[1, -1, 0], [0, 1, -1], [-1, 0, 1]], [1, 1, 1]),
        ([[1, -1, 0]], [1]),
        ([[1, -1, 0], [0, 1, -1]], [-1, 1]),
        ([[1, -1, 0], [0, 2, -1]], [1, 9]),
    ],
    ids=["cycle", "unconnected", "negative bound", "other coefficient"],
)
def test_other_polyhedron_is_not_a_chain(matrix, bounds):
    keys = {"structure": "polyhedral", "constraint_matrix": matrix, "constraint_bounds": bounds}
    assert create_program(av.Instance([[0, 1, 0.5]], family="gaussian", variance=1, **keys)).chain is None


def test_lipschitz_rates_with_unordered_positions_match_the_proved_bound():
    instance = av.Instance([[0.5, 0.4, 0.35, 0.42, 0.48, 0.46]], family="bernoulli", **CHAINS["lipschitz"])
    program = create_program(instance)
    constant = program.solve(program.fit([1] * 6, get_true_entries(instance))).constant
    assert constant == pytest.approx(float(av.solve(instance)["t0"].constant))


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_linear_fit_and_statistic_match_least_squares(scale):
    features = np.array([[1, 0], [0, 1], [0.5, 2], [1.5, 1]])
    instance = av.Instance([[0] * 4], family="gaussian", sd=scale, structure="linear", features=features)
    counts, empirical = np.array([5, 0, 30, 9]), np.array([0.3, 0, 1.1, 0.2])
    design = features.T * counts @ features
    expected = features @ np.linalg.solve(design, features.T @ (counts * empirical))
    program = create_program(instance, **BEST_ARM)
    assert program.fit(counts, scale * counts * empirical).means == pytest.approx(scale * expected)
    directions = features[2] - features[[0, 1, 3]]
    costs = (expected[2] - expected[[0, 1, 3]]) ** 2 / np.diag(2 * directions @ np.linalg.solve(design, directions.T))
    assert program.compute_statistic(counts, scale * counts * empirical) == pytest.approx(costs.min())


@pytest.mark.parametrize("shift", [0, 1e6])
def test_gaussian_program_is_invariant_under_a_shift(shift):
    # The fit is (0.5, 1.5, 2.5), with the misfit 1. The best alternative is (5/6, 11/6, 11/6), with the misfit 13/3.
    instance = av.Instance([[0, 1, 2]], family="gaussian", variance=1, structure="lipschitz", lipschitz=1)
    program = create_program(instance, **BEST_ARM)
    totals = 4 * (shift + np.array([0, 1.5, 3]))
    estimate = program.fit([4] * 3, totals)
    assert estimate.means - shift == pytest.approx([0.5, 1.5, 2.5], abs=1e-6)
    expected = float(av.solve(instance, **BEST_ARM)["t0"].constant)
    assert program.solve(estimate).constant == pytest.approx(expected, rel=1e-3)
    assert program.compute_statistic([4] * 3, totals) == pytest.approx(13 / 3 - 1, rel=1e-5)


def test_finite_statistic_is_the_likelihood_ratio():
    program = create_program(av.Instance([[0.5, 0.25], [0.5, 0.75]], family="bernoulli"), **BEST_ARM)
    assert program.fit([3, 10], [1, 7]).parameter == 1
    assert program.compute_statistic([3, 10], [1, 7]) == pytest.approx(4 * log(3))


def test_tied_estimate_has_no_finite_constant():
    program = create_program(build_instance("bernoulli"), **BEST_ARM)
    allocation = program.solve(program.fit([2] * 4, [1, 0, 1, 0]))
    assert allocation.constant == inf and allocation.weights.tolist() == [0.5, 0, 0.5, 0]
    assert program.compute_statistic([2] * 4, [1, 0, 1, 0]) == 0


@pytest.mark.parametrize(
    ("counts", "totals"),
    [([1, 1], [1, 1]), ([1] * 4, [2, 0, 0, 0]), ([-1] * 4, [0] * 4), ([1] * 4, [np.nan] * 4), ("abcd", [0] * 4)],
)
def test_invalid_data_is_rejected(counts, totals):
    with pytest.raises(av.InputError, match="totals"):
        create_program(build_instance("lipschitz")).fit(counts, totals)


@pytest.mark.parametrize("name", ["unimodal", "lipschitz-exponential"])
def test_unsupported_goal_is_rejected(name):
    with pytest.raises(av.InputError, match="best-arm is not supported"):
        create_program(build_instance(name), **BEST_ARM)
