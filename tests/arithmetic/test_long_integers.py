"""Results with integers past Python's 4,300-digit limit on conversion to and from text."""

import json
from fractions import Fraction

import mpmath
import pytest
import sympy

import ata_verify as av
from ata_verify.arithmetic.expression_text import format_rational_expression
from ata_verify.symbolic.output.printing import serialize_expression


def build_instance(state_count):
    """Uniform against uniform ± k/1e18, on a control whose gap is 1/2."""
    uniform = [Fraction(1, state_count)] * state_count
    half = state_count // 2
    shifts = [Fraction(k, 10**18) for k in (*range(-half, 0), *range(1, half + 1))]
    shifted = [p + shift for p, shift in zip(uniform, shifts, strict=True)]
    rewards = [[Fraction(1, 2)] * state_count, [-(10**18)] * half + [10**18] * half]
    return av.Instance([[uniform, uniform], [uniform, shifted]], family="categorical", rewards=rewards), shifted


@pytest.mark.parametrize(
    "value",
    [Fraction(-(7**9000), 3**9001), Fraction(10**8000), Fraction(1, 10**4000 + 1)],
    ids=["both", "power", "boundary"],
)
def test_sympy_reads_long_rationals(value):
    expected = sympy.Rational(value.numerator, value.denominator)
    assert sympy.sympify(format_rational_expression(value)) == expected
    assert sympy.sympify(serialize_expression(sympy.Symbol("x") * expected)) == sympy.Symbol("x") * expected


def test_closed_form_on_1000_states_is_readable():
    instance, shifted = build_instance(1000)
    constant = av.solve(instance)["t0"].constant
    with mpmath.workdps(80):
        divergence = -sum(mpmath.log(mpmath.mpf(1000 * q.numerator) / q.denominator) for q in shifted) / 1000
        expected = float(1 / (2 * divergence))
    assert float(sympy.sympify(constant.closed_form.text).evalf(30)) == pytest.approx(expected, rel=1e-12)
    assert float(constant.exact) == pytest.approx(expected, rel=1e-12)


def test_commands_write_closed_forms_on_400_states(cli, tmp_path):
    path = tmp_path / "instance.json"
    path.write_text(json.dumps(build_instance(400)[0].to_dict()))
    assert cli("bound", path, "--theta", "t0").status == 0
    assert cli("certify", path, "-o", tmp_path / "d.tex", "-o", tmp_path / "d.v").status == 0
    assert cli("report", path, "-o", tmp_path / "d.html").status == 0
    assert all((tmp_path / name).stat().st_size for name in ("d.tex", "d.v", "d.html"))


def test_long_integer_names_are_kept_or_refused():
    assert av.Instance({10**70: [1, 2]}, family="poisson").parameters == ("1" + "0" * 70,)
    with pytest.raises(av.InputError, match="characters in a name"):
        av.Instance({10**5000: [1, 2]}, family="poisson")
