"""Recovery of exact values from rounded floats."""

import pickle
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

import ata_verify as av

BERNOULLI, GAUSSIAN = {"family": "bernoulli"}, {"family": "gaussian", "variance": 1}
CATEGORICAL = {"family": "categorical"}


def compute_constant(rows, name="t0", **keys):
    return float(av.solve(av.Instance(rows, **keys), [name])[name].constant)


def test_rounding_error_does_not_empty_B():
    assert compute_constant([[0.3, 0.2], [0.1 + 0.2, 0.5]], **BERNOULLI) == pytest.approx(0.518820856894757, rel=1e-14)


@pytest.mark.parametrize("dtype", [float, np.float32])
def test_close_short_decimals_stay_distinct(dtype):
    assert compute_constant(np.array([[0.5, 0.4], [0.500001, 0.6]], dtype=dtype), **BERNOULLI) == 0


@pytest.mark.parametrize("steps", [10, 30, 100])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("convert_rows", [np.array, list, np.ndarray.tolist], ids=["array", "rows", "lists"])
def test_float_grid_equals_exact_grid(steps, dtype, convert_rows):
    axis = np.linspace(0, 1, steps + 1, dtype=dtype)
    rows = np.array(list(product(axis, axis))) @ np.array([[1, 0, 0.7], [0, 1, 0.7]], dtype=dtype)
    exact = [
        [Fraction(a, steps), Fraction(b, steps), Fraction(7 * (a + b), 10 * steps)]
        for a, b in product(range(steps + 1), repeat=2)
    ]
    actual = av.Instance(convert_rows(rows), **GAUSSIAN)
    expected = av.Instance(exact, **GAUSSIAN)
    assert (actual.law_index == expected.law_index).all()
    assert actual == expected or (dtype, steps) == (np.float32, 30)  # Seven digits cannot identify 217/300.


def test_from_function_recovers_exact_values_and_names():
    axis = np.linspace(0, 1, 11)
    instance = av.Instance.from_function(lambda a, b: [a, b, 0.7 * a + 0.7 * b], {"a": axis, "b": axis}, **GAUSSIAN)
    assert av.solve(instance, ["a=0.3,b=0.2"])["a=0.3,b=0.2"].constant.lower == 10
    points = av.Instance.from_function(lambda p: np.eye(2) @ p, [(0.1, 0.2), (0.1 + 0.2, 1)], **GAUSSIAN)
    assert points.parameters == ("(0.1, 0.2)", "(0.3, 1)")


@pytest.mark.parametrize(
    ("value", "keys", "expected"),
    [
        (1 / 3, BERNOULLI, Fraction(1, 3)),
        ("0.142857142857143", BERNOULLI, Fraction(1, 7)),
        ("0.33333333333333333333", BERNOULLI, Fraction(1, 3)),
        (1 - 0.9999, BERNOULLI, Fraction(1, 10_000)),
        (1 - 0.7 - 0.3, BERNOULLI, 0),
        (1 - 0.9 - 0.1, BERNOULLI, 0),
        (0.1 * 3 / 0.3, BERNOULLI, 1),
        (np.cos(np.pi / 2), GAUSSIAN, 0),
        (3 * 1e-20, GAUSSIAN, Fraction(3, 10**20)),
        (110 * 1.1, {"family": "poisson"}, 121),
    ],
)
def test_rounded_value_is_recovered_and_reported(value, keys, expected):
    instance = av.Instance([[value, 0.5]], **keys)
    assert instance.get_means(0)[0] == expected
    assert instance.readings[0].startswith(f"parameter 't0', control 'u0': {value} is read as ")


@pytest.mark.parametrize("keys", [BERNOULLI, GAUSSIAN, {"family": "exponential"}], ids=str)
@pytest.mark.parametrize(
    "row",
    [
        [0.5, 0.5 + 1e-12],
        [np.pi / 10, np.pi / 10 + 1e-12],
        ["1/2", Fraction(1, 2) + Fraction(1, 10**20)],
        ["1/3", "3333333333333333/10000000000000000"],
        [1, np.pi * 1e-20, np.e * 1e-20],
        [1, 1e-20, 2e-20],
        np.exp(-(np.arange(12.0) ** 2) / 2).tolist(),
    ],
)
def test_different_values_stay_different(row, keys):
    instance = av.Instance([row], **keys)
    assert instance.get_means(0) == tuple(Fraction(str(value)) for value in row)
    assert not instance.readings


def test_random_float64_values_are_unchanged():
    rows = np.random.default_rng(0).random((5000, 10))
    instance = av.Instance(rows, **BERNOULLI)
    assert len(instance.laws) == len(np.unique(rows))
    assert instance.get_means(7) == tuple(Fraction(str(value)) for value in rows[7])


