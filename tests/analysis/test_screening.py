"""Statements about the largest or nearest item hold over all parameters."""

from fractions import Fraction
from itertools import product
from math import log

import numpy as np
import pytest

import ata_verify as av
from ata_verify.analysis import answer_analysis, instance_analysis, near_confusions, neighbour_index
from ata_verify.analysis.answer_screening import AnswerScreen
from ata_verify.analysis.screening import compute_upper_bounds
from ata_verify.analysis.validation import format_near_confusion_note
from ata_verify.bounds.program_builder import ProgramBuilder
from ata_verify.render.graph.style import build_node_labels
from ata_verify.render.text.validation import format_validation


def compute_kl(p, q):
    return p * log(p / q) + (1 - p) * log((1 - p) / (1 - q))


def make_bernoulli(rows):
    return av.Instance(rows, family="bernoulli")


@pytest.fixture(scope="module")
def instance_with_outliers():
    """t400 has the largest C, and t402 the longest horizon, with a C outside the ten largest."""
    rng = np.random.default_rng(5)
    rows = np.column_stack([np.ones(400), rng.integers(-40, 40, (400, 2)) / 10 + 0.05, np.full(400, -9)]).tolist()
    rows += [[1, 0.999, -20, -9], [1, 1.001, -20, -9]]
    rows += [[1, -30, -30, 0.99999999], [1, -30, -30, 1.001]]
    return av.Instance(rows, family="gaussian", variance=1)


def test_screening_keeps_the_largest_constants_and_the_longest_horizon(instance_with_outliers, monkeypatch):
    expected = av.validate(instance_with_outliers)
    monkeypatch.setattr(instance_analysis, "MAX_UNSCREENED_ENTRIES", 0)
    actual = av.validate(instance_with_outliers)
    assert sum(summary.constant is None for summary in actual.parameters.values()) > 50
    assert actual.parameters["t400"].constant == Fraction(1, 1000) / (Fraction(2, 1000) ** 2 / 2)
    assert format_validation(actual).split("Showing")[0] == format_validation(expected).split("Showing")[0]
    assert [finding.parameters for finding in actual.findings if finding.code == "horizon"] == [("t402",)]


def test_the_screened_quotient_has_the_largest_constant_of_each_class(instance_with_outliers, monkeypatch):
    expected = av.confusability_graph(instance_with_outliers, quotient=True)
    monkeypatch.setattr(instance_analysis, "MAX_UNSCREENED_ENTRIES", 0)
    actual = av.confusability_graph(instance_with_outliers, quotient=True)
    assert dict(actual.nodes(data="constant")) == dict(expected.nodes(data="constant"))
    node = next(name for name, members in actual.nodes(data="members") if "t400" in members)
    assert build_node_labels(actual)[node][1] == "C up to 500"


@pytest.mark.parametrize(
    ("family", "values"),
    [
        ("bernoulli", [0, 0.2, 0.5, 0.51, 1]),
        ("poisson", [0, 1, 2, 50]),
        ("poisson", ["1e-45", "3e-45", "1e-20", "1e40"]),
        ("exponential", ["1e-42", "2e-42", "1e38", "3e38"]),
        ("exponential", ["1e-200", 1, 1 + Fraction(1, 10**100), 3, "1e200"]),
    ],
)
@pytest.mark.parametrize("refinement_count", [0, 2])
def test_upper_bounds_are_never_below_the_proved_values(family, values, refinement_count):
    instance = av.Instance([list(row) for row in product(values, repeat=3)], family=family)
    programs = ProgramBuilder(instance)
    bounds = [bound for bound in av.solve(instance, jobs=1).values() if bound.B]
    assert len(bounds) > 20
    for bound in bounds:
        upper_bounds = compute_upper_bounds(programs, np.array([bound.theta]), refinement_count)
        assert upper_bounds.constants.item() >= bound.solution.lower
        assert upper_bounds.total_rates.item() >= sum(bound.solution.rates.values())


def test_screening_matches_solving_everything_when_B_exceeds_the_working_set(monkeypatch):
    rng = np.random.default_rng(7)
    instance = make_bernoulli(np.column_stack([rng.choice(rng.uniform(0.1, 0.9, 4).round(3), 300) for _ in range(6)]))
    bounds = av.solve(instance, jobs=1)
    monkeypatch.setattr(instance_analysis, "MAX_UNSCREENED_ENTRIES", 0)
    monkeypatch.setattr("ata_verify.analysis.screening.ROWS_PER_REFINEMENT", 4)
    constants = [summary.constant for summary in av.validate(instance).parameters.values()]
    assert None in constants
    assert sorted(filter(None, constants))[-10:] == sorted(bound.constant.upper for bound in bounds.values())[-10:]
    for _, node in av.confusability_graph(instance, quotient=True).nodes.items():
        assert node["constant"] == pytest.approx(max(float(bounds[name].constant) for name in node["members"]))


