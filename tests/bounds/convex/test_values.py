"""Constants of convex classes, against published values, closed forms and the explicit rows."""

import json
import random
from fractions import Fraction
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import ata_verify as av
from ata_verify.bounds.solvers.convex import solver
from ata_verify.bounds.summaries import list_facts
from ata_verify.optimization.regions import linear_algebra, newton_system
from ata_verify.render.text.bounds import format_bounds
from tests.bounds.convex.random_problems import generate_problem

CASES = json.loads((Path(__file__).parent / "cases.json").read_text(encoding="utf-8"))
GAUSSIAN = {"family": "gaussian", "variance": 1}
FAMILIES = [{"family": "bernoulli"}, {"family": "poisson"}, {"family": "gaussian", "variance": [1, 2, 1, 4, 1]}]
MEANS = ["0.3", "0.45", "0.6", "0.5", "0.42"]
GOALS = [{}, {"goal": "best-arm"}, {"goal": "top-m", "top": 2}, {"goal": "threshold", "threshold": "0.47"}]
END_OF_OPTIMISM = {"structure": "linear", "features": [[1, 0], [0, 1], [0.99, 0.02]], "coefficients": [1, 0]}


def prove_bound(instance, **options):
    """Solve one truth, and have the checker verify its certificate."""
    bounds = av.solve(instance, **options)
    assert av.check(av.certify(bounds))
    (bound,) = bounds.values()
    assert (bound.constant.upper - bound.constant.lower) * 10**bounds.digits <= bound.constant.upper
    return bound


def assert_intervals_meet(first, second):
    assert first.constant.lower <= second.constant.upper and second.constant.lower <= first.constant.upper


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_reference_values(case):
    bound = prove_bound(av.Instance(**case["instance"]), digits=case["digits"] + 1, **case["options"])
    expected = Fraction(case["constant"])
    assert abs(bound.constant.upper - expected) * 10 ** case["digits"] <= expected


@pytest.mark.parametrize("digits", [1, None, 15, 40])
@pytest.mark.parametrize(
    ("keys", "expected"),
    [(END_OF_OPTIMISM, 8), (END_OF_OPTIMISM | {"features": [[0.83, 0.29], [0.31, 0.77]]}, Fraction(50, 13))],
)
def test_intervals_contain_rational_constants(keys, expected, digits):
    constant = prove_bound(av.Instance(**GAUSSIAN, **keys), digits=digits).constant
    assert constant.lower <= expected <= constant.upper


def test_allocation_and_alternative_of_the_end_of_optimism():
    bound = prove_bound(av.Instance(**GAUSSIAN, **END_OF_OPTIMISM))
    assert bound.alpha == {"u1": 1, "u2": 0} and bound.binding == ("u2",)
    assert bound.unstructured == 202
    (witness,) = bound.solution.witnesses
    assert list(map(float, witness.coefficients)) == pytest.approx([1, 0.5], rel=1e-6)


@pytest.mark.parametrize("family", FAMILIES, ids=lambda keys: keys["family"])
@pytest.mark.parametrize("goal", GOALS, ids=lambda options: options.get("goal", "regret"))
def test_unconstrained_classes_equal_the_unstructured_one(family, goal):
    expected = prove_bound(av.Instance([MEANS], structure="unstructured", **family), **goal)
    identity = av.Instance([MEANS], structure="linear", features=np.eye(5), **family)
    vacuous = av.Instance([MEANS], structure="polyhedral", constraint_matrix=[[0] * 5], constraint_bounds=[1], **family)
    assert_intervals_meet(prove_bound(identity, **goal), expected)
    assert_intervals_meet(prove_bound(vacuous, digits=15, **goal), expected)


@pytest.mark.parametrize("family", FAMILIES, ids=lambda keys: keys["family"])
@pytest.mark.parametrize("lipschitz", ["0.15", "0.2"])
def test_lipschitz_polyhedron_equals_its_explicit_rows(family, lipschitz):
    differences = np.diff(np.eye(5), axis=0)
    constraints = {"constraint_matrix": np.vstack((differences, -differences)), "constraint_bounds": [lipschitz] * 8}
    expected = prove_bound(av.Instance([MEANS], structure="lipschitz", lipschitz=lipschitz, **family))
    assert_intervals_meet(prove_bound(av.Instance([MEANS], structure="polyhedral", **constraints, **family)), expected)


@pytest.mark.parametrize("goal", GOALS, ids=lambda options: options.get("goal", "regret"))
def test_two_state_categorical_laws_equal_bernoulli_laws(goal):
    laws = [[1 - Fraction(mean), mean] for mean in MEANS]
    categorical = av.Instance([laws], family="categorical", structure="unstructured")
    bernoulli = av.Instance([MEANS], family="bernoulli", structure="unstructured")
    assert_intervals_meet(prove_bound(categorical, **goal), prove_bound(bernoulli, **goal))