def test_two_roundings_of_an_irrational_are_merged():
    instance = av.Instance([[0.5**0.5, 0.1], [1 / 2**0.5, 0.9]], **BERNOULLI)
    assert av.solve(instance)["t0"].B == ("t1",)


@pytest.mark.parametrize(
    "column",
    [
        [0.5, 0.500000000000001],
        ["0.5", "0.50000000000000000001"],
        [np.pi / 10, np.pi / 10 + 1e-14],
        [Fraction(1, 2) + Fraction(1, 10**20), Fraction(1, 2), 0.5000000000000001],
    ],
)
def test_ambiguous_pair_error_names_both_entries(column):
    rows = [[value, 0.1] for value in column]
    with pytest.raises(av.InputError, match=r"'t\d', control 'u0' is .* and parameter 't\d', control 'u0' is"):
        av.Instance(rows, **BERNOULLI)
    assert len(av.Instance(rows, **BERNOULLI, as_written=True).laws) == len(column) + 1


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("shape", [(49, 5, 4), (300, 5, 60)])
@pytest.mark.parametrize("concentration", [0.05, 1])
def test_full_precision_probabilities_are_normalised(dtype, shape, concentration):
    rows = np.random.default_rng(1).dirichlet(np.full(shape[2], concentration), shape[:2]).astype(dtype)
    instance = av.Instance(rows, **CATEGORICAL)
    assert all(sum(law) == 1 for law in instance.laws)
    assert np.allclose(np.array(instance.get_law(3, 2), dtype=float), rows[3, 2], rtol=1e-5, atol=1e-44)
    assert any("normalised" in reading for reading in instance.readings)
    assert instance.get_means(3)[2] == sum(x * p for x, p in enumerate(instance.get_law(3, 2)))


def test_tail_probabilities_are_preserved():
    instance = av.Instance([[[0.5, 0.5, 1e-20], [0.5, 0.5, 0], [0.5, 0.5, 2e-20]]], **CATEGORICAL)
    assert [instance.get_law(0, u)[2] for u in range(3)] == [Fraction(1, 10**20), 0, Fraction(2, 10**20)]
    assert instance.is_optimal.tolist() == [[False, False, True]]
    for p in (0.5, 0.3):
        assert min(av.Instance([[binom.pmf(range(61), 60, p)]], **CATEGORICAL).get_law(0, 0)) > 0


def test_rows_equal_after_normalisation_are_one_law():
    instance = av.Instance([[[1.0, 1e-20]], [[1 - Fraction(1, 10**20), Fraction(1, 10**20)]]], **CATEGORICAL)
    assert len(instance.laws) == 1


def test_variances_rewards_and_positions_are_recovered():
    assert av.Instance([[0]], family="gaussian", sd=2**0.5).variance == (2,)
    assert av.Instance([[0]], family="gaussian", variance=0.1**2).variance == (Fraction(1, 100),)
    assert av.Instance([[0.5]], rewards=[0, 0.1 + 0.2], **BERNOULLI).rewards == ((0, Fraction(3, 10)),)
    line = np.linspace(0, 1, 11)
    av.Instance([line], structure="lipschitz", lipschitz=1, positions=line, **BERNOULLI)


MEANS = st.floats(0, 1) | st.fractions(0, 1, max_denominator=10**20) | st.sampled_from([0.1 + 0.2, "0.3", 1 / 3])


@given(st.lists(st.tuples(MEANS, MEANS), min_size=1, max_size=5), st.sampled_from([None, [1, -2], [5, 5]]))
def test_instance_round_trips_and_ranks_means_exactly(rows, rewards):
    try:
        instance = av.Instance(rows, rewards=rewards, **BERNOULLI)
    except av.InputError as error:
        assert "may be one number" in str(error)
        instance = av.Instance(rows, rewards=rewards, as_written=True, **BERNOULLI)
    reloaded = av.Instance(**instance.to_dict())
    assert reloaded == instance == pickle.loads(pickle.dumps(instance))
    assert not reloaded.readings and list(reloaded.laws) == list(instance.laws)
    assert len(set(instance.laws)) == len(instance.laws)
    assert list(instance.mean_levels) == sorted(set(instance.mean_levels))
    for theta, row in enumerate(rows):
        for u, value in enumerate(row):
            law = instance.get_law(theta, u)
            assert abs(law[1] - Fraction(value)) < 1e-14
            assert instance.get_means(theta)[u] == sum(p * r for p, r in zip(law, instance.rewards[u], strict=True))


@pytest.mark.parametrize("extreme", ["0", "-0.0", "1e-350", "1e350", "1/3", "0.12345678901234"])
def test_many_short_decimals_are_exact(extreme):
    texts = [extreme, *(f"{index}.{index % 97}e-3" for index in range(1, 20_000))]
    instance = av.Instance([texts], family="gaussian", sd=1, structure="unstructured")
    assert instance.get_means(0)[:500] == tuple(map(Fraction, texts[:500]))
