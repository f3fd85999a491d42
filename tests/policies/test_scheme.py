import random
from collections import Counter
from fractions import Fraction
from math import sqrt

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ata_verify import InputError, Instance
from ata_verify.policies.protocol import make_task
from ata_verify.policies.scheme import BRANCHES, Scheme
from ata_verify.policies.scheme.likelihood import LikelihoodRatio, LogRatioTable
from ata_verify.policies.scheme.neighbourhoods import NO_LAW, Neighbourhoods
from tests.policies.cases import CASES, MIXED, PAIR, make_bernoulli_instance
from tests.policies.oracle import Oracle


def compare_with_oracle(task, thetas, steps, rng):
    """Compare the scheme with the oracle under each true parameter in turn, and count the branches."""
    scheme, oracle, branch_counts = Scheme(task), Oracle(task), Counter()
    state = oracle.initial_state
    for theta in thetas:
        for _ in range(steps):
            branch, probabilities, state, drawing_theta = oracle.select_control(state)
            u = scheme.select()
            assert scheme.branch == branch
            assert u in probabilities
            law = task.probabilities[theta][u]
            (x,) = rng.choices(range(len(law)), law)
            scheme.observe(u, x)
            state = oracle.observe(state, drawing_theta, u, x)
            branch_counts[branch] += 1
    return branch_counts


def test_every_choice_agrees_with_the_table_and_every_branch_is_reached():
    rng, branch_counts = random.Random(1), Counter()
    for instance in CASES.values():
        for seed in range(12):
            task = make_task(instance, seed, exponent=rng.choice([1.01, 2.0, 3.5]))
            thetas = [0, *rng.choices(range(len(instance.parameters)), k=2)]
            branch_counts += compare_with_oracle(task, thetas, 150, rng)
    assert min(branch_counts[branch] for branch in BRANCHES) >= 20


def test_a_smaller_epsilon_is_used():
    task = make_task(PAIR, epsilon=[Fraction(1, 10), Fraction(1, 20)])
    assert compare_with_oracle(task, [0], 600, random.Random(2))["C3"] > 10
    assert Scheme(make_task(PAIR), epsilon="1/20", exponent="3/2").epsilon == (Fraction(1, 20),) * 2


def test_a_measure_on_the_boundary_is_outside():
    assert abs(0.5 - 0.4) < 0.1  # Floats would call it inside.
    scheme = Scheme(make_task(make_bernoulli_instance([0.5, 0.4], [0.5, 0.6])))
    for control, state in [(0, 1), (1, 0), (1, 1)]:
        scheme.observe(control, state)
    scheme.select()
    assert scheme.branch == "C3"


def test_draws_follow_alpha():
    task = make_task(MIXED)
    # One alternative for each control, so c(u) = 1 / I(u).
    rates = [1 / (p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q))) for p, q in [(0.1, 0.9), (0.3, 0.8)]]
    probability, draws = rates[0] / sum(rates), Counter()
    for seed in range(4000):
        scheme = Scheme(task.with_seed(seed))
        for control, ones in enumerate([6, 1, 3]):
            for i in range(10):
                scheme.observe(control, int(i < ones))
        draws[scheme.select(), scheme.branch] += 1
    assert set(draws) == {(1, "C2first"), (2, "C2first")}
    assert abs(draws[1, "C2first"] - 4000 * probability) < 4.5 * sqrt(4000 * probability * (1 - probability))


@pytest.mark.parametrize("exponent", ["2", "101/100", "7/2"])
@pytest.mark.parametrize("count_difference", [-2, 0, 1, 5, 20, 38, 44])
def test_first_stage_with_k_above_lambda_is_exact(count_difference, exponent):
    likelihood = LikelihoodRatio(LogRatioTable(PAIR, 0, np.array([1]), [1]), Fraction(exponent))
    for state in [0] * (1000 + count_difference) + [1] * 1000:
        likelihood.add_sample(1, state)
    last = 1 + likelihood.count_stages_above_threshold(2, 2**100)
    with mpmath.workdps(80):
        before, after = (n * mpmath.log(n) ** mpmath.mpf(exponent) for n in (last, last + 1))
        assert before < mpmath.mpf(3) ** count_difference < after
    assert likelihood.count_stages_above_threshold(last + 1, 1) == 0