GOALS = [{"goal": "best-arm"}, {"goal": "top-m", "top": 2}, {"goal": "threshold", "threshold": 0.5}]


@pytest.mark.parametrize(
    ("keys", "values"),
    [
        ({"family": "bernoulli"}, [0, 0.2, 0.5, 0.51, 1]),
        ({"family": "bernoulli"}, ["0.499999", "0.4999999", "0.5000001", "0.500001"]),
        ({"family": "gaussian", "variance": [1, 1e-6, 1e6]}, [-1000, -1, 1, "1.001"]),
        ({"family": "categorical"}, [[1, 0, 0], [0.7, 0.3, 0], [0.2, 0.3, 0.5], [0, 0.1, 0.9]]),
        ({"family": "poisson"}, ["1e-45", "3e-45", "1e-20", "1e40"]),
        ({"family": "exponential"}, ["1e-200", 1, 1 + Fraction(1, 10**100), "1e200"]),
    ],
)
@pytest.mark.parametrize("goal", GOALS[::2])
def test_upper_bounds_on_the_sample_complexity_are_valid_and_infinite_where_it_is_zero(keys, values, goal):
    instance = av.Instance([list(row) for row in product(values, repeat=3)], as_written=True, **keys)
    bounds = list(av.solve(instance, jobs=1, digits=6, **goal).values())
    screen = AnswerScreen(bounds[0].programs, ~np.isin(instance.parameters, [bound.name for bound in bounds]))
    for refinement_count in (0, 2):
        upper_bounds = screen.compute_upper_bounds(np.array([bound.theta for bound in bounds]), refinement_count)
        for bound, upper_bound in zip(bounds, upper_bounds.tolist(), strict=True):
            assert upper_bound >= (bound.solution.lower or np.inf)


@pytest.mark.parametrize("goal", GOALS)
def test_screening_keeps_the_largest_sample_complexities(goal, monkeypatch):
    instance = make_bernoulli(np.random.default_rng(7).integers(1, 40, (300, 4)) / 40)
    expected, expected_graph = av.validate(instance, **goal), av.confusability_graph(instance, quotient=True, **goal)
    monkeypatch.setattr(instance_analysis, "MAX_UNSCREENED_ENTRIES", 0)
    actual, actual_graph = av.validate(instance, **goal), av.confusability_graph(instance, quotient=True, **goal)
    assert sum(summary.constant is None for summary in actual.parameters.values()) > 200
    assert format_validation(actual).split("Showing")[0] == format_validation(expected).split("Showing")[0]
    assert [finding.code for finding in actual.findings if finding not in expected.findings] == ["sampled"]
    assert dict(actual_graph.nodes(data="constant")) == dict(expected_graph.nodes(data="constant"))


def test_too_many_entries_to_screen_are_refused(monkeypatch):
    monkeypatch.setattr(instance_analysis, "MAX_UNSCREENED_ENTRIES", 0)
    monkeypatch.setattr(answer_analysis, "MAX_SOLVED_ENTRIES", 4)
    monkeypatch.setattr(answer_analysis, "MAX_SCREENED_TERMS", 14)
    with pytest.raises(av.InputError, match="2 parameters have up to 8 entries, past the limit of 7"):
        av.validate(make_bernoulli([[0.1, 0.2], [0.2, 0.1]]), goal="best-arm")


@pytest.mark.parametrize("family", ["bernoulli", "categorical"])
def test_ineligible_neighbours_do_not_mask_the_nearest_confusion(family, monkeypatch):
    # The 40 laws closest to t0's belong to parameters whose best mean is below t0's.
    rows = [[Fraction(1, 2), Fraction(2, 5)], [Fraction(499, 1000), Fraction(3, 5)]]
    rows += [[Fraction(1, 2) - Fraction(2 * k, 10**6), Fraction(1, 2) - Fraction(k, 10**6)] for k in range(1, 41)]
    if family == "categorical":
        rows = [[[(1 - p) / 2, (1 - p) / 2, p] for p in row] for row in rows]
    monkeypatch.setattr(near_confusions, "_MAX_SCANNED_PAIRS", 0)
    summary = av.validate(av.Instance(rows, family=family), ["t0"]).parameters["t0"]
    assert (summary.nearest, summary.samples) == ("t1", pytest.approx(log(100) / compute_kl(0.5, 0.499)))


