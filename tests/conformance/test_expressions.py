"""The expression language of declared rules."""

import pickle
from math import e, inf, isnan

import pytest

from ata_verify import InputError
from ata_verify.conformance.rules.rewards.expressions import CONTROL_VARIABLES, parse_formula

VARIABLES = {"t": 8.0, "n": 4.0, "mean": 0.5, "total": 0.0}


def parse_index(text):
    return parse_formula("index", text, CONTROL_VARIABLES)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("mean + sqrt(2*t/n)", 2.5),
        ("1 + 2*n^2", 33),
        ("-n**2", -16),
        (" t − 2×n\n+ 1", 1),
        ("min(t, n, 5) + max(-1, abs(-3))", 7),
        ("log(exp(1)) * exp(1)", e),
        ("1/total", inf),
        ("log(total)", -inf),
        ("9**9**9**9", inf),
        ("sqrt(0.3 - 0.1*3)", 0),
    ],
)
def test_value(text, expected):
    assert pickle.loads(pickle.dumps(parse_index(text))).evaluate(VARIABLES) == pytest.approx(expected)


@pytest.mark.parametrize("text", ["total/total", "sqrt(-n)", "log(-n)", "(-n)**0.5", "min(1, total/total)"])
def test_undefined_value_is_nan(text):
    assert isnan(parse_index(text).evaluate(VARIABLES))


@pytest.mark.parametrize(
    ("text", "expected"), [("exp(1e4*mean)", 5000), ("exp(1e4)/exp(9e3)", 1000), ("exp(n)**500", 2000), ("-1*-1", 0)]
)
def test_logarithm_does_not_overflow(text, expected):
    assert parse_index(text).evaluate_log(VARIABLES) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("maen", "did you mean 'mean'"),
        ("ln(t)", "did you mean 'log'"),
        ("2 log(t)", "write every operator"),
        ("mean # + 1", "not an expression"),
        ("", "not an expression"),
        ("log(t, 2)", "takes 1 argument"),
        ("min(t)", "at least 2"),
        ("math.sqrt(n)", "not arithmetic"),
        ("print(1)", "not a function"),
        ("n if t else 0", "not arithmetic"),
        ("'text'", "not arithmetic"),
        ("0,5", "not arithmetic"),
        ("-" * 500 + "n", "nested past"),
        ("~" * 900 + "n", "nested past"),
        ("n+" * 600 + "n", "the limit is 1,000"),
    ],
)
def test_invalid_expression_is_refused(text, message):
    with pytest.raises(InputError, match=f"option index: .*{message}"):
        parse_index(text)
