"""The search over horizons, and the minimax bound."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ata_verify as av
from ata_verify.bounds import horizon_search
from ata_verify.bounds.finite_horizon import solve_budget_bounds, solve_minimax_bounds
from tests.bounds.test_horizon import compute_bayes_losses, solve_convex_program
from tests.generated import instance_keys

MEASURED = [[0.5, 0.4], [0.501, 0.6]]


def make_bernoulli(rows):
    return av.Instance(rows, family="bernoulli")


def solve_first(instance, **keywords):
    return av.solve_horizon(instance, instance.parameters[:1], **keywords)[instance.parameters[0]]


@pytest.mark.parametrize("horizon", [10**6, 10**9, 10**30])
def test_the_bound_is_claimed_at_the_best_horizon(horizon):
    bounds = av.solve_horizon(make_bernoulli(MEASURED), horizon=horizon, budget=100)
    bound = bounds["t0"]
    assert 6.4156 <= bound.lower < 6.4157
    assert bound.best_horizon < bound.horizon == horizon
    assert av.certify(bounds)["claims"][0]["horizon"] == str(bound.best_horizon)


@pytest.mark.parametrize("seed", range(4))
def test_the_search_matches_an_exhaustive_one(seed):
    instance = make_bernoulli(np.random.default_rng(seed).integers(5, 95, (12, 3)) / 100)
    keywords = {"budget": "1/5"}
    expected = max(solve_first(instance, horizon=n, exact_horizon=True, **keywords).lower for n in range(1, 61))
    assert expected > 0
    assert float(solve_first(instance, horizon=60, **keywords).lower) == pytest.approx(float(expected), rel=1e-9)


def test_the_higher_of_two_distant_peaks_is_found():
    instance = make_bernoulli([[0.5, 0.4, 0.3], [0.51, 0.9, 0.3], [0.50001, 0.4, 0.51]])
    late_peak = solve_first(instance, horizon=5 * 10**9, budget=100, exact_horizon=True).lower
    early = solve_first(instance, horizon=10**4, budget=100).lower
    assert solve_first(instance, horizon=10**15, budget=100).lower >= late_peak > early > 0


@settings(max_examples=25)
@given(instance_keys(), st.sampled_from([30, 10**6, 10**15]), st.sampled_from([Fraction(1, 10), 100]))
def test_the_search_never_loses_to_a_single_horizon(keys, horizon, budget):
    instance = av.Instance(**keys)
    lower = solve_first(instance, horizon=horizon, budget=budget).lower
    at_horizon = solve_first(instance, horizon=horizon, budget=budget, exact_horizon=True).lower
    assert lower >= at_horizon * Fraction(9999, 10000)


def test_compiled_search_and_proposal_proofs_match_ball_arithmetic(monkeypatch):
    instance = make_bernoulli(np.random.default_rng(5).integers(1000, 9000, (150, 6)) / 10**4)
    bounds = av.solve_horizon(instance, horizon=10**6, budget=30, jobs=1)
    assert av.check(av.certify(bounds))
    positive_bounds = [bound for bound in bounds.values() if bound.lower][:6]
    assert len(positive_bounds) == 6
    monkeypatch.setattr(horizon_search, "_MAX_INTERPRETED_WORK", 10**9)
    for bound in positive_bounds:
        expected = av.solve_horizon(instance, [bound.name], horizon=10**6, budget=30, digits=20)[bound.name]
        assert float(bound.lower) == pytest.approx(float(expected.lower), rel=1e-7)


def test_an_inaccurate_float_search_falls_back_to_ball_arithmetic(monkeypatch):
    monkeypatch.setattr(horizon_search.HorizonSearch, "find_best_horizon", lambda *arguments: 10**9)
    monkeypatch.setattr(horizon_search.HorizonSearch, "estimate_log_bound", lambda *arguments: 5.0)
    instance = make_bernoulli(MEASURED)
    assert solve_first(instance, horizon=10**9, budget=100).lower > 6.41
    assert av.solve_horizon(instance, horizon=10**9).lower > 9.33


def test_the_minimax_bound_is_one_claim_above_its_budget():
    instance = make_bernoulli(MEASURED)
    bound = av.solve_horizon(instance, horizon=10**9)
    assert 9.3379 <= bound.lower < 9.338
    assert (bound.parameter, bound.max_horizon) == ("t0", 10**9)
    certificate = av.certify(instance, horizon=10**9)
    assert certificate == av.certify(bound)
    (claim,) = certificate["claims"]
    assert Fraction(claim["lower"]) > Fraction(claim["budget"]) == bound.lower
    assert (certificate["version"], claim["horizon"]) == (1, str(bound.horizon))


def test_the_minimax_bound_is_a_fixed_point_of_the_convex_program():
    keys = {"family": "bernoulli", "parameters": [["1/2", "1/4"], ["1/2", "3/4"]]}
    bound = av.solve_horizon(av.Instance(**keys), ["t0"], horizon=200, exact_horizon=True)
    assert solve_convex_program(keys, 200, bound.lower) == pytest.approx(float(bound.lower), rel=1e-5)


def test_the_minimax_bound_is_the_largest_over_the_parameters():
    instance = make_bernoulli(np.random.default_rng(2).integers(30, 70, (6, 3)) / 100)
    expected = max(av.solve_horizon(instance, [name], horizon=1000).lower for name in instance.parameters)
    assert float(av.solve_horizon(instance, horizon=1000).lower) == pytest.approx(float(expected), rel=1e-6)


@pytest.mark.parametrize("rows", [[[0.5, 0.25], [0.5, 0.75]], [[0.5, 0.1], [0.55, 0.9]], [[0.7, 0.3], [0.3, 0.7]]])
def test_the_minimax_bound_never_exceeds_an_achieved_loss(rows):
    achieved = min(compute_bayes_losses(rows, np.array([weight, 1]), 14).max() for weight in (0.3, 1, 3))
    assert achieved / 10 < av.solve_horizon(make_bernoulli(rows), horizon=14).lower <= achieved


@pytest.mark.parametrize("rows", [[[0.5, 0.4]], [[0.5, 0.5]], [[0.5, 0.4], [0.6, 0.4]], [[1, 0], [0, 1]]])
def test_the_minimax_bound_is_zero_without_a_usable_alternative(rows):
    bound = av.solve_horizon(make_bernoulli(rows), horizon=100)
    assert bound.lower == 0
    assert av.check(av.certify(bound))


def test_the_minimax_bound_scales_with_the_rewards():
    def solve_scaled(exponent):
        rows = [[f"1e{exponent}", 0], [f"1e{exponent}", f"2e{exponent}"]]
        instance = av.Instance(rows, family="gaussian", sd=f"1e{exponent}")
        return float(av.solve_horizon(instance, horizon=1000).lower / Fraction(10) ** exponent)

    assert [solve_scaled(-200), solve_scaled(200)] == pytest.approx([solve_scaled(0)] * 2, rel=1e-6)


def test_several_horizons_agree_with_a_search_for_each():
    instance = av.Instance(np.random.default_rng(3).random((6, 3)).round(2), family="bernoulli")
    horizons = [1, 10, 40, 100, 1000, 10**4, 10**9]
    minimax_bounds = solve_minimax_bounds(instance, None, horizons)
    budget_bounds = solve_budget_bounds(instance, None, horizons, 5)
    for horizon, minimax, bounds in zip(horizons, minimax_bounds, budget_bounds, strict=True):
        assert minimax.horizon <= minimax.max_horizon == horizon
        assert float(minimax.lower) == pytest.approx(float(av.solve_horizon(instance, horizon=horizon).lower))
        for name, expected in av.solve_horizon(instance, horizon=horizon, budget=5).items():
            assert bounds[name].best_horizon <= horizon
            assert float(bounds[name].lower) == pytest.approx(float(expected.lower))


def test_a_proposal_at_an_exact_horizon_matches_ball_arithmetic(monkeypatch):
    instance = av.Instance(np.random.default_rng(3).random((12, 4)).round(2), family="bernoulli")
    options = {"horizon": 500, "budget": 5, "exact_horizon": True}
    expected = av.solve_horizon(instance, **options)
    monkeypatch.setattr(horizon_search, "_MAX_REFINED_PARAMETERS", 0)
    bounds = av.solve_horizon(instance, **options)
    assert av.check(av.certify(bounds))
    assert any(bound.lower for bound in bounds.values())
    for name, bound in bounds.items():
        assert float(bound.lower) == pytest.approx(float(expected[name].lower), rel=1e-8)


@pytest.mark.parametrize("budget", [Fraction(1), 10 - Fraction(1, 10**12)])
def test_a_large_instance_has_eight_digits_where_divergences_vanish(budget):
    # Without information, the budget under t1 allows as many uses of u0, and each other step loses 1 under t0.
    rows = [[1, 0], [1, 2], *([2 + index, 0] for index in range(100))]
    instance = av.Instance(rows, family="gaussian", variance=10**60)
    bound = solve_first(instance, horizon=10, budget=budget, exact_horizon=True)
    assert 1 - 1e-8 <= bound.lower / (10 - budget) <= 1