@pytest.mark.parametrize("structure", ["unstructured", "unimodal", "lipschitz"])
def test_affine_rewards_scale_the_constant(structure):
    keys = {"family": "bernoulli", "structure": structure} | ({"lipschitz": 0.2} if structure == "lipschitz" else {})
    expected = prove_bound(av.Instance([MEANS], **keys)).constant
    mirrored_means = [1 - Fraction(mean) for mean in MEANS]
    constant = prove_bound(av.Instance([mirrored_means], rewards=[5, 2], **keys)).constant
    assert constant.lower <= 3 * expected.upper and 3 * expected.lower <= constant.upper


def test_an_alternative_shows_its_probabilities():
    # Only the state 1 can raise the mean to 1/2, and the divergence is least with the rest of the mass unmoved.
    instance = av.Instance([[[0, 1, 0], [1, 0, 0]]], family="categorical", states=[0, 0.5, 1], structure="unstructured")
    (alternative,) = av.solve(instance)["t0"].to_dict()["alternatives"]
    assert list(map(float, alternative["entries"]["u1"])) == pytest.approx([0.5, 0, 0.5])


def test_many_controls_with_custom_rewards_agree_with_the_explicit_rows():
    keys = {"family": "bernoulli", "structure": "unstructured", "rewards": [1, 3]}
    few, many = (prove_bound(av.Instance([[0.6] + [0.4] * count], **keys)).constant for count in (1, 300))
    assert many.lower <= 300 * few.upper and 300 * few.lower <= many.upper


def test_k_inf_gives_any_digits():
    # The second law never shows the reward 1, so K_inf = log 2 moves half of its mass there.
    instance = av.Instance([[[0, 1, 0], [1, 0, 0]]], family="categorical", states=[0, 0.5, 1], structure="unstructured")
    expected = av.lai_robbins([0.5, 0], family="bernoulli", digits=300)
    assert_intervals_meet(prove_bound(instance, digits=300), expected)


@pytest.mark.parametrize("goal", [{}, {"goal": "best-arm"}, {"goal": "threshold", "threshold": "0.9"}])
def test_a_finite_sample_never_exceeds_its_class(goal):
    keys = {"family": "bernoulli", "rewards": [[0, 1], [0, 2], [0, 3]]}
    truth = (Fraction(8, 10), Fraction(5, 10), Fraction(2, 10))
    grid = [Fraction(k, 10) for k in range(10, -1, -1)]
    members = [row for row in product(grid, repeat=3) if row[0] >= row[1] >= row[2] and row != truth]
    sample = av.solve(av.Instance([truth, *members], **keys), ["t0"], **goal)["t0"].constant
    constant = prove_bound(av.Instance([truth], structure="decreasing", **keys), **goal).constant
    assert constant.lower / 10 < sample.lower <= constant.upper


def test_dependent_columns_and_duplicate_controls_change_nothing():
    features = [[1, 0, 1], [0, 1, 2], [0, 1, 2], [0.99, 0.02, 1.03], [1, 0, 1]]
    instance = av.Instance(**GAUSSIAN, structure="linear", features=features, coefficients=[1, 0, 0])
    constant = prove_bound(instance).constant
    assert constant.lower <= 8 <= constant.upper


def test_an_equality_may_be_two_inequalities():
    # With μ_1 + μ_2 fixed, raising one by its gap d lowers the other by d. The larger gap, 1, needs no further uses.
    constraints = {"constraint_matrix": [[0, 1, 1], [0, -1, -1]], "constraint_bounds": [0.5, -0.5]}
    constant = prove_bound(av.Instance([[1, 0.5, 0]], structure="polyhedral", **GAUSSIAN, **constraints)).constant
    assert constant.lower <= Fraction(1, 2) * 8 <= constant.upper


@pytest.mark.parametrize(("bound", "is_positive"), [("0.599999999999", False), ("0.6", False), ("0.600000001", True)])
def test_a_region_is_empty_unless_it_passes_the_tie(bound, is_positive):
    constraints = {"constraint_matrix": [[0, 1]], "constraint_bounds": [Fraction(bound)]}
    result = prove_bound(av.Instance([[0.6, 0.4]], family="bernoulli", structure="polyhedral", **constraints))
    assert_intervals_meet(result, av.lai_robbins([0.6, 0.4 if is_positive else 0.6], family="bernoulli"))


@pytest.mark.parametrize("gap", ["1e-3", "1e-12"])
def test_the_constant_does_not_grow_as_the_gap_vanishes(gap):
    features = [[1, 0], [0, 1], [1 - Fraction(gap), 2 * Fraction(gap)]]
    constant = prove_bound(av.Instance(**GAUSSIAN, **END_OF_OPTIMISM | {"features": features})).constant
    assert constant.lower <= 8 <= constant.upper


