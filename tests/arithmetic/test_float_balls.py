import operator
from decimal import Context, Decimal
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from ata_verify.arithmetic.float_balls import FloatBalls


def generate_balls(seed, count=300):
    rng = np.random.default_rng(seed)
    midpoints = rng.uniform(-1, 1, count) * 10.0 ** rng.choice([-200, -9, 0, 0, 9, 100], count)
    return FloatBalls(midpoints, abs(midpoints) * rng.choice([0, 1e-16, 1e-9, 0.3], count))


def list_endpoints(balls):
    pairs = zip(map(Fraction, balls.midpoints), map(Fraction, balls.radii), strict=True)
    return [(midpoint - radius, midpoint + radius) for midpoint, radius in pairs]


@pytest.mark.parametrize("operation", [operator.add, operator.sub, operator.mul, operator.truediv])
def test_field_operations_enclose_the_result_at_every_corner(operation):
    left, right = generate_balls(0), generate_balls(1)
    results = list_endpoints(operation(left, right))
    for left_ends, right_ends, (lower, upper) in zip(list_endpoints(left), list_endpoints(right), results, strict=True):
        assert all(lower <= operation(*corner) <= upper for corner in product(left_ends, right_ends))


def test_rational_operands_and_powers_are_enclosed():
    x = FloatBalls.from_rounded(np.array([0.1]))
    ((lower, upper),) = list_endpoints(Fraction(1, 3) - 2 * x**2 + 1 / (1 + x) + x**-1)
    assert lower < Fraction(1, 3) - Fraction(1, 50) + Fraction(10, 11) + 10 < upper < lower + 1e-13


@pytest.mark.parametrize("relative_radius", [0, 1e-3])
def test_logarithms_are_enclosed_tightly(relative_radius):
    rng = np.random.default_rng(2)
    near_boundaries = np.outer([1, 0.5**0.5, 2**0.5], 1 + np.arange(-20, 21) * 2.0**-52).ravel()
    midpoints = np.concatenate([rng.uniform(0.4, 2.5, 500), 10 ** rng.uniform(-280, 300, 100), near_boundaries])
    balls = FloatBalls(midpoints, midpoints * relative_radius)
    logarithms, context = balls.log(), Context(prec=60)
    for arguments, (lower, upper) in zip(list_endpoints(balls), list_endpoints(logarithms), strict=True):
        for argument in arguments:
            assert lower <= context.ln(context.divide(Decimal(argument.numerator), argument.denominator)) <= upper
    assert (logarithms.radii <= 4e-15 * abs(logarithms.midpoints) + 1.01 * relative_radius + 1e-299).all()


def test_a_ball_near_zero_has_no_logarithm_or_reciprocal():
    balls = FloatBalls(np.array([0.0, 1.0, -1.0]), np.array([0.0, 0.9, 0.9]))
    with np.errstate(all="ignore"):
        assert np.isnan(balls.log().radii).all() and np.isnan((1 / balls).radii).all()
