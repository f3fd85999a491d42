"""Close entries are read as equal or rejected, whatever the other rows are."""

import json
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import ata_verify as av
from ata_verify.identification.system import System

BERNOULLI, GAUSSIAN = {"family": "bernoulli"}, {"family": "gaussian", "variance": 1}
FORMS = {
    "array": lambda rows: rows,
    "widened": lambda rows: rows.astype(float),
    "shortest": lambda rows: rows.astype(str).tolist(),
    "%.7g": lambda rows: np.char.mod("%.7g", rows).tolist(),
    "%.8f": lambda rows: np.char.mod("%.8f", rows).tolist(),
    "%.9g": lambda rows: np.char.mod("%.9g", rows).tolist(),
    "%.15g": lambda rows: np.char.mod("%.15g", rows).tolist(),
    "%.18e": lambda rows: np.char.mod("%.18e", rows).tolist(),
}


def try_convert(rows, **keys):
    """Return the instance, or None if it is rejected as ambiguous."""
    try:
        return av.Instance(rows, **keys)
    except av.InputError as error:
        assert "may be one number" in str(error)
        return None


def compare_first_entries(rows, **keys):
    instance = try_convert(rows, **keys)
    return None if instance is None else instance.get_means(0)[0] == instance.get_means(1)[0]


@pytest.mark.parametrize(
    ("filename", "text", "entries"),
    [
        ("a.csv", "model,A,B\nm1,0.3,0.2\nm2,0.30000004,0.5\n", "is 0.3 and .* is 0.30000004:"),
        ("a.csv", "model,A,B,C\nm1,1/3,0.333333,0.1\n", "is 1/3 and .* is 0.333333:"),
        ("a.csv", "model,A,B\nm1,0.6667,0.1\nm2,2/3,0.9\n", "is 0.6667 and .* is 2/3:"),
        ("a.csv", "model,A,B\nm1,0.142857,0.1\nm2,0.14285714285714285,0.9\n", "is 0.142857 and"),
        ("a.toml", 'controls = ["A", "B"]\n[parameters]\nm1 = ["1/3", 0.333333]\n', "is 1/3 and .* is 0.333333:"),
        ("a.json", '{"controls": ["A"], "parameters": {"a": [0.3], "b": [0.30000004]}}', "is 0.30000004:"),
    ],
)
def test_possible_rounding_is_rejected_unless_as_written(tmp_path, filename, text, entries):
    path = tmp_path / filename
    path.write_text(text)
    with pytest.raises(av.InputError, match=f"{entries}.*as_written=True"):
        av.load(path, **BERNOULLI)
    instance = av.load(path, as_written=True, **BERNOULLI)
    assert len(instance.laws) == instance.law_index.size


def test_serialized_decimals_are_exact(tmp_path):
    rows = {"(0.1, 0.2)": ["0.3", "1/3", "0.333333"], "b": ["0.30000004", "0.5", "0.5000001"]}
    document = {"family": "bernoulli", "controls": ["A", "B", "C"], "parameters": rows}
    path = tmp_path / "instance.json"
    path.write_text(json.dumps(document))
    assert av.Instance(**document).to_dict() == av.load(path).to_dict() == document


@pytest.mark.parametrize("row", [["0.5", "0.500001"], ["1/3", "0.33"], ["1/3", "0.333335"], ["0.5", "0.500000001"]])
def test_clearly_different_entries_stay_different(row):
    assert av.Instance([row], **BERNOULLI).get_means(0) == tuple(map(Fraction, row))


def test_many_deliberate_near_ties_are_not_merged():
    assert try_convert([[f"0.{k}", f"0.{k}00001"] for k in range(10, 99)], **BERNOULLI) is None


@pytest.mark.parametrize("form", FORMS)
def test_float32_linear_example_is_exact_or_rejected(form):
    axis = np.linspace(0, 1, 11, dtype=np.float32)
    rows = np.array([[a, b, np.float32(0.7) * a + np.float32(0.7) * b] for a, b in product(axis, axis)])
    exact = [[Fraction(a, 10), Fraction(b, 10), Fraction(7 * (a + b), 100)] for a, b in product(range(11), repeat=2)]
    instance = try_convert(FORMS[form](rows), **GAUSSIAN)
    assert instance == av.Instance(exact, **GAUSSIAN) or (instance is None and form not in ("array", "widened"))