def test_the_indexed_search_equals_a_full_scan_with_ties(monkeypatch):
    programs = ProgramBuilder(make_bernoulli(np.random.default_rng(6).integers(480, 510, (200, 3)) / 1000))
    expected = {
        n.theta: n.samples for theta in range(200) for n in near_confusions.find_near_confusions(programs, theta)[:1]
    }
    monkeypatch.setattr(near_confusions, "_MAX_SCANNED_PAIRS", 0)
    monkeypatch.setattr(neighbour_index, "_MAX_BATCH_PAIRS", 3)
    assert {n.theta: n.samples for n in near_confusions.find_nearest_confusions(programs, range(200))} == pytest.approx(
        expected
    )


@pytest.mark.parametrize("family", ["bernoulli", "gaussian", "poisson", "exponential"])
def test_float_estimates_of_the_samples_equal_the_proved_ones(family, monkeypatch):
    means = [Fraction(1, 3), Fraction(1, 10**5), 1 - Fraction(1, 10**5)]
    shifts = [Fraction(sign, 10**exponent) for sign in (1, -1) for exponent in (6, 9, 20)]
    rows = [[mean + shift, Fraction(1, 10**9)] for mean in means for shift in shifts]
    rows += [[mean, 1] for mean in (*means, Fraction(33, 100), 1 - Fraction(1, 10**16))]
    instance = av.Instance(rows, family=family, **({"variance": [3, 1]} if family == "gaussian" else {}))

    def list_samples():
        confusions = [near_confusions.find_near_confusions(ProgramBuilder(instance), theta) for theta in range(18)]
        return {(item.theta, item.other): item.samples for items in confusions for item in items}

    expected = list_samples()
    monkeypatch.setattr(near_confusions, "_MAX_PROVED_LAWS", 0)
    assert len(expected) >= 18 and list_samples() == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("pair_count", [5, 150])
def test_insignificant_pairs_do_not_mask_a_significant_pair(pair_count):
    rows = [[0.5, 0.4], [0.500001, 0.6]]
    for k in range(pair_count):  # The alternative is at infinite divergence, so it cannot raise C.
        mean = Fraction(7, 10) + Fraction(k, 1000)
        rows += [[mean, 0.1], [mean + Fraction(1, 10**9), 1]]
    note = format_near_confusion_note(make_bernoulli(rows))
    assert "'t0' is near-confusable with 't1'" in note and f"{0.1 / compute_kl(0.4, 0.6):.5f}, not 0" in note


def test_closer_insignificant_alternatives_do_not_mask_a_significant_one():
    rows = [[0.5, 0.4], [0.501, 0.6], [0.5, 0.8]] + [[Fraction(1, 2) + Fraction(k, 10**9), 0.9] for k in range(1, 301)]
    instance, expected = make_bernoulli(rows), 0.1 / compute_kl(0.4, 0.6)
    assert "'t0' is near-confusable with 't1'" in format_near_confusion_note(instance, bounds=av.solve(instance))
    assert float(av.validate(instance, ["t0"]).parameters["t0"].constant_if_equal) == pytest.approx(expected)


def test_the_note_names_the_largest_increase():
    rows = [[0.2, 0.1], [Fraction("0.2000001"), 0.9], [0.5, 0.4], [0.501, 0.6]]
    assert "'t2' is near-confusable with 't3'" in format_near_confusion_note(make_bernoulli(rows))


def test_a_truncated_constant_if_equal_is_labelled_and_is_complete_for_a_named_parameter(monkeypatch):
    monkeypatch.setattr("ata_verify.analysis.validation.confusion_checks._MAX_CONVERTED_LAWS", 0)
    instance = make_bernoulli(
        [[0.5, 0.4], [0.501, 0.6]] + [[Fraction(1, 2) + Fraction(k, 10**9), 0.9] for k in range(1, 301)]
    )
    for parameters, wording, alternative_mean in ((None, "the nearest 200", 0.9), (["t0"], "they", 0.6)):
        result = av.validate(instance, parameters)
        assert any(f"If {wording} were equal" in finding.message for finding in result.findings)
        assert float(result.parameters["t0"].constant_if_equal) == pytest.approx(
            0.1 / compute_kl(0.4, alternative_mean)
        )