def test_lambda_is_the_minimum_ratio_when_floats_tie():
    tiny = Fraction(1, 10**20)
    instance = make_bernoulli_instance(["1/2", "1/4"], ["1/2", "3/4"], ["1/2", Fraction(3, 4) - tiny])
    likelihood = LikelihoodRatio(LogRatioTable(instance, 0, np.array([1, 2]), [1]), Fraction(2))
    for _ in range(52):
        likelihood.add_sample(1, 0)
    last = 1 + likelihood.count_stages_above_threshold(2, 2**100)
    with mpmath.workdps(80):
        least = (mpmath.mpf(3) / (1 + 4 * mpmath.mpf(10) ** -20)) ** 52
        assert last * mpmath.log(last) ** 2 < least < (last + 1) * mpmath.log(last + 1) ** 2 < 3**52


@st.composite
def draw_laws_and_counts(draw):
    states = draw(st.integers(2, 4))
    weights = st.lists(st.integers(0, 4), min_size=states, max_size=states).filter(any)
    rows = draw(st.lists(weights, min_size=1, max_size=6))
    laws = list({tuple(Fraction(w, sum(row)) for w in row): None for row in rows})
    distances = [max(abs(a - b) for a, b in zip(p, q, strict=True)) for p in laws for q in laws if p != q]
    epsilon = min(distances, default=Fraction(1)) / draw(st.sampled_from([2, 2, 3, 10]))
    scale = draw(st.sampled_from([1, 5, 12, 10**15]))
    counts = [w * scale + draw(st.integers(0, 3)) for w in draw(st.sampled_from(rows) | weights)]
    return laws, epsilon, counts


@settings(max_examples=600)
@given(draw_laws_and_counts())
def test_matched_law_is_constant_within_the_margin(case):
    laws, epsilon, counts = case

    def find_law(counts):
        measure = [Fraction(count, sum(counts)) for count in counts]
        matches = (
            i for i, law in enumerate(laws) if all(abs(q - p) < epsilon for q, p in zip(measure, law, strict=True))
        )
        return next(matches, NO_LAW)

    def find_laws_after(samples):
        return {find_law([c + samples * (x == y) for y, c in enumerate(counts)]) for x in range(len(counts))}

    law, margin = Neighbourhoods(dict(enumerate(laws)), epsilon).locate_measure(counts, sum(counts))
    assert law == find_law(counts)
    for samples in {margin, margin // 2, *range(min(margin, 30))}:
        assert find_laws_after(samples) == {law}
    if law != NO_LAW and margin < 10**25:
        assert find_laws_after(margin + 1) != {law}


def test_single_control_is_always_selected():
    scheme = Scheme(make_task(make_bernoulli_instance([0], [1], [0.5])))
    for state in (0, 1, 1, 1):
        assert scheme.select() == 0
        scheme.observe(0, state)


@pytest.mark.parametrize(
    ("instance", "options", "cause"),
    [
        (Instance([[0, 1]], family="gaussian", variance=1), {}, "finitely many states"),
        (make_bernoulli_instance([0.5, 0.4], structure="unstructured"), {}, "list of parameters"),
        (make_bernoulli_instance([0.5, 0.4], [0.5, 0.5]), {}, "'u0' and 'u1' tie under 't1'"),
        (make_bernoulli_instance([0.5, 0], [0.5, 0.6]), {}, r"\(2.5\).*'u1' has probability 0 under 't0'"),
        (PAIR, {"epsilon": 0.26}, "epsilon of 'u1' is 0.26.*at most 0.25"),
        (PAIR, {"epsilon": 0}, "above 0"),
        (PAIR, {"epsilon": [0.1]}, "1 values for 2 controls"),
        (PAIR, {"exponent": 1}, "above 1"),
    ],
)
def test_unsupported_task_error_names_the_cause(instance, options, cause):
    with pytest.raises(InputError, match=cause):
        Scheme(make_task(instance), **options)


@pytest.mark.parametrize("observation", [(2, 0), (-1, 0), (0, 2), (0, -1), (0, 0.5), (None, 0)])
def test_invalid_observation_is_rejected(observation):
    with pytest.raises(InputError, match="a state's index from 0 to 1"):
        Scheme(make_task(PAIR)).observe(*observation)
