from fractions import Fraction
from itertools import combinations
from math import gcd, inf

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from ata_verify.arithmetic.decimals import format_rational, round_decimal
from ata_verify.arithmetic.determinants import ZERO, is_determinant_zero, is_pattern_singular
from ata_verify.arithmetic.floats import RELATIVE_ERROR
from ata_verify.arithmetic.log_sum import LogSum, compute_coordinates, compute_coprime_base
from ata_verify.arithmetic.sparsity import eliminate_singletons
from ata_verify.model.divergence_table import DivergenceTable
from ata_verify.model.families import FAMILIES
from tests import oracle

fractions = st.builds(lambda x, e: x * Fraction(10) ** e, st.fractions(), st.integers(-40, 40))


@given(fractions)
def test_formatted_rationals_round_trip(x):
    assert Fraction(format_rational(x)) == x


@given(fractions, st.integers(1, 30))
def test_rounding_is_directed_and_close(x, digits):
    down, up = round_decimal(x, digits, "down"), round_decimal(x, digits, "up")
    assert down <= x <= up
    assert up - down <= abs(x) / 10 ** (digits - 1)
    assert round_decimal(x, digits) in (down, up)


@pytest.mark.parametrize("sign", [1, -1])
def test_rounding_keeps_every_digit_just_below_a_power_of_ten(sign):
    x = sign * (1 - Fraction(1, 10**20))
    assert {round_decimal(x, 3, "down"), round_decimal(x, 3, "up")} == {sign, sign * Fraction("0.999")}


@given(st.lists(st.integers(1, 10**6), max_size=8))
def test_a_coprime_base_spans_its_integers(integers):
    base = compute_coprime_base(integers)
    assert all(gcd(a, b) == 1 for a, b in combinations(base, 2))
    for n, vector in zip(integers, compute_coordinates([LogSum.log(Fraction(n)) for n in integers]), strict=True):
        assert sympy.prod(b ** int(power) for b, power in vector.items()) == n


def test_signs_of_sums_that_cancel_almost_or_exactly():
    large = 10**80 + 7
    assert (LogSum.log(Fraction(large * large)) - LogSum.log(Fraction(large), Fraction(2))).get_sign() == 0
    assert (LogSum.log(Fraction(large * large + 1)) - LogSum.log(Fraction(large), Fraction(2))).get_sign() == 1
    assert (LogSum.log(Fraction(large + 1, large)) - LogSum(Fraction(1, large))).get_sign() == -1


@settings(max_examples=300)
@given(st.integers(1, 4), st.randoms(use_true_random=True))
def test_formal_zeros_against_sympy(size, random):
    a, b, c = sympy.symbols("a b c")
    values = [{2: Fraction(1)}, {3: Fraction(1)}, {2: Fraction(1), 3: Fraction(1)}, {2: Fraction(-2)}, {1: Fraction(1)}]
    expressions = [a, b, a + b, -2 * a, c, 0]
    choices = random.sample([ZERO, *range(5)], random.randint(2, 4))
    pattern = tuple(tuple(random.choices(choices, k=size)) for _ in range(size))
    singular = sympy.Matrix([[expressions[v] for v in row] for row in pattern]).det(method="laplace").expand() == 0
    assert is_determinant_zero(pattern, values) == singular
    assert singular or not is_pattern_singular(pattern)
    assert singular or eliminate_singletons(np.array(pattern) != ZERO) is not None


def test_zero_determinant_that_requires_elimination():
    # A skew-symmetric matrix of odd order is singular, with no rational relation among its rows.
    values = [{b: Fraction(sign)} for b in (2, 3, 5) for sign in (1, -1)]
    assert is_determinant_zero(((ZERO, 0, 2), (1, ZERO, 4), (3, 5, ZERO)), values) is True


@pytest.mark.parametrize("name", ["bernoulli", "gaussian", "poisson", "exponential"])
@pytest.mark.parametrize(
    ("unused_laws", "has_floats"), [(0, True), (3000, False), (3000, True)], ids=["tabulated", "direct", "vectorized"]
)
def test_float_divergences_keep_their_stated_accuracy(name, unused_laws, has_floats):
    family, third = FAMILIES[name], Fraction(1, 3)
    means = [third + Fraction(1, 10**e) for e in range(1, 22, 2)] + [
        third,
        Fraction(1, 10**30),
        1 - Fraction(1, 10**30),
        Fraction(1),
    ]
    means += [1 - Fraction(k, 10**e) for e in (2, 3, 9) for k in (1, 3)] + [Fraction(k, 10**9) for k in (1, 3)]
    means += [Fraction(0)] * (name != "exponential")
    laws = [
        family.build_law((m,), Fraction(2) if family.has_variance else None)
        for m in means + [Fraction(k + 1, 7919) for k in range(unused_laws)]
    ]
    indices = np.arange(len(means))
    law_floats = np.array(laws, dtype=float) if has_floats else None
    actual = DivergenceTable(family, laws, law_floats).get_floats(indices[:, None], indices)
    for (p, q), value in np.ndenumerate(actual):
        with oracle.localcontext(oracle.CONTEXT):
            expected = oracle.compute_divergence({"family": name, "variance": 2}, 0, means[p], means[q])
        assert value == (inf if expected is None else pytest.approx(float(expected), rel=RELATIVE_ERROR, abs=0))
