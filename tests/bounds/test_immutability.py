"""Results are frozen values, although those without rows share objects."""

import pickle
from dataclasses import FrozenInstanceError, asdict, replace
from fractions import Fraction

import pytest

import ata_verify as av


@pytest.fixture
def bounds():
    # C(t0) = gap / divergence = 1 / (2² / 2). No other parameter has an alternative.
    return av.solve(av.Instance([[1, 0], [1, 2], [1, 3]], family="gaussian", variance=1))


@pytest.mark.parametrize("attribute", ["theta", "solution", "constant", "other"])
def test_assignment_to_a_bound_raises(bounds, attribute):
    region_bound = av.sample_complexity([1, 0], family="gaussian", variance=1)
    for bound in (*bounds.values(), region_bound):
        with pytest.raises(FrozenInstanceError):
            setattr(bound, attribute, 0)


def test_replace_does_not_keep_the_previous_constant(bounds):
    solved, empty = bounds["t0"], bounds["t1"]
    assert (solved.constant, empty.constant) == (Fraction(1, 2), 0)
    assert replace(empty, theta=0, solution=solved.solution).constant == Fraction(1, 2)
    assert replace(solved, theta=1, solution=empty.solution).constant == 0


def test_results_can_be_pickled_and_converted_to_dictionaries(bounds):
    copies = pickle.loads(pickle.dumps(bounds.values()))
    assert [bound.constant for bound in copies] == [Fraction(1, 2), 0, 0]
    assert [bound.constant.exact for bound in copies] == [Fraction(1, 2), 0, 0]
    assert [asdict(bound)["solution"]["rates"] for bound in copies] == [{1: Fraction(1, 2)}, {}, {}]


def test_an_empty_bound_cannot_be_altered_through_another(bounds):
    bound, other = bounds["t1"], bounds["t2"]
    form = bound.constant.closed_form
    form.divergences["I1"] = bound.rates["u1"] = bound.dual["t0"] = Fraction(1)
    for entries in (bound.solution.rates, bound.solution.dual):
        with pytest.raises(TypeError):
            entries[0] = Fraction(1)
    for shared, attribute in ((bound.solution, "upper"), (bound.constant, "upper"), (form, "text")):
        with pytest.raises(FrozenInstanceError):
            setattr(shared, attribute, 1)
    assert (other.rates, other.dual, other.alpha, other.constant.closed_form.divergences) == ({}, {}, None, {})
    assert other.to_dict()["constant"] == {"lower": "0", "upper": "0", "exact": "0"}