def test_the_newton_system_of_large_programs_gives_the_same_constant(monkeypatch):
    generator = np.random.default_rng(0)
    features, coefficients = generator.normal(size=(40, 4)), generator.normal(size=4)
    instance = av.Instance(**GAUSSIAN, structure="linear", features=features, coefficients=coefficients)
    expected = prove_bound(instance)
    monkeypatch.setattr(newton_system, "_MIN_SHARED_HESSIAN_COORDINATES", 0)
    monkeypatch.setattr(linear_algebra, "_MIN_LAPACK_ENTRIES", 0)
    monkeypatch.setattr(solver, "_MAX_BALL_PROGRAM_SIZE", 0)
    monkeypatch.setattr(solver, "_MAX_EXHAUSTIVE_PROGRAM_SIZE", 0)
    assert_intervals_meet(prove_bound(instance), expected)


@pytest.mark.parametrize("seed", range(90))
def test_generated_problems_are_proved(seed):
    instance, goal = generate_problem(seed)
    bound = prove_bound(instance, **goal)
    assert bound.constant.lower <= bound.unstructured.upper


@pytest.mark.parametrize("noise", [1e-9, 1e-7, 1e-3])
def test_an_inaccurate_proposal_never_gives_a_wrong_interval(monkeypatch, noise):
    generator, iterate_proposals = np.random.default_rng(0), solver.iterate_proposals

    def iterate_noisy_proposals(*arguments):
        for proposal in iterate_proposals(*arguments):
            arrays = [x * (1 + noise * generator.uniform(-1, 1, x.shape)) for x in proposal.iterate.get_arrays()]
            yield solver.replace(proposal, iterate=newton_system.Iterate(*arrays))

    problems = [generate_problem(seed, 4) for seed in random.Random(0).sample(range(1000), 8)]
    expected_bounds = [prove_bound(instance, **goal) for instance, goal in problems]
    monkeypatch.setattr(solver, "iterate_proposals", iterate_noisy_proposals)
    monkeypatch.setattr(solver, "_MAX_BALL_PROGRAM_SIZE", 0)
    monkeypatch.setattr(solver, "_MAX_EXHAUSTIVE_PROGRAM_SIZE", 0)
    undecided_count = 0
    for (instance, goal), expected in zip(problems, expected_bounds, strict=True):
        try:
            assert_intervals_meet(prove_bound(instance, **goal), expected)
        except av.Undecided:
            undecided_count += 1
    assert undecided_count > 0 if noise > 1e-4 else undecided_count < len(problems)


def test_a_failed_float_stage_only_costs_time(monkeypatch):
    iterate_proposals = solver.iterate_proposals

    def iterate_only_in_balls(program, *arguments):
        return iterate_proposals(program, *arguments) if program.basis.dtype == object else iter(())

    monkeypatch.setattr(solver, "iterate_proposals", iterate_only_in_balls)
    constant = prove_bound(av.Instance(**GAUSSIAN, **END_OF_OPTIMISM)).constant
    assert constant.lower <= 8 <= constant.upper


def test_only_proved_binding_alternatives_are_labelled_without_approximation():
    (convex_bound,) = av.solve(av.Instance(**GAUSSIAN, **END_OF_OPTIMISM)).values()
    finite_bound = av.solve(av.Instance([[1, 0], [1, 2]], **GAUSSIAN))["t0"]
    assert dict(list_facts(convex_bound, 8))["Binding ≈"] == "u2"
    assert dict(list_facts(finite_bound, 8))["Binding"] == "t1"


def test_details_omit_the_closed_form_and_uniqueness_of_a_convex_program():
    text = format_bounds(av.solve(av.Instance(**GAUSSIAN, **END_OF_OPTIMISM)))
    assert "Allocation α ≈    u1: 1\n" in text and "Closed form" not in text


def test_many_digits_refine_only_the_binding_regions(monkeypatch):
    # Each further control has a larger gap and less information than the second, so C stays 8.
    features = END_OF_OPTIMISM["features"] + [[Fraction(-k, 10), Fraction(1, 2)] for k in range(30)]
    monkeypatch.setattr(solver, "_MAX_BALL_PROGRAM_SIZE", 10)
    monkeypatch.setattr(solver, "_MAX_EXHAUSTIVE_PROGRAM_SIZE", 0)
    constant = prove_bound(av.Instance(**GAUSSIAN, **END_OF_OPTIMISM | {"features": features}), digits=20).constant
    assert constant.lower <= 8 <= constant.upper


@pytest.mark.parametrize("top", [1, 4])
def test_many_digits_of_categorical_laws_need_no_dense_system(top, monkeypatch):
    monkeypatch.setattr(solver, "_MAX_DENSE_BALL_COLUMNS", 0)
    monkeypatch.setattr(solver, "_MAX_EXHAUSTIVE_PROGRAM_SIZE", 0)
    means = [Fraction(mean, 10) for mean in (1, 9, 3, 4, 7, 5)]
    laws = [[1 - mean, mean] for mean in means]
    options = {"goal": "top-m", "top": top, "digits": 20}
    categorical = av.Instance([laws], family="categorical", structure="unstructured")
    bernoulli = av.Instance([means], family="bernoulli", structure="unstructured")
    assert_intervals_meet(prove_bound(categorical, **options), prove_bound(bernoulli, **options))