@pytest.mark.parametrize("form", FORMS)
def test_adjacent_float32_values_are_equal_among_random_rows(form):
    rows = np.random.default_rng(0).random((30_000, 2), dtype=np.float32)
    rows[:2, 0] = 0.7234567, np.nextafter(np.float32(0.7234567), np.float32(1))
    assert compare_first_entries(FORMS[form](rows[:2]), **BERNOULLI) in (True, None)
    # Seven digits do not show whether the values are float32.
    assert compare_first_entries(FORMS[form](rows), **BERNOULLI) is (None if form == "%.7g" else True)


@pytest.mark.parametrize("decimal_count", [7, 8, 9])
def test_random_decimals_are_never_merged(decimal_count):
    rows = np.random.default_rng(0).random((3000, 12)).round(decimal_count)
    instance = try_convert(rows, **BERNOULLI)
    if decimal_count == 7:
        assert instance is None
    else:
        assert instance == av.Instance(rows, as_written=True, **BERNOULLI)
    rows[:2, 0] = 0.3, 0.30000004
    assert try_convert(rows, **BERNOULLI) is None


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    value=st.sampled_from([0, 0.3, 0.5, 1 / 3, 0.01]) | st.floats(1e-3, 0.9),
    distance=st.sampled_from([1, 2, 3, 5, 8, 16, 40, 200, 5000]),
    dtype=st.sampled_from([np.float32, np.float64]),
    form=st.sampled_from(list(FORMS)),
    row_count=st.sampled_from([1, 20, 600]),
    scale=st.sampled_from([0.01, 1, 1000]),
)
@example(value=0, distance=1, dtype=np.float32, form="shortest", row_count=20, scale=1)
@example(value=0, distance=5000, dtype=np.float64, form="array", row_count=20, scale=1000)
def test_appending_rows_never_reverses_a_reading(value, distance, dtype, form, row_count, scale):
    pair = np.array([[value, 0.95], [value + distance * np.finfo(dtype).eps / 2, 0.97]], dtype=dtype)
    others = (scale * np.random.default_rng(row_count).random((row_count, 2))).astype(dtype)
    alone = compare_first_entries(FORMS[form](pair), **GAUSSIAN)
    appended = compare_first_entries(FORMS[form](np.vstack((pair, others))), **GAUSSIAN)
    assert {alone, appended} != {True, False}


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("slope", [np.pi / 40, 0.1, 2**0.5 / 30])
def test_means_may_meet_lipschitz_constant_up_to_rounding(dtype, slope):
    means = dtype(0.03) + dtype(slope) * np.arange(9, dtype=dtype)
    instance = av.Instance([means], structure="lipschitz", lipschitz=slope, **BERNOULLI)
    assert float(instance.model_class.constant) == pytest.approx(slope, rel=100 * float(np.finfo(dtype).eps))
    assert av.Instance(**instance.to_dict()) == instance
    with pytest.raises(av.InputError, match="not Lipschitz"):
        av.Instance([means], structure="lipschitz", lipschitz=slope * 0.9999, **BERNOULLI)


def test_exact_means_must_meet_lipschitz_constant_exactly():
    with pytest.raises(av.InputError, match="not Lipschitz"):
        av.Instance([[0, Fraction(1, 10) + Fraction(1, 10**20)]], structure="lipschitz", lipschitz=0.1, **BERNOULLI)


def test_system_coefficients_are_recovered():
    assert repr(System([0.1 + 0.2, 1], [1, 0.3])) == "System(['3/10', '1'], ['1', '3/10'])"
    assert repr(System(np.float32([0.3, 1 / 3]).tolist(), [1])) == "System(['3/10', '1/3'], ['1'])"
    assert System([np.pi * 1e-18, np.e * 1e-18], [1]).scale == Fraction(repr(np.pi * 1e-18))


@pytest.mark.parametrize("shape", [(300, 2), (100, 50), (600, 5)])
def test_float32_chain_that_chance_does_not_explain_is_rejected(shape):
    rows = np.random.default_rng(0).random(shape, dtype=np.float32)
    rows[:2, 0] = 0.72345674, 0.72345746
    assert compare_first_entries(rows, **BERNOULLI) is False
    rows[2, 0] = 0.72345716  # Within rounding error of both.
    assert compare_first_entries(rows, **BERNOULLI) is None
